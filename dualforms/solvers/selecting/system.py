"""The linear system of a Newton step, factored over the features or over the rows, whichever are fewer.

Given g, r and r0, it finds dw and dw0 such that, with df = Z dw + dw0 and db = W (g - df),

    Z'db + r = D dw,    sum db + r0 = 0.
"""

from __future__ import annotations

import math

import numpy as np

from dualforms._core.blas import wide_blas
from dualforms._core.inputs import dense, is_sparse
from dualforms._core.resources import budget, require
from dualforms._core.types import EPS, Array, Matrix
from dualforms.gram.base import cholesky
from dualforms.kernels.base import BLOCK_ENTRIES

# The square matrix, the copy that is factored, and the sparse product that it may come from.
BYTES_PER_ENTRY = 28


def fits(n: int, k: int) -> bool:
    return BYTES_PER_ENTRY * min(n, k) ** 2 <= budget()


def factored(Zt: Matrix, W: Array, D: Array, offset: bool) -> OverFeatures | OverRows:
    over_rows = 0 < np.count_nonzero(W) < len(D) and (D > 0).all()
    size = int(np.count_nonzero(W)) if over_rows else len(D)
    what = f"A Newton step on {size:,} features or rows"
    require(BYTES_PER_ENTRY * size**2, what, "Use a heavier penalty, a smooth loss or fewer features")
    return (OverRows if over_rows else OverFeatures)(Zt, W, D, offset)


class OverFeatures:
    """The offset is eliminated by centring each feature on its weighted mean."""

    def __init__(self, Zt: Matrix, W: Array, D: Array, offset: bool) -> None:
        self.Zt = Zt
        self.W = W
        total = float(W.sum())
        self.inverse_total = 1 / total if offset and total else 0.0
        self.means = Zt @ W * self.inverse_total
        if is_sparse(Zt):
            H = _weighted_square(Zt, W)
            sizes = H.diagonal() + D  # centring cancels, and leaves the rounding of these
            H -= np.outer(total * self.means, self.means)
        else:
            H = _weighted_square(Zt, W, self.means)
            sizes = H.diagonal() + D + EPS * total * self.means**2
        self.root = _root(H, D, sizes)

    def solve(self, g: Array, r: Array, r0: float) -> tuple[Array, float, Array]:
        """dw, dw0 and df."""
        pulled = self.W * g
        imbalance = float(pulled.sum()) + r0
        dw = _solved(self.root, self.Zt @ pulled + r - imbalance * self.means)
        dw0 = imbalance * self.inverse_total - float(self.means @ dw)
        return dw, dw0, self.Zt.T @ dw + dw0


class OverRows:
    """It solves for db, on the rows whose W is not zero."""

    def __init__(self, Zt: Matrix, W: Array, D: Array, offset: bool) -> None:
        self.Zt = Zt
        self.D = D
        self.offset = offset
        self.rows = np.flatnonzero(W)
        self.ridge = 1 / W[self.rows]
        K = _weighted_square(Zt.T if len(self.rows) == len(W) else Zt[:, self.rows].T, 1 / D)
        # A constant feature changes no balanced db, and keeps K regular where the features are centred.
        self.constant = float(np.median(K.diagonal())) if offset else 0.0
        K += self.constant
        self.root = _root(K, self.ridge, K.diagonal() + self.ridge)
        self.ones = _solved(self.root, np.ones(len(self.rows)))

    def solve(self, g: Array, r: Array, r0: float) -> tuple[Array, float, Array]:
        """dw, dw0 and df."""
        step = _solved(self.root, (g - self.Zt.T @ (r / self.D))[self.rows] - self.constant * r0)
        dw0 = float((step.sum() + r0) / self.ones.sum()) if self.offset else 0.0
        db = np.zeros(len(g))
        db[self.rows] = step = step - dw0 * self.ones
        dw = (r + self.Zt @ db) / self.D
        df = self.Zt.T @ dw + dw0
        df[self.rows] = g[self.rows] - self.ridge * step  # the same, but a large W cannot magnify its error
        return dw, dw0, df


def _weighted_square(A: Matrix, weights: Array, means: Array | None = None) -> Array:
    """A diag(weights) A', after taking `means` from the rows of a dense A."""
    if is_sparse(A):
        return np.ascontiguousarray(dense(A.multiply(weights).tocsr() @ A.T))
    used = np.flatnonzero(weights)
    square = np.zeros((len(A), len(A)))
    step = max(BLOCK_ENTRIES // max(len(A), 1), len(A))
    for start in range(0, len(used), step):
        part = used[start : start + step]
        block = A[:, part]
        if means is not None:
            block -= means[:, None]
        block *= np.sqrt(weights[part])
        with wide_blas(len(A)):
            square += block @ block.T
    return square


def _root(H: Array, diagonal: Array, sizes: Array) -> Array:
    """The Cholesky factor of H + diag(diagonal), plus the least share of `sizes` that makes it regular."""
    jitter = 4 * EPS * math.sqrt(len(H))
    while jitter < 1 and np.isfinite(sizes).all():
        root = H.copy()
        # An unknown that nothing depends on stays where it is.
        root[np.diag_indices(len(H))] += np.where(
            sizes > 0, diagonal + jitter * sizes, 1 / np.finfo(float).tiny
        )
        with wide_blas(len(H)):
            if not len(H) or cholesky(root.T):
                return root.T
        jitter *= 30
    raise np.linalg.LinAlgError("The Newton system is far from positive definite.")


def _solved(root: Array, rhs: Array) -> Array:
    from scipy.linalg.lapack import dpotrs

    return np.asarray(dpotrs(root, rhs, lower=True)[0]) if len(rhs) else rhs
