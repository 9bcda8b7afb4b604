"""Any loss near an answer, row by row: at a kink, on a flat piece, or on a curved one.

This gives a loss with no `Box` a quadratic dual on a box for the moment, so that the same polish applies.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dualforms._core.types import EPS, Array
from dualforms.losses.base import typical
from dualforms.post.active_set import finish
from dualforms.post.candidate import Candidate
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


def polish_by_pieces(problem: Problem, b: Array, f: Array, stop: Callable[[], bool]) -> Candidate | None:
    """Solve the local dual exactly, and take the pieces anew, until the answer stays put."""
    gram, candidate = problem.gram, None
    for _ in range(12):
        near = pieces(problem, b, f)
        dual = local_dual(problem, near)
        if (start := _balanced(dual, near.b)) is None:
            break
        candidate, before = finish(gram, dual, start, stop=stop)[0], f
        b, used = candidate.b, problem.costs > 0
        g = gram.values(gram.weights(b) if candidate.w is None else candidate.w)
        if not np.isfinite(g).all():
            return None
        w0 = problem.loss.offsets(problem.y[used], g[used], problem.costs[used]) if problem.offset else (0, 0)
        f = g + sum(w0) / 2
        if np.abs(f - before)[used].max() <= 1e-11 * dual.unit or stop():
            break
    return candidate


def _balanced(dual: BoxDual, b: Array) -> Array | None:
    """b with sum zero, moving free entries if they have the room, and otherwise any that can move."""
    excess, size = float(b.sum()), float(np.abs(b).sum())
    if not dual.offset or abs(excess) <= 8 * EPS * size:
        return b
    room = np.minimum(b - dual.lower if excess > 0 else dual.upper - b, size)
    for allowed in (room * dual.free(b), room):
        if allowed.sum() >= abs(excess):
            return np.asarray(b - excess * allowed / allowed.sum())
    return None
