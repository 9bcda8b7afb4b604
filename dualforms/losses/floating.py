"""The hinges of the nu machines and of novelty detection, whose kink is a variable of the problem.

Neither has a scale of its own, so the post-processor fills in `scale` from each answer.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from dualforms._core.types import Array, Expression
from dualforms.losses.base import Box
from dualforms.losses.piecewise import PiecewiseLoss


@dataclass(frozen=True)
class MarginHinge(PiecewiseLoss):
    """max(0, rho - y f)."""

    rho: float = 0.0
    scale: float = field(default=1.0, repr=False)

    classifier = True

    def box(self, y: Array) -> Box:
        return Box(self.reference(y), np.minimum(y, 0.0), np.maximum(y, 0.0))

    def expression(self, y: Array, f: Expression) -> Expression:
        import cvxpy as cp

        return cp.pos(self.rho - cp.multiply(y, f))

    def reference(self, y: Array) -> Array:
        return self.rho * y

    def unit(self, y: Array) -> float:
        return self.scale


@dataclass(frozen=True)
class Shortfall(PiecewiseLoss):
    """max(0, y - f). A row is an inlier where f reaches y, which is 0 or, for a ball, K(x, x) / 2."""

    scale: float = field(default=1.0, repr=False)

    novelty = True

    def box(self, y: Array) -> Box:
        return Box(y, np.zeros(len(y)), np.ones(len(y)))

    def expression(self, y: Array, f: Expression) -> Expression:
        import cvxpy as cp

        return cp.pos(y - f)

    def unit(self, y: Array) -> float:
        return self.scale
