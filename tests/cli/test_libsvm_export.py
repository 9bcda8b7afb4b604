"""LIBSVM must predict from an exported model what we predict from ours."""

import numpy as np
import pytest

import dualforms as dfm
from dualforms import kernels, libsvm
from dualforms.data import Scaling
from dualforms.errors import InputError
from dualforms.estimators import SVC, SVR, KernelLogisticRegression, KernelRidge
from dualforms.persistence.files import as_model


@pytest.fixture
def theirs(svmutil, tmp_path):
    """LIBSVM's predictions and values, from a model that is exported unless it is a path already."""

    def predict(model, X, options="", first=1):
        path = model if isinstance(model, str) else str(tmp_path / "exported")
        if path is not model:
            libsvm.export(model, path)
        rows = [dict(enumerate(row, first)) for row in X.tolist()]
        labels, _, values = svmutil.svm_predict([], rows, svmutil.svm_load_model(path), f"-q {options}")
        return np.array(labels), np.array(values)

    return predict


@pytest.mark.filterwarnings("ignore::dualforms.errors.IndefiniteKernelWarning")
@pytest.mark.parametrize("labels", [(5, -2), (4, 1, 3, 0)])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
def test_classifiers(blobs, theirs, kernel, labels):
    model = SVC(kernel=kernel, coef0=0.5, decision_function_shape="ovo").fit(*blobs(labels))
    new = blobs(labels, seed=1)[0]
    predicted, values = theirs(model, new)
    assert predicted.tolist() == model.predict(new).tolist()
    assert values.squeeze() == pytest.approx(model.decision_function(new), abs=1e-9)


@pytest.mark.parametrize("model", [SVR(), SVR(epsilon=100), KernelRidge(kernel="poly", fit_intercept=True)])
def test_regressions(blobs, theirs, model):
    X, new = blobs()[0], blobs(seed=1)[0]
    X[0] = 0
    model.fit(X, np.sin(X[:, 0]) + 3)
    assert theirs(model, new)[0] == pytest.approx(model.predict(new), abs=1e-9)


@pytest.mark.parametrize(
    ("model", "labels", "columns"),
    [
        (KernelLogisticRegression(), (0, 1), [1, 0]),
        (SVC(probability=True, random_state=0), (0, 1), [1, 0]),
        (SVC(probability=True, random_state=0), (0, 1, 2), [0, 1, 2]),
    ],
)
def test_probabilities(blobs, theirs, model, labels, columns):
    X, y = blobs(labels)
    ours = model.fit(X, y).predict_proba(X)[:, columns]
    assert theirs(model, X, "-b 1")[1] == pytest.approx(ours, abs=5e-3 if len(labels) > 2 else 1e-9)


@pytest.mark.parametrize("labels", [(0, 1), (0, 1, 2, 3)])
@pytest.mark.parametrize("width", [3, 90])
def test_a_linear_model_absorbs_its_scaling(blobs, theirs, labels, width):
    X, y = blobs(labels)
    X = np.column_stack([X, np.random.default_rng(2).normal(size=(len(y), width - 3))]) * 7 + 30
    scaling = Scaling.fit(X)
    fitted = SVC(kernel="linear", decision_function_shape="ovo").fit(scaling.apply(X), y)
    model = as_model(fitted, scaling=scaling)
    assert theirs(model, X + 1)[1].squeeze() == pytest.approx(model.decision_function(X + 1), abs=1e-9)


@pytest.mark.parametrize("options", [{"penalty": "l1"}, {"lam": 1e-14}])
def test_linear_weights_that_no_sum_over_rows_gives(blobs, theirs, options):
    X, y = blobs()
    solution = dfm.solving.solve_quietly(dfm.ridge(X, y, **options))
    assert theirs(solution, X)[0] == pytest.approx(solution.predict(X), abs=1e-9)


def test_precomputed(blobs, theirs):
    X, y = blobs()
    K = kernels.RBF()(X)
    solution = dfm.solve(dfm.svm(K, y, kernels.Precomputed()))
    values = theirs(solution, np.column_stack([np.ones(len(y)), K]), first=0)[1]
    assert values.ravel() == pytest.approx(solution.decision_function(K))


@pytest.mark.parametrize("labels", [(0, 1), (3, 1, 2)])
def test_an_exported_svm_verifies_as_optimal(blobs, tmp_path, labels):
    X, y = blobs(labels)
    libsvm.export(SVC(C=3).fit(X, y), tmp_path / "m")
    assert libsvm.verify(tmp_path / "m", X, y, C=3).verdict == "optimal"


def test_what_the_format_cannot_hold_is_refused(blobs, tmp_path):
    X, y = blobs((0, 1, 2))
    for model, cause in [
        (SVC(kernel=kernels.RBF() + kernels.Linear()).fit(X, y), "no kernel"),
        (KernelLogisticRegression().fit(X, y), "one against the rest"),
        (KernelRidge().fit(X, X), "one target"),
        (SVC().fit(X, y.astype(str)), "renumber"),
        (SVC(break_ties=True).fit(X, y), "break_ties"),
        (as_model(SVC().fit(X, y), scaling=Scaling.fit(X)), "standardises"),
        (dfm.solve(dfm.ridge(X, y, kernels.Polynomial(), penalty="l1")), "no sum over its rows"),
    ]:
        with pytest.raises(InputError, match=cause):
            libsvm.export(model, tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_the_command_numbers_text_labels(run, blobs, write_csv, theirs):
    X, y = blobs(("pear", "apple", "fig"))
    run("fit", write_csv("data.csv", X, y), "-o", "m.npz")
    assert "--renumber" in run.error("export", "m.npz", "-o", "out")
    assert (
        "1 for 'apple', 2 for 'fig', 3 for 'pear'" in run("export", "m.npz", "-o", "out", "--renumber").stderr
    )
    named = [["apple", "fig", "pear"][int(k) - 1] for k in theirs("out", X)[0]]
    assert named == run("predict", "m.npz", "data.csv").stdout.split()
