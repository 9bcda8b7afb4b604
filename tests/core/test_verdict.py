"""A pass is true of the model, whatever else is in the objective. Every optimum here is known by hand."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import svm

import dualforms as dfm
from dualforms import estimators, kernels, losses
from dualforms.post.candidate import Candidate
from dualforms.post.certify import certify, judge

PASS = ("optimal", "inexact")
LINE = np.arange(9.0)[:, None]
SIX = np.array([[0.0], [1], [3], [4], [6], [5]])
SIX_LABELS = [-1, -1, 1, 1, 1, -1]


@pytest.fixture(autouse=True)
def no_diagnosis(monkeypatch):
    """A diagnosis changes no verdict, and would take most of the time."""
    monkeypatch.setattr("dualforms.verifying.verification.diagnosed", lambda *arguments: arguments[-1])


def with_outlier(size):
    """y = 3 x + 1 but for the middle row, which no robust fit follows."""
    y = 3 * LINE[:, 0] + 1
    y[4] = size
    return y


def own_evidence(problem, b, w=None, w0=None):
    """The verdict with no optimum to compare with, as a solver's own answer gets it."""
    if w is not None:
        w = np.array(w, dtype=float)
        w0 += problem.gram.shift(w)
    return certify(problem, Candidate(np.array(b, dtype=float), w, w0)).verdict


@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("size", [1e3, 1e9, -1e12])
def test_a_median_fit_ignores_an_outlier_and_so_does_its_verdict(size, penalty):
    problem = dfm.Problem(LINE, with_outlier(size), losses.Quantile(0.5), C=1, penalty=penalty)
    solution = dfm.solve(problem)
    assert [*solution.w, solution.w0] == pytest.approx([3, 1], abs=1e-7)
    assert dfm.verify(problem, w=[3], w0=1).verdict == "optimal"
    for w, w0 in [(-3, 25), (0, 13), (3, 2), (3.1, 0.6)]:
        assert dfm.verify(problem, w=[w], w0=w0).verdict == "suboptimal"


@pytest.mark.parametrize("loss", [losses.Huber(0.5), losses.EpsilonInsensitive(0.2), losses.Quantile(0.3)])
def test_moving_an_outlier_further_out_changes_no_verdict_and_no_share(loss):
    near, far = (dfm.Problem(LINE, with_outlier(size), loss, C=5) for size in (1e3, 1e12))
    best = dfm.solve(near)
    verdicts = set()
    for error in (0, 1e-9, 1e-4, 0.3):
        both = [dfm.verify(p, best.alpha, best.w0, best.w * (1 + error)) for p in (near, far)]
        assert both[0].verdict == both[1].verdict
        assert both[1].rows.gap[4] == 0
        verdicts.add(both[0].verdict)
    assert {"optimal", "suboptimal"} <= verdicts


def test_an_outlier_does_not_hide_a_fit_that_stopped_at_once():
    y = with_outlier(1e9)
    with pytest.warns(UserWarning, match="terminated early"):
        model = svm.SVR(kernel="linear", max_iter=1).fit(LINE, y)
    assert dfm.audit(model, LINE, y).verdict == "suboptimal"


@pytest.mark.parametrize("weight", [1, 1e4, 1e7, 1e11])
def test_heavier_contradictory_rows_change_no_verdict(weight):
    """The pair at 0 costs the same for any |w0| <= 1, so the other two decide: w = 1 and w0 = 0."""
    problem = dfm.svm([[0], [0], [1], [-1]], [1, -1, 1, -1], C=1, sample_weight=[weight, weight, 1, 1])
    assert dfm.solve(problem).w == pytest.approx([1])
    assert dfm.verify(problem, w=[1], w0=0).verdict == "optimal"
    assert dfm.verify(problem, w=[1.0001], w0=0).verdict == "inexact"
    assert dfm.verify(problem, w=[3], w0=0.9).verdict == "suboptimal"
    assert dfm.verify(problem, alpha=[weight, weight, 0.9, 0.9]).verdict == "suboptimal"
    assert dfm.verify(problem, alpha=[weight, weight, 0.9, 0.1]).verdict == "infeasible"


