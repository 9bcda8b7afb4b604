"""One Newton step from the full fit to the fit without a row. For a quadratic loss that is the whole way.

With W_i = C_i l''(y_i, f_i), and h_i the leverage of row i in the ridge problem with those weights,

    f_i without row i  =  f_i - (b_i / W_i) h_i / (1 - h_i)

Over the rows, 1 - h_i = H_ii / W_i, where H inverts K + 1 / W on the vectors that sum to zero.
"""

from __future__ import annotations

import numpy as np

from dualforms._core.inputs import dense
from dualforms._core.resources import require
from dualforms._core.types import Array, Indices
from dualforms.gram import FeatureGram
from dualforms.post.solution import Solution
from dualforms.problem import Problem

# Where a difference keeps less than this share of its terms, too few digits are left.
_CANCELLED = 1e-6
# The formula divides by W, so each row is given at least this share of the greatest curvature.
_LEAST_CURVATURE = 1e-10
# The factor is that of a matrix a few eps away. Past this H_ii K_ii, that costs H half its digits.
_ILL_CONDITIONED = 1e8


def one_step(solution: Solution) -> tuple[Array, Indices]:
    """The held-out values, and the rows for which rounding makes the formula unsafe."""
    problem = solution.problem
    gram = problem.gram
    f = solution.certificate.rows.f.copy()
    rows = np.flatnonzero(problem.costs)
    curvature = problem.loss.curvature(problem.y[rows], f[rows])
    W = problem.costs[rows] * np.maximum(curvature, _LEAST_CURVATURE * (curvature.max() or 1.0))
    if isinstance(gram, FeatureGram) and gram.size < len(rows):
        rest, safe = _by_features(gram, rows, W, problem.offset)
    else:
        rest, safe = _by_rows(problem, rows, W)
    b = (problem.signs * solution.alpha)[rows]
    f[rows[safe]] -= (b / W)[safe] * (1 / rest[safe] - 1)
    return f, rows[~safe]


def _by_features(gram: FeatureGram, rows: Indices, W: Array, offset: bool) -> tuple[Array, Array]:
    """1 - h, from a QR factorisation of the weighted features above the penalty's identity."""
    size = gram.size + offset
    require(24.0 * (len(rows) + size) * size, f"The leverages of {len(rows):,} rows", "Use fewer features")
    Z = np.hstack([np.ones((len(rows), int(offset))), dense(gram.Phi[rows])]) * np.sqrt(W[:, None])
    Q = np.linalg.qr(np.vstack([Z, np.eye(size)[int(offset) :]]))[0][: len(rows)]
    rest = 1 - np.einsum("ij,ij->i", Q, Q)
    return rest, rest > _CANCELLED


def _by_rows(problem: Problem, rows: Indices, W: Array) -> tuple[Array, Array]:
    """1 - h, from the inverse of a Cholesky factor."""
    from scipy.linalg.lapack import dtrtri

    require(16.0 * len(rows) ** 2, f"Inverting the Gram matrix of {len(rows):,} rows", "Use fewer rows")
    T = np.tril(dtrtri(problem.gram.root(rows, 1 / W), lower=True, overwrite_c=True)[0])
    H = whole = np.einsum("ij,ij->j", T, T)
    if problem.offset:
        ones = T.sum(axis=1)
        H = whole - (ones @ T) ** 2 / (ones @ ones)
    return H / W, (_CANCELLED * whole < H) & (whole * problem.gram.diagonal[rows] < _ILL_CONDITIONED)
