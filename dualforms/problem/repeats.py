"""Finding the rows of X that repeat, without comparing every pair."""

from __future__ import annotations

from typing import Any

import numpy as np

from dualforms._core.columns import compact
from dualforms._core.inputs import is_sparse
from dualforms._core.types import Array, Indices, Rows


def first_copies(X: Rows, y: Array | None = None) -> Indices:
    """For each row, the first row that equals it in X, and in y if that is given."""
    own = np.arange(X.shape[0])
    y = np.zeros(len(own)) if y is None else y
    if X.dtype == object:
        seen: dict[Any, int] = {}
        return np.array([seen.setdefault(key, i) for i, key in enumerate(zip(X, y, strict=True))])
    X = compact(X)
    direction = np.random.default_rng(0).normal(size=X.shape[1])
    # Equal rows share a random projection. Not by BLAS, whose rounding depends on a row's position.
    with np.errstate(over="ignore", invalid="ignore"):
        hashes = (X @ direction if is_sparse(X) else np.einsum("ij,j->i", X, direction)) + y
    _, firsts, group = np.unique(hashes, return_index=True, return_inverse=True)
    first = firsts[group]
    rows = np.flatnonzero(first != own)
    differ = np.asarray((X[rows] != X[first[rows]]).sum(axis=1)).ravel() > 0
    collisions = rows[differ | (y[rows] != y[first[rows]])]
    first[collisions] = collisions
    return np.asarray(first)
