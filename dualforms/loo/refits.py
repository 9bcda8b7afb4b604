"""Solve again without a row, starting from the full fit. Each refit is independent of the others."""

from __future__ import annotations

import math

import numpy as np

from dualforms._core.blas import serial_blas
from dualforms._core.resources import GIB, budget, memory_budget
from dualforms._core.types import Array, Indices
from dualforms.gram import KernelGram
from dualforms.kernels import Precomputed
from dualforms.loo.unlearn import Unlearner, applies
from dualforms.polish.process import certified, conclude, rank
from dualforms.post.candidate import Candidate
from dualforms.post.certify import AIM
from dualforms.post.solution import Attempt, Solution
from dualforms.post.stack import judge_stack
from dualforms.problem import Problem
from dualforms.problem.feasible import feasible_copy
from dualforms.problem.stack import Stack, can_stack, slices
from dualforms.solving import solve_quietly

_ROUTE = Attempt("unlearning", "dual")


def refit(solution: Solution, rows: Indices, n_jobs: int | None) -> tuple[Array, Array]:
    """The held-out value of each row, and whether its refit was certified."""
    from joblib import Parallel, delayed, effective_n_jobs

    if not len(rows):
        return np.zeros(0), np.zeros(0, dtype=bool)
    workers = min(effective_n_jobs(n_jobs), len(rows))
    if workers <= 1:
        return _chunk(solution, rows)
    chunks = np.array_split(rows, min(len(rows), 4 * workers))
    done = Parallel(n_jobs)(delayed(_in_worker)(solution, chunk, budget() / GIB) for chunk in chunks)
    f, proved = zip(*done, strict=True)
    return np.concatenate(f), np.concatenate(proved)


def _in_worker(solution: Solution, rows: Indices, gib: float) -> tuple[Array, Array]:
    with serial_blas(), memory_budget(gib):
        return _chunk(solution, rows)


def _chunk(solution: Solution, rows: Indices) -> tuple[Array, Array]:
    quick = Unlearner(solution) if certified(solution) and applies(solution.problem) else None
    problem = solution.problem
    f = np.zeros(len(rows))
    proved = np.zeros(len(rows), dtype=bool)
    stacks = quick is not None and can_stack(problem)
    for part in slices(len(rows), problem.n):
        guesses = [quick.without(i) if quick else None for i in rows[part].tolist()]
        if stacks:
            f[part], proved[part] = _stacked(solution, rows[part], guesses)
        for k in np.flatnonzero(~proved[part]):
            f[part][k], proved[part][k] = _held_out(solution, int(rows[part][k]), guesses[k])
    return f, proved


def _stacked(full: Solution, rows: Indices, guesses: list[Array | None]) -> tuple[Array, Array]:
    """The guesses judged together: each one's held-out value, and whether that is settled."""
    problem = full.problem
    everyone = np.tile(np.arange(problem.n), (len(rows), 1)).T
    weights = problem.sample_weight[everyone] * (everyone != rows)
    stack = Stack(problem, everyone, np.full(len(rows), problem.n), problem.y[everyone], weights)
    b = np.array([np.zeros(problem.n) if guess is None else guess for guess in guesses]).T
    judged = judge_stack(stack, Candidate(b), full.certificate.tol)
    alone = [_leaves_one_class(problem, i) for i in rows.tolist()]
    return judged.f[rows, np.arange(len(rows))], judged.exact & ~np.array(alone)


def _leaves_one_class(problem: Problem, i: int) -> bool:
    y = problem.y
    return problem.offset and problem.loss.classifier and np.count_nonzero(problem.costs[y == y[i]]) == 1


def _held_out(full: Solution, i: int, b: Array | None) -> tuple[float, bool]:
    problem = full.problem
    y = problem.y
    if _leaves_one_class(problem, i):
        return -y[i] * math.inf, True  # only the other class is left, and w0 runs off towards it
    if problem.gram.was_projected:
        return _reprojected(full, i)
    problem = without(problem, i)
    solution = None
    if b is not None:
        guess = Candidate(feasible_copy(problem, b))
        solution = conclude(problem, guess, _ROUTE, full.certificate.tol, is_polished=True)
    # The gap is quadratic in the error of f, so a guess must do much better than pass.
    if solution is None or not certified(solution) or solution.certificate.relative_gap > AIM:
        solution = _solved(problem, full if solution is None else solution)
    return float(solution.certificate.rows.f[i]), certified(solution)


def without(problem: Problem, i: int) -> Problem:
    """Row i at weight zero. Unlike `replace`, this may leave one class, which is fine with no offset."""
    return problem.variant(sample_weight=problem.sample_weight * (np.arange(problem.n) != i))


def _solved(problem: Problem, full: Solution) -> Solution:
    tol = full.certificate.tol
    warm = solve_quietly(problem, tol=tol, warm_start=full)
    return warm if certified(warm) else min(warm, solve_quietly(problem, tol=tol), key=rank)


def _reprojected(full: Solution, i: int) -> tuple[float, bool]:
    """The projection has seen row i, so it is made again from the raw matrix with that row blanked."""
    raw = full.problem.raw_gram.matrix
    kept = np.arange(len(raw)) != i
    problem = without(full.problem, i).variant(gram=KernelGram(Precomputed(), raw * np.outer(kept, kept)))
    solution = _solved(problem, full)
    return float(solution.decision_function([raw[i] * kept])[0]), certified(solution)
