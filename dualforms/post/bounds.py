"""An upper and a lower bound on the optimum, recomputed from the data and widened for rounding.

    P(w, w0) = R(w) + sum C_i l(y_i, f_i)
    D(b)     = -sum C_i l*(y_i, -b_i / C_i) - R*(v),    with v = Phi'b and sum b = 0
    P - D    = sum g_i + (R(w) + R*(v) - w.v),    g_i = C_i l(y_i, f_i) + C_i l*(y_i, -b_i / C_i) + b_i f_i

Each g_i is non-negative, and so is the bracket. Through a kernel, R(w) = 1/2 |w|^2, R*(v) = 1/2 b'Kb, and the
bracket is 1/2 |w - v|^2.

Where the offsets have totals, P gains their price, and a width adds a share: itself times the slack of its
inequality. D is then that of the loss at width 0.

Values here are in these units. The certificate multiplies them by lam. For a Stack, each float is a
vector with an entry for every problem: see `_core.stacked`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dualforms._core.stacked import (
    Each,
    always,
    greater,
    is_finite,
    lesser,
    pick,
    root,
    total,
    unless_zero,
)
from dualforms._core.summation import summation
from dualforms._core.types import EPS, Array
from dualforms.gram import FeatureGram, Gram, Measured
from dualforms.post import tube
from dualforms.post.candidate import Candidate
from dualforms.post.placing import Placement, place
from dualforms.post.terms import SUM_EPS, dual_terms, dual_value, row_shares, shrinkage, terms_slack, weighted
from dualforms.problem import Problem
from dualforms.problem.feasible import (
    ALLOWED_IMBALANCE,
    feasible_copy,
    infeasibility,
    made_feasible,
)

# Within this relative gap, no stretch could gain anything that matters.
NO_STRETCH = 1e-11
# Where b = 0 is infeasible the optimum can still be 0, with terms that cancel. A gap about 0 is held against
# this share of what |w|^2 would be if none did.
ZERO_SIZE = 1e-6


@dataclass(frozen=True, eq=False)
class Bounds:
    upper: float
    lower: float
    rounding: float  # how much of upper - lower is allowance for rounding
    objective: float  # P at the point as given
    magnitude: float  # the sum of the sizes of its terms, which is P unless the loss can be negative
    penalty: float
    losses: Array  # C_i l(y_i, f_i)
    stretch: float  # the factor on (w, w0) at which `upper` was taken
    w: Array
    norm: float  # |w|
    dual_norm: float  # |Phi'b|
    placement: Placement
    f: Array
    error: Array  # of f, as computed here
    last_digit: Array  # what rounding w, w0 and any width to floats can move f by
    shares: Array  # g_i
    stationarity: float  # the penalty's share of the gap
    mismatch: Array | float  # f less the f of Phi'b
    steepest: float = 0.0  # the least that max |Phi_j'b| can be, for a penalty that bounds it
    zero_size: float = 0.0  # what stands for |P|, where the optimum may be 0
    mend: tube.Mended = tube.UNMENDED  # the step into a hard tube, after which `upper` was taken

    @property
    def w0(self) -> float:
        return self.placement.w0

    @property
    def offsets(self) -> tuple[float, float]:
        """The best w0 for this w."""
        return self.placement.offsets

    @property
    def uncertainty(self) -> Array:
        """How far the f that a user computes in float64 may be from the one that was judged."""
        return np.asarray(self.error + self.last_digit)

    @property
    def apart(self) -> Each:
        """|w - Phi'b|, through a kernel."""
        return root(2 * self.stationarity)

    @property
    def size(self) -> Each:
        """What the gap is held against: |P|, unless negative losses make that small by cancelling."""
        if self.zero_size:
            return self.zero_size
        cancels = self.magnitude > abs(self.objective) * (1 + SUM_EPS)
        return pick(cancels, greater(abs(self.upper), self.magnitude), self.upper)

    @property
    def relative_gap(self) -> Each:
        return relative(self.upper - self.lower, self.zero_size or self.upper)


def relative(gap: Each, size: Each) -> Each:
    measurable = (size != 0) & is_finite(size)
    if measurable is True:  # the usual case, which `Certificate.relative_gap` meets for every part of a fit
        return gap / abs(size)
    return pick(gap == 0, 0.0, pick(measurable, gap / abs(unless_zero(size, 1.0)), math.inf))


class DualSide(NamedTuple):
    b: Array  # feasible
    lower: float
    rounding: float  # already taken off `lower`
    stationarity: float
    norm: float = 0.0  # |Phi'b|
    mismatch: Array | float = 0.0
    steepest: float = 0.0


# A factor s -> the penalty at s w, and how much more it may be.
PenaltyAt = Callable[[float], tuple[float, float]]


