"""Bisection over the floats themselves, so that 64 halvings end on two neighbours at any scale."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from dualforms._core.types import Array

# The ends of the real line, as far as a loss is concerned. Squares of it stay finite.
FAR = 1e60
_MAGNITUDE = np.int64(2**63 - 1)


def crossing(beyond: Callable[[Array], Array], low: Array, high: Array) -> tuple[Array, Array]:
    """For each entry, neighbours a <= b with `beyond` false at a and true at b, or else the nearest end."""
    a, b = (_reordered(np.array(end, dtype=np.float64).view(np.int64)) for end in (low, high))
    with np.errstate(all="ignore"):
        for _ in range(64):
            middle = (a >> 1) + (b >> 1) + (a & b & 1)
            found = beyond(_reordered(middle).view(np.float64))
            a = np.where(found, a, middle)
            b = np.where(found, middle, b)
    return _reordered(a).view(np.float64), _reordered(b).view(np.float64)


def _reordered(bits: Array) -> Array:
    """From a float's bits to an integer that sorts as the float does, and back."""
    return np.asarray(bits ^ ((bits >> 63) & _MAGNITUDE))
