"""The exact finish: given which multipliers are at their bounds, the optimum solves a linear system.

A weight whose own multiplier is free is exactly zero, and leaves the system. Where the solution breaks a
bound or a sign, the guess is corrected and the system solved again: a primal-dual active-set method.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from dualforms._core.types import EPS, Array
from dualforms.solvers.selecting.quadratic import Point, Quadratic
from dualforms.solvers.selecting.system import factored

# A residual within this many roundings of its terms is zero, and so is a violation.
ROUNDINGS = 256
# Refinement ends sooner, as soon as it stops gaining this factor a step.
MOST_REFINEMENTS = 20
LEAST_GAIN = 1.5
# A row on a kink is held there by a curvature this many times the penalty's,
STIFFNESS = 1e5
# but within these multiples of an ordinary b for each unit of f. More would turn f's rounding into b's.
SOFTEST = 1e2
STIFFEST = 1e8


def finish(model: Quadratic, point: Point, x: Array, rounds: int, stop: Callable[[], bool]) -> Point | None:
    """The optimum, or None if `rounds` guesses do not find it. The first guess is the bounds that x is on."""
    terms = model.terms
    w = point.w
    w0 = point.w0
    free = (terms.lower < x) & (x < terms.upper)
    for _ in range(rounds):
        if stop() or (found := _on_face(model, w, w0, x, free)) is None:
            return None
        w, w0, x = found
        gradient = model.gradient(w, w0, x)
        in_gradient, in_weights, in_offset = _roundings(model, w, w0, x)
        inward = np.where(x <= terms.lower, gradient, -gradient)
        released = ~free & (inward > ROUNDINGS * in_gradient)
        inside = np.clip(x, terms.lower, terms.upper)
        in_x = np.append(np.full(model.n, in_offset / model.n), in_weights)[terms.entry]
        caught = np.abs(x - inside) > ROUNDINGS * in_x
        x = inside
        if not (released.any() or caught.any()):
            # On the verge of being chosen, a weight comes out as rounding.
            own = terms.entry >= model.n
            w[terms.entry[own & (inward > -in_gradient)] - model.n] = 0.0
            return Point(w, w0, model.summed(x)[: model.n])
        free = (free | released) & ~caught
    return None


def _on_face(
    model: Quadratic, w: Array, w0: float, x: Array, free: Array
) -> tuple[Array, float, Array] | None:
    """w, w0 and x that meet stationarity, with no gradient in any free x. None if there are none."""
    terms = model.terms
    own = terms.entry >= model.n
    zeros = terms.entry[free & own] - model.n
    chosen = np.setdiff1d(np.arange(len(w)), zeros, assume_unique=True)
    w = w.copy()
    w[zeros] = 0.0
    moving = free & ~own
    W = np.zeros(len(x))
    W[moving] = np.where(terms.ridge > 0, 1 / terms.ridge, _stiffness(model, x[~own], chosen))[moving]
    by_row = model.summed(W)[: model.n]
    system = factored(model.Zt[chosen], by_row, model.D[chosen], model.offset)
    best = None
    least = math.inf
    for count in range(MOST_REFINEMENTS):
        gradient = model.gradient(w, w0, x)
        r, r0 = model.stationarity(w, x)
        in_gradient, in_weights, in_offset = _roundings(model, w, w0, x)
        ratios = [(gradient / in_gradient)[moving], (r / in_weights)[chosen], np.array([r0 / in_offset])]
        error = float(np.abs(np.concatenate(ratios)).max())
        if not error * LEAST_GAIN < least:
            break
        settled = x.copy()
        settled[free & own] -= r[zeros]
        best = (w.copy(), w0, settled)
        if error <= 1:
            return best
        # The first step is a leap, whose own rounding may well be more than the error that it started from.
        least = error if count or error <= ROUNDINGS else np.finfo(float).max
        g = model.summed(W * gradient)[: model.n] / np.where(by_row > 0, by_row, 1.0)
        dw, dw0, df = system.solve(g, r[chosen], r0)
        w[chosen] += dw
        w0 += dw0
        x = x + W * (gradient - np.append(df, 0 * w)[terms.entry])
    return best if least <= ROUNDINGS else None


def _stiffness(model: Quadratic, b: Array, chosen: Array) -> float:
    """The curvature that stands in for a kink's. Refinement then removes what it lets f miss by."""
    ordinary = (float(np.abs(b).sum()) / max(int(np.count_nonzero(b)), 1) or 1.0) / model.unit
    squares = model.lengths[chosen] ** 2 / model.n
    curved = float((model.D[chosen] / np.where(squares > 0, squares, np.inf)).max(initial=0))
    return min(max(STIFFNESS * curved, SOFTEST * ordinary), STIFFEST * ordinary)


def _roundings(model: Quadratic, w: Array, w0: float, x: Array) -> tuple[Array, Array, float]:
    """About one rounding of each term's gradient, and of stationarity in w and in w0."""
    terms = model.terms
    tiny = np.finfo(float).tiny
    b = model.summed(x)[: model.n]
    typical = model.lengths / math.sqrt(model.n)
    f = float(typical @ np.abs(w)) + abs(w0) + EPS * model.unit
    values = np.append(np.full(model.n, f), f / np.where(typical > 0, typical, 1.0))
    gradient = np.abs(terms.target) + values[terms.entry] + terms.ridge * np.abs(x)
    weights = model.lengths * np.linalg.norm(b) + model.kink + np.abs(model.q) + model.D * np.abs(w)
    return EPS * gradient, EPS * weights + tiny, EPS * float(np.abs(b).sum()) + tiny
