"""`Dual.check`: is a hand-written dual the right one?"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from dualforms._core.description import Description, Notes, State, listed
from dualforms._core.displayable import Displayable
from dualforms._core.records import json_ready
from dualforms._core.types import Array
from dualforms.convex.algebra.relations import Program
from dualforms.convex.algebra.terms import Term, nodes
from dualforms.convex.dualising import Dualisation
from dualforms.convex.faults import Search, Side
from dualforms.convex.reading.primal import Primal
from dualforms.convex.recovery import Twin
from dualforms.convex.sampling import Surface
from dualforms.convex.solving import brief
from dualforms.convex.sweep import Lagrangian
from dualforms.convex.writing.notation import Notation
from dualforms.convex.writing.statements import Page
from dualforms.convex.writing.styles import TEXT
from dualforms.errors import InputError

_MOST_NAMED = 6


@dataclass(frozen=True, repr=False, eq=False)
class DualCheck(Displayable):
    """What `Dual.check` returns. It is true if the dual passed.

    Attributes
    ----------
    passed : bool
        Whether the feasible sets and the objectives agreed at every point that was tried.
    fault : str or None
        "missing constraint", "wrong constraint", "wrong objective", or "undecided" if the solver failed.
    message : str
        The term or constraint at fault, or what a pass rests on.
    witness : dict or None
        A value for each mapped multiplier, at which the two duals differ.
    notes : tuple of str
        How the dual was read.

    Examples
    --------
    >>> import cvxpy as cp, dualforms as dfm
    >>> x, lam = cp.Variable(), cp.Variable(name="lam")
    >>> dual = dfm.dual(cp.Problem(cp.Minimize(x**2), [(x >= 3).set_label("floor")]))
    >>> check = dual.check(cp.Problem(cp.Maximize(3 * lam - lam**2 / 4)), {"floor": lam})
    >>> print(check.passed, check.fault, check.witness["floor"] < 0)
    False missing constraint True
    """

    passed: bool
    fault: str | None
    message: str
    witness: dict[str, Any] | None = None
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.passed

    @property
    def verdict(self) -> str:
        """One of "passed", "failed" and "undecided"."""
        return "passed" if self.passed else "undecided" if self.fault == "undecided" else "failed"

    def to_dict(self) -> dict[str, Any]:
        """The attributes as JSON data.

        Returns
        -------
        dict
            Ready for `json.dumps`.

        Examples
        --------
        >>> import cvxpy as cp, dualforms as dfm
        >>> x = cp.Variable()
        >>> dual = dfm.dual(cp.Problem(cp.Minimize(x**2), [x >= 3]))
        >>> dual.check(dual.cvxpy).to_dict()["passed"]
        True
        """
        return dict(json_ready({"verdict": self.verdict} | vars(self)))

    def __repr__(self) -> str:
        return str(self)

    def _describe(self) -> Description:
        state = State(self.verdict)
        witness = [f"{name} = {brief(value)}" for name, value in (self.witness or {}).items()]
        return Description(
            "Dual check:", [Notes(witness, "Witness"), Notes(self.notes)], [state, self.message]
        )


class _Pair(NamedTuple):
    """One multiplier, in the untidied dual's unknowns and in theirs."""

    name: str
    ours: Term
    theirs: Term
    shape: tuple[int, ...]


def check(work: Dualisation, problem: Any, mapping: Mapping[Any, Any] | None, samples: int) -> DualCheck:
    if not isinstance(problem, cp.Problem):
        raise InputError(
            f"theirs is a {type(problem).__name__}. Pass the hand-written dual as a cvxpy.Problem."
        )
    names = work.primal.names
    try:
        primal = Primal(problem, {**names.arrays, **names.scalars}, literal=True)
    except InputError as error:
        raise error._at("In the dual to be checked") from None
    program = Lagrangian(primal).conic
    pairs = list(_pairs(work, primal, _guessed(work, primal) if mapping is None else mapping))
    results = []
    for reference, own in _references(work, pairs):
        with np.errstate(all="ignore"):  # cvxpy evaluates each objective at the solver's point
            results.append(_Marking(work, reference, program, own, samples).result())
        if results[-1].passed:
            return results[-1]
    return results[0]


