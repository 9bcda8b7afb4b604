"""A polyhedron in fractions, explored from a known member by the simplex method with Bland's rule."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Mapping
from fractions import Fraction

from dualforms._core.types import Array
from dualforms.exact import linear

# An end that is open is the float infinity. Every other number is a Fraction.
End = Fraction | float
Interval = tuple[End, End]
Move = dict[int, Fraction]


class Polytope:
    """`point` is always a member. Each of `moves` changes its own variable by 1, and no other's own."""

    def __init__(self) -> None:
        self.point: list[Fraction] = []
        self.bounds: list[Interval] = []
        self.moves: dict[int, Move] = {}

    def add(self, value: Fraction, low: End = -math.inf, high: End = math.inf) -> int:
        """A new variable, tied to no other. Returns its place."""
        j = self._append(value, low, high)
        if low < high:
            self.moves[j] = {j: Fraction(1)}
        return j

    def add_tied(self, values: Iterable[Fraction], bounds: Iterable[Interval], A: Array) -> None:
        """New variables that keep A x as it is. A holds integers, and a column for each that can move."""
        places = [self._append(value, *ends) for value, ends in zip(values, bounds, strict=True)]
        loose = [j for j in places if self.bounds[j][0] < self.bounds[j][1]]
        for own, move in linear.null_space(A).items():
            self.moves[loose[own]] = {loose[k]: rate for k, rate in move.items()}

    def define(
        self, value: Fraction, rates: Mapping[int, Fraction | int], low: End = -math.inf, high: End = math.inf
    ) -> int:
        """A new variable that follows others at these rates. Returns its place."""
        j = self._append(value, low, high)
        for move in self.moves.values():
            if rate := sum(step * rates[k] for k, step in move.items() if k in rates):
                move[j] = Fraction(rate)
        return j

    def _append(self, value: Fraction, low: End, high: End) -> int:
        self.point.append(value)
        self.bounds.append((min(low, value), max(high, value)))
        return len(self.point) - 1

    def copy(self) -> Polytope:
        other = copy.copy(self)
        other.point = list(self.point)
        other.bounds = list(self.bounds)
        other.moves = {own: dict(move) for own, move in self.moves.items()}
        return other

    def span(self, j: int) -> Interval:
        """The least and the greatest value of a variable."""
        return self.copy().push(j, -math.inf), self.copy().push(j, math.inf)

    def varies(self, places: Iterable[int]) -> bool:
        """Whether two members differ in any of these variables."""
        trial = self.copy()
        start = self.point
        return any(trial.push(j, start[j] + step) != start[j] for j in places for step in (-1, 1))

    def confine(self, j: int, low: End, high: End) -> bool:
        """Keep only the members whose variable lies in this interval. If there are none, keep all."""
        if not low <= self.push(j, min(max(self.point[j], low), high)) <= high:
            return False
        least, most = self.bounds[j]
        self.bounds[j] = (max(least, low), min(most, high))
        return True

    def push(self, j: int, target: End) -> End:
        """Bring a variable as near to the target as it can come, and say how near that is."""
        while self.point[j] != target:
            rising = target > self.point[j]
            own = next((k for k in sorted(self.moves) if self._helps(k, j, rising)), None)
            if own is None:
                break
            move = self.moves[own]
            sign = 1 if (move[j] > 0) == rising else -1
            ends = [(self.bounds[k][sign * rate > 0], k) for k, rate in move.items()]
            stops = [
                (abs((end - self.point[k]) / move[k]), k) for end, k in ends if isinstance(end, Fraction)
            ]
            if isinstance(target, Fraction):
                stops.append((abs((target - self.point[j]) / move[j]), -1))
            if not stops:
                return target
            length, stop = min(stops)
            for k, rate in move.items():
                self.point[k] += sign * length * rate
            if stop not in (own, -1):
                self._exchange(own, stop)
        return self.point[j]

    def _helps(self, own: int, j: int, rising: bool) -> bool:
        rate = self.moves[own].get(j)
        return rate is not None and self.point[own] != self.bounds[own][(rate > 0) == rising]

    def _exchange(self, own: int, new: int) -> None:
        old = self.moves.pop(own)
        move = {k: rate / old[new] for k, rate in old.items()}
        for other in self.moves.values():
            if share := other.get(new):
                for k, rate in move.items():
                    other[k] = other.get(k, 0) - share * rate
                    if not other[k]:
                        del other[k]
        self.moves[new] = move
