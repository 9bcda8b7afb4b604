"""Vectors of floats, for functions that are either compiled or interpreted.

These are the NumPy meanings, and `lowering` has the compiled ones. Compiled, a vector has LANES entries, and
nothing checks bounds. Interpreted, a loop over `lanes` or `each` takes a single step as wide as its range.
The two agree to the last bit, except for `fma`, `exp2` and `total`.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from dualforms._core.types import Array

LANES = 32
# The low bits of a float in which `tagged` keeps a position.
TAG_MASK = 8191
# `exp2` stops here, since subnormal numbers would slow all that follows.
LEAST_EXPONENT = -700.0


class _Span:
    """A position whose vectors are `width` long. It moves by addition, as a plain position does."""

    __slots__ = ("start", "width")

    def __init__(self, start: int, width: int) -> None:
        self.start = start
        self.width = width

    def __add__(self, by: int) -> _Span:
        return _Span(self.start + by, self.width)

    __radd__ = __add__


def _slice(position: Any) -> slice:
    if type(position) is _Span:
        return slice(position.start, position.start + position.width)
    return slice(position, position + LANES)


def padded(n: int) -> int:
    return -(-n // LANES) * LANES


def lanes(start: int, stop: int) -> Iterable[Any]:
    """The position of each vector in a range of whole vectors, for `load`, `store` and `tagged`."""
    return (_Span(start, stop - start),)


def each(n: int) -> Iterable[Any]:
    """range(n), for a loop that only indexes with it and whose steps are independent."""
    return (slice(0, n),)


def load(array: Array, position: Any) -> Any:
    """The vector at a position in a contiguous float array, counted as if it were flat.

    Use it before any `store` to the same place, which an interpreted vector would follow.
    """
    return array.ravel()[_slice(position)]


def store(array: Array, position: Any, v: Any) -> None:
    array.ravel()[_slice(position)] = v


def splat(x: float) -> Any:
    """x in every lane."""
    return x


def fma(a: Any, b: Any, c: Any) -> Any:
    """a b + c, which compiled code may round only once."""
    return a * b + c


def maximum(a: Any, b: Any) -> Any:
    return np.where(a > b, a, b)


def where_equal(a: Any, b: Any, v: Any) -> Any:
    """v where a = b, and zero elsewhere."""
    return (v.view(np.int64) * (a == b)).view(np.float64)  # with no branch, and right for an infinite v


def exp2(t: Any) -> Any:
    """2^t for t <= 0."""
    return np.exp2(np.clip(t, LEAST_EXPONENT, 0))


def tagged(v: Any, position: Any) -> Any:
    """v with each lane's position written over its last digits, so that a maximum also says where it is."""
    span = _slice(position)
    return (v.view(np.int64) & ~TAG_MASK | np.arange(span.start, span.stop)).view(np.float64)


def argmax(v: Any) -> int:
    """The position in the greatest of some `tagged` lanes."""
    return int(v.view(np.int64)[v.argmax()]) & TAG_MASK


def total(v: Any) -> Any:
    return np.sum(v)