def _guessed(work: Dualisation, theirs: Primal) -> dict[str, Any]:
    """Each unknown of ours, with their variable of the same name or else their only one of its shape."""
    mapping = {}
    for node in work.program.unknowns:
        name = work.name(node)
        alike = {own: v.source for own, v in theirs.variables.items() if v.term.shape == node.shape}
        named = [v for own, v in alike.items() if own in (name, node.data.name)]
        rivals = [other for other in work.program.unknowns if other.shape == node.shape]
        if not named and (len(alike) != 1 or len(rivals) > 1):
            raise InputError(
                f"It is not clear which of your variables is {name}. Say which is which multiplier, as in "
                f"check(theirs, {{{name!r}: variable}})."
            )
        mapping[name] = (named or list(alike.values()))[0]
    return mapping


def _pairs(work: Dualisation, theirs: Primal, mapping: Any) -> Iterator[_Pair]:
    if not isinstance(mapping, Mapping) or not mapping:
        raise InputError("Say which of your variables is which multiplier, as in {'margin': alpha}.")
    untidied = work.multipliers(lambda term, shape: term, tidy=False)
    own = {variable.unknown for variable in theirs.variables.values()}
    for key, given in mapping.items():
        name = untidied.name(key)
        terms = untidied[name] if isinstance(untidied[name], list) else [untidied[name]]
        expressions = list(given) if isinstance(given, list | tuple) else [given]
        if not expressions or not all(isinstance(e, cp.Expression) and e.is_affine() for e in expressions):
            raise InputError(
                f"The multiplier {name!r} must be mapped to a variable of yours, or to an affine expression."
            )
        if len(terms) == 1 and len(expressions) > 1:
            expressions = [_stacked(name, expressions)]
        if len(expressions) > len(terms):
            raise InputError(
                f"The multiplier {name!r} has {len(terms)} parts, and is mapped to {len(expressions)}. "
                "List one for each argument of the cone."
            )
        for k, (term, expression) in enumerate(zip(terms, expressions, strict=False)):
            read = theirs.reader(expression)
            if not read.unknowns or not read.unknowns <= own:
                raise InputError(
                    f"The multiplier {name!r} is mapped to {expression}, which is not in your dual."
                )
            if read.shape != term.shape:
                raise InputError(
                    f"The multiplier {name!r} has shape {term.shape}, and yours has {expression.shape}. "
                    "Map it to an expression of its shape."
                )
            yield _Pair(f"{name} ({k + 1})" if k else name, term, read, expression.shape)


def _stacked(name: str, rows: list[Any]) -> Any:
    try:
        return cp.vstack(rows)
    except ValueError:
        raise InputError(
            f"The multiplier {name!r} is mapped to a list whose items differ in shape. Join them in one "
            "expression, as cvxpy.hstack does."
        ) from None


def _references(work: Dualisation, pairs: list[_Pair]) -> Iterator[tuple[Program, list[_Pair]]]:
    """The untidied dual if a mapped multiplier is not in the tidy one. A ball has both."""
    tidy = work.oriented(work.program)
    if work.ball is not None and len(pairs) == 1 and pairs[0].ours.shape == work.ball.weights.shape:
        yield tidy, [pairs[0]._replace(ours=work.ball.weights)]
        if pairs[0].ours == work.ball.weights or work.original is not work:
            return
    if work.ball is None and all(pair.ours.unknowns <= set(tidy.unknowns) for pair in pairs):
        yield tidy, pairs
        return
    untidied = Twin(work).program
    if untidied is not None and all(pair.ours.unknowns <= set(untidied.unknowns) for pair in pairs):
        yield untidied, pairs
    else:
        yield tidy, [pair._replace(ours=work.in_unknowns(pair.ours) or pair.ours) for pair in pairs]


