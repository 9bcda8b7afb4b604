"""Losses for real targets."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dualforms._inputs import number
from dualforms._types import Array, Expression
from dualforms.losses.base import Box
from dualforms.losses.piecewise import PiecewiseLoss


def _between(y: Array, lower: float, upper: float) -> tuple[Array, Array]:
    return np.full(len(y), lower), np.full(len(y), upper)


@dataclass(frozen=True)
class Squared(PiecewiseLoss):
    """(y - f)^2 / 2"""

    def box(self, y: Array) -> Box:
        return Box(y, *_between(y, -np.inf, np.inf), curvature=1.0)

    def expression(self, y: Array, f: Expression) -> Expression:
        import cvxpy as cp

        return cp.square(y - f) / 2


@dataclass(frozen=True)
class EpsilonInsensitive(PiecewiseLoss):
    """max(0, |y - f| - epsilon)"""

    epsilon: float = 0.1

    def __post_init__(self) -> None:
        object.__setattr__(self, "epsilon", number(self.epsilon, "epsilon", least=0))

    def box(self, y: Array) -> Box:
        return Box(y, *_between(y, -1.0, 1.0), epsilon=self.epsilon)

    def expression(self, y: Array, f: Expression) -> Expression:
        import cvxpy as cp

        return cp.pos(cp.abs(y - f) - self.epsilon)
