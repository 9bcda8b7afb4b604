"""A working set of features grows until none outside it has |Phi_j'b| beyond the penalty's kink.

Each round solves a `Quadratic` on the set. That is the problem itself for a piecewise quadratic loss, and
otherwise a Newton model of it, followed by a line search. Coordinate descent goes first where the loss is
smooth and the data large. Once it has cost what factorisations would, they take over.
"""

from __future__ import annotations

import math

import numpy as np

from dualforms._core.inputs import is_sparse
from dualforms._core.types import EPS, Array
from dualforms.post.candidate import Candidate
from dualforms.post.local import slopes
from dualforms.problem import Problem
from dualforms.problem.feasible import dual_bounds, feasible_copy
from dualforms.solvers.monitor import Monitor
from dualforms.solvers.outcome import Ending, Outcome
from dualforms.solvers.selecting import system
from dualforms.solvers.selecting.barrier import by_barrier
from dualforms.solvers.selecting.columns import Columns
from dualforms.solvers.selecting.covariance import FINEST, Covariance
from dualforms.solvers.selecting.descent import Descent
from dualforms.solvers.selecting.face import finish
from dualforms.solvers.selecting.quadratic import Point, Quadratic, box_terms, newton_terms

MOST_ROUNDS = 200
# Rounds in a row whose model could not be solved exactly, after which the polish may do better.
MOST_FAILURES = 5
# A round lets in up to this many features, or this many for each one that has a weight,
FEWEST_ADDED = 100
GROWTH = 2
COVARIANCE_GROWTH = 8  # there a feature is cheap, and a round is two passes over all the data
# from those whose |Phi_j'b| is above this share of the kink. The near ones spare a later round.
NEAR_KINK = 0.8
# With this share of all features in the covariance, the rest cost less than another round.
MOST_OF_ALL = 0.7
# The violation of stationarity to end at, as a share of the kink, and the share of it that a round leaves.
ACCURACY = 5e-11
FORCING = 1e-2
# After a Newton step that moves f by this many units, the next would move it by rounding.
LAST_STEP = 1e-7
# A Newton model's least curvature, in slopes a unit. It falls by this factor after each full step.
FIRST_DAMPING = 0.1
LEAST_DAMPING = 1e-10
DAMPING_FALL = 10
MOST_HALVINGS = 60
# On up to this many entries, factorisations take less time than loading the compiled sweep.
SMALL_ENTRIES = 100_000
# A factorisation does about this many multiplications in the time that a sweep takes over one entry.
FACTOR_SPEED = 20
# Sweeps before the exact finish is tried, and before the barrier is, in units of one factorisation's cost.
PATIENCE = (2, 20)
FEWEST_SWEEPS = 30
MOST_SWEEPS = 100_000  # where no factorisation fits in memory
FINISH_ROUNDS = 6
# Newton models of a piecewise quadratic loss that have not settled by now are finding its pieces one by one.
MOST_MODELS = 25


def accepts(problem: Problem) -> bool:
    solvable = problem.loss.smooth or problem.loss.box(problem.y) is not None
    return solvable and not problem.penalty.kernelised


def run(problem: Problem, start: Candidate, monitor: Monitor) -> Outcome:
    search = _Search(problem, start, monitor)
    for count in range(MOST_ROUNDS):
        grew = search.grow()
        if (not grew and (search.settled or search.failures >= MOST_FAILURES)) or monitor.late():
            break
        search.advance(grew, count)
        monitor.note(search.candidate())
    ended = search.settled and search.full_step and not (search.failures or grew)
    if ended:
        return Outcome(search.candidate(), Ending.EXACT_FINISH)
    return Outcome(_feasible(problem, search.candidate()), Ending.NO_FINISH)


def _feasible(problem: Problem, candidate: Candidate) -> Candidate:
    """Short of the optimum, the multipliers break the dual's constraints. Shrunk, they meet them."""
    b = feasible_copy(problem, candidate.b)
    steepest = float(np.abs(problem.gram.coordinates.T @ b).max())
    return Candidate(b / max(steepest / problem.penalty.bound, 1.0), candidate.w)


def _is_quadratic(problem: Problem) -> bool:
    box = problem.loss.box(problem.y)
    return box is not None and not box.epsilon and bool(np.isinf([box.lower, box.upper]).all())


