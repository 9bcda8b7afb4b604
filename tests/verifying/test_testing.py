import numpy as np
import pytest
from sklearn.svm import SVC

import dualforms as dfm
from dualforms.testing import assert_optimal, check_solver
from tests.problems import case_problem

ALPHA = [0, 8 / 9, 1, 8 / 9, 0, 1]


def test_assert_optimal():
    problem = case_problem("w0_mean_over_all_sv")
    assert assert_optimal(problem, ALPHA, -5 / 3).verdict == "optimal"
    with pytest.raises(AssertionError, match=r"(?s)suboptimal.*worst rows.*should be -1\.6666"):
        assert_optimal(problem, ALPHA, -13 / 6, allow_inexact=True)
    with pytest.raises(AssertionError, match="allow_inexact=True"):
        assert_optimal(problem, ALPHA, -1.666)
    assert assert_optimal(problem, ALPHA, -1.666, allow_inexact=True).verdict == "inexact"


def libsvm(K, y, C):
    model, alpha = SVC(kernel="precomputed", C=C).fit(K, y), np.zeros(len(y))
    alpha[model.support_] = np.abs(model.dual_coef_[0])
    return alpha, model.intercept_[0]


def test_a_sound_solver_passes_every_problem():
    report = check_solver(lambda problem: dfm.solve(problem))
    assert report, report
    assert len(report.outcomes) == 21


def test_libsvm_fails_only_for_its_float32_cache():
    report = check_solver(libsvm)
    assert not report
    assert "far from the origin" in [failure.name for failure in report.failures]
    assert {failure.certificate.diagnosis[0].cause for failure in report.failures} == {"float32"}


@pytest.mark.usefixtures("no_diagnosis")
def test_a_threshold_is_caught():
    def thresholded(X, y, C):
        alpha = dfm.solve(dfm.svm(X, y, C=C)).alpha
        X[:] = 0
        return np.where(alpha > 1e-5, alpha, 0)

    report = check_solver(thresholded, skip="two rows")
    assert [failure.name for failure in report.failures] == ["large units", "small C"]
    assert set(report.skipped) == {"two rows", "RBF", "flat RBF", "spiky RBF", "cubic"}


@pytest.mark.parametrize(
    ("fn", "reason"),
    [
        (lambda K, y, C: 1 // 0, "ZeroDivisionError"),
        (lambda K, y, C: None, "Neither alpha nor w"),
        (lambda K, y, C: {"alpha": y, "b": 0}, "key 'b'"),
        (lambda K, y, C: y[1:], "alpha has shape"),
    ],
)
def test_errors_are_reported_and_not_raised(fn, reason):
    report = check_solver(fn)
    assert len(report.failures) == 21
    assert reason in str(report)


@pytest.mark.parametrize(
    ("fn", "skip", "message"),
    [(lambda a, b: 0, (), "cannot be called"), (lambda X, y: 0, (), "whole"), (libsvm, ["nope"], "'nope'")],
)
def test_bad_input(fn, skip, message):
    with pytest.raises(dfm.InputError, match=message):
        check_solver(fn, skip=skip)


@pytest.mark.parametrize(
    ("method", "offset"),
    [
        ("svm", False),
        ("svr", True),
        ("ridge", True),
        ("ridge", False),
        ("logistic", True),
        ("nu_svm", True),
        ("nu_svr", True),
        ("one_class", True),
        ("svdd", True),
    ],
)
def test_every_battery_can_be_passed(method, offset):
    report = check_solver(lambda problem: dfm.solve(problem), method=method, offset=offset)
    assert report, report
    assert {outcome.problem.offset for outcome in report.outcomes.values()} == {offset}


def test_a_solver_with_no_offset_passes_only_as_that():
    def ridge(K, y, lam):
        return {"coef": np.linalg.solve(K + lam * np.eye(len(y)), y)}

    assert check_solver(ridge, method="ridge", offset=False)
    failure = check_solver(ridge, method="ridge").outcomes["large mean"]
    assert failure.certificate.diagnosis[0].cause == "no-offset"


def test_a_method_names_its_own_parameters():
    with pytest.raises(dfm.InputError, match=r"fn\(K, y, C, epsilon\)"):
        check_solver(libsvm, method="svr")
    with pytest.raises(dfm.InputError, match="method"):
        check_solver(libsvm, method="lasso")
