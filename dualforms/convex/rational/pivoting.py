"""Candidates for the optimum of a `Program`: a guess in floats, then exact pivots. None of it is trusted."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat, nmod_mat
from scipy.optimize import linprog

from dualforms._core.balls import fraction
from dualforms._core.semidefinite import pivots
from dualforms._core.types import Array
from dualforms.convex.rational.program import CONSTANT, ZERO, Form, Program, Vector, floats, matrix, value
from dualforms.convex.restating.affine import peaks, scaled
from dualforms.convex.restating.cones import Block
from dualforms.convex.restating.solving import ConeProgram

# A pivot solves a dense system of up to twice this size, in fractions.
MOST_UNKNOWNS = 1000
# Pivots stop once their sizes cubed add up to this, which takes about a minute, or after this many.
_WORK = 3e10
_MOST_PIVOTS = 5000
# Ranks are taken modulo this prime. If it divided a minor, a proof would fail, and none would be wrong.
_PRIME = 2**61 - 1


class Candidate(NamedTuple):
    """`ending` is "infeasible" or "unbounded" where the pivots find that there is no optimum."""

    x: Vector
    y: Vector
    ending: str | None = None


class Guess:
    """A solve in floats. Each round starts from exact residuals, so a far origin costs no digits."""

    def __init__(self, program: Program, start: Vector) -> None:
        self.program = program
        self.x = list(start)
        self.equal = np.array(program.equal, bool)
        self.A = floats(program.rows, program.n)
        self.P = floats(program.gradient, program.n)
        self.y = np.zeros(len(program.rows))
        blocks = [
            Block("", kind, "problem", np.flatnonzero(chosen)[:, None])
            for kind, chosen in (("==", self.equal), ("<=", ~self.equal))
            if chosen.any()
        ]
        for _ in range(2):
            cost, slack = self._residuals()
            unit = max(np.abs(cost).max(initial=0), np.abs(self.P.data).max(initial=0)) or 1.0
            length = np.full(program.n, max(1.0, np.max(-slack / self._heights, initial=0)))
            found = ConeProgram(
                cost, slack, -self.A, blocks, length, unit * length.max(initial=1), self.P
            ).solve()
            if found.status in ("solved", "failed"):
                self._move(found.step, found.y)

    @property
    def _heights(self) -> Array:
        heights = peaks(self.A)
        return np.where(heights > 0, heights, 1)

    def _residuals(self) -> tuple[Array, Array]:
        cost = [float(value(form, self.x)) for form in self.program.gradient]
        return np.array(cost), -np.array([float(value(row, self.x)) for row in self.program.rows])

    def _move(self, step: Array, y: Array) -> None:
        self.x = [entry + fraction(change) for entry, change in zip(self.x, step.tolist(), strict=True)]
        self.y = y

    @property
    def candidate(self) -> Candidate:
        return Candidate(self.x, list(map(fraction, self.y.tolist())))

    def ranked(self) -> tuple[list[int], list[int]]:
        """The rows that bind, and the others, the likelier first. An LP is first moved to a vertex."""
        heights = self._heights
        cost, slack = self._residuals()
        unit = np.abs(cost).max(initial=0) or 1.0
        if self.program.linear and slack.size and cost.size:
            A = scaled(self.A, 1 / heights)
            b = slack / heights
            eq = self.equal
            found = linprog(cost / unit, A[~eq], b[~eq], A[eq], b[eq], (None, None), "highs-ds")
            if found.success:
                self.y = np.zeros(b.size)
                self.y[~eq] = -found.ineqlin.marginals * unit / heights[~eq]
                slack = slack - self.A @ found.x
        lead = self.y * heights / unit - np.abs(slack) / heights
        order = np.argsort(np.where(self.equal, -np.inf, -lead), kind="stable")
        binds = (self.equal | (lead > 0))[order]
        return order[binds].tolist(), order[~binds].tolist()


def _independent(forms: list[Form], n: int) -> list[int]:
    """The first forms whose coefficients span those of all."""
    columns = nmod_mat(n, len(forms), _PRIME)
    for k, form in enumerate(forms):
        for j in form.keys() - {CONSTANT}:
            columns[j, k] = int(form[j].p) * pow(int(form[j].q), -1, _PRIME) % _PRIME
    return list(pivots(columns.rref()[0]).tolist())


class Pivoting:
    """The criss-cross method with the least index, which ends on any convex QP from any basis.

    A basis is a set of rows held at zero that fixes x and their multipliers. `rows` ends with a pin for each
    direction that nothing else fixes.
    """

    def __init__(self, guess: Guess) -> None:
        self.program = program = guess.program
        n = program.n
        binding, others = guess.ranked()
        self.rows = program.rows + [{j: fmpq(1), CONSTANT: fmpq(-round(float(guess.x[j])))} for j in range(n)]
        self.held = [binding[k] for k in _independent([self.rows[i] for i in binding], n)]
        rest = [*others, *range(len(program.rows), len(self.rows))]
        spanned = program.gradient + [self.rows[i] for i in self.held]
        added = _independent(spanned + [self.rows[i] for i in rest], n)
        self.held += [rest[k - len(spanned)] for k in added if k >= len(spanned)]
        self.order = [i for i in binding + others if not program.equal[i]]

    def __iter__(self) -> Iterator[Candidate]:
        """Every basis on the way."""
        program = self.program
        m = len(program.rows)
        for _ in range(min(_MOST_PIVOTS, int(_WORK / (program.n + len(self.held) + 1) ** 3))):
            K = self._system()
            ends = [form.get(CONSTANT, ZERO) for form in program.gradient + [self.rows[i] for i in self.held]]
            x, y = self._solved(K, ends)
            k = next((i for i in self.order if (y[i] if i in y else -value(self.rows[i], x)) < 0), None)
            chosen = [] if k is None else self._pivot(K, k)
            ending = None
            if k is not None and not chosen:
                ending = "unbounded" if k in y else "infeasible"
            elif k is None and any(
                value(row, x) for row, equal in zip(self.rows, program.equal, strict=False) if equal
            ):
                ending = "infeasible"
            elif any(y[i] for i in y if i >= m):
                ending = "unbounded"
            yield Candidate(x, [y.get(i, ZERO) for i in range(m)], ending)
            if not chosen:
                return
            self.held = sorted(set(self.held) ^ set(chosen))

    def _system(self) -> fmpq_mat:
        n = self.program.n
        held = [self.rows[i] for i in self.held]
        K = matrix(self.program.gradient + held, range(n + len(held)))
        for k, row in enumerate(held):
            for j in row.keys() - {CONSTANT}:
                K[j, n + k] = row[j]
        return K

    def _solved(self, K: fmpq_mat, constants: list[fmpq]) -> tuple[Vector, dict[int, fmpq]]:
        n = self.program.n
        found = K.solve(-fmpq_mat(len(constants), 1, constants)).entries()
        return found[:n], dict(zip(self.held, found[n:], strict=True))

    def _pivot(self, K: fmpq_mat, k: int) -> list[int]:
        """The rows that enter or leave, to mend row k's negative slack or multiplier. None if none can."""
        if k in self.held:  # its slack grows
            push = [ZERO] * self.program.n + [fmpq(int(i == k)) for i in self.held]
        else:  # its multiplier grows
            push = [self.rows[k].get(j, ZERO) for j in range(self.program.n)] + [ZERO] * len(self.held)
        dx, dy = self._solved(K, push)

        def rate(i: int) -> fmpq:
            return dy[i] if i in dy else self.rows[i].get(CONSTANT, ZERO) - value(self.rows[i], dx)

        if rate(k) > 0:
            return [k]
        return next(([k, i] for i in self.order if rate(i) < 0), [])
