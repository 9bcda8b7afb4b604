"""What is displayed is what is solved: the LaTeX is read back and held against cvxpy and solutions.

These read it before its lines are broken. `test_fitting` shows that breaking them changes no symbol.
"""

import itertools
import math

import cvxpy as cp
import numpy as np
import pytest
from scipy.special import expit

import dualforms as dfm
from dualforms import display, kernels, losses
from dualforms.display._typeset import unfitted
from dualforms.forms.build import FUNCTIONS
from dualforms.forms.form import every_form
from dualforms.penalties import ElasticNet
from tests.display import reader

# Far from the origin, so that centring matters. A line through the origin separates the classes.
X = np.array([[1, 4], [4, 1.5], [2, 3], [5, 3], [3, 2], [2.5, 6]])
LABELS = np.array([1.0, -1, 1, -1, -1, 1])
TARGETS = np.array([2, 0.5, 1, 3, 0, 4])
WEIGHTS = [1, 2, 0, 0.5, 3, 1]
CUSTOM = losses.from_cvxpy(
    lambda y, f: cp.square(y - f), lambda y, u: cp.multiply(y, u) + cp.square(u) / 4, name="twice squared"
)
GENERIC = [
    *(losses.Hinge(), losses.SquaredHinge(), losses.Logistic(), losses.Exponential(), losses.Poisson()),
    *(losses.Huber(0.5), losses.EpsilonInsensitive(0.25), losses.Quantile(0.8), CUSTOM),
]


def generic(loss, **strength):
    return lambda **rest: dfm.Problem(X, LABELS if loss.classifier else TARGETS, loss, **strength, **rest)


METHODS = {
    "hard": lambda **rest: dfm.svm(X, LABELS, C=math.inf, **rest),
    "svm": lambda **rest: dfm.svm(X, LABELS, C=0.25, **rest),
    "ridge": lambda **rest: dfm.ridge(X, TARGETS, lam=0.5, **rest),
    "logistic": lambda **rest: dfm.logistic(X, LABELS, lam=4, **rest),
    "l1 svm": lambda **rest: dfm.svm(X, LABELS, C=2, penalty="l1", **rest),
    "lasso": lambda **rest: dfm.ridge(X, TARGETS, lam=0.5, penalty="l1", **rest),
    "elastic net": lambda **rest: dfm.ridge(X, TARGETS, lam=0.5, penalty=ElasticNet(0.375), **rest),
    "Huber with C": generic(losses.Huber(2), C=3),
    "svr": lambda **rest: dfm.svr(X, TARGETS, C=2, epsilon=0.25, **rest),
    "hard tube": lambda **rest: dfm.svr(X, TARGETS, C=math.inf, epsilon=1.25, **rest),
    "nu_svr": lambda **rest: dfm.nu_svr(X, TARGETS, C=2, nu=0.4, **rest),
    "nu_svm": lambda **rest: dfm.nu_svm(X, LABELS, nu=0.5, **rest),
    "one_class": lambda **rest: dfm.one_class(X, nu=0.4, **rest),
    "svdd": lambda **rest: dfm.svdd(X, C=0.3, **rest),
    "least ball": lambda **rest: dfm.svdd(X, C=math.inf, **rest),
} | {repr(loss): generic(loss, lam=0.5) for loss in GENERIC}
OPTIONS = {"plain": {}, "weighted": {"sample_weight": WEIGHTS}, "no offset": {"offset": False}}
KERNELS = [
    kernels.RBF(0.3),
    kernels.Polynomial(2, 0.5, 2),
    2 * kernels.RBF(0.1) * (kernels.Linear() + kernels.Polynomial(3, 0.1)),
]
FLOATING = ("nu_svr", "nu_svm", "one_class", "svdd", "least ball")
TEXTBOOK = ("hard", "svm", "ridge", "logistic", "svr", "hard tube", *FLOATING)
CASES = [
    pytest.param(m, OPTIONS[o], id=f"{m}, {o}")
    for m, o in itertools.product(METHODS, OPTIONS)
    if not (m in FLOATING and o == "no offset")
]
CASES += [pytest.param("svdd", {"kernel": KERNELS[0]}, id="svdd, RBF")]
# A cvxpy variable -> its symbol, where those differ.
SYMBOLS = {"centre": "c", "R2": "R^2", "epsilon": "varepsilon", "xi_star": "xi^*", "a_star": "a^*"}
CASES += [
    pytest.param(m, {"kernel": k}, id=f"{m}, {k}") for m in ("svm", "ridge", "logistic") for k in KERNELS
]


