import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array, hstack

import dualforms as dfm
from dualforms import kernels
from dualforms.data import Scaling, Schema
from dualforms.estimators import SVC, KernelRidge
from tests.persistence.models import FOUR, MAKERS, NEW, TWO, WORDS, T, X, fitted, frame, sparse


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def reloaded(model, path, **options):
    dfm.save(model, path, **options)
    return dfm.load(path)


@pytest.mark.parametrize("name", MAKERS)
def test_predictions_are_bit_identical(name, path):
    model, new = fitted(name)
    loaded = reloaded(model, path)
    for method in ["predict", "decision_function"] + ["predict_proba"] * loaded.has_probabilities:
        if hasattr(model, method):
            np.testing.assert_array_equal(
                getattr(loaded, method)(new), getattr(model, method)(new), strict=True
            )
    assert loaded.has_probabilities == (name in ("logistic", "pairs", "rest"))
    certificate = getattr(model, "certificate", None) or model.certificate_
    assert (loaded.certificate.verdict, loaded.certificate.primal) == ("optimal", certificate.primal)
    assert {key: part.dual for key, part in loaded.certificate.parts.items()} == {
        key: part.dual for key, part in certificate.parts.items()
    }
    assert "not checked again" in str(loaded.certificate)
    assert str(loaded.kernel) in str(loaded)


@pytest.mark.parametrize("name", MAKERS)
def test_saving_a_loaded_model_gives_the_same_bytes(name, path):
    loaded = reloaded(fitted(name)[0], path)
    first = path.read_bytes()
    dfm.save(pickle.loads(pickle.dumps(loaded)), path)
    assert path.read_bytes() == first


@pytest.mark.parametrize("name", ["hard margin", "polynomial ridge", "projected", "tokens", "sparse linear"])
def test_the_expansion_is_the_model(name, path):
    model, new = fitted(name)
    m = reloaded(model, path)
    by_hand = m.kernel(new, m.support_vectors) @ m.dual_coef[0] + m.intercept[0]
    np.testing.assert_allclose(by_hand, m.decision_function(new), atol=1e-8)


def test_an_l1_model_has_weights_and_no_expansion(path):
    solution, new = fitted("l1")
    m = reloaded(solution, path)
    assert (m.penalty, len(m.support)) == ("l1", 0)
    np.testing.assert_allclose(m.kernel.features(new) @ m.weights[0] + m.intercept, solution.predict(new))


def test_columns_go_by_name(path):
    model, new = fitted("pairs")
    loaded, f = reloaded(model, path), model.decision_function(new)
    np.testing.assert_array_equal(loaded.decision_function(new[["c", "a", "b"]].assign(id="x")), f)
    np.testing.assert_array_equal(loaded.decision_function(NEW), f)
    with pytest.raises(dfm.InputError, match=r"lacks the columns \['b'\]"):
        loaded.predict(new.rename(columns={"b": "B"}))
    with pytest.raises(dfm.InputError, match="several columns named 'a'"):
        loaded.predict(pd.concat([new, new[["a"]]], axis=1))
    with pytest.raises(dfm.InputError, match="2 columns"):
        loaded.predict(NEW[:, :2])


def test_raw_columns_are_encoded_and_scaled(path, tmp_path):
    table = frame(100 * X + 7).assign(colour=np.array(["red", "blue", "green"])[FOUR % 3], label=TWO)
    table.to_csv(tmp_path / "train.csv", index=False)
    data = dfm.data.read(tmp_path / "train.csv")
    scaling = Scaling.fit(data.X)
    model = SVC().fit(scaling.apply(data.X), data.y)
    loaded = reloaded(model, path, schema=data.schema, scaling=scaling)
    f = model.decision_function(scaling.apply(data.X))
    assert loaded.schema == data.schema
    untidy = table.assign(colour=" " + table.colour.str.upper()).iloc[:, ::-1]
    for rows in (data.X, table, untidy, pd.DataFrame(data.X, columns=data.feature_names)):
        np.testing.assert_array_equal(loaded.decision_function(rows), f)
    with pytest.raises(dfm.InputError, match="'colour' has 'pink' in row 0"):
        loaded.predict(table.assign(colour="pink"))
    with pytest.raises(dfm.InputError, match="Column 'b' has NaN in row 0"):
        loaded.predict(table.assign(b=np.nan))


