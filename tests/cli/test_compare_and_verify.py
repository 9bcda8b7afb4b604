import io
from pathlib import Path

import numpy as np
import pytest
from sklearn import svm
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

import dualforms as dfm
from dualforms import kernels, losses
from tests.support import data_file

# alpha = (1/2, 1/2, 0, 0), w = 1 and w0 = -2.
POINTS = "# four points\nx,kind\n3,yes\n1,no\n5,yes\n0,no\n"


def test_primal_and_dual_meet_on_heart_scale(run):
    options = "--kernel", "rbf", "--gamma", 0.0769230769, "-C", 1, "--solver", "osqp"
    result = run("compare", data_file("heart_scale"), *options)
    assert sum("100.877291" in line and "optimal" in line for line in result.stdout.splitlines()) == 3
    assert "OSQP on the dual" not in result.stderr  # no progress bar in a pipe


def test_the_default_is_standardised_breast_cancer(run):
    X, y = load_breast_cancer(return_X_y=True)
    peer = svm.SVC(kernel="linear", tol=1e-8).fit(scale(X), y)
    optimum = np.abs(peer.dual_coef_).sum() - (peer.coef_**2).sum() / 2
    rows = run.json("compare", "--solver", "clarabel")["rows"]
    assert [row["objective"] for row in rows] == pytest.approx([optimum] * 3, rel=1e-6)


@pytest.mark.parametrize(
    ("options", "state"),
    [
        ("-C 2 --kernel poly --degree 3", lambda X, y: dfm.svm(X, y, kernels.Polynomial(3), C=2)),
        ("--class-weight=+1=3", lambda X, y: dfm.svm(X, y, sample_weight=2 + y)),
        ("--method ridge --lam 1/4 --standardize", lambda X, y: dfm.ridge(scale(X), y, lam=0.25)),
        ("--method logistic --kernel rbf", lambda X, y: dfm.logistic(X, y, kernels.RBF(1 / 3 / X.var()))),
        ("--method svr --epsilon 0", lambda X, y: dfm.Problem(X, y, losses.EpsilonInsensitive(0), C=1)),
    ],
)
def test_options_state_the_problem(run, blobs, write_csv, options, state):
    X, y = blobs()
    rows = run.json("compare", write_csv("data.csv", X, y), "--solver", "clarabel", *options.split())["rows"]
    assert rows[-1]["objective"] == pytest.approx(dfm.solve(state(X, y)).objective)


def test_two_classes_and_a_sample_of_many(run, blobs, write_csv):
    data = write_csv("data.csv", *blobs(("a", "b", "c")))
    assert "--classes=a,b" in run.error("compare", data)
    assert "32 rows" in run.json("compare", data, "--classes", "a,c", "--solver", "osqp")["problem"]
    assert "20 rows" in run.json("compare", data, "--classes=a,c", "--rows=20", "--solver=osqp")["problem"]


def test_compare_fails_when_no_run_is_certified(run, blobs, write_csv):
    data = write_csv("data.csv", *blobs())
    rows = run.json("compare", data, "--method", "logistic", "--solver", "osqp", status=1)["rows"]
    assert {row["verdict"] for row in rows} == {"unsupported"}


def test_warnings_are_plain_lines(run, blobs, write_csv):
    data = write_csv("data.csv", *blobs())
    result = run("compare", data, "--kernel", "sigmoid", "--solver", "osqp", "--no-progress")
    assert {line.split(":")[0] for line in result.stderr.splitlines()} == {"Note", "Warning"}


def npy(values):
    np.save(stream := io.BytesIO(), values)
    return stream.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        b"0.5\n0.5\n0\n0\n",
        b"1/2 1/2 0 0",
        b"Run 2 of 3\n\nalpha\n[np.float64(0.5), np.float64(0.5), 0, 0]",
        b"[0.5, 0.5,\n 0., 0.]",
        b"alpha\r\n0,5\r\n0,5\r\n0\r\n0\r\n",
        b",0\n0,0.5\n1,0.5\n2,0.0\n3,0.0\n",
        b'"","x"\n"1",0.5\n"2",0.5\n"3",0\n"4",0\n',
        "# by hand\n5e-1\n.5\n0\n0".encode("utf-16"),
        npy([0.5, 0.5, 0, 0]),
    ],
)
def test_multipliers_as_people_save_them(run, content):
    Path("points.csv").write_text(POINTS)
    Path("alpha").write_bytes(content)
    found = run.json("verify", "points.csv", "-C", "inf", "--alpha", "alpha")
    assert (found["verdict"], found["w0"], found["primal"]) == (
        "optimal",
        pytest.approx(-2),
        pytest.approx(0.5),
    )


def test_verdicts_set_the_exit_status(run):
    Path("points.csv").write_text(POINTS)
    for name, text in {
        "good": ".5 .5 0 0",
        "near": ".50001 .50001 0 0",
        "nan": "0 nan 0 0",
        "w": "1",
    }.items():
        Path(name).write_text(text)
    command = "verify", "points.csv", "-C", 10
    assert run.json(*command, "--w", "w", "--w0", -2)["verdict"] == "optimal"
    assert run.json(*command, "--alpha", "near", "--tol", 1e-13)["verdict"] == "inexact"
    assert run.json(*command, "--alpha", "good", "--w0", 2, status=1)["verdict"] == "suboptimal"
    found = run.json(*command, "--alpha", "nan", status=1)
    assert (found["verdict"], found["worst"][0]["line"]) == ("infeasible", 4)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1\n2\n3", "has 3 numbers"),
        (b"1\n2\nx\n4", "Line 3"),
        (b"", "has 0"),
        (b"1\n#DIV/0!\n3\n4", "Line 2"),
        (npy([1j] * 4), "real numbers"),
    ],
)
def test_bad_multipliers(run, content, message):
    Path("points.csv").write_text(POINTS)
    Path("alpha").write_bytes(content)
    assert message in run.error("verify", "points.csv", "--alpha", "alpha")


def test_reports_are_pages_of_their_own(run, blobs, write_csv):
    data = write_csv("data.csv", *blobs(("<b>$x$</b>", "b"), n=20))
    Path("alpha").write_text("0 " * 20)
    run.json("compare", data, "--solver", "smo,osqp", "--rows", "12", "--report", "compare.html")
    assert "data.csv; target" in Path("compare.html").read_text()
    assert "a random sample of 12 of the 20 rows" in Path("compare.html").read_text()
    run.json("verify", data, "--alpha", "alpha", "--report", "verify.html", status=1)
    for name, word in [("compare.html", "OSQP"), ("verify.html", "suboptimal")]:
        page = Path(name).read_text()
        assert word in page
        assert "<svg" in page or "data:image" in page
        assert "<b>$x$" not in page


def test_too_many_rows_for_a_dense_form(run, blobs, write_csv):
    with dfm.memory_budget(0.01):
        assert "--rows" in run.error("compare", write_csv("data.csv", *blobs(n=600)), "--kernel", "rbf")
