"""Whether the evidence pins the model down: whether f is near the optimum's f, and not only P near P*.

There are three kinds of evidence, the cheapest first.

- The gap. It bounds |w - w*|, and so the error of every f_i. That is a proof, and often too coarse.
- The residuals. They show the answer to be the exact optimum of a problem whose targets and penalty are
  moved by a sliver of the spread of f. The sliver is small enough to be magnified many times.
- A certified optimum of the same problem, whose f can simply be compared.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dualforms._core.order import median
from dualforms._core.stacked import Each, everywhere, greater, largest, negated
from dualforms._core.summation import exact_sum
from dualforms._core.types import EPS, Array
from dualforms.gram import FeatureGram, Measured
from dualforms.post.absorbing import Limits, absorbed
from dualforms.post.conditions import MARGIN_LINE, Condition, by_rows
from dualforms.post.local import suited
from dualforms.post.placing import best_offsets
from dualforms.post.scales import ROUNDING, TIED, Scales
from dualforms.problem.box import BoxDual
from dualforms.problem.feasible import dual_bounds
from dualforms.problem.offsets import BALANCED


class Standard(NamedTuple):
    """How near f must be to the optimum's. The first three are shares of the robust spread of f."""

    line: float  # the error allowed in f
    kinked: float  # the residuals that vouch for that, with a kinked loss,
    smooth: float  # and with a smooth one, where an error in a target is not magnified
    far: float  # the error allowed in a far row, as a share of its distance from the median f
    rate: float  # the residual allowed in Phi_j'b, as a share of the penalty's slope,
    tie: float  # and the same where the penalty is strongly convex, so that it decides between near ties


# For `optimal`: half of the 1% that is promised. The optimum that f is compared with has the other half.
TIGHT = Standard(line=5e-3, kinked=1e-5, smooth=5e-4, far=32 * EPS, rate=1e-9, tie=16 * EPS)
# For `inexact`: what default fits of scikit-learn need, whose gaps and residuals are within their lines.
LOOSE = Standard(line=8e-2, kinked=1e-2, smooth=1e-2, far=5e-2, rate=1e-3, tie=1e-3)
# Where f spreads over more units than the inverse of this, it has too few digits to be held to the unit.
LEAST_SHARE = 1e-6
# The furthest f of an ordinary sample is about this many spreads from the median.
ORDINARY_ROW = 4
# An outlier is this many spreads away, and this many times the median length in feature space.
FAR_ROW = 1e3
# A row held by its loss may drift by this share of its distance from the median.
HELD = 1e-9
# The extent of f is this quantile of its distances from the median. It sees a small class, but no outlier.
EXTENT = 0.96
# An error of up to this share of the extent leaves the same model. The zero model's is the whole of it.
RECOGNISABLE = 0.25
# With a smooth loss, an ordinary gap leaves its root in f: this share of the extent, up to these units.
SMOOTH_EXTENT = 0.03
SMOOTH_UNITS = 0.1


def allowance(scales: Scales, standard: Standard) -> Array:
    """How far each f_i may be from the optimum's."""
    return np.asarray(standard.line * scales.spread + standard.far * scales.deviations + scales.rounding)


def blurred(scales: Scales, standard: Standard, error: Array) -> Each:
    """Whether an `error` in f leaves too little of the allowance to tell anything."""
    allowed = allowance(scales, standard) / 2
    # Where f came out constant, only the worst case of its rounding is in question.
    allowed = np.maximum(allowed, TIED * scales.unit * (scales.spread == 0))
    return negated(everywhere(error <= allowed, scales.used))


def by_gap(scales: Scales, distance: Each, standard: Standard) -> Each:
    """From a bound on |w - w*|. If no w.phi(x_i) is off by more than e, then neither is the best w0.

    The same holds of the best width, and an error in that moves the best w0 by no more than itself.
    """
    found = scales.found
    used = scales.used
    moved = distance * largest(scales.gram.norms, used) + largest(found.uncertainty, used)
    placement = found.placement
    bound = (
        2 * moved + _outside(placement.w0, placement.offsets) + _outside(placement.width, placement.widths)
    )
    return bound <= standard.line * scales.spread


