"""The proximal point method on the dual, for losses with kinks on a few explicit features.

SMO crawls when K has low rank. Adding mu/2 sum (b_i - last b_i)^2 / C_i to the dual rounds off the kinks of
the loss, so Newton's method solves the primal in as many unknowns as there are features, and no n x n matrix
is formed. As mu falls, the rows on the rounded part dwindle to the free set, and the exact finish takes over.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dualforms._core.types import Array, Expression
from dualforms.gram import FeatureGram
from dualforms.losses.base import Box
from dualforms.losses.piecewise import PiecewiseLoss
from dualforms.polish.active_set import finish
from dualforms.polish.dispatch import balanced
from dualforms.polish.newton import Features, newton
from dualforms.post.candidate import Candidate
from dualforms.problem import Problem
from dualforms.problem.box import BoxDual
from dualforms.solvers.monitor import Monitor
from dualforms.solvers.newton import MOST_FACTORED
from dualforms.solvers.outcome import Ending, Outcome


@dataclass(frozen=True, eq=False)
class Rounded(PiecewiseLoss):
    """A loss given by its box, for one problem's rows."""

    rows: Box

    def box(self, y: Array) -> Box:
        return self.rows

    def expression(self, y: Array, f: Expression) -> Expression:
        raise NotImplementedError("No form is built from this loss.")


def accepts(problem: Problem) -> bool:
    gram, boxed = problem.gram, problem.loss.box(problem.y) is not None
    return boxed and not problem.loss.smooth and isinstance(gram, FeatureGram) and gram.size <= MOST_FACTORED


def run(problem: Problem, start: Candidate, monitor: Monitor) -> Outcome:
    gram, dual, box = problem.gram, BoxDual.of(problem), problem.loss.box(problem.y)
    assert isinstance(gram, FeatureGram)
    assert dual is not None
    assert box is not None
    inner = problem
    if problem.hard_margin:  # an open box, with the costs only setting the scale of mu
        inner = problem.variant(C=1.0, sample_weight=(problem.costs > 0) / (gram.diagonal.mean() or 1.0))
        box = box._replace(lower=dual.lower, upper=dual.upper)
    b, w, w0 = start.b, np.zeros(gram.size) if start.w is None else start.w, start.w0 or 0.0
    mu, goal = dual.unit * (1.0 if start.w is None else 0.03), 1e-4 * dual.unit
    for _ in range(40):
        centre = b / np.where(inner.costs > 0, inner.costs, 1.0)
        inner = inner.variant(loss=Rounded(box._replace(target=box.target + mu * centre, curvature=mu)))
        step = newton(inner, Features(inner, gram), w, w0, accuracy=1e-9, watch=lambda *_: monitor.late())
        assert step.w is not None
        w, w0 = step.w, inner.loss.offsets(problem.y, gram.values(step.w), inner.costs)[0] * problem.offset
        moved = -inner.costs * inner.loss.slope(problem.y, gram.values(w) + w0)
        error = mu * float(np.abs(moved / np.where(inner.costs > 0, inner.costs, 1.0) - centre).max())
        b, mu = moved, mu / 5
        monitor.note(Candidate(b, w))
        monitor.advance(error, goal)
        free = int(dual.free(b).sum())
        if monitor.late() or error <= 1e-12 * dual.unit:
            break
        if free <= 2 * gram.size + 50 or (error <= goal and free <= 2000):
            candidate, done = finish(gram, dual, balanced(problem, dual, b), rounds=30, stop=monitor.late)
            if done:
                return Outcome(candidate, Ending.EXACT_FINISH)
    return Outcome(Candidate(balanced(problem, dual, b), w), Ending.NO_FINISH)
