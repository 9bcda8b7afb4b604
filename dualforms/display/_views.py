"""`html`: how each kind of object looks in a notebook."""

from __future__ import annotations

import math
from functools import singledispatch
from typing import Any

import numpy as np

from dualforms._core.verdict import Verdict
from dualforms.comparing import COLUMNS, Comparison
from dualforms.convex.optimality import KKTReport
from dualforms.display import _kernels
from dualforms.display import _tex as tex
from dualforms.display._derivation import Derivation
from dualforms.display._markup import (
    Html,
    badge,
    card,
    formula,
    notes,
    paragraph,
    preformatted,
    strong,
    table,
)
from dualforms.display._notation import TINY
from dualforms.display._typeset import latex, remarks
from dualforms.exact.answer import ExactSolution
from dualforms.exact.answer import _text as fraction_text
from dualforms.forms import Form
from dualforms.forms.edited import EditedForm
from dualforms.forms.edited_solution import EditedSolution
from dualforms.gram import Gram, GramRecord
from dualforms.kernels import Kernel
from dualforms.loo.result import LeaveOneOut
from dualforms.paths import ExactPath, Path
from dualforms.post.certificate import Certificate
from dualforms.post.solution import Solution
from dualforms.problem import Problem
from dualforms.testing.checking import SolverReport

# Up to this many rows are listed one by one.
LISTED = 12


def html(obj: Any) -> str:
    """A fragment of HTML. Its formulas are LaTeX between double dollars, which Jupyter typesets."""
    return str(view(obj))


@singledispatch
def view(obj: Any) -> Html:
    return preformatted(obj)


@view.register
def _kernel(kernel: Kernel) -> Html:
    return card("Kernel", [], formula(_kernels.definition(kernel)))


@view.register
def _problem(problem: Problem) -> Html:
    return card("Problem", [problem], problem_table(problem))


def problem_table(problem: Problem) -> Html:
    used, X = problem.costs > 0, problem.X
    shape = f"{problem.n:,} rows of {X.shape[1]:,} columns" if X.ndim == 2 else f"{problem.n:,} sequences"
    rows = [("data", shape + f", {np.sum(~used):,} of weight zero" * (not used.all()))]
    if problem.classes is not None:
        for sign, label in zip((-1, 1), problem.classes.tolist(), strict=True):
            rows.append((f"y = {sign:+d}", f"{label} ({np.sum(problem.y == sign):,} rows)"))
    else:
        rows.append(("y", f"from {problem.y.min():.6g} to {problem.y.max():.6g}"))
    if names := problem.feature_names:
        rows.append(("columns", ", ".join(names[:LISTED]) + ", ..." * (len(names) > LISTED)))
    return table([*rows, ("loss", repr(problem.loss)), ("kernel", problem.kernel)])


@view.register
def _form(form: Form) -> Html:
    return card(
        form.name.capitalize(), [f"of: {form.problem}"], formula(latex(form)), paragraph(*remarks(form))
    )


@view.register
def _edited(form: EditedForm) -> Html:
    subject = f"made from: {form.original.problem}"
    return card(
        form.name.capitalize(),
        [subject],
        formula(latex(form)),
        paragraph(*remarks(form.original, edited=True)),
    )


@view.register
def _edited_solution(solution: EditedSolution) -> Html:
    lines = [
        ("edited from", solution.form.original.problem),
        ("solved by", solution.route),
        ("objective", f"{solution.objective:.10g}"),
    ]
    return card(
        "Solution of the edited problem", [badge(solution.verdict)], table(lines), view(solution.certificate)
    )


@view.register
def _path(path: Path) -> Html:
    rows, headers = path._table()
    marked = [[badge(cell) if isinstance(cell, Verdict) else cell for cell in row] for row in rows]
    return card("Path", [f"over {len(path):,} values of {path.parameter}"], table(marked, headers, "rrrlr"))


@view.register
def _exact_path(path: ExactPath) -> Html:
    rows = [(f"{e.C:.9g}", e.row, e.before, e.after) for e in path.events[:LISTED]]
    more = [f"... and {len(path.events) - len(rows):,} more events"] * (len(path.events) > len(rows))
    subject = f"with {len(path.breakpoints):,} breakpoints, {path._reach}"
    return card("SVM path", [subject], table(rows, ("C", "row", "from", "to"), "rrll"), notes(more))


@view.register
def _leave_one_out(result: LeaveOneOut) -> Html:
    return card("Leave-one-out", [], table(result._summary()))


@view.register
def _exact(solution: ExactSolution) -> Html:
    rows = [(i, fraction_text(solution._alpha.at(i))) for i in solution.support[:LISTED]]
    more = [f"... and {len(solution.support) - len(rows):,} more"] * (len(solution.support) > len(rows))
    return card(
        "Exact solution", [], table(solution._summary()), table(rows, ("row", "alpha"), "rr"), notes(more)
    )


