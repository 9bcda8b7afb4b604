"""A problem's dual in fractions:

minimise  1/2 x'Kx + 1/2 sum ridge_i x_i^2 - target.x,   lower <= x <= upper,   each group of x at its total

x is b, unless there is a tube. A row then has two variables, a >= 0 and -a* <= 0, whose sum is its b. A
width's inequality is taken as an equality. Some optimum meets it: alpha can shrink, or a and a* grow alike.
"""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from dualforms._core.rational import rational, rationals
from dualforms._core.resources import require
from dualforms._core.semidefinite import is_psd, on_zero_sums
from dualforms._core.types import Array, Indices
from dualforms.errors import InputError
from dualforms.exact.strengths import Reading, Strengths
from dualforms.exact.vector import Ratios
from dualforms.losses.base import Box
from dualforms.losses.piecewise import scale_bounds
from dualforms.problem import Problem
from dualforms.problem.offsets import TUBE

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


class Group(NamedTuple):
    """Variables with a total. Its multiplier is their offset."""

    members: Array
    total: Fraction


@dataclass(frozen=True, eq=False)
class RationalDual:
    """`K` is over the rows, and all else over the variables. `lam` gives the primal's units."""

    K: Ratios
    rows: Indices  # each variable's
    sides: Array  # the sign that a variable may have, or 0 for either
    target: Ratios
    ridge: Array  # of Fractions, whose denominators may have nothing in common
    lower: Bound
    upper: Bound
    groups: tuple[Group, ...]
    lam: Fraction

    @classmethod
    def of(cls, problem: Problem) -> RationalDual:
        _box(problem)  # its refusal is the cheaper
        return cls.on(problem, rational_gram(problem), rational)

    @classmethod
    def on(cls, problem: Problem, K: Ratios, read: Reading) -> RationalDual:
        """With this Gram matrix, and every float of the problem taken as `read` takes it."""
        box = _box(problem)
        rows = np.arange(problem.n)
        least = box.lower
        most = box.upper
        if box.epsilon or problem.offsets.width == TUBE:
            rows = np.tile(rows, 2)
            least = np.append(np.zeros(problem.n), least)
            most = np.append(most, np.zeros(problem.n))
        sides = (most > 0).astype(int) - (least < 0)
        targets = half_norms(K) if problem.ball else Ratios.of([*map(read, box.target.tolist())])
        target = targets[rows] - Ratios.of(sides) * read(box.epsilon)
        strengths = Strengths.of(problem, read)
        costs = strengths.costs[rows]
        ridge = np.array([read(box.curvature) / (cost or 1) for cost in costs], dtype=object)
        lower, upper = (Bound.of(scale_bounds(end, problem.costs[rows]), costs) for end in (least, most))
        members = (sides > 0, sides < 0) if problem.offsets.width else (np.ones(len(rows), dtype=bool),)
        groups = tuple(map(Group, members, strengths.totals))
        return cls(K, rows, sides, target, ridge, lower, upper, groups, strengths.lam)

    @property
    def n(self) -> int:
        """The number of variables."""
        return len(self.rows)

    @property
    def doubled(self) -> bool:
        return self.n > len(self.K.top)

    def room(self, x: Ratios) -> tuple[Array, Array]:
        """Which entries can rise, and which can fall."""
        return self.upper.side(x, -1) < 0, self.lower.side(x, 1) > 0

    def folded(self, x: Ratios) -> Ratios:
        """Each row's sum over its variables."""
        return Ratios(x.top.reshape(-1, len(self.K.top)).sum(axis=0), x.bottom)

    def block(self, i: Indices, j: Indices) -> Ratios:
        return self.K[np.ix_(self.rows[i], self.rows[j])]

    def product(self, x: Ratios) -> Ratios:
        """K x, for each variable."""
        b = self.folded(x)
        used = np.flatnonzero(b.top)
        return (self.K[:, used] @ b[used])[self.rows]

    def descent(self, x: Ratios, g: Ratios) -> Ratios:
        """Minus the gradient, given g = K x. At a free variable it equals the group's offset."""
        return self.target - g - Ratios.of(self.ridge) * x


def half_norms(K: Ratios) -> Ratios:
    """K(x, x) / 2, which is a ball's target."""
    return Ratios(np.diagonal(K.top), 2 * K.bottom)


def _box(problem: Problem) -> Box:
    box = problem.placed(0.0, 1.0).loss.box(problem.y)
    if not problem.penalty.kernelised:
        raise InputError(f"Exact answers need the l2 penalty, and this problem has another. {_INSTEAD}")
    if box is None or not np.isin(np.abs([box.lower, box.upper]), (0, 1, np.inf)).all():
        raise InputError(
            f"Exact answers are for the SVM, its relatives and ridge, not for the loss {problem.loss!r}. "
            + _INSTEAD
        )
    return box


class _Table(np.ndarray[Any, Any]):
    """Fractions whose matrix product runs in integers, which is a hundred times quicker."""

    def __matmul__(self, other: Any) -> Any:
        return (Ratios.of(self) @ Ratios.of(other)).fractions()


def _convert(values: Any) -> Any:
    exact = rationals(values)
    return exact.view(_Table) if isinstance(exact, np.ndarray) else exact


def rational_gram(problem: Problem) -> Ratios:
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
    balanced = problem.offsets.absorbs_constants
    if (not kernel.psd or kernel.assumed) and not is_psd(on_zero_sums(K.top) if balanced else K.top):
        raise InputError(
            "The Gram matrix, read as fractions, is not PSD, so the KKT conditions would prove nothing. "
            "Rounding does this to a singular matrix: pass the kernel and its data in place of the matrix, "
            "or add a little to the diagonal."
        )
    return K
