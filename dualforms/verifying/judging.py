"""From an answer in the user's terms to its certificate, filling in only what is missing."""

from __future__ import annotations

import contextlib
import math
from dataclasses import replace
from functools import cache, partial

import numpy as np

from dualforms._core.resources import require
from dualforms._core.types import Array
from dualforms._core.verdict import Verdict
from dualforms.errors import DualformsError
from dualforms.gram import FeatureGram, Gram
from dualforms.post.candidate import Candidate
from dualforms.post.certificate import Certificate
from dualforms.post.certify import ALWAYS_COMPARED, Judgement, Optimum, certify
from dualforms.post.conditions import CONSTRAINT_LINE, MARGIN_LINE, SHARE_LINE, Condition
from dualforms.post.local import suited
from dualforms.post.placing import best_offsets
from dualforms.post.scales import ROUNDING
from dualforms.problem import Problem
from dualforms.problem.feasible import feasible_copy
from dualforms.solving import solve_quietly
from dualforms.verifying.answer import HUGE, Answer
from dualforms.verifying.candidates import as_candidate
from dualforms.verifying.multipliers import multipliers, unit

NO_MULTIPLIERS = "No optimal multipliers were found, so the broken conditions may be their fault."


def severity(certificate: Certificate) -> tuple[int, float]:
    """A key that puts the better of two certificates first."""
    gap = certificate.relative_gap
    return list(Verdict).index(certificate.verdict), gap if gap >= 0 else math.inf


def passes(certificate: Certificate) -> bool:
    return certificate.verdict in (Verdict.OPTIMAL, Verdict.INEXACT)


def gram_for(problem: Problem, answer: Answer) -> Gram:
    """The raw Gram matrix, held as explicit features if the answer has weights on them."""
    w = answer.w
    columns = problem.raw_gram.columns
    if w is not None and columns is not None and np.count_nonzero(w) > np.count_nonzero(w[columns]):
        return FeatureGram(problem.kernel, problem.X, None)  # some weight is on a column that no row uses
    if answer.w is None or problem.raw_gram.explicit:
        return problem.unprojected_gram
    what = f"Holding {len(answer.w):,} features of {problem.n:,} rows"
    require(24.0 * problem.n * len(answer.w), what, "Pass alpha without w")
    centred = problem.offsets.absorbs_constants or problem.ball
    return FeatureGram(problem.kernel, problem.X, problem.costs if centred else None)


def on_gram(problem: Problem, gram: Gram) -> Problem:
    """A ball's targets are the diagonal of its Gram matrix, and so follow how that is held."""
    return problem.variant(gram=gram) if problem.ball and gram is not problem.raw_gram else problem


def judged(problem: Problem, gram: Gram, answer: Answer, tol: float, thorough: bool = True) -> Certificate:
    """`thorough` looks for better multipliers even after a failure is clear, and may solve the problem."""
    problem = on_gram(problem, gram)
    with np.errstate(all="ignore"):  # overflow ends as an infinite bound
        if answer.unusable():
            return _no_answer(problem, gram, answer, tol)
        optimum = cache(partial(own_optimum, problem, answer.alpha)) if thorough else None
        if answer.alpha is None:
            certificate = _primal_only(problem, gram, answer, tol, optimum)
        else:
            certificate = certify(problem, as_candidate(problem, gram, answer), tol, gram, optimum)
        if answer.w0 and not problem.offset:
            residual = abs(answer.w0) / unit(problem)
            return _with(certificate, Condition("no offset", "w0 = 0", residual, CONSTRAINT_LINE, True))
        return certificate


def own_optimum(problem: Problem, alpha: Array | None) -> Judgement | None:
    """Our own answer, to hold theirs against. It counts only if its own certificate is `optimal`."""
    if not problem.unprojected_gram.psd:
        return None
    with contextlib.suppress(DualformsError):
        return solve_quietly(problem, warm_start=alpha)._judgement
    return None


def placed(problem: Problem, certificate: Certificate) -> Problem:
    """The problem with the loss that was judged, which holds the answer's own margin or tube."""
    return problem if problem.nu is None else problem.variant(loss=certificate.rows.loss)


def inner_values(problem: Problem, certificate: Certificate) -> Array:
    """f as the loss takes it. For novelty detection, a certificate shows the decision value."""
    f = certificate.rows.f
    return np.asarray(f / problem.lam + problem.y) if problem.loss.novelty else f


def meets_margins(problem: Problem, b: Array, f: Array, error: Array | float) -> bool:
    """Whether each b_i suits, to an ordinary solver's tolerance, some value within `error` of f_i."""
    lower, upper = suited(problem, f, error + MARGIN_LINE * unit(problem))
    slack = MARGIN_LINE * np.abs(b).mean()
    return bool(((lower - slack <= b) & (b <= upper + slack)).all())


def _primal_only(
    problem: Problem, gram: Gram, answer: Answer, tol: float, optimum: Optimum | None
) -> Certificate:
    point = as_candidate(problem, gram, answer)
    assert point.w is not None
    tried: list[Certificate] = []

    def attempt(b: Array) -> Certificate:
        tried.append(_as_one(problem, certify(problem, replace(point, b=b), tol, gram, optimum)))
        return tried[-1]

    # Margins alone do not give multipliers that every feature bounds, or whose sums nu sets.
    if problem.nu is not None or not problem.penalty.kernelised:
        own = own_optimum(problem, None) if optimum is None else optimum()
        start = feasible_copy(problem, point.b)
        tries = iter([start] if own is None else [own.scales.b, start])
    else:
        w0 = point.w0
        if w0 is None or not problem.offset:
            w0 = sum(best_offsets(problem, gram.measure(point.w))) / 2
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
    note = "No multipliers were given. Some were derived here, for the lower bound alone."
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
