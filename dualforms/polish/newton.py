"""Safeguarded Newton for smooth losses, over explicit features or over an expansion in the rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from dualforms._core.inputs import dense, is_sparse
from dualforms._core.types import Array
from dualforms.gram import FeatureGram
from dualforms.gram.base import positive
from dualforms.post.candidate import Candidate
from dualforms.problem import Problem
from dualforms.problem.feasible import dual_bounds, feasible_copy

# Far from the optimum, the exponential loss gains only a constant factor a step.
MOST_STEPS = 200
# Newton decrements, relative to the objective. The default goal is near eps^2, so rounding ends the run.
ACCURACY = 1e-26
# Below this the quadratic model is exact, and a line search would see only rounding.
FULL_STEP = 1e-12
# Below this the decrement should be squared by each step. If it is not even quartered, it is rounding.
QUADRATIC = 1e-10
# Neither holds of a step that moves f by more than this, in the loss's unit. Loss that no model avoids can
# make any decrement look small.
SHORT_STEP = 1e-2
# The line search ends where the derivative is from the first to the second of these times its start.
UNDERSHOOT = 0.1
OVERSHOOT = -0.01
MOST_BISECTIONS = 100

# The curvature lent to each row, per unit of cost, when none has any.
LENT_CURVATURE = 1e-9
# A Cholesky pivot below this share of its diagonal entry has lost half its digits, and QR takes over.
LEAST_PIVOT = 1e-7
# Rows in one block of the Hessian's sum, which bounds the temporaries.
BLOCK_ROWS = 2048
# Sparse products cost many times as much for each multiplication, so they need this many columns,
# with at most this share of entries filled.
SPARSE_COLUMNS = 200
SPARSE_FILL = 1 / 8

# 1 / W must be finite, so W has a floor, too low to matter beside 1 / (n K_ii) or the greatest W.
FLOOR_BY_KERNEL = 1e-8
FLOOR_BY_CURVATURE = 1e-10
# Below this W trace(K), the slope does not magnify the rounding of f.
WELL_CONDITIONED = 1e-3
# Relative to the largest multiplier: the slope agrees with x, and the feasible b is still the same w.
SAME_MULTIPLIER = 1e-13
SAME_POINT = 1e-12


class Space(Protocol):
    """The coordinates x in which Newton's method moves."""

    def values(self, x: Array) -> Array:
        """w.phi(x_i) for each row."""

    def inner(self, u: Array, x: Array, values: Array) -> float:
        """u.x in feature space, given the values of x."""

    def step(self, x: Array, r: Array, W: Array, size: float) -> tuple[Array, float, Array]:
        """The Newton step in x, w0 and the values, given r = -C l', W = C l'' and the objective's size."""

    def candidate(self, x: Array, b: Array, W: Array) -> Candidate: ...


def newton(
    problem: Problem,
    space: Space,
    x: Array,
    w0: float,
    *,
    accuracy: float = ACCURACY,
    most_steps: int = MOST_STEPS,
    watch: Callable[..., bool] = lambda x, b, f, norm2: False,
) -> Candidate:
    """Step until the decrement, relative to the objective, is within `accuracy` or is only rounding.

    `watch` sees x, the multipliers, f and |w|^2 after each step, and returns True to stop.
    """
    loss = problem.loss
    y = problem.y
    C = problem.costs
    g = space.values(x)
    unit = loss.unit(y[C > 0])
    last = math.inf
    for _ in range(most_steps):
        f = np.where(C > 0, g + w0, 0.0)  # a row of no weight must not overflow the loss
        r = -C * loss.slope(y, f)
        W = C * loss.curvature(y, f)
        size = space.inner(x, x, g) / 2 + float(np.abs(C * loss.value(y, f)).sum())
        dx, dw0, dg = space.step(x, r, W, size or 1.0)
        df = np.where(C > 0, dg + dw0, 0.0)
        penalty_curvature = space.inner(dx, dx, dg)
        decrement = penalty_curvature + float(W @ df**2)
        t = 1.0
        short = np.abs(df).max() <= SHORT_STEP * unit
        if not (short and decrement <= FULL_STEP * size):
            t = _line_search(problem, f, df, space.inner(dx, x, g), penalty_curvature)
        x = x + t * dx
        w0 += t * dw0
        g = g + t * dg
        b = r - t * W * df  # the multipliers that the step predicts
        stalled = t == 0 or (short and last / 4 < decrement <= QUADRATIC * size)
        if watch(x, b, g + w0, space.inner(x, x, g)) or stalled or not decrement > accuracy * size:
            break
        last = decrement
    return space.candidate(x, b, W)


def _line_search(
    problem: Problem, f: Array, df: Array, penalty_slope: float, penalty_curvature: float
) -> float:
    """Bisect on the derivative along the step, which keeps its digits after the objective has lost them."""

    def derivative(t: float) -> float:
        losses = float(problem.costs * problem.loss.slope(problem.y, f + t * df) @ df)
        return penalty_slope + t * penalty_curvature + losses

    start = derivative(0)
    if not start < 0:
        return 0.0
    low = 0.0
    high = t = 1.0
    for _ in range(MOST_BISECTIONS):
        slope = derivative(t)
        if UNDERSHOOT * start <= slope <= OVERSHOOT * start or (t == 1 and slope <= 0):
            return t
        if slope < 0:
            low = t
        else:
            high = t
        t = (low + high) / 2
    return low


