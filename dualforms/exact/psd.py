"""Decide exactly whether a symmetric integer matrix is positive semidefinite."""

from __future__ import annotations

import math

import numpy as np

from dualforms._core.types import Array


def is_psd(A: Array) -> bool:
    # A repeated row adds nothing, and nor does a row of zeros, but either would make the matrix singular.
    rows = list({tuple(row): i for i, row in enumerate(A) if row.any()}.values())
    A = A[np.ix_(rows, rows)]
    if not rows:
        return True
    if (np.diagonal(A) <= 0).any():
        return False
    scaled = A << 2 * (128 + int(np.diagonal(A).max()).bit_length() // 2)
    # Integer Cholesky factors its input less a remainder E, whose norm is below this.
    slack = 2 * (len(A) + 2) * (math.isqrt(np.diagonal(scaled).max()) + 1)
    if _has_cholesky(scaled, -slack):
        return True  # scaled = L L' + (slack I + E), and both terms are PSD
    # Were A PSD, scaled + slack I - E would be positive definite and no pivot could fail.
    return _has_cholesky(scaled, slack) and _by_elimination(A)


def _has_cholesky(A: Array, shift: int) -> bool:
    """Whether A + shift I = L L' + E in integers, with |E_ij| <= 2 L_jj for i >= j."""
    L = np.zeros(A.shape, dtype=object)
    for j in range(len(A)):
        column = A[j:, j] - L[j:, :j] @ L[j, :j]
        if column[0] + shift <= 0:
            return False
        L[j, j] = math.isqrt(column[0] + shift)
        L[j + 1 :, j] = column[1:] // L[j, j]
    return True


def _by_elimination(A: Array) -> bool:
    """Bareiss's fraction-free elimination, for singular matrices. It takes as many steps as the rank."""
    last = 1
    while A.any():
        diagonal = np.diagonal(A)
        if (diagonal < 0).any() or A[diagonal == 0].any():
            return False
        kept = np.flatnonzero(diagonal)
        pivot, column, rest = A[kept[0], kept[0]], A[kept[0], kept[1:]], A[np.ix_(kept[1:], kept[1:])]
        i, j = np.triu_indices(len(rest))
        rest[i, j] = rest[j, i] = (pivot * rest[i, j] - column[i] * column[j]) // last
        A, last = rest, pivot
    return True
