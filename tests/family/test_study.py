"""A slice of benchmarks/verdict_family.py, and that its measure can be believed."""

import importlib
from dataclasses import replace

import numpy as np
import pytest

import dualforms as dfm
from dualforms.polish.active_set import ROUNDS, finish
from dualforms.problem.box import BoxDual
from tests.support import ROOT


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return lambda name="": importlib.import_module(f"verdict_family{name}")


def test_no_verdict_or_bracket_is_false(benchmark):
    trials = [benchmark().trial(seed) for seed in range(1, 11)]
    assert not {trial.seed: trial.failures for trial in trials if trial.failures}
    assert all(trial.answers for trial in trials)


def test_distance_is_to_the_nearest_of_many_margins(benchmark):
    """Here w = 1/2. The lower margin may be anywhere from x = 0 to 1, and the upper from 3 to 4."""
    X = np.array([[0.0], [1], [3], [4]])
    case = benchmark("_problems").FamilyCase(
        X, np.array([-1.0, -1, 1, 1]), np.ones(4), "Hinge", method="nu_svm"
    )
    oracle = benchmark("_oracle")
    truth = oracle.settle(case, case.problem(), np.zeros(4))

    def passes(w, w0, rho):
        return oracle.distance(truth, X[:, 0] * w + w0, rho) <= 1

    assert all(passes(0.5, w0, rho) for w0, rho in [(-1, 0.5), (-1, 1), (-0.75, 0.75)])
    assert not any(passes(*model) for model in [(0.5, -1, 0.48), (0.5, -0.9, 1), (0.51, -1, 0.75)])


@pytest.mark.parametrize(
    ("lie", "failure"),
    [
        ({"verdict": dfm.Verdict.OPTIMAL}, "optimal, but f is wrong"),
        ({"verdict": dfm.Verdict.SUBOPTIMAL}, "false alarm"),
        ({"primal": -1e9}, "bracket excludes the optimum"),
    ],
)
def test_the_study_catches_a_lying_certificate(benchmark, monkeypatch, lie, failure):
    honest = dfm.verify

    def lying(problem, **answer):
        return replace(honest(problem, **answer), **lie)

    lying.__module__ = honest.__module__
    monkeypatch.setattr(dfm, "verify", lying)
    assert failure in dict(benchmark().trial(3).failures)


def test_a_polish_that_cannot_move_gives_up(benchmark):
    """A contradictory pair outweighs every step, so that each round is the one before."""
    stated = benchmark("_problems").draw(1145).problem()
    rounds = []
    finish(stated.gram, BoxDual.of(stated), np.zeros(stated.n), stop=lambda: bool(rounds.append(None)))
    assert 0 < len(rounds) < ROUNDS
