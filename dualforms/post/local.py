"""Any loss near an answer, row by row: at a kink, on a flat piece, or on a curved one.

This gives a loss with no `Box` a quadratic dual on a box for the moment, so that the same polish applies.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from dualforms._core.types import EPS, Array
from dualforms.losses.base import typical
from dualforms.problem import Problem
from dualforms.problem.box import BoxDual
from dualforms.problem.feasible import dual_bounds


class Pieces(NamedTuple):
    """At a kink, f = point and b is free from `lower` to `upper`. Elsewhere b = self.b + W (point - f)."""

    point: Array
    b: Array
    W: Array
    lower: Array
    upper: Array
    kink: Array


def pieces(problem: Problem, b: Array, f: Array) -> Pieces:
    loss, used = problem.loss, problem.costs > 0
    y, C, b, f = problem.y[used], problem.costs[used], b[used], f[used]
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
    loss, unit, size = problem.loss, problem.loss.unit(y), typical(b, C)
    p = loss.proximal(y, f, b, C)
    near = 8 * EPS * (np.abs(p) + np.abs(y) + unit)
    lower, upper = -C * loss.slope(y, p + near), -C * loss.slope(y, p - near)
    # A slope that only curves rises a hundred times more over a hundred times the distance.
    wider = C * (loss.slope(y, p + 100 * near) - loss.slope(y, p - 100 * near))
    kink = (upper - lower > 1e-10 * size) & (upper - lower >= wider / 2)
    moved = np.clip(b + size / unit * (p - f), lower, upper)
    settled = np.where(kink & (lower < moved) & (moved < upper), np.clip(b, lower, upper), moved)
    W = np.where(kink, 0.0, C * loss.curvature(y, p))
    return Pieces(p, settled, W, lower, upper, kink)


def local_dual(problem: Problem, near: Pieces) -> BoxDual:
    unit = problem.loss.unit(problem.y[problem.costs > 0])
    curved = near.W * unit > 1e-9 * np.abs(near.b)
    ridge = np.divide(1, near.W, out=np.zeros(problem.n), where=curved)
    lower, upper = (
        np.select([near.kink, curved], [end, bound], near.b)
        for end, bound in zip((near.lower, near.upper), dual_bounds(problem), strict=True)
    )
    return BoxDual(near.point + ridge * near.b, lower, upper, ridge, 0.0, problem.offset, unit)
