"""The RBF dual of one small class pair, in one compiled call.

On a thousand rows the general solver spends most of its time between NumPy calls, and holds the GIL there.
This is the same method. SMO works on the free rows and some violators, and once it is close, a Newton step on
the free rows gives the last digits. Rows of K are computed when first chosen. Nothing here is trusted: the
answer is certified like any other, and handed to the general solver if it falls short.
"""

from __future__ import annotations

import numpy as np

from dualforms._core.jit import compiled
from dualforms._core.simd import LANES, fma, load, splat, store, total
from dualforms._core.types import Array, Indices
from dualforms.kernels._rbf_native import Packed, _evaluate
from dualforms.solvers._smo_native import descend

# Past either limit, the general solver does better.
ROUNDS = 60
MOST_FREE = 800
# Violations, in units of the margin: Newton steps start below the first, and all ends below the second.
CLOSE = 1e-2
SETTLED = 1e-12
JITTER = 1e-11  # repeated rows make K singular
# One round of SMO cuts the violation by this factor, or by the second before a Newton step.
CUT = 0.1
CUT_WHEN_CLOSE = 0.05
STEPS_PER_ROW = 20
# The rows are searched in this many strides, plus a third as many as are free.
LEAST_STRIDES = 16


@compiled()
def solve(A: Packed, rows: Indices, tiles: Array, y: Array, costs: Array, K: Array) -> Array:
    """b for these `rows` of A, which `tiles` holds too. K is room for their kernel matrix."""
    n = len(rows)
    held = 0
    b = np.zeros(n)
    lower = np.zeros(n)
    upper = np.zeros(n)
    grad = np.zeros(K.shape[1])
    slot = np.full(n, -1)
    chosen = np.empty(n, np.intp)
    fresh = np.empty(n, np.intp)
    for i in range(n):
        grad[i] = y[i]
        lower[i] = min(y[i] * costs[i], 0.0)
        upper[i] = max(y[i] * costs[i], 0.0)
    for _ in range(ROUNDS):
        free = _free(b, lower, upper, chosen)
        q, violation = _add_violators(b, lower, upper, grad, chosen, free)
        if not violation > SETTLED or free > MOST_FREE:
            break
        new = 0  # rows of K not yet computed. Row i is kept at K[slot[i]].
        for i in chosen[:q]:
            if slot[i] < 0:
                slot[i] = held + new
                fresh[new] = rows[i]
                new += 1
        _evaluate(A, fresh[:new], tiles, np.empty((0, 0)), K[held : held + new])
        held += new
        close = violation < CLOSE
        _smo(K, slot, chosen[:q], b, lower, upper, grad, violation * (CUT_WHEN_CLOSE if close else CUT))
        if close:
            _newton(K, slot, chosen[: _free(b, lower, upper, chosen)], b, lower, upper, grad)
    return b


@compiled()
def _free(b: Array, lower: Array, upper: Array, chosen: Indices) -> int:
    q = 0
    for i in range(len(b)):
        if lower[i] < b[i] < upper[i]:
            chosen[q] = i
            q = q + 1
    return q


@compiled()
def _add_violators(
    b: Array, lower: Array, upper: Array, grad: Array, chosen: Indices, q: int
) -> tuple[int, float]:
    """From each of some strides, the row that most wants to rise and to fall. That needs no sort."""
    n = len(b)
    top = -np.inf
    bottom = np.inf
    w0 = 0.0
    for i in range(n):
        top = max(top, grad[i] if b[i] < upper[i] else -np.inf)
        bottom = min(bottom, grad[i] if b[i] > lower[i] else np.inf)
    for i in chosen[:q]:
        w0 += grad[i]
    w0 = w0 / q if q else (top + bottom) / 2
    strides = LEAST_STRIDES + q // 3
    for first in range(strides):
        up = -1
        down = -1
        highest = w0
        lowest = w0
        for i in range(first, n, strides):
            if grad[i] > highest and b[i] == lower[i]:
                up = i
                highest = grad[i]
            if grad[i] < lowest and b[i] == upper[i]:
                down = i
                lowest = grad[i]
        for i in (up, down):
            if i >= 0 and lower[i] < upper[i]:
                chosen[q] = i
                q = q + 1
    return q, top - bottom


