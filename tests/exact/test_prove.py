"""Proved brackets, against hand solutions, fractions and the many-digit oracle."""

import json
import math
import warnings
from decimal import Decimal, localcontext
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

import dualforms as dfm
from dualforms import kernels, losses
from dualforms.exact.proving import spaces
from dualforms.kernels.rbf import GaussianPairs
from tests.support import ROOT

EVERYTHING = (-math.inf, math.inf)
LOSSES = [
    losses.Hinge(),
    losses.SquaredHinge(),
    losses.Logistic(),
    losses.Exponential(),
    losses.Squared(),
    losses.EpsilonInsensitive(0.2),
    losses.SquaredEpsilonInsensitive(0.2),
    losses.Huber(0.7),
    losses.Quantile(0.3),
    losses.Poisson(),
]


def data(loss, n=14, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2))
    signal = X[:, 0] + rng.normal(size=n)
    if loss.classifier:
        return X, signal > np.median(signal)
    return X, np.round(np.exp(signal)) if isinstance(loss, losses.Poisson) else signal


def holds(proof, optimum):
    return proof.bracket[0] <= optimum <= proof.bracket[1]  # a float and a Fraction compare exactly


def assert_sharp(problem):
    solution = dfm.solve(problem)
    proof = solution.prove()
    assert 0 <= proof.relative_width < 1e-12
    assert proof.bracket[1] == pytest.approx(solution.objective, rel=1e-9)


@pytest.mark.parametrize("loss", LOSSES, ids=repr)
@pytest.mark.parametrize(
    ("kernel", "options"),
    [
        (kernels.RBF(0.7), {"C": 2}),
        (kernels.RBF(0.7), {"lam": 0.3, "offset": False, "sample_weight": np.arange(14) / 7}),
        (kernels.Polynomial(2, 0.3), {"lam": 0.7, "penalty": "l1"}),
        (kernels.Linear(), {"C": 0.9, "sample_weight": np.arange(14) / 7}),
    ],
    ids=["rbf", "no offset", "l1", "weighted"],
)
def test_every_loss_is_proved_to_twelve_digits(loss, kernel, options):
    assert_sharp(dfm.Problem(*data(loss), loss, kernel, **options))


class Laplacian(kernels.Kernel):
    def matrix(self, A, B):
        return np.exp(-np.abs(A[:, None] - B).sum(axis=2))


class Doubled(kernels.RBF):
    def matrix(self, A, B):
        return 2 * super().matrix(A, B)

    def diagonal(self, X):
        return np.full(len(X), 2.0)


ALGEBRA = [
    kernels.Polynomial(3, 0.3, 0),
    kernels.RBF(0.3) + 0.1 * kernels.Linear(),
    kernels.RBF(0.3) * kernels.Polynomial(2),
    kernels.Linear() * kernels.Polynomial(2, 0.2) + 3 * kernels.Linear(),
    kernels.Polynomial(2).normalized(),
    (kernels.RBF(2) + kernels.Linear()).normalized(),
    kernels.Linear().scaled(lambda x: np.cos(x[0])),
    kernels.RBF(1).scaled(lambda x: x[1]),
    kernels.Coordinatewise([kernels.RBF(1), kernels.Polynomial(2)]),
    kernels.Coordinatewise(kernels.Polynomial(1)),
]


@pytest.mark.parametrize("kernel", ALGEBRA, ids=str)
@pytest.mark.parametrize("holder", [np.array, csr_array])
def test_the_kernel_algebra(kernel, holder):
    X, y = data(losses.Hinge())
    assert_sharp(dfm.svm(holder(np.where(X > -0.5, X, 0)), y, kernel))


@pytest.mark.parametrize(
    "kernel",
    [Laplacian(), Doubled(0.8), Laplacian().matrix, Laplacian() * kernels.Linear() + kernels.RBF(1)],
    ids=["subclass", "subclass of a built-in", "function", "in the algebra"],
)
def test_a_users_kernel_is_proved_on_the_floats_that_it_returns(kernel):
    problem = dfm.logistic(*data(losses.Logistic()), kernel)
    assert_sharp(problem)
    assert "own function" in dfm.solve(problem).prove().notes[0]


@pytest.mark.parametrize(("length", "size"), [(1, 6), (2, 8), (3, 2), (6, 18)])
def test_strings(length, size):
    rng = np.random.default_rng(length)
    words = ["".join(rng.choice(list("abcdef"), rng.integers(size + 1) + 2)) for _ in range(6)] + [""]
    assert_sharp(dfm.ridge(words, rng.normal(size=7), kernels.Subsequence(length, 0.9)))


def test_wide_sparse_rows_in_several_blocks(monkeypatch):
    monkeypatch.setattr(spaces, "BLOCK_ENTRIES", 50)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 200)) * (rng.random((30, 200)) < 0.05)
    X[:, 0] = rng.normal(size=30)
    for options in [{"kernel": kernels.RBF(0.1)}, {}, {"penalty": "l1"}]:
        assert_sharp(dfm.ridge(csr_array(X), X[:, 0] ** 2, **options))


