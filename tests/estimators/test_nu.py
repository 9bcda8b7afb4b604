"""NuSVC, NuSVR and OneClassSVM give their namesakes' models, in LIBSVM's scale."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn import svm
from sklearn.metrics import log_loss

import dualforms as dfm
from dualforms.estimators import NuSVC, NuSVR, OneClassSVM

KERNELS = st.sampled_from(
    [{"gamma": 0.5}, {"kernel": "linear"}, {"kernel": "poly", "degree": 2, "gamma": 0.3, "coef0": 1}]
)
# Irregular, so that nu n is no whole number, where rho has a range.
NUS = st.sampled_from([0.4137, 0.5519, 0.6271])
CONTAINERS = st.sampled_from([np.asarray, csr_array])
TIGHT = {"tol": 1e-7, "max_iter": 10**6}


def data(seed, k=3, n=48):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % k
    return rng.normal(size=(n, 3)) + 3 * np.eye(3)[y] + 1, y, rng.uniform(0.7, 1.5, n)


def assert_same(ours, theirs, X, values):
    assert ours.certificate_.verdict == "optimal"
    scale = np.abs(getattr(theirs, values)(X)).max() + np.abs(theirs.intercept_).max()
    np.testing.assert_allclose(getattr(ours, values)(X), getattr(theirs, values)(X), atol=1e-3 * scale)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3 * scale, strict=True)
    if theirs.kernel == "rbf":  # elsewhere the multipliers need not be unique
        np.testing.assert_array_equal(ours.support_, theirs.support_)
        np.testing.assert_array_equal(ours.n_support_, theirs.n_support_)
        np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-3)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.sampled_from([2, 3]), NUS, KERNELS, CONTAINERS)
def test_nu_svc(seed, k, nu, kernel, container):
    X, y, s = data(seed, k)
    options = {"nu": nu, "decision_function_shape": "ovo", **kernel}
    ours = NuSVC(**options).fit(container(X), y, s)
    assert_same(ours, svm.NuSVC(**options, **TIGHT).fit(X, y, s), X, "decision_function")


@settings(max_examples=15)
@given(st.integers(0, 1000), NUS, st.sampled_from([0.3, 2]), KERNELS, CONTAINERS)
def test_nu_svr(seed, nu, C, kernel, container):
    X, y, s = data(seed)
    target = y + np.sin(3 * X[:, 0])
    ours = NuSVR(nu=nu, C=C, **kernel).fit(container(X), target, s)
    assert_same(ours, svm.NuSVR(nu=nu, C=C, **kernel, **TIGHT).fit(X, target, s), X, "predict")


@settings(max_examples=15)
@given(st.integers(0, 1000), NUS, KERNELS, CONTAINERS)
def test_one_class(seed, nu, kernel, container):
    X, _, s = data(seed)
    ours = OneClassSVM(nu=nu, **kernel).fit(container(X), sample_weight=s)
    theirs = svm.OneClassSVM(nu=nu, **kernel, **TIGHT).fit(X, sample_weight=s)
    assert_same(ours, theirs, X, "decision_function")
    assert_same(ours, theirs, X, "score_samples")
    # Rows on the boundary are inliers, whichever way rounding falls, so nu bounds the outliers.
    outliers = np.flatnonzero(ours.predict(X) == -1)
    np.testing.assert_array_equal(outliers, ours.support_[np.isclose(ours.dual_coef_[0], s[ours.support_])])
    assert s[outliers].sum() <= nu * s.sum() <= s[ours.support_].sum()


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("k", [2, 3])
def test_probabilities_are_as_good_as_libsvms(k):
    X, y, _ = data(0, k, 90)
    new, labels, _ = data(1, k, 600)
    ours, theirs = (kind(probability=True, random_state=0).fit(X, y) for kind in (NuSVC, svm.NuSVC))
    assert np.abs(ours.predict_proba(new) - theirs.predict_proba(new)).mean() < 0.02
    assert log_loss(labels, ours.predict_proba(new)) < 1.2 * log_loss(labels, theirs.predict_proba(new))


def test_the_feasible_range_is_that_of_the_most_uneven_pair():
    X, _, _ = data(0)
    y = np.repeat(["many", "some", "few"], [24, 16, 8])
    with pytest.raises(dfm.InputError, match=r"infeasible.*'few'.*'many'.*up to 0\.5\."):
        NuSVC(nu=0.51).fit(X, y)
    # At the end of the range, no fold of Platt's that holds out a larger share of the few is feasible.
    model = NuSVC(nu=0.5, probability=True).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_class_weights_have_no_effect_and_say_so():
    X, y, _ = data(0)
    with pytest.warns(dfm.DualformsWarning, match="no effect") as caught:
        model = NuSVC(class_weight={0: 5}).fit(X, y)
    assert caught[0].filename == __file__
    np.testing.assert_array_equal(model.dual_coef_, NuSVC().fit(X, y).dual_coef_)


@pytest.mark.parametrize("kind", [NuSVC, OneClassSVM])
def test_a_nu_that_leaves_no_model_warns(kind):
    X = np.random.default_rng(0).normal(size=(40, 2))
    with pytest.warns(dfm.DualformsWarning, match="w = 0"):
        model = kind(kernel="linear", nu=0.1).fit(X, np.arange(40) % 2)
    assert np.abs(model.decision_function(X)).max() < 1e-9
