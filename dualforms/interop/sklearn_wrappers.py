"""Models that hold other models, each fitted to some of the rows or to labels of its own."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import sklearn
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from dualforms._core.types import Indices
from dualforms.errors import InputError
from dualforms.interop.sklearn_fits import Fit, Fits, class_codes, indicators, other_data

# Reads a model of any kind: (model, X, y, sample_weight).
Reader = Callable[[Any, Any, Any, Any], Fits]

CALIBRATION = "This judges the classifier, and not the calibration of its probabilities."


def one_vs_rest(read: Reader, model: Any, X: Any, y: Any, sample_weight: Any) -> Fits:
    """One model for each class, or for each column of a multilabel y."""
    columns = indicators(model, y, len(model.estimators_))
    labels = model.classes_.tolist()[-len(model.estimators_) :]
    found: Fits = {}
    for label, inner, column in zip(labels, model.estimators_, columns.T, strict=True):
        if hasattr(inner, "y_"):  # the stand-in for a label that every row has, or none, which solves nothing
            if np.ptp(column):
                raise other_data(model, f"its label {label!r} was the same in every row")
            continue
        fits = read(inner, X, column, sample_weight)
        found |= fits if len(labels) == 1 else _within(label, fits, f"{label!r} against the rest")
    if not found:
        raise InputError(f"Every label of this {type(model).__name__} is constant, so it solved no problem.")
    return found


def calibrated(read: Reader, model: Any, X: Any, y: Any, sample_weight: Any) -> Fits:
    """One model for each fold, or a single one that was fitted to all the rows."""
    inner = [each.estimator for each in model.calibrated_classifiers_]
    if isinstance(model.estimator, FrozenEstimator) or (isinstance(model.cv, str) and model.cv == "prefit"):
        return _noted(read(inner[0], X, y, sample_weight))
    if not (has_fit_parameter(inner[0], "sample_weight") or sklearn.get_config()["enable_metadata_routing"]):
        sample_weight = None  # they then served the calibration alone
    if not model.ensemble:
        return _noted(read(inner[0], X, y, sample_weight))
    found: Fits = {}
    for k, (each, rows) in enumerate(zip(inner, _training_folds(model, X, y), strict=True)):
        weights = None if sample_weight is None else _safe_indexing(sample_weight, rows)
        fits = read(each, _safe_indexing(X, rows), _safe_indexing(y, rows), weights)
        found |= _within(f"fold {k}", fits, f"fold {k}", rows)
    return _noted(found)


def _training_folds(model: Any, X: Any, y: Any) -> list[Indices]:
    n = X.shape[0] if hasattr(X, "shape") else len(X)
    class_codes(model, y, n)
    splitter = check_cv(model.cv, y, classifier=True)
    remedy = "Audit each of its calibrated_classifiers_[k].estimator on the rows that it was given."
    random = getattr(splitter, "shuffle", hasattr(splitter, "random_state"))
    if random and not isinstance(splitter.random_state, numbers.Integral):
        raise InputError(
            f"The cv of this {type(model).__name__} has no seed, so its folds are lost. {remedy}"
        )
    try:
        folds = [np.arange(n)[train] for train, _ in splitter.split(X, y)]
    except (ValueError, IndexError) as error:
        raise InputError(f"The folds cannot be made again: {str(error).rstrip('.')}. {remedy}") from None
    if len(folds) != len(model.calibrated_classifiers_):
        raise InputError(f"Its cv now gives {len(folds)} folds, and not those of the fit. {remedy}")
    return folds


def _within(key: Any, fits: Fits, where: str, rows: Indices | None = None) -> Fits:
    """The parts of an inner model, as parts of the outer one."""
    return {
        key if own is None else (key, own): partial(_placed, build, where, rows)
        for own, build in fits.items()
    }


def _placed(build: Callable[[], Fit], where: str, rows: Indices | None) -> Fit:
    fit = build()
    if rows is not None:
        fit = replace(fit, rows=rows if fit.rows is None else rows[fit.rows])
    return replace(fit, name=f"{fit.name}, {where}")


def _noted(fits: Fits) -> Fits:
    return {key: partial(_with_note, build) for key, build in fits.items()}


def _with_note(build: Callable[[], Fit]) -> Fit:
    fit = build()
    return replace(fit, notes=(*fit.notes, CALIBRATION))
