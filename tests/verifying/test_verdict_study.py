"""A slice of benchmarks/verdict_study.py, and that its oracle and its measure can be believed."""

import importlib
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import dualforms as dfm
from tests.support import ROOT


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return lambda name: importlib.import_module(f"verdict_{name}")


@pytest.mark.parametrize("first", range(0, 60, 10))
def test_no_verdict_or_bracket_is_false(benchmark, first):
    trials = [benchmark("study").trial(seed) for seed in range(first, first + 10)]
    assert not {trial.seed: trial.failures for trial in trials if trial.failures}
    assert all(trial.answers for trial in trials)


def test_none_is_false_under_l1_or_the_elastic_net(benchmark):
    trials = [benchmark("study").trial(seed, selecting=True) for seed in range(1, 13)]
    assert not {trial.seed: trial.failures for trial in trials if trial.failures}
    assert all(trial.answers for trial in trials)
    assert {"l1", "elastic net"} <= {family for trial in trials for family in trial.families}


RARE = {
    "an exponential loss overflows in both classes": 263,
    "heavy rows cancel in the offset": 815,
    "a derived offset passes rounding on": 891,
    "a far row follows a residual that the free rows hide": 1503,
    "Newton in orthonormal coordinates loses the near rows": 1517,
    "one far row holds all the others nearly level": 2259,
    "the features are rounded before they are centred": 4413,
    "w moves no f by its last digit": 5780,
    "heavy rows hide an imbalance": 5982,
}


@pytest.mark.parametrize("seed", RARE.values(), ids=RARE)
def test_rare_problems(benchmark, seed):
    trial = benchmark("study").trial(seed)
    assert trial.answers
    assert not trial.failures


def test_the_oracle_finds_a_known_optimum(benchmark):
    X = np.array([[0.0], [1], [3], [4], [6], [5]])
    case = benchmark("problems").Case(X, np.array([-1.0, -1, 1, 1, 1, -1]), np.ones(6), "Hinge", C=1.0)
    truth = benchmark("oracle").settle(case)
    assert truth.lower < Fraction(32, 9) < truth.upper < truth.lower + Fraction(1, 10**35)
    assert [*truth.coefficients, truth.w0] == pytest.approx([2 / 3, -5 / 3], rel=1e-15)


def test_distance_is_to_the_nearest_of_many_optima(benchmark):
    """Here w = 0.2, and every w0 from -1 to 0.6 is optimal."""
    case = benchmark("problems").Case(np.array([[0.0], [2]]), np.array([-1.0, 1]), np.ones(2), "Hinge", C=0.1)
    truth = benchmark("oracle").settle(case)

    def passes(w, w0):
        return benchmark("distance").distance(case, truth, case.X[:, 0] * w + w0) <= 1

    assert all(passes(0.2, w0) for w0 in (-1, 0, 0.6))
    assert not passes(0.2, 0.62)
    assert not passes(0.21, 0)


@pytest.mark.parametrize(
    ("lie", "failure"),
    [
        ({"verdict": dfm.Verdict.OPTIMAL}, "optimal, but f is wrong"),
        ({"verdict": dfm.Verdict.SUBOPTIMAL}, "false alarm"),
        ({"primal": -1.0}, "bracket excludes the optimum"),
    ],
)
def test_the_study_catches_a_lying_certificate(benchmark, monkeypatch, lie, failure):
    honest = dfm.verify

    def lying(problem, **answer):
        return replace(honest(problem, **answer), **lie)

    lying.__module__ = honest.__module__
    monkeypatch.setattr(dfm, "verify", lying)
    assert failure in dict(benchmark("study").trial(1).failures)
