"""Solving the problems of one fit: class pairs, classes against the rest, or targets.

Small ones are solved and certified in stacks. What a stack leaves unsettled is solved alone.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from dualforms._core import routing
from dualforms._core.blas import serial_blas
from dualforms._core.clock import Deadline
from dualforms._core.resources import GIB, budget, memory_budget
from dualforms._core.types import Array, Indices, Rows
from dualforms.errors import NotSeparableError
from dualforms.estimators import _certificates, _platt
from dualforms.estimators._shared import Shared
from dualforms.estimators._tasks import Batch, Task, batches
from dualforms.kernels import Kernel
from dualforms.polish.process import certified, conclude
from dualforms.post.candidate import Candidate
from dualforms.post.certificate import Certificate
from dualforms.post.certify import AIM
from dualforms.post.machine import Part
from dualforms.post.parts import part_of
from dualforms.post.solution import Attempt, Solution
from dualforms.post.stack import judge_stack
from dualforms.problem import Problem
from dualforms.problem.stack import Stack, can_stack, slices
from dualforms.solvers.together import Answers, Together, solver_for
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
    deadline: Deadline
    pair_C: float | None = None  # given when the tasks are the class pairs of an SVM
    calibration: _platt.Calibration | None = None
    divisor: Callable[[Solution], float] | None = None  # what takes a solution's f to LIBSVM's scale

    def run(self, tasks: Sequence[Task], n_jobs: int | None) -> list[Fitted]:
        """Each worker takes one share of the tasks, so that X travels once and kernel work is reused."""
        planned = batches(tasks, self.kernel, self.X)
        workers = min(effective_n_jobs(n_jobs), len(tasks))
        if workers == 1:
            shares = [self._share(tasks, planned, budget())]
        else:
            # This hold is for joblib's threads. Its processes, and Dask's, start with their own limits.
            with serial_blas():
                shares = Parallel(n_jobs, batch_size=1)(
                    delayed(self._share)(tasks, share, budget()) for share in _shares(planned, workers)
                )
        found = {place: fit for share in shares for place, fit in share.items()}
        return [found[place] for place in range(len(tasks))]

    def _share(self, tasks: Sequence[Task], planned: list[Batch], n_bytes: float) -> dict[int, Fitted]:
        found: dict[int, Fitted] = {}
        with memory_budget(n_bytes / GIB):
            for batch in planned:
                everyone = [tasks[place] for place in batch.places]
                shared = Shared(self.state, self.kernel, self.X, self.weights, batch.rows, everyone)
                own = batch.places[batch.share]
                found |= self._batch(shared, {place: tasks[place] for place in own}, alone=len(tasks) == 1)
        return found

    def _batch(self, shared: Shared, tasks: dict[int, Task], alone: bool) -> dict[int, Fitted]:
        by_lam = defaultdict(list)
        for place, task in tasks.items():
            by_lam[task.lam].append(place)
        found: dict[int, Fitted] = {}
        for places in by_lam.values():
            alike = [tasks[place] for place in places]
            found |= dict(zip(places, self._alike(shared, alike, alone), strict=True))
        return found

    def _alike(self, shared: Shared, tasks: list[Task], alone: bool) -> Iterator[Fitted]:
        """For tasks of one lam. Once the time is up, stacks are the quickest way to say so of the rest."""
        widest = max(len(task.rows) for task in tasks)
        solver = None if alone else self._solver(shared, tasks, widest)
        done = 0
        while solver is None and done < len(tasks):
            if not alone and self.deadline.passed() and self._stacks(shared):
                solver = Answers.none
                break
            task = tasks[done]
            yield self._kept(task, self._solution(task, shared.problem(task)), alone)
            done += 1
        for part in slices(len(tasks) - done, widest):
            assert solver is not None
            with serial_blas(widest <= routing.SERIAL_ROWS or not shared.same_rows):
                fits = self._stacked(shared, tasks[done:][part], solver)
            yield from fits

    def _stacks(self, shared: Shared) -> bool:
        stated = shared.same_rows or (self.pair_C is not None and self.pair_C < math.inf)
        return stated and can_stack(shared.whole)

    def _solver(self, shared: Shared, tasks: list[Task], widest: int) -> Together | None:
        if len(tasks) == 1 and shared.same_rows:
            return None
        if not (shared.same_rows or widest <= routing.COMPILED_ROWS) or not self._stacks(shared):
            return None
        return solver_for(
            shared.whole, widest, shared.same_rows or shared.repays_matrix, self.deadline.passed
        )

    def _stacked(self, shared: Shared, tasks: list[Task], solver: Together) -> list[Fitted]:
        stack, rows = shared.stack(tasks)
        answers = solver(stack)
        judged = judge_stack(stack, answers.candidate, self.tol)
        late = self.deadline.passed()
        # An answer that the solver gave up on can pass with a remnant in place of a zero.
        settled = np.flatnonzero(
            (judged.exact & answers.done) | (late & (judged.optimal | judged.suboptimal))
        )
        platts: Sequence[Array | None] = [None] * len(tasks)
        if self.calibration is not None and len(settled):
            platts = list(self._sigmoids(shared, tasks, stack, rows, judged.f, solver))
        certificates = _certificates.of_stack(judged, settled, rows)
        found = {
            p: Fitted(part, certificate, 1, platts[p])
            for p, part, certificate in zip(
                settled.tolist(), judged.parts(settled, rows), certificates, strict=True
            )
        }
        return [
            found.get(p) or self._kept(task, self._finished(shared.problem(task), answers, p), alone=False)
            for p, task in enumerate(tasks)
        ]

    def _sigmoids(
        self, shared: Shared, tasks: list[Task], stack: Stack, rows: Indices, f: Array, solver: Together
    ) -> Array:
        """Platt's sigmoid for each problem of a stack. The problems of one fold are a stack too."""
        assert self.calibration is not None
        f = f.copy()
        for held in _platt.folds(stack.y, stack.real, self.calibration.seed):
            rest = Stack(stack.whole, stack.rows, stack.n, stack.y, stack.sample_weight * ~held)
            answers = solver(rest)
            judged = judge_stack(rest, answers.candidate, self.tol)
            f[held] = judged.f[held]
            for p in np.flatnonzero(~judged.exact).tolist() if not self.deadline.passed() else ():
                n = stack.n[p]
                problem = shared.problem(tasks[p]).replace(sample_weight=rest.sample_weight[:n, p])
                f[held[:, p], p] = self._finished(problem, answers, p).certificate.rows.f[held[:n, p]]
        return _platt.sigmoids(f, stack.y, self.calibration.weights[rows] * stack.real)

    def _finished(self, problem: Problem, answers: Answers, p: int) -> Solution:
        """An answer that its stack did not settle is judged alone, and solved further if it falls short."""
        b = answers.candidate.b[: problem.n, p].copy()
        if not np.isfinite(b).all():
            return self._solve(problem)
        if answers.done[p] or self.deadline.passed():
            route = Attempt(answers.solver, "dual", "with others")
            solution = conclude(problem, Candidate(b), route, self.tol, is_polished=bool(answers.done[p]))
            if (certified(solution) and solution.certificate.relative_gap <= AIM) or self.deadline.passed():
                return solution
        return self._solve(problem, problem.signs * b)

    def _solve(self, problem: Problem, alpha: Array | None = None) -> Solution:
        return solve_quietly(problem, tol=self.tol, max_time=self.deadline.as_limit(), warm_start=alpha)

    def _solution(self, task: Task, problem: Problem) -> Solution:
        try:
            return self._solve(problem)
        except NotSeparableError as error:
            raise error._at(f"Classes {task.key!r}") from None

    def _kept(self, task: Task, solution: Solution, alone: bool) -> Fitted:
        if alone:
            certificate = on_rows(
                solution.certificate, task.rows if len(task.rows) < self.X.shape[0] else None
            )
        else:
            certificate = _certificates.abridged(solution.certificate, task.rows)
        platt = None
        if self.calibration is not None:
            seed, weights = self.calibration
            platt = _platt.sigmoid(solution, weights[task.rows], seed, self._solve, self._divisor)
        part = part_of(solution, task.rows).over(self._divisor(solution))
        return Fitted(part, certificate, len(solution.attempts), platt)

    def _divisor(self, solution: Solution) -> float:
        return 1.0 if self.divisor is None else self.divisor(solution)


def _shares(planned: list[Batch], workers: int) -> list[list[Batch]]:
    """Whole batches if there are enough. Otherwise each worker takes some tasks of every batch."""
    if len(planned) >= workers:
        return [planned[k::workers] for k in range(workers)]
    return [[batch._replace(share=slice(k, None, workers)) for batch in planned] for k in range(workers)]
