"""The unpenalised part of a model, and the constraints on sums of b that are its dual.

Each group of multipliers has an offset of its own, which costs the primal its total times itself:

    groups  the dual has                     the primal has                    in
    none                                                                       offset=False
    one     sum b = 0                        w0                                SVM, ridge, logistic, SVR
    one     sum b = 1                        w0 = -rho                         one-class, SVDD
    two     sum b+ = t  and  sum b- = -t     w0 -+ rho,  or  w0 +- epsilon     nu-SVM, nu-SVR

Two groups are the multipliers above and below zero. Half the distance between their offsets is a `Width`.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dualforms._core.order import median
from dualforms._core.summation import exact_sum
from dualforms._core.types import EPS, Array

# A sum within this share of sum |b| of its total meets it, to the rounding of the sum itself.
BALANCED = 8 * EPS
# Where the answer sets the unit of f, it is at least this share of what f would be if no terms cancelled.
# So w = 0 has a unit too, of which the rounding of f is a negligible part.
LEAST_UNIT = 1e-4


class Width(NamedTuple):
    """A variable of the loss, at least 0. It is the multiplier of sign (sum |b| - budget) <= 0."""

    name: str
    sign: float
    constraint: str  # that inequality, as the textbook writes it


MARGIN = Width("rho", -1.0, "sum alpha >= nu")
TUBE = Width("epsilon", 1.0, "sum |alpha| <= C nu n")


@dataclass(frozen=True)
class Offsets:
    """What each group of b sums to."""

    totals: tuple[float, ...]
    width: Width | None = None

    @classmethod
    def sides(cls, budget: float, width: Width) -> Offsets:
        """Two groups, each with half of sum |b|."""
        return cls((budget / 2, -budget / 2), width)

    @property
    def total(self) -> float:
        """sum b."""
        return float(sum(self.totals))

    @property
    def budget(self) -> float:
        """sum |b| at an optimum, where the totals fix it."""
        return float(sum(map(abs, self.totals)))

    @property
    def absorbs_constants(self) -> bool:
        """Whether w0 can make up for a shift of the features or the targets, at no cost."""
        return bool(self.totals) and not self.total

    @property
    def anchored(self) -> bool:
        """Whether b = 0 is infeasible. The loss then has no scale of its own: the answer sets it."""
        return bool(self.total) or (self.width is not None and self.width.sign < 0)

    def least_unit(self, norms: Array) -> float:
        """For rows of these lengths in feature space."""
        lengths = norms[norms > 0]
        return LEAST_UNIT * self.budget * median(lengths) ** 2 if len(lengths) else 1.0

    def spare(self, b: Array) -> float:
        """By how much sum |b| meets the width's inequality. It is negative where b breaks it."""
        return 0.0 if self.width is None else self.width.sign * (self.budget - exact_sum(np.abs(b[b != 0])))

    def price(self, w0: float, width: float) -> float:
        """What the offsets add to the primal objective."""
        if self.width is not None:
            return self.width.sign * self.budget * width
        return self.total * w0 if self.total else 0.0


NO_OFFSET = Offsets(())
ONE_OFFSET = Offsets((0.0,))


def meets_total(b: Array, total: float) -> bool:
    return bool(abs(b.sum() - total) <= BALANCED * np.abs(b).sum())


def with_total(
    b: Array, total: float, lower: Array, upper: Array, free: Array, free_only: bool = False
) -> Array:
    """b with this sum, or as near to it as the bounds allow; b itself if it needs no change.

    The `free` entries share the excess, so that the active set stays as it is. If they lack the room, as
    few others as possible move, unless `free_only`. From b = 0 that gives a vertex: the first rows fill up.
    """
    if meets_total(b, total):
        return b
    excess = float(b.sum()) - total
    room = b - lower if excess > 0 else upper - b
    # Capped by |b_i|, so that a small multiplier keeps its sign and its digits.
    shares = np.minimum(room, np.abs(b)) * free
    if shares.sum() > abs(excess):
        return np.asarray(b - excess * shares / shares.sum())
    if free_only:
        return b
    # Those that would shrink go first, free before bound, so that the support grows only if it must.
    order = np.lexsort((~free, b * excess <= 0))
    room = np.minimum(room, abs(excess))[order]
    taken = np.empty(len(b))
    taken[order] = np.clip(abs(excess) - (np.cumsum(room) - room), 0, room)
    moved = np.clip(b - np.sign(excess) * taken, lower, upper)
    inside = (lower < moved) & (moved < upper) & (moved != 0)
    return with_total(moved, total, lower, upper, inside, free_only=True)  # for the running sum's rounding
