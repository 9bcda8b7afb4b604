"""26-class letter recognition beside scikit-learn's SVC: the first 16,000 rows train, the rest test.

    python benchmarks/letter.py [--quick]

The targets are a fit 2 times and a prediction 5 times as fast, at the same accuracy. Features are
standardised on the training rows. Times are the best of three, after a warm-up that compiles. Our fit
includes certifying all 325 pairs. scikit-learn uses one core, so CPU time is shown too.
"""

import sys
import time

import datasets
import pandas as pd
from sklearn import svm
from sklearn.preprocessing import StandardScaler
from tabulate import tabulate

from dualforms._core import resources
from dualforms.estimators import SVC

SETTINGS = [{}, {"C": 10}, {"C": 10, "gamma": 0.125}]


def best(work, repeats):
    """The least seconds by the clock and of CPU time, and the result."""
    clock, cpu = [], []
    for _ in range(repeats):
        start = time.perf_counter(), time.process_time()
        result = work()
        clock.append(time.perf_counter() - start[0])
        cpu.append(time.process_time() - start[1])
    return min(clock), min(cpu), result


def measured(model, train, test, repeats):
    *fit, _ = best(lambda: model.fit(*train), repeats)
    *predict, labels = best(lambda: model.predict(test[0]), repeats)
    return [*fit, *predict], f"{(labels == test[1]).mean():.2%}"


def main(quick):
    frame = pd.read_csv(datasets.located("letter-recognition.data"), header=None)
    y, X, n = frame[0].to_numpy(str), frame.iloc[:, 1:].to_numpy(float), 600 if quick else 16_000
    X = StandardScaler().fit(X[:n]).transform(X)
    train, test, repeats = (X[:n], y[:n]), (X[n : n + n // 4], y[n : n + n // 4]), 1 if quick else 3
    SVC().fit(X[:600], y[:600]).predict(X[:600])
    rows = []
    for settings in SETTINGS[: 1 if quick else None]:
        model, name = SVC(**settings), ", ".join(f"{k}={v}" for k, v in settings.items()) or "defaults"
        ours, accuracy = measured(model, train, test, repeats)
        theirs, their_accuracy = measured(svm.SVC(**settings), train, test, repeats)
        gap = f"{model.certificate_.verdict}, {model.certificate_.relative_gap:.0e}"
        rows += [[name, "dualforms", *ours, accuracy, gap], ["", "scikit-learn", *theirs, their_accuracy, ""]]
        rows.append(["", "times faster", *(b / a for a, b in zip(ours, theirs, strict=True)), "", ""])
    print(f"{n:,} training rows, {resources.threads()} threads")
    headers = ["settings", "", "fit s", "fit CPU s", "predict s", "predict CPU s", "accuracy", "worst pair"]
    print(tabulate(rows, headers, floatfmt=".2f"))


if __name__ == "__main__":
    main("--quick" in sys.argv)