@view.register
def _battery(report: SolverReport) -> Html:
    rows = [
        (name, badge(o.result), f"{o.certificate.relative_gap:.1e}" if o.certificate else "")
        for name, o in report.outcomes.items()
    ]
    rows += [(name, badge("skipped"), "") for name in report.skipped]
    total, failures = len(report.outcomes), [notes(str(o).splitlines()) for o in report.failures]
    body = table(rows, ("problem", "verdict", "relative gap"), "llr")
    return card("Solver check", [f"{total - len(failures)} of {total} problems pass."], body, *failures)


@view.register
def _derivation(derivation: Derivation) -> Html:
    steps = (
        Html(paragraph(strong(f"{k}. {step.title}."), step.reason) + formula(step.latex))
        for k, step in enumerate(derivation.steps, 1)
    )
    return card("From primal to dual:", [derivation.problem], *steps)


@view.register
def _record(record: GramRecord) -> Html:
    return card("Gram matrix", [], _record_table(record))


def _record_table(record: GramRecord) -> Html:
    return table(
        [
            ("state", "not PSD, so projected" if record.projected else "PSD to rounding"),
            ("eigenvalues", f"from {record.least_eigenvalue:.3g} to {record.eigenvalues[-1]:.3g}"),
            ("rank", f"{record.rank:,} of {len(record.eigenvalues):,}"),
            ("relative change", f"{record.relative_change:.3g}"),
        ]
    )


@view.register
def _gram(gram: Gram) -> Html:
    entries = [formula(f"K = {tex.matrix(gram.matrix)}")] if gram.n <= TINY else []
    return card("Gram matrix", [f"of {gram.n:,} rows, {gram.kernel}"], *entries, _record_table(gram.record))


@view.register
def _solution(solution: Solution) -> Html:
    listing = _rows(solution) if solution.problem.n <= LISTED else Html()
    return card("Solution", [badge(solution.certificate.verdict)], table(solution._summary()), listing)


def _rows(solution: Solution) -> Html:
    rows, problem = solution.certificate.rows, solution.problem
    labels = [f"{y:.6g}" for y in rows.y] if problem.classes is None else problem.classes[(rows.y > 0) * 1]
    columns = [range(problem.n), labels, *([f"{x:z.6g}" for x in c] for c in (rows.alpha, rows.margin))]
    headers = ["row", "y", "alpha", _margin(solution.certificate)]
    if not problem.loss.smooth:
        columns, headers = [*columns, solution.roles], [*headers, "role"]
    return table(zip(*columns, strict=True), headers, "rlrrl")


def _margin(certificate: Certificate) -> str:
    return "margin y f" if certificate.rows.loss.classifier else "y - f"


@view.register
def _certificate(c: Certificate) -> Html:
    figures = [
        ("primal", f"{c.primal:.12g}"),
        ("dual", f"{c.dual:.12g}"),
        ("relative gap", f"{c.relative_gap:.1e} (tol {c.tol:g})"),
        *[("|w - w*|", f"at most {c.distance:.1e}")] * math.isfinite(c.distance),
    ]
    conditions = [
        (
            k.name,
            k.statement,
            f"{k.residual:.1e}",
            badge("holds" if k.holds else "broken") if k.limit < math.inf else "",
        )
        for k in c.conditions
    ]
    worst = [
        (row.index, f"{row.alpha:z.6g}", f"{row.margin:z.6g}", f"{row.residual:.1e}", row.condition)
        for row in (c.worst() if c.verdict != Verdict.OPTIMAL else [])
        if row.condition
    ]
    parts = [(key, badge(part.verdict), f"{part.relative_gap:.1e}") for key, part in c.parts.items()]
    return card(
        "Certificate",
        [badge(c.verdict), c.problem],
        notes(c.diagnosis, "Diagnosis:"),
        table(figures),
        table(conditions, ("condition", "statement", "residual", "state"), "llrl"),
        table(worst, ("worst rows", "alpha", _margin(c), "residual", "condition"), "rrrrl"),
        table(parts, ("part", "verdict", "relative gap"), "llr"),
        notes(c.notes, "Note:"),
    )


@view.register
def _comparison(comparison: Comparison) -> Html:
    headings, styles = zip(*COLUMNS.values(), strict=True)
    rows = [
        [badge(cell) if name == "verdict" else cell for name, cell in zip(COLUMNS, cells, strict=True)]
        for cells in comparison._cells()
    ]
    legend = (
        "as written, raw gap: the solver's own objective, and its true relative gap. objective, gap: "
        "after the polish, in the primal's units. f diff: from the best row's decision values."
    )
    body = table(rows, headings, "".join("r" if style else "l" for style in styles))
    return card(
        "Comparison", [comparison.problem], body, notes([legend]), notes(comparison._remarks(), "Note:")
    )


@view.register
def _kkt(report: KKTReport) -> Html:
    parts = [paragraph(*report.lagrangian.splitlines())]
    for headers, rows, more in report._tables():
        parts += [
            table([[*row[:-1], badge(row[-1])] for row in rows], headers),
            notes([more] if more else []),
        ]
    for title, lines, total in report._lists():
        rest = [f"... and {total - len(lines)} more"] * (total > len(lines))
        parts.append(notes([strong(title), *lines, *rest] if lines else []))
    subject = [badge(report.verdict), f"objective {report.objective:.8g}, tol {report.tol:g}"]
    return card("KKT conditions", subject, *parts)
