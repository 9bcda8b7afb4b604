"""The native solvers beside their peers: the speed table, the scale runs and the plot against n.

    python benchmarks/native.py [speed] [scale] [plot] [compile]

With no argument, all four run. Times are from raw arrays to the answer, after a warm-up that compiles. A run
of under ten seconds is repeated and the best time kept, for peers as for us.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import datasets
import numpy as np
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC, LinearSVC
from tabulate import tabulate

import dualforms as dfm
from dualforms import kernels
from dualforms._core import resources

RBF_WORK = {
    "magic04": (10, 0.1),
    "spambase": (10, 1 / 57),
    "letter": (10, 0.125),
    "a9a": (1, 0.05),
    "w8a": (5, 0.05),
}
CACHE_MB = resources.budget() / 2**20


def timed(work, repeats=3):
    best = np.inf
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - start)
        if best > 10:
            break
    return best, result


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


def rbf_row(name, C, gamma):
    from sklearnex.svm import SVC as IntelSVC

    X, y = datasets.load(name)
    seconds, solution, shown = ours(lambda: dfm.svm(X, y, kernels.RBF(gamma), C))
    problem, settings = solution.problem, {"C": C, "gamma": gamma, "cache_size": CACHE_MB}
    floor = timed(lambda: problem.gram.values(solution.alpha))[0]
    stock = peer_svm(SVC(**settings), X, y, problem)
    layouts = [X, X.toarray()] if sparse.issparse(X) else [X]  # intelex gets whichever suits it
    intel = min(
        peer_svm(IntelSVC(**settings), layout, y, problem, repeats=1 + (len(layouts) == 1))
        for layout in layouts
    )
    return [name, shown, f"{floor:.2g}", stock[1], intel[1], stock[0] / seconds, intel[0] / seconds]


def linear_rows():
    X, y = datasets.load("a9a")
    seconds, solution, shown = ours(lambda: dfm.svm(X, y, C=0.05))
    stock = peer_svm(SVC(kernel="linear", C=0.05, cache_size=CACHE_MB), X, y, solution.problem)
    yield "linear SVM, a9a", shown, "SVC", stock[1], stock[0] / seconds
    easier, model = timed(lambda: LinearSVC(C=0.05).fit(X, y))
    yield (
        "the same",
        shown,
        "LinearSVC",
        f"{easier:.3g} ({dfm.audit(model, X, y).relative_gap:.0e})",
        easier / seconds,
    )


def smooth_rows():
    X, y = datasets.sample(*datasets.load("magic04"), 8000)
    peer, model = timed(lambda: KernelRidge(alpha=0.1, kernel="rbf", gamma=0.1).fit(X, y))
    peer_shown = f"{peer:.3g} ({dfm.audit(model, X, y).relative_gap:.0e})"
    for method in (dfm.ridge, dfm.logistic):
        seconds, _, shown = ours(lambda method=method: method(X, y, kernels.RBF(0.1), lam=0.1))
        yield f"{method.__name__}, n = 8,000", shown, "KernelRidge", peer_shown, peer / seconds

    def small():
        return dfm.logistic(X[:1000], y[:1000], kernels.RBF(0.1), lam=0.1)

    seconds, _, shown = ours(small)
    peer, form = timed(lambda: dfm.dual(small()).solve("CLARABEL", polish=False, verbose=False))
    peer_shown = f"{peer:.3g} ({form.certificate.relative_gap:.0e})"
    yield "logistic, n = 1,000", shown, "cvxpy entropy dual", peer_shown, peer / seconds


def other_rows():
    from strkernels import SubsequenceStringKernel

    strings = np.array(datasets.splice(600))
    seconds = timed(lambda: kernels.Subsequence(4, 0.5)(strings))[0]
    peer = timed(
        lambda: SubsequenceStringKernel(normalizer=None, maxlen=4, ssk_lambda=0.5)(strings, strings), 2
    )[0]
    yield "subsequence Gram", f"{seconds:.3g}", "strkernels", f"{peer:.3g}", peer / seconds
    X, y = datasets.sample(*datasets.load("magic04"), 200)
    seconds, solution, shown = ours(lambda: dfm.svm(X, y, kernels.RBF(0.1), 10), 50)
    peer = peer_svm(SVC(C=10, gamma=0.1), X, y, solution.problem, 50)
    yield "RBF SVM, n = 200", shown, "SVC", peer[1], peer[0] / seconds


def speed():
    rows = [rbf_row(name, *settings) for name, settings in RBF_WORK.items()]
    means = np.exp(np.log([row[-2:] for row in rows]).mean(axis=0))
    headers = ["RBF SVM", "ours, s (gap)", "floor, s", "SVC", "intelex", "times SVC", "times intelex"]
    show([*rows, ["geometric mean", "", "", "", "", *means]], headers)
    show(
        [*linear_rows(), *smooth_rows(), *other_rows()],
        ["work", "ours, s (gap)", "peer", "peer, s (gap)", "times"],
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
    "SVC": (10, lambda X, y: SVC(gamma=0.1, cache_size=CACHE_MB).fit(X, y)),
    "KernelRidge": (10, lambda X, y: KernelRidge(alpha=0.1, kernel="rbf", gamma=0.1).fit(X, y)),
}


def peak_gib():
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, getrusage would count the parent process too
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 2**20
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**30


def measure_here(name, n):
    d, work = WORK[name]
    first = timed(lambda: work(*generated(1600, d)), 1)[0]
    X, y = generated(int(n), d)
    seconds, result = timed(lambda: work(X, y), 1)
    gap = result.certificate.relative_gap if isinstance(result, dfm.Solution) else None
    print(json.dumps({"seconds": seconds, "peak": peak_gib(), "gap": gap, "first": first}))


def measure(name, n, **env):
    """In a process of its own, so that the peak memory is this run's."""
    command = [sys.executable, __file__, "--one", name, str(n)]
    return json.loads(subprocess.check_output(command, env=os.environ | env))


