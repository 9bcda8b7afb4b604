"""What counts as small. No scale here changes with the origin, a constant, or the units of a row.

Lengths are in the variables' own units, or less where the constraints show that a variable is smaller.
Forces are terms of the Lagrangian's gradient. The objective is measured by force times length.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from dualforms._core.types import Array, Matrix
from dualforms.convex.algebra.functions import ENTRYWISE, function
from dualforms.convex.restating import evaluation
from dualforms.convex.restating.affine import peaks, picking, scaled
from dualforms.convex.restating.atoms import EDGE, Atom
from dualforms.convex.restating.model import ROUNDING, Model

# The relative error that an ordinary solver may leave, and the one that a good solver may.
LOOSE = 1e-3
FINE = 1e-7
# An argument this near an edge or a kink, in steps of the variables, may take its slope from there.
NEAR = 0.03
# Multipliers that cancel each other can make a variable's force only this much more than the objective's.
_MOST_LEVERAGE = 1e3
# A variable that costs little borrows the typical force, up to this many times its own.
_MOST_BORROWED = 1e2
# Bounds are passed along the rows this often: from signs to capacities, and on to what those feed.
_PASSES = 3
# A range within this many roundings is a single value.
_FIXED = 1e3
# Below this mean value, terms such as exp have faded: solvers stop there when no minimum is attained.
_FADED = 1e-4


def lower_median(values: Array, default: float) -> float:
    return float(np.quantile(values, 0.5, method="lower")) if values.size else default


def ratio(error: Array | float, scale: Array | float) -> Array:
    return np.where(error == 0, 0.0, np.abs(error) / scale)


class Scales:
    """`length` has an entry for each place in the step, at most `unit` for a variable.

    `G` has the constraints' gradients, and `spans` bounds those of the atoms' arguments.
    """

    def __init__(self, model: Model, unit: float = 1.0) -> None:
        self.model = model
        self.unit = unit
        st = model.statement
        n = model.n
        self.curved = peaks(model.A, 1.0 * (np.arange(st.width) >= n)) > 0
        self.lower, self.upper, share = _implied_bounds(model, self.curved)
        self._bend = np.zeros(model.args.size)
        self._rate = np.zeros(model.args.size)
        self._steep = np.zeros(model.args.size)
        self.length = np.full(st.width, unit)
        self.length[:n] = room = np.minimum(np.abs(self.upper - self.lower), unit)
        if (room < unit).any():
            lower, upper, _ = _implied_bounds(model, self.curved, _FIXED)
            self.length[:n][np.minimum(np.abs(upper - lower), unit) >= 2 * room] = unit
        self.rough = {k for k, atom in enumerate(model.atoms) if self._measure(atom)}
        for block in model.blocks:  # the cones' own variables are of the size of their atom
            if block.role == "epigraph" and block.atom is not None and model.atoms[block.atom].epigraph:
                used = model.J[block.rows.ravel()].indices
                self.length[used[st.hidden[used]]] = self.length[model.atoms[block.atom].slot].max()
        total = self._through(st.chain(self._steep))
        self._by_cone = sparse.csr_array(picking(model.cone[: model.m], model.m).T)
        self.G = model.A @ total
        self.spans = abs(st.arguments) @ self._through(abs(st.chain(self._rate + np.abs(self._steep))))
        self._shorten_to_curvature()
        self.pull = np.abs(total.T @ model.cost)
        self.own = np.hypot(self.pull, self.atoms_force(np.abs(model.cost)))
        work = self.own * self.length[:n]
        counted = work > ROUNDING * work.max(initial=0)
        self.typical = lower_median(work[counted], 1.0)  # with no objective, its unit is 1
        # Variables that share a budget cannot all move by their length, so together they count as few.
        movable = np.minimum(share / self.length[:n], 1)[counted].sum()
        self.objective = self.typical * np.sqrt(max(movable, 1))
        self.steepest = max(float(np.linalg.norm(self.own)), self.objective)
        self._measure_terms()

    def _measure(self, atom: Atom) -> bool:
        """Sets its slopes and lengths. Returns whether it may have a kink or an edge at the point."""
        model = self.model
        st = model.statement
        args = model.args[atom.span]
        reach = peaks(st.arguments[atom.span], self.length)
        own = st.owner[atom.span] - atom.slot[0]
        op = atom.node.op

        def slope(at: Array) -> Array:  # a slope at the very edge says nothing of a real step
            found = atom.slope(atom.inside(at, LOOSE * reach))
            return np.where(np.isfinite(found) & (reach > 0), found, 0)

        self._steep[atom.span] = rate = slope(args)
        if atom.quadratic:  # its slope depends on the origin if it is multiplied out, so only its bend counts
            self._bend[atom.span] = 2 * np.abs(atom.hessian.diagonal())
            rate = np.abs(rate) + self._bend[atom.span] * reach
        else:
            if op in (*evaluation.SMOOTH, *evaluation.EDGED) and function(atom.node).kind == ENTRYWISE:
                least = np.minimum(np.abs(slope(args + reach)), np.abs(slope(args - reach)))
                least = np.where(
                    atom.inside(args - reach, 0 * reach) == args - reach, least, slope(args + reach)
                )
            else:
                least = np.full(args.size, np.sqrt(atom.slot.size / args.size))
            self._rate[atom.span] = rate = np.maximum(np.abs(rate), np.abs(least))
        rise = np.sqrt(np.bincount(own, (rate * reach) ** 2))
        self.length[atom.slot] = np.where((rise > 0) & np.isfinite(rise), rise, 1)
        if atom in st.copies:
            self.length[st.copies[atom]] = np.where(reach > 0, reach, 1)
        if op in evaluation.EDGED:
            return not np.allclose(atom.inside(args, NEAR * reach), args, rtol=EDGE**0.5, atol=0)
        if op == "norm" and 2 <= atom.node.data.p < np.inf:
            return bool((model.z[atom.slot] <= NEAR * rise).any())
        return op not in evaluation.SMOOTH

    def _through(self, chain: Matrix) -> Matrix:
        """How the whole step follows from the variables', by the chain rule."""
        total = term = sparse.eye_array(chain.shape[0], self.model.n, format="csr")
        while (term := chain @ term).nnz:
            total = total + term
        return total

    def _weights(self, weights: Array) -> Array:
        """The size of the weight on each argument's atom, given those that reach the atoms directly."""
        st = self.model.statement
        back = abs(st.chain(np.abs(self._steep) + self._rate + self._bend * peaks(self.spans) * self.unit)).T
        total = term = weights * (np.arange(st.width) >= st.n)
        while (term := back @ term * (np.arange(st.width) >= st.n)).any():
            total = total + term
        return np.asarray(total[st.owner])

    def atoms_force(self, weights: Array) -> Array:
        """What the atoms can add to each variable's gradient over one length."""
        if not self.model.atoms:
            return np.zeros(self.model.n)
        w = self._weights(weights)
        squares = self.spans.power(2).T
        bent = squares @ (w * self._bend) * self.length[: self.model.n]
        return np.asarray(bent + np.sqrt(squares @ (w * self._rate) ** 2))

    def _shorten_to_curvature(self) -> None:
        """Where squares balance a linear cost a tiny distance from the bounds, that distance is the length.

        So it is in an SVM's dual on large features.
        """
        model = self.model
        w = np.abs(model.cost[model.statement.owner])
        stiffness = self.spans.power(2).T @ (w * self._bend)
        bent = np.flatnonzero(stiffness)
        if model.cost[bent].any():
            off = np.minimum(np.abs(self.lower), np.abs(self.upper))[bent].max()
            balance = np.abs(model.cost[bent]).max() / lower_median(stiffness[bent], 1.0)
            self.length[bent] = np.minimum(self.length[bent], max(off, balance))

    def _measure_terms(self) -> None:
        """Sizes such as norms, and costs on bounded variables, have a floor that no origin changes.

        `height` is the objective above those floors, and `terms` the part of it that is sure to be finite.
        """
        model = self.model
        cost = model.cost[: model.n]
        costly = [atom for atom in model.atoms if model.cost[atom.slot].any()]
        sizes = [atom for atom in costly if atom.is_size]
        self.terms = float(sum(model.cost[atom.slot] @ model.z[atom.slot] for atom in sizes))
        floors = cost[cost != 0] @ np.where(cost > 0, self.lower, self.upper)[cost != 0]
        self.height = self.terms - float(floors) if sizes == costly else np.inf
        # Such terms only tend to zero, and their slopes fade with them.
        fading = sum(model.cost[atom.slot].sum() for atom in sizes if atom.fades)
        self.faded = bool(0 <= self.height < _FADED * fading)
        self.fit = 1.0  # the typical distance, in the variables, that is left in the sizes
        if cost.any():
            bent = any(atom.quadratic for atom in costly)
            self.terms = 0.0 if bent else float(np.linalg.norm(cost * self.length[: model.n]))
            return
        for atom in sizes:
            reach = peaks(self.spans[atom.span])
            self.fit = max(self.fit, lower_median(np.abs(model.args[atom.span] / reach)[reach > 0], 1.0))

    def is_fine(self, amount: float) -> bool:
        """Whether a good solver could lose this much of the objective, beside its largest forces."""
        return bool(self.faded or amount <= FINE * self.steepest)

    def gradients(self, y: Array) -> Matrix:
        """Each constraint's gradient under these weights on its rows. A cone's is at its first row."""
        weighted = scaled(self.G, y[: self.model.m])
        if not any(block.is_cone for block in self.model.constraints):
            return weighted
        return self._by_cone @ weighted

    def steepness(self, normals: Array, length: Array | float | None = None) -> Array:
        """The most that each constraint changes when one variable moves by its length."""
        model = self.model
        lengths = self.length if length is None else np.full(self.length.size, length)
        unknown = np.zeros(lengths.size)  # atoms with no formula for a slope
        for atom in model.atoms:
            unknown[atom.slot] = np.isnan(model.slope[atom.span]).any()
        blind = model.by_cone(np.abs(normals) * peaks(model.A, unknown * lengths))
        return np.maximum(peaks(self.gradients(normals), lengths[: model.n]), blind)

    def forces(self, y: Array) -> Array:
        """The size of the terms that should cancel in each variable's stationarity."""
        model = self.model
        length = self.length[: model.n]
        pulls = np.sqrt(self.gradients(y).power(2).sum(axis=0))
        pulls = np.hypot(pulls, self.atoms_force(abs(model.A).T @ np.abs(y[: model.m])))
        floor = np.where(self.own * length > ROUNDING * self.typical, _MOST_BORROWED * self.own, np.inf)
        floor = np.minimum(floor, self.typical / length)
        most = _MOST_LEVERAGE * max(self.own.max(initial=0), floor.max(initial=0))
        return np.asarray(np.maximum(np.hypot(self.own, np.minimum(pulls, most)), floor))

    def gradient_noise(self, y: Array) -> Array:
        """The rounding in each entry of cost - J'y: from its terms, and from the arguments of the squares."""
        model = self.model
        terms = np.abs(model.cost) + abs(model.J).T @ np.abs(y)
        return np.asarray(ROUNDING * terms + abs(model.statement.arguments).T @ self.slope_noise(y))

    def slope_noise(self, y: Array) -> Array:
        """The rounding in the weighted slope of each square's argument."""
        model = self.model
        noise = np.zeros(model.args.size)
        for atom in (atom for atom in model.atoms if atom.quadratic):
            noise[atom.span] = 2 * ROUNDING * abs(atom.hessian) @ model.arg_sizes[atom.span]
        weights = np.abs(model.cost) + abs(model.A).T @ np.abs(y[: model.m])
        return np.asarray(noise * weights[model.statement.owner])


