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
    """A fragment of HTML. Its formulas are LaTeX between double dollars, which Jupyter typesets."""
    return as_html(obj._describe() if isinstance(obj, Displayable) else Verbatim(str(obj)))


def latex(form: Any, numbers: bool = True) -> str:
    """A form as an amsmath `aligned` block, or a result as paragraphs and tables."""
    if isinstance(form, StatedForm | EditedForm):
        return _typeset.latex(form, numbers)
    if not isinstance(form, Displayable):
        raise InputError(
            f"form is a {type(form).__name__}. Pass a form such as dualforms.dual(problem), or a result."
        )
    return as_latex(form._describe())
