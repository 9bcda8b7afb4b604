"""How often verify and audit are right, on honest scikit-learn fits and on planted faults.

    python benchmarks/verify_study.py [--quick] [--seed N]

Exits with 1 if a material fault passes, a sound fit is called wrong, or under 90% of causes are named.
"""

import argparse
import math
import sys
import warnings
from collections import Counter
from typing import NamedTuple

import numpy as np
import verify_reference as reference
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC, SVR, LinearSVC
from tabulate import tabulate
from verify_faults import FAULTS, sample
from verify_reference import Task

import dualforms as dfm

PASSING = ("optimal", "inexact")
MODELS = {
    "SVC linear": lambda C: SVC(C=C, kernel="linear"),
    "SVC rbf": lambda C: SVC(C=C),
    "SVC poly": lambda C: SVC(C=C, kernel="poly"),
    "SVR linear": lambda C: SVR(C=C, kernel="linear"),
    "SVR rbf": lambda C: SVR(C=C),
    "LinearSVC": lambda C: LinearSVC(C=C, random_state=0),
    "LinearSVC hinge": lambda C: LinearSVC(C=C, loss="hinge", random_state=0),
    "LogisticRegression": lambda C: LogisticRegression(C=C),
    "KernelRidge rbf": lambda C: KernelRidge(1 / C, kernel="rbf"),
    "Ridge": lambda C: Ridge(1 / C),
}


class Record(NamedTuple):
    kind: str
    seed: tuple
    beyond: bool  # by the reference: a fit past the line, or a material fault
    verdict: str
    causes: tuple
    named: bool = False

    @property
    def passed(self):
        return self.verdict in PASSING


def restated(model, X, y, C):
    """The model's task and answer, read without dualforms."""
    if isinstance(model, KernelRidge):
        return Task(pairwise_kernels(X, metric="rbf"), y, "squared", C, False), {"b": model.dual_coef_}
    w0 = float(np.ravel(model.intercept_)[0])
    if isinstance(model, SVC | SVR):
        gamma, b = 1 / (X.shape[1] * X.var()), np.zeros(len(y))
        K = pairwise_kernels(X, metric=model.kernel, filter_params=True, gamma=gamma, coef0=0)
        b[model.support_] = model.dual_coef_[0]
        task = Task(K, y, "hinge", C) if isinstance(model, SVC) else Task(K, y, "tube", C, epsilon=0.1)
        return task, {"b": b, "w0": w0}
    if isinstance(model, LinearSVC):
        Z = np.column_stack([X, np.ones(len(y))])
        return Task(Z @ Z.T, y, model.loss.replace("_", " "), C, False, Z), {"w": np.r_[model.coef_[0], w0]}
    loss = "squared" if isinstance(model, Ridge) else "logistic"
    return Task(X @ X.T, y, loss, C, X=X), {"w": model.coef_.ravel(), "w0": w0}


def honest(kind, seed):
    rng = np.random.default_rng(seed)
    C = float(10.0 ** rng.integers(-2, 4))
    X, y = sample(rng, classifier="SVR" not in kind and "Ridge" not in kind, most=250)
    model = MODELS[kind](C).fit(X, y)
    task, answer = restated(model, X, y, C)
    certificate = dfm.audit(model, X, y)
    causes = tuple(finding.cause for finding in certificate.diagnosis)
    return Record(kind, seed, reference.residual(task, **answer) > 1, str(certificate.verdict), causes)


def is_material(task, answer):
    """Past the line, or else 1% above the optimum with some f off by 0.05. A change may be neither."""
    if reference.residual(task, **answer) > 1:
        return True
    above, moved = reference.excess(task, **answer)
    return above > 0.01 and moved > 0.05


def planted(kind, seed):
    setting, answer, *C = FAULTS[kind](np.random.default_rng(seed))
    problem, b = setting.problem, answer.get("b")
    certificate = dfm.verify(problem, None if b is None else problem.signs * b, answer["w0"], answer.get("w"))
    found = {finding.cause: finding for finding in certificate.diagnosis}
    named = kind in found and (not C or _has_strength(found[kind], C[0], problem))
    if kind == "indefinite":
        material = np.linalg.eigvalsh(setting.task.K)[0] < -1e-6
    else:
        material = is_material(setting.task, answer)
    return Record(kind, seed, bool(material), str(certificate.verdict), tuple(found), named)


def _has_strength(finding, C, problem):
    said = finding.value if problem.uses_C else 1 / finding.value
    return math.isclose(said, C, rel_tol=0.02) or ("or any greater" in finding.evidence and said <= C)


def study(fits_each, faults_each, seed=0):
    """That many fits of each model, and that many material faults of each kind."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of solvers that stop early, which is what is studied
        fits = [honest(kind, (seed, 0, k, i)) for k, kind in enumerate(MODELS) for i in range(fits_each)]
        faults = []
        for k, kind in enumerate(FAULTS):
            some = []
            while sum(record.beyond for record in some) < faults_each:
                some.append(planted(kind, (seed, 1, k, len(some))))
            faults += some
    return fits, faults


def errors(fits, faults):
    """What the study allows none of."""
    return {
        "material faults that pass": [r for r in faults if r.beyond and r.passed],
        "fits within the line called wrong": [r for r in fits if not r.beyond and not r.passed],
        "failing fits with no diagnosis": [r for r in fits if not r.passed and not r.causes],
    }


def named_share(faults):
    return np.mean([record.named for record in faults if record.beyond])


def _tally(items):
    return ", ".join(f"{count} {item}" for item, count in Counter(items).most_common())


def report(fits, faults):
    rows = []
    for kind in MODELS:
        within, beyond = ([r for r in fits if r.kind == kind and r.beyond == side] for side in (False, True))
        said = _tally(r.causes[0] if r.causes else r.verdict for r in beyond)
        rows.append((kind, len(within), _tally(r.verdict for r in within), len(beyond), said))
    print(tabulate(rows, ("honest fits", "within", "verdicts", "beyond", "diagnosed as"), "github"), "\n")
    rows = []
    for kind in FAULTS:
        material = [r for r in faults if r.kind == kind and r.beyond]
        instead = _tally(r.causes[0] if r.causes else r.verdict for r in material if not r.named)
        total = sum(r.kind == kind for r in faults)
        rows.append((kind, total, len(material), sum(r.named for r in material), instead))
    print(tabulate(rows, ("fault", "planted", "material", "named", "named instead"), "github"), "\n")
    print(f"{len(fits)} fits, {sum(r.beyond for r in fits)} of them beyond the line")
    print(f"{sum(r.beyond for r in faults)} material faults, {named_share(faults):.1%} named rightly")
    print(f"{sum(not r.beyond and not r.passed for r in faults)} immaterial faults called wrong")
    for name, records in errors(fits, faults).items():
        print(f"{len(records)} {name}", *records, sep="\n  ")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="a slice of 50 fits and 72 faults")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    fits, faults = study(*((5, 4) if arguments.quick else (120, 60)), arguments.seed)
    report(fits, faults)
    sys.exit(any(errors(fits, faults).values()) or bool(named_share(faults) < 0.9))
