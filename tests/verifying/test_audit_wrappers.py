"""`audit` of our own estimators, and of models that hold others."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import dualforms as dfm
from dualforms import estimators, kernels

RNG = np.random.default_rng(0)
CODES = np.arange(45) % 3
X = RNG.normal(size=(45, 3)) + 1.5 * np.eye(3)[CODES]
LABELS = np.array(["c", "a", "b"])[CODES]
WEIGHTS = RNG.choice([0, 0.5, 1, 3], 45)
PASSING = ("optimal", "inexact")


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (estimators.SVC(class_weight="balanced"), LABELS),
        (estimators.SVC(kernel="linear", class_weight={"a": 0}), LABELS),
        (estimators.SVC(kernel="poly", degree=2), LABELS),
        (estimators.SVR(kernel=kernels.RBF(0.3) + kernels.Linear()), CODES),
        (estimators.KernelRidge(kernel="rbf", fit_intercept=True), X[:, :2] ** 2),
        (estimators.KernelRidge(), CODES),
        (estimators.KernelRidge(0, fit_intercept=True), CODES),
        (estimators.KernelLogisticRegression(class_weight={"a": 2}), LABELS),
        (estimators.KernelLogisticRegression(kernel="linear"), CODES == 1),
    ],
)
@pytest.mark.usefixtures("no_diagnosis")
def test_our_estimators_are_judged_afresh(model, y):
    model = clone(model).fit(X, y, WEIGHTS)
    stored = model.certificate_
    assert dfm.audit(model, X, y, WEIGHTS).verdict == "optimal"
    model._machine.coef[:] *= 0.5
    assert dfm.audit(model, X, y, WEIGHTS).verdict == "suboptimal"
    assert model.certificate_ is stored


def test_ours_on_a_matrix_on_sequences_and_on_other_data():
    K = X @ X.T
    assert (
        dfm.audit(estimators.KernelRidge(kernel="precomputed").fit(K, CODES), K, CODES).verdict == "optimal"
    )
    words, y = ["abc", "abd", "xyz", "xyc"], [0, 0, 1, 1]
    model = estimators.SVC(kernel=kernels.Subsequence(2)).fit(words, y)
    assert dfm.audit(model, words, y).verdict == "optimal"
    with pytest.raises(dfm.InputError, match="row 1 of X differs"):
        dfm.audit(model, ["abc", "abe", "xyz", "xyc"], y)
    with pytest.raises(dfm.InputError, match="not fitted to these data"):
        dfm.audit(estimators.KernelLogisticRegression().fit(X, LABELS), X[:30], LABELS[:30])


@pytest.mark.parametrize(
    ("y", "keys"), [(LABELS, ["a", "b", "c"]), (CODES == 1, []), (1 * np.c_[CODES == 1, X[:, 0] > 0], [0, 1])]
)
@pytest.mark.parametrize(
    "model", [OneVsRestClassifier(make_pipeline(StandardScaler(), SVC())), RidgeClassifier()]
)
def test_each_class_against_the_rest(model, y, keys):
    certificate = dfm.audit(model.fit(X, y), X, y)
    assert certificate.verdict in PASSING
    assert list(certificate.parts) == keys


@pytest.mark.usefixtures("no_diagnosis")
def test_the_faulty_class_is_found():
    model = OneVsRestClassifier(LogisticRegression(tol=1e-8)).fit(X, LABELS)
    model.estimators_[1].intercept_ += 1
    certificate = dfm.audit(model, X, LABELS)
    assert [part.verdict in PASSING for part in certificate.parts.values()] == [True, False, True]
    assert "'b' against the rest" in certificate.problem


@pytest.mark.usefixtures("no_diagnosis")
def test_each_fold_of_a_calibration_is_judged_on_its_own_rows():
    folds = KFold(2, shuffle=True, random_state=0)
    model = CalibratedClassifierCV(SVC(), cv=folds).fit(X, LABELS, WEIGHTS)
    assert dfm.audit(model, X, LABELS, WEIGHTS).verdict in PASSING
    model.calibrated_classifiers_[1].estimator.intercept_[0] += 1
    certificate = dfm.audit(model, X, LABELS, WEIGHTS)
    assert [key for key, part in certificate.parts.items() if part.verdict not in PASSING] == [
        ("fold 1", ("a", "b"))
    ]
    trained = list(folds.split(X))[1][0]
    assert {row.index for row in certificate.worst(99)} == set(trained[LABELS[trained] != "c"])
    with pytest.raises(dfm.InputError, match="no seed"):
        dfm.audit(model.set_params(cv=KFold(2, shuffle=True)), X, LABELS, WEIGHTS)


def test_a_single_or_frozen_model_in_a_calibration():
    whole = CalibratedClassifierCV(SVC(), ensemble=False, cv=2).fit(X, LABELS)
    assert dfm.audit(whole, X, LABELS).verdict in PASSING
    frozen = FrozenEstimator(SVC().fit(X[:24], LABELS[:24]))
    for model in (frozen, CalibratedClassifierCV(frozen, cv=2).fit(X[24:], LABELS[24:])):
        assert dfm.audit(model, X[:24], LABELS[:24]).verdict in PASSING
        with pytest.raises(dfm.InputError, match="not fitted to these data"):
            dfm.audit(model, X[21:], LABELS[21:])


@pytest.mark.parametrize("model", [SVC(C=10, tol=0.5), LogisticRegression(C=100, tol=0.05)])
def test_a_loose_tolerance_is_evidence_of_an_early_stop(model):
    (finding,) = dfm.audit(model.fit(X, CODES == 1), X, CODES == 1).diagnosis
    assert (finding.cause, "Lower the tolerance" in finding.evidence) == ("stopped-early", True)
