"""The subsequence kernel in balls.

An occurrence from position `first` to `last` weighs decay^last decay^-first. So the sums over prefixes
carry only the second factor, and need no decaying from one position to the next.
"""

from __future__ import annotations

import math
from collections import defaultdict
from typing import Any

import numpy as np
from flint import arb

from dualforms._core.balls import ONE, ZERO, SparseBalls, zeros
from dualforms._core.types import Array, Rows

# A list of features longer than this takes too much memory, whatever it would save.
MOST_FEATURES = 20_000


def subsequence_block(A: Rows, B: Rows, length: int, decay: float) -> Array:
    """K(a, b) for every pair, through the features where they are few, and else pair by pair."""
    longest = max(map(len, [*A, *B]))
    if length > longest:
        return zeros(len(A), len(B))
    powers = np.cumprod(np.array([ONE] + [arb(decay)] * longest, dtype=object))
    symbols = len({symbol for x in [*A, *B] for symbol in x})
    most = min(symbols**length, math.comb(longest, min(length, longest // 2)))
    if most > min(MOST_FEATURES, length * longest**2):
        return np.array([[_pair(a, b, length, powers) for b in B] for a in A], dtype=object)
    columns: dict[tuple[Any, ...], int] = {}
    return _feature_matrix(A, length, powers, columns).inner(_feature_matrix(B, length, powers, columns))


def _feature_matrix(X: Rows, length: int, powers: Array, columns: dict[tuple[Any, ...], int]) -> SparseBalls:
    """`columns` numbers the subsequences, and grows as new ones are met."""
    maps = [_features(x, length, powers) for x in X]
    rows = np.repeat(np.arange(len(X)), [len(found) for found in maps])
    places = np.array([columns.setdefault(u, len(columns)) for found in maps for u in found], dtype=np.intp)
    values = np.array([weight for found in maps for weight in found.values()], dtype=object)
    return SparseBalls(rows, places, values, (len(X), len(columns)))


def _features(x: Any, length: int, powers: Array) -> dict[tuple[Any, ...], arb]:
    """Each subsequence of x, with the sum of decay^span over its occurrences."""
    sums: list[dict[tuple[Any, ...], arb]] = [defaultdict(arb) for _ in range(length + 1)]
    for position, symbol in enumerate(x):
        sums[0][()] = 1 / powers[position]
        for k in range(length, 0, -1):  # the longest first, so that no position is used twice
            closing = powers[position] if k == length else ONE
            for prefix, weight in sums[k - 1].items():
                sums[k][(*prefix, symbol)] += weight * closing
    return sums[length]


def _pair(x: Any, z: Any, length: int, powers: Array) -> Any:
    if min(len(x), len(z)) < length:
        return ZERO
    i, j = np.nonzero([[a == b for b in z] for a in x])
    weights = powers[i] * powers[j]
    ending = 1 / weights  # of the common subsequences that end at each match
    for _ in range(length - 1):
        table = zeros(len(x) + 1, len(z) + 1)
        table[i + 1, j + 1] = ending
        ending = table.cumsum(axis=0).cumsum(axis=1)[i, j]
    return sum(ending * weights, ZERO)
