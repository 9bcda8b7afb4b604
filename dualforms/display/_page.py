"""`report`: one HTML page that needs no network."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from dualforms.comparing import Comparison
from dualforms.display._outputs import html
from dualforms.errors import InputError
from dualforms.post.certificate import Certificate
from dualforms.post.solution import Solution
from dualforms.problem import Problem, require_problem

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
Picture = tuple[str, Callable[..., Any]]


def report(result: Comparison | Certificate | Solution, problem: Problem | None = None) -> str:
    """One web page with a result's tables and plots. It has no scripts and loads nothing.

    Parameters
    ----------
    result : Comparison, Certificate or Solution
        What to report on.
    problem : Problem, optional
        For a bare certificate, the problem that it judged. This adds the data's shape and the spectrum.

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
    if not isinstance(result, Comparison | Certificate | Solution):
        kind = type(result).__name__
        raise InputError(f"result is a {kind}. Pass a Comparison, a Certificate or a Solution.")
    solution, certificate = _contents(result)
    if not isinstance(result, Certificate):
        problem = result.problem
    elif problem is not None:
        require_problem(problem)
    shown = [result] + [part for part in (solution, certificate, problem) if part not in (None, result)]
    parts = [html(part) for part in shown]
    parts += [_image(*picture) for picture in _pictures(result, solution, certificate, problem)]
    kind = next(k.__name__ for k in (Comparison, Certificate, Solution) if isinstance(result, k))
    page = _PAGE.format(title=f"dualforms: {kind.lower()}", body="\n".join(parts))
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _contents(result: Comparison | Certificate | Solution) -> tuple[Solution | None, Certificate | None]:
    if isinstance(result, Certificate):
        return None, result
    solution = result.best if isinstance(result, Comparison) else result
    return solution, solution.certificate if solution else None


def _pictures(
    result: Any, solution: Solution | None, certificate: Certificate | None, problem: Problem | None
) -> Iterator[Picture]:
    from dualforms import plot
    from dualforms.plot._fits import columns

    if isinstance(result, Comparison) and solution:
        yield "Each solver's true gap, before and after the polish", partial(plot.gaps, result)
    if certificate:
        yield "Multipliers against the KKT conditions", partial(plot.kkt, certificate)
    if solution and columns(solution.problem) == 1:
        yield "The fitted function", partial(plot.fit, solution)
    if solution and columns(solution.problem) == 2 and solution.problem.loss.classifier:
        yield "The decision boundary", partial(plot.boundary, solution)
    if problem and problem.n <= MOST_DECOMPOSED:
        yield "The Gram matrix's eigenvalues", partial(plot.spectrum, problem)


def _image(description: str, draw: Callable[..., Any]) -> str:
    from dualforms.plot._style import png

    data = base64.b64encode(png(lambda ax: draw(ax=ax).set_title(description))).decode()
    return f'<img alt="{description}" src="data:image/png;base64,{data}">'
