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
    return Problem(
        X,
        y,
        Hinge(),
        kernel,
        C=_given(C, "C"),
        sample_weight=sample_weight,
        offset=offset,
        indefinite=indefinite,
        penalty=penalty,
        feature_names=feature_names,
    )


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
    return Problem(
        X,
        y,
        Squared(),
        kernel,
        lam=_given(lam, "lam"),
        sample_weight=sample_weight,
        offset=offset,
        indefinite=indefinite,
        penalty=penalty,
        feature_names=feature_names,
    )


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
    return Problem(
        X,
        y,
        Logistic(),
        kernel,
        lam=_given(lam, "lam"),
        sample_weight=sample_weight,
        offset=offset,
        indefinite=indefinite,
        penalty=penalty,
        feature_names=feature_names,
    )
