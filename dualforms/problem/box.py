"""The dual of a piecewise quadratic loss, which is a quadratic on a box."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dualforms._core.order import median
from dualforms._core.types import EPS, Array, Indices
from dualforms.problem.definition import Problem
from dualforms.problem.feasible import dual_bounds

# A sum of b within this share of sum |b| is zero, to the rounding of the sum itself.
BALANCED = 8 * EPS


@dataclass(frozen=True, eq=False)
class BoxDual:
    """Maximise target.b - epsilon |b|_1 - 1/2 b'Kb - 1/2 sum ridge_i b_i^2, with lower <= b <= upper.

    With an `offset`, sum b = 0 too, and w0 is its multiplier. `unit` is the loss's typical size of f.
    Methods take g = K b, so that this class needs no Gram matrix.
    """

    target: Array
    lower: Array
    upper: Array
    ridge: Array
    epsilon: float
    offset: bool
    unit: float

    @classmethod
    def of(cls, problem: Problem) -> BoxDual | None:
        """None for a loss that is not piecewise quadratic."""
        box = problem.loss.box(problem.y)
        if box is None:
            return None
        used = problem.costs > 0
        ridge = box.curvature / np.where(used, problem.costs, np.inf)
        unit = problem.loss.unit(problem.y[used])
        return cls(box.target, *dual_bounds(problem), ridge, box.epsilon, problem.offset, unit)

    def over(self, rows: Indices) -> BoxDual:
        per_row = (self.target[rows], self.lower[rows], self.upper[rows], self.ridge[rows])
        return BoxDual(*per_row, self.epsilon, self.offset, self.unit)

    def free(self, b: Array) -> Array:
        """Which b_i are strictly inside their bounds, and not at the kink of epsilon |b|."""
        return np.asarray((self.lower < b) & (b < self.upper) & ((b != 0) | (self.epsilon == 0)))

    def offset_intervals(self, b: Array, g: Array) -> tuple[Array, Array]:
        """The interval of w0 for which row i meets its KKT condition.

        Its low end is the dual's slope as b_i rises, and its high end the slope as b_i falls. At a bound,
        that end is infinite. b is optimal when one w0 lies in every interval.
        """
        low = high = self.target - g - self.ridge * b
        if self.epsilon:
            low = low - np.where(b >= 0, self.epsilon, -self.epsilon)
            high = high - np.where(b > 0, self.epsilon, -self.epsilon)
        return np.where(b < self.upper, low, -np.inf), np.where(b > self.lower, high, np.inf)

    def violations(self, b: Array, g: Array) -> tuple[Array, float]:
        """Each row's KKT violation, positive where b_i should rise, and the w0 that it is measured at."""
        low, high = self.offset_intervals(b, g)
        w0 = _central_offset(low, high, self.free(b)) if self.offset else 0.0
        return np.maximum(low - w0, 0) + np.minimum(high - w0, 0), w0

    def piece(self, b: Array, rows: Indices, heading: Array) -> tuple[Array, Array]:
        """The bounds within which the dual is one quadratic. At b_i = 0, the sign of `heading` decides."""
        lower = self.lower[rows]
        upper = self.upper[rows]
        if not self.epsilon:
            return lower, upper
        positive = np.where(b[rows] == 0, heading[rows], b[rows]) > 0
        return np.where(positive, 0.0, lower), np.where(positive, upper, 0.0)

    def is_balanced(self, b: Array) -> bool:
        return not self.offset or bool(abs(b.sum()) <= BALANCED * np.abs(b).sum())

    def balanced(self, b: Array, *, free_only: bool = False) -> Array:
        """b with sum b = 0, or as near to it as the bounds allow; b itself if it needs no change.

        The free entries share the excess, so that the active set stays as it is. If they lack the room,
        as few others as possible move, unless `free_only`.
        """
        if self.is_balanced(b):
            return b
        excess = float(b.sum())
        room = b - self.lower if excess > 0 else self.upper - b
        # Capped by |b_i|, so that a small multiplier keeps its sign and its digits.
        shares = np.minimum(room, np.abs(b)) * self.free(b)
        if shares.sum() > abs(excess):
            return np.asarray(b - excess * shares / shares.sum())
        if free_only:
            return b
        # Those that would shrink go first, free before bound, so that the support grows only if it must.
        order = np.lexsort((~self.free(b), b * excess <= 0))
        room = np.minimum(room, abs(excess))[order]
        taken = np.empty(len(b))
        taken[order] = np.clip(abs(excess) - (np.cumsum(room) - room), 0, room)
        moved = np.clip(b - np.sign(excess) * taken, self.lower, self.upper)
        return self.balanced(moved, free_only=True)  # for the rounding of the running sum


def _central_offset(low: Array, high: Array, free: Array) -> float:
    """Each free row names one w0. With none, take the middle of what the others leave."""
    if free.any():
        return median(low[free])
    ends = [end for end in (low.max(), high.min()) if np.isfinite(end)]
    return float(np.mean(ends or [0.0]))
