"""Newton steps by preconditioned conjugate gradients, which need only products with K."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from dualforms._core.blas import wide_blas
from dualforms._core.inputs import is_sparse
from dualforms._core.resources import budget
from dualforms._core.types import Array, Indices
from dualforms.gram import FeatureGram, Gram, KernelGram
from dualforms.polish.newton import BLOCK_ROWS, Expansion, Features
from dualforms.problem import Problem
from dualforms.solvers.monitor import Monitor

# The preconditioner has rank RANK sqrt(n), so that building it costs a fixed number of products with K.
RANK = 6.5
MOST_STEPS = 1000
# Its factor is complete once the trace that it leaves, times the greatest cost, is below this.
UNEXPLAINED = 0.1
# Pivots drawn at once, and the share of their diagonal below which one depends on the others.
PIVOT_BLOCK = 128
LEAST_PIVOT = 1e-10
# A floor on the ridge, relative to K_ii, keeps the Woodbury identity from cancelling to nothing.
LEAST_RIDGE = 1e-9
# A factorisation costs about one product with K for this many rows, and at least this many products.
ROWS_PER_PRODUCT = 100
LEAST_PRODUCTS = 25
# An inexact step leaves at most this share of its first gap, and this share of the last decrement.
GAP_LEFT = 1e-2
DECREMENT_LEFT = 1e-3
# A wanted sum of x below this share of sum |x| is rounding, and not worth a product with K.
NEGLIGIBLE_TOTAL = 1e-14
# Over features, a step leaves this share of the squared residual, unless the caller asks for less.
RESIDUAL_LEFT = 1e-6
# The squared gradient at which the progress bar is full.
BAR_GOAL = 1e-16


def conjugate_gradients(
    apply: Callable[[Array], Array],
    ridge: Array | float,
    precondition: Callable[[Array], Array],
    residual: Array,
    enough: Callable[[Array], bool],
    most: int = MOST_STEPS,
) -> tuple[Array, Array, Array]:
    """x with apply(x) + ridge x near the given residual, apply(x), and what is left of the residual."""
    x = Ax = p = np.zeros(len(residual))
    last = math.inf
    for _ in range(most):
        z = precondition(residual)
        size = float(residual @ z)
        if not size > 0:
            break
        p = z + size / last * p
        last = size
        Ap = apply(p)
        curvature = float(p @ (Ap + ridge * p))
        if not curvature > 0:
            break
        t = size / curvature
        x = x + t * p
        Ax = Ax + t * Ap
        residual = residual - t * (Ap + ridge * p)
        if enough(residual):
            break
    return x, Ax, residual


def low_rank_factor(gram: Gram, rows: Indices, rank: int, floor: float, stop: Callable[[], bool]) -> Array:
    """F with F'F just below K, by Cholesky on blocks of pivots drawn in proportion to what is unexplained."""
    from scipy.linalg.lapack import dpstrf

    rng = np.random.default_rng(0)
    F = np.empty((rank, len(rows)))
    left = gram.diagonal[rows].copy()  # the diagonal of K - F'F
    found = 0
    while found < rank and left.sum() > floor and not stop():
        pivots = np.unique(rng.choice(len(rows), min(rank - found, PIVOT_BLOCK), p=left / left.sum()))
        G = gram.block(rows[pivots], rows)
        G -= F[:found, pivots].T @ F[:found]
        cutoff = LEAST_PIVOT * gram.diagonal[rows[pivots]].max()
        L, order, kept, _ = dpstrf(G[:, pivots], tol=cutoff, lower=True)
        if kept == 0:
            break
        new = np.linalg.inv(np.tril(L[:kept, :kept])) @ G[order[:kept] - 1]
        F[found : found + kept] = new
        found += kept
        left = np.maximum(left - np.einsum("ij,ij->j", new, new), 0)
    return F[:found]


