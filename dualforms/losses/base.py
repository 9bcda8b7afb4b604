"""What a loss is: l(y, f), its conjugate l*(y, u) = sup_f (u f - l), and what solvers may ask of it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from dualforms._core import stacked
from dualforms._core.order import median
from dualforms._core.summation import exact_sum
from dualforms._core.types import EPS, Array, Expression
from dualforms.losses.bisection import FAR, crossing

# A unit is the targets' standard deviation, but at most this many robust spreads, so no outlier sets it.
SPREADS_PER_UNIT = 4
# A term of the derivative in w0 is capped here, so that overflows of both signs still sum to a number.
STEEPEST = 1e290
# The bracket on w0 grows fourfold this many times, which passes any f that a solver could give.
WIDENINGS = 200
# The relative error of a loss's or a conjugate's value.
TERM_EPS = 8 * EPS


class Box(NamedTuple):
    """A conjugate that is a quadratic on an interval.

    With t = b / C, a row's dual term is -l*(y, -t) = target t - epsilon |t| - curvature t^2 / 2.

    Parameters
    ----------
    target : ndarray of shape (n,)
        The coefficient of t.
    lower, upper : ndarray of shape (n,)
        The ends of the interval of t, which may be infinite.
    epsilon : float, default 0.0
        The half-width of a tube in which there is no loss.
    curvature : float, default 0.0
        Zero for a piecewise linear loss.

    Examples
    --------
    >>> import numpy as np
    >>> from dualforms import losses
    >>> box = losses.Hinge().box(np.array([1.0]))
    >>> print(box.lower, box.upper)
    [0.] [1.]
    """

    target: Array
    lower: Array
    upper: Array
    epsilon: float = 0.0
    curvature: float = 0.0


class Loss(ABC):
    """The base class of losses: convex in f, and bounded below. Every method works on whole arrays.

    A subclass writes `value`, `slope`, `conjugate`, `domain` and `expression`. `from_cvxpy` needs only the
    last.

    Examples
    --------
    >>> from dualforms import losses
    >>> isinstance(losses.Hinge(), losses.Loss)
    True
    """

    classifier = False
    """Whether y is +1 or -1. The textbook multiplier is then alpha = y b, and otherwise b itself."""

    novelty = False
    """Whether there are no labels, and a row is an inlier where f >= y."""

    log_odds = False
    """Whether f is the log odds of the label +1."""

    accuracy = 0.0
    """The relative error of `conjugate`, where it is computed numerically. Bounds allow for it."""

    @abstractmethod
    def value(self, y: Array, f: Array) -> Array:
        """The loss l(y, f).

        Parameters
        ----------
        y : ndarray of shape (n,)
            The targets.
        f : ndarray of shape (n,)
            The decision values.

        Returns
        -------
        ndarray of shape (n,)
            One loss for each row.

        Examples
        --------
        >>> import numpy as np
        >>> from dualforms import losses
        >>> losses.Hinge().value(np.ones(2), np.array([-1.0, 2.0])).tolist()
        [2.0, 0.0]
        """

    @abstractmethod
    def slope(self, y: Array, f: Array) -> Array:
        """The derivative in f, or any subgradient at a kink.

        Parameters
        ----------
        y : ndarray of shape (n,)
            The targets.
        f : ndarray of shape (n,)
            The decision values.

        Returns
        -------
        ndarray of shape (n,)
            One slope for each row.

        Examples
        --------
        >>> import numpy as np
        >>> from dualforms import losses
        >>> losses.Squared().slope(np.ones(2), np.array([-1.0, 2.0])).tolist()
        [-2.0, 1.0]
        """

    @abstractmethod
    def conjugate(self, y: Array, u: Array) -> Array:
        """The convex conjugate, l*(y, u) = sup_f (u f - l(y, f)).

        Parameters
        ----------
        y : ndarray of shape (n,)
            The targets.
        u : ndarray of shape (n,)
            Slopes within `domain`.

        Returns
        -------
        ndarray of shape (n,)
            One value for each row.

        Examples
        --------
        >>> import numpy as np
        >>> from dualforms import losses
        >>> losses.Squared().conjugate(np.zeros(1), np.array([3.0])).tolist()
        [4.5]
        """

    @abstractmethod
    def domain(self, y: Array) -> tuple[Array, Array]:
        """Where the conjugate is finite.

        Parameters
        ----------
        y : ndarray of shape (n,)
            The targets.

        Returns
        -------
        tuple of two ndarrays
            The least and the greatest u, for each row.

        Examples
        --------
        >>> import numpy as np
        >>> from dualforms import losses
        >>> [end.tolist() for end in losses.Huber(delta=2).domain(np.zeros(1))]
        [[-2.0], [2.0]]
        """

    @abstractmethod
    def expression(self, y: Array, f: Expression) -> Expression:
        """The loss in cvxpy.

        Parameters
        ----------
        y : ndarray of shape (n,)
            The targets.
        f : cvxpy.Expression of shape (n,)
            The decision values.

        Returns
        -------
        cvxpy.Expression
            One convex entry for each row.

        Examples
        --------
        >>> import cvxpy as cp
        >>> import numpy as np
        >>> from dualforms import losses
        >>> losses.Hinge().expression(np.ones(2), cp.Variable(2)).is_convex()
        True
        """

    def conjugate_expression(self, y: Array, u: Expression) -> tuple[Expression, dict[str, Any]] | None:
        """`conjugate` in cvxpy, with the constraints, by name, that hold u within its domain.

        Where this is None, the dual is derived from `expression`.
        """
        return None

    def reference(self, y: Array) -> Array:
        """What the formulas subtract f from. Their rounding errors grow with it."""
        return y

    def rounding(self, y: Array, f: Array) -> Array | float:
        """The error of `value` beyond a few eps of itself, for a formula whose terms may cancel."""
        return 0.0

    @property
    def smooth(self) -> bool:
        """Whether the slope is continuous, so that `curvature` exists and Newton's method applies."""
        return False

    def curvature(self, y: Array, f: Array) -> Array:
        """The second derivative in f. By default the lesser one-sided difference, to avoid kinks."""
        step = 1e-7 * min(self.unit(y), 1.0) + 256 * EPS * (np.abs(f) + np.abs(y))
        with np.errstate(invalid="ignore"):
            slope = self.slope(y, f)
            rise = np.fmin(self.slope(y, f + step) - slope, slope - self.slope(y, f - step))
        return np.asarray(np.maximum(rise, 0) / step)

    def box(self, y: Array) -> Box | None:
        """The conjugate as a quadratic on an interval, where it is one. SMO and the polish need this.

        Parameters
        ----------
        y : ndarray of shape (n,)
            The targets.

        Returns
        -------
        Box or None
            The quadratic and its interval, or None for a conjugate of any other shape.

        Examples
        --------
        >>> import numpy as np
        >>> from dualforms import losses
        >>> losses.Huber(delta=2).box(np.zeros(1)).upper.tolist()
        [2.0]
        """
        return None

    def check_targets(self, y: Array) -> None:  # noqa: B027
        """Raise InputError if some y is outside the loss's domain."""

    def unit(self, y: Array) -> float:
        """The size of an ordinary difference in f, against which residuals are measured."""
        if self.classifier:
            return 1.0
        return float(regression_unit(y, np.ones(len(y), dtype=bool)))

    def share(self, y: Array, f: Array, u: Array) -> tuple[Array, Array]:
        """l(y, f) + l*(y, u) - u f, which is a row's share of the gap over C, and its rounding error."""
        terms = np.array([self.value(y, f), self.conjugate(y, u), -u * f])
        error = (TERM_EPS + self.accuracy) * np.abs(terms).sum(axis=0) + self.rounding(y, f)
        return terms.sum(axis=0), error

    def stretch(self, y: Array, f: Array, error: Array, costs: Array, penalty: float) -> float:
        """A factor s >= 1 for (w, w0) that may lower the objective; `error` is the uncertainty of f."""
        return 1.0

    def residual(self, y: Array, f: Array, b: Array, costs: Array) -> Array | None:
        """For a loss with kinks, how far each (f_i, b_i) is from complementary; else None."""
        if self.smooth:
            return None
        return np.asarray(np.abs(self.proximal(y, f, b, costs) - f) / self.unit(y))

    def proximal(self, y: Array, f: Array, b: Array, costs: Array) -> Array:
        """The p nearest to f that suits b, with f in `unit`s and b in mean |b|. It is f at an optimum.

        It solves b + rate (p - f) = -C l'(p), and lands exactly on a kink when f belongs there.
        """
        rate = typical(b, costs) / self.unit(y)
        far = np.full(len(y), FAR)
        return crossing(lambda p: costs * self.slope(y, p) + b + rate * (p - f) >= 0, -far, far)[1]

    def offsets(self, y: Array, g: Array, costs: Array) -> tuple[float, float]:
        """The interval of w0 that minimise sum C_i l(y_i, g_i + w0). Every C_i is positive."""
        from scipy.optimize import brentq

        def derivative(w0: float) -> float:
            with np.errstate(over="ignore"):
                terms = np.clip(costs * self.slope(y, g + w0), -STEEPEST, STEEPEST)
            total = float(terms.sum())
            # Near the root the terms cancel, and the rounding of heavy rows would decide its place.
            return total if abs(total) > len(y) * EPS * np.abs(terms).max() else exact_sum(terms)

        centre = -median(g)
        reach = self.unit(y)
        tiny = EPS * reach
        for _ in range(WIDENINGS):
            if derivative(centre - reach) <= 0 <= derivative(centre + reach):
                root = float(brentq(derivative, centre - reach, centre + reach, xtol=tiny, disp=False))
                return root, root
            reach *= 4
        return centre, centre  # the infimum is not attained, and any w0 gives a valid upper bound


