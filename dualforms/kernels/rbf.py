"""The Gaussian kernel."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from dualforms._core.double import Double, by_rows, two_sum
from dualforms._core.inputs import dense, is_sparse, number, squared_norms
from dualforms._core.summation import summation
from dualforms._core.types import Array, Indices, Matrix, Rows
from dualforms.kernels.base import BLOCK_ENTRIES, Convert, Kernel, Pairs
from dualforms.kernels.dot import inner, most_entries, used_columns

# |x|^2 + |z|^2 - 2 x.z is fast, but loses gamma |x|^2 units of rounding. Past this, subtract instead.
MOST_CANCELLATION = 1e4
# The error of NumPy's exponential and of the compiled one, in eps.
EXP_ROUNDING = 4
# Up to this many multiplications, subtracting costs nothing that a user would notice.
SMALL = 2e6
# Compiled code is not worth loading for fewer entries, and its tiles outgrow the cache on more columns.
LEAST_FUSED = 2**16
WIDEST_FUSED = 2048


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
        distances = self._squared_distances(A, B)
        distances *= -self.gamma
        return np.asarray(np.exp(distances, out=distances))

    def _squared_distances(self, A: Matrix, B: Matrix) -> Array:
        if A.shape[0] * math.prod(B.shape) <= SMALL:
            return _subtracted(A, B)
        left, right = centred(A, B)
        a = squared_norms(left)
        b = squared_norms(right)
        if not self.gamma * max(a.max(), b.max()) <= MOST_CANCELLATION:
            return _subtracted(A, B)
        distances = inner(-2 * left, right)
        distances += a[:, None]
        distances += b
        return np.asarray(np.maximum(distances, 0, out=distances))

    def pairs(self, A: Rows, B: Rows) -> Pairs:
        if A.shape[0] * B.shape[0] <= LEAST_FUSED or A.shape[1] > WIDEST_FUSED:
            return Pairs(self, A, B)
        left, right = centred(A, B)
        reach = self.gamma * max(squared_norms(left).max(), squared_norms(right).max())
        entries = left.nnz if is_sparse(left) else np.count_nonzero(left)
        if not reach <= MOST_CANCELLATION or entries > 128 * A.shape[0]:  # BLAS is faster on long dense rows
            return Pairs(self, A, B)
        return FusedPairs(self, A, B, left, right)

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


class FusedPairs(Pairs):
    threaded = True

    def __init__(self, kernel: RBF, A: Rows, B: Rows, left: Matrix, right: Matrix) -> None:
        from dualforms.kernels._rbf_native import Fused

        super().__init__(kernel, A, B)
        self._fused = Fused(kernel.gamma, left, right)
        self.cheap = len(self._fused.A.values) <= 32 * A.shape[0]

    def _rows(self, i: Indices | None, j: Indices | None) -> tuple[Indices, Indices]:
        return np.arange(self.A.shape[0]) if i is None else i, np.arange(self.B.shape[0]) if j is None else j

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


def _subtracted(A: Matrix, B: Matrix) -> Array:
    from scipy.spatial.distance import cdist

    step = max(1, BLOCK_ENTRIES // A.shape[1])
    distances = np.empty((A.shape[0], B.shape[0]))
    for i in range(0, A.shape[0], step):
        left = dense(A[i : i + step])
        for j in range(0, B.shape[0], step):
            distances[i : i + step, j : j + step] = cdist(left, dense(B[j : j + step]), "sqeuclidean")
    return distances
