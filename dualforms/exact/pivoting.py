"""From a floating-point answer to an exact one, by a primal active-set method in fractions.

A right guess of which multipliers are at their bounds costs one linear system. A wrong one costs a few more:
the point stays feasible and the objective never rises. Nothing here is trusted; `optimum` checks the result.
"""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from dualforms._core.types import Array, Indices
from dualforms.errors import NotSeparableError, SolverError
from dualforms.exact import linear
from dualforms.exact.rational_dual import Bound, RationalDual
from dualforms.exact.vector import Ratios

# Far more steps than any search has needed. Only a cycle would use them up.
STEPS_PER_ROW = 50
SPARE_STEPS = 200
# A guess this near a bound or a total, as a share of it, missed only because that was rounded.
ROUNDED = Fraction(1, 10**14)


class _Stop(NamedTuple):
    """How many steps take some row to its bound, and the first such row."""

    steps: Fraction
    row: int


def start(dual: RationalDual, b: Array) -> Ratios:
    """A feasible point near the floats b, exactly at each bound that they are at."""
    guess = np.array([*map(Fraction, b[dual.rows].tolist())], dtype=object)
    x = _held(_held(guess, dual.lower, -1), dual.upper, 1)
    if dual.doubled and len(dual.groups) == 2:
        _pad(dual, x)
    at_bound = ~np.logical_and(*dual.room(Ratios.of(x)))
    # Free variables go first, so that the others stay at their bounds.
    order = np.lexsort((-np.abs(b[dual.rows]), at_bound))
    for members, total in dual.groups:
        _move_to(dual, x, order[members[order]], total)
    return Ratios.of(x)


def _held(x: Array, bound: Bound, side: int) -> Array:
    ends = bound.value.fractions()
    return np.where(bound.finite & (side * x >= side * ends * (1 - ROUNDED)), ends, x)


def _pad(dual: RationalDual, x: Array) -> None:
    """What a closed tube leaves of its budget goes to a and a* alike, which changes no b."""
    above, below = x.reshape(2, -1)
    total = dual.groups[0].total
    missing = total - max(above.sum(), -below.sum())
    if missing <= ROUNDED * total:
        return
    room = dual.upper.value.fractions()[: len(above)] - above + below
    for i in np.argsort(above == below, kind="stable"):
        pad = min(room[i], missing)
        above[i] += pad
        below[i] -= pad
        missing -= pad


def _move_to(dual: RationalDual, x: Array, order: Indices, total: Fraction) -> None:
    """Give these entries the total, one at a time. A total of 0 needs no entry to pass zero."""
    excess = x[order].sum() - total
    ends = (dual.lower if excess > 0 else dual.upper) if total else None
    for i in order:
        if ends is None:
            room = x[i] if x[i] * excess > 0 else 0
        else:
            room = x[i] - ends.value.at(i) if ends.finite[i] else excess
        cut = min(room, excess, key=abs)
        x[i] -= cut
        excess -= cut


def optimum(dual: RationalDual, b: Ratios) -> Ratios:
    """An optimum whose free variables, `rows`, are linearly independent: a vertex, where there are many."""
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
        elif flat and not dual.target.dot(step):  # a line of equally good points: take its zero
            j = rows[~np.isin(rows, basis)][0]
            b = (b - step * (b.at(j) / step.at(j))).reduced()
            rows = rows[rows != j]
        elif flat:
            raise NotSeparableError("In exact arithmetic no model is free of loss. Use a finite C.")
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
    if not dual.groups:
        return rows[linear.independent(dual.block(rows, rows).top, p)]
    # The first of each group balances the others, so that K is needed only on their differences from it.
    leaders = rows.copy()
    for members, _ in dual.groups:
        leaders[members[rows]] = rows[np.argmax(members[rows])]
    led = rows[rows != leaders]
    by = leaders[rows != leaders]
    K = dual.block(led, led) - dual.block(led, by) - dual.block(by, led) + dual.block(by, by)
    return np.append(np.unique(leaders), led[linear.independent(K.top, p)])


def _solve(dual: RationalDual, rows: Indices, rhs: Ratios, sums: Ratios) -> Ratios:
    """x on `rows` with (K + ridge) x + offsets = rhs, whose sum over each group is that of `sums`."""
    m = len(rows)
    if not m:
        return rhs.spread(rows, dual.n)
    K = dual.block(rows, rows)
    ridge = dual.ridge[rows] * K.bottom
    scale = np.array([r.denominator for r in ridge], dtype=object)
    A = K.top * scale[:, None] + np.diag(ridge * scale // 1)
    rhs = rhs * Ratios(scale * K.bottom)
    if groups := [members for members, _ in dual.groups if members[rows].any()]:
        size = m + len(groups)
        E = np.array(groups)[:, rows].astype(int).astype(object)
        A = np.block([[A, (E * scale).T], [E, np.zeros((len(groups),) * 2, dtype=object)]])
        totals = Ratios.of([sums[members].sum() for members in groups])
        rhs = rhs.spread(slice(m), size) + totals.spread(slice(m, size), size)
    return linear.solve(A, rhs.reduced())[:m].spread(rows, dual.n)


def _newton_step(dual: RationalDual, b: Ratios, rows: Indices) -> Ratios:
    """To the minimum over `rows`. It is found from the held rows alone, whose fractions are short."""
    free = b[rows].spread(rows, dual.n)
    held = (b - free).reduced()
    rhs = (dual.target - dual.product(held))[rows]
    return _solve(dual, rows, rhs, free) - free


def _flat_step(dual: RationalDual, b: Ratios, basis: Indices, rows: Indices) -> Ratios | None:
    """A move that leaves w alone and does not raise the objective. None if the prime hid some rank."""
    j = rows[~np.isin(rows, basis)][:1]
    own = Ratios.of(1).spread(j, dual.n)
    step = own - _solve(dual, basis, dual.block(basis, j)[:, 0], own)
    moved = dual.product(step).top
    if (moved != (moved[0] if dual.groups else 0)).any():  # w0 makes up for a constant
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
    w0 = np.zeros(dual.n, dtype=object)
    for members, _ in dual.groups:
        if len(free := rows[members[rows]]):
            w0[members] = descent[free[0]]
        else:  # if none can rise, the group has no other way to reach its total
            w0[members] = max(descent[members & rises], default=descent[members].min())
    violation = np.abs(descent - w0) * np.where(descent > w0, rises, falls)
    if not violation.any():
        return None
    return int(np.argmax(violation > 0 if stalled else violation))
