"""Mehrotra's interior-point method for a box dual with kinks, in orthonormal coordinates.

The unknowns x are the multipliers b or, where there is a tube, their positive and negative parts. Each finite
bound on one is a constraint, with a slack s >= 0 and a multiplier z >= 0, which is how far f is from the
kink. The method follows s z = mu towards zero, while it solves

    Q'b = M'M u,      target - f + (z of the lower bound) - (z of the upper) = 0,      f = Q u.

Unlike SMO and the active-set method, it takes about as many steps however the problem is scaled.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from dualforms._core.types import Array
from dualforms.gram.orthogonal import OrthogonalFactor
from dualforms.problem.box import BoxDual

# A step goes this share of the way to the nearest bound.
TO_BOUNDARY = 0.995


class _Step(NamedTuple):
    u: Array
    x: Array
    s: Array
    z: Array


class InteriorPoint:
    def __init__(self, factor: OrthogonalFactor, dual: BoxDual) -> None:
        self.factor = factor
        self.dual = dual
        self.row, self.target, self.lower, self.upper = _unknowns(dual)
        # Constraint k bounds x[bounded[k]], from below if its sign is 1.
        below = np.flatnonzero(np.isfinite(self.lower))
        above = np.flatnonzero(np.isfinite(self.upper))
        self.bounded = np.concatenate([below, above])
        self.sign = np.repeat([1.0, -1.0], [len(below), len(above)])
        self.bound = np.concatenate([self.lower[below], self.upper[above]])
        self.active = np.zeros(len(self.bounded), dtype=bool)
        self.W = np.zeros(len(self.row))  # the curvature that the barrier gives each unknown's row
        self._start()

    def _start(self) -> None:
        """The middle of the box, f constant, and every z as large as the largest residual."""
        # An open box is closed, for this purpose, at the b that would move the weakest direction by a unit.
        reach = self.dual.unit * (np.abs(self.factor.M).max(initial=0) ** 2 or 1.0)
        low = np.where(np.isfinite(self.lower), self.lower, np.minimum(self.upper, 0) - reach)
        high = np.where(np.isfinite(self.upper), self.upper, np.maximum(self.lower, 0) + reach)
        self.x = (low + high) / 2
        self.s = self.sign * (self.x[self.bounded] - self.bound)
        level = float(np.median(self.target)) if self.dual.offset else 0.0
        self.u = level * self.factor.Q.sum(axis=0)
        self.u[self.factor.first :] = 0
        residual = (self.target - level)[self.bounded]
        self.z = np.maximum(-self.sign * residual, 0) + np.abs(residual).mean() + self.dual.unit

    @property
    def b(self) -> Array:
        return self._by_row(self.x)

    @property
    def mu(self) -> float:
        return float(self.s @ self.z) / len(self.s)

    def advance(self) -> bool:
        """One predictor and corrector. Returns False if rounding leaves no step to take."""
        self.W = 1 / self._by_unknown(self.z / self.s)
        root = self.factor.root(self._by_row(self.W))
        predictor = self._step(root, np.zeros(len(self.s)))
        t = min(self._longest(predictor), 1.0)
        predicted = float((self.s + t * predictor.s) @ (self.z + t * predictor.z)) / len(self.s)
        goal = self.mu * (predicted / self.mu) ** 3
        step = self._step(root, goal - t * predictor.s * predictor.z)
        t = min(TO_BOUNDARY * self._longest(step), 1.0)
        if not (t > 0 and all(np.isfinite(part).all() for part in step)):
            return False
        # Of each s and z one vanishes. It is the one that shrinks faster, whatever their units (Tapia).
        self.active = step.s / self.s < step.z / self.z
        self.u = self.u + t * step.u
        self.x = self.x + t * step.x
        self.s = self.s + t * step.s
        self.z = self.z + t * step.z
        return True

    def _step(self, root: Array, products: Array) -> _Step:
        """The Newton step towards s z = `products`."""
        Q = self.factor.Q
        gradient = self.target - (Q @ self.u)[self.row] + self._by_unknown(self.sign * products / self.s)
        du = self.factor.solve(
            root, self.factor.stationarity(self.u, self._by_row(self.x + self.W * gradient))
        )
        dx = self.W * (gradient - (Q @ du)[self.row])
        ds = self.sign * dx[self.bounded]
        return _Step(du, dx, ds, (products - self.z * ds) / self.s - self.z)

    def _longest(self, step: _Step) -> float:
        """The step length at which the first s or z reaches zero."""
        fastest = max((-step.s / self.s).max(), (-step.z / self.z).max())
        return float(1 / fastest) if fastest > 0 else np.inf

    def on_bounds(self) -> Array:
        """b with exact zeros and caps."""
        return self._by_row(self._snapped())

    def on_kinks(self, clearances: Iterable[float]) -> Iterator[Array]:
        """For each clearance, the optimal u with the free rows that far from their kinks, towards less loss.

        The other rows keep their multipliers at the bounds, so nothing of the barrier is left.
        """
        x = self._snapped()
        W = self.W.copy()  # so large on the free rows as to hold them where they are put
        W[self.bounded[self.active]] = 0
        root = self.factor.root(self._by_row(W))
        for clearance in clearances:
            wanted = self.target + clearance * np.sign(x)
            u = self.u
            for _ in range(2):  # the second step mends the rounding of the first
                b = self._by_row(x + W * (wanted - (self.factor.Q @ u)[self.row]))
                u = u + self.factor.solve(root, self.factor.stationarity(u, b))
            yield u

    def _snapped(self) -> Array:
        x: Array = self.x.copy()
        x[self.bounded[self.active]] = self.bound[self.active]
        return x

    def _by_row(self, values: Array) -> Array:
        return np.bincount(self.row, values, len(self.dual.target))

    def _by_unknown(self, values: Array) -> Array:
        return np.bincount(self.bounded, values, len(self.row))


def _unknowns(dual: BoxDual) -> tuple[Array, Array, Array, Array]:
    """Each unknown's row, linear coefficient and bounds."""
    row = np.arange(len(dual.target))
    target = dual.target
    lower = dual.lower
    upper = dual.upper
    if dual.epsilon:
        zero = np.zeros(len(row))
        row = np.tile(row, 2)
        target = np.concatenate([target - dual.epsilon, target + dual.epsilon])
        lower = np.concatenate([zero, lower])
        upper = np.concatenate([upper, zero])
    moves = lower < upper
    return row[moves], target[moves], lower[moves], upper[moves]
