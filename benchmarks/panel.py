"""Everyday fits beside scikit-learn's: a fixed panel, and a seeded sweep that looks for the next cliff.

    python benchmarks/panel.py [--sweep FITS] [--seed SEED] [--only TEXT] [--cpu]

The target is a geometric mean at least level, no fit over 4 times slower, and every fit certified. It exits
with 1 if that is missed. Both sides get the same arguments, and are timed warm and in turn.
"""

import argparse
import sys
import time
import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import datasets, kernel_ridge, svm
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale
from tabulate import tabulate

from dualforms import estimators

PEERS = {"SVC": svm.SVC, "SVR": svm.SVR, "KernelRidge": kernel_ridge.KernelRidge}
MOST_SLOWER = 4
# A fit is repeated until it has had this many seconds or this many turns, and its best time is kept.
SECONDS = 0.3
MOST_TURNS = 15
# Past this, LIBSVM has lost anyway. The time that it is charged then flatters it.
MOST_PEER_ITERATIONS = 200_000


class Fit(NamedTuple):
    name: str
    estimator: str
    settings: dict[str, Any]
    X: Any
    y: Any


class Timing(NamedTuple):
    name: str
    theirs: float
    ours: float
    verdict: str

    @property
    def ratio(self):
        return self.ours / self.theirs


def blobs(rng, rows, columns, classes):
    """Classes of equal size that overlap a little, whatever the number of columns."""
    y = rng.permutation(rows) % classes
    centres = rng.normal(size=(classes, columns)) * min(1, 2.5 / np.sqrt(columns))
    return centres[y] + rng.normal(size=(rows, columns)), y


def curves(rng, rows, columns, targets=1):
    X = rng.normal(size=(rows, columns))
    inner = X @ rng.normal(size=(columns, targets)) / np.sqrt(columns)
    Y = inner + np.sin(2 * inner) + 0.2 * rng.normal(size=inner.shape)
    return X, Y[:, 0] if targets == 1 else Y


def panel():
    rng = np.random.default_rng(0)
    yield Fit("`SVC`, iris", "SVC", {}, *datasets.load_iris(return_X_y=True))
    X, y = datasets.load_wine(return_X_y=True)
    yield Fit("`SVC`, wine", "SVC", {}, X, y)
    X, y = datasets.load_breast_cancer(return_X_y=True)
    yield Fit("`SVC`, breast cancer", "SVC", {}, scale(X), y)
    X, y = datasets.load_digits(return_X_y=True)
    yield Fit("`SVC`, 1,200 digits", "SVC", {}, X[:1200], y[:1200])
    yield Fit("linear `SVC`, 1,200 digits", "SVC", {"kernel": "linear"}, X[:1200], y[:1200])
    settings = {"probability": True, "random_state": 0}
    yield Fit("`SVC(probability=True)`, 400 digits", "SVC", settings, X[:400], y[:400])
    yield Fit("`SVC`, 40 classes of 10 rows", "SVC", {}, *blobs(rng, 400, 10, 40))
    X, y = blobs(rng, 2500, 20, 2)
    yield Fit("`SVC`, precomputed, 2,500 rows", "SVC", {"kernel": "precomputed"}, rbf_kernel(X), y)
    X, y = curves(rng, 300, 5)
    y[0] = 1e9
    yield Fit("linear `SVR`, 300 rows, one target of 1e9", "SVR", {"kernel": "linear"}, X, y)
    X, Y = curves(rng, 2500, 20, 26)
    yield Fit("`KernelRidge`, 2,500 rows, 26 targets", "KernelRidge", {"kernel": "rbf"}, X, Y)
    yield Fit("`KernelRidge`, 1,500 x 600", "KernelRidge", {"kernel": "rbf"}, *curves(rng, 1500, 600))
    X, y = blobs(rng, 2500, 600, 2)
    yield Fit("`SVC`, 2,500 x 600, float32", "SVC", {}, X.astype(np.float32), y)


