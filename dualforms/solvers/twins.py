"""Rows that repeat, with the same target, merged into one row that carries their weight.

Repeats make the free set large and its matrix singular, for no change in w.
"""

from __future__ import annotations

import numpy as np

from dualforms._core.types import Array, Indices
from dualforms.problem import Problem
from dualforms.problem.feasible import dual_bounds

# What is left of a total below this share of it is the rounding of the running sum.
REMNANT = 1e-13


def gathered(values: Array, first: Indices) -> Array:
    """Each group's total at its first row, and zero at the others."""
    return np.bincount(first, values, minlength=len(first))


def shared_out(problem: Problem, merged: Problem, b: Array, first: Indices) -> Array:
    """The merged multipliers over the original rows, filling one after another to keep the support small."""
    sign = np.sign(b[first])
    total = np.abs(b[first])
    caps = _caps(problem, sign)
    full = total >= _caps(merged, sign)[first]
    shares = np.where(full, caps, total)
    repeated = np.bincount(first)[first] > 1
    partial = np.flatnonzero(repeated & ~full & (total > 0))
    partial = partial[np.argsort(first[partial], kind="stable")]
    for rows in np.split(partial, np.flatnonzero(np.diff(first[partial])) + 1):
        room = np.minimum(caps[rows], total[rows])
        left = total[rows] - (np.cumsum(room) - room)
        shares[rows] = np.where(left <= REMNANT * total[rows], 0, np.minimum(left, room))
    return np.asarray(sign * shares)


def _caps(problem: Problem, sign: Array) -> Array:
    """The greatest |b_i| with this sign."""
    lower, upper = dual_bounds(problem)
    return np.abs(np.where(sign > 0, upper, lower))
