"""From a solver's approximate answer to one with exact zeros that is good to rounding."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from dualforms._core.types import EPS, Array
from dualforms.gram import FeatureGram
from dualforms.polish.active_set import finish
from dualforms.polish.kinked import polish_by_pieces
from dualforms.polish.newton import Expansion, Features, newton
from dualforms.polish.selection import polish_selection
from dualforms.post.bounds import Bounds
from dualforms.post.candidate import Candidate
from dualforms.post.support import snapped
from dualforms.problem import Problem
from dualforms.problem.box import BoxDual
from dualforms.problem.feasible import feasible_copy


def polish(
    problem: Problem, candidate: Candidate, found: Bounds, stop: Callable[[], bool] = lambda: False
) -> Candidate | None:
    """The polished candidate, or None where the answer is too poor to start from."""
    if problem.penalty == "l1":
        return polish_selection(problem, candidate.b, found.w, found.w0, stop)
    gram, dual = problem.gram, BoxDual.of(problem)

    def watch(*state: object) -> bool:
        return stop()

    # A poor answer is a worse start for Newton than none at all.
    keep = float(found.objective <= problem.costs @ problem.loss.value(problem.y, 0 * problem.y))
    w0 = found.w0 if keep else 0.0
    if problem.loss.smooth and isinstance(gram, FeatureGram) and gram.size <= problem.n:
        return newton(problem, Features(problem, gram), keep * found.w, w0, watch=watch)
    if dual is not None:
        return finish(gram, dual, balanced(problem, dual, snapped(dual, candidate.b, found.f)), stop=stop)[0]
    if problem.loss.smooth:
        return newton(
            problem, Expansion(problem), keep * feasible_copy(problem, candidate.b), w0, watch=watch
        )
    return polish_by_pieces(problem, candidate.b, found.f, stop)


def balanced(problem: Problem, dual: BoxDual, b: Array) -> Array:
    """Restore sum b = 0 with the free entries alone, if they have the room."""
    excess, size = float(b.sum()), np.abs(b)
    if not dual.offset or abs(excess) <= 8 * EPS * size.sum():
        return b
    room = np.minimum(b - dual.lower if excess > 0 else dual.upper - b, size) * dual.free(b)
    if room.sum() > abs(excess):
        return np.asarray(b - excess * room / room.sum())
    return feasible_copy(problem, b, slack=0)
