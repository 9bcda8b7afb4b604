"""The C or epsilon for which an answer would be optimal, and the scale at which it would be."""

from __future__ import annotations

import math

import numpy as np

from dualforms._core.inputs import dense
from dualforms._core.types import Array
from dualforms.gram import FeatureGram
from dualforms.post.certify import ALWAYS_COMPARED
from dualforms.post.conditions import MARGIN_LINE
from dualforms.post.local import slopes, suited
from dualforms.post.terms import dual_terms
from dualforms.problem.feasible import dual_bounds
from dualforms.verifying.diagnosis.case import Case
from dualforms.verifying.multipliers import unit

# The most entries in the linear program that finds C from w alone.
MOST_ENTRIES = 2e5
# The scale of alpha is sought from exp(-40) to exp(40), about 1 / eps either way,
# and to ten digits.
_LOG_RANGE = 40.0
_LOG_TOLERANCE = 1e-10
# The length of w is sought where f spreads over exp(-16) to exp(16) units. Below, the objective is flat.
_LOG_SPREAD = 16.0
# A C this many times the multiplier that moves f by a unit stands for infinity.
_AMPLE = 1e6
# Epsilon is sought to this share of the largest residual.
_EDGE_TOLERANCE = 1e-6


def implied_C(case: Case) -> float:
    """NaN where the answer implies none."""
    b = case.b
    plain = case.at(1.0)
    if not case.problem.loss.smooth:
        if b is None and case.gram.explicit:
            return _from_kinks(plain)
        return _share_of_bound(plain, case.w if b is None else b)
    f = case.certificate.rows.f
    t = slopes(plain.problem, f)
    if b is not None:
        return float(b @ b / (b @ t))  # from b = C t
    w = case.w
    g = case.gram.measure(w)
    size = g.norm2 if case.problem.penalty.kernelised else w @ case.problem.penalty.slope(w)
    if case.problem.offset:
        costs = case.problem.costs
        t = t - t.sum() * (costs / costs.sum())  # so that it sums to zero, as b must
    return float(size / (g.values @ t))


def implied_scale(case: Case, b: Array) -> float:
    """The k that maximises the dual at k b."""
    from scipy.optimize import minimize_scalar

    norm2 = case.gram.measure_dual(b).norm2
    share = _share_of_bound(case, b)

    def negated_dual(log_k: float) -> float:
        k = math.exp(log_k)
        return float(k * k * norm2 / 2 - dual_terms(case.problem, k * b).sum())

    top = min(-math.log(share), _LOG_RANGE) if 0 < share < math.inf else _LOG_RANGE
    bounds = (top - 2 * _LOG_RANGE, top)
    found = minimize_scalar(
        negated_dual, bounds=bounds, method="bounded", options={"xatol": _LOG_TOLERANCE}
    ).x
    return math.exp(min((top, found), key=negated_dual))


def implied_epsilon(case: Case) -> float:
    """The half-width of the tube that leaves the least gap. NaN where the answer implies none."""
    from scipy.optimize import minimize_scalar

    problem = case.problem
    widest = 2 * float(np.abs(problem.y - case.f).max())
    if case.b is None and not case.gram.explicit:  # such coefficients are near the multipliers
        case = case.having(alpha=case.w, coef=None)
    if not 0 < widest < math.inf or (case.b is None and problem.n > ALWAYS_COMPARED):
        return math.nan
    if case.b is not None and case.b.any() and not problem.loss.smooth:
        case = case.at(implied_C(case))  # so that a wrong C does not mislead

    def gap(epsilon: float) -> float:
        other = case.with_epsilon(epsilon)
        if other.b is None:  # multipliers must be derived, so each trial costs a verdict
            return other.certificate.gap
        found = other.bounds
        return found.objective - found.lower

    found = minimize_scalar(gap, bounds=(0, widest), options={"xatol": _EDGE_TOLERANCE * widest}).x
    return float(min((0.0, found), key=gap))


def implied_length(case: Case) -> float:
    """The k that minimises the primal at k w, each with its best offset. NaN where none is finite."""
    from scipy.optimize import minimize_scalar

    problem = case.problem
    used = problem.costs > 0
    point = case.gram.measure(case.w)
    g = point.values[used]
    y = problem.y[used]
    costs = problem.costs[used]
    if problem.hard_margin:  # the shortest that leaves every margin at 1 or more
        least = (g[y > 0].min() - g[y < 0].max()) / 2 if problem.offset else (y * g).min()
        return float(1 / least)
    if not 0 < (size := float(np.ptp(g) if problem.offset else np.abs(g).max())) < math.inf:
        return math.nan
    if problem.hard_tube:  # any C that is large enough has the same optimum, and a finite objective
        costs = np.full(len(y), _AMPLE * unit(problem) * point.norm2 / size**2)

    def objective(log_k: float) -> float:
        k = math.exp(log_k)
        if problem.offsets.width:  # the tube moves with w
            return case.with_best_offset.times(w=k).bounds.objective
        f = k * g + (sum(problem.loss.offsets(y, k * g, costs)) / 2 if problem.offset else 0.0)
        kernelised = problem.penalty.kernelised
        penalty = k * k * point.norm2 / 2 if kernelised else problem.penalty.value(k * case.w).sum()
        return float(penalty + costs @ problem.loss.value(y, f))

    middle = math.log(unit(problem) / size)
    bounds = (middle - _LOG_SPREAD, middle + _LOG_SPREAD)
    return math.exp(minimize_scalar(objective, bounds=bounds, options={"xatol": _LOG_TOLERANCE}).x)


def _share_of_bound(case: Case, b: Array) -> float:
    """The greatest share of its bound that any multiplier takes."""
    lower, upper = dual_bounds(case.problem)
    bound = np.where(b > 0, upper, lower)
    return float((b[bound != 0] / bound[bound != 0]).max(initial=0))


def _from_kinks(plain: Case) -> float:
    """Solve w / C = sum t_i phi(x_i), with each t_i suited to its margin, by least absolute error."""
    from scipy.optimize import linprog

    problem = plain.problem
    gram = plain.gram
    w = plain.w
    f = plain.certificate.rows.f
    assert isinstance(gram, FeatureGram)
    lower, upper = suited(problem, f, MARGIN_LINE * unit(problem))
    near = np.flatnonzero(lower < upper)
    fixed = np.where(lower < upper, 0.0, lower)
    size = float(np.linalg.norm(w))
    if (len(near) + 2 * len(w)) * len(w) > MOST_ENTRIES or not 0 < size < math.inf:
        return math.nan
    A = np.column_stack([w / size, -dense(gram.Phi[near]).T])
    target = gram.weights(fixed)
    if problem.offset:
        A = np.vstack([A, np.r_[0, -np.ones(len(near))]])
        target = np.r_[target, fixed.sum()]
    if not (np.isfinite(A).all() and np.isfinite(target).all()):
        return math.nan
    slack = np.eye(len(A))
    bounds = [(0, None), *zip(lower[near], upper[near], strict=True), *[(0, None)] * (2 * len(A))]
    cost = np.r_[np.zeros(A.shape[1]), np.ones(2 * len(A))]
    result = linprog(cost, A_eq=np.hstack([A, slack, -slack]), b_eq=target, bounds=bounds)
    return float(size / result.x[0]) if result.success and result.x[0] > 0 else math.nan
