"""K V for the certificate: sums of a known depth, and no trust in what only compiled code has computed."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dualforms._core.summation import summation
from dualforms._core.types import EPS, Array, Indices, Rows
from dualforms.kernels import Kernel
from dualforms.kernels.base import BLOCK_ENTRIES, Pairs

# Shorter chunks than this cost more in calls than they save in rounding.
LEAST_CHUNK = 64
# Compiled products add a tile of 32 terms at a time, and compensate the running sum.
COMPILED_DEPTH = 36
# How many rows of a compiled or cached product are worked out again. Each meets every support vector.
CHECKED_ROWS = 32


class Sums(NamedTuple):
    """K c and |K| s for coefficients c and sizes s, and the most additions that any term went through."""

    values: Array
    sizes: Array
    depth: int


def chunks(terms: int, n: int) -> list[slice]:
    """Summing about root(terms) at a time keeps the depth, and so the worst case, near 2 root(terms)."""
    length = max(LEAST_CHUNK, min(math.isqrt(terms), 2 * BLOCK_ENTRIES // n))
    return [slice(start, min(start + length, terms)) for start in range(0, terms, length)]


def summed(parts: Iterable[Array], slices: list[slice], n: int) -> Sums:
    """From each chunk's n x 2 product."""
    values, sizes = sum(parts, np.zeros((n, 2))).T
    return Sums(values, sizes, slices[0].stop + len(slices) if slices else 0)


def rows_times(K: Array, V: Array, positive: bool) -> Array:
    """K'c beside |K|'s, where V has the columns c and s."""
    if positive:
        return np.asarray(K.T @ V)
    return np.column_stack([V[:, 0] @ K, V[:, 1] @ np.abs(K)])


def plain_rows_times(kernel: Kernel, X: Rows, rows: Indices, V: Array) -> Array:
    """`rows_times` by the kernel's own formula, against all of X, which is what `rounding` speaks of."""
    return rows_times(Pairs(kernel, X, X).block(rows), V, kernel.positive)


def agrees_with_formula(
    kernel: Kernel, X: Rows, rows: Indices, used: Indices, c: Array, found: Sums, entry_error: Array
) -> bool:
    """Whether evenly spaced `rows` of K c, from the first to the last, are what the plain formula gives."""
    checked = np.arange(CHECKED_ROWS) * (len(rows) - 1) // (CHECKED_ROWS - 1)
    plain = Pairs(kernel, X, X).product(c, rows[checked], used)
    allowed = 2 * entry_error[checked] + EPS * summation(found.depth + len(used)) * found.sizes[checked]
    # The compiled exponential stops at 2^-700, where the plain one goes on down to zero.
    allowed += 2.0**-699 * np.abs(c).sum()
    return bool((np.abs(found.values[checked] - plain) <= allowed).all())
