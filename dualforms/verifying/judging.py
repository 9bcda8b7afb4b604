"""From an answer in the user's terms to its certificate, filling in only what is missing."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from dualforms._core.resources import require
from dualforms._core.types import EPS, Array
from dualforms._core.verdict import Verdict
from dualforms.gram import FeatureGram, Gram
from dualforms.post.bounds import best_offsets
from dualforms.post.candidate import Candidate
from dualforms.post.certificate import Certificate
from dualforms.post.certify import certify
from dualforms.post.conditions import CONSTRAINT_LINE, MARGIN_LINE, ROUNDING, SHARE_LINE, Condition
from dualforms.problem import Problem
from dualforms.problem.feasible import imbalance
from dualforms.verifying.answer import HUGE, Answer
from dualforms.verifying.multipliers import BANDS, multipliers, suited, unit

# An `imbalance` that rounding each multiplier to a float can leave.
BALANCED = 16 * EPS
ROUNDED = "float64 has run out: rounding alpha moves the margins by as much as they are off. Pass w as well."


def severity(certificate: Certificate) -> tuple[int, float]:
    """A key that puts the better of two certificates first."""
    gap = certificate.relative_gap
    return list(Verdict).index(certificate.verdict), gap if gap >= 0 else math.inf


def passes(certificate: Certificate) -> bool:
    return certificate.verdict in (Verdict.OPTIMAL, Verdict.INEXACT)


def gram_for(problem: Problem, answer: Answer) -> Gram:
    """The raw Gram matrix, held as explicit features if the answer has weights on them."""
    if answer.w is None or problem.raw_gram.explicit:
        return problem.raw_gram
    what = f"Holding {len(answer.w):,} features of {problem.n:,} rows"
    require(24.0 * problem.n * len(answer.w), what, "Pass alpha without w")
    return FeatureGram(problem.kernel, problem.X, problem.costs if problem.offset else None)


def judged(problem: Problem, gram: Gram, answer: Answer, tol: float, thorough: bool = True) -> Certificate:
    """`thorough` goes on looking for better multipliers after a failure is clear."""
    with np.errstate(all="ignore"):  # overflow ends as an infinite bound
        if answer.unusable():
            return _no_answer(problem, gram, answer, tol)
        if answer.alpha is None:
            certificate = _primal_only(problem, gram, answer, tol, thorough)
        else:
            certificate = certify(problem, _candidate(problem, gram, answer, answer.alpha), tol, gram)
            if answer.w is None:
                certificate = _dual_only(problem, gram, answer, certificate)
        if answer.w0 and not problem.offset:
            residual = abs(answer.w0) / unit(problem)
            return _with(certificate, Condition("no offset", "w0 = 0", residual, CONSTRAINT_LINE, True))
        return certificate


def meets_margins(problem: Problem, b: Array, f: Array, error: Array | float) -> bool:
    """Whether each b_i suits, to an ordinary solver's tolerance, some value within `error` of f_i."""
    lower, upper = suited(problem, f, error + MARGIN_LINE * unit(problem))
    slack = MARGIN_LINE * np.abs(b).mean()
    return bool(((lower - slack <= b) & (b <= upper + slack)).all())


def _candidate(problem: Problem, gram: Gram, answer: Answer, alpha: Array) -> Candidate:
    b, w = problem.signs * alpha, answer.w
    if w is None and isinstance(gram, FeatureGram) and problem.penalty == "l2":
        w = gram.measure_weights(b, gram.refinable and gram.Phi.size <= 1e6)[0]
        # A given w0 belongs to the expansion in uncentred features.
        if answer.w0 is not None and not (answer.balanced and imbalance(b) <= BALANCED):
            w = w + gram.centre * math.fsum(b)
    return Candidate(b, w, _inner_offset(gram, w, answer.w0))


def _inner_offset(gram: Gram, w: Array | None, w0: float | None) -> float | None:
    if w0 is None or w is None:
        return w0
    try:
        return w0 + gram.shift(w)
    except (OverflowError, ValueError):
        return math.nan


