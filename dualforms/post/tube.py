"""An upper bound for a regression that allows no slack: minimise 1/2 |w|^2, with |y - f| <= epsilon.

Rounding leaves some rows of any answer just outside the tube, where the objective is infinite. No stretch of
w mends a tube, as it does a margin. But a step dw that moves those rows back, by e, need be no longer than
|e| over their least singular value. The bound is the objective after that step.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dualforms._core.types import EPS, Array
from dualforms.gram import Gram, Measured
from dualforms.problem import Problem
from dualforms.problem.repeats import first_copies
from dualforms.problem.span import affordable, span

# The step holds rows this near the tube's edge in place, in the loss's unit. The others must have room.
NEAR = 1e-5
# Dependent rows may be outside by this many units, which is then put down to the rounding of their targets.
ROUNDING = 1e-9
# An exact finish leaves a row within this many roundings of the edge.
LAST_DIGITS = 16


class Mended(NamedTuple):
    upper: float
    step: float = 0.0  # |dw|, at most
    moved: float = 0.0  # how far the targets may have had to move, where the rows are dependent


UNMENDED = Mended(math.inf)


def is_met(problem: Problem, f: Array, rounding: Array) -> bool:
    """Whether rounding is all that keeps any row outside the tube."""
    return bool((problem.loss.value(problem.y, f) <= LAST_DIGITS * rounding)[problem.costs > 0].all())


def mended(problem: Problem, gram: Gram, w: Array, point: Measured, f: Array, error: Array) -> Mended:
    """`point` is w as measured, and `error` is that of f."""
    used = problem.costs > 0
    unit = problem.loss.unit(problem.y[used])
    distance = np.abs(problem.y - f) * (1 + 2 * EPS) + error
    room = np.where(used, problem.tube - distance, np.inf)
    near = np.flatnonzero(room <= NEAR * unit)
    rows = near[np.unique(first_copies(problem.X[near], problem.y[near]))]
    if not (np.isfinite(distance).all() and gram.psd and affordable(gram, len(rows))):
        return UNMENDED
    excess = np.maximum(-room, 0)
    worst = float(excess.max())
    reach = span(gram, rows, problem.offset)
    if not (reach.independent or (reach.has_rank and worst <= ROUNDING * unit + 2 * error[near].max())):
        return UNMENDED
    step = float(np.linalg.norm(excess[rows])) / reach.least
    offset_step = worst + step * float(gram.norms[rows].max()) if problem.offset else 0.0
    moves = step * gram.norms + offset_step
    moves[near] = excess[near]
    if (moves > room)[room > NEAR * unit].any():
        return UNMENDED
    norm2 = point.norm2 + point.norm2_error
    along = math.sqrt(max(norm2, 0.0)) * step  # w.dw, at most
    if not gram.explicit and reach.independent:  # w holds the expansion, so w.dw = sum w_i (df_i - dw0)
        along = min(along, float(np.abs(w) @ moves) + abs(math.fsum(w)) * offset_step)
    return Mended(norm2 / 2 + along + step**2 / 2, step, 0.0 if reach.independent else worst)
