"""Kernels that an answer may solve in place of the stated one."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dualforms.kernels import RBF, Kernel, Linear, Polynomial
from dualforms.kernels.base import width
from dualforms.post.certify import ALWAYS_COMPARED
from dualforms.verifying.diagnosis.case import Case, Theory, theory

# Each other kernel costs a pass over the rows, so the usual ones are tried only up to this many.
_MOST_ROWS = 5000
# Within this range, the squares and reciprocals of gamma that are tried stay finite.
_LEAST_GAMMA = 1e-100
_GREATEST_GAMMA = 1e100
# Any other gamma is sought at these multiples of the stated one, and then between the best one's neighbours.
_MULTIPLES = np.logspace(-2.5, 2.5, 26)
_LOG_TOLERANCE = 1e-6


def conventions(case: Case) -> Iterator[Theory]:
    """The stated kernel, with its parameters read in another way."""
    kernel = case.problem.kernel
    if not _open_to_doubt(case, _MOST_ROWS):
        return
    if isinstance(kernel, RBF) and _LEAST_GAMMA < (gamma := kernel.gamma) < _GREATEST_GAMMA:
        # A factor of two, or gamma read as a width sigma or as a variance, with or without the two.
        for other in (gamma / 2, 2 * gamma, 1 / (2 * gamma**2), 1 / gamma**2, 1 / (2 * gamma), 1 / gamma):
            yield _at_gamma(case, other)
    if isinstance(kernel, Polynomial):
        changes = ({"coef0": 0.0}, {"coef0": 1.0}, {"gamma": 1.0}, {"gamma": 1.0, "coef0": 1.0})
        for variant in dict.fromkeys(replace(kernel, **change) for change in changes):  # type: ignore[arg-type]
            if variant != kernel:
                yield _with(case, variant)


def searched(case: Case) -> Iterator[Theory]:
    """Other kernels altogether, and the RBF at whatever gamma suits the answer best."""
    kernel = case.problem.kernel
    if not (_open_to_doubt(case, ALWAYS_COMPARED) and case.dual_feasible()):
        return
    if kernel != Linear():
        yield _with(case, Linear())
    for degree in (2, 3):
        if isinstance(kernel, Polynomial) and degree != kernel.degree:
            yield _with(case, replace(kernel, degree=degree))
    centre = kernel.gamma if isinstance(kernel, RBF) else 1 / case.problem.X.shape[1]
    if _LEAST_GAMMA < centre < _GREATEST_GAMMA:
        gamma = _best_gamma(case, centre)
        yield _at_gamma(case, gamma) if isinstance(kernel, RBF) else _with(case, RBF(float(f"{gamma:.6g}")))


def _open_to_doubt(case: Case, most_rows: int) -> bool:
    """Weights on features belong to one kernel, and only vectors of numbers suit these others."""
    problem = case.problem
    usual = isinstance(problem.kernel, Linear | Polynomial | RBF) and width(problem.X) is not None
    return usual and case.answer.w is None and problem.penalty.kernelised and problem.n <= most_rows


def _best_gamma(case: Case, centre: float) -> float:
    from scipy.optimize import minimize_scalar

    # A primal solver's coefficients are near its multipliers, and taking them so spares deriving any.
    answer = case.answer
    alpha = case.problem.signs * answer.coef if answer.coef is not None else answer.alpha
    plain = case.with_best_offset.having(alpha=alpha, coef=None)

    size = np.abs(plain.w).sum()

    def gap(log_gamma: float) -> float:
        """Against the spread of f, since all of f fades as gamma nears 0."""
        other = plain.with_kernel(RBF(math.exp(log_gamma)))
        found = other.bounds
        spread = np.std(found.f - other.problem.y * other.problem.ball)
        return math.atan(np.nan_to_num((found.objective - found.lower) / (size * spread), nan=np.inf))

    grid = np.log(centre * _MULTIPLES)
    best = min(grid, key=gap)
    step = grid[1] - grid[0]
    return math.exp(
        minimize_scalar(gap, bounds=(best - step, best + step), options={"xatol": _LOG_TOLERANCE}).x
    )


def _at_gamma(case: Case, gamma: float) -> Theory:
    evidence = f"It solves the problem at gamma = {gamma:.6g}. Here the kernel is exp(-gamma |x - z|^2)."
    return theory(case.with_kernel(RBF(gamma)), "other-gamma", evidence, gamma)


def _with(case: Case, kernel: Kernel) -> Theory:
    evidence = f"It solves the problem with the kernel {kernel}, where this one has {case.problem.kernel}."
    return theory(case.with_kernel(kernel), "other-kernel", evidence)
