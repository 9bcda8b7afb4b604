"""Choose the function that states a problem, and hand it the problem's data."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any, TypeVar

import numpy as np

from dualforms._core.inputs import choice, is_sparse
from dualforms._core.resources import GIB, RAISE_BUDGET, budget
from dualforms.errors import InputError, TooLargeError
from dualforms.forms.stated import StatedForm
from dualforms.gram import FeatureGram
from dualforms.penalties import L1
from dualforms.problem import Problem, require_problem
from dualforms.problem.definition import Svr

# Method -> its module, its primals by variant (the default first), and its dual.
FUNCTIONS: dict[str | None, tuple[str, dict[str | None, str], str]] = {
    "hard svm": ("svm", {None: "hard_margin_primal"}, "hard_margin_dual"),
    "svm": ("svm", {"slack": "slack_primal", "hinge": "hinge_primal"}, "soft_margin_dual"),
    "svr": ("tube", {None: "svr_primal"}, "svr_dual"),
    "hard svr": ("tube", {None: "hard_tube_primal"}, "hard_tube_dual"),
    "nu_svr": ("tube", {None: "nu_svr_primal"}, "nu_svr_dual"),
    "nu_svm": ("svm", {None: "nu_svm_primal"}, "nu_svm_dual"),
    "one_class": ("novelty", {None: "one_class_primal"}, "one_class_dual"),
    "svdd": ("novelty", {None: "svdd_primal"}, "svdd_dual"),
    "hard svdd": ("novelty", {None: "least_ball_primal"}, "least_ball_dual"),
    "ridge": ("ridge", {None: "ridge_primal"}, "ridge_dual"),
    "logistic": ("logistic", {None: "logistic_primal"}, "logistic_dual"),
    "l1": ("l1", {None: "l1_primal"}, "l1_dual"),
    "penalised": ("penalised", {None: "penalised_primal"}, "penalised_dual"),
    None: ("generic", {None: "generic_primal"}, "generic_dual"),
}
# cvxpy and the solver between them hold about this much for each entry of the data matrix.
BYTES_PER_ENTRY = 160

S = TypeVar("S", bound=StatedForm)


def primal(cls: type[S], problem: Problem, variant: str | None = None) -> S:
    module, primals, _ = _functions(problem)
    if problem.hard_margin and variant in ("slack", "hinge"):
        variant = None  # with no slack allowed, the two are the same
    if variant is not None and variant not in list(primals):
        remedy = (
            f"Pass one of {list(primals)}" if len(primals) > 1 else "This primal has none, so leave it out"
        )
        raise InputError(f"variant is {variant!r}. {remedy}.")
    variant = variant or next(iter(primals))
    return _form(cls, problem, module, primals[variant], "primal", variant, "factor")


def dual(cls: type[S], problem: Problem, encoding: str | None = None) -> S:
    module, _, name = _functions(problem)
    choice(encoding, "encoding", ("matrix", "factor", None))
    if not problem.penalty.kernelised:
        if encoding == "matrix":
            raise InputError(
                f"encoding is 'matrix', but the {problem.penalty} dual has no b'Kb. Leave it out."
            )
        encoding = "factor"
    gram = problem.raw_gram
    narrow = isinstance(gram, FeatureGram) and (gram.size <= 2 * problem.n or is_sparse(gram.Phi))
    return _form(cls, problem, module, name, "dual", None, encoding or ("factor" if narrow else "matrix"))


def nearest_points(problem: Problem) -> StatedForm:
    """A last way to write the hard margin's dual, for classes that all but touch."""
    return _form(StatedForm, problem, "svm", "nearest_points_dual", "dual", "nearest-points", "factor")


def every_form(cls: type[S], problem: Problem) -> Iterator[S]:
    for variant in _functions(problem)[1]:
        yield primal(cls, problem, variant)
    yield dual(cls, problem)


def literal_method(problem: Problem) -> str | None:
    """The method whose forms are written as the textbook has them, or None for the generic ones."""
    if problem.slackless:
        return problem.method or "svm"
    generic = not problem.penalty.kernelised or (problem.method == "svr" and not isinstance(problem, Svr))
    return None if generic else problem.method


def function_names(problem: Problem) -> tuple[str, str]:
    """Those that state the default primal, and the dual."""
    _, primals, name = _functions(problem)
    return next(iter(primals.values())), name


def _functions(problem: Problem) -> tuple[str, dict[str | None, str], str]:
    if not require_problem(problem).penalty.kernelised:
        return FUNCTIONS["l1" if type(problem.penalty) is L1 else "penalised"]
    method = literal_method(problem)
    return FUNCTIONS[f"hard {method}" if problem.slackless else method]


def _form(
    cls: type[S], problem: Problem, module: str, name: str, kind: str, variant: str | None, encoding: str
) -> S:
    _require_room(problem, encoding)
    function = getattr(import_module(f"dualforms.forms.{module}"), name)
    rows = np.flatnonzero(problem.costs)
    data = _data(problem, rows, encoding)
    statement = function(**{key: data[key]() for key in inspect.signature(function).parameters})
    return cls(problem, kind, variant, encoding, rows, function, statement)


def _data(problem: Problem, rows: Any, encoding: str) -> dict[str, Callable[[], Any]]:
    """Each argument that a form's function may name. Rows of zero weight take no part."""
    from dualforms.forms.statement import quad_by_factor, quad_by_matrix

    def quad() -> Any:
        if encoding == "factor":
            return quad_by_factor(problem.gram.coordinates[rows])
        return quad_by_matrix(problem.gram.block(rows, rows))

    return {
        "Phi": lambda: problem.gram.coordinates[rows],
        "quad": quad,
        "y": lambda: problem.y[rows],
        "C": lambda: problem.costs[rows],
        "s": lambda: problem.sample_weight[rows],
        "nu": lambda: problem.nu,
        "epsilon": lambda: getattr(problem.loss, "epsilon", 0.0),
        "diagonal": lambda: problem.raw_gram.diagonal[rows],
        "lam": lambda: problem.lam,
        "loss": lambda: problem.loss,
        "penalty": lambda: problem.penalty,
        "offset": lambda: problem.offset,
    }


def _require_room(problem: Problem, encoding: str) -> None:
    gram, n = problem.raw_gram, problem.n
    thin = isinstance(gram, FeatureGram) and encoding == "factor"
    needed = BYTES_PER_ENTRY * (gram.coordinates.size + 16 * n if thin else n * n)
    if needed > budget():
        limit = n * (budget() / needed) ** (1 if thin else 0.5)
        native = problem.loss.smooth or problem.loss.box(problem.y) is not None
        remedy = "dualforms.solve(problem) or fewer rows" if native else "fewer rows"
        raise TooLargeError(
            f"A cvxpy form on {n:,} rows needs about {needed / GIB:.3g} GiB. The limit is {int(limit):,} "
            f"rows under the memory budget of {budget() / GIB:.3g} GiB.",
            remedy=f"Use {remedy}, {RAISE_BUDGET}",
        )
