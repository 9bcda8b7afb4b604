"""Accuracy and R^2 as scikit-learn defines them, for a model that does not import it."""

from __future__ import annotations

from typing import Any

import numpy as np

from dualforms._core import inputs
from dualforms._core.types import Array
from dualforms.errors import InputError


def score(predicted: Array, y: Any, sample_weight: Any, *, labels: bool) -> float:
    n = len(predicted)
    weights = np.ones(n) if sample_weight is None else inputs.vector(sample_weight, "sample_weight", n)
    if weights.min() < 0 or not weights.any():
        raise InputError("sample_weight is negative somewhere, or zero everywhere. Give positive weights.")
    truth = np.asarray(y, dtype=object)
    if truth.size != predicted.size or truth.shape[:1] != (n,):
        raise InputError(
            f"y has shape {truth.shape}, and the predictions {predicted.shape}. Pass the y of X."
        )
    if labels:
        return _accuracy(predicted, truth.ravel(), weights)
    return _explained(predicted.reshape(n, -1), inputs.matrix(truth.reshape(n, -1), "y"), weights)


def _accuracy(predicted: Array, y: Array, weights: Array) -> float:
    if len({isinstance(label, str) for label in (predicted[0], *y)}) > 1:
        raise InputError(
            f"y and the model's labels, such as {predicted.tolist()[0]!r}, mix text and numbers, which never "
            "match. Pass labels of the type used in training."
        )
    return float(np.average(predicted.astype(object) == y, weights=weights))


def _explained(predicted: Array, Y: Array, weights: Array) -> float:
    """The mean R^2 of the columns. A constant one scores 1 if it is predicted exactly, and otherwise 0."""
    errors = weights @ (Y - predicted) ** 2
    totals = weights @ (Y - np.average(Y, axis=0, weights=weights)) ** 2
    missed = np.divide(errors, totals, out=np.sign(errors), where=totals > 0)
    return float(1 - missed.mean())
