"""High powers of raw columns, where K keeps nothing of the small features."""

import math

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

import dualforms as dfm
from dualforms import estimators, kernels, losses
from tests.problems import blobs

uncertified = pytest.mark.filterwarnings("ignore::dualforms.errors.NotCertifiedWarning")


def raw_columns(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4)) * [1, 3, 10, 0.2] + [5, 20, 60, 1]
    return X, 2 * X[:, 0] + np.sin(X[:, 1]) + rng.normal(size=n)


@uncertified
def test_a_degree_nine_svr_finds_the_interpolant():
    X, y = raw_columns(120, seed=2)
    model = estimators.SVR(kernel="poly", degree=9, gamma="auto", coef0=0.5, C=500).fit(X, y)
    assert np.abs(model.predict(X) - y).max() < 0.2  # the tube is 0.1, and a constant misses by 6


@pytest.mark.parametrize("loss", [losses.Hinge(), losses.SquaredHinge(), losses.Logistic()], ids=str)
def test_a_quartic_classifier_is_within_the_proved_bracket(loss):
    X, y = raw_columns(60, seed=0)
    solution = dfm.solve(dfm.Problem(X[:, :2], y > 10, loss, kernels.Polynomial(4), C=1))
    low, high = solution.prove().bracket
    assert solution.verdict == "optimal"
    assert high - low <= 1e-5 * high


@pytest.mark.parametrize("loss", [losses.Hinge(), losses.EpsilonInsensitive(0.2), losses.Huber()], ids=str)
@pytest.mark.parametrize("offset", [True, False])
def test_on_easy_data_it_agrees_with_the_other_solvers(loss, offset):
    X, y = blobs(30, 2)
    weights = np.arange(30) % 3
    problem = dfm.Problem(X, y, loss, kernels.Polynomial(2), C=2, offset=offset, sample_weight=weights)
    found = dfm.solve(problem, "orthogonal")
    assert found.verdict == "optimal"
    assert found.objective == pytest.approx(dfm.solve(problem, "CLARABEL").objective, rel=1e-8)


@uncertified
@pytest.mark.parametrize("seed", range(4))
def test_the_exponential_loss_far_from_the_origin_raises_nothing_foreign(seed):
    X = 42155 + np.random.default_rng(seed).normal(size=(7, 1))
    kernel = kernels.Linear() * kernels.Polynomial(3, 0.006, 1.0)
    solution = dfm.solve(dfm.Problem(X, [1, -1, -1, -1, -1, 1, -1], losses.Exponential(), kernel, C=0.45))
    assert np.isfinite(solution.decision_function(X)).all()
    assert solution.certificate.dual <= 2 * math.sqrt(2 * 5) * 0.45  # what the best constant costs


@uncertified
@pytest.mark.parametrize("start", [200, 2000, 20000])
def test_six_points_under_a_quintic_are_never_called_inseparable(start):
    """A quintic takes any values at six points."""
    problem = dfm.svm(start + np.arange(6.0)[:, None], [1, -1] * 3, kernels.Polynomial(5), C=math.inf)
    try:
        said = str(dfm.solve(problem).certificate)
    except dfm.NotSeparableError as error:
        said = str(error)
        assert "float64 cannot tell" in said
    assert "No hard margin exists" not in said


def test_seven_points_under_a_quintic_are_proved_inseparable():
    """The sixth difference of a quintic is zero, so the mix is the binomial coefficients."""
    problem = dfm.svm(np.arange(7.0)[:, None], [1, -1] * 3 + [1], kernels.Polynomial(5), C=math.inf)
    with pytest.raises(dfm.NotSeparableError, match="No hard margin exists") as caught:
        dfm.solve(problem)
    assert caught.value.witness.proved
    assert 32 * caught.value.witness.weights == pytest.approx([1, 6, 15, 20, 15, 6, 1])


def test_a_cubic_on_raw_breast_cancer_columns():
    X, y = load_breast_cancer(return_X_y=True)
    assert dfm.solve(dfm.svm(X[:, :4], y, kernels.Polynomial(3))).verdict == "optimal"
