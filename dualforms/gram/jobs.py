"""A kernel product in blocks of rows, run through joblib and so on any of its backends."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from dualforms._core.types import Array, Indices, Rows
from dualforms.kernels import Kernel

# The same whatever n_jobs is, so that the result is too.
ROWS_PER_JOB = 4096


def _block(kernel: Kernel, X: Rows, V: Array, i: Indices, j: Indices) -> Array:
    # Bound to all of X, so that a worker centres the rows and rounds exactly as a serial run does.
    return kernel.pairs(X, X).product(V, i, j)


def shared(work: Callable[..., Array], arguments: Sequence[Any], n_jobs: int | None) -> Iterable[Array]:
    """work(*each), in order. joblib's workers limit BLAS threads, and our own threads follow that limit."""
    if n_jobs is None:
        return itertools.starmap(work, arguments)
    from joblib import Parallel, delayed

    return list(Parallel(n_jobs=n_jobs)(delayed(work)(*each) for each in arguments))


def shared_product(kernel: Kernel, X: Rows, V: Array, j: Indices, n_jobs: int) -> Array:
    """K[:, j] @ V."""
    blocks = np.split(np.arange(X.shape[0]), range(ROWS_PER_JOB, X.shape[0], ROWS_PER_JOB))
    return np.concatenate(list(shared(_block, [(kernel, X, V, i, j) for i in blocks], n_jobs)))