def test_a_gaussian_optimum_by_hand():
    """Two rows have alpha = 1 / (1 - K_01), and that is the optimum too."""
    with localcontext(prec=50):
        optimum = Fraction(1 / (1 - (-Decimal.from_float(0.3) * 4).exp()))
    for shift in (0, 2.0**40):
        problem = dfm.svm([[shift], [shift + 2]], [0, 1], kernels.RBF(0.3), C=math.inf)
        proof = dfm.prove(problem, alpha=[float(optimum)] * 2)
        assert holds(proof, optimum)
        assert proof.relative_width < 1e-15


def test_precision_rises_until_cancellation_is_beaten():
    problem = dfm.svm([[1e140, 0], [1e140, 2]], [0, 1], kernels.RBF(0.25), C=10)
    assert dfm.prove(problem, alpha=[1 / (1 - math.exp(-1))] * 2).relative_width < 1e-14


def test_floats_are_taken_as_stored_and_bounds_are_rounded_outward():
    lam, weight, x = map(Fraction, (0.3, 0.7, 0.1))
    optimum = weight * lam / (lam + weight * x * x) / 2
    proof = dfm.solve(dfm.ridge([[0.1]], [1], lam=0.3, sample_weight=[0.7], offset=False)).prove()
    assert holds(proof, optimum)
    assert proof.bracket[1] == math.nextafter(proof.bracket[0], 1)


wild = st.one_of(st.floats(-3, 3), st.floats())


@given(
    st.lists(wild, min_size=6, max_size=6), wild, wild, st.sampled_from([1, 0.25, math.inf]), st.booleans()
)
def test_any_answer_at_all_brackets_the_exact_optimum(alpha, w0, w, C, with_w):
    problem = dfm.svm([[0], [1], [3], [4], [6], [5]], [-1, -1, 1, 1, 1, 1 if math.inf == C else -1], C=C)
    optimum = dfm.solve(problem).exact().objective
    assert holds(dfm.prove(problem, alpha=alpha, w0=w0, w=[w] if with_w else None), optimum)


@pytest.mark.parametrize("loss", LOSSES, ids=repr)
@pytest.mark.parametrize("options", [{"kernel": kernels.RBF(1)}, {"penalty": "l1"}], ids=["rbf", "l1"])
def test_poor_answers_get_wide_finite_brackets(loss, options):
    problem = dfm.Problem(*data(loss, n=6), loss, **options)
    solution = dfm.solve(problem)
    sharp = solution.prove().bracket
    for value in (math.nan, math.inf, 1e308, -1e30, 5e-324):
        answers = [{"alpha": np.full(6, value) * [1, -1, 1, 1, 1, -1], "w0": value}]
        if "penalty" in options:
            answers.append({"w": [value, -value]})
        for answer in answers:
            lower, upper = dfm.prove(problem, **answer).bracket
            assert 0 <= lower <= sharp[1]
            assert sharp[0] <= upper < math.inf
    assert "not finite" in dfm.prove(problem, alpha=np.full(6, math.nan)).notes[0]


@settings(max_examples=25, deadline=None)
@given(st.integers(0, 140))
def test_the_oracles_optimum_lies_in_every_bracket(seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "benchmarks")
        from verdict_oracle import settle
        from verdict_problems import draw
    case = draw(seed)
    truth = settle(case)
    alpha = np.zeros(len(case.y))
    alpha[case.weights > 0] = truth.b
    problem = case.problem()
    for error in (0, 1e-9, -0.3):
        w = None if case.kernel == "RBF" else truth.coefficients * (1 + error)
        off = problem.signs * alpha * (1 + error * np.cos(np.arange(problem.n)))
        lower, upper = dfm.prove(problem, alpha=off, w0=truth.w0, w=w).bracket
        assert lower <= truth.upper
        assert truth.lower <= upper


def test_weights_alone_give_both_sides():
    problem = dfm.logistic(*data(losses.Logistic()))
    proof = dfm.prove(problem, w=dfm.solve(problem).w)
    assert proof.relative_width < 1e-12
    assert "derived" in proof.notes[0]


def test_the_offset_is_taken_as_given():
    assert dfm.prove(dfm.svm([[0], [2]], [-1, 1]), alpha=[0.5, 0.5], w0=-0.75).bracket == (0.5, 0.75)


def test_an_offset_that_the_problem_lacks_is_left_out():
    proof = dfm.prove(dfm.svm([[-1], [1]], [-1, 1], offset=False), alpha=[0.5, 0.5], w0=3)
    assert proof.bracket == (0.5, 0.5)
    assert "no offset" in proof.notes[0]


def test_a_large_C_does_not_magnify_a_margin_just_short_of_one():
    proof = dfm.prove(dfm.svm([[0], [2]], [-1, 1], C=1e12), alpha=[0.5, 0.5], w=[1 - 1e-14], w0=-1)
    assert holds(proof, 0.5)
    assert proof.width < 1e-13


