"""The objectives where the offsets have totals: the nu machines, and novelty detection.

Each side s = +-1 of zero that b may take has a total t > 0 and an offset u. With r = y - w.phi(x),

    P = 1/2 |w|^2 + sum over the sides of (t u + sum C_i max(0, s r_i - u)),    D = y.b - 1/2 b'Kb

A classifier's y counts as 0. One side has u = w0. Two have u = s w0 + sign width, with width >= 0.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from flint import arb, fmpq

from dualforms._core.balls import ZERO, balls, each
from dualforms._core.types import Array
from dualforms.exact.proving.losses import BallLoss
from dualforms.exact.proving.objective import Objective, balanced
from dualforms.exact.proving.penalties import BallPenalty
from dualforms.exact.proving.spaces import Model
from dualforms.problem import Problem


class Side(NamedTuple):
    sign: int
    members: Array
    total: fmpq


class FloatingObjective(Objective):
    def __init__(self, problem: Problem, penalty: BallPenalty) -> None:
        classifier = problem.loss.classifier
        signs = (1, -1) if problem.offsets.width else (1,)

        def limits(y: fmpq) -> tuple[fmpq, fmpq]:
            ends = [y] if classifier else [*map(fmpq, signs)]
            return min(fmpq(0), *ends), max(fmpq(0), *ends)

        super().__init__(
            problem, BallLoss(lambda y, f: ZERO, lambda y, t: self._target(y) * t, limits), penalty
        )
        total = self.totals[0]
        # Some optimum has no multiplier past its total, so this cap changes no optimum, even at C = inf.
        self.costs = each(lambda cost: total if problem.slackless else min(cost, total), self.costs)
        everyone = np.ones(len(self.y), dtype=bool)
        self.sides = [Side(sign, self.y == sign if classifier else everyone, total) for sign in signs]

    def _target(self, y: fmpq) -> fmpq:
        """A ball's K(x, x) / 2 is not a float of the problem. It comes with each model instead."""
        return fmpq(0) if self.problem.loss.classifier or self.problem.ball else y

    def with_totals(self, b: Array) -> Array:
        if not self.problem.offsets.anchored:  # b = 0 is feasible, so it is enough to shrink
            b = balanced(b)
            return np.asarray(b * (self.totals[0] / max(sum(b[b > 0], fmpq(0)), self.totals[0])))
        b = b.copy()
        for sign, members, total in self.sides:
            b[members] = sign * _summing_to(sign * b[members], self.costs[members], total)
        return b

    def primals(self, model: Model, w0: arb | None) -> Iterator[arb]:
        """The model's objective at the best width, and at this w0 or, for None, the best."""
        residuals = balls([*map(self._target, self.y)]) - model.g
        excesses = [side.sign * residuals[side.members] for side in self.sides]
        value = model.penalty
        for side, excess, u in zip(self.sides, excesses, self._offsets(excesses, w0), strict=True):
            rows = zip(excess, self.costs[side.members], strict=True)
            value += u * side.total + sum(((r - u).max(ZERO) * cost for r, cost in rows), ZERO)
        yield value * self.lam

    def _offsets(self, excesses: list[Array], w0: arb | None) -> list[arb]:
        """Each side's u. Any choice gives a true bound, so long as the width is not negative."""
        costs = [self.costs[side.members] for side in self.sides]
        total = self.totals[0]
        best = [_quantile(excess, cost, total) for excess, cost in zip(excesses, costs, strict=True)]
        if (width := self.problem.offsets.width) is None:
            return best if w0 is None else [w0]
        above, below = excesses
        if w0 is None:
            if (best[0] + best[1]) * width.sign >= 0:
                return best
            # At a width of 0 the two sides share one offset. Those below then count against the total.
            w0 = _quantile(np.append(above, -below), np.concatenate(costs), sum(costs[1], fmpq(0)))
            return [w0, -w0]
        half = _quantile(np.append(above - w0, below + w0), np.concatenate(costs), 2 * total)
        half = half if half * width.sign >= 0 else ZERO
        return [half + w0, half - w0]


def _quantile(r: Array, costs: Array, total: fmpq) -> arb:
    """An exact u that all but minimises total u + sum C_i max(0, r_i - u)."""
    ends: list[arb] = [x.upper() for x in r]
    for i in sorted(range(len(r)), key=ends.__getitem__, reverse=True):
        total = total - costs[i]
        if total <= 0:
            break
    return ends[i]


def _summing_to(a: Array, costs: Array, total: fmpq) -> Array:
    """Multipliers from 0 to their costs, with exactly this sum. The fullest grow first, as they gain most."""
    present = sum(a, fmpq(0))
    if present >= total:
        return np.asarray(a * (total / present))
    missing = total - present
    for i in np.argsort(-(a / costs).astype(float), kind="stable"):
        growth = min(costs[i] - a[i], missing)
        a[i] += growth
        missing -= growth
    assert missing == 0  # `Strengths` keeps nu and C within their ranges
    return a
