"""Record a release's interface and pickles. Run it with that release installed:

python tests/release/record.py DOCS_OF_THE_RELEASE tests/release/COMMIT
"""

import inspect
import json
import pickle
import re
import sys
from importlib import import_module
from pathlib import Path

import numpy as np

import dualforms as dfm
from dualforms import estimators, kernels

MODULES = ["", ".data", ".display", ".estimators", ".kernels", ".libsvm", ".losses", ".plot", ".testing"]
INNER = ["dualforms.losses.base:Box", "dualforms.losses.piecewise:PiecewiseLoss"]
X = np.sin(np.arange(36.0) ** 2).reshape(18, 2)
CLASSES = np.array(["a", "b", "c"])[np.arange(18) % 3]
TWO = X[:, 0] + np.cos(np.arange(18.0)) / 2 > 0
TARGETS = np.column_stack([X @ [1, 2], X[:, 0] ** 2])


def results(folder):
    """One of each result whose class has no documented import path."""
    problem = dfm.svm([[0], [1], [3], [4], [6], [5]], [-1, -1, 1, 1, 1, -1])
    solution = dfm.solve(problem)
    form = dfm.primal(problem)
    edited = form.edit([form.variables["w"] <= 0.5])
    answer = edited.solve()
    failed = dfm.verify(problem, alpha=solution.alpha, w0=5)
    dfm.save(solution, folder / "model.npz")
    return {
        "problem": problem,
        "gram": problem.gram,
        "gram record": problem.gram.record,
        "solution": solution,
        "attempt": solution.route,
        "certificate": failed,
        "condition": failed.conditions[0],
        "row": failed.worst()[0],
        "finding": failed.diagnosis[0],
        "exact": solution.exact(),
        "form": form,
        "edited form": edited,
        "edited solution": answer,
        "kkt report": answer.certificate,
        "run": dfm.compare(problem, ["CLARABEL"])[0],
        "derivation": dfm.derive(problem),
        "path": dfm.path(problem, C=[1, 2]),
        "exact path": dfm.exact_path(problem),
        "leave one out": dfm.leave_one_out(problem),
        "loaded model": dfm.load(folder / "model.npz"),
    }


def parameters(thing):
    """Name, kind and default of each parameter; None for what cannot be called."""
    if not callable(thing) or (inspect.isclass(thing) and issubclass(thing, BaseException | str)):
        return None
    plain = type(None) | bool | int | float | str | tuple
    return [
        [
            p.name,
            p.kind.name,
            None if p.default is p.empty else repr(p.default) if isinstance(p.default, plain) else "",
        ]
        for p in inspect.signature(thing).parameters.values()
    ]


def members(thing, words):
    names = [name for name in dir(thing) if name in words and not name.startswith("_")]
    kind = thing if inspect.isclass(thing) else type(thing)
    return {
        name: parameters(m) if inspect.isroutine(m := getattr(kind, name, None)) else None for name in names
    }


def named(path):
    module, name = path.split(":")
    return getattr(import_module(module), name)


def interface(docs, scratch):
    text = " ".join(page.read_text("utf-8") for page in docs.glob("*.md"))
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`[^`]+`", text))))
    paths = [f"dualforms{m}:{name}" for m in MODULES for name in import_module(f"dualforms{m}").__all__]
    things = {path: named(path) for path in paths + INNER}
    # Users receive these, and do not build them.
    received = {"Certificate", "Comparison", "Form", "Solution", "KernelCheck", "LossCheck"}
    return {
        "names": {p: None if p.split(":")[1] in received else parameters(t) for p, t in things.items()},
        "classes": {
            path: members(thing, words)
            for path, thing in things.items()
            if inspect.isclass(thing) and not issubclass(thing, BaseException | str)
        },
        "results": {name: members(thing, words) for name, thing in results(scratch).items()},
    }


def fitted():
    mixed = (2 * kernels.RBF(1.0) + kernels.Polynomial(2)).normalized()
    return {
        "svc": estimators.SVC().fit(X, TWO),
        "svc_pairs": estimators.SVC(kernel="linear", probability=True, random_state=0).fit(X, CLASSES),
        "svc_pairs_rbf": estimators.SVC(C=10).fit(X, CLASSES),
        "svr": estimators.SVR(kernel=mixed).fit(X, TARGETS[:, 0]),
        "ridge": estimators.KernelRidge(kernel="rbf").fit(X, TARGETS),
        "ridge_laplacian": estimators.KernelRidge(kernel="laplacian").fit(X, TARGETS[:, 1]),
        "logistic": estimators.KernelLogisticRegression(kernel="poly").fit(X, CLASSES),
    }


def solved():
    rbf = kernels.RBF(1.0)
    problems = [
        dfm.svm(X + 5, TWO),
        dfm.svm(X, TWO, rbf),
        dfm.ridge(X, TARGETS[:, 1], penalty="l1", lam=0.1),
        dfm.logistic(X, TWO, rbf, offset=False),
    ]
    return [dfm.solve(problem) for problem in problems]


def record_solutions(folder):
    """Each with its values, which also leaves in it what predicting caches."""
    pairs = [(solution, solution.decision_function(X + 0.1)) for solution in solved()]
    (folder / "solutions.pkl").write_bytes(pickle.dumps(pairs))


def outputs(model):
    methods = [name for name in ("predict", "decision_function", "predict_proba") if hasattr(model, name)]
    found = {name: getattr(model, name)(X[:4] + 0.1).tolist() for name in methods}
    return found | {name: getattr(model, name).tolist() for name in ("support_", "dual_coef_", "intercept_")}


def record(docs, folder):
    found = interface(docs, folder)
    (folder / "model.npz").unlink()
    lines = [
        f"{json.dumps([group, name, entry])}\n" for group in found for name, entry in found[group].items()
    ]
    (folder / "interface.jsonl").write_text("".join(lines), "utf-8")
    record_solutions(folder)
    for name, model in fitted().items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
        expected = {"outputs": outputs(model), "bracket": model.certificate_.bracket}
        (folder / f"{name}.json").write_text(json.dumps(expected) + "\n", "utf-8")


if __name__ == "__main__":
    record(Path(sys.argv[1]), Path(sys.argv[2]))
