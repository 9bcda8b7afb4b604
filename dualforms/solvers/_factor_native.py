"""Newton steps on a small face from which rows leave, by a Cholesky factor U'U of its Hessian.

It is not LAPACK's, which would cost more to call than to run, and whose threads would compete with ours.
Arrays are padded with zeros to a whole number of vectors, and q is the number of rows.
"""

from __future__ import annotations

import math

import numpy as np

from dualforms._core.jit import inner
from dualforms._core.simd import LANES, each, lanes, load, store
from dualforms._core.types import Array, Indices

# Repeated rows and a low rank make the Hessian singular, so its diagonal is raised by this share.
JITTER = 1e-12


@inner
def subtract(x: Array, scale: float, A: Array, row: int) -> None:
    """x -= scale A[row]."""
    for k in lanes(0, len(x)):
        store(x, k, load(x, k) - scale * load(A, row * len(x) + k))


@inner
def factor(H: Array, q: int, offset: bool) -> Array:
    """Where steps sum to zero, a constant added to H changes nothing, and takes out one flat direction."""
    size = len(H)
    constant = math.inf
    for k in range(q):
        constant = min(constant, H[k, k]) if H[k, k] > 0 else constant
    least = constant if constant < math.inf else 1.0
    constant = least if offset else 0.0
    U = np.zeros((size, size))
    for j in range(q):
        first = j // LANES * LANES
        for k in lanes(first, size):
            rest = load(H, j * size + k) + constant
            for i in range(j):
                rest = rest - U[i, j] * load(U, i * size + k)
            store(U, j * size + k, rest)
        jitter = JITTER * (H[j, j] + least)
        pivot = math.sqrt(max(U[j, j] + jitter, jitter))
        for k in lanes(first, size):
            store(U, j * size + k, load(U, j * size + k) * (1 / pivot))
        U[j, first:j] = 0.0
        U[j, q:] = 0.0
        U[j, j] = pivot
    return U


@inner
def drop(U: Array, q: int, row: int) -> None:
    """Make U the factor with this row and column as the identity's, by Givens rotations."""
    size = len(U)
    rest = U[row].copy()
    rest[row] = 0.0
    U[row, :] = 0.0
    U[:, row] = 0.0
    U[row, row] = 1.0
    for j in range(row + 1, q):
        length = math.sqrt(U[j, j] * U[j, j] + rest[j] * rest[j])
        cosine = U[j, j] / length
        sine = rest[j] / length
        for k in lanes(j // LANES * LANES, size):
            own = load(U, j * size + k)
            other = load(rest, k)
            turned = cosine * other - sine * own  # before the store, which an interpreted `own` would see
            store(U, j * size + k, cosine * own + sine * other)
            store(rest, k, turned)
        rest[j] = 0.0


@inner
def newton_step(U: Array, slope: Array, group: Indices, groups: int) -> Array:
    """The step that sums to zero in each group. Rows of group -1 were dropped, and stay.

    In the coordinates u = U p the Hessian is the identity, so the constraints are a projection.
    """
    q = len(group)
    u = np.zeros(len(U))
    for k in range(q):
        u[k] = slope[k] if group[k] >= 0 else 0.0
    _forward(U, q, u)
    normals = np.zeros((groups, len(U)))
    for own in range(groups):
        normal = normals[own]
        for k in range(q):
            normal[k] = group[k] == own
        _forward(U, q, normal)
        for earlier in range(own):
            _project(normal, normals, earlier, q)
        _project(u, normals, own, q)
    for k in range(q - 1, -1, -1):
        u[k] = known = u[k] / U[k, k]
        for i in each(k):
            u[i] -= known * U[i, k]
    for own in range(groups):
        _balance(u, group, own)
    return u


@inner
def _forward(U: Array, q: int, x: Array) -> None:
    """Solve U'u = x in place."""
    for k in range(q):
        known = x[k] / U[k, k]
        for i in lanes(k // LANES * LANES, len(x)):
            store(x, i, load(x, i) - known * load(U, k * len(x) + i))
        x[k] = known


@inner
def _project(u: Array, normals: Array, row: int, q: int) -> None:
    along = length = 0.0
    for k in range(q):
        along += u[k] * normals[row, k]
        length += normals[row, k] * normals[row, k]
    if length > 0:
        subtract(u, along / length, normals, row)


@inner
def _balance(step: Array, group: Indices, own: int) -> None:
    """Make one group's step sum to zero to the last digit."""
    excess = size = 0.0
    for k in range(len(group)):
        if group[k] == own:
            excess += step[k]
            size += abs(step[k])
    for k in range(len(group)):
        if group[k] == own and size > 0:
            step[k] -= abs(step[k]) * (excess / size)
