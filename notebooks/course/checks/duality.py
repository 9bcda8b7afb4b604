"""Notebooks 14 to 16: duals of other problems, the limits of duality, and the rest of the family."""

import math
from itertools import product

import cvxpy as cp
import numpy as np
from scipy.optimize import linprog, minimize_scalar

import dualforms as dfm
from course.answers import NUMBER, Function, Instance, Unreadable, first_line, number_from, vector
from course.comparing import COMPUTED, SOLVED, close, equal, faults, multipliers, rounding
from course.marking import Mark, judged, marks

# Rows are flour, butter and the oven. Columns are loaves and cakes.
RECIPES = np.array([[3, 1], [1, 2], [1, 1]])
STOCK = np.array([21, 12, 10])
PROFITS = np.array([4, 5])


def bakery(stock):
    return linprog(-PROFITS, A_ub=RECIPES, b_ub=stock)


@marks(14, 1, my_prices=vector(3, ": flour, butter and the oven"))
def prices_by_hand(my_prices):
    best = bakery(STOCK)
    underpriced = (RECIPES.T @ my_prices < (1 - COMPUTED) * PROFITS).any()
    return equal(
        my_prices,
        -best.ineqlin.marginals,
        (my_prices.min() < 0, "A price cannot be negative."),
        (underpriced, "At these prices, some product earns more than its ingredients cost."),
        (my_prices[best.slack > COMPUTED].any(), "Something that is left over has a price."),
        (STOCK @ my_prices > -best.fun, "They are feasible, but others value the stock at less."),
    )


@marks(14, 1, my_gain=NUMBER)
def worth_of_much_more(my_gain):
    before = bakery(STOCK)
    extra = np.array([0, 10, 0])
    linear = close(my_gain, -before.ineqlin.marginals @ extra)
    after = bakery(STOCK + extra)
    return equal(
        my_gain,
        before.fun - after.fun,
        (linear, "The price does not hold that far: something else runs out first."),
        (close(my_gain, -after.fun), "That is the new profit, not its rise."),
    )


@marks(14, 2, my_t=NUMBER)
def least_empty_lasso(my_t, X, y):
    # ridge has half the squared error, as the lesson does.
    def is_empty(t):
        return not dfm.solve(dfm.ridge(X, y, lam=t, penalty="l1", offset=False)).w.any()

    if not my_t > 0:
        return Mark(False, "t must be positive.")
    doubt = float(rounding(my_t, my_t)) + COMPUTED * my_t
    enough = is_empty(my_t + doubt)
    return judged(
        enough and not is_empty(my_t - doubt),
        (enough, "A smaller t gives w = 0 too."),
        (not enough, "At that t, some weight is not zero."),
    )


FAULTS = {
    "missing constraint": "It allows some u that gives no bound.",
    "wrong constraint": "It rules out some u that gives a bound.",
    "wrong objective": "Its objective is not the dual function.",
}


@marks(14, 3, my_dual=Instance(cp.Problem, "a cvxpy problem in u"))
def sparsest_solution(my_dual, A, b, u):
    if all(variable is not u for variable in my_dual.variables()):
        raise Unreadable("should be written in the variable u that was given.")
    if not my_dual.is_dcp():
        raise Unreadable("is not convex by cvxpy's rules.")
    z = cp.Variable(A.shape[1])
    fit = b - A @ z == 0
    dual = dfm.dual(cp.Problem(cp.Minimize(cp.norm1(z)), [fit]), names={"fit": fit})
    try:
        # The multiplier of an equality has no fixed sign, so either convention passes.
        result = dual.check(my_dual, {"fit": u}, samples=8)
        right = bool(result) or (
            result.fault == "wrong objective" and dual.check(my_dual, {"fit": -u}, samples=8)
        )
    except dfm.InputError as error:
        raise Unreadable(f"cannot be read: {first_line(error)}") from None
    return Mark(bool(right), FAULTS.get(result.fault, "The solver could not compare it with the dual."))


def lagrangian_minimum(lam):
    return minimize_scalar(lambda x: (x - 3) ** 2 + lam * (x - 1)).fun


@marks(15, 1, my_g=Function("lam"))
def dual_function(my_g):
    prices = [0.0, 0.5, 1.0, 3.0, 4.5, 10.0]
    mine = np.array([number_from(my_g, lam) for lam in prices])
    truth = np.array([lagrangian_minimum(lam) for lam in prices])
    return judged(
        close(mine, truth),
        (
            mine.max() > (1 + SOLVED) * (1 - 3) ** 2,
            "It rises above the primal optimum, so it is no lower bound.",
        ),
        (not close(mine[0], 0), "With no price, g should be the unconstrained minimum."),
        (True, "It is not the minimum of L over x."),
    )


