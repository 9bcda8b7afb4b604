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


def share_matrix(problem: Problem, points: int) -> None:
    """Store the Gram matrix if it fits and will be read often. On few columns, computing it is as quick."""
    gram, dear = problem.gram, (width(problem.X) or np.inf) >= 16
    if isinstance(gram, KernelGram) and points >= 8 and dear and 16.0 * problem.n**2 <= budget():
        gram.matrix  # noqa: B018


def guess(problem: Problem, before: list[Solution]) -> Solution | Array:
    """A warm start from the solutions at lower C. With a kinked loss, alpha is piecewise linear in C."""
    last, dual = before[-1], BoxDual.of(problem)
    if dual is None or problem.loss.smooth or problem.hard_margin or problem.penalty != "l2":
        return last
    old, b, C = BoxDual.of(last.problem), last._candidate.b, last.problem.C
    assert old is not None
    free, rate = old.free(b), b / C
    if not b[~free].any():
        return last  # no multiplier is at its cap, so a higher cap changes nothing
    if len(before) > 1 and 4 * (step := C - before[-2].problem.C) >= problem.C - C:
        rate = np.where(free, (b - before[-2]._candidate.b) / step, rate)
    moved = np.clip(b + (problem.C - C) * rate, dual.lower, dual.upper)
    moved = np.where(b == old.upper, dual.upper, np.where(b == old.lower, dual.lower, moved))
    excess = float(moved.sum()) if problem.offset else 0.0
    room = np.where(free, moved - dual.lower if excess > 0 else dual.upper - moved, 0.0)
    if abs(excess) < room.sum() < np.inf:
        moved -= excess * room / room.sum()
    return np.asarray(problem.signs * moved)
