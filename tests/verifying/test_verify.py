import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from scipy import sparse

import dualforms as dfm
from dualforms import kernels, losses
from tests.problems import CASES, blobs, case_problem, hard_grid, real, small_data

KNOWN = [name for name, c in CASES.items() if "alpha" in c["expect"] and c["kernel"]["name"] != "sigmoid"]


def fractions(value):
    return [Fraction(v) for v in value] if isinstance(value, list) else Fraction(value)


@pytest.mark.parametrize("name", KNOWN)
def test_a_known_answer_is_optimal_in_every_shape(name):
    expect, problem = CASES[name]["expect"], case_problem(name)
    alpha, w0 = fractions(expect["alpha"]), fractions(expect["w0_interval"][1])
    shapes = [{"alpha": alpha}, {"alpha": alpha, "w0": w0}]
    if "w" in expect:
        w = fractions(expect["w"])
        shapes += [{"w": w}, {"w": w, "w0": w0}, {"alpha": alpha, "w": w, "w0": w0}]
    for shape in shapes:
        certificate = dfm.verify(problem, **shape)
        assert (certificate.verdict, certificate.diagnosis) == ("optimal", ())
        assert certificate.primal == pytest.approx(real(expect["optimum"]), rel=1e-6)


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_any_optimal_alpha_is_accepted(share):
    one, other = real(CASES["alpha_not_unique"]["expect"]["alpha_vertices"])
    alpha = share * one + (1 - share) * other
    assert dfm.verify(case_problem("alpha_not_unique"), alpha, -1).verdict == "optimal"


@given(small_data())
def test_our_own_solutions_pass(data):
    X, y, kernel, options = data
    for method in (dfm.svm, dfm.ridge, dfm.logistic):
        solution = dfm.solve(problem := method(X, y, kernel, **options))
        assert dfm.verify(problem, solution.alpha, solution.w0).verdict == "optimal"
        if solution.w is not None:
            assert dfm.verify(problem, w=solution.w, w0=solution.w0).verdict == "optimal"


@pytest.mark.filterwarnings("ignore::dualforms.errors.NotCertifiedWarning")
def test_no_false_alarm_at_extreme_strengths():
    for name, problem in hard_grid(30, C=(1e-6, 1e8), lam=(1e-8, 1e6)):
        solution = dfm.solve(problem)
        if solution.certificate.verdict == "optimal" and solution.w is not None:
            assert dfm.verify(problem, w=solution.w, w0=solution.w0).verdict == "optimal", name
            assert dfm.verify(problem, solution.alpha).verdict not in ("suboptimal", "infeasible"), name


@pytest.mark.parametrize("loss", [losses.Huber(0.5), losses.Quantile(0.3), losses.EpsilonInsensitive(0.2)])
@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_weights_alone_for_other_losses_and_penalties(loss, penalty):
    X, y = blobs(30, 3)
    solution = dfm.solve(problem := dfm.Problem(X, y + X[:, 0], loss, lam=2, penalty=penalty))
    assert dfm.verify(problem, w=solution.w, w0=solution.w0).verdict == "optimal"
    assert dfm.verify(problem, w=1.2 * solution.w, w0=solution.w0).verdict == "suboptimal"


def test_weights_of_a_polynomial_kernel_whose_gram_is_a_matrix():
    X, y = blobs(12, 14)
    solution = dfm.solve(problem := dfm.ridge(X, y, kernel := kernels.Polynomial(3, 0.1)))
    assert not problem.gram.explicit
    w = kernel.features(X).T @ solution.alpha
    assert dfm.verify(problem, w=w, w0=solution.w0).verdict == "optimal"
    assert dfm.verify(problem, w=w[::-1], w0=solution.w0).verdict == "suboptimal"


def test_weights_on_very_many_sparse_features():
    X, y = sparse.random_array((40, 50_000), density=1e-3, rng=0).tocsr(), np.resize([1.0, -1.0], 40)
    alpha = np.linalg.solve((X @ X.T).toarray() + 1e-6 * np.eye(40), y)
    problem = dfm.ridge(X, y, lam=1e-6, offset=False)
    assert dfm.verify(problem, w=X.T @ alpha * (1 + 1e-7)).verdict == "optimal"


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
@pytest.mark.parametrize(("error", "verdict"), [(0, "optimal"), (1e-3, "inexact"), (0.05, "suboptimal")])
def test_verdicts_do_not_depend_on_units(unit, error, verdict):
    X, y = blobs()
    solution = dfm.solve(dfm.svm(X, y, C=10))
    problem = dfm.svm(X * unit, y, C=10 / unit**2)
    assert dfm.verify(problem, solution.alpha / unit**2, solution.w0 + error).verdict == verdict
    assert dfm.verify(problem, w=solution.w / unit, w0=solution.w0 + error).verdict == verdict


