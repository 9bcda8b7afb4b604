"""Losses whose conjugate is a quadratic on an interval. Everything about one follows from its `Box`."""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from dualforms._core.double import running_sum
from dualforms._core.order import clipped
from dualforms._core.stacked import Each, at, exact_total
from dualforms._core.summation import fine_product
from dualforms._core.types import EPS, Array, Expression
from dualforms.losses.base import TERM_EPS, Box, Loss, typical, within

# A mean this many times smaller than its largest term has lost digits,
CANCELLED = 1e3
# and below this size a term can be split in two without overflow.
SPLITTABLE = 1e290


class PiecewiseLoss(Loss):
    """A loss whose conjugate is a `Box`. A subclass writes `box` and `expression`, and the rest follows.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import numpy as np
    >>> from dualforms.losses.base import Box
    >>> from dualforms.losses.piecewise import PiecewiseLoss
    >>> class Absolute(PiecewiseLoss):
    ...     def box(self, y):
    ...         return Box(y, -np.ones(len(y)), np.ones(len(y)))
    ...
    ...     def expression(self, y, f):
    ...         return cp.abs(y - f)
    >>> Absolute().value(np.array([1.0]), np.array([4.0])).tolist()
    [3.0]
    """

    @abstractmethod
    def box(self, y: Array) -> Box: ...

    @property
    def smooth(self) -> bool:
        return self.box(np.ones(1)).curvature > 0

    def _maximiser(self, y: Array, f: Array) -> tuple[Box, Array, Array]:
        """The residual r beyond the tube, and the t that maximises t r - curvature t^2 / 2 in the box."""
        box = self.box(y)
        r = box.target - f
        if box.epsilon:
            r = np.sign(r) * np.maximum(np.abs(r) - box.epsilon, 0)
        if box.curvature:
            return box, r, clipped(r / box.curvature, box.lower, box.upper)
        return box, r, np.where(r > 0, box.upper, np.where(r < 0, box.lower, 0.0))

    def value(self, y: Array, f: Array) -> Array:
        box, r, t = self._maximiser(y, f)
        return np.asarray(t * (r - box.curvature * t / 2) + 0.0)  # never -0

    def slope(self, y: Array, f: Array) -> Array:
        return -self._maximiser(y, f)[2]

    def share(self, y: Array, f: Array, u: Array) -> tuple[Array, Array]:
        """With the difference of the slopes as a factor, so that a row at its bound adds exactly nothing."""
        box, _, best = self._maximiser(y, f)
        t = -u
        rise = (best - t) * (box.target - f - box.curvature * (best + t) / 2)
        tube = box.epsilon * (np.abs(best) - np.abs(t))
        return rise - tube, TERM_EPS * (np.abs(rise) + np.abs(tube))

    def curvature(self, y: Array, f: Array) -> Array:
        box, r, t = self._maximiser(y, f)
        curved = (box.lower < t) & (t < box.upper) & ((r != 0) | (box.epsilon == 0))
        return np.asarray(curved / box.curvature) if box.curvature else np.zeros(len(y))

    def conjugate(self, y: Array, u: Array) -> Array:
        box = self.box(y)
        return np.asarray(box.target * u + box.epsilon * np.abs(u) + box.curvature * u * u / 2)

    def domain(self, y: Array) -> tuple[Array, Array]:
        box = self.box(y)
        return -box.upper, -box.lower

    def conjugate_expression(self, y: Array, u: Expression) -> tuple[Expression, dict[str, Any]]:
        import cvxpy as cp

        box = self.box(y)
        value = cp.multiply(box.target, u)
        if box.epsilon:
            value += box.epsilon * cp.abs(u)
        if box.curvature:
            value += box.curvature / 2 * cp.square(u)
        return value, within(u, *self.domain(y))

    def residual(self, y: Array, f: Array, b: Array, costs: Array) -> Array | None:
        """The step that one proximal-gradient move would make in b_i, with f in `unit`s and b in mean |b|."""
        box = self.box(y)
        if box.curvature:
            return None
        lower = scale_bounds(box.lower, costs)
        upper = scale_bounds(box.upper, costs)
        size = typical(b, costs)
        rate = size / self.unit(y)
        moved = b + rate * (box.target - f)
        if box.epsilon:
            moved = np.sign(moved) * np.maximum(np.abs(moved) - rate * box.epsilon, 0)
        return np.asarray(np.abs(clipped(moved, lower, upper) - b) / size)

    def offsets(self, y: Array, g: Array, costs: Array) -> tuple[float, float]:
        box = self.box(y)
        r = box.target - g
        if box.curvature:
            return self._smooth_offsets(box, r, y, g, costs)
        if np.isinf(costs).any():
            return _slack_interval(box, r, middle_if_empty=True)
        return _weighted_quantiles(box, r, costs)

    def _smooth_offsets(self, box: Box, r: Array, y: Array, g: Array, costs: Array) -> tuple[float, float]:
        low, high = _slack_interval(box, r, middle_if_empty=False)
        if low <= high:
            return low, high
        if not box.epsilon and np.isinf(box.lower).all() and np.isinf(box.upper).all():
            mean = _mean(r, costs)
            return mean, mean
        root = super().offsets(y, g, costs)[0]
        if self.curvature(y, g + root).any():
            return root, root
        # No row is on a curved piece, so the objective is flat until one reaches it.
        ends = np.concatenate([r - box.epsilon - box.curvature * box.upper, r - box.epsilon])
        ends = np.concatenate([ends, r + box.epsilon - box.curvature * box.lower, r + box.epsilon])
        low = ends[ends <= root].max(initial=-np.inf)
        high = ends[ends >= root].min(initial=np.inf)
        return (float(low), float(high)) if np.isfinite(high - low) else (root, root)


