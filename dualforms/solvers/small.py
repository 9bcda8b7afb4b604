"""Box duals that are small enough to solve in one compiled call: one alone, or many on one kernel matrix."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from dualforms._core import jit, routing
from dualforms._core.resources import budget, in_parallel
from dualforms._core.simd import padded
from dualforms._core.types import Array, Indices
from dualforms.problem.box import BoxDual
from dualforms.solvers._small_native import OPTIMAL, Dual, Run, advance, solve_each

# One call solves problems with about this many rows in all. The clock and Ctrl-C are seen between calls.
ROWS_PER_CALL = 2000
# A batch of more rows than this, counted once for each problem, is never worth interpreting.
MOST_INTERPRETED = 4 * jit.FEW_ROWS
# The same, where it would first have to be compiled.
MOST_UNCACHED = 10 * jit.FEW_ROWS


def fits(n: int, most: int = routing.COMPILED_ROWS) -> bool:
    return n <= most and 32.0 * n * n <= budget()


def solved(
    dual: BoxDual, b: Array, g: Array, K: Array | Callable[[Indices], Array], stop: Callable[[], bool]
) -> tuple[Array, Array, bool]:
    """From a feasible b with values g = K b: a better b, its values, and whether it is optimal to rounding.

    K is the matrix, or a function that gives some of its rows.
    """
    n = len(b)
    gradient = np.zeros(padded(n))
    gradient[:n] = dual.target - g - dual.ridge * b
    held = np.empty((n, padded(n)))  # pages are claimed only as they are written
    run = Run(b.copy(), gradient, held, np.full(n, -1), np.empty(n, np.intp), np.zeros(3, np.intp))
    matrix = _read_only(np.empty((0, 0)) if callable(K) else K)
    arguments = (matrix, np.arange(n), _flat(dual), run)
    step = jit.when_repaid(advance, small=n <= jit.FEW_ROWS)
    while (status := step(*arguments)) > 0 and callable(K) and not stop():
        wanted = run.wanted[:status]
        slots = run.slot[wanted]
        held[slots[0] : slots[-1] + 1, :n] = K(wanted)
        held[slots[0] : slots[-1] + 1, n:] = 0
        held[slots, wanted] += dual.ridge[wanted]
    return run.b, dual.target - gradient[:n] - dual.ridge * run.b, status == OPTIMAL


def solved_together(
    dual: BoxDual, K: Array, rows: Indices, sizes: Indices, stop: Callable[[], bool]
) -> tuple[Array, Array]:
    """b for each column of the dual's arrays, from zero, and whether it is optimal to rounding.

    Problem p is on the first `sizes[p]` of `rows[:, p]` of K. Those that `stop` cuts off stay at zero.
    """
    rows = np.array(rows.T, dtype=np.intp, order="C")
    sizes = np.array(sizes, dtype=np.intp)
    count, width = rows.shape
    b = np.zeros(rows.shape)
    done = np.zeros(count, dtype=bool)
    whole = _flat(dual)
    target = np.array(dual.target.T, dtype=float, order="C")
    units = np.ravel(dual.unit) * np.ones(count)
    small = len(K) <= jit.FEW_ROWS and rows.size <= (MOST_INTERPRETED if jit.has_cache() else MOST_UNCACHED)
    matrix = _read_only(K)

    def work(first: int, last: int) -> None:
        if stop():
            return
        own = slice(first, last)
        flat = slice(first * width, last * width)
        part = whole._replace(
            lower=whole.lower[flat], upper=whole.upper[flat], ridge=whole.ridge[flat], group=whole.group[flat]
        )
        solve = jit.when_repaid(solve_each, small)
        solve(matrix, rows[own], sizes[own], target[own], part, units[own], b[own].ravel(), done[own])

    in_parallel(work, count, max(1, ROWS_PER_CALL // width))
    return b.T, done


def _flat(dual: BoxDual) -> Dual:
    """With fresh arrays of one type, so that one compiled version serves every caller."""
    lower, upper, ridge = (x.astype(float).ravel("F") for x in (dual.lower, dual.upper, dual.ridge))
    below = dual.below
    group = np.zeros(len(lower), np.intp) if below is None else below.astype(np.intp)
    groups = int(dual.offset) if below is None else 2
    return Dual(lower, upper, ridge, group, groups, float(dual.epsilon), float(np.max(dual.unit)))


def _read_only(K: Array) -> Array:
    view = np.ascontiguousarray(K).view()
    view.flags.writeable = False
    return view
