"""The subsequence recursion, run for a batch of sequence pairs at once.

Let M_k[i, j] be the weight of common subsequences of k symbols that end at x[i] and z[j], and S_k the sum
of M_k over all earlier cells, discounted by decay for each step back. Then

    M_1 = [x_i = z_j],    M_(k+1)[i, j] = [x_i = z_j] decay^2 S_k[i - 1, j - 1],    K = sum of M_length.

Only the current row of each S_k is kept, so memory is linear in the length. The last axis of every array
runs over the pairs of a batch, which is the axis that the processor vectorises.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from dualforms._core import jit
from dualforms._core.resources import in_parallel
from dualforms._core.simd import LANES, lanes, load, splat, store, where_equal
from dualforms._core.types import Array, Rows

# Padding. The two differ from each other and from every symbol, so padding never matches.
PAD_X = -1.0
PAD_Z = -2.0
# Interpreted, this many batches run as one, to spread the cost of each NumPy call.
JOINED = 256
# The recursion is small work up to this many cells, which take about a second when interpreted.
FEW_CELLS = 1e8
# The NumPy calls of a joined batch cost as much as this many more pairs.
OVERHEAD_PAIRS = 2000


@jit.compiled()
def _batch(x: Array, z: Array, length: int, decay: float, out: Array) -> None:
    """out[p] = K(x[:, p], z[:, p]) / decay^(2 (length - 1)) for each pair p."""
    m = len(z)
    width = out.size
    level = (m + 1) * width
    S = np.zeros(length * level)  # S[k, j + 1, p], after a first level of ones
    S[:level] = 1.0
    for p in lanes(0, width):
        found = splat(0.0)
        for i in range(len(x)):
            symbol = load(x, i * width + p)
            matches = splat(0.0)  # summed apart, so that no term goes through len(x) len(z) additions
            for j in range(0, m * width, width):
                matches = matches + where_equal(symbol, load(z, j + p), load(S, (length - 1) * level + j + p))
            found = found + matches
            for k in range(length - 1, 0, -1):  # downwards, so that level k - 1 still holds row i - 1
                run = splat(0.0)
                for j in range(0, m * width, width):
                    run = run * decay + where_equal(symbol, load(z, j + p), load(S, (k - 1) * level + j + p))
                    cell = k * level + j + width + p
                    store(S, cell, load(S, cell) * decay + run)
        store(out, p, found)


def _encode(X: Rows, codes: dict[Any, int]) -> list[Array]:
    return [np.array([codes.setdefault(token, len(codes)) for token in x], dtype=float) for x in X]


def _stack(encoded: list[Array], pad: float) -> Array:
    batch = np.full((max(map(len, encoded)), LANES), pad)
    for p, sequence in enumerate(encoded):
        batch[: len(sequence), p] = sequence
    return batch


def _batches(encoded: list[Array]) -> list[Array]:
    """Row numbers in groups of similar length, so that little is padding."""
    order = np.argsort([len(x) for x in encoded], kind="stable")
    return [order[start : start + LANES] for start in range(0, len(order), LANES)]


def _interprets(A: Rows, B: Rows, pairs: float, length: int) -> bool:
    longest = max(map(len, itertools.chain(A, B)), default=0)
    return jit.interprets(small=(pairs + OVERHEAD_PAIRS) * length * longest**2 <= FEW_CELLS)


def _values(
    batches: Iterator[tuple[Array, Array]], length: int, decay: float, interpreted: bool
) -> Iterator[Array]:
    """`_batch` of each (x, z). Padding adds only zeros, so joining them changes no bit."""
    if not interpreted:
        for x, z in batches:
            _batch(x, z, length, decay, out := np.empty(LANES))
            yield out
    while some := list(itertools.islice(batches, JOINED)):
        xs, zs = zip(*some, strict=True)
        outs = np.empty((len(some), LANES))
        jit.interpreted(_batch)(_joined(xs, PAD_X), _joined(zs, PAD_Z), length, decay, outs)
        yield from outs


def _joined(batches: tuple[Array, ...], pad: float) -> Array:
    joined = np.full((max(map(len, batches)), len(batches) * LANES), pad)
    for k, batch in enumerate(batches):
        joined[: len(batch), k * LANES : (k + 1) * LANES] = batch
    return joined


def gram(A: Rows, B: Rows, length: int, decay: float) -> Array:
    if len(B) < min(len(A), LANES):
        return np.ascontiguousarray(gram(B, A, length, decay).T)
    codes: dict[Any, int] = {}
    left = _encode(A, codes)
    right = _encode(B, codes)
    groups = _batches(right)
    stacks = [_stack([right[j] for j in group], PAD_Z) for group in groups]
    order = np.concatenate(_batches(left))
    K = np.zeros((len(A), len(B)))
    interpreted = _interprets(A, B, K.size / 2 if A is B else K.size, length)

    def fill(start: int, stop: int) -> None:
        wide = {i: np.repeat(left[i][:, None], LANES, axis=1) for i in order[start:stop]}
        places = [
            (order[position], g)
            for position in range(start, stop)
            for g in range(position // LANES + 1 if A is B else len(groups))
        ]
        values = _values(((wide[i], stacks[g]) for i, g in places), length, decay, interpreted)
        for (i, g), out in zip(places, values, strict=True):
            K[i, groups[g]] = out[: len(groups[g])]

    in_parallel(fill, len(A), len(A) if interpreted else 1)
    if A is B:
        rank = np.argsort(order)
        K = np.where(rank[:, None] >= rank, K, K.T)
    return K * decay ** (2 * (length - 1))


def diagonal(X: Rows, length: int, decay: float) -> Array:
    encoded = _encode(X, {})
    groups = _batches(encoded)
    members = ([encoded[i] for i in group] for group in groups)
    batches = ((_stack(some, PAD_X), _stack(some, PAD_Z)) for some in members)
    outs = _values(batches, length, decay, _interprets(X, X, len(X), length))
    values = np.empty(len(X))
    for group, out in zip(groups, outs, strict=True):
        values[group] = out[: len(group)]
    return values * decay ** (2 * (length - 1))
