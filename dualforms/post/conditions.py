"""The KKT conditions, each as a residual that does not depend on the units of the data.

A condition is broken only by what rounding cannot explain, so a broken one is evidence of a fault.
That none is broken is not yet evidence of a right model: see `pinning`.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from dualforms._core.order import clipped
from dualforms._core.stacked import Each, ever, greater, largest, lesser, pick, total, unless_zero
from dualforms._core.types import EPS, Array
from dualforms.post.bounds import relative
from dualforms.post.local import suited
from dualforms.post.scales import ROUNDING, Scales
from dualforms.post.terms import row_shares
from dualforms.problem.feasible import ALLOWED_IMBALANCE, dual_bounds

# The lines between `inexact` and plainly broken. docs/mathematics.md gives the reasons.
MARGIN_LINE = 5e-3
SHARE_LINE = 1e-3
CONSTRAINT_LINE = 1e-3
STATIONARITY_LINE = 4e-2
PENALTY_SHARE_LINE = 5e-3
# The rule for w = 0: a shorter w is measured as if it moved f by this many units,
ZERO_MOVES = 0.1
# unless the terms of Phi'b are themselves small, as with small features. This share of them is the cap.
ZERO_CANCELS = 1e-2


@dataclass(frozen=True)
class Condition:
    """One KKT condition, as `Certificate.conditions` lists it.

    Attributes
    ----------
    name, statement : str
        Its name, and what it demands.
    residual : float
        How far the answer is from meeting it, on a relative scale.
    limit : float
        The residual that an ordinary solver's tolerance allows.
    constraint : bool
        Whether breaking it makes the answer infeasible.
    rows : ndarray or None
        Each row's own residual, for a condition that applies row by row.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> certificate = dfm.verify(problem, alpha=[0, 0.25, 0.25, 0])
    >>> [condition.name for condition in certificate.conditions if not condition.holds]
    ['complementary slackness']
    """

    name: str
    statement: str
    residual: float
    limit: float
    constraint: bool = False  # whether breaking it makes the answer infeasible
    rows: Array | None = field(default=None, repr=False, compare=False)  # each row's own residual

    @property
    def holds(self) -> bool:
        """Whether the residual is within the limit."""
        return self.residual <= self.limit


class Checked(NamedTuple):
    conditions: tuple[Condition, ...]
    feasible: bool  # whether every constraint holds to rounding, which is stricter than its line
    gap: float  # the sum of the shares that rounding cannot explain


def check(scales: Scales, leeway: Array, derived: bool) -> Checked:
    """Judge b as it was given, and each f_i as any value within `leeway` of it."""
    primal = _primal_feasibility(scales, leeway)
    dual = _dual_feasibility(scales)
    # An expansion's own last digits move its margins, and no float64 answer can do better.
    last_digits = 0.0 if scales.gram.explicit else largest(scales.found.last_digit)
    feasible = primal.residual <= ROUNDING + last_digits
    for condition in dual:
        feasible = feasible & (condition.residual <= ROUNDING)
    stationarity, penalty_share = _stationarity(scales)
    if derived:
        stationarity = replace(stationarity, residual=0.0)
    shares = _shares(scales, leeway)
    conditions = (primal, *dual, stationarity, *_slackness(scales, leeway, shares))
    gap = penalty_share + total(shares)
    if scales.problem.offsets.width is None:
        return Checked(conditions, feasible, gap)
    width_slackness, width_share = _width_slackness(scales)
    return Checked((*conditions, width_slackness), feasible, gap + width_share)


def by_rows(name: str, statement: str, rows: Array, limit: float, constraint: bool = False) -> Condition:
    return Condition(name, statement, largest(rows), limit, constraint, rows)


def _primal_feasibility(scales: Scales, leeway: Array) -> Condition:
    problem = scales.problem
    name = "primal feasibility"
    if (width := problem.offsets.width) is not None:
        negative = max(-scales.found.placement.width, 0.0) / scales.unit
        return Condition(name, f"{width.name} >= 0", negative, MARGIN_LINE, True)
    if not problem.slackless:
        return Condition(name, "every (w, w0) is feasible", 0.0, MARGIN_LINE, True)
    short = np.maximum(problem.loss.value(problem.y, scales.found.f) - leeway, 0) * scales.used / scales.unit
    statement = "|phi(x_i) - centre| <= R" if problem.ball else "y_i f_i >= 1"
    if problem.hard_tube:
        statement = "|y_i - f_i| <= epsilon"
    return by_rows(name, statement, short, MARGIN_LINE, True)


def _dual_feasibility(scales: Scales) -> list[Condition]:
    problem = scales.problem
    b = scales.b

    greatest = unless_zero(largest(np.abs(b)), 1.0)

    def measured(excess: Each, size: Each) -> Each:
        """Against the net multipliers where it is more than rounding, so that heavy pairs hide nothing."""
        beyond = excess - ALLOWED_IMBALANCE * size
        plain = excess / greatest
        return (
            pick(beyond > 0, greater(plain, beyond / scales.multiplier), plain) if ever(beyond > 0) else plain
        )

    outside = measured(np.abs(b - clipped(b, *dual_bounds(problem))), np.abs(b))
    found = [by_rows("dual feasibility", "alpha within its bounds", outside, CONSTRAINT_LINE, True)]
    offsets = problem.offsets
    if problem.offset:
        statement = "y.alpha = 0" if problem.loss.classifier else f"sum alpha = {offsets.total:g}"
        residual = measured(abs(total(b) - offsets.total), total(np.abs(b)))
        found.append(Condition("dual equality", statement, residual, CONSTRAINT_LINE, True))
    if offsets.width is not None:
        residual = measured(max(-offsets.spare(b), 0.0), offsets.budget)
        found.append(Condition("nu bound", offsets.width.constraint, residual, CONSTRAINT_LINE, True))
    if (bound := problem.penalty.bound) < np.inf:
        excess = max(scales.found.steepest / bound - 1, 0.0)
        found.append(Condition("feature bound", f"|Phi_j'b| <= {bound:g}", excess, CONSTRAINT_LINE, True))
    return found


def _stationarity(scales: Scales) -> tuple[Condition, float]:
    """The condition, measured against |w|, and the penalty's share of the gap."""
    found = scales.found
    # The last digits of b, or of the w that it is held against, may be all that parts the two.
    noise = ALLOWED_IMBALANCE * (scales.gross_length + found.norm)
    longest = unless_zero(largest(scales.gram.norms, scales.used), 1.0)
    zero = ZERO_MOVES * scales.unit / longest
    penalty = scales.problem.penalty
    if not penalty.kernelised:  # v need not determine w, so the measure is the share itself
        share = max(found.stationarity - noise * found.norm, 0.0)
        residual = relative(share, max(found.penalty, float(penalty.value(np.array([zero]))[0])))
        return Condition("stationarity", penalty.stationarity, residual, PENALTY_SHARE_LINE), share
    unseen = EPS * abs(found.w0) / longest  # a change in w this short moves no f by its last digit
    apart = greater(found.apart - noise - unseen, 0.0)
    shortest = lesser(zero, ZERO_CANCELS * scales.gross_length)
    residual = relative(apart, greater(greater(found.norm, found.dual_norm), shortest))
    return Condition("stationarity", "w = sum b_i phi(x_i)", residual, STATIONARITY_LINE), apart**2 / 2


