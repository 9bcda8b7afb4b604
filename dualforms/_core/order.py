"""Order statistics on the paths that run once for every small problem."""

from __future__ import annotations

import math

import numpy as np

from dualforms._core.types import Array

# Up to this many entries, NumPy's vectorised sort is quicker than a partition at three places.
SORTED = 2**16


def median(x: Array) -> float:
    """`np.median` of a vector that is not empty, without the fixed cost that is most of it on short ones."""
    low = (len(x) - 1) // 2
    high = len(x) // 2
    ordered = np.sort(x) if len(x) <= SORTED else np.partition(x, (low, high, -1))
    if math.isnan(ordered[-1]):
        return math.nan
    return float(ordered[low]) if low == high else (float(ordered[low]) + float(ordered[high])) / 2


def clipped(x: Array, lower: Array, upper: Array) -> Array:
    """`np.clip`, at a third of its fixed cost."""
    return np.asarray(np.minimum(np.maximum(x, lower), upper))


def column_medians(A: Array) -> Array:
    """`np.median(A, axis=0)` of finite entries. Sorting contiguous rows is several times faster."""
    ordered = A.T.copy()
    ordered.sort(axis=1)
    return np.asarray((ordered[:, (len(A) - 1) // 2] + ordered[:, len(A) // 2]) / 2)
