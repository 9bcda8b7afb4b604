import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

import dualforms as dfm
from tests.problems import CASES, blobs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, y = blobs(63, 3)
X = np.abs(X + 2) / 2
y[:12] = 1
WEIGHTS = np.random.default_rng(0).choice([0, 0.5, 1, 3], 63)
FLOWERS, KINDS = load_iris(return_X_y=True)
ORDER = np.random.default_rng(0).permutation(150)[:120]
FLOWERS, KINDS = scale(FLOWERS)[ORDER], np.array(["c", "a", "b"])[KINDS[ORDER]]
TIGHT = {"tol": 1e-9, "max_iter": 10**6}


def causes(certificate):
    return [finding.cause for finding in certificate.diagnosis]


def quadratic(A, B):
    return (A @ B.T + 1) ** 2


MODELS = [
    SVC(),
    SVC(kernel="linear", class_weight="balanced"),
    SVC(kernel="poly", gamma="auto", coef0=1, class_weight={1: 3}),
    SVC(kernel="poly", degree=0),
    SVR(epsilon=0.3),
    SVR(kernel="linear", epsilon=0),
    LinearSVC(**TIGHT),
    LinearSVC(class_weight="balanced", intercept_scaling=3, dual=True, **TIGHT),
    LinearSVC(loss="hinge", class_weight={-1: 2}, fit_intercept=False, **TIGHT),
    LinearSVC(penalty="l1", **TIGHT),
    LinearSVR(epsilon=0.2, **TIGHT),
    LinearSVR(loss="squared_epsilon_insensitive", epsilon=0.2, dual=False, intercept_scaling=2, **TIGHT),
    RidgeClassifier(class_weight="balanced", tol=1e-9),
    KernelRidge(0.3),
    KernelRidge(kernel="rbf"),
    KernelRidge(kernel="poly", degree=2),
    KernelRidge(kernel="laplacian", gamma=0.2),
    Ridge(3, tol=1e-9),
    Ridge(fit_intercept=False, tol=1e-9),
    LogisticRegression(C=5, class_weight="balanced", **TIGHT),
    LogisticRegression(solver="liblinear", intercept_scaling=2, class_weight={1: 2}, **TIGHT),
]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: " ".join(str(model).split())[:50])
@pytest.mark.parametrize(
    ("form", "weights"), [(np.array, None), (np.array, WEIGHTS), (sparse.csr_matrix, WEIGHTS)]
)
@pytest.mark.usefixtures("no_diagnosis")
def test_an_honest_fit_passes_and_a_changed_one_fails(model, form, weights):
    model = clone(model).fit(form(X), y, sample_weight=weights)
    certificate = dfm.audit(model, form(X), y, weights)
    assert certificate.verdict in ("optimal", "inexact"), certificate
    assert certificate.problem.startswith(type(model).__name__)
    model.set_params(**{"C": 0.01} if hasattr(model, "C") else {"alpha": 100})
    assert dfm.audit(model, form(X), y, weights).verdict in ("suboptimal", "infeasible")


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (SVC(kernel=quadratic), X),
        (SVC(kernel="precomputed"), X @ X.T),
        (SVR(kernel="precomputed"), X @ X.T),
        (SVC(), X.astype(np.float32)),
        (KernelRidge(kernel="precomputed"), X @ X.T),
        (KernelRidge(kernel="chi2", gamma=0.5), X),
        (KernelRidge(kernel=lambda a, b, p: (a @ b) ** p, kernel_params={"p": 2}), X),
    ],
)
def test_other_ways_to_give_a_kernel(model, data):
    assert dfm.audit(model.fit(data, y), data, y).verdict in ("optimal", "inexact")


def test_the_sigmoid_kernel_is_undecided():
    certificate = dfm.audit(SVC(kernel="sigmoid").fit(X, y), X, y)
    assert (certificate.verdict, causes(certificate)) == ("undecided", ["indefinite"])


@pytest.mark.parametrize("weights", [None, np.resize(WEIGHTS, 120)])
def test_classes_are_judged_pair_by_pair(weights):
    model = SVC(class_weight="balanced", decision_function_shape="ovo").fit(FLOWERS, KINDS, weights)
    certificate = dfm.audit(model, FLOWERS, KINDS, weights)
    assert list(certificate.parts) == [("a", "b"), ("a", "c"), ("b", "c")]
    for (pair, part), f in zip(certificate.parts.items(), model.decision_function(FLOWERS).T, strict=True):
        assert part.verdict in ("optimal", "inexact")
        assert part.rows.f == pytest.approx(-f[np.isin(KINDS, pair)])


def test_the_worst_pair_gives_the_verdict_and_rows_keep_their_numbers():
    model = SVC(kernel="precomputed").fit(K := FLOWERS @ FLOWERS.T, KINDS)
    model.intercept_[2] += 0.5
    certificate = dfm.audit(model, K, KINDS)
    assert [part.verdict == "suboptimal" for part in certificate.parts.values()] == [False, False, True]
    assert (certificate.verdict, causes(certificate)) == ("suboptimal", ["w0"])
    assert certificate.worst(1)[0].index in model.support_
    assert {KINDS[row.index] for row in certificate.worst(1000)} == {"b", "c"}