def given(problem):
    """The data, as the user gave it. A loss is supplied only in case the display gives just its name."""
    names = {"X": X, "y": reader.column(problem.y), "s": reader.column(problem.sample_weight)}
    names |= {"Phi": problem.gram.factor, "rows": np.flatnonzero(problem.sample_weight)}
    if problem.loss in (losses.Poisson(), CUSTOM):
        for name, f in (("ell", problem.loss.value), ("conjugate", problem.loss.conjugate)):
            names[name] = lambda y, x, f=f: f(np.array([y]), np.array([x]))[0]
    return names


def by_row(form, values):
    whole = np.zeros((form.problem.n, 1))
    whole[form.rows, 0] = values
    return whole


def place(form, rng, balanced):
    """Give cvxpy's variables random values within the objective's domain, and name them as a user would."""
    problem, names = form.problem, {}
    for variable in form.cvxpy.variables():
        x = rng.uniform(0.3, 0.6, variable.shape)
        if variable.name() == "u":
            x = -x * problem.y[form.rows] if problem.loss.classifier else x - 0.3
        variable.value = x
    if balanced and "balance" in form.constraints:
        balance = form.constraints["balance"].expr
        x = balance.variables()[0]
        slope = np.ravel(balance.grad[x].toarray()) * ((problem.y[form.rows] != 0) | problem.loss.novelty)
        x.value = x.value - balance.value * slope / (slope @ slope)
    for variable in form.cvxpy.variables():
        x = form.variables[variable.name()].value
        name = SYMBOLS.get(variable.name(), variable.name()).replace("^*", "star")
        if name == "R^2":
            names["R"] = math.sqrt(x)
        elif not variable.shape:
            names[name] = float(x)
        else:
            names[name] = reader.column(x) if name in "wvc" else by_row(form, x)
    return names


def read(statement, names):
    """The objective, each g of g <= 0, and each h of h = 0."""
    objective = reader.value(" ".join(line[0] for line in statement["objective"]), names)
    found = {"=": [], r"\le": [], r"\ge": []}
    for relation in reader.relations(statement["subject to"]):
        for left, sign, right in reader.instances(relation, names) if r"\in " not in relation else []:
            found[sign].extend(np.ravel(left - right))
    return objective, sorted([*found[r"\le"], *np.negative(found[r"\ge"])]), sorted(found["="])


def solved(form):
    def sides(kind):
        return sorted(
            x for c in form.cvxpy.constraints if type(c).__name__ == kind for x in np.ravel(c.expr.value)
        )

    return form.cvxpy.objective.value, sides("Inequality"), sides("Equality")


def assert_shown_as_solved(form, names, parts=(0, 1, 2), block=None):
    block = block or unfitted(form)
    general, *filled = reader.statements(block)
    names = reader.defined(general["where"], names)
    assert general["sense"] == type(form.cvxpy.objective).__name__.lower()
    for statement in (general, *filled):
        rounded = statement is not general and "digits" in block
        shown = read(statement, reader.defined(statement["where"], names))
        for part in parts:
            assert shown[part] == pytest.approx(
                solved(form)[part], rel=2e-3 if rounded else 1e-9, abs=0.02 * rounded + 1e-9
            )
    return filled


@pytest.mark.parametrize(("method", "options"), CASES)
def test_each_form_reads_as_cvxpy_evaluates(method, options):
    problem, rng = METHODS[method](**options), np.random.default_rng(0)
    for form in every_form(problem):
        # Centring changes a dual only where its equality is broken, so that is tested apart.
        assert assert_shown_as_solved(form, given(problem) | place(form, rng, balanced=True))
        if "slopes" not in form.constraints:  # that equality holds the centred features
            assert_shown_as_solved(form, given(problem) | place(form, rng, balanced=False), parts=[2])
        listed = (
            reader.statements(unfitted(form))[0]["variables"].replace("\\", "").replace("_", "").split(", ")
        )
        assert sorted(listed) == sorted(SYMBOLS.get(v.name(), v.name()) for v in form.cvxpy.variables())


