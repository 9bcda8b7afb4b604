"""What the post-processor reports, on problems solved by hand."""

import json
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog
from sklearn.linear_model import LogisticRegression

import dualforms as dfm
from dualforms import kernels
from tests.problems import blobs

XOR = np.array([[0, 0], [1, 1], [0, 1], [1, 0]]), np.array([-1, -1, 1, 1])


@pytest.fixture(params=["solve", "primal", "dual"])
def solve(request):
    return dfm.solve if request.param == "solve" else lambda p: getattr(dfm, request.param)(p).solve()


def test_hard_margin_by_hand(solve):
    solution = solve(dfm.svm([[0, 0], [2, 2], [2, 0], [3, 0]], ["a", "a", "b", "b"], C=math.inf))
    assert solution.alpha == pytest.approx([0.5, 0.5, 1, 0], rel=1e-12, abs=0)
    assert [*solution.w, solution.w0] == pytest.approx([1, -1, -1])
    assert solution.margin == pytest.approx(2**-0.5)
    assert (solution.support.tolist(), solution.loo_bound, solution.alpha_unique) == ([0, 1, 2], 0.75, True)
    assert solution.predict([[0, 5], [5, 0]]).tolist() == ["a", "b"]


def test_every_role(solve):
    # w = 1: the light rows are at their bounds and add 0.01 (0.5 - 2) to it, and the pair at 1 adds the rest.
    X, y = [[-1], [1], [3], [0.5], [-2]], [-1, 1, 1, 1, 1]
    solution = solve(dfm.svm(X, y, C=10, sample_weight=[1, 1, 1, 1e-3, 1e-3]))
    assert solution.roles.tolist() == ["margin", "margin", "outside", "inside", "misclassified"]
    assert solution.alpha == pytest.approx([0.5175, 0.4975, 0, 0.01, 0.01], rel=1e-12, abs=0)


def test_interval_of_offsets_without_a_free_support_vector(solve):
    solution = solve(dfm.svm([[1], [3]], [-1, 1], C=0.1))
    assert solution.w == pytest.approx([0.2])
    assert solution.w0_interval == pytest.approx((-1.2, 0.4))
    assert solution.w0 == pytest.approx(-0.4)
    assert "any from" in str(solution)


@pytest.mark.parametrize("kernel", [kernels.Linear(), kernels.RBF()])
@pytest.mark.parametrize(("C", "unique"), [(10, False), (0.01, True)])
def test_twins_share_a_multiplier_freely_unless_it_is_at_its_bound(solve, kernel, C, unique):
    assert solve(dfm.svm([[0], [0], [1], [1]], [0, 0, 1, 1], kernel, C=C)).alpha_unique == unique


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_support_needs_no_threshold_at_any_scale(solve, scale):
    X, y = blobs(20, apart=4)
    plain, scaled = dfm.solve(dfm.svm(X, y, C=math.inf)), solve(dfm.svm(X * scale, y, C=math.inf))
    assert scaled.alpha * scale**2 == pytest.approx(plain.alpha, rel=1e-8, abs=0)
    assert scaled.support.tolist() == np.flatnonzero(np.isclose(y * plain.decision_function(X), 1)).tolist()


@pytest.mark.parametrize("X", [[[0], [0], [-2]], [[0, 1], [0, 1], [2, 0]]])
def test_zeros_are_exact_when_the_support_vectors_lie_at_the_centre(solve, X):
    assert solve(dfm.svm(X, [-1, 1, 1], C=0.5)).support.tolist() == [0, 1]


@given(st.integers(0, 10**6), st.sampled_from([0.1, 1, math.inf]), st.booleans())
def test_separability_and_uniqueness_against_linear_programs(seed, C, offset):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(-2, 3, (6, 2)), np.array([-1, 1] * 3)
    Z, problem = y[:, None] * np.column_stack([X, [offset] * 6]), dfm.svm(X, y, C=C, offset=offset)
    if math.isinf(C) and not linprog(np.zeros(3), -Z, -np.ones(6), bounds=(None, None)).success:
        with pytest.raises(dfm.NotSeparableError):
            dfm.solve(problem)
        return
    solution, direction = dfm.solve(problem), rng.normal(size=6)
    same = np.vstack([Z.T, np.ones(6)])  # the optimal multipliers share w, y.alpha and their sum
    ends = [linprog(s * direction, A_eq=same, b_eq=same @ solution.alpha, bounds=(0, C)).fun for s in (1, -1)]
    assert solution.alpha_unique == (sum(ends) > -1e-6)


@pytest.mark.parametrize("C", [0.05, 1, 100])
def test_leave_one_out_bound_holds(C):
    X, y = blobs(20, apart=1.5)
    refits = (dfm.solve(dfm.svm(np.delete(X, i, 0), np.delete(y, i), C=C)) for i in range(20))
    errors = [i for i, refit in enumerate(refits) if refit.predict(X[[i]]) != y[i]]
    solution = dfm.solve(dfm.svm(X, y, C=C))
    assert errors
    assert set(errors) <= set(solution.support)
    assert solution.loo_bound == len(solution.support) / 20


@pytest.mark.parametrize("method", [dfm.svm, dfm.ridge, dfm.logistic])
def test_no_bound_where_w_is_zero_or_the_loss_is_smooth(solve, method):
    assert solve(method(*XOR)).loo_bound is None


