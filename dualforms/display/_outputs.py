"""`html` and `latex`: any object of ours, written for a page."""

from __future__ import annotations

from typing import Any

from dualforms._core.description import Verbatim
from dualforms._core.displayable import Displayable
from dualforms._core.rendering.html import render as as_html
from dualforms._core.rendering.latex import render as as_latex
from dualforms.display import _typeset
from dualforms.errors import InputError
from dualforms.forms.edited import EditedForm
from dualforms.forms.stated import StatedForm


def html(obj: Any) -> str:
    """The fragment of HTML that a notebook shows for an object.

    Parameters
    ----------
    obj : object
        A problem, a form, a kernel or any result. Anything else shows as its text.

    Returns
    -------
    str
        HTML with inline styles. Its formulas are LaTeX between double dollars, which Jupyter typesets.

    Examples
    --------
    >>> import dualforms as dfm
    >>> from dualforms import display
    >>> solution = dfm.solve(dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10))
    >>> "<table" in display.html(solution)
    True
    """
    return as_html(obj._describe() if isinstance(obj, Displayable) else Verbatim(str(obj)))


def latex(form: Any, numbers: bool = True) -> str:
    r"""A form or a result as LaTeX that needs only amsmath.

    Parameters
    ----------
    form : object
        A form, or a problem, a kernel or any result.
    numbers : bool, default True
        Whether a tiny form is stated a second time, with its numbers.

    Returns
    -------
    str
        For a form, one `aligned` block to go inside display math, with each constraint's multiplier in
        brackets. For anything else, paragraphs and tables for the body of a document.

    Examples
    --------
    >>> import dualforms as dfm
    >>> from dualforms import display
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> print(display.latex(dfm.dual(problem)).splitlines()[0])
    \begin{aligned}
    """
    if isinstance(form, StatedForm | EditedForm):
        return _typeset.latex(form, numbers)
    if not isinstance(form, Displayable):
        raise InputError(
            f"form is a {type(form).__name__}. Pass a form such as dualforms.dual(problem), or a result."
        )
    return as_latex(form._describe())
