"""A learning problem, its dual's constraints, and whether a hard margin exists."""

from dualforms.problem.definition import Problem, require_problem, warn_if_projected
from dualforms.problem.family import nu_svm, nu_svr, one_class, svdd, svr
from dualforms.problem.methods import logistic, ridge, svm

__all__ = [
    "Problem",
    "logistic",
    "nu_svm",
    "nu_svr",
    "one_class",
    "require_problem",
    "ridge",
    "svdd",
    "svm",
    "svr",
    "warn_if_projected",
]
