"""Multipliers for an answer that came without any.

They serve the lower bound alone. The primal point is judged as it was given, so better multipliers can
remove a false alarm and can never hide a fault.
"""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from dualforms._core.routing import MOST_FACTORED
from dualforms._core.types import Array
from dualforms.errors import TooLargeError
from dualforms.gram import FeatureGram, Gram
from dualforms.gram.base import positive
from dualforms.polish.active_set import finish
from dualforms.polish.newton import Expansion, Features, Space, newton
from dualforms.post.conditions import MARGIN_LINE
from dualforms.post.local import slopes, suited
from dualforms.problem import Problem
from dualforms.problem.box import BoxDual
from dualforms.problem.feasible import dual_bounds, feasible_copy
from dualforms.solvers.conjugate import IterativeExpansion, IterativeFeatures
from dualforms.solvers.monitor import Monitor
from dualforms.solvers.newton import LARGE_GOAL

NEWTON_STEPS = 12
# The share of its squared residual that a step by conjugate gradients leaves. Few steps are taken here.
RESIDUAL_LEFT = 1e-16
# How near to a kink a row must be for its multiplier to be fitted, in the loss's unit.
BANDS = (MARGIN_LINE, 10 * MARGIN_LINE, 100 * MARGIN_LINE)
# Past this many such rows, the exact fit is slow, and is kept for when a quick one leaves doubt.
MOST_FITTED = 300
# Coefficients are tried as multipliers if they are feasible to this share of the largest.
_NEARLY = 1e-2


def multipliers(
    problem: Problem, gram: Gram, w: Array, w0: float, passed: Callable[[], bool], thorough: bool
) -> Iterator[Array]:
    """Feasible b for the point (w, w0), the cheapest first. `passed` says whether one has sufficed.

    Each costs a verdict, so only the likeliest are given unless `thorough`.
    """
    f = gram.values(w) + w0
    # Where K is not singular, the optimal coefficients are the multipliers.
    if not gram.explicit and np.abs((own := _feasible(problem, w)) - w).max() <= _NEARLY * np.abs(w).max():
        yield own
    if thorough:
        yield _feasible(problem, slopes(problem, f))
    fitted = False
    if np.isfinite(f).all() and gram.psd:
        with contextlib.suppress(np.linalg.LinAlgError, TooLargeError):
            if problem.loss.smooth:
                fits: Iterable[Array] = [_by_newton(problem, gram, w, w0)]
            else:
                fits = _by_least_squares(problem, gram, f, w0, passed, len(BANDS) if thorough else 1)
            for b in fits:
                fitted = True
                yield _feasible(problem, b)
    if thorough or not fitted:
        yield _feasible(problem, np.zeros(problem.n) if thorough else slopes(problem, f))


def unit(problem: Problem) -> float:
    return problem.loss.unit(problem.y[problem.costs > 0])


def _feasible(problem: Problem, b: Array) -> Array:
    return feasible_copy(problem, np.where(np.abs(b) < 1e150, b, 0.0))


def _by_newton(problem: Problem, gram: Gram, w: Array, w0: float) -> Array:
    """The bare slopes magnify an error in w by C K. Those that Newton's method predicts do not."""
    steps = itertools.count(1)
    space = _space(problem, gram)
    return newton(problem, space, w, w0, accuracy=1e-18, watch=lambda *_: next(steps) >= NEWTON_STEPS).b


def _space(problem: Problem, gram: Gram) -> Space:
    if isinstance(gram, FeatureGram):
        wide = gram.size > MOST_FACTORED
        return IterativeFeatures(problem, gram, left=RESIDUAL_LEFT) if wide else Features(problem, gram)
    problem = problem.variant(gram=gram)
    if problem.n <= MOST_FACTORED:
        return Expansion(problem)
    return IterativeExpansion(problem, Monitor(problem, math.inf, progress=False, record=False), LARGE_GOAL)


def _by_least_squares(
    problem: Problem, gram: Gram, f: Array, w0: float, passed: Callable[[], bool], bands: int
) -> Iterator[Array]:
    """A row far from any kink has its multiplier fixed by its margin. The others are fitted to w."""
    if problem.hard_margin and (problem.y * f)[problem.costs > 0].min() <= 0:
        return  # the rows may not be separable, and then the fit has no end
    whole = BoxDual.of(problem) or BoxDual(
        f, *dual_bounds(problem), np.zeros(problem.n), 0.0, problem.offset, unit(problem)
    )
    b = np.zeros(problem.n) if problem.hard else slopes(problem, f)
    for band in BANDS[:bands]:
        lower, upper = suited(problem, f, band * unit(problem))
        if problem.hard:
            lower = np.minimum(lower, 0)
            upper = np.maximum(upper, 0)
        dual = replace(whole, lower=lower, upper=upper)
        many = (lower < upper).sum() > MOST_FITTED
        b = dual.balanced(b)
        converged = False
        if many:
            b, converged = _by_quasi_newton(gram, dual, b, f, w0)
            yield b
        if not many or (band == MARGIN_LINE and not converged and not passed()):
            yield (b := finish(gram, dual, b)[0].b)


def _by_quasi_newton(gram: Gram, dual: BoxDual, b: Array, f: Array, w0: float) -> tuple[Array, bool]:
    """L-BFGS-B on the free rows. w0 is the equality's multiplier, so a mild penalty keeps sum b near zero."""
    from scipy.optimize import Bounds, minimize

    rows = np.flatnonzero(dual.lower < dual.upper)
    g = gram.values(gram.weights(b))
    Phi = gram.Phi[rows] if isinstance(gram, FeatureGram) else None
    side = np.sign(dual.target - f)
    lower, upper = dual.piece(0 * b, rows, side)
    gradient = (dual.target - dual.epsilon * side - g - w0 * dual.offset)[rows]
    rho = dual.offset * float(gram.diagonal[rows].mean())
    total = float(b.sum())
    scale = dual.unit / positive(gram.diagonal[rows]).mean()  # a step that moves a margin by about a unit

    def objective(x: Array) -> tuple[float, Array]:
        step = scale * x
        moved = gram.product(step, rows, rows) if Phi is None else Phi @ (Phi.T @ step)
        excess = total + step.sum()
        value = step @ (moved / 2 - gradient) + rho * excess**2 / 2
        return value / (scale * dual.unit), (moved - gradient + rho * excess) / dual.unit

    box = Bounds((lower - b[rows]) / scale, (upper - b[rows]) / scale)
    options = {"maxiter": 1000, "ftol": 0, "gtol": 1e-7}
    result = minimize(
        objective, np.zeros(len(rows)), jac=True, method="L-BFGS-B", bounds=box, options=options
    )
    fitted = b.copy()
    fitted[rows] = np.clip(b[rows] + scale * np.nan_to_num(result.x), lower, upper)
    return dual.balanced(fitted), bool(result.success)
