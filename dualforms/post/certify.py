"""From a candidate to its verdict. This is the only place where "optimal" is said.

It is plain NumPy on the data, with no solver and no cvxpy, so a slip in a form cannot certify itself.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from dualforms._core.inputs import frozen
from dualforms._core.stacked import Each, always, ever, is_finite, lesser, negated, pick, root
from dualforms._core.types import Array
from dualforms._core.verdict import Verdict
from dualforms.gram import Gram
from dualforms.post import notes, pinning
from dualforms.post.bounds import Bounds, bounds, relative
from dualforms.post.candidate import Candidate
from dualforms.post.centring import centre_of, centred_bounds
from dualforms.post.certificate import Certificate, RowData
from dualforms.post.conditions import Condition, check
from dualforms.post.pinning import LOOSE, TIGHT, Standard
from dualforms.post.scales import Scales
from dualforms.problem import Problem

TOL = 1e-6
# The relative gap that a solver aims for, whatever `tol` is.
AIM = 1e-9
# Twice the precision is spent on reaching AIM only up to this many multiplications, or about 0.2 s.
MOST_FOR_AIM = 1e7
# Up to this many rows an optimum is quick to find, so an answer that is in doubt is always compared with one.
ALWAYS_COMPARED = 2000

# Gives what `judge` found for an answer to the same problem that it called optimal, or None.
Optimum = Callable[[], "Judgement | None"]


@dataclass(frozen=True, eq=False)
class Judgement:
    certificate: Certificate
    scales: Scales
    at_limit: bool  # whether the answer meets the KKT conditions to rounding, so that none could do better


def certify(
    problem: Problem,
    candidate: Candidate,
    tol: float = TOL,
    gram: Gram | None = None,
    optimum: Optimum | None = None,
) -> Certificate:
    """Judge the candidate on `gram`, by default the projected one."""
    return judge(problem, candidate, tol, gram, optimum).certificate


def judge(
    problem: Problem,
    candidate: Candidate,
    tol: float = TOL,
    gram: Gram | None = None,
    optimum: Optimum | None = None,
) -> Judgement:
    """`optimum` is called only for an answer whose own evidence leaves its model in doubt."""
    gram = problem.gram if gram is None else gram
    with np.errstate(all="ignore"):  # overflow ends as an infinite bound
        evidence = Evidence(_measured(problem, gram, candidate, tol), candidate, tol)
        verdict, conditions = _verdict(evidence, optimum)
        at_limit = bool(verdict == Verdict.UNDECIDED and evidence.sound and evidence.hidden_by_rounding)
        return Judgement(_certificate(evidence, verdict, conditions), evidence.scales, at_limit)


def _verdict(evidence: Evidence, optimum: Optimum | None) -> tuple[Verdict, tuple[Condition, ...]]:
    """`optimal` takes every condition, a small gap and a model that is pinned down."""
    conditions = evidence.checked.conditions
    optimal, suboptimal = plain_verdicts(evidence)
    if optimal:
        return Verdict.OPTIMAL, conditions
    if evidence.breaks(constraint=True):
        return Verdict.INFEASIBLE, conditions
    if suboptimal:
        return Verdict.UNDECIDED if evidence.lacks_weights else Verdict.SUBOPTIMAL, conditions
    if not evidence.sound:
        return Verdict.UNDECIDED, conditions
    gap_closed = evidence.gap_closed
    standard, comparison = _pinned(evidence, gap_closed, optimum)
    if comparison is not None:
        conditions = (*conditions, comparison)
    if standard is TIGHT and gap_closed:
        return Verdict.OPTIMAL, conditions
    if evidence.lacks_weights:
        return Verdict.UNDECIDED, conditions
    if comparison is not None and not comparison.holds:
        return Verdict.SUBOPTIMAL, conditions
    gap_is_rounding = _limited_by_rounding(evidence.scales.found, evidence.tol)
    if standard is None or evidence.hidden_by_rounding or gap_is_rounding:
        return Verdict.UNDECIDED, conditions
    return Verdict.INEXACT, conditions


def plain_verdicts(evidence: Evidence) -> tuple[Each, Each]:
    """Whether the cheapest evidence says `optimal`, and whether `suboptimal`. This also takes a Stack."""
    optimal = evidence.sound
    if ever(optimal):
        optimal = optimal & evidence.gap_closed & pinning.by_gap(evidence.scales, evidence.distance, TIGHT)
    return optimal, evidence.breaks(constraint=False) & negated(evidence.breaks(constraint=True))


def _pinned(
    evidence: Evidence, gap_closed: bool, optimum: Optimum | None
) -> tuple[Standard | None, Condition | None]:
    """The best standard that the model is shown to meet, and any comparison made with an optimum."""
    if evidence.pins(TIGHT):
        return TIGHT, None
    own = LOOSE if evidence.pins(LOOSE) else None
    problem = evidence.scales.problem
    worth_solving = gap_closed or own is None or problem.n <= ALWAYS_COMPARED
    other = optimum() if optimum is not None and worth_solving else None
    if other is None or other.certificate.verdict != Verdict.OPTIMAL:
        return own, None
    comparison, standard = pinning.by_comparison(evidence.scales, other.scales, evidence.leeway)
    if not problem.penalty.convexity and not comparison.holds:
        return None, None  # the optimum need not be unique, so being far from one proves nothing
    return standard, comparison


class Evidence:
    """What the bounds and the residuals show of one candidate, each part worked out when first asked for."""

    def __init__(self, scales: Scales, candidate: Candidate, tol: float) -> None:
        self.scales = scales
        self.candidate = candidate
        self.tol = tol
        # The true optimum, rounded to floats, has an f within this of the one that was computed.
        self.leeway: Array = scales.found.uncertainty + candidate.rounding
        self.checked = check(scales, self.leeway, candidate.derived)
        self._vouched: dict[Standard, bool] = {}

    @property
    def lacks_weights(self) -> bool:
        """Whether w = 0 has stood in for a w that the multipliers do not determine, as under l1."""
        candidate = self.candidate
        return not self.scales.problem.penalty.convexity and candidate.w is None and bool(candidate.b.any())

    def breaks(self, constraint: bool) -> Each:
        """A residual that is not a number neither holds nor is broken. It leaves the evidence unsound."""
        broken = (c.residual > c.limit for c in self.checked.conditions if c.constraint == constraint)
        return reduce(operator.or_, broken)

    @property
    def bracketed(self) -> Each:
        """A negative gap means that something assumed here is false."""
        found = self.scales.found
        gap = found.upper - found.lower
        return self.scales.gram.psd & (gap >= 0) & is_finite(gap)

    @cached_property
    def sound(self) -> Each:
        return reduce(operator.and_, (c.holds for c in self.checked.conditions), self.bracketed)

    @cached_property
    def gap_closed(self) -> Each:
        """Feasible, and within `tol` of the objective and also of that part of it which the model decides."""
        found = self.scales.found
        gap = found.upper - found.lower
        closed = self.checked.feasible & (relative(gap, found.size) <= self.tol)
        gap = lesser(gap, self.checked.gap)
        within_penalty = gap <= self.tol * found.penalty
        if always(within_penalty | negated(closed)):  # the model's part is dear to work out
            return closed & within_penalty
        return closed & (within_penalty | (gap <= self.tol * self.scales.objective))

    @cached_property
    def distance(self) -> Each:
        """A bound on |w - w*|."""
        found = self.scales.found
        gap = found.upper - found.lower
        convexity = self.scales.problem.penalty.convexity
        if not (self.scales.gram.psd and convexity):
            return math.inf
        bound = root(2 * abs(gap) / convexity) + (found.stretch - 1) * found.norm + found.mend.step
        return pick(gap >= 0, bound, math.inf)

    def vouched(self, standard: Standard) -> bool:
        if standard not in self._vouched:
            self._vouched[standard] = pinning.by_residuals(self.scales, standard)
        return self._vouched[standard]

    def pins(self, standard: Standard) -> bool:
        if pinning.by_gap(self.scales, self.distance, standard):
            return True
        return not self.blurred(standard) and self.vouched(standard)

    def blurred(self, standard: Standard) -> bool:
        return bool(pinning.blurred(self.scales, standard, self.scales.found.uncertainty))

    @property
    def hidden_by_rounding(self) -> bool:
        """Whether the residuals are as good as any, and rounding alone hides the model or fills `tol`."""
        found = self.scales.found
        hidden = self.blurred(TIGHT) or found.rounding > self.tol * abs(found.size)
        return hidden and self.checked.feasible and self.vouched(TIGHT)


def _measured(problem: Problem, gram: Gram, candidate: Candidate, tol: float) -> Scales:
    """The bounds in float64, and then with more digits if rounding is what holds them apart."""
    scales = Scales.of(problem, gram, candidate.b, bounds(problem, gram, candidate))
    goal = min(tol, AIM) if gram.refining_cost <= MOST_FOR_AIM else tol
    if gram.refinable and wants_digits(scales, goal):
        finer = bounds(problem, gram, candidate, fine=True)
        if not np.isnan(finer.error).any():  # the extra digits overflow sooner
            scales = Scales.of(problem, gram, candidate.b, finer)
    if _limited_by_rounding(scales.found, min(tol, AIM)) and (centre := centre_of(problem)):
        centred = centred_bounds(problem, gram, candidate, scales.found.w0, centre)
        scales = Scales.of(problem, gram, candidate.b, centred)
    return scales


def wants_digits(scales: Scales, goal: float) -> Each:
    return _limited_by_rounding(scales.found, goal) | pinning.blurred(scales, TIGHT, scales.found.error)


def _limited_by_rounding(found: Bounds, tol: float) -> Each:
    """Whether the gap is beyond `tol`, with a quarter or more of it only allowance."""
    return negated((found.relative_gap <= tol) | (found.rounding < (found.upper - found.lower) / 4))


def _row_data(scales: Scales) -> RowData:
    problem = scales.problem
    y = problem.y
    f = scales.found.f
    if problem.loss.novelty:  # users see the decision value, whose target is 0
        f = problem.lam * (f - y)
        y = np.zeros(problem.n)
        margin = f
    else:
        margin = y * f if problem.loss.classifier else y - f
    alpha = frozen(problem.signs * scales.b + 0.0)
    return RowData(alpha, margin, f, problem.lam * scales.found.shares, problem.costs, y, problem.loss)


def _certificate(evidence: Evidence, verdict: Verdict, conditions: tuple[Condition, ...]) -> Certificate:
    scales = evidence.scales
    found = scales.found
    limited = _limited_by_rounding(found, evidence.tol)
    shift = scales.problem.shift(scales.gram, found.w) if np.isfinite(found.f).all() else math.nan
    said = (
        *notes.reasons(scales, verdict, evidence.lacks_weights, limited, evidence.leeway),
        *notes.assumptions(scales),
        *notes.caveats(scales, verdict, shift, evidence.tol),
    )
    return certificate_of(evidence, verdict, conditions, shift, str(scales.problem), said)


def certificate_of(
    evidence: Evidence,
    verdict: Verdict,
    conditions: tuple[Condition, ...],
    shift: Each,
    name: str,
    said: tuple[str, ...],
) -> Certificate:
    """The figures in the user's units. For a Stack each is a vector, still to be dealt out."""
    scales = evidence.scales
    problem = scales.problem
    gram = scales.gram
    found = scales.found
    lam = problem.lam

    def shifted(w0: Each) -> Each:
        return w0 - shift if np.ndim(w0 - shift) else float(w0 - shift)

    return Certificate(
        verdict=verdict,
        problem=name,
        primal=lam * found.upper,
        dual=lam * found.lower,
        objective=lam * found.objective,
        tol=evidence.tol,
        distance=evidence.distance,
        w0=shifted(found.w0),
        w0_interval=(shifted(found.offsets[0]), shifted(found.offsets[1])),
        conditions=conditions,
        rows=_row_data(scales),
        convex=gram.psd and always(found.upper >= found.lower),
        projected=gram.was_projected,
        zero_size=lam * found.zero_size,
        notes=said,
    )
