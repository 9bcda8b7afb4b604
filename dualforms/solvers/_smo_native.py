"""SMO on one working set, whose Hessian H is dense and small.

grad is the gradient of the dual's quadratic part. Raising b_i pays at the rate grad_i + rise_i, and lowering
it at -(grad_i + fall_i), where rise and fall hold the slope of epsilon |b|, or bar the move at a bound. With
an offset, a step raises the i that pays most, and lowers by as much the j that then gains most:

    t = (grad_i + rise_i - grad_j - fall_j) / (H_ii + H_jj - 2 H_ij),   cut short at a bound or a kink.

With two groups, which lie before and after `split`, both rows come from the one that violates more.
"""

from __future__ import annotations

import numpy as np

from dualforms._core.jit import compiled
from dualforms._core.simd import argmax, lanes, load, maximum, splat, store, tagged
from dualforms._core.types import Array

# Stand-ins for infinity and zero, whose squares and ratios stay finite.
BARRED = 1e150
TINY = 1e-150
# Between repeated rows the curvature is rounding. It counts as at least this share of H_ii.
LEAST_CURVATURE = 1e-14


@compiled()
def _slopes(b: float, lower: float, upper: float, epsilon: float) -> tuple[float, float]:
    rise = -BARRED if b >= upper else -epsilon if b >= 0 else epsilon
    fall = BARRED if b <= lower else -epsilon if b > 0 else epsilon
    return rise, fall


@compiled()
def _search(
    H: Array,
    grad: Array,
    rise: Array,
    fall: Array,
    first: int,
    last: int,
    i: int,
    up: float,
    j: int,
    down: float,
) -> tuple[int, int]:
    """Apply the last step to one group's grad. Returns the rows that it pays most to raise and to lower."""
    q = len(grad)
    highest = splat(-np.inf)
    lowest = splat(-np.inf)
    for k in lanes(first, last):
        p = load(grad, k) - load(H, i * q + k) * up + load(H, j * q + k) * down
        store(grad, k, p)
        highest = maximum(highest, tagged(p + load(rise, k), k))
        lowest = maximum(lowest, tagged(0.0 - p - load(fall, k), k))
    return argmax(highest), argmax(lowest)


@compiled()
def _violation(grad: Array, rise: Array, fall: Array, i: int, j: int, offset: bool) -> float:
    top: float = grad[i] + rise[i]
    bottom: float = grad[j] + fall[j]
    return top - bottom if offset else 2 * max(top, -bottom)


@compiled()
def descend(
    H: Array,
    grad: Array,
    b: Array,
    lower: Array,
    upper: Array,
    epsilon: float,
    offset: bool,
    tol: float,
    most: int,
    split: int = 0,
) -> int:
    """Improve b in place until no pair violates by tol, or for `most` steps. LANES divides each group."""
    q = len(b)
    rise = np.empty(q)
    fall = np.empty(q)
    diagonal = np.empty(q)
    for k in range(q):
        rise[k], fall[k] = _slopes(b[k], lower[k], upper[k], epsilon)
        diagonal[k] = H[k, k]
    # The last step raised b_i by `up` and lowered b_j by `down`. The next search applies that to grad.
    i = j = 0
    up = down = 0.0
    for step in range(most):
        first, last = split, q
        raised, lowered = _search(H, grad, rise, fall, first, last, i, up, j, down)
        violation = _violation(grad, rise, fall, raised, lowered, offset)
        if split:
            other_raised, other_lowered = _search(H, grad, rise, fall, 0, split, i, up, j, down)
            other = _violation(grad, rise, fall, other_raised, other_lowered, offset)
            if other > violation:
                first, last = 0, split
                raised, lowered = other_raised, other_lowered
                violation = other
        if not violation > tol:
            return step
        i = raised
        j = lowered
        top = grad[i] + rise[i]
        bottom = grad[j] + fall[j]
        if offset:  # choose j by the second-order gain
            best = splat(-1.0)
            floor = LEAST_CURVATURE * diagonal[i] + TINY
            for k in lanes(first, last):
                gain = maximum(top - load(grad, k) - load(fall, k), 0.0)
                curvature = maximum(load(diagonal, k) + diagonal[i] - load(H, i * q + k) * 2.0, floor)
                best = maximum(best, tagged(gain * gain / curvature, k))
            j = argmax(best)
            up = down = (top - grad[j] - fall[j]) / max(diagonal[i] + diagonal[j] - 2 * H[i, j], floor)
        elif top > -bottom:
            j = i
            up = top / max(diagonal[i], TINY)
            down = 0.0
        else:
            i = j
            up = 0.0
            down = -bottom / max(diagonal[j], TINY)
        # A step stops at the kink of epsilon |b|, as it does at a bound.
        ceiling = 0.0 if epsilon > 0 and b[i] < 0 else upper[i]
        ground = 0.0 if epsilon > 0 and b[j] > 0 else lower[j]
        up = min(up, ceiling - b[i])
        down = min(down, b[j] - ground)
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
