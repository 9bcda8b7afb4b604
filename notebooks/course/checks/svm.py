"""Notebooks 1 to 4: the SVM and its dual."""

import math

import numpy as np
from scipy.optimize import linprog

import dualforms as dfm
from course.answers import NUMBER, Function, number_from, vector
from course.comparing import COMPUTED, SOLVED, close, equal, faults, line, multipliers, rounding
from course.marking import judged, marks

SIDES = np.array([-1, -1, 1, 1])


@marks(1, 1, my_w=vector(2), my_w0=NUMBER)
def margin_by_hand(my_w, my_w0):
    return line(dfm.svm([[1, 1], [3, 5], [6, 5]], [-1, 1, 1], C=math.inf), my_w, my_w0)


def moved(problem):
    return dfm.svm(10 * problem.X + [5, -2], problem.y, C=math.inf)


@marks(1, 2, my_w=vector(2), my_w0=NUMBER)
def other_units(my_w, my_w0, problem):
    return line(moved(problem), my_w, my_w0)


@marks(1, 2, my_margin=NUMBER)
def margin_in_other_units(my_margin, problem):
    unchanged = close(my_margin, dfm.solve(problem).margin)
    return equal(my_margin, dfm.solve(moved(problem)).margin, (unchanged, "That is the old margin."))


@marks(1, 3, my_weights=vector(4, ", in the order above"))
def witness_by_hand(my_weights):
    points = np.array([[0, 0], [4, 4], [3, 0], [0, 3]])
    equations = np.vstack([SIDES < 0, SIDES > 0, points.T * SIDES])
    sums = equations[:2] @ my_weights
    return equal(
        my_weights,
        np.linalg.solve(equations, [1, 1, 0, 0]),
        (my_weights.min() < 0, "A weight is negative."),
        (not close(sums, [1, 1]), "The weights of a class do not sum to 1."),
        (np.abs(equations[2:] @ my_weights).max() > COMPUTED, "The two averages are different points."),
    )


@marks(2, 1, my_w=vector(2), my_w0=NUMBER)
def no_slacks(my_w, my_w0, problem):
    def solves(C):
        return close(my_w, dfm.solve(problem.replace(C=C)).w, SOLVED)

    return line(
        problem.replace(C=0.3),
        my_w,
        my_w0,
        (solves(0.3 / 2), "This w is the optimum when the penalty lacks its half."),
        (solves(0.3 / problem.n), "This w is the optimum for the mean of the losses, not their sum."),
        tol=SOLVED,
    )


def two_points(C):
    return dfm.solve(dfm.svm([[-1], [1]], [-1, 1], C=C))


@marks(2, 2, my_slope=Function("C"))
def slope_of_two_points(my_slope):
    prices = np.array([0.01, 0.125, 0.3, 0.45, 0.49, 0.51, 0.55, 0.7, 1, 8, 1000])
    mine = np.array([number_from(my_slope, float(C)) for C in prices])
    truth = np.array([two_points(C).w[0] for C in prices])
    right = np.array([close(a, b) for a, b in zip(mine, truth, strict=True)])
    return judged(
        right.all(),
        (right[:2].all() and not right[-1], "It is right for small C, and not for large."),
        (right[-2:].all() and not right[0], "It is right for large C, and not for small."),
    )


@marks(2, 2, my_hard_C=NUMBER)
def least_hard_price(my_hard_C):
    least = two_points(math.inf).alpha.max()
    return equal(
        my_hard_C,
        least,
        (my_hard_C > least, "A smaller C gives the hard margin too."),
        (0 < my_hard_C < least, "At that C the rows still have slack."),
    )


@marks(2, 3, my_C=NUMBER)
def another_convention(my_C):
    # Nearby values of C can share a minimiser, so compare the weights in the two objectives.
    def balance(loss, penalty):
        return loss / (2 * penalty)

    return equal(
        my_C,
        balance(1 / 60, 0.05),
        (close(my_C, balance(1 / 60, 0.05 / 2)), "Our penalty has a half, and theirs has none."),
        (close(my_C, balance(1, 0.05)), "Their loss is a mean, and ours is a sum."),
    )


