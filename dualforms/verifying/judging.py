"""From an answer in the user's terms to its certificate, filling in only what is missing."""

from __future__ import annotations

import contextlib
import math
from dataclasses import replace
from functools import cache, partial

import numpy as np

from dualforms._core.resources import require
from dualforms._core.summation import exact_sum
from dualforms._core.types import EPS, Array
from dualforms._core.verdict import Verdict
from dualforms.errors import DualformsError
from dualforms.gram import FeatureGram, Gram
from dualforms.post.bounds import correlations, dual_terms
from dualforms.post.candidate import Candidate
from dualforms.post.certificate import Certificate
from dualforms.post.certify import ALWAYS_COMPARED, MOST_FOR_AIM, Judgement, Optimum, certify
from dualforms.post.conditions import CONSTRAINT_LINE, MARGIN_LINE, SHARE_LINE, Condition
from dualforms.post.local import suited
from dualforms.post.placing import best_offsets
from dualforms.post.scales import ROUNDING
from dualforms.problem import Problem
from dualforms.problem.feasible import imbalance
from dualforms.solving import solve_quietly
from dualforms.verifying.answer import HUGE, Answer
from dualforms.verifying.multipliers import multipliers, unit

# An `imbalance` that rounding each multiplier to a float can leave.
BALANCED = 16 * EPS
NO_MULTIPLIERS = "No optimal multipliers were found, so the broken conditions may be their fault."


def severity(certificate: Certificate) -> tuple[int, float]:
    """A key that puts the better of two certificates first."""
    gap = certificate.relative_gap
    return list(Verdict).index(certificate.verdict), gap if gap >= 0 else math.inf


def passes(certificate: Certificate) -> bool:
    return certificate.verdict in (Verdict.OPTIMAL, Verdict.INEXACT)


def gram_for(problem: Problem, answer: Answer) -> Gram:
    """The raw Gram matrix, held as explicit features if the answer has weights on them."""
    if answer.w is None or problem.raw_gram.explicit:
        return problem.unprojected_gram
    what = f"Holding {len(answer.w):,} features of {problem.n:,} rows"
    require(24.0 * problem.n * len(answer.w), what, "Pass alpha without w")
    return FeatureGram(problem.kernel, problem.X, problem.costs if problem.offset else None)


def judged(problem: Problem, gram: Gram, answer: Answer, tol: float, thorough: bool = True) -> Certificate:
    """`thorough` looks for better multipliers even after a failure is clear, and may solve the problem."""
    with np.errstate(all="ignore"):  # overflow ends as an infinite bound
        if answer.unusable():
            return _no_answer(problem, gram, answer, tol)
        optimum = cache(partial(_optimum, problem, answer.alpha)) if thorough else None
        if answer.alpha is None:
            certificate = _primal_only(problem, gram, answer, tol, optimum)
        else:
            certificate = certify(
                problem, _candidate(problem, gram, answer, answer.alpha), tol, gram, optimum
            )
        if answer.w0 and not problem.offset:
            residual = abs(answer.w0) / unit(problem)
            return _with(certificate, Condition("no offset", "w0 = 0", residual, CONSTRAINT_LINE, True))
        return certificate


def _optimum(problem: Problem, alpha: Array | None) -> Judgement | None:
    """Our own answer, to hold theirs against. It counts only if its own certificate is `optimal`."""
    if not problem.unprojected_gram.psd:
        return None
    with contextlib.suppress(DualformsError):
        return solve_quietly(problem, warm_start=alpha)._judgement
    return None


def meets_margins(problem: Problem, b: Array, f: Array, error: Array | float) -> bool:
    """Whether each b_i suits, to an ordinary solver's tolerance, some value within `error` of f_i."""
    lower, upper = suited(problem, f, error + MARGIN_LINE * unit(problem))
    slack = MARGIN_LINE * np.abs(b).mean()
    return bool(((lower - slack <= b) & (b <= upper + slack)).all())


def _candidate(problem: Problem, gram: Gram, answer: Answer, alpha: Array) -> Candidate:
    b = problem.signs * alpha
    if answer.coef is not None:
        return _with_coef(gram, b, answer.coef, answer.w0)
    if answer.w is not None or not isinstance(gram, FeatureGram) or not problem.penalty.convexity:
        return _with_weights(gram, b, answer.w, answer.w0)
    if not problem.penalty.kernelised:
        return _from_slopes(problem, gram, b, answer.w0)
    centred, error = gram.measure_weights(b, gram.refining_cost <= MOST_FOR_AIM)
    w = centred
    lengths = gram.norms
    # A given w0 belongs to the expansion in uncentred features.
    if answer.w0 is not None and not (answer.balanced and imbalance(b) <= BALANCED):
        w = w + gram.centre * exact_sum(b)
    if answer.w0 is not None:
        lengths = lengths + np.linalg.norm(gram.centre)
    candidate = replace(_with_weights(gram, b, w, answer.w0), derived=True)
    # How far the last digits of b, and of the features, can move w.
    noise = EPS * float(lengths @ np.abs(b)) + float(np.linalg.norm(error))
    # An answer that is worse than none at all owes its rounding to its own size.
    shortest = max(float(np.linalg.norm(centred)) - noise, 0.0)
    if dual_terms(problem, b).sum() - shortest * shortest / 2 < dual_terms(problem, 0 * b).sum():
        return candidate
    if answer.w0 is None and problem.offset:  # the best offset passes any row's error on to the others
        lengths = lengths + lengths[problem.costs > 0].max()
    return replace(candidate, rounding=candidate.rounding + noise * lengths)


