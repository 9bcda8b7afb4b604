"""Kernel machines as primal and dual convex programs, with a certificate for every answer."""

from importlib import import_module
from typing import Any

from dualforms import kernels, losses
from dualforms.comparing import Comparison, compare
from dualforms.errors import (
    DualformsError,
    DualformsWarning,
    IndefiniteKernelError,
    IndefiniteKernelWarning,
    InputError,
    NotCertifiedWarning,
    NotSeparableError,
    SolverError,
    TooLargeError,
)
from dualforms.forms import Form, dual, primal
from dualforms.post.certificate import Certificate
from dualforms.post.solution import Solution
from dualforms.problem import Problem, logistic, ridge, svm
from dualforms.resources import memory_budget
from dualforms.solving import solve
from dualforms.verdict import Verdict

__version__ = "0.1.0"

_LATE = {
    "kkt": "optimality",
    "verify": "verifying",
    "audit": "verifying",
    "path": "paths",
    "exact_path": "paths",
    "leave_one_out": "loo",
    "derive": "display",
    "save": "persistence",
    "load": "persistence",
}


def __getattr__(name: str) -> Any:
    if name in _LATE:
        return getattr(import_module(f"dualforms.{_LATE[name]}"), name)
    if name in ("data", "estimators", "libsvm", "plot", "testing"):
        return import_module(f"dualforms.{name}")
    raise AttributeError(f"module 'dualforms' has no attribute {name!r}")
