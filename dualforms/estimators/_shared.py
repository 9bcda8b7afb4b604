"""The Gram matrix that a batch of tasks shares, and the problems that are stated on it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from dualforms._core import routing
from dualforms._core.types import Array, Indices, Rows
from dualforms.estimators._tasks import Task, columns
from dualforms.gram import Gram, KernelGram, build
from dualforms.kernels import Kernel, Precomputed
from dualforms.problem import Problem
from dualforms.problem.stack import Stack


class Shared:
    """`state(X, y, kernel=, sample_weight=)` gives a Problem, and `rows` are those of all the `tasks`."""

    def __init__(
        self,
        state: Callable[..., Problem],
        kernel: Kernel,
        X: Rows,
        weights: Array,
        rows: Indices,
        tasks: Sequence[Task],
    ) -> None:
        self.state = state
        self.kernel = kernel
        self.X = X
        self.weights = weights
        self.rows = rows
        self.tasks = tasks
        self.same_rows = len(tasks[0].rows) == len(rows)
        self.places = np.zeros(X.shape[0], dtype=np.intp)
        self.places[rows] = np.arange(len(rows))

    @cached_property
    def whole(self) -> Problem:
        """A problem on all the rows. For class pairs its labels mean nothing: they only state it."""
        task = self.tasks[0]
        y = np.ones(len(self.rows))
        y[self.places[task.rows]] = task.y
        return self._stated(self.rows, y)

    @cached_property
    def gram(self) -> Gram:
        if "whole" in vars(self):
            return self.whole.raw_gram
        return build(self.kernel, self._data(self.rows), None)

    @property
    def repays_matrix(self) -> bool:
        """Whether the whole matrix costs less than each task would spend on its own part."""
        if not isinstance(self.gram, KernelGram) or self.gram.stored:
            return True
        fits = len(self.rows) <= routing.STORED_ROWS and self.gram.has_room
        return fits and len(self.rows) ** 2 <= routing.ENTRIES_PER_PROBLEM * len(self.tasks)

    def problem(self, task: Task) -> Problem:
        if self.same_rows:
            problem = self.whole if task is self.tasks[0] else self.whole.variant(y=task.y)
            return problem if task.lam is None else problem.replace(lam=task.lam)
        problem = self._stated(task.rows, task.y)
        own = problem.raw_gram
        lends = self.kernel.psd and len(self.tasks) > 1 and isinstance(own, KernelGram) and own.has_room
        if lends and isinstance(self.gram, KernelGram) and self.repays_matrix:
            assert isinstance(own, KernelGram)
            own.borrow(self.gram, self.places[task.rows])
        return problem

    def stack(self, tasks: Sequence[Task]) -> tuple[Stack, Indices]:
        """Tasks of one lam as a stack, and the row of X that each of its entries is."""
        rows, n, y = columns(tasks)
        whole = self.whole if tasks[0].lam is None else self.whole.replace(lam=tasks[0].lam)
        return Stack(whole, self.places[rows], n, y, self.weights[rows]), rows

    def _stated(self, rows: Indices, y: Array) -> Problem:
        return self.state(self._data(rows), y, kernel=self.kernel, sample_weight=self.weights[rows])

    def _data(self, rows: Indices) -> Rows:
        if len(rows) == self.X.shape[0]:
            return self.X
        return self.X[np.ix_(rows, rows)] if isinstance(self.kernel, Precomputed) else self.X[rows]
