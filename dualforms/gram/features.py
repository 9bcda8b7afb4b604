"""A Gram matrix held as its explicit features, and never formed unless asked for."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from dualforms._core import stacked
from dualforms._core.columns import in_use, narrowed
from dualforms._core.double import CACHED_ENTRIES, Double
from dualforms._core.inputs import dense, frozen, is_sparse, squared_norms
from dualforms._core.order import column_medians
from dualforms._core.summation import fine_product, fine_summation, summation
from dualforms._core.types import EPS, Array, Indices, Matrix, Rows
from dualforms.gram.base import Gram, GramRecord, Measured, positive
from dualforms.kernels import Kernel
from dualforms.kernels.base import BLOCK_ENTRIES, require_finite, select
from dualforms.kernels.dot import inner, most_entries

# Rows in one float sum. The sums of such blocks are added in twice the precision.
MOST_SUMMED = 4096


class FeatureGram(Gram):
    """With an offset, dense features are centred, which changes no answer and saves digits.

    With `narrow`, very wide sparse features are held on the `columns` in use, and so are the weights. That
    will not do for a user's own weights if some lie on another column.
    """

    explicit = True

    def __init__(self, kernel: Kernel, X: Rows, centre_on: Array | None, narrow: bool = False) -> None:
        super().__init__(kernel, X)
        features = kernel.features(X)
        self.columns = in_use(features) if narrow else None
        self.Phi = narrowed(features, self.columns)
        self.size = int(self.Phi.shape[1])
        self.centre = np.zeros(self.size)
        # The linear kernel's features are the data, so they carry no error of their own.
        self._feature_error = 0.0 if features is X else float(np.max(kernel.rounding(X))) / 2
        if centre_on is not None and not is_sparse(self.Phi):
            # The median, because one huge row would drag a mean away from all the others.
            sample = np.flatnonzero(centre_on)
            self.centre = column_medians(self.Phi[sample[:: len(sample) // 2000 + 1]])
            self.Phi = frozen(self.Phi - self.centre)
        self.diagonal = squared_norms(self.Phi)
        require_finite(kernel, self.diagonal)

    @cached_property
    def matrix(self) -> Array:
        self._require_square(1)
        return frozen(inner(self.factor, self.factor))

    @cached_property
    def factor(self) -> Matrix:
        return narrowed(self.kernel.features(self.X), self.columns)

    @property
    def coordinates(self) -> Matrix:
        return self.Phi

    @cached_property
    def record(self) -> GramRecord:
        L = self.factor
        if is_sparse(L):
            found = np.linalg.eigvalsh(self.matrix if self.size > self.n else dense(L.T @ L)).clip(0)
            level = max(L.shape) * EPS
        else:
            found = np.linalg.svd(L, compute_uv=False)[::-1] ** 2
            level = (max(L.shape) * EPS) ** 2
        values = np.concatenate([np.zeros(self.n - len(found)), found])
        return GramRecord(float(values[0]), int((values > level * values[-1]).sum()), 0.0, False, values)

    def block(self, i: Indices | None = None, j: Indices | None = None) -> Array:
        return inner(select(self.Phi, i), select(self.Phi, j))

    def product(self, V: Array, i: Indices | None, j: Indices, keep: bool = True) -> Array:
        w = self.Phi[j].T @ V
        few = i is not None and 8 * len(i) < self.n
        return np.asarray(self.Phi[i] @ w if few else select(self.Phi @ w, i))

    def weights(self, b: Array) -> Array:
        return np.asarray(self.Phi.T @ b)

    def from_coordinates(self, w: Array) -> Array:
        return w

    def values(self, w: Array) -> Array:
        return np.asarray(self.Phi @ w)

    def moved(
        self, w: Array, g: Array, b: Array, rows: Indices, step: Array, among: Indices | None
    ) -> tuple[Array, Array]:
        # Not rebuilt from b: at large C, the rounding of b alone would move the margins visibly.
        w = w + self.Phi[rows].T @ step
        return w, self.values(w)

    def inner(self, u: Array, w: Array, values: Array) -> float:
        return stacked.dot(u, w)  # type: ignore[no-any-return]

    def shift(self, w: Array) -> stacked.Each:
        """Rounded once: far from the origin its terms cancel, and it decides the user's w0."""
        if not self.centre.any():
            return 0.0
        shifts = fine_product(np.atleast_2d(w.T), self.centre).high
        return shifts if w.ndim > 1 else float(shifts[0])

    @property
    def origin(self) -> Array:
        return self.centre

    @property
    def refinable(self) -> bool:
        return True

    @property
    def refining_cost(self) -> float:
        return float(self.Phi.size)

    def blocks(self) -> Iterator[tuple[slice, Matrix]]:
        """The rows a block at a time, so that no step copies all of them and no sum is deep."""
        step = max(1, BLOCK_ENTRIES * self.n // max(self.Phi.size, 1))
        step = min(step, MOST_SUMMED)
        for start in range(0, self.n, step):
            rows = slice(start, start + step)
            yield rows, self.Phi if step >= self.n else _row_range(self.Phi, rows)

    def sums(self, x: Array, fine: bool, transposed: bool) -> tuple[Array, Array, Array]:
        """Phi x or Phi' x for Phi as it is held, the error of each entry, and the sum of its terms' sizes."""
        shape = (self.size if transposed else self.n, *x.shape[1:])
        total = Double.of(np.zeros(shape)) if transposed else None
        values = np.empty(shape)
        sizes = np.zeros(shape)
        for rows, part in self.blocks():
            if total is not None:
                total += fine_product(part.T, x[rows]) if fine else part.T @ x[rows]
                sizes += _sizes(part, x[rows], transposed)
            else:
                values[rows] = fine_product(part, x).high if fine else part @ x
                sizes[rows] = _sizes(part, x, transposed)
        values = values if total is None else total.high
        depth = stacked.lesser((x != 0).sum(axis=0), MOST_SUMMED if transposed else self._longest_row)
        error = EPS * (fine_summation(depth + self.n // MOST_SUMMED) if fine else summation(depth)) * sizes
        return values, error + EPS / 2 * np.abs(values), sizes

    @cached_property
    def _longest_row(self) -> int:
        return most_entries(self.Phi) if is_sparse(self.Phi) else self.size

    def bounded_product(self, x: Array, fine: bool, transposed: bool) -> tuple[Array, Array, Array]:
        """`sums`, with the error that computing and centring the features put into Phi."""
        values, error, sizes = self.sums(x, fine, transposed)
        centre = np.abs(self.centre)
        uncentred = sizes + (
            np.multiply.outer(centre, stacked.total(np.abs(x))) if transposed else centre @ np.abs(x)
        )
        centring = EPS / 2 * sizes if centre.any() else 0.0
        return values, error + centring + EPS * self._feature_error * uncentred, sizes

    def measure(self, w: Array, fine: bool = False) -> Measured:
        norm2 = _squared_length(w)
        values, error, sizes = self.bounded_product(w, fine, False)
        return Measured(values, error, norm2, 2 * EPS * norm2, sizes)

    def measure_dual(self, b: Array, fine: bool = False) -> Measured:
        v, error = self.measure_weights(b, fine)
        norm2 = _squared_length(v)
        slack = stacked.dot(error, 2 * np.abs(v) + error) + 2 * EPS * norm2
        return Measured(self.values(v), self.norms * stacked.root(stacked.dot(error, error)), norm2, slack)

    def measure_weights(self, b: Array, fine: bool = False) -> tuple[Array, Array]:
        """Phi' b, with a bound on the error of each entry."""
        return self.bounded_product(b, fine, True)[:2]

    @cached_property
    def diagonal_error(self) -> Array:
        moved = EPS * (self.norms / 2 + self._feature_error * (self.norms + np.linalg.norm(self.centre)))
        return np.asarray(
            EPS * summation(self._longest_row) * self.diagonal + moved * (2 * self.norms + moved)
        )

    def root(self, rows: Indices, ridge: Array, constant: float = 0.0) -> Array:
        """By QR of the features, which does not square their condition number."""
        m = len(rows)
        if m * m * (m + self.size) > 2e9 or m * self.size > 4 * BLOCK_ENTRIES:
            return super().root(rows, ridge, constant)
        floor = np.sqrt(ridge + 1e-22 * positive(self.diagonal[rows] + constant))
        rows_and_floor = np.vstack([dense(self.Phi[rows]).T, np.full(m, math.sqrt(constant)), np.diag(floor)])
        return np.asarray(np.linalg.qr(rows_and_floor, mode="r")).T.copy("F")


def _row_range(A: Matrix, rows: slice) -> Matrix:
    """A[rows]. SciPy's own slicing tests every entry's column, which takes longer than a product does."""
    if not (is_sparse(A) and A.format == "csr"):
        return A[rows]
    starts = A.indptr[rows.start : rows.stop + 1]
    own = slice(starts[0], starts[-1])
    return type(A)((A.data[own], A.indices[own], starts - starts[0]), shape=(len(starts) - 1, A.shape[1]))


def _sizes(A: Matrix, x: Array, transposed: bool) -> Array:
    """|A| |x| or |A|' |x|. A large dense |A| is made a few rows at a time, so that it stays in the cache."""
    x = np.abs(x)
    if is_sparse(A) or A.size <= CACHED_ENTRIES:
        sizes = A if is_sparse(A) and A.data.min(initial=0) >= 0 else abs(A)
        return np.asarray(sizes.T @ x if transposed else sizes @ x)
    step = max(1, CACHED_ENTRIES // A.shape[1])
    parts = [slice(start, start + step) for start in range(0, len(A), step)]
    if transposed:
        return np.asarray(sum(np.abs(A[rows]).T @ x[rows] for rows in parts))
    return np.concatenate([np.abs(A[rows]) @ x for rows in parts])


def _squared_length(w: Array) -> stacked.Each:
    return stacked.exact_total(np.square(w))
