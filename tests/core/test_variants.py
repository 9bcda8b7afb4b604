"""A Problem is the same however it was reached."""

import math

import numpy as np
import pytest

import dualforms as dfm
from dualforms import losses
from dualforms.gram import FeatureGram

X = [[0], [1], [3], [4], [6], [5]]
Y = [-1, -1, 1, 1, 1, -1]


@pytest.mark.parametrize(
    ("method", "loss", "strength"),
    [
        (dfm.svm, losses.Hinge(), "C"),
        (dfm.ridge, losses.Squared(), "lam"),
        (dfm.logistic, losses.Logistic(), "lam"),
    ],
)
def test_a_textbook_loss_makes_the_textbook_method(method, loss, strength):
    named = method(X, Y, **{strength: 2})
    spelled = dfm.Problem(X, Y, loss, **{strength: 2})
    assert str(spelled) == str(named)
    assert [build(spelled).source for build in (dfm.primal, dfm.dual)] == [
        build(named).source for build in (dfm.primal, dfm.dual)
    ]


def test_the_svms_variants_come_with_it():
    assert dfm.primal(dfm.Problem(X, Y, losses.Hinge(), C=1), "hinge").name == "hinge primal"


def test_a_variant_is_the_problem_that_the_constructor_would_make():
    original = dfm.svm(X, Y, C=2)
    variant = original.variant(loss=losses.Logistic(), lam=4, sample_weight=[1, 2, 0, 1, 1, 1])
    built = dfm.logistic(X, Y, lam=4, sample_weight=[1, 2, 0, 1, 1, 1])
    assert (variant.method, variant.costs.tolist()) == ("logistic", built.costs.tolist())
    assert dfm.solve(variant).objective == pytest.approx(dfm.solve(built).objective)
    assert (original.method, original.costs.tolist()) == ("svm", [2] * 6)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"C": -1}, "C is -1"),
        ({"loss": losses.Logistic()}, "C is inf"),
        ({"loss": losses.Poisson(), "C": 1}, "counts"),
        ({"y": np.ones(5)}, "6 values"),
        ({"sample_weight": [1, 1, 0, 0, 0, 1]}, "one whole class"),
        ({"offset": False}, "centred"),
        ({"gram": FeatureGram(dfm.kernels.Linear(), np.ones((2, 1)), None)}, "2 rows"),
    ],
)
def test_a_variant_is_checked(change, cause):
    with pytest.raises(dfm.InputError, match=cause):
        dfm.svm(X, Y, C=math.inf).variant(**change)
