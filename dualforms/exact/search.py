"""From a floating-point answer to an exact one, by a primal active-set method in fractions.

A right guess of which multipliers are at their bounds costs one linear system. A wrong one costs a few more:
the point stays feasible and the objective never rises. Nothing here is trusted; `proof` checks the result.
"""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from dualforms._core.types import Array, Indices
from dualforms.errors import NotSeparableError, SolverError
from dualforms.exact import linear
from dualforms.exact.program import Program
from dualforms.exact.vector import Ratios


def start(program: Program, b: Array, lower: Array, upper: Array) -> Ratios:
    """A feasible point near the floats b, exactly at each bound that they are at."""
    x = np.array([Fraction(v) for v in np.clip(b, lower, upper)], dtype=object)
    for bound, reached, sign in ((program.lower, b <= lower, -1), (program.upper, b >= upper, 1)):
        ends = bound.value.fractions()
        x = np.where(bound.finite & (reached | (sign * x > sign * ends)), ends, x)
    excess = x.sum() if program.offset else 0
    # Moving towards zero is always feasible. Free rows go first, so that the others stay at their bounds.
    for i in np.lexsort((-np.abs(b), (b <= lower) | (b >= upper))):
        if x[i] * excess > 0:
            cut = min(x[i], excess, key=abs)
            x[i], excess = x[i] - cut, excess - cut
    return Ratios.of(x)


def optimum(program: Program, b: Ratios) -> Ratios:
    """An optimal b whose free rows are linearly independent, so a vertex where there are many."""
    rows = np.flatnonzero(np.logical_and(*program.room(b)))
    primes = linear.primes(program.n + 1)
    p, stalled = next(primes), False
    for _ in range(200 + 50 * program.n):
        basis = _basis(program, rows, p)
        flat = len(basis) < len(rows)
        step = _flat_step(program, b, basis, rows) if flat else _newton_step(program, b, rows)
        if step is None:
            p = next(primes)
        elif (block := _first_bound(program, b, step)) is not None and (flat or block[0] < 1):
            b, rows, stalled = (b + step * block[0]).reduced(), rows[rows != block[1]], block[0] == 0
        elif flat:
            raise NotSeparableError("In exact arithmetic no hard margin exists. Use a finite C.")
        else:
            b = (b + step).reduced()
            if (entering := _entering(program, b, rows, stalled)) is None:
                return b
            rows = np.append(rows, entering)
    raise SolverError("The exact search did not end, so nothing is proved. Use solution.certificate.")


def _basis(program: Program, rows: Indices, p: int) -> Indices:
    """As many of the rows as leave the objective strictly convex in their multipliers."""
    if program.ridge.any():
        return rows
    return rows[linear.independent(program.K.top[np.ix_(rows, rows)] + int(program.offset), p)]


def _solve(program: Program, rows: Indices, rhs: Ratios, total: Fraction) -> Ratios:
    """x on `rows` with (K + ridge) x + w0 = rhs and sum x = total, or with w0 = 0 if there is no offset."""
    m, K = len(rows), program.K
    if not m:
        return rhs.spread(rows, program.n)
    ridge = program.ridge[rows] * K.bottom
    scale = np.array([r.denominator for r in ridge], dtype=object)
    A = K.top[np.ix_(rows, rows)] * scale[:, None] + np.diag(ridge * scale // 1)
    rhs = rhs * Ratios(scale * K.bottom)
    if program.offset:
        A = np.vstack([np.column_stack([A, scale]), np.array([1] * m + [0], dtype=object)])
        rhs = rhs.spread(slice(m), m + 1) + Ratios.of(total).spread([m], m + 1)
    return linear.solve(A, rhs.reduced())[:m].spread(rows, program.n)


def _newton_step(program: Program, b: Ratios, rows: Indices) -> Ratios:
    """To the minimum over `rows`. It is found from the held rows alone, whose fractions are short."""
    held = (b - b[rows].spread(rows, program.n)).reduced()
    return held + _solve(program, rows, (program.target - program.product(held))[rows], -held.sum()) - b


def _flat_step(program: Program, b: Ratios, basis: Indices, rows: Indices) -> Ratios | None:
    """A move that leaves w alone and does not raise the objective. None if the prime hid some rank."""
    j = rows[~np.isin(rows, basis)][0]
    step = Ratios.of(1).spread([j], program.n) - _solve(program, basis, program.K[basis, j], Fraction(1))
    if program.product(step).top.any():
        return None
    gain = program.target.dot(step)
    return -step if gain < 0 or (gain == 0 and _first_bound(program, b, -step) is not None) else step


def _first_bound(program: Program, b: Ratios, step: Ratios) -> tuple[Fraction, int] | None:
    """How many steps take some row to its bound, and the first such row."""
    best: tuple[int, int, int] | None = None
    above, below = program.upper.value - b, program.lower.value - b
    for i in np.flatnonzero(step.top):
        bound, room = (program.upper, above) if step.top[i] > 0 else (program.lower, below)
        if bound.finite[i]:
            top, bottom = abs(room.top[i]), abs(step.top[i]) * room.bottom
            if best is None or top * best[1] < best[0] * bottom:
                best = top, bottom, int(i)
    return None if best is None else (Fraction(best[0] * step.bottom, best[1]), best[2])


def _entering(program: Program, b: Ratios, rows: Indices, stalled: bool) -> int | None:
    """The row pulled hardest from its bound or, so that ties cannot cycle, the first. None at the optimum."""
    if len(rows) == program.n:
        return None
    pull, (rises, falls) = program.pulls(b, program.product(b)).top, program.room(b)
    w0 = 0 if not program.offset else pull[rows[0]] if len(rows) else pull[rises].max()
    force = np.abs(pull - w0) * np.where(pull > w0, rises, falls)
    return int(np.argmax(force > 0 if stalled else force)) if force.any() else None
