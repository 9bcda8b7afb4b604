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

ROUNDS = 60
MOST_FREE = 800
# Violations, in units of the margin: Newton steps start below the first, and all ends below the second.
CLOSE, SETTLED = 1e-2, 1e-12
JITTER = 1e-11  # repeated rows make K singular


@compiled()
def solve(A: Packed, rows: Indices, tiles: Array, y: Array, costs: Array, K: Array) -> Array:
    """b for these `rows` of A, which `tiles` holds too. K is room for their kernel matrix."""
    n, held = len(rows), 0
    b, lower, upper, pull = np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(K.shape[1])
    slot, chosen, fresh = np.full(n, -1), np.empty(n, np.intp), np.empty(n, np.intp)
    for i in range(n):
        pull[i], lower[i], upper[i] = y[i], min(y[i] * costs[i], 0.0), max(y[i] * costs[i], 0.0)
    for _ in range(ROUNDS):
        free = _free(b, lower, upper, chosen)
        q, violation = _add_violators(b, lower, upper, pull, chosen, free)
        if not violation > SETTLED or free > MOST_FREE:
            break
        new = 0
        for i in chosen[:q]:
            if slot[i] < 0:
                slot[i], fresh[new], new = held + new, rows[i], new + 1
        _evaluate(A, fresh[:new], tiles, np.empty((0, 0)), K[held : held + new])
        held += new
        close = violation < CLOSE
        _smo(K, slot, chosen[:q], b, lower, upper, pull, violation * (0.05 if close else 0.1))
        if close:
            _newton(K, slot, chosen[: _free(b, lower, upper, chosen)], b, lower, upper, pull)
    return b


@compiled()
def _free(b: Array, lower: Array, upper: Array, chosen: Indices) -> int:
    q = 0
    for i in range(len(b)):
        if lower[i] < b[i] < upper[i]:
            chosen[q], q = i, q + 1
    return q


@compiled()
def _add_violators(
    b: Array, lower: Array, upper: Array, pull: Array, chosen: Indices, q: int
) -> tuple[int, float]:
    """From each of some strides, the row that most wants to rise and to fall. That needs no sort."""
    n, top, bottom, w0 = len(b), -np.inf, np.inf, 0.0
    for i in range(n):
        top = max(top, pull[i] if b[i] < upper[i] else -np.inf)
        bottom = min(bottom, pull[i] if b[i] > lower[i] else np.inf)
    for i in chosen[:q]:
        w0 += pull[i]
    w0, strides = w0 / q if q else (top + bottom) / 2, 16 + q // 3
    for first in range(strides):
        up, down, highest, lowest = -1, -1, w0, w0
        for i in range(first, n, strides):
            if pull[i] > highest and b[i] == lower[i]:
                up, highest = i, pull[i]
            if pull[i] < lowest and b[i] == upper[i]:
                down, lowest = i, pull[i]
        for i in (up, down):
            if i >= 0 and lower[i] < upper[i]:
                chosen[q], q = i, q + 1
    return q, top - bottom


@compiled()
def _block(K: Array, slot: Indices, chosen: Indices) -> Array:
    """K on the chosen rows, with zeros out to a whole number of vectors."""
    size = -(-len(chosen) // LANES) * LANES
    H = np.zeros((size, size))
    for p in range(len(chosen)):
        row, into = K[slot[chosen[p]]], H[p]
        for k in range(len(chosen)):
            into[k] = row[np.uint64(chosen[k])]
    return H


@compiled()
def _move(K: Array, slot: Indices, chosen: Indices, x: Array, b: Array, pull: Array) -> None:
    """b[chosen] = x, keeping pull = y - K b."""
    width = K.shape[1]
    for p in range(len(chosen)):
        i = chosen[p]
        if x[p] != b[i]:
            step, start, b[i] = b[i] - x[p], slot[i] * width, x[p]
            for k in range(0, width, LANES):
                store(pull, k, fma(load(K, start + k), step, load(pull, k)))


@compiled()
def _smo(
    K: Array, slot: Indices, chosen: Indices, b: Array, lower: Array, upper: Array, pull: Array, tol: float
) -> None:
    H = _block(K, slot, chosen)
    x, low, high, own = np.zeros(len(H)), np.zeros(len(H)), np.zeros(len(H)), np.zeros(len(H))
    for p, i in enumerate(chosen):
        x[p], low[p], high[p], own[p] = b[i], lower[i], upper[i], pull[i]
    descend(H, own, x, low, high, 0.0, True, tol, 20 * len(chosen))
    _move(K, slot, chosen, x, b, pull)


@compiled()
def _newton(
    K: Array, slot: Indices, free: Indices, b: Array, lower: Array, upper: Array, pull: Array
) -> None:
    """Towards the p with K p + w0 = pull and sum p = 0 on the free rows, as far as the first bound."""
    q = len(free)
    L = _cholesky(_block(K, slot, free), q)
    p, ones = np.zeros(len(L)), np.zeros(len(L))
    for k in range(q):
        p[k], ones[k] = pull[free[k]] - pull[free[0]], 1.0
    p, ones = _forward(L, p, q), _forward(L, ones, q)
    w0 = _dot(p, ones, q) / _dot(ones, ones, q)
    for k in range(q):
        p[k] -= w0 * ones[k]
    for k in range(q - 1, -1, -1):
        p[k] /= L[k, k]
        for j in range(k):
            p[j] -= p[k] * L[k, j]
    t, blocked = 1.0, -1
    for k, i in enumerate(free):
        if not np.isfinite(p[k]):
            return
        room = ((upper[i] if p[k] > 0 else lower[i]) - b[i]) / p[k]
        if p[k] != 0 and room < t:
            t, blocked = room, k
    for k, i in enumerate(free):
        end = upper[i] if p[k] > 0 else lower[i]
        p[k] = end if k == blocked else min(max(b[i] + t * p[k], lower[i]), upper[i])
    _move(K, slot, free, p, b, pull)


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