class _Marking:
    def __init__(
        self, work: Dualisation, reference: Program, theirs: Program, pairs: list[_Pair], samples: int
    ) -> None:
        self._work = work
        self._theirs = theirs
        self._pairs = pairs
        self._samples = samples
        tidy = work.oriented(work.program)
        chosen = [pair.ours if reference == tidy else work.in_unknowns(pair.ours) for pair in pairs]
        plain = [term for term in chosen if term is not None and term.affine]
        shown = Surface(tidy, plain) if len(plain) == len(chosen) else None
        comparable = set(tidy.unknowns) <= set(reference.unknowns)
        objective = work.program.objective if comparable else work.oriented(reference).objective
        surface = Surface(reference, [pair.ours for pair in pairs])
        self._ours = Side(surface, shown, objective, 1 if work.program.maximise else -1, work.page(TEXT))

    def result(self) -> DualCheck:
        result = self._compared(self._pairs)
        # An atom's slope has no customary sign, so either will do. A constraint's multiplier has cvxpy's.
        for roles in (
            (("slope",), ("slope", "=="), ("==",)) if result.fault not in (None, "undecided") else ()
        ):
            flipped = [pair.name for pair in self._pairs if _has_role(pair.ours, roles)]
            if not flipped or not any(_has_role(pair.ours, roles[-1:]) for pair in self._pairs):
                continue
            other = self._compared(
                [p._replace(theirs=-p.theirs) if p.name in flipped else p for p in self._pairs]
            )
            which = listed(flipped, _MOST_NAMED)
            if other.passed and roles == ("slope",):
                return replace(other, notes=(*other.notes, f"Your {which} is minus ours, which is as good."))
            if other.passed:
                hint = (
                    f"It would pass with the sign of {which} reversed. Multipliers have cvxpy's signs: if "
                    "yours has the other, map it to minus your variable."
                )
                return replace(result, notes=(hint, *result.notes))
        return result

    def _compared(self, pairs: list[_Pair]) -> DualCheck:
        theirs = self._theirs
        sign = 1 if theirs.maximise else -1
        surface = Surface(Program(True, sign * theirs.objective, theirs.relations), [p.theirs for p in pairs])
        leaves = [node for node in nodes(theirs.terms) if node.op in ("unknown", "data")]
        page = Page(Notation(leaves, theirs, None, theirs.objective), TEXT)
        search = Search(self._ours, Side(surface, None, theirs.objective, sign, page), self._samples)
        notes = tuple(self._notes(pairs))
        if search.fault is not None:
            kind, message, witness = search.fault
            return DualCheck(False, kind, message, _split(witness, pairs), notes)
        if search.doubt:
            return DualCheck(False, "undecided", search.doubt, None, notes)
        message = (
            f"The feasible sets and the objectives agree at {search.compared} sampled points. "
            "A pass rests on sampling, and is not a proof."
        )
        return DualCheck(True, None, message, None, notes)

    def _notes(self, pairs: list[_Pair]) -> Iterator[str]:
        work = self._work
        if self._theirs.maximise != work.program.maximise:
            sense = "maximisation" if self._theirs.maximise else "minimisation"
            yield f"Your dual was read as the negated {sense}."
        mapped = frozenset().union(
            *((work.in_unknowns(p.ours) or p.ours).unknowns | p.ours.unknowns for p in pairs)
        )
        if unmapped := [work.name(node) for node in work.program.unknowns if node not in mapped]:
            yield f"Nothing is mapped to {listed(unmapped, _MOST_NAMED)}, which took its best value."


def _has_role(term: Term, roles: tuple[str, ...]) -> bool:
    return all(node.data.role in roles for node in term.unknowns)


def _split(point: Array | None, pairs: list[_Pair]) -> dict[str, Any] | None:
    if point is None:
        return None
    parts = np.split(point, np.cumsum([pair.ours.size for pair in pairs])[:-1])
    return {
        pair.name: part.reshape(pair.shape, order="F")[()] for pair, part in zip(pairs, parts, strict=True)
    }
