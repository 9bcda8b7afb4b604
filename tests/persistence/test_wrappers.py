"""Searches and pipelines are saved whole, and the loaded model scores as they do."""

import numpy as np
import pytest
from sklearn import svm
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import dualforms as dfm
from dualforms.estimators import SVC, SVR, KernelRidge, LinearSVC, LinearSVR

FRAME, CODES = (part[::3] for part in load_iris(return_X_y=True, as_frame=True))
NAMES = np.array(["b", "a", "c"])[CODES]
WEIGHTS = np.linspace(0, 2, 50)


def reloaded(model, folder):
    dfm.save(model, folder / "model.npz")
    return dfm.load(folder / "model.npz")


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (make_pipeline(StandardScaler(), SVC(C=0.1)), NAMES),
        (make_pipeline(StandardScaler(with_mean=False), LinearSVC("l1", C=0.1)), CODES),
        (make_pipeline(StandardScaler(with_std=False), "passthrough", LinearSVR()), CODES),
        (GridSearchCV(make_pipeline(StandardScaler(), SVR()), {"svr__C": [0.1, 1]}, cv=2), CODES),
        (make_pipeline(StandardScaler(), RandomizedSearchCV(SVC(), {"C": [0.2]}, n_iter=1, cv=2)), NAMES),
        (GridSearchCV(KernelRidge(), {"alpha": [1, 9]}, cv=2), np.column_stack([CODES, np.zeros(50)])),
    ],
)
def test_a_loaded_model_predicts_and_scores_as_the_wrapper(model, y, tmp_path):
    loaded = reloaded(model.fit(FRAME, y), tmp_path)
    shuffled = FRAME[FRAME.columns[::-1]]
    values = "decision_function" if hasattr(model, "classes_") else "predict"
    np.testing.assert_allclose(getattr(loaded, values)(shuffled), getattr(model, values)(FRAME), atol=1e-12)
    assert loaded.score(shuffled, y) == pytest.approx(model.score(FRAME, y))
    np.testing.assert_array_equal(getattr(loaded, "classes_", "none"), getattr(model, "classes_", "none"))


@pytest.mark.parametrize(("model", "y"), [(SVC(C=0.05), NAMES), (SVR(), CODES)])
def test_scores_take_weights_and_refuse_another_y(model, y, tmp_path):
    loaded = reloaded(model.fit(FRAME, y), tmp_path)
    assert loaded.score(FRAME, y, WEIGHTS) == pytest.approx(model.score(FRAME, y, WEIGHTS))
    assert loaded.score(FRAME, y, WEIGHTS) != pytest.approx(loaded.score(FRAME, y))
    for wrong in (y[1:], CODES if y is NAMES else NAMES):
        with pytest.raises(dfm.InputError, match="y "):
            loaded.score(FRAME, wrong)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (make_pipeline(MinMaxScaler(), SVR()), "MinMaxScaler before"),
        (make_pipeline(StandardScaler(), svm.SVR()), "ends in a SVR from sklearn"),
        (GridSearchCV(SVR(), {"C": [1]}, cv=2, refit=False), "refit=False"),
    ],
)
def test_what_a_file_cannot_hold_is_refused(model, message, tmp_path):
    with pytest.raises(dfm.InputError, match=message):
        reloaded(model.fit(FRAME, CODES), tmp_path)


def test_a_wrapper_must_be_fitted_and_scale_once(tmp_path):
    fitted = SVR().fit(FRAME, CODES)
    for model in (GridSearchCV(SVR(), {}), Pipeline([("scale", StandardScaler()), ("fit", fitted)])):
        with pytest.raises(dfm.InputError, match="not fitted"):
            reloaded(model, tmp_path)
    pipeline = make_pipeline(StandardScaler(), SVR()).fit(FRAME, CODES)
    with pytest.raises(dfm.InputError, match="scales its rows itself"):
        dfm.save(pipeline, tmp_path / "model.npz", scaling=dfm.data.Scaling.fit(FRAME))
