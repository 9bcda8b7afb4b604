"""A failure in the terms of someone who worked the answer by hand, and ran no solver."""

from __future__ import annotations

import contextlib
from dataclasses import replace

import numpy as np

from dualforms._core.rational import rational
from dualforms._core.verdict import Verdict
from dualforms.errors import DualformsError
from dualforms.post.certificate import Certificate, Finding
from dualforms.problem import Problem
from dualforms.solving import solve_quietly
from dualforms.verifying.answer import Answer
from dualforms.verifying.diagnosis.case import Case
from dualforms.verifying.diagnosis.causes import OPEN_CAUSES
from dualforms.verifying.diagnosis.rescaling import lengths
from dualforms.verifying.marking.faults import Worked, number

# Nobody works more rows than this by hand, or writes a longer denominator. A solver's floats have one.
_MOST_ROWS = 30
_MOST_WEIGHTS = 100
_LONGEST = 10**4
# A factor nearer to 1 than this is no change of scale.
_OTHER_SCALE = 0.1
# These speak of a solver's arithmetic or of its run.
OF_SOLVERS = ("float32", "needs-centring", "needs-scaling")
# A number of two to four decimals may have been rounded. Its denominator divides this.
_ROUNDED = 10**4


def explained(case: Case, certificate: Certificate) -> Certificate:
    """The diagnosed certificate, reworded if the answer has failed and its numbers are short."""
    problem = case.problem
    answer = case.answer
    if certificate.verdict not in (Verdict.SUBOPTIMAL, Verdict.INFEASIBLE) or not _by_hand(problem, answer):
        return certificate
    named = tuple(f for f in certificate.diagnosis if f.cause not in (*OPEN_CAUSES, *OF_SOLVERS))
    if named and all(finding.cause != "w-scale" for finding in named):
        # A multiple of the right line can solve the problem at another C, which is the rarer slip by hand.
        fitting = (found for other, found in lengths(case) if other.certificate.verdict == Verdict.OPTIMAL)
        named = (*(f for f in next(fitting, ()) if abs((f.value or 1) - 1) > _OTHER_SCALE), *named)
    faults = tuple(Worked(problem, answer, 0.0).faults())
    notes = certificate.notes
    if named:
        notes = (*map(str, faults[:1]), *notes)
    elif _seems_rounded(answer):
        notes = (*notes, "These numbers were taken as exact. If they are rounded, say to how many decimals.")
    diagnosis = named or faults or (_not_least(problem, answer, certificate),)
    complete = answer.alpha is not None and len(answer.offsets) >= len(problem.offsets.totals)
    return replace(
        certificate, diagnosis=diagnosis, notes=notes, given=() if complete else tuple(answer.parts)
    )


def _numbers(answer: Answer) -> list[float]:
    return [x for values in answer.parts.values() for x in np.ravel(values).tolist()]


def _by_hand(problem: Problem, answer: Answer) -> bool:
    if problem.n > _MOST_ROWS or answer.unusable() or not problem.unprojected_gram.psd:
        return False
    if answer.w is not None and len(answer.w) > _MOST_WEIGHTS:
        return False
    numbers = _numbers(answer)
    return any(numbers) and all(rational(x).denominator <= _LONGEST for x in numbers)


def _seems_rounded(answer: Answer) -> bool:
    denominators = [rational(x).denominator for x in _numbers(answer)]
    return any(d % 25 == 0 and _ROUNDED % d == 0 for d in denominators)


def _not_least(problem: Problem, answer: Answer, certificate: Certificate) -> Finding:
    """Where no one condition is to blame, the objective still shows the fault."""
    if answer.primal:
        helped = ", with the best offset," if problem.offset and not answer.offsets else ""
        stated = f"The objective{helped} is {number(certificate.objective)}"
    else:
        stated = f"The dual objective is {number(certificate.dual)}"
    best = "which is not shown to be the optimum"
    with contextlib.suppress(DualformsError):
        if (own := solve_quietly(problem).certificate).verdict == Verdict.OPTIMAL:
            best = f"and the optimum is {number(own.objective)}"
    return Finding("objective", f"{stated}, {best}.")
