"""The operations under which valid kernels stay valid."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from dualforms._core.inputs import as_matrix, dense, number
from dualforms._core.types import Array, Matrix, Rows
from dualforms.errors import InputError
from dualforms.kernels.base import Convert, Kernel, evaluated
from dualforms.kernels.supplied import Precomputed, as_kernel, each_row, returned


def multiply(kernel: Kernel, other: Any) -> Kernel:
    return Product(kernel, other) if callable(other) else Multiple(kernel, other)


def _part(kernel: Any) -> Kernel:
    if isinstance(kernel, Precomputed):
        raise InputError("Precomputed() cannot be combined. Combine the matrices, and pass the result as X.")
    return as_kernel(kernel)


@dataclass(frozen=True)
class _Binary(Kernel):
    """Two kernels joined entry by entry."""

    left: Kernel
    right: Kernel

    def __post_init__(self) -> None:
        object.__setattr__(self, "left", _part(self.left))
        object.__setattr__(self, "right", _part(self.right))

    def _join(self, a: Any, b: Any) -> Any:
        raise NotImplementedError

    @property
    def psd(self) -> bool:
        return self.left.psd and self.right.psd

    @property
    def positive(self) -> bool:
        return self.left.positive and self.right.positive

    def rows(self, X: Any, name: str) -> Rows:
        left = self.left.rows(X, name)
        right = self.right.rows(left, name)
        if left.ndim != right.ndim:
            raise InputError(
                f"kernel {self!r} joins a kernel on numbers to one on sequences. Join kernels of one kind."
            )
        return right

    def matrix(self, A: Rows, B: Rows) -> Array:
        return np.asarray(self._join(evaluated(self.left, A, B), evaluated(self.right, A, B)))

    def diagonal(self, X: Rows) -> Array:
        return np.asarray(self._join(self.left.diagonal(X), self.right.diagonal(X)))

    def n_features(self, d: int) -> int | None:
        a = self.left.n_features(d)
        b = self.right.n_features(d)
        return None if a is None or b is None else int(self._join(a, b))

    def rounding(self, X: Rows) -> float | Array:
        return 1 + self.left.rounding(X) + self.right.rounding(X)

    def finer(self, X: Rows, convert: Convert) -> Any:
        a = self.left.finer(X, convert)
        b = self.right.finer(X, convert)
        return None if a is None or b is None else self._join(a, b)


class Sum(_Binary):
    """The sum of two kernels, which `left + right` gives too.

    Parameters
    ----------
    left, right : Kernel or callable
        Both on numbers, or both on sequences.

    Examples
    --------
    >>> from dualforms import kernels
    >>> kernels.Sum(kernels.Linear(), kernels.Polynomial(2))([[1]], [[2]]).tolist()
    [[11.0]]
    """

    def _join(self, a: Any, b: Any) -> Any:
        return a + b

    def features(self, X: Rows) -> Matrix:
        return np.hstack([dense(self.left.features(X)), dense(self.right.features(X))])

    def feature_names(self, names: Sequence[str]) -> list[str]:
        return self.left.feature_names(names) + self.right.feature_names(names)

    def formula(self) -> str:
        return f"{self.left.formula()} + {self.right.formula()}"

    @property
    def is_sum(self) -> bool:
        return True


class Product(_Binary):
    """The product of two kernels, entry by entry, which `left * right` gives too.

    Parameters
    ----------
    left, right : Kernel or callable
        Both on numbers, or both on sequences.

    Examples
    --------
    >>> from dualforms import kernels
    >>> kernels.Product(kernels.Linear(), kernels.Polynomial(2))([[1]], [[2]]).tolist()
    [[18.0]]
    """

    def _join(self, a: Any, b: Any) -> Any:
        return a * b

    def features(self, X: Rows) -> Matrix:
        a = dense(self.left.features(X))
        b = dense(self.right.features(X))
        return (a[:, :, None] * b[:, None, :]).reshape(len(a), -1)

    def feature_names(self, names: Sequence[str]) -> list[str]:
        return [f"{a}*{b}" for a in self.left.feature_names(names) for b in self.right.feature_names(names)]

    def formula(self) -> str:
        return f"{_factor(self.left)} {_factor(self.right)}"


@dataclass(frozen=True)
class Unary(Kernel):
    """A kernel made from one other, by a rule that keeps it PSD."""

    kernel: Kernel

    def __post_init__(self) -> None:
        object.__setattr__(self, "kernel", _part(self.kernel))

    @property
    def psd(self) -> bool:
        return self.kernel.psd

    def rows(self, X: Any, name: str) -> Rows:
        return self.kernel.rows(X, name)


class _Rescaled(Unary):
    """s(x) K(x, z) s(z), for a scale s that the subclass gives."""

    def _scale(self, X: Rows) -> Array:
        raise NotImplementedError

    def matrix(self, A: Rows, B: Rows) -> Array:
        a = self._scale(A)
        return np.asarray(evaluated(self.kernel, A, B) * np.outer(a, a if B is A else self._scale(B)))

    def diagonal(self, X: Rows) -> Array:
        return np.asarray(self.kernel.diagonal(X) * self._scale(X) ** 2)

    def n_features(self, d: int) -> int | None:
        return self.kernel.n_features(d)

    def features(self, X: Rows) -> Matrix:
        X = as_matrix(X)
        return dense(self.kernel.features(X)) * self._scale(X)[:, None]

    def feature_names(self, names: Sequence[str]) -> list[str]:
        return self.kernel.feature_names(names)

    def rounding(self, X: Rows) -> float | Array:
        return 4 + 2 * self.kernel.rounding(X)


@dataclass(frozen=True)
class Multiple(_Rescaled):
    """A kernel times a constant, which `constant * kernel` gives too.

    Parameters
    ----------
    kernel : Kernel or callable
        The kernel to multiply.
    constant : float
        Above 0.

    Examples
    --------
    >>> from dualforms import kernels
    >>> print(kernels.Multiple(kernels.Linear(), 4)([[1]], [[2]]).round(6))
    [[8.]]
    """

    constant: float

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "constant", number(self.constant, "a kernel's constant factor", above=0))

    @property
    def positive(self) -> bool:
        return self.kernel.positive

    def _scale(self, X: Rows) -> Array:
        return np.full(X.shape[0], math.sqrt(self.constant))

    def matrix(self, A: Rows, B: Rows) -> Array:
        return self.constant * evaluated(self.kernel, A, B)

    def formula(self) -> str:
        return f"{self.constant:g} {_factor(self.kernel)}"

    def finer(self, X: Rows, convert: Convert) -> Any:
        K = self.kernel.finer(X, convert)
        return None if K is None else convert(self.constant) * K


@dataclass(frozen=True)
class Scaled(_Rescaled):
    """f(x) K(x, z) f(z), which `kernel.scaled(f)` gives too.

    Parameters
    ----------
    kernel : Kernel or callable
        K.
    f : callable
        Takes one row, and gives a number.

    Examples
    --------
    >>> from dualforms import kernels
    >>> kernels.Scaled(kernels.Linear(), lambda x: x[0])([[2]], [[3]]).tolist()
    [[36.0]]
    """

    f: Callable[[Any], float]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.f):
            raise InputError(f"f is {self.f!r}. Pass a function of one row, or multiply by a constant.")

    def _scale(self, X: Rows) -> Array:
        values = returned([self.f(copy(x)) for x in each_row(X)], "f")
        if values.size != X.shape[0]:
            raise InputError(f"f returned shape {values.shape[1:]} for row 0. Return one number per row.")
        return values.ravel()

    def formula(self) -> str:
        return f"f(x) {_factor(self.kernel)} f(z)"


class Normalized(_Rescaled):
    """K(x, z) / sqrt(K(x, x) K(z, z)), which `kernel.normalized()` gives too.

    Parameters
    ----------
    kernel : Kernel or callable
        K. A row with K(x, x) = 0 keeps its zero feature vector.

    Examples
    --------
    >>> from dualforms import kernels
    >>> print(kernels.Normalized(kernels.Linear())([[3, 4]], [[2, 0]]).round(6))
    [[0.6]]
    """

    def _scale(self, X: Rows) -> Array:
        diagonal = self.kernel.diagonal(X)
        if (diagonal < 0).any():
            raise InputError(
                f"kernel {self.kernel!r} has K(x, x) < 0 at row {np.argmax(diagonal < 0)}, so it cannot be "
                "normalised. Use a PSD kernel."
            )
        # An infinite diagonal gives NaN here, so that overflow is reported and not turned into zeros.
        return np.asarray(np.sqrt(diagonal) / np.where(diagonal == 0, 1, diagonal))

    def formula(self) -> str:
        return f"normalized[{self.kernel.formula()}]"


@dataclass(frozen=True)
class Coordinatewise(Kernel):
    """The product over columns k of K_k(x_k, z_k).

    Parameters
    ----------
    kernels : Kernel or list of Kernel
        One kernel for all the columns, or one for each.

    Examples
    --------
    >>> from dualforms import kernels
    >>> kernels.Coordinatewise(kernels.Linear())([[1, 2]], [[3, 4]]).tolist()
    [[24.0]]
    """

    kernels: Kernel | Sequence[Kernel]

    def __post_init__(self) -> None:
        given: Any = self.kernels
        object.__setattr__(self, "kernels", tuple(map(_part, given)) if np.iterable(given) else _part(given))

    def _parts(self, d: int | None = None) -> Sequence[Kernel]:
        if isinstance(self.kernels, Kernel):
            return [self.kernels] * (d or 1)
        if d not in (None, len(self.kernels)):
            raise InputError(f"X has {d} columns for {len(self.kernels)} kernels. Pass one kernel a column.")
        return self.kernels

    @property
    def psd(self) -> bool:
        return all(part.psd for part in self._parts())

    def matrix(self, A: Rows, B: Rows) -> Array:
        K = np.ones((A.shape[0], B.shape[0]))
        for k, part in enumerate(self._parts(A.shape[1])):
            K *= evaluated(part, dense(A[:, [k]]), dense(B[:, [k]]))
        return K

    def formula(self) -> str:
        return f"product over coordinates of [{', '.join(part.formula() for part in self._parts())}]"

    def rounding(self, X: Rows) -> float | Array:
        return sum(1 + part.rounding(X[:, [k]]) for k, part in enumerate(self._parts(X.shape[1])))

    def finer(self, X: Rows, convert: Convert) -> Any:
        grams: Any = [part.finer(X[:, [k]], convert) for k, part in enumerate(self._parts(X.shape[1]))]
        return None if any(K is None for K in grams) else math.prod(grams)


def _factor(kernel: Kernel) -> str:
    text = kernel.formula()
    return f"({text})" if kernel.is_sum or text == "x·z" else text
