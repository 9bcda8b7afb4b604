"""Constants, powers and exponentials of kernels, and the search for a counterexample."""

import json
import math
import pickle
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import pairwise

import dualforms as dfm
from dualforms import kernels
from dualforms._core.double import DOUBLE_EPS, Double
from dualforms._core.types import EPS
from dualforms.display._kernels import definition
from dualforms.kernels import RBF, Coordinatewise, Linear, Polynomial, Sigmoid, Subsequence
from tests.problems import blobs

A, LABELS = blobs(12, 3)
B = blobs(5, 3, seed=1)[0]
PEERS = [
    (Linear() + 2, lambda A, B: A @ B.T + 2),
    (np.float64(0.5) + RBF(0.3), lambda A, B: pairwise.rbf_kernel(A, B, 0.3) + 0.5),
    ((0.3 * Linear() + 2) ** 3, lambda A, B: pairwise.polynomial_kernel(A, B, 3, 0.3, 2)),
    (RBF(0.1) ** 3, lambda A, B: pairwise.rbf_kernel(A, B, 0.3)),
    ((Linear() ** 2 + 1) ** 2, lambda A, B: ((A @ B.T) ** 2 + 1) ** 2),
    ((0.6 * Linear()).exp().normalized(), lambda A, B: pairwise.rbf_kernel(A, B, 0.3)),
    (RBF(1).exp(), lambda A, B: np.exp(pairwise.rbf_kernel(A, B, 1))),
]
KERNELS = [kernel for kernel, _ in PEERS]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("kernel", "peer"), PEERS)
def test_values_and_features(kernel, peer, form):
    assert kernel.psd
    assert kernel(form(A), form(B)) == pytest.approx(peer(A, B), rel=1e-11)
    assert kernel.diagonal(form(A)) == pytest.approx(np.diagonal(peer(A, A)), rel=1e-11)
    if kernel.n_features(3):
        Phi = kernel.features(form(A))
        assert Phi.shape[1] == kernel.n_features(3) == len(kernel.feature_names("abc"))
        assert peer(A, A) == pytest.approx(Phi @ Phi.T)


def test_the_polynomial_kernel_built_by_hand_has_its_features():
    built = (Linear() + 1) ** 3
    assert built.features(A) == pytest.approx(Polynomial(3).features(A))
    assert built.feature_names("abc") == Polynomial(3).feature_names("abc")
    assert ((Linear() ** 2) ** 2).feature_names("a") == ["(a^2)^2"]
    assert (((Linear() ** 9999) ** 9999) ** 9999).n_features(3) is None


def test_a_part_that_may_be_indefinite_is_still_examined():
    assert not any(k.psd for k in (Sigmoid() + 1, Sigmoid() ** 2, Sigmoid().exp()))
    assert kernels.Function(pairwise.laplacian_kernel, assume_psd=True).exp().assumed
    with pytest.raises(dfm.IndefiniteKernelError):
        dfm.svm(A, LABELS, Sigmoid(1, -1) ** 3, indefinite="raise")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: RBF() + -1, "plus -1 need not be PSD"),
        (lambda: RBF() + math.inf, "is inf"),
        (lambda: RBF() ** 0.5, "power 0.5 need not be PSD"),
        (lambda: RBF() ** -1, "power -1 need not be PSD"),
        (lambda: RBF() ** 0, "power is 0"),
        (lambda: RBF() ** RBF(), "power is RBF"),
        (lambda: kernels.Precomputed() ** 2, "cannot be combined"),
        (lambda: Linear().exp().features(A), "no explicit features"),
        (lambda: dfm.solve(dfm.svm([[0], [30]], [0, 1], Linear().exp())), "overflows .* row 1"),
        (lambda: kernels.check(kernels.Precomputed()), "Pass the Gram matrix"),
        (lambda: kernels.check(lambda x, z: x["age"]), "Pass some of your own"),
    ],
)
def test_misuse(call, message):
    with pytest.raises(dfm.InputError, match=message):
        call()


