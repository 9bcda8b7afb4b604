"""From a solver's approximate answer to one with exact zeros that is good to rounding."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from dualforms.gram import FeatureGram
from dualforms.polish.active_set import finish
from dualforms.polish.kinked import polish_by_pieces
from dualforms.polish.newton import Expansion, Features, Space, newton
from dualforms.polish.selection import polish_selection
from dualforms.post.bounds import Bounds
from dualforms.post.candidate import Candidate
from dualforms.post.support import snapped
from dualforms.problem import Problem
from dualforms.problem.box import BoxDual
from dualforms.problem.feasible import feasible_copy
from dualforms.problem.grouped import Grouped


def polish(
    problem: Problem, candidate: Candidate, found: Bounds, stop: Callable[[], bool] = lambda: False
) -> Candidate | None:
    """The polished candidate, or None where the answer is too poor to start from."""
    if not problem.penalty.kernelised:
        return polish_selection(problem, candidate.b, found.w, found.w0, stop)
    if polishes_weights(problem):
        return _by_newton(problem, candidate, found, stop)
    placed = problem.at(found.placement.width, found.placement.unit)
    if (dual := BoxDual.of(placed)) is not None:
        grouped = Grouped(placed)
        start = grouped.dual.balanced(grouped.variables(snapped(dual, candidate.b, found.f)))
        polished = finish(grouped.gram, grouped.dual, start, stop=stop)[0]
        return Candidate(grouped.multipliers(polished.b), polished.w)
    if problem.loss.smooth:
        return _by_newton(problem, candidate, found, stop)
    return polish_by_pieces(problem, candidate.b, found.f, stop)


def polishes_weights(problem: Problem) -> bool:
    """Whether the polish works on w itself, and so keeps the digits that b has lost."""
    return problem.loss.smooth and _few_features(problem)


def _few_features(problem: Problem) -> bool:
    return isinstance(problem.gram, FeatureGram) and problem.gram.size <= problem.n


def _by_newton(problem: Problem, candidate: Candidate, found: Bounds, stop: Callable[[], bool]) -> Candidate:
    space: Space
    if isinstance(problem.gram, FeatureGram) and _few_features(problem):
        space = Features(problem, problem.gram)
        x = found.w
    else:
        space = Expansion(problem)
        x = feasible_copy(problem, candidate.b)
    at_zero = problem.costs @ problem.loss.value(problem.y, np.zeros(problem.n))
    if found.objective <= at_zero:
        return newton(problem, space, x, found.w0, watch=lambda *_: stop())
    # A poor answer is a worse start for Newton than none at all.
    return newton(problem, space, np.zeros(len(x)), 0.0, watch=lambda *_: stop())
