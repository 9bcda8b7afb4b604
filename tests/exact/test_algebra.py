"""The integer linear algebra beneath the proofs."""

import math
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from flint import arb, fmpq
from hypothesis import given
from hypothesis import strategies as st

import dualforms as dfm
from dualforms import kernels
from dualforms._core.balls import precision, round_down, round_up
from dualforms._core.semidefinite import is_psd
from dualforms.exact import linear
from dualforms.exact.vector import Ratios


def integers(seed, shape, size=3):
    return np.random.default_rng(seed).integers(-size, size + 1, shape).astype(object)


@given(st.integers(0, 10**6), st.integers(1, 12))
def test_solve_recovers_a_planted_answer(seed, n):
    A = integers(seed, (n, n), 10**18) ** 3 + 1
    x = Ratios(integers(seed + 1, n, 10**18) ** 5, 7**40)
    assert list(linear.solve(A, Ratios(A) @ x).fractions()) == list(x.fractions())


def test_a_prime_that_divides_the_determinant_is_passed_over():
    p = next(linear.primes())
    assert linear.solve(np.array([[p]], dtype=object), Ratios.of(1)).at(0) == Fraction(1, p)
    problem = dfm.svm(np.diag([p, p]), [0, 1], kernels.Precomputed(), offset=False)
    assert dfm.solve(problem).exact().alpha == (Fraction(1, p),) * 2


@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(1, 6), st.integers(-1, 1))
def test_psd_agrees_with_the_principal_minors(seed, n, rank, nudge):
    L = integers(seed, (n, rank), 2)
    A = L @ L.T
    A[0, -1] = A[-1, 0] = A[0, -1] + nudge
    subsets = [np.ix_(rows, rows) for k in range(n) for rows in combinations(range(n), k + 1)]
    assert is_psd(A) == all(round(np.linalg.det(A[rows].astype(float))) >= 0 for rows in subsets)


@pytest.mark.parametrize("nudge", [-1, 0, 1])
def test_psd_sees_one_part_in_a_googol(nudge):
    L = integers(0, (9, 4), 50)
    A = L @ L.T * 10**100
    A[3, 3] += nudge
    assert is_psd(A) == (nudge >= 0)


@pytest.mark.parametrize(
    ("A", "psd"),
    [
        ([[0, 1], [1, 0]], False),
        ([[0, 0], [0, 0]], True),
        ([[10**80, 10**80, 0], [10**80, 10**80, 1], [0, 1, 10**80]], False),  # a zero leading minor
        ([[3**300, 3**300], [3**300, 3**300 + 1]], True),
    ],
)
def test_psd_where_floats_cannot_tell(A, psd):
    assert is_psd(np.array(A, dtype=object)) is psd


def test_psd_allows_for_the_radii():
    assert is_psd(np.array([[arb(1), arb(0.9, 0.05)], [arb(0.9, 0.05), arb(1)]]))
    assert is_psd(np.array([[arb(1), arb(0.9, 0.2)], [arb(0.9, 0.2), arb(1)]])) is None


@given(st.fractions(), st.integers(-1200, 1200))
def test_rounding_is_outward_and_tight(x, exponent):
    x *= Fraction(2) ** exponent
    with precision(4096):
        ball = arb(fmpq(x.numerator, x.denominator))
        lower = round_down(ball)
        upper = round_up(ball)
    assert lower <= x <= upper
    assert upper in (lower, math.nextafter(lower, math.inf))
