"""Which of the usual causes explains a failure. A cause is tested by undoing it and judging again."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterable, Iterator

import numpy as np

from dualforms._core.verdict import Verdict
from dualforms.errors import InputError
from dualforms.gram import Gram, KernelGram
from dualforms.post.bounds import dual_terms
from dualforms.post.certificate import Certificate, Finding
from dualforms.problem import Problem
from dualforms.problem.feasible import dual_bounds
from dualforms.verifying.answer import Answer
from dualforms.verifying.diagnosis import numerics
from dualforms.verifying.diagnosis.case import Case, MemoisedGram
from dualforms.verifying.diagnosis.theories import Theory, mismatches, signs, theories
from dualforms.verifying.judging import passes

# These describe a failure without showing where it came from.
OPEN_CAUSES = ("stopped-early", "unexplained", "bound", "equality")
# A theory must shrink the worst residual by this factor, or it might fit by chance. A smooth loss's
# residuals are quadratic in the error, and so shrink more readily.
_IMPROVEMENT = 3
_SMOOTH_IMPROVEMENT = 30
# A simpler theory is preferred if its violation is within this factor of the least, or is negligible.
_AS_GOOD = 10
_NEGLIGIBLE = 1e-3


def diagnose(problem: Problem, gram: Gram, answer: Answer, certificate: Certificate) -> tuple[Finding, ...]:
    if names := answer.unusable():
        evidence = "holds a NaN, an infinity or a number too large to add up. The solver diverged."
        return tuple(Finding("not-finite", f"{name} {evidence}") for name in names)
    case = Case(problem, MemoisedGram(gram) if isinstance(gram, KernelGram) else gram, answer)
    with np.errstate(all="ignore"):
        if certificate.verdict != Verdict.UNDECIDED:
            return (*_causes(case, certificate), *numerics.indefinite(case))
        if not gram.psd:
            return tuple(numerics.indefinite(case))
        evidence = "No fault is found, but no proof is possible either. The note says why."
        return (Finding("unprovable", evidence), *numerics.features(case))


def _causes(case: Case, certificate: Certificate) -> tuple[Finding, ...]:
    if sign_error := signs(case):
        again = sign_error.case.certificate
        rest = () if _violation(sign_error.case) <= 1 else _causes(sign_error.case, again)
        return (*sign_error.findings, *rest)
    proved, likely = numerics.float32(case, certificate.rows.f)
    if proved:
        return (proved, *numerics.features(case))
    if found := _best(theories(case), certificate) or _best(mismatches(case), certificate):
        # Far from the origin, a solver hardly moves w0, and ends where it would with w0 held or penalised.
        if found[-1].cause in ("no-offset", "penalised-offset"):
            return (*found, *(f for f in numerics.features(case) if f.cause == "needs-centring"))
        return found
    if broken := tuple(_broken_constraints(case, certificate)):
        return broken
    return (likely or _stopped_early(case, certificate), *numerics.features(case))


def _worst_residual(certificate: Certificate) -> float:
    """The worst residual, in units of its limit."""
    ratios = [c.residual / c.limit for c in certificate.conditions if math.isfinite(c.limit)]
    return float(np.nan_to_num(ratios, nan=np.inf, posinf=np.inf).max())


def _violation(case: Case) -> float:
    """At most 1 if the answer would pass, or would but for an indefinite matrix."""
    if not case.dual_feasible():
        return math.inf
    if case.certificate.verdict == Verdict.OPTIMAL:
        return 0.0
    return _worst_residual(case.certificate) if passes(case.certificate) or not case.gram.psd else math.inf


def _best(candidates: Iterable[Theory], certificate: Certificate) -> tuple[Finding, ...]:
    """The simplest theory that fits about as well as any, and far better than the problem as stated."""
    tried: list[tuple[float, tuple[Finding, ...]]] = []
    # A theory that does not fit in memory, or whose kernel overflows, ends the search and not the report.
    with contextlib.suppress(InputError):
        for case, findings in candidates:
            needed = _SMOOTH_IMPROVEMENT if case.problem.loss.smooth else _IMPROVEMENT
            if (violation := _violation(case)) <= min(1, _worst_residual(certificate) / needed):
                tried.append((violation, findings))
                if violation == 0:
                    break
    least = min((violation for violation, _ in tried), default=0.0)
    for violation, findings in tried:
        if violation <= max(_AS_GOOD * least, _NEGLIGIBLE):
            return findings
    return ()


def _broken_constraints(case: Case, certificate: Certificate) -> Iterator[Finding]:
    broken = {c.name: c for c in certificate.conditions if c.constraint and not c.holds}
    if "no offset" in broken:
        yield Finding("offset", f"w0 is {case.answer.w0:.6g}, but the problem has no offset.", case.answer.w0)
    if (b := case.b) is None:
        return
    if (bound := broken.get("dual feasibility")) and bound.rows is not None:
        row = int(bound.rows.argmax())
        signs = case.problem.signs
        low, high = sorted(float(signs[row] * end[row]) + 0.0 for end in dual_bounds(case.problem))
        count = int((bound.rows > bound.limit).sum())
        alpha = float(signs[row] * b[row])
        evidence = (
            f"A bound is broken in {count:,} of {len(b):,} rows. The worst multiplier is {alpha:.6g}, "
            f"and must lie between {low:.6g} and {high:.6g}."
        )
        yield Finding("bound", evidence, alpha)
    if equality := broken.get("dual equality"):
        total = float(b.sum())
        evidence = (
            f"{equality.statement} is broken: the sum is {total:.6g}. Every update must keep it at zero."
        )
        yield Finding("equality", evidence, total)


def _stopped_early(case: Case, certificate: Certificate) -> Finding:
    """A solver that starts from zero only ever improves on it."""
    problem = case.problem
    if case.answer.alpha is not None and case.answer.w is None:
        start = problem.lam * float(dual_terms(problem, np.zeros(problem.n)).sum())
        progress = certificate.dual > start or not case.answer.alpha.any()
    else:
        start = problem.lam * float(problem.costs @ problem.loss.value(problem.y, np.zeros(problem.n)))
        progress = certificate.objective <= start < math.inf
    if not progress:
        evidence = "None of the usual causes explains it, and it is no better than an answer of all zeros."
        return Finding("unexplained", evidence)
    evidence = (
        "It looks like a solver that stopped early: it improves on a start from zero, but leaves a relative "
        f"gap of {certificate.relative_gap:.2g}, and none of the other usual causes fits. If more iterations "
        "do not help, check the kernel and the data."
    )
    return Finding("stopped-early", evidence, certificate.relative_gap)
