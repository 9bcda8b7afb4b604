"""Answers that others have published on public data."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_svmlight_file

import dualforms as dfm
from dualforms import kernels
from tests.support import data_file


@pytest.mark.parametrize("solver", ["CLARABEL", "OSQP", "ECOS"])
@pytest.mark.parametrize("form", [dfm.primal, dfm.dual])
def test_heart_scale_as_in_the_libsvm_faq(form, solver):
    if solver == "ECOS":
        pytest.importorskip("ecos")
    X, y = load_svmlight_file(data_file("heart_scale"))
    solution = form(dfm.svm(X, y, kernels.RBF(1 / 13), C=1)).solve(solver)
    assert (solution.solver, solution.certificate.verdict) == (solver, "optimal")
    assert solution.objective == pytest.approx(100.877286, rel=1e-6)
    assert solution.w0 == pytest.approx(-0.424632, abs=2e-3)
    assert (len(solution.support), (solution.alpha == 1).sum()) == (132, 107)
    assert (solution.predict(X) == y).sum() == 234


@pytest.mark.parametrize(
    ("kernel", "C", "free", "bound"), [(kernels.RBF(0.05), 1, 106, 585), (kernels.Linear(), 0.05, 42, 633)]
)
def test_a1a_as_in_platts_tables(kernel, C, free, bound):
    solution = dfm.solve(dfm.svm(*load_svmlight_file(data_file("a1a")), kernel, C=C))
    at_bound = (solution.alpha == C).sum()
    assert solution.certificate.verdict == "optimal"
    # Platt stopped at 1e-3, and rows repeat, so the counts are not exact.
    assert (len(solution.support) - at_bound, at_bound) == pytest.approx((free, bound), abs=5)


# Whether so small a lam can be certified is another matter: these are NIST's coefficients.
@pytest.mark.filterwarnings("ignore::dualforms.NotCertifiedWarning")
@pytest.mark.parametrize("route", [dfm.solve, lambda p: dfm.primal(p).solve(), lambda p: dfm.dual(p).solve()])
def test_longley_as_certified_by_nist(route):
    frame = pd.read_csv(data_file("longley.csv"))
    solution = route(dfm.ridge(frame.drop(columns=["Obs", "TOTEMP"]), frame["TOTEMP"], lam=1e-12))
    w = [15.0618722713733, -0.0358191792925910, -2.02022980381683]
    w += [-1.03322686717359, -0.0511041056535807, 1829.15146461355]
    assert solution.w == pytest.approx(np.array(w), rel=1e-9)
    assert solution.w0 == pytest.approx(-3482258.63459582, rel=1e-9)
