"""The built-in penalties in balls. A proof shares no arithmetic with the rest, so they are written again."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from flint import arb, fmpq

from dualforms._core.balls import ONE, ZERO, fraction
from dualforms._core.types import Array
from dualforms.penalties import L1, L2, ElasticNet, Penalty


class BallPenalty(NamedTuple):
    """l1 sum |w_j| + l2/2 |w|^2."""

    l1: fmpq
    l2: fmpq

    def value(self, w: Array) -> arb:
        absolute = sum(np.abs(w), ZERO) * self.l1 if self.l1 else ZERO
        return arb(absolute + sum(w * w, ZERO) * self.l2 / 2 if self.l2 else absolute)

    def weights(self, v: Array) -> Array:
        """The w whose slopes are v, where l2 is positive."""
        if not self.l1:
            return v
        return np.array([((x - self.l1).max(ZERO) + (x + self.l1).min(ZERO)) / self.l2 for x in v])

    def conjugate(self, v: Array) -> arb:
        """Where l2 is positive."""
        w = self.weights(v)
        return arb(sum(w * w, ZERO) * self.l2 / 2)

    def shrinkage(self, v: Array) -> fmpq:
        """A factor, at most 1, that takes every |v_j| to l1 or less, where the conjugate is zero."""
        if not all(x.is_finite() for x in v):
            return fmpq(0)
        return 1 / max([ONE, *(abs(x / self.l1).upper() for x in v)]).fmpq()


def ball_penalty(penalty: Penalty) -> BallPenalty | None:
    """None for any penalty but our own. A subclass may be another penalty."""
    if type(penalty) not in (L1, L2, ElasticNet):
        return None
    ratio = fraction(penalty.kink)
    return BallPenalty(ratio, 1 - ratio)