def test_the_cases_reach_every_function_that_states_a_form():
    reached = {form._function.__name__ for make in METHODS.values() for form in every_form(make())}
    assert reached == {name for _, primals, dual in FUNCTIONS.values() for name in (*primals.values(), dual)}


def test_a_slip_in_the_display_would_be_seen():
    form = dfm.dual(METHODS["ridge"]())
    names, wrong = (
        place(form, np.random.default_rng(0), True),
        unfitted(form).replace(r"\lambda}{2}", r"\lambda}{1}"),
    )
    with pytest.raises(AssertionError):
        assert_shown_as_solved(form, given(form.problem) | names, block=wrong)


def test_a_projected_dual_shows_the_matrix_that_is_solved():
    problem = dfm.svm(X - 3, LABELS, kernels.Sigmoid(1, -1))
    form = dfm.dual(problem)
    assert "PSD projection" in unfitted(form)
    names = given(problem) | place(form, np.random.default_rng(0), True)
    assert read(reader.statements(unfitted(form))[1], names)[0] == pytest.approx(solved(form)[0], rel=2e-3)


def optimum(problem):
    """Every quantity that a derivation names, at the solution."""
    solution = dfm.solve(problem)
    alpha, y, f, C = solution.alpha, problem.y, solution.decision_function(X), problem.costs
    b, Phi = alpha * problem.signs, problem.gram.factor
    vectors = {"alpha": alpha, "b": b, "z": f, "m": y * f, "r": y - f, "p": expit(-y * f), "mu": C - alpha}
    vectors |= {"xi": np.maximum(0, 1 - y * f), "u": -b / np.where(C > 0, C, 1)}
    vectors["u"] = np.clip(vectors["u"], *problem.loss.domain(y))
    vectors["w"] = solution.w if problem.gram.explicit else Phi.T @ b
    if problem.method == "svr" or problem.nu is not None:
        vectors |= {"xi": solution.slacks, "c": vectors["w"]}
    if solution.epsilon is not None:
        for side, sign in (("", 1), ("star", -1)):
            a = np.maximum(sign * alpha, 0)
            vectors |= {f"a{side}": a, f"mu{side}": C - a, f"xi{side}": solution.slacks * (a > 0)}
    scalars = {"w0": solution.w0, "rho": solution.rho, "R": solution.radius, "varepsilon": solution.epsilon}
    scalars["delta"] = abs(np.abs(alpha).sum() - problem.offsets.budget)
    return solution, given(problem) | {k: reader.column(v) for k, v in vectors.items()} | scalars


# The other derivations come from the general mechanism, and are tested with it.
LITERAL = [case for case in CASES if case.values[0] in (*TEXTBOOK, "Logistic()")]


@pytest.mark.parametrize(("method", "options"), LITERAL)
def test_every_line_of_a_derivation_holds_at_the_optimum(method, options):
    problem = METHODS[method](**options)
    solution, names = optimum(problem)
    steps = {step.title: step.latex for step in dfm.derive(problem)._unfitted}
    (primal,), (dual,) = reader.statements(steps["Primal"]), reader.statements(steps["Dual"])
    names = reader.defined(primal["where"] + dual["where"], names) | {
        "b": names["b"],
        "alpha": names["alpha"],
    }
    values = [read(primal, names)[0], read(dual, names)[0], reader.value(steps["Lagrangian"][4:], names)]
    values += [reader.value(line[1][2:], names) for line in reader.cells(steps["Substitution"])]
    assert values == pytest.approx(
        [solution.objective / (1 if problem.uses_C else problem.lam)] * len(values), rel=1e-5
    )
    lines = [line[1:] for title in ("Stationarity", "KKT conditions") for line in reader.cells(steps[title])]
    for relation in reader.relations(lines):
        for left, sign, right in reader.instances(relation, names):
            excess = {"=": np.abs(left - right), r"\le": left - right, r"\ge": right - left}[sign]
            assert np.max(excess) < 1e-4, relation


