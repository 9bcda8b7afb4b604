"""What part each row plays in a solution, and whether other multipliers would do as well."""

from __future__ import annotations

from enum import StrEnum

import numpy as np

from dualforms._core.inputs import dense
from dualforms._core.types import Array, Indices
from dualforms.gram import FeatureGram
from dualforms.kernels import spectrum
from dualforms.post.bounds import Bounds
from dualforms.post.local import local_dual, pieces
from dualforms.problem import Problem
from dualforms.problem.box import BoxDual


class Role(StrEnum):
    """Where a row lies. In regression the margin is the edge of the tube, and "inside" has a loss."""

    OUTSIDE = "outside"
    MARGIN = "margin"
    INSIDE = "inside"
    MISCLASSIFIED = "misclassified"


def _box_dual(problem: Problem, b: Array, found: Bounds) -> BoxDual | None:
    """The dual as a quadratic on a box, if only near this answer. None for a loss with no kink."""
    if problem.loss.smooth:
        return None
    return BoxDual.of(problem) or local_dual(problem, pieces(problem, b, found.f))


def on_margin(problem: Problem, b: Array, found: Bounds) -> Array:
    """Rows at a kink of the loss, to within what the free rows show of the answer's accuracy."""
    if (dual := _box_dual(problem, b, found)) is None:
        return np.zeros(problem.n, dtype=bool)
    kinked = (dual.ridge == 0) & ((dual.lower < dual.upper) | (problem.loss.box(problem.y) is not None))
    distance = np.where(kinked, np.abs(np.abs(dual.target - found.f) - dual.epsilon), np.inf)
    free = dual.free(b) & kinked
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
    dual, rows = (
        _box_dual(problem, b, found),
        np.flatnonzero(on_margin(problem, b, found) & (problem.costs > 0)),
    )
    if dual is None or not len(rows):
        return True
    N = _null_space(problem, rows, np.flatnonzero(found.w) if problem.penalty == "l1" else slice(None))
    if not N.shape[1]:
        return True
    lower, upper = dual.piece(b, rows, dual.target - found.f)
    inward = (b[rows] <= lower).astype(float) - (b[rows] >= upper)
    walls = N[inward != 0] * inward[inward != 0, None]
    if problem.penalty == "l1":  # a feature left out with |Phi_j'b| = 1 blocks moves that would raise that
        v = problem.gram.weights(b)
        tight = np.flatnonzero((np.abs(v) >= 1 - 1e-9) & (found.w == 0))
        outward = dense(problem.gram.coordinates[rows][:, tight]) * v[tight]
        walls = np.vstack([walls, -(outward / (np.abs(outward).max(axis=0) + 1e-300)).T @ N])
    return not _has_ray(walls)


def _null_space(problem: Problem, rows: Indices, features: Indices | slice) -> Array:
    """An orthonormal basis of the moves that change nothing, up to a positive scale on each row."""
    from scipy.linalg import null_space

    gram = problem.gram
    if isinstance(gram, FeatureGram) and (gram.size <= 4 * problem.n or problem.penalty == "l1"):
        Z = np.column_stack([dense(gram.Phi[rows][:, features]), np.full(len(rows), float(problem.offset))])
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


def snapped(dual: BoxDual, b: Array, f: Array) -> Array:
    """b with each entry that belongs at a bound, or at zero, put there.

    An interior-point answer has no zeros. A row belongs at a bound when it is nearer to that, in units of
    the mean |b|, than its margin is to the kink: one of the two must vanish, so no threshold is needed.
    """
    b = np.clip(b, dual.lower, dual.upper)
    rate = np.abs(b).mean() / dual.unit
    moved = b + rate * (dual.target - f - dual.ridge * b)
    moved = np.clip(
        np.sign(moved) * np.maximum(np.abs(moved) - rate * dual.epsilon, 0), dual.lower, dual.upper
    )
    return np.where(dual.free(moved), b, moved)


def chosen_signs(problem: Problem, w: Array, b: Array) -> Array:
    """The sign of each weight, or 0 where it belongs at zero.

    Either w_j or 1 - |Phi_j'b| vanishes at the optimum, so comparing the two needs no threshold.
    """
    Phi, used = problem.gram.coordinates, problem.costs > 0
    spread = np.sqrt(np.asarray((Phi * Phi).T @ used.astype(float)) / used.sum())
    moved = w * spread / problem.loss.unit(problem.y[used]) + problem.gram.weights(b)
    return np.asarray(np.sign(moved) * (np.abs(moved) > 1 + 1e-12))
