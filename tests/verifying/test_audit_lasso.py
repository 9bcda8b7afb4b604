"""`audit` on scikit-learn's models with an l1 part in their penalty."""

import numpy as np
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression, MultiTaskLasso

import dualforms as dfm

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

rng = np.random.default_rng(0)
X = rng.normal(size=(50, 8)) + rng.normal(size=(50, 1))
Y = X[:, :3] @ rng.normal(size=(3, 2)) + rng.normal(size=(50, 2)) + 1
WEIGHTS = rng.choice([0, 0.5, 1, 3], 50)
TIGHT = {"tol": 1e-13, "max_iter": 10**5}


def logistic(ratio, solver):
    # Before scikit-learn 1.8, l1_ratio alone does not choose the penalty.
    old = tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 8)
    named = {"penalty": "l1"} if ratio == 1 else {"penalty": "elasticnet", "l1_ratio": ratio}
    mix = named if old else {"l1_ratio": ratio}
    return LogisticRegression(C=0.3, solver=solver, random_state=0, tol=1e-8, max_iter=10**4, **mix)


MODELS = [
    Lasso(0.1, **TIGHT),
    Lasso(0.1, fit_intercept=False, **TIGHT),
    ElasticNet(0.2, l1_ratio=0.3, **TIGHT),
    logistic(1, "liblinear"),
    logistic(0.5, "saga"),
]


@pytest.mark.parametrize("model", MODELS, ids=range(len(MODELS)))
def test_a_converged_fit_passes_and_other_weights_do_not(model):
    y = Y[:, 0] > 1 if isinstance(model, LogisticRegression) else Y[:, 0]
    fitted = clone(model).fit(X, y, sample_weight=WEIGHTS)
    assert dfm.audit(fitted, X, y, WEIGHTS).verdict == "optimal"
    assert dfm.audit(fitted, X, y).verdict == "suboptimal"


def test_each_target_is_a_part_and_the_default_tolerance_passes():
    certificate = dfm.audit(Lasso(0.1).fit(sparse.csr_matrix(X), Y), sparse.csr_matrix(X), Y)
    assert list(certificate.parts) == [0, 1]
    assert certificate.verdict in ("optimal", "inexact")


def test_a_fit_that_ran_out_of_iterations_is_told_so():
    certificate = dfm.audit(ElasticNet(0.01, max_iter=1).fit(X, Y[:, 0]), X, Y[:, 0])
    assert certificate.verdict == "suboptimal"
    assert certificate.diagnosis[0].cause == "stopped-early"


@pytest.mark.parametrize(
    ("model", "message"), [(Lasso(positive=True), "bounds on w"), (MultiTaskLasso(), "does not know")]
)
def test_another_problem_is_refused(model, message):
    with pytest.raises(dfm.InputError, match=message):
        dfm.audit(model.fit(X, Y), X, Y)
