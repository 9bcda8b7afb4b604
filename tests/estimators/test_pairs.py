"""Many classes: shared kernel work, stacks, and the certificate of each pair."""

import pickle
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn import svm
from sklearn.base import clone
from sklearn.datasets import make_blobs

import dualforms as dfm
from dualforms._core import routing
from dualforms.estimators import SVC, KernelLogisticRegression, KernelRidge, NuSVC, _platt, _training
from dualforms.gram import KernelGram
from dualforms.kernels import RBF, Function, Polynomial
from dualforms.kernels._rbf_native import Fused
from dualforms.post import machine
from dualforms.solvers import small

X, y = make_blobs(400, n_features=4, centers=5, cluster_std=5, random_state=0)


def each_pair_alone(rows, labels, new, kernel, C, weights):
    for i, j in combinations(np.unique(labels), 2):
        used = (labels == i) | (labels == j)
        problem = dfm.svm(rows[used], labels[used] == i, kernel, C, sample_weight=weights[used])
        yield dfm.solve(problem).decision_function(new)


@settings(max_examples=12)
@given(
    seed=st.integers(0, 99),
    gamma=st.sampled_from([1e-3, 0.02, 1.0]),
    C=st.sampled_from([1e-3, 1.0, 1e3]),
    sparse=st.booleans(),
)
def test_the_compiled_route_agrees_with_the_general_one(seed, gamma, C, sparse):
    rng = np.random.default_rng(seed)
    rows, weights = X[rng.integers(0, 400, 400)] if seed % 2 else X, rng.integers(0, 3, 400)  # repeated rows
    model = SVC(gamma=gamma, C=C, decision_function_shape="ovo").fit(
        csr_array(rows) if sparse else rows, y, weights
    )
    alone = np.column_stack(list(each_pair_alone(rows, y, X[:20], RBF(gamma), C, weights)))
    np.testing.assert_allclose(model.decision_function(X[:20]), alone, atol=1e-6)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "laplacian", "precomputed"])
def test_stacks_need_no_help_on_ordinary_data_with_any_kernel(kernel, monkeypatch):
    rows = RBF(0.02)(X) if kernel == "precomputed" else X / 8
    monkeypatch.delattr(_training, "solve_quietly")
    monkeypatch.delattr(_training, "conclude")
    model = SVC(kernel=kernel, probability=True, decision_function_shape="ovo").fit(rows, y)
    assert model.certificate_.relative_gap < 1e-9
    if kernel != "precomputed":
        alone = np.column_stack(list(each_pair_alone(rows, y, rows[:9], model.kernel_, 1, np.ones(400))))
        np.testing.assert_allclose(model.decision_function(rows[:9]), alone, atol=1e-8)


@pytest.mark.parametrize("fault", [0.0, 0.9, -1.0, np.nan])
def test_a_wrong_compiled_answer_is_caught(fault, monkeypatch):
    wanted, solve = SVC().fit(X, y).decision_function(X), small.solved_together
    monkeypatch.setattr(small, "solved_together", lambda *args: (fault * solve(*args)[0], np.ones(10, bool)))
    np.testing.assert_allclose(SVC().fit(X, y).decision_function(X), wanted, atol=1e-7)


def test_a_row_on_the_margin_that_is_not_needed_gets_an_exact_zero():
    rows = [[0, 0, 0], [1, 1, 1], [2, 0, 0], [0, 0, 2], [3, 3, 3]]
    coef = SVC(kernel="linear").fit(rows, [1, 2, 2, 2, 3]).dual_coef_
    assert np.abs(coef[coef != 0]).min() > 1e-3


def test_stacks_and_single_solves_give_the_same_probabilities(monkeypatch):
    rows, labels = X[:90], np.r_[y[:89], 9]  # a class of one row cannot be held out
    stacked = SVC(probability=True, random_state=0).fit(rows, labels).predict_proba(X)
    monkeypatch.setattr(_training, "can_stack", lambda whole: False)
    alone = SVC(probability=True, random_state=0).fit(rows, labels).predict_proba(X)
    np.testing.assert_allclose(stacked, alone, atol=1e-7)


def test_the_sigmoid_is_a_logistic_regression():
    rng = np.random.default_rng(0)
    labels = np.sign(rng.normal(size=(40, 3)))
    f = labels * [0.3, 1, 50] + rng.normal(size=(40, 3)) + 7
    for k, found in enumerate(_platt.sigmoids(f, labels, np.ones((40, 3)))):
        plus = (labels[:, k] > 0).sum()
        target = np.where(labels[:, k] > 0, (plus + 1) / (plus + 2), 1 / (42 - plus))
        twice, sides = np.tile(f[:, k], 2)[:, None], np.repeat([1, -1], 40)
        fit = dfm.solve(dfm.logistic(twice, sides, lam=1e-9, sample_weight=np.r_[target, 1 - target]))
        np.testing.assert_allclose(found, [fit.w[0], fit.w0], rtol=1e-7)


def test_classes_that_do_not_fit_one_matrix_go_in_batches(monkeypatch):
    wanted = SVC().fit(X, y).decision_function(X)
    monkeypatch.setattr(routing, "STORED_ROWS", 330)
    shared, sizes = _training.Shared, []
    monkeypatch.setattr(_training, "Shared", lambda *args: sizes.append(len(args[4])) or shared(*args))
    np.testing.assert_allclose(SVC().fit(X, y).decision_function(X), wanted, atol=1e-9)
    assert max(sizes) == 320


