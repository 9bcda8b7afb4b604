"""Notebooks 5 to 9: kernels, and the machines that use them."""

import math

import numpy as np
from scipy.special import expit, rel_entr

import dualforms as dfm
from course.answers import NUMBER, Function, matrix, number_from, vector
from course.comparing import COMPUTED, SOLVED, close, equal, features, multipliers
from course.marking import judged, marks
from dualforms import kernels, losses

CORNERS = np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]])


def exclusive_or():
    return dfm.solve(dfm.svm(CORNERS, [1, 1, -1, -1], kernels.Polynomial(2), C=math.inf))


@marks(5, 1, my_K=matrix(4, 4))
def gram_of_exclusive_or(my_K):
    return equal(
        my_K,
        kernels.Polynomial(2)(CORNERS),
        (close(my_K, kernels.Polynomial(1)(CORNERS)), "The entries are not yet squared."),
        (close(my_K, kernels.Polynomial(2, coef0=0)(CORNERS)), "The kernel's constant is missing."),
        (my_K.min() < 0, "A square cannot be negative. The labels are no part of K."),
    )


@marks(5, 1, my_alpha=NUMBER)
def multiplier_of_exclusive_or(my_alpha):
    diagonal_only = close(my_alpha, 1 / kernels.Polynomial(2)(CORNERS)[0, 0])
    hint = (diagonal_only, "That leaves out the entries of K off its diagonal.")
    return equal(my_alpha, exclusive_or().alpha[0], hint)


@marks(5, 1, my_function=Function("x1, x2"))
def function_of_exclusive_or(my_function):
    points = np.vstack([CORNERS, [[0.5, 2], [-3, 0.7], [0, 1.5], [1.2, -0.4]]])
    mine = np.array([number_from(my_function, *map(float, point)) for point in points])
    truth = exclusive_or().decision_function(points)
    return judged(
        close(mine, truth),
        (close(mine[:4], truth[:4]), "It is right at the four points, and not elsewhere."),
        (not close(mine[:4], truth[:4]), "It does not put all four points on their margins."),
    )


@marks(5, 2, my_features=matrix(100))
def cubic_features(my_features, X):
    K = kernels.Polynomial(3, coef0=0)(X)
    span = np.linalg.matrix_rank(K)
    together = np.hstack([my_features, kernels.Polynomial(3, coef0=0).features(X)])
    same_span = np.linalg.matrix_rank(my_features) == np.linalg.matrix_rank(together) == span
    return features(my_features, K, (same_span, "They span the right functions, with the wrong weights."))


@marks(5, 3, my_f=vector(2000))
def predict_without_w(my_f, fit, X_test):
    truth = fit.decision_function(X_test)
    unsigned = fit.problem.kernel(X_test, fit.problem.X) @ fit.alpha
    return equal(
        my_f,
        truth,
        (close(my_f, truth - fit.w0), "The offset is missing."),
        (close(my_f, unsigned + fit.w0) or close(my_f, unsigned), "The labels are missing."),
        (close(my_f, np.sign(truth)), "These are the signs of f, not its values."),
    )


@marks(6, 1, my_c=vector(2))
def disprove_a_kernel(my_c):
    value = my_c @ np.maximum.outer([1, 2], [1, 2]) @ my_c
    return judged(
        value < 0,
        (np.prod(my_c) > 0, "K has positive entries, so a c of one sign cannot make c'Kc negative."),
        (value >= 0, "For this c, c'Kc is not negative."),
    )


@marks(6, 2, my_features=matrix(5))
def features_of_the_minimum(my_features):
    K = np.minimum.outer(np.arange(1, 6), np.arange(1, 6))
    lengths = (my_features**2).sum(axis=1)
    wrong = not close(lengths, np.diag(K), 10 * SOLVED)
    return features(my_features, K, (wrong, "Some row's squared length is not K(x, x)."))


@marks(6, 3, my_K=matrix(60, 60))
def projection(my_K, problem):
    raw = problem.kernel(problem.X)
    truth = problem.gram.matrix
    spectrum = np.linalg.eigvalsh(my_K)
    symmetric = close(my_K, my_K.T)
    # Rounding the entries to two decimals moves an eigenvalue by less than this.
    negative = spectrum[0] < -0.005 * len(raw)
    further = np.linalg.norm(my_K - raw) > (1 + SOLVED) * np.linalg.norm(truth - raw)
    return equal(
        my_K,
        truth,
        (not symmetric, "It is not symmetric."),
        (negative, "It still has a negative eigenvalue."),
        (further, "Some PSD matrix is nearer to the given one."),
        tol=SOLVED,
    )


