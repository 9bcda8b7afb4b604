"""All the optima of a problem, from any one of them.

Every optimal model goes with all optimal multipliers, so the two form separate polyhedra. The multipliers are
those that meet the KKT conditions with the known model, and the models those that do with the known
multipliers.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dualforms._core.rational import rational, rationals
from dualforms._core.types import Array
from dualforms.exact.polytope import End, Interval, Polytope
from dualforms.exact.rational_dual import half_norms
from dualforms.exact.strengths import Strengths
from dualforms.exact.vector import Ratios
from dualforms.problem import Problem
from dualforms.problem.offsets import MARGIN, TUBE

ZERO = Fraction(0)
# The places of the variables in `Optima.models`. The weights follow, unless the penalty is l2.
W0, WIDTH, FIRST_WEIGHT = range(3)


class Row(NamedTuple):
    """A row at the known optimum: the b that suit its f, and the f that suit its b."""

    b: Fraction
    f: Fraction
    b_range: Interval
    f_range: Interval

    @property
    def loose(self) -> bool:
        return self.b_range[0] < self.b_range[1]

    @property
    def suits(self) -> bool:
        return self.b_range[0] <= self.b <= self.b_range[1]


@dataclass(frozen=True, eq=False)
class Optima:
    """`matrix` is K under the l2 penalty. Under any other it is the features, and `w` is their weights."""

    problem: Problem
    matrix: Ratios
    rows: Sequence[Row]
    w0: Fraction
    width: Fraction
    w: Sequence[Fraction] = ()

    @cached_property
    def b(self) -> Ratios:
        return Ratios.of([row.b for row in self.rows])

    @cached_property
    def _tied(self) -> Polytope:
        found = Polytope()
        found.add_tied((row.b for row in self.rows), (row.b_range for row in self.rows), self._equalities())
        return found

    @property
    def freedom(self) -> int:
        """In how many directions the loose b could move, were it not for the inequalities."""
        return len(self._tied.moves)

    @cached_property
    def multipliers(self) -> Polytope:
        """Its first variables are b."""
        found = self._tied.copy()
        if self.problem.offsets.width and not self.width:
            self._within_budget(found)
        kink = rational(self.problem.penalty.kink)
        for j, weight in enumerate(self.w):
            if not weight:
                found.define(self._slopes[j], dict(enumerate(self.matrix[:, j].fractions())), -kink, kink)
        return found

    def _equalities(self) -> Array:
        """The sums of the loose b that no optimum changes, as rows of integers."""
        loose = np.array([i for i, row in enumerate(self.rows) if row.loose], dtype=int)
        if self.problem.penalty.kernelised:
            A = self.matrix.top[np.ix_(loose, loose)]
            if self.problem.offset:  # w0 makes up for a constant
                A = A[1:] - A[:1]
        else:
            A = self.matrix.top[loose].T[np.array(self.w, dtype=bool)]
        sums = [[1] * len(loose)] if self.problem.offset else []
        if self.width:
            sums.append([1 if self.rows[i].b_range[1] > 0 else -1 for i in loose])
        return np.vstack([A, np.array(sums, dtype=object).reshape(len(sums), len(loose))])

    @cached_property
    def _slopes(self) -> Array:
        """Phi'b."""
        return (self.b @ self.matrix).fractions()

    @cached_property
    def _spent(self) -> tuple[Fraction, Fraction]:
        """sum |b|, and the bound that nu sets on it."""
        totals = Strengths.of(self.problem, rational).totals
        return sum((abs(row.b) for row in self.rows), ZERO), sum(map(abs, totals), ZERO)

    def _within_budget(self, found: Polytope) -> None:
        """At a width of zero, the nu bound need not be tight."""
        rates = {}
        for i, row in enumerate(self.rows):
            low, high = row.b_range
            if low < 0 < high:
                size = found.add(abs(row.b), ZERO)
                found.define(abs(row.b) - row.b, {size: 1, i: -1}, ZERO)
                found.define(abs(row.b) + row.b, {size: 1, i: 1}, ZERO)
                rates[size] = 1
            else:
                rates[i] = 1 if high > 0 else -1
        spent, budget = self._spent
        ends = (-math.inf, budget) if self.problem.offsets.width == TUBE else (budget, math.inf)
        found.define(spent, rates, *ends)

    @cached_property
    def models(self) -> Polytope:
        """Its first variables are w0, the width, and the weights in `w`."""
        found = Polytope()
        found.add(self.w0, *(() if self.problem.offset else (ZERO, ZERO)))
        found.add(self.width, ZERO, math.inf if self._width_may_move() else ZERO)
        for j, weight in enumerate(self.w):
            found.add(weight, *self._weight_range(j))
        moving = [j for j in range(len(self.w)) if FIRST_WEIGHT + j in found.moves]
        for i, row in enumerate(self.rows):
            rates = {W0: Fraction(1)} | {FIRST_WEIGHT + j: self.matrix[i].at(j) for j in moving}
            low, high = row.f_range
            with_low, with_high = self.drift(i)
            if low > -math.inf:
                found.define(row.f, rates | {WIDTH: Fraction(-with_low)}, low=low)
            if high < math.inf:
                found.define(row.f, rates | {WIDTH: Fraction(-with_high)}, high=high)
        return found

    def drift(self, i: int) -> tuple[int, int]:
        """How fast each end of a row's `f_range` moves as the width grows."""
        if self.problem.offsets.width == MARGIN:
            return (int(self.problem.y[i]),) * 2
        b = self.rows[i].b
        return 1 if b < 0 else -1, -1 if b > 0 else 1

    def _width_may_move(self) -> bool:
        if self.problem.offsets.width is None:
            return False
        return bool(self.width) or self.ties(*self._spent)

    def _weight_range(self, j: int) -> Interval:
        penalty = self.problem.penalty
        slope = self._slopes[j]
        if penalty.convexity or not (self.w[j] or self.ties(abs(slope), rational(penalty.kink))):
            return self.w[j], self.w[j]
        return (ZERO, math.inf) if slope > 0 else (-math.inf, ZERO)

    def ties(self, first: Fraction, second: Fraction) -> bool:
        return first == second


