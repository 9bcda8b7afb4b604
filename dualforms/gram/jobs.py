"""A kernel product in blocks of rows, run through joblib and so on any of its backends."""

from __future__ import annotations

import numpy as np

from dualforms._core.types import Array, Indices, Rows
from dualforms.kernels import Kernel

# The same whatever n_jobs is, so that the result is too.
ROWS_PER_JOB = 4096


def _block(kernel: Kernel, X: Rows, V: Array, i: Indices, j: Indices) -> Array:
    # Bound to all of X, so that a worker centres the rows and rounds exactly as a serial run does.
    return kernel.pairs(X, X).product(V, i, j)


def shared_product(kernel: Kernel, X: Rows, V: Array, j: Indices, n_jobs: int) -> Array:
    """K[:, j] @ V. joblib's worker processes limit BLAS threads, and our own threads follow that limit."""
    from joblib import Parallel, delayed

    blocks = np.split(np.arange(X.shape[0]), range(ROWS_PER_JOB, X.shape[0], ROWS_PER_JOB))
    return np.concatenate(Parallel(n_jobs=n_jobs)(delayed(_block)(kernel, X, V, i, j) for i in blocks))
