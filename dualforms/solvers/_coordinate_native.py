"""Dual coordinate descent over explicit features, as in Hsieh and others (2008), for a rough answer.

It keeps w = Phi'b, so a step costs one row. The constraint sum b = 0 is only charged for, by an augmented
Lagrangian: the offset is w0 + charge sum b.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from dualforms._core.jit import compiled
from dualforms._core.types import Array, Indices


class Features(NamedTuple):
    """Rows in compressed form. With no `columns`, each row holds every column."""

    starts: Array
    columns: Array
    values: Array


@compiled("reassoc", "contract")
def sweep(
    Phi: Features,
    table: Array,
    order: Indices,
    w: Array,
    offset: float,
    charge: float,
    epsilon: float,
    settled: float,
) -> tuple[int, float, float]:
    """One step for each row in `order`. A row of `table` is b, its bounds, its target and K_ii + charge.

    Rows at a bound with more slack than `settled` leave `order`. Returns how many stay, the change in sum b,
    and the root mean square of the violations.
    """
    starts, columns, values = Phi
    kept = moves = 0
    gained = squares = 0.0
    for i in order:
        first = starts[i]
        last = starts[i + 1]
        f = offset + charge * gained
        if len(columns):
            for k in range(first, last):
                f += values[k] * w[columns[k]]
        else:
            for k in range(first, last):
                f += values[k] * w[k - first]
        b = table[i, 0]
        slope = table[i, 3] - f
        rising = slope - (epsilon if b >= 0 else -epsilon) if b < table[i, 2] else -np.inf
        falling = (epsilon if b > 0 else -epsilon) - slope if b > table[i, 1] else -np.inf
        violation = max(rising, falling)
        if violation < -settled:
            continue
        order[kept] = i
        kept += 1
        if not violation > 0:
            continue
        moves += 1
        squares += violation * violation
        moved = b + slope / table[i, 4]
        moved = np.sign(moved) * max(abs(moved) - epsilon / table[i, 4], 0.0)
        table[i, 0] = min(max(moved, table[i, 1]), table[i, 2])
        step = table[i, 0] - b
        gained += step
        if len(columns):
            for k in range(first, last):
                w[columns[k]] += step * values[k]
        else:
            for k in range(first, last):
                w[k - first] += step * values[k]
    return kept, gained, np.sqrt(squares / max(moves, 1))
