"""Many small RBF duals, each solved in one compiled call."""

from __future__ import annotations

import queue
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from dualforms._core.resources import budget, threads
from dualforms._core.types import Array, Indices, Rows
from dualforms.kernels import Kernel
from dualforms.kernels.rbf import FusedPairs

# Fewer pairs do not repay loading compiled code, and on more rows the general solver is as quick.
LEAST_PAIRS = 10
MOST_ROWS = 3000
# The caller certifies every answer on one thread, and cannot keep up with more workers.
MOST_WORKERS = 3


class Task(NamedTuple):
    """One problem: these rows of X with these targets, which are -1 or +1 for a classifier."""

    key: Any
    rows: Indices
    y: Array
    lam: float | None = None  # where it differs between the tasks


def compiled_answers(
    kernel: Kernel, X: Rows, costs: Array, tasks: Sequence[Task], deadline: float
) -> Iterator[Array | None]:
    """For each pair a b that is probably optimal, or None. Spare cores work ahead of the caller."""
    bound = kernel.pairs(X, X)
    largest = max((len(task.rows) for task in tasks if len(task.rows) <= MOST_ROWS), default=0)
    matrices = budget() // (16 * (largest + 32) ** 2)  # that fit in half the budget, with their padding
    workers = int(min(threads() - 1, MOST_WORKERS, matrices))
    if not (isinstance(bound, FusedPairs) and bound.cheap and largest) or 16 * largest**2 > budget():
        yield from [None] * len(tasks)
        return
    from dualforms._core.simd import padded
    from dualforms.solvers._pairs_native import solve

    fused = bound._fused
    buffers = queue.SimpleQueue[Array]()
    for _ in range(max(workers, 1)):
        buffers.put(
            np.empty(largest * padded(largest))
        )  # reused, since fresh pages cost as much as the solve

    def answer(task: Task) -> Array | None:
        if (n := len(task.rows)) > MOST_ROWS or time.time() > deadline:
            return None
        buffer = buffers.get()
        try:
            K = buffer[: n * padded(n)].reshape(n, -1)
            return solve(fused.A, task.rows, fused._tiles(task.rows), task.y * 1.0, costs[task.rows], K)
        finally:
            buffers.put(buffer)

    pool = ThreadPoolExecutor(max(workers, 1))
    try:
        yield from (pool.map if workers else map)(answer, tasks)
    finally:
        pool.shutdown(cancel_futures=True)
