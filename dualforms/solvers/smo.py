"""Working-set SMO with shrinking, for duals that are a quadratic on a box.

SMO finds which multipliers are at a bound quickly and their last digits slowly. So it stops at a rough
tolerance, and Newton steps on the free set finish the job. If they do not, SMO goes on to a finer one.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from dualforms._core import jit
from dualforms._core.order import median
from dualforms._core.resources import budget
from dualforms._core.simd import padded
from dualforms._core.types import Array, Indices
from dualforms.gram import KernelGram
from dualforms.kernels.base import Product
from dualforms.losses.base import robust_unit
from dualforms.polish.active_set import finish
from dualforms.post.candidate import Candidate
from dualforms.problem import Problem
from dualforms.problem.feasible import feasible_copy
from dualforms.problem.grouped import Grouped
from dualforms.problem.repeats import first_copies
from dualforms.problem.separability import require_separable
from dualforms.solvers import small
from dualforms.solvers._smo_native import descend
from dualforms.solvers.monitor import Monitor
from dualforms.solvers.outcome import Ending, Outcome
from dualforms.solvers.twins import gathered, shared_out

# The least size of a working set. It grows with the free set.
WORKING_SET = 512
# Below this many rows, looking for repeated ones costs more than merging them saves.
MERGE_ROWS = 4 * WORKING_SET
# Violations, in the loss's unit: the finish is first tried at ROUGH. After each failure the goal is cut by
# FINER, down to FINEST, which is the rounding of f.
ROUGH = 1e-3
FINER = 30
FINEST = 1e-11
MOST_STAGES = 9
# Until then, g may be off by about this much.
ROUGH_ERROR = 1e-3
# One working set cuts the violation by this factor before the other rows are looked at again.
INNER = 0.1
# With a record, it does less, so that the history has points enough to draw. It costs less patience too.
INNER_RECORDED = 0.7
COST_RECORDED = 0.2
# It aims a little below the goal, so that rounding does not leave the violation just above.
OVERSHOOT = 0.9
# Shrink when under this share of the rows could be in a violating pair, and stay until the violation has
# fallen by DEEPER.
SHRINK = 0.6
DEEPER = 0.05
# Small working sets zigzag across a large free set. So once it is a third of the rows left, and their matrix
# fits, they are all one working set. LARGEST must stay under the tag mask of the compiled search.
WHOLE = 3
LARGEST = 6000
# The finish is tried anyway after this many working sets, plus one for so many rows.
LEAST_PATIENCE = 10
ROWS_PER_PATIENCE = 25
# One compiled call takes at most this many steps a row, and about a second, for Ctrl-C and max_time.
STEPS_PER_ROW = 40
ENTRIES_PER_CALL = 5 * 10**8
# A call that runs out of steps is crawling, and costs this much more patience.
COST_OF_CRAWLING = 9
# The finish gets this many rounds, and as many more as this many operations pay for. A round costs the
# cube of the free rows, counting those that enter and the overhead as so many more.
FINISH_ROUNDS = 12
FINISH_OPERATIONS = 2e10
FINISH_OVERHEAD_ROWS = 400
# Once the goal is reached, the finish watches only rows this near the margin, in the loss's unit.
NEAR_MARGIN = 0.1
# Multipliers that grow without end suggest inseparable classes. A witness is sought among this many.
WITNESS_ROWS = 2000


def accepts(problem: Problem) -> bool:
    return problem.loss.box(problem.y) is not None


def run(problem: Problem, start: Candidate, monitor: Monitor) -> Outcome:
    if problem.n <= MERGE_ROWS or problem.loss.smooth or monitor.record:
        return _run(problem, start.b, monitor)
    first = first_copies(problem.X, problem.y)
    merged = problem.replace(sample_weight=gathered(problem.sample_weight, first))
    candidate, ending = _run(merged, feasible_copy(merged, gathered(start.b, first)), monitor)
    b = shared_out(problem, merged, candidate.b, first)
    return Outcome(Candidate(b, candidate.w), ending)


def _run(problem: Problem, b: Array, monitor: Monitor) -> Outcome:
    state = Smo(problem, b, monitor)
    at_once = small.fits(len(state.b)) and not (problem.hard or monitor.record)
    if at_once and (candidate := state.solved_at_once()) is not None:
        return Outcome(candidate, Ending.EXACT_FINISH)
    state.go_roughly()
    goal = ROUGH
    patience = LEAST_PATIENCE + problem.n // ROWS_PER_PATIENCE
    for _ in range(MOST_STAGES):
        state.patience = patience
        reached = state.reach(goal)
        if problem.hard and not (reached or monitor.late()):
            heaviest = np.argsort(-np.abs(state.b))[: min(WITNESS_ROWS, np.count_nonzero(state.b))]
            require_separable(problem, heaviest)
        if not monitor.late() and (candidate := state.finished(reached)) is not None:
            return Outcome(candidate, Ending.EXACT_FINISH)
        if monitor.late() or (reached and goal < FINEST):
            break
        if reached:
            goal /= FINER
        else:
            patience *= 2
    return Outcome(state.candidate(), Ending.NO_FINISH)


class Smo:
    """b, and g = K b. Inside `descend`, g is current only on the rows that it was given."""

    def __init__(self, problem: Problem, b: Array, monitor: Monitor) -> None:
        self.grouped = Grouped(problem)
        self.gram = self.grouped.gram
        self.dual = self.grouped.dual
        self.offsets = problem.offsets
        self.monitor = monitor
        self.rough: Product | None = (
            None  # what keeps g up to date, while it is only good to single precision
        )
        self.rows = problem.n
        self._restart(self.grouped.variables(b))
        self.patience = 0.0  # working sets left before the finish is tried anyway
        self.recent = np.zeros(len(self.b), dtype=bool)  # rows that joined the last working set, and are free
        self.largest = max(WORKING_SET, min(LARGEST, math.sqrt(budget() / 32)))

    def _restart(self, b: Array) -> None:
        self.b = b.copy()
        self.g = self.gram.values(self.gram.weights(b))

    def candidate(self) -> Candidate:
        return Candidate(self.grouped.multipliers(self.b))

    def solved_at_once(self) -> Candidate | None:
        """The optimum, if one compiled call finds it. Otherwise its progress is kept."""
        gram = self.gram
        rows = np.arange(len(self.b))
        self._measure_unit(np.flatnonzero(self.dual.lower < self.dual.upper))
        K: Array | Callable[[Indices], Array] = partial(gram.block, j=rows)
        if isinstance(gram, KernelGram):
            K = gram.matrix if gram.stored else gram.among(rows)
        b, g, optimal = small.solved(self.dual, self.b, self.g, K, self.monitor.late)
        if not (np.isfinite(b).all() and np.isfinite(g).all()):
            return None
        self.b = self.dual.balanced(b, free_only=True)
        self.g = g
        if not optimal:
            self._restart(self.b)
            return None
        # The finish keeps explicit weights apart from b, and with them the digits that b loses at large C.
        return self.finished(reached=True) if gram.explicit else self.candidate()

    def go_roughly(self) -> None:
        """Until the first finish, update g by a quicker product if its errors stay well within the goal."""
        dual = self.dual
        caps = np.maximum(dual.upper, -dual.lower)
        length = math.sqrt(len(caps)) * median(caps[caps > 0])  # of a b with every row at an ordinary cap
        if isinstance(self.gram, KernelGram) and not (self.offsets.anchored or self.monitor.record):
            self.rough = self.gram.rough_product(ROUGH_ERROR * dual.unit / length)

    def reach(self, goal: float) -> bool:
        """Work until no row violates by `goal` units. Returns whether that was reached."""
        rows = np.flatnonzero(self.dual.lower < self.dual.upper)
        self._measure_unit(rows)
        while True:
            unit = self.dual.unit
            reached = self.descend(rows, goal * unit)
            self._measure_unit(rows)
            if not reached or self.dual.unit > unit / 2:
                return reached

    def _measure_unit(self, rows: Indices) -> None:
        """Where the loss has no scale, the spread of the iterate's f stands in. It falls as w shortens."""
        if self.offsets.anchored:
            spread = robust_unit((self.dual.target - self.g)[rows])
            self.dual = replace(self.dual, unit=max(spread, self.offsets.least_unit(self.gram.norms[rows])))

    def descend(self, rows: Indices, tol: float) -> bool:
        """Work on these rows alone until none violates by tol. Returns whether that was reached."""
        dual = self.dual.over(rows)
        recording = self.monitor.record
        while True:
            low, high = dual.aligned_intervals(self.b[rows], self.g[rows])
            top = low.max()
            bottom = high.min()
            if not dual.offset:  # w0 is 0, so each side counts by its distance from that
                top = max(top, -bottom)
                bottom = -top
            violation = top - bottom
            if not violation > tol:
                return True
            if self.patience <= 0 or self.monitor.late():
                return False
            violating = (low > bottom) | (high < top)
            free = int(dual.free(self.b[rows]).sum())
            if len(rows) > WORKING_SET and violating.sum() < SHRINK * len(rows):
                self._shrunk(rows[violating], rows[~violating], max(tol, DEEPER * violation))
                continue
            if len(rows) <= min(self.largest, max(WORKING_SET, WHOLE * free)):
                chosen = rows
                cut = 0.0
            else:
                chosen = self._choose(rows, low, high, int(max(WORKING_SET, min(free, self.largest // 2))))
                cut = INNER
            self._step(rows, chosen, max(OVERSHOOT * tol, violation * (INNER_RECORDED if recording else cut)))

    def _shrunk(self, kept: Indices, dropped: Indices, tol: float) -> None:
        """Leave out rows that are settled for now, and bring them up to date once, by the net change."""
        before = self.b[kept]
        self.descend(kept, tol)
        self._update(dropped, kept, self.b[kept] - before)

    def _update(self, rows: Indices, moved: Indices, step: Array) -> None:
        self.g[rows] += (self.rough or self.gram.product)(step[step != 0], rows, moved[step != 0])

    def _choose(self, rows: Indices, low: Array, high: Array, size: int) -> Indices:
        """The worst violators in each direction, and the free rows that moved last, against zigzagging."""
        chosen = self.recent[rows]
        chosen[np.flatnonzero(chosen)[size // 2 :]] = False
        half = (size - int(chosen.sum())) // 2
        for score in (-low, high):
            open_rows = np.flatnonzero(~chosen & (score < np.inf))
            chosen[open_rows[_least(score[open_rows], half)]] = True
        return rows[chosen]

    def _step(self, rows: Indices, chosen: Indices, tol: float) -> None:
        """Solve one working set, and bring `rows` up to date."""
        b, crawling = self._solved(chosen, tol)
        self._update(rows, chosen, b - self.b[chosen])
        self.b[chosen] = b
        joined = self.dual.over(chosen).free(b) & ~self.recent[chosen]
        self.recent[:] = False
        self.recent[chosen] = joined
        self.patience -= COST_RECORDED if self.monitor.record else 1
        if crawling:
            self.patience -= COST_OF_CRAWLING
        self.monitor.note(self.candidate())
        self.monitor.advance(tol, ROUGH * self.dual.unit)

    def _solved(self, chosen: Indices, tol: float) -> tuple[Array, bool]:
        """The working set's new multipliers, and whether it ran out of steps."""
        q = len(chosen)
        places, real, split = _lanes(
            self.dual.below[chosen] if self.dual.below is not None else np.ones(q, bool)
        )
        wide = chosen[places]
        dual = self.dual.over(wide)
        b = self.b[wide]
        lower = np.where(real, dual.lower, b)
        upper = np.where(real, dual.upper, b)
        H = np.ascontiguousarray(self.gram.block(wide, wide))
        H.flat[:: len(wide) + 1] += dual.ridge
        gradient = dual.target - self.g[wide] - dual.ridge * b
        most = min(STEPS_PER_ROW * q, ENTRIES_PER_CALL // q)
        inner = jit.when_repaid(descend, small=self.rows <= jit.FEW_ROWS)
        steps = inner(H, gradient, b, lower, upper, float(dual.epsilon), dual.offset, tol, most, split)
        solved = np.empty(q)
        solved[places[real]] = b[real]
        return solved, steps == most

    def finished(self, reached: bool) -> Candidate | None:
        """The optimum, if Newton steps on the free set find it. Otherwise their progress is kept."""
        free = int(self.dual.free(self.b).sum())
        was_rough = self.rough is not None
        self.rough = None
        if 32.0 * free**2 > budget():
            self._restart(self.b)
            return None
        rounds = FINISH_ROUNDS + int(FINISH_OPERATIONS // (free + FINISH_OVERHEAD_ROWS) ** 3)
        low, high = self.dual.offset_intervals(self.b, self.g)
        w0 = self.dual.violations(self.b, self.g)[1]
        # Rows far from the margin are left to the certificate, which recomputes them all anyway.
        reach = NEAR_MARGIN * self.dual.unit if reached else math.inf
        near = np.flatnonzero((low > w0 - reach) | (high < w0 + reach))
        if was_rough:
            support = np.flatnonzero(self.b)
            self.g[near] = self.gram.product(self.b[support], near, support)
        candidate, done = finish(
            self.gram, self.dual, self.b, self.g, rounds=rounds, among=near, stop=self.monitor.late
        )
        if not done and math.isfinite(candidate.b.sum()):
            self._restart(candidate.b)
        return Candidate(self.grouped.multipliers(candidate.b), candidate.w) if done else None


def _lanes(second: Array) -> tuple[Indices, Array, int]:
    """Two groups, each in whole lanes: their rows, which of those are real, and where the second starts.

    Padding repeats a row, whose bounds the caller closes so that it can never move.
    """
    groups = [np.flatnonzero(~second), np.flatnonzero(second)]
    places = np.concatenate([np.resize(rows, padded(len(rows))) for rows in groups])
    real = np.concatenate([np.arange(padded(len(rows))) < len(rows) for rows in groups])
    split = padded(len(groups[0])) if len(groups[1]) else 0
    return places, real, split


def _least(scores: Array, k: int) -> Indices:
    return np.argpartition(scores, k)[:k] if k < len(scores) else np.arange(len(scores))
