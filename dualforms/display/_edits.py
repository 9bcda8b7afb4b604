"""A user's own constraints and terms, added to the statement of the form that they edit."""

from __future__ import annotations

from typing import Any

from dualforms._core import tex
from dualforms.display._notation import Symbols
from dualforms.display._statements import Statement
from dualforms.forms.edited import EditedForm
from dualforms.forms.stated import StatedForm


def with_edits(statement: Statement, form: EditedForm) -> Statement:
    """Each added constraint carries its name, in the place of a multiplier."""
    from dualforms.display._expressions import Writer, symbol

    by_row = {symbol(name): form.original.rows for name in form.variables if name not in ("w", "w0")}
    writer = Writer(_named(form.original), by_row)
    terms = [tex.signed(writer.write(term)) for term in form._terms]
    added = [(writer.write(constraint), tex.text(name)) for name, constraint in form._added.items()]
    original = {variable.id for variable in form.original.cvxpy.variables()}
    own = [symbol(v.name()) for v in form.cvxpy.variables() if v.id not in original]
    meanings = [meaning for name, meaning in _meanings(form.original).items() if name in writer.used]
    return statement._replace(
        variables=", ".join([statement.variables, *own]),
        objective=statement.objective + terms,
        constraints=[*statement.constraints, *added],
        definitions=[*statement.definitions, *meanings, *writer.arrays],
    )


def _named(form: StatedForm) -> list[tuple[Any, str]]:
    variables = form.variables
    names = {"f": "f", "alpha": r"\alpha", "centre": "c"}
    names |= {"w0": "w_0"} if Symbols(form.problem).offset else {}
    named = [(variables[key], name) for key, name in names.items() if key in variables]
    # Where features are centred, cvxpy's own variables are not the offset and the centre.
    shifted = {"w0": r"\tilde{w}_0", "centre": r"\tilde{c}"}
    own = form._statement.variables
    return named + [(v, shifted[key]) for key in shifted for v in form.cvxpy.variables() if v is own.get(key)]


def _meanings(form: StatedForm) -> dict[str, str]:
    t = Symbols(form.problem)
    (row,) = t.rows()
    f = rf"{row.f} - \rho" if form.problem.loss.novelty else row.f
    meanings = {
        "f": f"f_i = R^2 - {t.distance(row)}" if form.problem.ball else f"f_i = {f}",
        r"\tilde{w}_0": r"\tilde{w}_0 \text{ is } f \text{ at the median of the features}",
        r"\tilde{c}": r"\tilde{c} \text{ is } c \text{ less the median of the features}",
    }
    if "u" in form.variables:
        meanings[r"\alpha"] = r"\alpha_i = y_i b_i" if form.problem.loss.classifier else r"\alpha_i = b_i"
    return meanings