def _outside(value: float, interval: tuple[float, float]) -> Each:
    return greater(greater(interval[0] - value, value - interval[1]), 0.0)


def by_residuals(scales: Scales, standard: Standard) -> bool:
    """Whether multipliers that suit f, give or take a sliver, also add up to w, give or take a sliver."""
    problem = scales.problem
    found = scales.found
    share = standard.smooth if problem.loss.smooth else standard.kinked
    rounding = found.error + np.maximum(scales.rounding, found.last_digit) / 2
    scale = np.minimum(_reach(scales, standard), scales.unit + LEAST_SHARE * scales.spread)
    suiting = _suiting(scales, share * scale + rounding)
    b = suiting.balanced(np.clip(scales.b, suiting.lower, suiting.upper))
    if not (np.isfinite(b).all() and suiting.is_balanced(b) and _can_balance(scales, suiting)):
        return False
    room = np.minimum(b - suiting.lower, suiting.upper - b)
    limits = _limits(scales, standard, share * scales.spread + rounding, room)
    if isinstance(scales.gram, FeatureGram):
        return absorbed(scales, b, room, limits, list(suiting.groups()))
    drift = limits.drift
    unexplained = found.w - b
    if (scales.gram.norms * float(scales.gram.norms @ np.abs(unexplained)) <= drift).all():
        return True  # by Cauchy-Schwarz, with no pass over the kernel
    moved = scales.gram.measure(unexplained)
    return bool((np.abs(moved.values) + moved.error <= drift).all())


def _suiting(scales: Scales, reach: Array) -> BoxDual:
    """The multipliers that suit some value within `reach` of each f_i, and the sums that they must have."""
    problem = scales.problem
    offsets = problem.offsets
    f = scales.found.f
    lower, upper = _suited(scales, reach)
    dual = BoxDual(f, lower, upper, np.zeros(problem.n), 0.0, problem.offset, scales.unit, (offsets.total,))
    if offsets.width is None:
        return dual
    b = dual.balanced(np.clip(scales.b, lower, upper))
    spare = offsets.spare(b)
    if spare > ROUNDING * offsets.budget and scales.found.placement.width <= reach[scales.used].min():
        # At a width of 0 its inequality need not be tight. No b in this box can break it.
        return replace(
            dual, lower=np.maximum(lower, b - spare / len(b)), upper=np.minimum(upper, b + spare / len(b))
        )
    either = (lower < 0) & (upper > 0)
    below = np.where(either, np.where(b == 0, problem.y < f, b < 0), lower < 0)
    lower = np.where(below, lower, np.maximum(lower, 0))
    upper = np.where(below, np.minimum(upper, 0), upper)
    return replace(dual, lower=lower, upper=upper, totals=offsets.totals, below=below)


def _can_balance(scales: Scales, suiting: BoxDual) -> bool:
    """Whether the box holds a b with those sums, to a rounding that heavy pairs of rows do not widen."""
    for rows, total in suiting.groups():
        short = max(exact_sum(suiting.lower[rows]) - total, total - exact_sum(suiting.upper[rows]))
        if short > 0 and not short <= BALANCED * (float(scales.net.sum()) + abs(total)):
            return False
    return True


