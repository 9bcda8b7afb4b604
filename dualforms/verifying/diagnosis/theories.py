"""The usual mistakes. Each is a change to the answer or to the problem, under which the answer would pass."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dualforms import losses
from dualforms.gram import KernelGram
from dualforms.kernels import RBF
from dualforms.post.certificate import Finding
from dualforms.post.conditions import CONSTRAINT_LINE, MARGIN_LINE
from dualforms.verifying.diagnosis.case import Case
from dualforms.verifying.diagnosis.strength import implied_C, implied_scale
from dualforms.verifying.multipliers import unit

# Each other kernel costs a pass over the rows, so it is tried only up to this many.
_MOST_ROWS_FOR_OTHER_KERNELS = 5000
# Within this range, the squares and reciprocals of gamma that are tried stay finite.
_LEAST_GAMMA = 1e-100
_GREATEST_GAMMA = 1e100
# A C this many times larger stands for no upper bound on alpha.
_UNCAPPED = 1e6
# The implied C is an estimate, so it counts as the reciprocal of the stated one to this relative error.
_RECIPROCAL = 1e-2


class Theory(NamedTuple):
    case: Case
    findings: tuple[Finding, ...]


def _theory(case: Case, cause: str, evidence: str, value: float | None = None) -> Theory:
    return Theory(case, (Finding(cause, evidence, value),))


def signs(case: Case) -> Theory | None:
    """A classifier's multipliers are never negative, so their signs show how they were written."""
    alpha = case.answer.alpha
    y = case.problem.y
    if alpha is None or not case.problem.loss.classifier:
        return None
    floor = -CONSTRAINT_LINE * np.abs(alpha).max()
    if alpha.min() >= floor:
        return None
    if (-alpha).min() >= floor:
        return _theory(case.times(alpha=-1), "alpha-sign", "No multiplier is positive. Pass -alpha.")
    if (y * alpha).min() >= floor:
        evidence = (
            "Each multiplier has its label's sign, so these are y_i alpha_i. Pass their absolute values."
        )
        return _theory(case.times(alpha=y), "alpha-times-y", evidence)
    if (-y * alpha).min() >= floor:
        evidence = (
            "The multipliers have one sign a class, so they are y_i alpha_i. Pass their absolute values."
        )
        return Theory(case.times(-y, -1, -1), (Finding("alpha-times-y", evidence), _swapped(case)))
    return None


def theories(case: Case) -> Iterator[Theory]:
    """Of two that fit alike, the earlier is named."""
    yield from _sign_errors(case)
    offsets = list(_offsets(case))
    yield from offsets
    yield from _best_offset(case)
    yield from _strengths(case)
    yield from _problems(case, offsets)
    yield from _kernels(case)


def mismatches(case: Case) -> Iterator[Theory]:
    """Of an answer with both alpha and w, one may be right."""
    if case.answer.alpha is not None and case.answer.w is not None:
        evidence = "alpha is optimal, but w is not sum b_i phi(x_i), where b is y alpha for a classifier."
        yield _theory(case.having(w=None, w0=None), "w-mismatch", evidence)
        yield _theory(case.having(alpha=None), "alpha-mismatch", "w is optimal, but alpha does not give it.")


def _swapped(case: Case) -> Finding:
    assert case.problem.classes is not None
    low, high = case.problem.classes.tolist()
    return Finding("labels-swapped", f"The labels are swapped: here {high!r} is +1 and {low!r} is -1.")


def _sign_errors(case: Case) -> Iterator[Theory]:
    problem = case.problem
    answer = case.answer
    if problem.loss.classifier and answer.w is not None:
        yield Theory(case.times(w0=-1, w=-1), (_swapped(case),))
    if not problem.loss.classifier and answer.alpha is not None:
        yield _theory(
            case.times(alpha=-1), "alpha-sign", "The multipliers have the opposite sign. Pass -alpha."
        )
    if answer.w0 is None or not problem.offset:
        return
    evidence = f"w0 has the opposite sign, as LIBSVM's rho does: it should be {-answer.w0:.9g}."
    if problem.loss.classifier and answer.w is None:
        evidence += " Swapping the labels has the same effect."
    yield _theory(case.times(w0=-1), "w0-sign", evidence, -answer.w0)


def _best_offset(case: Case) -> Iterator[Theory]:
    answer = case.answer
    if answer.w0 is None or not case.problem.offset:
        return
    free = case.having(w0=None)
    if free.dual_feasible():
        (low, high) = free.certificate.w0_interval
        best = free.certificate.w0
        right = f"{best:.9g}"
        if low < high:
            right += f", or any from {low:.9g} to {high:.9g}"
        part = "w" if answer.alpha is None else "alpha"
        yield _theory(
            free, "w0", f"{part} is optimal but w0 = {answer.w0:.9g} is not: it should be {right}.", best
        )


def _strength(case: Case, C: float) -> tuple[str, float]:
    """C in the problem's own terms, as text and as a number."""
    name, value = ("C", C) if case.problem.uses_C else ("lam", 1 / C)
    return f"{name} = {value:.6g}", value


