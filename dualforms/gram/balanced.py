"""A kernel that is PSD only where sum b = 0, such as a negative distance.

With an offset, the dual has that constraint, so the problem is convex as it stands. Taking the means of its
rows and columns out of K changes b'Kb nowhere on the constraint and leaves a PSD matrix. It moves f by a
constant, which w0 takes up.
"""

from __future__ import annotations

import numpy as np

from dualforms._core.inputs import frozen
from dualforms._core.summation import exact_sum
from dualforms._core.types import EPS, Array
from dualforms.gram.base import Gram, GramRecord
from dualforms.gram.matrix import KernelGram

# Centring an entry rounds three times, on numbers of up to three times the largest entry.
CENTRING_EPS = 4 * EPS
# An eigenvalue can be below zero by this many times n eps of the largest entry, and be only rounding.
NOISE = 10
# K itself must be this many times further from PSD than that. Otherwise its fault is rounding too.
PLAINLY = 100
# Beyond this, sums of entries could overflow, and the matrix is taken as indefinite.
LARGEST_ENTRY = 1e150


class BalancedGram(KernelGram):
    """K less its row and column means. It stands for K only on coefficients that sum to zero."""

    def __init__(self, raw: KernelGram) -> None:
        Gram.__init__(self, raw.kernel, raw.X)
        self._require_square(5)
        self.raw = raw
        self._pairs = raw._pairs
        self._means = raw.matrix.mean(axis=0)
        self._largest = float(np.abs(raw.matrix).max())
        centred = raw.matrix - (self._means[:, None] + self._means) + self._means.mean()
        values, vectors = np.linalg.eigh(centred)
        self.negativity = max(0.0, -float(values[0]))
        kept = values > max(self.negativity, self.n * EPS * self._largest)
        self._eigen = np.ones(self.n), values[kept], vectors[:, kept]
        self.record = GramRecord(float(values[0]), int(kept.sum()), 0.0, False, values)
        self.matrix = frozen(centred)
        self.diagonal = np.abs(np.diagonal(centred))
        self._negativity = 0.0
        self._rounding = np.zeros(self.n)
        self._finer = None

    def shift(self, w: Array) -> float:
        return exact_sum(self._means * w)

    @property
    def origin(self) -> Array:
        axes = np.eye(self.coordinates.shape[1])
        return np.array([self.shift(self.from_coordinates(axis)) for axis in axes])

    def from_coordinates(self, w: Array) -> Array:
        coefficients = super().from_coordinates(w)
        return np.asarray(coefficients - coefficients.mean())

    def _repair_error(self, w: Array) -> Array:
        """From centring, from the negative eigenvalues that it leaves, and from any sum of w."""
        entries = CENTRING_EPS + EPS * float(self.raw._rounding.max())
        error = self._largest * (entries * np.abs(w).sum() + 2 * abs(exact_sum(w)))
        return np.full(self.n, error + self.negativity * np.linalg.norm(w))


def balanced(gram: Gram) -> BalancedGram | None:
    """What stands for an indefinite `gram` on sum b = 0, if it is PSD there. It is kept with `gram`."""
    if gram.psd or not isinstance(gram, KernelGram):
        return None
    if "balanced" not in gram.derived:
        gram.derived["balanced"] = _examined(gram)
    found: BalancedGram | None = gram.derived["balanced"]
    return found


def _examined(gram: KernelGram) -> BalancedGram | None:
    K = gram.matrix
    if not np.abs(K).max() <= LARGEST_ENTRY:
        return None
    with np.errstate(over="ignore"):
        single = np.array_equal(K, K.astype(np.float32))
    noise = NOISE * gram.n * EPS * float(np.abs(K).max())
    if single:  # perhaps computed in float32, whose errors are independent enough not to add up n times
        noise = max(noise, np.sqrt(gram.n) * float(np.finfo(np.float32).eps * np.abs(K).max()))
    if np.linalg.eigvalsh(K)[0] > -PLAINLY * noise:
        return None
    centred = BalancedGram(gram)
    return centred if centred.negativity <= noise else None