def test_one_against_the_rest():
    model = LinearSVC(class_weight={"a": 3, "b": 0.5}, **TIGHT).fit(FLOWERS, KINDS)
    certificate = dfm.audit(model, FLOWERS, KINDS)
    assert (certificate.verdict, list(certificate.parts)) == ("optimal", ["a", "b", "c"])
    assert "penalised offset" in certificate.problem
    assert "SquaredHinge" in certificate.problem


@pytest.mark.parametrize("kind", [Ridge, KernelRidge])
def test_several_targets(kind):
    Y = np.c_[y, X[:, 0] ** 2]
    certificate = dfm.audit(kind(alpha=np.array([0.5, 7])).fit(X, Y), X, Y)
    assert [part.verdict for part in certificate.parts.values()] == ["optimal"] * 2


def test_a_pipeline_inside_a_search():
    frame = pd.DataFrame(X * [1, 100, 1e4], columns=list("abc"))
    search = GridSearchCV(make_pipeline(StandardScaler(), "passthrough", SVC()), {"svc__C": [3, 7]}, cv=2)
    certificate = dfm.audit(search.fit(frame, y), frame, y)
    assert certificate.verdict in ("optimal", "inexact")
    assert f"C = {search.best_params_['svc__C']}" in certificate.problem
    with pytest.raises(dfm.InputError, match="'standardscaler' refuses X"):
        dfm.audit(search, frame[list("bac")], y)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SVC(), "not fitted"),
        (SVC, "the class SVC"),
        (make_pipeline(StandardScaler(), SVC()), "not fitted"),
        (GridSearchCV(SVC(), {}), "not fitted"),
        (GridSearchCV(SVC(), {}, refit=False), "refit=False"),
        (LogisticRegressionCV(), "does not know"),
        (LinearSVC(multi_class="crammer_singer").fit(X, np.arange(63) % 3), "crammer_singer"),
        (LogisticRegression(C=np.inf).fit(X, y), "no penalty"),
        (LogisticRegression().fit(X, np.arange(63) % 3), "3 classes"),
        (Ridge(positive=True).fit(X, y), "positive=True"),
    ],
)
def test_unsupported_models(model, message):
    with pytest.raises(dfm.InputError, match=message):
        dfm.audit(model, X, y)


@pytest.mark.parametrize(
    ("model", "other_X", "other_y", "message"),
    [
        (SVC(), X[:50], y[:50], "has shape"),
        (SVC(), X[::-1], y[::-1], "row"),
        (SVC(), X, -y, "was fitted as"),
        (SVC(), X, y + 1, "never saw"),
        (SVR(), X + 0.01, y, "differs"),
        (KernelRidge(), X + 0.01, y, "row 0"),
        (Ridge(), X[:, :2], y, "3 features"),
        (Ridge(), X, np.c_[y, y], "targets"),
    ],
)
def test_other_data_is_refused_where_the_model_shows_it(model, other_X, other_y, message):
    with pytest.raises(dfm.InputError, match=f"not fitted to these data.*{message}"):
        dfm.audit(model.fit(X, y), other_X, other_y)


def test_other_data_is_a_possible_cause_where_it_does_not():
    assert "other-data" in causes(dfm.audit(LogisticRegression().fit(X[:30], y[:30]), X[30:], y[30:]))


def audited_case(name, model):
    rows, labels = CASES[name]["X"], CASES[name]["y"]
    return dfm.audit(model.fit(rows, labels), rows, labels)


def test_real_fault_on_shifted_features():
    certificate = audited_case("shifted_linear", SVC(kernel="linear", C=10))
    assert (certificate.verdict, causes(certificate)) == ("suboptimal", ["float32", "needs-centring"])
    assert certificate.dual <= 0.5 <= certificate.primal


def test_real_fault_on_raw_breast_cancer():
    cancer, labels = load_breast_cancer(return_X_y=True)
    certificate = dfm.audit(SVC(kernel="linear").fit(cancer, labels), cancer, labels)
    assert (certificate.verdict, causes(certificate)) == ("suboptimal", ["float32", "needs-scaling"])


@pytest.mark.parametrize("model", [SVC(max_iter=20), LogisticRegression(C=1000)])
def test_real_fault_of_stopping_early(model):
    cancer, labels = load_breast_cancer(return_X_y=True)
    certificate = dfm.audit(model.fit(scale(cancer), labels), scale(cancer), labels)
    assert (certificate.verdict, causes(certificate)[0]) == ("suboptimal", "stopped-early")


def test_a_large_raw_gap_is_no_fault():
    certificate = audited_case("gap_not_exposed", SVC(kernel="poly", degree=2, gamma=1, coef0=1, C=1000))
    assert certificate.verdict == "inexact"
    assert certificate.objective > 1.1 * 5215 / 1098


@pytest.mark.skipif("alpha" not in LogisticRegression().get_params(), reason="needs scikit-learn 1.10")
def test_logistic_regression_stated_with_alpha():
    certificate = dfm.audit(LogisticRegression(alpha=0.25, **TIGHT).fit(X, y), X, y)
    assert certificate.verdict == "optimal"
    assert "lam = 0.25" in certificate.problem
