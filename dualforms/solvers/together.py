"""Solvers for a whole Stack: box duals on one kernel matrix, and ridge targets on one factorisation."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from dualforms._core import routing
from dualforms._core.resources import budget, in_parallel
from dualforms._core.types import EPS, Array
from dualforms.gram import FeatureGram, KernelGram
from dualforms.losses import Hinge, Squared
from dualforms.polish.newton import Features
from dualforms.post.candidate import Candidate
from dualforms.problem import Problem
from dualforms.problem.box import BoxDual
from dualforms.problem.stack import Stack
from dualforms.solvers import small

# A problem of at most this many rows is solved sooner than it is certified, so no time limit cuts it off.
NEVER_CUT_ROWS = 64
# Newton's method on a quadratic takes one step, and at most this many in all to shed the factor's rounding.
MOST_STEPS = 4
# A step this small beside the answer, in eps, leaves no need of another.
SETTLED = 1e6 * EPS


class Answers(NamedTuple):
    """A column for each problem, and whether the solver took it to be optimal to rounding."""

    candidate: Candidate
    done: Array
    solver: str

    @staticmethod
    def none(stack: Stack) -> Answers:
        return Answers(Candidate(np.zeros_like(stack.y)), np.zeros(len(stack.n), dtype=bool), "none")


Together = Callable[[Stack], Answers]


def solver_for(whole: Problem, widest: int, stores: bool, stop: Callable[[], bool]) -> Together | None:
    """For stacks on parts of `whole` of at most `widest` rows. None if they are better solved one by one.

    `stores` says whether the whole kernel matrix is worth computing.
    """
    gram = whole.gram
    if type(whole.loss) is Hinge:
        explicit = isinstance(gram, FeatureGram) and gram.size <= widest
        most = routing.PROXIMAL_ROWS if explicit else routing.COMPILED_ROWS
        if not small.fits(widest, most):
            return None
        if not stores:
            return partial(_row_by_row, stop=stop) if gram.threaded else None
        return _BoxDuals(whole, stop) if 24.0 * whole.n**2 <= budget() else None
    if type(whole.loss) is not Squared or widest < whole.n:
        return None
    if isinstance(gram, FeatureGram) and gram.size <= whole.n:
        return _FeatureTargets(stop) if 32.0 * gram.size**2 <= budget() else None
    return _KernelTargets(stop) if 24.0 * whole.n**2 <= budget() else None


class _BoxDuals:
    def __init__(self, whole: Problem, stop: Callable[[], bool]) -> None:
        self.gram = whole.gram
        self.stop = stop

    @cached_property
    def K(self) -> Array:
        return self.gram.matrix if isinstance(self.gram, KernelGram) else self.gram.block()

    def __call__(self, stack: Stack) -> Answers:
        stop = self.stop if len(stack.rows) > NEVER_CUT_ROWS else lambda: False
        if stop():
            return Answers.none(stack)
        dual = BoxDual.of(stack)
        assert dual is not None
        b, done = small.solved_together(dual, self.K, stack.rows, stack.n, stop)
        return Answers(Candidate(b), done, "smo")


def _row_by_row(stack: Stack, stop: Callable[[], bool]) -> Answers:
    """Box duals that each compute only the rows of K that they come to need."""
    gram = stack.whole.gram
    dual = BoxDual.of(stack)
    assert isinstance(gram, KernelGram)
    assert dual is not None
    answers = Answers.none(stack)._replace(solver="smo")

    def work(p: int, _: int) -> None:
        if stop():
            return
        own: Any = (slice(stack.n[p]), p)
        zeros = np.zeros(stack.n[p])
        b, _values, done = small.solved(dual.over(own), zeros, zeros, gram.among(stack.rows[own]), stop)
        answers.candidate.b[own] = b
        answers.done[p] = done

    in_parallel(work, len(stack.n), 1)
    return answers


class _KernelTargets:
    """(K + 1 / C) b + w0 = y, with sum b = 0 if there is an offset. All its stacks have the same costs."""

    def __init__(self, stop: Callable[[], bool]) -> None:
        self.stop = stop
        self.factor: Array | None = None

    def __call__(self, stack: Stack) -> Answers:
        from scipy.linalg import cho_solve

        if self.stop():
            return Answers.none(stack)
        gram = stack.whole.gram
        ridge = 1 / stack.whole.costs
        if isinstance(gram, KernelGram):
            gram.matrix  # noqa: B018  (the factor, the steps and the certificate all read it)
        if self.factor is None:
            self.factor = gram.root(np.arange(gram.n), ridge)
        b = np.zeros_like(stack.y)
        residual = stack.y
        for _ in range(MOST_STEPS):
            if stack.offset:
                residual = residual - residual.mean(axis=0)
            both = np.column_stack([np.ones(gram.n), residual])
            ones, step = np.hsplit(cho_solve((self.factor, True), both, check_finite=False), [1])
            if stack.offset:
                step -= ones * ((step + b).sum(axis=0) / ones.sum())
            b += step
            if _settled(step, b) or self.stop():
                break
            values = gram.matrix @ b if isinstance(gram, KernelGram) else gram.values(gram.weights(b))
            residual = stack.y - values - ridge[:, None] * b
        return Answers(Candidate(b), np.ones(len(stack.n), dtype=bool), "newton")


class _FeatureTargets:
    """The same in the features: `Features.step` for a matrix of targets."""

    def __init__(self, stop: Callable[[], bool]) -> None:
        self.stop = stop
        self.space: Features | None = None

    def __call__(self, stack: Stack) -> Answers:
        if self.stop():
            return Answers.none(stack)
        gram = stack.whole.gram
        assert isinstance(gram, FeatureGram)
        self.space = self.space or Features(stack.whole, gram)
        costs = stack.whole.costs
        mean = gram.weights(costs) / costs.sum() if stack.offset else np.zeros(gram.size)

        def multipliers(residual: Array) -> Array:
            for _ in range(2 * stack.offset):  # twice, since once leaves eps times the mean
                residual = residual - costs @ residual / costs.sum()
            return np.asarray(costs[:, None] * residual)

        w = np.zeros((gram.size, len(stack.n)))
        b = multipliers(stack.y)
        for _ in range(MOST_STEPS):
            step = self.space.solve(costs, mean, gram.weights(b) - w)
            w += step
            b = multipliers(stack.y - gram.values(w))
            if _settled(step, w) or self.stop():
                break
        return Answers(Candidate(b, w), np.ones(len(stack.n), dtype=bool), "newton")


def _settled(step: Array, x: Array) -> bool:
    return bool((np.abs(step).max(axis=0) <= SETTLED * np.abs(x).max(axis=0)).all())
