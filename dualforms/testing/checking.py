"""`check_solver`: a user's own solver against the battery."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from dualforms._core.description import Description, Notes, State, Table
from dualforms._core.displayable import Displayable
from dualforms._core.inputs import choice, flag, tolerance
from dualforms._core.records import record
from dualforms._core.verdict import Verdict, worst
from dualforms.errors import InputError
from dualforms.kernels import Linear
from dualforms.post.certificate import Certificate
from dualforms.post.certify import TOL
from dualforms.problem import Problem
from dualforms.testing.battery import Trial, battery
from dualforms.verifying.answer import own_variable
from dualforms.verifying.judging import passes
from dualforms.verifying.verification import verify_solver

# Arrays are copies, so a solver that writes to them cannot change what it is judged on.
ARGUMENTS: dict[str, Callable[[Any], Any]] = {
    "X": lambda problem: problem.X.copy(),
    "K": lambda problem: problem.kernel(problem.X),
    "y": lambda problem: problem.y.copy(),
    "C": lambda problem: problem.C,
    "lam": lambda problem: 1 / problem.C if problem.uses_C else problem.lam,
    "epsilon": lambda problem: problem.loss.epsilon,
    "nu": lambda problem: problem.nu,
    "kernel": lambda problem: problem.kernel,
    "problem": lambda problem: problem,
}
# What each method needs beside its rows. Of a tuple, one will do.
NEEDS: dict[str, list[tuple[str, ...]]] = {
    "svm": [("y",), ("C", "lam")],
    "svr": [("y",), ("C", "lam"), ("epsilon",)],
    "ridge": [("y",), ("lam", "C")],
    "logistic": [("y",), ("lam", "C")],
    "nu_svm": [("y",), ("nu",)],
    "nu_svr": [("y",), ("C",), ("nu",)],
    "one_class": [("nu",)],
    "svdd": [("C", "nu")],
}
KEYS = ("alpha", "w0", "w", "coef", "support_vectors", "dual_coef", "rho", "epsilon", "radius")


@dataclass(frozen=True, eq=False, repr=False)
class Outcome(Displayable):
    """One problem of the battery, and how the solver did on it.

    Attributes
    ----------
    name, about : str
        The problem's name, and what makes it awkward.
    problem : Problem
        To run the solver on again.
    certificate : Certificate or None
        That of the answer, if there was one.
    error : Exception or None
        What was raised otherwise.

    Examples
    --------
    >>> from dualforms import testing
    >>> outcome = testing.check_solver(lambda X, y, C: 1 / 0).outcomes["two rows"]
    >>> print(outcome.passed, type(outcome.error).__name__)
    False ZeroDivisionError
    """

    name: str
    about: str
    problem: Problem
    certificate: Certificate | None = None
    error: Exception | None = None

    @property
    def passed(self) -> bool:
        """Whether the answer is optimal or inexact."""
        return self.certificate is not None and passes(self.certificate)

    @property
    def verdict(self) -> str:
        """The certificate's verdict, or "error" if there was no answer to judge."""
        return "error" if self.certificate is None else str(self.certificate.verdict)

    result = verdict

    @property
    def notes(self) -> tuple[str, ...]:
        """The diagnosis of a wrong answer, or the error."""
        return tuple(map(str, self.certificate.diagnosis)) if self.certificate else (repr(self.error),)

    def to_dict(self) -> dict[str, Any]:
        """The outcome and its certificate, as JSON data.

        Returns
        -------
        dict
            `verdict`, `notes` and the rest, ready for `json.dumps`. A number that is not finite is None.

        Examples
        --------
        >>> from dualforms import testing
        >>> testing.check_solver(lambda X, y, C: 1 / 0).failures[0].to_dict()["verdict"]
        'error'
        """
        return record(self, "name", "about", "passed", "certificate")

    def __repr__(self) -> str:
        return f"<Outcome of {self.name!r}: {self.verdict}>"

    def _describe(self) -> Description:
        outcome = [State(self.verdict), f". {self.about}"]
        return Description(f"{self.name}:", lead=[outcome, *(f"  {note}" for note in self.notes)])


@dataclass(frozen=True, eq=False, repr=False)
class SolverReport(Displayable):
    """What `check_solver` found.

    It is true when every answer is optimal or inexact, so `assert report, report` makes a test.

    Attributes
    ----------
    outcomes : dict of str to Outcome
        By the name of the problem.
    skipped : tuple of str
        The problems that were not run.

    Examples
    --------
    >>> from dualforms import testing
    >>> report = testing.check_solver(lambda X, y, C: None)
    >>> print(bool(report), report.verdict)
    False error
    """

    outcomes: dict[str, Outcome]
    skipped: tuple[str, ...] = ()

    @property
    def failures(self) -> list[Outcome]:
        """The outcomes that did not pass."""
        return [outcome for outcome in self.outcomes.values() if not outcome.passed]

    @property
    def verdict(self) -> str:
        """The worst verdict among the outcomes, or "error" if any of them has no answer."""
        if any(outcome.certificate is None for outcome in self.outcomes.values()):
            return "error"
        return worst(Verdict(outcome.verdict) for outcome in self.outcomes.values())

    @property
    def relative_gap(self) -> float:
        """The largest among the answers, and infinite if one is missing."""
        certificates = [outcome.certificate for outcome in self.outcomes.values()]
        return max((math.inf if c is None else c.relative_gap for c in certificates), default=0.0)

    @property
    def notes(self) -> tuple[str, ...]:
        """What went wrong in each failure, after the name of its problem."""
        return tuple(f"{failure.name}: {note}" for failure in self.failures for note in failure.notes)

    def to_dict(self) -> dict[str, Any]:
        """Every outcome, as JSON data.

        Returns
        -------
        dict
            `verdict`, `notes` and the rest, ready for `json.dumps`. A number that is not finite is None.

        Examples
        --------
        >>> from dualforms import testing
        >>> testing.check_solver(lambda X, y, C: None).to_dict()["passed"]
        False
        """
        return record(self, "outcomes", "skipped", passed=bool(self))

    def __bool__(self) -> bool:
        return not self.failures

    def __repr__(self) -> str:
        return f"<SolverReport: {len(self.failures)} of {len(self.outcomes)} problems fail>"

    def _describe(self) -> Description:
        rows = [
            (name, State(o.verdict), f"{o.certificate.relative_gap:.1e}" if o.certificate else "")
            for name, o in self.outcomes.items()
        ]
        rows += [(name, State("skipped"), "") for name in self.skipped]
        summary = f"{len(self.outcomes) - len(self.failures)} of {len(self.outcomes)} problems pass."
        table = Table(("problem", "verdict", "relative gap"), rows, "llr")
        failures = [failure._describe() for failure in self.failures]
        return Description("Solver check", [Notes([summary]), table, *failures])


