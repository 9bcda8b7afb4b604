"""Platt's probabilities for an SVM: a sigmoid fitted to decision values on held-out rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dualforms._core.types import Array
from dualforms.errors import InputError
from dualforms.post.solution import Solution
from dualforms.problem import Problem, logistic
from dualforms.solving import solve_quietly

FOLDS = 5
# The sigmoid's fit is a logistic regression, with a penalty too slight to matter beside one row.
PENALTY = 1e-9


class Calibration(NamedTuple):
    """`weights` say how common each row is. Class weights only steer the fit, and have no part in them."""

    seed: int
    weights: Array


def sigmoid(
    solution: Solution,
    s: Array,
    seed: int,
    solve: Callable[[Problem], Solution],
    divisor: Callable[[Solution], float],
) -> Array:
    """The slope and the offset that turn f into the log odds of +1, among rows of weights s."""
    y = solution.problem.y
    f = _held_out(solution, seed, solve, divisor)
    s = s / min(s[s > 0].mean(), 1.0)  # weights that are shares of a whole do not make the rows fewer
    # Targets short of 0 and 1 keep the slope finite on separable classes.
    target = np.where(y > 0, 1 - 1 / (s[y > 0].sum() + 2), 1 / (s[y < 0].sum() + 2))
    weights = np.concatenate([s * target, s * (1 - target)])
    twice = np.tile(f, 2)[:, None]
    labels = np.repeat([1, -1], len(y))
    fit = solve_quietly(logistic(twice, labels, lam=PENALTY * s.mean(), sample_weight=weights))
    assert fit.w is not None
    return np.array([fit.w[0], fit.w0])


def _held_out(
    solution: Solution, seed: int, solve: Callable[[Problem], Solution], divisor: Callable[[Solution], float]
) -> Array:
    """Folds are stratified, and left out by zero weights, so that all share the Gram matrix."""
    problem = solution.problem
    f = solution.certificate.rows.f / divisor(solution)
    order = np.lexsort((np.random.default_rng(seed).random(problem.n), problem.y))
    for fold in range(min(FOLDS, problem.n)):
        held = order[fold::FOLDS]
        weights = problem.sample_weight.copy()
        weights[held] = 0
        try:
            rest = problem.replace(sample_weight=weights)
        except InputError:  # a class of one row cannot be held out, nor one that nu then asks too much of
            continue
        fit = solve(rest)
        f[held] = fit.certificate.rows.f[held] / divisor(fit)
    return f
