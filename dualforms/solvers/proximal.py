"""The proximal point method on the dual, for losses with kinks on a few explicit features.

SMO crawls when K has low rank. Adding mu/2 sum (b_i - last b_i)^2 / C_i to the dual rounds off the kinks of
the loss, so Newton's method solves the primal in as many unknowns as there are features, and no n x n matrix
is formed. As mu falls, the rows on the rounded part dwindle to the free set, and the exact finish takes over.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dualforms._core.routing import MOST_FACTORED
from dualforms._core.types import Array, Expression
from dualforms.gram import FeatureGram
from dualforms.losses.base import Box
from dualforms.losses.piecewise import PiecewiseLoss
from dualforms.polish.active_set import finish
from dualforms.polish.newton import Features, newton
from dualforms.post.candidate import Candidate
from dualforms.problem import Problem
from dualforms.problem.box import BoxDual
from dualforms.solvers.monitor import Monitor
from dualforms.solvers.outcome import Ending, Outcome

# mu starts at the loss's unit, or at this share of it from a warm start, and falls by this factor a round.
WARM_MU = 0.03
MU_FALL = 5
MOST_ROUNDS = 40
# The relative Newton decrement of one round, which only has to find the rows' pieces.
ROUND_ACCURACY = 1e-9
# KKT violations, in the loss's unit: one at which the finish is worth a try, and one that is rounding.
ROUGH = 1e-4
SETTLED = 1e-12
# The optimum has about one free row a feature. The finish is tried from twice that, plus this many.
SPARE_FREE = 50
# Ties can keep more rows free. The finish is cubic in them, and is not tried on more than this.
MOST_FREE = 2000
FINISH_ROUNDS = 30


@dataclass(frozen=True, eq=False)
class Rounded(PiecewiseLoss):
    """A loss given by its box, for one problem's rows."""

    rows: Box

    def box(self, y: Array) -> Box:
        return self.rows

    def expression(self, y: Array, f: Expression) -> Expression:
        raise NotImplementedError("No form is built from this loss.")


def accepts(problem: Problem) -> bool:
    kinked = problem.loss.box(problem.y) is not None and not problem.loss.smooth
    kinked = kinked and not problem.offsets.budget
    return kinked and isinstance(problem.gram, FeatureGram) and problem.gram.size <= MOST_FACTORED


def run(problem: Problem, start: Candidate, monitor: Monitor) -> Outcome:
    gram = problem.gram
    dual = BoxDual.of(problem)
    box = problem.loss.box(problem.y)
    assert isinstance(gram, FeatureGram)
    assert dual is not None
    assert box is not None
    inner = problem
    if problem.hard_margin:  # an open box, with the costs only setting the scale of mu
        inner = problem.variant(C=1.0, sample_weight=(problem.costs > 0) / (gram.diagonal.mean() or 1.0))
        box = box._replace(lower=dual.lower, upper=dual.upper)
    costs = np.where(inner.costs > 0, inner.costs, 1.0)
    b = start.b
    w = np.zeros(gram.size) if start.w is None else start.w
    w0 = start.w0 or 0.0
    mu = dual.unit * (1.0 if start.w is None else WARM_MU)
    goal = ROUGH * dual.unit
    for _ in range(MOST_ROUNDS):
        centre = b / costs
        inner = inner.variant(loss=Rounded(box._replace(target=box.target + mu * centre, curvature=mu)))
        b, w, w0 = _minimum(inner, gram, w, w0, monitor)
        violation = mu * float(np.abs(b / costs - centre).max())
        mu /= MU_FALL
        monitor.note(Candidate(b, w))
        monitor.advance(violation, goal)
        if monitor.late() or violation <= SETTLED * dual.unit:
            break
        free = int(dual.free(b).sum())
        if free <= 2 * gram.size + SPARE_FREE or (violation <= goal and free <= MOST_FREE):
            candidate, done = finish(gram, dual, dual.balanced(b), rounds=FINISH_ROUNDS, stop=monitor.late)
            if done:
                return Outcome(candidate, Ending.EXACT_FINISH)
    return Outcome(Candidate(dual.balanced(b), w), Ending.NO_FINISH)


def _minimum(
    inner: Problem, gram: FeatureGram, w: Array, w0: float, monitor: Monitor
) -> tuple[Array, Array, float]:
    """b, w and w0 at the optimum of one round's smooth problem."""
    space = Features(inner, gram)
    found = newton(inner, space, w, w0, accuracy=ROUND_ACCURACY, watch=lambda *_: monitor.late())
    assert found.w is not None
    g = gram.values(found.w)
    w0 = inner.loss.offsets(inner.y, g, inner.costs)[0] if inner.offset else 0.0
    return -inner.costs * inner.loss.slope(inner.y, g + w0), found.w, w0
