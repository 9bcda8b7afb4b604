"""Ill-conditioned problems, with each answer judged again in 60-digit decimals."""

import math
import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dualforms as dfm
from dualforms import kernels
from tests.core import oracle
from tests.problems import blobs, hard_grid

ROUTES = {
    "solve": dfm.solve,
    "dual": lambda p: dfm.dual(p).solve(),
    "primal": lambda p: dfm.primal(p).solve(),
}


def is_certified(route, problem):
    """Also holds the warning to the verdict, and the certificate to the truth."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        solution = route(problem)
    certified = solution.certificate.verdict == "optimal"
    assert [w.category for w in caught] == [dfm.NotCertifiedWarning] * (not certified), problem
    assert not oracle.faults(solution), problem
    return certified


@pytest.mark.parametrize(("route", "n"), [("solve", 60), ("dual", 20), ("primal", 20)])
def test_grid(route, n):
    outcomes = {name: is_certified(ROUTES[route], problem) for name, problem in hard_grid(n)}
    assert np.mean(list(outcomes.values())) >= 0.95, [name for name, good in outcomes.items() if not good]


@given(
    st.sampled_from([dfm.svm, dfm.ridge, dfm.logistic]),
    st.sampled_from([kernels.Linear(), kernels.Polynomial(3), kernels.RBF(1e-4), kernels.RBF(1)]),
    st.integers(-8, 8),
    st.sampled_from([1e-5, 1, 1e3]),
    st.sampled_from([0, 1e3]),
    st.booleans(),
    st.integers(0, 1000),
)
def test_no_certificate_lies(method, kernel, exponent, scale, shift, offset, seed):
    X, y = blobs(10, 2, seed)
    weights = np.random.default_rng(seed).choice([1e-4, 1, 1e3], 10)
    problem = method(X * scale + shift, y, kernel, 10.0**exponent, sample_weight=weights, offset=offset)
    is_certified(dfm.solve, problem)


@pytest.mark.parametrize("method", [dfm.svm, dfm.ridge, dfm.logistic])
def test_the_judge_catches_lies(method):
    solution = dfm.solve(method(*blobs(10), kernels.RBF()))

    def faults(**lie):
        return "".join(oracle.faults(replace(solution, certificate=replace(solution.certificate, **lie))))

    assert not faults()
    assert "falsely optimal" in faults(w0=solution.w0 + 0.05)
    assert "misses" in faults(dual=solution.objective * (1 + 1e-10), primal=math.inf)
    assert "misses" in faults(primal=solution.objective * (1 - 1e-10))
