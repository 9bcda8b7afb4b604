"""Objects as HTML, forms as LaTeX, and the way from a primal to its dual."""

from dualforms.convex.steps import Derivation
from dualforms.display._derivation import derive
from dualforms.display._outputs import html, latex
from dualforms.display._page import report

__all__ = ["Derivation", "derive", "html", "latex", "report"]
