"""Files from the past, from elsewhere, from the future, and damaged ones."""

import copy
import json
import pickle
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest

import dualforms as dfm
from tests.persistence.models import MAKERS, fitted

FIXTURES = Path(__file__).parent / "version_1"


def members(path):
    with np.load(path, allow_pickle=False) as file:
        arrays = dict(file)
    return json.loads(arrays.pop("header").tobytes()), arrays


def written(path, header, arrays, write=np.savez):
    write(path, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    return path


@pytest.mark.parametrize("name", ["pairs", "polynomial", "sequences", "sparse"])
def test_version_1_still_predicts_what_it_did(name):
    """These files were written once, from generated data. Never write them again."""
    model, case = (
        dfm.load(FIXTURES / f"{name}.npz"),
        json.loads((FIXTURES / "expected.json").read_text())[name],
    )
    assert model.certificate.verdict == "optimal"
    np.testing.assert_allclose(model.decision_function(case["X"]), case["f"], rtol=1e-10)
    if model.classes is not None:
        assert model.predict(case["X"]).tolist() == case["labels"]
        np.testing.assert_allclose(model.predict_proba(case["X"]), case["p"], rtol=1e-10)


def test_the_documented_layout_is_enough_to_predict():
    header, a = members(FIXTURES / "pairs.npz")
    x = np.array([[3.0, -8.0, 0, 1]])
    z = (x - a["scaling_mean"]) / a["scaling_scale"]
    k = np.exp(-header["kernel"]["gamma"] * ((a["vectors"] - z) ** 2).sum(axis=1))
    group = np.repeat([0, 1, 2], a["n_support"])
    f = [
        (a["dual_coef"][j - 1] * k)[group == i].sum() + (a["dual_coef"][i] * k)[group == j].sum()
        for i, j in [(0, 1), (0, 2), (1, 2)]
    ]
    np.testing.assert_allclose(dfm.load(FIXTURES / "pairs.npz").decision_function(x)[0], f + a["intercept"])


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    path = written(tmp_path / "new.npz", {"format": "dualforms model", "version": 3}, {})
    with pytest.raises(dfm.InputError, match=r"new.npz: .*version 3.*Upgrade"):
        dfm.load(path)


def test_foreign_files(tmp_path):
    np.savez(tmp_path / "arrays.npz", x=np.ones(3))
    np.savez(tmp_path / "header.npz", header=np.ones(3))
    np.save(tmp_path / "array.npy", np.ones(3))
    (tmp_path / "model.pkl").write_bytes(pickle.dumps({}))
    (tmp_path / "data.csv").write_text("a,b\n1,2\n")
    for path in tmp_path.iterdir():
        with pytest.raises(dfm.InputError, match="not a dualforms model"):
            dfm.load(path)
    for path, message in [(tmp_path, "not a regular file"), (tmp_path / "absent", "No such file")]:
        with pytest.raises(dfm.InputError, match=message):
            dfm.load(path)


def test_every_truncation_is_named(tmp_path):
    data, path = (FIXTURES / "pairs.npz").read_bytes(), tmp_path / "cut.npz"
    for size in [*range(5), *range(5, len(data), 53), len(data) - 1]:
        path.write_bytes(data[:size])
        with pytest.raises(dfm.InputError, match="truncated"):
            dfm.load(path)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("member", ["header", "classes", "dual_coef"])
def test_a_pickled_array_is_never_unpickled(member, tmp_path):
    with np.load(FIXTURES / "pairs.npz") as file:
        np.savez(tmp_path / "model.npz", **{**file, member: np.array([Touches(tmp_path / "ran")])})
    with pytest.raises(dfm.InputError):
        dfm.load(tmp_path / "model.npz")
    assert not (tmp_path / "ran").exists()


def test_a_compressed_file_loads_within_the_budget(tmp_path):
    header, arrays = members(FIXTURES / "pairs.npz")
    path = written(tmp_path / "small.npz", header, arrays | {"extra": np.zeros(10**6)}, np.savez_compressed)
    np.testing.assert_array_equal(dfm.load(path).dual_coef, arrays["dual_coef"])
    with dfm.memory_budget(0.001), pytest.raises(dfm.TooLargeError, match="Unpacking"):
        dfm.load(path)


def test_damaged_bytes_are_refused_or_harmless(tmp_path):
    rng, path = random.Random(0), tmp_path / "model.npz"
    data, x = (FIXTURES / "pairs.npz").read_bytes(), [[1.0, 2, 0, 1]]
    wanted, refused = dfm.load(FIXTURES / "pairs.npz").predict_proba(x), 0
    for _ in range(600):
        start, cut = rng.randrange(len(data)), rng.choice([1, 1, 2, 8, 100])
        path.write_bytes(data[:start] + rng.randbytes(rng.choice([cut, cut, 0])) + data[start + cut :])
        try:
            model = dfm.load(path)
        except dfm.InputError:
            refused += 1
        else:
            np.testing.assert_array_equal(model.predict_proba(x), wanted)
    assert refused > 400


@pytest.mark.filterwarnings("ignore:invalid escape")  # Python's parser, reading a damaged header
def test_damaged_array_headers_with_true_checksums(tmp_path):
    rng, refused = random.Random(0), 0
    with zipfile.ZipFile(FIXTURES / "pairs.npz") as archive:
        whole = {name: archive.read(name) for name in archive.namelist()}
    for _ in range(200):
        victim, start = rng.choice(list(whole)), rng.randrange(80)
        with zipfile.ZipFile(tmp_path / "model.npz", "w") as archive:
            for name, data in whole.items():
                changed = data[:start] + bytes([rng.choice(b"0189-(),'<>OUVf\\\0")]) + data[start + 1 :]
                archive.writestr(name, changed if name == victim else data)
        try:
            str(dfm.load(tmp_path / "model.npz"))
        except dfm.InputError:
            refused += 1
    assert refused > 150


VALUES = [
    None,
    True,
    False,
    0,
    -1,
    1,
    2,
    3,
    10**30,
    10**400,
    0.5,
    1e308,
    float("nan"),
    "",
    "x",
    "\ud800",
    [],
    {},
]
VALUES += [
    [[]],
    [1, "a"],
    ["a", "a"],
    [None],
    "ovo",
    "ovr",
    "single",
    "targets",
    "binary",
    "l1",
    "inf",
    "sum",
]
VALUES += [{"name": "precomputed"}, {"name": "linear"}, {"name": "subsequence", "length": 2, "decay": 0.5}]
VALUES += [
    {"name": "coordinatewise", "kernels": []},
    {"name": "normalized", "kernel": {"name": "precomputed"}},
]


def change_a_field(node, rng):
    key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
    if node[key] and isinstance(node[key], dict | list) and rng.random() < 0.7:
        change_a_field(node[key], rng)
    elif rng.random() < 0.15:
        del node[key]
    else:
        node[key] = copy.deepcopy(rng.choice(VALUES))


def change_an_array(arrays, rng):
    a = arrays[name := rng.choice(list(arrays))]
    options = [
        a[:0],
        a[1:],
        a[::-1],
        a.T,
        a[None],
        a.astype(str),
        np.array(1.0),
        rng.choice(list(arrays.values())),
    ]
    if a.dtype.kind in "if":
        options += [
            -a,
            0 * a,
            a + np.int64(10**6),
            a * np.nan,
            a.astype("f4"),
            a.astype(complex),
            a.astype(">f8"),
            a * 1e300,
        ]
    arrays[name] = rng.choice(options)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", MAKERS)
def test_wrong_contents_raise_only_our_errors(name, tmp_path):
    (model, new), rng, path = fitted(name), random.Random(name), tmp_path / "model.npz"
    dfm.save(model, path)
    whole, refused = members(path), 0
    for _ in range(100):
        header, arrays = copy.deepcopy(whole)
        change_a_field(header, rng) if rng.random() < 0.6 else change_an_array(arrays, rng)
        try:
            loaded = dfm.load(written(path, header, arrays))
            assert str(loaded) != str(loaded.certificate)
            assert len(loaded.predict(new)) == len(loaded.decision_function(new)) == 9
            assert not loaded.has_probabilities or loaded.predict_proba(new).shape == (9, len(loaded.classes))
        except dfm.InputError:
            refused += 1
    assert refused > 50
