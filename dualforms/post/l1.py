"""The bounds for the l1 penalty: the same identity, with another conjugate pair.

P(w, w0) = sum |w_j| + sum C_i l(y_i, f_i)
D(b)     = -sum C_i l*(y_i, -b_i / C_i),    with sum b = 0 and |v_j| <= 1, where v = Phi'b
P - D    = sum g_i + sum (|w_j| - w_j v_j)
"""

from __future__ import annotations

import math

import numpy as np

from dualforms._core.summation import summation
from dualforms._core.types import EPS, Array
from dualforms.gram import FeatureGram, Gram
from dualforms.post.bounds import Bounds, DualSide, dual_terms, joined, terms_slack
from dualforms.post.candidate import Candidate
from dualforms.problem import Problem
from dualforms.problem.feasible import ALLOWED_IMBALANCE, feasible_copy, imbalance


def l1_bounds(problem: Problem, gram: Gram, candidate: Candidate, fine: bool = False) -> Bounds:
    """Multipliers do not determine w, so a missing one is taken to be zero."""
    assert isinstance(gram, FeatureGram)
    w = np.zeros(gram.size) if candidate.w is None else candidate.w
    b = feasible_copy(problem, candidate.b)
    v, error = correlations(problem, gram, b, fine)
    # Shrinking b keeps its bounds and its sum, and brings every |v_j| within 1, whatever the rounding was.
    shrink = 1 / max(1.0, float((np.abs(v) + error).max()) * (1 + 2 * EPS))
    terms = dual_terms(problem, shrink * b)
    lower = float(terms.sum()) - terms_slack(problem, shrink * b, terms)
    unwidened = float(dual_terms(problem, b / max(1.0, float(np.abs(v).max()))).sum())
    norm1 = math.fsum(np.abs(w).tolist())
    # The upper bound charges s^2 norm2 / 2 for a stretch s >= 1, which is at least the s |w|_1 that it costs.
    primal = gram.measure(w, fine)._replace(norm2=2 * norm1, norm2_error=2 * EPS * norm1)
    stationarity = float(np.abs(np.abs(w) - w * np.clip(v, -1, 1)).sum())
    dual = DualSide(shrink * b, lower, max(unwidened - lower, 0.0), stationarity)
    return joined(problem, candidate, w, float(np.linalg.norm(w)), primal, dual)


def correlations(problem: Problem, gram: FeatureGram, b: Array, fine: bool = False) -> tuple[Array, Array]:
    """Phi'b, and how far that may be from its value at a multiple of b that balances exactly."""
    v, error = gram.measure_weights(b, fine)
    eta = EPS + (min(imbalance(b), ALLOWED_IMBALANCE) if problem.offset else 0.0)
    sizes = sum(abs(part).T @ np.abs(b[rows]) for rows, part in gram.blocks())
    return v, error + EPS * np.abs(v) + eta * sizes * (1 + EPS * summation(problem.n))
