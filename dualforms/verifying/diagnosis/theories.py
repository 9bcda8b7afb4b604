"""The usual mistakes. Each is a change to the answer or to the problem, under which the answer would pass."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dualforms import losses
from dualforms._core.types import Array
from dualforms.errors import InputError
from dualforms.post.certificate import Finding
from dualforms.post.conditions import CONSTRAINT_LINE, MARGIN_LINE
from dualforms.verifying.diagnosis import family, offset, other_kernels
from dualforms.verifying.diagnosis.case import Case, Theory, theory
from dualforms.verifying.diagnosis.rescaling import lengths
from dualforms.verifying.diagnosis.strength import implied_C, implied_epsilon, implied_scale
from dualforms.verifying.multipliers import unit

# A C this many times larger stands for no upper bound on alpha.
_UNCAPPED = 1e6
# The implied C is an estimate, so it counts as the reciprocal of the stated one to this relative error.
_RECIPROCAL = 1e-2


def signs(case: Case) -> Theory | None:
    """A classifier's multipliers are never negative, so their signs show how they were written."""
    alpha = case.answer.alpha
    y = case.problem.y
    if alpha is None or not case.problem.loss.classifier:
        return None
    floor = -CONSTRAINT_LINE * np.abs(alpha).max()
    if alpha.min() >= floor:
        return None
    if case.answer.signed:
        return _signs_of_dual_coef(case, alpha, floor)
    if (-alpha).min() >= floor:
        return theory(case.times(alpha=-1), "alpha-sign", "No multiplier is positive. Pass -alpha.")
    if (y * alpha).min() >= floor:
        evidence = (
            "Each multiplier has its label's sign, so these are y_i alpha_i. Pass their absolute values."
        )
        return theory(case.times(alpha=y), "alpha-times-y", evidence)
    if (-y * alpha).min() >= floor:
        evidence = (
            "The multipliers have one sign a class, so they are y_i alpha_i. Pass their absolute values."
        )
        return Theory(case.times(-y, -1, -1), (Finding("alpha-times-y", evidence), _swapped(case)))
    return None


def _signs_of_dual_coef(case: Case, alpha: Array, floor: float) -> Theory | None:
    y = case.problem.y
    if (-alpha).min() >= floor:
        return Theory(case.times(-1, -1, -1), (_swapped(case),))
    if (y * alpha).min() >= floor:
        evidence = "No entry of dual_coef is negative, so these are the alpha_i. Multiply each by its y_i."
        return theory(case.times(alpha=y), "unsigned", evidence)
    return None


def theories(case: Case) -> Iterator[Theory]:
    """One mistake. Of two that fit alike, the earlier is named."""
    yield from _sign_errors(case)
    offsets = list(_offsets(case))
    yield from offsets
    yield from offset.filled_in(case)
    if case.problem.hard_margin:  # where a short w often suits some finite C as well
        yield from lengths(case)
    yield from _strengths(case)
    yield from _problems(case, offsets)
    yield from _kernels(case)
    yield from _tubes(case)
    if not case.problem.hard_margin:
        yield from lengths(case)


def pairs(case: Case) -> Iterator[Theory]:
    """Two mistakes: one that has no number to estimate, and then a strength or a scale, or a kernel."""
    offsets = list(_offsets(case))
    plain = [*_sign_errors(case), *offsets, *_problems(case, []), *_tubes(case)]
    for first in (*plain, *_kernels(case)):
        for second in _strengths(first.case):
            yield Theory(second.case, (*first.findings, *second.findings))
    for first in _kernels(case):
        for second in (*_sign_errors(first.case), *_offsets(first.case), *_problems(first.case, [])):
            yield Theory(second.case, (*first.findings, *second.findings))


def searches(case: Case) -> Iterator[Theory]:
    """One mistake whose size is found only by many trials."""
    if case.problem.nu is not None:
        yield from family.searched(case)
    yield from other_kernels.searched(case)


def mismatches(case: Case) -> Iterator[Theory]:
    """Of an answer with both alpha and w, one may be right."""
    if case.answer.alpha is not None and (name := case.answer.primal):
        right = "sum b_i phi(x_i)" if name == "w" else "b"
        evidence = f"alpha is optimal, but {name} is not {right}, where b is y alpha for a classifier."
        yield theory(case.with_best_offset.having(w=None, coef=None), "w-mismatch", evidence)
        evidence = f"{name} is optimal, but alpha does not give it."
        yield theory(case.having(alpha=None), "alpha-mismatch", evidence)


def _swapped(case: Case) -> Finding:
    assert case.problem.classes is not None
    low, high = case.problem.classes.tolist()
    return Finding("labels-swapped", f"The labels are swapped: here {high!r} is +1 and {low!r} is -1.")


def _sign_errors(case: Case) -> Iterator[Theory]:
    problem = case.problem
    answer = case.answer
    if problem.loss.classifier and answer.primal:
        yield Theory(case.times(w0=-1, w=-1), (_swapped(case),))
    if problem.loss.classifier and answer.coef is not None:
        evidence = "coef lacks the labels' signs: it suits f = sum c_i y_i K(x_i, x). Multiply it by y."
        yield theory(case.having(coef=problem.y * answer.coef), "unsigned", evidence)
    if not problem.loss.classifier and answer.alpha is not None:
        yield theory(
            case.times(alpha=-1), "alpha-sign", "The multipliers have the opposite sign. Pass -alpha."
        )
    yield from offset.conventions(case)


