"""What is needed to predict, and nothing else: no Gram matrix and no rows but the support."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from dualforms._core.inputs import frozen, is_sparse
from dualforms._core.resources import budget
from dualforms._core.types import Array, Matrix, Rows
from dualforms.errors import InputError
from dualforms.gram import FeatureGram, KernelGram
from dualforms.kernels import Kernel
from dualforms.kernels.base import require_finite, require_width, width
from dualforms.problem import Problem


def feature_weights(problem: Problem, w: Array) -> Array | None:
    """A primal point's weights on the kernel's explicit features, if it has some that fit in memory."""
    if problem.gram.explicit:
        return frozen(w.copy())
    d, rows = width(problem.X), np.flatnonzero(w)
    size = None if d is None else problem.kernel.n_features(d)
    if size is None or size > 1e6 or 16.0 * size * len(rows) > budget():
        return None
    return frozen(problem.kernel.features(problem.X[rows]).T @ w[rows])


def _require_order(X: Any, names: tuple[str, ...] | None) -> None:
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
    gram, kernel = problem.gram, problem.kernel
    _require_order(X, problem.feature_names)
    rows = kernel.rows(X, "X_new")
    require_width(rows, width(problem.X), "X_new")
    if isinstance(gram, FeatureGram):
        return kernel.features(rows), gram.centre
    size = gram.coordinates.shape[1]
    expansions = np.column_stack([gram.from_coordinates(axis) for axis in np.eye(size)])
    return kernel.pairs(rows, kernel.anchors(problem.X, np.arange(problem.n))).product(expansions), np.zeros(
        size
    )


@dataclass(frozen=True, eq=False)
class Predictor:
    """f(x) = intercept + sum coef_i K(x, anchors_i) or, with no anchors, the same in phi(x) - centre."""

    kernel: Kernel
    coef: Array
    intercept: float
    anchors: Rows | None
    centre: Array | None
    n_inputs: int | None  # None for sequences
    classes: Array | None
    logistic: bool
    names: tuple[str, ...] | None = None  # of the columns in training

    @classmethod
    def of(cls, problem: Problem, w: Array, w0: float) -> Predictor:
        """From a primal point in the coordinates of the problem's Gram."""
        gram, kernel = problem.gram, problem.kernel
        rest = width(problem.X), problem.classes, problem.loss.log_odds, problem.feature_names
        if isinstance(gram, FeatureGram):
            return cls(kernel, w, w0, None, gram.centre, *rest)
        assert isinstance(gram, KernelGram)
        coef = gram.expansion(w)
        rows = np.flatnonzero(coef)
        return cls(kernel, coef[rows], w0, kernel.anchors(problem.X, rows), None, *rest)

    def decision_function(self, X: Any) -> Array:
        _require_order(X, self.names)
        rows = self.kernel.rows(X, "X_new")
        require_width(rows, self.n_inputs, "X_new")
        if self.centre is None:
            return self.kernel.pairs(rows, self.anchors).product(self.coef) + self.intercept
        with np.errstate(over="ignore", invalid="ignore"):
            parts = [self._linear(rows[i : i + 8192], self.centre) for i in range(0, rows.shape[0], 8192)]
        require_finite(self.kernel, f := np.concatenate(parts) + self.intercept)
        return np.asarray(f)

    def _linear(self, rows: Rows, centre: Array) -> Array:
        Phi = self.kernel.features(rows)
        return np.asarray(
            Phi @ self.coef - centre @ self.coef if is_sparse(Phi) else (Phi - centre) @ self.coef
        )

    def predict(self, X: Any) -> Array:
        f = self.decision_function(X)
        return f if self.classes is None else self.classes[(f > 0).astype(int)]

    def predict_proba(self, X: Any) -> Array:
        from scipy.special import expit

        if not self.logistic:
            raise InputError(
                "Only the logistic loss gives probabilities. Use decision_function, or logistic()."
            )
        f = self.decision_function(X)
        return np.column_stack([expit(-f), expit(f)])
