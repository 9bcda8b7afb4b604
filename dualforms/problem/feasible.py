"""The dual's constraints: an interval for each b_i, and the sums that its `Offsets` ask for."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from dualforms._core import stacked
from dualforms._core.order import clipped
from dualforms._core.summation import exact_sum
from dualforms._core.types import Array
from dualforms.losses.piecewise import scale_bounds
from dualforms.problem.definition import Problem
from dualforms.problem.offsets import with_total

# An imbalance this small is left to the allowance for rounding, so that b and its values stay as given.
ALLOWED_IMBALANCE = 1e-13


def dual_bounds(problem: Problem) -> tuple[Array, Array]:
    """The interval for each b_i. It always holds zero, because a loss is bounded below."""
    least, most = problem.loss.domain(problem.y)
    return scale_bounds(-most, problem.costs), scale_bounds(-least, problem.costs)


def imbalance(b: Array) -> stacked.Each:
    """The fraction by which the heavier sign of b must shrink for sum b to be zero. NaN if b overflows."""
    with np.errstate(over="ignore", invalid="ignore"):
        sizes = np.abs(b)
        excess = stacked.exact_total(b)
        heavier = stacked.total(sizes * (np.sign(b) == np.sign(excess)))
        share = abs(excess) / stacked.unless_zero(heavier, 1.0)
        return stacked.pick(stacked.is_finite(stacked.total(sizes)), share, math.nan)


def floors(problem: Problem) -> Iterator[tuple[Array, float]]:
    """Where b = 0 is infeasible: each group's rows, and the sum that their b must reach."""
    if problem.offsets.anchored:
        lower, upper = dual_bounds(problem)
        for total in problem.offsets.totals:
            yield (upper > 0 if total > 0 else lower < 0), total


def infeasibility(problem: Problem, b: Array) -> stacked.Each:
    """The share by which some of the multipliers must shrink or grow, for their sums to be exactly right."""
    offsets = problem.offsets
    if offsets.anchored:
        return max(abs(exact_sum(b[rows]) / total - 1) for rows, total in floors(problem))
    excess = max(-offsets.spare(b), 0.0) / offsets.budget if offsets.width else 0.0
    return imbalance(b) + excess if problem.offset else 0.0


def feasible_copy(problem: Problem, b: Array, slack: float = ALLOWED_IMBALANCE) -> Array:
    """b within its bounds and with an `infeasibility` of at most `slack`; b itself if it already is.

    Where b = 0 is feasible this only shrinks b, which works for any loss. Elsewhere b = 0 gives a vertex.
    """
    return made_feasible(problem, b, slack)[0]


def made_feasible(problem: Problem, b: Array, slack: float = ALLOWED_IMBALANCE) -> tuple[Array, stacked.Each]:
    """`feasible_copy`, and its `infeasibility`."""
    within = clipped(b, *dual_bounds(problem))
    excess = infeasibility(problem, within)
    if stacked.ever(excess > slack):
        mended = (_at_floors if problem.offsets.anchored else _shrunk)(problem, within)
        return mended, infeasibility(problem, mended)
    return (b if (within == b).all() else within), excess


def _shrunk(problem: Problem, b: Array) -> Array:
    excess = imbalance(b)
    heavier = np.sign(b) == np.sign(b.sum())
    factor = 1 - excess
    if excess > 0.5:  # the difference would lose digits
        factor = np.abs(b[~heavier]).sum() / np.abs(b[heavier]).sum()
    b = np.where(heavier, b * factor, b)
    if problem.offsets.spare(b) < 0:
        return np.asarray(b * (problem.offsets.budget / np.abs(b).sum()))
    return b


def _at_floors(problem: Problem, b: Array) -> Array:
    lower, upper = dual_bounds(problem)
    b = b.copy()
    for rows, total in floors(problem):
        part = b[rows]
        if (times := float(part.sum()) / total) > 2:  # taking off the difference would lose digits
            part = part / times
        free = (lower[rows] < part) & (part < upper[rows])
        b[rows] = with_total(part, total, lower[rows], upper[rows], free)
    return b
