"""Exact linear algebra on integer matrices, by arithmetic modulo a prime.

`solve` is Dixon's method: invert once modulo p, find the answer's digits in base p one by one, and recover
the fractions from them. It stops once they solve the system, so the work follows the size of the answer,
and a Gram matrix of low rank is cheap without being factored.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from dualforms._core.types import Array, Indices
from dualforms.exact.vector import Ratios


def primes(n: int) -> Iterator[int]:
    """Falling primes, small enough that float64 sums n products of residues exactly."""
    for p in range(math.isqrt(2**53 // max(n, 16)) - 1, 2, -1):
        if p % 2 and (p % np.arange(3, math.isqrt(p) + 1, 2)).all():
            yield p


def _eliminate(A: Array, p: int, columns: int) -> tuple[Array, Indices]:
    """The reduced row echelon form modulo p, and its pivots among the first `columns` columns."""
    R = (A % p).astype(np.int64)
    pivots: list[int] = []
    for j in range(columns):
        k = len(pivots)
        # Only the pivot's row and column are reduced: the rest grows by p^2 a step, which int64 holds.
        R[:, j] %= p
        if len(found := np.flatnonzero(R[k:, j])):
            R[[k, k + found[0]]] = R[[k + found[0], k]]
            row = R[k, j:] % p * pow(int(R[k, j]), -1, p) % p
            R[:, j:] -= np.outer(R[:, j], row)
            R[k, j:] = row
            pivots.append(j)
    return R % p, np.array(pivots, dtype=np.intp)


def independent(A: Array, p: int) -> Indices:
    """Independent columns of A. They span the rest, unless p happens to divide a minor."""
    return _eliminate(A, p, A.shape[1])[1]


def solve(A: Array, rhs: Ratios) -> Ratios:
    """The x with A x = rhs, for a nonsingular A."""
    n = len(A)
    for p in islice(primes(n), 50):
        R, pivots = _eliminate(np.hstack([A, np.eye(n, dtype=int)]), p, n)
        if len(pivots) == n:
            break
    else:
        raise np.linalg.LinAlgError("The matrix is singular.")
    digits, known, modulus, steps = _lift(A, R[:, n:], rhs.top, p), np.zeros(n, dtype=object), 1, 0
    while True:
        more = 8 + steps // 2
        known = known + _number(list(islice(digits, more)), p) * modulus
        modulus, steps = modulus * p**more, steps + more
        x = _recovered(known, modulus)
        if x is not None and np.array_equal(A @ x.top, rhs.top * x.bottom):
            return Ratios(x.top, x.bottom * rhs.bottom)


def _digits(A: Array, p: int) -> Array:
    """Signed digits in base p, lowest first, along a new first axis."""
    sign, rest, digits = Ratios(A).signs, np.abs(A), []
    while True:
        pair, rest = (rest % (p * p)).astype(np.int64), rest // (p * p)
        digits += [sign * (pair % p), sign * (pair // p)]
        if not rest.any():
            return np.array(digits)


def _lift(A: Array, inverse: Array, rhs: Array, p: int) -> Iterator[Array]:
    """The digits of x in base p. The residual is kept in digits too, so no step touches a long integer."""
    n, wanted = len(A), _digits(rhs, p)
    layers, inverse = _digits(A, p).astype(float).reshape(-1, n), inverse.astype(float)
    residual = np.zeros((len(layers) // n + 1, n), dtype=np.int64)
    for k in count():
        residual[0] += wanted[k] if k < len(wanted) else 0
        digit = (inverse @ (residual[0] % p)).astype(np.int64) % p
        residual[:-1] -= (layers @ digit).astype(np.int64).reshape(-1, n)
        residual[1] += residual[0] // p
        residual[:-1], residual[-1] = residual[1:], 0
        yield digit


def _number(digits: list[Array], base: int) -> Array:
    """sum digits[k] base^k, joined in pairs so that most products are short."""
    parts = np.array(digits)
    while len(parts) > 1:
        if len(parts) % 2:
            parts = np.vstack([parts, 0 * parts[:1]])
        parts, base = (parts[::2] + parts[1::2] * base).astype(object), base * base
    return np.asarray(parts[0], dtype=object)


def _recovered(residues: Array, modulus: int) -> Ratios | None:
    """The short fractions with these residues, or None if more digits are needed."""
    bound, bottom = math.isqrt(modulus >> 24), 1
    top: list[int] = []
    for residue in residues:
        numerator, extra = _fraction(residue * bottom % modulus, modulus, bound)
        if extra != 1:
            top, bottom = [t * extra for t in top], bottom * extra
            if bottom > bound:
                return None
        top.append(numerator)
    return Ratios(np.array(top, dtype=object), bottom)


def _fraction(residue: int, modulus: int, bound: int) -> tuple[int, int]:
    """a and b > 0 with a = b residue (mod modulus) and |a| <= bound, by Euclid's algorithm."""
    (r, t), (a, b) = (modulus, 0), (residue, 1)
    while a > bound:
        q, rest = divmod(r, a)
        (r, t), (a, b) = (a, b), (rest, t - q * b)
    return (a, b) if b > 0 else (-a, -b)
