"""The causes that the study does not plant, and the numbers that findings carry."""

import numpy as np
import pytest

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
