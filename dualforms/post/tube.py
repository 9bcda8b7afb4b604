"""An upper bound for a regression that allows no slack: minimise 1/2 |w|^2, with |y - f| <= epsilon.

Rounding leaves some rows of any answer just outside the tube, where the objective is infinite. No stretch of
w mends a tube, as it does a margin. But a step dw that moves those rows back, by e, need be no longer than
|e| over their least singular value. The bound is the objective after that step.

Dependent rows cannot each be moved at will, so the step then moves all of them some way inwards. If no step
does, as at epsilon = 0, there is no bound: a last digit of y may then decide whether any f fits.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dualforms._core.types import EPS, Array
from dualforms.gram import Gram, Measured
from dualforms.problem import Problem
from dualforms.problem.repeats import first_copies
from dualforms.problem.span import Span, affordable, span
from dualforms.problem.tube import FittedValues

# The step holds rows this near the tube's edge in place, in the loss's unit. The others must have room.
NEAR = 1e-5
# `FittedValues` may be missed by this many units, which is then put down to their own rounding.
ROUNDING = 1e-9
# An exact finish leaves a row within this many roundings of the edge.
LAST_DIGITS = 16
# Alternating projections find an inward step within a few rounds, where there is room for one.
PROJECTIONS = 50
# They aim to move each row by 1, and stop once none moves by less than this.
ENOUGH = 0.01


class Mended(NamedTuple):
    upper: float
    step: float = 0.0  # |dw|, at most
    moved: float = 0.0  # how far the targets may have had to move, if they are `FittedValues`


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
    rounded = isinstance(problem, FittedValues) and worst <= ROUNDING * unit + 2 * error[near].max()
    if reach.independent or (reach.has_rank and rounded):
        step = float(np.linalg.norm(excess[rows])) / reach.least
        pushes = excess[near]
    elif inward := _inward(reach, np.sign(problem.y - f)[rows]):
        step = worst * inward.length
        pushes = np.full(len(near), worst * inward.furthest)
        if pushes[0] + 2 * (NEAR * unit + error[near].max()) >= problem.tube:  # a row may cross the tube
            return UNMENDED
    else:
        return UNMENDED
    offset_step = float(pushes.max() + step * gram.norms[rows].max()) if problem.offset else 0.0
    moves = step * gram.norms + offset_step
    moves[near] = pushes
    if (moves > room)[room > NEAR * unit].any():
        return UNMENDED
    norm2 = point.norm2 + point.norm2_error
    along = math.sqrt(max(norm2, 0.0)) * step  # w.dw, at most
    if not gram.explicit and reach.independent:  # w holds the expansion, so w.dw = sum w_i (df_i - dw0)
        along = min(along, float(np.abs(w) @ moves) + abs(math.fsum(w)) * offset_step)
    return Mended(norm2 / 2 + along + step**2 / 2, step, worst if rounded and not reach.independent else 0.0)


class _Inward(NamedTuple):
    """A step that moves every row inwards by 1 or more."""

    length: float  # |dw|, at most
    furthest: float  # the most that it moves any


def _inward(reach: Span, sides: Array) -> _Inward | None:
    """`sides` are the signs of y - f."""
    doubt = (reach.lengths.min() / reach.least) ** 2 - 1 if len(reach.lengths) else 0.0  # of the SVD
    change = np.zeros(len(sides))
    for _ in range(PROJECTIONS):
        change = reach.projected(sides * np.maximum(sides * change, 1))
        size = float(np.linalg.norm(change))
        error = (doubt + len(sides) * EPS) * size
        if (least := float((sides * change).min()) - error) > ENOUGH:
            return _Inward(size / reach.least / least, (float(np.abs(change).max()) + error) / least)
    return None
