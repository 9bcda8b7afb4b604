"""The KKT conditions, each as a residual that does not depend on the units of the data."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from dualforms._core.types import EPS, Array
from dualforms.gram import FeatureGram
from dualforms.post.bounds import Bounds, relative
from dualforms.post.l1 import correlations
from dualforms.problem import Problem
from dualforms.problem.feasible import dual_bounds

# The line between `inexact` and plainly broken. docs/mathematics.md gives the reasons.
MARGIN_LINE = 5e-3
SHARE_LINE = 1e-3
CONSTRAINT_LINE = 1e-3
# A constraint within this is met "to rounding".
ROUNDING = 1e-9


@dataclass(frozen=True)
class Condition:
    """One KKT condition. It `holds` when its residual is within an ordinary solver's tolerance, `limit`."""

    name: str
    statement: str
    residual: float
    limit: float
    constraint: bool = False  # whether breaking it makes the answer infeasible
    rows: Array | None = field(default=None, repr=False, compare=False)  # each row's own residual

    @property
    def holds(self) -> bool:
        return self.residual <= self.limit


def conditions(problem: Problem, b: Array, found: Bounds) -> tuple[Condition, ...]:
    """Judge b as it was given, and f only by what exceeds its rounding error."""
    size = abs(found.objective if np.isfinite(found.objective) else found.norm**2 / 2) + found.rounding
    stationarity = relative(max(found.stationarity - found.rounding, 0), size)
    statement = "w = sum b_i phi(x_i)" if problem.penalty == "l2" else "Phi_j'b = sign w_j where w_j != 0"
    return (
        _primal_feasibility(problem, found),
        *_dual_feasibility(problem, b),
        Condition("stationarity", statement, stationarity, SHARE_LINE),
        *_slackness(problem, b, found, size),
    )


def _by_rows(name: str, statement: str, rows: Array, limit: float, constraint: bool = False) -> Condition:
    return Condition(name, statement, float(rows.max()), limit, constraint, rows)


def _primal_feasibility(problem: Problem, found: Bounds) -> Condition:
    if not problem.hard_margin:
        return Condition("primal feasibility", "every (w, w0) is feasible", 0.0, MARGIN_LINE, True)
    short = np.maximum(1 - problem.y * found.f - found.error, 0) * (problem.costs > 0)
    return _by_rows("primal feasibility", "y_i f_i >= 1", short, MARGIN_LINE, True)


def _dual_feasibility(problem: Problem, b: Array) -> list[Condition]:
    largest = float(np.abs(b).max()) or 1.0
    outside = np.abs(b - np.clip(b, *dual_bounds(problem))) / largest
    found = [_by_rows("dual feasibility", "alpha within its bounds", outside, CONSTRAINT_LINE, True)]
    if problem.offset:
        statement = "y.alpha = 0" if problem.loss.classifier else "sum alpha = 0"
        found.append(
            Condition("dual equality", statement, abs(float(b.sum())) / largest, CONSTRAINT_LINE, True)
        )
    if problem.penalty == "l1":
        assert isinstance(problem.gram, FeatureGram)
        v, error = correlations(problem, problem.gram, b)
        excess = max(float((np.abs(v) - error).max()) - 1, 0.0)
        found.append(Condition("feature bound", "|Phi_j'b| <= 1", excess, CONSTRAINT_LINE, True))
    return found


def _slackness(problem: Problem, b: Array, found: Bounds, size: float) -> list[Condition]:
    loss, name, used = problem.loss, "complementary slackness", problem.costs > 0
    y, f, b, costs = problem.y[used], found.f[used], b[used], problem.costs[used]
    rows = np.zeros(problem.n)
    if (kinked := loss.residual(y, f, b, costs)) is not None:
        rows[used] = np.maximum(kinked - found.error[used] / loss.unit(y), 0)
        return [_by_rows(name, "each alpha_i suits its row's margin", rows, MARGIN_LINE)]
    share = relative(max(float(found.shares.sum()) - found.rounding, 0), size)
    wanted = -costs * loss.slope(y, f)
    rows[used] = np.abs(b - wanted) / (max(np.abs(b).max(), np.abs(wanted).max()) or 1.0)
    shares = np.maximum(found.shares - EPS * size, 0) / (size or 1.0)
    return [
        Condition(name, "the rows' shares of the gap are zero", share, SHARE_LINE, rows=shares),
        # The gap is quadratic in this one, so it is shown. The shares above already judge it.
        Condition("first order", "b_i = -C_i l'(y_i, f_i)", float(rows.max()), np.inf),
    ]
