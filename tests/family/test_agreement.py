"""Each method agrees between its forms and its native solver, and with the textbook and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import svm

import dualforms as dfm
from dualforms import kernels
from tests.family.cases import GAMMA, METHODS, data, problem, state, textbook_optimum

seeds = st.integers(0, 10_000)
nus = st.sampled_from([0.45, 0.5, 0.7, 0.93, 1.0])


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=5)
@given(seed=seeds, rbf=st.booleans(), nu=nus)
def test_primal_dual_and_native_solver_agree(method, seed, rbf, nu):
    stated = problem(method, seed, rbf, nu)
    native = dfm.solve(stated, "smo")
    assert native.verdict == "optimal"
    for form in (dfm.primal(stated), dfm.dual(stated)):
        solution = form.solve("CLARABEL")
        assert solution.verdict == "optimal"
        assert form.scale * form.cvxpy.value == pytest.approx(native.objective, rel=1e-5, abs=1e-7)
        assert solution.certificate.rows.f == pytest.approx(native.certificate.rows.f, abs=1e-7)


@pytest.mark.filterwarnings("ignore::dualforms.NotCertifiedWarning")
@pytest.mark.parametrize("method", METHODS)
def test_a_primal_gives_its_multipliers_and_offsets_unpolished(method):
    stated = problem(method, nu=0.45)
    raw = dfm.primal(stated).solve("CLARABEL", polish=False)
    best = dfm.solve(stated)
    assert raw.verdict in ("optimal", "inexact")
    assert raw.alpha == pytest.approx(best.alpha, abs=1e-3)
    assert raw.w0 == pytest.approx(best.w0, abs=1e-4)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=3)
@given(seed=seeds, nu=nus)
def test_the_objective_is_the_textbooks(method, seed, nu):
    rows = data(seed, 12)
    found = dfm.solve(state(method, *rows, nu=nu)).objective
    assert found == pytest.approx(textbook_optimum(method, *rows, nu), rel=1e-5, abs=1e-7)


@settings(max_examples=8)
@given(seed=seeds, nu=st.floats(0.1, 0.9))
def test_scikit_learn_has_the_same_models_at_libsvms_scale(seed, nu):
    X, z, y = data(seed, 41)
    new = data(seed + 1)[0]
    ours = {method: dfm.solve(state(method, X, z, y, kernels.RBF(GAMMA), nu)) for method in METHODS}
    shared = {"gamma": GAMMA, "tol": 1e-9}

    def agree(method, theirs, factor=1.0):
        solution = ours[method]
        found = factor * solution.decision_function(new)
        if (
            solution.w0_interval[0] < solution.w0_interval[1]
            or np.ptp(solution._found.placement.widths) > 1e-9
        ):
            return  # several offsets are optimal, and LIBSVM may choose another
        assert found == pytest.approx(theirs, abs=2e-3)

    agree("svr", svm.SVR(C=2, epsilon=nu / 2, **shared).fit(X, z).predict(new))
    agree("nu_svr", svm.NuSVR(C=2, nu=nu, **shared).fit(X, z).predict(new))
    agree("nu_svm", svm.NuSVC(nu=nu, **shared).fit(X, y).decision_function(new), 1 / ours["nu_svm"].rho)
    novelty = svm.OneClassSVM(nu=nu, **shared).fit(X).decision_function(new)
    agree("one_class", novelty, nu * len(X))
    agree("svdd", novelty, nu * len(X) / 2)  # K(x, x) is constant, so the ball is the one-class model


@pytest.mark.parametrize("method", METHODS[1:])
@settings(max_examples=10)
@given(seed=seeds, nu=st.floats(0.05, 0.9))
def test_nu_brackets_the_margin_errors_and_the_support_vectors(method, seed, nu):
    solution = dfm.solve(problem(method, seed, nu=nu, n=40))
    errors = np.mean(solution.slacks > 0)
    vectors = len(solution.support) / 40
    assert solution.nu_bracket == pytest.approx((errors, vectors))
    assert errors <= nu + 1e-12
    assert vectors >= nu - 1e-12 or solution.epsilon == 0


@pytest.mark.parametrize("method", METHODS)
def test_a_weight_counts_as_copies(method):
    X, z, y = data(3)
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    kernel = kernels.RBF(GAMMA)
    weighted = dfm.solve(state(method, X, z, y, kernel, sample_weight=weights))
    copied = dfm.solve(state(method, *(np.repeat(each, weights, axis=0) for each in (X, z, y)), kernel))
    assert weighted.objective == pytest.approx(copied.objective, rel=1e-9)
    assert weighted.decision_function(X) == pytest.approx(copied.decision_function(X), abs=1e-8)


@pytest.mark.parametrize("method", METHODS)
def test_sparse_rows_and_a_precomputed_matrix_give_the_same_model(method):
    X, z, y = data(4)
    f = dfm.solve(state(method, X, z, y)).decision_function(X)
    assert dfm.solve(state(method, sparse.csr_array(X), z, y)).decision_function(X) == pytest.approx(
        f, abs=1e-8
    )
    K = kernels.RBF(GAMMA)(X, X)
    f = dfm.solve(state(method, X, z, y, kernels.RBF(GAMMA))).decision_function(X[:5])
    given_matrix = dfm.solve(state(method, K, z, y, kernels.Precomputed()))
    assert given_matrix.decision_function(K[:5]) == pytest.approx(f, abs=1e-8)


@pytest.mark.parametrize("method", METHODS[1:])
def test_working_sets_repeats_and_warm_starts_keep_to_the_groups(method):
    X, z, y = (np.concatenate([each, each[:300]]) for each in data(5, 1900))
    stated = state(method, X, z, y, kernels.RBF(GAMMA))
    solution = dfm.solve(stated)
    assert (solution.verdict, len(solution.attempts)) == ("optimal", 1)
    other = stated.replace(**{name: value * 1.1 for name, value in stated.parameters.items()})
    assert dfm.solve(other, warm_start=solution).verdict == "optimal"
