"""Arrays of balls, by python-flint. A ball is a midpoint and a radius that is sure to hold the true value.

Importing this module loads python-flint, so it is imported only where a proof is asked for.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat, ctx, fmpq

from dualforms._core.process import Lock
from dualforms._core.types import Array, Indices

ZERO = arb(0)
ONE = arb(1)
# A product inside flint's matrix routine costs about this share of one made from Python.
DENSE_COST = 1 / 20
# flint has one precision for the whole process. Another thread's setting would widen a ball, not falsify it.
_precision_lock = Lock()


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """Within this block, midpoints have this many bits."""
    with _precision_lock, ctx.workprec(bits):
        yield


def each(function: Callable[[Any], Any], values: Any) -> Array:
    """The function of every entry, as an object array."""
    with np.errstate(all="ignore"):  # flint's own use of floats may leave their flags set
        return np.asarray(np.frompyfunc(function, 1, 1)(values), dtype=object)


def balls(values: Any) -> Array:
    """Floats as balls of radius zero, or fractions as balls that hold them."""
    return each(arb, values)


def zeros(*shape: int) -> Array:
    return np.full(shape, ZERO, dtype=object)


def fraction(x: float) -> fmpq:
    """A float's exact value."""
    return fmpq(*x.as_integer_ratio())


def power(base: Any, exponent: int) -> Any:
    """By squaring, since flint's own power of a ball around zero is NaN."""
    if exponent <= 1:
        return base if exponent else ONE
    half = power(base * base, exponent // 2)
    return half * base if exponent % 2 else half


def to_matrix(A: Array) -> arb_mat:
    return arb_mat(A.shape[0], A.shape[1], A.ravel().tolist())


def to_array(A: Any) -> Array:
    """The entries of any flint matrix."""
    shape = (A.nrows(), A.ncols())
    return np.fromiter(A.entries(), dtype=object, count=math.prod(shape)).reshape(shape)


def product(A: Array, B: Array) -> Array:
    return to_array(to_matrix(A) * to_matrix(B))


def round_up(x: arb) -> float:
    """The least float that no point of the ball exceeds."""
    if not x.is_finite():
        return math.inf
    end = x.upper()
    bound = max(float(end), -sys.float_info.max)
    return bound if bound >= end else math.nextafter(bound, math.inf)


def round_down(x: arb) -> float:
    """The greatest float that exceeds no point of the ball."""
    return 0.0 - round_up(-x)  # the subtraction avoids a negative zero


class SparseBalls(NamedTuple):
    """The entries of a matrix that are not zero."""

    rows: Indices
    columns: Indices
    values: Array
    shape: tuple[int, int]

    @classmethod
    def of(cls, matrix: Any) -> SparseBalls:
        """From dense balls, or from dense or sparse floats."""
        if isinstance(matrix, np.ndarray):
            rows, columns = np.nonzero(~(matrix == 0))  # `!=` is false for a ball that only may be zero
            return cls(rows, columns, balls(matrix[rows, columns]), matrix.shape)
        entries = matrix.tocoo()
        return cls(entries.row, entries.col, balls(entries.data), matrix.shape)

    def transposed(self) -> SparseBalls:
        return SparseBalls(self.columns, self.rows, self.values, (self.shape[1], self.shape[0]))

    def times(self, vector: Array, onto: Array | None = None) -> Array:
        """The product with a vector, added in place to `onto` if that is given."""
        out = zeros(self.shape[0]) if onto is None else onto
        np.add.at(out, self.rows, self.values * vector[self.columns])
        return out

    def squared_norms(self) -> Array:
        out = zeros(self.shape[0])
        np.add.at(out, self.rows, self.values * self.values)
        return out

    def inner(self, other: SparseBalls) -> Array:
        """self other', dense. Well-filled columns go through one matrix product, and the others singly."""
        shared = np.intersect1d(self.columns, other.columns)
        mine = self._by_column(shared)
        theirs = other._by_column(shared)
        pairs = np.array([len(a) * len(b) for a, b in zip(mine, theirs, strict=True)])
        filled = pairs > DENSE_COST * self.shape[0] * other.shape[0]
        out = product(self._dense(shared[filled]), other._dense(shared[filled]).T)
        for k in np.flatnonzero(~filled):
            place = np.ix_(self.rows[mine[k]], other.rows[theirs[k]])
            np.add.at(out, place, np.outer(self.values[mine[k]], other.values[theirs[k]]))
        return out

    def _by_column(self, columns: Indices) -> list[Indices]:
        """For each of these columns, the places of its entries."""
        order = np.argsort(self.columns, kind="stable")
        starts = np.searchsorted(self.columns[order], columns, side="left")
        stops = np.searchsorted(self.columns[order], columns, side="right")
        return [order[start:stop] for start, stop in zip(starts, stops, strict=True)]

    def _dense(self, columns: Indices) -> Array:
        kept = np.isin(self.columns, columns)
        out = zeros(self.shape[0], len(columns))
        np.add.at(out, (self.rows[kept], np.searchsorted(columns, self.columns[kept])), self.values[kept])
        return out
