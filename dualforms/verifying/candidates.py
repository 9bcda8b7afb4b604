"""An answer in the Gram's own coordinates, with how far the last digits of its numbers can move f."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from dualforms._core.summation import exact_sum
from dualforms._core.types import EPS, Array
from dualforms.gram import FeatureGram, Gram
from dualforms.post.bounds import correlations
from dualforms.post.candidate import Candidate
from dualforms.post.certify import MOST_FOR_AIM
from dualforms.post.terms import dual_terms
from dualforms.problem import Problem
from dualforms.problem.feasible import imbalance
from dualforms.verifying.answer import Answer

# An `imbalance` that rounding each multiplier to a float can leave.
BALANCED = 16 * EPS


def as_candidate(problem: Problem, gram: Gram, answer: Answer) -> Candidate:
    """Missing multipliers are left at zero."""
    b = np.zeros(problem.n) if answer.alpha is None else problem.signs * answer.alpha
    if answer.w is not None and gram.columns is not None:  # `gram_for` saw that the other weights are zero
        answer = replace(answer, w=answer.w[gram.columns])
    point = (_on_ball if problem.ball else _on_plane)(problem, gram, answer, b)
    return replace(point, width=answer.width)


def _on_ball(problem: Problem, gram: Gram, answer: Answer, b: Array) -> Candidate:
    """Centring the features moves the ball's centre with them, and leaves its radius as it is."""
    w = answer.coef
    rounding: Array | float = 0.0
    if isinstance(gram, FeatureGram):
        w, noise = _centre(gram, answer, b)
        rounding = noise * (gram.norms + np.linalg.norm(w))
    weights = gram.weights(b) if w is None else w
    w0 = None
    if answer.radius is not None:
        point = gram.measure(weights)
        square = answer.radius * abs(answer.radius)
        w0 = (square - point.norm2) / 2
        rounding = rounding + EPS * abs(square) + point.norm2_error
    elif answer.w0 is not None:
        w0 = answer.w0 + problem.shift(gram, weights)
        rounding = rounding + EPS * (abs(answer.w0) + abs(w0 - answer.w0))
    return Candidate(b, w, w0, rounding, derived=answer.primal is None)


def _centre(gram: FeatureGram, answer: Answer, b: Array) -> tuple[Array, float]:
    """The ball's centre in the centred features, and how far the answer's last digits can move it."""
    if answer.w is not None:
        return answer.w - gram.centre, EPS * float(np.linalg.norm(answer.w))
    coef = b if answer.coef is None else answer.coef
    centred, noise = _expansion(gram, coef)
    return centred + gram.centre * exact_sum(np.append(coef, -1.0)), noise


def _expansion(gram: FeatureGram, coef: Array) -> tuple[Array, float]:
    """sum coef_i phi(x_i) in the centred features, and what rounding leaves in the uncentred sum."""
    centred, error = gram.measure_weights(coef, gram.refining_cost <= MOST_FOR_AIM)
    lengths = gram.norms + np.linalg.norm(gram.centre)
    return centred, EPS * float(lengths @ np.abs(coef)) + float(np.linalg.norm(error))


def _on_plane(problem: Problem, gram: Gram, answer: Answer, b: Array) -> Candidate:
    if answer.coef is not None:
        return _with_coef(gram, b, answer.coef, answer.w0)
    if answer.w is not None or not isinstance(gram, FeatureGram) or not problem.penalty.convexity:
        return _with_weights(gram, b, answer.w, answer.w0)
    if not problem.penalty.kernelised:
        return _from_slopes(problem, gram, b, answer.w0)
    centred, error = gram.measure_weights(b, gram.refining_cost <= MOST_FOR_AIM)
    w = centred
    lengths = gram.norms
    # A given w0 belongs to the expansion in uncentred features.
    if answer.w0 is not None and not (answer.balanced and imbalance(b) <= BALANCED):
        w = w + gram.centre * exact_sum(b)
    if answer.w0 is not None:
        lengths = lengths + np.linalg.norm(gram.centre)
    candidate = replace(_with_weights(gram, b, w, answer.w0), derived=True)
    # How far the last digits of b, and of the features, can move w.
    noise = EPS * float(lengths @ np.abs(b)) + float(np.linalg.norm(error))
    # An answer that is worse than none at all owes its rounding to its own size.
    shortest = max(float(np.linalg.norm(centred)) - noise, 0.0)
    worse = dual_terms(problem, b).sum() - shortest * shortest / 2 < dual_terms(problem, 0 * b).sum()
    if worse and not problem.offsets.anchored:
        return candidate
    if answer.w0 is None and problem.offset:  # the best offset passes any row's error on to the others
        lengths = lengths + lengths[problem.costs > 0].max()
    return replace(candidate, rounding=candidate.rounding + noise * lengths)


def _from_slopes(problem: Problem, gram: FeatureGram, b: Array, w0: float | None) -> Candidate:
    """The w at which the penalty's slopes are Phi'b. The flatter it is, the more b's last digits move w."""
    v, error = correlations(problem, gram, b, gram.refining_cost <= MOST_FOR_AIM)
    candidate = _with_weights(gram, b, problem.penalty.weights(v), w0)
    moved = gram.norms * np.linalg.norm(error) / problem.penalty.convexity
    return replace(candidate, rounding=candidate.rounding + moved + moved.max(), derived=True)


def _with_weights(gram: Gram, b: Array, w: Array | None, w0: float | None) -> Candidate:
    """Far from the origin, the last digits of a user's w and w0 move f by far more than ours do."""
    if w0 is None or w is None or not isinstance(gram, FeatureGram):
        return Candidate(b, w, _inner_offset(gram, gram.weights(b) if w is None else w, w0))
    rounding = EPS * (float(np.abs(gram.centre) @ np.abs(w)) + abs(w0))
    return Candidate(b, w, _inner_offset(gram, w, w0), rounding)


def _with_coef(gram: Gram, b: Array, coef: Array, w0: float | None) -> Candidate:
    if not isinstance(gram, FeatureGram):
        return _with_weights(gram, b, coef, w0)
    centred, noise = _expansion(gram, coef)
    # K is of the uncentred features, and nothing makes a primal solver's coefficients sum to zero.
    candidate = _with_weights(gram, b, centred + gram.centre * exact_sum(coef), w0)
    lengths = gram.norms + np.linalg.norm(gram.centre)
    return replace(candidate, rounding=candidate.rounding + noise * lengths)


def _inner_offset(gram: Gram, w: Array, w0: float | None) -> float | None:
    return None if w0 is None else w0 + gram.shift(w)
