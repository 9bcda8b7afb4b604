"""Sparse memory follows the data: a huge index changes no answer, and nothing is held for each column."""

import json
import pickle
import tracemalloc

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import sparse

import dualforms as dfm
from dualforms import estimators, kernels
from dualforms.cli import main
from dualforms.data import Scaling
from dualforms.verifying.answer import Answer
from dualforms.verifying.judging import gram_for

HUGE = 10**14  # no machine could give each column a byte
LARGEST_IN_A_FILE = 10**8
rng = np.random.default_rng(0)
DENSE = rng.normal(size=(45, 12)) * (rng.random((45, 12)) < 0.4)
DENSE[:30, 5] = 0  # a column that only new rows use
DENSE[np.arange(45) % 3 > 0, 7] = 0  # and one that only one class does
TRAIN = slice(30)
CLASSES = np.arange(30) % 3
SIGNS = np.where(DENSE[TRAIN, :4].sum(axis=1) > 0, 1, -1)


def spread(rows, width=HUGE):
    """The same rows, with their columns scattered up to the last of `width`."""
    X = sparse.csr_array(rows)
    return sparse.csr_array((X.data, places(width)[X.indices], X.indptr), shape=(len(rows), width))


def places(width):
    return np.linspace(3, width - 1, DENSE.shape[1]).astype(np.int64)


@pytest.fixture
def frugal(tmp_path, monkeypatch):
    """Runs some work twice. The second time, when all is imported, no byte may be spent on each column."""
    monkeypatch.chdir(tmp_path)

    def run(work, width=HUGE):
        expected = work(DENSE.shape[1] + 3)
        if width < HUGE:
            tracemalloc.start()
        try:
            found = work(width)
            assert tracemalloc.get_traced_memory()[1] < width / 4
        finally:
            tracemalloc.stop()
        assert np.asarray(found) == pytest.approx(np.asarray(expected), abs=1e-6)
        assert all(path.stat().st_size < 30_000 for path in tmp_path.iterdir())

    return run


PROBLEMS = {
    "linear": lambda X: dfm.svm(X, SIGNS),
    "l1": lambda X: dfm.logistic(X, SIGNS, lam=0.5, penalty="l1"),
    "rbf": lambda X: dfm.ridge(X, SIGNS, kernels.RBF(0.2)),
    "combined": lambda X: dfm.svr(X, SIGNS, kernels.Polynomial(2).normalized() + 2 * kernels.Linear()),
    "ball": lambda X: dfm.svdd(X, C=0.2),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_solving_certifying_predicting_and_saving(frugal, name):
    def work(width):
        problem = PROBLEMS[name](spread(DENSE[TRAIN], width))
        solution = dfm.solve(problem)
        assert solution._repr_html_()
        assert solution.to_dict()["verdict"] == "optimal"
        assert solution.prove().relative_width < 1e-6
        if name != "l1":
            assert dfm.verify(problem, solution.alpha).verdict == "optimal"
        if name == "linear":
            assert dfm.verify(problem, solution.alpha / 2, 1.0).verdict == "suboptimal"
        dfm.save(solution, "model.npz")
        models = solution, dfm.load("model.npz"), pickle.loads(pickle.dumps(solution))
        return [model.decision_function(spread(DENSE, width)) for model in models]

    frugal(work)


@pytest.mark.parametrize("kind", ["SVC", "KernelLogisticRegression", "LinearSVC"])
def test_estimators_with_several_classes(frugal, kind):
    def work(width):
        model = getattr(estimators, kind)(**({} if kind == "LinearSVC" else {"kernel": "linear"}))
        model.fit(spread(DENSE[TRAIN], width), CLASSES)
        dfm.save(model, "model.npz")
        return [each.decision_function(spread(DENSE, width)) for each in (model, dfm.load("model.npz"))]

    frugal(work)


@pytest.mark.parametrize("options", ["--gamma 0.2", "--kernel linear", "--kernel linear --standardize"])
def test_the_command(frugal, options):
    def run(command):
        result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    def work(width):
        for name, rows in ("train", DENSE[TRAIN]), ("new", DENSE):
            with open(name, "w", encoding="utf-8") as file:
                for row, label in zip(rows, np.resize(SIGNS, len(rows)), strict=True):
                    print(
                        label,
                        *(f"{j + 1}:{x}" for j, x in zip(places(width), row, strict=True) if x),
                        file=file,
                    )
        run(f"fit train -o model.npz {options}")
        run("export model.npz -o exported")
        if "standardize" not in options:
            assert json.loads(run("verify train --model exported -C 1 --json"))["verdict"] == "optimal"
        with open("exported", encoding="utf-8") as file:
            pairs = [word.split(":") for word in file.read().split() if ":" in word]
        exported = [(places(width).tolist().index(int(j) - 1), float(x)) for j, x in pairs]
        labels = [line.split(",")[0] for line in run("predict model.npz new").splitlines()[-len(DENSE) :]]
        return [*np.ravel(exported), *map(float, labels)]

    frugal(work, LARGEST_IN_A_FILE)


@pytest.fixture
def few_are_many(monkeypatch):
    monkeypatch.setattr("dualforms._core.columns.FEW_COLUMNS", 20)


@pytest.mark.usefixtures("few_are_many")
def test_those_who_ask_get_every_column():
    width = 200
    wide, narrow = spread(DENSE[TRAIN], width), sparse.csr_array(DENSE[TRAIN])

    def placed(values, rest=0.0):
        full = np.full((*values.shape[:-1], width), rest)
        full[..., places(width)] = values
        return full

    ours, theirs = (dfm.solve(PROBLEMS["l1"](X)) for X in (wide, narrow))
    np.testing.assert_allclose(ours.w, placed(theirs.w), atol=1e-7)
    assert ours.selected_names == [f"x{j}" for j in places(width)[theirs.selected]]
    for model in estimators.SVC(kernel="linear"), estimators.LinearSVC():
        ours, theirs = (model.fit(X, CLASSES).coef_ for X in (wide, narrow))
        np.testing.assert_allclose(ours, placed(theirs), atol=1e-7)
    np.testing.assert_allclose(Scaling.fit(wide).scale, placed(Scaling.fit(narrow).scale, 1.0))


@pytest.mark.usefixtures("few_are_many")
@pytest.mark.parametrize("name", ["linear", "l1", "ball"])
def test_weights_on_the_used_columns_are_judged_on_those_alone(name):
    problem = PROBLEMS[name](spread(DENSE[TRAIN], 200))
    w = dfm.solve(problem).w
    assert gram_for(problem, Answer(w=w)).size <= DENSE.shape[1]
    assert dfm.verify(problem, w=w).verdict == "optimal"
    assert dfm.verify(problem, w=w / 2).verdict == "suboptimal"


@pytest.mark.usefixtures("few_are_many")
def test_a_weight_on_an_unused_column_counts():
    problem = dfm.svm(spread(DENSE[TRAIN], 200), SIGNS)
    solution = dfm.solve(problem)
    w = solution.w.copy()
    assert dfm.verify(problem, w=w, w0=solution.w0).verdict == "optimal"
    w[0] = 2
    certificate = dfm.verify(problem, w=w, w0=solution.w0)
    assert certificate.verdict == "suboptimal"
    assert certificate.primal == pytest.approx(solution.objective + 2)
    assert dfm.prove(problem, solution.alpha, solution.w0, w=w).bracket[1] == pytest.approx(
        solution.objective + 2
    )
