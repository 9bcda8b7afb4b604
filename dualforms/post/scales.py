"""The sizes against which an answer's errors are measured.

None is the whole objective, which may be mostly loss that no model could avoid. None grows when a constant
is added to the loss, when a row at its bound moves further out, or when contradictory rows get heavier.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dualforms._core.stacked import Each, dot, everywhere, greater, largest, lesser, median
from dualforms._core.summation import summation
from dualforms._core.types import EPS, Array
from dualforms.gram import Gram
from dualforms.post.bounds import Bounds
from dualforms.post.terms import dual_terms
from dualforms.problem import Problem
from dualforms.problem.feasible import dual_bounds
from dualforms.problem.repeats import first_copies

# A constraint within this is met "to rounding", and rounding in f past this many units is no excuse.
ROUNDING = 1e-9
# A polish leaves the rows on one margin within this many units of each other, and this many roundings.
TIED = 1e-11
POLISH_DIGITS = 16
# How many times its own last digit an f may be off, and still be right "to rounding".
LAST_DIGITS = 16
# A row's loss counts towards the objective up to this many units or spreads from where it would vanish.
REACH = 4


@dataclass(frozen=True, eq=False)
class Scales:
    """For the dual point b and the primal point of `found`. Arrays have an entry for every row."""

    problem: Problem
    gram: Gram
    b: Array
    found: Bounds

    @classmethod
    def of(cls, problem: Problem, gram: Gram, b: Array, found: Bounds) -> Scales:
        """With the answer's own margin or tube in the problem's loss."""
        scales = cls(problem.placed(found.placement.width, found.placement.unit), gram, b, found)
        if found.zero_size and scales.spread:  # a model that decides anything has an optimum other than 0
            return replace(scales, found=replace(found, zero_size=0.0))
        return scales

    @cached_property
    def used(self) -> Array:
        """Which rows have any weight."""
        return self.problem.costs > 0

    @cached_property
    def unit(self) -> float:
        """The loss's own measure of f: the margin, or a robust spread of the targets."""
        return self.problem.unit

    @cached_property
    def deviations(self) -> Array:
        """|f_i - median f|. For a ball, what decides is f less K(x, x) / 2."""
        f = self.found.f - self.problem.y if self.problem.ball else self.found.f
        return np.asarray(np.abs(f - median(f, self.used)))

    @cached_property
    def spread(self) -> Each:
        """The robust spread of f, which is 0 where f is constant to rounding."""
        deviations = self.deviations
        # A polish parts the rows on one margin by a few roundings of the terms that cancel in their f.
        one = EPS * median(self.gram.norms, self.used) * self.gross_length
        if not self.problem.penalty.kernelised:  # w is no sum over the rows
            one = median(self.rounding, self.used)
        tied = lesser(
            lesser(TIED * self.unit, ROUNDING * largest(deviations, self.used)), POLISH_DIGITS * one
        )
        return median(deviations, self.used & (deviations > np.maximum(self.rounding, tied)))

    @cached_property
    def rounding(self) -> Array:
        """An error in f that is only the last digits of w and w0, or of the b that w is made from."""
        most = ROUNDING * self.unit + 2 * LAST_DIGITS * EPS * np.abs(self.found.f)
        return np.asarray(
            np.minimum(LAST_DIGITS * self.found.last_digit, most)
            + self._cancellation()
            + self.problem.target_error
        )

    def _cancellation(self) -> Array:
        """Where w = 0, f has no digits of its own to go by, and is what is left of terms that cancel."""
        eps = greater(LAST_DIGITS, summation(self.problem.n)) * EPS
        norms = self.gram.norms
        # w0 passes the support vectors' errors on to every row.
        passed_on = largest(norms, self.b != 0, initial=0) if self.problem.offset else 0.0
        whole = np.minimum(eps * (norms + passed_on) * self.gross_length, TIED * self.unit)
        constant = self.problem.penalty.kernelised and everywhere(self.deviations <= whole, self.used)
        # An f that does vary gains nothing from heavy rows, nor from small features.
        varying = eps * np.minimum(norms * self.gross_length, 2 * self.unit)
        return np.asarray(np.where(constant, whole, varying))

    @cached_property
    def gross_length(self) -> Each:
        """sum |b_i| |phi_i|, the length of Phi'b if nothing cancelled."""
        return dot(np.abs(self.b), self.gram.norms)

    @cached_property
    def net(self) -> Array:
        """The multipliers' sizes, less what cancels between contradictory copies of a row."""
        problem = self.problem
        b = self.b
        group = first_copies(problem.X)
        lower, upper = dual_bounds(problem)
        # On a curved piece of the loss such a pair holds f in place, so it is part of the model.
        curved = (lower < b) & (b < upper) & problem.loss.smooth
        cancelling = np.where(curved, 0.0, b)
        rising = np.bincount(group, np.maximum(cancelling, 0))[group]
        falling = np.bincount(group, np.maximum(-cancelling, 0))[group]
        own_side = np.where(b > 0, rising, falling)
        cancelled = np.minimum(rising, falling) / np.where(own_side > 0, own_side, 1.0)
        return np.asarray(np.abs(b) - np.abs(cancelling) * cancelled)

    @cached_property
    def multiplier(self) -> float:
        """The largest net multiplier. Where all cancel, one that would move f by a unit stands in."""
        length = median(self.gram.diagonal, self.used)
        moving = self.unit / length if length > 0 else np.inf
        return max(float(self.net.max()), min(moving, float(np.abs(self.b).max()))) or 1.0

    @cached_property
    def objective(self) -> float:
        """The part of the objective that the model decides. On ordinary data it is the whole."""
        size = np.abs(self.b)
        # What a row loses beyond its least, as far as a move of f that is within reach could change that.
        losses = self.found.losses - dual_terms(self.problem, np.zeros(len(size)))
        reach = REACH * max(self.unit, self.spread)
        losses = np.clip(np.nan_to_num(losses), 0, size * reach)
        own = float(losses @ np.divide(self.net, size, out=np.zeros(len(size)), where=size > 0))
        # However heavy they are, contradictory rows together count as at most one ordinary row.
        return self.found.penalty + own + min(float(losses.sum()) - own, self.multiplier * self.unit)
