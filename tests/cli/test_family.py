"""The SVM's relatives on the command line."""

import numpy as np
import pytest
from sklearn import svm

import dualforms as dfm

TIGHT = {"gamma": 0.5, "tol": 1e-8}


@pytest.mark.parametrize(
    ("options", "theirs"),
    [
        ("--method nu-svm --nu 0.3", svm.NuSVC(nu=0.3, **TIGHT)),
        ("--method nu_svr --nu 0.3 -C 2", svm.NuSVR(nu=0.3, C=2, **TIGHT)),
        ("--method svr -C inf", svm.SVR(C=1e6, **TIGHT)),
        ("--method one-class --nu 0.3 --target kind", svm.OneClassSVM(nu=0.3, **TIGHT)),
    ],
)
def test_fit_gives_scikit_learns_model(run, blobs, write_csv, options, theirs):
    X, y = blobs((1, 2, 3))
    run("fit", write_csv("data.csv", X, y), *options.split(), "--gamma", 0.5, "-o", "model.npz")
    wanted = getattr(theirs.fit(X, y), "decision_function", theirs.predict)(X + 0.1)
    np.testing.assert_allclose(dfm.load("model.npz").decision_function(X + 0.1), wanted, atol=1e-4)


@pytest.mark.parametrize("header", ["", "size"])
def test_a_ball_needs_no_target(run, write_csv, header):
    data = write_csv("data.csv", [[0.5], [1.5], [4.5]], header=header)
    fitted = run("fit", data, "--method", "svdd", "--kernel", "linear", "-o", "model.npz")
    assert "There is no target" in fitted.stderr
    new = write_csv("new.csv", [[2.5], [4.5], [5.5]], header=header)
    result = run("predict", "model.npz", new, "--decision", "--no-header")
    np.testing.assert_allclose(
        np.loadtxt(result.stdout.split(), delimiter=","), [[1, 4], [1, 0], [-1, -5]], atol=1e-9
    )
    assert "Outliers 33.33% (1 of 3 rows)" in result.stderr


def test_one_class_is_learnt_and_every_label_is_scored(run, blobs, write_csv, write_sparse):
    X, y = blobs((1, -1))
    X[y < 0] += 50
    for data in (write_csv("data.csv", X, y), write_sparse("data.txt", X, y)):
        run("fit", data, "--method", "one_class", "--nu", 0.01, "--classes", 1, "-o", "model.npz")
        result = run("predict", "model.npz", data)
        assert list(map(int, result.stdout.split())) == y.tolist()
        assert result.stderr.splitlines()[:2] == [
            "Outliers 50.00% (24 of 48 rows)",
            "  with the label '-1': 100.00% (24 of 24 rows)",
        ]


@pytest.mark.parametrize("method", ["nu_svm", "nu_svr", "one_class", "svdd"])
def test_compare_states_the_same_problem(run, blobs, write_csv, method):
    X, y = blobs(n=16)
    labelled = method.startswith("nu")
    data = write_csv("data.csv", X, y if labelled else None, header="")
    runs = run.json("compare", data, "--method", method, "--gamma", 1, "--solver", "smo")["rows"]
    problem = getattr(dfm, method)(*([X, y] if labelled else [X]), dfm.kernels.RBF(1))
    assert runs[0]["objective"] == pytest.approx(dfm.solve(problem).objective)


def test_the_search_keeps_nu_feasible_in_every_fold(run, blobs, write_csv):
    data = write_csv("data.csv", *blobs(("a", "a", "a", "b"), n=20))
    found = run.json("fit", data, "--method", "nu_svm", "--gamma", 1, "--cv", 2, "-o", "model.npz")["cv"]
    assert 0.3 < max(point["nu"] for point in found["grid"]) < 0.4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method one_class --target label --cv", "needs labels"),
        ("--method svdd", "named like one"),
        ("--method svdd --target label -C 0.001", "infeasible"),
        ("--method nu_svm -C 2", "Use --nu"),
        ("--method nu_svr --lam 2", "does not apply"),
        ("--nu 0.5", "--method nu_svm"),
        ("--method nu_svm --nu 2", "up to 1"),
        ("--method svr -C inf --kernel linear", "No f stays within"),
    ],
)
def test_what_does_not_apply_is_refused(run, blobs, write_csv, options, message):
    data = write_csv("data.csv", *blobs(), header="a,b,c,label")
    assert message in run.error("fit", data, *options.split(), "-o", "model.npz")
