"""The search for a few simple rows on which a function is not a kernel."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import combinations, filterfalse, product
from typing import Any, NamedTuple

import numpy as np

from dualforms._core import spectrum
from dualforms._core.types import Array, Indices
from dualforms.errors import InputError
from dualforms.kernels.supplied import Precomputed, as_kernel

# Rows in one set: a grid of 8 by 8 in the plane.
MOST_ROWS = 64
# Some functions are kernels in few dimensions only.
WIDTHS = (1, 2, 3, 6)
# These are tried in turn for a function that takes none of those.
MOST_WIDTH = 64
# Powers of two, so that the rows are exact and short to print. The simplest come first.
SPACINGS = (1, 1 / 2, 4, 1 / 8, 16, 1 / 64, 256)
# Of a set's simplest rows, every subset up to this size is tried. Past that, rows are left out one by one.
MOST_EXHAUSTED = 3
EXHAUSTED_ROWS = 20
# An eigenvalue, on a unit diagonal, that rounding does not explain even in float32.
PLAINLY_NEGATIVE = 1e-4
# Of the function's largest values: what may be left where its terms cancel.
CANCELLED = 1e-9


class Sample(NamedTuple):
    """A set of rows, and the function's matrix on them."""

    rows: list[Any]
    K: Array
    noise: float = 0.0


class Search(NamedTuple):
    """The smallest counterexample found or, if `failed` is false, the first set tried."""

    rows: list[Any]
    failed: bool
    sets: int


def search(kernel: Any) -> Search:
    if isinstance(kernel, Precomputed):
        raise InputError("Precomputed() has no formula to search. Pass the Gram matrix as X.")
    samples = _samples(as_kernel(kernel))
    # Many a function is meant for positive rows alone, so a counterexample among them says more.
    best = _smallest(filter(_is_positive, samples)) or _smallest(filterfalse(_is_positive, samples))
    return Search(best or samples[0].rows, bool(best), len(samples))


def _is_positive(sample: Sample) -> bool:
    return isinstance(sample.rows[0], str) or bool(np.min(sample.rows) > 0)


def _smallest(samples: Iterable[Sample]) -> list[Any]:
    best: list[Any] = []
    for sample in samples:
        most = len(best) - 1 if best else MOST_ROWS
        found = _asymmetric(sample) or _indefinite(sample, most)
        if 0 < len(found) <= most:
            best = [sample.rows[i] for i in found]
    return best


def _samples(kernel: Any) -> list[Sample]:
    """The function on numbers or, failing that, on strings."""
    errors: list[Exception] = []
    samples = [sample for d in WIDTHS for sample in _evaluated(kernel, _grids(d), errors)]
    samples = samples or _evaluated(kernel, _words(), errors)
    for d in range(1, MOST_WIDTH + 1):
        if not samples and _evaluated(kernel, [[[1.0] * d]], errors):
            samples = _evaluated(kernel, _grids(d), errors)
    if not samples:
        raise InputError(
            f"kernel takes none of the rows that were tried ({errors[0]}). Pass some of your own as X."
        ) from errors[0]
    return samples


def _evaluated(kernel: Any, sets: Iterable[list[Any]], errors: list[Exception]) -> list[Sample]:
    """The sets on which the function has finite values. It may be defined for some rows only."""
    samples = []
    for rows in sets:
        try:
            with np.errstate(all="ignore"):
                samples.append(Sample(rows, kernel(rows)))
        except Exception as error:
            errors.append(error)
    # On one grid a function can cancel to nothing but rounding, so the first few grids set the scale too.
    usual = max((np.abs(sample.K).max() for sample in samples[:2]), default=0.0)
    return [sample._replace(noise=CANCELLED * max(usual, np.abs(sample.K).max())) for sample in samples]


def _grids(d: int) -> Iterator[list[Any]]:
    """Positive rows, and rows around the origin, at each spacing."""
    side = min(int(MOST_ROWS ** (1 / d) + 1e-9), 16)
    if side > 1:
        steps = np.array(list(product(range(side), repeat=d)))
    else:
        side = 3
        steps = np.random.default_rng(0).integers(side, size=(MOST_ROWS, d))
    for grid in (steps + 1, steps - side // 2):
        simplest_first = grid[np.argsort(np.abs(grid).sum(axis=1), kind="stable")]
        yield from ((simplest_first * float(spacing)).tolist() for spacing in SPACINGS)


def _words() -> Iterator[list[Any]]:
    for letters, longest in (("ab", 5), ("abc", 3)):
        yield ["".join(word) for length in range(1, longest + 1) for word in product(letters, repeat=length)]


def _asymmetric(sample: Sample) -> list[int]:
    pair = spectrum.asymmetric_pair(sample.K)
    return list(pair) if pair and abs(sample.K[pair] - sample.K[pair[::-1]]) > sample.noise else []


def _indefinite(sample: Sample, most: int) -> list[int]:
    """At most `most` rows of the sample on which the matrix is plainly not PSD, or none."""
    K = sample.K / 2 + sample.K.T / 2 + sample.noise * np.eye(len(sample.K))
    K = spectrum.unit_diagonal(K)[0]
    if np.linalg.eigvalsh(K)[0] > -PLAINLY_NEGATIVE:
        return []
    for size in range(1, min(most, MOST_EXHAUSTED) + 1):
        subsets = np.array(list(combinations(range(min(len(K), EXHAUSTED_ROWS)), size)))
        failing = subsets[_least(K, subsets) <= -PLAINLY_NEGATIVE]
        if len(failing):
            return list(failing[np.argmin(failing[:, -1])])
    kept = _pruned(K) if most > MOST_EXHAUSTED else []
    return kept if len(kept) <= most else []


def _pruned(K: Array) -> list[int]:
    """Leave out the row that the witness rests on least, for as long as the rest still fail."""
    kept = rest = np.arange(len(K))
    while len(rest):
        values, vectors = np.linalg.eigh(K[np.ix_(rest, rest)])
        if values[0] > -PLAINLY_NEGATIVE:
            break
        kept = rest
        rest = np.delete(kept, np.argmin(np.abs(vectors[:, 0])))
    return list(kept)


def _least(K: Array, subsets: Indices) -> Array:
    """The least eigenvalue of K on each row of `subsets`."""
    return np.asarray(np.linalg.eigvalsh(K[subsets[:, :, None], subsets[:, None, :]])[:, 0])