def box_rows(
    problem: Problem, K: Ratios, b: Sequence[Fraction], f: Sequence[Fraction], width: Fraction
) -> list[Row]:
    """For a loss with a `Box`, in exact arithmetic. Only a ball needs K."""
    box = problem.placed(0.0, 1.0).loss.box(problem.y)
    assert box is not None
    targets = half_norms(K).fractions() if problem.ball else rationals(box.target)
    if problem.offsets.width == MARGIN:
        targets = rationals(problem.y) * width
    epsilon = width if problem.offsets.width == TUBE else rational(box.epsilon)
    rows = []
    for i, cost in enumerate(Strengths.of(problem, rational).costs):
        ends = (_bound(box.lower[i], cost, problem.slackless), _bound(box.upper[i], cost, problem.slackless))
        ridge = rational(box.curvature) / cost if cost else ZERO
        b_range = _multipliers_for(targets[i] - f[i], ends, epsilon, ridge)
        centre = targets[i] - ridge * b[i]
        low = -math.inf if b[i] == ends[1] else centre + (epsilon if b[i] < 0 else -epsilon)
        high = math.inf if b[i] == ends[0] else centre + (-epsilon if b[i] > 0 else epsilon)
        rows.append(Row(b[i], f[i], b_range, (low, high)))
    return rows


def _bound(end: float, cost: Fraction, slackless: bool) -> End:
    if not (end and cost):
        return ZERO
    return math.copysign(math.inf, end) if slackless or math.isinf(end) else rational(end) * cost


def _multipliers_for(residual: Fraction, ends: Interval, epsilon: Fraction, ridge: Fraction) -> Interval:
    lower, upper = ends
    if ridge:
        beyond = residual - min(max(residual, -epsilon), epsilon)
        return (min(max(beyond / ridge, lower), upper),) * 2
    low = lower if residual <= -epsilon else ZERO if residual <= epsilon else upper
    high = upper if residual >= epsilon else ZERO if residual >= -epsilon else lower
    return low, high
