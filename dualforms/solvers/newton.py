"""Newton's method for smooth losses, with the linear solver that suits the size. Ridge takes one step."""

from __future__ import annotations

import numpy as np

from dualforms._core.resources import budget
from dualforms._core.routing import MOST_FACTORED, MOST_REFACTORED
from dualforms._core.types import EPS, Array
from dualforms.gram import FeatureGram, KernelGram
from dualforms.polish.newton import Expansion, Features, Space, newton
from dualforms.post.candidate import Candidate
from dualforms.post.terms import dual_terms
from dualforms.problem import Problem
from dualforms.problem.feasible import dual_bounds
from dualforms.solvers.conjugate import IterativeExpansion, IterativeFeatures
from dualforms.solvers.monitor import Monitor
from dualforms.solvers.outcome import Ending, Outcome

# The relative Newton decrement to stop at. Its root is the error in f, so this leaves ten digits.
ACCURACY = 1e-20
# On many rows the last digits are costly, so stop near the certificate's allowance for rounding.
LARGE_GOAL = 1e-13


def accepts(problem: Problem) -> bool:
    return problem.loss.smooth


def run(problem: Problem, start: Candidate, monitor: Monitor) -> Outcome:
    space, ending = _space(problem, monitor)
    gram = problem.gram
    over_features = isinstance(space, Features)

    def watch(x: Array, b: Array, f: Array, norm2: float) -> bool:
        monitor.note(Candidate(b, x if over_features else gram.weights(x)))
        if isinstance(space, IterativeExpansion) and space.goal > EPS:
            # Each step aims a digit or two beyond this, so that one more is rarely needed.
            return monitor.late() or _relative_gap(problem, x, f, norm2) <= 10 * space.goal
        return monitor.late()

    x = start.b
    if over_features:
        x = gram.weights(start.b) if start.w is None else start.w
    w0 = start.w0 or 0.0
    if start.w0 is None and problem.offset:
        used = problem.costs > 0
        w0 = problem.loss.offsets(problem.y[used], space.values(x)[used], problem.costs[used])[0]
    candidate = newton(problem, space, x, w0, accuracy=ACCURACY, watch=watch)
    if isinstance(space, IterativeExpansion) and space.direct:
        ending = Ending.CHOLESKY
    return Outcome(candidate, ending)


def _space(problem: Problem, monitor: Monitor) -> tuple[Space, Ending]:
    gram = problem.gram
    limit = min(MOST_FACTORED, (budget() / 32) ** 0.5)  # room for four square matrices
    if isinstance(gram, FeatureGram) and gram.size <= min(problem.n, limit):
        return Features(problem, gram), Ending.CHOLESKY
    once = problem.loss.box(problem.y) is not None or gram.explicit
    if problem.n <= (limit if once else min(limit, MOST_REFACTORED)):
        if isinstance(gram, KernelGram):
            gram.store_if_room(budget() / 4)
        return Expansion(problem), Ending.CHOLESKY
    if isinstance(gram, FeatureGram):
        return IterativeFeatures(problem, gram, monitor), Ending.CONJUGATE_GRADIENTS
    goal = ACCURACY if problem.n <= MOST_FACTORED else LARGE_GOAL
    return IterativeExpansion(problem, monitor, goal), Ending.CONJUGATE_GRADIENTS


def _relative_gap(problem: Problem, x: Array, f: Array, norm2: float) -> float:
    """An estimate from the rows' shares, to stop by. Only the certificate's gap is reported."""
    b = np.clip(x, *dual_bounds(problem))
    losses = problem.costs * problem.loss.value(problem.y, np.where(problem.costs > 0, f, 0))
    shares = (losses - dual_terms(problem, b) + b * f).sum()
    clipping = (np.abs(x - b) @ problem.gram.norms) ** 2 / 2
    return float((shares + clipping) / (norm2 / 2 + np.abs(losses).sum() or 1.0))
