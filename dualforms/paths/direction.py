"""How the SVM's multipliers move as C rises from a breakpoint.

The rates d = db/dC solve a smaller problem of the same kind, in which only rows on the margin take part:

    minimise  1/2 d'Kd,   least <= d <= most,   sum d = 0

A row strictly inside its box has no bounds here, and one at a bound may only follow it or move inward.
Solving this, rather than moving one row at a time, is what makes ties harmless.
"""

from __future__ import annotations

import math

import numpy as np

from dualforms._core.types import EPS, Array, Indices

# A rate or a margin within this many eps of the sizes summed for it is rounding.
NOISE = 32 * EPS
# Each row enters and leaves a few times. This many steps, plus the second for each row, mean cycling.
SPARE_STEPS = 50
STEPS_PER_ROW = 20
# A singular block's diagonal is raised by this factor more, until Cholesky succeeds.
JITTER_GROWTH = 30


def direction(
    K: Array, held: Array, d: Array, least: Array, most: Array, total: float | None
) -> Array | None:
    """The optimal rates from a feasible d, or None if rounding defeats the search.

    `held` has two columns: the other rows' share of K d, and the sum of the sizes of those terms. `total`
    is what d must sum to, or None if there is no offset.
    """
    d = d.copy()
    offset = total is not None
    total = total or 0.0
    working = (least < d) & (d < most)
    refused = np.zeros(len(d), dtype=bool)
    for _ in range(SPARE_STEPS + STEPS_PER_ROW * len(d)):
        rows = np.flatnonzero(working)
        if len(rows) > offset:
            fixed = np.where(working, 0.0, d)
            step = _minimum(K, rows, held[rows, 0] + K[rows] @ fixed, total - fixed.sum(), offset) - d[rows]
            ends = np.where(step > 0, most[rows], least[rows])
            room = np.divide(ends - d[rows], step, out=np.full(len(rows), np.inf), where=step != 0)
            j = int(np.argmin(room))
            d[rows] = np.clip(d[rows] + min(room[j], 1.0) * step, least[rows], most[rows])
            refused &= room[j] == 0
            if room[j] < 1:
                d[rows[j]] = ends[j]
                working[rows[j]] = False
                # Rounding alone may have called it in. It waits until something has moved.
                refused[rows[j]] = room[j] == 0 and len(rows) > 1 + offset
                continue
        noise = NOISE * (held[:, 1] + np.abs(K) @ np.abs(d))
        rises = (d < most) & ~refused
        falls = (d > least) & ~refused
        entering = _entering(-held[:, 0] - K @ d, noise, working, rises, falls, offset)
        if entering is None:
            return d
        working[entering] = True
    return None


def _entering(
    gradient: Array, noise: Array, working: Array, rises: Array, falls: Array, offset: bool
) -> int | None:
    """The row outside the working set that most violates its KKT condition, by more than its noise."""
    if offset and not working.any():
        return int(np.argmax(np.where(rises, gradient, -np.inf))) if rises.any() and falls.any() else None
    if offset:
        gradient = gradient - gradient[working].mean()
        noise = noise + noise[working].mean()
    violation = (np.abs(gradient) - noise) * (np.where(gradient > 0, rises, falls) & ~working)
    return int(np.argmax(violation)) if violation.max(initial=0) > 0 else None


def _minimum(K: Array, rows: Indices, linear: Array, total: float, offset: bool) -> Array:
    """The x that minimises 1/2 x'Kx + linear.x over the rows, with sum x = total if there is an offset."""
    from scipy.linalg.lapack import dpotrf, dpotrs

    H = K.take(rows, axis=0).take(rows, axis=1)
    typical = float(np.diagonal(H).mean()) or 1.0
    H += offset * typical  # changes nothing where the sum is fixed, and removes one singular direction
    size = np.where(np.diagonal(H) > 0, np.diagonal(H), typical)
    jitter = EPS * math.sqrt(len(rows))
    while (factored := dpotrf(H + np.diag(jitter * size)))[1]:
        jitter *= JITTER_GROWTH
    x, ones = dpotrs(factored[0], np.column_stack([-linear, np.ones(len(rows))]))[0].T
    return np.asarray(x + ones * (total - x.sum()) / ones.sum() if offset else x)
