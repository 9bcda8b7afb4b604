"""The working set: the features that have been let in so far, held a feature to a row."""

from __future__ import annotations

import numpy as np

from dualforms._core.inputs import dense, is_sparse, squared_norms
from dualforms._core.order import column_medians
from dualforms._core.resources import budget
from dualforms._core.types import Array, Indices, Matrix

# Sparse features are made dense from this share of entries on, where BLAS wins whatever the zeros.
DENSE_SHARE = 0.15
# Rows are transposed this many at a time, so that both sides stay in the cache.
TRANSPOSED_ROWS = 128


class Columns:
    """`Zt` is Phi[:, index].T, and `lengths` the length of each of its rows. Both wait for `gather`."""

    def __init__(self, Phi: Matrix, offset: bool) -> None:
        n, d = Phi.shape
        if is_sparse(Phi) and Phi.nnz >= DENSE_SHARE * n * d and 32.0 * n * d <= budget():
            Phi = dense(Phi)
            if offset:  # as dense features already are
                Phi -= column_medians(Phi)
        self.Phi = Phi
        # Of a dense store, only the part that is written to takes any memory.
        self._store = Phi.T.tocsr() if is_sparse(Phi) else np.empty((d, n))
        self.index: Indices = np.zeros(0, dtype=np.intp)
        self.Zt: Matrix = self._store[:0]
        self.lengths: Array = np.zeros(0)

    def add(self, new: Indices) -> None:
        self.index = np.concatenate([self.index, np.sort(new)])

    def gather(self) -> None:
        old = len(self.lengths)
        if not len(new := self.index[old:]):
            return
        if is_sparse(self.Phi):
            self.Zt = self._store[self.index]
        else:
            self.Zt = self._store[: len(self.index)]
            for start in range(0, len(self.Phi), TRANSPOSED_ROWS):
                rows = slice(start, start + TRANSPOSED_ROWS)
                self.Zt[old:, rows] = self.Phi[rows].take(new, axis=1).T
        self.lengths = np.concatenate([self.lengths, np.sqrt(squared_norms(self.Zt[old:]))])

    def spread(self, w: Array) -> Array:
        """Weights on the working set as weights on all features."""
        whole = np.zeros(self.Phi.shape[1])
        whole[self.index] = w
        return whole
