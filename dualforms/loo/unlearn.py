"""A quick guess at each refit, for duals that are a quadratic on a box. The certificate judges it."""

from __future__ import annotations

import numpy as np

from dualforms._core import jit
from dualforms._core.inputs import frozen
from dualforms._core.resources import budget
from dualforms._core.types import Array
from dualforms.gram import KernelGram
from dualforms.post.solution import Solution
from dualforms.problem import Problem
from dualforms.problem.box import BoxDual
from dualforms.solvers._unlearn_native import join, unlearn

# The inverse has room for this many rows to join the free ones. A refit that needs more is solved instead.
SPARE_ROWS = 128
# A rate or a KKT violation below this, in the loss's unit, is rounding.
NOISE = 1e-12
# A multiplier this near a bound, relative to the largest, is put on it.
REMNANT = 1e-14


def applies(problem: Problem) -> bool:
    """Whether the dual has no kink inside its box, sum b is 0 or free, and the whole matrix fits."""
    if problem.nu is not None:
        return False
    dual = BoxDual.of(problem) if problem.penalty.kernelised and not problem.gram.was_projected else None
    return dual is not None and not dual.epsilon and 32.0 * problem.n**2 <= budget()


class Unlearner:
    """Holds the inverse over the full fit's free rows, from which every refit starts."""

    def __init__(self, full: Solution) -> None:
        gram = full.problem.gram
        dual = BoxDual.of(full.problem)
        assert dual is not None
        # Asking for a kernel's `matrix` stores it, which makes each certificate quicker too.
        K = gram.matrix if isinstance(gram, KernelGram) else gram.block()
        self.H = frozen(np.ascontiguousarray(K + np.diag(dual.ridge) if dual.ridge.any() else K))
        self.dual = dual
        self.b = full._candidate.b
        self.gradient = dual.target - self.H @ self.b
        self.w0 = full._found.w0
        # The names from here on are those of the compiled code.
        self.c = (float(np.median(np.diagonal(self.H))) or 1.0) if dual.offset else 0.0
        free = np.flatnonzero(dual.free(self.b))
        size = min(gram.n, len(free) + SPARE_ROWS)
        self.P = np.zeros((size, size))
        self.basis = np.zeros(size, dtype=np.intp)
        self.m = 0
        self.small = gram.n <= jit.FEW_ROWS
        for j in free.tolist():
            self.m += jit.when_repaid(join, self.small)(self.H, self.c, self.P, self.basis, self.m, j)

    def without(self, i: int) -> Array | None:
        """The coefficients b with row i left out, or None where rounding defeats the updates."""
        dual = self.dual
        b = self.b.copy()
        fit = (b, self.gradient.copy(), float(self.w0))
        inverse = (self.P.copy(), self.basis.copy(), self.m)
        run = jit.when_repaid(unlearn, self.small)
        done = run(self.H, self.c, (dual.lower, dual.upper), fit, inverse, i, NOISE * dual.unit)
        if not done or not np.isfinite(b).all():
            return None
        # A remnant of rounding would pass for a free multiplier, and hide that w0 has an interval.
        for bound in (dual.lower, dual.upper):
            b = np.where(np.abs(b - bound) <= REMNANT * np.abs(self.b).max(), bound, b)
        return b
