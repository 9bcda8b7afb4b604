"""Kernels and their algebra, against hand values and scikit-learn."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import pairwise

import dualforms as dfm
from dualforms import kernels
from dualforms.kernels import RBF, Coordinatewise, Function, Linear, Polynomial, Precomputed, Sigmoid
from tests.problems import blobs

A, B = blobs(7, 3)[0], blobs(5, 3, seed=1)[0]


def height(x):
    return x[0] - 2


def gaussian(x, z):
    return np.exp(-0.3 * np.sum((x - z) ** 2))


PEERS = [
    (Linear(), lambda A, B: A @ B.T),
    (Polynomial(5, 0.3, 2), lambda A, B: pairwise.polynomial_kernel(A, B, 5, 0.3, 2)),
    (Polynomial(3, 2, -1), lambda A, B: pairwise.polynomial_kernel(A, B, 3, 2, -1)),
    (RBF(0.3), lambda A, B: pairwise.rbf_kernel(A, B, 0.3)),
    (Sigmoid(0.3, -1), lambda A, B: pairwise.sigmoid_kernel(A, B, 0.3, -1)),
    (Linear() + RBF(0.3), lambda A, B: A @ B.T + pairwise.rbf_kernel(A, B, 0.3)),
    (sum([Linear(), Linear()]), lambda A, B: 2 * A @ B.T),
    (RBF(0.1) * RBF(0.2), lambda A, B: pairwise.rbf_kernel(A, B, 0.3)),
    (np.float64(3) * Linear() * 0.5, lambda A, B: 1.5 * A @ B.T),
    (Linear().normalized(), pairwise.cosine_similarity),
    (Linear().scaled(height), lambda A, B: np.outer(A[:, 0] - 2, B[:, 0] - 2) * (A @ B.T)),
    (Coordinatewise(RBF(0.3)), lambda A, B: pairwise.rbf_kernel(A, B, 0.3)),
    (
        Coordinatewise([Linear(), RBF(1), RBF(1)]),
        lambda A, B: np.outer(A[:, 0], B[:, 0]) * pairwise.rbf_kernel(A[:, 1:], B[:, 1:], 1),
    ),
    (Function(pairwise.laplacian_kernel), pairwise.laplacian_kernel),
    (Function(gaussian, pairwise=True), lambda A, B: pairwise.rbf_kernel(A, B, 0.3)),
    (Linear() + gaussian, lambda A, B: A @ B.T + pairwise.rbf_kernel(A, B, 0.3)),
    (Coordinatewise(min), lambda A, B: np.minimum(A[:, None], B).prod(axis=2)),
]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("kernel", "peer"), PEERS)
def test_values(kernel, peer, form):
    assert kernel(form(A), form(B)) == pytest.approx(peer(A, B), rel=1e-12)
    assert kernel(form(A)) == pytest.approx(peer(A, A), rel=1e-12)
    assert kernel.diagonal(form(A)) == pytest.approx(np.diagonal(peer(A, A)), rel=1e-12)


def test_defaults_by_hand():
    x, z = [[1, 2]], [[3, -1]]
    values = [kernel(x, z).item() for kernel in (Linear(), Polynomial(), RBF(), Sigmoid())]
    assert values == pytest.approx([1, 4, math.exp(-6.5), math.tanh(1)])


@pytest.mark.parametrize("n", [10, 400])
@pytest.mark.parametrize("spread", [0, 1e6])
def test_rbf_keeps_its_digits_far_from_the_origin(n, spread):
    X, y = blobs(n, 3)
    X = X + 1e8 + spread * y[:, None]
    assert np.abs(RBF()(X) - np.exp(-((X[:, None] - X) ** 2).sum(axis=2) / 2)).max() < 1e-12


def test_quadratic_feature_map_by_hand():
    r = math.sqrt(2)
    assert Polynomial().features([[2, 3]])[0] == pytest.approx([1, 2 * r, 3 * r, 4, 6 * r, 9])
    assert Polynomial().feature_names("ab") == ["1", "a", "b", "a^2", "a*b", "b^2"]


@given(st.integers(1, 6), st.floats(0.1, 3), st.sampled_from([0, 0.5, 2]), st.integers(1, 3))
def test_polynomial_features_give_the_kernel(degree, gamma, coef0, d):
    kernel, X = Polynomial(degree, gamma, coef0), A[:, :d]
    Phi, K = kernel.features(X), pairwise.polynomial_kernel(X, X, degree, gamma, coef0)
    assert Phi.shape[1] == kernel.n_features(d) == len(kernel.feature_names("abc"[:d]))
    assert np.abs(Phi @ Phi.T - K).max() <= 1e-13 * K.max()


def test_features_of_a_degree_whose_coefficients_leave_float64():
    Phi = Polynomial(1100, 0.5, 0.5).features([[1.0]])
    assert (Phi**2).sum() == pytest.approx(1)


def test_features_of_integers_do_not_wrap_around():
    assert Polynomial(3, 1, 0).features(np.array([[10**7]])).item() == pytest.approx(1e21)


@pytest.mark.parametrize(
    "kernel",
    [
        Linear(),
        Linear() + Polynomial(),
        Linear() * Polynomial(),
        3 * Linear(),
        Polynomial().normalized(),
        Linear().scaled(height),
    ],
)
def test_combined_features_give_the_kernel(kernel):
    Phi = kernel.features(A.tolist())
    assert Phi.shape[1] == kernel.n_features(3) == len(kernel.feature_names("abc"))
    assert kernel(A) == pytest.approx(Phi @ Phi.T)


def test_normalising_leaves_a_zero_row_zero():
    assert Linear().normalized()([[0, 0], [3, 4]]) == pytest.approx(np.diag([0, 1]))


@pytest.mark.parametrize("d", range(1, 6))
@pytest.mark.parametrize("function", [lambda x, z: x @ z, lambda A, B: A @ B.T], ids=["rows", "matrices"])
def test_bare_function_is_called_in_the_way_that_it_expects(function, d):
    X, y = blobs(9, d)
    ours, linear = dfm.solve(dfm.ridge(X, y, function)), dfm.solve(dfm.ridge(X, y))
    assert ours.predict(X[:3] + 1) == pytest.approx(linear.predict(X[:3] + 1))


@pytest.mark.parametrize("rows", [["", "a", "b", "bc"], [[], ["a"], ["b"], ["b", "c"]]])
def test_bare_function_on_sequences(rows):
    problem = dfm.svm(rows, [0, 0, 1, 1], lambda x, z: len(set(x) & set(z)), C=10)
    assert dfm.solve(problem).predict(rows).tolist() == [0, 0, 1, 1]


def test_precomputed_predicts_as_its_kernel_does():
    y, kernel = np.arange(7) % 2, RBF()
    given, computed = dfm.solve(dfm.svm(kernel(A), y, Precomputed())), dfm.solve(dfm.svm(A, y, kernel))
    assert given.decision_function(kernel(B, A)) == pytest.approx(computed.decision_function(B))


def test_a_promise_of_psd_is_noted_in_the_certificate():
    kernel = Linear() + Function(pairwise.laplacian_kernel, assume_psd=True)
    assert "declared PSD" in str(dfm.solve(dfm.ridge(A, A[:, 0], kernel)).certificate)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: RBF(0), "gamma is 0"),
        (lambda: RBF("scale"), "gamma is 'scale'"),
        (lambda: Polynomial(2.5), "degree is 2.5"),
        (lambda: Sigmoid(1, math.nan), "coef0 is nan"),
        (lambda: -1 * RBF(), "constant factor is -1"),
        (lambda: RBF() + "1", "added to a kernel is '1'"),
        (lambda: RBF() + Precomputed(), "cannot be combined"),
        (lambda: RBF()(A, B[:, :2]), "3 columns"),
        (lambda: RBF().features(A), "no explicit features"),
        (lambda: Polynomial(2, 1, -1).features(A), "no explicit features"),
        (lambda: Polynomial().features([1, 2]), "reshape"),
        (lambda: RBF().scaled(3), "f is 3"),
        (lambda: RBF().scaled(lambda x: x)(A), "one number per row"),
        (lambda: RBF().scaled(lambda x: "a")(A), "real numbers"),
        (lambda: Sigmoid(0.01, -1).normalized()(A), "< 0 at row 0"),
        (lambda: Coordinatewise([RBF()])(A), "3 columns for 1"),
        (lambda: (RBF() + kernels.Subsequence())(A), "one kind"),
        (lambda: Function(lambda A, B: A @ B.T + 1j)(A), "real numbers"),
        (lambda: Function(gaussian)(A), "pairwise=True"),
        (lambda: kernels.check(lambda x, z: None, A), "returned"),
        (lambda: kernels.check(Precomputed(), A), "square"),
    ],
)
def test_misuse(call, message):
    with pytest.raises(dfm.InputError, match=message):
        call()


@pytest.mark.parametrize("kernel", [Linear(), Polynomial(8), RBF(1e-6), RBF(1e3), gaussian])
def test_check_passes_valid_kernels(kernel):
    result = kernels.check(kernel, blobs(40, 3)[0])
    assert result
    assert result.witness is None


@pytest.mark.parametrize("kernel", [Sigmoid(), Function(pairwise.euclidean_distances), Polynomial(2, 1, -1)])
def test_check_gives_a_witness(kernel):
    result, K = kernels.check(kernel, A), kernel(A)
    assert not result
    assert "Not PSD" in str(result)
    assert result.witness @ K @ result.witness == pytest.approx(np.linalg.eigvalsh(K)[0])
    assert result.least_eigenvalue == pytest.approx(np.linalg.eigvalsh(K)[0])


def test_check_sees_a_fault_beside_a_huge_row():
    K = np.array([[1e20, 0, 0], [0, 1, 2], [0, 2, 1]])
    c = kernels.check(Precomputed(), K).witness
    assert c @ K @ c == pytest.approx(-1)


def test_check_names_an_asymmetric_pair():
    result = kernels.check(Precomputed(), [[2, 0, 0], [0, 2, 1], [0, 0, 2]])
    assert not result
    assert result.asymmetric_pair == (1, 2)


def in_place(A, B):
    """x.z, by way of overwriting what it was given."""
    K = A @ B.T
    A[...] = 0
    return K


class InPlace(kernels.Kernel):
    def matrix(self, A, B):
        return in_place(A, B)


@pytest.mark.parametrize(
    "kernel",
    [in_place, Function(in_place, pairwise=True), InPlace(), 0.5 * InPlace() + 0.5 * Linear()],
    ids=["function", "pairwise", "subclass", "algebra"],
)
def test_a_users_kernel_may_write_to_its_rows(kernel):
    X, y = blobs(12)
    solution = dfm.solve(dfm.ridge(X, y, kernel))
    assert solution.decision_function(X) == pytest.approx(dfm.solve(dfm.ridge(X, y)).decision_function(X))


def test_scikit_learns_chi2_kernel_needs_writable_rows():
    X = np.array([[0.9, 0.1], [0.7, 0.3], [0.25, 0.75], [0.1, 0.9]])
    assert dfm.svm(X, [0, 0, 1, 1], pairwise.chi2_kernel).gram.matrix == pytest.approx(
        pairwise.chi2_kernel(X)
    )