@pytest.mark.parametrize(
    ("kernel", "formula"),
    [
        (Linear() + 0.1, lambda dot: dot + Decimal(0.1)),  # noqa: RUF032  (the float's own value)
        ((Linear() + 1) ** 9, lambda dot: (dot + 1) ** 9),
        (Linear().exp(), Decimal.exp),
        ((Linear() ** 3).exp(), lambda dot: (dot**3).exp()),
    ],
)
@pytest.mark.parametrize("longest", [0.01, 1, 2.8, 24])
def test_rounding_bounds_the_error_of_floats_and_of_pairs_of_floats(kernel, formula, longest):
    X = A * longest / np.linalg.norm(A, axis=1).max()
    if not np.isfinite(kernel.diagonal(X)).all():
        assert kernel.finer(X, Double.of) is None
        return
    decimals = np.frompyfunc(Decimal, 1, 1)
    finer = kernel.finer(X, Double.of)
    with localcontext(prec=60):
        truth = np.frompyfunc(formula, 1, 1)(decimals(X) @ decimals(X).T)
        errors = [decimals(kernel(X)) - truth, decimals(finer.high) + decimals(finer.low) - truth]
    r = np.broadcast_to(kernel.rounding(X), len(X))
    lengths = np.sqrt(kernel.diagonal(X))
    size = kernel(X) if kernel.positive else np.outer(lengths, lengths)
    for error, eps in zip(errors, (EPS, DOUBLE_EPS), strict=True):
        assert (np.abs(error.astype(float)) <= eps * (r[:, None] + r) / 2 * size).all()


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_solved_proved_and_saved(kernel, tmp_path):
    solution = dfm.solve(dfm.svm(A, LABELS, kernel))
    assert solution.verdict == "optimal"
    assert solution.prove().bracket == pytest.approx([solution.objective] * 2, rel=1e-9)
    dfm.save(solution, tmp_path / "model.npz")
    assert np.array_equal(
        dfm.load(tmp_path / "model.npz").decision_function(B), solution.decision_function(B)
    )
    assert json.loads(np.load(tmp_path / "model.npz")["header"].tobytes())["version"] == 2
    assert pickle.loads(pickle.dumps(kernel)) == kernel


def test_exact_answers():
    corners = [[1, 1], [-1, -1], [1, -1], [-1, 1]]
    solution = dfm.solve(dfm.svm(corners, [1, 1, -1, -1], (Linear() + 1) ** 2, C=math.inf))
    assert list(solution.exact().alpha) == [Fraction(1, 8)] * 4
    with pytest.raises(dfm.InputError, match="rational"):
        dfm.solve(dfm.svm(corners, [1, 1, -1, -1], Linear().exp())).exact()


def test_formulas():
    kernel = 2 * (Linear() + 1) * (Linear() ** 2).exp()
    assert str(kernel) == "K(x, z) = 2 (x·z + 1) exp((x·z)^2)"
    assert r"(x^\top z + 1)) \cdot \exp((x^\top z)^{2})" in definition(kernel)


def distances(A, B):
    return np.linalg.norm(A[:, None] - B, axis=2)


@pytest.mark.parametrize(
    ("kernel", "most"),
    [
        (Sigmoid(1, -1), 1),
        (Sigmoid(), 2),
        (Polynomial(2, 1, -1), 2),
        (lambda x, z: max(x[0], z[0]), 2),
        (lambda A, B: distances(A, B) <= 1, 3),
        (lambda A, B: np.exp(-(distances(A, B) ** 2.5)), 3),
        (lambda A, B: np.exp(-(distances(A, B) ** 3) / 1e6), 3),
        (lambda A, B: np.exp(-np.abs(A[:, None] - B).max(axis=2)), 64),  # a kernel in the plane, not in space
        (lambda A, B: np.maximum(0, 1 - distances(A, B)), 64),  # and this one on the line alone
        (lambda A, B: -np.outer(A[:, 7], B[:, 7]), 1),
        (lambda s, t: float(s.startswith(t) or t.startswith(s)), 3),
    ],
)
def test_the_search_finds_a_small_counterexample(kernel, most):
    result = kernels.check(kernel)
    assert result.verdict == "failed"
    assert len(result.points) <= most
    K = (kernel + kernels.Function(lambda A, B: np.zeros((len(A), len(B)))))(result.points)
    assert result.witness @ K @ result.witness < -1e-5 * np.abs(K).max()
    assert json.loads(json.dumps(result.to_dict()))["points"] == result.points


def test_the_search_says_what_it_found():
    assert "at x = [1] and z = [2]" in str(kernels.check(lambda A, B: np.exp(A[:, :1] - B[:, 0])))
    assert "rows [1], [2], [3]" in str(kernels.check(lambda A, B: distances(A, B) <= 1))
    assert "K(x, x) = -1 at x = [-1]" in str(kernels.check(lambda A, B: np.minimum(A[:, :1], B[:, 0])))
    assert "does not prove" in str(kernels.check(RBF()))


@pytest.mark.parametrize(
    "kernel",
    [
        Polynomial(8),
        RBF(1e-6),
        Linear().exp(),
        Subsequence(),
        Coordinatewise([RBF()] * 5),
        pairwise.chi2_kernel,
        lambda A, B: pairwise.rbf_kernel(A, B).astype(np.float32),
        lambda A, B: np.cos(np.pi * (A[:, :1] - B[:, 0])) - np.cos(np.pi * (A[:, :1] + B[:, 0])),
        lambda A, B: np.zeros((len(A), len(B))),
    ],
)
def test_the_search_raises_no_false_alarm(kernel):
    result = kernels.check(kernel)
    assert result.verdict == "passed"
    assert result.points is None
