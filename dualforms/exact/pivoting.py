"""From a floating-point answer to an exact one, by a primal active-set method in fractions.

A right guess of which multipliers are at their bounds costs one linear system. A wrong one costs a few more:
the point stays feasible and the objective never rises. Nothing here is trusted; `optimum` checks the result.
"""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from dualforms._core.semidefinite import on_zero_sums
from dualforms._core.types import Array, Indices
from dualforms.errors import NotSeparableError, SolverError
from dualforms.exact import linear
from dualforms.exact.rational_dual import RationalDual
from dualforms.exact.vector import Ratios

# Far more steps than any search has needed. Only a cycle would use them up.
STEPS_PER_ROW = 50
SPARE_STEPS = 200


class _Stop(NamedTuple):
    """How many steps take some row to its bound, and the first such row."""

    steps: Fraction
    row: int


def start(dual: RationalDual, b: Array, lower: Array, upper: Array) -> Ratios:
    """A feasible point near the floats b, exactly at each bound that they are at."""
    x = np.array([Fraction(v) for v in np.clip(b, lower, upper)], dtype=object)
    least = dual.lower.value.fractions()
    most = dual.upper.value.fractions()
    x = np.where(dual.lower.finite & ((b <= lower) | (x < least)), least, x)
    x = np.where(dual.upper.finite & ((b >= upper) | (x > most)), most, x)
    excess = x.sum() if dual.offset else 0
    # Moving towards zero is always feasible. Free rows go first, so that the others stay at their bounds.
    for i in np.lexsort((-np.abs(b), (b <= lower) | (b >= upper))):
        if x[i] * excess > 0:
            cut = min(x[i], excess, key=abs)
            x[i] -= cut
            excess -= cut
    return Ratios.of(x)


def optimum(dual: RationalDual, b: Ratios) -> Ratios:
    """An optimal b whose free rows are linearly independent, so a vertex where there are many."""
    rows = np.flatnonzero(np.logical_and(*dual.room(b)))
    primes = linear.primes()
    p = next(primes)
    stalled = False
    for _ in range(SPARE_STEPS + STEPS_PER_ROW * dual.n):
        basis = _basis(dual, rows, p)
        flat = len(basis) < len(rows)
        step = _flat_step(dual, b, basis, rows) if flat else _newton_step(dual, b, rows)
        if step is None:
            p = next(primes)
            continue
        stop = _first_bound(dual, b, step)
        if stop is not None and (flat or stop.steps < 1):
            b = (b + step * stop.steps).reduced()
            rows = rows[rows != stop.row]
            stalled = stop.steps == 0
        elif flat:
            raise NotSeparableError("In exact arithmetic no hard margin exists. Use a finite C.")
        else:
            b = (b + step).reduced()
            if (entering := _entering(dual, b, rows, stalled)) is None:
                return b
            rows = np.append(rows, entering)
    raise SolverError("The exact search did not end, so nothing is proved. Use solution.certificate.")


def _basis(dual: RationalDual, rows: Indices, p: int) -> Indices:
    """As many of the rows as leave the objective strictly convex in their multipliers."""
    if dual.ridge.any() or not len(rows):
        return rows
    K = dual.K.top[np.ix_(rows, rows)]
    if not dual.offset:
        return rows[linear.independent(K, p)]
    # The first row's multiplier balances the others.
    return np.append(rows[0], rows[1:][linear.independent(on_zero_sums(K), p)])


def _solve(dual: RationalDual, rows: Indices, rhs: Ratios, total: Fraction) -> Ratios:
    """x on `rows` with (K + ridge) x + w0 = rhs and sum x = total, or with w0 = 0 if there is no offset."""
    m = len(rows)
    K = dual.K
    if not m:
        return rhs.spread(rows, dual.n)
    ridge = dual.ridge[rows] * K.bottom
    scale = np.array([r.denominator for r in ridge], dtype=object)
    A = K.top[np.ix_(rows, rows)] * scale[:, None] + np.diag(ridge * scale // 1)
    rhs = rhs * Ratios(scale * K.bottom)
    if dual.offset:
        A = np.vstack([np.column_stack([A, scale]), np.array([1] * m + [0], dtype=object)])
        rhs = rhs.spread(slice(m), m + 1) + Ratios.of(total).spread([m], m + 1)
    return linear.solve(A, rhs.reduced())[:m].spread(rows, dual.n)


def _newton_step(dual: RationalDual, b: Ratios, rows: Indices) -> Ratios:
    """To the minimum over `rows`. It is found from the held rows alone, whose fractions are short."""
    held = (b - b[rows].spread(rows, dual.n)).reduced()
    rhs = (dual.target - dual.product(held))[rows]
    return held + _solve(dual, rows, rhs, -held.sum()) - b


def _flat_step(dual: RationalDual, b: Ratios, basis: Indices, rows: Indices) -> Ratios | None:
    """A move that leaves w alone and does not raise the objective. None if the prime hid some rank."""
    j = rows[~np.isin(rows, basis)][0]
    step = Ratios.of(1).spread([j], dual.n) - _solve(dual, basis, dual.K[basis, j], Fraction(1))
    moved = dual.product(step).top
    if (moved != (moved[0] if dual.offset else 0)).any():  # w0 makes up for a constant
        return None
    gain = dual.target.dot(step)
    if gain == 0:  # either way will do, so take one that ends at a bound
        return step if _first_bound(dual, b, -step) is None else -step
    return step if gain > 0 else -step


def _first_bound(dual: RationalDual, b: Ratios, step: Ratios) -> _Stop | None:
    """None if the step meets no bound. Ratios are compared crosswise, which spares a gcd for each."""
    above = dual.upper.value - b
    below = dual.lower.value - b
    first = None
    least_top = 1
    least_bottom = 0  # so the least ratio starts as infinity
    for i in np.flatnonzero(np.where(step.top > 0, dual.upper.finite, dual.lower.finite) & (step.top != 0)):
        room = above if step.top[i] > 0 else below
        top = abs(room.top[i])
        bottom = abs(step.top[i]) * room.bottom
        if top * least_bottom < least_top * bottom:
            first = int(i)
            least_top = top
            least_bottom = bottom
    return None if first is None else _Stop(Fraction(least_top * step.bottom, least_bottom), first)


def _entering(dual: RationalDual, b: Ratios, rows: Indices, stalled: bool) -> int | None:
    """The row that most breaks its KKT condition or, so that ties cannot cycle, the first that does."""
    if len(rows) == dual.n:
        return None
    descent = dual.descent(b, dual.product(b)).top
    rises, falls = dual.room(b)
    w0 = 0
    if dual.offset:
        w0 = descent[rows[0]] if len(rows) else descent[rises].max()
    violation = np.abs(descent - w0) * np.where(descent > w0, rises, falls)
    if not violation.any():
        return None
    return int(np.argmax(violation > 0 if stalled else violation))