def _width_slackness(scales: Scales) -> tuple[Condition, float]:
    """The condition that the width is 0 or its inequality tight, and the width's share of the gap."""
    offsets = scales.problem.offsets
    assert offsets.width is not None
    width = max(scales.found.placement.width, 0.0)
    spare = max(offsets.spare(scales.b) - ALLOWED_IMBALANCE * offsets.budget, 0.0)
    residual = min(spare / offsets.budget, width / scales.unit)
    statement = f"{offsets.width.name} = 0, or the nu bound is tight"
    return Condition("nu slackness", statement, residual, MARGIN_LINE), width * spare


def _shares(scales: Scales, leeway: Array) -> Array:
    """The least that each row's share can be, for an f_i within `leeway`."""
    problem = scales.problem
    f = scales.found.f
    b = clipped(scales.b, *dual_bounds(problem))
    lower, upper = suited(problem, f, leeway)
    near = np.abs(b - clipped(b, lower, upper)) <= 2 * ALLOWED_IMBALANCE * np.abs(b)
    if near.all():
        return np.zeros_like(f)
    # A share falls as f_i nears the value that b_i suits, and too large a b_i suits a smaller f_i.
    shares, error = row_shares(problem, b, np.where(b > upper, f - leeway, f + leeway))
    return np.where(near, 0.0, np.maximum(shares - error, 0))


def _slackness(scales: Scales, leeway: Array, shares: Array) -> list[Condition]:
    problem = scales.problem
    found = scales.found
    used = scales.used if scales.used.ndim == 1 else ...  # a stack's losses give nothing at weight zero
    name = "complementary slackness"
    y = problem.y[used]
    f = found.f[used]
    b = scales.b[used]
    costs = problem.costs[used]
    if (kinked := problem.loss.residual(y, f, b, costs)) is not None:
        rows = np.zeros_like(found.f)
        rows[used] = np.maximum(kinked - leeway[used] / scales.unit, 0)
        return [by_rows(name, "each alpha_i suits its row's margin", rows, MARGIN_LINE)]
    size = found.magnitude + found.rounding
    summed = total(shares)
    if ever(counts := summed > EPS * found.penalty):  # less is within the line at any scale
        size = pick(counts, lesser(size, scales.objective), size)
    wanted = -costs * problem.loss.slope(y, f)
    first_order = largest(np.abs(b - wanted)) / unless_zero(
        largest(np.maximum(np.abs(b), np.abs(wanted))), 1.0
    )
    statement = "the rows' shares of the gap are zero"
    return [
        Condition(name, statement, relative(summed, size), SHARE_LINE, rows=shares / unless_zero(size, 1.0)),
        # The gap is quadratic in this one, so it is shown. The shares above already judge it.
        Condition("first order", "b_i = -C_i l'(y_i, f_i)", first_order, np.inf),
    ]
