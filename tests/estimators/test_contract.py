"""The estimators as parts of scikit-learn."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.sparse import csr_array
from sklearn import kernel_ridge, svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_sample_weight_equivalence_on_dense_data,
    parametrize_with_checks,
)

import dualforms as dfm
from dualforms.estimators import (
    SVC,
    SVR,
    KernelLogisticRegression,
    KernelRidge,
    LinearSVC,
    LinearSVR,
    NuSVC,
    NuSVR,
    OneClassSVM,
)
from dualforms.kernels import RBF, Coordinatewise, Linear, Polynomial, Precomputed, Subsequence

ALL = [SVC, SVR, KernelRidge, KernelLogisticRegression]
LINEAR = [LinearSVC, LinearSVR]
NU = [NuSVC, NuSVR, OneClassSVM]
X, y = load_iris(return_X_y=True)


def excused(estimator):
    """scikit-learn excuses its own NuSVC from these too."""
    infeasible = "the default nu is infeasible on the check's data"
    reasons = {
        "check_class_weight_classifiers": "class_weight has no effect, as in LIBSVM",
        "check_sample_weight_equivalence_on_dense_data": infeasible,
        "check_sample_weight_equivalence_on_sparse_data": infeasible,
    }
    return reasons if isinstance(estimator, NuSVC) else {}


@pytest.mark.filterwarnings("ignore:class_weight has no effect")
@parametrize_with_checks([kind() for kind in ALL + LINEAR + NU], expected_failed_checks=excused)
def test_check_estimator(estimator, check):
    check(estimator)


def test_at_a_feasible_nu_weights_are_repeated_rows():
    check_sample_weight_equivalence_on_dense_data("NuSVC", NuSVC(nu=0.3))


@pytest.mark.parametrize("kind", ALL + LINEAR + NU)
def test_column_names_are_checked(kind):
    check_dataframe_column_names_consistency(kind.__name__, kind())


@pytest.mark.parametrize("kind", [*(name for name in svm.__all__ if name[0].isupper()), "KernelRidge"])
def test_parameters_and_defaults_are_the_counterparts(kind):
    ours = getattr(dfm.estimators, kind)
    theirs = getattr(svm, kind, kernel_ridge.KernelRidge)
    wanted = {name: False if x == "deprecated" else x for name, x in theirs().get_params().items()}
    assert {name: ours().get_params()[name] for name in wanted} == wanted, sklearn.__version__


def test_kernel_fields_are_parameters():
    kernel = RBF(1) + 2 * Coordinatewise([Polynomial(2), Linear()])
    model = SVC(kernel=kernel)
    assert model.get_params()["kernel__right__kernel__kernels__0__degree"] == 2
    model.set_params(kernel__left__gamma=3, kernel__right__kernel__kernels__0__degree=4, C=5)
    assert (model.kernel, model.C) == (RBF(3) + 2 * Coordinatewise([Polynomial(4), Linear()]), 5)
    assert kernel.left == RBF(1)
    assert clone(model).set_params(**model.get_params()).kernel == model.kernel
    assert SVC().set_params(kernel__gamma=2, kernel=RBF()).kernel == RBF(2)
    assert model.set_params(kernel__left__degree=5, kernel__left=Polynomial()).kernel.left == Polynomial(5)
    for wrong in (SVC(kernel=RBF()), SVC()):
        with pytest.raises(dfm.InputError, match="Invalid parameter 'kernel__degree'"):
            wrong.set_params(kernel__degree=2)


def test_a_search_over_kernel_fields_equals_one_over_gamma():
    grid = [0.01, 10.0]
    ours = GridSearchCV(
        make_pipeline(StandardScaler(), SVC(kernel=RBF())), {"svc__kernel__gamma": grid}, cv=2
    )
    theirs = GridSearchCV(make_pipeline(StandardScaler(), svm.SVC(tol=1e-6)), {"svc__gamma": grid}, cv=2)
    scores = [search.fit(X, y).cv_results_["mean_test_score"] for search in (ours, theirs)]
    np.testing.assert_allclose(*scores)
    assert scores[0][0] != scores[0][1]


def test_calibration():
    ours, theirs = (CalibratedClassifierCV(model, cv=2).fit(X, y) for model in (SVC(), svm.SVC(tol=1e-6)))
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize("kernel", ["precomputed", Precomputed()])
def test_precomputed_matrices_are_split_both_ways(kind, kernel):
    rows = np.random.default_rng(0).permutation(150)[:60]
    direct = cross_val_score(kind(kernel=RBF()), X[rows], y[rows], cv=2)
    np.testing.assert_allclose(cross_val_score(kind(kernel=kernel), RBF()(X[rows]), y[rows], cv=2), direct)


@pytest.mark.parametrize("kind", ALL)
def test_strings_in_every_container(kind):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("acgt"), 8)) + ("aaa", "ccc", "ggg")[k % 3] for k in range(30)]
    labels, kernel = np.arange(30) % 3, Subsequence(2).normalized()
    wanted = kind(kernel="precomputed").fit(kernel(words), labels).predict(kernel(words))
    for rows in (
        words,
        np.array(words),
        pd.Series(words),
        pd.DataFrame({"dna": words}),
        [list(w) for w in words],
    ):
        np.testing.assert_allclose(kind(kernel=kernel).fit(rows, labels).predict(rows), wanted, atol=1e-6)
    search = GridSearchCV(kind(kernel=kernel), {"kernel__kernel__length": [1, 3]}, cv=2, error_score="raise")
    assert search.fit(words, labels).best_estimator_.certificate_.verdict == "optimal"


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
def test_a_pickle_holds_no_gram_matrix(kind, kernel):
    rows, labels = make_blobs(400, centers=2, cluster_std=4, random_state=0)
    rows = RBF()(rows) if kernel == "precomputed" else rows
    model = kind(kernel=kernel).fit(rows, labels)
    stored = pickle.dumps(model)
    assert len(stored) < 400 * 400 * 8 / 20
    assert b"dualforms.gram" not in stored
    assert b"dualforms.problem" not in stored
    np.testing.assert_array_equal(pickle.loads(stored).predict(rows), model.predict(rows))


@pytest.mark.parametrize("kind", ALL)
def test_an_uncertified_fit_warns(kind):
    with pytest.warns(ConvergenceWarning, match="not certified") as caught:
        model = kind(kernel="rbf", tol=1e-30).fit(X[::5], y[::5])
    assert model.certificate_.verdict != "optimal"
    assert [warning.filename for warning in caught] == [__file__]


def test_time_can_run_out():
    rows, labels = make_blobs(600, centers=5, cluster_std=4, random_state=0)
    with pytest.warns(ConvergenceWarning, match="10 of 10 parts"):
        assert SVC(max_time=1e-9).fit(rows, labels).fit_status_ == 1


def test_an_indefinite_kernel_warns_once():
    with pytest.warns(dfm.IndefiniteKernelWarning) as caught:
        model = SVC(kernel="sigmoid").fit(StandardScaler().fit_transform(X), y)
    assert len(caught) == 1
    assert model.certificate_.projected


def test_a_hard_margin_names_the_pair_that_has_none():
    with pytest.raises(dfm.NotSeparableError, match=r"Classes \(1, 2\)"):
        SVC(kernel="linear", C=math.inf).fit(X, y)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SVC(C=0), "C is 0"),
        (SVC(kernel="gauss"), "kernel is 'gauss'"),
        (SVC(kernel=RBF), "kernel is"),
        (SVC(kernel="precomputed"), "square"),
        (SVC(kernel=Subsequence()), None),
        (SVC(gamma="big"), "gamma is 'big'"),
        (SVC(class_weight={"0": 2}), "class_weight names"),
        (SVC(class_weight={0: -1}), r"class_weight\[0\]"),
        (SVC(class_weight={0: 0, 1: 0}), "1 class"),
        (SVC(break_ties="yes"), "break_ties"),
        (NuSVC(nu="big"), "nu is 'big'"),
        (NuSVC(nu=1.5), "nu is infeasible"),
        (NuSVR(nu=0), "nu is 0"),
        (NuSVR(C=math.inf), "C is inf"),
        (OneClassSVM(nu=2), "nu is 2"),
        (LinearSVC(loss="l2"), "loss"),
        (LinearSVC(penalty="l0"), "penalty"),
        (LinearSVC(intercept_scaling=0), "intercept_scaling"),
        (LinearSVC(multi_class="crammer_singer"), "3 classes in one loss.*multi_class='ovr'"),
        (LinearSVR(loss="hinge"), "loss"),
        (SVC(n_jobs=0), "n_jobs"),
        (SVC(probability="yes"), "probability"),
        (SVR(epsilon=-1), "epsilon"),
        (SVR(tol=0), "tol"),
        (KernelRidge(-1), "alpha is -1"),
        (KernelRidge([1, 2]), "2 values for 1 targets"),
        (KernelRidge(fit_intercept="no"), "fit_intercept"),
        (KernelLogisticRegression(max_time=-1), "max_time"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(dfm.InputError, match=message):
        model.fit(X if message else X[:, 0], y)


def test_a_failed_fit_leaves_no_model():
    model = SVC().fit(X, y)
    with pytest.raises(dfm.InputError, match="NaN"):
        model.fit(X * np.nan, y)
    with pytest.raises(NotFittedError):
        model.predict(X)
    assert not hasattr(model, "certificate_")


def test_a_setting_that_does_not_suit_the_fit_is_refused_when_it_is_used():
    model = SVC(decision_function_shape="ovo", break_ties=True).fit(X[::5], y[::5])
    assert model.decision_function(X).shape == (150, 3)
    with pytest.raises(dfm.InputError, match="break_ties must be False"):
        model.predict(X)
    with pytest.raises(NotFittedError, match="fitted with probability=False"):
        model.set_params(probability=True).predict_proba(X)


@pytest.mark.parametrize("kind", [SVC, SVR])
def test_coefficients_after_a_sparse_fit_read_as_dense_or_as_sparse(kind):
    rows = csr_array(X[::5])
    wanted = kind(kernel="linear").fit(X[::5], y[::5])
    model = kind(kernel="linear").fit(rows, y[::5])
    for name in ("coef_", "dual_coef_"):
        found = getattr(model, name)
        plain = found.toarray()
        assert {type(x) for x in (plain, getattr(wanted, name), pickle.loads(pickle.dumps(found)))} == {
            np.ndarray
        }
        for same in (found, found.todense(), found.tocsr().toarray(), (1 * found.T).toarray().T):
            np.testing.assert_array_equal(same, plain)
        assert isinstance(abs(found).max(), float)
        assert found[0].shape == plain[0].shape
        assert repr(found) == repr(plain)
    np.testing.assert_allclose(rows @ model.coef_.T, X[::5] @ wanted.coef_.T, atol=1e-9)
    weights = model.coef_
    weights /= 2
    np.testing.assert_array_equal(model.coef_, 2 * weights)
