"""A bounded store of whole kernel rows, for kernels that are dearer to compute than to read."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np

from dualforms._core.resources import budget
from dualforms._core.types import Array, Indices
from dualforms.kernels.base import BLOCK_ENTRIES, Pairs


class RowCache:
    """Holds at most half the memory budget, and drops the rows that were used longest ago."""

    def __init__(self, pairs: Pairs) -> None:
        self.pairs = pairs
        self.n = pairs.A.shape[0]
        self.capacity = int(min(self.n, max(1, budget() / 2 // (8 * self.n))))
        self._rows: Array | None = None
        self._slot = np.full(self.n, -1)
        self._owner, self._used = np.full(self.capacity, -1), np.zeros(self.capacity, dtype=int)
        self._clock = 0
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return RowCache, (self.pairs,)

    def product(self, V: Array, j: Indices) -> Array:
        """K[:, j] @ V."""
        from dualforms.gram._combine import combine

        out = np.zeros((V.shape[1] if V.ndim == 2 else 1, self.n))
        order = np.arange(len(j))
        # Another thread may be using the cache, or may have been when this process forked. Never wait.
        if not self._lock.acquire(blocking=False):
            return self.pairs.product(V, None, j)
        try:
            if len(j) > self.capacity:
                order = np.argsort(self._slot[j] < 0, kind="stable")  # use what is held before dropping it
            for start in range(0, len(j), self.capacity):
                part = order[start : start + self.capacity]
                combine(*self._fetch(j[part]), V[part].reshape(len(part), -1), out)
        finally:
            self._lock.release()
        return out.T.reshape(self.n, *V.shape[1:])

    def _fetch(self, j: Indices) -> tuple[Array, Indices]:
        """The store, and the slots in it that now hold rows j."""
        if self._rows is None:
            self._rows = np.empty((self.capacity, self.n))  # pages are claimed only as they are written
        self._clock += 1
        held = self._slot[j]
        self._used[held[held >= 0]] = self._clock
        missing = j[held < 0]
        step = max(64, BLOCK_ENTRIES // self.n)
        spare = np.argsort(self._used, kind="stable")[: len(missing)] if len(missing) else missing
        for start in range(0, len(missing), step):
            rows = missing[start : start + step]
            slots = spare[start : start + step]
            dropped = self._owner[slots]
            self._slot[dropped[dropped >= 0]], self._owner[slots] = -1, -1
            self._rows[slots] = self.pairs.block(rows)
            self._slot[rows], self._owner[slots], self._used[slots] = slots, rows, self._clock
        return self._rows, self._slot[j]
