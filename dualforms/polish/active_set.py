"""An exact finish for duals that are a quadratic on a box, by a primal active-set method.

    minimise  1/2 b'Kb + 1/2 sum ridge_i b_i^2 - target.b + epsilon |b|_1,   lower <= b <= upper

with each group of b at its total. A face is a set of rows that may move while all others stay at their
bounds. Each round measures the KKT violations and does the first of these that applies:

    enter    rows at a bound violate: they join the free rows in a new face, and b walks to its minimum
    refine   the free rows' residual may still fall: repeat the step on the same face
    snap     once only: put free rows that only rounding keeps from a bound on it, and start afresh
    end      b is optimal to rounding

The objective never rises, so this ends, and from a good start it takes two or three rounds. Multipliers at
a bound are set to it exactly.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from enum import Enum, auto

import numpy as np

from dualforms._core.types import EPS, Array, Indices
from dualforms.polish.face import Face
from dualforms.post.candidate import Candidate
from dualforms.problem.box import BoxDual
from dualforms.problem.grouped import Products

# Enough for a start from zero. Solvers that have something better to do pass fewer.
ROUNDS = 400
# A residual within this share of the size of f is the rounding of f.
ROUNDING = 256 * EPS
# Before any step has shown how noisy f is, a row enters on a violation above this, in the loss's unit.
FIRST_THRESHOLD = 1e-10
# After a step, the free rows' residual is noise. A violation must be this many times greater to count.
ABOVE_NOISE = 4
# This many rows may enter at once, plus half as many as are free. Most of a larger batch would only leave.
LEAST_BATCH = 32
# A multiplier this near a bound, relative to the largest, is there but for rounding.
NEARLY_BOUND = 1e-12


class _State(Enum):
    FRESH = auto()  # no step has been taken from this b
    ENTERED = auto()  # the last step was on a face that rows had just entered
    REFINED = auto()  # the last step was on the free rows alone, from `_Search.last_residual`


def finish(
    gram: Products,
    dual: BoxDual,
    b: Array,
    g: Array | None = None,
    *,
    rounds: int = ROUNDS,
    among: Indices | None = None,
    stop: Callable[[], bool] = lambda: False,
) -> tuple[Candidate, bool]:
    """From a feasible b with values g, the optimum to rounding, and whether that was reached.

    Given `among`, the other rows' values may be left as they are, so it must hold all that could move.
    """
    search = _Search(gram, dual, b, g, among, stop)
    for _ in range(rounds):
        search.measure()
        if not math.isfinite(search.residual) or stop():
            break
        if len(rows := search.violators()):
            if not search.enter(rows):
                break
        elif search.may_improve():
            search.refine()
        elif len(rows := search.to_snap()):
            search.snap(rows)
        else:
            return search.candidate(), True
    return search.candidate(), False


class _Search:
    """The iterate b, with w = sum b_i phi(x_i) and g = K b kept in step with it."""

    def __init__(
        self,
        gram: Products,
        dual: BoxDual,
        b: Array,
        g: Array | None,
        among: Indices | None,
        stop: Callable[[], bool],
    ) -> None:
        self.gram = gram
        self.dual = dual
        self.among = among
        self.stop = stop
        self.b = b
        self.w = gram.weights(b)
        self.g = gram.values(self.w) if g is None else g
        self.state = _State.FRESH
        self.face: Face | None = None
        self.last_residual = math.inf
        self.has_snapped = False

    def measure(self) -> None:
        self.violations, w0 = self.dual.violations(self.b, self.g)
        self.free = self.dual.free(self.b)
        self.residual = float(np.abs(self.violations[self.free]).max(initial=0))
        self.floor = ROUNDING * (self.dual.unit + float(np.abs(w0).max()))

    def violators(self) -> Indices:
        """The rows that should leave their bound, the worst first."""
        if self.state is _State.FRESH:
            threshold = FIRST_THRESHOLD * self.dual.unit
        else:
            threshold = max(self.floor, ABOVE_NOISE * self.residual)
        sizes = np.abs(self.violations)
        rows = np.flatnonzero(~self.free & (sizes > threshold))
        return rows[np.argsort(-sizes[rows])[: LEAST_BATCH + self.free.sum() // 2]]

    def enter(self, rows: Indices) -> bool:
        """False if nothing changed, so that every later round would be this one again."""
        b = self.b.copy()
        g = self.g.copy()
        repeated = self.state is _State.ENTERED
        self._descend(self._face(np.concatenate([np.flatnonzero(self.free), rows])))
        self.state = _State.ENTERED
        return not (repeated and np.array_equal(b, self.b) and np.array_equal(g, self.g))

    def may_improve(self) -> bool:
        """Refinement goes on for as long as each step halves a residual that is more than rounding."""
        if self.state is _State.FRESH:
            return True
        gaining = self.state is _State.ENTERED or self.residual <= self.last_residual / 2
        return gaining and self.residual > self.floor

    def refine(self) -> None:
        if self.face is not None:
            self._descend(self.face)
        elif self.free.any():
            self._descend(self._face(np.flatnonzero(self.free)))
        self.last_residual = self.residual
        self.state = _State.REFINED

    def to_snap(self) -> Indices:
        """Free rows that only rounding keeps from a bound, as when a row is on the margin with alpha = 0."""
        if self.has_snapped:
            return np.arange(0)
        distance = np.abs(_nearest_ends(self.dual, self.b) - self.b)
        size = np.abs(self.b)
        norms = self.gram.norms
        # A row of no length counts as the shortest, so that its move is not taken for free.
        norms = np.maximum(norms, norms[norms > 0].min(initial=norms.max()))
        # The move must be negligible in b and in w alike, since rows may differ vastly in length.
        small_in_b = distance <= NEARLY_BOUND * size.max()
        small_in_w = distance * norms <= NEARLY_BOUND * (size * norms).max()
        return np.flatnonzero(self.free & small_in_b & small_in_w)

    def snap(self, rows: Indices) -> None:
        b = self.b.copy()
        b[rows] = _nearest_ends(self.dual, b)[rows]
        self._move(b, rows, (b - self.b)[rows])
        self.has_snapped = True
        self.face = None
        self.state = _State.FRESH

    def candidate(self) -> Candidate:
        return Candidate(self.b, self.w if self.gram.explicit else None)

    def _face(self, rows: Indices) -> Face:
        return Face(self.gram, self.dual, self.b, rows, self.violations)

    def _descend(self, face: Face) -> None:
        self.face = face
        rows = face.rows
        b = self.b.copy()
        b[rows], step = face.descend(b[rows], self.violations[rows], self.stop)
        # Every free row is in the face, so mending the drift of sum b moves no others.
        balanced = self.dual.balanced(b, free_only=True)
        self._move(balanced, rows, step + (balanced[rows] - b[rows]))

    def _move(self, b: Array, rows: Indices, step: Array) -> None:
        self.b = b
        self.w, self.g = self.gram.moved(self.w, self.g, b, rows, step, self.among)


def _nearest_ends(dual: BoxDual, b: Array) -> Array:
    """For each b_i, the nearest of its bounds and its kink."""
    ends = [dual.lower, dual.upper]
    if dual.epsilon:
        ends.append(np.zeros(len(b)))
    return np.asarray(np.choose(np.abs(np.array(ends) - b).argmin(axis=0), ends))
