"""K v for the RBF kernel in single precision, at about a third of the cost. `_rbf_native` has the method.

SMO's early steps only have to find the rows that matter. No answer and no certificate rests on these values.
"""

from __future__ import annotations

import math

import numpy as np

from dualforms._core.jit import compiled
from dualforms._core.resources import in_parallel
from dualforms._core.singles_lowering import LANES, dot_exp2, plus, times_plus
from dualforms._core.types import Array, Indices
from dualforms.kernels._rbf_native import SLICE, Fused, Packed


@compiled()
def _fill_tiles(B: Packed, j: Indices, scale: float, tiles: Array) -> None:
    for p in range(len(j)):
        tiles[p // LANES, -1, p % LANES] = B.exponents[j[p]]
        for k in range(B.starts[j[p]], B.starts[j[p] + 1]):
            tiles[p // LANES, B.columns[k], p % LANES] = scale * B.values[k]


@compiled()
def _evaluate(A: Packed, i: Indices, tiles: Array, v: Array, out: Array) -> None:
    starts, columns, values, exponents = A
    size = tiles.shape[1] * LANES
    for first in range(0, len(i), 256):
        for t in range(len(tiles)):
            for p in range(first, min(first + 256, len(i))):
                row = np.uint64(i[p])
                power = plus(tiles, (t + 1) * size - LANES, exponents[row])
                for k in range(starts[row], starts[row + np.uint64(1)]):
                    power = times_plus(tiles, t * size + columns[k] * LANES, values[k], power)
                out[p] += dot_exp2(v, t * LANES, power)


class Rough:
    """For a set of rows against itself."""

    def __init__(self, fused: Fused) -> None:
        self.fused = fused
        A = fused.A
        self.A = A._replace(values=A.values.astype(np.float32), exponents=A.exponents.astype(np.float32))

    def product(self, v: Array, i: Indices, j: Indices) -> Array:
        out = np.zeros(len(i))
        if not (largest := float(np.abs(v).max(initial=0))):
            return out
        shape = -(-len(j) // LANES), self.fused.d + 1, LANES
        memory = np.zeros(math.prod(shape) + 16, np.float32)
        skip = -memory.ctypes.data % 64 // 4  # a load that straddles two cache lines costs double
        tiles = memory[skip : skip + math.prod(shape)].reshape(shape)
        _fill_tiles(self.A, np.array(j, dtype=np.intp), 2 * self.fused.c, tiles)
        weights = np.zeros(len(tiles) * LANES, np.float32)
        weights[: len(j)] = v / largest
        i = np.array(i, dtype=np.intp)
        step = max(64, 2 * SLICE // len(j), min(len(i) // 8, 64 * SLICE // len(j)))
        in_parallel(lambda a, b: _evaluate(self.A, i[a:b], tiles, weights, out[a:b]), len(i), step)
        return out * largest
