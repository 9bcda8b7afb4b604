"""Newton steps by preconditioned conjugate gradients, which need only products with K."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from dualforms._core.inputs import is_sparse
from dualforms._core.resources import budget, wide_blas
from dualforms._core.types import Array, Indices
from dualforms.gram import FeatureGram, Gram, KernelGram
from dualforms.polish.newton import Expansion, Features
from dualforms.problem import Problem
from dualforms.solvers.monitor import Monitor

# The preconditioner has rank RANK sqrt(n), so that building it costs a fixed number of products with K.
RANK = 6.5
MOST_STEPS = 1000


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
        if not (size := float(residual @ z)) > 0:
            break
        p, last = z + size / last * p, size
        Ap = apply(p)
        if not (curve := float(p @ (Ap + ridge * p))) > 0:
            break
        t = size / curve
        x, Ax, residual = x + t * p, Ax + t * Ap, residual - t * (Ap + ridge * p)
        if enough(residual):
            break
    return x, Ax, residual


def low_rank_factor(gram: Gram, rows: Indices, rank: int, floor: float, stop: Callable[[], bool]) -> Array:
    """F with F'F just below K, by Cholesky on blocks of pivots drawn in proportion to what is unexplained."""
    from scipy.linalg.lapack import dpstrf

    rng = np.random.default_rng(0)
    F, left, found = np.empty((rank, len(rows))), gram.diagonal[rows].copy(), 0
    while found < rank and left.sum() > floor and not stop():
        pivots = np.unique(rng.choice(len(rows), min(rank - found, 128), p=left / left.sum()))
        G = gram.block(rows[pivots], rows)
        G -= F[:found, pivots].T @ F[:found]
        L, order, kept, _ = dpstrf(G[:, pivots], tol=1e-10 * gram.diagonal[rows[pivots]].max(), lower=True)
        if kept == 0:
            break
        new = np.linalg.inv(np.tril(L[:kept, :kept])) @ G[order[:kept] - 1]
        F[found : found + kept], found = new, found + kept
        left = np.maximum(left - np.einsum("ij,ij->j", new, new), 0)
    return F[:found]


class IterativeExpansion(Expansion):
    """The preconditioner is a low-rank Nystrom approximation of K, plus the diagonal.

    Once the iterations of one step have cost as much as a factorisation would, and one fits, that takes over.
    """

    def __init__(self, problem: Problem, monitor: Monitor, goal: float) -> None:
        super().__init__(problem)
        self.monitor, self.goal, n = monitor, goal, len(self.rows)
        rank = int(max(1, min(n, RANK * math.sqrt(n), budget() / 2 / (8 * n))))
        with wide_blas(len(self.rows)):
            self.F = low_rank_factor(self.gram, self.rows, rank, 0.1 / problem.costs.max(), monitor.late)
        if isinstance(self.gram, KernelGram):
            self.gram.store_if_room(budget() - self.F.nbytes)
        self.ridge: Array | None = None
        self.decrement = math.inf
        self.fits, self.direct = 16.0 * n * n <= budget(), False

    def _preconditioner(self, ridge: Array) -> Callable[[Array], Array]:
        """The inverse of F'F + diag(ridge), by the Woodbury identity."""
        from scipy.linalg import cho_factor, cho_solve

        F = self.F
        # A floor keeps the identity from cancelling to nothing when the ridge is tiny.
        d = ridge + 1e-9 * self.gram.diagonal[self.rows]
        core = np.eye(len(F))
        for start in range(0, len(d), 2048):
            part = F[:, start : start + 2048] / np.sqrt(d[start : start + 2048])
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
            self.ridge, self.inverse = ridge, self._preconditioner(ridge)
        ones = self.inverse(np.ones(len(rhs))) if self.problem.offset else np.zeros(len(rhs))
        ones /= ones.sum() or 1.0

        def gap(residual: Array) -> float:
            return float(((residual - ones @ residual) ** 2 / ridge).sum() / 2)

        # The gap bounds the step's error, which must be small beside what the step can gain.
        first = gap(rhs)
        goal = max(
            self.goal * size / 10,
            0 if quadratic else min(first * min(1e-2, first / size), 1e-3 * min(size, self.decrement)),
        )

        def enough(residual: Array) -> bool:
            self.monitor.advance(gap(residual) / size, self.goal)
            return gap(residual) <= goal or self.monitor.late()

        def precondition(residual: Array) -> Array:
            z = self.inverse(residual - ones @ residual)
            return np.asarray(z - ones * z.sum())

        def apply(p: Array) -> Array:
            return self.gram.product(p, self.rows, self.rows, keep=False)

        shift = float(ones @ rhs)
        most = max(25, len(rhs) // 100) if self.fits else MOST_STEPS
        x, Kx, residual = conjugate_gradients(apply, ridge, precondition, rhs - shift, enough, most)
        if self.fits and not enough(residual):
            return None
        if abs(total) > 1e-14 * np.abs(x).sum():
            x, Kx = x + total * ones, Kx + total * apply(ones)
        x0 = shift + float(ones @ residual)
        self.decrement = float(x @ Kx + ((Kx + x0) ** 2 / ridge).sum())
        return self.spread(x), x0, self.spread(Kx)


class IterativeFeatures(Features):
    """For many features, usually sparse. The preconditioner is the Hessian's diagonal."""

    def __init__(self, problem: Problem, gram: FeatureGram, monitor: Monitor) -> None:
        super().__init__(problem, gram)
        self.monitor = monitor

    def solve(self, W: Array, mean: Array, gradient: Array) -> Array:
        gram, first = self.gram, float(gradient @ gradient)
        squares = ((p.power(2) if is_sparse(p) else p * p).T @ W[rows] for rows, p in gram.blocks())
        diagonal = 1 + np.maximum(sum(squares) - W.sum() * mean**2, 0)

        def apply(p: Array) -> Array:
            return gram.weights(W * (gram.values(p) - mean @ p))

        def enough(residual: Array) -> bool:
            self.monitor.advance(float(residual @ residual), 1e-16)
            return float(residual @ residual) <= 1e-6 * first or self.monitor.late()

        return conjugate_gradients(apply, 1.0, lambda r: r / diagonal, gradient, enough)[0]