class Features:
    """x is w. Each step is a weighted least-squares problem in as many unknowns as there are features."""

    def __init__(self, problem: Problem, gram: FeatureGram) -> None:
        self.problem = problem
        self.gram = gram
        self.values = gram.values
        self.inner = gram.inner
        self._factored: tuple[Array, Array] | None = None

    def step(self, x: Array, r: Array, W: Array, size: float) -> tuple[Array, float, Array]:
        W = W if W.any() else LENT_CURVATURE * self.problem.costs  # the offset needs some curvature
        offset = self.problem.offset
        # About the W-weighted mean, the offset separates from the weights.
        mean = self.gram.weights(W) / W.sum() if offset else np.zeros(len(x))
        dx = self.solve(W, mean, self.gram.weights(r) - mean * r.sum() - x)
        dw0 = float(r.sum() / W.sum() - mean @ dx) if offset else 0.0
        return dx, dw0, self.values(dx)

    def solve(self, W: Array, mean: Array, gradient: Array) -> Array:
        from scipy.linalg import cho_solve

        if self._factored is None or not np.array_equal(self._factored[0], W):
            self._factored = W, self._root(W, mean)
        return np.asarray(cho_solve((self._factored[1], False), gradient, check_finite=False))

    def _root(self, W: Array, mean: Array) -> Array:
        """R with R'R = I + sum W_i (phi_i - mean)(phi_i - mean)'. By QR if Cholesky would lose too much."""
        from scipy.linalg.lapack import dpotrf

        H = np.eye(len(mean))
        curved = np.flatnonzero(W)
        step = max(BLOCK_ROWS, len(mean))
        blocks = np.split(curved, range(step, len(curved), step))
        for rows in blocks:
            part = self.gram.Phi[rows]
            root = np.sqrt(W[rows, None])
            wide = is_sparse(part) and len(mean) > SPARSE_COLUMNS
            thin = wide and part.nnz < SPARSE_FILL * len(rows) * len(mean)
            scaled = (part * root).tocsr() if thin else dense(part) * root
            H += dense(scaled.T @ scaled)
        size = np.diagonal(H).copy()
        R, failed = dpotrf(H - W.sum() * np.outer(mean, mean))
        if not failed and (np.diagonal(R) ** 2 / size).min() > LEAST_PIVOT:
            return np.asarray(R)
        R = np.eye(len(mean))
        for rows in blocks:
            scaled = (dense(self.gram.Phi[rows]) - mean) * np.sqrt(W[rows, None])
            R = np.linalg.qr(np.vstack([scaled, R]), "r")
        return np.asarray(R)

    def candidate(self, x: Array, b: Array, W: Array) -> Candidate:
        return Candidate(feasible_copy(self.problem, b), x)


class Expansion:
    """x holds the coefficients of w = sum x_i phi(x_i). Each step is a ridge problem in K + 1 / W."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.gram = problem.gram
        self.rows = np.flatnonzero(problem.costs > 0)
        self._factored: tuple[Array, Array] | None = None

    def values(self, x: Array) -> Array:
        return self.gram.values(self.gram.weights(x))

    def inner(self, u: Array, x: Array, values: Array) -> float:
        return float(u @ values)

    def step(self, x: Array, r: Array, W: Array, size: float) -> tuple[Array, float, Array]:
        rows = self.rows
        by_kernel = FLOOR_BY_KERNEL / (len(rows) * positive(self.gram.diagonal[rows]))
        by_curvature = FLOOR_BY_CURVATURE * (W.max() or self.problem.costs.max())
        W = np.maximum(W[rows], np.minimum(by_kernel, by_curvature))
        return self.solve(1 / W, (r - x)[rows] / W, -float(x.sum()), size)

    def spread(self, x: Array) -> Array:
        """From the rows of positive weight to all."""
        whole = np.zeros(self.problem.n)
        whole[self.rows] = x
        return whole

    def solve(self, ridge: Array, rhs: Array, total: float, size: float) -> tuple[Array, float, Array]:
        """x, x0 and K x, where (K + diag(ridge)) x + x0 = rhs and sum x = total; with no offset, x0 = 0."""
        from scipy.linalg import cho_solve

        if self._factored is None or not np.array_equal(self._factored[0], ridge):
            self._factored = None  # frees the old factor first
            self._factored = ridge, self.gram.root(self.rows, ridge)
        both = np.column_stack([rhs, np.ones(len(rhs))])
        x, ones = cho_solve((self._factored[1], True), both, check_finite=False).T
        x0 = float((x.sum() - total) / ones.sum()) if self.problem.offset else 0.0
        x = self.spread(x - x0 * ones)
        return x, x0, self.values(x)

    def candidate(self, x: Array, b: Array, W: Array) -> Candidate:
        # Where W K is large, the slope magnifies the rounding of f and x is the better multiplier.
        # Elsewhere the slope is: it keeps the digits of tiny multipliers, and gives exact zeros.
        largest = np.abs(x).max()
        agree = np.abs(b - x) <= SAME_MULTIPLIER * largest
        conditioned = W * self.gram.diagonal.sum() < WELL_CONDITIONED
        lower, upper = dual_bounds(self.problem)
        outside = (x <= lower) | (x >= upper)
        feasible = feasible_copy(self.problem, np.where((agree & conditioned) | outside, b, x))
        same_point = np.abs(feasible - x).max() <= SAME_POINT * largest
        return Candidate(feasible, None if same_point else self.gram.weights(x))
