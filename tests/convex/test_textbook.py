"""Each textbook problem, however it is spelt, has the book's dual."""

import functools
import shutil
import subprocess

import cvxpy as cp
import numpy as np
import pytest

import dualforms as dfm
from dualforms.convex.writing.styles import LATEX
from tests.convex import reader
from tests.convex.textbook import CASES

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NAMES = list(dict.fromkeys(name for name, _ in CASES))
SVM = "sum(alpha) - 1/2 (y .* alpha)' K (y .* alpha) | y'alpha = 0 | 0 <= alpha <= C"
BALL = "diag(K)'alpha - alpha' K alpha | sum(alpha) = 1 | alpha >= 0"
# The objective and the constraints, from the books.
BOOK = {
    "standard LP": "-b'nu | A'nu + c >= 0",
    "inequality LP": "-b'lambda | A'lambda + c = 0 | lambda >= 0",
    "canonical LP": "b'lambda | A'lambda >= c | lambda >= 0",
    "QP": "-b'lambda - 1/2 (q + A'lambda)' P^-1 (q + A'lambda) | lambda >= 0",
    "singular QP": "-b'lambda - 1/2 u' P u | P u + A'lambda + q = 0 | lambda >= 0",
    "least norm": "-b'nu - 1/4 nu' K nu",
    "ridge": "y'alpha - 1/2 ||alpha||^2 - 1/(2 lam) alpha' K alpha",
    "lasso": "y'u - 1/2 ||u||^2 | ||X'u||_inf <= lam",
    "basis pursuit": "-b'nu | ||A'nu||_inf <= 1",
    "SVM": SVM,
    "hinge SVM": SVM,
    "squared-slack SVM": "sum(alpha) - 1/(2 C) ||alpha||^2 - 1/2 (y .* alpha)' K (y .* alpha) | y'alpha = 0 "
    "| alpha >= 0",
    "SVR": "y'(alpha - alpha_star) - eps sum(alpha + alpha_star) | - 1/2 (alpha - alpha_star)' K "
    "(alpha - alpha_star) | sum(alpha - alpha_star) = 0 | 0 <= alpha <= C | 0 <= alpha_star <= C",
    "SVR by its loss": "y'alpha - eps ||alpha||_1 - 1/2 alpha' K alpha | sum(alpha) = 0 | ||alpha||_inf <= C",
    "nu-SVM": "-1/2 (y .* alpha)' K (y .* alpha) | y'alpha = 0 | 0 <= alpha <= 1/14 | sum(alpha) >= nu",
    "ball": BALL,
    "ball by its radius": "sqrt(diag(K)'alpha - alpha' K alpha) | sum(alpha) = 1 | alpha >= 0",
    "ball by its squared radius": BALL,
    "SVDD": "diag(K)'alpha - alpha' K alpha | sum(alpha) = 1 | 0 <= alpha <= C",
    "Crammer-Singer": "sum(A) - tr(Y'A) - 1/2 tr((C Y - A)' K (C Y - A)) | A 1 = C | A >= 0",
    "logistic regression": "-sum_i alpha_i log(alpha_i) - sum_i (1 - alpha_i) log(1 - alpha_i) "
    "| - 1/(2 lam) (y .* alpha)' K (y .* alpha) | y'alpha = 0 | 0 <= alpha <= 1",
    "logistic likelihood": "sum_i alpha_i log(alpha_i) + sum_i (1 - alpha_i) log(1 - alpha_i) "
    "| + 1/(4 lam) (y - alpha)' K (y - alpha) | 0 <= alpha <= 1",
    "softmax regression": "-sum_ij A_ij log(A_ij) - 1/(2 lam) tr((Y - A)' K (Y - A)) | A 1 = 1 | A >= 0",
    "maximum entropy": "b'lambda + nu + sum_i exp(-(A'lambda)_i - nu - 1) | lambda >= 0",
    "water-filling": "a'lambda - nu - sum(a) nu + sum_i log(nu - lambda_i) + 8 | lambda >= 0",
    "SOCP": "b_1'u - d_1 lambda_1 - d_2 lambda_2 + b_2'v | A_1'u - lambda_1 c_1 + A_2'v - lambda_2 c_2 "
    "+ f = 0 | ||u||_2 <= lambda_1 | ||v||_2 <= lambda_2",
    "max-cut": "-sum(nu) | W + diag(nu) >> 0",
    "graphical lasso": "log det(S + U) + 4 | ||vec(U)||_inf <= rho",
}
# These spellings have other multipliers, and so other letters or signs.
OTHERWISE = {
    ("canonical LP", "slacks"): BOOK["canonical LP"].replace("lambda", "nu"),
    ("ridge", "residuals"): BOOK["ridge"].replace("alpha", "nu"),
    ("basis pursuit", "as an LP"): "-b'nu | -1 <= A'nu <= 1",
    ("basis pursuit", "split"): "-b'nu | -1 <= A'nu <= 1",
    ("SOCP", "cones"): "-d_1 lambda_1 - b_1'u - d_2 lambda_2 - b_2'v | lambda_1 c_1 + A_1'u + lambda_2 c_2 + "
    "A_2'v = f | ||u||_2 <= lambda_1 | ||v||_2 <= lambda_2",
}


