"""A quick guess at each refit, for duals that are a quadratic on a box. The certificate judges it."""

from __future__ import annotations

import numpy as np

from dualforms._core.inputs import frozen
from dualforms._core.resources import budget
from dualforms._core.types import Array
from dualforms.gram import KernelGram
from dualforms.post.solution import Solution
from dualforms.problem import Problem
from dualforms.problem.box import BoxDual


def applies(problem: Problem) -> bool:
    """Whether the dual has no kink inside its box, and there is room for the whole matrix."""
    dual = BoxDual.of(problem) if problem.penalty == "l2" and not problem.gram.was_projected else None
    return dual is not None and not dual.epsilon and 32.0 * problem.n**2 <= budget()


class Unlearner:
    """Holds the inverse over the full fit's free rows, from which every refit starts."""

    def __init__(self, full: Solution) -> None:
        from dualforms.solvers._unlearn_native import join

        gram, dual, self.b = full.problem.gram, BoxDual.of(full.problem), full._candidate.b
        assert dual is not None
        # Asking for a kernel's `matrix` stores it, which makes each certificate quicker too.
        K = gram.matrix if isinstance(gram, KernelGram) else gram.block()
        self.H = frozen(np.ascontiguousarray(K + np.diag(dual.ridge) if dual.ridge.any() else K))
        self.dual, self.pull, self.w0 = dual, dual.target - self.H @ self.b, full._found.w0
        self.c = (float(np.median(np.diagonal(self.H))) or 1.0) * dual.offset
        free = np.flatnonzero(dual.free(self.b))
        size = min(gram.n, len(free) + 128)
        self.P, self.basis, self.m = np.zeros((size, size)), np.zeros(size, dtype=np.intp), 0
        for j in free.tolist():
            self.m += join(self.H, self.c, self.P, self.basis, self.m, j)

    def without(self, i: int) -> Array | None:
        """The coefficients b with row i left out, or None where rounding defeats the updates."""
        from dualforms.solvers._unlearn_native import unlearn

        b, dual = self.b.copy(), self.dual
        fit, inverse = (b, self.pull.copy(), float(self.w0)), (self.P.copy(), self.basis.copy(), self.m)
        done = unlearn(self.H, self.c, (dual.lower, dual.upper), fit, inverse, i, 1e-12 * dual.unit)
        if not done or not np.isfinite(b).all():
            return None
        # A remnant of rounding would pass for a free multiplier, and hide that w0 has an interval.
        for bound in (dual.lower, dual.upper):
            b = np.where(np.abs(b - bound) <= 1e-14 * np.abs(self.b).max(), bound, b)
        return b
