"""The verdict on a rounded answer. It passes exactly when some optimum rounds to it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from dualforms._core import inputs
from dualforms._core.types import EPS
from dualforms._core.verdict import Verdict
from dualforms.errors import InputError
from dualforms.gram import Gram
from dualforms.post.certificate import Certificate, Finding
from dualforms.post.conditions import Condition
from dualforms.problem import Problem
from dualforms.verifying.answer import Answer
from dualforms.verifying.diagnosis import diagnosed
from dualforms.verifying.diagnosis.rescaling import rescaling
from dualforms.verifying.judging import gram_for, judged, on_gram, passes
from dualforms.verifying.marking.faults import CONSTRAINTS, Worked, between, number, shortened

if TYPE_CHECKING:  # it loads python-flint
    from dualforms.verifying.marking.matching import Entry, Matcher, Miss

# The search is in fractions, and cubic in the rows on the margin.
MOST_ROWS = 500
MOST_FEATURES = 1000
# A float has no more decimals to round.
MOST_DECIMALS = 15
# The limit of the condition on rounding. Residuals are ranked as shares of their limits, so it is not 0.
_NO_ALLOWANCE = 1e-300
# Mistakes of convention, which the ordinary diagnosis can find in rounded numbers too.
_CONVENTIONS = (
    *("no-half", "mean-loss", "lam-times-alpha", "no-offset", "offset", "penalised-offset"),
    *("squared-hinge", "plain-hinge", "unweighted", "radius-squared", "other-gamma", "other-strength"),
)
# A miss by fewer last digits than this is a slip, which some convention might fit by chance.
_SLIP = 5
# A factor is named if a fraction with such a denominator fits, and if it is this far from 1.
_DENOMINATORS = (1, 2, 4, 10, 100)
_LEAST_FACTOR = 1.2


def marked(problem: Problem, answer: Answer, decimals: int, tol: float) -> Certificate:
    """A pass is the ordinary certificate of an optimum that rounds to the answer."""
    from dualforms.verifying.marking.finding import all_optima
    from dualforms.verifying.marking.matching import Matcher, entries

    decimals = _places(decimals)
    _require_decidable(problem, answer)
    if answer.unusable():
        return _diagnosed(problem, answer, tol)
    statement = f"an optimum rounds to it at {decimals} decimal{'s' * (decimals != 1)}"
    if not problem.unprojected_gram.psd:
        return _undecided(problem, answer, tol, statement, "the Gram matrix is indefinite")
    if (optima := all_optima(problem)) is None:
        return _undecided(problem, answer, tol, statement, "no optimum was certified")
    matcher = Matcher(optima, answer)
    given = entries(answer, decimals)
    if (witness := matcher.witness(given)) is not None:
        return _passed(problem, witness, tol, statement)
    if misses := matcher.misses(given):
        return _failed(matcher, given, misses, 10.0**-decimals, tol, statement)
    reason = "the optimum is too ill-conditioned to be known in floats"
    if math.isfinite(matcher.error):
        known = f"is known only to {matcher.error:.0e}" if matcher.error else "is not known exactly"
        reason = f"the optimum {known}, and may round either way"
    return _undecided(problem, answer, tol, statement, reason)


def _places(decimals: int) -> int:
    if inputs.number(decimals, "decimals") not in range(MOST_DECIMALS + 1):
        raise InputError(f"decimals is {decimals!r}. Pass a whole number from 0 to {MOST_DECIMALS}.")
    return int(decimals)


def _require_decidable(problem: Problem, answer: Answer) -> None:
    remedy = "Leave decimals out, and pass the numbers in full"
    if problem.n > MOST_ROWS:
        raise InputError(f"decimals is for up to {MOST_ROWS} rows, and X has {problem.n:,}. {remedy}.")
    if answer.w is not None and len(answer.w) > MOST_FEATURES:
        raise InputError(f"decimals is for up to {MOST_FEATURES:,} features, and w has more. {remedy}.")
    if problem.penalty.kernelised:
        return
    if (problem.kernel.n_features(problem.X.shape[1]) or 0) > MOST_FEATURES:
        raise InputError(f"With this penalty, decimals is for up to {MOST_FEATURES:,} features. {remedy}.")
    if answer.coef is not None:
        raise InputError("With this penalty, w need not be a sum of the rows. Pass w in place of coef.")


def _whole(problem: Problem, answer: Answer) -> Answer:
    """An offset alone has no objective, so the multipliers of no model stand in."""
    return answer if answer.alpha is not None or answer.primal else replace(answer, alpha=np.zeros(problem.n))


def _on_own_gram(problem: Problem, answer: Answer) -> tuple[Problem, Gram, Answer]:
    gram = gram_for(problem, answer)
    return on_gram(problem, gram), gram, _whole(problem, answer)


def _diagnosed(problem: Problem, answer: Answer, tol: float) -> Certificate:
    case = _on_own_gram(problem, answer)
    return diagnosed(*case, judged(*case, tol))


def _passed(problem: Problem, witness: Answer, tol: float, statement: str) -> Certificate:
    certificate = judged(*_on_own_gram(problem, witness), tol)
    note = "The figures are those of an optimum that rounds to the answer, and not of the rounded numbers."
    return replace(
        certificate,
        verdict=certificate.verdict if passes(certificate) else Verdict.UNDECIDED,
        conditions=(Condition("rounding", statement, 0.0, _NO_ALLOWANCE), *certificate.conditions),
        notes=(note, *certificate.notes),
    )


def _as_given(problem: Problem, answer: Answer, tol: float, rounding: Condition) -> Certificate:
    """The bounds that the rounded numbers give. Their other conditions would blame the rounding."""
    certificate = judged(*_on_own_gram(problem, answer), tol, thorough=False)
    notes = ("The figures are those of the rounded numbers, with whatever is missing filled in.",)
    return replace(certificate, conditions=(rounding,), notes=notes, given=tuple(answer.parts))


def _undecided(problem: Problem, answer: Answer, tol: float, statement: str, reason: str) -> Certificate:
    rounding = Condition("rounding", statement, math.nan, math.inf, rows=np.zeros(problem.n))
    finding = Finding("unprovable", f"It is not known whether {statement}: {reason}.")
    return replace(_as_given(problem, answer, tol, rounding), verdict=Verdict.UNDECIDED, diagnosis=(finding,))


def _failed(
    matcher: Matcher, given: list[Entry], misses: list[Miss], step: float, tol: float, statement: str
) -> Certificate:
    problem = matcher.optima.problem
    answer = matcher.answer
    faults = Worked(problem, answer, step / 2).faults()
    distance = max(miss.distance for miss in misses)
    causes = list(_recast(matcher, given))[:1]
    if not causes and distance > _SLIP * step and (answer.alpha is not None or answer.primal):
        causes = [f for f in _diagnosed(problem, answer, tol).diagnosis if f.cause in _CONVENTIONS]
    rounding = Condition("rounding", statement, max(distance, EPS), _NO_ALLOWANCE, rows=np.zeros(problem.n))
    infeasible = any(fault.cause in CONSTRAINTS for fault in faults)
    evidence = [*faults, *shortened([_missed(matcher, miss) for miss in misses])]
    return replace(
        _as_given(problem, answer, tol, rounding),
        verdict=Verdict.INFEASIBLE if infeasible else Verdict.SUBOPTIMAL,
        diagnosis=(*causes, evidence[0]) if causes else tuple(evidence),
    )


def _missed(matcher: Matcher, miss: Miss) -> Finding:
    entry = miss.entry
    name, sign = matcher.stated(entry.part)
    name += "" if entry.position is None else f"[{entry.position}]"
    least, most = sorted((sign * miss.least, sign * miss.most))
    # One digit more than the answer has, so that the miss can be seen.
    size = max(abs(entry.given) / (entry.high - entry.low), 1)
    digits = min(max(math.floor(math.log10(size)) + 2, 6), 17)
    right = f"{between(least, most, digits)}, which does not round to {number(sign * entry.given, digits)}"
    evidence = f"At the optimum, {name} is {right}."
    if not miss.alone:
        evidence = (
            f"Each number suits some optimum, but no one suits all. With those before it, {name} is {right}."
        )
    return Finding("rounding", evidence, min(max(sign * entry.given, least), most))


def _recast(matcher: Matcher, given: list[Entry]) -> Iterator[Finding]:
    """The changes of sign or of scale after which the answer would pass."""
    problem = matcher.optima.problem
    answer = matcher.answer

    def fits(k: Fraction, parts: tuple[str, ...]) -> bool:
        return matcher.witness([e.over(k) if e.part in parts else e for e in given]) is not None

    if answer.alpha is not None and problem.loss.classifier:
        unsigned = [e.over(Fraction(float(problem.y[e.position]))) if e.part == "alpha" else e for e in given]
        if matcher.witness(unsigned) is not None:
            yield Finding("alpha-times-y", "These are y_i alpha_i. Pass their absolute values.")
    if answer.w0 and fits(Fraction(-1), ("w0",)):
        yield Finding("w0-sign", f"{matcher.stated('w0')[0]} has the opposite sign.", -answer.w0)
    best = matcher.some_optimum().parts
    for lead in (name for name in (answer.primal, "alpha") if name in answer.parts and best[name].any()):
        ratio = Fraction(float(answer.parts[lead] @ best[lead] / (best[lead] @ best[lead])))
        factors = dict.fromkeys(ratio.limit_denominator(most) for most in _DENOMINATORS)
        offsets = tuple(name for name in answer.offsets if name != "radius" and answer.parts[name])
        whole = tuple(
            dict.fromkeys((lead, *offsets, *(name for name in answer.parts if name not in answer.offsets)))
        )
        for k in (k for k in factors if k and not 1 / _LEAST_FACTOR < k < _LEAST_FACTOR):
            for parts in dict.fromkeys((whole, (lead, *offsets), (lead,))):
                if fits(k, parts):
                    yield rescaling([matcher.stated(part)[0] for part in parts], float(k))