def bounds(problem: Problem, gram: Gram, candidate: Candidate, fine: bool = False) -> Bounds:
    measured = _through_kernel if problem.penalty.kernelised else _by_coordinates
    return measured(problem.placed(0.0, 1.0), gram, candidate, fine)


def _through_kernel(problem: Problem, gram: Gram, candidate: Candidate, fine: bool) -> Bounds:
    # Stationarity is against b as it was given: a broken bound is not also a fault in w.
    given = gram.weights(candidate.b)
    w = given if candidate.w is None else candidate.w
    b, excess = made_feasible(problem, candidate.b)
    primal = gram.measure(w, fine)
    dual = primal if w is b else gram.measure_dual(b, fine)
    terms = dual_terms(problem, b)
    lower, slack = dual_value(problem, gram, b, terms, dual, shrinkage(problem, excess))
    if w is given:
        values = primal.values
    elif b is candidate.b:
        values = dual.values
    else:
        values = gram.values(given)
    mismatch = primal.values - values
    stationarity = abs(gram.inner(w - given, w - given, mismatch)) / 2
    side = DualSide(b, lower - slack, slack, stationarity, _length(dual), mismatch)

    def penalty_at(s: float) -> tuple[float, float]:
        return s * s * primal.norm2 / 2, s * s * primal.norm2_error / 2

    return _joined(problem, gram, candidate, w, primal, penalty_at, side)


def _by_coordinates(problem: Problem, gram: Gram, candidate: Candidate, fine: bool) -> Bounds:
    assert isinstance(gram, FeatureGram)
    penalty = problem.penalty
    b = feasible_copy(problem, candidate.b)
    v, error = correlations(problem, gram, b, fine)
    given, given_error = (v, error) if b is candidate.b else correlations(problem, gram, candidate.b)
    w = penalty.weights(given) if candidate.w is None else candidate.w
    # The conjugate is finite within `bound`, and zero within `kink`, which is better if it is steep between.
    limits = {penalty.bound, penalty.kink or penalty.bound}
    side = max((_shrunk(problem, b, v, error, limit) for limit in limits), key=lambda side: side.lower)
    # The slopes nearest to those of w that the rounding of v allows.
    slopes = np.clip(np.clip(penalty.slope(w), v - error, v + error), -penalty.bound, penalty.bound)
    side = side._replace(
        stationarity=float(np.abs(penalty.value(w) + penalty.conjugate(slopes) - w * slopes).sum()),
        steepest=float((np.abs(given) - given_error).max()),
    )

    def penalty_at(s: float) -> tuple[float, float]:
        value = float(penalty.value(s * w).sum())
        return value, 0.0 if s == 1 else float(penalty.value(s * (1 + 2 * EPS) * w).sum()) - value

    return _joined(problem, gram, candidate, w, gram.measure(w, fine), penalty_at, side)


def correlations(problem: Problem, gram: FeatureGram, b: Array, fine: bool = False) -> tuple[Array, Array]:
    """Phi'b, and how far that may be from its value at a multiple of b that balances exactly."""
    v, error, sizes = gram.bounded_product(b, fine, transposed=True)
    eta = EPS + min(infeasibility(problem, b), ALLOWED_IMBALANCE)
    return v, error + EPS * np.abs(v) + eta * sizes * (1 + EPS * summation(problem.n))


def _shrunk(problem: Problem, b: Array, v: Array, error: Array, limit: float) -> DualSide:
    """The lower bound once b has shrunk, which keeps it feasible, until no |v_j| can be beyond `limit`."""

    def dual(sizes: Array) -> tuple[Array, Array, float]:
        largest = float(sizes.max())
        shrink = 1.0 if largest <= limit else limit / largest
        # A conjugate is even and convex, so it is greatest where |v_j| is.
        conjugate = problem.penalty.conjugate(np.minimum(shrink * sizes, limit))
        return shrink * b, dual_terms(problem, shrink * b), float(conjugate.sum())

    _, terms, conjugate = dual(np.abs(v))
    unwidened = float(terms.sum()) - conjugate
    shrunk, terms, conjugate = dual((np.abs(v) + error) * (1 + 4 * EPS))
    lower = float(terms.sum()) - terms_slack(problem, shrunk, terms) - conjugate * (1 + SUM_EPS)
    if math.isnan(lower):
        return DualSide(shrunk, -math.inf, 0.0, 0.0)
    return DualSide(shrunk, lower, max(unwidened - lower, 0.0), 0.0)


def _length(point: Measured) -> Each:
    return root(greater(point.norm2, 0.0))