def dual_by_hand(problem, alpha):
    """The mark for an SVM's multipliers."""
    best = dfm.solve(problem)
    broken = faults(alpha, best.alpha.max(), 0, problem.C, problem.y)
    w = (problem.y * alpha) @ problem.X
    weak = not any(true for true, _ in broken) and alpha.sum() - w @ w / 2 < (1 - SOLVED) * best.objective
    return multipliers(problem, alpha, *broken, (weak, "They are feasible, but others give a higher bound."))


@marks(3, 1, my_alpha=vector(4, ", as fractions or decimals"))
def four_more_points(my_alpha):
    return dual_by_hand(dfm.svm([[0, 0], [0, 4], [3, 1], [5, 5]], SIDES, C=math.inf), my_alpha)


@marks(3, 2, my_alpha=vector(4))
def under_a_ceiling(my_alpha, problem):
    return dual_by_hand(problem.replace(C=1 / 3), my_alpha)


@marks(3, 2, my_value=NUMBER)
def value_under_a_ceiling(my_value, problem):
    hard = close(my_value, dfm.solve(problem).objective)
    best = dfm.solve(problem.replace(C=1 / 3))
    return equal(my_value, best.objective, (hard, "That is the hard margin's value."))


@marks(3, 3, my_alpha=vector(4))
def no_offset(my_alpha, problem):
    kept = close(my_alpha, dfm.solve(problem.replace(C=1)).alpha, SOLVED)
    hint = (kept, "These solve the dual that has an offset.")
    free = dfm.svm(problem.X, problem.y, C=1, offset=False)
    return multipliers(free, my_alpha, hint, low=0, high=1, tol=SOLVED)


@marks(4, 1, my_w=vector(2), my_w0=NUMBER)
def recover_the_line(my_w, my_w0, problem):
    cheaper = problem.replace(C=0.1)
    best = dfm.solve(cheaper)
    slip = np.mean((problem.y - problem.X @ best.w)[best.support])
    return line(
        cheaper,
        my_w,
        my_w0,
        (close(my_w, best.alpha @ problem.X), "This w leaves out the labels."),
        (close(my_w0, slip), "This w0 averages over bound support vectors too, which are off the edge."),
    )


@marks(4, 2, my_interval=vector(2, ": the least and the greatest"))
def interval_by_hand(my_interval):
    def ends(C):
        return dfm.solve(dfm.svm([[0], [1], [3], [6]], SIDES, C=C)).w0_interval

    low, high = ends(1 / 100)
    return equal(
        my_interval,
        [low, high],
        (my_interval[0] > my_interval[1], "Put the least first."),
        (close(my_interval, ends(1 / 40)), "That is the lesson's interval, but w changes with C."),
        (close(my_interval[0], low), "The lower end is right, and the upper is not."),
        (close(my_interval[1], high), "The upper end is right, and the lower is not."),
    )


@marks(4, 3, my_alpha=vector(4))
def share_the_load(my_alpha):
    X = np.array([[0, 0], [0, 2], [2, 0], [2, 1]])
    best = dfm.solve(dfm.svm(X, SIDES, C=math.inf))
    # Every row is on the edge, so optimal multipliers balance and give w. Do any round to these?
    slack = rounding(my_alpha, best.alpha.max()) + COMPUTED * best.alpha.max()
    box = np.column_stack([np.maximum(my_alpha - slack, 0), np.maximum(my_alpha + slack, 0)])
    equations = np.vstack([X.T * SIDES, SIDES])
    optimal = linprog(np.zeros(4), A_eq=equations, b_eq=[*best.w, 0], bounds=box).success
    return judged(
        optimal and my_alpha.min() > COMPUTED,
        *faults(my_alpha, best.alpha.max(), 0, signs=SIDES),
        (optimal, "They are optimal, but not all four are positive."),
        (not close(equations[:2] @ my_alpha, best.w), "They do not add up to the optimal w."),
    )