def check_solver(
    fn: Callable[..., Any],
    *,
    method: str = "svm",
    offset: bool = True,
    tol: float = TOL,
    skip: Iterable[str] = (),
) -> SolverReport:
    """Run a solver on awkward problems, and verify each answer.

    Parameters
    ----------
    fn : callable
        It is passed what its parameters name: `X`, `K`, `y` (-1 and +1 for a classifier), `C`, `lam` (which
        is 1 / C), `epsilon`, `nu`, `kernel` or `problem`. One that takes X and no kernel gets only the linear
        problems. It returns alpha, a tuple (alpha, w0) or (alpha, w0, w), or a dict or an object with any of
        the names that `verify` takes, such as `coef`. For novelty detection, rho or the radius stands for w0.
    method : {"svm", "svr", "ridge", "logistic", "nu_svm", "nu_svr", "one_class", "svdd"}, default "svm"
        The problem that it solves, as the function of that name states it.
    offset : bool, default True
        False for a solver whose f has no w0. Only the first four methods have that form.
    tol : float, default 1e-6
        The relative duality gap that counts as optimal, above 0 and below 1.
    skip : iterable of str, optional
        The names of problems to leave out.

    Returns
    -------
    SolverReport
        True when every answer passes. An error that `fn` raises is recorded there.

    Examples
    --------
    >>> import dualforms as dfm
    >>> from dualforms import testing
    >>> bool(testing.check_solver(lambda problem: dfm.solve(problem)))
    True
    >>> import numpy as np
    >>> def ridge(K, y, lam):
    ...     return np.linalg.solve(K + lam * np.eye(len(y)), y)
    >>> testing.check_solver(ridge, method="ridge", offset=False).outcomes["RBF"].passed
    True
    """
    tol = tolerance(tol)
    names = _parameters(fn, choice(method, "method", NEEDS))
    trials = battery(method, flag(offset, "offset"))
    skip = {skip} if isinstance(skip, str) else set(skip)
    known = [trial.name for trial in trials]
    if unknown := skip.difference(known):
        raise InputError(f"skip has {unknown.pop()!r}, which is no problem. Choose from {', '.join(known)}.")
    if not {"K", "kernel", "problem"}.intersection(names):
        skip |= {trial.name for trial in trials if trial.problem.kernel != Linear()}
    if len(skip) == len(trials):
        raise InputError("skip leaves no problem to run. Skip fewer.")
    outcomes = {trial.name: _run(fn, names, trial, tol) for trial in trials if trial.name not in skip}
    return SolverReport(outcomes, tuple(name for name in known if name in skip))


def _parameters(fn: Any, method: str) -> list[str]:
    needs = NEEDS[method]
    rest = ", ".join(names[0] for names in needs)
    usage = (
        f"Write it as fn(K, {rest}), fn(X, {rest}), fn(X, {rest}, kernel) or fn(problem), with those names."
    )
    offered = {"X", "K", "kernel", "problem"}.union(*needs)
    try:
        signature = inspect.signature(fn)
        names = [name for name in signature.parameters if name in offered]
        signature.bind(**dict.fromkeys(names))
    except (TypeError, ValueError) as error:
        raise InputError(f"fn cannot be called for method={method!r}: {error}. {usage}") from None
    if "problem" not in names and any(set(names).isdisjoint(need) for need in [("X", "K"), *needs]):
        raise InputError(f"fn{signature} does not take a whole problem. {usage}")
    return names


def _run(fn: Callable[..., Any], names: list[str], trial: Trial, tol: float) -> Outcome:
    try:
        answer = _parts(fn(**{name: ARGUMENTS[name](trial.problem) for name in names}), trial.problem)
    except Exception as error:
        return Outcome(*trial, error=error)
    try:
        return Outcome(*trial, verify_solver(trial.problem, **answer, tol=tol))
    except InputError as error:
        return Outcome(*trial, error=error)


def _parts(result: Any, problem: Problem) -> dict[str, Any]:
    own = own_variable(problem)
    offsets = ["w0"] if own is None else [own] if problem.loss.novelty else ["w0", own]
    if isinstance(result, Mapping):
        if unknown := set(result).difference(KEYS):
            raise InputError(f"fn returned the key {unknown.pop()!r}. Return only {', '.join(KEYS)}.")
        return dict(result)
    for names in (("alpha", "w"), ("coef",), ("dual_coef", "support_vectors")):
        if any(getattr(result, name, None) is not None for name in names):
            return {name: getattr(result, name, None) for name in (*names, *offsets)}
    order = ("alpha", offsets[0], "w")
    if isinstance(result, tuple) and len(result) <= len(order):
        return dict(zip(order, result, strict=False))
    return {"alpha": result}
