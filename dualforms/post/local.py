"""Any loss near an answer, row by row: at a kink, on a flat piece, or on a curved one.

This gives a loss with no `Box` a quadratic dual on a box for the moment, so that the same polish applies.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from dualforms._core.types import EPS, Array
from dualforms.losses.base import typical
from dualforms.losses.piecewise import scale_bounds
from dualforms.problem import Problem
from dualforms.problem.box import BoxDual
from dualforms.problem.feasible import dual_bounds

# A slope that jumps by less than this share of an ordinary multiplier makes no kink.
LEAST_JUMP = 1e-10
# A slope that only curves rises this many times more over this many times the distance. A kink's does not.
WIDER = 100
# A piece is flat if a unit of f changes b by less than this share of itself.
FLAT = 1e-9


def slopes(problem: Problem, f: Array) -> Array:
    """b_i = -C_i l'(y_i, f_i)."""
    return scale_bounds(-problem.loss.slope(problem.y, f), problem.costs)


def suited(problem: Problem, f: Array, reach: float | Array) -> tuple[Array, Array]:
    """The interval of b_i that suit some value within `reach` of f_i."""
    # At least to the next float, so that an f_i exactly on a kink sees both of its sides.
    above = np.nextafter(f + reach, np.inf)
    below = np.nextafter(f - reach, -np.inf)
    return slopes(problem, above), slopes(problem, below)


class Pieces(NamedTuple):
    """At a kink, f = point and b is free from `lower` to `upper`. Elsewhere b = self.b + W (point - f)."""

    point: Array
    b: Array
    W: Array
    lower: Array
    upper: Array
    kink: Array


def pieces(problem: Problem, b: Array, f: Array) -> Pieces:
    loss = problem.loss
    used = problem.costs > 0
    y, C, b, f = (each[used] for each in (problem.y, problem.costs, b, f))
    with np.errstate(all="ignore"):
        if loss.smooth:
            slope = -C * loss.slope(y, f)
            found = Pieces(f, slope, C * loss.curvature(y, f), slope, slope, np.zeros(len(y), dtype=bool))
        else:
            found = _kinked(problem, y, C, b, f)
    spread = [np.zeros(problem.n, dtype=part.dtype) for part in found]
    for whole, part in zip(spread, found, strict=True):
        whole[used] = part
    return Pieces(*spread)


def _kinked(problem: Problem, y: Array, C: Array, b: Array, f: Array) -> Pieces:
    loss = problem.loss
    unit = loss.unit(y)
    size = typical(b, C)
    p = loss.proximal(y, f, b, C)
    near = 8 * EPS * (np.abs(p) + np.abs(y) + unit)
    lower = -C * loss.slope(y, p + near)
    upper = -C * loss.slope(y, p - near)
    wider = C * (loss.slope(y, p + WIDER * near) - loss.slope(y, p - WIDER * near))
    kink = (upper - lower > LEAST_JUMP * size) & (upper - lower >= wider / 2)
    moved = np.clip(b + size / unit * (p - f), lower, upper)
    settled = np.where(kink & (lower < moved) & (moved < upper), np.clip(b, lower, upper), moved)
    W = np.where(kink, 0.0, C * loss.curvature(y, p))
    return Pieces(p, settled, W, lower, upper, kink)


def local_dual(problem: Problem, near: Pieces) -> BoxDual:
    unit = problem.loss.unit(problem.y[problem.costs > 0])
    curved = near.W * unit > FLAT * np.abs(near.b)
    ridge = np.divide(1, near.W, out=np.zeros(problem.n), where=curved)
    lower, upper = (
        np.select([near.kink, curved], [end, bound], near.b)
        for end, bound in zip((near.lower, near.upper), dual_bounds(problem), strict=True)
    )
    return BoxDual(near.point + ridge * near.b, lower, upper, ridge, 0.0, problem.offset, unit)
