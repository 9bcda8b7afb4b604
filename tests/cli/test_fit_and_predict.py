import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model, svm
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dualforms as dfm
from dualforms.cli import _search
from dualforms.estimators import SVC
from tests.support import data_file


def table(result):
    return list(csv.reader(result.stdout.splitlines()))


@pytest.mark.parametrize("labels", [("no", "yes"), (3, 1, 2), (0.5, 1.5)])
def test_columns_go_by_name_and_are_scaled_as_in_training(run, blobs, write_csv, labels):
    (X, y), new = blobs(labels), blobs(labels, seed=1)[0]
    X[:, 1] *= 100
    new[:, 1] *= 100
    assert "optimal" in run("fit", write_csv("train.csv", X, y), "--standardize", "-C", 2, "-o", "m").stdout
    expected = make_pipeline(StandardScaler(), svm.SVC(C=2, tol=1e-8)).fit(X, y.astype(str)).predict(new)
    result = run("predict", "m", write_csv("new.csv", new[:, ::-1], y, header="c,b,a,kind"))
    assert result.stdout.split() == expected.tolist()
    assert f"({(expected == y.astype(str)).sum()} of 48 rows)" in result.stderr
    assert "Accuracy" not in run("predict", "m", write_csv("bare.csv", new, header="a,b,c")).stderr


def test_a_numeric_target_gets_ridge_with_an_offset(run, blobs, write_csv):
    X = blobs()[0]
    y = X[:, 0] ** 2 + 50
    result = run("fit", write_csv("data.csv", X, y), "--kernel", "linear", "--lam", 3, "-o", "m")
    assert "the method is ridge" in result.stderr
    peer, result = linear_model.Ridge(3).fit(X, y), run("predict", "m", "data.csv")
    assert np.array(result.stdout.split(), float) == pytest.approx(peer.predict(X))
    assert f"R^2 {peer.score(X, y):.4f}" in result.stderr


def test_probabilities_and_decision_values(run, blobs, write_csv):
    X, y = blobs(("=no", "yes, sir"))
    data = write_csv("data.csv", X, [f'"{label}"' for label in y])
    run("fit", data, "--method", "logistic", "--kernel", "linear", "--lam", 2, "-o", "m")
    header, *rows = table(run("predict", "m", data, "--probabilities", "--decision"))
    peer = linear_model.LogisticRegression(C=0.5, tol=1e-10).fit(X, y)
    assert header == ["prediction", "decision", "probability =no", "probability yes, sir"]
    assert {row[0] for row in rows} == {"'=no", "yes, sir"}
    expected = np.column_stack([peer.decision_function(X), peer.predict_proba(X)])
    assert np.array([row[1:] for row in rows], float) == pytest.approx(expected, abs=1e-5)


def test_a_dropped_row_keeps_its_place(run, blobs, write_csv):
    X, y = blobs()
    run("fit", write_csv("data.csv", X, y), "-o", "m")
    expected = table(run("predict", "m", "data.csv"))
    X[5, 1], expected[5] = np.nan, [""]
    assert "line 7" in run.error("predict", "m", write_csv("gap.csv", X, y))
    assert table(run("predict", "m", "gap.csv", "--drop-missing")) == expected
    assert run("predict", "m", "gap.csv", "--drop-missing", "--header", "-o", "out.csv").stdout == ""
    assert pd.read_csv("out.csv")["prediction"].isna().tolist() == [k == 5 for k in range(48)]


def test_predict_takes_the_data_options_of_fit_and_no_others(run, blobs, write_csv):
    data = write_csv("data.csv", *blobs(("a", "b", "c")))
    options = "--target", "kind", "--ignore", "b", "--standardize", "--classes", "a,c"
    run("fit", data, *options, "-o", "m")
    assert "of 32 rows" in run("predict", "m", data, *options).stderr
    for wrong in ["--target=1", "--ignore=b,c", "--no-standardize", "--sequence=a", "--probabilities"]:
        run.error("predict", "m", data, wrong)


def test_libsvm_files_of_other_widths(run, blobs, write_sparse):
    X, y = blobs()
    run("fit", write_sparse("train", X, y), "--gamma", 0.3, "-o", "m")
    peer = svm.SVC(gamma=0.3, tol=1e-8).fit(np.pad(X, [(0, 0), (0, 1)]), y)
    for new in (X[:, :2], np.column_stack([X, X[:, 0]])):
        rows = table(run("predict", "m", write_sparse("new", new, y), "--decision", "--no-header"))
        expected = peer.decision_function(np.pad(new, [(0, 0), (0, 4 - new.shape[1])]))
        assert [float(row[1]) for row in rows] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("labels", [(1, 2), ("x", "y"), (True, False)])
