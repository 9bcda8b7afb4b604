"""Small inputs on which other tools go wrong, against their known answers, by every route."""

import contextlib

import numpy as np
import pytest

import dualforms as dfm
from tests.problems import CASES, case_problem, real

ROUTES = {
    "primal": lambda problem: dfm.primal(problem).solve(),
    "dual": lambda problem: dfm.dual(problem).solve(),
    "solve": dfm.solve,
}
SOLVABLE = [name for name, case in CASES.items() if "optimum" in case["expect"]]


def solved(name, route):
    indefinite = CASES[name]["kernel"]["name"] == "sigmoid"
    with (
        pytest.warns(dfm.IndefiniteKernelWarning, match="-0.931") if indefinite else contextlib.nullcontext()
    ):
        return ROUTES[route](case_problem(name))


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", SOLVABLE)
def test_known_answer(name, route):
    solution, expect = solved(name, route), CASES[name]["expect"]
    certificate, optimum = solution.certificate, real(expect["optimum"])
    assert certificate.verdict == "optimal"
    assert (certificate.dual, certificate.primal) == pytest.approx((optimum, optimum), rel=1e-9, abs=0)
    if isinstance(expect["optimum"], str):
        assert certificate.dual <= optimum <= certificate.primal
    interval = real(expect["w0_interval"])
    assert solution.w0_interval == pytest.approx(interval, rel=1e-9, abs=1e-9)
    assert solution.w0 == pytest.approx(interval.mean(), rel=1e-9, abs=1e-9)
    if "w" in expect:
        assert solution.w == pytest.approx(real(expect["w"]), rel=1e-9, abs=1e-13)
    if "alpha" in expect:
        assert solution.alpha == pytest.approx(real(expect["alpha"]), rel=1e-8, abs=0)
        assert solution.support.tolist() == np.flatnonzero(real(expect["alpha"])).tolist()
        assert solution.alpha_unique
    assert solution.decision_function(CASES[name]["X"]) == pytest.approx(certificate.rows.f, abs=1e-8)


@pytest.mark.parametrize("route", ROUTES)
def test_any_mix_of_vertices_is_reported_as_not_unique(route):
    solution = solved("alpha_not_unique", route)
    first, second = real(CASES["alpha_not_unique"]["expect"]["alpha_vertices"])
    share = 2 * solution.alpha[1]
    assert solution.alpha == pytest.approx(share * first + (1 - share) * second, abs=1e-12)
    assert not solution.alpha_unique
    assert "not unique" in str(solution)


@pytest.mark.parametrize("route", ROUTES)
def test_inseparable_case_gives_its_witness(route):
    with pytest.raises(dfm.NotSeparableError) as caught:
        solved("hard_margin_not_separable", route)
    assert caught.value.witness.point == pytest.approx([1])
    assert caught.value.witness.weights == pytest.approx([2 / 3, 1, 1 / 3])


@pytest.mark.parametrize("route", ROUTES)
def test_row_on_the_margin_need_not_be_a_support_vector(route):
    assert solved("on_margin_alpha_zero", route).roles.tolist() == ["margin", "margin", "margin", "outside"]


def test_a_broken_bound_is_not_also_blamed_on_w():
    certificate = dfm.verify(case_problem("no_free_sv"), alpha=[0.05] * 4)
    assert not certificate.condition("dual feasibility").holds
    assert certificate.condition("stationarity").holds


def test_a_rounded_w0_far_from_the_origin_is_noted():
    X, y = np.array([[0.0], [0.3], [1.1], [2]]), [0, 0, 1, 1]
    assert not dfm.solve(dfm.svm(X + 1e4, y, C=100)).certificate.notes
    assert "w0 is rounded" in dfm.solve(dfm.svm(X + 1e12, y, C=100)).certificate.notes[0]
