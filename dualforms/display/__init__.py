"""Objects as HTML, forms as LaTeX, and the way from a primal to its dual."""

from dualforms.display._derivation import Derivation, derive
from dualforms.display._page import report
from dualforms.display._typeset import latex
from dualforms.display._views import html

__all__ = ["Derivation", "derive", "html", "latex", "report"]
