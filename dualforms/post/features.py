"""A model in terms of features: its weights on them, and their values at new rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from dualforms._core.columns import MOST_FEATURES, narrowed, scattered
from dualforms._core.inputs import frozen
from dualforms._core.resources import budget
from dualforms._core.types import Array, Matrix
from dualforms.errors import InputError
from dualforms.gram import FeatureGram
from dualforms.kernels.base import require_width, width
from dualforms.problem import Problem


def feature_weights(problem: Problem, w: Array) -> Array | None:
    """A primal point's weights on the kernel's explicit features, if it has some that fit in memory."""
    gram = problem.gram
    d = width(problem.X)
    size = None if d is None else problem.kernel.n_features(d)
    if isinstance(gram, FeatureGram):
        return frozen(scattered(w + gram.centre if problem.ball else w.copy(), gram.columns, size or 0))
    rows = np.flatnonzero(w)
    if size is None or size > MOST_FEATURES or 16.0 * size * len(rows) > budget():
        return None
    return frozen(problem.kernel.features(problem.X[rows]).T @ w[rows])


def require_order(X: Any, names: tuple[str, ...] | None) -> None:
    """Columns are read by position, so a known name in another place would be misread."""
    if names is not None and hasattr(X, "columns"):
        for found, wanted in zip(map(str, X.columns), names, strict=False):
            if found != wanted and found in names:
                raise InputError(
                    f"X_new has column {found!r} where training had {wanted!r}. "
                    "Pass X_new[list(problem.feature_names)]."
                )


def coordinates_at(problem: Problem, X: Any) -> tuple[Matrix, Array]:
    """New rows as a primal form sees them: f = (first - second) w + w0, in the form's own variables."""
    gram = problem.gram
    kernel = problem.kernel
    require_order(X, problem.feature_names)
    rows = kernel.rows(X, "X_new")
    require_width(rows, width(problem.X), "X_new")
    if isinstance(gram, FeatureGram):
        return narrowed(kernel.features(rows), gram.columns), gram.centre
    size = gram.coordinates.shape[1]
    expansions = np.column_stack([gram.from_coordinates(axis) for axis in np.eye(size)])
    anchors = kernel.anchors(problem.X, np.arange(problem.n))
    return kernel.pairs(rows, anchors).product(expansions), gram.origin
