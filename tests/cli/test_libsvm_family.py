"""All five of LIBSVM's types: files that svm-train wrote (see models/make.py), and ours in LIBSVM's hands."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file

import dualforms as dfm
from dualforms import estimators, kernels, libsvm
from dualforms.interop import libsvm_file

MODELS = Path(__file__).parent / "models"
RBF = kernels.RBF(1 / 3)
PASSING = ("optimal", "inexact")


def data(name):
    X, y = load_svmlight_file(MODELS / f"{name}.data")
    return X.toarray(), y


@pytest.mark.parametrize(
    ("model", "name", "options"),
    [
        ("c_svc", "three", {"C": 3}),
        ("nu_svc", "three", {"nu": 0.43}),
        ("nu_svc_linear", "two", {"nu": 0.55}),
        ("one_class", "two", {"nu": 0.33}),
        ("epsilon_svr", "curve", {"C": 3, "epsilon": 0.2}),
        ("nu_svr", "curve", {"C": 3, "nu": 0.43}),
    ],
)
def test_each_type_passes_in_any_order_of_rows(model, name, options):
    X, y = data(name)
    assert libsvm.verify(MODELS / f"{model}.model", X[::-1], y[::-1], **options).verdict in PASSING


def test_the_command_line(run):
    one_class = ("verify", MODELS / "two.data", "--model", MODELS / "one_class.model")
    assert run.json(*one_class, "--nu", 0.33, "--prove")["verdict"] in PASSING
    (finding,) = run.json(*one_class, status=1)["diagnosis"]
    assert (finding["cause"], finding["value"]) == ("other-nu", pytest.approx(0.33))
    assert "-C does not apply" in run.error(*one_class, "-C", 1)
    assert "has method one_class" in run.error(*one_class, "--method", "svm")


@pytest.mark.parametrize(("method", "name"), [("nu_svr", "epsilon"), ("nu_svm", "rho"), ("svdd", "radius")])
def test_an_answer_with_its_width_on_the_command_line(run, method, name):
    X, y = data("two")
    solution = dfm.solve(dfm.svdd(X, RBF) if method == "svdd" else getattr(dfm, method)(X, y, RBF))
    np.savetxt("coef", solution.problem.signs * solution.alpha)
    command = ("verify", MODELS / "two.data", "--method", method, "--gamma", 1 / 3, "--coef", "coef")
    assert run.json(*command, f"--{name}", getattr(solution, name))["verdict"] == "optimal"
    assert run.json(*command, f"--{name}", 2, status=1)["diagnosis"][0]["cause"] == name


@pytest.mark.parametrize(
    ("fit", "model", "name", "options"),
    [
        (lambda X, y: dfm.solve(dfm.nu_svm(X, y, nu=0.55)), "nu_svc_linear", "two", {"nu": 0.55}),
        (estimators.NuSVC(nu=0.43, gamma=1 / 3).fit, "nu_svc", "three", {"nu": 0.43}),
        (lambda X, y: dfm.solve(dfm.nu_svr(X, y, RBF, 3, 0.43)), "nu_svr", "curve", {"C": 3, "nu": 0.43}),
        (estimators.NuSVR(C=3, nu=0.43, gamma=1 / 3).fit, "nu_svr", "curve", {"C": 3, "nu": 0.43}),
        (lambda X, y: dfm.solve(dfm.one_class(X, RBF, 0.33)), "one_class", "two", {"nu": 0.33}),
        (lambda X, y: dfm.solve(dfm.svdd(X, RBF, 1 / 9.9)), "one_class", "two", {"nu": 0.33}),
        (estimators.OneClassSVM(nu=0.33, gamma=1 / 3).fit, "one_class", "two", {"nu": 0.33}),
    ],
)
def test_we_write_the_model_that_svm_train_does(write_sparse, tmp_path, fit, model, name, options):
    X, y = data(name)
    ours, path = fit(X, y), tmp_path / "model"
    dfm.save(ours, tmp_path / "saved.npz")
    libsvm.export(dfm.load(tmp_path / "saved.npz"), path)
    assert libsvm.verify(path, X, y, **options).verdict == "optimal"
    written, theirs = map(libsvm_file.read, (path, MODELS / f"{model}.model"))
    assert written.svm_type == theirs.svm_type
    # The order of the classes, and so of the pairs and their signs, follows the training file.
    assert np.sort(np.abs(written.rho)) == pytest.approx(np.sort(np.abs(theirs.rho)), abs=1e-2)
    assert np.abs(written.coef).sum() == pytest.approx(np.abs(theirs.coef).sum(), rel=1e-2)
    if shutil.which("svm-predict"):
        new = np.r_[X, X + 0.3]
        files = [write_sparse("new", new, np.zeros(len(new))), "model", "predicted"]
        subprocess.run(["svm-predict", "-q", *files], cwd=tmp_path, check=True)
        assert np.loadtxt(tmp_path / "predicted") == pytest.approx(ours.predict(new), abs=1e-9)


def test_a_ball_that_is_no_half_space_is_refused(tmp_path):
    with pytest.raises(dfm.InputError, match="RBF"):
        libsvm.export(dfm.solve(dfm.svdd(data("two")[0])), tmp_path / "model")
