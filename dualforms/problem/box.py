"""The dual of a piecewise quadratic loss, which is a quadratic on a box."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dualforms._core.order import median
from dualforms._core.types import Array, Indices
from dualforms.problem.definition import Problem
from dualforms.problem.feasible import dual_bounds
from dualforms.problem.offsets import meets_total, with_total


@dataclass(frozen=True, eq=False)
class BoxDual:
    """Maximise target.b - epsilon |b|_1 - 1/2 b'Kb - 1/2 sum ridge_i b_i^2, with lower <= b <= upper.

    With an `offset`, each group of b has its sum in `totals`, and that group's w0 is the multiplier. All rows
    are one group, unless `below` marks a second. `unit` is the loss's typical size of f.
    Methods take g = K b, so that this class needs no Gram matrix.
    """

    target: Array
    lower: Array
    upper: Array
    ridge: Array
    epsilon: float
    offset: bool
    unit: float
    totals: tuple[float, ...] = (0.0,)
    below: Array | None = None

    @classmethod
    def of(cls, problem: Problem) -> BoxDual | None:
        """None for a loss that is not piecewise quadratic. A width stays as it is: `Grouped` frees it."""
        box = problem.loss.box(problem.y)
        if box is None:
            return None
        used = problem.costs > 0
        ridge = box.curvature / np.where(used, problem.costs, np.inf)
        totals = (problem.offsets.total,)
        return cls(
            box.target, *dual_bounds(problem), ridge, box.epsilon, problem.offset, problem.unit, totals
        )

    def over(self, rows: Indices) -> BoxDual:
        per_row = (self.target[rows], self.lower[rows], self.upper[rows], self.ridge[rows])
        below = None if self.below is None else self.below[rows]
        return BoxDual(*per_row, self.epsilon, self.offset, self.unit, self.totals, below)

    def groups(self) -> Iterator[tuple[Array, float]]:
        """Which rows each group has, and their total."""
        if self.below is not None:
            yield from zip((~self.below, self.below), self.totals, strict=True)
        elif self.offset:
            yield np.ones(len(self.target), dtype=bool), self.totals[0]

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

    def aligned_intervals(self, b: Array, g: Array) -> tuple[Array, Array]:
        """`offset_intervals`, with two groups each about its own best w0, so that they compare as one."""
        low, high = self.offset_intervals(b, g)
        if self.below is None:
            return low, high
        w0 = self._central_offsets(low, high, np.zeros(len(b), dtype=bool))
        return low - w0, high - w0

    def violations(self, b: Array, g: Array) -> tuple[Array, Array | float]:
        """Each row's KKT violation, positive where b_i should rise, and the w0 that it is measured at."""
        low, high = self.offset_intervals(b, g)
        w0 = self._central_offsets(low, high, self.free(b))
        return np.maximum(low - w0, 0) + np.minimum(high - w0, 0), w0

    def _central_offsets(self, low: Array, high: Array, free: Array) -> Array | float:
        if self.below is None:
            return _central_offset(low, high, free) if self.offset else 0.0
        above, below = (_central_offset(low[rows], high[rows], free[rows]) for rows, _ in self.groups())
        return np.where(self.below, below, above)

    def piece(self, b: Array, rows: Indices, heading: Array) -> tuple[Array, Array]:
        """The bounds within which the dual is one quadratic. At b_i = 0, the sign of `heading` decides."""
        lower = self.lower[rows]
        upper = self.upper[rows]
        if not self.epsilon:
            return lower, upper
        positive = np.where(b[rows] == 0, heading[rows], b[rows]) > 0
        return np.where(positive, 0.0, lower), np.where(positive, upper, 0.0)

    def is_balanced(self, b: Array) -> bool:
        return all(meets_total(b[rows], total) for rows, total in self.groups())

    def balanced(self, b: Array, *, free_only: bool = False) -> Array:
        """b with each group at its total, by `with_total`; b itself if it needs no change."""
        if self.is_balanced(b):
            return b
        free = self.free(b)
        moved = b.copy()
        for rows, total in self.groups():
            moved[rows] = with_total(
                b[rows], total, self.lower[rows], self.upper[rows], free[rows], free_only
            )
        return moved


def _central_offset(low: Array, high: Array, free: Array) -> float:
    """Each free row names one w0. With none, take the middle of what the others leave."""
    if free.any():
        return median(low[free])
    ends = [end for end in (low.max(initial=-np.inf), high.min(initial=np.inf)) if np.isfinite(end)]
    return float(np.mean(ends or [0.0]))