def test_contradictory_rows_at_a_large_C():
    problem = dfm.svm([[0], [0], [1], [-1]], [1, -1, 1, -1], C=1e7)
    assert dfm.verify(problem, w=[3], w0=0.9).verdict == "suboptimal"
    assert own_evidence(problem, [1e7, -1e7, 0, 0], [3], 0.9) == "suboptimal"


@pytest.mark.parametrize("scale", [1e-4, 1e-9])
def test_small_features_hide_neither_the_sign_nor_the_length_of_w(scale):
    """Every row is inside the margin, so alpha = 1 and w = sum y x."""
    problem = dfm.svm(SIX * scale, SIX_LABELS)
    assert dfm.verify(problem, w=[7 * scale], w0=-21 * scale**2).verdict == "optimal"
    for factor in (-1, 0, 2):
        wrong = dfm.verify(problem, w=[7 * factor * scale], w0=-21 * factor * scale**2)
        assert wrong.verdict == "suboptimal"
        assert not wrong.condition("stationarity").holds


def test_a_model_whose_whole_spread_is_within_a_solvers_tolerance():
    """The one positive row is at C = 1, and the nearest negative row balances it: w = 1e-3."""
    X = np.array([[0.0], [1], [2], [3], [4]]) * 1e-3
    problem = dfm.svm(X, [-1, -1, -1, -1, 1])
    assert dfm.verify(problem, alpha=[0, 0, 0, 1, 1]).verdict == "optimal"
    farthest = dfm.verify(problem, alpha=[1, 0, 0, 0, 1])  # w = 4e-3, and no margin is off by 2e-5
    assert farthest.verdict == "suboptimal"
    assert [c.name for c in farthest.conditions if not c.holds] == ["model"]
    assert own_evidence(problem, [-1, 0, 0, 0, 1]) == "undecided"


def test_a_small_weight_on_a_large_feature_is_not_lost_in_the_length_of_w():
    """The optimum is w = (1, 0). A second weight of 1e-6 costs 5e-13, and moves two rows by 2."""
    X = [[1, 0], [-1, 0], [5, 2e6], [-5, 2e6]]
    problem = dfm.svm(X, [1, -1, 1, -1], C=10)
    assert own_evidence(problem, [0.5, -0.5, 0, 0], [1, 0], 0.0) == "optimal"
    assert own_evidence(problem, [0.5, -0.5, 0, 0], [1, 1e-6], 0.0) == "undecided"
    assert dfm.verify(problem, w=[1, 1e-6], w0=0).verdict == "suboptimal"


@pytest.mark.parametrize("formula", [cp.abs, cp.square], ids=["kinked", "smooth"])
def test_a_constant_in_the_loss_changes_no_verdict(formula):
    def problem(constant):
        loss = losses.from_cvxpy(lambda y, f: formula(y - f) + constant)
        return dfm.Problem(LINE, with_outlier(13), loss, C=1)

    best = dfm.solve(problem(0))
    nudge = 1e-5 if formula is cp.abs else 3e-3  # for a relative gap of about 2e-5
    for each in map(problem, (0, 1e9, -best.objective / 9)):  # the last has an optimum of zero
        assert dfm.verify(each, best.alpha, best.w0, best.w).verdict == "optimal"
        assert dfm.verify(each, best.alpha, best.w0 + nudge, best.w).verdict == "inexact"
        assert dfm.verify(each, best.alpha, best.w0, -best.w).verdict == "suboptimal"
        assert dfm.verify(each, best.alpha, best.w0 + 1, best.w).verdict == "suboptimal"


def test_w_of_zero_passes_with_an_ordinary_solvers_noise():
    """The one positive row lies between the negative ones, so w = 0 and w0 = -1."""
    problem = dfm.svm([[-1], [0], [1]], [-1, 1, -1])
    assert dfm.verify(problem, alpha=[0.5, 1, 0.5]).verdict == "optimal"
    assert dfm.verify(problem, alpha=[0.5001, 1, 0.4999]).verdict == "inexact"
    assert dfm.verify(problem, alpha=[0.6, 1, 0.4]).verdict == "suboptimal"


