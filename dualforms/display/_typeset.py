"""A form as one block of LaTeX, and the remarks that go with it."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from dualforms._core import tex
from dualforms._core.formula.fitting import SLIDE, fitted, within
from dualforms._core.formula.measuring import SCRIPT
from dualforms._core.inputs import dense
from dualforms._core.types import Array
from dualforms.display import _kernels, _relatives
from dualforms.display._edits import with_edits
from dualforms.display._notation import TINY, Numbers, Symbols
from dualforms.display._statements import STATEMENTS, Constraint, Statement
from dualforms.forms.build import function_names, literal_method
from dualforms.forms.edited import EditedForm
from dualforms.forms.stated import StatedForm
from dualforms.gram import FeatureGram
from dualforms.problem import Problem

# A bound on one variable. Those that differ only in their numbers share a line.
_BOUND = re.compile(r"-?\\?[a-z]+(\^\*)?_\{?\d+\}? \\[lg]e [^_]+")
# Written out, a form keeps each row's own number as a subscript, and three digits are too many to read.
_LAST_NUMBERED_ROW = 99
_SYMBOLS = {"C": "C", "lam": r"\lambda", "nu": r"\nu"}
_STATEMENTS = STATEMENTS | _relatives.STATEMENTS
# A matrix whose largest entry is within this many powers of ten of 1 needs no factor before it.
_PLAIN_POWER = 1
Lines = list[Sequence[str]]


def latex(form: StatedForm | EditedForm, numbers: bool = True) -> str:
    """A form as an amsmath `aligned` block, with each constraint's multiplier in brackets.

    A tiny one is stated a second time with its numbers, unless `numbers` is false. It fits a slide.
    """
    whole = unfitted(form, numbers)
    stated = form.original if isinstance(form, EditedForm) else form
    if not (numbers and _is_tiny(stated)):
        return fitted(whole)
    return within(whole, SLIDE._replace(smallest=SCRIPT)) or fitted(_with_matrices(form, stated))


def _with_matrices(form: StatedForm | EditedForm, stated: StatedForm) -> str:
    """The symbols and then the data, where the sums written out would be too small to read."""
    problem = stated.problem
    rows = stated.rows
    arrays = {} if problem.loss.novelty else {"y": problem.y[rows][None]}
    if Symbols(problem).s and not problem.slackless:
        arrays["s"] = problem.sample_weight[rows][None]
    if _shows_features(stated):
        name = r"\Phi"
        matrix = dense(problem.gram.factor)[rows]
    else:
        name = "K"
        matrix = problem.gram.matrix[np.ix_(rows, rows)]
    found = [rf"{symbol}^\top = {_compact(values)}" for symbol, values in arrays.items()]
    found.append(f"{name} = {_compact(matrix)}")
    remarks = [r"\Phi \text{ has the rows } \phi(x_i)"] if _shows_features(stated) else []
    if not all(map(_is_exact, (*arrays.values(), matrix))):
        remarks.append(rf"\text{{to {tex.DIGITS} digits of the largest entry}}")
    if remarks:
        found.append(r",\quad ".join(remarks))
    symbols = tex.rows_of(unfitted(form, numbers=False))
    return tex.aligned([*symbols, *_headed(r"\text{with}", [(line,) for line in found])])


def _is_exact(values: Array) -> bool:
    return all(map(tex.is_exact, values.ravel().tolist()))


def _compact(values: Array) -> str:
    """Rounded as a whole, with one power of ten, since a power in each entry would double its width."""
    if _is_exact(values):
        return tex.matrix(values)
    power = math.floor(math.log10(np.abs(values).max()))
    if abs(power) <= _PLAIN_POWER:
        return tex.matrix(values.round(tex.DIGITS - 1 - power))
    return f"10^{{{power}}}{tex.matrix((values / 10.0**power).round(tex.DIGITS - 1))}"


def unfitted(form: StatedForm | EditedForm, numbers: bool = True) -> str:
    """With one line for each part, however long."""
    if isinstance(form, EditedForm):
        return _block(form.original, numbers, form)
    return _block(form, numbers, None)


def _block(form: StatedForm, numbers: bool, edited: EditedForm | None) -> str:
    def state(t: Symbols) -> Statement:
        statement = _STATEMENTS[form._function.__name__](t)
        return statement if edited is None else with_edits(statement, edited)

    problem = form.problem
    general = state(Symbols(problem))
    rows = lines(general, data(problem, form.kind == "dual"))
    if numbers and _is_tiny(form):
        t = Numbers(problem)
        filled = state(t)
        filled = filled._replace(definitions=[d for d in filled.definitions if d not in general.definitions])
        rows += [
            (r"\text{that is}", rf"\text{{to {tex.DIGITS} digits}}" if t.rounded else ""),
            *lines(filled),
        ]
    return tex.aligned(rows)


def both_forms(problem: Problem) -> tuple[str, str]:
    """The primal and the dual in symbols. Neither is stated in cvxpy, so the problem may be of any size."""
    primal, dual = (_STATEMENTS[name](Symbols(problem)) for name in function_names(problem))
    return tex.aligned(lines(primal, data(problem, False))), tex.aligned(lines(dual, data(problem, True)))


def _is_tiny(form: StatedForm) -> bool:
    problem = form.problem
    if len(form.rows) > TINY or problem.n > _LAST_NUMBERED_ROW:
        return False
    return not _shows_features(form) or problem.gram.factor.shape[1] <= TINY


def _shows_features(form: StatedForm) -> bool:
    return form.kind == "primal" or not form.problem.penalty.kernelised


def lines(statement: Statement, known: Sequence[str] = ()) -> Lines:
    head = rf"\underset{{{statement.variables}}}{{\text{{{statement.sense}}}}}"
    return [
        *_headed(head, [(tex.joined(statement.objective),)]),
        *_headed(r"\text{subject to}", _constraints(statement.constraints)),
        *_headed(r"\text{where}", [(line,) for line in (*statement.definitions, *known)]),
    ]


def _headed(head: str, rows: Sequence[Sequence[str]]) -> Lines:
    return [("" if k else head, *row) for k, row in enumerate(rows)]


def _constraints(constraints: Sequence[Constraint]) -> Lines:
    """Bounds that share a line have their multipliers named once, as a vector."""
    rows: Lines = []
    for _, group in groupby(constraints, _kind_of_bound):
        relations, names = zip(*group, strict=True)
        name = names[0] if len(names) == 1 else names[0].partition("_")[0]
        rows.append((r",\quad ".join(relations), f"[{name}]" if name else ""))
    return rows


def _kind_of_bound(constraint: Constraint) -> object:
    relation, name = constraint
    return (relation.split()[1], name.partition("_")[0]) if _BOUND.fullmatch(relation) else constraint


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
