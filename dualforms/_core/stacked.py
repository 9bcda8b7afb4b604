"""Formulas that serve one problem, or a stack of many.

One problem has a vector with an entry for each row, and these functions reduce it to a float. A stack has a
matrix with a column for each problem, and they reduce it to a vector, which broadcasts as the float does.
`pick`, `greater` and `lesser` stand for `if`, `max` and `min` on such values, and treat NaN as those do.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from dualforms._core import order, summation
from dualforms._core.types import Array

# A float or a bool for one problem, and a vector of them for a stack.
Each = Any


def pick(condition: Each, chosen: Each, otherwise: Each) -> Each:
    if isinstance(condition, np.ndarray):
        return np.where(condition, chosen, otherwise)
    return chosen if condition else otherwise


def greater(first: Each, second: Each) -> Each:
    return pick(second > first, second, first)


def lesser(first: Each, second: Each) -> Each:
    return pick(second < first, second, first)


def unless_zero(value: Each, otherwise: Each) -> Each:
    return pick(value != 0, value, otherwise)


def negated(condition: Each) -> Each:
    return ~condition if isinstance(condition, np.ndarray) else not condition


def is_finite(value: Each) -> Each:
    return abs(value) < math.inf


def root(value: Each) -> Each:
    return np.sqrt(value) if isinstance(value, np.ndarray) else math.sqrt(value)


def always(condition: Each) -> bool:
    """Whether it holds of every problem."""
    return bool(condition.all() if isinstance(condition, np.ndarray) else condition)


def ever(condition: Each) -> bool:
    """Whether it holds of any problem."""
    return bool(condition.any() if isinstance(condition, np.ndarray) else condition)


def total(x: Array) -> Each:
    """A pairwise sum, which NumPy takes only along contiguous entries."""
    return float(x.sum()) if x.ndim == 1 else np.asfortranarray(x).sum(axis=0)


def exact_total(x: Array) -> Each:
    """The sum, rounded once."""
    kept = x != 0
    if x.ndim == 1:
        return summation.exact_sum(x[kept])
    terms = x.T[kept.T].tolist()
    ends = np.cumsum(kept.sum(axis=0)).tolist()
    try:
        return np.array([math.fsum(terms[start:end]) for start, end in zip([0, *ends], ends, strict=False)])
    except (OverflowError, ValueError):
        return np.array([summation.exact_sum(column) for column in x.T])


def dot(x: Array, y: Array) -> Each:
    return float(x @ y) if x.ndim == 1 else np.einsum("ij,ij->j", x, y)


def everywhere(holds: Array, where: Array | None = None) -> Each:
    holds = holds if where is None else holds | ~where
    return bool(holds.all()) if holds.ndim == 1 else holds.all(axis=0)


def largest(x: Array, where: Array | None = None, initial: float = -math.inf) -> Each:
    if x.ndim == 1:
        return float((x if where is None else x[where]).max(initial=initial))
    return (x if where is None else np.where(where, x, initial)).max(axis=0, initial=initial)


def least(x: Array, where: Array | None = None) -> Each:
    return -largest(-x, where)


def median(x: Array, where: Array) -> Each:
    """Of the chosen entries, or 0 if there are none."""
    if x.ndim == 1:
        chosen = x[where]
        return order.median(chosen) if len(chosen) else 0.0
    ordered = np.sort(np.where(where, x, np.inf), axis=0)
    count = where.sum(axis=0)
    middle = (at(ordered, (count - 1) // 2) + at(ordered, count // 2)) / 2
    return np.where(np.isnan(ordered[-1]), np.nan, np.where(count > 0, middle, 0.0))


def at(x: Array, rows: Each) -> Each:
    """Each problem's entry in its own row or rows."""
    return x[rows] if x.ndim == 1 else x[rows, np.arange(x.shape[1])]


def one_by_one(function: Callable[..., Any], where: Array, *arrays: Array) -> Each:
    """`function` of the chosen entries of each problem, for a formula that takes only vectors."""
    if where.ndim == 1:
        return function(*(x[where] for x in arrays))
    return np.array([function(*(x[own, k] for x in arrays)) for k, own in enumerate(where.T)]).T