class IterativeExpansion(Expansion):
    """The preconditioner is a low-rank Nystrom approximation of K, plus the diagonal.

    Once the iterations of one step have cost as much as a factorisation would, and one fits, that takes over.
    """

    def __init__(self, problem: Problem, monitor: Monitor, goal: float) -> None:
        super().__init__(problem)
        self.monitor = monitor
        self.goal = goal  # a relative gap
        n = len(self.rows)
        floor = UNEXPLAINED / problem.costs.max()
        rank = int(max(1, min(n, RANK * math.sqrt(n), budget() / 2 / (8 * n))))
        with wide_blas(len(self.rows)):
            self.F = low_rank_factor(self.gram, self.rows, rank, floor, monitor.late)
        if isinstance(self.gram, KernelGram):
            self.gram.store_if_room(budget() - self.F.nbytes)
        self.ridge: Array | None = None
        self.decrement = math.inf
        self.fits = 16.0 * n * n <= budget()
        self.direct = False  # whether the factorisation has taken over

    def _preconditioner(self, ridge: Array) -> Callable[[Array], Array]:
        """The inverse of F'F + diag(ridge), by the Woodbury identity."""
        from scipy.linalg import cho_factor, cho_solve

        F = self.F
        d = ridge + LEAST_RIDGE * self.gram.diagonal[self.rows]
        core = np.eye(len(F))
        for start in range(0, len(d), BLOCK_ROWS):
            part = F[:, start : start + BLOCK_ROWS] / np.sqrt(d[start : start + BLOCK_ROWS])
            with wide_blas(len(self.rows)):
                core += part @ part.T
        factor = cho_factor(core, check_finite=False)
        return lambda r: (r - cho_solve(factor, F @ (r / d), check_finite=False) @ F) / d

    def solve(self, ridge: Array, rhs: Array, total: float, size: float) -> tuple[Array, float, Array]:
        if not self.direct and (step := self._iterate(ridge, rhs, total, size)) is not None:
            return step
        self.direct = True
        return super().solve(ridge, rhs, total, size)

    def _iterate(
        self, ridge: Array, rhs: Array, total: float, size: float
    ) -> tuple[Array, float, Array] | None:
        # The same Hessian twice means a quadratic objective, which one accurate step finishes.
        quadratic = self.ridge is not None and np.array_equal(ridge, self.ridge)
        if not quadratic:
            self.ridge = ridge
            self.inverse = self._preconditioner(ridge)
        # The iteration keeps to sum x = 0 by projecting along this vector, whose own sum is 1.
        ones = self.inverse(np.ones(len(rhs))) if self.problem.offset else np.zeros(len(rhs))
        ones /= ones.sum() or 1.0

        def gap(residual: Array) -> float:
            return float(((residual - ones @ residual) ** 2 / ridge).sum() / 2)

        goal = self.goal * size / 10  # a digit to spare
        if not quadratic:
            goal = max(goal, self._inexact_goal(gap(rhs), size))

        def enough(residual: Array) -> bool:
            self.monitor.advance(gap(residual) / size, self.goal)
            return gap(residual) <= goal or self.monitor.late()

        def precondition(residual: Array) -> Array:
            z = self.inverse(residual - ones @ residual)
            return np.asarray(z - ones * z.sum())

        def apply(p: Array) -> Array:
            return self.gram.product(p, self.rows, self.rows, keep=False)

        shift = float(ones @ rhs)
        most = max(LEAST_PRODUCTS, len(rhs) // ROWS_PER_PRODUCT) if self.fits else MOST_STEPS
        x, Kx, residual = conjugate_gradients(apply, ridge, precondition, rhs - shift, enough, most)
        if self.fits and not enough(residual):
            return None
        if abs(total) > NEGLIGIBLE_TOTAL * np.abs(x).sum():
            x = x + total * ones
            Kx = Kx + total * apply(ones)
        x0 = shift + float(ones @ residual)
        self.decrement = float(x @ Kx + ((Kx + x0) ** 2 / ridge).sum())
        return self.spread(x), x0, self.spread(Kx)

    def _inexact_goal(self, first_gap: float, size: float) -> float:
        """The gap bounds the step's error, which must be small beside what the step can gain."""
        superlinear = first_gap * min(GAP_LEFT, first_gap / size)
        return min(superlinear, DECREMENT_LEFT * min(size, self.decrement))


class IterativeFeatures(Features):
    """For many features, usually sparse. The preconditioner is the Hessian's diagonal."""

    def __init__(
        self, problem: Problem, gram: FeatureGram, monitor: Monitor | None = None, left: float = RESIDUAL_LEFT
    ) -> None:
        super().__init__(problem, gram)
        self.monitor = monitor or Monitor(problem, math.inf, progress=False, record=False)
        self.left = left

    def solve(self, W: Array, mean: Array, gradient: Array) -> Array:
        gram = self.gram
        goal = self.left * float(gradient @ gradient)
        squares = ((p.power(2) if is_sparse(p) else p * p).T @ W[rows] for rows, p in gram.blocks())
        diagonal = 1 + np.maximum(sum(squares) - W.sum() * mean**2, 0)
        # With few rows the Hessian is I plus a low rank, which takes a step a row. Scaling would spoil that.
        if gram.n < min(gram.size, MOST_STEPS / 4):
            diagonal = np.ones(gram.size)

        def apply(p: Array) -> Array:
            return gram.weights(W * (gram.values(p) - mean @ p))

        def enough(residual: Array) -> bool:
            squared = float(residual @ residual)
            self.monitor.advance(squared, BAR_GOAL)
            return squared <= goal or self.monitor.late()

        return conjugate_gradients(apply, 1.0, lambda r: r / diagonal, gradient, enough)[0]
