"""Arrays of fractions over one denominator, which spares a gcd for each entry in each operation."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from dualforms._core.types import Array


@dataclass(frozen=True, eq=False)
class Ratios:
    """top / bottom, where `top` is an object array of Python integers and `bottom` is positive."""

    top: Array
    bottom: int = 1

    @classmethod
    def of(cls, values: Any) -> Ratios:
        """From integers and Fractions, in an array of any shape."""
        if isinstance(values, Ratios):
            return values
        array = np.atleast_1d(np.asarray(values, dtype=object))
        bottom = math.lcm(*{x.denominator for x in array.flat})
        top = [x.numerator * (bottom // x.denominator) for x in array.flat]
        return cls(np.array(top, dtype=object).reshape(array.shape), bottom)

    def __getitem__(self, index: Any) -> Ratios:
        return Ratios(self.top[index], self.bottom)

    def __neg__(self) -> Ratios:
        return Ratios(-self.top, self.bottom)

    def __add__(self, other: Any) -> Ratios:
        other = Ratios.of(other)
        shared = math.gcd(self.bottom, other.bottom)
        mine = other.bottom // shared
        theirs = self.bottom // shared
        return Ratios(self.top * mine + other.top * theirs, self.bottom * mine)

    def __sub__(self, other: Any) -> Ratios:
        return self + -Ratios.of(other)

    def __mul__(self, other: Any) -> Ratios:
        other = Ratios.of(other)
        return Ratios(self.top * other.top, self.bottom * other.bottom)

    def __matmul__(self, other: Ratios) -> Ratios:
        return Ratios(np.array(self.top @ other.top, dtype=object, ndmin=1), self.bottom * other.bottom)

    def dot(self, other: Ratios) -> Fraction:
        return (self @ other).at(0)

    def at(self, i: int | np.intp) -> Fraction:
        return Fraction(self.top[i], self.bottom)

    def sum(self) -> Fraction:
        return Fraction(self.top.sum(), self.bottom)

    @property
    def signs(self) -> Array:
        return np.asarray((self.top > 0).astype(int) - (self.top < 0))

    def reduced(self) -> Ratios:
        shared = math.gcd(self.bottom, *self.top.flat)
        return self if shared == 1 else Ratios(self.top // shared, self.bottom // shared)

    def spread(self, rows: Any, n: int) -> Ratios:
        """These entries at `rows` of a vector of n zeros."""
        top = np.zeros(n, dtype=object)
        top[rows] = self.top
        return Ratios(top, self.bottom)

    def fractions(self) -> Array:
        return np.asarray(np.frompyfunc(Fraction, 2, 1)(self.top, np.array(self.bottom, dtype=object)))
