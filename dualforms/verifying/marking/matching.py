"""Whether one optimum rounds to all the numbers of an answer."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dualforms._core.inputs import dense
from dualforms._core.types import EPS, Array
from dualforms.exact.optima import FIRST_WEIGHT, W0, WIDTH, ZERO, Optima
from dualforms.exact.polytope import End, Polytope
from dualforms.exact.weights import moments
from dualforms.kernels import Linear, Polynomial
from dualforms.verifying.answer import Answer, own_variable
from dualforms.verifying.marking.finding import NearOptima

HALF = Fraction(1, 2)
# A weight on irrational features is computed in floats, to this share of the sizes of its terms.
_SUM_ERROR = 64 * EPS
# With an error below this, a multiplier that its row's margin holds at a bound is surely there.
_SURE = 1e-8


class Entry(NamedTuple):
    """One number of an answer, and the interval of those that round to it."""

    part: str  # a field of Answer
    position: int | None
    given: float
    low: Fraction
    high: Fraction

    def over(self, k: Fraction) -> Entry:
        low, high = sorted((self.low / k, self.high / k))
        return self._replace(given=self.given / k, low=low, high=high)


class Place(NamedTuple):
    """An entry's variable in one of the polytopes: `sign` times it or, where `squared`, x |x|."""

    space: str
    variable: int
    sign: int = 1
    squared: bool = False
    error: float = 0.0

    def inward(self, x: Fraction) -> Fraction:
        return self.sign * (x * abs(x) if self.squared else x)

    def outward(self, value: End) -> float:
        x = self.sign * float(value)
        return (math.copysign(math.sqrt(abs(x)), x) if self.squared else x) + 0.0


class Miss(NamedTuple):
    """An entry outside the range that the optima give it: all of them, or those that suit earlier entries."""

    entry: Entry
    least: float
    most: float
    alone: bool

    @property
    def distance(self) -> float:
        return max(self.least - self.entry.given, self.entry.given - self.most, 0.0)


def entries(answer: Answer, decimals: int) -> list[Entry]:
    """A tie may go either way. A number with further decimals is rounded first, unless it is a tie itself."""
    step = Fraction(1, 10**decimals)
    found = []
    for part, values in answer.parts.items():
        for index, x in enumerate(np.ravel(values).tolist()):
            steps = Fraction(repr(x)) / step
            centre = steps if steps.denominator == 2 else round(steps)
            ends = (centre - HALF) * step, (centre + HALF) * step
            found.append(Entry(part, index if np.ndim(values) else None, x, *ends))
    return found