@pytest.mark.parametrize("named", [True, False])
def test_a_model_saved_from_python(run, blobs, write_csv, named, labels):
    X, y = blobs(labels)
    given = pd.DataFrame(X, columns=list("abc")) if named else X
    dfm.save(model := SVC().fit(given, y), "m")
    result = run("predict", "m", write_csv("data.csv", X, y), *["--target", "kind"] * named)
    assert result.stdout.split() == list(map(str, model.predict(given)))
    assert f"{model.score(given, y):.2%}" in result.stderr


def test_cross_validation_agrees_with_scikit_learn(run, blobs, write_csv):
    X, y = blobs(n=30)
    found = run.json("fit", "--cv", 3, write_csv("data.csv", X, y), "--standardize", "-C", 5, "-o", "m")["cv"]
    folds = PredefinedSplit(_search._folds(y, 3, True))
    for point in found["grid"]:
        peer = make_pipeline(StandardScaler(), svm.SVC(C=5, gamma=point["gamma"], tol=1e-8))
        assert point["loss"] == pytest.approx(np.mean(cross_val_predict(peer, X, y, cv=folds) != y))
    assert found["best"] == {"gamma": min(found["grid"], key=lambda point: point["loss"])["gamma"]}
    assert dfm.load("m").kernel.gamma == found["best"]["gamma"]


def test_cross_validation_of_a_regression_on_a_sample(run, blobs, write_csv, monkeypatch):
    monkeypatch.setattr(_search, "MOST_ROWS", 20)
    X = blobs()[0]
    found = run.json("fit", "--cv", write_csv("data.csv", X, X[:, 0]), "--kernel", "linear", "-o", "m")
    assert (found["rows"], found["cv"]["rows"], found["cv"]["folds"]) == (48, 20, 5)
    assert found["cv"]["best"] == {"lam": 0.001}  # the target has no noise


def test_sequences(run):
    rng = np.random.default_rng(0)
    rows = [("".join(rng.choice(list(k), 12)), k) for k in ["abc", "cde", "efa"] * 8]
    Path("data.csv").write_text("text,kind\n" + "".join(f"{text},{kind}\n" for text, kind in rows))
    run("fit", "data.csv", "--sequence", "text", "--length", 2, "--cv", 2, "-o", "m")
    Path("new.csv").write_text("text\nabcabcbb\nddecdeec\n")
    assert run("predict", "m", "new.csv").stdout.split() == ["abc", "cde"]


def test_a_fit_cut_short_says_so(run, blobs, write_csv):
    result = run(
        "fit", write_csv("data.csv", *blobs(n=2000)), "-C", 1e4, "--max-time", 1e-9, "-o", "m", status=1
    )
    assert "Warning: " in result.stderr
    assert dfm.load("m").certificate.verdict != "optimal"


@pytest.mark.parametrize(
    ("name", "options", "rows", "score"),
    [
        ("heart_scale", "--gamma 1/13", 270, "(234 of 270 rows)"),
        ("synth.tr", "", 250, "of 250 rows"),
        ("penguins.csv", "--target species --drop-missing --standardize", 344, "of 333 rows"),
        ("promoters.data", "--kernel subsequence", 106, "of 106 rows"),
        ("longley.csv", "--target TOTEMP --kernel linear --lam 1e-9", 16, "R^2 0.9955"),
        ("winequality-red.csv", "", 1599, "of 1,599 rows"),
    ],
)
def test_public_files_as_they_stand(run, name, options, rows, score):
    assert run.json("fit", data_file(name), *options.split(), "-o", "m")["verdict"] == "optimal"
    result = run("predict", "m", data_file(name), "--drop-missing")
    assert len(table(result)) == rows
    assert score in result.stderr


def test_balanced_class_weights_are_scikit_learns(run, blobs, write_csv):
    X, y = blobs(("a", "a", "b", "c"))
    run("fit", write_csv("data.csv", X, y), "--class-weight", "balanced", "-o", "model.npz")
    theirs = svm.SVC(class_weight="balanced", tol=1e-8).fit(X, y)
    np.testing.assert_allclose(
        dfm.load("model.npz").decision_function(X), theirs.decision_function(X), atol=1e-5
    )
