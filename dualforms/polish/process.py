"""From a candidate to a Solution: judge it, polish it, and keep the best."""

from __future__ import annotations

import contextlib
import math
import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dualforms._core.verdict import Verdict
from dualforms.errors import DualformsWarning, NotCertifiedWarning
from dualforms.polish.dispatch import polish
from dualforms.post.candidate import Candidate
from dualforms.post.certify import judge
from dualforms.post.notes import no_model
from dualforms.post.solution import Attempt, Solution
from dualforms.problem import Problem

# A relative gap that no further work would usefully shrink.
SETTLED = 1e-10
# A second pass starts from small steps, and so sheds the rounding that large ones leave behind.
PASSES = 2


def conclude(
    problem: Problem, candidate: Candidate, route: Attempt, tol: float, is_polished: bool = False
) -> Solution:
    """The candidate as it stands, with its certificate."""
    judgement = judge(problem, candidate, tol)
    route = replace(route, verdict=judgement.certificate.verdict)
    return Solution(
        problem, judgement.certificate, route, is_polished, candidate, judgement, polished, attempts=(route,)
    )


def unpolished(solution: Solution, stop: Callable[[], bool] = lambda: False) -> Solution:
    """The raw answer as it is. If its own evidence leaves it in doubt, it is compared with its polish."""
    if solution.certificate.verdict not in (Verdict.INEXACT, Verdict.UNDECIDED):
        return solution
    tol = solution.certificate.tol
    judgement = judge(
        solution.problem, solution._candidate, tol, None, lambda: polished(solution, stop)._judgement
    )
    route = replace(solution.route, verdict=judgement.certificate.verdict)
    return replace(solution, certificate=judgement.certificate, route=route, _judgement=judgement)


def polished(solution: Solution, stop: Callable[[], bool] = lambda: False) -> Solution:
    """The polished solution, unless polishing made it worse."""
    best = solution
    for _ in range(PASSES):
        again = _polished_once(best, stop)
        if again is None or not _replaces(again, best):
            break
        best = again
        if (certified(best) and best.certificate.relative_gap <= SETTLED) or at_limit(best):
            break
    if certified(best) or solution.problem.hard_margin:
        return best
    # An optimum of zero leaves no room for any relative error, and only w = 0 has none.
    zero = _as_polished(solution, _at_zero(best))
    return zero if certified(zero) else best


def _at_zero(solution: Solution) -> Candidate:
    """w = 0. Where b = 0 is infeasible, the multipliers stay, and must cancel."""
    if solution.problem.offsets.anchored:
        return Candidate(solution._candidate.b, np.zeros(len(solution._found.w)))
    return Candidate(np.zeros(solution.problem.n))


def _polished_once(solution: Solution, stop: Callable[[], bool]) -> Solution | None:
    """None where the polish breaks down, as it can from a very poor start."""
    candidate = None
    with np.errstate(all="ignore"), contextlib.suppress(np.linalg.LinAlgError):
        candidate = polish(solution.problem, solution._candidate, solution._found, stop)
    if candidate is None or not np.isfinite(candidate.b).all():
        return None
    return _as_polished(solution, candidate)


def _as_polished(solution: Solution, candidate: Candidate) -> Solution:
    """Another answer to the same problem, credited to the same route."""
    return conclude(solution.problem, candidate, solution.route, solution.certificate.tol, is_polished=True)


def _replaces(again: Solution, best: Solution) -> bool:
    """Exact zeros are worth a slightly larger gap, so a certified polish always replaces a raw answer."""
    return rank(again) <= rank(best) or (certified(again) and not best.polished)


def certified(solution: Solution) -> bool:
    return solution.certificate.verdict == Verdict.OPTIMAL


def at_limit(solution: Solution) -> bool:
    """Whether only rounding keeps it from being certified, so that no other solver could do better."""
    return solution._judgement.at_limit


def rank(solution: Solution) -> tuple[float, ...]:
    """A key that puts the better of two solutions first: certified, then feasible, then by the gap."""
    certificate = solution.certificate
    standing = (not certified(solution), certificate.verdict == Verdict.INFEASIBLE)
    gap = certificate.relative_gap
    if not 0 <= gap < 1:  # the lower bound says nothing, so the better model is the one of less objective
        return *standing, 1.0, math.inf if math.isnan(certificate.primal) else certificate.primal
    # Below tol, a gap can be rounding in loss that no model avoids, and the verdict says more.
    return *standing, max(gap, certificate.tol), list(Verdict).index(certificate.verdict), gap


def warn_unless_certified(solution: Solution, reason: str = "") -> None:
    if not certified(solution):
        certificate = solution.certificate
        message = (
            f"The answer of {solution.route} is not certified: it is {certificate.verdict}, with a relative "
            f"gap of {certificate.relative_gap:.1e}. {reason or 'See solution.certificate.'}"
        )
        warnings.warn(message, NotCertifiedWarning, stacklevel=3)
    elif vanished := no_model(solution._judgement.scales):
        warnings.warn(vanished, DualformsWarning, stacklevel=3)