def _from_slopes(problem: Problem, gram: FeatureGram, b: Array, w0: float | None) -> Candidate:
    """The w at which the penalty's slopes are Phi'b. The flatter it is, the more b's last digits move w."""
    v, error = correlations(problem, gram, b, gram.refining_cost <= MOST_FOR_AIM)
    candidate = _with_weights(gram, b, problem.penalty.weights(v), w0)
    moved = gram.norms * np.linalg.norm(error) / problem.penalty.convexity
    return replace(candidate, rounding=candidate.rounding + moved + moved.max(), derived=True)


def _with_weights(gram: Gram, b: Array, w: Array | None, w0: float | None) -> Candidate:
    """Far from the origin, the last digits of a user's w and w0 move f by far more than ours do."""
    if w0 is None or w is None or not isinstance(gram, FeatureGram):
        return Candidate(b, w, _inner_offset(gram, gram.weights(b) if w is None else w, w0))
    rounding = EPS * (float(np.abs(gram.centre) @ np.abs(w)) + abs(w0))
    return Candidate(b, w, _inner_offset(gram, w, w0), rounding)


def _with_coef(gram: Gram, b: Array, coef: Array, w0: float | None) -> Candidate:
    if not isinstance(gram, FeatureGram):
        return _with_weights(gram, b, coef, w0)
    centred, error = gram.measure_weights(coef, gram.refining_cost <= MOST_FOR_AIM)
    # K is of the uncentred features, and nothing makes a primal solver's coefficients sum to zero.
    candidate = _with_weights(gram, b, centred + gram.centre * exact_sum(coef), w0)
    lengths = gram.norms + np.linalg.norm(gram.centre)
    noise = EPS * float(lengths @ np.abs(coef)) + float(np.linalg.norm(error))
    return replace(candidate, rounding=candidate.rounding + noise * lengths)


def primal_point(problem: Problem, gram: Gram, answer: Answer) -> Candidate:
    """The answer's weights and offset in the Gram's coordinates."""
    return _candidate(problem, gram, answer, np.zeros(problem.n) if answer.alpha is None else answer.alpha)


def _inner_offset(gram: Gram, w: Array, w0: float | None) -> float | None:
    return None if w0 is None else w0 + gram.shift(w)


def _primal_only(
    problem: Problem, gram: Gram, answer: Answer, tol: float, optimum: Optimum | None
) -> Certificate:
    point = primal_point(problem, gram, answer)
    assert point.w is not None
    w0 = point.w0
    if w0 is None or not problem.offset:
        w0 = sum(best_offsets(problem, gram.measure(point.w))) / 2
    tried: list[Certificate] = []

    def attempt(b: Array) -> Certificate:
        tried.append(_as_one(problem, certify(problem, replace(point, b=b), tol, gram, optimum)))
        return tried[-1]

    if not problem.penalty.kernelised:  # margins do not give its multipliers, which every feature bounds
        own = _optimum(problem, None) if optimum is None else optimum()
        tries = iter([point.b] if own is None else [own.scales.b, point.b])
    else:
        tries = multipliers(problem, gram, point.w, w0, lambda: any(map(passes, tried)), optimum is not None)
    for b in tries:
        if attempt(b).verdict == Verdict.OPTIMAL:
            break
    # Any of these would prove a pass. A failure is reported with the one that bounds the optimum best.
    best = min(
        [c for c in tried if passes(c)] or tried, key=lambda c: (c.verdict != Verdict.OPTIMAL, -c.dual)
    )
    if optimum is not None and _in_doubt(problem, best) and (own := optimum()) is not None:
        best = _second_opinion(best, attempt(own.scales.b), own.certificate)
    note = "No multipliers were given. Those shown were derived here, for the lower bound alone."
    return replace(best, notes=(*best.notes, note))


def _in_doubt(problem: Problem, certificate: Certificate) -> bool:
    """Whether the multipliers that we derived may be to blame, and solving for better ones is worth it."""
    if certificate.verdict in (Verdict.OPTIMAL, Verdict.INFEASIBLE):
        return False
    return problem.n <= ALWAYS_COMPARED or not (passes(certificate) or certificate.relative_gap > SHARE_LINE)


def _second_opinion(first: Certificate, second: Certificate, own: Certificate) -> Certificate:
    """`second` has the multipliers of our own answer, whose certificate is `own`."""
    if passes(first) or passes(second):
        return min(first, second, key=severity)
    if own.verdict == Verdict.OPTIMAL:
        return second
    # With no optimal multipliers, only a plainly better model can show that the fault is in theirs.
    best = max(first, second, key=lambda c: c.dual)
    if best.verdict != Verdict.SUBOPTIMAL or best.objective > own.primal + SHARE_LINE * abs(own.primal):
        return best
    return replace(best, verdict=Verdict.UNDECIDED, notes=(*best.notes, NO_MULTIPLIERS))


def _as_one(problem: Problem, certificate: Certificate) -> Certificate:
    """How a smooth loss's gap splits between two conditions is our multipliers' doing, so judge it whole."""
    if not problem.loss.smooth or certificate.verdict != Verdict.INEXACT:
        return certificate
    whole = Condition(
        "whole gap", "stationarity plus slackness is zero", certificate.relative_gap, SHARE_LINE
    )
    verdict = certificate.verdict if whole.holds else Verdict.SUBOPTIMAL
    return replace(certificate, verdict=verdict, conditions=(*certificate.conditions, whole))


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
    alpha = answer.alpha
    blank = np.full(problem.n, np.nan)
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
