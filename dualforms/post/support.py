"""What part each row plays in a solution, and whether other multipliers would do as well."""

from __future__ import annotations

from enum import StrEnum

import numpy as np

from dualforms._core import spectrum
from dualforms._core.inputs import dense
from dualforms._core.types import Array, Indices
from dualforms.gram import FeatureGram
from dualforms.post.bounds import Bounds
from dualforms.post.local import local_dual, pieces
from dualforms.problem import Problem
from dualforms.problem.box import BoxDual

# With no free row to show the answer's accuracy, a row this near a kink, in the loss's unit, is on it.
AT_KINK = 1e-11
# A feature left out is tight if |Phi_j'b| is within this share of the kink, and chosen if this far past it.
TIGHT = 1e-9
CHOSEN = 1e-12
# Singular values of the margin rows' features below this share of the largest are rounding.
DEPENDENT = 1e-12
# The null space is orthonormal, but good to only half of float64's digits. These are its zeros: a singular
# value, an entry, and a gain that the linear program's own tolerance could not explain.
ZERO_SINGULAR_VALUE = 1e-8
ZERO_ENTRY = 1e-9
LEAST_GAIN = 1e-5


class Role(StrEnum):
    """Where a row lies. In regression the margin is the edge of the tube, and "inside" has a loss."""

    OUTSIDE = "outside"
    MARGIN = "margin"
    INSIDE = "inside"
    MISCLASSIFIED = "misclassified"
    INLIER = "inlier"
    OUTLIER = "outlier"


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
    accuracy = 2 * distance[free].max(initial=0) + found.error + AT_KINK * dual.unit
    return np.asarray(free | (distance <= accuracy))


def roles(problem: Problem, b: Array, found: Bounds) -> Array:
    """Each row's `Role`, as text."""
    y = problem.y
    f = found.f
    if problem.loss.novelty:
        cases = [on_margin(problem, b, found), f < y]
        return np.select(cases, [Role.MARGIN.value, Role.OUTLIER.value], Role.INLIER.value)
    margin = 1.0 if problem.offsets.width is None else found.placement.width
    inside = y * f < margin if problem.loss.classifier else problem.loss.slope(y, f) != 0
    wrong = ((f > 0) != (y > 0)) & problem.loss.classifier
    cases = [on_margin(problem, b, found), wrong, inside]
    return np.select(
        cases, [Role.MARGIN.value, Role.MISCLASSIFIED.value, Role.INSIDE.value], Role.OUTSIDE.value
    )


def is_unique(problem: Problem, b: Array, found: Bounds) -> bool:
    """Whether no feasible move of the margin rows' multipliers leaves w and sum b as they are."""
    dual = _box_dual(problem, b, found)
    rows = np.flatnonzero(on_margin(problem, b, found) & (problem.costs > 0))
    if dual is None or not len(rows):
        return True
    kink = problem.penalty.kink
    lower, upper = dual.piece(b, rows, dual.target - found.f)
    sums = [np.ones(len(rows))] if problem.offset else []
    if found.placement.width > AT_KINK * dual.unit:  # a width above 0 holds sum |b| too
        sums.append(np.where(lower < 0, -1.0, 1.0))
    N = _null_space(problem, rows, np.flatnonzero(found.w) if kink else slice(None), sums)
    if not N.shape[1]:
        return True
    # A move N z is feasible if it takes every row at a bound inward: constraints @ z >= 0.
    inward = (b[rows] <= lower).astype(float) - (b[rows] >= upper)
    constraints = N[inward != 0] * inward[inward != 0, None]
    if kink:  # a feature left out with |Phi_j'b| at the kink blocks moves that would raise that
        v = problem.gram.weights(b)
        tight = np.flatnonzero((np.abs(v) >= kink * (1 - TIGHT)) & (found.w == 0))
        outward = dense(problem.gram.coordinates[rows][:, tight]) * v[tight]
        constraints = np.vstack([constraints, -spectrum.unit_columns(outward).T @ N])
    return not _has_ray(constraints)


def _null_space(problem: Problem, rows: Indices, features: Indices | slice, sums: list[Array]) -> Array:
    """An orthonormal basis of the moves that keep w and these `sums`, up to a positive scale on each row."""
    from scipy.linalg import null_space

    gram = problem.gram
    if isinstance(gram, FeatureGram) and (gram.size <= 4 * problem.n or not problem.penalty.kernelised):
        Z = np.column_stack([dense(gram.Phi[rows][:, features]), *sums, np.zeros(len(rows))])
        return np.asarray(null_space(spectrum.unit_columns(Z).T, rcond=DEPENDENT))
    K = gram.block(rows, rows)
    for signs in sums:  # one more feature, which holds that sum where it is
        K = K + (np.median(gram.diagonal[rows]) or 1.0) * np.outer(signs, signs)
    values, vectors = np.linalg.eigh(spectrum.unit_diagonal(K)[0])
    return vectors[:, values <= spectrum.rounding_level(values)]


def _has_ray(A: Array) -> bool:
    """Whether some z other than 0 has A z >= 0."""
    from scipy.optimize import linprog

    if len(A) < A.shape[1] or np.linalg.matrix_rank(A, tol=ZERO_SINGULAR_VALUE) < A.shape[1]:
        return True
    A = np.where(np.abs(A) > ZERO_ENTRY, A, 0)
    best = linprog(-A.sum(axis=0), A_ub=-A, b_ub=np.zeros(len(A)), bounds=(-1, 1))
    return bool(best.success and -best.fun > LEAST_GAIN)


def snapped(dual: BoxDual, b: Array, f: Array) -> Array:
    """b with each entry that belongs at a bound, or at zero, put there.

    An interior-point answer has no zeros. A row belongs at a bound when it is nearer to that, in units of
    the mean |b|, than its margin is to the kink: one of the two must vanish, so no threshold is needed.
    """
    b = np.clip(b, dual.lower, dual.upper)
    rate = np.abs(b).mean() / dual.unit
    # One proximal gradient step: along the gradient, towards zero for epsilon |b|, and into the box.
    moved = b + rate * (dual.target - f - dual.ridge * b)
    moved = np.sign(moved) * np.maximum(np.abs(moved) - rate * dual.epsilon, 0)
    moved = np.clip(moved, dual.lower, dual.upper)
    return np.where(dual.free(moved), b, moved)


def chosen_signs(problem: Problem, w: Array, b: Array) -> Array:
    """The sign of each weight, or 0 where it belongs at zero.

    At the optimum either w_j is 0 or |Phi_j'b| reaches the kink, so comparing the two needs no threshold.
    """
    Phi = problem.gram.coordinates
    used = problem.costs > 0
    spread = np.sqrt(np.asarray((Phi * Phi).T @ used.astype(float)) / used.sum())
    moved = w * spread / problem.loss.unit(problem.y[used]) + problem.gram.weights(b)
    return np.asarray(np.sign(problem.penalty.proximal(moved / (1 + CHOSEN), 1.0)))
