"""How often verify and audit are right, on honest scikit-learn fits and on planted faults.

    python benchmarks/verify_study.py [--quick] [--fits N] [--faults N] [--seed N]

Exits with 1 if a material fault passes, a sound answer is called wrong, a bracket misses the optimum, a
converged solver is said to have stopped early, or under 90% of causes are named.
"""

import argparse
import math
import sys
import warnings
from collections import Counter
from typing import NamedTuple

import numpy as np
import verify_family_faults as family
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
# The oracle's optimum is good to about this share of its size.
ORACLE = 1e-6
FAMILY_MODELS = {"NuSVC": "nu_svm", "NuSVR": "nu_svr", "OneClassSVM": "one_class"}
KINDS = [*FAULTS, *(f"family: {kind}" for kind in family.FAULTS)]
# The solvers of these kinds really did stop early. Every other answer is some problem's optimum.
UNFINISHED = ("stopped-early", "needs-centring", "needs-scaling", "float32", "indefinite")


class Record(NamedTuple):
    kind: str
    seed: tuple
    beyond: bool  # by the reference: a fit past the line, or a material fault
    verdict: str
    causes: tuple
    named: bool = False
    sound: bool = False  # by the reference, so that it must pass
    bracketed: bool = True  # whether the bracket holds the reference's optimum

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
    if kind in FAMILY_MODELS:
        return _honest_of_family(kind, seed, rng)
    C = float(10.0 ** rng.integers(-2, 4))
    X, y = sample(rng, classifier="SVR" not in kind and "Ridge" not in kind, most=250)
    model = MODELS[kind](C).fit(X, y)
    task, answer = restated(model, X, y, C)
    certificate = dfm.audit(model, X, y)
    causes = tuple(finding.cause for finding in certificate.diagnosis)
    beyond = reference.residual(task, **answer) > 1
    return Record(kind, seed, beyond, str(certificate.verdict), causes, sound=not beyond)


def _honest_of_family(kind, seed, rng):
    s = family.Setting.drawn(rng, (FAMILY_MODELS[kind],))
    try:
        model, answer = family.fitted(s)
    except ValueError:  # scikit-learn's own complaint, where it has divided by a rho of zero
        return _honest_of_family(kind, seed, rng)
    return _of_family(kind, seed, s.task, answer, dfm.audit(model, s.task.K, s.task.y), ())


def _of_family(kind, seed, task, answer, certificate, expected):
    causes = tuple(finding.cause for finding in certificate.diagnosis)
    slack = ORACLE * (abs(task.value) + task.degenerate)
    bracketed = certificate.bracket[0] - slack <= task.value <= certificate.bracket[1] + slack
    judged = (set(expected) <= set(causes), task.is_sound(answer), bracketed)
    return Record(kind, seed, task.is_material(answer), str(certificate.verdict), causes, *judged)


def is_material(task, answer):
    """Past the line, or else 1% above the optimum with some f off by 0.05. A change may be neither."""
    if reference.residual(task, **answer) > 1:
        return True
    above, moved = reference.excess(task, **answer)
    return above > 0.01 and moved > 0.05


def planted(kind, seed):
    rng = np.random.default_rng(seed)
    if kind not in FAULTS:
        s, answer, expected = family.FAULTS[kind.removeprefix("family: ")](rng)
        return _of_family(
            kind, seed, s.task, answer, dfm.verify(s.problem, **s.arguments(answer, rng)), expected
        )
    setting, answer, *C = FAULTS[kind](rng)
    certificate = dfm.verify(setting.problem, **setting.arguments(answer, rng))
    answer.pop("coef", None)
    found = {finding.cause: finding for finding in certificate.diagnosis}
    expected = {"unexplained"} if kind == "unknown-kernel" else set(kind.split("-and-"))
    named = expected <= set(found) and (not C or _has_strength(found[kind], C[0], setting.problem))
    if kind == "indefinite":
        material = np.linalg.eigvalsh(setting.task.K)[0] < -1e-6
    else:
        material = is_material(setting.task, answer)
    sound = kind == "none" and not material
    return Record(kind, seed, bool(material), str(certificate.verdict), tuple(found), named, sound)


def _has_strength(finding, C, problem):
    said = finding.value if problem.uses_C else 1 / finding.value
    return math.isclose(said, C, rel_tol=0.02) or ("or any greater" in finding.evidence and said <= C)


def study(fits_each, faults_each, seed=0, kinds=KINDS):
    """That many fits of each model, and that many material faults of each of these kinds."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of solvers that stop early, which is what is studied
        models = enumerate([*MODELS, *FAMILY_MODELS])
        fits = [honest(kind, (seed, 0, k, i)) for k, kind in models for i in range(fits_each)]
        faults = []
        for kind in kinds:
            k, some = KINDS.index(kind), []
            while sum(record.beyond or kind.endswith("none") for record in some) < faults_each:
                some.append(planted(kind, (seed, 1, k, len(some))))
            faults += some
    return fits, faults


def errors(fits, faults):
    """What the study allows none of."""
    converged = [r for r in faults if not r.kind.endswith(UNFINISHED)]
    material = [r for r in fits if r.kind in FAMILY_MODELS] + faults
    return {
        "material faults that pass": [r for r in material if r.beyond and r.passed],
        "sound answers called wrong": [r for r in fits + faults if r.sound and not r.passed],
        "failures with no diagnosis": [r for r in fits + faults if not r.passed and not r.causes],
        "brackets that miss the optimum": [r for r in fits + faults if not r.bracketed],
        "converged answers said to have stopped early": [r for r in converged if "stopped-early" in r.causes],
    }


def named_share(faults):
    return np.mean([record.named for record in faults if record.beyond])


def _tally(items):
    return ", ".join(f"{count} {item}" for item, count in Counter(items).most_common())


def report(fits, faults):
    rows = []
    for kind in [*MODELS, *FAMILY_MODELS]:
        own = [r for r in fits if r.kind == kind]
        within, others = ([r for r in own if r.sound == side] for side in (True, False))
        said = _tally(r.causes[0] if r.causes else r.verdict for r in others)
        rows.append((kind, len(within), _tally(r.verdict for r in within), len(others), said))
    print(tabulate(rows, ("honest fits", "sound", "verdicts", "others", "diagnosed as"), "github"), "\n")
    rows = []
    for kind in KINDS:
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
    parser.add_argument(
        "--quick", action="store_true", help="5 fits of each model, and 3 faults of each kind"
    )
    parser.add_argument("--fits", type=int, default=120, help="of each model")
    parser.add_argument("--faults", type=int, default=60, help="of each kind")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    fits, faults = study(*((5, 3) if arguments.quick else (arguments.fits, arguments.faults)), arguments.seed)
    report(fits, faults)
    sys.exit(any(errors(fits, faults).values()) or bool(named_share(faults) < 0.9))