def _joined(
    problem: Problem,
    gram: Gram,
    candidate: Candidate,
    w: Array,
    primal: Measured,
    penalty_at: PenaltyAt,
    dual: DualSide,
) -> Bounds:
    """The upper bound at w, beside a lower one."""
    placement = place(problem, gram, candidate, primal)
    problem = problem.placed(placement.width, placement.unit)
    w0 = placement.w0
    f = primal.values + w0
    error = primal.error + 2 * EPS * np.abs(f) * (primal.values != 0) + problem.target_error
    price = problem.offsets.price(w0, max(placement.width, 0.0))
    upper, stretch, unwidened = _upper(problem, penalty_at, price, f, error, dual.lower)
    losses = weighted(problem.costs, problem.loss.value(problem.y, f))
    penalty = penalty_at(1.0)[0]
    last_digit = EPS * (primal.sizes + abs(w0) + abs(placement.width) + np.zeros_like(f))
    mend = tube.UNMENDED
    if problem.hard_tube and upper == math.inf:
        mend = tube.mended(problem, gram, w, primal, f, error)
        upper = mend.upper * (1 + SUM_EPS)
        unwidened = penalty if tube.is_met(problem, f, error + last_digit) else upper
    objective = penalty + price + total(losses)
    magnitude = abs(penalty) + abs(price) + total(np.where(np.isfinite(losses), np.abs(losses), 0.0))
    anchored = problem.offsets.anchored
    about_zero = anchored and dual.lower <= 0 <= upper
    return Bounds(
        upper=upper,
        lower=pick(is_finite(dual.lower), dual.lower, -math.inf),
        rounding=dual.rounding + pick(is_finite(upper), upper - unwidened, 0.0),
        objective=objective,
        magnitude=abs(objective) if anchored else magnitude,
        penalty=penalty,
        losses=losses,
        stretch=stretch,
        w=w,
        norm=_length(primal),
        dual_norm=dual.norm,
        placement=placement,
        f=f,
        error=error,
        last_digit=last_digit,
        shares=row_shares(problem, dual.b, f)[0],
        stationarity=dual.stationarity,
        mismatch=dual.mismatch,
        steepest=dual.steepest,
        mend=mend,
        zero_size=_zero_size(problem, gram, dual.b) if about_zero else 0.0,
    )


def _zero_size(problem: Problem, gram: Gram, b: Array) -> float:
    """Where the support vectors all lie at the features' centre, an ordinary row's length stands in."""
    offsets = problem.offsets
    ordinary = offsets.budget * offsets.least_unit(gram.norms[problem.costs > 0])
    return ZERO_SIZE * max(float(np.abs(b) @ gram.norms) ** 2, ordinary)


def _upper(
    problem: Problem, penalty_at: PenaltyAt, price: float, f: Array, error: Array, lower: float
) -> tuple[float, float, float]:
    """The bound, the stretch that gave it, and the same bound with no allowance for rounding.

    At large C a margin just short of 1 costs far more than stretching (w, w0) to mend it. A stretch by s
    is charged s - 1 in relative gap, so it cannot turn a wrongly scaled answer into a pass. An offset with a
    total, or a width, can mend any row's loss at that price, so no row is charged more than twice as much.
    """
    loss = problem.loss
    y = problem.y
    budget = problem.offsets.budget
    costs = np.minimum(problem.costs, 2 * budget) if budget else problem.costs
    penalty = sum(penalty_at(1.0))
    residual_error = 2 * EPS * np.minimum(np.abs(y - f), np.abs(loss.reference(y) - f))

    def widened(s: Each) -> Each:
        reach = s * error + residual_error
        worst = np.maximum(loss.value(y, s * f - reach), loss.value(y, s * f + reach))
        worst = weighted(costs, worst + loss.rounding(y, s * f))
        most = sum(penalty_at(s))
        value = most + price + total(worst) + SUM_EPS * (abs(most) + abs(price) + total(np.abs(worst)))
        return pick(value != value, math.inf, pick(s > 1, value + (s - 1) * abs(value), value))

    def plain(s: Each) -> Each:
        return s * (penalty_at(s)[0] + price + total(weighted(costs, loss.value(y, s * f))))

    upper = widened(1.0)
    close = (upper - lower <= NO_STRETCH * abs(upper)) & is_finite(upper)
    if always(close):
        return upper, 1.0, plain(1.0)
    s = pick(close, 1.0, loss.stretch(y, f, error, problem.costs, penalty))
    ideal = pick(close, 1.0, loss.stretch(y, f, 0 * f, problem.costs, penalty))
    unwidened = plain(1.0) if always(ideal == 1) else lesser(plain(1.0), plain(ideal))
    stretched = upper if always(s == 1) else widened(s)
    return lesser(upper, stretched), pick(stretched < upper, s, 1.0), unwidened
