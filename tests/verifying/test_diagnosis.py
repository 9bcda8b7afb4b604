"""The causes that the study does not plant, and the numbers that findings carry."""

import numpy as np
import pytest
from sklearn.svm import SVC

import dualforms as dfm
from dualforms import kernels, losses
from tests.problems import CASES, blobs, case_problem, real

X, y = blobs(50, 3)
X += 1
RBF = kernels.RBF(0.4)


def causes(certificate):
    assert certificate.verdict not in ("optimal", "inexact")
    return [finding.cause for finding in certificate.diagnosis]


def test_the_right_offset_is_given():
    certificate = dfm.verify(case_problem("w0_mean_over_all_sv"), [0, 8 / 9, 1, 8 / 9, 0, 1], -13 / 6)
    assert causes(certificate) == ["w0"]
    assert certificate.diagnosis[0].value == pytest.approx(-5 / 3)


@pytest.mark.parametrize("method", [dfm.svm, dfm.ridge, dfm.logistic])
@pytest.mark.parametrize("part", ["alpha", "w"])
def test_the_other_strength_is_given_in_the_problems_own_terms(method, part):
    answer = {part: getattr(dfm.solve(method(X, y, None, 0.07)), part)}
    (finding,) = dfm.verify(method(X, y, None, 5), **answer).diagnosis
    assert (finding.cause, finding.value) == ("other-strength", pytest.approx(0.07, rel=0.02))


def test_a_missing_upper_bound():
    solution = dfm.solve(dfm.svm(X, y, RBF, np.inf))
    (finding,) = dfm.verify(dfm.svm(X, y, RBF, 1), solution.alpha, solution.w0).diagnosis
    assert finding.value == pytest.approx(solution.alpha.max())
    assert "no upper bound" in finding.evidence


def test_libsvms_coefficients_and_rho_together():
    solution = dfm.solve(problem := dfm.svm(X, y))
    signed, rho = y * solution.alpha, -solution.w0
    assert causes(dfm.verify(problem, signed, rho)) == ["alpha-times-y", "w0-sign"]
    assert causes(dfm.verify(problem, -signed, -rho)) == ["alpha-times-y", "labels-swapped", "w0-sign"]


@pytest.mark.parametrize("method", [dfm.svm, dfm.ridge])
@pytest.mark.parametrize(("factor", "cause"), [(-1, "alpha-sign"), (0.13, "alpha-scale")])
def test_rescaled_multipliers(method, factor, cause):
    solution = dfm.solve(problem := method(X, y, RBF, 3))
    assert causes(dfm.verify(problem, factor * solution.alpha, solution.w0)) == [cause]


def test_doubled_multipliers_of_a_hard_margin():
    assert causes(dfm.verify(case_problem("xor"), [0.25] * 4)) == ["no-half"]


@pytest.mark.parametrize(
    ("stated", "solved", "expected"),
    [
        (dfm.svm(X, y, RBF), dfm.svm(X, y, kernels.RBF(0.2)), ["other-gamma"]),
        (dfm.svm(X, y, sample_weight=2 + y), dfm.svm(X, y), ["unweighted"]),
        (dfm.svm(X, y, offset=False), dfm.svm(X, y), ["offset"]),
        (dfm.Problem(X, y, losses.SquaredHinge(), C=1), dfm.svm(X, y), ["plain-hinge"]),
        (
            dfm.svm(X, y),
            dfm.Problem(np.c_[X, np.ones(50)], y, losses.SquaredHinge(), C=1, offset=False),
            ["squared-hinge", "penalised-offset"],
        ),
    ],
)
def test_the_answer_to_another_problem(stated, solved, expected):
    assert causes(dfm.verify(stated, dfm.solve(solved).alpha)) == expected


def test_one_half_of_an_answer_is_wrong():
    solution = dfm.solve(problem := dfm.svm(X, y))
    assert causes(dfm.verify(problem, solution.alpha, w=X.T @ solution.alpha)) == ["w-mismatch"]
    assert causes(dfm.verify(problem, np.full(50, 0.5), w=solution.w)) == ["alpha-mismatch"]


def test_nonsense_is_not_given_a_cause():
    assert causes(dfm.verify(dfm.svm(X, y), w=[-40, 7, 90], w0=3)) == ["unexplained"]


