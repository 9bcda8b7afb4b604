"""Kernel machines as primal and dual convex programs, with a certificate for every answer."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from dualforms._core import moved as _moved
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

__version__ = "0.1.0"

_moved.keep_old_names()

# Name -> the module that defines it. All load on first use: the import is quick, and the command can take
# over Ctrl-C before NumPy loads.
_LATE = {
    "Certificate": "post.certificate",
    "Comparison": "comparing",
    "Form": "forms",
    "Problem": "problem",
    "Proof": "_core.proof",
    "Solution": "post.solution",
    "Verdict": "_core.verdict",
    "audit": "verifying",
    "compare": "comparing",
    "derive": "display",
    "dual": "forms",
    "exact_path": "paths",
    "kkt": "convex.optimality",
    "leave_one_out": "loo",
    "load": "persistence",
    "logistic": "problem",
    "memory_budget": "_core.resources",
    "nu_svm": "problem",
    "nu_svr": "problem",
    "one_class": "problem",
    "path": "paths",
    "primal": "forms",
    "prove": "verifying",
    "ridge": "problem",
    "save": "persistence",
    "solve": "solving",
    "svdd": "problem",
    "svm": "problem",
    "svr": "problem",
    "verify": "verifying",
}
_LATE_MODULES = ("data", "display", "estimators", "libsvm", "plot", "testing")

if TYPE_CHECKING:
    from dualforms import data as data
    from dualforms import display as display
    from dualforms import estimators as estimators
    from dualforms import kernels, losses, penalties
    from dualforms import libsvm as libsvm
    from dualforms import plot as plot
    from dualforms import testing as testing
    from dualforms._core.proof import Proof
    from dualforms._core.resources import memory_budget
    from dualforms._core.verdict import Verdict
    from dualforms.comparing import Comparison, compare
    from dualforms.convex.optimality import kkt
    from dualforms.display import derive
    from dualforms.forms import Form, dual, primal
    from dualforms.loo import leave_one_out
    from dualforms.paths import exact_path, path
    from dualforms.persistence import load, save
    from dualforms.post.certificate import Certificate
    from dualforms.post.solution import Solution
    from dualforms.problem import Problem, logistic, nu_svm, nu_svr, one_class, ridge, svdd, svm, svr
    from dualforms.solving import solve
    from dualforms.verifying import audit, prove, verify
else:

    def __getattr__(name: str) -> object:
        if name in _LATE:
            import_module("dualforms.comparing")  # the core in one go, so that threads wait in turn
            return globals().setdefault(name, getattr(import_module(f"dualforms.{_LATE[name]}"), name))
        if name.isidentifier() and not name.startswith("_") and find_spec(f"dualforms.{name}"):
            return import_module(f"dualforms.{name}")
        raise AttributeError(f"module 'dualforms' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*__all__, *_LATE_MODULES, "__version__"})


__all__ = [
    "Certificate",
    "Comparison",
    "DualformsError",
    "DualformsWarning",
    "Form",
    "IndefiniteKernelError",
    "IndefiniteKernelWarning",
    "InputError",
    "NotCertifiedWarning",
    "NotSeparableError",
    "Problem",
    "Proof",
    "Solution",
    "SolverError",
    "TooLargeError",
    "Verdict",
    "audit",
    "compare",
    "derive",
    "dual",
    "exact_path",
    "kernels",
    "kkt",
    "leave_one_out",
    "load",
    "logistic",
    "losses",
    "memory_budget",
    "nu_svm",
    "nu_svr",
    "one_class",
    "path",
    "penalties",
    "primal",
    "prove",
    "ridge",
    "save",
    "solve",
    "svdd",
    "svm",
    "svr",
    "verify",
]
