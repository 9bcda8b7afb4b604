"""Ridge with no penalty, as its limit: of the w with the least squared loss, the shortest.

Least squares fixes f on the training rows, as the projection of y on the values that f can take. What is left
is to meet those values with the least |w|, which is SVR with epsilon = 0 and C = inf. That problem is
certified as any other. The projection is then checked by the normal equations.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from dualforms._core.types import Array
from dualforms._core.verdict import Verdict
from dualforms.gram import FeatureGram
from dualforms.polish.process import conclude
from dualforms.post.certificate import Certificate
from dualforms.post.conditions import Condition
from dualforms.post.solution import Attempt, Solution
from dualforms.problem import Problem
from dualforms.problem.span import Span
from dualforms.problem.tube import FittedValues
from dualforms.solvers.interpolation import Interpolation

# The residuals may correlate with a feature by this much, relative to the targets. Rounding leaves far less.
NORMAL_LINE = 1e-8


def least_squares(problem: Problem, targets: list[Array], tol: float) -> Iterator[Solution]:
    """For each y in turn, from one decomposition."""
    interpolation = Interpolation(problem)
    for y in targets:
        values, candidate = interpolation.fit(y)
        exact = FittedValues(problem, values)
        solution = conclude(exact, candidate, Attempt("svd", "primal"), tol, is_polished=True)
        certificate = _of_least_squares(solution.certificate, problem, y, interpolation.span)
        yield replace(solution, certificate=certificate)


def judged_by(problem: Problem, judge: Callable[[Problem], Certificate]) -> Certificate:
    """For an answer from elsewhere, which `judge` holds against the problem of meeting the fitted values."""
    interpolation = Interpolation(problem)
    values, _ = interpolation.fit(problem.y)
    exact = FittedValues(problem, values)
    return _of_least_squares(judge(exact), problem, problem.y, interpolation.span)


def _of_least_squares(certificate: Certificate, problem: Problem, y: Array, reach: Span) -> Certificate:
    s = problem.sample_weight
    residuals = y - certificate.rows.f
    normal = Condition(
        "normal equations",
        "sum s_i (y_i - f_i) phi(x_i) = 0",
        _correlation(problem, y, residuals),
        NORMAL_LINE,
    )
    note = (
        "With no penalty, the model is the least-squares fit of least |w|. The bounds are on its 1/2 |w|^2, "
        f"and sum s (y - f)^2 is {s @ residuals**2:.9g}."
    )
    if not reach.has_rank:
        note += (
            f" float64 has run out: only {len(reach.lengths):,} directions of the kernel stand above "
            "rounding, and the fit uses those. Use an alpha above 0, or standardise the features."
        )
    elif not reach.independent:
        note += f" The rows have rank {len(reach.lengths):,}, to rounding."
    verdict = certificate.verdict
    if not normal.holds and verdict != Verdict.INFEASIBLE:
        verdict = Verdict.SUBOPTIMAL
    return replace(
        certificate,
        verdict=verdict,
        problem=f"least squares of least norm, {problem.kernel}, {problem.n:,} rows",
        conditions=(*certificate.conditions, normal),
        notes=(note, *certificate.notes),
    )


def _correlation(problem: Problem, y: Array, residuals: Array) -> float:
    """The largest of the residuals with a feature, or with a column of K, each on its own scale."""
    gram = problem.gram
    s = problem.sample_weight
    columns = gram.Phi if isinstance(gram, FeatureGram) else gram.block()
    products = np.abs(columns.T @ (s * residuals))
    lengths = np.sqrt((columns * columns).T @ s)
    largest = float(np.divide(products, lengths, out=np.zeros(len(lengths)), where=lengths > 0).max())
    if problem.offset:
        largest = max(largest, abs(float(s @ residuals)) / math.sqrt(s.sum()))
    return largest / (math.sqrt(s @ y**2) or 1.0)
