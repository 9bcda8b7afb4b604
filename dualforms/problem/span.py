"""The values that f can take on some rows, and how long a w each of them needs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from dualforms._core.columns import compact
from dualforms._core.inputs import dense
from dualforms._core.resources import budget, require
from dualforms._core.spectrum import unit_columns
from dualforms._core.types import EPS, Array, Indices
from dualforms.gram import FeatureGram, Gram
from dualforms.kernels.base import width

# A rank is believed where all that is kept stands this far above rounding, as singular values of the
# features or as eigenvalues of K. A spectrum that merely decays into rounding has no rank.
CLEAR_GAP = 1e3
# A decomposition holds about this many bytes for each entry of its matrix.
BYTES_PER_ENTRY = 40.0


class Span(NamedTuple):
    """A thin SVD of the rows' features, each times its `roots`, and less their mean if there is an offset."""

    vectors: Array  # the left ones, for the singular values that are not rounding
    lengths: Array  # those values
    weights: Array | None  # the right ones, as rows, where the features themselves were decomposed
    least: float  # the least that the smallest of them can truly be
    independent: bool  # whether f can take any values on these rows
    has_rank: bool  # whether what was left out is a real dependence, and not directions too short to see
    constant: Array  # the unit vector that the offset adds, or zeros

    def projected(self, values: Array) -> Array:
        return np.asarray(self.vectors @ (values @ self.vectors) + self.constant * (values @ self.constant))


def affordable(gram: Gram, n_rows: int) -> bool:
    return _bytes(gram, n_rows) <= budget()


def _bytes(gram: Gram, n_rows: int) -> float:
    columns = gram.size if isinstance(gram, FeatureGram) and _by_features(gram, n_rows) else n_rows
    return BYTES_PER_ENTRY * n_rows * columns


def _by_features(gram: FeatureGram, n_rows: int) -> bool:
    """K has only half of the features' digits, so it stands in only where they are many and do not fit."""
    return gram.size <= n_rows or BYTES_PER_ENTRY * n_rows * gram.size <= budget()


def span(gram: Gram, rows: Indices, offset: bool, roots: Array | None = None) -> Span:
    n = len(rows)
    require(_bytes(gram, n), f"Fitting {n:,} rows with no penalty", "Use a penalty or fewer rows")
    roots = np.ones(n) if roots is None else roots
    constant = roots / np.linalg.norm(roots) * offset
    if isinstance(gram, FeatureGram) and _by_features(gram, n):
        vectors, values, right, level = _of_features(dense(gram.Phi[rows]) * roots[:, None], constant)
        power = 1.0
    else:
        vectors, values, level = _of_matrix(gram.block(rows, rows) * np.outer(roots, roots), constant)
        right = None
        power = 0.5
    kept = values > 2 * level
    smallest = float(values[kept].min(initial=np.inf))
    rank = int(kept.sum()) + offset
    independent = rank >= n
    clear = smallest > CLEAR_GAP * level
    has_rank = independent or _has_rank(gram, rows, offset, rank, clear, right is not None)
    least = (smallest - level) ** power
    weights = None if right is None else right[kept]
    return Span(vectors[:, kept], values[kept] ** power, weights, least, independent, has_rank, constant)


def _of_features(Phi: Array, constant: Array) -> tuple[Array, Array, Array, float]:
    """The SVD, and the rounding of its values."""
    mean = constant @ Phi
    left, values, right = np.linalg.svd(Phi - np.outer(constant, mean), full_matrices=False)
    return left, values, right, max(Phi.shape) * EPS * float(values.max(initial=0) + np.linalg.norm(mean))


def _of_matrix(K: Array, constant: Array) -> tuple[Array, Array, float]:
    means = K @ constant
    mean = float(constant @ means)
    half = means - mean / 2 * constant
    values, vectors = np.linalg.eigh(K - np.outer(constant, half) - np.outer(half, constant))
    return vectors, values, len(K) * EPS * float(np.abs(values).max() + abs(mean))


def _has_rank(gram: Gram, rows: Indices, offset: bool, rank: int, clear: bool, of_features: bool) -> bool:
    """`clear` says whether all that was kept stands far above the rounding of the whole.

    Beside a feature as large as a timestamp, a real direction can be near that rounding, or below it.
    """
    d = width(gram.X)
    size = None if d is None else gram.kernel.n_features(d)
    if isinstance(gram, FeatureGram):
        size = gram.size
    if size is None or BYTES_PER_ENTRY * len(rows) * size > budget() or (clear and rank == size + offset):
        return clear and _may_have_low_rank(gram)
    scaled = _scaled_rank(gram, rows, offset)
    return scaled <= rank if clear else of_features and scaled == rank


def _scaled_rank(gram: Gram, rows: Indices, offset: bool) -> int:
    """The rank with each feature on its own scale. Centring would magnify the rounding of a constant one."""
    Phi = dense(compact(gram.kernel.features(gram.X[rows])))
    Z = unit_columns(np.column_stack([Phi, np.full(len(rows), float(offset))]))
    values = np.linalg.svd(Z, compute_uv=False)
    return int((values > CLEAR_GAP * max(Z.shape) * EPS * values.max()).sum())


def _may_have_low_rank(gram: Gram) -> bool:
    """With finitely many features, or where floats define the kernel. RBF has full rank on distinct rows."""
    d = width(gram.X)
    finite = d is None or gram.kernel.n_features(d) is not None
    return finite or gram.was_projected or not np.any(gram.kernel.rounding(gram.X))
