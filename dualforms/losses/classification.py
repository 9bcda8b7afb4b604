"""Losses of the margin y f, for y = +1 or -1."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from dualforms._core.stacked import Each, at, pick, total
from dualforms._core.types import EPS, Array, Expression
from dualforms.losses.base import Box, Loss
from dualforms.losses.piecewise import PiecewiseLoss


def _one_sided(y: Array, reach: float) -> tuple[Array, Array]:
    """The interval from 0 to y * reach."""
    end = y * reach
    return np.minimum(end, 0.0), np.maximum(end, 0.0)


@dataclass(frozen=True)
class Hinge(PiecewiseLoss):
    """max(0, 1 - y f), the loss of the support vector machine.

    Examples
    --------
    >>> import numpy as np
    >>> from dualforms import losses
    >>> losses.Hinge().value(np.ones(3), np.array([-1.0, 0.5, 2.0])).tolist()
    [2.0, 0.5, 0.0]
    """

    classifier = True

    def box(self, y: Array) -> Box:
        return Box(y, *_one_sided(y, 1.0))

    def value(self, y: Array, f: Array) -> Array:
        return np.asarray(np.maximum(1 - y * f, 0.0))  # the box gives the same, ten times slower

    def expression(self, y: Array, f: Expression) -> Expression:
        import cvxpy as cp

        return cp.pos(1 - cp.multiply(y, f))

    def stretch(self, y: Array, f: Array, error: Array, costs: Array, penalty: Each) -> Each:
        """Of the factors that put some row on the margin, the one that lowers the objective most."""
        margins = y * f - error
        if np.isinf(costs).any():
            least = float(margins[costs > 0].min())
            return (1 + 8 * EPS) / least if 0 < least < 1 else 1.0
        short = (costs > 0) & (margins < 1)
        near = short & (margins > 0.5)
        if not near.any():
            return 1.0
        order = np.argsort(np.where(near, -margins, 0.0), axis=0)[: near.sum(axis=0).max()]
        counted = at(near, order)
        m = np.where(counted, at(margins, order), 1.0)
        C = at(costs, order) * counted
        # Stretching by 1 / m[k] clears rows up to k, and leaves sum C (1 - s m) over the later ones.
        later, later_m = (
            np.cumsum(v[::-1], axis=0)[::-1] - v + total(np.where(short & ~near, far, 0.0))
            for v, far in ((C, costs), (C * m, costs * margins))
        )
        s = 1 / m
        charged = np.where(counted, s * (s * s * penalty + later - s * later_m), np.inf)
        best: Each = pick(near.any(axis=0), at(s, charged.argmin(axis=0)) * (1 + 8 * EPS), 1.0)
        return best if y.ndim > 1 else float(best)


@dataclass(frozen=True)
class SquaredHinge(PiecewiseLoss):
    """max(0, 1 - y f)^2, for two labels.

    Examples
    --------
    >>> import numpy as np
    >>> from dualforms import losses
    >>> losses.SquaredHinge().value(np.ones(2), np.array([-1.0, 0.5])).tolist()
    [4.0, 0.25]
    """

    classifier = True

    def box(self, y: Array) -> Box:
        return Box(y, *_one_sided(y, np.inf), curvature=0.5)

    def expression(self, y: Array, f: Expression) -> Expression:
        import cvxpy as cp

        return cp.square(cp.pos(1 - cp.multiply(y, f)))


@dataclass(frozen=True)
class Logistic(Loss):
    """log(1 + exp(-y f)). Its conjugate is minus the entropy of p = -y u.

    Examples
    --------
    >>> import numpy as np
    >>> from dualforms import losses
    >>> print(losses.Logistic().value(np.ones(1), np.zeros(1)).round(4))
    [0.6931]
    """

    classifier = True
    log_odds = True
    smooth = True

    def value(self, y: Array, f: Array) -> Array:
        return np.asarray(np.logaddexp(0, -y * f))

    def slope(self, y: Array, f: Array) -> Array:
        return -y * self.probability(-y * f)

    def curvature(self, y: Array, f: Array) -> Array:
        return self.probability(f) * self.probability(-f)

    def probability(self, f: Array) -> Array:
        """The probability of the label +1.

        Parameters
        ----------
        f : ndarray
            Decision values, which are log odds.

        Returns
        -------
        ndarray
            1 / (1 + exp(-f)).

        Examples
        --------
        >>> import numpy as np
        >>> from dualforms import losses
        >>> losses.Logistic().probability(np.zeros(1)).tolist()
        [0.5]
        """
        from scipy.special import expit

        return np.asarray(expit(f))

    def conjugate(self, y: Array, u: Array) -> Array:
        from scipy.special import xlog1py, xlogy

        p = -y * u
        return np.asarray(xlogy(p, p) + xlog1py(1 - p, -p))

    def domain(self, y: Array) -> tuple[Array, Array]:
        return _one_sided(-y, 1.0)

    def expression(self, y: Array, f: Expression) -> Expression:
        import cvxpy as cp

        return cp.logistic(-cp.multiply(y, f))

    def conjugate_expression(self, y: Array, u: Expression) -> tuple[Expression, dict[str, Any]]:
        import cvxpy as cp

        p = -cp.multiply(y, u)
        return -cp.entr(p) - cp.entr(1 - p), {}


@dataclass(frozen=True)
class Exponential(Loss):
    """exp(-y f), the loss of boosting. Its conjugate is p log p - p, with p = -y u.

    Examples
    --------
    >>> import numpy as np
    >>> from dualforms import losses
    >>> print(losses.Exponential().value(np.ones(2), np.array([0.0, 1.0])).round(4))
    [1.     0.3679]
    """

    classifier = True
    smooth = True

    def value(self, y: Array, f: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray(np.exp(-y * f))

    def slope(self, y: Array, f: Array) -> Array:
        return np.asarray(-y * self.value(y, f))

    def curvature(self, y: Array, f: Array) -> Array:
        return self.value(y, f)

    def conjugate(self, y: Array, u: Array) -> Array:
        from scipy.special import xlogy

        p = -y * u
        return np.asarray(xlogy(p, p) - p)

    def domain(self, y: Array) -> tuple[Array, Array]:
        return _one_sided(-y, np.inf)

    def expression(self, y: Array, f: Expression) -> Expression:
        import cvxpy as cp

        return cp.exp(-cp.multiply(y, f))

    def conjugate_expression(self, y: Array, u: Expression) -> tuple[Expression, dict[str, Any]]:
        import cvxpy as cp

        p = -cp.multiply(y, u)
        return -cp.entr(p) - p, {}
