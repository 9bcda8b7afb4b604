"""Losses for real targets."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dualforms._core.inputs import number
from dualforms._core.types import Array, Expression
from dualforms.errors import InputError
from dualforms.losses.base import Box
from dualforms.losses.piecewise import PiecewiseLoss


def _between(y: Array, lower: float, upper: float) -> tuple[Array, Array]:
    zeros = np.zeros(y.shape, order="F")
    return zeros + lower, zeros + upper


@dataclass(frozen=True)
class Squared(PiecewiseLoss):
    """(y - f)^2 / 2, the loss of ridge regression.

    Examples
    --------
    >>> import numpy as np
    >>> from dualforms import losses
    >>> losses.Squared().value(np.array([3.0]), np.array([1.0])).tolist()
    [2.0]
    """

    def box(self, y: Array) -> Box:
        return Box(y, *_between(y, -np.inf, np.inf), curvature=1.0)

    def expression(self, y: Array, f: Expression) -> Expression:
        import cvxpy as cp

        return cp.square(y - f) / 2


@dataclass(frozen=True)
class EpsilonInsensitive(PiecewiseLoss):
    """max(0, |y - f| - epsilon), the loss of support vector regression.

    Parameters
    ----------
    epsilon : float, default 0.1
        The half-width of the tube in which there is no loss, at least 0.

    Examples
    --------
    >>> import numpy as np
    >>> from dualforms import losses
    >>> losses.EpsilonInsensitive(0.5).value(np.zeros(2), np.array([0.75, -2.0])).tolist()
    [0.25, 1.5]
    """

    epsilon: float = 0.1

    def __post_init__(self) -> None:
        object.__setattr__(self, "epsilon", number(self.epsilon, "epsilon", least=0))

    def box(self, y: Array) -> Box:
        return Box(y, *_between(y, -1.0, 1.0), epsilon=self.epsilon)

    def expression(self, y: Array, f: Expression) -> Expression:
        import cvxpy as cp

        return cp.pos(cp.abs(y - f) - self.epsilon)


@dataclass(frozen=True)
class SquaredEpsilonInsensitive(PiecewiseLoss):
    """max(0, |y - f| - epsilon)^2, the second loss of `LinearSVR`.

    Parameters
    ----------
    epsilon : float, default 0.1
        The half-width of the tube in which there is no loss, at least 0.

    Examples
    --------
    >>> import numpy as np
    >>> from dualforms import losses
    >>> losses.SquaredEpsilonInsensitive(0.5).value(np.zeros(2), np.array([0.25, -2.0])).tolist()
    [0.0, 2.25]
    """

    epsilon: float = 0.1

    def __post_init__(self) -> None:
        object.__setattr__(self, "epsilon", number(self.epsilon, "epsilon", least=0))

    def box(self, y: Array) -> Box:
        return Box(y, *_between(y, -np.inf, np.inf), curvature=0.5, epsilon=self.epsilon)

    def expression(self, y: Array, f: Expression) -> Expression:
        import cvxpy as cp

        return cp.square(cp.pos(cp.abs(y - f) - self.epsilon))


@dataclass(frozen=True)
class Huber(PiecewiseLoss):
    """r^2 / 2 for |r| <= delta and delta (|r| - delta / 2) beyond, with r = y - f: half of `cvxpy.huber`.

    Parameters
    ----------
    delta : float, default 1.0
        The residual at which the loss turns from quadratic to linear, above 0.

    Examples
    --------
    >>> import numpy as np
    >>> from dualforms import losses
    >>> losses.Huber(delta=1).value(np.zeros(2), np.array([0.5, 3.0])).tolist()
    [0.125, 2.5]
    """

    delta: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "delta", number(self.delta, "delta", above=0))

    def box(self, y: Array) -> Box:
        return Box(y, *_between(y, -self.delta, self.delta), curvature=1.0)

    def expression(self, y: Array, f: Expression) -> Expression:
        import cvxpy as cp

        return cp.huber(y - f, self.delta) / 2


@dataclass(frozen=True)
class Quantile(PiecewiseLoss):
    """max(tau r, (tau - 1) r), with r = y - f. The fit estimates the tau-quantile of y.

    Parameters
    ----------
    tau : float, default 0.5
        Strictly between 0 and 1. The default fits the median.

    Examples
    --------
    >>> import numpy as np
    >>> from dualforms import losses
    >>> losses.Quantile(0.75).value(np.zeros(2), np.array([-1.0, 1.0])).tolist()
    [0.75, 0.25]
    """

    tau: float = 0.5

    def __post_init__(self) -> None:
        object.__setattr__(self, "tau", number(self.tau, "tau", above=0))
        if self.tau >= 1:
            raise InputError(f"tau is {self.tau:g}. Pass a number between 0 and 1, such as 0.9.")

    def box(self, y: Array) -> Box:
        return Box(y, *_between(y, self.tau - 1, self.tau))

    def expression(self, y: Array, f: Expression) -> Expression:
        import cvxpy as cp

        return cp.maximum(self.tau * (y - f), (self.tau - 1) * (y - f))
