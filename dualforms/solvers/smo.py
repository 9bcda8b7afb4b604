"""Working-set SMO with shrinking, for duals that are a quadratic on a box.

SMO finds which multipliers are at a bound quickly and their last digits slowly. So it stops at a rough
tolerance, and Newton steps on the free set finish the job. If they do not, SMO goes on to a finer one.
"""

from __future__ import annotations

import math

import numpy as np

from dualforms._core.resources import budget
from dualforms._core.types import Array, Indices
from dualforms.polish.active_set import finish
from dualforms.post.candidate import Candidate
from dualforms.problem import Problem
from dualforms.problem.box import BoxDual
from dualforms.problem.feasible import feasible_copy
from dualforms.problem.separability import require_separable
from dualforms.solvers.monitor import Monitor
from dualforms.solvers.outcome import Ending, Outcome
from dualforms.solvers.twins import first_twins, gathered, shared_out

# The least size of a working set. It grows with the free set.
WORKING_SET = 512
# The violation, in the loss's units, at which the finish is first tried.
ROUGH = 1e-3
# One working set cuts the violation by this factor before the other rows are looked at again.
INNER = 0.1
# Shrink when under this share of the rows could be in a violating pair, and stay until the violation has
# fallen by DEEPER.
SHRINK, DEEPER = 0.6, 0.05
# Small working sets zigzag across a large free set. So once it is a third of the rows left, and their matrix
# fits, they are all one working set. LARGEST must stay under the tag mask of the compiled search.
WHOLE, LARGEST = 3, 6000


def accepts(problem: Problem) -> bool:
    return problem.loss.box(problem.y) is not None


def run(problem: Problem, start: Candidate, monitor: Monitor) -> Outcome:
    if problem.n <= 4 * WORKING_SET or problem.loss.smooth or monitor.record:
        return _run(problem, start.b, monitor)
    twin = first_twins(problem)
    merged = problem.replace(sample_weight=gathered(problem.sample_weight, twin))
    candidate, ending = _run(merged, feasible_copy(merged, gathered(start.b, twin)), monitor)
    b = shared_out(problem, merged, candidate.b, twin)
    return Outcome(Candidate(b, candidate.w), ending)


def _run(problem: Problem, b: Array, monitor: Monitor) -> Outcome:
    state = Smo(problem, b, monitor)
    tol, patience = ROUGH * state.dual.unit, 10 + problem.n // 25
    for _ in range(9):
        state.patience = patience
        reached = state.descend(np.flatnonzero(problem.costs), tol)
        if problem.hard_margin and not reached:
            heaviest = np.argsort(-np.abs(state.b))[: min(2000, np.count_nonzero(state.b))]
            require_separable(problem, heaviest)
        if not monitor.late() and (candidate := state.finished(reached)) is not None:
            return Outcome(candidate, Ending.EXACT_FINISH)
        if monitor.late() or (reached and tol < 1e-11 * state.dual.unit):
            break
        tol, patience = (tol / 30, patience) if reached else (tol, 2 * patience)
    return Outcome(Candidate(state.b), Ending.NO_FINISH)