@functools.cache
def first(name):
    problem, names = next(make() for (own, _), (make, _) in CASES.items() if own == name)
    return problem, names, dfm.dual(problem, names=names)


@functools.cache
def optimum(name):
    return first(name)[0].solve("CLARABEL")


def statement(dual):
    lines = str(dual).split("\nwhere")[0].splitlines()
    return " | ".join(line.removeprefix("subject to").removeprefix(lines[0][:8]).strip() for line in lines)


@pytest.mark.parametrize(("name", "spelling"), CASES)
def test_the_dual_is_the_books(name, spelling):
    make, unknowns = CASES[name, spelling]
    problem, names = make()
    dual = dfm.dual(problem, names=names)
    assert statement(dual) == OTHERWISE.get((name, spelling), BOOK[name])
    assert sum(variable.size for variable in dual.cvxpy.variables()) == unknowns
    assert dual.cvxpy.solve("CLARABEL") == pytest.approx(optimum(name), rel=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_solving_the_dual_gives_the_primal_point_and_cvxpys_multipliers(name):
    problem, _, dual = first(name)
    best = optimum(name)
    result = dual.solve()
    assert result.value == pytest.approx(best, rel=1e-6)
    for constraint in problem.constraints:
        assert result.multipliers[constraint] == pytest.approx(constraint.dual_value, abs=2e-3)
        assert dual.multipliers[constraint].value == pytest.approx(result.multipliers[constraint], abs=1e-7)
    for variable in problem.variables():
        variable.save_value(result.primal[variable])
    assert problem.objective.value == pytest.approx(best, rel=1e-5)
    assert all(np.max(constraint.violation()) < 1e-6 for constraint in problem.constraints)


def read_back(latex, dual, names):
    """The objective and the constraints' violations, at the values that the dual's variables hold."""
    known = {{"lam": "lambda", "eps": "epsilon"}.get(key, key): value for key, value in names.items()}
    known |= {name: variable.value for name, variable in dual.variables.items()}
    found = reader.sections(latex)
    for line in found["where"]:
        if line.startswith("K = "):
            known["K"] = reader.value(line[4:], known)
    objective = " ".join(found[type(dual.cvxpy.objective).__name__.lower()])
    broken = [excess for line in found.get("subject to", []) for excess in reader.violations(line, known)]
    return reader.value(objective, known).item(), sorted(excess for excess in broken if excess > 1e-9)


@pytest.mark.parametrize("name", NAMES)
def test_the_latex_reads_back_as_the_cvxpy_problem(name):
    _, names, dual = first(name)
    dual.cvxpy.solve("CLARABEL")
    rng = np.random.default_rng(0)
    for size in (1e-3, 1.0, 10.0):
        for variable in dual.cvxpy.variables():
            moved = variable.value + size * rng.normal(size=variable.shape)
            if variable.attributes["bounds"]:  # where an entropy is finite
                moved = rng.uniform(0.1, 0.9, variable.shape)
            variable.value = variable.project(moved)
        with np.errstate(all="ignore"):
            objective, broken = read_back(dual._written(LATEX), dual, names)
            expected = dual.cvxpy.objective.value
        assert objective == pytest.approx(expected, rel=1e-9) or (size > 0.1 and not np.isfinite(expected))
        violations = [float(np.max(np.abs(constraint.residual))) for constraint in dual.cvxpy.constraints]
        assert broken == pytest.approx(sorted(v for v in violations if v > 1e-9), rel=1e-6)


def test_a_slip_in_the_latex_would_be_seen():
    _, names, dual = first("SVM")
    dual.cvxpy.solve("CLARABEL")
    objective, _ = read_back(dual._written(LATEX).replace(r"\tfrac{1}{2}", ""), dual, names)
    assert objective != pytest.approx(dual.cvxpy.value, rel=0.01)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
def test_the_latex_compiles_and_fits_the_page(tmp_path):
    odd = cp.Variable(2, name="50% & $x_{1}^")
    awkward = cp.Problem(cp.Minimize(cp.norm(odd - 1)), [(cp.sum(odd) <= 1).set_label(r"\end{aligned} #1")])
    cases = [first(name)[:2] for name in NAMES] + [(awkward, None)]
    body = [dfm.derive(problem, names).latex() for problem, names in cases]
    body += [rf"\[{dfm.dual(problem, names=names).latex()}\]" for problem, names in cases]
    head = r"\documentclass{article}\usepackage{amsmath}\setlength{\textwidth}{16cm}\begin{document}"
    (tmp_path / "duals.tex").write_text("\n\n".join([head, *body, r"\end{document}"]), encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "duals.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "too wide) detected" not in done.stdout
