"""The loss for counts."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval

from dualforms._core.types import EPS, Array, Expression
from dualforms.errors import InputError
from dualforms.losses.base import Loss

_SERIES = [0.0, 0.0, *(1 / math.factorial(k) for k in range(2, 17))]


@dataclass(frozen=True)
class Poisson(Loss):
    """exp(f) - y f - y + y log y, half the Poisson deviance. f is the log of the mean of y.

    Examples
    --------
    >>> import numpy as np
    >>> import dualforms as dfm
    >>> from dualforms import losses
    >>> solution = dfm.solve(dfm.Problem([[0], [1]], [2, 4], losses.Poisson()))
    >>> print(np.exp(solution.predict([[0], [1]])).sum().round(4))  # the fitted means add up to the counts
    6.0
    """

    smooth = True

    def value(self, y: Array, f: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.where(y > 0, y * _exp_remainder(f - _log(y)), np.exp(f))

    def reference(self, y: Array) -> Array:
        return _log(y)

    def rounding(self, y: Array, f: Array) -> Array:
        """log y is rounded, and exp(f) may underflow to a zero that it never reaches."""
        blur = EPS * np.abs(_log(y))
        return np.asarray(blur * (np.abs(self.slope(y, f)) + blur * y) + 1e-300 * (y == 0))

    def slope(self, y: Array, f: Array) -> Array:
        return np.asarray(self.curvature(y, f) - y)

    def curvature(self, y: Array, f: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray(np.exp(f))

    def conjugate(self, y: Array, u: Array) -> Array:
        """u f - l(y, f) at the maximiser f = log(y + u), where an error in f counts only to second order."""
        f = _log(y + u)
        return np.asarray(np.where(y + u > 0, u * f - self.value(y, f), y - y * _log(y)))

    def domain(self, y: Array) -> tuple[Array, Array]:
        return -y, np.full(len(y), np.inf)

    def expression(self, y: Array, f: Expression) -> Expression:
        import cvxpy as cp

        return cp.exp(f) - cp.multiply(y, f) - y + y * _log(y)

    def conjugate_expression(self, y: Array, u: Expression) -> tuple[Expression, dict[str, Any]]:
        import cvxpy as cp

        return -cp.entr(y + u) - u - y * _log(y), {}

    def check_targets(self, y: Array) -> None:
        if (y < 0).any():
            row = int(np.argmax(y < 0))
            raise InputError(
                f"y is {y[row]:g} in row {row}. The Poisson loss needs counts or rates, from 0 up."
            )

    def unit(self, y: Array) -> float:
        return 1.0

    def offsets(self, y: Array, g: Array, costs: Array) -> tuple[float, float]:
        from scipy.special import logsumexp

        if not y.any():
            return super().offsets(y, g, costs)
        w0 = math.log(costs @ y) - float(logsumexp(g, b=costs))
        return w0, w0


def _log(x: Array) -> Array:
    """log x, and 0 at x = 0."""
    return np.asarray(np.log(np.where(x > 0, x, 1.0)))


def _exp_remainder(d: Array) -> Array:
    """exp(d) - 1 - d, by its series where the subtraction would cancel."""
    return np.where(np.abs(d) < 0.5, polyval(np.clip(d, -0.5, 0.5), _SERIES), np.expm1(d) - d)
