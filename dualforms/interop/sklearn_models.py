"""The problems that a fitted scikit-learn model really solves. Importing this loads scikit-learn."""

from __future__ import annotations

from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import (
    ElasticNet,
    Lasso,
    LogisticRegression,
    LogisticRegressionCV,
    MultiTaskElasticNet,
    Ridge,
    RidgeClassifier,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM
from sklearn.utils.validation import check_is_fitted

from dualforms.errors import InputError
from dualforms.interop import sklearn_kernel, sklearn_linear, sklearn_wrappers
from dualforms.interop.sklearn_fits import Fits, OtherDataError, is_ours, other_data

READERS = {
    SVC: sklearn_kernel.svc,
    SVR: sklearn_kernel.svr,
    NuSVC: sklearn_kernel.svc,
    NuSVR: sklearn_kernel.nu_svr,
    OneClassSVM: sklearn_kernel.one_class,
    KernelRidge: sklearn_kernel.kernel_ridge,
    LinearSVC: sklearn_linear.linear_svc,
    LinearSVR: sklearn_linear.linear_svr,
    Ridge: sklearn_linear.ridge,
    RidgeClassifier: sklearn_linear.ridge_classifier,
    Lasso: sklearn_linear.elastic_net,
    ElasticNet: sklearn_linear.elastic_net,
    LogisticRegression: sklearn_linear.logistic_regression,
}
# Each of our estimators has the attributes of its namesake, and solves the same problem.
OURS = {kind.__name__: read for kind, read in READERS.items()}
OURS["KernelLogisticRegression"] = sklearn_kernel.kernel_logistic
WRAPPERS = {
    CalibratedClassifierCV: sklearn_wrappers.calibrated,
    OneVsRestClassifier: sklearn_wrappers.one_vs_rest,
}


def fits(model: Any, X: Any, y: Any, sample_weight: Any) -> Fits:
    if isinstance(model, FrozenEstimator):
        return fits(model.estimator, X, y, sample_weight)
    if unwrap := next((read for kind, read in WRAPPERS.items() if isinstance(model, kind)), None):
        _require_fitted(model)
        return unwrap(fits, model, X, y, sample_weight)
    if isinstance(model, Pipeline):
        return _last_step(model, _transformed(model, X), y, sample_weight)
    if hasattr(model, "refit") and hasattr(model, "estimator") and not isinstance(model, type):
        return fits(_best(model), X, y, sample_weight)
    reader = next((read for kind, read in READERS.items() if isinstance(model, kind)), None)
    if is_ours(model):
        reader = next((OURS[kind.__name__] for kind in type(model).__mro__ if kind.__name__ in OURS), None)
    if reader is None or isinstance(model, LogisticRegressionCV | MultiTaskElasticNet):
        given = f"the class {model.__name__}" if isinstance(model, type) else f"a {type(model).__name__}"
        raise InputError(
            f"model is {given}, which audit does not know. Pass a fitted "
            f"{', '.join(OURS)}, alone or in a Pipeline, a search, a FrozenEstimator, a "
            f"{' or a '.join(kind.__name__ for kind in WRAPPERS)}. "
            "For another model, state its problem and call dualforms.verify."
        )
    _require_fitted(model)
    _require_columns(model, X)
    if y is None and reader is not sklearn_kernel.one_class:
        raise InputError(f"y is missing, and a {type(model).__name__} was fitted to one. Pass it.")
    return reader(model, X, y, sample_weight)


def _require_fitted(model: Any) -> None:
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise InputError(f"This {type(model).__name__} is not fitted. Call its fit method first.") from None


def _require_columns(model: Any, X: Any) -> None:
    if hasattr(model, "feature_names_in_") and hasattr(X, "columns"):
        for k, (old, new) in enumerate(zip(model.feature_names_in_, X.columns, strict=False)):
            if old != new:
                raise other_data(model, f"column {k} is {new!r}, and was {old!r}")


def _best(search: Any) -> Any:
    if not search.refit:
        raise InputError(f"This {type(search).__name__} has refit=False and keeps no model. Use refit=True.")
    _require_fitted(search)
    return search.best_estimator_


def _last_step(pipeline: Any, X: Any, y: Any, sample_weight: Any) -> Fits:
    try:
        return fits(pipeline.steps[-1][1], X, y, sample_weight)
    except OtherDataError as error:
        raise InputError(
            f"{error} If they are, some step's transform differs from its fit_transform, as with "
            "TargetEncoder or a randomised PCA: audit the last step alone, on the rows that it was given."
        ) from None


def _transformed(pipeline: Any, X: Any) -> Any:
    _require_fitted(pipeline)
    for name, step in pipeline.steps[:-1]:
        if step is not None and step != "passthrough":
            try:
                X = step.transform(X)
            except (ValueError, TypeError, KeyError) as error:
                reason = " ".join(str(error).split()).rstrip(".")
                raise other_data(pipeline, f"its step {name!r} refuses X ({reason})") from error
    return X