@marks(15, 1, my_lam=NUMBER)
def best_price(my_lam):
    best = minimize_scalar(lambda lam: -lagrangian_minimum(lam)).x
    return equal(
        my_lam,
        best,
        (my_lam < 0, "The multiplier of an inequality cannot be negative."),
        (my_lam < best, "At that price, the x that minimises L is infeasible."),
        (my_lam > best, "At that price, the x that minimises L has room to spare."),
    )


WORTH = np.array([9, 5, 4])
WEIGHT = np.array([4, 3, 3])
CAPACITY = 6


@marks(15, 2, my_best=NUMBER)
def best_load(my_best):
    loads = np.array(list(product([0, 1], repeat=3)))
    values = loads[loads @ WEIGHT <= CAPACITY] @ WORTH
    return equal(
        my_best,
        values.max(),
        (my_best not in values, "No load that fits is worth that."),
        (my_best < values.max(), "A better load fits."),
    )


@marks(15, 2, my_bound=NUMBER)
def best_bound(my_bound):
    relaxed = -linprog(-WORTH, A_ub=[WEIGHT], b_ub=[CAPACITY], bounds=(0, 1)).fun
    return equal(
        my_bound,
        relaxed,
        (my_bound < relaxed, "No price gives a bound that low."),
        (my_bound > relaxed, "Some price gives a tighter bound than that."),
    )


@marks(15, 3, my_multiplier=Function("u"))
def runaway_multiplier(my_multiplier):
    rooms = np.array([9, 1, 0.3, 1e-2, 1e-4])
    mine = np.array([number_from(my_multiplier, float(u)) for u in rooms])
    x = -np.sqrt(rooms)
    slope = 1 + 2 * mine * x
    return judged(
        np.abs(slope).max() <= COMPUTED,
        (mine.min() < 0, "The multiplier of an inequality cannot be negative."),
        (True, "With this multiplier, L is not stationary at the optimal x."),
    )


def hard_tube():
    return dfm.svr([[0], [2], [3]], [0, 3, 5], C=math.inf, epsilon=1)


@marks(16, 1, my_w=NUMBER, my_w0=NUMBER)
def tube_by_hand(my_w, my_w0):
    problem = hard_tube()
    best = dfm.solve(problem)
    outside = np.abs(problem.y - my_w * problem.X[:, 0] - my_w0).max() > 1 + COMPUTED
    return equal(
        np.array([my_w, my_w0]),
        [best.w[0], best.w0],
        (outside, "Some point is outside this tube."),
        (my_w > best.w[0], "This tube holds every point, but a flatter one does too."),
    )


@marks(16, 1, my_alpha=vector(3))
def multipliers_of_the_tube(my_alpha):
    problem = hard_tube()
    best = dfm.solve(problem)
    inside = np.abs(problem.y - best.predict(problem.X)) < 1 - SOLVED
    return multipliers(
        problem,
        my_alpha,
        (my_alpha[inside].any(), "A point strictly inside the tube has no multiplier."),
        *faults(my_alpha, np.abs(best.alpha).max(), signs=1),
        (not close(my_alpha @ problem.X, best.w), "They do not add up to the optimal w."),
    )


@marks(16, 2, my_C=NUMBER)
def price_for_nu(my_C, by_nu):
    # Rows that have slack sit at the ceiling, which is C once f is rescaled to put the margin at 1.
    return equal(
        my_C,
        by_nu.alpha.max() / by_nu.rho,
        (close(my_C, by_nu.alpha.max()), "That is the ceiling before f is rescaled."),
        (close(my_C, 1 / by_nu.rho), "The slacks of the nu-SVM are averaged, not summed."),
    )


POINTS = np.array([[0, 0], [8, 0], [2, 6], [3, 2]])


def least_ball():
    return dfm.solve(dfm.svdd(POINTS, C=math.inf))


@marks(16, 3, my_centre=vector(2))
def centre_by_hand(my_centre):
    return equal(
        my_centre,
        least_ball().w,
        (close(my_centre, POINTS.mean(axis=0)), "That is the mean. Only the farthest points matter."),
        (True, "From another centre, the farthest point is nearer."),
    )


@marks(16, 3, my_alpha=vector(4))
def multipliers_of_the_ball(my_alpha):
    best = least_ball()
    inside = np.linalg.norm(POINTS - best.w, axis=1) < (1 - SOLVED) * best.radius
    return equal(
        my_alpha,
        best.alpha,
        *faults(my_alpha, best.alpha.max(), low=0, signs=1, total=1),
        (my_alpha[inside].any(), "A point strictly inside the ball has no multiplier."),
        (not close(my_alpha @ POINTS, best.w), "Their weighted mean of the points is not the centre."),
    )