def robust_unit(values: Array, used: Array | None = None) -> stacked.Each:
    """The standard deviation of the `used` values, capped so that no outlier sets it."""
    used = np.ones(values.shape, dtype=bool) if used is None else used
    count = used.sum(axis=0)
    centred = (values - stacked.total(values * used) / count) * used
    deviation = stacked.root(stacked.total(centred * centred) / count)
    distances = np.abs(values - stacked.median(values, used))
    return stacked.lesser(deviation, SPREADS_PER_UNIT * stacked.median(distances, used & (distances > 0)))


def regression_unit(y: Array, used: Array) -> stacked.Each:
    """`Loss.unit` of a regressor, which also takes a stack. Constant targets go by their size."""
    unit = robust_unit(y, used)
    if stacked.always(unit != 0):
        return unit
    return stacked.unless_zero(stacked.unless_zero(unit, stacked.largest(np.abs(y), used)), 1.0)


def typical(b: Array, costs: Array) -> stacked.Each:
    """The size of an ordinary multiplier."""
    used = costs > 0
    mean = stacked.total(np.abs(b)) / used.sum(axis=0)
    return stacked.unless_zero(mean, stacked.lesser(1.0, stacked.least(costs, used)))


def within(u: Expression, least: Array, most: Array) -> dict[str, Any]:
    """The domain's finite ends as constraints, named for the ends of b = -C u."""
    constraints = {}
    if (rows := np.flatnonzero(np.isfinite(most))).size:
        constraints["lower"] = u[rows] <= most[rows]
    if (rows := np.flatnonzero(np.isfinite(least))).size:
        constraints["upper"] = u[rows] >= least[rows]
    return constraints
