"""Answers that come as a primal solver's coefficients, or as support vectors."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.svm import SVC

import dualforms as dfm
from dualforms import kernels, losses
from tests.problems import blobs

X, y = blobs(40, 3)
X += 1
RBF = kernels.RBF(0.4)
PASSING = ("optimal", "inexact")


def causes(certificate):
    return [finding.cause for finding in certificate.diagnosis]


def lbfgs(K, lam, steps):
    def objective(x):
        g = K @ x[:-1]
        r = -y * expit(-y * (g + x[-1]))
        return np.logaddexp(0, -y * (g + x[-1])).sum() + lam * x[:-1] @ g / 2, np.r_[K @ r + lam * g, r.sum()]

    found = minimize(objective, np.zeros(41), jac=True, method="L-BFGS-B", options={"maxiter": steps})
    return found.x[:-1], found.x[-1], found.fun


@pytest.mark.parametrize("kernel", [kernels.RBF(0.05), kernels.Linear(), kernels.Polynomial(2, 0.2)])
def test_a_primal_solver_is_judged_by_its_f_alone(kernel):
    problem = dfm.logistic(X, y, kernel, 0.1)
    coef, w0, objective = lbfgs(kernel(X), 0.1, 5000)
    certificate = dfm.verify(problem, coef=coef, w0=w0)
    assert certificate.verdict in PASSING
    assert certificate.objective == pytest.approx(objective, rel=1e-10)
    assert certificate.rows.f == pytest.approx(kernel(X) @ coef + w0)
    assert causes(dfm.verify(problem, coef=coef, w0=w0 + 1)) == ["w0"]


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([losses.Hinge(), losses.EpsilonInsensitive(0.2), losses.Huber()]))
def test_coefficients_that_change_no_f_change_no_verdict(seed, loss):
    problem = dfm.Problem(np.r_[X[:20], X[:20]], y, loss, RBF, C=3)
    solution = dfm.solve(problem)
    moved = 10 * np.random.default_rng(seed).normal(size=20)
    coef = problem.signs * solution.alpha + np.r_[moved, -moved]
    assert dfm.verify(problem, coef=coef, w0=solution.w0).verdict == "optimal"
    assert dfm.verify(problem, solution.alpha, solution.w0, coef=coef).verdict == "optimal"


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
def test_support_vectors_in_any_order_with_repeats(form):
    rows = np.r_[:40, :10, :5]
    labels = np.r_[y, y[:10], -y[:5]]
    weights = np.random.default_rng(0).choice([0, 0.3, 1, 4], 55)
    model = SVC(gamma=0.4, tol=1e-5).fit(form(X[rows]), labels, weights)
    order = np.random.default_rng(1).permutation(55)
    problem = dfm.svm(X[rows][order], labels[order], RBF, sample_weight=weights[order])
    answer = {
        "support_vectors": model.support_vectors_,
        "dual_coef": model.dual_coef_,
        "w0": model.intercept_,
    }
    assert dfm.verify(problem, **answer).verdict in PASSING


@pytest.mark.parametrize("loss", [losses.EpsilonInsensitive(0.1), losses.Squared()])
@pytest.mark.parametrize("weights", [None, np.resize([3, 0.2, 1], 40)])
def test_copies_of_a_row_with_other_targets(loss, weights):
    problem = dfm.Problem(X[np.arange(40) % 8], X[:, 0], loss, RBF, C=1, sample_weight=weights)
    solution = dfm.solve(problem)
    used = solution.support[::-1]
    certificate = dfm.verify(problem, support_vectors=problem.X[used], dual_coef=solution.alpha[used])
    assert certificate.verdict == "optimal"
    assert certificate.rows.alpha == pytest.approx(solution.alpha)


def test_exact_copies_tell_apart_rows_that_print_alike():
    problem = dfm.svm(1e9 + np.array([[0], [1], [3], [4]]), [0, 0, 1, 1], RBF, C=10)
    b = problem.y * dfm.solve(problem).alpha
    assert dfm.verify(problem, support_vectors=problem.X[::-1], dual_coef=b[::-1]).verdict == "optimal"


def test_support_vectors_of_float32_of_text_and_none():
    solution = dfm.solve(problem := dfm.svm(X, y, RBF))
    used = solution.support
    answer = {"support_vectors": X[used].astype(np.float32), "dual_coef": (y * solution.alpha)[used]}
    assert dfm.verify(problem, **answer).verdict == "optimal"
    assert causes(dfm.verify(problem, support_vectors=[], dual_coef=[])) == ["stopped-early"]
    words = dfm.svm(["abc", "abd", "xyz", "xyc"], [0, 0, 1, 1], kernels.Subsequence(2))
    b = words.y * dfm.solve(words).alpha
    assert dfm.verify(words, support_vectors=list(words.X[::-1]), dual_coef=b[::-1]).verdict == "optimal"


def test_wrong_signs_are_judged_and_not_refused():
    solution = dfm.solve(problem := dfm.svm(X, y, RBF))
    used = solution.support
    b = (y * solution.alpha)[used]
    for coef, w0, expected in [
        (-b, -solution.w0, ["labels-swapped"]),
        (abs(b), solution.w0, ["unsigned"]),
        (b * np.nan, None, ["not-finite"]),
    ]:
        assert causes(dfm.verify(problem, support_vectors=X[used], dual_coef=coef, w0=w0)) == expected
    assert causes(dfm.verify(problem, coef=solution.alpha, w0=solution.w0)) == ["unsigned"]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"coef": y[1:]}, "coef has shape"),
        ({"coef": y, "w": [1, 2, 3]}, "Both w and coef"),
        ({"dual_coef": y}, "Pass both"),
        ({"dual_coef": y, "support_vectors": X, "alpha": y}, "Both alpha and dual_coef"),
        ({"dual_coef": [y, y], "support_vectors": X}, "use audit"),
        ({"dual_coef": y, "support_vectors": X[:, :2]}, "support_vectors has 2"),
        ({"dual_coef": y, "support_vectors": X + 1}, "none of the rows"),
        ({"dual_coef": [1, 1], "support_vectors": X[[0, 0]]}, "holds row 0 2 times"),
    ],
)
def test_bad_input(answer, message):
    with pytest.raises(dfm.InputError, match=message):
        dfm.verify(dfm.svm(X, y), **answer)
