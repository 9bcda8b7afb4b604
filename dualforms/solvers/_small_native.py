"""A whole box dual of up to a few thousand rows, or many of them, in one compiled call.

At that size the general solver spends most of its time between NumPy calls. This is the same method. SMO
works on the free rows and some violators, and once it is close, Newton steps on the free rows give the last
digits. A row of K is fetched when it is first chosen. Nothing here is trusted: the answer is certified like
any other. All of it can be interpreted, with the same bits.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dualforms._core.jit import compiled, inner
from dualforms._core.simd import LANES, each
from dualforms._core.types import EPS, Array, Indices
from dualforms.solvers._factor_native import drop, factor, newton_step, subtract
from dualforms.solvers._smo_native import descend

# What `advance` returns, unless it is a number of rows that it needs.
OPTIMAL = 0
GAVE_UP = -1

# Past these, the general solver does better: it factors by LAPACK, and can watch the clock.
MOST_ROUNDS = 150
MOST_FREE = 600
# Violations, in the loss's unit. Newton steps start below the first, and the second is the rounding of f.
CLOSE = 1e-2
ROUNDING = 256 * EPS
# What Newton steps leave on the free rows is noise, if below this. Others may violate by a few times it.
MOST_NOISE = 1e-9
ABOVE_NOISE = 4
# One round of SMO cuts the violation by this factor, or by the second before Newton steps.
CUT = 0.1
CUT_WHEN_CLOSE = 0.05
STEPS_PER_ROW = 8
# Up to this many rows are all one working set. More are searched in this many strides, plus a third as many
# as are free.
WHOLE = 2 * LANES
LEAST_STRIDES = 16
# A step that reaches the face's minimum is repeated, at most this often, to shed the factor's error.
REFINEMENTS = 3
# A multiplier this near a bound, relative to the largest, may be there but for rounding.
NEARLY_BOUND = 1e-12


class Dual(NamedTuple):
    """A `BoxDual` less its target. Each of the `groups` keeps its sum, and with none there is no offset."""

    lower: Array
    upper: Array
    ridge: Array
    group: Indices
    groups: int
    epsilon: float
    unit: float


class Run(NamedTuple):
    """The state of one solve. `grad` is target - K b - ridge b, as long as a row of `held`."""

    b: Array
    grad: Array
    held: Array  # rows of K + diag(ridge), in the order in which they were fetched
    slot: Indices  # where each row is held, or -1
    wanted: Indices
    counts: Indices  # the rows held, the rounds taken, and whether the last ended in Newton steps


@compiled()
def solve_each(
    K: Array, rows: Indices, sizes: Indices, target: Array, duals: Dual, units: Array, b: Array, done: Array
) -> None:
    """From b = 0, one problem for each row of these arrays. Problem p is on `rows[p, : sizes[p]]` of K."""
    width = -(-rows.shape[1] // LANES) * LANES
    room = np.empty(rows.shape[1] * width)
    for p in range(len(rows)):
        n = sizes[p]
        width = -(-n // LANES) * LANES
        first = p * rows.shape[1]
        own = slice(first, first + n)
        dual = Dual(
            duals.lower[own],
            duals.upper[own],
            duals.ridge[own],
            duals.group[own],
            duals.groups,
            duals.epsilon,
            units[p],
        )
        grad = np.zeros(width)
        for i in each(n):
            grad[i] = target[p, i]
        slot = np.empty(n, np.intp)
        slot[:] = -1
        held = room[: n * width].reshape(n, width)
        run = Run(b[own], grad, held, slot, np.empty(n, np.intp), np.zeros(3, np.intp))
        done[p] = advance(K, rows[p, :n], dual, run) == OPTIMAL


@compiled()
def advance(K: Array, rows: Indices, dual: Dual, run: Run) -> int:
    """Solve the problem on these `rows` of K.

    If K is empty, it stops whenever it lacks rows, and returns how many. The caller writes those `wanted` to
    the last places taken in `held`, and calls again.
    """
    chosen = np.empty(len(rows), np.intp)
    while run.counts[1] < MOST_ROUNDS:
        violation, noise, size = _violation(dual, run)
        noise = noise if noise <= MOST_NOISE * dual.unit else 0.0
        if not violation > 0 or (
            run.counts[2] > 0 and violation <= max(ROUNDING * size, ABOVE_NOISE * noise)
        ):
            return GAVE_UP if _has_remnants(dual, run.b) else OPTIMAL
        close = violation < CLOSE * dual.unit
        goal = violation * (CUT_WHEN_CLOSE if close else CUT)
        if len(rows) <= WHOLE and dual.groups < 2:  # no row is left out, so there is no cause to stop short
            close = True
            goal = min(goal, CUT_WHEN_CLOSE * CLOSE * dual.unit)
        for group in range(max(dual.groups, 1)):
            working = chosen[: _choose(dual, run, group, chosen)]
            missing = _fetch(K, rows, dual, run, working)
            if missing > 0:
                return missing
            crawled = _smo(dual, run, working, goal)
            close = close or crawled
        run.counts[1] += 1
        run.counts[2] = close
        free = chosen[: _free(dual, run.b, chosen)]
        if len(free) > MOST_FREE:
            break
        if close and len(free) > 0:
            _newton(dual, run, free)
    return GAVE_UP


@inner
def _is_free(b: float, lower: float, upper: float, epsilon: float) -> bool:
    return lower < b < upper and (b != 0 or epsilon == 0)


@inner
def _free(dual: Dual, b: Array, chosen: Indices) -> int:
    """List the free rows, and return how many there are."""
    lower, upper, _, _, _, epsilon, _ = dual
    q = 0
    for i in range(len(b)):
        if _is_free(b[i], lower[i], upper[i], epsilon):
            chosen[q] = i
            q = q + 1
    return q


@inner
def _interval(b: float, grad: float, lower: float, upper: float, epsilon: float) -> tuple[float, float]:
    """`BoxDual.offset_intervals` of one row."""
    low = grad - (epsilon if b >= 0 else -epsilon) if b < upper else -math.inf
    high = grad - (epsilon if b > 0 else -epsilon) if b > lower else math.inf
    return low, high


@inner
def _ends(dual: Dual, run: Run, group: int) -> tuple[float, float, float, float]:
    """The greatest low end and the least high end of a group's intervals, and the same of its free rows."""
    lower, upper, _, groups, n_groups, epsilon, _ = dual
    b = run.b
    grad = run.grad
    top = free_top = -math.inf if n_groups else 0.0
    bottom = free_bottom = math.inf if n_groups else 0.0
    for i in range(len(b)):
        if groups[i] == group:
            low, high = _interval(b[i], grad[i], lower[i], upper[i], epsilon)
            top = max(top, low)
            bottom = min(bottom, high)
            if low == high:
                free_top = max(free_top, low)
                free_bottom = min(free_bottom, high)
    return top, bottom, free_top, free_bottom


