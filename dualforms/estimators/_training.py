"""Solving the problems of one fit: class pairs, classes against the rest, or targets."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from dualforms._core.blas import serial_blas
from dualforms._core.resources import GIB, budget, memory_budget
from dualforms._core.types import Array, Rows
from dualforms.errors import NotSeparableError
from dualforms.estimators import _certificates, _platt
from dualforms.estimators._pairs import ClassBlocks
from dualforms.kernels import Kernel, Precomputed
from dualforms.polish.process import certified, conclude
from dualforms.post.candidate import Candidate
from dualforms.post.certificate import Certificate
from dualforms.post.certify import AIM
from dualforms.post.machine import Part
from dualforms.post.parts import part_of
from dualforms.post.solution import Attempt, Solution
from dualforms.problem import Problem
from dualforms.solvers.pairs import LEAST_PAIRS, Task, compiled_answers
from dualforms.solving import solve_quietly
from dualforms.verifying.parts import on_rows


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
    deadline: float  # by the wall clock, which other machines share
    pair_C: float | None = None  # given when the tasks are the class pairs of an SVM
    calibration: _platt.Calibration | None = None
    divisor: Callable[[Solution], float] | None = None  # what takes a solution's f to LIBSVM's scale

    def run(self, tasks: Sequence[Task], n_jobs: int | None) -> list[Fitted]:
        """Each worker takes one share of the tasks, so that X travels once and kernel work is reused."""
        workers = min(effective_n_jobs(n_jobs), len(tasks))
        if workers == 1:
            return self._share(tasks, len(tasks), budget())
        # This hold is for joblib's threads. Its processes, and Dask's, start with their own limits.
        with serial_blas():
            shares = Parallel(n_jobs, batch_size=1)(
                delayed(self._share)(tasks[k::workers], len(tasks), budget()) for k in range(workers)
            )
        return [shares[k % workers][k // workers] for k in range(len(tasks))]

    def _share(self, tasks: Sequence[Task], total: int, n_bytes: float) -> list[Fitted]:
        with memory_budget(n_bytes / GIB), closing(self._answers(tasks, total)) as answers:
            return [
                self._kept(task, self._solution(task, problem, b), total)
                for task, b, problem in zip(tasks, answers, self._problems(tasks, total), strict=True)
            ]

    def _answers(self, tasks: Sequence[Task], total: int) -> Generator[Array | None]:
        if self.pair_C is None or self.pair_C == math.inf or total < LEAST_PAIRS:
            yield from [None] * len(tasks)
        else:
            yield from compiled_answers(self.kernel, self.X, self.pair_C * self.weights, tasks, self.deadline)

    def _problems(self, tasks: Sequence[Task], total: int) -> Iterator[Problem]:
        """Tasks on the same rows share one Gram matrix and its cache, and class pairs share blocks."""
        problem = None
        rows = np.arange(0)
        blocks = ClassBlocks(self.kernel, self.X)
        for task in tasks:
            if problem is None or not np.array_equal(task.rows, rows):
                rows = task.rows
                X = self.X
                if len(rows) < X.shape[0]:
                    X = X[np.ix_(rows, rows)] if isinstance(self.kernel, Precomputed) else X[rows]
                problem = self.state(X, task.y, kernel=self.kernel, sample_weight=self.weights[rows])
                if self.pair_C is not None and total > 1:
                    blocks.fill(problem, rows)
            else:
                problem = problem.variant(y=task.y)
            yield problem if task.lam is None else problem.replace(lam=task.lam)

    def _solve(self, problem: Problem, alpha: Array | None = None) -> Solution:
        left = None if self.deadline == math.inf else max(self.deadline - time.time(), 1e-9)
        return solve_quietly(problem, tol=self.tol, max_time=left, warm_start=alpha)

    def _solution(self, task: Task, problem: Problem, b: Array | None) -> Solution:
        if b is not None and np.isfinite(b).all():
            solution = conclude(
                problem, Candidate(b), Attempt("smo", "dual", "compiled"), self.tol, is_polished=True
            )
            exact = certified(solution) and solution.certificate.relative_gap <= AIM
            return solution if exact else self._solve(problem, solution.alpha)
        try:
            return self._solve(problem)
        except NotSeparableError as error:
            raise error._at(f"Classes {task.key!r}") from None

    def _kept(self, task: Task, solution: Solution, total: int) -> Fitted:
        if total > 1:
            certificate = _certificates.abridged(solution.certificate, task.rows)
        else:
            certificate = on_rows(
                solution.certificate, task.rows if len(task.rows) < self.X.shape[0] else None
            )
        platt = None
        if self.calibration is not None:
            seed, weights = self.calibration
            platt = _platt.sigmoid(solution, weights[task.rows], seed, self._solve, self._divisor)
        part = part_of(solution, task.rows).over(self._divisor(solution))
        return Fitted(part, certificate, len(solution.attempts), platt)

    def _divisor(self, solution: Solution) -> float:
        return 1.0 if self.divisor is None else self.divisor(solution)
