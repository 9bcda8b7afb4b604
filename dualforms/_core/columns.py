"""Sparse matrices with more columns than entries, as hashed features give.

Nothing may be held for each column of such a matrix, and SciPy's own products and indexing would do that.
So work on it is done on the columns that are in use.
"""

from __future__ import annotations

import numpy as np

from dualforms._core.inputs import is_sparse
from dualforms._core.types import Array, Indices, Matrix, Rows

# A vector of this length costs too little to matter, in memory or in a file.
FEW_COLUMNS = 2**16
# Past this many features, a dense vector is too long to be of use, and slow to list.
MOST_FEATURES = 10**6


def in_use(*matrices: Rows) -> Indices | None:
    """The columns in which any of them has an entry, and at least one. None where all may as well stay."""
    if not all(is_sparse(X) and X.shape[1] > FEW_COLUMNS for X in matrices):
        return None
    if matrices[0].shape[1] <= sum(X.nnz for X in matrices):
        return None
    columns = np.unique(np.concatenate([X.tocsr().indices for X in matrices])).astype(np.intp)
    return columns if len(columns) else np.arange(1)


def narrowed(X: Rows, columns: Indices | None) -> Rows:
    """X[:, columns], for columns in rising order. None keeps them all."""
    if columns is None:
        return X
    if not is_sparse(X):
        return X[:, columns]
    from scipy.sparse import csr_array

    X = X.tocsr()
    places, kept = located(columns, X.indices)
    starts = np.append(0, np.cumsum(kept))[X.indptr]
    return csr_array((X.data[kept], places[kept], starts), shape=(X.shape[0], len(columns)))


def located(columns: Indices, wanted: Indices) -> tuple[Indices, Array]:
    """The place of each wanted column among `columns`, and whether it is there at all."""
    places = np.searchsorted(columns, wanted).clip(max=len(columns) - 1)
    return places, columns[places] == wanted


def compact(X: Rows) -> Rows:
    """X without its unused columns, if they are that many."""
    return narrowed(X, in_use(X))


def compact_together(A: Rows, B: Rows) -> tuple[Rows, Rows]:
    """Both on the columns that either uses, which changes no inner product and no distance."""
    if A is B:
        return (A := compact(A)), A
    columns = in_use(A, B)
    return narrowed(A, columns), narrowed(B, columns)


def scattered(values: Array, columns: Indices | None, width: int, rest: float = 0.0) -> Array:
    """Dense values on all the columns, along the last axis. For those who ask: it is as long as `width`."""
    if columns is None:
        return values
    shape = (*values.shape[:-1], width)
    full = np.full(shape, rest) if rest else np.zeros(shape)  # zeros take memory only once they are written
    full[..., columns] = values
    return full


def widened(values: Matrix, columns: Indices | None, width: int) -> Matrix:
    """Rows of values on these columns, as a sparse matrix on all of them."""
    from scipy.sparse import csr_array

    rows = csr_array(values)
    indices = rows.indices if columns is None else columns[rows.indices]
    return csr_array((rows.data, indices, rows.indptr), shape=(rows.shape[0], width))
