"""The Gaussian kernel."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from dualforms._core import jit, routing
from dualforms._core.columns import compact_together
from dualforms._core.double import Double, by_rows, two_sum
from dualforms._core.inputs import dense, is_sparse, number, squared_norms
from dualforms._core.summation import summation
from dualforms._core.types import Array, Indices, Matrix, Rows
from dualforms.kernels.base import BLOCK_ENTRIES, Convert, Kernel, Pairs, Product, is_users
from dualforms.kernels.dot import inner, most_entries, used_columns

if TYPE_CHECKING:
    from dualforms.kernels._rbf_native import Fused

# |x|^2 + |z|^2 - 2 x.z is fast, but loses gamma |x|^2 units of rounding. Past this, subtract instead.
MOST_CANCELLATION = 1e4
# The error of NumPy's exponential and of the compiled one, in eps.
EXP_ROUNDING = 4
# Up to this many multiplications, subtracting costs nothing that a user would notice.
SMALL = 2e6
# In single precision an entry errs by about this times gamma |x|^2. The worst row may err by the second.
SINGLE_EPS = 2.0**-23
MOST_ROUGH_ERROR = 1e-4


@dataclass(frozen=True)
class RBF(Kernel):
    """The Gaussian kernel, exp(-gamma |x - z|^2).

    Parameters
    ----------
    gamma : float, default 0.5
        Above 0. For a width sigma, it is 1 / (2 sigma^2).

    Examples
    --------
    >>> from dualforms import kernels
    >>> print(kernels.RBF(gamma=1)([[0]], [[0], [1]]).round(4))
    [[1.     0.3679]]
    """

    gamma: float = 0.5

    psd = True
    positive = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "gamma", number(self.gamma, "gamma", above=0))

    def matrix(self, A: Rows, B: Rows) -> Array:
        return GaussianPairs(self, A, B).tile(slice(None), slice(None))

    def pairs(self, A: Rows, B: Rows) -> Pairs:
        if is_users(self):  # a subclass may have another formula
            return Pairs(self, A, B)
        plain = GaussianPairs(self, A, B)
        return FusedPairs(plain) if plain.suits_compiled_code() else plain

    def diagonal(self, X: Rows) -> Array:
        return np.ones(X.shape[0])

    def formula(self) -> str:
        return f"exp(-{self.gamma:g} |x - z|^2)"

    def rounding(self, X: Rows) -> Array:
        """An error in the exponent is a relative one in K. Its terms add up to 2 gamma (|x|^2 + |z|^2)."""
        moved = centred(X, X)[0]
        reach = np.minimum(self.gamma * squared_norms(moved), MOST_CANCELLATION)
        return np.asarray(EXP_ROUNDING + 4 * (3 + summation(most_entries(moved))) * reach)

    def finer(self, X: Rows, convert: Convert) -> Double | None:
        Z = convert(used_columns(X)) if isinstance(convert(1.0), Double) else None
        if Z is None:
            return None  # the exponential of a fraction is irrational
        n, d = Z.high.shape

        def rows_of(rows: slice) -> Double:
            differences = (Double(*two_sum(Z.high[rows, k, None], -Z.high[:, k])) for k in range(d))
            return (-self.gamma * Double.of(sum(each * each for each in differences))).exp()

        return by_rows((n, n), rows_of)


class GaussianPairs(Pairs):
    """The rows are centred and their lengths taken once, however many blocks are asked for."""

    def __init__(self, kernel: RBF, A: Rows, B: Rows) -> None:
        A, B = compact_together(A, B)
        super().__init__(kernel, A, B)
        self.gamma = kernel.gamma
        self.symmetric = A is B
        self.subtracts = A.shape[0] * math.prod(B.shape) <= SMALL
        if self.subtracts:
            return
        with np.errstate(over="ignore", invalid="ignore"):
            self.left, self.right = centred(A, B)
            self.left_norms = squared_norms(self.left)
            self.right_norms = self.left_norms if A is B else squared_norms(self.right)
            reach = self.gamma * max(self.left_norms.max(), self.right_norms.max())
        self.subtracts = not reach <= MOST_CANCELLATION

    @cached_property
    def nonzeros(self) -> float:
        """In an average row, once it is centred."""
        left = self.left
        return float((left.nnz if is_sparse(left) else np.count_nonzero(left)) / left.shape[0])

    def suits_compiled_code(self) -> bool:
        if jit.is_disabled():
            return False
        rows, columns = self.A.shape
        large = rows * self.B.shape[0] > routing.LEAST_FUSED_ENTRIES and not self.subtracts
        return (
            large and columns <= routing.MOST_FUSED_COLUMNS and self.nonzeros <= routing.MOST_FUSED_NONZEROS
        )

    def tile(self, i: slice | Indices, j: slice | Indices) -> Array:
        if self.subtracts:
            exponents = _subtracted(_part(self.A, i), _part(self.B, j))
        else:
            exponents = inner(_part(self.left, i), _part(self.right, j))
            exponents *= -2
            exponents += self.left_norms[i, None]
            exponents += self.right_norms[j]
            np.maximum(exponents, 0, out=exponents)
        with np.errstate(over="ignore"):
            exponents *= -self.gamma
        return np.asarray(np.exp(exponents, out=exponents))

    def _strips(self, i: Indices | None, j: Indices | None) -> Iterator[tuple[slice, Array]]:
        """Some rows at a time, so that the temporaries stay small and Ctrl-C is seen."""
        rows, columns = self._rows(i, j)
        step = max(16, BLOCK_ENTRIES // max(len(columns), 1))
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            yield part, self.tile(rows[part], slice(None) if j is None else j)

    def _rows(self, i: Indices | None, j: Indices | None) -> tuple[Indices, Indices]:
        return np.arange(self.A.shape[0]) if i is None else i, np.arange(self.B.shape[0]) if j is None else j

    def block(self, i: Indices | None = None, j: Indices | None = None) -> Array:
        K = np.empty([len(rows) for rows in self._rows(i, j)])
        for part, values in self._strips(i, j):
            K[part] = values
        return K

    def product(self, V: Array, i: Indices | None = None, j: Indices | None = None) -> Array:
        out = np.zeros((len(self._rows(i, j)[0]), *V.shape[1:]))
        for part, values in self._strips(i, j):
            out[part] = values @ V
        return out


class FusedPairs(GaussianPairs):
    threaded = True

    def __init__(self, plain: GaussianPairs) -> None:
        vars(self).update(vars(plain))
        self.cheap = plain.nonzeros <= routing.CHEAP_NONZEROS

    @cached_property
    def _fused(self) -> Fused:
        from dualforms.kernels._rbf_native import Fused

        return Fused(self.gamma, self.left, self.right)

    def among(self, j: Indices) -> Callable[[Indices], Array]:
        return self._fused.among(j)

    def rough(self, size: float) -> Product | None:
        reach = self.gamma * self.left_norms
        if SINGLE_EPS * (1 + reach.mean()) > size or SINGLE_EPS * reach.max() > MOST_ROUGH_ERROR:
            return None
        from dualforms.kernels._rbf_rough_native import Rough

        return Rough(self._fused).product

    def block(self, i: Indices | None = None, j: Indices | None = None) -> Array:
        K = self._fused.block(*self._rows(i, j))
        if i is j and self.A is self.B:
            np.fill_diagonal(K, 1.0)
        return K

    def product(self, V: Array, i: Indices | None = None, j: Indices | None = None) -> Array:
        i, j = self._rows(i, j)
        if V.ndim == 1 and self.A is self.B and len(i) > 1000 and np.array_equal(i, j):
            return self._fused.symmetric_product(V, i)
        if V.ndim == 1 or V.shape[1] <= 4:
            return self._fused.product(V, i, j)
        step = max(512, BLOCK_ENTRIES // max(len(j), 1))
        return np.vstack([self._fused.block(i[k : k + step], j) @ V for k in range(0, len(i), step)])


def centred(A: Matrix, B: Matrix) -> tuple[Matrix, Matrix]:
    """Both moved by a median of B, which leaves distances alone and a column of mostly zeros as it is."""
    if is_sparse(A) or is_sparse(B):
        return A, B
    sample = np.sort(B[:: len(B) // 64 + 1], axis=0)
    centre = sample[len(sample) // 2]
    right = B - centre
    return right if A is B else A - centre, right


def _part(X: Matrix, rows: slice | Indices) -> Matrix:
    """Slicing a sparse matrix copies it, even when all is kept."""
    return X if isinstance(rows, slice) and rows == slice(None) else X[rows]


def _subtracted(A: Matrix, B: Matrix) -> Array:
    from scipy.spatial.distance import cdist

    step = max(1, BLOCK_ENTRIES // A.shape[1])
    distances = np.empty((A.shape[0], B.shape[0]))
    for i in range(0, A.shape[0], step):
        left = dense(A[i : i + step])
        for j in range(0, B.shape[0], step):
            distances[i : i + step, j : j + step] = cdist(left, dense(B[j : j + step]), "sqeuclidean")
    return distances