def test_a_column_of_sequences_goes_by_name(path):
    schema = Schema("sequences", "y", 1, columns=("dna", "y"), features=("dna",), has_header=True)
    model, new = fitted("strings")
    table = pd.DataFrame({"id": range(len(new)), "dna": new})
    np.testing.assert_array_equal(
        reloaded(model, path, schema=schema).predict(table), model.predict(WORDS[36:])
    )


@pytest.mark.parametrize("kernel", [kernels.RBF(), kernels.Polynomial(2), kernels.Linear().normalized()])
def test_libsvm_rows_may_be_wider_or_narrower(kernel, path):
    train, wide = sparse(X), csr_array(hstack([sparse(NEW), sparse(NEW[:, :1])]))
    loaded = reloaded(KernelRidge(kernel=kernel).fit(train, T), path, schema=Schema("libsvm", "label", 3))
    padded = KernelRidge(kernel=kernel).fit(np.column_stack([train.toarray(), 0 * T]), T)
    np.testing.assert_allclose(loaded.predict(wide), padded.predict(wide.toarray()), atol=1e-9)
    np.testing.assert_allclose(
        loaded.predict(wide[:, :2]), padded.predict(wide.toarray() * [1, 1, 0, 0]), atol=1e-9
    )


class Own(kernels.RBF):
    def matrix(self, A, B):
        return super().matrix(A, B) + 1


@pytest.mark.parametrize(
    "kernel", [lambda A, B: A @ B.T, kernels.RBF() + kernels.Linear().scaled(lambda x: 2.0), Own()]
)
def test_a_kernel_with_code_is_refused(kernel, path):
    with pytest.raises(dfm.InputError, match=r"holds Python code.*Precomputed"):
        dfm.save(dfm.solve(dfm.ridge(X, T, kernel)), path)
    assert not path.exists()


def test_what_cannot_be_saved_is_named(path):
    model = fitted("rest")[0]
    for thing, options, message in [
        (SVC(), {}, "not fitted"),
        (model, {"scaling": Scaling([0], [1])}, "scaling is for 1 features, and the model takes 3"),
        (model, {"schema": Schema("libsvm", "label", 5)}, "schema is for 5"),
        (model, {"schema": {}}, "not a Schema"),
        (dfm.solve(dfm.ridge([[(1, 2)], [(3, 4)]], [0, 1], kernels.Subsequence(1))), {}, "token"),
    ]:
        with pytest.raises(dfm.InputError, match=message):
            dfm.save(thing, path, **options)
    for place, message in [(path.parent, "folder"), (path / "below", "cannot be written"), (3, "path is 3")]:
        with pytest.raises(dfm.InputError, match=message):
            dfm.save(model, place)


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_keeps_the_old_file(failure, path, monkeypatch):
    dfm.save(fitted("rest")[0], path)
    before = path.read_bytes()

    def half(file, **arrays):
        file.write(b"PK")
        raise failure

    monkeypatch.setattr(np, "savez", half)
    with pytest.raises((dfm.InputError, KeyboardInterrupt)):
        dfm.save(fitted("pairs")[0], path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_saving_keeps_the_name_links_and_permissions(tmp_path):
    real, link = tmp_path / "model.v2", tmp_path / "current"
    real.touch(mode=0o600)
    link.symlink_to(real)
    dfm.save(fitted("rest")[0], link)
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o600
    assert dfm.load(real).scheme == "ovr"


def test_predicting_loads_no_heavy_library(path):
    dfm.save(fitted("rest")[0], path)
    code = (
        "import sys, dualforms; dualforms.load(sys.argv[1]).predict([[0, 0, 0]]);"
        "print(*{'sklearn', 'cvxpy', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True).strip() == ""
