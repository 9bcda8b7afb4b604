"""`dualforms verify --prove`."""

from pathlib import Path

import numpy as np

import dualforms as dfm
from dualforms import estimators, libsvm


def test_a_wrong_answer_gets_its_bracket_and_still_fails(run):
    Path("points.csv").write_text("x,y\n0,-1\n2,1\n")
    Path("alpha.txt").write_text("1/4\n1/4\n")
    command = ("verify", "points.csv", "--alpha", "alpha.txt", "--w0=-0.5")
    assert "proof" not in run.json(*command, status=1)
    assert run.json(*command, "--prove", status=1)["proof"]["bracket"] == [0.375, 1.125]
    last = [line.split() for line in run(*command, "--prove", status=1).stdout.splitlines()[-3:-1]]
    assert last == [["proved", "at", "least", "0.375"], ["proved", "at", "most", "1.125"]]


def test_each_pair_of_a_libsvm_model_is_proved(run, blobs):
    X, y = blobs((1, 2, 3), n=24)
    np.savetxt("data.csv", np.column_stack([X, y]), delimiter=",", fmt="%.17g")
    libsvm.export(estimators.SVC(gamma=0.5).fit(X, y), "model")
    command = ("verify", "data.csv", "--model", "model", "-C", 1, "--prove")
    brackets = [part["proof"]["bracket"] for part in run.json(*command)["parts"].values()]
    text = run(*command).stdout
    for left_out, (lower, upper) in zip((3, 2, 1), brackets, strict=True):
        rows = y != left_out
        least, most = dfm.solve(dfm.svm(X[rows], y[rows], dfm.kernels.RBF(0.5))).certificate.bracket
        assert least - 1e-9 <= lower <= most
        assert least <= upper <= most + 1e-9
        assert repr(lower) in text
