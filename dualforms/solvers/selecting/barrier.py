"""Mehrotra's interior-point method for a `Quadratic`. It takes about as many steps however that is scaled.

Each finite bound on an x has a slack s >= 0 and a multiplier z >= 0, and the method follows s z = mu towards
zero. Once it is plain which of each pair vanishes, the exact finish takes over.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dualforms._core.types import EPS, Array
from dualforms.solvers.selecting.face import finish
from dualforms.solvers.selecting.quadratic import Point, Quadratic
from dualforms.solvers.selecting.system import OverFeatures, OverRows, factored

# A step goes this share of the way to the nearest bound.
TO_BOUNDARY = 0.995
MOST_STEPS = 150
# The finish is tried from this relative gap on, whenever the guess has held for a step or the gap has fallen
# by this factor since the last try.
NEAR = 1e-5
RETRY = 1e-3
FINISH_ROUNDS = 4


class _Step(NamedTuple):
    w: Array
    w0: float
    x: Array
    s: Array
    z: Array


def by_barrier(model: Quadratic, w0: float, stop: Callable[[], bool]) -> tuple[Point, bool]:
    """The optimum and True, or else the best iterate and False."""
    path = _Path(model, w0)
    best = path.snapped()
    least = math.inf
    tried = path.active
    retry = NEAR * RETRY
    for _ in range(MOST_STEPS if len(path.s) else 0):
        before = path.active
        if stop() or not path.advance():
            break
        gap = path.relative_gap()
        error = gap + path.infeasibility()
        if error < least or gap > NEAR:
            least = error
            best = path.snapped()
        steady = gap <= NEAR and np.array_equal(before, path.active) and not np.array_equal(before, tried)
        if steady or gap <= retry:
            tried = path.active
            retry = gap * RETRY
            if found := finish(model, *path.snapped(), FINISH_ROUNDS, stop):
                return found, True
        if gap <= EPS or (gap <= NEAR and error * RETRY**2 > least):  # rounding has taken over
            break
    found = finish(model, *best, FINISH_ROUNDS, stop)
    return found or best[0], found is not None


class _Path:
    def __init__(self, model: Quadratic, w0: float) -> None:
        self.model = model
        terms = model.terms
        # Constraint k bounds x[bounded[k]], from below if its sign is 1.
        below = np.flatnonzero(np.isfinite(terms.lower))
        above = np.flatnonzero(np.isfinite(terms.upper))
        self.bounded = np.concatenate([below, above])
        self.sign = np.repeat([1.0, -1.0], [len(below), len(above)])
        self.bound = np.concatenate([terms.lower[below], terms.upper[above]])
        self.active = np.zeros(len(self.bounded), dtype=bool)
        self.w = np.zeros(len(model.D))
        self.w0 = w0
        self._start()

    def _start(self) -> None:
        """w = 0, the middle of each box, and every s z about the same."""
        terms = self.model.terms
        residual = self.model.gradient(self.w, self.w0, np.zeros(len(terms.ridge)))
        # A box is closed, for this purpose, at the x that a unit of f calls for.
        reach = self.model.unit / terms.ridge
        low = np.maximum(terms.lower, -reach)
        high = np.minimum(terms.upper, reach)
        self.x = (low + high) / 2
        self.s = self.sign * (self.x[self.bounded] - self.bound)
        losses = ((high - low) / 2 * (np.abs(residual) + self.model.unit))[terms.entry < self.model.n]
        mu = losses.sum() / max(len(self.s), 1)
        self.z = np.maximum(-self.sign * residual[self.bounded], 0) + mu / self.s

    def relative_gap(self) -> float:
        """Against the penalty and, since that may vanish, a little of what the rows would gain by a unit."""
        model = self.model
        penalty = np.abs(self.w) @ (model.kink + model.D * np.abs(self.w))
        rows = np.abs(self.x[model.terms.entry < model.n]).mean() * model.unit
        return float(self.s @ self.z / (penalty + rows))

    def infeasibility(self) -> float:
        """The residual of stationarity, against the penalty's slopes."""
        model = self.model
        slope = model.kink + float(np.abs(model.D * self.w + model.q).max(initial=0))
        return float(np.abs(model.stationarity(self.w, self.x)[0]).max(initial=0)) / (slope or 1.0)

    def advance(self) -> bool:
        """One predictor and corrector. Returns False if rounding leaves no step to take."""
        model = self.model
        W = 1 / (model.terms.ridge + self._by_term(self.z / self.s))
        by_row, own = np.split(model.summed(W), [model.n])
        try:
            system = factored(model.Zt, by_row, model.D + own, model.offset)
        except np.linalg.LinAlgError:
            return False
        towards = self._stepper(system, W, by_row)
        predictor = towards(np.zeros(len(self.s)))
        t = min(self._longest(predictor), 1.0)
        mu = float(self.s @ self.z) / len(self.s)
        predicted = float((self.s + t * predictor.s) @ (self.z + t * predictor.z)) / len(self.s)
        step = towards(mu * (predicted / mu) ** 3 - t * predictor.s * predictor.z)
        t = min(TO_BOUNDARY * self._longest(step), 1.0)
        if not (t > 0 and all(np.isfinite(part).all() for part in step)):
            return False
        # Of each s and z one vanishes. It is the one that shrinks faster, whatever their units (Tapia).
        self.active = step.s / self.s < step.z / self.z
        self.w = self.w + t * step.w
        self.w0 += t * step.w0
        self.x = self.x + t * step.x
        self.s = self.s + t * step.s
        self.z = self.z + t * step.z
        return True

    def _stepper(self, system: OverFeatures | OverRows, W: Array, by_row: Array) -> Callable[[Array], _Step]:
        """From the wanted s z to the Newton step towards them."""
        model = self.model
        plain = model.gradient(self.w, self.w0, self.x)
        r, r0 = model.stationarity(self.w, self.x)

        def towards(products: Array) -> _Step:
            gradient = plain + self._by_term(self.sign * products / self.s)
            rows, own = np.split(model.summed(W * gradient), [model.n])
            dw, dw0, df = system.solve(rows / np.where(by_row > 0, by_row, 1.0), r + own, r0)
            dx = W * (gradient - np.append(df, dw)[model.terms.entry])
            ds = self.sign * dx[self.bounded]
            return _Step(dw, dw0, dx, ds, (products - self.z * ds) / self.s - self.z)

        return towards

    def _longest(self, step: _Step) -> float:
        """The step length at which the first s or z reaches zero."""
        fastest = max((-step.s / self.s).max(), (-step.z / self.z).max())
        return float(1 / fastest) if fastest > 0 else np.inf

    def _by_term(self, values: Array) -> Array:
        return np.bincount(self.bounded, values, len(self.x))

    def snapped(self) -> tuple[Point, Array]:
        """The iterate, and its x with each that belongs on a bound put there, and no other."""
        terms = self.model.terms
        x = np.clip(self.x, np.nextafter(terms.lower, np.inf), np.nextafter(terms.upper, -np.inf))
        b = self.model.summed(x)[: self.model.n]
        x[self.bounded[self.active]] = self.bound[self.active]
        return Point(self.w, self.w0, b), x
