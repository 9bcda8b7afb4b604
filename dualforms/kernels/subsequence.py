"""The gap-weighted subsequence kernel, on strings or lists of tokens."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from dualforms._core.double import Double
from dualforms._core.inputs import count, frozen, is_missing, number
from dualforms._core.types import Array, Rows
from dualforms.errors import InputError
from dualforms.kernels.base import Convert, Kernel


@dataclass(frozen=True)
class Subsequence(Kernel):
    """The gap-weighted subsequence kernel, on strings or lists of tokens. It is not normalised.

    It sums decay^(i_last - i_first) decay^(j_last - j_first) over the index tuples i and j that spell the
    same `length` symbols in the two sequences.

    Parameters
    ----------
    length : int, default 2
        The number of symbols in a subsequence.
    decay : float, default 0.5
        Above 0 and at most 1. The smaller it is, the more a gap costs.

    Examples
    --------
    >>> from dualforms import kernels
    >>> kernels.Subsequence(length=2, decay=0.5)(["cat"], ["car"]).tolist()  # they share only "ca"
    [[0.25]]
    """

    length: int = 2
    decay: float = 0.5

    psd = True
    positive = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "length", count(self.length, "length"))
        object.__setattr__(self, "decay", number(self.decay, "decay", above=0))
        if self.decay > 1:
            raise InputError(f"decay is {self.decay:g}. Pass a number above 0 and at most 1.")

    def rows(self, X: Any, name: str) -> Rows:
        return sequences(X, name)

    def matrix(self, A: Rows, B: Rows) -> Array:
        from dualforms.kernels._subsequence_native import gram

        return gram(A, B, self._depth(A), self.decay)

    def diagonal(self, X: Rows) -> Array:
        from dualforms.kernels._subsequence_native import diagonal

        return diagonal(X, self._depth(X), self.decay)

    def _depth(self, X: Rows) -> int:
        """Every length beyond the longest sequence gives zeros, and the least of them costs least."""
        return min(self.length, 1 + max(map(len, X), default=0))

    def formula(self) -> str:
        return (
            f"sum over common subsequences of length {self.length} of {self.decay:g}^(span in x + span in z)"
        )

    def rounding(self, X: Rows) -> float:
        """Each level of the recursion, and the final sum, rounds once for each symbol of both sequences."""
        return float(self.length * (4 + max(map(len, X))))

    def finer(self, X: Rows, convert: Convert) -> Array | None:
        decay = convert(self.decay)
        if isinstance(decay, Double):
            return None  # the feature lists below are too slow to be worth a few more digits
        # Whole numbers throughout, since each operation on fractions costs a gcd.
        span = max(map(len, X))
        powers = [decay.numerator**k * decay.denominator ** (span - k) for k in range(span + 1)]
        maps = [_feature_map(x, self.length, powers) for x in X]
        K = [[sum(a[u] * b[u] for u in a.keys() & b.keys()) for b in maps] for a in maps]
        return np.asarray(np.array(K, dtype=object) * (convert(1.0) / decay.denominator ** (2 * span)))


def _feature_map(x: Any, length: int, powers: list[int]) -> dict[tuple[Any, ...], int]:
    """Each subsequence of x with the sum of powers[span] over its occurrences."""
    weights: dict[tuple[Any, ...], int] = defaultdict(int)
    for first in range(len(x)):
        if length == 1:
            weights[x[first],] += powers[0]
            continue
        prefixes: dict[tuple[Any, ...], int] = defaultdict(int, {(x[first],): 1})
        for last in range(first + 1, len(x)):
            for prefix, times in list(prefixes.items()):
                if len(prefix) == length - 1:
                    weights[(*prefix, x[last])] += times * powers[last - first]
                else:
                    prefixes[(*prefix, x[last])] += times
    return weights


def sequences(X: Any, name: str) -> Rows:
    """A one-dimensional object array of strings, or of tuples of tokens."""
    if hasattr(X, "columns") or (isinstance(X, np.ndarray) and X.ndim == 2):
        X = np.asarray(X)
        X = X[:, 0] if X.shape[1] == 1 and X.dtype.kind in "OUS" else X
    if isinstance(X, str | bytes | Set | Mapping) or not np.iterable(X):
        raise InputError(f"{name} is not a list of sequences. Pass a list, even for a single string.")
    items = [_sequence(x, name, i) for i, x in enumerate(X)]
    if not items:
        raise InputError(f"{name} has no rows. Pass at least one.")
    return frozen(np.fromiter(items, dtype=object, count=len(items)))


def _sequence(x: Any, name: str, row: int) -> Any:
    if isinstance(x, str):
        return str(x)
    if isinstance(x, list | tuple | bytes | np.ndarray):
        with contextlib.suppress(TypeError):  # a token that cannot be hashed
            if not any(map(is_missing, set(x))):
                return tuple(x)
    raise InputError(f"{name} has {repr(x)[:60]} in row {row}. Pass a string or a list of tokens there.")
