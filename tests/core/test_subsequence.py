"""The subsequence kernel, against its definition."""

from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dualforms as dfm
from dualforms.kernels import Subsequence

STRINGS = st.text("abé😀", max_size=7)
TOKENS = st.lists(st.sampled_from(["the", "cat", "t", "", 1, -1, ("a", 2)]), max_size=7)


def brute_force(A, B, length, decay):
    def features(x):
        weights = Counter()
        for i in combinations(range(len(x)), length):
            weights[tuple(x[k] for k in i)] += decay ** (i[-1] - i[0])
        return weights

    left, right = list(map(features, A)), list(map(features, B))
    return np.array([[sum(a[u] * b[u] for u in a) for b in right] for a in left])


@pytest.mark.parametrize("sequence", [STRINGS, TOKENS], ids=["strings", "tokens"])
@given(data=st.data(), length=st.integers(1, 4), decay=st.floats(0.01, 1))
def test_against_brute_force(sequence, data, length, decay):
    A, B = (data.draw(st.lists(sequence, min_size=1, max_size=4)) for _ in range(2))
    found = Subsequence(length, decay)(A, B)
    assert found == pytest.approx(brute_force(A, B, length, decay), rel=1e-12, abs=0)


def test_several_batches_of_uneven_lengths():
    rng, kernel = np.random.default_rng(0), Subsequence(3, 0.7)
    X = ["".join(rng.choice(list("abc"), rng.integers(9))) for _ in range(70)]
    K = brute_force(X, X, 3, 0.7)
    assert np.allclose(kernel(X), K, rtol=1e-12, atol=0)
    assert np.allclose(kernel(X, X[:3]), K[:, :3], rtol=1e-12, atol=0)
    assert np.allclose(kernel.diagonal(kernel.rows(X, "X")), np.diagonal(K), rtol=1e-12, atol=0)


@pytest.mark.parametrize("decay", [0.1, 0.5, 1])
def test_published_value_for_cat_and_car(decay):
    assert Subsequence(2, decay).normalized()(["cat"], ["car"]).item() == pytest.approx(1 / (2 + decay**2))


def test_length_beyond_every_sequence_gives_zero():
    assert not Subsequence(10**9)(["cat", "car"]).any()


@pytest.mark.parametrize("container", [tuple, np.array, pd.Series, pd.DataFrame])
def test_any_column_of_strings(container):
    assert Subsequence(1)(container(["cat", "car"])).tolist() == [[3, 2], [2, 3]]


@pytest.mark.parametrize("form", [dfm.primal, dfm.dual])
def test_forms_learn_from_strings(form):
    kernel = Subsequence().normalized() + Subsequence(1)
    solution = form(dfm.svm(["cat", "cart", "dog", "dong"], list("ccdd"), kernel, C=10)).solve()
    assert solution.predict(["coat", "dig"]).tolist() == ["c", "d"]


@pytest.mark.parametrize("row", [None, np.nan, 3, [["a"]], [("a", [])], [pd.NA], ["a", np.nan], np.array(1)])
def test_bad_row_is_named(row):
    with pytest.raises(dfm.InputError, match="row 1"):
        Subsequence()(["cat", row])


@pytest.mark.parametrize("X", ["cat", {"cat", "car"}, 3, []])
def test_what_is_no_list_of_rows_is_refused(X):
    with pytest.raises(dfm.InputError, match="A "):
        Subsequence()(X)


@pytest.mark.parametrize(("name", "value"), [("length", 0), ("decay", 0), ("decay", 1.5)])
def test_parameters_out_of_range(name, value):
    with pytest.raises(dfm.InputError, match=f"{name} is {value}"):
        Subsequence(**{name: value})
