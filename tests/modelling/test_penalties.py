"""Penalties as objects: their parts agree, the elastic net matches peers, and a user's own is certified."""

import copy
import json
import math
import pickle

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import linear_model

import dualforms as dfm
from dualforms import kernels, losses
from dualforms.penalties import L1, L2, ElasticNet, Penalty
from dualforms.post.candidate import Candidate
from dualforms.post.certify import certify
from tests.modelling.cases import BUILT_IN, data, written

X, Y, WEIGHTS = data(losses.Squared(), n=40, d=8)
NET = ElasticNet(0.75)


class Berhu(Penalty):
    """|w| up to 1, and (w^2 + 1) / 2 beyond."""

    kink = 1.0

    def value(self, w):
        return np.abs(w) + np.maximum(np.abs(w) - 1, 0) ** 2 / 2

    def slope(self, w):
        return np.sign(w) * np.maximum(np.abs(w), 1)

    def curvature(self, w):
        return 1.0 * (np.abs(w) > 1)

    def conjugate(self, v):
        return np.maximum(np.abs(v) - 1, 0) * (np.abs(v) + 1) / 2

    def proximal(self, z, step):
        return np.where(np.abs(z) > 1 + step, z / (1 + step), z - np.clip(z, -step, step))

    def expression(self, w):
        return cp.norm1(w) + cp.sum_squares(cp.pos(cp.abs(w) - 1)) / 2

    def conjugate_expression(self, v):
        return cp.sum(cp.pos(cp.square(v) - 1)) / 2


@pytest.mark.parametrize("penalty", [L1(), L2(), NET, ElasticNet(0), ElasticNet(1), Berhu()], ids=repr)
def test_the_parts_agree_with_a_search_on_a_grid(penalty):
    grid = np.linspace(-20, 20, 40001)
    values = penalty.value(grid)
    z = np.array([-3.0, -0.9, 0.0, 0.4, 1.5])
    v = np.clip(z, -penalty.bound, penalty.bound)
    assert penalty.conjugate(v) == pytest.approx((v[:, None] * grid - values).max(axis=1), abs=1e-9)
    nearest = grid[(0.5 * values + (grid - z[:, None]) ** 2 / 2).argmin(axis=1)]
    assert penalty.proximal(z, 0.5) == pytest.approx(nearest, abs=1e-3)
    assert penalty.slope(z) == pytest.approx((penalty.value(z + 1e-3) - penalty.value(z - 1e-3)) / 2e-3)
    rise = penalty.smooth_slope(z + 1e-3) - penalty.smooth_slope(z - 1e-3)
    assert penalty.curvature(z) == pytest.approx(rise / 2e-3)
    assert penalty.expression(cp.Constant(z)).value == pytest.approx(penalty.value(z).sum())
    assert penalty.conjugate_expression(cp.Constant(v)).value == pytest.approx(penalty.conjugate(v).sum())


@pytest.mark.parametrize("name", ["l1", "l2"])
def test_a_named_penalty_reads_back_as_its_name(name):
    problem = dfm.ridge(X, Y, penalty=name)
    vars(old := copy.copy(problem))["penalty"] = name  # as release 0.1 pickled it
    for each in (problem, copy.deepcopy(problem), pickle.loads(pickle.dumps(old))):
        assert isinstance(each.penalty, Penalty)
        assert each.penalty == name == f"{each.penalty}" == json.loads(json.dumps(each.penalty))
        assert each.penalty in {name}
    assert ElasticNet(0.75) == NET != ElasticNet(0.5)


@pytest.mark.parametrize("solve", [dfm.solve, lambda p: dfm.primal(p).solve(), lambda p: dfm.dual(p).solve()])
def test_the_elastic_net_is_that_of_scikit_learn(solve):
    peer = linear_model.ElasticNet(alpha=6 / len(Y), l1_ratio=0.75, tol=1e-14, max_iter=10**5).fit(X, Y)
    solution = solve(dfm.ridge(X, Y, lam=6, penalty=NET))
    assert [*solution.w, solution.w0] == pytest.approx([*peer.coef_, peer.intercept_], abs=1e-10)
    assert solution.selected.tolist() == np.flatnonzero(peer.coef_).tolist()
    assert 0 < len(solution.selected) < 8
    assert solution.certificate.distance < 1e-5


@pytest.mark.parametrize(("ratio", "end"), [(0, "l2"), (1e-14, "l2"), (1 - 1e-14, "l1"), (1, "l1")])
@pytest.mark.parametrize("loss", [losses.Squared(), losses.Quantile(0.31)], ids=repr)
def test_its_ends_are_l1_and_l2(loss, ratio, end):
    found, wanted = (dfm.solve(dfm.Problem(X, Y, loss, lam=2, penalty=p)) for p in (ElasticNet(ratio), end))
    assert found.w == pytest.approx(wanted.w, abs=1e-9)


