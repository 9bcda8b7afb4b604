"""Kernels that are functions of the inner product x.z."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from dualforms._core.columns import compact, compact_together
from dualforms._core.double import Double, by_rows
from dualforms._core.inputs import as_matrix, count, dense, is_sparse, number, squared_norms
from dualforms._core.summation import summation
from dualforms._core.types import Array, Indices, Matrix, Rows
from dualforms.kernels.base import BLOCK_ENTRIES, Convert, Kernel


def inner(A: Matrix, B: Matrix) -> Array:
    """A B', as a dense matrix."""
    A, B = compact_together(A, B)
    if is_sparse(A) and is_sparse(B) and math.prod(B.shape) <= BLOCK_ENTRIES:
        B = B.toarray()  # sparse times dense is several times faster than sparse times sparse
    return dense(A @ B.T)


def most_entries(X: Matrix) -> int:
    """The most non-zeros in any row, and so the most terms that round in an inner product."""
    counts = np.diff(X.tocsr().indptr) if is_sparse(X) else np.count_nonzero(X, axis=1)
    return int(counts.max())


def used_columns(X: Matrix) -> Array:
    X = compact(X)
    return dense(X[:, np.unique(X.indices)]) if is_sparse(X) else X


def _finer_inner(X: Matrix, convert: Convert) -> Any:
    Z = convert(used_columns(X))
    if not isinstance(Z, Double):
        return Z @ Z.T
    n, d = Z.high.shape
    return by_rows((n, n), lambda rows: sum(Z[rows, k, None] * Z[:, k] for k in range(d)))


@dataclass(frozen=True)
class Linear(Kernel):
    """The inner product x.z. Its explicit features are the columns of X.

    Examples
    --------
    >>> from dualforms import kernels
    >>> kernels.Linear()([[1, 2]], [[3, 4]]).tolist()
    [[11.0]]
    """

    psd = True
    entrywise = True

    def matrix(self, A: Rows, B: Rows) -> Array:
        return inner(A, B)

    def diagonal(self, X: Rows) -> Array:
        return squared_norms(X)

    def n_features(self, d: int) -> int:
        return d

    def features(self, X: Rows) -> Matrix:
        return as_matrix(X)

    def feature_names(self, names: Sequence[str]) -> list[str]:
        return list(names)

    def formula(self) -> str:
        return "x·z"

    def rounding(self, X: Rows) -> float:
        return summation(most_entries(X))

    def finer(self, X: Rows, convert: Convert) -> Any:
        return _finer_inner(X, convert)


