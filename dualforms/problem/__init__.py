"""A learning problem, its dual's constraints, and whether a hard margin exists."""

from dualforms.problem.definition import Problem, require_problem, warn_if_projected
from dualforms.problem.methods import logistic, ridge, svm

__all__ = ["Problem", "logistic", "require_problem", "ridge", "svm", "warn_if_projected"]
