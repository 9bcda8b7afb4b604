"""The post-processor's entry points: judge a candidate, polish it, and keep the best."""

from __future__ import annotations

import contextlib
import math
import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dualforms._core.verdict import Verdict
from dualforms.errors import NotCertifiedWarning
from dualforms.polish.dispatch import polish
from dualforms.post.candidate import Candidate
from dualforms.post.certify import judge
from dualforms.post.solution import Attempt, Solution
from dualforms.problem import Problem

# A gap that no further work would usefully shrink.
SETTLED = 1e-10


def conclude(
    problem: Problem, candidate: Candidate, route: Attempt, tol: float, is_polished: bool = False
) -> Solution:
    """The candidate as it stands, with its certificate."""
    certificate, found = judge(problem, candidate, tol)
    route = replace(route, verdict=certificate.verdict)
    return Solution(problem, certificate, route, is_polished, candidate, found, polished, attempts=(route,))


def polished(solution: Solution, stop: Callable[[], bool] = lambda: False) -> Solution:
    """The polished solution, unless polishing made it worse."""
    problem, tol, best = solution.problem, solution.certificate.tol, solution
    # A second pass starts from small steps, and so sheds the rounding that large ones leave behind.
    for _ in range(2):
        candidate = None
        with np.errstate(all="ignore"), contextlib.suppress(np.linalg.LinAlgError):
            candidate = polish(problem, best._candidate, best._found, stop)
        if candidate is None or not np.isfinite(candidate.b).all():
            break
        again = conclude(problem, candidate, solution.route, tol, is_polished=True)
        if rank(again) > rank(best) and (best.polished or not certified(again)):
            break
        best = again
        if best.certificate.relative_gap <= SETTLED:
            break
    if not certified(best) and not problem.hard_margin:
        # An optimum of zero leaves no room for any relative error, and only b = 0 has none.
        zero = conclude(problem, Candidate(np.zeros(problem.n)), solution.route, tol, is_polished=True)
        best = zero if certified(zero) else best
    return best


def certified(solution: Solution) -> bool:
    return solution.certificate.verdict == Verdict.OPTIMAL


def rank(solution: Solution) -> tuple[bool, bool, float]:
    """A key that puts the better of two solutions first."""
    certificate = solution.certificate
    gap = certificate.relative_gap
    return not certified(solution), certificate.verdict == Verdict.INFEASIBLE, gap if gap >= 0 else math.inf


def warn_unless_certified(solution: Solution, reason: str = "") -> None:
    if not certified(solution):
        certificate = solution.certificate
        message = (
            f"The answer of {solution.route} is not certified: it is {certificate.verdict}, with a relative "
            f"gap of {certificate.relative_gap:.1e}. {reason or 'See solution.certificate.'}"
        )
        warnings.warn(message, NotCertifiedWarning, stacklevel=3)