@dataclass(frozen=True)
class Polynomial(Kernel):
    """(coef0 + gamma x.z)^degree

    Parameters
    ----------
    degree : int, default 2
        At least 1.
    gamma : float, default 1.0
        The scale of the inner product, above 0.
    coef0 : float, default 1.0
        The constant. Below 0, the kernel need not be PSD and has no explicit features.

    Examples
    --------
    >>> from dualforms import kernels
    >>> kernels.Polynomial(degree=2)([[1, 2]], [[3, 4]]).tolist()
    [[144.0]]
    """

    degree: int = 2
    gamma: float = 1.0
    coef0: float = 1.0

    entrywise = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "degree", count(self.degree, "degree"))
        object.__setattr__(self, "gamma", number(self.gamma, "gamma", above=0))
        object.__setattr__(self, "coef0", number(self.coef0, "coef0"))

    @property
    def psd(self) -> bool:
        return self.coef0 >= 0

    def matrix(self, A: Rows, B: Rows) -> Array:
        K = inner(A, B)
        K *= self.gamma
        K += self.coef0
        return np.asarray(whole_power(K, self.degree))

    def diagonal(self, X: Rows) -> Array:
        return np.asarray(whole_power(self.coef0 + self.gamma * squared_norms(X), self.degree))

    def n_features(self, d: int) -> int | None:
        return math.comb(d + self.degree - (self.coef0 == 0), self.degree) if self.psd else None

    def features(self, X: Rows) -> Matrix:
        """One column per monomial, times the root of its coefficient in the expanded kernel."""
        if not self.psd:
            return super().features(X)
        X = dense(as_matrix(X))
        factors, weights = _expansion(self, X.shape[1])
        padded = np.column_stack([X, np.ones(len(X))])
        Phi = padded.take(factors[0], axis=1)
        for columns in factors[1:]:
            Phi *= padded.take(columns, axis=1)
        Phi *= weights
        return Phi

    def feature_names(self, names: Sequence[str]) -> list[str]:
        return [_monomial_name(m, names) for m in self._monomials(len(names))]

    def _monomials(self, d: int) -> Iterator[list[int]]:
        for order in range(self.degree if self.coef0 == 0 else 0, self.degree + 1):
            yield from map(list, combinations_with_replacement(range(d), order))

    def _weight(self, monomial: list[int]) -> float:
        rest = self.degree - len(monomial)
        repeats = math.prod(math.factorial(k) for k in (rest, *Counter(monomial).values()))
        return _root(math.factorial(self.degree) // repeats, self.gamma, len(monomial), self.coef0, rest)

    def formula(self) -> str:
        return f"({self.coef0:g} + {self.gamma:g} x·z)^{self.degree}"

    def rounding(self, X: Rows) -> float:
        return self.degree * (2 + summation(most_entries(X)))

    def finer(self, X: Rows, convert: Convert) -> Any:
        return whole_power(convert(self.coef0) + convert(self.gamma) * _finer_inner(X, convert), self.degree)


@dataclass(frozen=True)
class Sigmoid(Kernel):
    """tanh(gamma x.z + coef0), which need not be PSD.

    Parameters
    ----------
    gamma : float, default 1.0
        The scale of the inner product, above 0.
    coef0 : float, default 0.0
        The constant.

    Examples
    --------
    >>> from dualforms import kernels
    >>> print(kernels.Sigmoid(gamma=0.5)([[1]], [[2]]).round(4))
    [[0.7616]]
    """

    gamma: float = 1.0
    coef0: float = 0.0

    entrywise = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "gamma", number(self.gamma, "gamma", above=0))
        object.__setattr__(self, "coef0", number(self.coef0, "coef0"))

    def matrix(self, A: Rows, B: Rows) -> Array:
        return np.asarray(np.tanh(self.gamma * inner(A, B) + self.coef0))

    def formula(self) -> str:
        return f"tanh({self.gamma:g} x·z {'-' if self.coef0 < 0 else '+'} {abs(self.coef0):g})"


@lru_cache(maxsize=4)
def _expansion(kernel: Polynomial, d: int) -> tuple[Indices, Array]:
    """The columns that each monomial multiplies, with column d for a factor of 1, and its weight."""
    monomials = list(kernel._monomials(d))
    factors = np.array([m + [d] * (kernel.degree - len(m)) for m in monomials]).T
    return factors, np.array([kernel._weight(m) for m in monomials])


@lru_cache(maxsize=1024)
def _root(ways: int, gamma: float, order: int, coef0: float, rest: int) -> float:
    """sqrt(ways gamma^order coef0^rest), in decimals: at a high degree one factor can leave float64."""
    with localcontext(Context(prec=30)):
        return float((ways * Decimal(gamma) ** order * (Decimal(coef0) ** rest if rest else 1)).sqrt())


def whole_power(base: Any, degree: int) -> Any:
    """By squaring: NumPy's general power is ten times slower."""
    if degree == 1:
        return base
    half = whole_power(base * base, degree // 2)
    return half * base if degree % 2 else half


def _monomial_name(monomial: list[int], names: Sequence[str]) -> str:
    powers = Counter(monomial).items()
    return "*".join(names[k] if p == 1 else f"{names[k]}^{p}" for k, p in powers) or "1"
