"""Follow the SVM's multipliers from C = 0, one linear piece at a time.

In terms of b = y alpha, the box is C lower <= b <= C upper. With pull = y - K b, a row that can rise needs
pull <= w0, and one that can fall needs pull >= w0. A piece ends when a free row meets its bound, or a held
row meets the margin. If no row is free, w0 has a whole interval, and the piece ends when that closes.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dualforms._core.types import EPS, Array
from dualforms.paths.direction import NOISE, direction


class Piece(NamedTuple):
    """b + (C - start) d, from `start` to `stop`. `side` is -1 at the lower bound, 1 at the upper, else 0."""

    start: float
    stop: float
    b: Array
    d: Array
    side: Array


class Tracer:
    def __init__(self, K: Array, y: Array, weights: Array, offset: bool) -> None:
        self.K, self.y, self.weights, self.offset = K, y, weights, offset
        self.lower, self.upper = np.minimum(y * weights, 0), np.maximum(y * weights, 0)
        self.norms = np.sqrt(np.abs(np.diagonal(K)))

    def pieces(self) -> Iterator[Piece]:
        """The pieces in order. The last one has no end, unless rounding stopped the tracing."""
        C, b, pull = 0.0, np.zeros(len(self.y)), self.y
        d, tied = self._first_rates()
        least, most = self.lower, self.upper
        for _ in range(1000 + 200 * len(b)):
            if (rates := self._rates(d, least, most, tied)) is None:
                return
            d, side = rates, (rates == most).astype(np.int8) - (rates == least)
            reaches = self._to_bounds(C, b, d, side)
            t = min(reaches.min(), self._to_margin(pull, d, side, tied))
            if 0 < 1e6 * C < t < math.inf and t * EPS * self._sizes(np.abs(d) + np.abs(b) / C).max() > 1e-7:
                t = math.inf  # so slow an approach cannot be told from none
            yield Piece(C, C + t, b, d, side)
            if math.isinf(t):
                return
            C, b, was_free = C + t, b + t * d, side == 0
            side = np.where(reaches <= t * (1 + 1e-12), np.where(d > self.upper, 1, -1), side)
            b = np.where(side > 0, C * self.upper, np.where(side < 0, C * self.lower, b))
            pull = self.y - self.K @ b
            tied = was_free | self._on_margin(pull, b, side, was_free)
            least, most = np.where(side < 0, self.lower, -np.inf), np.where(side > 0, self.upper, np.inf)
            d = np.where(side > 0, self.upper, np.where(side < 0, self.lower, b / C))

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
        rows, others = np.flatnonzero(tied), np.where(tied, 0.0, d)
        K, least, most = self.K[rows], least[rows], most[rows]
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

    def _to_margin(self, pull: Array, d: Array, side: Array, tied: Array) -> float:
        """How much further C must rise for the first held row to meet the margin."""
        rate, free = -(self.K @ d), side == 0
        if self.offset and not free.any():
            rises, falls = side < 0, side > 0
            slack, speed = pull[falls] - pull[rises, None], rate[rises, None] - rate[falls]
            watched = ~(tied[falls] & tied[rises, None])
        else:
            w0, drift = (pull[free].mean(), rate[free].mean()) if self.offset else (0.0, 0.0)
            slack, speed, watched = side * (pull - w0), side * (drift - rate), ~tied
        watched &= speed > NOISE * self._sizes(d).max()
        return max(float((slack[watched] / speed[watched]).min(initial=np.inf)), 0.0)

    def _on_margin(self, pull: Array, b: Array, side: Array, was_free: Array) -> Array:
        w0, noise = 0.0, NOISE * (1 + self._sizes(b))
        if self.offset:
            ends = [np.argmax(np.where(side > 0, -np.inf, pull)), np.argmin(np.where(side < 0, np.inf, pull))]
            anchors = was_free if was_free.any() else ends
            w0, noise = pull[anchors].mean(), noise + noise[anchors].mean()
        return np.asarray(side * (pull - w0) <= noise)
