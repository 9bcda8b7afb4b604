"""Solving the problems of one fit: class pairs, classes against the rest, or targets."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import threadpool_limits

from dualforms._inputs import frozen
from dualforms._types import Array, Indices, Rows
from dualforms.errors import NotSeparableError
from dualforms.estimators import _certificates, _platt
from dualforms.kernels import Kernel, Precomputed
from dualforms.post.certificate import Certificate
from dualforms.post.machine import Part
from dualforms.post.solution import Solution
from dualforms.problem import Problem
from dualforms.resources import GIB, budget, memory_budget, threads
from dualforms.solving import solve_quietly


class Task(NamedTuple):
    """One problem: these rows of X with these targets, which are -1 or +1 for a classifier."""

    key: Any
    rows: Indices
    y: Array
    lam: float | None = None  # where it differs between the tasks


class Fitted(NamedTuple):
    part: Part
    certificate: Certificate
    iterations: int
    platt: Array | None


@dataclass(frozen=True, eq=False)
class Training:
    """All that a worker needs. `state(X, y, kernel=, sample_weight=)` gives a Problem."""

    state: Callable[..., Problem]
    kernel: Kernel
    X: Rows
    weights: Array
    tol: float
    deadline: float | None  # by the wall clock, which other machines share
    platt_seed: int | None = None

    def run(self, tasks: Sequence[Task], n_jobs: int | None) -> list[Fitted]:
        """Each worker takes one share of the tasks, so that X travels once and kernel work is reused."""
        workers, several = min(effective_n_jobs(n_jobs), len(tasks)), len(tasks) > 1
        if workers == 1:
            return self._share(tasks, several, budget())
        # This limit is for joblib's threads. Its processes, and Dask's, are started with their own.
        with threadpool_limits(max(1, threads() // workers)):
            shares = Parallel(n_jobs, batch_size=1)(
                delayed(self._share)(tasks[k::workers], several, budget()) for k in range(workers)
            )
        return [shares[k % workers][k // workers] for k in range(len(tasks))]

    def _share(self, tasks: Sequence[Task], several: bool, n_bytes: float) -> list[Fitted]:
        with memory_budget(n_bytes / GIB):
            return [self._fit(task, problem, several) for task, problem in self._problems(tasks)]

    def _problems(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Problem]]:
        """Tasks on the same rows share one Gram matrix and its cache."""
        problem, rows = None, None
        for task in tasks:
            if problem is None or not np.array_equal(task.rows, rows):
                rows = task.rows
                X = self.X[np.ix_(rows, rows)] if isinstance(self.kernel, Precomputed) else self.X[rows]
                problem = self.state(X, task.y, kernel=self.kernel, sample_weight=self.weights[rows])
            problem = problem.replace(lam=task.lam)
            problem.y = frozen(np.array(task.y, dtype=float))
            yield task, problem

    def _solve(self, problem: Problem) -> Solution:
        left = None if self.deadline is None else max(self.deadline - time.time(), 1e-9)
        return solve_quietly(problem, tol=self.tol, max_time=left)

    def _fit(self, task: Task, problem: Problem, several: bool) -> Fitted:
        try:
            solution = self._solve(problem)
        except NotSeparableError as error:
            raise NotSeparableError(f"Classes {task.key!r}: {error}", error.witness) from None
        certificate = solution.certificate
        if several:
            certificate = _certificates.abridged(certificate, task.rows)
        elif len(task.rows) < self.X.shape[0]:
            certificate = _certificates.placed(certificate, task.rows)
        platt = None if self.platt_seed is None else _platt.sigmoid(solution, self.platt_seed, self._solve)
        return Fitted(Part.of(solution, task.rows), certificate, len(solution.attempts), platt)
