"""From a candidate to its verdict. This is the only place where "optimal" is said.

It is plain NumPy on the data, with no solver and no cvxpy, so a slip in a form cannot certify itself.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from dualforms._core.inputs import frozen
from dualforms._core.types import EPS
from dualforms._core.verdict import Verdict
from dualforms.gram import Gram
from dualforms.post.bounds import Bounds, bounds, relative
from dualforms.post.candidate import Candidate
from dualforms.post.centring import centre_of, centred_bounds
from dualforms.post.certificate import Certificate, RowData
from dualforms.post.conditions import MARGIN_LINE, ROUNDING, Condition, conditions
from dualforms.post.l1 import l1_bounds
from dualforms.problem import Problem

TOL = 1e-6


def certify(
    problem: Problem, candidate: Candidate, tol: float = TOL, gram: Gram | None = None
) -> Certificate:
    """Judge the candidate on `gram`, by default the projected one."""
    return judge(problem, candidate, tol, gram)[0]


def judge(
    problem: Problem, candidate: Candidate, tol: float = TOL, gram: Gram | None = None
) -> tuple[Certificate, Bounds]:
    gram = problem.gram if gram is None else gram
    bound = bounds if problem.penalty == "l2" else l1_bounds
    with np.errstate(all="ignore"):  # overflow ends as an infinite bound
        found = bound(problem, gram, candidate)
        # Extended precision takes seconds on a large kernel, so there it is used only to settle the verdict.
        wanted = min(tol, 1e-9) if gram.explicit or gram.n <= 2000 else tol
        if gram.refinable and _limited_by_rounding(found, wanted):
            found = bound(problem, gram, candidate, fine=True)
        if _limited_by_rounding(found, min(tol, 1e-9)) and (centre := centre_of(problem)):
            found = centred_bounds(bound, problem, gram, candidate, found.w0, centre)
        checked = conditions(problem, candidate.b, found)
        verdict = _verdict(problem, gram, found, checked, tol)
        if _lacks_weights(problem, candidate) and verdict not in (Verdict.OPTIMAL, Verdict.INFEASIBLE):
            verdict = Verdict.UNDECIDED
        return _certificate(problem, gram, candidate, found, checked, verdict, tol), found


def _lacks_weights(problem: Problem, candidate: Candidate) -> bool:
    return problem.penalty == "l1" and candidate.w is None and bool(candidate.b.any())


def _limited_by_rounding(found: Bounds, tol: float) -> bool:
    return not found.relative_gap <= tol and not found.rounding < (found.upper - found.lower) / 4


def _feasible(gram: Gram, found: Bounds, checked: tuple[Condition, ...]) -> bool:
    """To rounding. An expansion's own last digits move its margins, and no float64 answer can do better."""
    blur = 0.0 if gram.explicit else EPS * float(gram.norms.max() * (gram.norms @ np.abs(found.w)))
    return all(
        c.residual <= ROUNDING + blur * (c.name == "primal feasibility") for c in checked if c.constraint
    )


def _verdict(
    problem: Problem, gram: Gram, found: Bounds, checked: tuple[Condition, ...], tol: float
) -> Verdict:
    if any(c.constraint and c.residual > c.limit for c in checked):
        return Verdict.INFEASIBLE
    if gram.psd and 0 <= found.relative_gap <= tol and _feasible(gram, found, checked):
        return Verdict.OPTIMAL
    if any(c.residual > c.limit for c in checked):
        return Verdict.SUBOPTIMAL
    used = problem.costs > 0
    blurred = not found.error[used].max() <= MARGIN_LINE * problem.loss.unit(problem.y[used])
    # A negative gap beyond the allowance means that something assumed here is false.
    unsound = not gram.psd or not 0 <= found.relative_gap < math.inf or not all(c.holds for c in checked)
    return Verdict.UNDECIDED if unsound or blurred or _limited_by_rounding(found, tol) else Verdict.INEXACT


def _certificate(
    problem: Problem,
    gram: Gram,
    candidate: Candidate,
    found: Bounds,
    checked: tuple[Condition, ...],
    verdict: Verdict,
    tol: float,
) -> Certificate:
    lam, y, gap = problem.lam, problem.y, found.upper - found.lower
    shift = gram.shift(found.w) if np.isfinite(found.f).all() else math.nan
    margin = y * found.f if problem.loss.classifier else y - found.f
    alpha = frozen(problem.signs * candidate.b + 0.0)
    bounded = gram.psd and gap >= 0
    return Certificate(
        verdict=verdict,
        problem=str(problem),
        primal=lam * found.upper,
        dual=lam * found.lower,
        objective=lam * found.objective,
        tol=tol,
        distance=math.sqrt(2 * gap) + (found.stretch - 1) * found.norm
        if bounded and problem.penalty == "l2"
        else math.inf,
        w0=float(found.w0 - shift),
        w0_interval=(float(found.offsets[0] - shift), float(found.offsets[1] - shift)),
        conditions=checked,
        rows=RowData(alpha, margin, found.f, lam * found.shares, problem.costs, y, problem.loss),
        convex=bounded,
        projected=gram.was_projected,
        notes=(*_notes(problem, gram, candidate, found, verdict), *_caveats(problem, found, shift, tol)),
    )


def _caveats(problem: Problem, found: Bounds, shift: float, tol: float) -> Iterator[str]:
    """Where the point that was judged differs, by enough to matter, from the numbers that a user holds."""
    if EPS * abs(shift) > tol * problem.loss.unit(problem.y) / 100:
        yield (
            f"Far from the origin, w0 is rounded by about {EPS * abs(shift):.0e}. This judges "
            "decision_function, which centres the features. Centre them yourself to use w and w0 directly."
        )
    if found.stretch > 1 and found.upper * (1 + tol) < found.objective < math.inf:
        yield (
            f"The primal bound is for (w, w0) times 1 + {found.stretch - 1:.0e}. Without that, some margins "
            f"fall just short of 1 and the objective is {problem.lam * found.objective:.6g}."
        )


def _notes(problem: Problem, gram: Gram, candidate: Candidate, found: Bounds, verdict: Verdict) -> list[str]:
    notes = []
    if gram.was_projected:
        notes.append(f"This judges the projected problem. The Gram matrix was {gram.record}.")
    elif not gram.psd:
        least = gram.record.least_eigenvalue
        notes.append(
            f"The Gram matrix is indefinite (least eigenvalue {least:.3g}), so a gap proves nothing."
        )
    elif found.upper < found.lower:
        notes.append("The gap is negative, so the kernel is not PSD or the loss and its conjugate disagree.")
    elif verdict == Verdict.UNDECIDED and _lacks_weights(problem, candidate):
        notes.append(
            "With the l1 penalty the multipliers do not determine w, so w = 0 was judged. Give w too."
        )
    elif math.isinf(found.upper) and not problem.hard_margin and np.isfinite(found.f).all():
        notes.append("The loss is infinite at or beside some f: it overflows, or its domain ends there.")
    elif verdict == Verdict.UNDECIDED:
        share = relative(found.rounding, found.upper)
        notes.append(
            f"float64 has run out: rounding alone leaves a relative gap of {share:.1e}. "
            "Standardise the features, or use a less extreme C or lam."
        )
    if problem.kernel.assumed:
        notes.append("The kernel was declared PSD and not examined. The bounds rest on that.")
    if problem.loss.accuracy:
        notes.append(
            f"The conjugate is numerical. It is bounded from above, "
            f"and the lower bound allows a further relative {problem.loss.accuracy:.0e}."
        )
    return notes
