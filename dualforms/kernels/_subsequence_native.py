"""The subsequence recursion, run for a batch of sequence pairs at once.

Let M_k[i, j] be the weight of common subsequences of k symbols that end at x[i] and z[j], and S_k the sum
of M_k over all earlier cells, discounted by decay for each step back. Then

    M_1 = [x_i = z_j],    M_(k+1)[i, j] = [x_i = z_j] decay^2 S_k[i - 1, j - 1],    K = sum of M_length.

Only the current row of each S_k is kept, so memory is linear in the length. The last axis of every array
runs over the pairs of a batch, which is the axis that the processor vectorises.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from dualforms._core.jit import compiled
from dualforms._core.resources import in_parallel
from dualforms._core.simd import LANES, fma, load, splat, store, where_equal
from dualforms._core.types import Array, Rows

# Padding. The two differ from each other and from every symbol, so padding never matches.
PAD_X = -1.0
PAD_Z = -2.0


@compiled()
def _batch(x: Array, z: Array, length: int, decay: float, out: Array) -> None:
    """out[p] = K(x[:, p], z[:, p]) / decay^(2 (length - 1)) for each pair p."""
    m = len(z)
    found = splat(0.0)
    level = (m + 1) * LANES
    S = np.zeros(length * level)  # S[k, j + 1, p], after a first level of ones
    S[:level] = 1.0
    for i in range(len(x)):
        symbol = load(x, i * LANES)
        matches = splat(0.0)  # summed apart, so that no term goes through len(x) len(z) additions
        for j in range(0, m * LANES, LANES):
            matches = matches + where_equal(symbol, load(z, j), load(S, (length - 1) * level + j))
        found = found + matches
        for k in range(length - 1, 0, -1):  # downwards, so that level k - 1 still holds row i - 1
            run = splat(0.0)
            for j in range(0, m * LANES, LANES):
                run = fma(run, decay, where_equal(symbol, load(z, j), load(S, (k - 1) * level + j)))
                store(S, k * level + j + LANES, fma(load(S, k * level + j + LANES), decay, run))
    store(out, 0, found)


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

    def fill(start: int, stop: int) -> None:
        for position in range(start, stop):
            i = order[position]
            wide = np.repeat(left[i][:, None], LANES, axis=1)
            for g in range(position // LANES + 1 if A is B else len(groups)):
                out = np.empty(LANES)
                _batch(wide, stacks[g], length, decay, out)
                K[i, groups[g]] = out[: len(groups[g])]

    in_parallel(fill, len(A), 1)
    if A is B:
        rank = np.argsort(order)
        K = np.where(rank[:, None] >= rank, K, K.T)
    return K * decay ** (2 * (length - 1))


def diagonal(X: Rows, length: int, decay: float) -> Array:
    encoded = _encode(X, {})
    values = np.empty(len(X))
    for group in _batches(encoded):
        out = np.empty(LANES)
        members = [encoded[i] for i in group]
        _batch(_stack(members, PAD_X), _stack(members, PAD_Z), length, decay, out)
        values[group] = out[: len(group)]
    return values * decay ** (2 * (length - 1))
