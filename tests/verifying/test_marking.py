"""A rounded answer passes exactly when an optimum rounds to it, and feedback blames only what was given."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import brentq

import dualforms as dfm
from dualforms import kernels, losses
from dualforms.solving import solve_quietly
from tests.verifying.rounding_oracle import METHODS, alpha_distance, offsets_distance, small_problem

FOUR = dfm.svm([[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1], C=10)  # alpha = (1/2, 1/2, 1, 0)
SIX = dfm.svm([[0], [1], [3], [4], [6], [5]], [-1, -1, 1, 1, 1, -1])  # w = 2/3, w0 = -5/3
PAIR = dfm.svm([[0], [4]], [-1, 1])  # alpha = 1/8
TWINS = dfm.svm([[0], [0], [2], [2]], [-1, -1, 1, 1])  # each class shares 1/2


def verdict(problem, decimals=2, **answer):
    return dfm.verify(problem, decimals=decimals, **answer).verdict


def passes(problem, decimals=2, **answer):
    found = verdict(problem, decimals, **answer)
    assert found in ("optimal", "suboptimal", "infeasible")
    return found == "optimal"


def said(problem, **answer):
    return [str(finding) for finding in dfm.verify(problem, **answer).diagnosis]


def test_exact_multipliers_pass_once_rounded_on_100_problems():
    for seed in range(100):
        problem = small_problem(METHODS[seed % 7], seed)
        alpha = [round(a, 2) for a in solve_quietly(problem).exact().alpha]
        assert passes(problem, alpha=alpha), seed


@pytest.mark.parametrize("kernel", [None, kernels.RBF(0.5)], ids=["rational", "RBF"])
@pytest.mark.parametrize("method", METHODS)
def test_a_last_digit_passes_only_within_the_optimal_set(method, kernel):
    seed = METHODS.index(method)
    rng = np.random.default_rng(seed)
    solution = solve_quietly(problem := small_problem(method, seed, kernel))
    width = problem.offsets.width
    for moved in (0, 1, 2):
        alpha = np.round(solution.alpha, 2)
        alpha[rng.choice(problem.n, moved, replace=False)] += [0.01, -0.01][:moved]
        trials = [({"alpha": alpha}, alpha_distance(solution, alpha))]
        if not problem.ball:
            own = {width.name: round(getattr(solution, width.name), 2) + 0.01 * (moved == 2)} if width else {}
            w0 = round(solution.w0, 2) + 0.01 * moved
            trials.append(({"w0": w0, **own}, offsets_distance(solution, w0, sum(own.values()))))
        for answer, distance in trials:
            if abs(distance - 0.005) > 1e-7:  # the oracle cannot see a tie
                assert passes(problem, **answer) == (distance < 0.005), answer


def test_every_answer_on_a_grid_against_the_optimal_set_by_hand():
    for first, second in itertools.product(range(-1, 7), repeat=2):
        # Some a in [0, 1/2] is within 1/20 of first / 10, with 1/2 - a within 1/20 of second / 10.
        right = abs(first + second - 5) <= 1 and 0 <= first <= 5 and 0 <= second <= 5
        if abs(first + second - 5) <= 2:
            assert passes(TWINS, 1, alpha=[first / 10, second / 10, 0.5, 0]) == right


def test_a_tie_may_go_either_way():
    assert [passes(PAIR, alpha=[a, a]) for a in (0.11, 0.12, 0.125, 0.13, 0.14)] == [0, 1, 1, 1, 0]
    assert passes(PAIR, alpha=[0.12, 0.13])
    near = dfm.svm([[0], [4.000001]], [-1, 1])
    assert [passes(near, alpha=[a, a]) for a in (0.12, 0.13)] == [1, 0]


def test_ties_in_weights_radii_and_other_losses_are_exact_too():
    lasso = dfm.ridge([[1], [0]], [1.125, 0], lam=1, offset=False, penalty="l1")
    huber = dfm.Problem([[1]], [9], losses.Huber(), lam=8, offset=False)
    square = dfm.ridge([[1]], [0.25], kernels.Polynomial(2, coef0=0), lam=1, offset=False)
    for problem in (lasso, huber, square):
        assert [passes(problem, w=[w]) for w in (0.11, 0.12, 0.13, 0.14)] == [0, 1, 1, 0]
    ball = dfm.svdd([[0], [0.25]], C=np.inf)
    assert [passes(ball, radius=r) for r in (0.11, 0.12, 0.13, 0.14, -0.12)] == [0, 1, 1, 0, 0]


def test_further_decimals_are_rounded_first():
    assert passes(SIX, w=[Fraction(2, 3)], w0=-1.6667)
    assert not passes(SIX, w=[0.6649])


def test_one_optimum_must_explain_all_the_numbers():
    assert passes(TWINS, alpha=[0.1, 0.4, 0.5, 0])
    assert passes(TWINS, alpha=[0.4, 0.1, 0.5, 0])
    assert "no one suits all" in said(TWINS, alpha=[0.24, 0.24, 0.5, 0], decimals=2)[-1]
    nu = dfm.nu_svm([[-3], [-1], [1], [3]], [-1, -1, 1, 1], nu=0.5)  # rho -+ w0 are each from 1/2 to 3/2
    assert passes(nu, rho=1, w0=0.5)
    assert passes(nu, rho=1.5, w0=0)
    assert not passes(nu, rho=1.5, w0=0.5)
    lasso = dfm.ridge([[1, 1], [-1, -1]], [3, -3], lam=2, penalty="l1")  # w >= 0, with a sum of 2
    assert passes(lasso, w=[0.33, 1.67], w0=0, alpha=[0.5, -0.5])
    assert not passes(lasso, w=[1.5, 1.5])
    assert not passes(lasso, w=[2.01, -0.01])


def test_any_offset_of_an_interval_and_any_expansion_pass():
    flat = PAIR.replace(C=0.05)  # w = 1/5, and w0 is from -1 to 1/5
    assert [passes(flat, w=[0.2], w0=w0) for w0 in (-1.01, -1, -0.37, 0.2, 0.21)] == [0, 1, 1, 1, 0]
    assert passes(PAIR, coef=[7, 0.13])
    assert not passes(PAIR, coef=[7, 0.14])
    assert passes(SIX, support_vectors=[[5], [1], [3], [4]], dual_coef=[-1, -0.89, 1, 0.89])


def test_irrational_optima_against_closed_forms():
    rbf = dfm.svm([[0], [1]], [-1, 1], kernels.RBF(1), C=10)
    w = brentq(lambda w: w - 2 / (1 + math.exp(w)), 0, 2, xtol=1e-15)
    logistic = dfm.logistic([[-1], [1]], [-1, 1])
    for decimals in (1, 4, 8):
        for step in (-1, 0, 1):
            a, weight = (round(x, decimals) + step / 10**decimals for x in (1 / (1 - math.exp(-1)), w))
            assert passes(rbf, decimals, alpha=[a, a], w0=0) == (step == 0)
            assert passes(logistic, decimals, w=[weight]) == (step == 0)


def test_what_floats_cannot_settle_is_undecided():
    C = 1 / 8
    assert passes(dfm.svm([[0], [1]], [-1, 1], kernels.RBF(1), C=C), alpha=[0.12, 0.13])  # held at C
    tie = dfm.svm([[0], [1]], [-1, 1], kernels.RBF(math.log(5)), C=10)  # alpha is 5/4, to rounding
    assert {verdict(tie, 1, alpha=[a, a]) for a in (1.2, 1.3)} == {"undecided"}
    assert verdict(tie, 1, alpha=[1.4, 1.4]) == "suboptimal"
    indefinite = dfm.svm([[0, 1], [1, 0]], [-1, 1], kernels.Precomputed())
    assert verdict(indefinite, alpha=[1, 1]) == "undecided"


def test_a_pass_certifies_the_optimum_and_says_so():
    certificate = dfm.verify(SIX, [0, 0.89, 1, 0.89, 0, 1], w0=-1.67, decimals=2)
    assert certificate.rows.alpha == pytest.approx([0, 8 / 9, 1, 8 / 9, 0, 1], abs=1e-15)
    assert certificate.w0 == pytest.approx(-5 / 3)
    assert certificate.relative_gap < 1e-12
    assert "an optimum that rounds to the answer" in certificate.notes[0]
    assert certificate.condition("rounding").holds


def test_a_miss_fails_where_a_solver_would_be_forgiven():
    assert dfm.verify(SIX, w=[0.6666668]).verdict == "optimal"
    certificate = dfm.verify(SIX, w=[0.6666668], decimals=7)
    assert certificate.verdict == "suboptimal"
    assert not certificate.condition("rounding").holds
    assert "w[0] is 0.66666667" in str(certificate.diagnosis[0])
    assert certificate.bracket[0] <= 32 / 9 <= certificate.bracket[1]
    assert certificate.to_dict()["diagnosis"][0]["cause"] == "rounding"


@pytest.mark.parametrize("decimals", [None, 2])
def test_feedback_has_the_broken_condition_and_its_numbers(decimals):
    def text(problem, **answer):
        return str(dfm.verify(problem, decimals=decimals, **answer))

    small = [0.25, 0.25, 0.5, 0]
    assert "row 0: y f = 0.5 < 1, so alpha must be C = 10, not 0.25." in text(FOUR, alpha=small, w0=-0.5)
    assert "row 3: alpha must be at least 0, not -1." in text(FOUR, alpha=[0.5, 0.5, 2, -1])
    assert "The sum of y_i alpha_i must be 0, not 2." in text(FOUR, alpha=[0.5, 0.5, 1, 2])
    assert "row 1: y f = 0 < 1, which C = inf" in text(FOUR.replace(C=np.inf), w=[1, -0.5], w0=-1)
    tube = dfm.svr([[0], [1], [2]], [0, 1, 4], C=2, epsilon=0.5)
    assert "row 2: y - f = 3 > epsilon = 0.5, so alpha must be C = 2" in text(
        tube, alpha=[0, -0.5, 0.5], w0=0
    )
    ball = dfm.svdd([[0], [2], [5]], C=0.75)
    assert "16 > R^2 = 1, so alpha must be C = 0.75, not 0." in text(ball, alpha=[0.5, 0.5, 0], radius=1)


@pytest.mark.parametrize("decimals", [None, 2])
def test_feedback_blames_nothing_that_was_filled_in(decimals):
    by_alpha = str(dfm.verify(FOUR, alpha=[0.25, 0.5, 0.75, 0], decimals=decimals))
    assert "No w0 suits both of two rows: row 0, with alpha = 0.25, needs it to be -1, and row 2" in by_alpha
    by_w = str(dfm.verify(FOUR, w=[1, 0], decimals=decimals))
    assert "alpha" not in by_w
    for text in (by_alpha, by_w):
        assert not [word for word in ("iteration", "solver", "worst rows", "slackness") if word in text]


def test_rounding_itself_is_never_blamed():
    star = dfm.svdd(np.eye(3), C=np.inf)
    certificate = dfm.verify(star, [0.33] * 3, radius=0.83, decimals=2)  # R is 0.816
    assert certificate.verdict == "suboptimal"
    assert "equality" not in [finding.cause for finding in certificate.diagnosis]


@pytest.mark.parametrize("decimals", [None, 2])
@pytest.mark.parametrize(
    ("problem", "w", "w0"),
    [
        (FOUR, [1, -1], -1),
        (FOUR.replace(C=np.inf), [1, -1], -1),
        (SIX, [2 / 3], -5 / 3),
        (PAIR.replace(C=0.05), [0.2], -0.4),
    ],
)
def test_twice_the_right_line_is_told_to_divide_by_two(problem, w, w0, decimals):
    w, w0 = (2 * np.array(x) if decimals is None else np.round(2 * np.array(x), 2) for x in (w, w0))
    assert said(problem, w=w, decimals=decimals)[0].endswith("Divide w by 2.")
    assert said(problem, w=w, w0=w0, decimals=decimals)[0].endswith(
        ("Divide w and w0 by 2.", "Divide w by 2.")
    )


def test_conventions_are_found_in_rounded_numbers():
    def cause(**answer):
        return dfm.verify(SIX, decimals=2, **answer).diagnosis[0].cause

    assert cause(alpha=[0, -0.89, 1, 0.89, 0, -1]) == "alpha-times-y"
    assert cause(w=[0.67], w0=1.67) == "w0-sign"
    assert cause(w=[0.5], w0=-1) == "penalised-offset"
    assert cause(w=[np.nan]) == "not-finite"


@pytest.mark.parametrize("decimals", [-1, 1.5, 16, "2", True, np.nan])
def test_bad_decimals_are_refused(decimals):
    with pytest.raises(dfm.InputError, match="decimals"):
        dfm.verify(PAIR, w=[0.5], decimals=decimals)


def test_a_large_problem_is_refused():
    with pytest.raises(dfm.InputError, match="up to 500 rows"):
        dfm.verify(dfm.ridge(np.ones((501, 1)), np.ones(501)), w=[0], decimals=2)


def test_a_very_long_w_is_not_marked_as_if_by_hand():
    problem = dfm.svdd(np.eye(3, 2000))
    w = np.eye(1, 2000)[0]
    assert dfm.verify(problem, w=w).verdict == "suboptimal"
    with pytest.raises(dfm.InputError, match="up to 1,000 features"):
        dfm.verify(problem, w=w, decimals=2)