def drawn(seed, number):
    """One fit of the sweep. It depends on nothing but its seed and number, so it can be run alone."""
    rng = np.random.default_rng([seed, number])
    estimator = str(rng.choice(["SVC", "SVC", "SVR", "KernelRidge"]))
    rows = round(np.exp(rng.uniform(np.log(100), np.log(3000))))
    columns = round(np.exp(rng.uniform(np.log(2), np.log(500))))
    kernel = str(rng.choice(["rbf", "rbf", "linear", "poly", "precomputed"], p=[0.25, 0.2, 0.25, 0.2, 0.1]))
    C = float(rng.choice([0.01, 0.1, 1, 1, 10, 100]))
    settings = {"kernel": kernel} | ({"alpha": 1 / C} if estimator == "KernelRidge" else {"C": C})
    words = [f"{kernel} `{estimator}`", f"{rows:,} x {columns}", f"C = {C:g}"]
    if estimator == "SVC":
        classes = int(rng.choice([2, 2, 3, 5, 10, 25]))
        X, y = blobs(rng, rows, columns, classes)
        words.append(f"{classes} classes")
    else:
        targets = int(rng.choice([1, 1, 3, 20])) if estimator == "KernelRidge" else 1
        X, y = curves(rng, rows, columns, targets)
        words += [f"{targets} targets"] if targets > 1 else []
    if kernel == "precomputed":
        X = rbf_kernel(X)
    elif columns >= 40 and rng.random() < 0.4:
        X = sparse.csr_matrix(X * (rng.random(X.shape) < 0.1))
        words.append("sparse")
    return Fit(f"{number}: " + ", ".join(words), estimator, settings, X, y)


def timed(fit, clock):
    limit = {} if fit.estimator == "KernelRidge" else {"max_iter": MOST_PEER_ITERATIONS}
    models = PEERS[fit.estimator](**fit.settings, **limit), getattr(estimators, fit.estimator)(**fit.settings)
    times = [], []
    for turn in range(MOST_TURNS):
        for model, seconds in zip(models, times, strict=True):
            # Our first turn may load or compile code, so there is always a second.
            if sum(seconds) < SECONDS or (turn == 1 and model is models[1]):
                start = clock()
                model.fit(fit.X, fit.y)
                seconds.append(clock() - start)
    return Timing(fit.name, min(times[0]), min(times[1]), str(models[1].certificate_.verdict))


def warm_up():
    """Small fits are interpreted until they have repaid loading numba. This one loads it."""
    estimators.SVC().fit(*blobs(np.random.default_rng(0), 600, 2, 3))


def mean_ratio(timings):
    return float(np.exp(np.mean(np.log([timing.ratio for timing in timings]))))


def table(timings, shown):
    """The `shown` timings, and the geometric mean of all."""
    rows = [
        (t.name, f"{1e3 * t.theirs:.3g}", f"{1e3 * t.ours:.3g}", f"{t.ratio:.2f}", t.verdict) for t in shown
    ]
    rows = [(name, f"{float(a):,g}", f"{float(b):,g}", *rest) for name, a, b, *rest in rows]
    certified = sum(timing.verdict == "optimal" for timing in timings)
    rows.append(
        (f"geometric mean of {len(timings)}", "", "", f"{mean_ratio(timings):.2f}", f"{certified} optimal")
    )
    headers = ["Fit", "scikit-learn, ms", "ours, ms", "ours over theirs", "verdict"]
    return tabulate(rows, headers, "github", disable_numparse=True)


def meets_target(timings):
    each = all(timing.ratio <= MOST_SLOWER and timing.verdict == "optimal" for timing in timings)
    return each and mean_ratio(timings) <= 1


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sweep", type=int, metavar="FITS", help="draw this many fits in place of the panel")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", metavar="TEXT", help="only the fits whose name holds this")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a machine that is not idle")
    options = parser.parse_args()
    fits = (drawn(options.seed, k) for k in range(options.sweep)) if options.sweep else panel()
    clock = time.process_time if options.cpu else time.perf_counter
    warm_up()
    timings = [timed(fit, clock) for fit in fits if options.only in fit.name]
    print(table(timings, sorted(timings, key=lambda timing: timing.ratio) if options.sweep else timings))
    return 0 if meets_target(timings) else 1


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.exit(main())