@inner
def _violation(dual: Dual, run: Run) -> tuple[float, float, float]:
    """The worst violation of all rows and of the free ones, and the size of f that rounding goes by."""
    violation = noise = offset = 0.0
    for group in range(max(dual.groups, 1)):
        top, bottom, free_top, free_bottom = _ends(dual, run, group)
        if top > bottom:
            violation = max(violation, top - bottom)
            noise = max(noise, free_top - free_bottom)
            offset = max(offset, abs(top))
    return violation, noise, dual.unit + offset


@inner
def _has_remnants(dual: Dual, b: Array) -> bool:
    """Whether a free multiplier is all but at a bound. The general finish knows if it belongs there."""
    largest = 0.0
    nearest = math.inf
    for i in range(len(b)):
        largest = max(largest, abs(b[i]))
        if _is_free(b[i], dual.lower[i], dual.upper[i], dual.epsilon):
            ground, ceiling = _piece(b[i], dual.lower[i], dual.upper[i], dual.epsilon)
            nearest = min(nearest, b[i] - ground, ceiling - b[i])
    return nearest <= NEARLY_BOUND * largest


@inner
def _piece(b: float, lower: float, upper: float, epsilon: float) -> tuple[float, float]:
    """The bounds of a free multiplier, with the kink of epsilon |b| as one."""
    return 0.0 if epsilon > 0 and b > 0 else lower, 0.0 if epsilon > 0 and b < 0 else upper


@inner
def _choose(dual: Dual, run: Run, group: int, chosen: Indices) -> int:
    """A group's free rows and, from each of some strides, the rows that most want to rise and to fall."""
    lower, upper, _, groups, n_groups, epsilon, _ = dual
    b = run.b
    grad = run.grad
    n = len(b)
    q = 0
    for i in range(n):
        wanted = lower[i] < upper[i] if n <= WHOLE else _is_free(b[i], lower[i], upper[i], epsilon)
        if wanted and groups[i] == group:
            chosen[q] = i
            q = q + 1
    if n <= WHOLE:
        return q
    top, bottom, free_top, free_bottom = _ends(dual, run, group)
    w0 = 0.0
    if n_groups:
        w0 = (free_top + free_bottom) / 2 if q else (top + bottom) / 2
    strides = LEAST_STRIDES + q // 3
    for first in range(strides):
        up = down = -1
        highest = lowest = w0
        for i in range(first, n, strides):
            low, high = _interval(b[i], grad[i], lower[i], upper[i], epsilon)
            if (low > highest or high < lowest) and low != high and groups[i] == group:
                if low > highest:
                    up = i
                    highest = low
                else:
                    down = i
                    lowest = high
        for i in (up, down):
            if i >= 0 and not _is_free(b[i], lower[i], upper[i], epsilon):
                chosen[q] = i
                q = q + 1
    return q