def scale():
    sizes = {"RBF SVM": 100_000, "RBF ridge": 50_000, "linear SVM": 1_000_000}
    runs = {f"{name}, {n:,} x {WORK[name][0]}": measure(name, n) for name, n in sizes.items()}
    rows = [(name, run["seconds"], run["peak"], f"{run['gap']:.0e}") for name, run in runs.items()]
    show(rows, ["work", "seconds", "peak GiB", "gap"])


def plot():
    import matplotlib.pyplot as plt

    sizes = np.array([2000, 4000, 8000, 16000, 32000])
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
    lines = {"RBF SVM": "C0o-", "SVC": "C0s--", "RBF ridge": "C1^-", "KernelRidge": "C1v--"}
    for name, style in lines.items():
        ns = sizes[:3] if name == "KernelRidge" else sizes
        runs = [measure(name, n) for n in ns]
        for ax, key in zip(axes, ("seconds", "peak"), strict=True):
            ax.loglog(
                ns, [run[key] for run in runs], style, label=f"dualforms {name}" if "RBF" in name else name
            )
    for ax, label in zip(axes, ("seconds", "peak memory of the process, GiB"), strict=True):
        ax.set(xlabel="rows", ylabel=label)
        ax.set_xticks(sizes, [f"{n:,}" for n in sizes])
        ax.set_xticks([], minor=True)
    axes[1].set(yscale="linear", ylim=(0, None))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(Path(__file__).resolve().parents[1] / "docs" / "images" / "scaling.png", dpi=100)


def compiling():
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (measure("RBF SVM", 100, NUMBA_CACHE_DIR=cache)["first"] for _ in range(2))
    print(f"First solve after install: {cold:.1f} s. First solve of a later process: {warm:.1f} s.\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1:2] == ["--one"]:
        measure_here(*sys.argv[2:])
    else:
        parts = {"speed": speed, "scale": scale, "plot": plot, "compile": compiling}
        WORK["RBF SVM"][1](*generated(1600, 10))
        for part in sys.argv[1:] or parts:
            parts[part]()
