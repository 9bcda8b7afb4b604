"""Small problems for each method, each awkward in one way."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dualforms._core.types import Array
from dualforms.errors import InputError
from dualforms.kernels import RBF, Kernel, Linear, Polynomial
from dualforms.problem import Problem, logistic, nu_svm, nu_svr, one_class, ridge, svdd, svm, svr


class Trial(NamedTuple):
    name: str
    about: str
    problem: Problem


class _Data(NamedTuple):
    name: str
    about: str
    X: Any
    y: Any
    C: float = 1.0
    kernel: Kernel = Linear()
    epsilon: float = 0.1
    nu: float = 0.63


def battery(method: str = "svm", offset: bool = True) -> list[Trial]:
    return [Trial(data.name, data.about, _stated(method, data, offset)) for data in _DATA[method]()]


def _stated(method: str, data: _Data, offset: bool) -> Problem:
    X = np.reshape(data.X, (len(data.y), -1))
    if method == "svm":
        return svm(X, data.y, data.kernel, data.C, offset=offset)
    if method == "svr":
        return svr(X, data.y, data.kernel, data.C, data.epsilon, offset=offset)
    if method in ("ridge", "logistic"):
        return (ridge if method == "ridge" else logistic)(X, data.y, data.kernel, 1 / data.C, offset=offset)
    if not offset:
        raise InputError(f"offset is False, but {method} has no form without one. Leave it out.")
    if method == "nu_svr":
        return nu_svr(X, data.y, data.kernel, data.C, data.nu)
    if method == "nu_svm":
        return nu_svm(X, data.y, data.kernel, data.nu)
    return (
        one_class(X, data.kernel, data.nu)
        if method == "one_class"
        else svdd(X, data.kernel, 1 / (data.nu * len(X)))
    )


def _classes() -> tuple[Array, Array]:
    y = np.resize([1, -1], 40)
    return np.random.default_rng(0).normal(size=(40, 2)) + 0.8 * y[:, None] + [1.5, 0], y


def _wide() -> Array:
    return np.random.default_rng(1).normal(size=(10, 30))


def _kernels(X: Array, y: Array) -> list[_Data]:
    return [
        _Data("RBF", "An ordinary problem with the RBF kernel.", X, y, 10, RBF(0.5)),
        _Data("flat RBF", "K is nearly all ones.", X, y, 1000, RBF(1e-4)),
        _Data("spiky RBF", "K is nearly the identity, so every row is a support vector.", X, y, 10, RBF(100)),
        _Data("cubic", "The diagonal of K spans orders of magnitude.", X, y, 1, Polynomial(3, 0.5)),
    ]


def _on_a_line() -> list[_Data]:
    sorted_labels = [-1, -1, 1, 1]
    return [
        _Data("two rows", "The smallest problem there is.", [1, 3], [-1, 1]),
        _Data(
            "no free vector", "Every alpha is at C, so no row fixes w0.", [0, 1, 3, 6], sorted_labels, 0.02
        ),
        _Data(
            "bound vectors",
            "Rows with alpha = C are off the margin, and must not be averaged into w0.",
            [0, 1, 3, 4, 6, 5],
            [-1, -1, 1, 1, 1, -1],
        ),
        _Data(
            "large units",
            "The multipliers are 5e-7, which a fixed threshold takes for zero.",
            [-2000, 1000, 3000, 7000],
            sorted_labels,
        ),
        _Data(
            "far from the origin",
            "Inner products near 1e8 differ in digits that float32 does not have.",
            [10000, 10001, 10003, 10004],
            sorted_labels,
            10,
        ),
        _Data("identical rows", "Every step has zero curvature, and w = 0.", [2] * 5, [1, -1, 1, -1, 1]),
        _Data("row of zeros", "One diagonal entry of K is zero.", [-1, 0, 2, 3], sorted_labels, 10),
    ]


def _in_the_plane() -> list[_Data]:
    X, y = _classes()
    twice = np.arange(40) % 20
    square = [[0, 0], [0, 3], [2, 0], [2, 3]]
    flipped = np.where(np.arange(40) < 32, y, -y)
    return [
        _Data("overlap", "An ordinary problem.", X, y),
        _Data("separable", "No multiplier reaches C.", X + 2 * y[:, None], y, 1e4),
        _Data("small C", "The multipliers are at most 1e-6.", X, y, 1e-6),
        _Data("large C", "The classes overlap at C = 100, which takes many steps.", X, y, 100),
        _Data("repeated rows", "Equal rows make a step of zero curvature.", X[twice], y[twice]),
        _Data("contradictions", "Equal rows have opposite labels.", X[twice], flipped),
        _Data("one against many", "One class is a single row.", X, np.where(np.arange(40) == 6, 1, -1)),
        _Data(
            "alpha not unique", "Four rows lie on the margin, and two suffice.", square, [-1, -1, 1, 1], 10
        ),
        _Data("uneven features", "One feature is 30 times the other.", X * [1, 30], y, 0.1),
        _Data("wide", "There are more features than rows.", _wide(), y[:10]),
        *_kernels(X, y),
    ]


def _logistic() -> list[_Data]:
    X, y = _classes()
    names: tuple[str, ...] = ("two rows", "far from the origin", "row of zeros", "overlap", "contradictions")
    names += ("one against many", "uneven features", "wide")
    far = np.vstack([X[:-1], [-1e4, -1e4]])
    return [
        *(data for data in (*_on_a_line(), *_in_the_plane()) if data.name in names),
        _Data("identical rows", "The features say nothing, and K has rank one.", [2] * 5, [1, -1, 1, -1, 1]),
        _Data(
            "separable", "Only the penalty stops w, and the curvature vanishes.", X + 2 * y[:, None], y, 1e6
        ),
        _Data("huge margin", "One row has y f near 20,000, whose exponential overflows.", far, y),
        _Data("large units", "A full step from w = 0 saturates the sigmoid.", 1000 * X, y),
        _Data("large lam", "At lam = 1e6, the objective hardly shows w.", X, y, 1e-6),
        _Data("small lam", "At lam = 1e-6, the dual is badly conditioned.", X, y, 1e6),
        *_kernels(X, y),
    ]


def _curve() -> tuple[Array, Array]:
    rng = np.random.default_rng(2)
    X = rng.normal(size=(40, 2)) + np.array([1.5, 0])
    return X, np.sin(X[:, 0]) + X[:, 1] / 2 + 0.2 * rng.normal(size=40) + 1


def _regressions() -> list[_Data]:
    X, y = _curve()
    twice = np.arange(40) % 20
    return [
        _Data("two rows", "The smallest problem there is.", [1, 3], [1, 2]),
        _Data("noisy", "An ordinary problem.", X, y),
        _Data("constant targets", "Every target is the same.", X, np.full(40, 3.0)),
        _Data("large mean", "The targets lie near 1,000, so a penalty on w0 would show.", X, y + 1000),
        _Data("small targets", "The targets are near 1e-6.", X, 1e-6 * y, epsilon=1e-7),
        _Data("outlier", "One target is 1,000 times the others.", X, np.append(y[:-1], 1000)),
        _Data("large units", "The entries of K are near 1e6.", 1000 * X, y, 1e-3),
        _Data(
            "far from the origin",
            "Inner products near 1e8 differ in digits that float32 does not have.",
            [10000, 10001, 10003, 10004],
            [0, 1, 2, 4],
        ),
        _Data("identical rows", "The features say nothing, and K has rank one.", [2] * 5, [0, 1, 1, 2, 5]),
        _Data("row of zeros", "One diagonal entry of K is zero.", [-1, 0, 2, 3], [0, 2, 3, 5]),
        _Data("repeated rows", "Equal rows make K singular.", X[twice], y[twice], 10, RBF(0.5)),
        _Data("contradictions", "Equal rows have different targets.", X[twice], y, 10, RBF(0.5)),
        _Data("collinear", "One feature is twice another.", np.column_stack([X, 2 * X[:, 0]]), y),
        _Data("uneven features", "One feature is 30 times the other.", X * [1, 30], y, 0.1),
        _Data("wide", "There are more features than rows.", _wide(), y[:10]),
        *_kernels(X, y),
    ]


def _ridge() -> list[_Data]:
    X, y = _curve()
    return [
        *_regressions(),
        _Data("large lam", "At lam = 1e6, the objective hardly shows w.", X, y, 1e-6),
        _Data("small lam", "At lam = 1e-6, K + lam I is nearly singular.", X, y, 1e6, RBF(0.1)),
    ]


def _tubes() -> list[_Data]:
    X, y = _curve()
    return [
        *_regressions(),
        _Data("no tube", "At epsilon = 0, a multiplier can pass through zero.", X, y, epsilon=0),
        _Data("wide tube", "Every row fits inside, so there is no support vector.", X, y, epsilon=10),
        _Data(
            "no free vector",
            "Every alpha is 0 or at C, so no row fixes w0.",
            [0, 1, 3, 6],
            [0, 1, 5, 7],
            0.02,
        ),
        _Data("small C", "The multipliers are at most 1e-6.", X, y, 1e-6),
        _Data("large C", "The noise outgrows the tube at C = 100, which takes many steps.", X, y, 100),
    ]


def _nu_tubes() -> list[_Data]:
    X, y = _curve()
    return [
        *_regressions(),
        _Data("small nu", "nu n is below 1, so every row lies within the tube.", X, y, nu=0.01),
        _Data(
            "whole nu n",
            "No support vector need be free, so the tube's width is not unique.",
            X,
            y,
            0.01,
            nu=0.5,
        ),
        _Data("nu of 1", "The tube shrinks to nothing.", X, y, nu=1),
    ]


def _shares(X: Array, y: Array) -> list[_Data]:
    """For the problems that nu alone sets."""
    twice = np.arange(40) % 20
    return [
        _Data("two rows", "The smallest problem there is.", [1, 3], [-1, 1]),
        _Data("ordinary", "An ordinary problem.", X, y),
        _Data("small nu", "nu n is below 1, so no multiplier reaches its bound.", X, y, 1, RBF(2), nu=0.01),
        _Data("whole nu n", "No support vector need be free, so no row need fix the offset.", X, y, nu=0.5),
        _Data("nu of 1", "Every multiplier is at its bound, and the offset is free on one side.", X, y, nu=1),
        _Data("small units", "The features are near 1e-3, so f is below a fixed tolerance.", 1e-3 * X, y),
        _Data("large units", "The entries of K are near 1e6.", 1000 * X, y),
        _Data(
            "far from the origin", "Inner products near 1e8 differ in digits that float32 lacks.", X + 1e4, y
        ),
        _Data("repeated rows", "Equal rows make a step of zero curvature.", X[twice], y[twice]),
        _Data("uneven features", "One feature is 30 times the other.", X * [1, 30], y),
        _Data("wide", "There are more features than rows.", _wide(), y[:10]),
        *_kernels(X, y),
    ]


def _novelty() -> list[_Data]:
    X, y = _classes()
    return [
        *_shares(X + 2, y),
        _Data("identical rows", "Every feasible alpha is optimal.", [2] * 5, y[:5]),
        _Data(
            "outlier",
            "One row lies 1,000 times as far out as the others.",
            np.vstack([X[1:] + 2, [1e3, 0]]),
            y,
        ),
    ]


_DATA: dict[str, Callable[[], list[_Data]]] = {
    "svm": lambda: [*_on_a_line(), *_in_the_plane()],
    "svr": _tubes,
    "ridge": _ridge,
    "logistic": _logistic,
    "nu_svm": lambda: _shares(*_classes()),
    "nu_svr": _nu_tubes,
    "one_class": _novelty,
    "svdd": _novelty,
}
