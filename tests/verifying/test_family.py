"""`verify` and `audit` for SVR, the nu machines and novelty detection."""

import numpy as np
import pytest
from sklearn import svm

import dualforms as dfm
from dualforms import estimators
from tests.family import cases

X, Z, Y = cases.data(0)
PASSING = ("optimal", "inexact")
OFFSETS = {
    "svr": ["w0"],
    "nu_svr": ["w0", "epsilon"],
    "nu_svm": ["w0", "rho"],
    "one_class": ["rho"],
    "svdd": ["radius"],
}


def parts(solution, *names):
    return {name: getattr(solution, name) for name in (*names, *OFFSETS[solution.problem.method])}


def found(certificate):
    assert certificate.verdict not in PASSING
    return [(finding.cause, finding.value) for finding in certificate.diagnosis]


@pytest.mark.parametrize("method", cases.METHODS)
def test_each_way_to_give_an_answer_brackets_the_textbook_optimum(method):
    solution = dfm.solve(problem := cases.problem(method, rbf=False))
    optimum = cases.textbook_optimum(method, X, Z, Y, 0.4)
    b, used = problem.signs * solution.alpha, solution.support
    for answer in (
        parts(solution, "alpha"),
        {"w": solution.w},
        {"alpha": solution.alpha, "w": solution.w, "w0": solution.w0},
        parts(solution) | {"coef": b},
        parts(solution) | {"support_vectors": X[used], "dual_coef": b[used]},
    ):
        certificate = dfm.verify(problem, **answer)
        assert certificate.verdict == "optimal"
        assert certificate.bracket == pytest.approx((optimum, optimum), rel=1e-6)


@pytest.mark.parametrize(("method", "name"), [(m, name) for m, names in OFFSETS.items() for name in names])
def test_a_wrong_offset_is_named_with_the_right_one(method, name):
    solution = dfm.solve(problem := cases.problem(method))
    right = getattr(solution, name)
    certificate = dfm.verify(problem, **parts(solution, "alpha") | {name: right + 0.3})
    assert found(certificate) == [(name, pytest.approx(right))]
    assert "would remove 100% of the gap" in certificate.notes[-1]


def test_a_ball_far_from_the_origin_by_hand():
    problem = dfm.svdd(1e6 + np.array([[0.0], [1], [4]]), C=np.inf)
    assert dfm.verify(problem, [0.5, 0, 0.5], radius=2).verdict == "optimal"
    assert dfm.verify(problem, w=[1e6 + 2], radius=2).verdict == "optimal"
    assert dfm.verify(problem, w=[1e6 + 2], radius=1.9).verdict == "infeasible"
    assert dfm.verify(problem, w=[1e6 + 2.5]).objective == pytest.approx(2.5**2)
    assert found(dfm.verify(problem, [0.5, 0, 0.5], radius=4)) == [("radius-squared", 2)]


@pytest.mark.parametrize(("method", "kind"), [("nu_svm", svm.NuSVC), ("one_class", svm.OneClassSVM)])
def test_libsvms_scale_is_recognised(method, kind):
    def answer(nu):
        model = kind(nu=nu, gamma=cases.GAMMA, tol=1e-6).fit(X, Y)
        return {
            "support_vectors": model.support_vectors_,
            "dual_coef": model.dual_coef_,
            "w0": model.intercept_,
        }

    problem = cases.problem(method)
    factor = 1 / dfm.solve(problem).rho if method == "nu_svm" else 0.4 * len(X)
    assert found(dfm.verify(problem, **answer(0.4))) == [("libsvm-scale", pytest.approx(factor, rel=1e-4))]
    other, scale = found(dfm.verify(problem, **answer(0.7)))
    assert (other, scale[0]) == (("other-nu", pytest.approx(0.7)), "libsvm-scale")


@pytest.mark.parametrize(
    ("method", "part", "expected"),
    [
        ("nu_svm", "alpha", ("other-nu", 0.7)),
        ("nu_svr", "alpha", ("other-nu", 0.7)),
        ("one_class", "w", ("other-nu", 0.7)),
        ("svdd", "alpha", ("other-strength", 1 / (0.7 * len(X)))),
        ("svr", "alpha", ("other-epsilon", 0.35)),
    ],
)
def test_another_parameter_is_recovered(method, part, expected):
    solution = dfm.solve(cases.problem(method, rbf=False, nu=0.7))
    certificate = dfm.verify(cases.problem(method, rbf=False), **parts(solution, part))
    assert found(certificate) == [(expected[0], pytest.approx(expected[1], rel=1e-3))]


@pytest.mark.parametrize(
    ("method", "answer", "message"),
    [
        ("svr", {"rho": 1}, "pass w0=-rho"),
        ("svr", {"epsilon": 1}, "fixed tube"),
        ("nu_svm", {"radius": 1}, "radius is given"),
        ("one_class", {"rho": 1, "w0": 1}, "Both w0 and rho"),
        ("svdd", {"radius": [1, 2]}, "radius has shape"),
    ],
)
def test_a_part_that_the_problem_lacks(method, answer, message):
    with pytest.raises(dfm.InputError, match=message):
        dfm.verify(cases.problem(method), np.zeros(len(X)), **answer)


@pytest.mark.parametrize(("method", "name"), [("nu_svm", "rho"), ("nu_svr", "epsilon"), ("svdd", "radius")])
def test_a_wrong_answer_raises_nothing(method, name):
    problem = cases.problem(method, rbf=False)
    alpha = dfm.solve(problem).alpha
    assert found(dfm.verify(problem, alpha, **{name: np.nan})) == [("not-finite", None)]
    assert found(dfm.verify(problem, alpha, **{name: -1}))[0][0] == name
    assert found(dfm.verify(problem, 1e200 * alpha, **{name: 1e200}))


WEIGHTS = np.resize([1, 0, 2, 0.5, 1], len(X))


@pytest.mark.filterwarnings("ignore:class_weight has no effect")
@pytest.mark.parametrize(("library", "kernel"), [(svm, "rbf"), (estimators, "rbf"), (estimators, "linear")])
@pytest.mark.parametrize(
    ("name", "y", "options"),
    [
        ("NuSVC", np.digitize(Z, np.quantile(Z, [0.33, 0.66])), {"class_weight": {0: 1.5}}),
        ("NuSVR", Z, {"C": 3}),
        ("OneClassSVM", None, {}),
    ],
)
def test_audit(library, kernel, name, y, options):
    model = getattr(library, name)(nu=0.45, kernel=kernel, tol=1e-5, **options).fit(
        X, y, sample_weight=WEIGHTS
    )
    assert dfm.audit(model, X, y, WEIGHTS).verdict in PASSING
    assert found(dfm.audit(model.set_params(nu=0.2), X, y, WEIGHTS)) == [("other-nu", pytest.approx(0.45))]


def test_only_a_one_class_model_needs_no_y():
    with pytest.raises(dfm.InputError, match="y is missing"):
        dfm.audit(svm.NuSVR().fit(X, Z), X)


def test_a_fit_that_is_only_rounding_is_told_to_raise_nu():
    mixed = np.resize([1, -1], len(X))
    model = svm.NuSVC(nu=0.2, kernel="linear").fit(X, mixed)
    assert found(dfm.audit(model, X, mixed)) == [("nu-too-small", 0.2)]
    with pytest.warns(dfm.errors.DualformsWarning, match="w = 0"):
        ours = estimators.NuSVC(nu=0.2, kernel="linear").fit(X, mixed)
    assert dfm.audit(ours, X, mixed).verdict == "optimal"