@given(st.integers(-6, 6), st.integers(0, 9), st.integers(-8, 10), st.sampled_from(["alpha", "w", "both"]))
def test_the_true_optimum_in_floats_raises_no_alarm(scale, shift, strength, parts):
    X = (SIX + 10.0**shift) * 2.0 ** (3 * scale)
    problem = dfm.ridge(X, [1, 0, 2, 5, 3, 4], lam=2.0 ** (3 * strength))
    x = [Fraction(value) for value in X[:, 0]]
    y = [Fraction(value) for value in problem.y]
    centred = [each - sum(x) / 6 for each in x]
    lam = Fraction(problem.lam)
    w = sum(c * t for c, t in zip(centred, y, strict=True)) / (lam + sum(c * c for c in centred))
    w0 = (sum(y) - w * sum(x)) / 6
    alpha = [float((t - w * each - w0) / lam) for each, t in zip(x, y, strict=True)]
    answer = {"alpha": None if parts == "w" else alpha, "w": None if parts == "alpha" else [float(w)]}
    assert dfm.verify(problem, w0=float(w0), **answer).verdict not in ("suboptimal", "infeasible")


def test_a_note_says_when_the_multipliers_cannot_carry_the_model():
    rng = np.random.default_rng(0)
    t = rng.normal(size=40)
    y = t + 0.5 * rng.normal(size=40) > 0
    near, far = (
        estimators.SVC(kernel="poly", degree=3, gamma=1, coef0=1).fit(np.round(origin + 5 * t)[:, None], y)
        for origin in (0, 2000)
    )
    assert not near.certificate_.notes
    assert any("dual_coef_" in note and "decision_function" in note for note in far.certificate_.notes)


def test_no_fallback_is_tried_when_rounding_is_the_limit():
    """Two copies of a row disagree, so b is 1e13, and K b keeps only three digits."""
    X = [[0.0], [0.0], [1.0], [2.5]]
    with pytest.warns(dfm.NotCertifiedWarning):
        solution = dfm.solve(dfm.ridge(X, [0, 2, 1, 3], kernels.Function(kernels.RBF(1.0).matrix), lam=1e-13))
    assert solution.certificate.verdict == "undecided"
    assert "float64 has run out" in solution.certificate.notes[0]
    assert len(solution.attempts) == 1


def test_a_small_gap_does_not_excuse_a_broken_constraint():
    problem = dfm.svm([[0], [1]], [-1, 1], C=9)
    certificate = dfm.verify(problem, alpha=[2, 2 + 2e-8], w=[2], w0=-1)
    assert certificate.relative_gap < 1e-12
    assert certificate.verdict == "inexact"


@pytest.mark.parametrize("C", [np.inf, 1e9])
def test_a_stretch_is_charged_for(C):
    """Times 1 / (1 - 1e-4) this is the optimum, so only the charge keeps the gap open."""
    short = 1 - 1e-4
    certificate = dfm.verify(dfm.svm([[0], [1]], [-1, 1], C=C), alpha=[2, 2], w=[2 * short], w0=-short)
    assert certificate.relative_gap == pytest.approx(1e-4, rel=1e-2)
    assert certificate.distance >= 2e-4
    assert certificate.verdict == "inexact"


def test_only_a_certified_optimum_is_believed():
    problem = dfm.svm(np.arange(5.0)[:, None] * 1e-3, [-1, -1, -1, -1, 1])
    wrong = Candidate(np.array([-1.0, 0, 0, 0, 1]))
    assert certify(problem, wrong, optimum=lambda: judge(problem, wrong)).verdict == "undecided"


@pytest.mark.parametrize("loss", [losses.Logistic(), losses.SquaredHinge()], ids=str)
def test_a_far_row_that_magnifies_a_small_error_in_w(loss):
    """It has no loss, so the optimum is that of the other rows, and its f is 1e8 times w."""
    near = dfm.solve(dfm.Problem(SIX, SIX_LABELS, loss, C=1))
    problem = dfm.Problem([*SIX, [1e8]], [*SIX_LABELS, 1], loss, C=1)
    solution = dfm.solve(problem)
    assert solution.verdict == "optimal"
    assert solution.decision_function([[1e8]]) == pytest.approx(near.decision_function([[1e8]]), abs=1e-3)
    assert dfm.verify(problem, w=near.w * (1 + 1e-8), w0=near.w0).verdict == "inexact"


