"""The KKT conditions that an answer's own numbers break, each written out with those numbers.

Nothing that the answer leaves out is filled in: a condition is named only if no such value would mend it. Nor
is one named that a change of `half` in each number could mend.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from dualforms._core.description import listed, more
from dualforms._core.inputs import dense
from dualforms._core.types import Array, Rows
from dualforms.losses import Loss
from dualforms.losses.bisection import FAR, crossing
from dualforms.losses.piecewise import scale_bounds
from dualforms.post.certificate import Finding
from dualforms.problem import Problem
from dualforms.problem.feasible import dual_bounds
from dualforms.verifying.answer import Answer

Intervals = tuple[Array, Array]
# Causes that no feasible point has, as against no optimal one.
CONSTRAINTS = ("bound", "equality", "nu-bound", "offset", "margin", "negative")
_DIGITS = 6
_MOST_LISTED = 3
_MOST_MULTIPLIERS = 12
# Every number is allowed this share of its size, for the arithmetic here.
_ROUNDING = 1e-9


def number(x: float, digits: int = _DIGITS) -> str:
    """What is zero but for rounding is shown as 0."""
    return f"{round(float(x), 2 * digits):z.{digits}g}"


def suiting(loss: Loss, y: Array, costs: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
    """The interval of f_i that suit some b_i from `lower` to `upper`."""

    def wanted(f: Array) -> Array:
        return scale_bounds(-loss.slope(y, f), costs)

    far = np.full(len(y), FAR)
    low = crossing(lambda f: wanted(f) <= upper, -far, far)[1]
    high = crossing(lambda f: wanted(f) < lower, -far, far)[0]
    return np.where(low < -FAR / 2, -np.inf, low), np.where(high > FAR / 2, np.inf, high)


def without_offset(problem: Problem, answer: Answer, X: Rows, half: float = 0.0) -> tuple[Array, Array]:
    """The answer's w.phi(x), or for a ball -|phi(x) - centre|^2, and how far its rounding can move that."""
    kernel = problem.kernel
    if answer.w is not None:
        basis = dense(kernel.features(X))
        weights = answer.w
        inner = np.eye(len(weights)) if problem.ball else None
    else:
        basis = dense(kernel.matrix(X, problem.X))
        weights = problem.signs * answer.alpha if answer.coef is None else answer.coef
        inner = dense(kernel.matrix(problem.X, problem.X)) if problem.ball else None
    moves = half + _ROUNDING * np.abs(weights)
    g = basis @ weights
    if inner is None:
        return g, np.abs(basis) @ moves
    pulled = inner @ weights
    error = 2 * np.abs(basis - pulled) @ moves + moves @ np.abs(inner) @ moves
    own = kernel.diagonal(X)
    return 2 * g - own - weights @ pulled, error + _ROUNDING * own


