"""Whatever is handed in, the bracket holds the exact optimum."""

import json
import math
import zlib
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dualforms as dfm
from dualforms import kernels
from tests.problems import CASES, case_problem, real

ANY = st.floats() | st.floats(-3, 3) | st.sampled_from([0.0, 1.0, 1e-160, 1e150, 1e289])


@cache
def solved(seed):
    """A problem whose floats are its exact data, with its optimum proved in fractions."""
    rng = np.random.default_rng(seed)
    n, d = int(rng.integers(3, 8)), int(rng.integers(1, 3))
    X, y = rng.integers(-3, 4, (n, d)), np.resize([1, -1], n)
    kernel = [kernels.Linear(), kernels.Polynomial(2), kernels.Precomputed()][seed % 3]
    X = [X * rng.choice([1, 1024]) + rng.choice([0, 10**4, 10**7]), X, X @ X.T][seed % 3]
    weights = np.r_[1, 1, rng.choice([0, 0.5, 1, 3], n - 2)]
    options = {"sample_weight": weights, "offset": bool(rng.random() < 0.8 or X.max() > 1e3)}
    strength = 2.0 ** rng.integers(-12, 13)
    if seed % 2:
        problem = dfm.svm(X, y, kernel, strength, **options)
    else:
        problem = dfm.ridge(X, rng.integers(-5, 6, n) + rng.choice([0, 10**6]), kernel, strength, **options)
    solution = dfm.solving.solve_quietly(problem)
    return solution, solution.exact().objective


@st.composite
def spoiled(draw, right):
    """The right value, a near miss, a multiple of it, one wild entry, or anything."""
    right = np.atleast_1d(right).astype(float)
    anything = np.array(draw(st.lists(ANY, min_size=len(right), max_size=len(right))))
    noise = np.random.default_rng(draw(st.integers(0, 99))).normal(size=len(right))
    small = 10.0 ** draw(st.integers(-16, 0))
    with np.errstate(all="ignore"):
        one = np.where(noise == noise.max(), anything, right)
        ways = [right, right * (1 + small * noise), right + small * noise, right * anything[0], one, anything]
    return draw(st.sampled_from(ways))


def drawn_answer(data, solution):
    parts = (
        ["alpha"] if solution.w is None else data.draw(st.sampled_from([["alpha"], ["w"], ["alpha", "w"]]))
    )
    parts = parts + ["w0"] * data.draw(st.booleans())
    return {name: data.draw(spoiled(getattr(solution, name))) for name in parts}


def check(problem, answer, optimum, slack=0):
    with pytest.MonkeyPatch.context() as patch:
        # The search for a mistake is most of the work, and changes no bracket. One answer in five gets it.
        if zlib.crc32(repr(answer).encode()) % 5:
            patch.setattr("dualforms.verifying.diagnosis.causes._mistakes", lambda *_: ())
        certificate = dfm.verify(problem, **answer)
    low, high = map(float, certificate.bracket)
    assert low <= optimum + slack  # a float and a Fraction compare exactly
    assert optimum - slack <= high
    assert bool(certificate.diagnosis) == (certificate.verdict not in ("optimal", "inexact"))
    json.dumps(certificate.to_dict(), allow_nan=False)
    return certificate


@pytest.mark.filterwarnings("error")
@settings(max_examples=200)
@given(st.integers(0, 59), st.data())
def test_the_bracket_holds_the_exact_optimum(seed, data):
    solution, optimum = solved(seed)
    answer = drawn_answer(data, solution)
    certificate = check(solution.problem, answer, optimum)
    if "w" in answer and math.isfinite(certificate.distance) and solution.problem.kernel == kernels.Linear():
        apart = sum((Fraction(a) - b) ** 2 for a, b in zip(answer["w"], solution.exact().w, strict=True))
        assert apart <= Fraction(certificate.distance) ** 2


@pytest.mark.filterwarnings("error")
@settings(max_examples=50)
@given(
    st.sampled_from(["logistic", "logistic_small_lam", "xor", "no_offset", "on_margin_alpha_zero"]), st.data()
)
def test_the_bracket_holds_for_the_logistic_loss_and_the_hard_margin(name, data):
    problem, optimum = case_problem(name), real(CASES[name]["expect"]["optimum"])
    check(problem, drawn_answer(data, dfm.solve(problem)), optimum, slack=np.spacing(optimum))
