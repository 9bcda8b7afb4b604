"""Files that LIBLINEAR really wrote. models/make.py has the options of each."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file

import dualforms as dfm

MODELS = Path(__file__).parent / "models"
TWO, THREE, CURVE, FAR = (load_svmlight_file(MODELS / f"{n}.data") for n in ("two", "three", "curve", "far"))


def verify(name, data, **options):
    return dfm.libsvm.verify(MODELS / f"linear_{name}.model", *data, **options)


def causes(certificate):
    return [finding.cause for finding in certificate.diagnosis]


@pytest.mark.parametrize("solver", [0, 1, 2, 3, 5, 6, 7, 11, 12, 13])
def test_each_solver_passes_at_its_own_options_alone(solver, monkeypatch):
    monkeypatch.setattr("dualforms.verifying.verification.diagnosed", lambda *arguments: arguments[-1])
    data, options = (TWO, {"class_weight": {-1: 3}}) if solver < 11 else (CURVE, {"epsilon": 0.2})
    assert verify(solver, data, C=2, **options).verdict in ("optimal", "inexact")
    assert verify(solver, data, C=0.05, **options).verdict == "suboptimal"


def test_one_against_the_rest_weighs_a_class_in_its_own_problem():
    certificate = verify("rest", THREE, C=2, class_weight={7: 3})
    assert (certificate.verdict, list(certificate.parts)) == ("optimal", [7, -2, 4])
    assert [part.verdict for part in verify("rest", THREE, C=2).parts.values()] == [
        "suboptimal",
        "optimal",
        "optimal",
    ]


def test_the_options_of_training_are_recovered():
    (finding,) = verify(0, TWO, C=30, class_weight={-1: 3}).diagnosis
    assert (finding.cause, finding.value) == ("other-strength", pytest.approx(2, rel=1e-3))
    (finding,) = verify(11, CURVE, C=2, epsilon=0.6).diagnosis
    assert (finding.cause, finding.value) == ("other-epsilon", 0.2)


def test_a_one_class_model_and_an_unpenalised_bias():
    assert verify(21, FAR[:1], nu=0.3).verdict in ("optimal", "inexact")
    free = verify("free", TWO, C=2)
    assert (free.verdict, "-R" in free.notes[0]) == ("optimal", True)


def test_the_default_tolerance_stops_early():
    certificate = verify("loose", FAR, C=100)
    assert (certificate.verdict, causes(certificate)[0]) == ("suboptimal", "stopped-early")


def test_columns_of_zeros_are_no_features():
    X, y = THREE[0].toarray(), THREE[1]
    assert verify("rest", (np.c_[X, 0 * y], y), C=2, class_weight={7: 3}).verdict == "optimal"
    for other in (np.c_[X, y], X[:, :2]):
        with pytest.raises(dfm.InputError, match="it has 3 features"):
            verify("rest", (other, y), C=2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("nr_feature 3", "nr_feature 2000000000", "3 lines of weights"),
        ("nr_class 3", "nr_class 2", "3 weights, and needs 1"),
        ("L2R_L2LOSS_SVC", "L3R", "solver_type 'L3R'"),
        ("label 7 -2", "label 7 7", "repeats a label"),
        ("w\n", "w\nx", "in place of a finite number"),
        ("bias -1\n", "", "no bias"),
    ],
)
def test_a_damaged_file(tmp_path, old, new, message):
    (tmp_path / "model").write_text((MODELS / "linear_rest.model").read_text().replace(old, new))
    with pytest.raises(dfm.InputError, match=message):
        dfm.libsvm.verify(tmp_path / "model", *THREE, C=2)


def test_the_command_line(run):
    command = ("verify", MODELS / "three.data", "--model", MODELS / "linear_rest.model")
    assert run.json(*command, "-C", 2, "--class-weight", "7=3", "--prove")["verdict"] == "optimal"
    assert "7 against the rest" in run(*command, "-C", 2, status=1).stdout
    assert "does not hold C" in run.error(*command)
    assert "has kernel linear" in run.error(*command, "-C", 2, "--kernel", "rbf")
    assert "Crammer" in run.error(*command[:-1], MODELS / "linear_joint.model", "-C", 1)
