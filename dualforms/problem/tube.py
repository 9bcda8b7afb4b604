"""Whether any f stays within epsilon of every target, as C = inf asks of a regression."""

from __future__ import annotations

import math

import numpy as np

from dualforms._core.description import listed
from dualforms._core.types import EPS, Array, Indices
from dualforms.errors import NotSeparableError
from dualforms.losses import EpsilonInsensitive
from dualforms.problem.definition import Problem
from dualforms.problem.repeats import first_copies
from dualforms.problem.span import affordable, span

# A tube must be too narrow by this many of the loss's units, or rounding might be all that is missing.
PLAINLY = 1e-9
# The linear program takes about a second on this many entries. Past that, least squares alone is tried.
MOST_ENTRIES = 200_000
SHOWN_ROWS = 8


class FittedValues(Problem):
    """The least |w| that gives a least-squares fit's values. Some f takes those, before they are rounded."""

    def __init__(self, ridge: Problem, values: Array) -> None:
        vars(self).update(vars(ridge.variant(loss=EpsilonInsensitive(0), y=values, C=math.inf)))


def require_no_contradiction(problem: Problem, rows: Indices) -> None:
    """Copies of a row get one f, under any kernel."""
    group = first_copies(problem.X[rows])
    y = problem.y[rows]
    lowest = y.copy()
    np.minimum.at(lowest, group, y)
    high = int(np.argmax(y - lowest[group]))
    needed = float(y[high] - lowest[group[high]]) / 2
    if _too_narrow(problem, needed):
        low = int(np.argmax((group == group[high]) & (y == lowest[group[high]])))
        first, second = sorted(rows[[low, high]].tolist())
        raise NotSeparableError(
            f"No f stays within epsilon = {problem.tube:g} of every y: rows {first} and {second}, counted "
            f"from 0, are equal in X and {2 * needed:.6g} apart in y.",
            remedy=f"Use a finite C, or an epsilon above {needed:.6g}.",
        )


def require_tube(problem: Problem, rows: Indices) -> None:
    """Raise if these rows show that the tube is too narrow."""
    require_no_contradiction(problem, rows)
    if not len(rows) or not affordable(problem.gram, len(rows)):
        return
    reach = span(problem.gram, rows, problem.offset)
    y = problem.y[rows]
    residuals = y - reach.projected(y)
    if reach.independent or not _too_narrow(problem, float(np.abs(residuals).max())):
        return
    # A mix b of rows that no f can see has b.(y - f) = b.y, so some row is off by b.y / sum |b|.
    mix = _worst_mix(np.column_stack([reach.vectors, reach.constant]), residuals)
    needed = float(mix @ residuals / np.abs(mix).sum())
    if _too_narrow(problem, needed):
        found = "No f" if reach.has_rank else "No f that float64 can find"
        other = "a richer kernel" if reach.has_rank else "standardised features"
        raise NotSeparableError(
            f"{found} stays within epsilon = {problem.tube:g} of every y: each is off by {needed:.6g} or "
            f"more in one of rows {listed(sorted(rows[mix != 0].tolist()), SHOWN_ROWS)}, counted from 0.",
            remedy=f"Use a finite C, a larger epsilon or {other}.",
        )


def _too_narrow(problem: Problem, needed: float) -> bool:
    y = problem.y[problem.costs > 0]
    return needed > problem.tube + PLAINLY * problem.loss.unit(y) + len(y) * EPS * float(np.abs(y).max())


def _worst_mix(basis: Array, residuals: Array) -> Array:
    """The b orthogonal to `basis` with the greatest b.residuals / sum |b|. The residuals are one such b."""
    from scipy.optimize import linprog

    if basis.size > MOST_ENTRIES:
        return residuals
    gain = residuals / np.abs(residuals).max()
    equations = np.vstack([np.hstack([basis.T, -basis.T]), np.ones(2 * len(gain))])
    found = linprog(np.concatenate([-gain, gain]), A_eq=equations, b_eq=np.eye(len(equations))[-1])
    if not found.success:
        return residuals
    mix = found.x[: len(gain)] - found.x[len(gain) :]
    # The program meets its equations only to a tolerance, which a mix on a vertex far surpasses.
    exact = mix.any() and np.abs(mix @ basis).max() <= PLAINLY * np.abs(mix).sum()
    return np.asarray(mix) if exact else residuals
