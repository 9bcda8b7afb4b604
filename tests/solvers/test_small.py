"""The solver of one compiled call, and the short cuts that large problems take."""

import numpy as np
import pytest
from scipy.sparse import csr_array

import dualforms as dfm
from dualforms import kernels, losses
from dualforms._core import jit, routing
from dualforms.problem.grouped import Grouped
from dualforms.solvers import proximal, small, smo

rng = np.random.default_rng(0)
X = rng.normal(size=(90, 3))
X[5] = X[6]
t = X[:, 0] + np.sin(X[:, 1]) + rng.normal(size=90) / 2
RBF = kernels.RBF(0.4)
PROBLEMS = {
    "svm": dfm.svm(X, t > 0, RBF, C=10),
    "low rank": dfm.svm(X, t > 0, C=100),
    "tube, no offset": dfm.Problem(X, t, losses.EpsilonInsensitive(0.2), RBF, C=3, offset=False),
    "curved": dfm.Problem(X, t, losses.Huber(0.3), RBF, C=3),
    "two groups": dfm.nu_svm(X, t > 0, RBF, nu=0.5),
    "a total": dfm.one_class(X, RBF, nu=0.3),
}


def solved(problem, whole):
    grouped = Grouped(problem)
    K = problem.gram.block()
    b = grouped.variables(np.zeros(90))
    return small.solved(grouped.dual, b, K @ b, K if whole else K.__getitem__, lambda: False)


@pytest.mark.parametrize("name", PROBLEMS)
def test_one_call_finds_the_optimum_with_the_same_bits_however_it_runs(name, monkeypatch):
    problem = PROBLEMS[name]
    monkeypatch.setattr(jit, "interprets", lambda small: False)
    b, g, optimal = solved(problem, whole=True)
    assert optimal
    np.testing.assert_allclose(g, problem.gram.block() @ b, atol=1e-9)
    certificate = dfm.verify(problem, alpha=problem.signs * b)
    assert certificate.verdict == "optimal"
    assert certificate.relative_gap < 1e-9
    np.testing.assert_allclose(solved(problem, whole=False)[1], g, atol=1e-9)
    monkeypatch.setattr(jit, "interprets", lambda small: True)
    np.testing.assert_array_equal(solved(problem, whole=True)[0], b)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    ("loss", "C", "offset"),
    [(losses.Hinge(), 0.05, True), (losses.Hinge(), 30, False), (losses.EpsilonInsensitive(0.3), 1, True)],
)
def test_leaving_out_rows_far_from_a_kink_changes_no_optimum(loss, C, offset, sparse, monkeypatch):
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(600, 6)) * (rng.random((600, 6)) < [1, 1, 0.5, 0.5, 0.1, 0.01])
    y = rows.sum(axis=1) + rng.normal(size=600) + 0.5
    y = np.sign(y) if loss.classifier else y
    weights = rng.integers(0, 3, 600)
    problem = dfm.Problem(
        csr_array(rows) if sparse else rows, y, loss, C=C, sample_weight=weights, offset=offset
    )
    wanted = dfm.solve(problem, "smo")
    monkeypatch.setattr(routing, "SCREENED_ROWS", 200)
    monkeypatch.setattr(proximal, "LEAST_KEPT", 12)
    screen, sizes = proximal.Screened, []
    monkeypatch.setattr(proximal, "Screened", lambda *args: sizes.append(len(args[3])) or screen(*args))
    found = dfm.solve(problem, "proximal")
    assert 0 < min(sizes) < 240
    assert (found.verdict, found.route.settings) == ("optimal", "exact finish")
    np.testing.assert_allclose(found.w, wanted.w, atol=1e-9)


def test_single_precision_steers_smo_and_leaves_no_trace_in_the_answer(monkeypatch):
    rows = np.random.default_rng(2).normal(size=(1600, 4))
    problem = dfm.svm(rows, rows[:, 0] * rows[:, 1] + rows[:, 2] > 0, RBF, C=3)
    v, some = rows[:70, 3], np.arange(70)
    rough = problem.gram.rough_product(1e-3)
    np.testing.assert_allclose(rough(v, some + 9, some), RBF(rows[9:79], rows[:70]) @ v, atol=2e-5)
    found = dfm.solve(problem)
    monkeypatch.setattr(smo, "ROUGH_ERROR", 0)
    assert found.route.settings == "exact finish"
    np.testing.assert_allclose(found.certificate.rows.f, dfm.solve(problem).certificate.rows.f, atol=1e-9)
