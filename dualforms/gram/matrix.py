"""A Gram matrix known only through its kernel: stored when small, else evaluated in blocks."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from dualforms._core import routing, spectrum
from dualforms._core.double import DOUBLE_EPS, Double
from dualforms._core.inputs import frozen
from dualforms._core.order import median
from dualforms._core.resources import budget
from dualforms._core.stacked import dot, exact_total, root, total
from dualforms._core.summation import fine_product, fine_summation, summation
from dualforms._core.types import EPS, Array, Indices, Rows
from dualforms.gram.base import Gram, GramRecord, Measured
from dualforms.gram.cache import RowCache
from dualforms.gram.expansion import (
    COMPILED_DEPTH,
    Sums,
    agrees_with_formula,
    chunks,
    plain_rows_times,
    rows_times,
    summed,
)
from dualforms.gram.jobs import shared, shared_product
from dualforms.gram.whole import negativity, symmetric_matrix
from dualforms.kernels import Kernel, Precomputed
from dualforms.kernels.base import Pairs, Product, require_finite, width

# Up to this many rows, values are worked out afresh after each move, so that no rounding builds up.
RECOMPUTED_ROWS = 1200
# Summing in twice the precision takes about 25 ns an entry, and working out an entry as much for each column.
MOST_REFINED = 20_000
MOST_DOUBLED = 4e8


class KernelGram(Gram):
    """The raw matrix, symmetrised. `projection` gives the PSD one."""

    _n_jobs: int | None = None

    def __init__(self, kernel: Kernel, X: Rows) -> None:
        super().__init__(kernel, X)
        self._pairs = kernel.pairs(X, X)
        self.derived: dict[str, Any] = {}  # what other modules work out from this matrix, and keep
        with np.errstate(over="ignore", invalid="ignore"):
            self.diagonal = kernel.diagonal(X)
        require_finite(kernel, self.diagonal)
        if not kernel.psd or isinstance(kernel, Precomputed):
            self.matrix  # noqa: B018  (reports asymmetry now, not at the first solve)

    @cached_property
    def matrix(self) -> Array:
        self._require_square(1 if self.kernel.psd else 4)
        K = symmetric_matrix(self._pairs)
        if self.kernel.psd and K is not self.X:
            np.fill_diagonal(K, self.diagonal)
        return frozen(K)

    @property
    def stored(self) -> bool:
        """Whether the whole matrix is at hand, or is small enough to be."""
        if "matrix" in vars(self):
            return True
        small = self.n <= (routing.STORED_CHEAP_ROWS if self._pairs.cheap else routing.STORED_ROWS)
        dear = self.X.dtype == object  # sequences are too slow to compare twice
        return (small or dear) and self.has_room

    @property
    def has_room(self) -> bool:
        """For the matrix, a factor of it, and a copy."""
        return 24.0 * self.n**2 <= budget()

    def borrow(self, whole: KernelGram, rows: Indices) -> None:
        """Take the matrix, and with it the rounding of its entries, from a Gram of which it is these rows."""
        self.matrix = frozen(whole.matrix[np.ix_(rows, rows)])
        self._rounding = whole._rounding[rows]

    @property
    def threaded(self) -> bool:
        return not self.stored and self._pairs.threaded

    def store_if_room(self, room: float) -> None:
        """For a solver that will read all of the matrix many times."""
        if 8.0 * self.n**2 <= room and (self.n <= routing.REREAD_CHEAP_ROWS or not self._pairs.cheap):
            self.matrix  # noqa: B018

    def with_jobs(self, n_jobs: int | None) -> Gram:
        other = copy.copy(self)
        other._n_jobs = n_jobs
        return other

    @cached_property
    def _cache(self) -> RowCache:
        return RowCache(self._pairs)

    @cached_property
    def _negativity(self) -> float | None:
        """How far below zero the unit-diagonal matrix's spectrum goes; None if that is beyond rounding."""
        return 0.0 if self.kernel.psd else negativity(self.matrix)

    @property
    def psd(self) -> bool:
        return self._negativity is not None

    def plainly_psd(self) -> bool:
        """`psd`, where that is known or quick to show. False says nothing."""
        if "_negativity" not in vars(self) and not self.kernel.psd:
            if (found := negativity(self.matrix, quickly=True)) is None:
                return False
            self._negativity = found
        return self.psd

    def projection(self) -> Gram:
        return self if self.psd else self._projection

    @cached_property
    def _projection(self) -> Gram:
        return ProjectedGram(self)

    @cached_property
    def _eigen(self) -> tuple[Array, Array, Array]:
        """The scale s, and the eigenpairs of K / (s s') that stand above rounding."""
        self._require_square(5)
        scaled, s = spectrum.unit_diagonal(self.matrix)
        values, vectors = np.linalg.eigh(scaled)
        kept = values > spectrum.rounding_level(values)
        return s, values[kept], vectors[:, kept]

    @cached_property
    def factor(self) -> Array:
        s, values, vectors = self._eigen
        return frozen(s[:, None] * vectors * np.sqrt(values) if len(values) else np.zeros((self.n, 1)))

    def from_coordinates(self, w: Array) -> Array:
        s, values, vectors = self._eigen
        return np.asarray(vectors @ (w[: len(values)] / np.sqrt(values)) / s)

    @cached_property
    def record(self) -> GramRecord:
        if not self.psd:
            return self._projection.record
        return _record(np.linalg.eigvalsh(self.matrix), len(self._eigen[1]), projected=False)

    def _cached(self, j: Indices) -> bool:
        return "_cache" in vars(self) and len(j) <= self._cache.capacity

    def block(self, i: Indices | None = None, j: Indices | None = None) -> Array:
        if not self.stored:
            return self._pairs.block(i, j)
        if i is None or j is None:
            rows = self.matrix.copy() if i is None else self.matrix[i]
            return rows if j is None else rows[:, j]
        if len(i) * self.n <= 2**20:
            return self.matrix.take(i, axis=0).take(j, axis=1)
        from dualforms.gram._combine import gather

        return gather(self.matrix, i, j)

    def product(self, V: Array, i: Indices | None, j: Indices, keep: bool = True) -> Array:
        if self.stored:
            whole = _stored_product(self.matrix, V, j)
        elif self._n_jobs is not None:
            whole = shared_product(self.kernel, self.X, V, j, self._n_jobs)
        elif self._pairs.cheap or not len(j) or not (keep or self._cached(j)):
            return self._pairs.product(V, i, j)
        else:
            whole = self._cache.product(V, j)
        return whole if i is None else whole[i]

    def among(self, j: Indices) -> Callable[[Indices], Array]:
        """Gives rows of `block(j, j)`, for a solver that asks for a few at a time."""
        return (lambda i: self.block(j[i], j)) if self.stored else self._pairs.among(j)

    def rough_product(self, size: float) -> Product | None:
        """`Pairs.rough`, where the kernel's values are computed afresh each time."""
        afresh = not self.stored and self._n_jobs is None and self._pairs.cheap
        return self._pairs.rough(size) if afresh else None

    def weights(self, b: Array) -> Array:
        return b

    def values(self, w: Array) -> Array:
        used = np.flatnonzero(w)
        return self.product(w[used], None, used, keep=False)

    def moved(
        self, w: Array, g: Array, b: Array, rows: Indices, step: Array, among: Indices | None
    ) -> tuple[Array, Array]:
        if self.n <= RECOMPUTED_ROWS:
            return b, self.values(b)
        g = g.copy()
        g[slice(None) if among is None else among] += self.product(step[step != 0], among, rows[step != 0])
        return b, g

    def inner(self, u: Array, w: Array, values: Array) -> float:
        return dot(u, values)  # type: ignore[no-any-return]

    def expansion(self, w: Array) -> Array:
        """The coefficients with which the raw kernel predicts for the point w."""
        return w

    @property
    def refinable(self) -> bool:
        return self.n <= MOST_REFINED

    @property
    def refining_cost(self) -> float:
        return float(self.n**2 * (width(self.X) or 1))

    @cached_property
    def _rounding(self) -> Array:
        return np.broadcast_to(self.kernel.rounding(self.X), self.n)

    @cached_property
    def _typical_rounding(self) -> float:
        return median(self._rounding)

    @cached_property
    def _finer(self) -> Double | None:
        """The matrix in twice the precision, where the kernel can give that in reasonable time."""
        if self.refining_cost > MOST_DOUBLED or 96.0 * self.n**2 > budget():
            return None
        K: Double | None = self.kernel.finer(self.X, Double.of)
        return K

    def measure(self, w: Array, fine: bool = False) -> Measured:
        used = self._terms(w)
        c = w[used]
        # Entry (i, j) is off by (r_i + r_j) / 2. With r_j in the sizes, one product bounds all of that.
        typical = self._typical_rounding
        weights = np.abs(c) * np.maximum(self._rounding[used] / typical, 1) if typical else np.abs(c)

        def entry_error(sizes: Array, eps: float = EPS) -> Array:
            scales = sizes if self.kernel.positive else self.norms * dot(self.norms[used], weights)
            return np.asarray(eps * (self._rounding + typical) / 2 * scales)

        if fine:
            g, sizes = self._fine_sums(np.column_stack([c, weights]), used)
            error = EPS * fine_summation(len(used)) * sizes
            error += entry_error(sizes, EPS if self._finer is None else DOUBLE_EPS)
        else:
            g, sizes, depth = self._sums(c, weights, used, entry_error)
            error = EPS * summation(depth) * sizes + entry_error(sizes)
        error += EPS * np.abs(g) + self._repair_error(w)
        products = c * g[used]
        slack = dot(np.abs(c), error[used]) + EPS * total(np.abs(products))
        return Measured(g, error, exact_total(products), slack, sizes)

    def _terms(self, w: Array) -> Any:
        """The rows whose coefficients are summed."""
        return np.flatnonzero(w)

    def _sums(self, c: Array, weights: Array, used: Indices, entry_error: Callable[[Array], Array]) -> Sums:
        V = np.column_stack([c, weights])
        sums = self._fast_sums(V, used)
        if sums is not None and self._confirmed(used, c, sums, entry_error):
            return sums
        return self._plain_sums(V, used)

    def _repair_error(self, w: Array) -> Array:
        """The certificate is for the matrix with its rounding-sized negative eigenvalues removed."""
        if not self._negativity:
            return np.zeros_like(w)
        terms = self.norms * w
        return np.asarray(self._negativity * self.norms * root(dot(terms, terms)))

    def _fast_sums(self, V: Array, used: Indices) -> Sums | None:
        """From the stored matrix, the cache or compiled code. None where there is no such short cut."""
        slices = chunks(len(used), self.n)
        if self.stored:
            parts = (rows_times(self._rows(used, k), V[k], self.kernel.positive) for k in slices)
            return summed(parts, slices, self.n)
        if self._n_jobs is None and self._cached(used) and not self._pairs.cheap:
            sums = summed((self._cache.product(V[k], used[k]) for k in slices), slices, self.n)
            return (
                sums
                if self.kernel.positive
                else sums._replace(sizes=self.norms * (self.norms[used] @ V[:, 1]))
            )
        if self._pairs.threaded:
            values, sizes = self.product(V, None, used, keep=False).T
            return Sums(values, sizes, COMPILED_DEPTH)
        return None

    def _rows(self, used: Indices, chunk: slice) -> Array:
        """Of the stored matrix. Where all are used, a slice saves the copy."""
        return self.matrix[chunk if len(used) == self.n else used[chunk]]

    def _confirmed(self, used: Indices, c: Array, sums: Sums, entry_error: Callable[[Array], Array]) -> bool:
        """A stored matrix is what NumPy made of the kernel's own formula. Anything else is checked."""
        return self.stored or agrees_with_formula(
            self.kernel, self.X, np.arange(self.n), used, c, sums, entry_error(sums.sizes)
        )

    def _plain_sums(self, V: Array, used: Indices) -> Sums:
        slices = chunks(len(used), self.n)
        work = [(self.kernel, self.X, used[k], V[k]) for k in slices]
        return summed(shared(plain_rows_times, work, self._n_jobs), slices, self.n)

    def _fine_sums(self, V: Array, used: Indices) -> tuple[Array, Array]:
        values = Double.of(np.zeros(self.n))
        sizes = np.zeros(self.n)
        for k in chunks(len(used), self.n):
            if self._finer is not None:
                K = self._finer[used[k]]
            elif self.stored:
                K = Double.of(self.matrix[used[k]])
            else:
                K = Double.of(Pairs(self.kernel, self.X, self.X).block(used[k]))
            values += fine_product(K.high.T, V[k, 0]) + V[k, 0] @ K.low
            sizes += V[k, 1] @ np.abs(K.high)
        return values.high, sizes


