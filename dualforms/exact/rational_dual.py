"""A problem's dual in fractions:

minimise  1/2 b'Kb + 1/2 sum ridge_i b_i^2 - target.b,   lower <= b <= upper,   sum b = 0
"""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from dualforms._core.rational import rational, rationals
from dualforms._core.resources import require
from dualforms._core.semidefinite import is_psd, on_zero_sums
from dualforms._core.types import Array
from dualforms.errors import InputError
from dualforms.exact.vector import Ratios
from dualforms.losses.base import Box
from dualforms.problem import Problem
from dualforms.problem.feasible import dual_bounds

_INSTEAD = "solution.prove() bounds the optimum by ball arithmetic."


@dataclass(frozen=True, eq=False)
class Bound:
    """One side of the box. `value` is zero where the bound is infinite."""

    value: Ratios
    finite: Array

    @classmethod
    def of(cls, ends: Array, costs: Array) -> Bound:
        """From the bounds in floats, each of which is infinite, zero, or a cost of either sign."""
        finite = np.isfinite(ends)
        return cls(Ratios.of(costs * rationals(np.where(finite, np.sign(ends), 0))), finite)

    def side(self, b: Ratios, infinite: int) -> Array:
        """The sign of b - bound, which is `infinite` where there is no bound."""
        return np.where(self.finite, (b - self.value).signs, infinite)


@dataclass(frozen=True, eq=False)
class RationalDual:
    """The dual's data. `lam` turns its optimum into the primal's units."""

    K: Ratios
    target: Ratios
    ridge: Array  # of Fractions, whose denominators may have nothing in common
    lower: Bound
    upper: Bound
    offset: bool
    lam: Fraction

    @classmethod
    def of(cls, problem: Problem) -> RationalDual:
        box = _box(problem)
        K = _gram(problem)
        lam = rational(problem.lam)
        C = rational(problem.C) if problem.uses_C and not problem.hard_margin else 1 / lam
        costs = C * rationals(problem.sample_weight)
        ridge = np.array([rational(box.curvature) / (cost or 1) for cost in costs], dtype=object)
        lower, upper = (Bound.of(end, costs) for end in dual_bounds(problem))
        return cls(K, Ratios.of(rationals(box.target)), ridge, lower, upper, problem.offset, lam)

    @property
    def n(self) -> int:
        return len(self.ridge)

    def room(self, b: Ratios) -> tuple[Array, Array]:
        """Which entries can rise, and which can fall."""
        return self.upper.side(b, -1) < 0, self.lower.side(b, 1) > 0

    def product(self, b: Ratios) -> Ratios:
        """K b."""
        used = np.flatnonzero(b.top)
        return self.K[:, used] @ b[used]

    def descent(self, b: Ratios, g: Ratios) -> Ratios:
        """Minus the gradient, given g = K b. It equals w0 in each row whose multiplier is free."""
        return self.target - g - Ratios.of(self.ridge) * b


def _box(problem: Problem) -> Box:
    box = problem.loss.box(problem.y)
    if not problem.penalty.kernelised:
        raise InputError(f"Exact answers need the l2 penalty, and this problem has another. {_INSTEAD}")
    if problem.nu is not None:
        raise InputError(f"Exact answers do not cover {problem.method}. Use solution.certificate.")
    if box is None or box.epsilon or not np.isin(np.abs([box.lower, box.upper]), (0, 1, np.inf)).all():
        raise InputError(
            f"Exact answers are for the SVM and ridge, not for the loss {problem.loss!r}. {_INSTEAD}"
        )
    return box


class _Table(np.ndarray[Any, Any]):
    """Fractions whose matrix product runs in integers, which is a hundred times quicker."""

    def __matmul__(self, other: Any) -> Any:
        return (Ratios.of(self) @ Ratios.of(other)).fractions()


def _convert(values: Any) -> Any:
    exact = rationals(values)
    return exact.view(_Table) if isinstance(exact, np.ndarray) else exact


def _gram(problem: Problem) -> Ratios:
    kernel = problem.kernel
    if problem.gram.was_projected:
        raise InputError(f"The Gram matrix is indefinite, and its projection is not rational. {_INSTEAD}")
    require(400.0 * problem.n**2, f"The Gram matrix of {problem.n:,} rows in fractions", "Use fewer rows")
    entries = kernel.finer(problem.X, _convert)
    if entries is None:
        raise InputError(
            f"Exact answers need a rational Gram matrix, which the kernel {kernel!r} does not give. Use a "
            f"linear, polynomial, subsequence or precomputed kernel. {_INSTEAD}"
        )
    K = Ratios.of(entries)
    if (not kernel.psd or kernel.assumed) and not is_psd(on_zero_sums(K.top) if problem.offset else K.top):
        raise InputError(
            "The Gram matrix, read as fractions, is not PSD, so the KKT conditions would prove nothing. "
            "Rounding does this to a singular matrix: pass the kernel and its data in place of the matrix, "
            "or add a little to the diagonal."
        )
    return K
