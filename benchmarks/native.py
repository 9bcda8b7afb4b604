"""The tables of docs/performance.md that set our fits beside their peers', in the page's own layout.

    python benchmarks/native.py [panel] [sweep] [rbf] [others] [scale] [strings] [--cpu]

With no part named, all but `strings` run, in about five minutes. Times are from raw arrays to the answer,
after a warm-up that compiles. A short run is repeated and its best time kept, for peers as for us.
"""

import json
import resource
import subprocess
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import datasets
import numpy as np
import panel
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.svm import SVC, LinearSVC
from tabulate import tabulate

import dualforms as dfm
from dualforms import estimators, kernels
from dualforms._core import resources

RBF_WORK = {
    "magic04": (10, 0.1),
    "spambase": (10, 1 / 57),
    "letter": (10, 0.125),
    "a9a": (1, 0.05),
    "w8a": (5, 0.05),
}
CACHE_MB = resources.budget() / 2**20
SWEEP_FITS = 40
SWEEP_SHOWN = 3
# A run is repeated only while it has had fewer seconds than this.
SECONDS = 2
clock = time.process_time if "--cpu" in sys.argv else time.perf_counter


def timed(work, repeats=3):
    times = []
    while len(times) < repeats and sum(times) < SECONDS:
        start = clock()
        result = work()
        times.append(clock() - start)
    return min(times), result


def ours(build, repeats=3):
    seconds, solution = timed(lambda: dfm.solve(build(), progress=False), repeats)
    return seconds, solution, f"{seconds:.3g} ({solution.certificate.relative_gap:.0e})"


def peer_svm(model, X, y, problem, repeats=2):
    """The time of a fit, and that time written with the fit's true gap."""
    seconds, model = timed(lambda: model.fit(X, y), repeats)
    alpha, coef = np.zeros(len(y)), model.dual_coef_
    alpha[model.support_] = np.abs(coef.toarray() if sparse.issparse(coef) else coef).ravel()
    gap = dfm.verify(problem, alpha=alpha, w0=float(model.intercept_[0])).relative_gap
    return seconds, f"{seconds:.3g} ({gap:.0e})"


def everyday():
    timings = [panel.timed(fit, clock) for fit in panel.panel()]
    print(panel.table(timings, timings), end="\n\n", flush=True)


def sweep():
    timings = [panel.timed(panel.drawn(0, k), clock) for k in range(SWEEP_FITS)]
    timings.sort(key=lambda timing: timing.ratio)
    print(panel.table(timings, timings[:SWEEP_SHOWN] + timings[-SWEEP_SHOWN:]), end="\n\n", flush=True)


def rbf_row(name, C, gamma):
    from sklearnex.svm import SVC as IntelSVC

    X, y = datasets.load(name)
    seconds, solution, shown = ours(lambda: dfm.svm(X, y, kernels.RBF(gamma), C))
    problem, settings = solution.problem, {"C": C, "gamma": gamma, "cache_size": CACHE_MB}
    floor = timed(lambda: problem.gram.values(solution.alpha), 1)[0]
    stock = peer_svm(SVC(**settings), X, y, problem)
    layouts = [X, X.toarray()] if sparse.issparse(X) else [X]  # intelex gets whichever suits it
    intel = min(peer_svm(IntelSVC(**settings), layout, y, problem) for layout in layouts)
    return [name, shown, f"{floor:.2g}", stock[1], intel[1], stock[0] / seconds, intel[0] / seconds]


def rbf():
    rows = [rbf_row(name, *settings) for name, settings in RBF_WORK.items()]
    means = np.exp(np.log([row[-2:] for row in rows]).mean(axis=0))
    headers = ["RBF SVM", "ours, s (gap)", "floor, s", "SVC", "intelex", "times SVC", "times intelex"]
    show([*rows, ["geometric mean", "", "", "", "", *means]], headers)


def beside(work, own, peer, theirs, repeats=3):
    """A row of the table, from our work and the peer's."""
    seconds, peer_seconds = (timed(each, repeats)[0] for each in (own, theirs))
    return work, seconds, peer, peer_seconds, peer_seconds / seconds


def linear_rows():
    X, y = datasets.load("a9a")
    for C in (0.05, 1):
        own = partial(lambda C: dfm.solve(dfm.svm(X, y, C=C)), C)
        theirs = partial(LinearSVC(loss="hinge", C=C, random_state=0).fit, X, y)
        yield beside(f"linear SVM, a9a, C = {C}", own, '`LinearSVC(loss="hinge")`', theirs, 5)


