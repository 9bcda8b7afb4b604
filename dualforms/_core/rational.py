"""The fraction that a float stands for."""

from __future__ import annotations

from decimal import Context
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np


@lru_cache(maxsize=4096)
def rational(x: float) -> Fraction:
    """The simple fraction that rounds to x (1/50 for 0.02, 1/3 for 1/3), else x as it prints."""
    simple = Fraction(x).limit_denominator(10**6)
    return simple if float(simple) == x else Fraction(repr(float(x)))


def rationals(values: Any) -> Any:
    """`rational` on every entry: an object array, or a Fraction for a scalar."""
    return np.frompyfunc(rational, 1, 1)(np.asarray(values, dtype=float))


def fraction_text(x: Fraction) -> str:
    """The fraction if it is short enough to read, else its first digits."""
    bits = max(x.numerator.bit_length(), x.denominator.bit_length())
    if bits <= 100:
        return str(x)
    return f"about {Context(prec=15).divide(x.numerator, x.denominator):g}"
