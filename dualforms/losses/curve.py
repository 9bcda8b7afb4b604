"""A user's formula at fixed targets: one convex function of one variable for each row."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from dualforms._core.types import EPS, Array, Expression
from dualforms.errors import InputError
from dualforms.losses.bisection import FAR, crossing
from dualforms.losses.evaluation import Jet, compiled

Formula = Callable[[Array, Expression], Expression]
ELEMENTWISE = "Return one value for each row, from that row alone: no sum, and cp.multiply(a, b) for a * b."


class Curve:
    """`what` and `letter` name the function and its argument in errors."""

    def __init__(self, formula: Formula, y: Array, what: str = "loss", letter: str = "f") -> None:
        self.y = y
        self.what = what
        self._function = compiled(_stated(formula, y, cp.Variable(len(y), name=letter), what))

    def _jet(self, x: Array, errors: bool = False) -> Jet:
        with np.errstate(all="ignore"):
            return self._function(np.asarray(x, dtype=float) + 0 * self.y, errors)

    def value(self, x: Array) -> Array:
        """Infinite outside the domain."""
        value = self._jet(x).value
        return np.where(np.isnan(value), np.inf, value)

    def error(self, x: Array) -> Array:
        return np.asarray(np.nan_to_num(self._jet(x, errors=True).error, nan=np.inf, posinf=np.inf))

    def slope(self, x: Array) -> Array:
        """Infinite outside the domain, with the sign that points away from it."""
        value, slope, _ = self._jet(x)
        known = np.isfinite(value) & ~np.isnan(slope)
        return slope if known.all() else np.where(known, slope, np.where(x > self.inside, np.inf, -np.inf))

    @cached_property
    def inside(self) -> Array:
        """A point of each row's domain."""
        found = np.full(len(self.y), np.nan)
        for step in (
            0.0,
            *(sign * 2.0 ** (k * way) for k in range(60) for way in (1, -1) for sign in (1, -1)),
        ):
            for x in (0 * self.y + step, self.y + step):
                value, slope, _ = self._jet(x)
                found = np.where(np.isnan(found) & np.isfinite(value) & np.isfinite(slope), x, found)
                if not np.isnan(found).any():
                    return found
        raise InputError(
            f"The {self.what} is not finite anywhere at y = {self.y[np.isnan(found)][0]:g}. "
            "Check the domains of its atoms, and of any NumPy function of y."
        )

    @cached_property
    def slopes(self) -> tuple[Array, Array]:
        """The least and the greatest slope. One that is still growing far away is infinite."""
        ends = []
        for sign in (-1.0, 1.0):
            near, far = (sign * self.slope(np.full(len(self.y), sign * x)) for x in (FAR**0.5, FAR))
            ends.append(sign * np.where(far > 1.001 * np.abs(near), np.inf, np.maximum(far, 0)))
        return ends[0], ends[1]

    def require_bounded(self) -> None:
        """Far away, a loss that is bounded below has no descent left."""
        for sign in (-1.0, 1.0):
            if (falling := sign * self.slope(np.full(len(self.y), sign * FAR)) * FAR < -1e-20).any():
                raise InputError(
                    f"The loss is unbounded below: at y = {self.y[falling][0]:g} it keeps falling as f "
                    f"{'grows' if sign > 0 else 'falls'}. Check its signs, and that it suits these targets."
                )

    def conjugate(self, u: Array) -> tuple[Array, Array]:
        """A lower and an upper bound on sup (u x - l(x)).

        The maximiser lies between neighbours a and b whose slopes enclose u. There the tangents at a and
        at b lie below l, so each bounds the supremum from above, and each end itself bounds it from below.
        """
        return self._conjugate(u) if u.any() else self._at_zero

    @cached_property
    def _at_zero(self) -> tuple[Array, Array]:
        return self._conjugate(0 * self.y)

    def _conjugate(self, u: Array) -> tuple[Array, Array]:
        start = self.inside
        right = u > self.slope(start)

        def beyond(x: Array) -> Array:
            slope = self.slope(x)  # of many maximisers, this keeps the nearest, where rounding is least
            return np.where(right, slope >= u, slope > u)

        a, b = crossing(beyond, np.where(right, start, -FAR), np.where(right, FAR, start))
        lows = []
        highs = []
        with np.errstate(all="ignore"):
            for x in (a, b):
                attained = u * x - self.value(x)
                error = self.error(x) + EPS * np.abs(u * x)
                lows.append(attained - error)
                highs.append(attained + error + np.abs(u - self.slope(x)) * (b - a))
            missed = np.maximum(np.maximum(u - self.slope(b), self.slope(a) - u), 0) * FAR
            high = np.where(missed <= 1e-20, np.fmin(*highs) + missed, np.inf)
        return np.fmax(np.fmax(*lows), -np.inf), np.where(np.isfinite(high), high, np.inf)

    def samples(self, count: int) -> Array:
        """`count` vectors of points, at several scales around the targets and around zero."""
        rng = np.random.default_rng(0)
        shape = (count, len(self.y))
        size = np.where(rng.random(shape) < 0.5, 1.0, np.abs(self.y) + np.std(self.y))
        steps = rng.normal(size=shape) * 10 ** rng.uniform(-2, 1, shape) * size
        return np.asarray(steps + np.where(rng.random(shape) < 0.5, self.y, self.inside))

    def has_kink(self, x: Array, z: Array) -> bool:
        """Whether the slope jumps between x and z. Each halving follows the half where it rises more."""
        low = np.minimum(x, z)
        high = np.maximum(x, z)
        at_low = self.slope(low)
        at_high = self.slope(high)
        if not np.isfinite(self.value(low) + self.value(high)).all():
            return True  # the edge of a domain, which Newton's method must not step across
        size = np.maximum(np.abs(at_low), np.abs(at_high))
        for _ in range(44):
            middle = (low + high) / 2
            slope = self.slope(middle)
            left = slope - at_low > at_high - slope
            low = np.where(left, low, middle)
            at_low = np.where(left, at_low, slope)
            high = np.where(left, middle, high)
            at_high = np.where(left, slope, at_high)
        return bool((at_high - at_low > 1e-7 * size).any())


