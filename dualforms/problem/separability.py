"""Whether a hard margin exists, and the proof when it does not."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass

import numpy as np

from dualforms._core import spectrum
from dualforms._core.inputs import dense
from dualforms._core.resources import budget
from dualforms._core.types import EPS, Array, Indices
from dualforms.errors import NotSeparableError
from dualforms.gram import FeatureGram
from dualforms.problem.definition import Problem
from dualforms.problem.repeats import first_copies


@dataclass(frozen=True, eq=False)
class Witness:
    """A point in the convex hulls of both classes, in feature space.

    `weights` has one entry for each row. They are non-negative and sum to 1 over each class, and both
    classes' weighted means are the point. Without an offset they sum to 1 over all rows, and the point is the
    origin, as a mean of the y_i phi(x_i). `point` is None where the features are not explicit. `distance`
    is what rounding leaves between the two means.
    """

    weights: Array
    point: Array | None
    distance: float

    @property
    def rows(self) -> Indices:
        return np.flatnonzero(self.weights)


def require_separable(problem: Problem, rows: Indices | None = None) -> None:
    """Raise if the two classes' hulls, over these rows or else all, meet to within rounding."""
    rows = np.flatnonzero(problem.costs) if rows is None else rows
    if len(rows) and (witness := _witness(problem, rows)) is not None:
        error = NotSeparableError(_message(problem, witness), witness)
        error.add_note("The error's `witness` holds the mix.")
        raise error


def _message(problem: Problem, witness: Witness) -> str:
    rows, X = witness.rows, problem.X
    shown = ", ".join(map(str, rows[:8])) + (", ..." if len(rows) > 8 else "")
    fact = "the classes' convex hulls meet" if problem.offset else "the y_i phi(x_i) surround the origin"
    fact += f" in a mix of rows {shown}, counted from 0"
    twins = len(rows) == 2 and np.array_equal(dense(X[rows[:1]]), dense(X[rows[1:]]))
    if witness.point is not None or twins:
        return f"No hard margin exists: to within rounding, {fact}. Use a finite C, or a richer kernel."
    # A Gram matrix holds squared distances, so it resolves only half of float64's digits.
    resolution = max(witness.distance, 1e-7 * float(witness.weights @ problem.gram.norms))
    return (
        f"No hard margin can be found in float64: {fact}, to within {resolution:.0e}, which the Gram matrix "
        "cannot tell from 0. Use a finite C, a larger gamma or a richer kernel."
    )


def require_separable_quickly(problem: Problem) -> None:
    """The full test where it is cheap. Otherwise only a row that occurs in both classes is looked for."""
    gram, rows = problem.gram, np.flatnonzero(problem.costs)
    if problem.n <= 300 or (isinstance(gram, FeatureGram) and gram.size <= 500):
        require_separable(problem)
        return
    first = rows[first_copies(problem.X[rows])]
    contradicted = np.flatnonzero(problem.y[first] != problem.y[rows])
    if len(contradicted):
        require_separable(problem, np.array([first[contradicted[0]], rows[contradicted[0]]]))


def _witness(problem: Problem, rows: Indices) -> Witness | None:
    """The nearest points of the hulls, by non-negative least squares, which is exact and always feasible."""
    from scipy.optimize import nnls

    y, Z = problem.y[rows], _coordinates(problem, rows)
    if Z is None:
        return None
    columns = np.column_stack([Z, np.ones(len(rows))]) if problem.offset else Z
    lengths = np.linalg.norm(columns, axis=1)
    lengths[lengths == 0] = 1
    A = np.vstack([(columns * (y / lengths)[:, None]).T, np.ones(len(rows))])
    with contextlib.suppress(RuntimeError):  # out of iterations: no proof either way
        weights = np.zeros(problem.n)
        weights[rows] = nnls(A, np.arange(len(A)) == len(A) - 1, maxiter=10 * len(rows))[0] / lengths
        return _checked(problem, weights)
    return None


def _coordinates(problem: Problem, rows: Indices) -> Array | None:
    gram = problem.gram
    if isinstance(gram, FeatureGram) and 32.0 * len(rows) * gram.size <= budget():
        Z = dense(gram.Phi[rows])
        size = np.abs(Z).max(axis=0)
        return np.asarray(Z / np.where(size > 0, size, 1))  # scaling a feature does not affect separability
    if 40.0 * len(rows) ** 2 > budget():
        return None
    scaled, s = spectrum.unit_diagonal(gram.block(rows, rows))
    values, vectors = np.linalg.eigh(scaled)
    kept = values > spectrum.rounding_level(values)
    return np.asarray((s / np.median(s))[:, None] * vectors[:, kept] * np.sqrt(values[kept]))


def _checked(problem: Problem, weights: Array) -> Witness | None:
    """The witness, if the two means agree when recomputed from the data."""
    gram, y = problem.gram, problem.y
    weights = np.where(weights * (gram.norms + 1) > 1e-14 * (weights * (gram.norms + 1)).max(), weights, 0)
    totals = np.where(y > 0, weights[y > 0].sum(), weights[y < 0].sum()) if problem.offset else weights.sum()
    if not np.all(totals > 0):
        return None
    weights = weights / totals
    if isinstance(gram, FeatureGram):
        apart, error = gram.measure_weights(y * weights)
        extent = dense(abs(gram.Phi[np.flatnonzero(weights)]).max(axis=0)).ravel()
        if (np.abs(apart) > error + 512 * EPS * extent).any():
            return None
        point = gram.weights(weights * (y > 0)) + gram.centre if problem.offset else np.zeros(gram.size)
        return Witness(weights, point, float(np.linalg.norm(apart)))
    found = gram.measure(y * weights)
    if found.norm2 > found.norm2_error + 64 * EPS * float(weights @ gram.norms) ** 2:
        return None
    return Witness(weights, None, float(np.sqrt(max(found.norm2, 0))))
