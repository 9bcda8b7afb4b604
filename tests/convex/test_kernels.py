"""A dual on another Gram matrix is the kernel method."""

import cvxpy as cp
import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC, SVR

import dualforms as dfm
from tests.convex.textbook import CASES, C, X, d, eps, lam, n, targets, y

RBF = dfm.kernels.RBF(0.3)
K = RBF(X)
NEW = np.random.default_rng(2).normal(size=(5, d))


def dual_of(name):
    problem, names = CASES[name, "plain"][0]()
    return dfm.dual(problem, names=names)


@pytest.mark.parametrize(
    ("name", "peer", "outputs"),
    [
        ("SVM", SVC(C=C, gamma=0.3, tol=1e-9), y),
        ("hinge SVM", SVC(C=C, gamma=0.3, tol=1e-9), y),
        ("SVR", SVR(C=C, gamma=0.3, epsilon=eps, tol=1e-9), targets),
        ("ridge", KernelRidge(lam, kernel="rbf", gamma=0.3), targets),
    ],
)
def test_the_kernel_version_predicts_as_scikit_learn(name, peer, outputs):
    result = dual_of(name).kernelize(K).solve()
    ours = RBF(NEW, X) @ result.coefficients["w"] + result.primal.get("b", 0)
    peer.fit(X, outputs)
    assert ours == pytest.approx(getattr(peer, "decision_function", peer.predict)(NEW), abs=1e-4)


@pytest.mark.parametrize(
    "name", ["nu-SVM", "ball", "Crammer-Singer", "softmax regression", "squared-slack SVM"]
)
def test_another_gram_matrix_is_the_problem_on_its_features(name, monkeypatch):
    features = np.tanh(X) + 0.3
    kernelized = dual_of(name).kernelize(features @ features.T)
    assert pytest.approx(features @ features.T) == kernelized.K
    monkeypatch.setattr("tests.convex.textbook.X", features)
    problem, _ = CASES[name, "plain"][0]()
    assert kernelized.solve().value == pytest.approx(problem.solve("CLARABEL"), rel=1e-6, abs=1e-7)


def test_a_kernel_is_called_on_the_rows_and_the_original_stays():
    dual = dual_of("SVM")
    before = dual.solve().value
    assert dual.kernelize(RBF).solve().value == pytest.approx(dfm.solve(dfm.svm(X, y, RBF, C=C)).objective)
    assert dual.solve().value == pytest.approx(before)


def test_rows_that_have_no_name_are_not_taken_for_the_data_in_silence():
    problem, names = CASES["SVM", "signed rows"][0]()
    assert "constant with no name" in dfm.dual(problem).kernelize(K).notes[0]
    assert not dfm.dual(problem, names=names).kernelize(K).notes


def test_an_indefinite_matrix_is_projected_as_everywhere_else():
    sigmoid = dfm.kernels.Sigmoid(1, -1)
    with pytest.warns(dfm.IndefiniteKernelWarning):
        expected = dfm.solve(dfm.svm(X, y, sigmoid, C=C)).objective
    with pytest.warns(dfm.IndefiniteKernelWarning):
        projected = dual_of("SVM").kernelize(sigmoid(X))
    assert projected.solve().value == pytest.approx(expected, rel=1e-6)
    assert "PSD projection" in str(projected)
    with pytest.raises(dfm.IndefiniteKernelError):
        dual_of("SVM").kernelize(sigmoid(X), indefinite="raise")


def test_a_kernelized_dual_marks_one_written_with_k():
    alpha = cp.Variable(n)
    dual = dual_of("ridge").kernelize(K)
    linear = targets @ alpha - cp.sum_squares(alpha) / 2
    assert dual.check(cp.Problem(cp.Maximize(linear - cp.quad_form(alpha, K) / (2 * lam))))
    assert not dual.check(cp.Problem(cp.Maximize(linear - cp.sum_squares(X.T @ alpha) / (2 * lam))))


@pytest.mark.parametrize(
    ("name", "matrix", "words"),
    [("lasso", K, "no kernel version"), ("SVM", K[1:, 1:], "14 x 14"), ("SVM", np.triu(K), "not symmetric")],
)
def test_what_cannot_be_kernelized_is_refused(name, matrix, words):
    with pytest.raises(dfm.InputError, match=words):
        dual_of(name).kernelize(matrix)
