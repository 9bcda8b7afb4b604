"""The optimum in fractions, with every KKT condition checked in exact arithmetic."""

from dualforms.exact.answer import ExactSolution
from dualforms.exact.proof import exact_optimum

__all__ = ["ExactSolution", "exact_optimum"]
