"""Kernels that are PSD only where sum b = 0. There -|x - z|^2 / 2 is x.z, which gives a reference."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import svm
from sklearn.metrics.pairwise import additive_chi2_kernel

import dualforms as dfm
from dualforms import estimators, kernels

rng = np.random.default_rng(0)
X = rng.random((25, 3)) + 2
NEW = rng.random((5, 3)) * 4
LABELS = X[:, 0] + 0.3 * rng.normal(size=25) > 2.5
TARGETS = X @ [1, -2, 0.5] + 0.1 * rng.normal(size=25)


def negative_square(A, B):
    return -cdist(A, B, "sqeuclidean") / 2


def test_by_hand():
    x = np.array([[0.0], [1], [3], [10]])
    model = estimators.SVC(kernel=negative_square, C=100).fit(x, [-1, -1, 1, 1])
    assert model.decision_function([[0], [2], [10]]) == pytest.approx([-2, 0, 8], abs=1e-9)
    problem = dfm.svm(negative_square(x, x), [-1, -1, 1, 1], kernels.Precomputed(), C=100, indefinite="raise")
    assert dfm.verify(problem, alpha=[0, 0.5, 0.5, 0]).w0 == pytest.approx(0)
    assert dfm.verify(problem, alpha=[0, 0.5, 0.5, 0], w0=0).verdict == "optimal"
    wrong = dfm.verify(problem, alpha=[0, 0.5, 0.5, 0], w0=1)
    assert (wrong.verdict, wrong.diagnosis[0].cause) == ("suboptimal", "w0")


@pytest.mark.parametrize("route", [dfm.solve, lambda p: dfm.primal(p).solve(), lambda p: dfm.dual(p).solve()])
@pytest.mark.parametrize(("method", "y"), [(dfm.svm, LABELS), (dfm.ridge, TARGETS), (dfm.logistic, LABELS)])
def test_every_route_gives_the_linear_model(method, y, route, tmp_path):
    right = dfm.solve(method(X, y))
    found = route(method(negative_square(X, X), y, kernels.Precomputed()))
    assert found.objective == pytest.approx(right.objective, rel=1e-9)
    assert not found.certificate.projected
    K = negative_square(NEW, X)
    assert found.decision_function(K) == pytest.approx(right.decision_function(NEW), abs=1e-7)
    assert K @ (found.alpha * found.problem.signs) + found.w0 == pytest.approx(
        right.decision_function(NEW), abs=1e-7
    )
    dfm.save(found, tmp_path / "model.npz")
    assert np.array_equal(dfm.load(tmp_path / "model.npz").decision_function(K), found.decision_function(K))


def test_an_edited_form_speaks_of_the_same_f():
    form = dfm.primal(dfm.ridge(X, TARGETS, negative_square))
    solution = form.edit([form.at(NEW[:1]) == 7]).solve()
    assert solution.decision_function(NEW[:1]) == pytest.approx([7], abs=1e-5)
    assert solution.values["w0"] == pytest.approx(solution.w0)


def test_paths_and_held_out_values():
    linear, balanced = (dfm.svm(X, LABELS, kernel, C=3) for kernel in (None, negative_square))
    assert dfm.leave_one_out(balanced).f == pytest.approx(dfm.leave_one_out(linear).f, abs=1e-6)
    first, second = (dfm.exact_path(p).at(2.0).decision_function(NEW) for p in (linear, balanced))
    assert second == pytest.approx(first, abs=1e-6)


@pytest.mark.parametrize(
    "kernel", [additive_chi2_kernel, lambda A, B: -cdist(A, B)], ids=["chi2", "distance"]
)
def test_against_libsvm(kernel):
    peer = svm.SVC(kernel="precomputed", C=5, tol=1e-9).fit(kernel(X, X), LABELS)
    ours = estimators.SVC(kernel="precomputed", C=5).fit(kernel(X, X), LABELS)
    assert ours.decision_function(kernel(NEW, X)) == pytest.approx(
        peer.decision_function(kernel(NEW, X)), abs=1e-4
    )
    assert dfm.audit(peer, kernel(X, X), LABELS).verdict in ("optimal", "inexact")


def test_without_an_offset_it_is_indefinite():
    with pytest.raises(dfm.IndefiniteKernelError):
        dfm.svm(X, LABELS, negative_square, offset=False, indefinite="raise")


def test_a_matrix_that_is_indefinite_there_too_is_still_projected():
    with pytest.warns(dfm.IndefiniteKernelWarning):
        assert dfm.solve(dfm.svm(X, LABELS, lambda A, B: -(cdist(A, B) ** 3))).certificate.projected
