"""Which of the usual causes explains a failure. A cause is tested by undoing it and judging again."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from dualforms._core.verdict import Verdict
from dualforms.errors import InputError
from dualforms.gram import Gram, KernelGram
from dualforms.post.certificate import Certificate, Finding
from dualforms.post.certify import ALWAYS_COMPARED, TOL
from dualforms.problem import Problem
from dualforms.problem.feasible import dual_bounds
from dualforms.verifying.answer import Answer, own_variable
from dualforms.verifying.diagnosis import family, numerics, progress
from dualforms.verifying.diagnosis.case import Case, MemoisedGram, Theory
from dualforms.verifying.diagnosis.offset import Gain, wrong_offsets
from dualforms.verifying.diagnosis.theories import mismatches, pairs, searches, signs, theories
from dualforms.verifying.judging import passes

# These describe a failure without showing where it came from.
OPEN_CAUSES = ("stopped-early", "unexplained", "bound", "equality", "nu-bound")
# A theory must shrink the worst residual by this factor, or it might fit by chance. A smooth loss's
# residuals are quadratic in the error, and so shrink more readily.
_IMPROVEMENT = 3
_SMOOTH_IMPROVEMENT = 30
# A simpler theory is preferred if its violation is within this factor of the least, or is negligible.
_AS_GOOD = 10
_NEGLIGIBLE = 1e-3
# There are about a hundred pairs of mistakes, and each costs a verdict.
_MOST_ROWS_FOR_PAIRS = 2000


def diagnosed(problem: Problem, gram: Gram, answer: Answer, certificate: Certificate) -> Certificate:
    """The certificate with its `diagnosis`, and a note on what the best w0 would gain."""
    if names := [own_variable(problem) if name == "width" else name for name in answer.unusable()]:
        evidence = "holds a NaN, an infinity or a number too large to add up. The solver diverged."
        return replace(certificate, diagnosis=tuple(Finding("not-finite", f"{n} {evidence}") for n in names))
    # The note costs a second verdict, which a large answer that passes is spared.
    if certificate.verdict == Verdict.OPTIMAL or (passes(certificate) and problem.n > ALWAYS_COMPARED):
        return certificate
    case = Case(problem, MemoisedGram(gram) if isinstance(gram, KernelGram) else gram, answer)
    with np.errstate(all="ignore"):
        findings = () if passes(certificate) else _findings(case, certificate)
        gain = Gain.of(case, certificate)
    notes = certificate.notes if gain is None else (*certificate.notes, str(gain))
    return replace(certificate, diagnosis=findings, notes=notes)


def _findings(case: Case, certificate: Certificate) -> tuple[Finding, ...]:
    if certificate.verdict != Verdict.UNDECIDED:
        found = _causes(case, certificate)
        if any(f.cause in OPEN_CAUSES for f in found) and (empty := family.no_model(case, certificate)):
            return (empty,)
        return (*found, *numerics.indefinite(case))
    if not case.gram.psd:
        return tuple(numerics.indefinite(case))
    evidence = "No fault is found, but no proof is possible either. The note says why."
    return (Finding("unprovable", evidence), *numerics.features(case))


def _causes(case: Case, certificate: Certificate) -> tuple[Finding, ...]:
    if sign_error := signs(case):
        again = sign_error.case.certificate
        rest = () if _violation(sign_error.case) <= 1 else _causes(sign_error.case, again)
        return (*sign_error.findings, *rest)
    proved, likely = numerics.float32(case, certificate)
    if proved:
        return (proved, *numerics.features(case))
    if found := _mistakes(case, certificate):
        # Far from the origin, a solver hardly moves w0, and ends where it would with w0 held or penalised.
        if found[-1].cause in ("no-offset", "penalised-offset"):
            return (*found, *(f for f in numerics.features(case) if f.cause == "needs-centring"))
        return found
    if broken := tuple(_broken_constraints(case, certificate)):
        return broken
    if likely:
        return (likely, *numerics.features(case))
    gain = Gain.of(case, certificate)
    if gain is None or not gain.material:
        return (progress.remaining(case, certificate), *numerics.features(case))
    free = case.with_best_offset
    offsets = wrong_offsets(free, case.answer, alone=False)
    return (*offsets, progress.remaining(free, free.certificate), *numerics.features(case))


def _mistakes(case: Case, certificate: Certificate) -> tuple[Finding, ...]:
    """The fewest mistakes under which the answer passes."""
    if found := _best(theories(case), certificate) or _best(mismatches(case), certificate):
        return found.findings
    if case.problem.loss.accuracy:  # a numerical conjugate makes each verdict cost as much as dozens
        return ()
    free = case.with_best_offset if case.problem.offset else case
    # A theory must now do far better than the best w0 does alone.
    beaten = certificate if free is case else free.certificate
    for search in [searches] if free is case else [theories, searches]:
        if found := _best(search(free), beaten):
            return (*found.findings, *_offset_too(case, found.case))
    if case.problem.n <= _MOST_ROWS_FOR_PAIRS and (found := _best(pairs(case), certificate)):
        return found.findings
    return ()


def _offset_too(case: Case, free: Case) -> Iterator[Finding]:
    """`free` passes with the best offset. Does it with the answer's own?"""
    answer = case.answer
    if not (answer.offsets and case.problem.offset):
        return
    if not free.problem.offset:
        yield Finding("w0", f"Nor is w0 = {answer.w0:.9g} the offset of that problem.")
    elif _violation(free.having(**{name: answer.parts[name] for name in answer.offsets})) > 1:
        yield from wrong_offsets(free, answer, alone=False)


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
    # No optimum is found to compare a theory with, so a closed gap may be all the evidence that there is.
    closed = case.certificate.verdict == Verdict.UNDECIDED and case.certificate.relative_gap <= TOL
    fits = passes(case.certificate) or closed or not case.gram.psd
    return _worst_residual(case.certificate) if fits else math.inf


def _best(candidates: Iterable[Theory], certificate: Certificate) -> Theory | None:
    """The simplest theory that fits about as well as any, and far better than the problem as stated."""
    tried: list[tuple[float, Theory]] = []
    # A theory that does not fit in memory, or whose kernel overflows, ends the search and not the report.
    with contextlib.suppress(InputError):
        for theory in candidates:
            needed = _SMOOTH_IMPROVEMENT if theory.case.problem.loss.smooth else _IMPROVEMENT
            if (violation := _violation(theory.case)) <= min(1, _worst_residual(certificate) / needed):
                tried.append((violation, theory))
                if violation == 0:
                    break
    least = min((violation for violation, _ in tried), default=0.0)
    return next((each for violation, each in tried if violation <= max(_AS_GOOD * least, _NEGLIGIBLE)), None)


def _broken_constraints(case: Case, certificate: Certificate) -> Iterator[Finding]:
    broken = {c.name: c for c in certificate.conditions if c.constraint and not c.holds}
    if "no offset" in broken:
        yield Finding("offset", f"w0 is {case.answer.w0:.6g}, but the problem has no offset.", case.answer.w0)
    if (width := case.problem.offsets.width) and "primal feasibility" in broken:
        yield Finding(width.name, f"{width.name} is {case.answer.width:.6g}, and must not be negative.")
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
        evidence = f"{equality.statement} is broken: the sum is {total:.6g}. Every update must keep it."
        yield Finding("equality", evidence, total)
    if budget := broken.get("nu bound"):
        total = float(np.abs(b).sum())
        evidence = (
            f"{budget.statement} is broken: the sum is {total:.6g}, and the bound is "
            f"{case.problem.offsets.budget:.6g}."
        )
        yield Finding("nu-bound", evidence, total)
