"""The polish for a loss with kinks and no `Box`: solve its local quadratic dual, and repeat."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from dualforms._core.types import EPS, Array
from dualforms.polish.active_set import finish
from dualforms.post.candidate import Candidate
from dualforms.post.local import local_dual, pieces
from dualforms.problem import Problem
from dualforms.problem.box import BoxDual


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
