"""NuSVC, NuSVR and OneClassSVM against scikit-learn's, at their defaults, on rows of magic04.

    python benchmarks/nu_estimators.py [--rows 10000] [--repeats 3] [--nu 0.5]

The target is a fit three times as fast. Ours is certified, and theirs stops at tol=1e-3. The regression
predicts the standardised angle fAlpha from the other nine features. Each time is the least of the repeats.
"""

import argparse
import time

import numpy as np
from datasets import load, sample
from sklearn import svm

from dualforms import estimators

ANGLE = 8
# Enough rows to load all the compiled code before the clock starts.
WARM_ROWS = 2500


def timed(model, data, repeats):
    """The least wall and CPU seconds of a fit."""
    times = []
    for _ in range(repeats):
        start = np.array([time.perf_counter(), time.process_time()])
        model.fit(*data)
        times.append([time.perf_counter(), time.process_time()] - start)
    return np.min(times, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--nu", type=float, default=0.5)
    options = parser.parse_args()
    X, y = sample(*load("magic04"), options.rows)
    tasks = {"NuSVC": (X, y), "NuSVR": (np.delete(X, ANGLE, axis=1), X[:, ANGLE]), "OneClassSVM": (X,)}
    print("| Estimator | Ours, s | scikit-learn, s | Times as fast | By CPU time | Verdict | f differs by |")
    print("|---|---|---|---|---|---|---|")
    for name, data in tasks.items():
        ours, theirs = (getattr(package, name)(nu=options.nu) for package in (estimators, svm))
        ours.fit(*(part[:WARM_ROWS] for part in data))
        own, other = (timed(model, data, options.repeats) for model in (ours, theirs))
        f, g = (getattr(model, "decision_function", model.predict)(data[0][:500]) for model in (ours, theirs))
        wall, cpu = other / own
        print(
            f"| `{name}` | {own[0]:.2f} | {other[0]:.2f} | {wall:.1f} | {cpu:.1f} | "
            f"{ours.certificate_.verdict} | {np.abs(f - g).max() / np.abs(g).max():.0e} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
