"""Mistakes in the scale, nu or C of the nu machines and of novelty detection."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dualforms._core.types import Array
from dualforms.errors import InputError
from dualforms.losses.floating import MarginHinge
from dualforms.post import notes
from dualforms.post.certificate import Certificate, Finding
from dualforms.post.certify import ALWAYS_COMPARED, TOL
from dualforms.verifying.diagnosis.case import Case, Theory
from dualforms.verifying.judging import own_optimum

# An estimated factor is taken for a known one, such as 1 or nu n, to this relative error.
_SAME = 1e-2
# A factor or a parameter this near to the stated one is no mistake.
_UNCHANGED = 1e-5
# From weights alone, C is sought within this factor either way, nu down to its inverse, and both to 5 digits.
_RANGE = 1e4
_LOG_TOLERANCE = 1e-5


def no_model(case: Case, certificate: Certificate) -> Finding | None:
    """Where the optimum is w = 0, a solver returns its own rounding, and LIBSVM divides by that."""
    problem = case.problem
    if not problem.offsets.anchored or problem.n > ALWAYS_COMPARED or certificate.primal < 0:
        return None
    own = own_optimum(problem, None)
    if own is None or own.certificate.relative_gap > TOL or not (why := notes.no_model(own.scales)):
        return None
    return Finding("nu-too-small", why, problem.nu)


def strengths(case: Case) -> Iterator[Theory]:
    """A well-known scale first. With no multiplier at its bound, another nu is only another scale."""
    scaled = list(_scales(case))
    yield from (each for each in scaled if each.findings[0].cause == "libsvm-scale")
    b = case.b if case.b is not None or case.gram.explicit else case.w
    if b is not None and b.any():
        yield from _by_multipliers(case, b)
    yield from (each for each in scaled if each.findings[0].cause != "libsvm-scale")


def searched(case: Case) -> Iterator[Theory]:
    """Weights show their nu or C only by trial, and a trial may solve the problem."""
    problem = case.problem
    if case.b is not None or problem.n > ALWAYS_COMPARED:
        return
    if problem.offsets.anchored and not problem.ball:
        yield from _at(case, {"nu": _by_length(case.with_best_offset)})
        return
    for name in problem.parameters:
        yield from _at(case, {name: _by_gap(case.with_best_offset, name)})


def _scales(case: Case) -> Iterator[Theory]:
    """Where the offsets fix sum |b|, they fix the scale of the whole answer."""
    if not case.problem.offsets.anchored:
        return
    k = _length(case) if case.b is None else case.problem.offsets.budget / np.abs(case.b).sum()
    if 0 < k < math.inf and abs(k - 1) > _UNCHANGED:
        yield from _rescaled(case, k)


def _length(case: Case) -> float:
    """The best multiple of w. At the best offsets, all of the objective but |w|^2 / 2 is linear in it."""
    norm2 = np.float64(case.gram.measure(case.w).norm2)
    return math.nan if case.problem.ball else float(0.5 - case.with_best_offset.bounds.objective / norm2)


def _rescaled(case: Case, k: float) -> Iterator[Theory]:
    """With every part times k, or with the offsets as they were."""
    for w0 in (k, 1.0) if case.answer.offsets and not case.problem.ball else (1.0,):
        if (other := case.times(k, w0, k)).dual_feasible():
            yield Theory(other, (_scale(other, k, whole=w0 == k),))


def _scale(case: Case, k: float, whole: bool) -> Finding:
    """`case` has been multiplied by k."""
    problem = case.problem
    assert problem.nu is not None
    parts = "every part of it" if whole else "dual_coef" if case.answer.signed else case.answer.subject
    remedy = f"Multiply {parts} by {k:.6g}."
    loss = case.certificate.rows.loss
    if isinstance(loss, MarginHinge) and math.isclose(loss.rho, k, rel_tol=_SAME):
        evidence = "It is divided by rho, as in LIBSVM and scikit-learn, so that its margin is 1."
        return Finding("libsvm-scale", f"{evidence} {remedy}", 1 / k)
    if loss.novelty and math.isclose(k * problem.nu * problem.sample_weight.sum(), 1, rel_tol=_SAME):
        evidence = "It is nu n times the textbook's, as in LIBSVM and scikit-learn, so that alpha is up to 1."
        return Finding("libsvm-scale", f"{evidence} {remedy}", 1 / k)
    cause = "w-scale" if case.b is None else "alpha-scale"
    return Finding(cause, f"It is {1 / k:.6g} times the optimal answer. {remedy}", 1 / k)


def _by_multipliers(case: Case, b: Array) -> Iterator[Theory]:
    """Their sum and their bound each show a parameter."""
    problem = case.problem
    s = problem.sample_weight
    n = float(s.sum())
    total = float(np.abs(b).sum())
    cap = float((np.abs(b[s > 0]) / s[s > 0]).max())
    if not cap > 0:
        return
    nu = min(total / (n * cap), 1.0)
    if problem.loss.novelty:
        yield from _at(case, {"C": cap / total} if problem.ball else {"nu": nu}, 1 / total)
    elif problem.loss.classifier:
        yield from _at(case, {"nu": min(total, 1.0)})
        yield from _at(case, {"nu": nu}, 1 / (n * cap))
    else:
        assert problem.nu is not None
        yield from _at(case, {"nu": min(total / (n * problem.C), 1.0)})
        yield from _at(case, {"C": total / (n * problem.nu)})
        yield from _at(case, {"C": cap})  # at epsilon = 0, the sum need not reach its bound
        yield from _at(case, {"C": cap, "nu": nu})


def _changed(case: Case, values: dict[str, float]) -> Case | None:
    """None where the problem has no such parameters, as for an infeasible nu."""
    with contextlib.suppress(InputError):
        return replace(case, problem=case.problem.variant(C=values.get("C"), nu=values.get("nu")))
    return None


def _at(case: Case, values: dict[str, float], k: float = 1.0) -> Iterator[Theory]:
    """The answer times k, at other parameters."""
    stated = case.problem.parameters
    values = {name: v for name, v in values.items() if not math.isclose(v, stated[name], rel_tol=_UNCHANGED)}
    if not values or (other := _changed(case, values)) is None:
        return
    findings = tuple(_parameter(case, name, value) for name, value in values.items())
    for each in [Theory(other, ())] if abs(k - 1) <= _UNCHANGED else _rescaled(other, k):
        yield Theory(each.case, (*findings, *each.findings))


def _parameter(case: Case, name: str, value: float) -> Finding:
    evidence = f"It solves the problem at {name} = {value:.6g}."
    if name == "nu":
        return Finding("other-nu", evidence, value)
    if math.isclose(value * case.problem.sample_weight.sum(), case.problem.C, rel_tol=_SAME):
        return Finding("mean-loss", f"{evidence} That is C / n: it takes the mean of the slacks.", value)
    return Finding("other-strength", evidence, value)


def _range(case: Case, name: str) -> tuple[float, float]:
    """Of the parameter's logarithm."""
    problem = case.problem
    s = problem.sample_weight
    if name == "nu":
        most = 1 - abs(s @ problem.y) / s.sum() if problem.loss.classifier else 1.0
        return math.log(most / _RANGE), math.log(most) - _LOG_TOLERANCE
    if problem.ball:  # from a C that holds every row at its bound, to one that holds none
        return -math.log(s.sum()), -math.log(s[s > 0].min())
    return math.log(problem.C / _RANGE), math.log(problem.C * _RANGE)


def _by_length(case: Case) -> float:
    """The nu at which w has its best length, which rises with nu. NaN if there is none."""
    from scipy.optimize import brentq

    def excess(log_nu: float) -> float:
        return _length(replace(case, problem=case.problem.variant(nu=math.exp(log_nu)))) - 1

    low, high = _range(case, "nu")
    return math.exp(brentq(excess, low, high)) if excess(low) < 0 < excess(high) else math.nan


def _by_gap(case: Case, name: str) -> float:
    from scipy.optimize import minimize_scalar

    def gap(log_value: float) -> float:
        other = _changed(case, {name: math.exp(log_value)})
        found = math.inf if other is None else other.certificate.relative_gap
        return math.atan(found) if found >= 0 else math.pi / 2

    return math.exp(minimize_scalar(gap, bounds=_range(case, name), options={"xatol": _LOG_TOLERANCE}).x)