def letter_rows():
    X, y = datasets.letters()
    own, theirs = estimators.SVC(), SVC()
    fits = (partial(model.fit, X[:16_000], y[:16_000]) for model in (own, theirs))
    yield beside("fit 26 classes on 16,000 rows of letter", next(fits), "`SVC`", next(fits))
    yield beside(
        "predict the other 4,000",
        partial(own.predict, X[16_000:]),
        "`SVC`",
        partial(theirs.predict, X[16_000:]),
    )


def magic_rows():
    X, y = datasets.sample(*datasets.load("magic04"), 6000)
    kernel = kernels.RBF(0.1)
    theirs = partial(KernelRidge(alpha=0.1, kernel="rbf", gamma=0.1).fit, X, y)
    yield beside(
        "ridge, 6,000 rows", lambda: dfm.solve(dfm.ridge(X, y, kernel, lam=0.1)), "`KernelRidge`", theirs
    )
    model = SVC(C=10, gamma=0.1)
    for n in (6000, 200):
        fit = partial(model.fit, X[:n], y[:n])
        yield beside(
            f"audit an `SVC`, {n:,} rows", partial(dfm.audit, fit(), X[:n], y[:n]), "fitting it", fit, 30
        )
    X, y = X[:500], y[:500]
    yield beside("SVM, 200 rows", lambda: dfm.solve(dfm.svm(X[:200], y[:200], kernel, 10)), "`SVC`", fit, 30)
    theirs = partial(cross_val_score, model, X, y, cv=LeaveOneOut())
    yield beside(
        "leave-one-out, 500 rows",
        lambda: dfm.leave_one_out(dfm.svm(X, y, kernel, 10)),
        "`cross_val_score`",
        theirs,
    )


def others():
    show(
        [*linear_rows(), *letter_rows(), *magic_rows()],
        ["Work", "ours, s", "peer", "peer, s", "times as fast"],
    )


def strings():
    from strkernels import SubsequenceStringKernel

    rows = np.array(datasets.splice(600))
    own = partial(kernels.Subsequence(4, 0.5), rows)
    theirs = partial(SubsequenceStringKernel(normalizer=None, maxlen=4, ssk_lambda=0.5), rows, rows)
    show(
        [beside("subsequence Gram", own, "strkernels", theirs)],
        ["Work", "ours, s", "peer", "peer, s", "times as fast"],
    )


def show(rows, headers):
    print(tabulate(rows, headers, "github", floatfmt=".3g"), end="\n\n", flush=True)


def generated(n, d):
    """Two classes with a curved boundary and some overlap."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    return X, np.sign(X[:, 0] + X[:, 1] * X[:, 2] + 0.3 * rng.normal(size=n))


WORK = {
    "RBF SVM": (10, lambda X, y: dfm.solve(dfm.svm(X, y, kernels.RBF(0.1)), progress=False)),
    "RBF ridge": (10, lambda X, y: dfm.solve(dfm.ridge(X, y, kernels.RBF(0.1), lam=0.1), progress=False)),
    "linear SVM": (20, lambda X, y: dfm.solve(dfm.svm(X, y), progress=False)),
}


def peak_gib():
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, getrusage would count the parent process too
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 2**20
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**30


def measure_here(name, n):
    d, work = WORK[name]
    work(*generated(3200, d))
    X, y = generated(int(n), d)
    seconds, solution = timed(lambda: work(X, y), 1)
    print(json.dumps([seconds, peak_gib(), f"{solution.certificate.relative_gap:.0e}"]))


def scale():
    """Each in a process of its own, so that the peak memory is that run's."""
    rows = []
    for name, n in {"RBF SVM": 100_000, "RBF ridge": 20_000, "linear SVM": 1_000_000}.items():
        command = [
            sys.executable,
            __file__,
            "--one",
            name,
            str(n),
            *(["--cpu"] if "--cpu" in sys.argv else []),
        ]
        rows.append([f"{name}, {n:,} x {WORK[name][0]}", *json.loads(subprocess.check_output(command))])
    show(rows, ["Work", "seconds", "peak GiB", "gap"])


def warm_up():
    panel.warm_up()
    for name in ("RBF SVM", "linear SVM"):
        WORK[name][1](*generated(3200, 10))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1:2] == ["--one"]:
        measure_here(*sys.argv[2:4])
    else:
        parts = {"panel": everyday, "sweep": sweep, "rbf": rbf, "others": others, "scale": scale}
        warm_up()
        for part in [word for word in sys.argv[1:] if word != "--cpu"] or parts:
            (parts | {"strings": strings})[part]()
