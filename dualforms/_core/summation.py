"""Matrix products whose rounding is bounded in the worst case."""

from __future__ import annotations

import math

import numpy as np

from dualforms._core.double import CACHED_ENTRIES, Double, two_product, two_sum
from dualforms._core.inputs import is_sparse
from dualforms._core.types import EPS, Array, Matrix


def summation(terms: float) -> float:
    """The most that a sum of products can be off by, in any order, in eps times the sum of their sizes.

    Errors usually cancel, but on repeated values they line up, so nothing less is a bound. The extra term
    covers the second order, and the rounding of the sizes themselves.
    """
    return 1 + terms / 2 * (1 + 2 * terms * EPS)


def fine_summation(terms: int) -> float:
    """The same for `fine_product`, whose float sums are only of what is a rounding's size."""
    return 4 * EPS * (terms + 2) ** 2


def exact_sum(x: Array) -> float:
    """The sum, rounded once. NaN or an infinity where it overflows."""
    try:
        return math.fsum(x.tolist())
    except (OverflowError, ValueError):
        return float(x.sum())


def fine_product(A: Matrix, x: Array) -> Double:
    """A x in about twice the precision. A is dense or sparse."""
    if is_sparse(A):
        entries = A.tocoo()
        products, lost = two_product(entries.data, x[entries.col])

        def summed(values: Array) -> Array:
            return np.bincount(entries.row, values, minlength=A.shape[0]).astype(float)

        leading = _leading(products, summed(np.abs(products))[entries.row])
        return Double(*two_sum(summed(leading), summed(products - leading + lost)))
    high = np.empty(A.shape[0])
    low = np.empty(A.shape[0])
    step = max(1, CACHED_ENTRIES // max(A.shape[1], 1))
    for start in range(0, len(A), step):
        rows = slice(start, start + step)
        products, lost = two_product(A[rows], x)
        leading = _leading(products, np.abs(products).sum(axis=1, keepdims=True))
        high[rows] = leading.sum(axis=1)
        low[rows] = (products - leading + lost).sum(axis=1)
    return Double(*two_sum(high, low))


def _leading(terms: Array, sizes: Array) -> Array:
    """The terms rounded to a grid so coarse that their sum, whose sizes add up to `sizes`, is exact.

    This is the extraction step of Rump, Ogita and Oishi (2008). What it leaves of each term is exact too.
    """
    pivot = np.ldexp(2.0, np.frexp(sizes)[1])
    return np.asarray((pivot + terms) - pivot)