def _strengths(case: Case) -> Iterator[Theory]:
    problem = case.problem
    C = case.problem.C
    b = case.b
    if not problem.loss.smooth and not problem.hard_margin:
        yield from _unbounded(case)
    if problem.hard_margin:
        evidence = "It minimises |w|^2 with no half, which doubles the multipliers. Pass alpha / 2."
        yield _theory(case.times(alpha=0.5), "no-half", evidence)
    elif problem.penalty.kernelised:
        yield from _conventions(case)
    if 0 < (other := implied_C(case)) < math.inf:
        text, value = _strength(case, other)
        evidence = f"It solves the problem at {text}."
        if math.isclose(other * C, 1, rel_tol=_RECIPROCAL):
            evidence += " That is the reciprocal: C = 1 / lam."
        yield _theory(case.at(other), "other-strength", evidence, value)
    if b is not None and b.any():
        k = implied_scale(case, b)
        evidence = f"The multipliers are {1 / k:.6g} times the optimal ones."
        yield _theory(case.times(alpha=k), "alpha-scale", evidence, 1 / k)


def _unbounded(case: Case) -> Iterator[Theory]:
    """An answer that leaves no loss suits every C that holds its multipliers."""
    uncapped = case.at(_UNCAPPED * max(case.problem.C, implied_C(case)))
    used = case.problem.costs > 0
    if uncapped.dual_feasible() and (size := np.abs(uncapped.certificate.rows.alpha[used])).any():
        text, value = _strength(case, float((size / case.problem.sample_weight[used]).max()))
        beyond = "greater" if case.problem.uses_C else "smaller"
        evidence = f"It solves the problem at {text} or any {beyond} value, as if alpha had no upper bound."
        yield _theory(uncapped, "other-strength", evidence, value)


def _conventions(case: Case) -> Iterator[Theory]:
    C = case.problem.C
    given = case.answer.alpha is not None
    for cause, divisor, convention in (
        ("no-half", 2.0, "has |w|^2 with no half"),
        ("mean-loss", float(case.problem.sample_weight.sum()), "takes the mean of the losses, not their sum"),
    ):
        text, value = _strength(case, C / divisor)
        evidence = f"Its objective {convention}, which in our terms is {text}"
        yield _theory(case.at(C / divisor), cause, f"{evidence}.", value)
        if given:
            scaled = case.at(C / divisor).times(alpha=1 / divisor)
            yield _theory(scaled, cause, f"{evidence}, with multipliers {divisor:g} times ours.", value)
    if given:
        evidence = f"The multipliers are lam alpha, or alpha / C. Multiply them by {C:.6g}."
        yield _theory(case.times(alpha=C), "lam-times-alpha", evidence)


def _problems(case: Case, offsets: list[Theory]) -> Iterator[Theory]:
    problem = case.problem
    if (problem.sample_weight != 1).any():
        plain = replace(case, problem=problem.replace(sample_weight=None))
        yield _theory(plain, "unweighted", "It solves the problem with the sample weights left out.")
    if not problem.loss.classifier or problem.hard_margin:
        return
    for loss, factor, cause, name in (
        (losses.SquaredHinge(), 1.0, "squared-hinge", "the squared hinge loss"),
        (losses.SquaredHinge(), 0.5, "squared-hinge", "half the squared hinge loss"),
        (losses.Hinge(), 1.0, "plain-hinge", "the hinge loss"),
    ):
        if loss != problem.loss:
            finding = Finding(cause, f"It solves the problem with {name}.")
            for other, findings in (Theory(case, ()), *offsets):
                yield Theory(other.with_loss(loss).at(factor * problem.C), (finding, *findings))


def _offsets(case: Case) -> Iterator[Theory]:
    problem = case.problem
    w0 = case.answer.w0
    b = case.b
    if not problem.offset:
        yield _theory(
            case.with_offset(True), "offset", "It solves the problem with an offset, and this has none."
        )
    elif not w0:
        evidence = "It solves the problem with no offset, whose dual has no equality constraint."
        yield _theory(case.with_offset(False), "no-offset", evidence)
    implied = w0 if b is None else float(b.sum())
    if implied and (w0 is None or abs(w0 - implied) <= MARGIN_LINE * unit(problem)):
        evidence = "It penalises the offset, as the weight on a constant feature. Leave w0 out of |w|^2."
        yield _theory(case.with_penalised_offset(implied), "penalised-offset", evidence)


def _kernels(case: Case) -> Iterator[Theory]:
    problem = case.problem
    kernel = case.problem.kernel
    if not case.gram.psd:
        evidence = "It solves the projected problem, in which the negative eigenvalues are set to zero."
        yield _theory(replace(case, gram=problem.gram), "projected", evidence)
    if not isinstance(kernel, RBF) or problem.n > _MOST_ROWS_FOR_OTHER_KERNELS:
        return
    gamma = kernel.gamma
    if not _LEAST_GAMMA < gamma < _GREATEST_GAMMA:
        return
    # A factor of two, or gamma read as a width sigma or as a variance, with or without the two.
    for other in (gamma / 2, 2 * gamma, 1 / (2 * gamma**2), 1 / gamma**2, 1 / (2 * gamma), 1 / gamma):
        evidence = f"It solves the problem at gamma = {other:.6g}. Here the kernel is exp(-gamma |x - z|^2)."
        yield _theory(replace(case, gram=KernelGram(RBF(other), problem.X)), "other-gamma", evidence, other)
