"""Each row's term of the dual and its share of the gap, and what rounding can take from the dual's value."""

from __future__ import annotations

import math

import numpy as np

from dualforms._core.order import clipped
from dualforms._core.stacked import (
    Each,
    dot,
    total,
)
from dualforms._core.types import EPS, Array
from dualforms.gram import Gram, Measured
from dualforms.problem import Problem
from dualforms.problem.feasible import (
    dual_bounds,
    floors,
    infeasibility,
)

# NumPy's pairwise sum takes a term through at most 32 additions, and each term is good to a few eps.
SUM_EPS = 24 * EPS
# The rounding in a total such as C nu n.
TOTAL_EPS = 4 * EPS


def row_shares(problem: Problem, b: Array, f: Array) -> tuple[Array, Array]:
    """g_i for b within its bounds, and the rounding error of each."""
    costs = _finite_costs(problem, b)
    shares, error = problem.loss.share(problem.y, f, _slopes(problem, b, costs))
    return weighted(costs, shares), weighted(costs, error)


def weighted(costs: Array, losses: Array) -> Array:
    products = costs * losses
    if math.isnan(products.sum()):  # zero times anything is zero
        return np.asarray(np.where((costs == 0) | (losses == 0), 0.0, products))
    return np.asarray(products + 0.0)


def _finite_costs(problem: Problem, b: Array) -> Array:
    """The hard margin's dual is the soft margin's, for any C that holds b."""
    return np.minimum(problem.costs, 2 * np.abs(b).max()) if problem.slackless else problem.costs


def dual_terms(problem: Problem, b: Array) -> Array:
    """-C_i l*(y_i, -b_i / C_i), for feasible b."""
    costs = _finite_costs(problem, b)
    return -weighted(costs, problem.loss.conjugate(problem.y, _slopes(problem, b, costs)))


def _slopes(problem: Problem, b: Array, costs: Array) -> Array:
    """u = -b / C. A b_i at its bound gives the very end of the domain, however the division rounds."""
    least, most = problem.loss.domain(problem.y)
    used = costs > 0
    u = clipped(-b / np.where(used, costs, 1.0), least, most)
    u = np.where(used & (b == -most * costs), most, u)
    return np.where(used & (b == -least * costs), least, u)


def terms_slack(problem: Problem, b: Array, terms: Array, eta: Each = None) -> Each:
    """How much less the terms may sum to, once part of b has shrunk by `eta` to be exactly feasible."""
    eta = shrinkage(problem, infeasibility(problem, b)) if eta is None else eta
    # Shrinking part of b by eta moves each concave term by at most eta (|term| + |term at 0|).
    at_zero = weighted(_finite_costs(problem, 0 * b), problem.loss.conjugate(problem.y, np.zeros_like(b)))
    linear = total(np.abs(terms)) + total(np.abs(at_zero))
    linear += 0.0 if problem.loss.classifier else dot(np.abs(b), np.abs(problem.loss.reference(problem.y)))
    return (eta + SUM_EPS + problem.loss.accuracy) * linear


def shrinkage(problem: Problem, excess: Each) -> Each:
    """A total that is not zero was itself rounded, as were the costs that must reach it."""
    return EPS + excess + (TOTAL_EPS if problem.offsets.budget else 0.0)


def dual_value(
    problem: Problem, gram: Gram, b: Array, terms: Array, point: Measured, eta: Each
) -> tuple[Each, Each]:
    """D(b), and how much less it may be at a point that is feasible in exact arithmetic."""
    size = np.abs(b)
    moved = eta * dot(size, gram.norms)
    shrinking = eta * dot(size, np.abs(point.values) + point.error) + moved * moved
    slack = terms_slack(problem, b, terms, eta) + shrinking + point.norm2_error / 2
    slack += _regrowth(problem, gram, b, point, eta) + total(size * problem.target_error)
    return total(terms) - point.norm2 / 2, slack + SUM_EPS * abs(point.norm2)


def _regrowth(problem: Problem, gram: Gram, b: Array, point: Measured, eta: float) -> float:
    """The most that D can lose as multipliers grow, to make up a total that b has missed or shrunk below."""
    lost = 0.0
    for rows, wanted in floors(problem):
        box = problem.loss.box(problem.y)
        assert box is not None
        missing = 2 * eta * abs(wanted)
        slopes = np.abs(box.target - point.values) + point.error + problem.target_error
        costs = missing * slopes + 2 * (missing * gram.norms) ** 2
        lower, upper = dual_bounds(problem)
        # One row with room can take it all. Otherwise it is spread, at no more than the worst row's cost.
        roomy = rows & ((upper - b if wanted > 0 else b - lower) > 2 * missing)
        lost += float(costs[roomy].min() if roomy.any() else costs[rows].max())
    return lost