def test_w_is_on_the_explicit_features(solve):
    kernel, (X, y) = kernels.Polynomial(), XOR
    solution = solve(dfm.svm(X, y, kernel, C=math.inf))
    assert kernel.features(X) @ solution.w + solution.w0 == pytest.approx(y)
    assert solution.w == pytest.approx(kernel.features(X).T @ (y * solution.alpha), abs=1e-9)
    assert solve(dfm.svm(X, y, kernels.RBF())).w is None


def test_probabilities(solve):
    X, y = blobs(20)
    labels = np.where(y > 0, "no", "yes")
    solution, peer = (
        solve(dfm.logistic(X, labels, lam=2)),
        LogisticRegression(C=0.5, tol=1e-10).fit(X, labels),
    )
    assert solution.predict_proba(X) == pytest.approx(peer.predict_proba(X), abs=1e-6)
    assert 2 * solution.alpha == pytest.approx(solution.predict_proba(X)[np.arange(20), (y > 0) * 1])
    assert np.sort(solution.predict_proba([[1e9, 1e9]])).tolist() == [[0, 1]]
    with pytest.raises(dfm.InputError, match="logistic"):
        solve(dfm.svm(X, y)).predict_proba(X)


def test_ridge_multipliers_are_residuals_over_lam(solve):
    X, y = blobs(20)
    solution = solve(dfm.ridge(X, y + 50, kernels.RBF(), lam=0.1))
    assert 0.1 * solution.alpha == pytest.approx(y + 50 - solution.predict(X), abs=1e-10)


def test_certificate_of_an_early_stop_is_recomputed_from_the_data():
    X, y = blobs(20)
    with pytest.warns(dfm.NotCertifiedWarning):
        solution = dfm.dual(dfm.svm(X, y)).solve("CLARABEL", polish=False, max_iter=3)
    certificate, alpha, w = solution.certificate, solution.alpha, solution.w
    margins = y * (X @ w + solution.w0)
    hinge = np.maximum(1 - margins, 0)
    assert certificate.objective == pytest.approx(w @ w / 2 + hinge.sum())
    # The bound is taken at a feasible copy: within the box, and with the heavier class scaled down.
    alpha = alpha.clip(0, 1)
    totals = np.where(y > 0, alpha[y > 0].sum(), alpha[y < 0].sum())
    alpha *= totals.min() / totals
    assert certificate.dual == pytest.approx(alpha.sum() - np.sum((X.T @ (y * alpha)) ** 2) / 2)
    assert certificate.rows.gap == pytest.approx(hinge - alpha * (1 - margins), abs=1e-9)
    assert np.linalg.norm(w - dfm.solve(solution.problem).w) <= certificate.distance
    worst = certificate.worst(3)
    assert [row.margin for row in worst] == pytest.approx(margins[[row.index for row in worst]])
    assert worst[0].condition == "complementary slackness"
    for words in ("primal feasibility", "dual feasibility", "stationarity", "worst rows"):
        assert words in str(certificate)
    assert json.loads(json.dumps(certificate.to_dict(), allow_nan=False))["verdict"] == certificate.verdict


def test_solution_survives_pickling(solve):
    solution = solve(dfm.svm(*XOR, kernels.RBF(), C=100))
    assert pickle.loads(pickle.dumps(solution)).predict(XOR[0]).tolist() == XOR[1].tolist()


def witness_of(solve, *args, **options):
    with pytest.raises(dfm.NotSeparableError, match="finite C") as caught:
        solve(dfm.svm(*args, C=math.inf, **options))
    witness = pickle.loads(pickle.dumps(caught.value)).witness
    assert witness.weights.min() >= 0
    return witness


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_witness_lies_in_both_hulls(solve, form):
    X, y = blobs(40, 3, apart=0)
    witness = witness_of(solve, form(X + 100), y)
    for side in (y > 0, y < 0):
        assert witness.weights[side].sum() == pytest.approx(1)
        assert witness.weights[side] @ (X[side] + 100) == pytest.approx(witness.point, rel=1e-12)


def test_witness_without_an_offset(solve):
    witness = witness_of(solve, [[1], [3]], [-1, 1], offset=False)
    assert witness.weights == pytest.approx([0.75, 0.25])
    assert witness.point == pytest.approx([0])


def test_witness_without_explicit_features(solve):
    X, y = XOR
    witness = witness_of(solve, X @ X.T, y, kernels.Precomputed())
    assert witness.point is None
    assert witness.weights == pytest.approx([0.5] * 4)


def test_witness_of_a_row_in_both_classes(solve):
    X, y = blobs(12)
    X[5] = X[2]
    assert witness_of(solve, X, y, kernels.RBF(5)).rows.tolist() == [2, 5]


def test_row_of_no_weight_does_not_block_a_hard_margin(solve):
    assert solve(dfm.svm(*XOR, C=math.inf, sample_weight=[1, 0, 1, 1])).w == pytest.approx([2, 2])


@pytest.mark.parametrize("solver", [None, "CLARABEL", "OSQP", "ECOS"])
@pytest.mark.parametrize("form", [dfm.primal, dfm.dual])
def test_classes_1e_4_apart_are_separable(form, solver):
    if solver == "ECOS":
        pytest.importorskip("ecos")
    X = np.array([[0, 0], [0, 1], [-1, 0.5], [1e-4, 0], [1e-4, 1], [1, 0.3]]) @ [[0.6, 0.8], [-0.8, 0.6]]
    solution = form(dfm.svm(X, [0, 0, 0, 1, 1, 1], C=math.inf)).solve(solver)
    assert solution.certificate.verdict == "optimal"
    assert solution.margin == pytest.approx(5e-5, rel=1e-6)
