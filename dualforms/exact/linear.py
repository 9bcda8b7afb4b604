"""Exact linear algebra on integer matrices, by python-flint."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpz, fmpz_mat, nmod_mat

from dualforms._core.balls import each, to_array
from dualforms._core.semidefinite import pivots
from dualforms._core.types import Array, Indices
from dualforms.exact.vector import Ratios


def primes() -> Iterator[int]:
    """Falling primes so large that one seldom divides a minor, yet within a machine word."""
    return (p for p in range(2**50, 2, -1) if fmpz(p).is_prime())


def independent(A: Array, p: int) -> Indices:
    """Independent columns of A, found modulo p. They span the rest, unless p happens to divide a minor."""
    return pivots(nmod_mat(_integer_matrix(A), p).rref()[0])


def solve(A: Array, rhs: Ratios) -> Ratios:
    """The x with A x = rhs, for a nonsingular A."""
    x: Any = _integer_matrix(A).solve(_integer_matrix(rhs.top[:, None]))
    top, bottom = x.numer_denom()
    return Ratios(each(int, to_array(top)[:, 0]), int(bottom) * rhs.bottom)


def null_space(A: Array) -> dict[int, dict[int, Fraction]]:
    """For each column that the earlier ones span, the entries of an x with A x = 0 that is 1 there."""
    size = A.shape[1]
    if not A.size:
        return {j: {j: Fraction(1)} for j in range(size)}
    if len(independent(A, next(primes()))) == size:  # the usual case, which is far quicker modulo a prime
        return {}
    reduced, bottom, rank = _integer_matrix(A).rref()
    rows = each(int, to_array(reduced))[:rank]
    leading = [int(np.flatnonzero(row)[0]) for row in rows]
    return {
        j: {j: Fraction(1)}
        | {k: Fraction(-row[j], int(bottom)) for k, row in zip(leading, rows, strict=True) if row[j]}
        for j in sorted(set(range(size)) - set(leading))
    }


def _integer_matrix(A: Array) -> fmpz_mat:
    return fmpz_mat(A.shape[0], A.shape[1], np.ravel(A).tolist())