class Smo:
    """b, and g = K b. Inside `descend`, g is current only on the rows that it was given."""

    def __init__(self, problem: Problem, b: Array, monitor: Monitor) -> None:
        dual = BoxDual.of(problem)
        assert dual is not None
        self.gram, self.dual, self.monitor = problem.gram, dual, monitor
        self.b, self.g = b.copy(), self.gram.values(self.gram.weights(b))
        self.patience = 0.0  # working sets left before the finish is tried anyway
        self.recent = np.zeros(problem.n, dtype=bool)  # rows that joined the last working set and are free
        self.largest = max(WORKING_SET, min(LARGEST, math.sqrt(budget() / 32)))

    def descend(self, rows: Indices, tol: float) -> bool:
        """Work on these rows alone until none violates by tol. Returns whether that was reached."""
        dual = self.dual.over(rows)
        while True:
            up, down = dual.pulls(self.b[rows], self.g[rows])
            top, bottom = up.max(), down.min()
            if not dual.offset:
                top, bottom = max(top, -bottom), -max(top, -bottom)
            gap = top - bottom
            if not gap > tol:
                return True
            if self.patience <= 0 or self.monitor.late():
                return False
            near, free = (up > bottom) | (down < top), int(dual.free(self.b[rows]).sum())
            if len(rows) > WORKING_SET and near.sum() < SHRINK * len(rows):
                self._shrunk(rows[near], rows[~near], max(tol, DEEPER * gap))
            elif len(rows) <= min(self.largest, max(WORKING_SET, WHOLE * free)):
                self._step(rows, rows, max(0.9 * tol, 0.7 * gap * self.monitor.record))
            else:
                cut = 0.7 if self.monitor.record else INNER
                size = int(max(WORKING_SET, min(free, self.largest // 2)))
                self._step(rows, self._choose(rows, up, down, size), max(0.9 * tol, cut * gap))

    def _shrunk(self, kept: Indices, dropped: Indices, tol: float) -> None:
        """Leave out rows that are settled for now, and bring them up to date once, by the net change."""
        before = self.b[kept]
        self.descend(kept, tol)
        self._update(dropped, kept, self.b[kept] - before)

    def _update(self, rows: Indices, moved: Indices, step: Array) -> None:
        self.g[rows] += self.gram.product(step[step != 0], rows, moved[step != 0])

    def _choose(self, rows: Indices, up: Array, down: Array, size: int) -> Indices:
        """The worst violators in each direction, and the free rows that moved last, against zigzagging."""
        chosen = self.recent[rows]
        chosen[np.flatnonzero(chosen)[size // 2 :]] = False
        half = (size - int(chosen.sum())) // 2
        for score in (-up, down):
            open_rows = np.flatnonzero(~chosen & (score < np.inf))
            chosen[open_rows[_least(score[open_rows], half)]] = True
        return rows[chosen]

    def _step(self, rows: Indices, chosen: Indices, tol: float) -> None:
        from dualforms._core.simd import padded
        from dualforms.solvers._smo_native import descend

        q, dual, before = len(chosen), self.dual, self.b[chosen]
        # Padding repeats a row with its bounds closed, so that it can never move.
        wide = np.append(chosen, chosen[:1].repeat(padded(q) - q))
        H, b, lower, upper = self.gram.block(wide, wide), self.b[wide], dual.lower[wide], dual.upper[wide]
        lower[q:] = upper[q:] = b[q:]
        H.flat[:: len(wide) + 1] += dual.ridge[wide]
        pull = dual.target[wide] - self.g[wide] - dual.ridge[wide] * b
        most = min(40 * q, 5 * 10**8 // q)  # at most about a second, for Ctrl-C and max_time
        steps = descend(
            np.ascontiguousarray(H), pull, b, lower, upper, float(dual.epsilon), dual.offset, tol, most
        )
        self.b[chosen] = b[:q]
        self._update(rows, chosen, b[:q] - before)
        joined = dual.over(chosen).free(b[:q]) & ~self.recent[chosen]
        self.recent[:], self.recent[chosen] = False, joined
        self.patience -= (0.2 if self.monitor.record else 1) + 9 * (steps == most)
        self.monitor.note(Candidate(self.b))
        self.monitor.advance(tol, ROUGH * dual.unit)

    def finished(self, reached: bool) -> Candidate | None:
        """The optimum, if Newton steps on the free set find it. Otherwise their progress is kept."""
        free = int(self.dual.free(self.b).sum())
        if 32.0 * free**2 > budget():
            return None
        rounds = 12 + int(2e10 // (free + 400) ** 3)
        up, down = self.dual.pulls(self.b, self.g)
        w0, reach = self.dual.violations(self.b, self.g)[1], 0.1 * self.dual.unit if reached else math.inf
        # Rows far from the margin are left to the certificate, which recomputes them all anyway.
        near = np.flatnonzero((up > w0 - reach) | (down < w0 + reach))
        candidate, done = finish(
            self.gram, self.dual, self.b, self.g, rounds=rounds, among=near, stop=self.monitor.late
        )
        if not done and math.isfinite(candidate.b.sum()):
            self.b, self.g = candidate.b.copy(), self.gram.values(self.gram.weights(candidate.b))
        return candidate if done else None


def _least(scores: Array, k: int) -> Indices:
    return np.argpartition(scores, k)[:k] if k < len(scores) else np.arange(len(scores))