@pytest.mark.parametrize("penalty", [NET, Berhu(), ElasticNet(1)], ids=repr)
@pytest.mark.parametrize("loss", [losses.Hinge(), losses.Logistic(), losses.Huber()], ids=repr)
def test_both_forms_agree_as_written(loss, penalty):
    X, y, weights = data(loss, d=6)
    problem = dfm.Problem(X / 3, y, loss, lam=0.5, sample_weight=weights, penalty=penalty)
    solution = dfm.solve(problem)
    for form in (dfm.primal(problem), dfm.dual(problem)):
        assert written(form) == pytest.approx(solution.objective, rel=1e-6)
    assert dfm.dual(problem).solve(polish=False).w == pytest.approx(solution.w, abs=2e-3)


@settings(max_examples=25)
@given(
    st.sampled_from(BUILT_IN),
    st.sampled_from([0, 0.1, 0.75, 1 - 1e-9]),
    st.integers(0, 1000),
    st.sampled_from([1e-9, 1e-3, 0.3]),
)
def test_any_answer_brackets_the_proved_optimum(loss, ratio, seed, noise):
    X, y, weights = data(loss, n=15, d=20, seed=seed)
    problem = dfm.Problem(
        X, y, loss, C=2, sample_weight=weights, offset=seed % 2 == 0, penalty=ElasticNet(ratio)
    )
    best, rng = dfm.solve(problem), np.random.default_rng(seed)
    low, high = best.prove().bracket
    assert high - low < 1e-9 * high
    b, w = (v + noise * rng.normal(size=len(v)) for v in (best._candidate.b, best.w))
    certificate = certify(problem, Candidate(b, w))
    assert certificate.dual <= high
    assert certificate.primal >= low
    assert np.linalg.norm(w - best.w) <= certificate.distance + best.certificate.distance
    assert noise < 1e-3 or certificate.verdict != "optimal"


def test_multipliers_alone_or_weights_alone_are_an_answer():
    problem = dfm.ridge(X + 5, Y, lam=6, penalty=NET)
    best = dfm.solve(problem)
    for answer in ({"alpha": best.alpha}, {"alpha": best.alpha, "w0": best.w0}, {"w": best.w, "w0": best.w0}):
        assert dfm.verify(problem, **answer).verdict == "optimal"
        assert dfm.prove(problem, **answer).bracket[1] == pytest.approx(best.objective, rel=1e-11)
    for other in ("l1", "l2", ElasticNet(0.25)):
        wrong = dfm.solve(dfm.ridge(X + 5, Y, lam=6, penalty=other))
        assert dfm.verify(problem, w=wrong.w, w0=wrong.w0).verdict == "suboptimal"
        assert dfm.verify(problem, alpha=wrong.alpha).verdict == "suboptimal"


@pytest.mark.parametrize("penalty", [NET, Berhu()], ids=repr)
def test_it_is_saved_followed_along_a_path_and_derived(penalty, tmp_path):
    problem = dfm.ridge(X, Y, lam=6, penalty=penalty)
    path = dfm.path(problem, lam=[1e3, 6, 0.1])
    assert path.certified.all()
    assert len(path[0].selected) == 0 < len(path[1].selected) < len(path[2].selected)
    dfm.save(path[1], tmp_path / "model.npz")
    model = dfm.load(tmp_path / "model.npz")
    assert model.penalty == repr(penalty)
    assert model.predict(X) == pytest.approx(X @ path[1].w + path[1].w0)
    assert "Dual" in [step.title for step in dfm.derive(problem).steps]


def test_a_penalty_of_your_own_is_not_proved():
    proof = dfm.solve(dfm.ridge(X, Y, penalty=Berhu())).prove()
    assert proof.bracket == (-math.inf, math.inf)
    assert "Berhu() is not built in" in proof.notes[0]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ElasticNet(1.5), "l1_ratio is 1.5. Pass a number from 0"),
        (lambda: ElasticNet(math.nan), "l1_ratio is nan"),
        (lambda: dfm.ridge(X, Y, penalty="elasticnet"), r"such as penalties.ElasticNet\(0.5\)"),
        (lambda: dfm.ridge(X, Y, penalty=ElasticNet), "an object such as"),
        (lambda: dfm.ridge(X, Y, kernels.RBF(), penalty=NET), r"l1_ratio=0.75\) needs explicit features"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(dfm.InputError, match=message):
        make()
