"""The primal and the dual objective in balls. Multipliers are fractions, so feasibility is exact."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from flint import arb, fmpq

from dualforms._core.balls import ONE, ZERO, balls, each, fraction
from dualforms._core.types import Array
from dualforms.exact.proving.losses import BallLoss
from dualforms.exact.proving.penalties import BallPenalty
from dualforms.exact.proving.spaces import Model
from dualforms.exact.strengths import Strengths
from dualforms.losses import Hinge
from dualforms.losses.bisection import FAR, crossing
from dualforms.problem import Problem

# A margin this near to 1 may be 1 but for rounding, or but for a solver's tolerance.
NEAR_MARGINS = (1e-12, 1e-9, 1e-6)


class Objective:
    """lam (penalty + sum cost_i loss_i) over the rows of positive weight, with costs that are not rounded."""

    def __init__(self, problem: Problem, loss: BallLoss, penalty: BallPenalty) -> None:
        self.penalty = penalty
        self.problem = problem
        self.loss = loss
        self.rows = np.flatnonzero(problem.sample_weight)
        self.y = each(fraction, problem.y[self.rows])
        strengths = Strengths.of(problem, Fraction)
        self.lam = _quotient(strengths.lam)
        self.costs = each(_quotient, strengths.costs[self.rows])
        self.totals = [_quotient(total) for total in strengths.totals]

    def feasible(self, b: Array) -> Array:
        """Floats b, as fractions that meet the bounds and the equality exactly."""
        clipped = each(fraction, b)
        for i, (y, cost) in enumerate(zip(self.y, self.costs, strict=True)):
            lower, upper = self.loss.limits(y)
            if lower is not None:
                clipped[i] = max(clipped[i], lower * cost)
            if upper is not None:
                clipped[i] = min(clipped[i], upper * cost)
        return self.with_totals(clipped)

    def with_totals(self, b: Array) -> Array:
        return balanced(b) if self.problem.offset else b

    def dual(self, b: Array, conjugate: arb) -> arb:
        """At a feasible b, given the penalty's conjugate at Phi'b."""
        rows = zip(self.y, self.costs, b, strict=True)
        total = sum((arb(self.loss.dual(y, x / cost) * cost) for y, cost, x in rows), ZERO)
        return arb((total - conjugate) * self.lam)

    def primals(self, model: Model, w0: arb | None) -> Iterator[arb]:
        """The objective of the model, and of any multiple of it that mends margins just short of 1.

        A w0 of None is the best.
        """
        y = balls(self.y)
        f = model.g + (self._best_offset(model.g) if w0 is None else w0)
        for stretch in self._stretches(y, f):
            with contextlib.suppress(OverflowError):
                rows = zip(y, f * stretch, self.costs, strict=True)
                total = sum((self.loss.value(*row) * cost for *row, cost in rows), ZERO)
                growth = stretch * stretch if self.penalty.l2 else stretch  # or less, for a mixture
                yield (model.penalty * growth + total) * self.lam

    def _stretches(self, y: Array, f: Array) -> list[arb]:
        if type(self.problem.loss) is not Hinge:
            return [ONE]
        margins = [margin.lower() for margin in y * f]
        if self.problem.hard_margin:
            # The ball 1 / least holds a factor that lifts every margin to 1.
            return [1 / min(margins)] if all(margin > 0 for margin in margins) else []
        short = [margin for margin in margins if margin < 1]
        least = [min([ONE, *(m for m in short if m > 1 - near)]) for near in (0, *NEAR_MARGINS)]
        return [1 / margin for k, margin in enumerate(least) if k == 0 or margin < least[k - 1]]

    def _best_offset(self, g: Array) -> arb:
        """A good w0 for these values. Floats may suggest it, because every w0 gives a true upper bound."""
        problem = self.problem
        if not problem.offset:
            return ZERO
        y = problem.y[self.rows]
        centre: arb = g[np.argsort(g.astype(float))[len(g) // 2]].mid()
        f = (g - centre).astype(float)
        if problem.hard_margin:
            return -centre - (arb(f[y > 0].min()) + arb(f[y < 0].max())).mid() / 2
        weights = problem.sample_weight[self.rows]
        far = np.array([FAR])
        _, above = crossing(lambda w0: np.array([weights @ problem.loss.slope(y, f + w0) >= 0]), -far, far)
        return arb(float(above[0])) - centre


def _quotient(x: Fraction) -> fmpq:
    return fmpq(x.numerator, x.denominator)


def balanced(b: Array) -> Array:
    """Fractions b with the heavier sign scaled down until they sum to zero, which crosses no bound."""
    positive = b > 0
    up = sum(b[positive], fmpq(0))
    down = -sum(b[~positive], fmpq(0))
    if up == down:
        return b
    return np.where(positive, b * (down / up), b) if up > down else np.where(positive, b, b * (up / down))
