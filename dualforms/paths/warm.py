"""What one point of a grid hands on to the next."""

from __future__ import annotations

import numpy as np

from dualforms._core.resources import budget
from dualforms._core.types import Array
from dualforms.gram import KernelGram
from dualforms.kernels.base import width
from dualforms.post.solution import Solution
from dualforms.problem import Problem
from dualforms.problem.box import BoxDual

# Storing K pays from this many points of a grid, and this many columns of X.
LEAST_POINTS = 8
LEAST_COLUMNS = 16
# The last step's slope is trusted for a step up to this many times as long.
LONGEST_EXTRAPOLATION = 4


def share_matrix(problem: Problem, points: int) -> None:
    """Store the Gram matrix if it fits and will be read often. On few columns, computing it is as quick."""
    costly = (width(problem.X) or np.inf) >= LEAST_COLUMNS
    fits = 16.0 * problem.n**2 <= budget()
    if isinstance(problem.gram, KernelGram) and points >= LEAST_POINTS and costly and fits:
        problem.gram.matrix  # noqa: B018


def guess(problem: Problem, before: list[Solution]) -> Solution | Array:
    """A warm start from the solutions at lower C. With a kinked loss, alpha is piecewise linear in C."""
    last = before[-1]
    dual = BoxDual.of(problem)
    if dual is None or problem.loss.smooth or problem.hard or not problem.penalty.kernelised:
        return last
    if problem.nu is not None:
        return last  # the sums of b are not linear in the parameter, and a start is repaired to meet them
    old = BoxDual.of(last.problem)
    assert old is not None
    b = last._candidate.b
    free = old.free(b)
    if not b[~free].any():
        return last  # no multiplier is at its cap, so a higher cap changes nothing
    step = problem.C - last.problem.C
    rate = b / last.problem.C
    if len(before) > 1:
        last_step = last.problem.C - before[-2].problem.C
        if step <= LONGEST_EXTRAPOLATION * last_step:
            rate = np.where(free, (b - before[-2]._candidate.b) / last_step, rate)
    moved = np.clip(b + step * rate, dual.lower, dual.upper)
    moved = np.select([b == old.upper, b == old.lower], [dual.upper, dual.lower], moved)
    return np.asarray(problem.signs * dual.balanced(moved))
