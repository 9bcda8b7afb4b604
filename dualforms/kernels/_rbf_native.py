"""RBF values by compiled code: inner products, exponential and weighted sum in one pass over registers.

With c = gamma log2(e), K(x, z) = 2^(2c x.z - c|x|^2 - c|z|^2). The rows z are packed into tiles of LANES,
feature by feature, so each non-zero of x costs one multiply-add on a tile that stays in the nearest cache.
With few non-zeros a value costs little more than reading it from memory, and is not worth caching.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dualforms._core.inputs import is_sparse, squared_norms
from dualforms._core.jit import compiled
from dualforms._core.resources import in_parallel
from dualforms._core.simd import LANES, exp2, fma, load, padded, splat, store, total
from dualforms._core.types import Array, Indices, Matrix

# Entries in one thread's slice: enough to hide the hand-over, few enough for Ctrl-C and an even share.
SLICE = 2**17


class Packed(NamedTuple):
    """Rows in compressed form, with -c|x|^2 for each."""

    starts: Array
    columns: Array
    values: Array
    exponents: Array


def _packed(X: Matrix, c: float) -> Packed:
    n, d = X.shape
    if is_sparse(X):
        starts = X.indptr
        columns = X.indices
        values = X.data
    elif 2 * np.count_nonzero(X) < X.size:
        present = X != 0
        starts = np.append(0, present.sum(axis=1).cumsum())
        columns = present.nonzero()[1]
        values = X[present]
    else:
        starts = np.arange(n + 1) * d
        columns = np.tile(np.arange(d, dtype=np.uint32), n)
        values = X.ravel()
    return Packed(starts.astype(np.uint64), columns.astype(np.uint32), values.copy(), -c * squared_norms(X))


@compiled()
def _fill_tiles(B: Packed, j: Indices, scale: float, tiles: Array) -> None:
    """tiles[t, k, lane] is feature k of row j[t LANES + lane], and the last k holds its exponent."""
    for p in range(len(j)):
        tiles[p // LANES, -1, p % LANES] = B.exponents[j[p]]
        for k in range(B.starts[j[p]], B.starts[j[p] + 1]):
            tiles[p // LANES, B.columns[k], p % LANES] = scale * B.values[k]


@compiled()
def _evaluate(A: Packed, i: Indices, tiles: Array, V: Array, out: Array) -> None:
    """out += K V', or out = K if V has no rows.

    One vector is a solver's update, and is summed plainly for speed. Two are the certificate's values and
    sizes, whose sums are compensated so that their error does not grow with the number of tiles.
    """
    starts, columns, values, exponents = A
    size = tiles.shape[1] * LANES
    width = out.shape[1]
    spare = np.empty(LANES)
    for first in range(0, len(i), 256):
        lost = np.zeros((256, len(V)))
        for t in range(len(tiles)):
            for p in range(first, min(first + 256, len(i))):
                row = np.uint64(i[p])
                power = load(tiles, (t + 1) * size - LANES) + exponents[row]
                for k in range(starts[row], starts[row + np.uint64(1)]):
                    power = fma(load(tiles, t * size + columns[k] * LANES), values[k], power)
                K = exp2(power)
                if len(V) == 1:
                    out[p, 0] += total(K * load(V, t * LANES))
                    continue
                for v in range(len(V)):
                    term = total(K * load(V, v * V.shape[1] + t * LANES)) - lost[p - first, v]
                    summed = out[p, v] + term
                    lost[p - first, v], out[p, v] = (summed - out[p, v]) - term, summed
                if len(V):
                    continue
                if (t + 1) * LANES <= width:
                    store(out, p * width + t * LANES, K)
                else:
                    store(spare, 0, K)
                    for lane in range(width - t * LANES):
                        out[p, t * LANES + lane] = spare[lane]


@compiled()
def _evaluate_half(A: Packed, i: Indices, tiles: Array, v: Array, start: int, stop: int, out: Array) -> None:
    """The part of K v that comes from rows start to stop, left of the diagonal, and from its mirror image."""
    starts, columns, values, exponents = A
    size = tiles.shape[1] * LANES
    for first in range(start, stop, 256):
        last = min(first + 256, stop)
        for t in range(-(-last // LANES)):
            mirror = splat(0.0)
            for p in range(first, last):
                row = np.uint64(i[p])
                power = load(tiles, (t + 1) * size - LANES) + exponents[row]
                for k in range(starts[row], starts[row + np.uint64(1)]):
                    power = fma(load(tiles, t * size + columns[k] * LANES), values[k], power)
                K = exp2(power)
                out[p] += total(K * load(v, t * LANES))
                mirror = fma(K, v[p], mirror)
            if t * LANES < first:
                store(out, t * LANES, load(out, t * LANES) + mirror)


class Fused:
    """Blocks and products of the RBF matrix between the rows of A and of B."""

    def __init__(self, gamma: float, A: Matrix, B: Matrix) -> None:
        self.c = gamma * math.log2(math.e)
        self.d = A.shape[1]
        self.A = _packed(A, self.c)
        self.B = self.A if B is A else _packed(B, self.c)

    def _tiles(self, j: Indices) -> Array:
        shape = padded(len(j)) // LANES, self.d + 1, LANES
        memory = np.zeros(math.prod(shape) + 8)
        skip = -memory.ctypes.data % 64 // 8  # a load that straddles two cache lines costs double
        tiles = memory[skip : skip + math.prod(shape)].reshape(shape)
        _fill_tiles(self.B, j, 2 * self.c, tiles)
        return tiles

    def _run(self, i: Indices, j: Indices, V: Array, out: Array) -> Array:
        tiles = self._tiles(np.array(j, dtype=np.intp))
        i = np.array(i, dtype=np.intp)
        step = max(64, SLICE // max(len(j), 1), min(len(i) // 16, 32 * SLICE // max(len(j), 1)))
        in_parallel(lambda a, b: _evaluate(self.A, i[a:b], tiles, V, out[a:b]), len(i), step)
        return out

    def block(self, i: Indices, j: Indices) -> Array:
        return self._run(i, j, np.empty((0, 0)), np.empty((len(i), len(j))))

    def among(self, j: Indices) -> Callable[[Indices], Array]:
        """Gives rows of `block(j, j)`, with the columns packed once and on the thread of the caller."""
        tiles = self._tiles(np.array(j, dtype=np.intp))

        def rows(i: Indices) -> Array:
            out = np.empty((len(i), len(j)))
            _evaluate(self.A, np.array(j[i], dtype=np.intp), tiles, np.empty((0, 0)), out)
            return out

        return rows

    def product(self, V: Array, i: Indices, j: Indices) -> Array:
        weights = np.zeros((V.shape[1] if V.ndim == 2 else 1, padded(len(j))))
        weights[:, : len(j)] = V.T
        return self._run(i, j, weights, np.zeros((len(i), len(weights)))).reshape(len(i), *V.shape[1:])

    def symmetric_product(self, v: Array, i: Indices) -> Array:
        """K[i, i] @ v at half the cost. Each slice has its own sums, so thread order changes nothing."""
        n = len(i)
        i = np.array(i, dtype=np.intp)
        tiles = self._tiles(i)
        weights = np.append(v, np.zeros(padded(n) - n))
        step = 256 * (n // 16384 + 1)
        parts = np.zeros((-(-n // step), padded(n)))

        def work(k: int, _: int) -> None:
            start = (len(parts) - 1 - k) * step  # the longest first, for an even share
            _evaluate_half(self.A, i, tiles, weights, start, min(start + step, n), parts[k])

        in_parallel(work, len(parts), 1)
        return np.asarray(parts.sum(axis=0)[:n])
