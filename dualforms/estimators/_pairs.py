"""What the class pairs of one fit can share, or do ahead of time."""

from __future__ import annotations

import queue
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from dualforms._core.inputs import frozen
from dualforms._core.resources import budget, threads
from dualforms._core.types import Array, Indices, Rows
from dualforms.gram import KernelGram
from dualforms.kernels import Kernel
from dualforms.kernels.rbf import FusedPairs
from dualforms.problem import Problem

# Fewer pairs do not repay loading compiled code, and on more rows the general solver is as quick.
LEAST_PAIRS, MOST_ROWS = 10, 3000


class Task(NamedTuple):
    """One problem: these rows of X with these targets, which are -1 or +1 for a classifier."""

    key: Any
    rows: Indices
    y: Array
    lam: float | None = None  # where it differs between the tasks


class ClassBlocks:
    """Each class meets every other, so its own block of K is computed once, and not once a pair."""

    def __init__(self, kernel: Kernel, X: Rows) -> None:
        self.kernel, self.X, self.room = kernel, X, budget() / 4
        self._blocks: dict[Any, Array] = {}

    def fill(self, problem: Problem, rows: Indices) -> None:
        """Hand the pair its matrix, if it would otherwise compute the whole of it."""
        gram = problem.raw_gram
        if not isinstance(gram, KernelGram) or "matrix" in vars(gram) or not gram.stored:
            return
        a, b = np.flatnonzero(problem.y > 0), np.flatnonzero(problem.y < 0)
        K = np.empty((problem.n, problem.n))
        K[np.ix_(a, a)], K[np.ix_(b, b)] = self._own(rows[a]), self._own(rows[b])
        K[np.ix_(a, b)] = across = self.kernel.pairs(problem.X, problem.X).block(a, b)
        K[np.ix_(b, a)] = across.T
        gram.matrix = frozen(K)

    def _own(self, rows: Indices) -> Array:
        if (block := self._blocks.get(rows[0])) is None:
            block = KernelGram(self.kernel, self.X[rows]).matrix
            if block.nbytes <= self.room:
                self._blocks[rows[0]], self.room = block, self.room - block.nbytes
        return block


def compiled_answers(
    kernel: Kernel, X: Rows, costs: Array, tasks: Sequence[Task], deadline: float
) -> Iterator[Array | None]:
    """For each pair a b that is probably optimal, or None. Spare cores work ahead of the caller."""
    bound = kernel.pairs(X, X)
    largest = max((len(task.rows) for task in tasks if len(task.rows) <= MOST_ROWS), default=0)
    workers = int(min(threads() - 1, 3, budget() // (16 * (largest + 32) ** 2)))
    if not (isinstance(bound, FusedPairs) and bound.cheap and largest) or 16 * largest**2 > budget():
        yield from [None] * len(tasks)
        return
    from dualforms._core.simd import padded
    from dualforms.estimators._pairs_native import solve

    fused, rooms = bound._fused, queue.SimpleQueue[Array]()
    for _ in range(max(workers, 1)):
        rooms.put(np.empty(largest * padded(largest)))  # reused, since fresh pages cost as much as the solve

    def answer(task: Task) -> Array | None:
        if (n := len(task.rows)) > MOST_ROWS or time.time() > deadline:
            return None
        room = rooms.get()
        try:
            K = room[: n * padded(n)].reshape(n, -1)
            return solve(fused.A, task.rows, fused._tiles(task.rows), task.y * 1.0, costs[task.rows], K)
        finally:
            rooms.put(room)

    pool = ThreadPoolExecutor(max(workers, 1))
    try:
        yield from (pool.map if workers else map)(answer, tasks)
    finally:
        pool.shutdown(cancel_futures=True)
