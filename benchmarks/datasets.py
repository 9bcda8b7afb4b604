"""The public data sets that the benchmarks use, read from the folder in DUALFORMS_DATA."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file
from sklearn.preprocessing import scale

FOLDER = Path(os.environ.get("DUALFORMS_DATA", "data"))


def located(name):
    if not (FOLDER / name).exists():
        sys.exit(f"{name} is not in {FOLDER}. Set DUALFORMS_DATA to the folder of public data sets.")
    return FOLDER / name


def _dense(name, header, label, positive):
    frame = pd.read_csv(located(name), header=header)
    y = frame.pop(frame.columns[label])
    return np.ascontiguousarray(scale(frame.to_numpy(float))), np.where(y.isin(positive), 1.0, -1.0)


def load(name):
    """X and y = +1 or -1. Dense sets are standardised, and sparse ones left as they are."""
    if name == "magic04":
        return _dense("magic04.data", 0, -1, ["g"])
    if name == "spambase":
        return _dense("spambase.data", None, -1, [1])
    if name == "letter":
        return _dense("letter-recognition.data", None, 0, list("ABCDEFGHIJKLM"))
    X, y = load_svmlight_file(str(located(name)))
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)  # SVC takes no wider ones
    return X, y


def letters():
    """The standardised rows of letter recognition, with all 26 labels."""
    frame = pd.read_csv(located("letter-recognition.data"), header=None)
    return np.ascontiguousarray(scale(frame.iloc[:, 1:].to_numpy(float))), frame[0].to_numpy(str)


def sample(X, y, n):
    rows = np.random.default_rng(0).permutation(len(y))[:n]
    return X[rows], y[rows]


def splice(n):
    return [line.split(",")[2].strip() for line in located("splice.data").read_text().splitlines()[:n]]
