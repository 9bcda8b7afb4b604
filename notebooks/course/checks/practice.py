"""Notebooks 10 to 13: generalisation, solvers, and models of your own."""

from functools import cache

import cvxpy as cp
import numpy as np

import dualforms as dfm
from course.answers import NUMBER, Function, Instance, Numbers, Unreadable, called, vector
from course.comparing import COMPUTED, SOLVED, TOO_ROUGH, close, equal, multipliers, too_rough
from course.marking import Mark, judged, marks
from dualforms import testing
from dualforms.forms.edited_solution import EditedSolution

# A multiplier that is zero but for rounding.
DUST = 1e-16


@marks(10, 1, my_rows=Numbers((None,), "a list of row numbers"))
def throw_rows_away(my_rows, problem):
    if not np.isin(my_rows, np.arange(problem.n)).all():
        raise Unreadable(f"should be whole numbers from 0 to {problem.n - 1}.")
    is_mask = len(my_rows) == problem.n and my_rows.max() <= 1
    rows = np.flatnonzero(my_rows) if is_mask else my_rows.astype(int)
    if len(set(rows)) < len(rows):
        return Mark(False, "A row is listed twice.")
    if len(set(problem.y[rows])) < 2:
        return Mark(False, "These rows are all of one class.")
    mine = dfm.solve(dfm.svm(problem.X[rows], problem.y[rows], problem.kernel, C=problem.C))
    same = close(mine.decision_function(problem.X), dfm.solve(problem).decision_function(problem.X))
    return judged(
        same and len(rows) <= 40,
        (same, "They give the same classifier, but there are too many."),
        (not same, "Training on these rows gives another classifier."),
    )


@marks(10, 2, my_alpha=vector(120))
def between_the_breakpoints(my_alpha, whole):
    truth = whole.at(7).alpha
    ends = whole.alpha[np.searchsorted(whole.breakpoints, 7) + np.array([-1, 0])]
    on_path = "These are optimal at another C, on the same piece of the path."
    step = ends[1] - ends[0]
    along = np.clip((my_alpha - ends[0]) @ step / (step @ step), 0, 1)
    return equal(my_alpha, truth, (close(my_alpha, ends[0] + along * step), on_path))


@marks(10, 3, my_alpha=vector(120))
def dual_of_the_l1_machine(my_alpha, sparse):
    v = (sparse.y * my_alpha) @ sparse.X
    unbounded = "Some |v_j| is above 1, so the Lagrangian has no minimum in that weight."
    mark = multipliers(sparse, my_alpha, low=0, high=sparse.C, tol=SOLVED)
    return mark if mark.hint else judged(mark.right, (np.abs(v).max() > 1 + SOLVED, unbounded))


@marks(11, 1, my_w=vector(5000))
def very_wide_data(my_w, wide, targets):
    def ridge(lam, offset):
        return dfm.solve(dfm.ridge(wide, targets, lam=lam, offset=offset)).w

    # With so many features lam barely moves w, so only a tight tolerance sees it.
    return equal(
        my_w,
        ridge(1, offset=False),
        (close(my_w, np.linalg.pinv(wide) @ targets), "This fits the targets exactly: lam is missing."),
        (close(my_w, ridge(1, offset=True)), "This is the fit with an offset."),
    )


@cache
def rough_certificate(tidy, C=1):
    return dfm.verify(tidy.replace(C=C), alpha=dfm.solve(tidy.replace(C=0.1)).alpha, w0=0)


@marks(11, 2, my_primal=NUMBER)
def primal_value(my_primal, tidy):
    other = close(my_primal, rough_certificate(tidy, C=0.1).objective)
    return equal(
        my_primal,
        rough_certificate(tidy).objective,
        (other, "That charges the losses at the C from which rough came."),
        (my_primal < dfm.solve(tidy).objective, "No primal value can be that low."),
    )


@marks(11, 2, my_dual=NUMBER)
def dual_value(my_dual, tidy):
    too_high = my_dual > dfm.solve(tidy).objective
    return equal(my_dual, rough_certificate(tidy).dual, (too_high, "No dual value can be that high."))


@marks(11, 2, my_distance=NUMBER)
def distance_to_the_optimum(my_distance, tidy):
    certificate = rough_certificate(tidy)
    gap = certificate.objective - certificate.dual
    return equal(
        my_distance,
        np.sqrt(2 * gap),
        (close(my_distance, np.sqrt(gap)), "The inequality has a half on its left."),
        (close(my_distance, 2 * gap), "That bounds the square of the distance."),
    )


@marks(11, 3, my_w=vector(30), my_w0=NUMBER)
def rescue(my_w, my_w0, awkward):
    best = dfm.solve(awkward)
    mine = np.append(my_w, my_w0)
    truth = np.append(best.w, best.w0)
    # The columns are large, so a weight that is merely close can still move f a long way.
    rounded = close(my_w, best.w, COMPUTED / 10) and close(my_w0, best.w0)
    return judged(
        rounded or dfm.verify(awkward, w=my_w, w0=float(my_w0)).verdict in ("optimal", "inexact"),
        (too_rough(mine, truth), TOO_ROUGH),
        (
            close(my_w, best.w, SOLVED) and not close(my_w0, best.w0, SOLVED),
            "w is near the optimum, and w0 is not.",
        ),
        (True, "Its objective is above the optimum's. dfm.verify will say by how much."),
    )