def test_a_constant_model_at_a_moderate_C():
    """Each point is in both classes, and more often in one, so f = 1 and w is what cancelling leaves."""
    X = np.tile([[0.1, 0.7], [1.3, -0.9], [-2.1, 0.3]], (3, 1))
    path = dfm.exact_path(dfm.svm(X, [1] * 6 + [-1] * 3, kernels.Polynomial(2)))
    assert path.C_max == np.inf
    assert path.at(30).decision_function(X) == pytest.approx(np.ones(9), abs=1e-10)


def test_an_exponential_loss_that_overflows_in_both_classes():
    problem = dfm.Problem(SIX, SIX_LABELS, losses.Exponential(), C=1)
    assert dfm.verify(problem, alpha=np.ones(6), w=[-1e4], w0=0).verdict not in PASS


def test_the_offset_of_a_constant_fit_is_the_exact_mean():
    y = [0.1, 0.2, 0.4, 1e7 + 0.3, -1e7]
    solution = dfm.solve(dfm.ridge(np.zeros((5, 1)), y, sample_weight=[1, 1, 1, 3, 3]))
    exact = sum(Fraction(target) * weight for target, weight in zip(y, [1, 1, 1, 3, 3], strict=True)) / 9
    assert solution.w0 == pytest.approx(float(exact), rel=1e-14, abs=0)


def test_a_stationary_point_of_an_indefinite_problem_is_no_optimum():
    """alpha = (1, 1) meets every condition with no gap, and alpha = (3, 0) has a greater dual."""
    K = np.array([[-1.0, -2], [-2, -1]])
    problem = dfm.svm(K, [1, -1], kernels.Precomputed(), C=3, offset=False)
    assert dfm.verify(problem, alpha=[1, 1]).verdict == "undecided"


def test_the_bound_on_the_distance_is_met_where_the_loss_is_linear():
    problem = dfm.svm([[1], [-1]], [1, -1], C=0.1, offset=False)  # both rows at their caps, and w = 0.2
    assert dfm.verify(problem, alpha=[0.1, 0.1], w=[0.5]).distance == pytest.approx(0.3)


def test_a_loss_that_only_rounding_makes_zero_is_in_the_upper_bound():
    """In floats w = 1/3 fits both rows. No real w does, and the optimum is at the exact third."""
    problem = dfm.Problem([[3], [1]], [1, 1 / 3], losses.EpsilonInsensitive(0), C=1e15, offset=False)
    optimum = Fraction(1, 18) + 10**15 * (Fraction(1, 3) - Fraction(1 / 3))
    assert Fraction(dfm.verify(problem, w=[1 / 3]).primal) >= optimum


def test_a_hard_margin_that_is_one_percent_short_is_infeasible():
    problem = dfm.svm([[1], [-1]], [1, -1], C=np.inf)
    assert dfm.verify(problem, alpha=[0.495, 0.495], w0=0).verdict == "infeasible"


def test_under_the_l1_penalty_no_feature_may_correlate_beyond_one():
    problem = dfm.svm([[1], [-1]], [1, -1], C=10, penalty="l1")  # w = 1, alpha = 1/2
    certificate = dfm.verify(problem, alpha=[0.6, 0.6], w=[1], w0=0)
    assert certificate.verdict == "infeasible"
    assert certificate.condition("feature bound").residual == pytest.approx(0.2)


@pytest.mark.parametrize(("stretch", "shift"), [(1.02, 0), (1, 0.05)], ids=["w", "w0"])
def test_under_a_heavy_penalty_a_closed_gap_does_not_pin_the_model(stretch, shift):
    """With x = -4 ... 4 and y = 3 x, w = 180 / (60 + lam) and w0 = 0. The spread of f is about 2 w."""
    x = LINE[:, 0] - 4
    problem = dfm.ridge(x[:, None], 3 * x, lam=1e6)
    w = 180 / (60 + 1e6)
    assert own_evidence(problem, (3 - w) * x / 1e6, [w], 0.0) == "optimal"
    b = (3 - stretch * w) * x / 1e6
    assert own_evidence(problem, b, [stretch * w], shift * w) != "optimal"