@compiled()
def _block(K: Array, slot: Indices, chosen: Indices) -> Array:
    """K on the chosen rows, with zeros out to a whole number of vectors."""
    size = -(-len(chosen) // LANES) * LANES
    H = np.zeros((size, size))
    for p in range(len(chosen)):
        row = K[slot[chosen[p]]]
        into = H[p]
        for k in range(len(chosen)):
            into[k] = row[np.uint64(chosen[k])]
    return H


@compiled()
def _move(K: Array, slot: Indices, chosen: Indices, x: Array, b: Array, grad: Array) -> None:
    """b[chosen] = x, keeping grad = y - K b."""
    width = K.shape[1]
    for p in range(len(chosen)):
        i = chosen[p]
        if x[p] != b[i]:
            step = b[i] - x[p]
            start = slot[i] * width
            b[i] = x[p]
            for k in range(0, width, LANES):
                store(grad, k, fma(load(K, start + k), step, load(grad, k)))


@compiled()
def _smo(
    K: Array, slot: Indices, chosen: Indices, b: Array, lower: Array, upper: Array, grad: Array, tol: float
) -> None:
    H = _block(K, slot, chosen)
    x = np.zeros(len(H))
    low = np.zeros(len(H))
    high = np.zeros(len(H))
    own = np.zeros(len(H))
    for p, i in enumerate(chosen):
        x[p] = b[i]
        low[p] = lower[i]
        high[p] = upper[i]
        own[p] = grad[i]
    descend(H, own, x, low, high, 0.0, True, tol, STEPS_PER_ROW * len(chosen))
    _move(K, slot, chosen, x, b, grad)


@compiled()
def _newton(
    K: Array, slot: Indices, free: Indices, b: Array, lower: Array, upper: Array, grad: Array
) -> None:
    """Towards the p with K p + w0 = grad and sum p = 0 on the free rows, as far as the first bound."""
    q = len(free)
    L = _cholesky(_block(K, slot, free), q)
    p = np.zeros(len(L))
    ones = np.zeros(len(L))
    for k in range(q):
        p[k] = grad[free[k]] - grad[free[0]]
        ones[k] = 1.0
    p = _forward(L, p, q)
    ones = _forward(L, ones, q)
    w0 = _dot(p, ones, q) / _dot(ones, ones, q)
    for k in range(q):
        p[k] -= w0 * ones[k]
    for k in range(q - 1, -1, -1):  # back substitution
        p[k] /= L[k, k]
        for j in range(k):
            p[j] -= p[k] * L[k, j]
    t = 1.0
    blocked = -1
    for k, i in enumerate(free):
        if not np.isfinite(p[k]):
            return
        room = ((upper[i] if p[k] > 0 else lower[i]) - b[i]) / p[k]
        if p[k] != 0 and room < t:
            t = room
            blocked = k
    for k, i in enumerate(free):
        end = upper[i] if p[k] > 0 else lower[i]
        p[k] = end if k == blocked else min(max(b[i] + t * p[k], lower[i]), upper[i])
    _move(K, slot, free, p, b, grad)


@compiled()
def _dot(u: Array, v: Array, q: int) -> float:
    """Over the first q entries. One of the two must be zero from there to the end of the vector."""
    sums = splat(0.0)
    for k in range(0, q, LANES):
        sums = fma(load(u, k), load(v, k), sums)
    return total(sums)  # type: ignore[no-any-return]


@compiled()
def _forward(L: Array, x: Array, q: int) -> Array:
    """The u with L u = x in the first q entries, and zero in the rest."""
    u = np.zeros(len(x))
    for k in range(q):
        u[k] = (x[k] - _dot(L[k], u, k)) / L[k, k]
    return u


@compiled()
def _cholesky(H: Array, q: int) -> Array:
    """Not by LAPACK, whose threads would compete with those that run the pairs."""
    L = np.zeros(H.shape)
    for j in range(q):
        row = L[j]
        pivot = np.sqrt(max(H[j, j] + JITTER - _dot(row, row, j), JITTER))
        for i in range(j + 1, q):
            L[i, j] = (H[j, i] - _dot(L[i], row, j)) / pivot
        L[j, j] = pivot
    return L
