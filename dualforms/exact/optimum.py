"""Find the exact optimum, then check it. Only `checked` makes an ExactSolution."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from dualforms._core.types import Array
from dualforms.errors import SolverError
from dualforms.exact import pivoting
from dualforms.exact.answer import ExactSolution
from dualforms.exact.rational_dual import RationalDual
from dualforms.exact.vector import Ratios
from dualforms.problem import Problem
from dualforms.problem.feasible import dual_bounds


def exact_optimum(problem: Problem, guess: Callable[[], Array]) -> ExactSolution:
    """The optimum in fractions. `guess` gives a first b, and is called only if the problem is rational."""
    dual = RationalDual.of(problem)
    b = pivoting.start(dual, np.nan_to_num(guess(), posinf=0, neginf=0), *dual_bounds(problem))
    return checked(problem, dual, pivoting.optimum(dual, b))


def checked(problem: Problem, dual: RationalDual, b: Ratios) -> ExactSolution:
    """Check the KKT conditions for w = sum b_i phi(x_i). The dual is convex, so they prove b optimal."""
    g = dual.product(b)
    descent = dual.descent(b, g)
    rises, falls = dual.room(b)
    _require((dual.lower.side(b, 1) >= 0).all() and (dual.upper.side(b, -1) <= 0).all(), "the bounds")
    _require(not dual.offset or b.sum() == 0, "the equality")
    low = high = Fraction(0)
    if dual.offset:
        low = Fraction(descent.top[rises].max(), descent.bottom)
        high = Fraction(descent.top[falls].min(), descent.bottom)
    w0 = (low + high) / 2
    # For the SVM this is y_i f_i >= 1 where alpha_i < C_i, and y_i f_i <= 1 where alpha_i > 0.
    signs = (descent - w0).signs
    _require((signs[rises] <= 0).all() and (signs[falls] >= 0).all(), "complementary slackness")
    # The dual value, with b'(K + ridge)b written by way of the descent, which is short where b is long.
    value = (dual.target.dot(b) + (descent - w0).reduced().dot(b)) / 2
    return ExactSolution(problem, dual.lam * value, w0, (low, high), b, g)


def _require(holds: bool | np.bool_, condition: str) -> None:
    if not holds:
        raise SolverError(f"The exact answer breaks {condition}, so nothing is proved. Use the certificate.")
