"""`prove` for a cvxpy problem, and the optimum in fractions. Only the program's own checks decide."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq

from dualforms._core.balls import fraction
from dualforms._core.proof import Proof
from dualforms._core.rational import rational
from dualforms.convex.lookup import Lookup
from dualforms.convex.rational.optimum import ExactOptimum
from dualforms.convex.rational.pivoting import MOST_UNKNOWNS, Candidate, Guess, Pivoting
from dualforms.convex.rational.program import ZERO, Program, Vector, value
from dualforms.convex.rational.reading import Reader
from dualforms.convex.reading.names import Names
from dualforms.convex.restating.affine import flat
from dualforms.errors import InputError, SolverError, TooLargeError

_ENDINGS = {
    "infeasible": "In exact arithmetic no point meets every constraint; rounded data alone can cause that.",
    "unbounded": "In exact arithmetic the objective improves without end from any feasible point.",
}
_TOO_LARGE = (
    f"Exact pivots take at most {MOST_UNKNOWNS:,} unknowns, counting those of piecewise linear terms."
)
_GAVE_UP = "The exact pivots reached their limit before an optimum."


def prove(problem: Any) -> Proof:
    """Floats are taken exactly as they are stored. The variables' values, if any, are only a start."""
    for parameter in problem.parameters():
        if parameter.value is None:
            raise InputError(f"Parameter {parameter.name()!r} has no value. Set it.")
    names = Names(problem, None)
    program = Reader(names, problem, fraction, {p.id: p.value for p in problem.parameters()}).program
    point = {
        name: v.value_sparse if v.attributes["sparsity"] else v.value for name, v in names.variables.items()
    }
    lowers = []
    uppers = []
    for found in _candidates(program, _packed(program, point, fraction)):
        lowers.append(program.lower(found.x, found.y))
        uppers.append(program.upper(found.x))
    lower = max((_rounded_down(end) for end in lowers if end is not None), default=-math.inf)
    upper = min((-_rounded_down(-end) + 0.0 for end in uppers if end is not None), default=math.inf)
    notes = sorted(program.assumed)
    if lowers[-1] is None or lowers[-1] != uppers[-1]:
        notes.append(_obstacle(program, found))
    kind = "An LP" if program.linear else "A QP"
    title = f"{kind} with {program.n:,} unknowns and {sum(map(bool, program.rows)):,} rows"
    return Proof(title, (-upper + 0.0, -lower + 0.0) if program.maximise else (lower, upper), tuple(notes))


def exact_optimum(
    names: Names, problem: Any, parameters: Mapping[int, Any], point: Mapping[str, Any]
) -> ExactOptimum:
    """Floats are read as the simple fractions that they stand for. `point` is kept if it is optimal."""
    program = Reader(names, problem, _simple, parameters).program
    if program.n > MOST_UNKNOWNS:
        raise TooLargeError(f"{_TOO_LARGE} This problem has {program.n:,}. Use `prove` for bounds.")
    start = _packed(program, point, _simple)
    *_, found = _candidates(program, start)
    optimum = program.upper(found.x)
    if optimum is None or optimum != program.lower(found.x, found.y):
        error = InputError if found.ending or program.doubt else SolverError
        raise error(f"There is no optimum to give in fractions. {_obstacle(program, found)}")
    x = start if program.upper(start) == optimum else found.x
    values = {
        name: _shaped([value(form, x) for form in forms], shape)
        for name, (shape, forms) in program.variables.items()
    }
    multipliers = {
        name: _shaped([found.y[i] for i in rows], shape) for name, (shape, rows) in program.reported.items()
    }
    aliases = [
        {id(thing): name for name, thing in own.items()} for own in (names.variables, names.constraints)
    ]
    return ExactOptimum(
        _shaped([-optimum if program.maximise else optimum], ()),
        Lookup(values, values.__getitem__, aliases[0]),
        Lookup(multipliers, multipliers.__getitem__, aliases[1]),
        tuple(sorted(program.assumed)),
    )


def _candidates(program: Program, start: Vector) -> Iterator[Candidate]:
    yield Candidate(start, [ZERO] * len(program.rows))
    guess = Guess(program, start)
    yield guess.candidate
    if program.n <= MOST_UNKNOWNS and not program.doubt:
        try:
            yield from Pivoting(guess)
        except ZeroDivisionError:  # a basis is singular only if a trusted matrix is not quite semidefinite
            return


def _obstacle(program: Program, last: Candidate) -> str:
    stopped = _TOO_LARGE if program.n > MOST_UNKNOWNS else _GAVE_UP
    return program.doubt or _ENDINGS.get(last.ending or "", stopped)


def _packed(program: Program, point: Mapping[str, Any], number: Callable[[float], fmpq]) -> Vector:
    x = [ZERO] * program.n
    for name, (_, forms) in program.variables.items():
        entries = [] if point[name] is None else flat(point[name]).tolist()
        for form, entry in zip(forms, entries, strict=False):
            for j in form if math.isfinite(entry) else ():
                x[j] = number(entry)
    return x


def _simple(x: float) -> fmpq:
    return fmpq(*rational(x).as_integer_ratio())


def _shaped(entries: Vector, shape: tuple[int, ...]) -> Any:
    """An array of Fractions, or one Fraction for a scalar."""
    fractions = [Fraction(int(entry.p), int(entry.q)) for entry in entries]
    return np.array(fractions, dtype=object).reshape(shape, order="F")[()]


def _rounded_down(x: fmpq) -> float:
    largest = fraction(sys.float_info.max)
    if x < -largest:
        return -math.inf
    near = float(_shaped([min(x, largest)], ()))
    return near if fraction(near) <= x else math.nextafter(near, -math.inf)
