"""Sums and blocks of chosen rows of a matrix, without the copy that indexing whole rows would make."""

from __future__ import annotations

import numpy as np

from dualforms._core.jit import compiled
from dualforms._core.resources import in_parallel
from dualforms._core.simd import each
from dualforms._core.types import Array, Indices


@compiled("contract")
def _combine(K: Array, rows: Indices, V: Array, out: Array, start: int, stop: int) -> None:
    for p in range(0, len(rows), 4):  # four rows at once, to read and write `out` a quarter as often
        a = K[rows[p], start:stop]
        b = K[rows[p + 1], start:stop]
        c = K[rows[p + 2], start:stop]
        d = K[rows[p + 3], start:stop]
        for v in range(len(out)):
            into = out[v, start:stop]
            wa = V[p, v]
            wb = V[p + 1, v]
            wc = V[p + 2, v]
            wd = V[p + 3, v]
            for k in each(stop - start):
                into[k] += wa * a[k] + wb * b[k] + wc * c[k] + wd * d[k]


def combine(K: Array, rows: Indices, V: Array, out: Array) -> None:
    """out += V' K[rows]."""
    extra = -len(rows) % 4
    view = K.view()
    view.flags.writeable = False  # one compiled version then serves the matrix and the cache
    rows = np.append(rows, rows[:1].repeat(extra))
    V = np.vstack([V, np.zeros((extra, V.shape[1]))]).copy("C")
    n = K.shape[1]
    step = n if n * len(rows) < 2**19 else min(8192, -(-n // 2))
    in_parallel(lambda start, stop: _combine(view, rows, V, out, start, stop), n, step)


@compiled()
def _gather(K: Array, i: Indices, j: Array, out: Array) -> None:
    for a in range(len(i)):
        row = K[i[a]]
        for b in each(len(j)):
            out[a, b] = row[j[b]]


def gather(K: Array, i: Indices, j: Indices) -> Array:
    """K[i][:, j]."""
    out = np.empty((len(i), len(j)))
    i = np.array(i, dtype=np.intp)
    columns = j.astype(np.uint64)
    in_parallel(lambda a, b: _gather(K, i[a:b], columns, out[a:b]), len(i), 256)
    return out
