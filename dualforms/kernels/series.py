"""Power series of a kernel: a constant added, a whole power, and the exponential."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from dualforms._core.double import Double, by_rows
from dualforms._core.inputs import count, dense, number
from dualforms._core.types import EPS, Array, Matrix, Rows
from dualforms.errors import InputError
from dualforms.kernels.base import Convert, evaluated
from dualforms.kernels.combinators import Unary
from dualforms.kernels.dot import Polynomial, whole_power
from dualforms.kernels.rbf import EXP_ROUNDING

# No memory holds 2^64 features, and for nested powers even their count is too long to compute.
MOST_FEATURE_BITS = 64
# Beyond exp(600), the low half of a reciprocal in pairs of floats begins to underflow.
MOST_FINER_EXPONENT = 600
_INSTEAD = "To try it anyway, write it as a function: its Gram matrix is then examined."


@dataclass(frozen=True)
class Shifted(Unary):
    """A kernel plus a constant, which `kernel + constant` gives too.

    Parameters
    ----------
    kernel : Kernel or callable
        The kernel to add to.
    constant : float
        At least 0, since taking a constant away need not leave a kernel.

    Examples
    --------
    >>> from dualforms import kernels
    >>> kernels.Shifted(kernels.Linear(), 4)([[1]], [[2]]).tolist()
    [[6.0]]
    """

    constant: float

    def __post_init__(self) -> None:
        super().__post_init__()
        constant = number(self.constant, "the constant added to a kernel")
        if constant < 0:
            raise InputError(f"A kernel plus {constant:g} need not be PSD. Add at least 0. {_INSTEAD}")
        object.__setattr__(self, "constant", constant)

    @property
    def positive(self) -> bool:
        return self.kernel.positive

    def matrix(self, A: Rows, B: Rows) -> Array:
        return evaluated(self.kernel, A, B) + self.constant

    def diagonal(self, X: Rows) -> Array:
        return self.kernel.diagonal(X) + self.constant

    def n_features(self, d: int) -> int | None:
        size = self.kernel.n_features(d)
        return None if size is None else 1 + size

    def features(self, X: Rows) -> Matrix:
        return np.insert(dense(self.kernel.features(X)).astype(float), 0, math.sqrt(self.constant), axis=1)

    def feature_names(self, names: Sequence[str]) -> list[str]:
        return ["1", *self.kernel.feature_names(names)]

    def formula(self) -> str:
        return f"{self.kernel.formula()} + {self.constant:g}"

    @property
    def is_sum(self) -> bool:
        return True

    def rounding(self, X: Rows) -> float | Array:
        return 1 + self.kernel.rounding(X)

    def finer(self, X: Rows, convert: Convert) -> Any:
        K = self.kernel.finer(X, convert)
        return None if K is None else K + convert(self.constant)


@dataclass(frozen=True)
class Power(Unary):
    """Each value of a kernel to a whole power, which `kernel ** degree` gives too.

    Parameters
    ----------
    kernel : Kernel or callable
        The kernel to raise.
    degree : int
        At least 1. A fractional or negative power of a kernel need not be one.

    Examples
    --------
    >>> from dualforms import kernels
    >>> kernels.Power(kernels.Linear() + 1, 2)([[1]], [[2]]).tolist()
    [[9.0]]
    """

    degree: int

    def __post_init__(self) -> None:
        super().__post_init__()
        degree = number(self.degree, "a kernel's power")
        if degree < 0 or not degree.is_integer():
            raise InputError(
                f"A kernel to the power {degree:g} need not be PSD. Use a whole number from 1. {_INSTEAD}"
            )
        object.__setattr__(self, "degree", count(self.degree, "a kernel's power"))

    @property
    def positive(self) -> bool:
        return self.kernel.positive

    @property
    def outer(self) -> Polynomial:
        """This kernel, as a kernel on the inner one's features."""
        return Polynomial(self.degree, coef0=0)

    def matrix(self, A: Rows, B: Rows) -> Array:
        return np.asarray(whole_power(evaluated(self.kernel, A, B), self.degree))

    def diagonal(self, X: Rows) -> Array:
        return np.asarray(whole_power(self.kernel.diagonal(X), self.degree))

    def n_features(self, d: int) -> int | None:
        inner = self.kernel.n_features(d)
        if inner is None or min(inner - 1, self.degree) > MOST_FEATURE_BITS:
            return None
        size = math.comb(inner + self.degree - 1, self.degree)
        return size if size.bit_length() <= MOST_FEATURE_BITS else None

    def features(self, X: Rows) -> Matrix:
        return self.outer.features(self.kernel.features(X))

    def feature_names(self, names: Sequence[str]) -> list[str]:
        inner = self.kernel.feature_names(names)
        return [_product_name(factors) for factors in combinations_with_replacement(inner, self.degree)]

    def formula(self) -> str:
        return f"({self.kernel.formula()})^{self.degree}"

    def rounding(self, X: Rows) -> float | Array:
        return self.degree * (2 + self.kernel.rounding(X))

    def finer(self, X: Rows, convert: Convert) -> Any:
        K = self.kernel.finer(X, convert)
        return None if K is None else whole_power(K, self.degree)


def _product_name(factors: Sequence[str]) -> str:
    powers = Counter(name for name in factors if name != "1")
    return "*".join(_power_name(name, power) for name, power in powers.items()) or "1"


def _power_name(name: str, power: int) -> str:
    if power == 1:
        return name
    return f"({name})^{power}" if "*" in name or "^" in name else f"{name}^{power}"


class Exponential(Unary):
    """exp(K(x, z)), which `kernel.exp()` gives too. It has no explicit features.

    Parameters
    ----------
    kernel : Kernel or callable
        K. Its values must stay below 709, where the exponential leaves float64.

    Examples
    --------
    >>> from dualforms import kernels
    >>> print(kernels.Exponential(kernels.Linear())([[1]], [[2]]).round(3))
    [[7.389]]
    """

    @property
    def positive(self) -> bool:
        return True

    def matrix(self, A: Rows, B: Rows) -> Array:
        return np.asarray(np.exp(evaluated(self.kernel, A, B)))

    def diagonal(self, X: Rows) -> Array:
        with np.errstate(over="ignore"):  # the caller names the row that overflows
            return np.asarray(np.exp(self.kernel.diagonal(X)))

    def formula(self) -> str:
        return f"exp({self.kernel.formula()})"

    def rounding(self, X: Rows) -> Array:
        """An error in the exponent is a relative one here. sqrt(K(x, x) K(z, z)) is at most their mean."""
        in_exponent = EPS * np.max(self.kernel.rounding(X)) * np.abs(self.kernel.diagonal(X))
        return np.asarray(1 + EXP_ROUNDING + np.expm1(in_exponent) / EPS)

    def finer(self, X: Rows, convert: Convert) -> Double | None:
        if not isinstance(convert(1.0), Double):
            return None  # the exponential of a fraction is irrational
        K = self.kernel.finer(X, convert)
        if K is None or not K.high.max() <= MOST_FINER_EXPONENT:
            return None
        return by_rows(K.high.shape, lambda rows: _exp(K[rows]))


def _exp(x: Double) -> Double:
    """`Double.exp` takes x <= 0. For the rest, one Newton step refines the reciprocal of exp(-x)."""
    rising = x.high > 0
    small = (x * np.where(rising, -1.0, 1.0)).exp()
    guess = 1 / np.where(rising, small.high, 1.0)
    large = Double.of(guess) + guess * (1.0 + small * -guess).high
    return Double(np.where(rising, large.high, small.high), np.where(rising, large.low, small.low))