@dataclass(frozen=True, eq=False)
class Matcher:
    """The optima, with a variable for each number that `answer` has."""

    optima: Optima
    answer: Answer

    @cached_property
    def error(self) -> float:
        return self.optima.error if isinstance(self.optima, NearOptima) else 0.0

    @cached_property
    def _layout(self) -> tuple[dict[str, Polytope], dict[str, list[Place]]]:
        optima = self.optima
        problem = optima.problem
        models = optima.models.copy()
        spaces = {"alpha": optima.multipliers, "model": models}
        places = {
            "alpha": [
                Place("alpha", i, int(sign), error=self._error_of(i)) for i, sign in enumerate(problem.signs)
            ],
            "w0": [Place("model", W0, error=self.error * problem.offset)],
            "width": [Place("model", WIDTH, error=self.error)],
        }
        if self.answer.w is not None:
            places["w"] = list(self._weights(models))
        if self.answer.coef is not None:
            spaces["coef"] = Polytope()
            free = [(-math.inf, math.inf)] * problem.n
            spaces["coef"].add_tied(optima.b.fractions(), free, optima.matrix.top)
            places["coef"] = [Place("coef", i, error=self.error) for i in range(problem.n)]
        if problem.ball:
            g = optima.matrix @ optima.b
            square = models.define(2 * optima.w0 + optima.b.dot(g), {W0: 2}, low=ZERO)
            error = 2 * self.error * (1 + float(np.abs(g.fractions()).sum()))
            places["radius"] = [Place("model", square, squared=True, error=error)]
        return spaces, places

    def _error_of(self, i: int) -> float:
        optima = self.optima
        if not isinstance(optima, NearOptima):
            return 0.0
        held = not (optima.rows[i].loose or optima.curvature[i] or optima.residual[i])
        return 0.0 if held and self.error < _SURE else self.error

    def _weights(self, models: Polytope) -> Iterator[Place]:
        optima = self.optima
        problem = optima.problem
        if not problem.penalty.kernelised:
            yield from (Place("model", FIRST_WEIGHT + j, error=self.error) for j in range(len(optima.w)))
        elif type(problem.kernel) in (Linear, Polynomial) and not isinstance(optima, NearOptima):
            for factor, moment in moments(problem, optima.b):
                yield Place("model", models.define(factor * moment * abs(moment), {}), squared=True)
        else:
            features = dense(problem.kernel.features(problem.X))
            b = optima.b.fractions().astype(float)
            errors = (self.error + _SUM_ERROR * np.abs(b)) @ np.abs(features)
            for weight, error in zip(b @ features, errors, strict=True):
                yield Place("model", models.define(Fraction(weight), {}), error=float(error))

    def _place(self, entry: Entry) -> Place:
        return self._layout[1][entry.part][entry.position or 0]

    def _confine(self, spaces: dict[str, Polytope], entry: Entry, doubt: int) -> bool:
        place = self._place(entry)
        if math.isinf(place.error):
            return doubt > 0
        low, high = sorted(map(place.inward, (entry.low, entry.high)))
        allowance = doubt * Fraction(place.error)
        return spaces[place.space].confine(place.variable, low - allowance, high + allowance)

    def _fresh(self) -> dict[str, Polytope]:
        return {name: space.copy() for name, space in self._layout[0].items()}

    def witness(self, given: list[Entry]) -> Answer | None:
        """An optimum that surely rounds to these entries, if there is one."""
        spaces = self._fresh()
        if not all(self._confine(spaces, entry, doubt=-1) for entry in given):
            return None
        return self._answer_at(spaces)

    def some_optimum(self) -> Answer:
        return self._answer_at(self._layout[0])

    def _answer_at(self, spaces: dict[str, Polytope]) -> Answer:
        """With the multipliers, and whatever else the answer has."""
        parts: dict[str, Array | float] = {}
        for part in {"alpha", *self.answer.parts}:
            values = [p.outward(spaces[p.space].point[p.variable]) for p in self._layout[1][part]]
            parts[part] = values[0] if part in self.answer.offsets else np.array(values)
        if weights := self.optima.w:  # the multipliers need not determine them
            parts["w"] = np.array(spaces["model"].point[FIRST_WEIGHT:][: len(weights)], dtype=float)
        return replace(self.answer, balanced=not isinstance(self.optima, NearOptima), **parts)  # type: ignore[arg-type]

    def misses(self, given: list[Entry]) -> list[Miss]:
        """The entries that are surely wrong. Those that no optimum has come alone, if there are any."""
        spaces = self._fresh()
        trial = self._fresh()
        if alone := [entry for entry in given if not self._reaches(trial, entry)]:
            return [self._miss(spaces, entry, alone=True) for entry in alone]
        entry = next((entry for entry in given if not self._confine(spaces, entry, doubt=1)), None)
        return [] if entry is None else [self._miss(spaces, entry, alone=False)]

    def _reaches(self, spaces: dict[str, Polytope], entry: Entry) -> bool:
        space = spaces[self._place(entry).space]
        bounds = list(space.bounds)
        reached = self._confine(spaces, entry, doubt=1)
        space.bounds = bounds
        return reached

    def _miss(self, spaces: dict[str, Polytope], entry: Entry, alone: bool) -> Miss:
        place = self._place(entry)
        least, most = sorted(map(place.outward, spaces[place.space].span(place.variable)))
        return Miss(entry, least, most, alone)

    def stated(self, part: str) -> tuple[str, int]:
        """The user's name for a part, and the sign that gives its value. A one-class rho is held as -w0."""
        problem = self.optima.problem
        if part == "w0" and problem.loss.novelty and not problem.ball:
            return "rho", -1
        return own_variable(problem) or part if part == "width" else part, 1
