"""The dual of a piecewise quadratic loss, which is a quadratic on a box."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dualforms._core.types import Array, Indices
from dualforms.problem.definition import Problem
from dualforms.problem.feasible import dual_bounds


@dataclass(frozen=True, eq=False)
class BoxDual:
    target: Array
    lower: Array
    upper: Array
    ridge: Array
    epsilon: float
    offset: bool
    unit: float

    @classmethod
    def of(cls, problem: Problem) -> BoxDual | None:
        box, used = problem.loss.box(problem.y), problem.costs > 0
        if box is None:
            return None
        ridge = box.curvature / np.where(used, problem.costs, np.inf)
        unit = problem.loss.unit(problem.y[used])
        return cls(box.target, *dual_bounds(problem), ridge, box.epsilon, problem.offset, unit)

    def over(self, rows: Indices) -> BoxDual:
        per_row = (self.target[rows], self.lower[rows], self.upper[rows], self.ridge[rows])
        return BoxDual(*per_row, self.epsilon, self.offset, self.unit)

    def free(self, b: Array) -> Array:
        return np.asarray((self.lower < b) & (b < self.upper) & ((b != 0) | (self.epsilon == 0)))

    def pulls(self, b: Array, g: Array) -> tuple[Array, Array]:
        """The least and the greatest w0 at which each b_i is content to stay where it is."""
        pull = self.target - g - self.ridge * b
        if not self.epsilon:
            return np.where(b < self.upper, pull, -np.inf), np.where(b > self.lower, pull, np.inf)
        up = pull - np.where(b >= 0, self.epsilon, -self.epsilon)
        down = pull - np.where(b > 0, self.epsilon, -self.epsilon)
        return np.where(b < self.upper, up, -np.inf), np.where(b > self.lower, down, np.inf)

    def violations(self, b: Array, g: Array) -> tuple[Array, float]:
        """How hard each b_i is pulled up (positive) or down, and the w0 against which that is measured."""
        up, down = self.pulls(b, g)
        w0, free = 0.0, self.free(b)
        if self.offset:
            ends = [end for end in (up.max(), down.min()) if np.isfinite(end)]
            w0 = float(np.median(up[free]) if free.any() else np.mean(ends or [0.0]))
        return np.maximum(up - w0, 0) + np.minimum(down - w0, 0), w0

    def piece(self, b: Array, rows: Indices, pull: Array) -> tuple[Array, Array]:
        """The bounds within which the objective is one quadratic, on the side that each row is heading."""
        lower, upper = self.lower[rows], self.upper[rows]
        if not self.epsilon:
            return lower, upper
        positive = np.where(b[rows] == 0, pull[rows], b[rows]) > 0
        return np.where(positive, 0.0, lower), np.where(positive, upper, 0.0)
