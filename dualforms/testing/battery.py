"""Small soft-margin SVMs, each awkward in one way."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from dualforms.kernels import RBF, Kernel, Linear, Polynomial
from dualforms.problem import Problem, svm


class Trial(NamedTuple):
    name: str
    about: str
    problem: Problem


def battery() -> list[Trial]:
    return [*_on_a_line(), *_in_the_plane()]


def _trial(name: str, about: str, X: Any, y: Any, C: float = 1.0, kernel: Kernel | None = None) -> Trial:
    return Trial(name, about, svm(np.reshape(X, (len(y), -1)), y, kernel or Linear(), C))


def _on_a_line() -> list[Trial]:
    sorted_labels = [-1, -1, 1, 1]
    return [
        _trial("two rows", "The smallest problem there is.", [1, 3], [-1, 1]),
        _trial(
            "no free vector", "Every alpha is at C, so no row fixes w0.", [0, 1, 3, 6], sorted_labels, 0.02
        ),
        _trial(
            "bound vectors",
            "Rows with alpha = C are off the margin, and must not be averaged into w0.",
            [0, 1, 3, 4, 6, 5],
            [-1, -1, 1, 1, 1, -1],
        ),
        _trial(
            "large units",
            "The multipliers are 5e-7, which a fixed threshold takes for zero.",
            [-2000, 1000, 3000, 7000],
            sorted_labels,
        ),
        _trial(
            "far from the origin",
            "Inner products near 1e8 differ in digits that float32 does not have.",
            [10000, 10001, 10003, 10004],
            sorted_labels,
            10,
        ),
        _trial("identical rows", "Every step has zero curvature, and w = 0.", [2] * 5, [1, -1, 1, -1, 1]),
        _trial("row of zeros", "One diagonal entry of K is zero.", [-1, 0, 2, 3], sorted_labels, 10),
    ]


def _in_the_plane() -> list[Trial]:
    y = np.resize([1, -1], 40)
    X = np.random.default_rng(0).normal(size=(40, 2)) + 0.8 * y[:, None] + [1.5, 0]
    twice = np.arange(40) % 20
    square = [[0, 0], [0, 3], [2, 0], [2, 3]]
    flipped = np.where(np.arange(40) < 32, y, -y)
    wide = np.random.default_rng(1).normal(size=(10, 30))
    return [
        _trial("overlap", "An ordinary problem.", X, y),
        _trial("separable", "No multiplier reaches C.", X + 2 * y[:, None], y, 1e4),
        _trial("small C", "The multipliers are at most 1e-6.", X, y, 1e-6),
        _trial("large C", "The classes overlap at C = 100, which takes many steps.", X, y, 100),
        _trial("repeated rows", "Equal rows make a step of zero curvature.", X[twice], y[twice]),
        _trial("contradictions", "Equal rows have opposite labels.", X[twice], flipped),
        _trial("one against many", "One class is a single row.", X, np.where(np.arange(40) == 6, 1, -1)),
        _trial(
            "alpha not unique", "Four rows lie on the margin, and two suffice.", square, [-1, -1, 1, 1], 10
        ),
        _trial("uneven features", "One feature is 30 times the other.", X * [1, 30], y, 0.1),
        _trial("wide", "There are more features than rows.", wide, y[:10]),
        _trial("RBF", "An ordinary problem with the RBF kernel.", X, y, 10, RBF(0.5)),
        _trial("flat RBF", "K is nearly all ones.", X, y, 1000, RBF(1e-4)),
        _trial(
            "spiky RBF", "K is nearly the identity, so every row is a support vector.", X, y, 10, RBF(100)
        ),
        _trial("cubic", "The diagonal of K spans orders of magnitude.", X, y, 1, Polynomial(3, 0.5)),
    ]