def test_a_given_offset_belongs_to_the_uncentred_expansion():
    problem, alpha = case_problem("shifted_linear"), np.array([0, 0.5, 0.5 + 1e-7, 0])
    certificate = dfm.verify(problem, alpha, -10002)
    assert certificate.rows.f == pytest.approx(problem.X @ problem.X.T @ (problem.y * alpha) - 10002)
    assert certificate.verdict == "suboptimal"


def test_an_offset_is_not_dropped_where_the_problem_has_none():
    alpha = real(CASES["no_offset"]["expect"]["alpha"])
    certificate = dfm.verify(case_problem("no_offset"), alpha, w0=0.5)
    assert (certificate.verdict, certificate.diagnosis[0].cause) == ("infeasible", "offset")


def test_the_answer_is_not_repaired():
    alpha = np.array([0, 8 / 9, 1.5, 8 / 9, 0, 1.5])
    certificate = dfm.verify(case_problem("w0_mean_over_all_sv"), alpha, 0.25)
    assert (certificate.verdict, certificate.w0) == ("infeasible", pytest.approx(0.25))
    assert certificate.rows.alpha.tolist() == alpha.tolist()
    assert certificate.condition("dual feasibility").rows.nonzero()[0].tolist() == [2, 5]
    assert certificate.condition("stationarity").holds


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1e308, Fraction(10**400)])
def test_a_diverged_answer_is_judged_and_does_not_raise(bad):
    problem = case_problem("no_free_sv")
    for shape in ({"alpha": [0, bad, 0, 0]}, {"w": [bad]}, {"w": [0.16], "w0": bad}):
        certificate = dfm.verify(problem, **shape)
        assert (certificate.verdict, certificate.diagnosis[0].cause) == ("infeasible", "not-finite")
        assert "BROKEN" in str(certificate)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"w0": 1}, "Neither alpha nor w"),
        ({"alpha": [1, 2]}, "Pass 4 numbers"),
        ({"alpha": np.eye(2)}, "Pass 4 numbers"),
        ({"alpha": list("abcd")}, "not made of real numbers"),
        ({"alpha": [1j] * 4}, "not made of real numbers"),
        ({"w": [1, 2]}, "Pass one number"),
        ({"w": [1], "w0": [1, 2]}, "w0 has shape"),
        ({"w": [1], "tol": 0}, "tol"),
        ({"w": [1], "n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(dfm.InputError, match=message):
        dfm.verify(case_problem("no_free_sv"), **options)


def test_weights_need_explicit_features():
    with pytest.raises(dfm.InputError, match="no explicit features"):
        dfm.verify(dfm.svm(*blobs(), kernels.RBF()), w=[1, 2])


def test_rounded_multipliers_far_from_the_origin_neither_pass_nor_raise_an_alarm():
    problem = dfm.ridge(np.array([[0], [1], [2], [5]]) + 10**8, [100, 101, 103, 104], lam=0.25)
    exact = dfm.solve(problem).exact()
    assert dfm.verify(problem, exact.alpha, exact.w0).verdict == "optimal"
    alpha = np.array(exact.alpha, dtype=float)
    alpha[0] = np.nextafter(alpha[0], 9)
    assert abs(math.fsum(alpha)) * 1e16 > 0.5  # what the sum adds to every f
    assert dfm.verify(problem, alpha, exact.w0).verdict == "undecided"
    assert dfm.verify(problem, alpha, exact.w0, exact.w).verdict == "optimal"


@pytest.mark.parametrize("loss", [losses.Hinge(), losses.EpsilonInsensitive(0.1)])
def test_weights_with_very_many_rows_on_the_margin(loss):
    X, y = blobs(400, 1200)
    solution = dfm.solve(problem := dfm.Problem(X, y, loss, C=10))
    assert len(solution.support) > 300
    assert dfm.verify(problem, w=solution.w, w0=solution.w0).verdict == "optimal"
