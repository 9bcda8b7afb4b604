"""Options as people type them give the result of the long form."""

from pathlib import Path

import numpy as np
import pytest


def objective(run, options):
    found = run.json("compare", "--solver", "clarabel", *options.split())
    return found["rows"][0]["objective"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("--gamma 0.5", "--kernel rbf --gamma 0.5"),
        ("--degree 3 --gamma 0.5", "--kernel poly --degree 3 --gamma 0.5"),
        ("--method logistic -C 4", "--method logistic --lam 0.25"),
        ("--method svm --lam 0.25", "-C 4"),
        ("--C 4 --standardise", "-c 4 --standardize"),
    ],
)
def test_short_forms(run, blobs, write_csv, typed, meant):
    write_csv("d.csv", *blobs(n=16))
    assert objective(run, f"d.csv {typed}") == objective(run, f"d.csv {meant}") != objective(run, "d.csv")


def test_ridge_on_two_text_labels(run, blobs, write_csv):
    write_csv("text.csv", *blobs(("yes", "no")))
    write_csv("signs.csv", *blobs((1, -1)))
    write_csv("three.csv", *blobs(("a", "b", "c")))
    assert objective(run, "text.csv --method ridge") == objective(run, "signs.csv --method ridge")
    assert "--classes" in run.error("compare", "three.csv", "--method", "ridge")
    run("compare", "three.csv", "--method", "ridge", "--classes", "a,c", "--solver", "clarabel")
    assert "holds text" in run.error("fit", "text.csv", "--method", "ridge", "-o", "m")


def test_fit_takes_a_loose_tol(run, blobs, write_csv):
    found = run.json("fit", write_csv("d.csv", *blobs()), "--tol", 1e-3, "-o", "m")
    assert (found["verdict"], found["tol"]) == ("optimal", 1e-6)


def test_the_options_of_training_may_be_typed_again(run, blobs, train, write_sparse):
    X, y = blobs()
    command = "verify", write_sparse("d", X, y), "--model", train(X, y, "-t 1 -d 2 -g 0.3 -r 1"), "-C", 1
    run(*command, "--method", "svm", "--kernel", "poly", "--gamma", 0.3, "--degree", 2, "--coef0", 1)
    assert "the model file has degree 2" in run.error(*command, "--degree", 3)
    assert "the model file has kernel polynomial" in run.error(*command, "--kernel", "rbf")


def test_the_report_gives_the_files_lines(run, blobs, write_csv):
    np.savetxt("alpha", np.full(48, 0.5))
    command = "verify", write_csv("d.csv", *blobs()), "--alpha", "alpha", "--report", "r.html"
    lines = ", ".join(str(row["line"]) for row in run.json(*command, status=1)["worst"])
    assert f"each of the worst: {lines}." in Path("r.html").read_text()


def test_a_report_on_class_pairs_has_a_plain_title(run, blobs, train, write_sparse):
    X, y = blobs((1, 2, 3))
    run("verify", write_sparse("d", X, y), "--model", train(X, y, ""), "-C", 1, "--report", "r.html")
    assert "<h1>dualforms: certificate</h1>" in Path("r.html").read_text()


def test_a_forgotten_epsilon_is_named(run, blobs, train, write_sparse):
    X, _ = blobs()
    y = np.sin(X).sum(axis=1)
    command = "verify", write_sparse("d", X, y), "--model", train(X, y, "-s 3 -p 0.35 -c 2")
    (finding,) = run.json(*command, "-C", 2, status=1)["diagnosis"]
    assert (finding["cause"], finding["value"]) == ("other-epsilon", 0.35)
    wrong_cost = run.json(*command, "-C", 0.1, "--epsilon", 0.35, status=1)["diagnosis"]
    assert "other-epsilon" not in [finding["cause"] for finding in wrong_cost]


def test_an_inseparable_file_is_not_sent_to_python(run, blobs, write_csv):
    message = run.error("fit", write_csv("d.csv", *blobs()), "--kernel", "linear", "-C", "inf", "-o", "m")
    assert "counted from 0" in message
    assert "witness" not in message
