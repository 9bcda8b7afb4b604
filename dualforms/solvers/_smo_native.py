"""SMO on one working set, whose Hessian H is dense and small.

pull_i is minus the gradient of the quadratic. Raising b_i pays at the rate pull_i + rise_i, and lowering it
at -(pull_i + fall_i), where rise and fall hold the slope of epsilon |b|, or bar the move at a bound. With an
offset, a step raises the i that pays most, and lowers by as much the j that then gains most:

    t = (pull_i + rise_i - pull_j - fall_j) / (H_ii + H_jj - 2 H_ij),   cut short at a bound or a kink.
"""

from __future__ import annotations

import numpy as np

from dualforms._core.jit import compiled
from dualforms._core.simd import LANES, argmax, fma, load, maximum, splat, store, tagged
from dualforms._core.types import Array

BARRED = 1e150
TINY = 1e-150


@compiled()
def _slopes(b: float, lower: float, upper: float, epsilon: float) -> tuple[float, float]:
    rise = -BARRED if b >= upper else -epsilon if b >= 0 else epsilon
    fall = BARRED if b <= lower else -epsilon if b > 0 else epsilon
    return rise, fall


@compiled()
def descend(
    H: Array,
    pull: Array,
    b: Array,
    lower: Array,
    upper: Array,
    epsilon: float,
    offset: bool,
    tol: float,
    most: int,
) -> int:
    """Improve b in place until no pair violates by tol, or for `most` steps. LANES divides its size."""
    q = len(b)
    rise, fall, diagonal = np.empty(q), np.empty(q), np.empty(q)
    for k in range(q):
        rise[k], fall[k] = _slopes(b[k], lower[k], upper[k], epsilon)
        diagonal[k] = H[k, k]
    i, j, up, down = 0, 0, 0.0, 0.0
    for step in range(most):
        highest, lowest = splat(-BARRED), splat(-BARRED)
        for k in range(0, q, LANES):
            p = fma(load(H, j * q + k), down, fma(load(H, i * q + k), -up, load(pull, k)))
            store(pull, k, p)
            highest = maximum(highest, tagged(p + load(rise, k), k))
            lowest = maximum(lowest, tagged(0.0 - p - load(fall, k), k))
        i, j = argmax(highest), argmax(lowest)
        top, bottom = pull[i] + rise[i], pull[j] + fall[j]
        if not (top - bottom if offset else 2 * max(top, -bottom)) > tol:
            return step
        if offset:
            best, floor = splat(-1.0), 1e-14 * diagonal[i] + TINY
            for k in range(0, q, LANES):
                gain = maximum(top - load(pull, k) - load(fall, k), 0.0)
                curve = maximum(fma(load(H, i * q + k), -2.0, load(diagonal, k) + diagonal[i]), floor)
                best = maximum(best, tagged(gain * gain / curve, k))
            j = argmax(best)
            up = down = (top - pull[j] - fall[j]) / max(diagonal[i] + diagonal[j] - 2 * H[i, j], floor)
        elif top > -bottom:
            j, up, down = i, top / max(diagonal[i], TINY), 0.0
        else:
            i, up, down = j, 0.0, -bottom / max(diagonal[j], TINY)
        ceiling = 0.0 if epsilon > 0 and b[i] < 0 else upper[i]
        ground = 0.0 if epsilon > 0 and b[j] > 0 else lower[j]
        up, down = min(up, ceiling - b[i]), min(down, b[j] - ground)
        if offset:
            up = down = min(up, down)
        if not 0 < up + down < BARRED:
            return step
        if up > 0:
            b[i] = ceiling if up == ceiling - b[i] else min(b[i] + up, ceiling)
        if down > 0:
            b[j] = ground if down == b[j] - ground else max(b[j] - down, ground)
        rise[i], fall[i] = _slopes(b[i], lower[i], upper[i], epsilon)
        rise[j], fall[j] = _slopes(b[j], lower[j], upper[j], epsilon)
    return most
