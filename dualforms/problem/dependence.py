"""Exact linear dependences among the rows in feature space: sum b_i phi(x_i) = 0, with no rounding at all.

Two claims rest on one: that no hard margin exists, and that a path goes on in one direction for ever. Floats
cannot make either, since a residual of one rounding may hide a margin. So a dependence that floats suggest
is solved again in whole numbers, with the data as stored. With an offset, sum b = 0 is part of it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from dualforms._core.columns import compact
from dualforms._core.inputs import dense, is_sparse
from dualforms._core.types import Array, Indices
from dualforms.kernels import Linear, Polynomial
from dualforms.problem.definition import Problem
from dualforms.problem.repeats import first_copies

# Limits that keep a proof to a few seconds: the entries of the equations, the rows of a Gram matrix in
# fractions, and the cube of the number of unknowns times the bits of an entry.
MOST_ENTRIES = 10**6
MOST_FRACTION_ROWS = 150
MOST_WORK = 2e10
# Independent rows and columns are chosen modulo this prime. An unlucky choice fails the final check.
PRIME = 2**61 - 1


def exact_dependences(problem: Problem, b: Array, rows: Indices) -> Iterator[Array]:
    """Exact dependences among `rows`, rounded to floats. There may be none, and they may be far from b.

    Each differs from b in as few rows as must change, which are taken from the start of `rows`.
    """
    for equations in _equations(problem, rows):
        if problem.offset:
            equations = np.vstack([equations, np.ones(len(rows), dtype=int).astype(object)])
        if (found := _null_vector(equations, b[rows])) is not None:
            whole = np.zeros(problem.n)
            whole[rows] = found
            yield whole


def _equations(problem: Problem, rows: Indices) -> Iterator[Array]:
    """Matrices of whole numbers, with a column for each row, any null vector of which is a dependence."""
    kernel = problem.kernel
    X = problem.X[rows]
    # Under any kernel, copies of one row can cancel.
    first = first_copies(X)
    groups = np.flatnonzero(np.bincount(first) > 1)
    if np.isin(first, groups).all() and len(groups) * len(rows) <= MOST_ENTRIES:
        yield (groups[:, None] == first).astype(int).astype(object)
    if problem.gram.was_projected:
        return
    if type(kernel) in (Linear, Polynomial) and kernel.psd:
        X = compact(X)
        X = X[:, np.unique(X.indices)] if is_sparse(X) else X
        if (kernel.n_features(X.shape[1]) or 0) * len(rows) <= MOST_ENTRIES:
            yield _monomials(kernel, _whole_numbers(dense(X).T))
            return
    if not problem.gram.explicit and not np.any(kernel.rounding(problem.X)):
        # A user's floats define the kernel. They need not be exactly PSD, so every row's f must vanish.
        if problem.n * len(rows) <= MOST_ENTRIES:
            yield _whole_numbers(problem.gram.block(None, rows))
    elif kernel.psd and len(rows) <= MOST_FRACTION_ROWS and not kernel.assumed:
        K = kernel.finer(X, np.frompyfunc(Fraction, 1, 1))
        if K is not None:
            yield _whole_numbers(K)


def _monomials(kernel: Any, columns: Array) -> Array:
    """The kernel's features without their constant factors, which do not affect a dependence."""
    if isinstance(kernel, Linear):
        return columns
    products = [columns[monomial].prod(axis=0) for monomial in kernel._monomials(len(columns))]
    return np.array(products, dtype=object).reshape(-1, columns.shape[1])


def _whole_numbers(A: Array) -> Array:
    """Each row of floats or fractions, times its least common denominator."""
    whole = np.empty(A.shape, dtype=object)
    for k, row in enumerate(A.tolist()):
        ratios = [entry.as_integer_ratio() for entry in row]
        common = math.lcm(*(bottom for _, bottom in ratios))
        whole[k] = [top * (common // bottom) for top, bottom in ratios]
    return whole


def _null_vector(A: Array, near: Array) -> Array | None:
    """The x with A x = 0 that equals `near` off the first independent columns, unless that is all zero."""
    from flint import fmpz_mat

    if not len(A):
        return near
    columns = _independent_columns(A)
    kept = np.setdiff1d(np.arange(len(near)), columns)
    bits = max(int(entry).bit_length() for entry in np.abs(A).max(axis=1))
    if not len(kept) or len(columns) ** 3 * bits > MOST_WORK:
        return None
    x = _whole_numbers(near[None, :])[0]
    if len(columns):
        square = A[_independent_columns(A[:, columns].T)]
        right = -square[:, kept] @ x[kept]
        solved: Any = fmpz_mat(square[:, columns].tolist()).solve(fmpz_mat(right[:, None].tolist()))
        tops, bottom = solved.numer_denom()
        x = x * int(bottom)
        x[columns] = [int(top) for top in tops.entries()]
    if any((fmpz_mat(A.tolist()) * fmpz_mat(x[:, None].tolist())).entries()):
        return None
    # Back to the scale of `near`. An entry that floats cannot hold is not near, or would lose its sign.
    scale = Fraction(near[kept[0]]) / x[kept[0]]
    exact = [entry * scale for entry in x]
    if not all(np.finfo(float).tiny <= abs(entry) <= np.finfo(float).max for entry in exact if entry):
        return None
    return np.array(exact, dtype=float)


def _independent_columns(A: Array) -> Indices:
    """Each column that does not depend on those before it."""
    from flint import nmod_mat

    echelon, rank = nmod_mat((A % PRIME).tolist(), PRIME).rref()
    pivots: list[int] = []
    for column in range(A.shape[1]):
        if len(pivots) < rank and int(echelon[len(pivots), column]):
            pivots.append(column)
    return np.array(pivots, dtype=np.intp)
