"""The polish for a loss with kinks and no `Box`: solve its local quadratic dual, and repeat."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from dualforms._core.types import Array
from dualforms.polish.active_set import finish
from dualforms.post.candidate import Candidate
from dualforms.post.local import local_dual, pieces
from dualforms.problem import Problem

# The pieces converge as Newton's method does, so more rounds than this mean that they cycle.
ROUNDS = 12
# A change in f below this, in the loss's unit, leaves every row on its piece.
SETTLED = 1e-11


def polish_by_pieces(problem: Problem, b: Array, f: Array, stop: Callable[[], bool]) -> Candidate | None:
    """Solve the local dual exactly, and take the pieces anew, until the answer stays put."""
    candidate = None
    for _ in range(ROUNDS):
        near = pieces(problem, b, f)
        dual = local_dual(problem, near)
        start = dual.balanced(near.b)
        if not dual.is_balanced(start):  # no point of these pieces is feasible
            break
        candidate = finish(problem.gram, dual, start, stop=stop)[0]
        if (fitted := _fitted(problem, candidate)) is None:
            return None
        change = np.abs(fitted - f)[problem.costs > 0].max()
        if change <= SETTLED * dual.unit or stop():
            break
        b = candidate.b
        f = fitted
    return candidate


def _fitted(problem: Problem, candidate: Candidate) -> Array | None:
    """f at the best offset, or None if it overflows."""
    gram = problem.gram
    g = gram.values(gram.weights(candidate.b) if candidate.w is None else candidate.w)
    if not np.isfinite(g).all():
        return None
    if not problem.offset:
        return g
    used = problem.costs > 0
    low, high = problem.loss.offsets(problem.y[used], g[used], problem.costs[used])
    return g + (low + high) / 2
