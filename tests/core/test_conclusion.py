"""A comparison's conclusion is true of its rows, whatever they hold, and its times are warm."""

import sys
from dataclasses import replace

import cvxpy as cp
import pytest

import dualforms as dfm
from dualforms._core import clock, timing
from dualforms.comparing import Comparison
from dualforms.convex.comparing import DualComparison, SideRun

FOUR = dfm.svm([[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1], C=10)


@pytest.fixture(scope="module")
def table():
    return dfm.compare(FOUR, ["CLARABEL", "smo"])


def said(table, **columns):
    """The conclusion, had the slack primal, hinge primal, dual and native runs given these figures."""
    rows = [
        replace(run, **{name: values[k] for name, values in columns.items()}) for k, run in enumerate(table)
    ]
    return " ".join(Comparison(FOUR, tuple(rows)).conclusion)


def test_the_textbook_case(table):
    meeting, size, *_ = table.conclusion
    assert meeting.startswith("The primal and the dual meet at 1,")
    assert "4 variables and 9 constraints, against the hinge primal's 7 and 4" in size
    assert (
        "n = 4 rows and d = 2 features, the variables number d + n + 1 in the primal and n in the dual"
        in size
    )
    assert table.to_dict()["conclusion"] == list(table.conclusion)
    assert str(table).endswith(table.conclusion[-1])
    assert all(0 < run.solver_seconds < run.seconds for run in table)
    (marked,) = [k for k, line in enumerate(str(table).splitlines()[4:8]) if line.endswith("*")]
    assert table[marked].solution is table.best


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        (
            [4, 3, 2, 1],
            "smo on the native dual was fastest, at 1.0 s in the solver. Next came CLARABEL on the dual",
        ),
        ([4, 3, 1.1, 1], "smo on the native dual and CLARABEL on the dual were fastest, too close to rank"),
        ([1e-4, 2e-4, 3e-4, 1e-5], "none was clearly fastest"),
    ],
)
def test_noise_ranks_nothing(table, seconds, expected):
    assert expected in said(table, solver_seconds=seconds, seconds=seconds)


def test_only_a_certified_answer_can_be_fastest(table):
    times = [4, 3, 2, 1]
    text = said(table, solver_seconds=times, seconds=[4, 30, 20, 1], verdict=["optimal"] * 3 + ["inexact"])
    assert "CLARABEL on the dual was fastest" in text
    assert "With our polish, CLARABEL on the slack primal took least" in text
    assert "3 of 4 answers are certified" in text


def test_a_false_optimal_is_named_and_a_doubtful_one_is_not(table):
    text = said(
        table, raw_gap=[1e-9, 1e-3, 0.5, None], raw_verdict=["optimal", "undecided", "suboptimal", None]
    )
    assert (
        "most accurate of the cvxpy solvers was CLARABEL on the slack primal, with a true gap of 1e-09"
        in text
    )
    assert "3 times, and 1 fell short: CLARABEL on the dual (suboptimal, gap 5e-01)." in text
    assert "alike" in said(table, raw_gap=[1e-9, 1.5e-9, 1e-9, None])
    assert "fell short" not in said(table, raw_verdict=["suboptimal"] * 3 + [None], status=["user_limit"] * 4)


def test_with_nothing_certified_nothing_is_claimed(table):
    text = said(table, objective=[1.5, 1.2, 0.7, 0.9], verdict=["suboptimal"] * 4)
    assert "not shown to meet: their best values are 1.2 and 0.9. No answer is certified" in text
    assert "fastest" not in text
    assert dfm.compare(FOUR, "newton").conclusion == ("No run gave an answer.",)
    assert dfm.compare(FOUR, "smo").conclusion[0].startswith("No run on the primal")


def test_a_cvxpy_problem_concludes_too():
    x = cp.Variable(5)
    table = dfm.compare(cp.Problem(cp.Minimize(cp.sum_squares(x)), [cp.sum(x) == 5]), "CLARABEL")
    assert "meet at 5," in table.conclusion[0]
    assert table.conclusion[1].startswith("The dual is smaller: 1 variable and 0 constraints")
    assert table.to_dict()["conclusion"] == list(table.conclusion)
    assert dfm.display.report(table).count("<math") == 2
    empty = dfm.compare(cp.Problem(cp.Minimize(x[0]), [x >= 1, x <= 0]), "CLARABEL")
    assert 'the primal\'s status is "infeasible"' in empty.conclusion[0]


def test_a_quick_wrong_answer_does_not_win():
    runs = [("A", 2, 0, 0, 1.0), ("A", 2, 0, 0, 3.0), ("B", 2.2, 0, 0.1, 0.01), ("B", 2, 1e-3, 0.1, 0.01)]
    rows = [
        SideRun(("primal", "dual")[k % 2], name, 2, 2, *rest, "optimal")
        for k, (name, *rest) in enumerate(runs)
    ]
    text = " ".join(DualComparison(None, tuple(rows)).conclusion)
    assert "A on the primal was fastest" in text
    assert "A was the most accurate" in text
    assert 'B on the primal (off by 1e-01) and B on the dual (residual 1e-03) said "optimal"' in text


def test_times_leave_out_importing_and_compiling(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(clock, "now", lambda: now[0])

    def run():
        if "imported by this run" not in sys.modules:
            monkeypatch.setitem(sys.modules, "imported by this run", sys)
            now[0] += 2
        with timing.compiling():
            now[0] += 8
        with timing.solving():
            now[0] += 0.5
        now[0] += 0.25

    assert timing.timed(run)[1] == (0.75, 0.5)