class ProjectedGram(KernelGram):
    """An indefinite matrix with its negative eigenvalues set to zero."""

    def __init__(self, raw: KernelGram) -> None:
        Gram.__init__(self, raw.kernel, raw.X)
        self._require_square(5)
        values, vectors = np.linalg.eigh(raw.matrix)
        kept = values > spectrum.rounding_level(values)
        self._eigen = np.ones(self.n), values[kept], vectors[:, kept]
        self.record = _record(values, int(kept.sum()), projected=True)
        self.matrix = frozen(self.factor @ self.factor.T)
        self.diagonal = np.diagonal(self.matrix)
        self._negativity = 0.0
        self._rounding = np.full(self.n, summation(self.factor.shape[1]))
        self._finer = None

    @property
    def was_projected(self) -> bool:
        return True

    def expansion(self, w: Array) -> Array:
        vectors = self._eigen[2]
        return np.asarray(vectors @ (vectors.T @ w))


def _stored_product(K: Array, V: Array, j: Indices) -> Array:
    if 3 * len(j) <= len(K) and len(j) * len(K) <= 2**18:
        return np.asarray(K[j].T @ V)
    if 3 * len(j) > len(K):
        spread = np.zeros((len(K), *V.shape[1:]))
        spread[j] = V
        return np.asarray(K @ spread)
    from dualforms.gram._combine import combine

    out = np.zeros((V.size // len(j), len(K)))
    combine(K, j, V.reshape(len(j), -1), out)
    return out.T.reshape(len(K), *V.shape[1:])


def _record(values: Array, rank: int, *, projected: bool) -> GramRecord:
    change = np.linalg.norm(values.clip(max=0)) / (np.linalg.norm(values) or 1.0)
    return GramRecord(float(values[0]), rank, float(change), projected, values)
