"""Classes that have moved since a release pickled them. A pickle names a class by its module."""

from __future__ import annotations

import sys
from importlib import import_module
from types import ModuleType

# The module in a released pickle -> the module that has its classes now.
MOVED = {
    "dualforms.estimators._classifiers": "dualforms.estimators",
    "dualforms.estimators._regressors": "dualforms.estimators",
    "dualforms.optimality.report": "dualforms.convex.optimality.report",
    "dualforms.post.model": __name__,
    "dualforms.verdict": "dualforms._core.verdict",
}


class Predictor:
    """What a released Solution cached for predicting. It is read, and then dropped."""


class _Forwarding(ModuleType):
    """Stands in for a module that has moved, and loads the new one only when a name is asked for."""

    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):  # tools that inspect every loaded module must not trigger the import
            raise AttributeError(name)
        return getattr(import_module(MOVED[self.__name__]), name)


def keep_old_names() -> None:
    for old in MOVED:
        sys.modules.setdefault(old, _Forwarding(old))