def test_a_zero_gap_proves_nothing_on_an_indefinite_matrix():
    # alpha = (1, 1) meets every condition with no gap, and (4, 0) has twice its dual value.
    problem = dfm.svm([[0.25, -0.75], [-0.75, 0.25]], [1, -1], kernels.Precomputed(), C=10, offset=False)
    certificate = dfm.verify(problem, [1, 1])
    assert all(condition.holds for condition in certificate.conditions)
    assert (certificate.verdict, certificate.bracket) == ("undecided", (-np.inf, np.inf))
    assert causes(certificate) == ["indefinite"]


def test_the_raw_matrix_is_judged_and_not_its_projection():
    alpha = real(CASES["indefinite_sigmoid"]["expect"]["alpha"])
    assert causes(dfm.verify(case_problem("indefinite_sigmoid"), alpha)) == ["projected", "indefinite"]


def test_a_matrix_made_indefinite_by_float32():
    problem = dfm.svm((X @ X.T).astype(np.float32), y, kernels.Precomputed())
    assert causes(dfm.verify(problem, dfm.solve(dfm.svm(X, y)).alpha)) == ["indefinite", "float32"]


@pytest.mark.parametrize("method", [dfm.svm, dfm.ridge, dfm.logistic])
def test_a_right_direction_at_a_wrong_length(method):
    solution = dfm.solve(problem := method(X, y))
    length = np.linalg.norm(solution.w) / 3
    for w0 in (solution.w0, solution.w0 / length):
        (finding,) = dfm.verify(problem, w=solution.w / length, w0=w0).diagnosis
        assert (finding.cause, finding.value) == ("w-scale", pytest.approx(1 / length, rel=1e-4))


def test_the_unit_normal_of_a_hard_margin():
    problem = dfm.svm([[0, 0], [1, 1], [0.5, 2]], [-1, 1, 1], C=np.inf)
    (finding,) = dfm.verify(problem, w=[0.5**0.5] * 2, w0=-(0.5**0.5)).diagnosis
    assert (finding.cause, finding.value) == ("w-scale", pytest.approx(0.5**0.5))


def by_svc(K, **options):
    model, alpha = SVC(kernel="precomputed", **options).fit(K, y), np.zeros(len(y))
    alpha[model.support_] = np.abs(model.dual_coef_[0])
    return alpha, model.intercept_[0]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_early_stop_and_a_wrong_offset_are_both_told():
    problem = dfm.svm(X, y, RBF, 10)
    alpha, w0 = by_svc(RBF(X), C=10, max_iter=25)
    certificate, best = dfm.verify(problem, alpha, w0 + 1), dfm.verify(problem, alpha)
    assert causes(certificate) == ["w0", "stopped-early"]
    assert certificate.diagnosis[0].value == best.w0
    share = 1 - best.gap / certificate.gap
    assert f"{share:.0%} of the gap" in certificate.notes[-1]
    assert f"from {certificate.relative_gap:.2g} to {best.relative_gap:.2g}" in certificate.notes[-1]


@pytest.mark.parametrize(
    ("K", "expected"),
    [
        (kernels.RBF(0.11)(X), "other-gamma"),
        (X @ X.T, "other-kernel"),
        (np.exp(-0.4 * np.abs(X[:, None] - X).sum(axis=2)), "unexplained"),
        (RBF(X * [1, 2, 3]), "unexplained"),
    ],
)
def test_a_converged_solver_with_another_kernel_did_not_stop_early(K, expected):
    assert causes(dfm.verify(dfm.svm(X, y, RBF, 10), *by_svc(K, C=10, tol=1e-6))) == [expected]


@pytest.mark.parametrize(
    ("solved", "offset", "expected"),
    [
        (dfm.svm(X, y, RBF, 7), lambda w0: w0 + 0.5, ["other-strength", "w0"]),
        (dfm.svm(X, y, kernels.RBF(0.2)), lambda w0: -w0, ["other-gamma", "w0-sign"]),
        (dfm.svm(X, y, kernels.RBF(0.2), 7), lambda w0: w0, ["other-gamma", "other-strength"]),
        (dfm.svm(X, y, RBF, 0.5, offset=False), lambda w0: None, ["no-offset", "no-half"]),
    ],
)
def test_two_mistakes_at_once(solved, offset, expected):
    solution = dfm.solve(solved)
    assert causes(dfm.verify(dfm.svm(X, y, RBF), solution.alpha, offset(solution.w0))) == expected
