"""The table over forms and solvers."""

import json
import math

import numpy as np
import pytest

import dualforms as dfm
from dualforms import kernels
from dualforms.convex import backends
from tests.core import oracle
from tests.problems import blobs

X, y = blobs(20)


@pytest.fixture(scope="module")
def table():
    return dfm.compare(dfm.svm(X, y, C=2), ["CLARABEL", "OSQP"])


def test_sizes(table):
    sizes = [("slack primal", 23, 40), ("hinge primal", 23, 20), ("dual", 20, 41)]
    expected = [(solver, *size) for size in sizes for solver in ("CLARABEL", "OSQP")]
    assert [(run.solver, run.form, run.variables, run.constraints) for run in table] == expected


def test_figures(table):
    optimum, best = float(oracle.bounds(table.best)[1]), table.best.decision_function(X)
    for run in table:
        assert run.verdict == "optimal"
        assert run.objective == pytest.approx(optimum, rel=1e-11)
        assert run.objective_as_written == pytest.approx(optimum, rel=1e-3)
        assert 0 <= run.gap < 1e-11
        assert run.support == np.count_nonzero(table.best.alpha)
        difference = np.abs(run.solution.decision_function(X) - best).max()
        assert run.max_difference == pytest.approx(difference, abs=1e-13)
        assert run.seconds > 0


def test_raw_gap_is_that_of_the_unpolished_answer(table):
    raw = dfm.dual(table.problem).solve("CLARABEL", polish=False)
    assert table[4].raw_gap == pytest.approx(raw.certificate.relative_gap)
    assert table[4].raw_gap > 100 * table[4].gap


def test_text_frame_and_json(table):
    assert f"{table[0].objective:.10g}" in str(table)
    assert table.to_dataframe()["objective"].tolist() == [run.objective for run in table]
    assert json.loads(json.dumps(table.to_dict(), allow_nan=False))["rows"][5]["solver"] == "OSQP"


def test_dual_as_written_is_in_its_own_units():
    primal, dual = dfm.compare(dfm.ridge(X, y, kernels.RBF(), lam=0.01), "CLARABEL")
    assert dual.objective == pytest.approx(primal.objective)
    assert dual.objective_as_written == pytest.approx(100 * primal.objective_as_written)


def test_solver_that_cannot_take_the_form_is_a_row():
    table = dfm.compare(dfm.logistic(X, y))
    assert {run.verdict for run in table if run.solver == "OSQP"} == {"unsupported"}
    assert {run.verdict for run in table if run.solver != "OSQP"} == {"optimal"}
    assert "OSQP cannot take" in str(table)


def test_failing_solver_is_a_row(monkeypatch):
    def fail(*_):
        raise dfm.SolverError("failed: out of order")

    monkeypatch.setattr(backends, "run", fail)
    table = dfm.compare(dfm.ridge(X, y), ["CLARABEL"])
    assert [(run.verdict, run.objective) for run in table] == [("failed", None)] * 2
    assert table.best is None
    assert "out of order" in str(table)


def test_inseparable_data_raises():
    with pytest.raises(dfm.NotSeparableError):
        dfm.compare(dfm.svm([[0], [1], [2]], [0, 1, 0], C=math.inf))