@inner
def _fetch(K: Array, rows: Indices, dual: Dual, run: Run, chosen: Indices) -> int:
    """Give each chosen row a place in `held`. Returns how many the caller must fill."""
    missing = 0
    for i in chosen:
        if run.slot[i] >= 0:
            continue
        run.slot[i] = run.counts[0]
        run.counts[0] += 1
        if not len(K):
            run.wanted[missing] = i
            missing += 1
            continue
        source = K[rows[i]]
        into = run.held[run.slot[i]]
        for k in each(len(rows)):
            into[k] = source[np.uint64(rows[k])]
        into[len(rows) :] = 0.0
        into[i] += dual.ridge[i]
    return missing


@inner
def _block(run: Run, chosen: Indices) -> Array:
    """The Hessian on the chosen rows, with zeros out to a whole number of vectors."""
    size = -(-len(chosen) // LANES) * LANES
    H = np.zeros((size, size))
    for p in range(len(chosen)):
        row = run.held[run.slot[chosen[p]]]
        into = H[p]
        for k in each(len(chosen)):
            into[k] = row[np.uint64(chosen[k])]
    return H


@inner
def _move(run: Run, chosen: Indices, x: Array) -> None:
    """b[chosen] = x, with grad kept in step."""
    b, grad, held, slot, _, _ = run
    for p in range(len(chosen)):
        i = chosen[p]
        if x[p] != b[i]:
            subtract(grad, x[p] - b[i], held, slot[i])
            b[i] = x[p]


@inner
def _taken(values: Array, chosen: Indices, size: int) -> Array:
    part = np.zeros(size)
    for k in each(len(chosen)):
        part[k] = values[chosen[k]]
    return part


@inner
def _smo(dual: Dual, run: Run, chosen: Indices, tol: float) -> bool:
    """Returns whether it ran out of steps, as it does on a face that is nearly flat."""
    if not len(chosen):
        return False
    H = _block(run, chosen)
    x = _taken(run.b, chosen, len(H))
    grad = _taken(run.grad, chosen, len(H))
    lower = _taken(dual.lower, chosen, len(H))
    upper = _taken(dual.upper, chosen, len(H))
    most = STEPS_PER_ROW * len(chosen)
    steps = descend(H, grad, x, lower, upper, dual.epsilon, dual.groups > 0, tol, most)
    _move(run, chosen, x)
    return steps == most


@inner
def _newton(dual: Dual, run: Run, free: Indices) -> None:
    """Walk to the minimum over the free rows. Each that meets a bound on the way stays there."""
    q = len(free)
    H = _block(run, free)
    x = _taken(run.b, free, len(H))
    slope = _taken(run.grad, free, len(H))
    lower = np.zeros(q)
    upper = np.zeros(q)
    group = np.zeros(q, np.intp)  # or -1 once the row is at a bound
    for k in range(q):
        lower[k], upper[k] = _piece(x[k], dual.lower[free[k]], dual.upper[free[k]], dual.epsilon)
        slope[k] -= dual.epsilon if x[k] > 0 else -dual.epsilon
        group[k] = dual.group[free[k]]
    U = factor(H, q, dual.groups > 0)
    refinements = 0
    while refinements < REFINEMENTS and _centre(slope, group, dual.groups) > ROUNDING * dual.unit / 16:
        step = newton_step(U, slope, group, dual.groups)
        length = 1.0
        blocked = q
        for k in range(q):
            if not math.isfinite(step[k]):
                return
            room = ((upper[k] if step[k] > 0 else lower[k]) - x[k]) / step[k]
            if step[k] != 0 and room < length:
                length = room
                blocked = k
        for k in range(q):
            end = upper[k] if step[k] > 0 else lower[k]
            moved = end if k == blocked else min(max(x[k] + length * step[k], lower[k]), upper[k])
            subtract(slope, moved - x[k], H, k)
            x[k] = moved
        if blocked == q:
            refinements += 1
        else:
            group[blocked] = -1
            drop(U, q, blocked)
    _move(run, free, x)


@inner
def _centre(slope: Array, group: Indices, groups: int) -> float:
    """Take each group's offset out of the slopes of the rows that may move, and return the largest left."""
    largest = 0.0
    for own in range(max(groups, 1)):
        offset = math.nan if groups else 0.0
        for k in range(len(group)):
            if group[k] == own:
                offset = slope[k] if math.isnan(offset) else offset
                slope[k] -= offset
                largest = max(largest, abs(slope[k]))
    return largest
