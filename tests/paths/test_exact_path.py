"""The piecewise-linear path against a hand solution and against single solves."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dualforms as dfm
from dualforms import kernels, losses
from dualforms.paths.tracing import Tracer
from tests.problems import blobs, hard_data, small_data


def assert_matches_single_solves(path, values):
    for C in values:
        found, single = path.at(C), dfm.solve(path.problem.replace(C=C))
        assert found.solver == "exact path"  # read off the path, not rescued by a solver
        assert found.certificate.verdict == "optimal"
        assert found.objective == pytest.approx(single.objective, rel=1e-6)
        assert found.certificate.rows.f == pytest.approx(single.certificate.rows.f, abs=1e-5)


def assert_events_tell_the_story(path):
    """Between breakpoints each row is where its last event put it, and nothing else has changed."""
    knots, caps = np.r_[0, path.breakpoints], path.problem.sample_weight
    assert (np.diff(knots) > 0).all()
    knots = np.r_[knots, min(path.C_max, 2 * knots[-1] + 1)]
    shares = [path.alpha_at(C) / C for C in (knots[1:] + knots[:-1]) / 2]
    places = [np.where(a < 1e-13, "outside", np.where(a > caps - 1e-13, "inside", "margin")) for a in shares]
    changes = [
        (C, i, before[i], after[i])
        for C, before, after in zip(path.breakpoints, places, places[1:], strict=False)
        for i in np.flatnonzero(before != after)
    ]
    assert list(path.events) == changes


def test_by_hand():
    # All four rows start at the cap with w = 8C, and the outer pair, 6 apart, meets the margin at w = 1/3.
    # It lets go when 2C alone gives that w, and the inner pair meets the margin at w = 2C = 1.
    path = dfm.exact_path(dfm.svm([[0], [1], [3], [6]], [-1, -1, 1, 1]))
    assert path.breakpoints[:1] == pytest.approx([1 / 24])
    symmetric = dfm.exact_path(dfm.svm([[-3], [-1], [1], [3]], [-1, -1, 1, 1]))
    assert symmetric.breakpoints == pytest.approx([1 / 24, 1 / 6, 1 / 2])
    assert [event[1:] for event in symmetric.events] == [
        (0, "inside", "margin"),
        (3, "inside", "margin"),
        (0, "margin", "outside"),
        (3, "margin", "outside"),
        (1, "inside", "margin"),
        (2, "inside", "margin"),
    ]
    assert symmetric.C_max == math.inf
    assert symmetric.at(math.inf).alpha == pytest.approx([0, 0.5, 0.5, 0])
    assert path.at(0.02).w0_interval == pytest.approx((-1, 1 / 25))  # no row is on the margin here
    assert "3 breakpoints, for every C" in str(symmetric)


@given(small_data(), st.lists(st.floats(-3, 2.5), min_size=3, max_size=3))
def test_equals_single_solves_at_random_C(data, exponents):
    X, y, kernel, options = data
    path = dfm.exact_path(dfm.svm(X, y, kernel, **options), 1e3)
    assert_matches_single_solves(path, 10.0 ** np.array(exponents))


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.integers(2, 30), st.integers(1, 3), st.booleans(), st.booleans())
def test_survives_ties_repeats_and_contradictions(seed, n, d, offset, quadratic):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(-2, 3, (n, d)), np.r_[1, -1, rng.choice([-1, 1], n - 2)]
    weights = np.r_[1, 1, rng.choice([0, 0.1, 0.2, 0.3], n - 2)] if seed % 2 else None
    kernel = kernels.Polynomial(2) if quadratic else None
    path = dfm.exact_path(dfm.svm(X, y, kernel, offset=offset, sample_weight=weights))
    assert path.C_max == math.inf
    assert_events_tell_the_story(path)
    assert_matches_single_solves(path, 10 ** rng.uniform(-3, 2, 2))


@pytest.mark.parametrize("name", hard_data())
def test_awkward_data(name):
    path = dfm.exact_path(dfm.svm(*hard_data()[name]))
    top = min(path.C_max, 10 * path.breakpoints[-1], 1e6)
    assert top > min(1, path.breakpoints[-1])
    assert_matches_single_solves(path, np.geomspace(path.breakpoints[0] / 2, top, 6)[:-1])


def test_repeated_rows_move_together():
    X, y = blobs(20)
    once = dfm.exact_path(dfm.svm(X, y, kernels.RBF(1)))
    twice = dfm.exact_path(dfm.svm(np.r_[X, X], np.r_[y, y], kernels.RBF(1)))
    assert twice.breakpoints == pytest.approx(once.breakpoints / 2)
    assert twice.alpha == pytest.approx(np.c_[once.alpha, once.alpha] / 2, abs=1e-8)


def test_beyond_the_end_it_solves():
    problem = dfm.svm(*blobs(30), kernels.RBF(0.5))
    path = dfm.exact_path(problem, C_max=1)
    assert path.breakpoints.max() < path.C_max == 1
    assert path.at(50).objective == pytest.approx(dfm.solve(problem.replace(C=50)).objective)
    with pytest.raises(dfm.InputError, match="traced to 1"):
        path.alpha_at(50)


def plant(monkeypatch, fault):
    """Pass every traced piece through `fault`, so that no test waits for rounding to make one."""
    traced = Tracer.pieces
    monkeypatch.setattr(Tracer, "pieces", lambda tracer: map(fault, traced(tracer)))


def test_a_path_that_cannot_be_certified_says_so(monkeypatch):
    problem = dfm.svm(*blobs(40, 1), kernels.RBF(0.5))
    sound = dfm.exact_path(problem, 1e4).breakpoints
    plant(monkeypatch, lambda piece: piece._replace(b=piece.b / 2) if piece.start > 1e3 else piece)
    with pytest.warns(dfm.NotCertifiedWarning, match="only up to"):
        path = dfm.exact_path(problem, 1e30)
    assert path.C_max == pytest.approx(sound[sound > 1e3][0])


def test_the_last_piece_is_certified_in_its_direction(monkeypatch):
    """Rates that are a little off pass near the breakpoint, and are plainly wrong far beyond it."""
    problem = dfm.svm([[0], [2]], [0, 1])  # alpha = min(C, 1/2)
    assert dfm.exact_path(problem).C_max == math.inf
    drift = np.array([-1e-12, 1e-12])
    plant(monkeypatch, lambda piece: piece._replace(d=drift) if piece.stop == math.inf else piece)
    path = dfm.exact_path(problem)
    assert 1 <= path.C_max < 1e12
    assert path.alpha_at(path.C_max) == pytest.approx([0.5, 0.5], rel=1e-2)


def test_classes_that_overlap_have_a_path_with_no_end():
    path = dfm.exact_path(dfm.svm([[0], [1], [3]], [1, -1, 1]))
    assert path.C_max == math.inf
    assert path.alpha_at(3e9) == pytest.approx([2e9, 3e9, 1e9])  # 1 is the mean of 0, 0 and 3


def test_a_dependence_that_only_rounding_makes_is_not_followed():
    X = [
        [-446.01505836499604, 5.0572396973349886e-05, -0.00010072989123778129],
        [-1652.0293627864655, 2.9787493990428168e-05, -0.0002296574287527995],
        [-1440.7584462540315, -4.524875963767976e-05, -0.00014852143523328334],
        [-159.7371618197025, -0.00016348203491186255, 0.00016048646767183281],
        [1021.8924837296827, 3.0077208667893484e-05, 0.0002905886038411326],
        [-2660.74884741942, 0.00011604245554416103, -0.00019014234097745064],
    ]
    problem = dfm.svm(X, [1, -1, -1, -1, 1, -1], kernels.Polynomial(4, 0.0822445605343879, 0.0))
    path = dfm.exact_path(problem)
    assert path.C_max < 18 or path.alpha_at(18).max() < 1e-3  # the largest is truly 2.9e-4


def test_no_hard_margin_at_the_end():
    with pytest.raises(dfm.NotSeparableError):
        dfm.exact_path(dfm.svm([[0], [1], [3]], [1, -1, 1])).at(math.inf)


def test_any_statement_of_the_svm_has_the_same_path():
    X, y = blobs(12, apart=4)
    plain = dfm.exact_path(dfm.svm(X, y))
    for problem in (dfm.svm(X, y, C=math.inf), dfm.Problem(X, y, losses.Hinge(), lam=3)):
        assert dfm.exact_path(problem).at(0.05).alpha == pytest.approx(plain.at(0.05).alpha)


def test_bad_input():
    X, y = blobs(10)
    for problem in (dfm.ridge(X, y), dfm.Problem(X, y, losses.SquaredHinge()), dfm.svm(X, y, penalty="l1")):
        with pytest.raises(dfm.InputError, match="Use path"):
            dfm.exact_path(problem)
    for C in (-1, "big", np.array([1, 2])):
        with pytest.raises(dfm.InputError, match="C_max"):
            dfm.exact_path(dfm.svm(X, y), C)
    for C in (0, None, "big"):
        with pytest.raises(dfm.InputError, match="C is"):
            dfm.exact_path(dfm.svm(X, y)).at(C)
