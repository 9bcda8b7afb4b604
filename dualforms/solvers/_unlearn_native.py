"""Drive one multiplier to zero while every other row stays optimal (Cauwenberghs and Poggio, 2001).

The free rows `basis[:m]` absorb the change, by way of P, the inverse of their block of H + c. The constant c
changes nothing where sum b = 0. A row that joins or leaves the basis costs a rank-one update of P.
The dual's gradient is grad = target - H b. A row that can rise needs grad <= w0, and one that can fall
needs grad >= w0.
"""

from __future__ import annotations

import numpy as np

from dualforms._core.jit import compiled
from dualforms._core.simd import each
from dualforms._core.types import Array

# A pivot below this share of its diagonal entry means that the basis spans the row, to rounding.
LEAST_PIVOT = 1e-10
# Each row joins and leaves about once. This many steps beyond that mean that rounding is cycling.
SPARE_STEPS = 100


@compiled()
def _add(out: Array, scale: float, x: Array, size: int) -> None:
    for k in each(size):
        out[k] += scale * x[k]


@compiled()
def _sum(x: Array) -> float:
    """In order, which NumPy's own sum is not."""
    total = np.float64(0)
    for value in x:
        total += value
    return total


@compiled()
def _times(P: Array, x: Array, m: int) -> Array:
    out = np.zeros(m)
    for k in range(m):
        _add(out, x[k], P[k], m)
    return out


@compiled()
def join(H: Array, c: float, P: Array, basis: Array, m: int, j: int) -> bool:
    """Make row j entry m of the basis, unless the others nearly span it."""
    column = np.empty(m)
    for k in range(m):
        column[k] = H[j, basis[k]] + c
    u = _times(P, column, m)
    pivot = H[j, j] + c
    for k in range(m):
        pivot -= u[k] * column[k]
    if m == len(P) or not pivot > LEAST_PIVOT * (H[j, j] + c):
        return False
    for k in range(m):
        _add(P[k], u[k] / pivot, u, m)
        P[k, m] = P[m, k] = -u[k] / pivot
    P[m, m] = 1 / pivot
    basis[m] = j
    return True


@compiled()
def _leave(P: Array, basis: Array, m: int, k: int) -> None:
    """Drop entry k of the basis. The last takes its place."""
    u = P[k, :m].copy()
    for r in range(m):
        _add(P[r], -u[r] / u[k], u, m)
    for r in range(m):
        P[k, r] = P[m - 1, r]
    for r in range(m):
        P[r, k] = P[r, m - 1]
    basis[k] = basis[m - 1]


@compiled()
def _step(
    H: Array, c: float, P: Array, rows: Array, grad: Array, w0: float, i: int, move: float
) -> tuple[Array, float]:
    """How the basis and w0 change if b_i changes by `move`. This also mends what rounding has left."""
    m = len(rows)
    rhs = np.empty(m)
    for k in range(m):
        rhs[k] = grad[rows[k]] - w0 - (H[i, rows[k]] + c) * move
    d = _times(P, rhs, m)
    drift = 0.0
    if c:
        ones = _times(P, np.ones(m), m)
        drift = (_sum(d) + move) / _sum(ones)
        _add(d, -drift, ones, m)
    return d, drift


@compiled()
def _first_to_join(
    b: Array, lower: Array, upper: Array, grad: Array, w0: float, rate: Array, held: Array, noise: float
) -> tuple[float, int]:
    """The least t at which grad - w0 + t rate calls a held row to move, and that row."""
    t = np.inf
    first = -1
    for j in range(len(b)):
        if held[j] and ((rate[j] > noise and b[j] < upper[j]) or (rate[j] < -noise and b[j] > lower[j])):
            reach = max((w0 - grad[j]) / rate[j], 0.0)
            if reach < t:
                t = reach
                first = j
    return t, first


@compiled()
def unlearn(
    H: Array,
    c: float,
    box: tuple[Array, Array],
    fit: tuple[Array, Array, float],
    inverse: tuple[Array, Array, int],
    i: int,
    noise: float,
) -> bool:
    """Change `fit` = (b, grad, w0) and `inverse` = (P, basis, m) in place. With no offset, c is zero."""
    lower, upper = box
    b, grad, w0 = fit
    P, basis, m = inverse
    n = len(b)
    held = _held(n, basis[:m], i)
    for k in range(m - 1, -1, -1):
        if basis[k] == i:
            _leave(P, basis, m, k)
            m -= 1
    for _ in range(SPARE_STEPS + 2 * n):
        move = -b[i]
        rate = np.zeros(n)
        if c and not m:
            if move == 0:
                return True
            # No row is free to balance the move, so w0 slides until one is.
            rate[:] = np.sign(b[i])
            t, j = _first_to_join(b, lower, upper, grad, w0, rate, held, 0.0)
            if j < 0 or not join(H, c, P, basis, 0, j):
                return False
            w0 = grad[j]
            held[j] = False
            m = 1
            continue
        d, drift = _step(H, c, P, basis[:m], grad, w0, i, move)
        rate[:] = -drift
        _add(rate, -move, H[i], n)
        for k in range(m):
            _add(rate, -d[k], H[basis[k]], n)
        # Go as far as the first event: row j joins the basis, a row leaves it, or b_i reaches zero.
        t, j = _first_to_join(b, lower, upper, grad, w0, rate, held, noise)
        t = min(t, 1.0)
        leaving = -1
        end = 0.0
        for k in range(m):
            bound = upper[basis[k]] if d[k] > 0 else lower[basis[k]]
            if d[k] != 0 and (bound - b[basis[k]]) / d[k] < t:
                t = max((bound - b[basis[k]]) / d[k], 0.0)
                leaving = k
                end = bound
        for k in range(m):
            b[basis[k]] += t * d[k]
        for k in each(n):
            grad[k] += t * (rate[k] + drift)
        b[i] = (1 - t) * b[i]
        w0 = w0 + t * drift
        if leaving >= 0:
            b[basis[leaving]] = end
            _leave(P, basis, m, leaving)
            m -= 1
            held = _held(n, basis[:m], i)
        elif t < 1:
            held[j] = False  # if it cannot join, its gradient follows the basis until that shrinks
            m += join(H, c, P, basis, m, j)
        elif move == 0 or _settled(grad, basis[:m], w0, noise):
            return True
    return False


@compiled()
def _held(n: int, rows: Array, i: int) -> Array:
    held = np.ones(n, dtype=np.bool_)
    held[i] = False
    for j in rows:
        held[j] = False
    return held


@compiled()
def _settled(grad: Array, rows: Array, w0: float, noise: float) -> bool:
    worst = 0.0
    for j in rows:
        worst = max(worst, abs(grad[j] - w0))
    return worst <= noise
