"""What plot.kkt and plot.sensitivity draw for a cvxpy problem."""

import cvxpy as cp
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Annotation

import dualforms as dfm
from dualforms import plot

LABEL = "_$\\broken{$"


@pytest.fixture
def ax():
    return Figure().add_subplot()


def arrows(ax):
    return np.array([np.subtract(a.xy, a.xyann) for a in ax.texts if isinstance(a, Annotation)])


def line(ax, start):
    (found,) = (own for own in ax.lines if own.get_label().startswith(start))
    return found.get_xydata().T


def test_the_arrows_are_the_lagrangians_terms_and_the_shade_is_the_feasible_set(ax):
    x = cp.Variable(2, name="x")
    limits = {LABEL: x[1] <= 6, "labour": 3 * x[0] + 2 * x[1] <= 18, "signs": x >= 0}
    problem = cp.Problem(cp.Maximize(3 * x[0] + 5 * x[1]), list(limits.values()))
    assert plot.kkt(dfm.kkt(problem, limits, at={x: [2, 6]}), ax) is ax
    ax.figure.draw_without_rendering()  # fails if the label is read as mathematics
    assert 3 * arrows(ax) / arrows(ax)[0, 0] == pytest.approx(np.array([[3, 5], [0, -3], [-3, -2]]))
    (region,) = (own.get_paths()[0] for own in ax.collections if own.filled)
    assert list(region.contains_points([(1, 1), (5, 1), (5, 2), (-0.2, 1)])) == [True, True, False, False]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x[0]", "x[1]")


def test_at_a_kink_the_push_is_the_subgradient_that_balances(ax):
    x = cp.Variable(2)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x - np.array([2, 0.5]))), [cp.norm1(x) <= 1])
    plot.kkt(dfm.kkt(problem, at={x: [1, 0]}), ax)
    assert 2 * arrows(ax) / arrows(ax)[0, 0] == pytest.approx(np.array([[2, 1], [-2, -1]]), abs=1e-6)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("write", [lambda x: x >= np.array([1, -2]), lambda x: x == np.array([1, 0])])
def test_the_multiplier_is_the_tangent_of_the_optimum(sign, write, ax):
    x = cp.Variable(2)
    row = write(x)
    objective = cp.Minimize(cp.sum_squares(x)) if sign > 0 else cp.Maximize(-cp.sum_squares(x))
    plot.sensitivity(cp.Problem(objective, [row]), LABEL, ax, names={LABEL: row})
    ax.figure.draw_without_rendering()
    bounds, optima = line(ax, "optimum")
    assert optima == pytest.approx(sign * bounds**2, abs=1e-6)
    assert line(ax, "tangent")[1] == pytest.approx(sign * (2 * bounds - 1), abs=1e-6)
    assert (x.value, row.dual_value) == (None, None)


def test_refusals(ax):
    x = cp.Variable(3)
    problem = cp.Problem(cp.Minimize(cp.sum(x)), [cp.SOC(cp.Constant(1), x), x >= 0])
    with pytest.raises(dfm.InputError, match="3 unknowns"):
        plot.kkt(dfm.kkt(problem, at={x: 0}), ax)
    cases = {
        "is a cone": ("constraint 0", None),
        "no constraint": (x <= 1, None),
        "one index": ("constraint 1", 3),
    }
    for message, (constraint, entry) in cases.items():
        with pytest.raises(dfm.InputError, match=message):
            plot.sensitivity(problem, constraint, ax, entry=entry)


def test_a_tiny_feasible_set_fills_the_window(ax):
    x = cp.Variable(2)
    problem = cp.Problem(cp.Maximize(x[0]), [cp.sum(x) <= 1e-3, x >= 0])
    plot.kkt(dfm.kkt(problem, at={x: [1e-3, 0]}), ax=ax)
    assert ax.get_xlim() == pytest.approx((-5e-4, 1.5e-3), abs=1e-6)
