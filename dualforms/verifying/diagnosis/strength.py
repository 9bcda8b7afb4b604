"""The C for which an answer would be optimal, and the scale at which its multipliers would be."""

from __future__ import annotations

import math

import numpy as np

from dualforms._core.inputs import dense
from dualforms._core.types import Array
from dualforms.gram import FeatureGram
from dualforms.post.bounds import dual_terms
from dualforms.post.conditions import MARGIN_LINE
from dualforms.post.local import slopes, suited
from dualforms.problem.feasible import dual_bounds
from dualforms.verifying.diagnosis.case import Case
from dualforms.verifying.multipliers import unit

# The most entries in the linear program that finds C from w alone.
MOST_ENTRIES = 2e5
# The scale of alpha is sought from exp(-40) to exp(40), about 1 / eps either way,
# and to ten digits.
_LOG_RANGE = 40.0
_LOG_TOLERANCE = 1e-10


def implied_C(case: Case) -> float:
    """NaN where the answer implies none."""
    b = case.b
    plain = case.at(1.0)
    if not case.problem.loss.smooth:
        return _from_kinks(plain) if b is None else _share_of_bound(plain, b)
    f = case.certificate.rows.f
    t = slopes(plain.problem, f)
    if b is not None:
        return float(b @ b / (b @ t))  # from b = C t
    w = case.answer.w
    assert w is not None
    size = w @ case.problem.penalty.slope(w)
    if case.problem.offset:
        costs = case.problem.costs
        t = t - t.sum() * (costs / costs.sum())  # so that it sums to zero, as b must
    return float(size / (w @ case.gram.weights(t)))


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
    w = plain.answer.w
    f = plain.certificate.rows.f
    assert isinstance(gram, FeatureGram)
    assert w is not None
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