@marks(7, 1, my_alpha=vector(3))
def ridge_by_hand(my_alpha):
    problem = dfm.ridge([[-1], [0], [1]], [0, 0, 3], lam=2)
    residuals = problem.y - dfm.solve(problem).predict(problem.X)
    return multipliers(problem, my_alpha, (close(my_alpha, residuals), "These are the residuals."))


def without_offset(problem):
    return dfm.ridge(problem.X, problem.y, problem.kernel, lam=problem.lam, offset=False)


@marks(7, 2, my_alpha=vector(40))
def ridge_without_offset(my_alpha, problem):
    kept = close(my_alpha, dfm.solve(problem).alpha)
    return multipliers(without_offset(problem), my_alpha, (kept, "These belong to the fit with an offset."))


@marks(7, 2, my_far=NUMBER)
def far_from_the_data(my_far, problem):
    far = [[1e3]]
    with_offset = close(my_far, dfm.solve(problem).predict(far)[0]) or close(my_far, problem.y.mean())
    hint = (with_offset, "That would need an offset.")
    return equal(my_far, dfm.solve(without_offset(problem)).predict(far)[0], hint)


@marks(7, 3, my_residuals=vector(40))
def held_out_residuals(my_residuals, problem):
    training = problem.y - dfm.solve(problem).predict(problem.X)
    no_offset = problem.y - dfm.leave_one_out(without_offset(problem)).f
    return equal(
        my_residuals,
        problem.y - dfm.leave_one_out(problem).f,
        (close(my_residuals, training), "These are the residuals of the fit to every row."),
        (close(my_residuals, no_offset), "These belong to the model with no offset."),
    )


@marks(8, 1, my_alpha=vector(100))
def multipliers_from_probabilities(my_alpha, problem):
    p = problem.lam * dfm.solve(problem).alpha
    return multipliers(
        problem,
        my_alpha,
        (close(my_alpha, p), "These are the probabilities p, and not yet the multipliers."),
        (close(my_alpha, (1 - p) / problem.lam), "These use the probability of the right label."),
        low=0,
        high=problem.C,
    )


@marks(8, 2, my_shares=vector(100))
def shares_of_the_gap(my_shares, problem):
    best = dfm.solve(problem)
    rows = dfm.verify(problem, alpha=best.alpha, w0=best.w0 + 1).rows
    p = problem.lam * best.alpha
    q = expit(-rows.margin)
    return equal(
        my_shares,
        rows.gap,
        (close(my_shares, rel_entr(q, p) + rel_entr(1 - q, 1 - p)), "The two coins are in the other order."),
        (close(my_shares, rel_entr(p, q)), "This counts only one side of each coin."),
        (my_shares.min() < -COMPUTED, "A share cannot be negative."),
    )


@marks(8, 3, my_alpha=vector(100))
def exponential_dual(my_alpha, problem):
    boosted = dfm.Problem(problem.X, problem.y, losses.Exponential(), problem.kernel, lam=problem.lam)
    return multipliers(
        boosted,
        my_alpha,
        (close(my_alpha, dfm.solve(problem).alpha, SOLVED), "These solve the logistic dual."),
        (close(my_alpha, problem.lam * dfm.solve(boosted).alpha, SOLVED), "These are p, and not yet alpha."),
        low=0,
        tol=SOLVED,
    )


@marks(9, 1, my_value=NUMBER)
def repeated_letters(my_value):
    kernel = kernels.Subsequence(2, 0.5)
    once = close(my_value, kernel(["ab"]).item())
    hint = (once, "That counts only one occurrence in each string.")
    return equal(my_value, kernel(["aab"], ["abb"]).item(), hint)


@marks(9, 2, my_alpha=NUMBER)
def two_words(my_alpha):
    def multiplier(kernel):
        return dfm.solve(dfm.svm(["cat", "act"], [1, -1], kernel, C=math.inf)).alpha[0]

    kernel = kernels.Subsequence(2, 0.5)
    truth = multiplier(kernel)
    return equal(
        my_alpha,
        truth,
        (close(my_alpha, multiplier(kernel.normalized())), "That is for the normalised kernel."),
        (0 < my_alpha < truth, "With that multiplier, both words have y f < 1."),
        (my_alpha > truth, "With that multiplier, both words have y f > 1."),
    )


@marks(9, 3, my_K=matrix(120, 120))
def spectrum_kernel(my_K, train):
    decay = 1e-8
    limit = kernels.Subsequence(2, decay)(train) / decay**2
    whole = close(my_K, np.round(my_K))
    return equal(
        my_K,
        limit,
        (not close(my_K, my_K.T), "It is not symmetric."),
        (not whole, "Products of counts are whole numbers, and these are not."),
        ((my_K <= np.round(limit)).all(), "Some entries are too small. A pair may occur more than once."),
    )
