"""The SVM's relatives are saved, in the oldest version of the format that holds each."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

import dualforms as dfm
from dualforms import estimators, kernels
from dualforms.penalties import ElasticNet

X = np.random.default_rng(0).normal(size=(30, 2)) + 3
NEW = np.vstack([X, 2 * X - 3])
T = X[:, 0] + np.sin(3 * X[:, 1])
LABELS = np.where(X[:, 0] > np.median(X[:, 0]), "high", "low")
METHODS = {"svr": [T], "nu_svr": [T], "nu_svm": [LABELS], "one_class": [], "svdd": []}


def parts(path):
    with np.load(path) as file:
        arrays = dict(file)
    return json.loads(arrays.pop("header").tobytes()), arrays


def assert_round_trip(model, new, path, version):
    dfm.save(model, path)
    loaded = dfm.load(path)
    assert parts(path)[0]["version"] == version
    np.testing.assert_array_equal(loaded.predict(new), model.predict(new))
    values = getattr(model, "decision_function", model.predict)
    np.testing.assert_array_equal(loaded.decision_function(new), values(new))
    return loaded


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kernel", [kernels.Linear(), kernels.RBF(0.5), kernels.Precomputed()], ids=str)
def test_a_solution_predicts_the_same_bits(method, kernel, tmp_path):
    new = kernels.RBF(0.5)(NEW, X) if kernel == kernels.Precomputed() else NEW
    solution = dfm.solve(getattr(dfm, method)(new[:30], *METHODS[method], kernel))
    loaded = assert_round_trip(solution, new, tmp_path / "model.npz", 1 if METHODS[method] else 2)
    assert loaded.detects_novelty == (not METHODS[method]) == ("novelty" in str(loaded))


@pytest.mark.parametrize("name", ["NuSVC", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR"])
def test_an_estimator_predicts_the_same_bits(name, tmp_path):
    model = getattr(estimators, name)().fit(X, np.argsort(np.argsort(T)) // 10)
    assert_round_trip(model, NEW, tmp_path / "model.npz", 2 if name == "OneClassSVM" else 1)


def test_the_elastic_net_needs_version_2(tmp_path):
    solution = dfm.solve(dfm.ridge(X, T, penalty=ElasticNet(0.5)))
    assert assert_round_trip(solution, NEW, tmp_path / "model.npz", 2).penalty == "ElasticNet(l1_ratio=0.5)"


def test_a_file_of_version_2_still_loads():
    """It is the least ball about (0, 0) and (2, 0), so f is 1 less the squared distance from (1, 0)."""
    model = dfm.load(Path(__file__).parent / "version_2" / "ball.npz")
    rows = [[1, 0], [1, 1], [3, 2]]
    np.testing.assert_allclose(model.decision_function(rows), [1, 0, -7], atol=1e-12)
    assert model.predict(rows).tolist() == [1, 1, -1]


@pytest.mark.parametrize("novelty", [None, {"ball": 1, "boundary": 0.0}, {"ball": True, "boundary": -1.0}])
def test_a_damaged_novelty_field_is_refused(novelty, tmp_path):
    dfm.save(dfm.solve(dfm.svdd(X)), path := tmp_path / "model.npz")
    header, arrays = parts(path)
    text = json.dumps(header | {"novelty": novelty}).encode()
    np.savez(path, header=np.frombuffer(text, np.uint8), **arrays)
    with pytest.raises(dfm.InputError, match="damaged"):
        dfm.load(path)


def test_a_ball_sees_features_that_training_never_met(tmp_path):
    solution = dfm.solve(dfm.svdd([[0.0], [2.0]]))
    dfm.save(solution, tmp_path / "model.npz", schema=dfm.data.Schema("libsvm", "label", 1))
    wider = csr_array([[1.0, 2.0]])
    np.testing.assert_allclose(dfm.load(tmp_path / "model.npz").decision_function(wider), -3)
