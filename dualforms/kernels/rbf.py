"""The Gaussian kernel."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from dualforms._inputs import dense, is_sparse, number, squared_norms
from dualforms._types import Array, Matrix, Rows
from dualforms.kernels.base import BLOCK_ENTRIES, Convert, Kernel
from dualforms.kernels.dot import inner

# |x|^2 + |z|^2 - 2 x.z is fast, but loses gamma |x|^2 units of rounding. Past this, subtract instead.
MOST_CANCELLATION = 1e4
# Up to this many multiplications, subtracting costs nothing that a user would notice.
SMALL = 2e6


@dataclass(frozen=True)
class RBF(Kernel):
    """exp(-gamma |x - z|^2)"""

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
        a, b = squared_norms(left), squared_norms(right)
        if not self.gamma * max(a.max(), b.max()) <= MOST_CANCELLATION:
            return _subtracted(A, B)
        distances = inner(-2 * left, right)
        distances += a[:, None]
        distances += b
        return np.asarray(np.maximum(distances, 0, out=distances))

    def diagonal(self, X: Rows) -> Array:
        return np.ones(X.shape[0])

    def formula(self) -> str:
        return f"exp(-{self.gamma:g} |x - z|^2)"

    def rounding(self, X: Rows) -> Array:
        reach = self.gamma * squared_norms(centred(X, X)[0])
        return np.asarray(4 + math.sqrt(X.shape[1]) + 4 * np.minimum(reach + reach.mean(), MOST_CANCELLATION))

    def finer(self, X: Rows, convert: Convert) -> Array | None:
        if not isinstance(convert(1.0), np.floating):
            return None  # the exponential of a fraction is irrational
        Z = convert(dense(X[:, np.unique(X.indices)]) if is_sparse(X) else X)
        distances = np.zeros((len(Z), len(Z)), dtype=Z.dtype)
        for i, row in enumerate(Z):
            distances[i, :i] = distances[:i, i] = squared_norms(Z[:i] - row)
        return np.asarray(np.exp(-self.gamma * distances))


def centred(A: Matrix, B: Matrix) -> tuple[Matrix, Matrix]:
    """Both moved by B's mean, which leaves distances alone. Sparse rows stay where they are."""
    if is_sparse(A) or is_sparse(B):
        return A, B
    centre = B.mean(axis=0)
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
