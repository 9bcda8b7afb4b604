"""Our estimator inside scikit-learn's searches and pipelines, and the scaling on the way to it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from dualforms.data import Scaling
from dualforms.errors import InputError
from dualforms.estimators._base import Estimator


class Unwrapped(NamedTuple):
    estimator: Estimator
    scaling: Scaling | None
    names: Any  # of the columns that the first step was fitted on, or None


def unwrapped(model: Any) -> Unwrapped:
    *before, last = _steps(model) or [model]
    if not isinstance(last, Estimator):
        what = "model is" if last is model else f"This {type(model).__name__} ends in"
        raise InputError(
            f"{what} a {type(last).__name__} from {type(last).__module__.partition('.')[0]}. Pass a Solution "
            "or a fitted dualforms estimator, alone or in a search or a pipeline."
        )
    if not last.__sklearn_is_fitted__():
        raise _unfitted(last)
    if not hasattr(last, "certificate_"):
        raise InputError(
            f"This {type(last).__name__}'s weights were set by hand, so it has no certificate to save. "
            "Fit it again, or pickle it."
        )
    if len(before) > 1 or any(type(step) is not StandardScaler for step in before):
        raise InputError(
            f"The pipeline has {', '.join(type(step).__name__ for step in before)} before its estimator, and "
            "a saved model holds at most one StandardScaler. Pickle the pipeline, or save its last step."
        )
    names = getattr([*before, last][0], "feature_names_in_", None)
    return Unwrapped(last, _scaling(before[0]) if before else None, names)


def _steps(model: Any) -> list[Any]:
    """What is applied to a row, in order."""
    if model is None or (isinstance(model, str) and model == "passthrough"):
        return []
    if isinstance(model, Pipeline):
        return [inner for _, step in model.steps for inner in _steps(step)]
    if isinstance(model, FrozenEstimator):
        return _steps(model.estimator)
    if not isinstance(model, BaseSearchCV):
        return [model]
    if not model.refit:
        raise InputError(f"This {type(model).__name__} has refit=False, so it kept no model. Use refit=True.")
    if not hasattr(model, "best_estimator_"):
        raise _unfitted(model)
    return _steps(model.best_estimator_)


def _scaling(scaler: StandardScaler) -> Scaling:
    if not hasattr(scaler, "scale_"):
        raise _unfitted(scaler)
    d = scaler.n_features_in_
    # `mean_` is set even where it is not subtracted.
    mean = scaler.mean_ if scaler.with_mean else np.zeros(d)
    return Scaling(mean, scaler.scale_ if scaler.with_std else np.ones(d))


def _unfitted(model: Any) -> InputError:
    return InputError(f"This {type(model).__name__} is not fitted. Call fit before saving it.")
