"""From support vectors and their coefficients to one coefficient for each row of the problem."""

from __future__ import annotations

from typing import Any

import numpy as np

from dualforms._core.types import Array, Indices, Matrix, Rows
from dualforms.errors import InputError
from dualforms.interop.libsvm_rows import Groups, match, other_data
from dualforms.kernels.base import require_width, width
from dualforms.problem import Problem
from dualforms.problem.feasible import dual_bounds

# Among copies of a row, breaking a bound by all of the largest coefficient costs this many times the most
# that any choice could gain.
_BROKEN_BOUND = 1e6


def vectors_of(problem: Problem, vectors: Any) -> Rows:
    """The user's support vectors, as the kernel takes rows."""
    if getattr(vectors, "shape", ())[:1] == (0,) or (isinstance(vectors, list | tuple) and not vectors):
        return problem.X[:0]
    rows = problem.kernel.rows(vectors, "support_vectors")
    require_width(rows, width(problem.X), "support_vectors")
    return rows


def scattered(problem: Problem, vectors: Rows, coef: Array) -> Array:
    """b for every row. The signs of a classifier's `coef` may be wrong, and are then kept to be judged."""
    if not len(coef):
        return np.zeros(problem.n)
    vectors, X = _as_numbers(vectors, problem.X)
    if problem.loss.classifier and coef.all():
        for sign in (1, -1):  # LIBSVM's positive class may be either
            try:
                groups = match(vectors, X, _codes(sign * coef), _codes(problem.y), exact=True)
            except InputError:
                continue
            return sign * placed(problem, groups, sign * coef)
    return placed(problem, match(vectors, X, np.zeros(len(coef), np.intp), _codes(0 * problem.y), True), coef)


def _codes(signs: Array) -> Indices:
    return (signs > 0).astype(np.intp)


def _as_numbers(vectors: Rows, X: Rows) -> tuple[Matrix, Matrix]:
    """Both as CSR. A sequence is replaced by a serial number."""
    from scipy.sparse import csr_array

    if X.dtype != object:
        return csr_array(vectors), csr_array(X)
    serials = {row: float(k) for k, row in enumerate(X, 1)}
    if absent := [k for k, vector in enumerate(vectors, 1) if vector not in serials]:
        raise other_data(f"its support vector {absent[0]} is none of the rows")
    return csr_array([[serials[row]] for row in vectors]), csr_array([[serials[row]] for row in X])


def placed(problem: Problem, groups: Groups, coef: Array) -> Array:
    """Each coefficient on a row of its group.

    Copies of a row give the same f whichever takes which coefficient, so the choice is the one that is best
    for the dual. It can remove a false alarm, and cannot hide a fault.
    """
    b = np.zeros(problem.n)
    bounds = np.array(dual_bounds(problem))
    for members, rows in groups:
        padded = np.append(coef[members], np.zeros(len(rows) - len(members)))
        costs = problem.costs[rows]
        if (costs == costs[0]).all() or not np.isfinite(padded).all():
            # The larger target then has the larger coefficient.
            b[rows[np.argsort(problem.y[rows], kind="stable")]] = np.sort(padded)
        else:
            b[rows[_assignment(problem, rows, coef[members], bounds[:, rows])]] = coef[members]
    return b


def _assignment(problem: Problem, rows: Indices, coef: Array, bounds: Array) -> Indices:
    """For each coefficient, which of `rows` takes it, where their weights differ."""
    from scipy.optimize import linear_sum_assignment

    y = problem.y[rows]
    costs = np.minimum(problem.costs[rows], np.finfo(float).max)
    ends = problem.loss.domain(y)
    with np.errstate(all="ignore"):
        inside = np.clip(coef[:, None], *bounds)
        slopes = np.clip(np.nan_to_num(-inside / costs), *ends)
        lost = np.array([problem.loss.conjugate(y, u) for u in slopes]) - problem.loss.conjugate(y, 0 * y)
        lost = np.nan_to_num(costs * lost)
        outside = np.abs(coef[:, None] - inside) / np.abs(coef).max()
        total = lost / (np.abs(lost).max() or 1.0) + _BROKEN_BOUND * outside
    return np.asarray(linear_sum_assignment(np.nan_to_num(total))[1])
