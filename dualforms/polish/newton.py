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


class Space(Protocol):
    """The coordinates x in which Newton's method moves."""

    def values(self, x: Array) -> Array: ...

    def inner(self, u: Array, x: Array, values: Array) -> float: ...

    def step(self, x: Array, r: Array, W: Array, size: float) -> tuple[Array, float, Array]:
        """The Newton step in x, w0 and the values, given r = -C l', W = C l'' and the objective's size."""

    def candidate(self, x: Array, b: Array, W: Array) -> Candidate: ...


def newton(
    problem: Problem,
    space: Space,
    x: Array,
    w0: float,
    *,
    accuracy: float = 1e-26,
    watch: Callable[..., bool] = lambda x, b, f, norm2: False,
) -> Candidate:
    """Step until the decrement, relative to the objective, is within `accuracy` or is only rounding.

    `watch` sees x, the multipliers, f and |w|^2 after each step, and returns True to stop.
    """
    loss, y, C = problem.loss, problem.y, problem.costs
    g, last = space.values(x), math.inf
    for _ in range(200):
        f = np.where(C > 0, g + w0, 0.0)
        r, W = -C * loss.slope(y, f), C * loss.curvature(y, f)
        size = space.inner(x, x, g) / 2 + float(np.abs(C * loss.value(y, f)).sum())
        dx, dw0, dg = space.step(x, r, W, size or 1.0)
        df = np.where(C > 0, dg + dw0, 0.0)
        along, curve = space.inner(dx, x, g), space.inner(dx, dx, dg)
        decrement = curve + float(W @ df**2)
        t = 1.0 if decrement <= 1e-12 * size else _line_search(problem, f, df, along, curve)
        x, w0, g, b = x + t * dx, w0 + t * dw0, g + t * dg, r - t * W * df
        stalled = t == 0 or (decrement <= 1e-10 * size and decrement > last / 4)
        if watch(x, b, g + w0, space.inner(x, x, g)) or stalled or not decrement > accuracy * size:
            break
        last = decrement
    return space.candidate(x, b, W)


def _line_search(problem: Problem, f: Array, df: Array, along: float, curve: float) -> float:
    """Bisect on the derivative along the step, which keeps its digits after the objective has lost them."""

    def derivative(t: float) -> float:
        return along + t * curve + float(problem.costs * problem.loss.slope(problem.y, f + t * df) @ df)

    start, low, high, t = derivative(0), 0.0, 1.0, 1.0
    if not start < 0:
        return 0.0
    for _ in range(100):
        slope = derivative(t)
        if 0.1 * start <= slope <= -0.01 * start or (t == 1 and slope <= 0):
            return t
        low, high = (t, high) if slope < 0 else (low, t)
        t = (low + high) / 2
    return low


class Features:
    """x is w. Each step is a weighted least-squares problem in as many unknowns as there are features."""

    def __init__(self, problem: Problem, gram: FeatureGram) -> None:
        self.problem, self.gram = problem, gram
        self.values, self.inner = gram.values, gram.inner
        self._factored: tuple[Array, Array] | None = None

    def step(self, x: Array, r: Array, W: Array, size: float) -> tuple[Array, float, Array]:
        W = W if W.any() else 1e-9 * self.problem.costs  # the offset needs some curvature
        offset = self.problem.offset
        # About the W-weighted mean, the offset separates from the weights.
        mean = self.gram.weights(W) / W.sum() if offset else np.zeros(len(x))
        dx = self.solve(W, mean, self.gram.weights(r) - mean * r.sum() - x)
        return dx, float(r.sum() / W.sum() - mean @ dx) if offset else 0.0, self.values(dx)

    def solve(self, W: Array, mean: Array, gradient: Array) -> Array:
        from scipy.linalg import cho_solve

        if self._factored is None or not np.array_equal(self._factored[0], W):
            self._factored = W, self._root(W, mean)
        return np.asarray(cho_solve((self._factored[1], False), gradient, check_finite=False))

    def _root(self, W: Array, mean: Array) -> Array:
        """R with R'R = I + sum W_i (phi_i - mean)(phi_i - mean)'. By QR if Cholesky would lose too much."""
        from scipy.linalg.lapack import dpotrf

        H = np.eye(len(mean))
        curved, step = np.flatnonzero(W), max(2048, len(mean))
        blocks = np.split(curved, range(step, len(curved), step))
        for rows in blocks:
            part, root = self.gram.Phi[rows], np.sqrt(W[rows, None])
            # Sparse products cost some fifty times as much for each multiplication.
            thin = is_sparse(part) and 8 * part.nnz < len(rows) * len(mean) and len(mean) > 200
            scaled = (part * root).tocsr() if thin else dense(part) * root
            H += dense(scaled.T @ scaled)
        size = np.diagonal(H).copy()
        R, failed = dpotrf(H - W.sum() * np.outer(mean, mean))
        if not failed and (np.diagonal(R) ** 2 / size).min() > 1e-7:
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
        self.problem, self.gram = problem, problem.gram
        self.rows = np.flatnonzero(problem.costs > 0)
        self._factored: tuple[Array, Array] | None = None

    def values(self, x: Array) -> Array:
        return self.gram.values(self.gram.weights(x))

    def inner(self, u: Array, x: Array, values: Array) -> float:
        return float(u @ values)

    def step(self, x: Array, r: Array, W: Array, size: float) -> tuple[Array, float, Array]:
        rows = self.rows
        negligible = 1e-8 / (len(rows) * positive(self.gram.diagonal[rows]))
        W = np.maximum(W[rows], np.minimum(negligible, 1e-10 * (W.max() or self.problem.costs.max())))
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
        settled = np.abs(b - x) <= 1e-13 * np.abs(x).max()
        lower, upper = dual_bounds(self.problem)
        mixed = np.where(
            (settled & (W * self.gram.diagonal.sum() < 1e-3)) | (x <= lower) | (x >= upper), b, x
        )
        feasible = feasible_copy(self.problem, mixed)
        close = np.abs(feasible - x).max() <= 1e-12 * np.abs(x).max()
        return Candidate(feasible, None if close else self.gram.weights(x))
