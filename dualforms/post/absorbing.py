"""Whether what is left of stationarity, on explicit features, is too little to move f.

At large C the last digits of b leave a residual far beyond w. It is harmless where the free multipliers
could take it up, and fatal in any other direction, so its size alone says nothing.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from dualforms._core.inputs import dense, is_sparse
from dualforms._core.summation import exact_sum
from dualforms._core.types import Array, Indices
from dualforms.gram import FeatureGram
from dualforms.post.scales import Scales

# The most multiplications to spend on the least-squares fit of the free multipliers: about a second.
MOST_FITTED = 1e10
# Each round of refinement gains about the digits that the fit's conditioning leaves.
REFINEMENTS = 3
# The rows that are looked at first, to see whether a weight moves f.
FIRST_ROWS = 64


class Limits(NamedTuple):
    drift: Array  # how far the residual may move each f_i
    length: float  # how long it may be
    slack: float  # the residual in Phi_j'b that is harmless anyway, as a share of the penalty's slope


def absorbed(
    scales: Scales, b: Array, room: Array, limits: Limits, groups: list[tuple[Array, float]]
) -> bool:
    """Whether moving each b_i by at most `room`, with each group at its total, leaves a harmless residual."""
    gram = scales.gram
    assert isinstance(gram, FeatureGram)
    test = _Stationarity(scales, gram, limits)
    v, error, _ = gram.sums(b, fine=False, transposed=True)
    if test.passes(v, error):
        return True
    v, error, _ = gram.sums(b, fine=True, transposed=True)
    if test.passes(v, error):
        return True
    room = np.minimum(room, np.abs(b).max())
    rows = np.flatnonzero(room > 0)
    weights = test.weights(v)
    columns = np.flatnonzero(weights)
    if not len(rows) or (len(rows) + len(columns)) * len(columns) ** 2 > MOST_FITTED:
        return False
    fit = _Fit(scales, rows, room[rows], columns, weights[columns], [members[rows] for members, _ in groups])
    moved = np.zeros(gram.n)
    for _ in range(REFINEMENTS):
        step = np.zeros(gram.n)
        missing = [-exact_sum(np.concatenate([b[own], moved[own], [-total]])) for own, total in groups]
        step[rows] = fit.step(test.residual(v)[columns], missing)
        moved += step
        if not (np.abs(moved) <= room).all():
            return False
        change, more, _ = gram.sums(step, fine=True, transposed=True)
        v = v + change
        error = error + more
        if test.passes(v, error):
            return True
    return False


class _Stationarity:
    """The answer is the exact optimum with a linear term, the residual, added to the penalty.

    An entry within `slack` only charges its |w_j| at a slightly other rate. The rest move w by at most
    their length over the penalty's convexity, and that must be too little to move f.
    """

    def __init__(self, scales: Scales, gram: FeatureGram, limits: Limits) -> None:
        w = scales.found.w
        penalty = scales.problem.penalty
        self.gram = gram
        self.limits = limits
        self.convexity = penalty.convexity
        signs = np.sign(w)
        if penalty.kink:
            # An interior-point answer has no zeros. Weights that together cannot move f count as such.
            signs[self._negligible(w)] = 0
        # The penalty's slopes at w_j are an interval, which is a point unless w_j is at the kink.
        self.middle = penalty.smooth_slope(w) + penalty.kink * signs
        self.reach = penalty.kink * (signs == 0)
        rates = penalty.kink if self.convexity else np.maximum(np.abs(self.middle), penalty.kink)
        self.slack = limits.slack * rates

    def residual(self, v: Array) -> Array:
        return np.asarray(np.clip(v, self.middle - self.reach, self.middle + self.reach) - v)

    def passes(self, v: Array, error: Array) -> bool:
        left = ~(np.abs(v - self.middle) - self.reach + error <= self.slack)
        if not (left.any() and self.convexity):
            return not left.any()
        move = self.residual(v) * left / self.convexity
        error = error * left / self.convexity
        moved = np.abs(self.gram.values(move)) + self.gram.sums(error, False, False)[2]
        short = np.linalg.norm(np.abs(move) + error) <= self.limits.length
        return bool(short and (moved <= self.limits.drift).all())

    def weights(self, v: Array) -> Array:
        """For each feature, the inverse of the residual that would be harmless, or 0 if it has none."""
        weights = np.zeros(len(v))
        held = np.flatnonzero(np.abs(v - self.middle) >= self.reach)
        with np.errstate(divide="ignore"):
            harmless = self.convexity / np.maximum(self._effects(held), 1 / self.limits.length)
            weights[held] = 1 / np.fmax(harmless, np.broadcast_to(self.slack, len(v))[held])
        return weights

    def _negligible(self, w: Array) -> Indices:
        chosen = np.flatnonzero(w)
        # A few rows show most weights to matter, which spares a pass over their columns.
        small = chosen
        for rows in (slice(FIRST_ROWS), slice(None)):
            small = small[np.abs(w[small]) * self._effects(small, rows) * len(chosen) <= 1]
        return small

    def _effects(self, columns: Indices, rows: slice = slice(None)) -> Array:
        """The most that a unit of each of these weights moves any f_i, in that row's `drift`."""
        if not len(columns):
            return np.zeros(0)
        inverse = 1 / np.maximum(self.limits.drift[rows], np.finfo(float).tiny ** 0.25)[:, None]
        Phi = abs(self.gram.Phi[rows][:, columns])
        return dense((Phi.multiply(inverse) if is_sparse(Phi) else Phi * inverse).max(axis=0)).ravel()


class _Fit:
    """The least move of some multipliers, in units of their room, that takes up most of a residual."""

    def __init__(
        self,
        scales: Scales,
        rows: Indices,
        room: Array,
        columns: Indices,
        weights: Array,
        groups: list[Array],
    ) -> None:
        Z = dense(scales.gram.coordinates[rows][:, columns]) * weights
        # An imbalance weighs as much as the largest residual that it could leave.
        heavy = np.abs(Z).max(initial=0) + 1 / room.min()
        weights = np.append(weights, np.full(len(groups), heavy))
        Z = np.column_stack([Z, *(heavy * members for members in groups)])
        # The identity leaves alone those directions in which the residual is harmless already.
        Q, self.R = np.linalg.qr(np.vstack([Z * room[:, None], np.eye(len(weights))]))
        self.moves = Q[: len(rows)] * room[:, None]
        self.weights = weights

    def step(self, residual: Array, missing: list[float]) -> Array:
        from scipy.linalg import solve_triangular

        wanted = self.weights * np.append(residual, missing)
        return np.asarray(self.moves @ solve_triangular(self.R, wanted, trans="T", check_finite=False))