def test_large_pairs_compute_their_own_rows_and_those_are_checked(monkeypatch):
    rows, labels = make_blobs(750, n_features=4, centers=3, cluster_std=5, random_state=0)
    wanted = SVC().fit(rows, labels).dual_coef_
    monkeypatch.setattr(routing, "ENTRIES_PER_PROBLEM", 0)
    with monkeypatch.context() as patch:
        patch.delattr(_training, "conclude")
        patch.delattr(KernelGram, "matrix")
        np.testing.assert_allclose(SVC().fit(rows, labels).dual_coef_, wanted, atol=1e-8)
    start = Fused.__init__
    monkeypatch.setattr(Fused, "__init__", lambda self, gamma, A, B: start(self, gamma * 1.0001, A, B))
    np.testing.assert_allclose(SVC().fit(rows, labels).dual_coef_, wanted, atol=1e-8)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("offset", [False, True])
def test_targets_share_one_factorisation(kernel, offset, monkeypatch):
    targets, weights = np.sin(X[:80, :3]) + 5, np.arange(80) % 3
    model = KernelRidge([0.1, 0.1, 0.1], kernel=kernel, gamma=0.02, fit_intercept=offset)
    alone = [clone(model).set_params(alpha=0.1).fit(X[:80], t, weights).predict(X) for t in targets.T]
    monkeypatch.delattr(_training, "solve_quietly")
    np.testing.assert_allclose(model.fit(X[:80], targets, weights).predict(X).T, alone, atol=1e-9)


def test_a_time_limit_spares_tiny_pairs_and_solves_no_others(monkeypatch):
    monkeypatch.delattr(_training, "solve_quietly")
    monkeypatch.delattr(_training, "conclude")
    assert SVC(max_time=1e-9).fit(X[:100], y[:100]).certificate_.verdict == "optimal"
    with pytest.warns(dfm.NotCertifiedWarning, match="10 of 10 parts"):
        assert SVC(max_time=1e-9).fit(X, y).certificate_.verdict == "suboptimal"


def counting():
    entries = []

    def function(A, B):
        entries.append(len(A) * len(B))
        return RBF(0.02)(A, B)

    return Function(function, assume_psd=True), entries


@pytest.mark.parametrize("kind", [SVC, KernelLogisticRegression, KernelRidge])
def test_kernel_work_is_shared(kind):
    kernel, entries = counting()
    labels = np.eye(5)[y] if kind is KernelRidge else y
    model = kind(kernel=kernel).fit(X, labels)
    assert sum(entries) < 1.5 * 400**2  # five fits alone would take 5, and ten pairs alone 2.3
    entries.clear()
    predicted = model.predict(X[:7])
    assert sum(entries) == 7 * len(model.support_)
    np.testing.assert_allclose(predicted, kind(kernel=RBF(0.02)).fit(X, labels).predict(X[:7]), atol=1e-7)


def test_pairs_on_features_and_on_a_matrix_predict_together():
    rows, labels = make_blobs([150, 20, 20], n_features=10, cluster_std=9, random_state=0)
    kernel = Polynomial(3, 0.01)
    with dfm.memory_budget(1.2e6 / 2**30):  # room for the 286 features of the small pair only
        assert dfm.svm(rows[labels > 0], labels[labels > 0], kernel).gram.explicit
        assert not dfm.svm(rows[labels < 2], labels[labels < 2], kernel).gram.explicit
        model = SVC(kernel=kernel, decision_function_shape="ovo").fit(rows, labels)
    alone = np.column_stack(list(each_pair_alone(rows, labels, rows, kernel, 1, np.ones(190))))
    np.testing.assert_allclose(model.decision_function(rows), alone, atol=1e-6)


def test_predicting_in_blocks_changes_nothing(monkeypatch):
    model = SVC(probability=True).fit(X[:100], y[:100])
    whole = model.predict_proba(X)
    monkeypatch.setattr(machine, "BLOCK_VALUES", 70)
    np.testing.assert_allclose(model.predict_proba(X), whole, atol=1e-12)


def test_the_certificate_is_the_worst_pair_and_numbers_rows_as_the_user_does():
    model = SVC(decision_function_shape="ovo").fit(X, y)
    parts, f = model.certificate_.parts, model.decision_function(X)
    assert list(parts) == list(combinations(range(5), 2))
    assert model.certificate_.relative_gap == max(part.relative_gap for part in parts.values())
    for column, ((i, j), part) in enumerate(parts.items()):
        for row in part.worst(3):
            assert row.margin == pytest.approx({i: 1, j: -1}[y[row.index]] * f[row.index, column])
    assert "worst of 10 parts" in str(model.certificate_)
    assert len(model.certificate_.to_dict()["parts"]) == 10


def test_325_pairs_pickle_small():
    rows, labels = make_blobs(2600, n_features=8, centers=26, cluster_std=5, random_state=0)
    ours, theirs = (len(pickle.dumps(kind().fit(rows, labels))) for kind in (SVC, svm.SVC))
    assert ours < theirs + 325 * 2000


@pytest.mark.parametrize(("columns", "far"), [(2, 1e6), (50, 1e7)])
def test_a_far_class_does_not_cost_the_other_pairs_their_digits(columns, far):
    y = np.arange(18) % 3
    X = np.random.default_rng(0).normal(size=(18, columns)) + np.where(y == 0, far, y)[:, None]
    X = X[:13]  # the far class has most of the rows of each of its pairs, and so gives their centre
    y = y[:13]
    settings = {"kernel": "poly", "degree": 2, "gamma": 0.3, "coef0": 1, "decision_function_shape": "ovo"}
    together = NuSVC(nu=0.3, **settings).fit(X, y).decision_function(X[y > 0])[:, 2]
    alone = NuSVC(nu=0.3, **settings).fit(X[y > 0], y[y > 0]).decision_function(X[y > 0])
    np.testing.assert_allclose(together, -alone, atol=1e-8)
