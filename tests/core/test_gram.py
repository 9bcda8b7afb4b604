"""The Gram matrix, its record, and the projection of an indefinite one."""

import numpy as np
import pytest
from scipy import sparse

import dualforms as dfm
from dualforms import kernels
from dualforms.gram import KernelGram
from tests.problems import blobs

X, y = blobs(30)
SIGMOID = kernels.Sigmoid(1, -1)


def clipped(K):
    values, vectors = np.linalg.eigh(K)
    return vectors * values.clip(0) @ vectors.T, vectors[:, values > 1e-12]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    ("kernel", "rank"),
    [
        (kernels.Linear(), 2),
        (kernels.Polynomial(), 6),
        (kernels.RBF(5), 30),
        (kernels.Function(lambda A, B: A @ B.T), 2),
    ],
)
def test_matrix_factor_and_record(kernel, rank, form):
    gram, K = dfm.svm(form(X), y, kernel).gram, kernel(X)
    L = sparse.csr_array(gram.factor).toarray()
    assert np.array_equal(gram.matrix, gram.matrix.T)
    assert np.allclose(gram.matrix, K, rtol=0, atol=1e-12)
    assert np.allclose(L @ L.T, K, rtol=0, atol=1e-12)
    assert (gram.record.rank, gram.record.projected) == (rank, False)
    assert gram.record.eigenvalues == pytest.approx(np.linalg.eigvalsh(K), abs=1e-11)
    assert gram.record.relative_change < 1e-14


def test_built_once_for_every_form_and_strength():
    calls = []

    def counted(A, B):
        calls.append(len(A))
        return kernels.RBF()(A, B)

    problem = dfm.svm(X, y, kernels.Function(counted))
    built = len(calls)
    dfm.primal(problem).solve()
    dfm.dual(problem.replace(C=3)).solve()
    dfm.solve(problem)
    assert len(calls) == built


def test_record_by_hand():
    gram = dfm.svm([[1, 2], [2, 1]], [0, 1], kernels.Precomputed()).gram
    assert gram.matrix == pytest.approx(np.full((2, 2), 1.5))
    assert (gram.record.least_eigenvalue, gram.record.rank) == (pytest.approx(-1), 1)
    assert gram.record.relative_change == pytest.approx(10**-0.5)


@pytest.mark.parametrize(
    "route", [dfm.solve, lambda p: dfm.dual(p).solve(), lambda p: dfm.compare(p, "OSQP")]
)
def test_indefiniteness_warns_with_its_figures(route):
    with pytest.warns(dfm.IndefiniteKernelWarning, match=r"eigenvalue -1, rank 1, relative change 0.316"):
        route(dfm.svm([[1, 2], [2, 1]], [0, 1], kernels.Precomputed()))


def test_indefiniteness_raises_on_request():
    with pytest.raises(dfm.IndefiniteKernelError, match=r"eigenvalue -1, rank 1, relative change 0.316"):
        dfm.svm([[1, 2], [2, 1]], [0, 1], kernels.Precomputed(), indefinite="raise")


@pytest.mark.parametrize("route", [dfm.solve, lambda p: dfm.dual(p).solve(), lambda p: dfm.primal(p).solve()])
@pytest.mark.parametrize("method", [dfm.svm, dfm.ridge, dfm.logistic])
def test_projected_problem_is_solved_and_predicted(method, route):
    (K, kept), new = clipped(SIGMOID(X)), blobs(5, seed=1)[0]
    with pytest.warns(dfm.IndefiniteKernelWarning):
        solution = route(method(X, y, SIGMOID))
    reference = dfm.solve(method(K, y, kernels.Precomputed()))
    assert (solution.certificate.verdict, solution.certificate.projected) == ("optimal", True)
    assert solution.objective == pytest.approx(reference.objective, rel=1e-9)
    assert solution.decision_function(X) == pytest.approx(reference.decision_function(K), abs=1e-6)
    expected = reference.decision_function(SIGMOID(new, X) @ kept @ kept.T)
    assert solution.decision_function(new) == pytest.approx(expected, abs=1e-6)
    assert solution.loo_bound is None


def test_asymmetry_from_rounding_is_averaged():
    K = kernels.RBF(5)(X)
    K[0, 1] += 1e-9
    assert np.array_equal(dfm.svm(K, y, kernels.Precomputed()).gram.matrix, (K + K.T) / 2)


def test_a_small_row_counts_towards_the_rank():
    assert dfm.svm(np.diag([1e20, 1, 1e-20]), [0, 1, 1], kernels.Precomputed()).gram.record.rank == 3


@pytest.mark.parametrize("kernel", [kernels.RBF(0.05), kernels.Polynomial(3, 0.1), kernels.Sigmoid(0.1)])
def test_a_matrix_built_from_tiles_is_the_kernel_and_exactly_symmetric(kernel):
    rows = np.random.default_rng(0).normal(size=(450, 20))
    K = KernelGram(kernel, rows).matrix
    np.testing.assert_array_equal(K, K.T)
    np.testing.assert_allclose(K, kernel.matrix(rows, rows), rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("n", [40, 400])
@pytest.mark.parametrize("least", [0.5, 0.0, -1e-9])
def test_a_factor_and_the_eigenvalues_agree_on_what_is_psd(n, least):
    Q = np.linalg.qr(np.random.default_rng(n).normal(size=(n, n)))[0]
    K = Q * np.r_[least, np.linspace(1, 2, n - 1)] @ Q.T
    assert KernelGram(kernels.Precomputed(), K).psd == (least >= 0)


def test_a_precomputed_matrix_can_be_taken_on_trust(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(30, 2))
    K = kernels.RBF()(rows)
    examined = dfm.solve(dfm.svm(K, rows[:, 0] > 0, kernels.Precomputed()))
    monkeypatch.delattr("dualforms.gram.matrix.negativity")
    trusted = dfm.solve(dfm.svm(K, rows[:, 0] > 0, kernels.Precomputed(assume_psd=True)))
    np.testing.assert_allclose(trusted.alpha, examined.alpha, atol=1e-12)
    assert "declared PSD" in trusted.notes[0]
    assert not examined.notes
    with pytest.raises(dfm.InputError, match="not symmetric: row 0, column 1"):
        dfm.svm(np.triu(K), rows[:, 0] > 0, kernels.Precomputed(assume_psd=True))
