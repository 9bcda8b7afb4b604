"""The Gram matrices of many problems, each on some rows of one shared Gram.

Column p of `rows` lists problem p's rows, and every vector of a Gram becomes a matrix of that shape. Only the
sums are taken in another way. Their allowance for rounding is inherited.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from dualforms._core.resources import in_parallel
from dualforms._core.types import Array, Indices
from dualforms.gram.base import Gram
from dualforms.gram.expansion import COMPILED_DEPTH, Sums, agrees_with_formula, chunks
from dualforms.gram.features import FeatureGram
from dualforms.gram.matrix import KernelGram

# Picking an entry out of K takes as long as this many entries of a matrix product.
GATHER_COST = 30
# Entries picked at a time, so that they stay in the processor's cache.
GATHERED_ENTRIES = 2**16


class _Layout:
    """The way between each problem's own rows and the shared ones."""

    def __init__(self, rows: Indices, n: int) -> None:
        self.rows = np.asfortranarray(rows)
        self.shape = (rows.shape[1], n)
        self.places = self.rows.T + n * np.arange(rows.shape[1])[:, None]

    def spread(self, x: Array) -> Array:
        """Zero on the rows that a problem lacks. A row that it repeats as padding adds nothing."""
        size = self.shape[0] * self.shape[1]
        return np.bincount(self.places.ravel(), x.T.ravel(), size).reshape(self.shape).T

    def own(self, shared: Array) -> Array:
        """From a matrix with a column for each problem."""
        return np.ascontiguousarray(shared.T).take(self.places).T

    def each(self, shared: Array) -> Array:
        """From a vector that all problems share."""
        return shared[self.rows.T].T


class KernelStack(KernelGram):
    """For a shared matrix that is PSD, so that every part of it is too, with no more negativity."""

    def __init__(self, shared: KernelGram, rows: Indices) -> None:
        Gram.__init__(self, shared.kernel, shared.X)
        self.shared = shared
        self.layout = _Layout(rows, shared.n)
        self.diagonal = self.layout.each(shared.diagonal)
        self._rounding = self.layout.each(shared._rounding)
        self._typical_rounding = shared._typical_rounding
        self._negativity = shared._negativity

    def _terms(self, w: Array) -> slice:
        return slice(None)

    def _sums(self, c: Array, weights: Array, used: object, entry_error: Callable[[Array], Array]) -> Sums:
        most = int(np.count_nonzero(c, axis=0).max())
        if not most:  # the matrix need not even be computed
            return Sums(np.zeros_like(c), np.zeros_like(c), 0)
        if self.shared.threaded:
            return self._compiled(c, weights, entry_error)
        support = np.unique(self.layout.rows[c != 0])
        if len(support) * self.shared.n <= GATHER_COST * most * len(c):
            return self._by_one_product(c, weights, support)
        return self._by_blocks(c, weights, most)

    def _compiled(self, c: Array, weights: Array, entry_error: Callable[[Array], Array]) -> Sums:
        """For a matrix that is not worth storing. Each problem is checked as it would be alone."""
        rows = self.layout.rows.T
        terms = [np.flatnonzero(column) for column in c.T]
        values = np.empty_like(c)
        sizes = np.empty_like(c)

        def work(p: int, _: int) -> None:
            V = np.column_stack([c[terms[p], p], weights[terms[p], p]])
            values[:, p], sizes[:, p] = self.shared.product(V, rows[p], rows[p][terms[p]], keep=False).T

        in_parallel(work, len(rows), 1)
        errors = entry_error(sizes)
        for p, (own, used) in enumerate(zip(rows, terms, strict=True)):
            found = Sums(values[:, p], sizes[:, p], COMPILED_DEPTH)
            if not agrees_with_formula(self.kernel, self.X, own, own[used], c[used, p], found, errors[:, p]):
                values[:, p] = np.nan  # which settles nothing
        return Sums(values, sizes, COMPILED_DEPTH)

    def _by_one_product(self, c: Array, weights: Array, support: Indices) -> Sums:
        """For problems that each hold much of the shared matrix."""
        layout = self.layout
        V = np.stack([layout.spread(x).T[:, support] for x in (c, weights)])
        slices = chunks(len(support), self.shared.n)
        sums = np.zeros((2, *layout.shape))
        for k in slices:
            sums += self._times(V[:, :, k], self.shared.matrix[support[k]])
        return Sums(layout.own(sums[0].T), layout.own(sums[1].T), slices[0].stop + len(slices))

    def _by_blocks(self, c: Array, weights: Array, most: int) -> Sums:
        """Each problem's own block of K: its support vectors against its rows."""
        rows = self.layout.rows.T
        order = np.argsort(c.T == 0, axis=1, kind="stable")[:, :most]
        V = np.stack([np.take_along_axis(x.T, order, axis=1)[:, None] for x in (c, weights)])
        starts = np.take_along_axis(rows, order, axis=1)[:, :, None] * self.shared.n
        slices = chunks(most, len(c))
        step = max(1, GATHERED_ENTRIES // (slices[0].stop * len(c)))
        sums = np.zeros((2, len(rows), 1, len(c)))
        for first in range(0, len(rows), step):
            own = slice(first, first + step)
            for k in slices:
                blocks = self.shared.matrix.take(starts[own, k] + rows[own, None])
                sums[:, own] += self._times(V[:, own, :, k], blocks)
        return Sums(sums[0, :, 0].T, sums[1, :, 0].T, slices[0].stop + len(slices))

    def _times(self, V: Array, K: Array) -> list[Array]:
        """c K, and the sizes times |K|."""
        return [V[0] @ K, V[1] @ (K if self.kernel.positive else np.abs(K))]


class FeatureStack(FeatureGram):
    """w has a column for each problem too."""

    def __init__(self, shared: FeatureGram, rows: Indices) -> None:
        Gram.__init__(self, shared.kernel, shared.X)
        self.shared = shared
        self.layout = _Layout(rows, shared.n)
        self.size = shared.size
        self.centre = shared.centre
        self.columns = shared.columns
        self.diagonal = self.layout.each(shared.diagonal)
        self._feature_error = shared._feature_error

    def weights(self, b: Array) -> Array:
        return self.shared.weights(self.layout.spread(b))

    def values(self, w: Array) -> Array:
        return self.layout.own(self.shared.values(w))

    def sums(self, x: Array, fine: bool, transposed: bool) -> tuple[Array, Array, Array]:
        if transposed:
            return self.shared.sums(self.layout.spread(x), fine, transposed)
        values, error, sizes = map(self.layout.own, self.shared.sums(x, fine, transposed))
        return values, error, sizes


def stacked(shared: Gram, rows: Indices) -> Gram:
    if isinstance(shared, FeatureGram):
        return FeatureStack(shared, rows)
    assert isinstance(shared, KernelGram)
    return KernelStack(shared, rows)