def _tubes(case: Case) -> Iterator[Theory]:
    loss = case.problem.loss
    tubes = (losses.EpsilonInsensitive, losses.SquaredEpsilonInsensitive)
    if not isinstance(loss, tubes) or case.problem.nu is not None:
        return
    edge = implied_epsilon(case)
    # The solver's tolerance blurs the edge, and the value that was typed is likely to be short.
    for epsilon in dict.fromkeys(float(f"{edge:.{digits}g}") for digits in (2, 3, 6)):
        if 0 <= epsilon < math.inf and epsilon != loss.epsilon:
            evidence = f"It solves the problem at epsilon = {epsilon:g}."
            if not case.w.any():
                evidence += " Its w is 0, so it may also be a solver that never started."
            yield theory(case.with_epsilon(epsilon), "other-epsilon", evidence, epsilon)


def _strength(case: Case, C: float) -> tuple[str, float]:
    """C in the problem's own terms, as text and as a number."""
    name, value = ("C", C) if case.problem.uses_C else ("lam", 1 / C)
    return f"{name} = {value:.6g}", value


def _strengths(case: Case) -> Iterator[Theory]:
    problem = case.problem
    C = case.problem.C
    b = case.b
    if problem.nu is not None:
        yield from family.strengths(case)
        return
    if not problem.loss.smooth and not problem.hard_margin:
        yield from _unbounded(case)
    if problem.hard_margin:
        evidence = "It minimises |w|^2 with no half, which doubles the multipliers. Pass alpha / 2."
        yield theory(case.times(alpha=0.5), "no-half", evidence)
    elif problem.penalty.kernelised:
        yield from _conventions(case)
    if 0 < (other := implied_C(case)) < math.inf:
        text, value = _strength(case, other)
        evidence = f"It solves the problem at {text}."
        if math.isclose(other * C, 1, rel_tol=_RECIPROCAL):
            evidence += " That is the reciprocal: C = 1 / lam."
        yield theory(case.at(other), "other-strength", evidence, value)
    if b is not None and b.any():
        k = implied_scale(case, b)
        evidence = f"The multipliers are {1 / k:.6g} times the optimal ones."
        yield theory(case.times(alpha=k), "alpha-scale", evidence, 1 / k)
        if case.answer.w0 and not case.answer.primal:
            yield theory(case.times(alpha=k, w0=k), "alpha-scale", f"{evidence} So is w0.", 1 / k)


def _unbounded(case: Case) -> Iterator[Theory]:
    """An answer that leaves no loss suits every C that holds its multipliers."""
    uncapped = case.at(_UNCAPPED * max(case.problem.C, implied_C(case)))
    used = case.problem.costs > 0
    if uncapped.dual_feasible() and (size := np.abs(uncapped.certificate.rows.alpha[used])).any():
        text, value = _strength(case, float((size / case.problem.sample_weight[used]).max()))
        beyond = "greater" if case.problem.uses_C else "smaller"
        evidence = f"It solves the problem at {text} or any {beyond} value, as if alpha had no upper bound."
        yield theory(uncapped, "other-strength", evidence, value)


def _conventions(case: Case) -> Iterator[Theory]:
    C = case.problem.C
    given = case.answer.alpha is not None
    for cause, divisor, convention in (
        ("no-half", 2.0, "has |w|^2 with no half"),
        ("mean-loss", float(case.problem.sample_weight.sum()), "takes the mean of the losses, not their sum"),
    ):
        text, value = _strength(case, C / divisor)
        evidence = f"Its objective {convention}, which in our terms is {text}"
        yield theory(case.at(C / divisor), cause, f"{evidence}.", value)
        if given:
            scaled = case.at(C / divisor).times(alpha=1 / divisor)
            yield theory(scaled, cause, f"{evidence}, with multipliers {divisor:g} times ours.", value)
    if given:
        evidence = f"The multipliers are lam alpha, or alpha / C. Multiply them by {C:.6g}."
        yield theory(case.times(alpha=C), "lam-times-alpha", evidence)


def _problems(case: Case, offsets: list[Theory]) -> Iterator[Theory]:
    problem = case.problem
    if (problem.sample_weight != 1).any():
        with contextlib.suppress(InputError):  # nu may be feasible only with them
            plain = replace(case, problem=problem.replace(sample_weight=None))
            yield theory(plain, "unweighted", "It solves the problem with the sample weights left out.")
    if not problem.loss.classifier or problem.hard_margin or problem.nu is not None:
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
    if problem.nu is not None:
        return
    if not problem.offset:
        yield theory(
            case.with_offset(True), "offset", "It solves the problem with an offset, and this has none."
        )
    elif not w0:
        evidence = "It solves the problem with no offset, whose dual has no equality constraint."
        yield theory(case.with_offset(False), "no-offset", evidence)
    expansion = case.answer.coef if b is None else b
    implied = w0 if expansion is None else float(expansion.sum())
    if implied and (w0 is None or abs(w0 - implied) <= MARGIN_LINE * unit(problem)):
        evidence = "It penalises the offset, as the weight on a constant feature. Leave w0 out of |w|^2."
        yield theory(case.with_penalised_offset(implied), "penalised-offset", evidence)


def _kernels(case: Case) -> Iterator[Theory]:
    if not case.gram.psd:
        evidence = "It solves the projected problem, in which the negative eigenvalues are set to zero."
        yield theory(replace(case, gram=case.problem.gram), "projected", evidence)
    yield from other_kernels.conventions(case)
