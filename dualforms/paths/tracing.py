"""Follow the SVM's multipliers from C = 0, one linear piece at a time.

In terms of b = y alpha, the box is C lower <= b <= C upper, and the dual's gradient is y - K b. A row that
can rise needs gradient <= w0, and one that can fall needs gradient >= w0. A piece ends when a free row meets
its bound, or a held row meets the margin. If no row is free, w0 has a whole interval, and the piece ends
when that closes.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dualforms._core.types import EPS, Array
from dualforms.paths.direction import NOISE, direction

# Paths have a few pieces a row. This many, plus the second for each row, mean that rounding is cycling.
SPARE_PIECES = 1000
PIECES_PER_ROW = 200
# An event this many times further off than C, by when rounding has moved the margins by the second, is noise.
REMOTE = 1e6
MARGIN_ERROR = 1e-7
# Rows that meet their bounds within this relative distance of each other do so together.
TIED = 1e-12


class Piece(NamedTuple):
    """b + (C - start) d, from `start` to `stop`. `side` is -1 at the lower bound, 1 at the upper, else 0."""

    start: float
    stop: float
    b: Array
    d: Array
    side: Array


class Tracer:
    """Nothing here is trusted: each piece is certified before it is kept."""

    def __init__(self, K: Array, y: Array, weights: Array, offset: bool) -> None:
        self.K = K
        self.y = y
        self.weights = weights
        self.offset = offset
        self.lower = np.minimum(y * weights, 0)
        self.upper = np.maximum(y * weights, 0)
        self.norms = np.sqrt(np.abs(np.diagonal(K)))

    def pieces(self) -> Iterator[Piece]:
        """The pieces in order. The last one has no end, unless rounding stopped the tracing."""
        C = 0.0
        b = np.zeros(len(self.y))
        gradient = self.y
        d, tied = self._first_rates()
        least = self.lower
        most = self.upper
        for _ in range(SPARE_PIECES + PIECES_PER_ROW * len(b)):
            if (rates := self._rates(d, least, most, tied)) is None:
                return
            d = rates
            side = (d == most).astype(np.int8) - (d == least)
            reaches = self._to_bounds(C, b, d, side)
            t = min(reaches.min(), self._to_margin(gradient, d, side, tied))
            if self._is_noise(t, C, b, d):
                t = math.inf
            yield Piece(C, C + t, b, d, side)
            if math.isinf(t):
                return
            C += t
            b = b + t * d
            was_free = side == 0
            side = np.where(reaches <= t * (1 + TIED), np.where(d > self.upper, 1, -1), side)
            b = np.where(side > 0, C * self.upper, np.where(side < 0, C * self.lower, b))
            gradient = self.y - self.K @ b
            tied = was_free | self._on_margin(gradient, b, side, was_free)
            # The next rates: a row at a bound may follow it or move inward. Scaling b with C is feasible.
            least = np.where(side < 0, self.lower, -np.inf)
            most = np.where(side > 0, self.upper, np.inf)
            d = np.where(side > 0, self.upper, np.where(side < 0, self.lower, b / C))

    def _is_noise(self, t: float, C: float, b: Array, d: Array) -> bool:
        """Whether an event t further on is approached so slowly that this cannot be told from never."""
        if not 0 < REMOTE * C < t < math.inf:
            return False
        return bool(t * EPS * self._sizes(np.abs(d) + np.abs(b) / C).max() > MARGIN_ERROR)

    def _sizes(self, x: Array) -> Array:
        """A bound on |K| |x|."""
        return np.asarray(self.norms * (self.norms @ np.abs(x)))

    def _first_rates(self) -> tuple[Array, Array]:
        """Near C = 0 the lighter class is at its cap, and the heavier shares the same total on the margin."""
        d = self.y * self.weights
        excess = math.fsum(d) if self.offset else 0.0
        heavier = (self.y * excess > 0) & (abs(excess) > NOISE * self.weights.sum())
        weights = self.weights[heavier]
        d[heavier] = self.y[heavier] * np.clip(np.cumsum(weights) - abs(excess), 0, weights)
        return d, heavier

    def _rates(self, d: Array, least: Array, most: Array, tied: Array) -> Array | None:
        """The rates of the next piece, from a feasible d. Only the rows `tied` on the margin can differ."""
        rows = np.flatnonzero(tied)
        others = np.where(tied, 0.0, d)
        K = self.K[rows]
        least = least[rows]
        most = most[rows]
        held = np.column_stack([K @ others, self._sizes(others)[rows]])
        found = direction(K[:, rows], held, d[rows], least, most, -math.fsum(others) if self.offset else None)
        if found is None:
            return None
        near = NOISE * (np.abs(found).sum() + np.abs(d).sum())
        others[rows] = np.where(found - least <= near, least, np.where(most - found <= near, most, found))
        return others

    def _to_bounds(self, C: float, b: Array, d: Array, side: Array) -> Array:
        """How much further C must rise for each free row to meet a bound."""
        bound = np.where(d > self.upper, self.upper, self.lower)
        closing = (side == 0) & (np.maximum(d - self.upper, self.lower - d) > NOISE * np.abs(d).sum())
        return np.asarray(
            np.divide(C * bound - b, d - bound, out=np.full(len(b), np.inf), where=closing).clip(0)
        )

    def _to_margin(self, gradient: Array, d: Array, side: Array, tied: Array) -> float:
        """How much further C must rise for the first held row to meet the margin."""
        rate = -(self.K @ d)
        free = side == 0
        if self.offset and not free.any():
            rises = side < 0
            falls = side > 0
            slack = gradient[falls] - gradient[rises, None]
            speed = rate[rises, None] - rate[falls]
            watched = ~(tied[falls] & tied[rises, None])
        else:
            w0, drift = (gradient[free].mean(), rate[free].mean()) if self.offset else (0.0, 0.0)
            slack = side * (gradient - w0)
            speed = side * (drift - rate)
            watched = ~tied
        watched &= speed > NOISE * self._sizes(d).max()
        return max(float((slack[watched] / speed[watched]).min(initial=np.inf)), 0.0)

    def _on_margin(self, gradient: Array, b: Array, side: Array, was_free: Array) -> Array:
        """Which rows have gradient = w0, to rounding."""
        w0 = 0.0
        noise = NOISE * (1 + self._sizes(b))
        if self.offset:
            ends = [
                np.argmax(np.where(side > 0, -np.inf, gradient)),
                np.argmin(np.where(side < 0, np.inf, gradient)),
            ]
            anchors = was_free if was_free.any() else ends
            w0 = gradient[anchors].mean()
            noise = noise + noise[anchors].mean()
        return np.asarray(side * (gradient - w0) <= noise)
