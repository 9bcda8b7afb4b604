"""The textbook methods, each a Problem with its loss filled in."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from dualforms.losses import Hinge, Logistic, Squared
from dualforms.problem.definition import (
    Indefinite,
    Penalty,
    Problem,
    _strength,
)


def _given(strength: float | None, name: str) -> float:
    return _strength(strength, name) if strength is None else strength


def _named(method: str, problem: Problem) -> Problem:
    problem.method = method
    return problem


def svm(
    X: Any,
    y: Any,
    kernel: Any = None,
    C: float = 1.0,
    *,
    sample_weight: Any = None,
    offset: bool = True,
    indefinite: Indefinite = "warn",
    penalty: Penalty = "l2",
    feature_names: Iterable[Any] | None = None,
) -> Problem:
    """Minimise 1/2 |w|^2 + C sum max(0, 1 - y_i f_i). `C=math.inf` is the hard margin."""
    rest: Any = {"sample_weight": sample_weight, "offset": offset, "indefinite": indefinite}
    rest |= {"penalty": penalty, "feature_names": feature_names}
    return _named("svm", Problem(X, y, Hinge(), kernel, C=_given(C, "C"), **rest))


def ridge(
    X: Any,
    y: Any,
    kernel: Any = None,
    lam: float = 1.0,
    *,
    sample_weight: Any = None,
    offset: bool = True,
    indefinite: Indefinite = "warn",
    penalty: Penalty = "l2",
    feature_names: Iterable[Any] | None = None,
) -> Problem:
    """Minimise 1/2 sum (y_i - f_i)^2 + lam/2 |w|^2."""
    rest: Any = {"sample_weight": sample_weight, "offset": offset, "indefinite": indefinite}
    rest |= {"penalty": penalty, "feature_names": feature_names}
    return _named("ridge", Problem(X, y, Squared(), kernel, lam=_given(lam, "lam"), **rest))


def logistic(
    X: Any,
    y: Any,
    kernel: Any = None,
    lam: float = 1.0,
    *,
    sample_weight: Any = None,
    offset: bool = True,
    indefinite: Indefinite = "warn",
    penalty: Penalty = "l2",
    feature_names: Iterable[Any] | None = None,
) -> Problem:
    """Minimise sum log(1 + exp(-y_i f_i)) + lam/2 |w|^2."""
    rest: Any = {"sample_weight": sample_weight, "offset": offset, "indefinite": indefinite}
    rest |= {"penalty": penalty, "feature_names": feature_names}
    return _named("logistic", Problem(X, y, Logistic(), kernel, lam=_given(lam, "lam"), **rest))
