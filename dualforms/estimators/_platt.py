"""Platt's probabilities for an SVM: a sigmoid fitted to decision values on held-out rows.

Matrices have a column for each problem, as in a Stack.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from dualforms._core.types import EPS, Array
from dualforms.errors import InputError
from dualforms.post.solution import Solution
from dualforms.problem import Problem

FOLDS = 5
# The sigmoid's fit is a logistic regression, with a penalty on the slope too slight to matter beside one row.
PENALTY = 1e-9
# Newton's method takes under ten steps, and ends at this decrement for each unit of weight.
MOST_STEPS = 100
SETTLED = 1e-20
MOST_HALVINGS = 50


class Calibration(NamedTuple):
    """`weights` say how common each row is. Class weights only steer the fit, and have no part in them."""

    seed: int
    weights: Array


def folds(y: Array, real: Array, seed: int) -> Iterator[Array]:
    """Which rows each fold holds out, class by class. None, where that would take a whole class."""
    chance = np.broadcast_to(np.random.default_rng(seed).random((len(y), 1)), y.shape)
    fold_of = np.argsort(np.lexsort((chance, y, ~real), axis=0), axis=0) % FOLDS
    for fold in range(FOLDS):
        held = real & (fold_of == fold)
        kept = real & ~held
        yield held & (kept & (y > 0)).any(axis=0) & (kept & (y < 0)).any(axis=0)


def sigmoid(
    solution: Solution,
    s: Array,
    seed: int,
    solve: Callable[[Problem], Solution],
    divisor: Callable[[Solution], float],
) -> Array:
    """`sigmoids` of one problem. Folds are left out by zero weights, so that all share the Gram matrix."""
    problem = solution.problem
    y = problem.y[:, None]
    f = solution.certificate.rows.f / divisor(solution)
    for held in map(np.ravel, folds(y, np.ones(y.shape, dtype=bool), seed)):
        try:
            rest = problem.replace(sample_weight=problem.sample_weight * ~held)
        except InputError:  # nu asks too much of the rows that are left
            continue
        if held.any():
            fit = solve(rest)
            f[held] = fit.certificate.rows.f[held] / divisor(fit)
    return np.asarray(sigmoids(f[:, None], y, s[:, None])[0])


def sigmoids(f: Array, y: Array, s: Array) -> Array:
    """For each problem, the slope and the offset that turn f into the log odds of +1, at row weights s."""
    mean = s.sum(axis=0) / (s > 0).sum(axis=0)
    s = s / np.minimum(mean, 1.0)  # weights that are shares of a whole do not make the rows fewer
    positive, negative = ((s * side).sum(axis=0) for side in (y > 0, y < 0))
    # Targets short of 0 and 1 keep the slope finite on separable classes.
    target = np.where(y > 0, 1 - 1 / (positive + 2), 1 / (negative + 2))
    centre = (s * f).sum(axis=0) / s.sum(axis=0)
    slope, offset = _logistic(f - centre, target, s, PENALTY * np.maximum(mean, 1.0))
    return np.column_stack([slope, offset - slope * centre])


def _logistic(f: Array, target: Array, s: Array, penalty: Array) -> Array:
    """Newton's method in the slope and the offset, with each step halved until it gains."""

    def objective(point: Array) -> Array:
        odds = point[0] * f + point[1]
        return np.asarray(
            (s * (np.logaddexp(0, odds) - target * odds)).sum(axis=0) + penalty * point[0] ** 2 / 2
        )

    point = np.zeros((2, f.shape[1]))
    value = objective(point)
    for _ in range(MOST_STEPS):
        p = expit(point[0] * f + point[1])
        residual = s * (target - p)
        curvature = s * p * (1 - p)
        # About the curvature's mean of f, the slope separates from the offset.
        weight = curvature.sum(axis=0)
        mean = (curvature * f).sum(axis=0) / weight
        pull = (residual * (f - mean)).sum(axis=0) - penalty * point[0]
        turn = pull / ((curvature * (f - mean) ** 2).sum(axis=0) + penalty)
        lift = residual.sum(axis=0) / weight
        moving = turn * pull + lift**2 * weight > SETTLED * s.sum(axis=0)
        if not moving.any():
            break
        step = np.where(moving, [turn, lift - mean * turn], 0.0)
        for _ in range(MOST_HALVINGS):
            trial = objective(point + step)
            worse = ~(trial <= value * (1 + len(f) * EPS))
            if not worse.any():
                break
            step[:, worse] /= 2
        point += step
        value = trial
    return point
