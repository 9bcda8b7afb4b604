"""A box dual as the solvers take it: one variable for each side of zero, where the sides are groups.

A row of nu-SVR may lie on either side of its tube, so it has two variables, a >= 0 and -a* <= 0, and its b
is their sum. A row of a classifier has one side only.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Protocol

import numpy as np

from dualforms._core.order import median
from dualforms._core.types import Array, Indices
from dualforms.gram import Gram
from dualforms.problem.box import BoxDual
from dualforms.problem.definition import Problem


class Products(Protocol):
    """What a solver of box duals asks of a Gram matrix."""

    @property
    def explicit(self) -> bool: ...
    @property
    def diagonal(self) -> Array: ...
    @property
    def norms(self) -> Array: ...
    def block(self, i: Indices, j: Indices) -> Array: ...
    def product(self, V: Array, i: Indices, j: Indices) -> Array: ...
    def root(self, rows: Indices, ridge: Array, constant: float) -> Array: ...
    def weights(self, b: Array) -> Array: ...
    def values(self, w: Array) -> Array: ...
    def moved(
        self, w: Array, g: Array, b: Array, rows: Indices, step: Array, among: Indices | None
    ) -> tuple[Array, Array]: ...


class Doubled:
    """A Gram matrix with row i again as row n + i. Each kernel value is still computed once."""

    def __init__(self, gram: Gram) -> None:
        self.gram = gram
        self.explicit = gram.explicit
        self.diagonal = np.tile(gram.diagonal, 2)
        self.norms = np.tile(gram.norms, 2)

    def _distinct(self, rows: Indices) -> tuple[Indices, Indices]:
        """The rows that these stand for, and where each is among them."""
        return np.unique(rows % self.gram.n, return_inverse=True)

    def block(self, i: Indices, j: Indices) -> Array:
        return self.gram.block(i % self.gram.n, j % self.gram.n)

    def product(self, V: Array, i: Indices, j: Indices) -> Array:
        rows, row_places = self._distinct(i)
        columns, column_places = self._distinct(j)
        summed = np.bincount(column_places, V, minlength=len(columns)).astype(float)
        return np.asarray(self.gram.product(summed, rows, columns)[row_places])

    def root(self, rows: Indices, ridge: Array, constant: float) -> Array:
        return self.gram.root(rows % self.gram.n, ridge, constant)

    def weights(self, b: Array) -> Array:
        return self.gram.weights(_folded(b))

    def values(self, w: Array) -> Array:
        return np.tile(self.gram.values(w), 2)

    def moved(
        self, w: Array, g: Array, b: Array, rows: Indices, step: Array, among: Indices | None
    ) -> tuple[Array, Array]:
        distinct, places = self._distinct(rows)
        watched = None if among is None else self._distinct(among)[0]
        w, g = self.gram.moved(w, g[: self.gram.n], _folded(b), distinct, np.bincount(places, step), watched)
        return w, np.tile(g, 2)


def _folded(b: Array) -> Array:
    return np.asarray(b.reshape(2, -1).sum(axis=0))


class Grouped:
    """`gram` and `dual` over the solvers' variables, with the way there from b, and back."""

    def __init__(self, problem: Problem) -> None:
        dual = BoxDual.of(problem)
        assert dual is not None
        offsets = problem.offsets
        self.doubled = offsets.width is not None and bool(((dual.lower < 0) & (dual.upper > 0)).any())
        self.gram: Products = Doubled(problem.gram) if self.doubled else problem.gram
        if self.doubled:
            dual = _by_sides(dual)
        if offsets.width is not None:
            dual = replace(dual, totals=offsets.totals, below=dual.lower < 0)
        self.dual = dual

    def variables(self, b: Array) -> Array:
        """A feasible start, for a b that is within its bounds."""
        if self.doubled:
            b = self._padded(b)
        return self.dual.balanced(b) if any(self.dual.totals) else b

    def multipliers(self, variables: Array) -> Array:
        return _folded(variables) if self.doubled else variables

    def _padded(self, b: Array) -> Array:
        """What b leaves of the budget goes to a and a* alike, on the rows least likely to give it back."""
        n = len(b)
        missing = self.dual.totals[0] - float(np.abs(b).sum()) / 2
        sides = np.concatenate([np.maximum(b, 0), np.minimum(b, 0)])
        if self.dual.is_balanced(sides) or missing <= 0:
            return sides
        targets = self.dual.target[:n]
        order = np.lexsort((-np.abs(targets - median(targets)), b == 0))
        room = (self.dual.upper[:n] - np.abs(b))[order]
        pad = np.empty(n)
        pad[order] = np.clip(missing - (np.cumsum(room) - room), 0, room)
        return np.asarray(np.clip(sides + np.concatenate([pad, -pad]), self.dual.lower, self.dual.upper))


def _by_sides(dual: BoxDual) -> BoxDual:
    """The tube's width is now in the two groups' offsets."""
    zeros = np.zeros(len(dual.target))
    return replace(
        dual,
        target=np.tile(dual.target, 2),
        lower=np.concatenate([zeros, dual.lower]),
        upper=np.concatenate([dual.upper, zeros]),
        ridge=np.tile(dual.ridge, 2),
        epsilon=0.0,
    )
