"""LinearSVC and LinearSVR solve LIBLINEAR's problems."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn import svm
from sklearn.feature_selection import SelectFromModel

import dualforms as dfm
from dualforms.estimators import LinearSVC, LinearSVR, l1_min_c

TIGHT = {"tol": 1e-9, "max_iter": 10**6, "random_state": 0}
OFFSETS = st.sampled_from([{}, {"fit_intercept": False}, {"intercept_scaling": 3.0}])
pytestmark = pytest.mark.filterwarnings("ignore:Liblinear failed to converge")


def data(seed, k=3):
    rng = np.random.default_rng(seed)
    y = np.arange(45) % 4 % k
    return rng.normal(size=(45, 4)) + np.eye(4)[y] + 0.5, y, rng.uniform(0.5, 2, 45)


def assert_same(ours, theirs, X):
    assert ours.certificate_.verdict == "optimal"
    for name in ("coef_", "intercept_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-4, strict=True)
    values = "decision_function" if hasattr(theirs, "classes_") else "predict"
    np.testing.assert_allclose(getattr(ours, values)(X), getattr(theirs, values)(X), atol=1e-3)


@settings(max_examples=25)
@given(
    st.integers(0, 1000),
    st.sampled_from([2, 3]),
    st.sampled_from([{}, {"loss": "hinge"}, {"penalty": "l1"}]),
    OFFSETS,
    st.sampled_from([None, {0: 2.5, 1: 0.5}]),
    st.sampled_from([np.asarray, csr_array]),
)
def test_linear_svc(seed, k, terms, offset, class_weight, container):
    X, y, s = data(seed, k)
    options = {"C": 0.4, "class_weight": class_weight, **terms, **offset}
    ours = LinearSVC(**options).fit(container(X), y, s)
    assert_same(ours, svm.LinearSVC(**options, **TIGHT).fit(X, y, s), X)


@settings(max_examples=15)
@given(
    st.integers(0, 1000),
    st.sampled_from(["epsilon_insensitive", "squared_epsilon_insensitive"]),
    st.sampled_from([0.0, 0.3]),
    OFFSETS,
    st.sampled_from([np.asarray, csr_array]),
)
def test_linear_svr(seed, loss, epsilon, offset, container):
    X, y, s = data(seed)
    options = {"C": 0.4, "loss": loss, "epsilon": epsilon, **offset}
    ours = LinearSVR(**options).fit(container(X), y + X[:, 3], s)
    assert_same(ours, svm.LinearSVR(**options, **TIGHT).fit(X, y + X[:, 3], s), X)


def test_crammer_and_singer_on_two_classes():
    X, y, _ = data(0, 2)
    options = {"multi_class": "crammer_singer", "class_weight": {0: 2}, "C": 0.3}
    assert_same(LinearSVC(**options).fit(X, y), svm.LinearSVC(**options, **TIGHT).fit(X, y), X)
    assert dfm.audit(LinearSVC(**options).fit(X, y), X, y).verdict == "optimal"


def test_the_l1_penalty_selects_features_from_the_least_c_on():
    X, y, _ = data(1, 2)
    least = l1_min_c(X, y, fit_intercept=False)
    for factor, count in ((0.99, 0), (1.01, 1)):
        model = LinearSVC("l1", C=factor * least, fit_intercept=False)
        assert SelectFromModel(model).fit(X, y).get_support().sum() == count
        assert model.fit(X, y).sparsify().coef_.nnz == count


def test_weights_set_by_hand_predict_but_have_no_certificate(tmp_path):
    X, y, _ = data(2)
    model = LinearSVC().fit(X, y)
    model.coef_ = model.coef_.copy()
    assert model.certificate_.verdict == "optimal"
    with pytest.raises(dfm.InputError, match="shape"):
        model.coef_ = model.coef_.T
    model.coef_ = np.eye(3, 4)
    model.intercept_ = 1
    np.testing.assert_array_equal(model.decision_function(X), X[:, :3] + 1)
    assert not hasattr(model, "certificate_")
    with pytest.raises(dfm.InputError, match="set by hand"):
        dfm.save(model, tmp_path / "model.npz")
