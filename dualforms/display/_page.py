"""`report`: one HTML page that needs no network."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from dualforms._core.description import Description, Labelled, Notes
from dualforms._core.formula.fitting import Room, fitted
from dualforms._core.formula.mathml import as_mathml
from dualforms._core.formula.measuring import DISPLAY
from dualforms._core.rendering.html import render
from dualforms.comparing import Comparison
from dualforms.display import _typeset
from dualforms.display._derivation import derive
from dualforms.display._outputs import html
from dualforms.errors import InputError
from dualforms.post.certificate import Certificate
from dualforms.post.solution import Solution
from dualforms.problem import Problem, require_problem

if TYPE_CHECKING:
    from dualforms.convex.comparing import DualComparison

_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark }}
body {{ font: 15px/1.45 system-ui, sans-serif; max-width: 72em; margin: 2em auto; padding: 0 1em }}
body > .dualforms {{ margin-bottom: 2em; font-variant-numeric: tabular-nums }}
img {{ width: 35em; max-width: 100%; margin: 0 0.5em 0.5em 0; border-radius: 4px }}
.forms {{ display: flex; flex-wrap: wrap; gap: 0 3em; margin-bottom: 2em }}
.forms > section {{ flex: 1 1 26em; min-width: 0; overflow-x: auto }}
.forms h2 {{ font-size: 1em; margin: 6px 0 }}
math {{ font-size: 1.1em; font-family: "Latin Modern Math", "STIX Two Math", "Cambria Math", math }}
tr:has([data-minor]) > * {{ white-space: nowrap; padding: 3px 8px !important }}
@media (max-width: 72em) {{
  /* Each run takes two lines: its main figures in columns, and the others below them by name. */
  table:has([data-minor]), table:has([data-minor]) > * {{ display: block; font-size: min(14px, 3.1vw) }}
  tr:has([data-minor]) {{ display: flex; flex-wrap: wrap; align-items: baseline; padding: 4px 0;
    border-bottom: 1px solid rgba(128, 128, 128, 0.35) }}
  tr:has([data-minor]) > * {{ flex: none; width: 13%; padding: 0 !important; border: 0 !important }}
  tr:has([data-minor]) > :nth-child(1) {{ width: 14%; margin-right: 1%; white-space: normal }}
  tr:has([data-minor]) > :nth-child(2) {{ width: 18%; white-space: normal }}
  tr:has([data-minor]) span {{ padding-inline: 4px !important }}
  tr:has([data-minor]) > th {{ white-space: normal !important; font-size: 0.85em; align-self: flex-end }}
  tr:has([data-minor]) > :last-child {{ width: 26%; margin-left: 1.9%;
    overflow-wrap: anywhere; white-space: normal }}
  tr > td[data-minor] {{ order: 1; width: auto; margin: 3px 1em 0 0; opacity: 0.7 }}
  td[data-minor]::before {{ content: attr(data-minor) " " }}
  th[data-minor] {{ display: none }}
}}
@media (max-width: 32em) {{
  h1 {{ font-size: 1.4em }}
  math {{ font-size: 3.3vw }}
  table {{ font-size: 13px }}
  td, th {{ padding: 3px 5px !important }}
}}
</style>
</head>
<body>
<h1>{title}</h1>
{body}
</body>
</html>
"""
# A spectrum costs a full eigendecomposition, which a report should not start on a large matrix.
MOST_DECOMPOSED = 1000
# Half of the page's width, which a phone matches with smaller type.
_COLUMN = Room(25.0, smallest=DISPLAY)
Picture = tuple[str, Callable[..., Any]]


def report(
    result: Comparison | DualComparison | Certificate | Solution,
    problem: Problem | None = None,
    *,
    data: str | None = None,
) -> str:
    """One web page with a result's tables, forms and plots. It has no scripts and loads nothing.

    Parameters
    ----------
    result : Comparison, DualComparison, Certificate or Solution
        What to report on.
    problem : Problem, optional
        For a bare certificate, the problem that it judged. This adds the data's shape and the spectrum.
    data : str, optional
        Where the rows came from, in words, to stand under the title.

    Returns
    -------
    str
        The whole page. It is ASCII, so it can be written in any encoding.

    Examples
    --------
    >>> import dualforms as dfm
    >>> from dualforms import display
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> certificate = dfm.verify(problem, alpha=[0, 0.25, 0.25, 0])
    >>> print(display.report(certificate).splitlines()[0])
    <!DOCTYPE html>
    """
    from dualforms.convex.comparing import DualComparison

    if isinstance(result, DualComparison):
        steps = {step.title: step.latex for step in derive(result.problem)._unfitted}
        parts = [html(result), _side_by_side(steps["Primal"], steps["Dual"])]
    elif isinstance(result, Comparison | Certificate | Solution):
        parts = _parts(result, problem)
    else:
        kind = type(result).__name__
        raise InputError(f"result is a {kind}. Pass a Comparison, a Certificate or a Solution.")
    if data is not None:
        parts.insert(0, render(Description("Data:", lead=[data])))
    kind = next((k.__name__ for k in (Certificate, Solution) if isinstance(result, k)), "Comparison")
    page = _PAGE.format(title=f"dualforms: {kind.lower()}", body="\n".join(parts))
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _parts(result: Comparison | Certificate | Solution, problem: Problem | None) -> list[str]:
    solution, certificate = _contents(result)
    if not isinstance(result, Certificate):
        problem = result.problem
    parts = [html(result)]
    if problem is not None:
        parts.append(_side_by_side(*_typeset.both_forms(require_problem(problem))))
    if isinstance(result, Comparison) and solution:
        run = next(run for run in result if run.solution is solution)
        words = f"the answer of {run.solver} on the {run.form}, which is marked * above."
        parts.append(render(Notes([Labelled("Shown below:", words)])))
    parts += [html(part) for part in (solution, certificate, problem) if part not in (None, result)]
    return parts + [_image(*picture) for picture in _pictures(result, solution, certificate, problem)]


def _side_by_side(primal: str, dual: str) -> str:
    sections = (
        f"<section><h2>{title}</h2>{as_mathml(fitted(formula, _COLUMN))}</section>"
        for title, formula in (("The primal", primal), ("The dual", dual))
    )
    return f'<div class="forms">{"".join(sections)}</div>'


def _contents(result: Comparison | Certificate | Solution) -> tuple[Solution | None, Certificate | None]:
    if isinstance(result, Certificate):
        return None, result
    solution = result.best if isinstance(result, Comparison) else result
    return solution, solution.certificate if solution else None


def _pictures(
    result: Any, solution: Solution | None, certificate: Certificate | None, problem: Problem | None
) -> Iterator[Picture]:
    from dualforms import plot
    from dualforms.plot._fits import _has_boundary, columns

    if isinstance(result, Comparison) and solution:
        yield "Each solver's true gap, before and after the polish", partial(plot.gaps, result)
    if certificate:
        yield "Multipliers against the KKT conditions", partial(plot.kkt, certificate)
    if solution and columns(solution.problem) == 1:
        yield "The fitted function", partial(plot.fit, solution)
    if solution and columns(solution.problem) == 2 and _has_boundary(solution.problem):
        yield "The decision boundary", partial(plot.boundary, solution)
    if problem and problem.n <= MOST_DECOMPOSED:
        yield "The Gram matrix's eigenvalues", partial(plot.spectrum, problem)


def _image(description: str, draw: Callable[..., Any]) -> str:
    from dualforms.plot._style import png

    data = base64.b64encode(png(lambda ax: draw(ax=ax).set_title(description))).decode()
    return f'<img alt="{description}" src="data:image/png;base64,{data}">'
