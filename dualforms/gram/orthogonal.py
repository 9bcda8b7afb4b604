"""Explicit features in orthonormal coordinates, for when their sizes span too many digits to be squared.

With Phi = Q R, the values are f = Q u for u = R w, and the least |w| that gives them is |M u|. Then the
losses see an orthonormal matrix, and all the bad scaling is in the penalty, where M holds it as a scale on
each coordinate. Householder's QR with pivoting disturbs each feature only by eps times its own size.
"""

from __future__ import annotations

import numpy as np

from dualforms._core.resources import budget
from dualforms._core.types import EPS, Array

# Factoring costs rows x features x the lesser of the two, and this many operations take some seconds.
MOST_OPERATIONS = 2e10
# A direction that holds less than this share of every feature is their rounding, as when rows repeat.
ROUNDING = 32 * EPS
# A direction this much shorter than a unit has a penalty whose square would overflow.
SHORTEST = 1e-140
# Each pass of refinement gains the digits that the scaled features' condition number leaves.
REFINEMENTS = 2
# A correction beyond this share of |w| is not mending the rounding of w.
LARGEST_CORRECTION = 1e-10
# Columns in one block of LAPACK's QR update.
PANEL = 32


def affordable(n: int, size: int) -> bool:
    """Whether n rows of this many features can be factored in the memory budget, and in seconds."""
    return 48.0 * n * size <= budget() and float(n) * size * min(n, size) <= MOST_OPERATIONS


class OrthogonalFactor:
    """Q and M for dense, centred features. With an offset, Q's first column is constant, and M's is zero."""

    def __init__(self, Phi: Array, centre: Array, offset: bool) -> None:
        from scipy.linalg import qr, solve_triangular

        self.Phi = Phi
        self.first = int(offset)  # the first coordinate that is penalised
        basis = _span(Phi, centre, offset)
        varying = basis[:, self.first :]
        # Now by true size, so that R = D T with D falling, and T of unit diagonal and no larger entry.
        Q, R, self._order = qr(varying.T @ Phi, mode="economic", pivoting=True, check_finite=False)
        D = np.diagonal(R)[np.abs(np.diagonal(R)) > SHORTEST]
        rank = self.first + len(D)
        self.Q = np.hstack([basis[:, : self.first], varying @ Q[:, : len(D)]])
        self._lengths = np.concatenate([np.zeros(self.first), np.abs(D)])
        # With T' = Z S, the least w is Z S^-T D^-1 u.
        self._Z, S = np.linalg.qr((R[: len(D)] / D[:, None]).T)
        self.M = np.zeros((len(D), rank))
        if len(D):
            self.M[:, self.first :] = solve_triangular(S, np.diag(1 / D), trans="T", check_finite=False)
        square = np.vstack([self.M, np.zeros((self.first, rank))])
        self._penalty_root = np.asarray(np.linalg.qr(square, "r"))

    def weights(self, u: Array) -> Array:
        """The least w whose values are Q u, but for the offset."""
        w = np.zeros(self.Phi.shape[1])
        w[self._order] = self._Z @ (self.M @ u)
        # That leaves an error of eps |w| in each weight, which a huge feature magnifies. So refine, but not
        # along short directions, where mending what is only the rounding of f would change w itself.
        allowed = LARGEST_CORRECTION * np.linalg.norm(w) * self._lengths
        for _ in range(REFINEMENTS):
            missing = u - self.Q.T @ (self.Phi @ w)
            w[self._order] += self._Z @ (self.M @ np.where(np.abs(missing) <= allowed, missing, 0))
        return w

    def root(self, W: Array) -> Array:
        """Upper triangular R with R'R = M'M + Q' diag(W) Q, by QR, since W spans many digits too."""
        from scipy.linalg.lapack import dtpqrt

        rows = np.flatnonzero(W)
        if not (len(rows) and len(self._penalty_root)):
            return self._penalty_root
        weighted = self.Q[rows] * np.sqrt(W[rows, None])
        return np.asarray(dtpqrt(0, min(PANEL, len(self._penalty_root)), self._penalty_root, weighted)[0])

    def solve(self, root: Array, x: Array) -> Array:
        from scipy.linalg import cho_solve

        return np.asarray(cho_solve((root, False), x, check_finite=False))

    def stationarity(self, u: Array, b: Array) -> Array:
        """Q'b less the penalty's gradient. It is zero when w = Phi'b and, with an offset, sum b = 0."""
        return np.asarray(self.Q.T @ b - self.M.T @ (self.M @ u))


def _span(Phi: Array, centre: Array, offset: bool) -> Array:
    """An orthonormal basis of the values that f can take. With an offset, the constant comes first."""
    from scipy.linalg import qr

    sizes = np.linalg.norm(Phi, axis=0) + np.sqrt(len(Phi)) * np.abs(centre)  # what rounding is relative to
    constant = np.full((len(Phi), int(offset)), 2 / np.sqrt(len(Phi)))  # the longest, and so the first pivot
    scaled = np.hstack([constant, Phi / np.where(sizes > 0, sizes, 1)])
    Q, R, _ = qr(scaled, mode="economic", pivoting=True, overwrite_a=True, check_finite=False)
    return np.asarray(Q[:, np.abs(np.diagonal(R)) > ROUNDING])
