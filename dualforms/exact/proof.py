"""Find the exact optimum, then check it. Only `checked` makes an ExactSolution."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from dualforms._core.types import Array
from dualforms.errors import SolverError
from dualforms.exact import search
from dualforms.exact.answer import ExactSolution
from dualforms.exact.program import Program
from dualforms.exact.vector import Ratios
from dualforms.problem import Problem
from dualforms.problem.feasible import dual_bounds


def exact_optimum(problem: Problem, guess: Callable[[], Array]) -> ExactSolution:
    """The optimum in fractions. `guess` gives a first b, and is called only if the problem is rational."""
    program = Program.of(problem)
    b = search.start(program, np.nan_to_num(guess(), posinf=0, neginf=0), *dual_bounds(problem))
    return checked(problem, program, search.optimum(program, b))


def checked(problem: Problem, program: Program, b: Ratios) -> ExactSolution:
    """Check the KKT conditions for w = sum b_i phi(x_i). K is PSD, so they prove that b is optimal."""
    g = program.product(b)
    pulls, (rises, falls) = program.pulls(b, g), program.room(b)
    _require((program.lower.side(b, 1) >= 0).all() and (program.upper.side(b, -1) <= 0).all(), "the bounds")
    _require(not program.offset or b.sum() == 0, "the equality")
    low = high = Fraction(0)
    if program.offset:
        low, high = (Fraction(end, pulls.bottom) for end in (pulls.top[rises].max(), pulls.top[falls].min()))
    w0 = (low + high) / 2
    # For the SVM this is y_i f_i >= 1 where alpha_i < C_i, and y_i f_i <= 1 where alpha_i > 0.
    force = (pulls - w0).signs
    _require((force[rises] <= 0).all() and (force[falls] >= 0).all(), "complementary slackness")
    # The dual value, with b'(K + ridge)b written by way of the pulls, which are short where b is long.
    value = (program.target.dot(b) + (pulls - w0).reduced().dot(b)) / 2
    return ExactSolution(problem, program.lam * value, w0, (low, high), b, g)


def _require(holds: bool | np.bool_, condition: str) -> None:
    if not holds:
        raise SolverError(f"The exact answer breaks {condition}, so nothing is proved. Use the certificate.")