def _limits(scales: Scales, standard: Standard, sliver: Array, room: Array) -> Limits:
    """What may be left of stationarity, given the `room` that each multiplier has."""
    deviations = scales.deviations
    grip = np.nan_to_num(room * scales.gram.diagonal)  # how far a row's own multiplier can move its f
    # A far row that its loss holds in place does not follow the residual, whose rounding it magnifies.
    drift = sliver + standard.far * deviations / 10 + np.minimum(HELD * deviations, grip)
    # One that is loose follows w in any direction, and strong convexity bounds w's error by the residual.
    allowed = allowance(scales, standard)
    norms = scales.gram.norms
    far = (deviations > FAR_ROW * scales.spread) & (norms > FAR_ROW * median(norms[scales.used]))
    length = float((allowed / norms)[scales.used & far & (grip < allowed)].min(initial=np.inf))
    slack = standard.tie if scales.problem.penalty.convexity else standard.rate
    return Limits(np.where(scales.used, drift, np.inf), length, slack)


def _reach(scales: Scales, standard: Standard) -> Array:
    """The spread, or less for a row whose error a far row would magnify beyond what that row is allowed."""
    spread = scales.spread
    furthest = float(scales.deviations[scales.used].max())
    if not spread:
        return np.zeros(scales.problem.n)
    allowed = spread + standard.far / standard.line * furthest
    nearness = np.maximum(scales.deviations, ORDINARY_ROW * spread) / furthest
    return np.asarray(np.minimum(nearness * allowed, spread))


def _suited(scales: Scales, reach: Array) -> tuple[Array, Array]:
    """`suited`, widened by b's last digits where the loss curves. At a bound, b is exact."""
    lower, upper = suited(scales.problem, scales.found.f, reach)
    digits = np.where(lower < upper, 4 * EPS * np.abs(scales.b), 0.0)
    least, most = dual_bounds(scales.problem)
    # Within a hard margin no multiplier suits f, and the slope there is infinite.
    return np.maximum(lower - digits, least), np.minimum(upper + digits, most)


def by_comparison(scales: Scales, optimum: Scales, leeway: Array) -> tuple[Condition, Standard | None]:
    """The condition that f is the optimum's, give or take `leeway`, and the best standard that f meets."""
    errors = _errors(scales, optimum)
    allowed = allowance(optimum, LOOSE) + _ordinary_error(optimum)
    met = None
    if (errors + scales.found.uncertainty <= allowed).all():
        met = LOOSE
    if (errors + scales.found.uncertainty <= allowance(optimum, TIGHT)).all():
        met = TIGHT
    rows = LOOSE.line * np.maximum(errors - leeway - optimum.found.error, 0) / allowed
    return by_rows("model", "f is the optimum's f", np.nan_to_num(rows), LOOSE.line), met


def _ordinary_error(optimum: Scales) -> float:
    """What an ordinary solver's tolerance leaves in f, if that still leaves the model recognisable."""
    ordinary = MARGIN_LINE * optimum.unit
    if not optimum.spread:
        return ordinary  # the rule for w = 0
    extent = float(np.quantile(optimum.deviations[optimum.used], EXTENT, method="lower"))
    error = min(ordinary, RECOGNISABLE * extent)
    if not optimum.problem.loss.smooth:
        return error
    # Where most f lie in one cluster the spread is small, and the error is not.
    smooth = min(SMOOTH_EXTENT * extent, SMOOTH_UNITS * optimum.unit)
    return max(error, smooth - LOOSE.line * optimum.spread)


def _errors(scales: Scales, optimum: Scales) -> Array:
    """How far f and the width are from the nearest optimum's. There are many if w0 has an interval."""
    best = optimum.found.placement
    errors = scales.found.f - optimum.found.f
    given = scales.found.placement.width
    width = float(np.clip(given, min(best.widths[0], best.width), max(best.widths[1], best.width)))
    low, high = np.array(best.offsets) - best.w0
    if width != best.width:
        point = Measured(optimum.found.f, optimum.found.error, 0.0, 0.0)
        low, high = best_offsets(optimum.problem.placed(width, best.unit), point)
    shift = np.clip(median(errors[scales.used]), min(low, 0), max(high, 0))
    return np.where(scales.used, np.abs(errors - shift) + abs(given - width), 0.0)
