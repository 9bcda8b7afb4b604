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


class Limits(NamedTuple):
    drift: Array  # how far the residual w - Phi'b may move each f_i
    length: float  # how long it may be
    slack: float  # under the l1 penalty, the residual allowed in each Phi_j'b


def absorbed(scales: Scales, b: Array, room: Array, limits: Limits) -> bool:
    """Whether moving each b_i by at most `room` leaves a residual within the limits."""
    gram = scales.gram
    assert isinstance(gram, FeatureGram)
    test = (_L1Test if scales.problem.penalty == "l1" else _L2Test)(scales, gram, limits)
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
    fit = _Fit(scales, rows, room[rows], columns, weights[columns])
    moved = np.zeros(gram.n)
    for _ in range(REFINEMENTS):
        step = np.zeros(gram.n)
        step[rows] = fit.step(test.residual(v)[columns], -exact_sum(np.append(b, moved)))
        moved += step
        if not (np.abs(moved) <= room).all():
            return False
        change, more, _ = gram.sums(step, fine=True, transposed=True)
        v = v + change
        error = error + more
        if test.passes(v, error):
            return True
    return False


class _L2Test:
    """The answer is the exact optimum with a linear term, w - Phi'b, added to the penalty."""

    def __init__(self, scales: Scales, gram: FeatureGram, limits: Limits) -> None:
        self.w = scales.found.w
        self.gram = gram
        self.drift, self.length, self.slack = limits

    def residual(self, v: Array) -> Array:
        return np.asarray(self.w - v)

    def passes(self, v: Array, error: Array) -> bool:
        residual = self.residual(v)
        moved = np.abs(self.gram.values(residual)) + self.gram.sums(error, False, False)[2]
        return bool((moved <= self.drift).all() and np.linalg.norm(np.abs(residual) + error) <= self.length)

    def weights(self, v: Array) -> Array:
        """For each feature, the inverse of the residual that would be harmless."""
        return np.maximum(self.effects(), 1 / self.length)

    def effects(self) -> Array:
        """The most that a unit of each weight moves any f_i, in that row's `drift`."""
        inverse = 1 / np.maximum(self.drift, np.finfo(float).tiny ** 0.25)[:, None]
        Phi = abs(self.gram.Phi)
        return dense((Phi.multiply(inverse) if is_sparse(Phi) else Phi * inverse).max(axis=0)).ravel()


class _L1Test(_L2Test):
    """The answer is the exact optimum with each |w_j| charged at a slightly other rate."""

    def __init__(self, scales: Scales, gram: FeatureGram, limits: Limits) -> None:
        super().__init__(scales, gram, limits)
        # An interior-point answer has no zeros. Weights that together cannot move f count as such.
        self.signs = np.sign(self.w) * (np.abs(self.w) * self.effects() * np.count_nonzero(self.w) > 1)

    def residual(self, v: Array) -> Array:
        return np.asarray(np.where(self.signs != 0, self.signs, np.clip(v, -1, 1)) - v)

    def passes(self, v: Array, error: Array) -> bool:
        off = np.where(self.signs != 0, np.abs(self.signs - v), np.abs(v) - 1)
        return bool((off + error <= self.slack).all())

    def weights(self, v: Array) -> Array:
        return np.asarray(((self.signs != 0) | (np.abs(v) > 1)) / self.slack)


class _Fit:
    """The least move of some multipliers, in units of their room, that takes up most of a residual."""

    def __init__(self, scales: Scales, rows: Indices, room: Array, columns: Indices, weights: Array) -> None:
        Z = dense(scales.gram.coordinates[rows][:, columns]) * weights
        if scales.problem.offset:
            # An imbalance weighs as much as the largest residual that it could leave.
            weights = np.append(weights, np.abs(Z).max(initial=0) + 1 / room.min())
            Z = np.column_stack([Z, np.full(len(rows), weights[-1])])
        # The identity leaves alone those directions in which the residual is harmless already.
        Q, self.R = np.linalg.qr(np.vstack([Z * room[:, None], np.eye(len(weights))]))
        self.moves = Q[: len(rows)] * room[:, None]
        self.weights = weights

    def step(self, residual: Array, imbalance: float) -> Array:
        from scipy.linalg import solve_triangular

        wanted = self.weights * np.append(residual, imbalance)[: len(self.weights)]
        return np.asarray(self.moves @ solve_triangular(self.R, wanted, trans="T", check_finite=False))
