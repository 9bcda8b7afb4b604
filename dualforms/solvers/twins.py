"""Rows that repeat, with the same target, merged into one row that carries their weight.

Repeats make the free set large and its matrix singular, for no change in w.
"""

from __future__ import annotations

import numpy as np

from dualforms._core.types import Array, Indices
from dualforms.problem import Problem
from dualforms.problem.feasible import dual_bounds


def first_twins(problem: Problem) -> Indices:
    """For each row, the first row that equals it in X and y."""
    X, own = problem.X, np.arange(problem.n)
    if X.dtype == object:
        return own
    marks = X @ np.random.default_rng(0).normal(size=X.shape[1]) + problem.y
    _, first, group = np.unique(marks, return_index=True, return_inverse=True)
    twin = first[group]
    rows = np.flatnonzero(twin != own)
    differ = np.asarray((X[rows] != X[twin[rows]]).sum(axis=1)).ravel() > 0
    false = rows[differ | (problem.y[rows] != problem.y[twin[rows]])]
    twin[false] = false
    return twin


def gathered(values: Array, twin: Indices) -> Array:
    return np.bincount(twin, values, minlength=len(twin))


def shared_out(problem: Problem, merged: Problem, b: Array, twin: Indices) -> Array:
    """The merged multipliers over the original rows, filling one after another to keep the support small."""
    total, order = b[twin], np.argsort(twin, kind="stable")
    room, merged_room = (np.abs(np.where(total > 0, *dual_bounds(p)[::-1])) for p in (problem, merged))
    finite = np.minimum(room, np.abs(total))[order].astype(np.longdouble)
    taken = np.cumsum(finite) - finite
    before = np.empty(problem.n)
    before[order] = taken - taken[np.searchsorted(twin[order], twin[order])]
    left = np.abs(total) - before
    share = np.where(left <= 1e-13 * np.abs(total), 0, np.minimum(left, room))
    return np.asarray(np.sign(total) * np.where(np.abs(total) >= merged_room[twin], room, share))