def _mean(r: Array, costs: Array) -> float:
    """The weighted mean, refined once where large terms have cancelled in it."""
    mean = float(r[0] + np.average(r - r[0], weights=costs))
    if not CANCELLED * abs(mean) < np.abs(r).max() < SPLITTABLE:
        return mean
    weights = np.ldexp(costs, -math.frexp(costs.max())[1])
    missing = fine_product(np.concatenate([r, np.full(len(r), -mean)])[None, :], np.tile(weights, 2))
    return mean + float(missing.high[0] / weights.sum())


def scale_bounds(bound: Array, costs: Array) -> Array:
    """C_i bound_i, where zero times infinity is zero."""
    with np.errstate(invalid="ignore"):
        scaled = bound * costs + 0.0
    scaled[np.isnan(scaled)] = 0.0
    return np.asarray(scaled)


def _slack_interval(box: Box, r: Array, *, middle_if_empty: bool) -> tuple[float, float]:
    """The w0 at which no row has any loss."""
    low = float((r - box.epsilon)[box.upper > 0].max(initial=-np.inf))
    high = float((r + box.epsilon)[box.lower < 0].min(initial=np.inf))
    return ((low + high) / 2,) * 2 if middle_if_empty and low > high else (low, high)


def _weighted_quantiles(box: Box, r: Array, costs: Array) -> tuple[Each, Each]:
    """The slope in w0 starts at -sum C upper and rises at each kink. Find where it crosses zero."""
    kinks = r
    rises = costs * (box.upper - box.lower)
    if box.epsilon:
        kinks = np.concatenate([r - box.epsilon, r + box.epsilon])
        rises = np.concatenate([costs * box.upper, -costs * box.lower])
    counted = rises > 0
    order = np.argsort(np.where(counted, kinks, np.inf), axis=0)
    risen = running_sum(at(rises, order))
    needed = exact_total(costs * box.upper)
    tie = 8 * EPS * needed
    last = counted.sum(axis=0) - 1
    low, high = (
        at(kinks, at(order, np.minimum((risen < level).sum(axis=0), last)))
        for level in (needed - tie, needed + tie)
    )
    return (low, high) if r.ndim > 1 else (float(low), float(high))
