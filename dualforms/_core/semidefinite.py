"""Prove that a symmetric matrix is positive semidefinite, or that it is not.

Floating point only suggests a factor or a direction. What decides is checked in integers or in balls.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from flint import arb, fmpz_mat

from dualforms._core.balls import balls, each, precision, product, to_array, to_matrix
from dualforms._core.types import Array, Indices

FIRST_BITS = 192
# A suggested Cholesky factor is rounded to this many binary places, so that it multiplies in integers.
FACTOR_BITS = 60


def is_psd(A: Array) -> bool | None:
    """Whether a symmetric array of balls or integers is PSD. None if the radii leave that open.

    A matrix without radii is always decided, singular or not.
    """
    A = balls(A)
    used = np.flatnonzero(~(A == 0).all(axis=1))
    A = A[np.ix_(used, used)]
    if not len(A):
        return True
    if (np.diagonal(A) < 0).any():
        return False
    with precision(FIRST_BITS):
        if (answer := _by_floats(A)) is not None:
            return answer
        if not all(x.is_exact() for x in A.flat):
            pivot = _positive_pivots(A)[1]
            if pivot is None:
                return True
            return False if pivot < 0 else None
    return _exactly(A)


def _by_floats(A: Array) -> bool | None:
    """Settles any matrix whose least eigenvalue, at a unit diagonal, stands clear of rounding."""
    scale = each(arb.mid, each(arb.rsqrt, np.diagonal(A)))
    scaled = A * np.outer(scale, scale)
    floats = scaled.astype(float)
    if not np.isfinite(floats).all():
        return None
    values, vectors = np.linalg.eigh(floats)
    direction = balls(vectors[:, :1])
    if product(direction.T, product(scaled, direction))[0, 0] < 0:
        return False
    try:
        factor = np.linalg.cholesky(floats - abs(values[0]) / 2 * np.eye(len(A)))
    except np.linalg.LinAlgError:
        return None
    L = fmpz_mat(each(int, np.ldexp(factor, FACTOR_BITS)).tolist())
    rest = scaled - to_array(L * L.transpose()) * arb(2) ** (-2 * FACTOR_BITS)
    # scaled = L L' + rest, and by Gershgorin's theorem a dominant diagonal makes the rest PSD.
    return True if (2 * np.diagonal(rest) > np.abs(rest).sum(axis=1)).all() else None


def _positive_pivots(A: Array) -> tuple[int, arb | None]:
    """How many of elimination's pivots are proved positive, and the next one. By Schur complements."""
    if len(A) == 1:
        return (1, None) if A[0, 0] > 0 else (0, A[0, 0])
    k = len(A) // 2
    count, pivot = _positive_pivots(A[:k, :k])
    if pivot is not None:
        return count, pivot
    side = to_matrix(A[:k, k:])
    solved = to_matrix(A[:k, :k]).solve(side, nonstop=True)
    count, pivot = _positive_pivots(A[k:, k:] - to_array(side.transpose() * solved))
    return k + count, pivot


def _exactly(A: Array) -> bool:
    """A symmetric matrix has the signs of its block on any basis of its columns, and zeros besides."""
    basis = pivots(_integers(A).rref()[0])
    block = A[np.ix_(basis, basis)]
    with precision(FIRST_BITS):
        if len(block) < len(A) and (answer := _by_floats(block)) is not None:
            return answer
    bits = FIRST_BITS
    while True:
        with precision(bits):
            count, pivot = _positive_pivots(block)
        if pivot is None:
            return True
        # The block is not singular, so it is PSD only if no leading part of it is singular either.
        if pivot < 0 or _integers(block[: count + 1, : count + 1]).rank() <= count:
            return False
        bits *= 2


def _integers(A: Array) -> fmpz_mat:
    """A matrix of exact balls, times the power of two that makes it whole."""
    parts = [x.man_exp() for x in A.flat]
    least = min(exponent for _, exponent in parts)
    return fmpz_mat(len(A), len(A), [mantissa << int(exponent - least) for mantissa, exponent in parts])


def pivots(echelon: Any) -> Indices:
    """The pivot columns of a flint matrix in row echelon form."""
    found: list[int] = []
    for j in range(echelon.ncols()):
        if len(found) < echelon.nrows() and echelon[len(found), j] != 0:
            found.append(j)
    return np.array(found, dtype=np.intp)


def on_zero_sums(A: Array) -> Array:
    """The form b'Ab on sum b = 0, in the basis e_i - e_0."""
    return np.asarray(A[1:, 1:] - A[1:, :1] - A[:1, 1:] + A[0, 0])
