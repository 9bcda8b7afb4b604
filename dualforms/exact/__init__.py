"""Answers with no tolerance: the optimum in fractions and, in `proving`, bounds on it in balls."""

from dualforms.exact.answer import ExactSolution
from dualforms.exact.optimum import exact_optimum

__all__ = ["ExactSolution", "exact_optimum"]