def _stated(formula: Formula, y: Array, x: Expression, what: str) -> Expression:
    try:
        with np.errstate(all="ignore"):
            stated: Any = formula(y.copy(), x)
    except Exception as error:
        reason = " ".join(str(error).split()).rstrip(".")
        raise InputError(
            f"The {what} raised {type(error).__name__}: {reason}. It gets y as a NumPy vector of any "
            f"length and {x} as a cvxpy vector. Use cvxpy's functions on {x}, and no other data by row."
        ) from error
    if not isinstance(stated, cp.Expression) or not stated.variables():
        raise InputError(f"The {what} does not depend on {x}. Return a cvxpy expression in {x}.")
    if strangers := [leaf for leaf in stated.variables() + stated.parameters() if leaf is not x]:
        raise InputError(
            f"The {what} has a variable or parameter of its own, {strangers[0].name()}. "
            f"Use only y, {x} and numbers."
        )
    if stated.shape != x.shape:
        raise InputError(
            f"The {what} is not elementwise: {len(y)} rows gave the shape {stated.shape}. {ELEMENTWISE}"
        )
    if not stated.is_convex() or stated.is_complex():
        raise InputError(
            f"The {what} is not convex in {x} by cvxpy's rules, which call it {stated.curvature.lower()}. "
            "If it is convex for these y, rewrite it with cvxpy's atoms, such as cp.logistic or cp.huber."
        )
    return stated


def require_elementwise(formula: Formula, whole: Curve) -> None:
    """A row's value must not change when the other rows are reordered or left out."""
    order = np.random.default_rng(0).permutation(len(whole.y))
    for rows in (np.roll(np.arange(len(order)), 1), order[: max(2, len(order) // 2)], order[-2:]):
        part = Curve(formula, whole.y[rows], whole.what)
        for x in whole.samples(6):
            error = 4 * whole.error(x)[rows]
            if not np.isclose(
                part.value(x[rows]), whole.value(x)[rows], 1e-12, np.where(error < np.inf, error, 0)
            ).all():
                raise InputError(
                    f"The {whole.what} is not elementwise: one row's value depends on other rows. "
                    f"{ELEMENTWISE} Compute any statistic of y beforehand."
                )
