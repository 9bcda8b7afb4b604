"""The dual's constraints: an interval for each b_i, and sum b = 0 where there is an offset."""

from __future__ import annotations

import math

import numpy as np

from dualforms._core.types import Array
from dualforms.losses.piecewise import scale_bounds
from dualforms.problem.definition import Problem

# An imbalance this small is left to the allowance for rounding, so that b and its values stay as given.
ALLOWED_IMBALANCE = 1e-13


def dual_bounds(problem: Problem) -> tuple[Array, Array]:
    """The interval for each b_i. It always holds zero, because a loss is bounded below."""
    least, most = problem.loss.domain(problem.y)
    return scale_bounds(-most, problem.costs), scale_bounds(-least, problem.costs)


def imbalance(b: Array) -> float:
    """The fraction by which the heavier sign of b must shrink for sum b to be zero. NaN if b overflows."""
    with np.errstate(over="ignore"):
        if not np.isfinite(np.abs(b).sum()):
            return math.nan
    total = math.fsum(b[b != 0].tolist())
    return abs(total) / float(np.abs(b[np.sign(b) == np.sign(total)]).sum()) if total else 0.0


def feasible_copy(problem: Problem, b: Array, slack: float = ALLOWED_IMBALANCE) -> Array:
    """b within its bounds and with an `imbalance` of at most `slack`; b itself if it already is.

    It only shrinks b, which works for any loss and is what the bounds' allowance for rounding assumes.
    """
    clipped = np.clip(b, *dual_bounds(problem))
    if problem.offset and (excess := imbalance(clipped)) > slack:
        heavier = np.sign(clipped) == np.sign(clipped.sum())
        factor = 1 - excess
        if excess > 0.5:  # the difference would lose digits
            factor = np.abs(clipped[~heavier]).sum() / np.abs(clipped[heavier]).sum()
        return np.where(heavier, clipped * factor, clipped)
    return b if np.array_equal(clipped, b) else clipped