@dataclass(frozen=True, eq=False)
class Worked:
    """An answer, each of whose numbers stands for any within `half` of it."""

    problem: Problem
    answer: Answer
    half: float

    def faults(self) -> list[Finding]:
        """The constraints or, if they hold, the other conditions."""
        with np.errstate(all="ignore"):
            if found := [*self._signs(), *self._bounds(), *self._sums()]:
                return found
            return [*self._stationarity(), *self._rows()]

    @cached_property
    def _b(self) -> Intervals:
        """The interval of each b that the answer allows. It is empty where a bound is broken."""
        lower, upper = dual_bounds(self.problem)
        if self.answer.alpha is None:
            return np.maximum(lower, -FAR), np.minimum(upper, FAR)
        b = self.problem.signs * self.answer.alpha
        room = self.half + _ROUNDING * np.abs(b).max()
        return np.maximum(b - room, lower), np.minimum(b + room, upper)

    def _signs(self) -> Iterator[Finding]:
        answer = self.answer
        width = self.problem.offsets.width
        if answer.w0 is not None and not self.problem.offset and abs(answer.w0) > self.half:
            yield Finding("offset", f"w0 is {number(answer.w0)}, but the problem has no offset.", answer.w0)
        for name, value in ((width and width.name, answer.width), ("radius", answer.radius)):
            if value is not None and value < -self.half:
                yield Finding("negative", f"{name} is {number(value)}, and must not be negative.", value)

    def _bounds(self) -> Iterator[Finding]:
        if (alpha := self.answer.alpha) is None:
            return
        ends = np.sort(self.problem.signs * np.array(dual_bounds(self.problem)), axis=0)

        def fault(i: int) -> Finding:
            side, end = ("least", ends[0, i]) if alpha[i] < ends[0, i] else ("most", ends[1, i])
            evidence = f"row {i}: alpha must be at {side} {self._named(i, end)}, not {number(alpha[i])}."
            return Finding("bound", evidence, float(alpha[i]))

        yield from shortened([*map(fault, np.flatnonzero(self._b[0] > self._b[1]).tolist())])

    def _named(self, i: int, alpha: float) -> str:
        """A multiplier's value, by name if it is the bound C."""
        problem = self.problem
        if not alpha or problem.loss.smooth or abs(alpha) != problem.costs[i]:
            return number(alpha)
        names = {"nu_svm": "1/n", "one_class": "1/(nu n)"}
        name = names.get(problem.method or "", "C" if problem.uses_C else "1/lam")
        weighted = "" if problem.sample_weight[i] == 1 else " times its weight"
        return f"{'-' if alpha < 0 else ''}{name}{weighted} = {number(alpha)}"

    def _sums(self) -> Iterator[Finding]:
        problem = self.problem
        if (alpha := self.answer.alpha) is None or not problem.offset:
            return
        offsets = problem.offsets
        lower, upper = np.sort(self._b, axis=0)
        if not lower.sum() <= offsets.total <= upper.sum():
            total = float(problem.signs @ alpha)
            terms = "y_i alpha_i" if problem.loss.classifier else "alpha_i"
            evidence = f"The sum of {terms} must be {offsets.total:g}, not {number(total)}."
            yield Finding("equality", evidence, total)
        if offsets.width is not None:
            nearest = np.clip(0, lower, upper) if offsets.width.sign > 0 else np.maximum(-lower, upper)
            if offsets.spare(nearest) < 0:
                total = float(np.abs(alpha).sum())
                sums = f"the sum is {number(total)}, and the bound is {number(offsets.budget)}"
                yield Finding("nu-bound", f"{offsets.width.constraint} is broken: {sums}.", total)

    def _stationarity(self) -> Iterator[Finding]:
        if (alpha := self.answer.alpha) is not None:
            b = self.problem.signs * alpha
            yield from shortened([*self._unbalanced(self._b, (b, b), "These multipliers give")])

    def _unbalanced(self, allowed: Intervals, shown: Intervals, lead: str) -> Iterator[Finding]:
        """The weights that no `allowed` b gives. `shown` is b with no allowance for rounding."""
        problem = self.problem
        if (w := self.answer.w) is None or not problem.penalty.kernelised:
            return
        features = dense(problem.kernel.features(problem.X))

        def sums(b: Intervals) -> Array:
            return np.asarray(np.sort(np.array(b)[:, :, None] * features, axis=0).sum(axis=1))

        least, most = sums(allowed)
        room = self.half + _ROUNDING * np.abs(w).max()
        formula = f"sum {'y_i ' * problem.loss.classifier}alpha_i phi(x_i)"
        for j in np.flatnonzero((w + room < least) | (w - room > most)).tolist():
            gives = between(*sums(shown)[:, j])
            evidence = f"{lead} a w = {formula} whose w[{j}] is {gives}, not {number(w[j])}."
            yield Finding("stationarity", evidence, float(w[j]))

    def _rows(self) -> Iterator[Finding]:
        problem = self.problem
        answer = self.answer
        has_model = answer.primal or (answer.alpha is not None and problem.penalty.kernelised)
        if not has_model or (problem.offsets.width and answer.width is None):
            return
        g, error = without_offset(problem, answer, problem.X, self.half)
        if answer.width is not None:
            error = error + self.half
        if (offset := self._offset) is None:
            yield from self._no_offset_suits(g, error)
            return
        f = g + offset
        error = error + _ROUNDING * (abs(offset) + problem.unit)
        if problem.offset:
            error = error + self.half * (2 * math.sqrt(offset) + self.half if problem.ball else 1)
        low, high = suiting(self._loss, self._y, problem.costs, *self._b)
        apart = np.maximum(low - f, f - high) - error
        worst = np.argsort(-apart, kind="stable")[: np.count_nonzero(apart > 0)]
        yield from shortened([self._row(i, f) for i in worst.tolist()])
        if answer.alpha is None and not len(worst):
            shown = self._wanted(f)
            alphas = np.sort(problem.signs * np.array(shown), axis=0).T
            forced = listed([between(*ends) for ends in alphas], _MOST_MULTIPLIERS)
            lead = f"The rows' f call for alpha = ({forced}). That gives"
            yield from islice(self._unbalanced(self._wanted(f, error), shown, lead), 1)

    @property
    def _loss(self) -> Loss:
        return self.problem.placed(self.answer.width or 0.0, 1.0).loss

    @property
    def _y(self) -> Array:
        return np.zeros(self.problem.n) if self.problem.loss.novelty else self.problem.y

    def _wanted(self, f: Array, error: Array | float = 0.0) -> Intervals:
        """The b that suit a value within `error` of f."""
        reach = error + _ROUNDING * (np.abs(f) + self.problem.unit) * (not self._loss.smooth)
        ends = (scale_bounds(-self._loss.slope(self._y, f + r), self.problem.costs) for r in (reach, -reach))
        lower, upper = (np.clip(end, -FAR, FAR) for end in ends)
        return lower, upper

    @property
    def _offset(self) -> float | None:
        if self.problem.ball:
            return None if self.answer.radius is None else self.answer.radius**2
        return self.answer.w0 if self.problem.offset else 0.0

    def _row(self, i: int, f: Array) -> Finding:
        least, most = sorted(float(self.problem.signs[i] * end[i]) for end in self._wanted(f))
        lead = f"row {i}: {self._position(i, f[i])}"
        if self.answer.alpha is None or (self.problem.slackless and least * most > 0):
            return Finding("margin", f"{lead}, which C = inf does not allow.", float(f[i]))
        wanted = self._named(i, least) if least == most else between(least, most)
        evidence = f"{lead}, so alpha must be {wanted}, not {number(self.answer.alpha[i])}."
        return Finding("slackness", evidence, float(f[i]))

    def _position(self, i: int, f: float) -> str:
        """Where a row lies, against the kink of the loss if it has one."""
        problem = self.problem
        offset = self._offset or 0.0
        if problem.ball:
            return _compared("|phi(x) - centre|^2", offset - f, offset, "R^2 = ")
        if problem.loss.novelty:
            return _compared("w.phi(x)", f - offset, -offset, "rho = ")
        box = self._loss.box(problem.y)
        y = problem.y[i]
        if problem.loss.classifier and box is not None:
            return _compared("y f", y * f, y * box.target[i], "rho = " if problem.nu else "")
        if problem.loss.classifier:
            return f"y f = {number(y * f)}"
        if box is None or not box.epsilon:
            return f"y - f = {number(y - f)}"
        if y < f:
            return _compared("y - f", y - f, -box.epsilon, "-epsilon = ")
        return _compared("y - f", y - f, box.epsilon, "epsilon = ")

    def _no_offset_suits(self, g: Array, error: Array) -> Iterator[Finding]:
        problem = self.problem
        low, high = (end - g for end in suiting(self._loss, self._y, problem.costs, *self._b))
        error = error + _ROUNDING * problem.unit
        i = int(np.argmax(low - error))
        j = int(np.argmin(high + error))
        if low[i] - error[i] <= high[j] + error[j]:
            return
        name = "R^2" if problem.ball else "rho" if problem.loss.novelty else "w0"

        def need(k: int) -> str:
            ends = (-high[k], -low[k]) if name == "rho" else (low[k], high[k])
            alpha = "" if self.answer.alpha is None else f", with alpha = {number(self.answer.alpha[k])},"
            return f"row {k}{alpha} needs it to be {between(*ends)}"

        evidence = f"No {name} suits both of two rows: {need(min(i, j))}, and {need(max(i, j))}."
        yield Finding("margin" if self.answer.alpha is None else "slackness", evidence)


def between(least: float, most: float, digits: int = _DIGITS) -> str:
    """Ends beyond the reach of a loss are open."""
    low, high = (number(end, digits) for end in (least, most))
    if least < -math.sqrt(FAR):
        return f"at most {high}"
    if most > math.sqrt(FAR):
        return f"at least {low}"
    return low if low == high else f"from {low} to {high}"


def _compared(name: str, value: float, kink: float, kink_name: str) -> str:
    sign = "=" if number(value) == number(kink) else "<" if value < kink else ">"
    return f"{name} = {number(value)} {sign} {kink_name}{number(kink)}"


def shortened(findings: list[Finding]) -> list[Finding]:
    """The first few, the last of which tells of the rest."""
    shown = findings[:_MOST_LISTED]
    if rest := more(len(findings), len(shown), "more like it."):
        shown[-1] = Finding(shown[-1].cause, f"{shown[-1].evidence} {rest}", shown[-1].value)
    return shown