@pytest.mark.parametrize("method", TEXTBOOK)
def test_the_lagrangian_is_stationary_where_the_derivation_says(method):
    problem = METHODS[method](sample_weight=WEIGHTS)
    steps = dfm.derive(problem)._unfitted
    (primal,) = reader.statements(steps[0].latex)
    names = reader.defined(primal["where"], optimum(problem)[1])
    for variable in primal["variables"].replace("\\", "").replace("_", "").split(", "):
        variable = variable.replace("^*", "star").removesuffix("^2")
        move = 1e-5 * np.random.default_rng(0).normal(size=np.shape(names[variable]))
        up, down = (
            reader.value(steps[1].latex[4:], names | {variable: names[variable] + d}) for d in (move, -move)
        )
        assert abs(up - down) < 1e-9, variable


@pytest.mark.parametrize("method", [*TEXTBOOK, "Huber with C"])
def test_multipliers_are_what_their_names_say(method):
    problem = METHODS[method]()
    solution, names = optimum(problem)
    names |= {"lambda": problem.lam, "w0": solution.w0 + problem.gram.shift(solution.w)}
    names["nu"] = np.maximum(names["m"] - 1, 0)
    f, tube = names["z"], solution.epsilon
    if tube is not None:
        names |= {"eta": np.maximum(tube - names["r"], 0), "etastar": np.maximum(tube + names["r"], 0)}
    elif problem.nu is not None:
        names["eta"] = np.maximum(f if problem.loss.novelty else names["m"] - solution.rho, 0)
    if problem.ball:
        names["c"] = names["c"] - reader.column(problem.gram.centre)
    for form in every_form(problem):
        if form.kind == "dual" and problem.method is None:
            continue  # the multipliers of its box have no other meaning
        form.cvxpy.solve("CLARABEL")
        lines = reader.statements(unfitted(form))[0]["subject to"]
        for (_, name), constraint in zip(lines, form.constraints.values(), strict=True):
            named = np.ravel(reader.instances(name.strip("[]"), names))
            assert named == pytest.approx(np.ravel(constraint.dual_value), abs=2e-3), name


EDITS = [
    lambda v, _: {"constraints": {"sign": v["w"][0] >= 0, "offset": v["w0"] + 1 <= 2 * v["w"][1]}},
    lambda v, form: {"constraints": [form.at([[1, 2], [0, 5]]) <= [3, 4], cp.sum(v["f"] - 1) == 0]},
    lambda v, _: {"term": 3 * cp.norm1(v["w"] - [1, 2]) - cp.log(v["w"][1]) + cp.square(v["w0"]) / 4},
    lambda v, _: {"term": cp.sum_squares(v["f"][:2]), "constraints": cp.abs(np.array([1, -2]) @ v["w"]) <= 5},
]


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("method", ["svm", "ridge"])
def test_an_edited_primal_shows_its_edits(method, edit):
    form = dfm.primal(METHODS[method]())
    edited = form.edit(**edit(form.variables, form))
    assert assert_shown_as_solved(edited, given(form.problem) | place(form, np.random.default_rng(0), True))
    assert "Edited" in display.html(edited)
    assert "Edited" not in display.html(form)


def test_an_edit_numbers_rows_as_the_input_does():
    form = dfm.primal(METHODS["svm"](sample_weight=WEIGHTS))
    edited = form.edit([form.variables["xi"][2] == 0, form.variables["f"][-1] >= 2])
    assert assert_shown_as_solved(edited, given(form.problem) | place(form, np.random.default_rng(0), True))


def test_an_edited_dual_shows_its_edits():
    form = dfm.dual(METHODS["logistic"]())
    alpha = form.variables["alpha"]
    edited = form.edit({"budget": cp.sum(alpha) <= 1}, term=-cp.sum_squares(alpha))
    assert assert_shown_as_solved(edited, given(form.problem) | place(form, np.random.default_rng(0), True))
    assert r"[\text{budget}]" in display.latex(edited)


def test_only_a_tiny_form_has_its_numbers():
    big = dfm.dual(dfm.svm(np.vstack([X, X]), np.tile(LABELS, 2)))
    assert len(reader.statements(unfitted(big))) == 1
    assert len(reader.statements(display.latex(dfm.dual(METHODS["svm"]()), numbers=False))) == 1
