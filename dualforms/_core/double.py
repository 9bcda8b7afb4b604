"""Numbers held as the sum of two floats, which gives every platform the same extra digits.

Only IEEE addition and multiplication are used. The bounds hold barring underflow, and overflow gives NaN.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from functools import cache
from typing import Any

import numpy as np

from dualforms._core.types import Array

# What one operation here may be off by, relative to the sizes of its operands. `exp` is the least accurate.
DOUBLE_EPS = 2.0**-68
# Temporaries of this many entries stay in the processor's cache.
CACHED_ENTRIES = 2**15
# Dekker's constant, which splits a float into halves whose products are exact.
_SPLITTER = 2.0**27 + 1
# exp is tabulated at multiples of 1 / _STEPS, and is 0 in float64 below -_UNDERFLOW.
_STEPS = 2048
_UNDERFLOW = 746


def two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """a + b rounded, and exactly what the rounding lost."""
    total = a + b
    of_b = total - a
    return total, (a - (total - of_b)) + (b - of_b)


def two_product(a: Any, b: Any) -> tuple[Any, Any]:
    """a b rounded, and exactly what the rounding lost."""
    a_high, a_low = _halves(a)
    b_high, b_low = _halves(b)
    product = a * b
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


def _halves(x: Any) -> tuple[Any, Any]:
    scaled = _SPLITTER * x
    high = scaled - (scaled - x)
    return high, x - high


@dataclass(frozen=True, eq=False)
class Double:
    """The array high + low, where `high` is that sum rounded."""

    high: Array
    low: Array

    __array_ufunc__ = None  # so that an array on the left defers to the operators here

    @classmethod
    def of(cls, x: Any) -> Double:
        if isinstance(x, Double):
            return x
        high = np.asarray(x, dtype=float)
        return cls(high, np.broadcast_to(0.0, high.shape))

    def __add__(self, other: Any) -> Double:
        other = Double.of(other)
        total, lost = two_sum(self.high, other.high)
        return Double(*two_sum(total, lost + (self.low + other.low)))

    def __mul__(self, other: Any) -> Double:
        other = Double.of(other)
        product, lost = two_product(self.high, other.high)
        return Double(*two_sum(product, lost + (self.high * other.low + self.low * other.high)))

    __radd__ = __add__
    __rmul__ = __mul__

    def __getitem__(self, index: Any) -> Double:
        return Double(self.high[index], self.low[index])

    def exp(self) -> Double:
        """exp(x) for x <= 0, as exp(-whole) exp(-step / _STEPS) exp(rest), with the first two from tables."""
        high = np.fmax(self.high, -_UNDERFLOW)
        steps = np.rint(-high * _STEPS)
        rest = high + steps / _STEPS  # exact, and at most 2^-12
        low = np.where(high == self.high, self.low, 0.0)
        curve = rest * rest * (1 / 2 + rest * (1 / 6 + rest * (1 / 24 + rest / 120)))
        series = Double(*two_sum(1.0, rest)) + (curve + low * (1 + rest + curve))
        whole, step = np.divmod(steps.astype(np.intp), _STEPS)
        result: Double = _exp_table(_UNDERFLOW + 1, 1)[whole] * _exp_table(_STEPS, _STEPS)[step] * series
        return result


@cache
def _exp_table(size: int, denominator: int) -> Double:
    """exp(-k / denominator) for each k below `size`."""
    with localcontext(Context(prec=40)):
        ratio = (Decimal(-1) / denominator).exp()
        values = [ratio**k for k in range(size)]
        high = [float(value) for value in values]
        low = [float(value - Decimal(rounded)) for value, rounded in zip(values, high, strict=True)]
    return Double(np.array(high), np.array(low))


def running_sum(x: Array) -> Array:
    """`np.cumsum`, with each partial sum good to about one rounding."""
    sums = np.cumsum(x, axis=0)
    lost = two_sum(sums[:-1], x[1:])[1]
    sums[1:] += np.cumsum(np.where(np.isfinite(lost), lost, 0.0), axis=0)
    return sums


def by_rows(shape: tuple[int, int], rows_of: Callable[[slice], Any]) -> Double:
    """A matrix, from a function that gives any slice of its rows."""
    high = np.empty(shape)
    low = np.empty(shape)
    step = max(1, CACHED_ENTRIES // max(shape[1], 1))
    for start in range(0, shape[0], step):
        rows = slice(start, start + step)
        part = Double.of(rows_of(rows))
        high[rows] = part.high
        low[rows] = part.low
    return Double(high, low)
