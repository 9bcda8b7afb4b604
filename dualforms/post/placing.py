"""The offset w0, and any margin rho or tube epsilon, for a given w: the answer's own, or the best."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dualforms._core.double import running_sum
from dualforms._core.order import median
from dualforms._core.stacked import Each, largest, least, lesser, one_by_one, pick
from dualforms._core.types import EPS, Array
from dualforms.gram import Gram, Measured
from dualforms.post.candidate import Candidate
from dualforms.problem import Problem

Interval = tuple[float, float]

# Offsets closer than this many of the loss's units are one point, parted by what a polish leaves.
SAME_OFFSET = 1e-11
# Costs whose sum is this near a total reach it exactly: nu n is then a whole number, but for rounding.
TIE = 16 * EPS


class Placement(NamedTuple):
    w0: float
    offsets: Interval  # the best w0 for this w and width
    width: float = 0.0
    widths: Interval = (0.0, 0.0)  # the best widths for this w
    unit: float = 1.0  # of f, for a loss that has none of its own


def place(problem: Problem, gram: Gram, candidate: Candidate, point: Measured) -> Placement:
    if not problem.offset:
        return Placement(0.0, (0.0, 0.0))
    if not np.isfinite(point.values).all():
        return Placement(math.nan if candidate.w0 is None else candidate.w0, (math.nan, math.nan))
    width, widths = _width(problem, candidate, point)
    offsets = best_offsets(problem.placed(width, 1.0), point)
    w0 = _middle(offsets) if candidate.w0 is None else candidate.w0
    if not problem.offsets.anchored:
        return Placement(w0, offsets, width, widths)
    return Placement(w0, offsets, width, widths, _unit(problem, gram, candidate.b, point, w0, width))


def best_offsets(problem: Problem, point: Measured) -> Interval:
    """The w0 that are best for these values of w, with the loss as it stands."""
    if not problem.offset:
        return 0.0, 0.0
    if not np.isfinite(point.values).all():
        return math.nan, math.nan
    used = problem.costs > 0
    data = (problem.y, point.values, problem.costs)
    if total := problem.offsets.total:
        low, high = _top_quantile((problem.y - point.values)[used], problem.costs[used], total)
    elif used.ndim > 1 and not problem.loss.smooth:  # a weighted quantile, which takes a whole stack
        low, high = problem.loss.offsets(*data)
    else:
        low, high = one_by_one(problem.loss.offsets, used, *data)
    extent = largest(point.values, used) - least(point.values, used)
    one_point = high - low <= 2 * largest(point.error, used) + SAME_OFFSET * lesser(problem.unit, extent)
    middle = (low + high) / 2
    return pick(one_point, middle, low), pick(one_point, middle, high)


def _width(problem: Problem, candidate: Candidate, point: Measured) -> tuple[float, Interval]:
    """The width to judge, and the interval of those that are best for this w."""
    offsets = problem.offsets
    if offsets.width is None:
        return 0.0, (0.0, 0.0)
    box = problem.placed(0.0, 1.0).loss.box(problem.y)
    assert box is not None
    residuals = box.target - point.values
    above = (box.upper > 0) & (problem.costs > 0)
    below = (box.lower < 0) & (problem.costs > 0)
    # Each side's own offset is a quantile of its residuals, and the width is half of what parts the two.
    upper = _top_quantile(residuals[above], problem.costs[above], offsets.budget / 2)
    lower = _top_quantile(-residuals[below], problem.costs[below], offsets.budget / 2)
    widths = _as_widths(((upper[0] + lower[0]) / 2, (upper[1] + lower[1]) / 2), offsets.width.sign)
    if candidate.width is not None:
        return candidate.width, widths
    if candidate.w0 is None:
        width = offsets.width.sign * (_middle(upper) + _middle(lower)) / 2
        rounding = 2 * median(point.error + EPS * np.abs(box.target))
        return (width if width > rounding else 0.0), widths
    excess = np.concatenate([residuals[above] - candidate.w0, candidate.w0 - residuals[below]])
    costs = np.concatenate([problem.costs[above], problem.costs[below]])
    return _middle(_as_widths(_top_quantile(excess, costs, offsets.budget), offsets.width.sign)), widths


def _as_widths(interval: Interval, sign: float) -> Interval:
    low, high = sorted(max(sign * end, 0.0) for end in interval)
    return low + 0.0, high + 0.0


def _top_quantile(r: Array, costs: Array, total: float) -> Interval:
    """The u that minimise total u + sum C_i max(0, r_i - u). The costs above them add up to `total`."""
    order = np.argsort(-r)
    risen = running_sum(np.minimum(costs[order], 2 * total))
    reached, passed = np.searchsorted(risen, [total * (1 - TIE), total * (1 + TIE)])
    high = float(r[order[min(reached, len(r) - 1)]])
    return (float(r[order[passed]]) if passed < len(r) else -math.inf), high


def _middle(interval: Interval) -> Each:
    """At the end of nu's range every row is at its bound, and the interval is open on one side."""
    low, high = interval
    open_below = abs(low) == math.inf
    open_above = abs(high) == math.inf
    middle = pick(open_below, high, pick(open_above, low, (low + high) / 2))
    return pick(open_below & open_above, math.nan, middle)


def _unit(problem: Problem, gram: Gram, b: Array, point: Measured, w0: float, width: float) -> float:
    """The margin rho, or half of R^2; or more, where the support vectors lie further off than that."""
    used = problem.costs > 0
    f = point.values + w0
    if problem.loss.novelty:
        f = f - problem.y
        width = abs(w0 + point.norm2 / 2) if problem.ball else abs(w0)
    support = used & (b != 0)
    distance = median(np.abs(f[support])) if support.any() else 0.0
    return max(problem.offsets.least_unit(gram.norms[used]), width, distance)
