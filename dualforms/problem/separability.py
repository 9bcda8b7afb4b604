"""Whether a hard margin exists, and the proof when it does not."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from dualforms._core import clock, spectrum
from dualforms._core.columns import MOST_FEATURES, scattered
from dualforms._core.inputs import dense
from dualforms._core.resources import budget
from dualforms._core.types import EPS, Array, Indices
from dualforms.errors import NotSeparableError
from dualforms.gram import FeatureGram
from dualforms.problem.definition import Problem
from dualforms.problem.dependence import exact_dependences
from dualforms.problem.repeats import first_copies
from dualforms.problem.tube import require_no_contradiction, require_tube

# The full test takes well under a second on this many rows, or on any number with this many features.
QUICK_ROWS = 300
QUICK_FEATURES = 500
# Twice the rows take up to this many times as long, as an eigendecomposition does.
DOUBLING_COST = 8
# Non-negative least squares takes a few iterations a row. This many mean that it is cycling.
ITERATIONS_PER_ROW = 10
# A row whose share of the mix is below this, beside the largest, is there by rounding.
LEAST_SHARE = 1e-14
# What least squares may leave between the two means: relative to each feature's size, or to the mean K.
FEATURE_RESIDUAL = 512 * EPS
MATRIX_RESIDUAL = 64 * EPS
# A Gram matrix holds squared distances, so it resolves only half of float64's digits.
MATRIX_RESOLUTION = 1e-7
# A mix can fail the exact test by chance, as when three points lie on a line in decimals but not in binary.
# Others are sought this many times, while each is of at most this many rows and so is quick to test.
RETRIES = 8
RETRIED_ROWS = 100
SHOWN_ROWS = 8


@dataclass(frozen=True, eq=False)
class Witness:
    """A point in the convex hulls of both classes, in feature space.

    `weights` has one entry for each row. They are non-negative and sum to 1 over each class, and both
    classes' weighted means are the point. Without an offset they sum to 1 over all rows, and the point is the
    origin, as a mean of the y_i phi(x_i). `point` is None unless features can be listed. `distance`
    is what rounding leaves between the two means. If `proved`, the weights are the roundings of fractions
    whose means agree exactly. Otherwise a margin may exist that is too thin for float64.
    """

    weights: Array
    point: Array | None
    distance: float
    proved: bool = False

    @property
    def rows(self) -> Indices:
        return np.flatnonzero(self.weights)


def require_separable(problem: Problem, rows: Indices | None = None) -> None:
    """Raise if the two classes' hulls, over these rows or else all, meet to within rounding.

    For a regression, raise if no f can stay within the tube.
    """
    rows = np.flatnonzero(problem.costs) if rows is None else rows
    if problem.hard_tube:
        require_tube(problem, rows)
    elif (witness := _float_witness(problem, rows)) is not None:
        raise _error(problem, _proved_witness(problem, rows, witness) or witness)


def require_separable_by(problem: Problem, deadline: float) -> None:
    """The full test, or as much of it as half the time until this reading of `clock.now` allows.

    The test cannot be interrupted. But what some rows rule out, all do, so it takes ever more of them.
    """
    if deadline == math.inf:
        require_separable(problem)
        return
    rows = np.flatnonzero(problem.costs)
    mixed = np.random.default_rng(0).permutation(rows)
    halfway = (clock.now() + deadline) / 2
    count = QUICK_ROWS
    while True:
        started = clock.now()
        require_separable(problem, np.sort(mixed[:count]))
        if count >= len(rows):
            return
        if clock.now() + DOUBLING_COST * (clock.now() - started) > halfway:
            break
        count *= 2
    _require_no_contradiction(problem)


def require_separable_quickly(problem: Problem, deadline: float) -> None:
    """The full test where it is cheap. Otherwise only a row that occurs in both classes is looked for."""
    gram = problem.gram
    if problem.n <= QUICK_ROWS or (isinstance(gram, FeatureGram) and gram.size <= QUICK_FEATURES):
        require_separable_by(problem, deadline)
    else:
        _require_no_contradiction(problem)


def _require_no_contradiction(problem: Problem) -> None:
    if problem.hard_tube:
        require_no_contradiction(problem, np.flatnonzero(problem.costs))
    elif (witness := _contradiction(problem, np.flatnonzero(problem.costs))) is not None:
        raise _error(problem, witness)


def _error(problem: Problem, witness: Witness) -> NotSeparableError:
    shown = ", ".join(map(str, witness.rows[:SHOWN_ROWS]))
    if len(witness.rows) > SHOWN_ROWS:
        shown += ", ..."
    fact = "the classes' convex hulls meet" if problem.offset else "the y_i phi(x_i) surround the origin"
    fact += f" in a mix of rows {shown}, counted from 0"
    if witness.proved:
        reason = f"No hard margin exists: {fact}."
        remedy = "Use a finite C, or a richer kernel."
    elif problem.gram.explicit:
        reason = (
            f"No hard margin can be found: to within rounding, {fact}. float64 cannot tell if one exists."
        )
        remedy = "Use a finite C, or standardise the features."
    else:
        resolution = max(witness.distance, MATRIX_RESOLUTION * float(witness.weights @ problem.gram.norms))
        reason = (
            f"No hard margin can be found: to within {resolution:.0e}, {fact}. "
            "From the Gram matrix, float64 cannot tell that from 0."
        )
        remedy = "Use a finite C, a larger gamma or a richer kernel."
    error = NotSeparableError(reason, witness, remedy=remedy)
    error.add_note("The error's `witness` holds the mix.")
    return error


def _proved_witness(problem: Problem, rows: Indices, witness: Witness | None) -> Witness | None:
    """A witness that holds in exact arithmetic: this one, or another among these rows."""
    left = rows
    for _ in range(1 + RETRIES):
        if witness is None:
            break
        # The light rows take up the correction, and the heaviest sets the scale.
        mixed = witness.rows[np.argsort(witness.weights[witness.rows])]
        for b in exact_dependences(problem, problem.y * witness.weights, mixed):
            if (problem.y * b >= 0).all():
                return _witness(problem, _normalised(problem, np.abs(b)), proved=True)
        if len(mixed) > RETRIED_ROWS or (len(rows) > QUICK_ROWS and not problem.gram.explicit):
            break
        left = left[left != mixed[-1]]
        witness = _float_witness(problem, left)
    return _contradiction(problem, rows)


def _contradiction(problem: Problem, rows: Indices) -> Witness | None:
    """A row that occurs in both classes, which no kernel can separate."""
    first = rows[first_copies(problem.X[rows])]
    contradicted = np.flatnonzero(problem.y[first] != problem.y[rows])
    if not len(contradicted):
        return None
    weights = np.zeros(problem.n)
    weights[[first[contradicted[0]], rows[contradicted[0]]]] = 1
    return _witness(problem, _normalised(problem, weights), proved=True)


def _float_witness(problem: Problem, rows: Indices) -> Witness | None:
    """The nearest points of the hulls, if they agree to rounding when recomputed from the data."""
    weights = _nearest_points(problem, rows)
    if weights is None:
        return None
    shares = weights * (problem.gram.norms + 1)
    weights = np.where(shares > LEAST_SHARE * shares.max(), weights, 0)
    if len(np.unique(problem.y[weights > 0])) < (2 if problem.offset else 1):
        return None
    weights = _normalised(problem, weights)
    return _witness(problem, weights) if _means_agree(problem, weights) else None


def _nearest_points(problem: Problem, rows: Indices) -> Array | None:
    """Their weights, up to scale, by non-negative least squares, which is always feasible."""
    from scipy.optimize import nnls

    if not len(rows) or (Z := _coordinates(problem, rows)) is None:
        return None
    if problem.offset:
        Z = np.column_stack([Z, np.ones(len(rows))])
    lengths = np.linalg.norm(Z, axis=1)
    lengths[lengths == 0] = 1
    # sum weights_i y_i Z_i = 0 on rows of unit length, and last of all sum weights = 1.
    A = np.vstack([(Z * (problem.y[rows] / lengths)[:, None]).T, np.ones(len(rows))])
    try:
        found = nnls(A, np.arange(len(A)) == len(A) - 1, maxiter=ITERATIONS_PER_ROW * len(rows))[0]
    except RuntimeError:  # out of iterations: no proof either way
        return None
    weights = np.zeros(problem.n)
    weights[rows] = found / lengths
    return weights


def _coordinates(problem: Problem, rows: Indices) -> Array | None:
    """Coordinates in which the rows are separable just when they are in feature space, if they fit."""
    gram = problem.gram
    if isinstance(gram, FeatureGram) and 32.0 * len(rows) * gram.size <= budget():
        return spectrum.unit_columns(dense(gram.Phi[rows]))
    if 40.0 * len(rows) ** 2 > budget():
        return None
    scaled, s = spectrum.unit_diagonal(gram.block(rows, rows))
    values, vectors = np.linalg.eigh(scaled)
    kept = values > spectrum.rounding_level(values)
    return np.asarray((s / np.median(s))[:, None] * vectors[:, kept] * np.sqrt(values[kept]))


def _normalised(problem: Problem, weights: Array) -> Array:
    if not problem.offset:
        return np.asarray(weights / weights.sum())
    positive = problem.y > 0
    return np.asarray(weights / np.where(positive, weights[positive].sum(), weights[~positive].sum()))


def _means_agree(problem: Problem, weights: Array) -> bool:
    gram = problem.gram
    if isinstance(gram, FeatureGram):
        apart, error = gram.measure_weights(problem.y * weights)
        extent = dense(abs(gram.Phi[np.flatnonzero(weights)]).max(axis=0)).ravel()
        return bool((np.abs(apart) <= error + FEATURE_RESIDUAL * extent).all())
    found = gram.measure(problem.y * weights)
    return found.norm2 <= found.norm2_error + MATRIX_RESIDUAL * float(weights @ gram.norms) ** 2


def _witness(problem: Problem, weights: Array, proved: bool = False) -> Witness:
    gram = problem.gram
    b = problem.y * weights
    if not isinstance(gram, FeatureGram):
        return Witness(weights, None, float(np.sqrt(max(gram.measure(b).norm2, 0))), proved)
    point = gram.weights(np.maximum(b, 0)) + gram.centre if problem.offset else np.zeros(gram.size)
    distance = float(np.linalg.norm(gram.weights(b)))
    size = gram.kernel.n_features(gram.X.shape[1]) or 0
    is_too_long = gram.columns is not None and size > MOST_FEATURES
    return Witness(weights, None if is_too_long else scattered(point, gram.columns, size), distance, proved)