class _Search:
    def __init__(self, problem: Problem, start: Candidate, monitor: Monitor) -> None:
        self.problem = problem
        self.monitor = monitor
        self.used = problem.costs > 0
        self.unit = problem.loss.unit(problem.y[self.used])
        self.columns = Columns(problem.gram.coordinates, bool(problem.offset))
        self.Phi = self.columns.Phi
        self.has_box = problem.loss.box(problem.y) is not None
        self.is_quadratic = _is_quadratic(problem)
        self.descends = problem.loss.smooth and self.Phi.size > SMALL_ENTRIES
        self.covariance = None
        if self.descends and self.is_quadratic and not is_sparse(self.Phi):
            W = problem.costs * problem.loss.curvature(problem.y, problem.y)
            self.covariance = Covariance(self.Phi, W, bool(problem.offset))
        self.damping = FIRST_DAMPING
        self.settled = False  # whether more rounds on this working set would gain nothing
        self.failures = 0
        self.full_step = True  # a shorter one leaves no exact zeros
        self.v = np.zeros(0)  # Phi'b
        self.violation = math.inf
        self.wanted = math.inf  # the violation that the last round aimed for
        self.slope = 0.0  # the size of the penalty's slopes, which violations are measured against
        self._begin(start)

    def _begin(self, start: Candidate) -> None:
        """From the start's weights, unless w = 0 is better."""
        w = np.zeros(0)
        self.f, w0 = self._at_best_offset(np.zeros(self.problem.n))
        if start.w is not None and start.w.any():
            f, offset = self._at_best_offset(self.Phi @ start.w)
            if self._objective(start.w, f) <= self._objective(w, self.f):
                self.columns.add(np.flatnonzero(start.w))
                w = start.w[self.columns.index]
                self.f = f
                w0 = offset
        keeps = start.b.any() and not self.problem.loss.smooth
        self.point = Point(w, w0, start.b if keeps else slopes(self.problem, self.f))

    def _at_best_offset(self, g: Array) -> tuple[Array, float]:
        problem = self.problem
        used = self.used
        w0 = (
            sum(problem.loss.offsets(problem.y[used], g[used], problem.costs[used])) / 2
            if problem.offset
            else 0.0
        )
        return g + w0, w0

    def _objective(self, w: Array, f: Array) -> float:
        problem = self.problem
        losses = problem.loss.value(problem.y[self.used], f[self.used])
        return float(problem.penalty.value(w).sum() + problem.costs[self.used] @ losses)

    def candidate(self) -> Candidate:
        w = self.columns.spread(self.point.w)
        return Candidate(np.clip(self.point.b, *dual_bounds(self.problem)), w)

    def grow(self) -> bool:
        """Measure the violation, and let in the features that cause most of it. False if none is outside."""
        penalty = self.problem.penalty
        w = self.point.w
        index = self.columns.index
        v = self.v = self.Phi.T @ self.point.b
        self.slope = penalty.kink or float(np.abs(v).max())
        excess = np.abs(v) - penalty.kink
        excess[index] = np.where(w != 0, np.abs(v[index] - penalty.slope(w)), excess[index])
        self.violation = max(float(excess.max()), 0.0)
        self.monitor.advance(self.violation, ACCURACY * self.slope)
        if self.covariance is not None:
            self.settled = self.violation <= 2 * ACCURACY * self.slope
        excess[index] = -np.inf
        if not excess.max() > ACCURACY * penalty.kink / 10:
            return False
        near = np.flatnonzero(excess > (NEAR_KINK - 1) * penalty.kink)
        growth = GROWTH if self.covariance is None else COVARIANCE_GROWTH
        count = max(FEWEST_ADDED, growth * np.count_nonzero(w))
        new = near[np.argsort(-excess[near], kind="stable")[:count]]
        if self.covariance is not None and len(index) + len(new) > MOST_OF_ALL * len(v):
            new = np.flatnonzero(excess > -np.inf)
        self.columns.add(new)
        self.point = self.point._replace(w=np.append(w, np.zeros(len(new))))
        return True

    def advance(self, grew: bool, count: int) -> None:
        """One round on the working set."""
        if self.covariance is None or not self._by_covariance(self.covariance, grew):
            self.covariance = None
            self._by_model(grew, count)

    def _by_covariance(self, covariance: Covariance, grew: bool) -> bool:
        """False where that no longer pays, or no longer gains."""
        index = self.columns.index
        if len(index) > self.problem.n / 2 or not self._can_factor():
            return False
        if not grew and not self.violation <= self.wanted / FORCING:
            return False
        covariance.extend(index)
        more = grew and len(index) < self.Phi.shape[1]
        self.wanted = max(self.violation * (FORCING if more else FINEST), ACCURACY * self.slope / 2)
        w = covariance.minimum(self.problem.penalty, self.point.w, self.v[index], self.wanted)
        if w is None or not np.isfinite(w).all():
            self.descends = False
            return False
        f, w0 = self._at_best_offset(self.Phi @ self.columns.spread(w))
        if not self._objective(w, f) <= self._objective(self.point.w, self.f) + self._noise():
            return False
        self.f = f
        self.point = Point(w, w0, slopes(self.problem, f))
        return True

    def _noise(self) -> float:
        """The rounding of the objective."""
        objective = abs(self._objective(self.point.w, self.f))
        return 16 * EPS * (objective + float(np.abs(self.point.b) @ np.abs(self.f)))

    def _by_model(self, grew: bool, count: int) -> None:
        problem = self.problem
        self.columns.gather()
        if self.has_box and count >= MOST_MODELS and self._can_factor():
            self.descends = False
        exact = self.is_quadratic or (self.has_box and not self.descends)
        rows = box_terms(problem) if exact else newton_terms(problem, self.f, self.damping / self.unit)
        model = Quadratic(problem, self.columns, rows, self.point.w, self.unit)
        goal = ACCURACY * self.slope
        whole = len(self.point.w) == self.Phi.shape[1]
        rough = 0.0 if exact and (whole or not grew) else FORCING * self.violation
        found = self._descended(model, max(goal, rough)) if self.descends else None
        accurate = found is None or rough <= goal
        found = found or self._factored(model)
        same_penalty = np.array_equal(model.q + model.D * found.w, problem.penalty.smooth_slope(found.w))
        if exact and same_penalty and not self.monitor.late():
            self.point = found
            self.f = self.columns.Zt.T @ found.w + found.w0
            self.settled = accurate
            self.full_step = True
        else:
            self.settled = self._search_line(found) and accurate

    def _can_factor(self) -> bool:
        return system.fits(self.problem.n, len(self.point.w))

    def _descended(self, model: Quadratic, goal: float) -> Point | None:
        """None, and no more descent, if that is too slow here."""
        late = self.monitor.late
        descent = Descent(model, self.point.w, self.f)
        if not self._can_factor():
            descent.run(goal, MOST_SWEEPS, late)
            return descent.point(self.point)
        for factorisations in PATIENCE:
            if descent.run(goal, FEWEST_SWEEPS + factorisations * self._sweeps_to_factor(), late) or late():
                return descent.point(self.point)
            point = descent.point(self.point)
            if found := finish(model, point, model.multipliers(point), FINISH_ROUNDS, late):
                return found
        self.descends = False
        return None

    def _sweeps_to_factor(self) -> float:
        Zt = self.columns.Zt
        side = min(Zt.shape)
        # A sparse product is no faster than a sweep, and takes a row's entries times as many steps.
        forming = Zt.size / max(Zt.shape) if is_sparse(Zt) else side / FACTOR_SPEED
        return float(forming + side**3 / (3 * FACTOR_SPEED * max(Zt.size, 1)))

    def _factored(self, model: Quadratic) -> Point:
        late = self.monitor.late
        found = finish(model, self.point, model.multipliers(self.point), FINISH_ROUNDS, late)
        solved = found is not None
        if found is None:
            w0 = self._at_best_offset(np.zeros(self.problem.n))[1]
            found, solved = by_barrier(model, w0, late)
        self.failures = 0 if solved else self.failures + 1
        return found

    def _search_line(self, found: Point) -> bool:
        """Go towards a model's optimum while the true objective falls. Returns whether that was the end."""
        start = self.point
        dw = found.w - start.w
        df = self.columns.Zt.T @ dw + (found.w0 - start.w0)
        before = self._objective(start.w, self.f)
        noise = self._noise()
        t = 1.0
        value = self._objective(found.w, self.f + df)
        for _ in range(MOST_HALVINGS):
            half = self._objective(start.w + t / 2 * dw, self.f + t / 2 * df)
            if value <= min(before, half) + noise:
                break
            t /= 2
            value = half
        self.f = self.f + t * df
        self.full_step = t == 1
        if self.full_step:
            self.point = found
            self.damping = max(self.damping / DAMPING_FALL, LEAST_DAMPING)
        else:
            b = slopes(self.problem, self.f) if self.problem.loss.smooth else found.b
            self.point = Point(start.w + t * dw, start.w0 + t * (found.w0 - start.w0), b)
            self.damping = min(self.damping / t, 1.0)
        moved = t * np.abs(df) - 16 * EPS * np.abs(self.f)
        return bool(moved[self.used].max() <= LAST_STEP * min(self.unit, float(np.ptp(self.f)) or self.unit))