def one_step():
    """With two rows, one step is the whole solve."""
    return dfm.solve(dfm.svm([[1], [4]], [-1, 1], C=10))


@marks(12, 1, my_t=NUMBER)
def step_by_hand(my_t):
    top = one_step().alpha[0]
    return equal(
        my_t,
        top,
        (my_t > top, "That step goes past the top of the parabola."),
        (0 < my_t < top, "That step stops short of the top of the parabola."),
    )


@marks(12, 1, my_w0=NUMBER)
def offset_after_the_step(my_w0):
    return equal(my_w0, one_step().w0, (my_w0 >= 0, "With that offset, the negative row has f > 0."))


@marks(12, 2, my_tidy=Function("K, y, C, alpha, w0"))
def repaired_tidying(my_tidy, problem, smo):
    K = problem.gram.matrix
    best = dfm.solve(problem)
    free = (best.alpha > 0) & (best.alpha < problem.C)
    # As a solver might leave it: dust on the zeros, and noise on the free multipliers.
    untidy = np.where(best.alpha == 0, DUST, best.alpha) * (1 + SOLVED * free * np.cos(np.arange(problem.n)))
    result = called(my_tidy, K.copy(), problem.y.copy(), problem.C, untidy, best.w0 + 1)
    try:
        alpha, w0 = result
        alpha, w0 = vector(problem.n).read(alpha), NUMBER.read(w0)
    except (TypeError, ValueError, Unreadable):
        raise Unreadable("should return alpha and w0.") from None
    if alpha[best.alpha == 0].any():
        return Mark(False, "It leaves negligible multipliers as they were.")
    if abs(w0 - np.mean((problem.y - K @ (problem.y * alpha))[free])) > COMPUTED / 100:
        return Mark(False, "Its w0 is not the mean over the rows that lie on the margin.")
    report = testing.check_solver(lambda K, y, C: my_tidy(K, y, C, *smo(K, y, C)))
    names = "; ".join(outcome.name for outcome in report.failures[:3])
    return Mark(bool(report), f"It fails some problems of check_solver, such as: {names}.")


@marks(12, 3, my_alpha=vector(80))
def one_at_a_time(my_alpha, problem):
    free = dfm.svm(problem.X, problem.y, problem.kernel, C=problem.C, offset=False)
    return multipliers(
        free,
        my_alpha,
        (close(my_alpha, dfm.solve(problem).alpha, SOLVED), "These solve the dual that has an offset."),
        (close(problem.y * my_alpha, dfm.solve(free).alpha, SOLVED), "These are b, and not yet alpha."),
        low=0,
        high=problem.C,
        tol=SOLVED,
    )


@marks(13, 1, my_alpha=vector(50))
def cautious_dual(my_alpha, solution):
    # The optimum reaches both ends of the box.
    box = {"low": solution.alpha.min(), "high": solution.alpha.max()}
    return multipliers(solution.problem, my_alpha, **box, tol=SOLVED)


def loss_at(loss, y, f):
    """A student's loss at these numbers. It is called on a variable, as a solver would call it."""
    variable = cp.Variable(len(f), value=f)
    expression = called(loss, cp.Constant(y), variable)
    if not isinstance(expression, cp.Expression) or expression.shape != f.shape:
        raise Unreadable("should return a cvxpy expression with one loss for each row.")
    if not expression.is_convex():
        raise Unreadable("is not convex by cvxpy's rules.")
    with np.errstate(all="ignore"):
        return np.asarray(expression.value, dtype=float)


@marks(13, 2, my_loss=Function("y, f"))
def a_promise(my_loss):
    r = np.array([0, 1, -1, 0.01, -0.01, 0.3, -0.3, 2.5, -2.5, 40, -40])
    y = np.linspace(-3, 7, len(r))
    values = loss_at(my_loss, y, y - r)
    values = values - values[0]  # a constant changes no fit
    above, below = values[1:3]
    one_corner = np.allclose(values, np.where(r > 0, above * r, -below * r), rtol=COMPUTED)
    if not one_corner or not above + below > 0:
        return Mark(False, "It is not two straight pieces that meet at r = 0.")
    share_above = below / (above + below)  # at which the multipliers above and below balance
    return judged(
        close(above + below, 1) and abs(share_above - 1 / 10) <= SOLVED,
        (not close(above + below, 1), "The sizes of its slopes do not add up to 1."),
        (share_above > 1 / 10, "With these slopes, too many journeys lie above the fit."),
        (share_above < 1 / 10, "With these slopes, too few journeys lie above the fit."),
    )


@marks(13, 3, my_fit=Instance(EditedSolution, "the solution of an edited form"))
def through_the_origin(my_fit, line):
    problem = line.problem
    if my_fit.form.original.problem is not problem and str(my_fit.form.original.problem) != str(problem):
        return Mark(False, "It comes from another form than line.")
    points = [[0], [1], [6]]
    mine = my_fit.predict(points)
    truth = dfm.solve(dfm.ridge(problem.X, problem.y, lam=problem.lam, offset=False)).predict(points)
    through = abs(mine[0]) <= COMPUTED * np.abs(truth).max()
    return judged(
        through and close(mine, truth),
        (not through, "The fit does not pass through the origin."),
        (through, "It passes through the origin, but is not the best such line."),
    )