def _implied_bounds(model: Model, curved: Array, roundings: float = 1) -> tuple[Array, Array, Array]:
    """The least and greatest step in each variable that the affine rows allow, one row at a time.

    The third array has each variable's range if all those in a row share its room equally.
    """
    linear = np.zeros(model.m, bool)
    equal = np.zeros(model.m, bool)
    for block in model.constraints:
        linear[block.rows] = not block.is_cone
        equal[block.rows] = block.kind == "=="
    rows = np.concatenate([np.flatnonzero(linear & ~curved), np.flatnonzero(equal & ~curved)])
    signs = np.where(np.arange(rows.size) < np.count_nonzero(linear & ~curved), 1.0, -1.0)
    A = scaled(model.J[rows], signs).tocoo()
    s = signs * model.s[rows] + roundings * model.noise[rows]
    lower = np.full(model.n, -np.inf)
    upper = np.full(model.n, np.inf)
    rising = A.data > 0
    for _ in range(_PASSES):
        most = A.data * np.where(rising, upper[A.col], lower[A.col])
        open_ended = np.isinf(most)
        most[open_ended] = 0
        usable = np.bincount(A.row, open_ended, rows.size)[A.row] == open_ended
        total = s + np.bincount(A.row, most + roundings * ROUNDING * np.abs(most), rows.size)
        bound = (most - total[A.row]) / A.data
        np.maximum.at(lower, A.col[usable & rising], bound[usable & rising])
        np.minimum.at(upper, A.col[usable & ~rising], bound[usable & ~rising])
        if (lower > upper).any():
            break
    share = np.full(model.n, np.inf)
    shared = usable & ~open_ended & (total[A.row] > 0)
    each = (total / np.bincount(A.row, minlength=rows.size))[A.row] / np.abs(A.data)
    np.minimum.at(share, A.col[shared], each[shared])
    return lower, upper, share