def test_a_hard_margin_that_is_not_met_has_no_upper_bound():
    proof = dfm.prove(dfm.svm([[0], [1], [3]], [1, -1, 1], C=math.inf), alpha=[200, 300, 100])
    assert proof.bracket == (600, math.inf)
    assert "does not separate" in proof.notes[0]


def test_a_fault_in_the_float_arithmetic_does_not_reach_the_proof(monkeypatch):
    X, y = data(losses.Logistic())
    right = dfm.solve(dfm.logistic(X, y, kernels.RBF(1))).objective
    plain = GaussianPairs.tile
    monkeypatch.setattr(GaussianPairs, "tile", lambda self, i, j: plain(self, i, j) ** 1.01)
    with warnings.catch_warnings(action="ignore"):
        misled = dfm.solve(dfm.logistic(X, y, kernels.RBF(1)))
    assert holds(misled.prove(), right)
    assert misled.prove().relative_width > 1e-9


class Leaky(losses.Hinge):
    pass


@pytest.mark.parametrize("loss", [Leaky(), losses.from_cvxpy(lambda y, f: cp.abs(y - f) - 5)], ids=repr)
def test_a_users_loss_is_not_proved(loss):
    proof = dfm.prove(dfm.Problem([[0], [1]], [-1, 1], loss), alpha=[0, 0])
    assert proof.bracket == EVERYTHING
    assert "not built in" in proof.notes[0]
    assert json.loads(json.dumps(proof.to_dict()))["bracket"] == [None, None]


x = np.array([[0.0], [1], [3], [10]])
Y = [-1, -1, 1, 1]


@pytest.mark.parametrize(
    ("X", "kernel"),
    [
        (x @ x.T, kernels.Precomputed()),
        (-((x - x.T) ** 2) / 2, kernels.Precomputed()),
        (x, kernels.Polynomial(1, 1, -7.1)),
        (x, 0.5 * kernels.Function(lambda A, B: -((A - B.T) ** 2))),
    ],
    ids=["singular", "negative distances", "negative constant", "function"],
)
def test_matrices_that_are_psd_where_the_multipliers_balance(X, kernel):
    assert dfm.prove(dfm.svm(X, Y, kernel, C=100), alpha=[0, 0.5, 0.5, 0]).bracket == (0.5, 0.5)
    assert holds(dfm.prove(dfm.svm(X, Y, kernel, C=100), alpha=[0.3, 0.5, 0.4, 0.01]), 0.5)


@pytest.mark.parametrize(
    "problem",
    [
        dfm.svm(-((x - x.T) ** 2) / 2, Y, kernels.Precomputed(), offset=False),
        dfm.svm(x @ x.T - np.diag([1e-300, 0, 0, 0]), Y, kernels.Precomputed()),
        dfm.svm(x, Y, kernels.Sigmoid(0.3, 1)),
        dfm.svm(x, Y, kernels.Function(lambda A, B: np.abs(A - B.T) + 1, assume_psd=True)),
        dfm.svm(x, Y, kernels.Polynomial(1, 1, -50) * kernels.Polynomial(1, 1, -50)),
    ],
    ids=["no offset", "by a hair", "sigmoid", "a false promise", "a product of two that balance"],
)
def test_an_indefinite_matrix_proves_nothing(problem):
    proof = dfm.prove(problem, alpha=[0, 0.5, 0.5, 0])
    assert proof.bracket == EVERYTHING
    assert "is not PSD" in proof.notes[-1]


def test_a_row_of_no_weight_need_not_be_psd():
    K = np.diag([1.0, 1, -9])
    problem = dfm.svm(K, [0, 1, 1], kernels.Precomputed(), sample_weight=[1, 1, 0])
    assert dfm.prove(problem, alpha=[1, 1, 0]).bracket == (1, 1)


def test_a_singular_matrix_that_is_not_exact_is_left_open():
    proof = dfm.prove(dfm.svm([[1], [1], [1]], [0, 1, 1], kernels.Sigmoid()), alpha=[0, 0, 0])
    assert proof.bracket == EVERYTHING
    assert "could not be proved" in proof.notes[0]


def test_a_matrix_too_large_to_examine_gets_a_note():
    problem = dfm.svm(np.eye(200), np.arange(200) % 2, kernels.Precomputed())
    with dfm.memory_budget(0.005):
        assert "memory budget" in dfm.prove(problem, alpha=np.ones(200)).notes[0]


def test_a_wrong_shape_is_bad_input():
    with pytest.raises(dfm.InputError, match="alpha has shape"):
        dfm.prove(dfm.svm(x, Y), alpha=[1])


def test_the_text_shows_every_digit():
    proof = dfm.Proof("<b>", (0.1, math.nextafter(0.1, 1)), ("a note",))
    assert "0.10000000000000002" in str(proof)
    assert "Note: a note" in str(proof)
    assert "<b>" not in proof._repr_html_().replace("<b>Note", "")
