"""The same models as scikit-learn's, in the same layout."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.sparse import csr_matrix
from scipy.special import expit
from sklearn import kernel_ridge, linear_model, svm
from sklearn.datasets import make_blobs
from sklearn.metrics import log_loss

from dualforms.estimators import SVC, SVR, KernelLogisticRegression, KernelRidge
from dualforms.kernels import RBF
from dualforms.post import pairwise

X, codes = make_blobs(120, n_features=3, centers=4, cluster_std=1.2, center_box=(-2, 2), random_state=0)
NEW = np.random.default_rng(1).normal(size=(300, 3))
NAMES = np.array(["d", "a", "c", "b"])
T = np.sin(X[:, 0]) + X[:, 1] + 3
WEIGHTS = np.random.default_rng(2).uniform(0.5, 2, 120)


def close(ours, theirs, atol):
    np.testing.assert_allclose(ours, theirs, atol=atol, rtol=0, strict=np.ndim(theirs) > 0)


@pytest.mark.parametrize("k", [2, 4])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kernel": "linear", "class_weight": {"a": 1.3}},
        {"kernel": "poly", "coef0": 1, "degree": 2, "break_ties": True},
        {"gamma": "auto", "class_weight": "balanced", "decision_function_shape": "ovo"},
        {"kernel": lambda A, B: RBF()(A, B)},
    ],
)
def test_svc(k, options):
    y = NAMES[codes % k]
    ours, theirs = SVC(**options).fit(X, y), svm.SVC(tol=1e-6, max_iter=10**5, **options).fit(X, y)
    for name in ("classes_", "support_", "n_support_", "class_weight_"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))
    np.testing.assert_array_equal(ours.support_vectors_, X[theirs.support_])
    np.testing.assert_array_equal(ours.predict(NEW), theirs.predict(NEW))
    close(ours.dual_coef_, theirs.dual_coef_, 1e-3)
    close(ours.intercept_, theirs.intercept_, 1e-4)
    close(ours.decision_function(NEW), theirs.decision_function(NEW), 1e-4)
    assert hasattr(ours, "coef_") == hasattr(theirs, "coef_")
    if hasattr(theirs, "coef_"):
        close(ours.coef_, theirs.coef_, 1e-4)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_svr(kernel):
    ours, theirs = (kind(kernel=kernel, gamma=0.3, tol=1e-6).fit(X, T, WEIGHTS) for kind in (SVR, svm.SVR))
    np.testing.assert_array_equal(ours.support_, theirs.support_)
    close(ours.dual_coef_, theirs.dual_coef_, 1e-3)
    close(ours.intercept_, theirs.intercept_, 1e-4)
    close(ours.predict(NEW), theirs.predict(NEW), 1e-4)


@pytest.mark.parametrize(
    "options",
    [{"kernel": name} for name in ("linear", "poly", "rbf", "cosine", "laplacian")]
    + [{"kernel": "chi2", "gamma": 0.7}]
    + [{"kernel": lambda x, z, shift: (np.dot(x, z) + shift) ** 2, "kernel_params": {"shift": 2}}],
)
@pytest.mark.parametrize(("y", "alpha"), [(T, 0.5), (T[:, None], 1), (np.column_stack([T, T**2]), [0.1, 2])])
def test_kernel_ridge(options, y, alpha):
    rows, new, weights = np.abs(X[:30]), np.abs(NEW[:9]), WEIGHTS[:30] * (np.arange(30) != 4)
    ours = KernelRidge(alpha, **options).fit(rows, y[:30], weights)
    theirs = kernel_ridge.KernelRidge(alpha, **options).fit(rows, y[:30], weights)
    close(ours.predict(new), theirs.predict(new), 1e-8)
    close(ours.dual_coef_, theirs.dual_coef_, 1e-8)
    close(ours.X_fit_, theirs.X_fit_, 0)


def test_kernel_ridge_with_an_intercept_is_ridge():
    ours, theirs = (
        KernelRidge(2, fit_intercept=True).fit(X, T, WEIGHTS),
        linear_model.Ridge(2).fit(X, T, WEIGHTS),
    )
    close(ours.coef_, theirs.coef_, 1e-10)
    close(ours.intercept_, theirs.intercept_, 1e-10)


@pytest.mark.parametrize("intercept", [True, False])
def test_logistic_is_each_class_against_the_rest(intercept):
    options = {"C": 3.0, "fit_intercept": intercept}
    ours = KernelLogisticRegression(kernel="linear", **options).fit(X, codes, WEIGHTS)
    peer = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12, **options)
    f = np.column_stack([peer.fit(X, codes == k, WEIGHTS).decision_function(NEW) for k in range(4)])
    close(ours.decision_function(NEW), f, 1e-7)
    close(ours.predict_proba(NEW), expit(f) / expit(f).sum(axis=1, keepdims=True), 1e-7)
    close(ours.predict_proba(1e6 * NEW).sum(axis=1), np.ones(300), 1e-12)
    assert list(ours.certificate_.parts) == [0, 1, 2, 3]
    close(ours.fit(X, codes == 3, WEIGHTS).predict_proba(NEW), peer.predict_proba(NEW), 1e-7)


@pytest.mark.parametrize("k", [2, 4])
def test_svc_probabilities_are_as_good_as_libsvms(k):
    rows, y = make_blobs(900, centers=k, cluster_std=1.0, center_box=(-2, 2), random_state=3)
    ours = SVC(probability=True, random_state=0).fit(rows[:300], y[:300]).predict_proba(rows[300:])
    if "probability" not in svm.SVC().get_params():
        pytest.skip("this scikit-learn has no Platt scaling")
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        theirs = svm.SVC(probability=True, random_state=0).fit(rows[:300], y[:300]).predict_proba(rows[300:])
    assert np.abs(ours - theirs).mean() < 0.02
    assert log_loss(y[300:], ours) < 1.02 * log_loss(y[300:], theirs)
    close(ours.sum(axis=1), np.ones(600), 1e-12)
    assert not hasattr(SVC(), "predict_proba")


def test_coupling_minimises_its_objective():
    r, (i, j) = np.random.default_rng(0).uniform(size=6), pairwise.pairs(4)
    best = minimize(
        lambda p: (((1 - r) * p[i] - r * p[j]) ** 2).sum(),
        np.full(4, 0.25),
        constraints={"type": "eq", "fun": lambda p: p.sum() - 1},
        tol=1e-14,
    )
    close(pairwise.coupled(r[None])[0], best.x, 1e-6)


@pytest.mark.parametrize("kind", [SVC, SVR, KernelRidge, KernelLogisticRegression])
@settings(max_examples=8)
@given(seed=st.integers(0, 2**16), sparse=st.booleans(), kernel=st.sampled_from(["rbf", "linear", "poly"]))
def test_a_weight_is_a_number_of_copies(kind, seed, sparse, kernel):
    rng = np.random.default_rng(seed)
    rows, y, copies = X[:40] * (rng.random((40, 3)) < 0.7), codes[:40], rng.integers(0, 4, 40)
    copies[y == seed % 5] = 0  # sometimes a whole class
    model = kind(kernel=kernel, gamma="scale", coef0=1)
    if kind in (SVC, KernelLogisticRegression):
        model.set_params(class_weight="balanced", **{"decision_function_shape": "ovo"} if kind is SVC else {})
    f = getattr(model, "decision_function", model.predict)
    model.fit(csr_matrix(rows) if sparse else rows, y, copies)
    weighted = f(NEW)
    model.fit(rows.repeat(copies, axis=0), y.repeat(copies))
    close(weighted, f(NEW), 1e-6)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 1, 1: 30, 2: 3}])
@pytest.mark.parametrize("counts", [(380, 20), (280, 20, 100)])
def test_class_weights_leave_the_probabilities_at_the_classes_frequencies(counts, class_weight):
    y = np.repeat(np.arange(len(counts)), counts)
    rows = np.random.default_rng(0).normal(size=(len(y), 3)) + 0.5 * y[:, None]
    if isinstance(class_weight, dict):
        class_weight = {label: class_weight[label] for label in range(len(counts))}
    model = SVC(probability=True, class_weight=class_weight, random_state=0).fit(rows, y)
    assert model.predict_proba(rows).mean(axis=0) == pytest.approx(np.bincount(y) / len(y), abs=0.025)


def test_weights_that_sum_to_one_give_the_unweighted_probabilities():
    y = np.arange(200) < 20
    rows = np.random.default_rng(0).normal(size=(200, 3)) + y[:, None]
    plain = SVC(probability=True, random_state=0).fit(rows, y)
    shares = SVC(C=200, probability=True, random_state=0).fit(rows, y, np.full(200, 1 / 200))
    assert shares.predict_proba(rows) == pytest.approx(plain.predict_proba(rows), abs=1e-6)
