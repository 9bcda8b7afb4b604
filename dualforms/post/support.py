"""What part each row plays in a solution, and whether other multipliers would do as well."""

from __future__ import annotations

from enum import StrEnum

import numpy as np

from dualforms._inputs import dense
from dualforms._types import Array, Indices
from dualforms.gram import FeatureGram
from dualforms.kernels import spectrum
from dualforms.post.active_set import BoxDual
from dualforms.post.bounds import Bounds
from dualforms.problem import Problem


class Role(StrEnum):
    """Where a row lies. In regression the margin is the edge of the tube, and "inside" has a loss."""

    OUTSIDE = "outside"
    MARGIN = "margin"
    INSIDE = "inside"
    MISCLASSIFIED = "misclassified"


def on_margin(problem: Problem, b: Array, found: Bounds) -> Array:
    """Rows at a kink of the loss, to within what the free rows show of the answer's accuracy."""
    dual = BoxDual.of(problem)
    if dual is None or problem.loss.smooth:
        return np.zeros(problem.n, dtype=bool)
    distance, free = np.abs(np.abs(dual.target - found.f) - dual.epsilon), dual.free(b)
    return np.asarray(
        free | (distance <= 2 * distance[free].max(initial=0) + found.error + 1e-11 * dual.unit)
    )


def roles(problem: Problem, b: Array, found: Bounds) -> Array:
    y, f = problem.y, found.f
    inside = y * f < 1 if problem.loss.classifier else problem.loss.slope(y, f) != 0
    wrong = ((f > 0) != (y > 0)) & problem.loss.classifier
    cases = [on_margin(problem, b, found), wrong, inside]
    return np.select(
        cases, [Role.MARGIN.value, Role.MISCLASSIFIED.value, Role.INSIDE.value], Role.OUTSIDE.value
    )


def is_unique(problem: Problem, b: Array, found: Bounds) -> bool:
    """Whether no feasible move of the margin rows' multipliers leaves w and sum b as they are."""
    dual, rows = BoxDual.of(problem), np.flatnonzero(on_margin(problem, b, found) & (problem.costs > 0))
    if dual is None or not len(rows):
        return True
    N = _null_space(problem, rows)
    if not N.shape[1]:
        return True
    lower, upper = dual.piece(b, rows, dual.target - found.f)
    inward = (b[rows] <= lower).astype(float) - (b[rows] >= upper)
    return not _has_ray(N[inward != 0] * inward[inward != 0, None])


def _null_space(problem: Problem, rows: Indices) -> Array:
    """An orthonormal basis of the moves that change nothing, up to a positive scale on each row."""
    from scipy.linalg import null_space

    gram = problem.gram
    if isinstance(gram, FeatureGram) and gram.size <= 4 * problem.n:
        Z = np.column_stack([dense(gram.Phi[rows]), np.full(len(rows), float(problem.offset))])
        size = np.abs(Z).max(axis=0)
        return np.asarray(null_space((Z / np.where(size > 0, size, 1)).T, rcond=1e-12))
    K = gram.block(rows, rows) + problem.offset * (np.median(gram.diagonal[rows]) or 1.0)
    values, vectors = np.linalg.eigh(spectrum.unit_diagonal(K)[0])
    return vectors[:, values <= spectrum.rounding_level(values)]


def _has_ray(A: Array) -> bool:
    """Whether some z other than 0 has A z >= 0."""
    from scipy.optimize import linprog

    if len(A) < A.shape[1] or np.linalg.matrix_rank(A, tol=1e-8) < A.shape[1]:
        return True
    A = np.where(np.abs(A) > 1e-9, A, 0)
    best = linprog(-A.sum(axis=0), A_ub=-A, b_ub=np.zeros(len(A)), bounds=(-1, 1))
    return bool(best.success and -best.fun > 1e-5)
