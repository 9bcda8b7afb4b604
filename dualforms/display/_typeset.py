"""A form as one block of LaTeX, and the remarks that go with it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from dualforms._core import tex
from dualforms.display import _kernels, _relatives
from dualforms.display._edits import with_edits
from dualforms.display._notation import TINY, Numbers, Symbols
from dualforms.display._statements import STATEMENTS, Constraint, Statement
from dualforms.forms.build import literal_method
from dualforms.forms.edited import EditedForm
from dualforms.forms.stated import StatedForm
from dualforms.gram import FeatureGram
from dualforms.problem import Problem

# Roughly how many symbols fit on a line of a slide.
LINE = 56
# Constraints narrower than this, such as bounds, share a line.
_SHORT = 9
# Written out, a form keeps each row's own number as a subscript, and three digits are too many to read.
_LAST_NUMBERED_ROW = 99
_SYMBOLS = {"C": "C", "lam": r"\lambda", "nu": r"\nu"}
Lines = list[Sequence[str]]


def latex(form: StatedForm | EditedForm, numbers: bool = True) -> str:
    """A form as an amsmath `aligned` block, with each constraint's multiplier in brackets.

    A tiny one is stated a second time with its numbers, unless `numbers` is false.
    """
    if isinstance(form, EditedForm):
        return _block(form.original, numbers, form)
    return _block(form, numbers, None)


def _block(form: StatedForm, numbers: bool, edited: EditedForm | None) -> str:
    def state(t: Symbols) -> Statement:
        statement = (STATEMENTS | _relatives.STATEMENTS)[form._function.__name__](t)
        return statement if edited is None else with_edits(statement, edited)

    problem = form.problem
    general = state(Symbols(problem))
    rows = lines(general, data(problem, form.kind == "dual"))
    if numbers and _is_tiny(form):
        t = Numbers(problem)
        filled = state(t)
        filled = filled._replace(definitions=[d for d in filled.definitions if d not in general.definitions])
        rows += [
            ("", ""),
            (r"\text{that is}", rf"\text{{to {tex.DIGITS} digits}}" if t.rounded else ""),
            *lines(filled),
        ]
    return tex.aligned(rows)


def _is_tiny(form: StatedForm) -> bool:
    problem = form.problem
    shows_features = form.kind == "primal" or not problem.penalty.kernelised
    if len(form.rows) > TINY or problem.n > _LAST_NUMBERED_ROW:
        return False
    return not shows_features or problem.gram.factor.shape[1] <= TINY


def lines(statement: Statement, known: Sequence[str] = ()) -> Lines:
    head = rf"\underset{{{statement.variables}}}{{\text{{{statement.sense}}}}}"
    return [
        *_headed(head, [(line,) for line in _wrapped(statement.objective)]),
        *_headed(r"\text{subject to}", _constraints(statement.constraints)),
        *_headed(r"\text{where}", [(line,) for line in (*statement.definitions, *known)]),
    ]


def _headed(head: str, rows: Sequence[Sequence[str]]) -> Lines:
    return [("" if k else head, *row) for k, row in enumerate(rows)]


def _constraints(constraints: Sequence[Constraint]) -> Lines:
    """Bounds that differ only in their numbers share a line."""
    rows: Lines = []
    for _, group in groupby(
        constraints, lambda c: re.sub(r"[\d.]+", "", "".join(c)) if _width(c[0]) < _SHORT else c
    ):
        relations, names = zip(*group, strict=True)
        rows.append((r",\quad ".join(relations), f"[{', '.join(names)}]" if any(names) else ""))
    return rows


def _wrapped(terms: list[str]) -> list[str]:
    rows = [tex.joined(terms[:1])]
    for term in terms[1:]:
        if _width(rows[-1] + term) > LINE:
            rows.append(rf"\quad {term}")
        else:
            rows[-1] += f" {term}"
    return rows


def _width(formula: str) -> int:
    one_row = re.sub(r"\\\\.*\\end", "", formula)
    return len(re.sub(r"[\s{}_^]", "", re.sub(r"\\[a-zA-Z]+(\{bmatrix\})?", "x", one_row)))


def data(problem: Problem, dual: bool) -> list[str]:
    """What the symbols stand for in this problem."""
    used = np.count_nonzero(problem.costs)
    sizes = [rf"i = 1, \dots, {problem.n}"]
    if used < problem.n:
        sizes[0] += r" \text{ with } s_i > 0"
    if not problem.slackless:
        sizes += [f"{_SYMBOLS[name]} = {tex.number(value)}" for name, value in problem.parameters.items()]
    if literal_method(problem) == "svr":
        sizes.append(rf"\varepsilon = {tex.number(problem.tube)}")
    if "nu" in problem.parameters:
        total = r"\sum_i s_i = " if Symbols(problem).s else ""
        sizes.append(f"n = {total}{tex.number(problem.sample_weight.sum())}")
    if Symbols(problem).s and not problem.slackless:
        sizes.append(r"s_i \text{ is the weight of row } i")
    found = [r",\quad ".join(sizes), inner_products(problem, dual)]
    if problem.classes is not None and problem.classes.tolist() != [-1, 1]:
        negative, positive = map(tex.text, problem.classes.tolist())
        found += [rf"y_i = +1 \text{{ for }} {positive}", rf"y_i = -1 \text{{ for }} {negative}"]
    return found


def inner_products(problem: Problem, dual: bool) -> str:
    definition = _kernels.definition(problem.kernel)
    dual = dual and problem.penalty.kernelised
    if problem.gram.was_projected:
        entry = "K_{ij}" if dual else r"\phi(x_i)^\top \phi(x_j)"
        return rf"{entry} \text{{ is from the PSD projection of }} {definition}"
    if dual:
        return rf"K_{{ij}} = K(x_i, x_j),\quad {definition}"
    return r"\phi(x) = x" if definition.endswith(r"= x^\top z") else rf"\phi(x)^\top \phi(z) = {definition}"


def remarks(form: StatedForm, edited: bool = False) -> list[str]:
    """Where the cvxpy problem differs from the mathematics, in ways that change no answer."""
    gram = form.problem.gram
    found = []
    if edited:
        found.append("Brackets hold each constraint's multiplier, or its name if you added it.")
    elif form.constraints:
        found.append("Brackets hold each constraint's multiplier.")
    if form.scale != 1 and not edited:
        found.append(f"The primal's optimum is λ = {form.scale:g} times this one's.")
    if isinstance(gram, FeatureGram) and gram.centre.any():
        shifted = "centre" if form.problem.ball else "w₀"
        found.append(f"cvxpy is given the features less their median, which shifts only its own {shifted}.")
    if form.kind == "primal" and not gram.explicit:
        found.append("φ(xᵢ) is row i of a factor L of the Gram matrix, K = LLᵀ.")
    return found
