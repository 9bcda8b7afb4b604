"""From a solver's approximate answer to one with exact zeros that is good to rounding."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dualforms._core.types import Array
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

# Multipliers that leave more than this share of nu-SVR's budget do so by more than a solver's tolerance.
SPARE = 1e-3


def polish(
    problem: Problem, candidate: Candidate, found: Bounds, stop: Callable[[], bool] = lambda: False
) -> Candidate | None:
    """The polished candidate, or None where the answer is too poor to start from."""
    if not problem.penalty.kernelised:
        return polish_selection(problem, candidate.b, found.w, found.w0, stop)
    if polishes_weights(problem):
        return _by_newton(problem, candidate, found, stop)
    placed = problem.placed(found.placement.width, found.placement.unit)
    if (dual := BoxDual.of(placed)) is not None:
        return _on_box(placed, dual, snapped(dual, candidate.b, found.f), stop)
    if problem.loss.smooth:
        return _by_newton(problem, candidate, found, stop)
    return polish_by_pieces(problem, candidate.b, found.f, stop)


def _on_box(placed: Problem, dual: BoxDual, b: Array, stop: Callable[[], bool]) -> Candidate:
    grouped = Grouped(placed)
    offsets = placed.offsets
    if grouped.doubled and offsets.spare(b) > SPARE * offsets.budget:
        # The tube is closed. Its spare budget would swell a and a* alike, and cost their difference digits.
        dual = replace(dual, epsilon=0.0)
        closed = finish(placed.gram, dual, dual.balanced(b), stop=stop)[0]
        if offsets.spare(closed.b) >= 0:
            return Candidate(closed.b, closed.w, width=0.0)
    start = grouped.dual.balanced(grouped.variables(b))
    polished = finish(grouped.gram, grouped.dual, start, stop=stop)[0]
    return Candidate(grouped.multipliers(polished.b), polished.w)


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
