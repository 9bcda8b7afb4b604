"""The piecewise quadratic problem that one round solves on the working set.

    minimise  q.w + 1/2 sum D_j w_j^2 + sum_k max (target_k - g_k) x_k - 1/2 ridge_k x_k^2

Each maximum is over lower_k <= x_k <= upper_k, and g_k is an entry of (f, w), with f = Z w + w0. A row's loss
is one such term, or two if it has a tube, and its x add up to b. So is kink |w_j|, with target 0 and
|x| <= kink. At the optimum Z'b + x = q + D w, and sum b = 0.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from dualforms._core.types import Array, Indices
from dualforms.post.local import pieces
from dualforms.problem import Problem
from dualforms.problem.feasible import dual_bounds
from dualforms.solvers.selecting.columns import Columns


class Point(NamedTuple):
    w: Array  # on the working set
    w0: float
    b: Array


class Terms(NamedTuple):
    entry: Indices  # of (f, w)
    target: Array
    lower: Array
    upper: Array
    ridge: Array

    def moving(self) -> Terms:
        """Without those whose x can only be 0."""
        kept = self.lower < self.upper
        return Terms(*(part[kept] for part in self))

    def then(self, other: Terms) -> Terms:
        return Terms(*map(np.concatenate, zip(self, other, strict=True)))


def box_terms(problem: Problem) -> Terms:
    """A piecewise quadratic loss, exactly."""
    box = problem.loss.box(problem.y)
    assert box is not None
    rows = np.arange(problem.n)
    lower, upper = dual_bounds(problem)
    ridge = box.curvature / np.where(problem.costs > 0, problem.costs, np.inf)
    if not box.epsilon:
        return Terms(rows, box.target, lower, upper, ridge).moving()
    zero = np.zeros(problem.n)
    above = Terms(rows, box.target - box.epsilon, zero, upper, ridge)
    return above.then(Terms(rows, box.target + box.epsilon, lower, zero, ridge)).moving()


def newton_terms(problem: Problem, f: Array, least: float) -> Terms:
    """A smooth loss to second order at f, with a curvature of at least `least` times its slope."""
    near = pieces(problem, np.zeros(problem.n), f)
    W = np.maximum(near.W, least * np.abs(near.b))
    rows = np.flatnonzero(np.finfo(float).tiny ** 0.5 < W)  # so that 1 / W and its square are floats
    far = np.full(len(rows), np.inf)
    return Terms(rows, f[rows] + near.b[rows] / W[rows], -far, far, 1 / W[rows])


class Quadratic:
    """The loss as `rows` gives it, and the penalty to second order at w, but for its kink."""

    def __init__(self, problem: Problem, columns: Columns, rows: Terms, w: Array, unit: float) -> None:
        penalty = problem.penalty
        self.n = problem.n
        self.offset = bool(problem.offset)
        self.unit = unit
        self.Zt = columns.Zt
        self.lengths = columns.lengths
        self.kink = penalty.kink
        self.D = penalty.curvature(w)
        self.q = penalty.smooth_slope(w) - self.D * w
        self.rows = rows
        zero = np.zeros(len(w))
        kinks = Terms(self.n + np.arange(len(w)), zero, zero - self.kink, zero + self.kink, zero)
        self.terms = rows.then(kinks.moving())

    def values(self, w: Array, w0: float) -> Array:
        """(f, w)."""
        return np.concatenate([self.Zt.T @ w + w0, w])

    def summed(self, x: Array) -> Array:
        """One number for each term, added up by the entry of (f, w) that the term is about."""
        return np.bincount(self.terms.entry, x, self.n + len(self.D)).astype(float)

    def gradient(self, w: Array, w0: float, x: Array) -> Array:
        """Of each term in its own x."""
        terms = self.terms
        return np.asarray(terms.target - self.values(w, w0)[terms.entry] - terms.ridge * x)

    def stationarity(self, w: Array, x: Array) -> tuple[Array, float]:
        """The residuals in w and in w0."""
        b, own = np.split(self.summed(x), [self.n])
        return self.Zt @ b + own - self.q - self.D * w, float(b.sum()) if self.offset else 0.0

    def multipliers(self, point: Point) -> Array:
        """The x that go with a point."""
        own = np.where(point.w != 0, -self.kink * np.sign(point.w), self.q - self.Zt @ point.b)
        return np.asarray(
            np.clip(np.append(point.b, own)[self.terms.entry], self.terms.lower, self.terms.upper)
        )
