"""The proximal point method on the dual, for losses with kinks on a few explicit features.

SMO crawls when K has low rank. Adding mu/2 sum (b_i - last b_i)^2 / C_i to the dual rounds off the kinks of
the loss, so Newton's method solves the primal in as many unknowns as there are features, and no n x n matrix
is formed. As mu falls, the rows on the rounded part dwindle to the free set, and the exact finish takes over.
On many rows, coordinate descent gives the start, and most rounds see only the rows near a kink.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dualforms._core import jit, routing
from dualforms._core.types import Array, Indices
from dualforms.gram import FeatureGram
from dualforms.polish.active_set import finish
from dualforms.polish.newton import Features, newton
from dualforms.post.candidate import Candidate
from dualforms.problem import Problem
from dualforms.problem.box import BoxDual
from dualforms.solvers import small
from dualforms.solvers.coordinate import rough_answer
from dualforms.solvers.monitor import Monitor
from dualforms.solvers.outcome import Ending, Outcome
from dualforms.solvers.screening import Boxed, Screened, slacks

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
# Coordinate descent is quick while C K_ii is at most this many units. The first mu after it is this many
# times its violation, and this many units for each factor of ten in C that it was spared.
EASY_COST = 0.7
MU_PER_VIOLATION = 4
MU_PER_DECADE = 0.1
# Rows within this many times mu of a kink are kept, and at least this many, if that is at most this share.
BAND = 3
LEAST_KEPT = 700
MOST_KEPT = 0.4
# Rows that were left out and then violate are let in, at most this many times.
MOST_WIDENINGS = 20
# From this mu, in units, the finish on the rows near a kink is quicker than more rounds.
NEARLY_THERE = 5e-3


class _Point(NamedTuple):
    """An answer with its w and w0, the mu to go on with, and whether it is optimal to rounding."""

    answer: Candidate
    mu: float
    done: bool = False


def accepts(problem: Problem) -> bool:
    kinked = problem.loss.box(problem.y) is not None and not problem.loss.smooth
    kinked = kinked and not problem.offsets.budget
    return kinked and isinstance(problem.gram, FeatureGram) and problem.gram.size <= routing.MOST_FACTORED


def run(problem: Problem, start: Candidate, monitor: Monitor) -> Outcome:
    dual = _dual(problem)
    screens = problem.n > routing.SCREENED_ROWS and not (problem.hard or monitor.record)
    if start.w is not None:
        point = _Point(replace(start, w0=start.w0 or 0.0), WARM_MU * dual.unit)
    elif screens and not jit.is_disabled():
        point = _rough(problem, dual, monitor)
    else:
        point = _Point(Candidate(start.b, np.zeros(_gram(problem).size), 0.0), dual.unit)
    point = _descend(problem, dual, point, monitor, screens)
    answer = point.answer
    if point.done:
        return Outcome(Candidate(answer.b, answer.w), Ending.EXACT_FINISH)
    return Outcome(Candidate(dual.balanced(answer.b), answer.w), Ending.NO_FINISH)


def _gram(problem: Problem) -> FeatureGram:
    gram = problem.gram
    assert isinstance(gram, FeatureGram)
    return gram


def _dual(problem: Problem) -> BoxDual:
    dual = BoxDual.of(problem)
    assert dual is not None
    return dual


def _rough(problem: Problem, dual: BoxDual, monitor: Monitor) -> _Point:
    """Coordinate descent slows as C grows, so it gets a C that it can manage, with much the same w."""
    gram = _gram(problem)
    excess = max(float(problem.costs @ gram.diagonal) / (problem.n * EASY_COST * dual.unit), 1.0)
    easy = replace(dual, lower=dual.lower / excess, upper=dual.upper / excess)
    b, w0, violation = rough_answer(gram, easy, monitor.late)
    w = gram.weights(b)
    mu = min(MU_PER_VIOLATION * violation + MU_PER_DECADE * math.log10(excess) * dual.unit, dual.unit)
    b = np.select([b == easy.lower, b == easy.upper], [dual.lower, dual.upper], b * excess)
    return _Point(Candidate(b, w, w0), max(mu, ROUGH * dual.unit))


def _descend(problem: Problem, dual: BoxDual, point: _Point, monitor: Monitor, screens: bool) -> _Point:
    """Rounds of falling mu. If it `screens`, they move to the rows near a kink as soon as those are few."""
    gram = _gram(problem)
    for _ in range(MOST_ROUNDS):
        if screens and (near := _near(gram, dual, point)) is not None:
            point = _among(problem, dual, point, near, monitor)
            if point.done or monitor.late():
                return point
            screens = False
        answer, violation = _round(problem, dual, point, monitor)
        point = _Point(answer, point.mu / MU_FALL)
        monitor.note(Candidate(answer.b, answer.w))
        monitor.advance(violation, ROUGH * dual.unit)
        if monitor.late() or violation <= SETTLED * dual.unit:
            break
        free = int(dual.free(answer.b).sum())
        few = free <= 2 * gram.size + SPARE_FREE and not (screens and point.mu > NEARLY_THERE * dual.unit)
        worth_finishing = few or (violation <= ROUGH * dual.unit and free <= MOST_FREE)
        if worth_finishing and (finished := _finished(gram, dual, point, monitor)).done:
            return finished
    return point


def _finished(gram: FeatureGram, dual: BoxDual, point: _Point, monitor: Monitor) -> _Point:
    """The compiled solver moves rows on and off their bounds ten times as fast as `finish` does."""
    b = dual.balanced(point.answer.b)
    if small.fits(gram.n, routing.SCREENED_ROWS) and not jit.is_disabled():
        b = dual.balanced(small.solved(dual, b, gram.values(gram.weights(b)), gram.block, monitor.late)[0])
    found, done = finish(gram, dual, b, rounds=FINISH_ROUNDS, stop=monitor.late)
    if not done:
        return point
    assert found.w is not None
    w0 = dual.violations(found.b, gram.values(found.w))[1]
    return _Point(replace(found, w0=float(w0)), point.mu, done=True)


def _near(gram: FeatureGram, dual: BoxDual, point: _Point) -> Indices | None:
    """The rows nearest to a kink, or None if too many are near."""
    room = _slacks(gram, dual, point.answer)
    count = max(LEAST_KEPT, int((room <= BAND * point.mu).sum()))
    return np.sort(np.argpartition(room, count)[:count]) if count <= MOST_KEPT * gram.n else None


def _slacks(gram: FeatureGram, dual: BoxDual, answer: Candidate) -> Array:
    assert answer.w is not None
    return slacks(dual, answer.b, gram.values(answer.w) + answer.w0)


def _among(problem: Problem, dual: BoxDual, point: _Point, near: Indices, monitor: Monitor) -> _Point:
    """The optimum with only these rows free to move. Others that then violate join them, the worst first."""
    for _ in range(MOST_WIDENINGS):
        screened = Screened(problem, dual, point.answer, near)
        found = _optimum(screened.problem, _Point(screened.start, point.mu), monitor)
        point = _Point(screened.widened(found.answer), min(point.mu, NEARLY_THERE * dual.unit))
        room = _slacks(_gram(problem), dual, point.answer)
        room[near] = np.inf
        violators = np.flatnonzero(room < -SETTLED * dual.unit)
        if not (found.done and len(violators)) or monitor.late():
            return point._replace(done=found.done and not len(violators))
        near = np.union1d(near, violators[np.argsort(room[violators])[: len(near) // 2]])
    return point


def _optimum(part: Problem, point: _Point, monitor: Monitor) -> _Point:
    dual = _dual(part)
    few = part.n <= routing.SCREENED_ROWS
    if few and point.mu <= NEARLY_THERE * dual.unit:
        point = _finished(_gram(part), dual, point, monitor)
    return point if point.done else _descend(part, dual, point, monitor, screens=not few)


def _round(problem: Problem, dual: BoxDual, point: _Point, monitor: Monitor) -> tuple[Candidate, float]:
    """The optimum of one smooth problem, and the KKT violation that it leaves."""
    gram = _gram(problem)
    box = problem.loss.box(problem.y)
    answer = point.answer
    assert box is not None
    assert answer.w is not None
    assert answer.w0 is not None
    if problem.hard:  # an open box, with the costs only setting the scale of mu
        problem = problem.variant(C=1.0, sample_weight=(problem.costs > 0) / (gram.diagonal.mean() or 1.0))
        box = box._replace(lower=dual.lower, upper=dual.upper)
    costs = np.where(problem.costs > 0, problem.costs, 1.0)
    centre = answer.b / costs
    loss = Boxed(box._replace(target=box.target + point.mu * centre, curvature=point.mu), dual.unit)
    inner = problem.variant(loss=loss)
    space = Features(inner, gram)
    w = newton(inner, space, answer.w, answer.w0, accuracy=ROUND_ACCURACY, watch=lambda *_: monitor.late()).w
    assert w is not None
    g = gram.values(w)
    w0 = loss.offsets(inner.y, g, inner.costs)[0] if inner.offset else 0.0
    b = -inner.costs * loss.slope(inner.y, g + w0)
    return Candidate(b, w, w0), point.mu * float(np.abs(b / costs - centre).max())
