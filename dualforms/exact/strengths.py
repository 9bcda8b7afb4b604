"""A problem's C, lam and totals as fractions. `problem.costs` has rounded 1/n and 1/(nu n); these do not."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from dualforms._core.types import Array
from dualforms.problem import Problem
from dualforms.problem.floating import AT_END
from dualforms.problem.offsets import MARGIN, TUBE

# A float -> the fraction that it is taken for.
Reading = Callable[[float], Fraction]


class Strengths(NamedTuple):
    costs: Array  # of Fractions. Where C is infinite they are the weights, which say only what rows count.
    lam: Fraction
    totals: tuple[Fraction, ...]  # as in `Offsets`

    @classmethod
    def of(cls, problem: Problem, read: Reading) -> Strengths:
        values, places = np.unique(problem.sample_weight, return_inverse=True)
        weights = np.array([read(value) for value in values.tolist()], dtype=object)[places]
        C = _strength(problem, weights, read)
        totals = tuple(map(Fraction, problem.offsets.totals))
        if problem.offsets.width is not None:
            half = C * _nu(problem, weights, read) * weights.sum() / 2
            totals = (half, -half)
        return cls(weights * C, read(problem.lam), totals)


def _strength(problem: Problem, weights: Array, read: Reading) -> Fraction:
    if problem.slackless:
        return Fraction(1)
    if not problem.offsets.anchored:
        return read(problem.C) if problem.uses_C else 1 / read(problem.lam)
    least: Fraction = 1 / weights.sum()
    if problem.offsets.width == MARGIN:
        return least
    if problem.ball:
        return least if read(problem.C) <= least * (1 + Fraction(AT_END)) else read(problem.C)
    return least / _nu(problem, weights, read)


def _nu(problem: Problem, weights: Array, read: Reading) -> Fraction:
    assert problem.nu is not None
    nu = read(problem.nu)
    if problem.offsets.width in (None, TUBE):  # the range ends at 1, which a float can hold
        return nu
    most: Fraction = 2 * min(weights[problem.y > 0].sum(), weights[problem.y < 0].sum()) / weights.sum()
    return most if nu >= most * (1 - Fraction(AT_END)) else nu
