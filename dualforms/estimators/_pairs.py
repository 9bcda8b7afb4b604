"""What the class pairs of one fit can share."""

from __future__ import annotations

from typing import Any

import numpy as np

from dualforms._core.inputs import frozen
from dualforms._core.resources import budget
from dualforms._core.types import Array, Indices, Rows
from dualforms.gram import KernelGram
from dualforms.kernels import Kernel
from dualforms.problem import Problem


class ClassBlocks:
    """Each class meets every other, so its own block of K is computed once, and not once a pair."""

    def __init__(self, kernel: Kernel, X: Rows) -> None:
        self.kernel = kernel
        self.X = X
        self.room = budget() / 4
        self._blocks: dict[Any, Array] = {}

    def fill(self, problem: Problem, rows: Indices) -> None:
        """Hand the pair its matrix, if it would otherwise compute the whole of it."""
        gram = problem.raw_gram
        if not isinstance(gram, KernelGram) or "matrix" in vars(gram) or not gram.stored:
            return
        a = np.flatnonzero(problem.y > 0)
        b = np.flatnonzero(problem.y < 0)
        K = np.empty((problem.n, problem.n))
        K[np.ix_(a, a)] = self._own(rows[a])
        K[np.ix_(b, b)] = self._own(rows[b])
        K[np.ix_(a, b)] = across = self.kernel.pairs(problem.X, problem.X).block(a, b)
        K[np.ix_(b, a)] = across.T
        gram.matrix = frozen(K)

    def _own(self, rows: Indices) -> Array:
        if (block := self._blocks.get(rows[0])) is None:
            block = KernelGram(self.kernel, self.X[rows]).matrix
            if block.nbytes <= self.room:
                self._blocks[rows[0]] = block
                self.room = self.room - block.nbytes
        return block