def _primal_only(problem: Problem, gram: Gram, answer: Answer, tol: float, thorough: bool) -> Certificate:
    assert isinstance(gram, FeatureGram)
    assert answer.w is not None
    w, w0 = answer.w, _inner_offset(gram, answer.w, answer.w0)
    filled = sum(best_offsets(problem, gram.measure(w))) / 2 if w0 is None or not problem.offset else w0
    tried: list[Certificate] = []
    bands = len(BANDS) if thorough else 1
    for b in multipliers(problem, gram, w, filled, lambda: any(map(passes, tried)), bands):
        tried.append(_as_one(problem, certify(problem, Candidate(b, w, w0), tol, gram)))
        if tried[-1].verdict == Verdict.OPTIMAL:
            break
    # Any of these would prove a pass. A failure is reported with the one that bounds the optimum best.
    best = min([c for c in tried if passes(c)] or tried, key=lambda c: -c.dual)
    note = "No multipliers were given. Those shown were derived here, for the lower bound alone."
    return replace(best, notes=(*best.notes, note))


def _as_one(problem: Problem, certificate: Certificate) -> Certificate:
    """How a smooth loss's gap splits between two conditions is our multipliers' doing, so judge their sum."""
    if not problem.loss.smooth:
        return certificate
    total = sum(certificate.condition(name).residual for name in ("stationarity", "complementary slackness"))
    whole = Condition("whole gap", "stationarity plus slackness is zero", total, SHARE_LINE)
    broken = total > SHARE_LINE and certificate.verdict == Verdict.INEXACT
    verdict = Verdict.SUBOPTIMAL if broken else certificate.verdict
    return replace(certificate, verdict=verdict, conditions=(*certificate.conditions, whole))


def _dual_only(problem: Problem, gram: Gram, answer: Answer, certificate: Certificate) -> Certificate:
    if certificate.verdict == Verdict.INFEASIBLE:
        # This w is the given alpha's own. It differs only from that of the feasible copy.
        own = (replace(c, residual=0.0) if c.name == "stationarity" else c for c in certificate.conditions)
        return replace(certificate, conditions=tuple(own))
    if certificate.verdict == Verdict.SUBOPTIMAL and _lost_to_rounding(problem, gram, answer, certificate):
        return replace(certificate, verdict=Verdict.UNDECIDED, notes=(*certificate.notes, ROUNDED))
    return certificate


def _lost_to_rounding(problem: Problem, gram: Gram, answer: Answer, certificate: Certificate) -> bool:
    """Whether the last bits of the multipliers move the margins by as much as they are off."""
    b = problem.signs * certificate.rows.alpha
    if gram.explicit and answer.w0 is not None and not answer.balanced and 0 < imbalance(b) <= BALANCED:
        # Far from the origin, even this much of a sum moves every f.
        balanced = judged(problem, gram, replace(answer, balanced=True), certificate.tol)
        return passes(balanced) or balanced.verdict == Verdict.UNDECIDED
    blur = EPS * gram.norms * float(gram.norms @ np.abs(b))
    coarse = MARGIN_LINE * unit(problem) / 100 < blur[problem.costs > 0].max() < math.inf
    # An answer that is worse than none at all owes its blur to its own size.
    return coarse and certificate.dual > 0 and meets_margins(problem, b, certificate.rows.f, blur)


def _with(certificate: Certificate, constraint: Condition) -> Certificate:
    """The certificate with one more constraint, which can only worsen its verdict."""
    verdict = certificate.verdict
    if not constraint.holds:
        verdict = Verdict.INFEASIBLE
    elif constraint.residual > ROUNDING and verdict == Verdict.OPTIMAL:
        verdict = Verdict.INEXACT
    return replace(certificate, verdict=verdict, conditions=(constraint, *certificate.conditions))


def _no_answer(problem: Problem, gram: Gram, answer: Answer, tol: float) -> Certificate:
    """Infeasible, with the bracket that the zero model gives."""
    zero = certify(problem, Candidate(np.zeros(problem.n)), tol, gram)
    alpha, blank = answer.alpha, np.full(problem.n, np.nan)
    rows = np.zeros(problem.n) if alpha is None else np.where(np.abs(alpha) <= HUGE, 0.0, np.inf)
    return replace(
        zero,
        verdict=Verdict.INFEASIBLE,
        objective=math.nan,
        distance=math.inf,
        w0=math.nan if answer.w0 is None else answer.w0,
        w0_interval=(math.nan, math.nan),
        conditions=(Condition("finite", "every number is finite", math.inf, ROUNDING, True, rows),),
        rows=replace(zero.rows, alpha=blank if alpha is None else alpha, margin=blank, f=blank, gap=blank),
        notes=("The bracket is that of the zero model.",),
    )
