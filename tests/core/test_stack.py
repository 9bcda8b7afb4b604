"""A stack of problems gets the very judgements that each would get alone."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

import dualforms as dfm
from dualforms import kernels, losses
from dualforms.estimators import _certificates
from dualforms.gram import stack as stacked_grams
from dualforms.post.candidate import Candidate
from dualforms.post.certify import certify
from dualforms.post.stack import judge_stack
from dualforms.problem.feasible import feasible_copy
from dualforms.problem.stack import Stack, can_stack, side_by_side

N = 30
KERNELS = [kernels.RBF(0.3), kernels.Linear(), kernels.Polynomial(2), kernels.RBF(1) + kernels.Linear()]
LOSSES = [losses.Hinge(), losses.Hinge(), losses.SquaredHinge(), losses.Squared(), losses.Huber()]
DISTURBANCES = [0, 0, 0, 1e-13, 1e-9, 1e-6, 1e-3, 0.3]


def drawn(rng, kernel, loss, C, offset, sparse=False):
    """A stack on parts of the rows, and each of its problems as the whole with the other rows left out."""
    X = rng.normal(size=(N, 3))
    X[1] = X[2]
    whole = dfm.Problem(
        csr_array(X) if sparse else X, np.resize([1, -1], N), loss, kernel, C=C, offset=offset
    )
    rows = [rng.permutation(N)[: rng.integers(4, N + 1)] for _ in DISTURBANCES]
    targets = [X[own, 0] + rng.normal(size=len(own)) for own in rows]
    weights = [np.r_[1, 1, rng.integers(0, 3, len(own) - 2)] for own in rows]
    if loss.classifier:
        targets = [np.r_[1, -1, np.sign(y[2:])] for y in targets]
    alone = []
    for own, y, s in zip(rows, targets, weights, strict=True):
        all_y, all_s = np.ones(N), np.zeros(N)
        all_y[own], all_s[own] = y, s
        alone.append(whole.variant(y=all_y, sample_weight=all_s))
    assert can_stack(whole)
    return Stack(whole, *side_by_side(rows), side_by_side(targets)[0], side_by_side(weights)[0]), alone


def disturbed(rng, problem, size):
    b = problem.signs * dfm.solving.solve_quietly(problem).alpha
    b = b + size * np.abs(b).max() * rng.normal(size=N) * (problem.costs > 0)
    return feasible_copy(problem, b) if rng.random() < 0.8 else b


def judged_both_ways(rng, stack, alone):
    answers = [disturbed(rng, problem, size) for problem, size in zip(alone, DISTURBANCES, strict=True)]
    b = np.take_along_axis(np.array(answers).T, stack.rows, axis=0) * stack.real
    singles = [certify(problem, Candidate(own)) for problem, own in zip(alone, answers, strict=True)]
    return judge_stack(stack, Candidate(b), 1e-6), singles


@settings(max_examples=30)
@given(
    seed=st.integers(0, 10**6),
    kernel=st.sampled_from(KERNELS),
    loss=st.sampled_from(LOSSES),
    C=st.sampled_from([1e-4, 0.1, 1, 30, 1e5]),
    offset=st.booleans(),
    sparse=st.booleans(),
)
def test_what_a_stack_settles_is_what_each_problem_gets_alone(seed, kernel, loss, C, offset, sparse):
    rng = np.random.default_rng(seed)
    stack, alone = drawn(rng, kernel, loss, C, offset, sparse)
    judged, singles = judged_both_ways(rng, stack, alone)
    settled = np.flatnonzero(judged.optimal | judged.suboptimal)
    for p, ours in zip(settled, _certificates.of_stack(judged, settled, stack.rows), strict=True):
        theirs = singles[p]
        assert (ours.verdict, ours.notes) == (theirs.verdict, theirs.notes)
        rounding = 1e-9 * theirs.primal
        assert ours.bracket == pytest.approx(theirs.bracket, abs=rounding, rel=1e-9)
        assert ours.w0_interval == pytest.approx(theirs.w0_interval, abs=1e-7)
        np.testing.assert_allclose(ours.rows.f, theirs.rows.f[ours.indices], atol=1e-7)
        for mine, other in zip(ours.conditions, theirs.conditions, strict=True):
            assert mine.name == other.name
            assert mine.residual == pytest.approx(other.residual, rel=1e-4, abs=1e-6)
        if ours.verdict == "suboptimal":
            assert ours.worst(1)[0].residual == pytest.approx(theirs.worst(1)[0].residual)


@pytest.mark.parametrize("gather_cost", [0, 10**6], ids=["blocks", "one product"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_a_stack_settles_ordinary_answers_with_the_same_allowance(kernel, gather_cost, monkeypatch):
    monkeypatch.setattr(stacked_grams, "GATHER_COST", gather_cost)
    rng = np.random.default_rng(0)
    stack, alone = drawn(rng, kernel, losses.Hinge(), C=1, offset=True)
    judged, singles = judged_both_ways(rng, stack, alone)
    assert judged.exact[:3].all()
    assert not judged.optimal[-2:].any()
    for ours, theirs in zip(_certificates.of_stack(judged, np.arange(3), stack.rows), singles, strict=False):
        assert 0.5 < ours.gap / theirs.gap < 3


def test_what_needs_a_projection_or_another_formula_is_not_stacked():
    X, y = np.arange(8.0)[:, None], np.resize([1, -1], 8)
    assert not can_stack(dfm.svm(X, y, kernels.Sigmoid(1, -1)))
    assert not can_stack(dfm.svm(X, y, C=np.inf))
    assert not can_stack(dfm.nu_svm(X, y))
    assert not can_stack(dfm.Problem(X, y, losses.Hinge(), penalty="l1"))
