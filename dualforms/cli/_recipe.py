"""From the problem options to a kernel, a Problem or an estimator."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dualforms import kernels
from dualforms import problem as problems
from dualforms._core.types import Array, Rows
from dualforms.cli import _console
from dualforms.cli._options import real
from dualforms.cli._source import Source, label, targets
from dualforms.data import Dataset
from dualforms.data._labels import MOST_CLASSES
from dualforms.data._text import listed, quoted
from dualforms.errors import InputError
from dualforms.kernels.names import named
from dualforms.problem import Problem

# The options that each method and each kernel takes, with their defaults.
METHODS: dict[str, dict[str, Any]] = {
    "svm": {"C": 1.0, "class_weight": ()},
    "svr": {"C": 1.0, "epsilon": 0.1},
    "ridge": {"lam": 1.0},
    "logistic": {"lam": 1.0, "class_weight": ()},
    "nu_svm": {"nu": 0.5},
    "nu_svr": {"C": 1.0, "nu": 0.5},
    "one_class": {"nu": 0.5},
    "svdd": {"C": 1.0},
}
KERNELS: dict[str, dict[str, Any]] = {
    "linear": {},
    "poly": {"gamma": 1.0, "degree": 2, "coef0": 1.0},
    "rbf": {"gamma": "scale"},
    "sigmoid": {"gamma": "scale", "coef0": 0.0},
    "subsequence": {"length": 3, "decay": 0.5, "normalize": True},
}
TASKS = {
    **dict.fromkeys(("svm", "nu_svm", "logistic"), "classification"),
    **dict.fromkeys(("svr", "nu_svr", "ridge"), "regression"),
    **dict.fromkeys(("one_class", "svdd"), "novelty"),
}
# Those that take the options under the same names.
ESTIMATORS = {"svm": "SVC", "nu_svm": "NuSVC", "svr": "SVR", "nu_svr": "NuSVR", "one_class": "OneClassSVM"}
BALANCED = "balanced"


def flag(name: str) -> str:
    return "-C" if name == "C" else "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Recipe:
    """The options as they were typed: None, or (), is one that was not."""

    method: str | None
    C: float | None
    lam: float | None
    nu: float | None
    epsilon: float | None
    class_weight: tuple[str, ...]
    kernel: str | None
    gamma: float | str | None
    degree: int | None
    coef0: float | None
    length: int | None
    decay: float | None
    normalize: bool | None

    def given(self) -> list[str]:
        return [name for name, value in vars(self).items() if value not in (None, ())]

    def value(self, name: str) -> Any:
        defaults = METHODS[str(self.method)] | KERNELS[str(self.kernel)]
        return getattr(self, name) if name in self.given() else defaults[name]

    @property
    def strength(self) -> str:
        """The option that sets loss against penalty, which each method lists first."""
        return next(iter(METHODS[str(self.method)]))

    @property
    def detects_novelty(self) -> bool:
        return TASKS[str(self.method)] == "novelty"

    @property
    def classifies(self) -> bool:
        return TASKS[str(self.method)] == "classification"

    def in_own_terms(self) -> Recipe:
        """-C for a method that takes lam, or --lam for one that takes C, is the same problem at 1 / value."""
        if self.method is None or (self.C is None) == (self.lam is None) or self.strength in self.given():
            return self
        if self.method not in ("svm", "svr", "ridge", "logistic"):
            return self
        other = "lam" if self.C is None else "C"
        if not 0 < (value := 1 / getattr(self, other)) < math.inf:
            return self
        _console.note(f"{flag(other)} {getattr(self, other):g} is taken as {flag(self.strength)} {value:g}.")
        values: dict[str, Any] = {other: None, self.strength: value}
        return replace(self, **values)

    def _implied_kernel(self, default: str) -> str:
        """--gamma alone asks for rbf, and --degree for poly."""
        typed = {name for name in self.given() if any(name in takes for takes in KERNELS.values())}
        kernel = next((k for k in (default, "rbf", "poly") if typed <= KERNELS[k].keys()), default)
        if kernel != default:
            _console.note(f"With {listed(map(flag, sorted(typed)))} and no --kernel, the kernel is {kernel}.")
        return kernel

    def read(self, source: Source, default_kernel: str, signs: bool = False) -> tuple[Recipe, Dataset]:
        """The data, and this recipe with its method and kernel settled.

        With `signs`, a regression takes two classes as -1 and +1.
        """
        kernel = self.kernel or (
            self._implied_kernel(default_kernel) if source.sequence is None else "subsequence"
        )
        recipe = replace(self, kernel="poly" if kernel == "polynomial" else kernel)
        if source.sequence is not None and kernel != "subsequence":
            raise InputError(f"--sequence does not apply to the {kernel} kernel. Use --kernel subsequence.")
        recipe._refuse_others("kernel", KERNELS, "" if self.kernel else ", the default")
        if self.method:
            recipe._refuse_others("method", METHODS, "")
        task = TASKS.get(self.method or "")
        signs = signs and task == "regression" and source.data is not None
        dataset = source.read(None if signs else task, kernel == "subsequence")
        if signs:
            dataset = _with_signs(dataset)
        if not self.method:
            method, dataset = _suited(dataset)
            recipe = replace(recipe, method=method)
            recipe._refuse_others("method", METHODS, ", the default for this target")
        if recipe.classifies and len(labels := dataset.schema.labels or ()) < 2:
            raise InputError(f"Every row has the label {quoted(labels[0])}. Add rows of a second class.")
        return recipe, dataset

    def _refuse_others(self, choice: str, table: dict[str, dict[str, Any]], why: str) -> None:
        chosen = getattr(self, choice)
        for name in self.given():
            if (takers := [key for key in table if name in table[key]]) and chosen not in takers:
                own = f"Use {listed(map(flag, table[chosen]))}" if table[chosen] else "Leave it out"
                raise InputError(
                    f"{flag(name)} does not apply to --{choice} {chosen}{why}. "
                    f"{own}, or pass --{choice} {' or '.join(takers)}."
                )

    def built_kernel(self, X: Rows) -> kernels.Kernel:
        if self.kernel == "subsequence":
            kernel = kernels.Subsequence(self.value("length"), self.value("decay"))
            return kernel.normalized() if self.value("normalize") else kernel
        values: dict[str, Any] = {name: self.value(name) for name in KERNELS[str(self.kernel)]}
        gamma, degree, coef0 = map(values.get, ("gamma", "degree", "coef0"))
        return named(str(self.kernel), gamma, degree, coef0, X, np.ones(X.shape[0]))

    def row_weights(self, dataset: Dataset) -> Array | None:
        weights = self.class_weights(dataset)
        return np.array([weights.get(k, 1.0) for k in targets(dataset).tolist()]) if weights else None

    def class_weights(self, dataset: Dataset) -> dict[Any, float]:
        if BALANCED in self.class_weight:
            return _balanced(targets(dataset), self.class_weight)
        weights = {}
        for pair in self.class_weight:
            name, sign, text = pair.rpartition("=")
            try:
                if not (sign and 0 < (weight := real(text)) < math.inf):
                    raise ValueError
            except ValueError:
                raise InputError(
                    f"--class-weight is {quoted(pair)}. Write LABEL=WEIGHT, with a weight above 0, "
                    f"or {BALANCED}."
                ) from None
            if (key := label(name, dataset.schema.labels or (), "--class-weight")) in weights:
                raise InputError(f"--class-weight names {quoted(key)} twice. Give each class one weight.")
            weights[key] = weight
        return weights

    def problem(self, dataset: Dataset, X: Rows) -> Problem:
        if self.classifies and len(labels := dataset.schema.labels or ()) > 2:
            raise InputError(
                f"The target has {len(labels)} classes, and one problem has two. Choose them, as in "
                f"--classes={labels[0]},{labels[1]}, or use 'dualforms fit'."
            )
        data = [X] if self.detects_novelty else [X, targets(dataset)]
        names = dataset.feature_names if dataset.schema.kind == "table" else None
        options = {"sample_weight": self.row_weights(dataset), "feature_names": names}
        state: Callable[..., Problem] = getattr(problems, str(self.method))
        return state(*data, self.built_kernel(X), **self._numbers(), **options)

    def _numbers(self) -> dict[str, float]:
        return {name: self.value(name) for name in METHODS[str(self.method)] if name != "class_weight"}

    def estimator(self, kernel: kernels.Kernel, **rest: Any) -> Any:
        """For every method but svdd, which has none."""
        from dualforms import estimators

        if self.method == "ridge":
            return estimators.KernelRidge(self.value("lam"), kernel=kernel, fit_intercept=True, **rest)
        if self.method == "logistic":
            return estimators.KernelLogisticRegression(C=1 / self.value("lam"), kernel=kernel, **rest)
        return getattr(estimators, ESTIMATORS[str(self.method)])(kernel=kernel, **self._numbers(), **rest)


def _balanced(y: Array, typed: tuple[str, ...]) -> dict[Any, float]:
    """The weights that give every class the same total, and the rows a mean weight of 1."""
    if set(typed) != {BALANCED}:
        raise InputError(f"--class-weight {BALANCED} sets every class's weight. Leave out the others.")
    labels, counts = np.unique(y, return_counts=True)
    return dict(zip(labels.tolist(), (len(y) / len(labels) / counts).tolist(), strict=True))


def _with_signs(dataset: Dataset) -> Dataset:
    if (labels := dataset.schema.labels) is None:
        return dataset
    if len(labels) != 2:
        raise InputError(
            f"The target's labels are {listed(map(quoted, labels))}, and a regression needs numbers or two "
            "classes. Choose another column with --target, or two labels with --classes."
        )
    _console.note(f"The label {quoted(labels[0])} counts as -1, and {quoted(labels[1])} as +1.")
    y = np.where(targets(dataset) == labels[1], 1.0, -1.0)
    return replace(dataset, y=y, schema=replace(dataset.schema, labels=None))


def _suited(dataset: Dataset) -> tuple[str, Dataset]:
    """The method that the target suggests. Numbers that are classes become labels."""
    if dataset.schema.labels is not None:
        return "svm", dataset
    y = targets(dataset)
    whole = bool(np.all((y == np.round(y)) & (np.abs(y) < 2**53)))
    k = len(np.unique(y))
    if k > 2 and not (whole and k <= min(MOST_CLASSES, len(y) / 2)):
        _console.note(
            f"The target has {k:,} numeric values, so the method is ridge. Change it with --method."
        )
        return "ridge", dataset
    if k > 2:
        _console.note(f"The target's {k} values are taken for classes. For a quantity, pass --method ridge.")
    y = y.astype(np.int64) if whole else y
    return "svm", replace(dataset, y=y, schema=replace(dataset.schema, labels=tuple(np.unique(y).tolist())))
