"""A point and multipliers that are passed in, and what the report says beyond its verdict."""

import json
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest

import dualforms as dfm


@pytest.fixture
def workshop():
    x = cp.Variable(2, name="x")
    limits = {
        "wood": x[0] <= 4,
        "paint": 2 * x[1] <= 12,
        "labour": 3 * x[0] + 2 * x[1] <= 18,
        "signs": x >= 0,
    }
    return cp.Problem(cp.Maximize(3 * x[0] + 5 * x[1]), list(limits.values())), limits, x


def test_multipliers_are_found_and_priced(workshop):
    problem, limits, x = workshop
    report = dfm.kkt(problem, limits, at={x: [2, 6]})
    assert (report.verdict, report.unique, report.direction) == ("optimal", True, None)
    assert [report.constraints[name].price for name in ("wood", "paint", "labour")] == pytest.approx(
        [0, 1.5, 1]
    )
    assert "paint: each unit that it is loosened raises the maximum by 1.5" in str(report)
    assert x.value is None
    assert limits["wood"].dual_value is None
    assert json.loads(json.dumps(report.to_dict()))["bracket"] == pytest.approx([36, 36])


@pytest.mark.parametrize(("sense", "price"), [(cp.Minimize, 6), (lambda f: cp.Maximize(-f), -6)])
def test_an_equalitys_price_is_the_optimums_slope(sense, price):
    x = cp.Variable()
    report = dfm.kkt(cp.Problem(sense(x**2), [x == 3]), at={x: 3})
    assert report.constraints["constraint 0"].price == pytest.approx(price)


def test_a_direction_improves_a_point_that_is_not_the_best(workshop):
    problem, limits, _ = workshop
    report = dfm.kkt(problem, limits, at={"x": [4, 3]})
    assert report.verdict == "suboptimal"
    assert report.direction["x"] == pytest.approx([-2, 3])
    assert (report.bound, report.bracket) == ("global", pytest.approx((27, 36)))
    assert report.shares["paint"] == pytest.approx(9)  # 6 units unused, at 3/2 each
    assert sum(report.shares.values()) == pytest.approx(report.gap)


def test_a_terms_share_is_its_fenchel_young_gap():
    x = cp.Variable()
    terms = {"fit": cp.square(x - 3), "penalty": cp.abs(x)}
    report = dfm.kkt(cp.Problem(cp.Minimize(sum(terms.values()))), terms, at={x: -1})
    # At the optimum 5/2 the slopes are -1 and 1, and f(z) + f*(u) - u z is 16 + 1/4 - 4, and 1 + 0 + 1.
    assert (report.shares["fit"], report.shares["penalty"]) == pytest.approx((12.25, 2))


def test_fractions_and_some_of_the_multipliers(workshop):
    problem, limits, x = workshop
    point = {x: [Fraction(4, 2), 6]}
    assert dfm.kkt(problem, limits, at=point, multipliers={"paint": Fraction(3, 2)}).verdict == "optimal"
    wrong = dfm.kkt(problem, limits, at=point, multipliers={limits["paint"]: 3})
    assert wrong.verdict == "suboptimal"
    assert "in the multipliers alone" in str(wrong)


def test_multipliers_that_are_not_unique():
    x = cp.Variable(2)
    report = dfm.kkt(cp.Problem(cp.Maximize(cp.sum(x)), [x <= 1, cp.sum(x) <= 2]), at={x: 1})
    assert (report.verdict, report.unique) == ("optimal", False)
    assert "not unique" in str(report)


def test_short_multipliers_are_printed_in_full():
    x = cp.Variable(4)
    assert "[1, 2, 0, 4]" in str(dfm.kkt(cp.Problem(cp.Minimize([1, 2, 0, 4] @ x), [x >= 0]), at={x: 0}))


def discs(x, radius):
    rows = [cp.sum_squares(x - np.array([2, side])) <= radius**2 for side in (3, -3)]
    return cp.Problem(cp.Minimize(cp.sum_squares(x)), rows)


def test_slaters_condition_comes_with_its_point():
    x = cp.Variable(2, name="x")
    problem = discs(x, 3.1)
    report = dfm.kkt(problem, at={x: [0, 0]})
    x.value = report.interior["x"]
    assert report.slater
    assert all(row.expr.value < 0 for row in problem.constraints)


def test_an_optimum_that_has_no_multipliers():
    x = cp.Variable(2)
    report = dfm.kkt(discs(x, 3), at={x: [2, 0]})
    assert report.verdict not in ("suboptimal", "infeasible")
    assert report.slater is False
    assert "need not have any" in str(report)
    assert "tight" not in str(report)


def test_an_infinite_slope_has_no_multiplier():
    x = cp.Variable()
    report = dfm.kkt(cp.Problem(cp.Maximize(cp.sqrt(x)), [x <= 0]), at={x: 0})
    assert (report.verdict, report.slater) == ("optimal", False)
    assert np.isnan(report.constraints["constraint 0"].multiplier)


def test_a_poor_point_is_suboptimal_though_slaters_condition_fails():
    x = cp.Variable(2)
    problem = cp.Problem(cp.Minimize(x[0] + cp.square(x[1])), [cp.square(x[0]) <= 0])
    assert dfm.kkt(problem, at={x: [0, 1]}).verdict == "suboptimal"


def test_bad_values_and_keys(workshop):
    problem, limits, x = workshop
    cases = {
        "at must map": {"at": [2, 6]},
        "no variable of the problem": {"at": {"y": 1}},
        r"shape \(3,\)": {"at": {x: [1, 2, 3]}},
        "finite real": {"at": {x: [1, np.nan]}},
        "twice": {"at": {x: 1, "x": 1}},
        "no constraint of the problem.*wood": {"at": {x: 0}, "multipliers": {"steel": 1}},
    }
    for message, options in cases.items():
        with pytest.raises(dfm.InputError, match=message):
            dfm.kkt(problem, limits, **options)
