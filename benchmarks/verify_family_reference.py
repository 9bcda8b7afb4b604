"""SVR, the nu machines and novelty detection for the verification study. Nothing here imports dualforms.

An answer is a dict of b, which is y alpha for nu-SVM and alpha otherwise, or else of coef; and of whichever
of w0, rho, epsilon and radius its method has. Each is judged by the textbook's primal, against Clarabel's.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import cvxpy as cp
import numpy as np

OFFSETS = {
    "svr": ("w0",),
    "nu_svr": ("w0", "epsilon"),
    "nu_svm": ("w0", "rho"),
    "one_class": ("rho",),
    "svdd": ("radius",),
}
ACCURATE = {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-12, "tol_feas": 1e-12}
# A fault is material past all of these: a share of the optimum, of the scale of f, or of a multiplier.
ABOVE, MOVED, BROKEN = 0.01, 0.05, 0.01
# An answer is sound if its f and its constraints are right to these shares.
NEAR, FEASIBLE = 1e-3, 1e-6


@dataclass(frozen=True)
class Family:
    method: str
    K: np.ndarray
    y: np.ndarray | None
    C: float = 1.0
    nu: float = 0.5
    epsilon: float = 0.1

    def but(self, **changes):
        return replace(self, **changes)

    @property
    def cap(self):
        """The greatest size of a multiplier, which is also the cost of a slack."""
        n = len(self.K)
        return {"nu_svm": 1 / n, "one_class": 1 / (self.nu * n)}.get(self.method, self.C)

    def primal(self, g, norm2, offsets, pos=lambda x: np.maximum(x, 0), total=np.sum):
        """The objective, for g = w.phi. `offsets` has R^2 as "square". It serves cvxpy too."""
        y, cap, o = self.y, self.cap, offsets
        if self.method == "svdd":
            return o["square"] + cap * total(pos(np.diag(self.K) - 2 * g + norm2 - o["square"]))
        if self.method == "one_class":
            return norm2 / 2 - o["rho"] + cap * total(pos(o["rho"] - g))
        f = g + o["w0"]
        if self.method == "nu_svm":
            return norm2 / 2 - self.nu * o["rho"] + cap * total(pos(o["rho"] - np.diag(y) @ f))
        epsilon = o.get("epsilon", self.epsilon)
        price = self.C * self.nu * len(y) * epsilon if self.method == "nu_svr" else 0
        return norm2 / 2 + price + cap * total(pos(y - f - epsilon) + pos(f - y - epsilon))

    def completed(self, answer):
        """g, |w|^2 and the offsets, with the best in place of any that the answer lacks."""
        c = answer.get("coef", answer.get("b"))
        g, norm2 = self.K @ c, c @ self.K @ c
        given = {name: answer.get(name) for name in OFFSETS[self.method]}
        if "radius" in given:
            given = {"square": None if given["radius"] is None else given["radius"] ** 2}
        nonneg = ("epsilon", "square", *(["rho"] if self.method == "nu_svm" else []))
        free = {name: cp.Variable(nonneg=name in nonneg) for name, value in given.items() if value is None}
        if free:
            cp.Problem(cp.Minimize(self.primal(g, norm2, given | free, cp.pos, cp.sum))).solve("HIGHS")
        return g, norm2, given | {name: float(variable.value) for name, variable in free.items()}

    def decision(self, g, norm2, offsets):
        if self.method == "svdd":
            return offsets["square"] - (np.diag(self.K) - 2 * g + norm2)
        return g - offsets["rho"] if self.method == "one_class" else g + offsets["w0"]

    def sums(self, b, total=np.sum, size=np.abs):
        """What must be zero, and what must not be positive."""
        if self.method in ("one_class", "svdd"):
            return total(b) - 1, 0 * total(b)
        if self.method == "nu_svm":
            return total(b), self.nu - self.y @ b
        spent = total(size(b)) - self.C * self.nu * len(self.K)
        return total(b), spent if self.method == "nu_svr" else 0 * total(b)

    def bounds(self):
        cap = np.full(len(self.K), self.cap)
        if self.method == "nu_svm":
            return np.minimum(self.y * cap, 0), np.maximum(self.y * cap, 0)
        return -cap if self.method.endswith("svr") else 0 * cap, cap

    @cached_property
    def optimum(self):
        """The optimal answer, from the dual."""
        values, vectors = np.linalg.eigh(self.K)
        kept = values > 1e-13 * values[-1]
        t = cp.Variable(len(self.K))
        b = min(self.cap, 1.0) * t
        norm2 = cp.sum_squares((vectors[:, kept] * np.sqrt(values[kept])).T @ b)
        if self.method.endswith("svr"):
            dual = self.y @ b - (self.method == "svr") * self.epsilon * cp.norm1(b) - norm2 / 2
        else:
            dual = np.diag(self.K) @ b - norm2 if self.method == "svdd" else -norm2 / 2
        (lower, upper), (zero, negative) = self.bounds(), self.sums(b, cp.sum, cp.abs)
        constraints = [b >= lower, b <= upper, zero == 0, negative <= 0]
        cp.Problem(cp.Maximize(dual / min(self.cap, 1.0)), constraints).solve("CLARABEL", **ACCURATE)
        found = np.clip(b.value, lower, upper)
        offsets = self.completed({"b": found})[2]
        if self.method == "svdd":
            offsets = {"radius": np.sqrt(offsets["square"])}
        return {"b": found, **offsets}

    @cached_property
    def value(self):
        return self.primal(*self.completed(self.optimum))

    @cached_property
    def degenerate(self):
        """Whether nu is so small that w = 0, where no error can be held against the model's own size."""
        b = self.optimum["b"]
        shortest = 1e-4 * np.abs(b).sum() ** 2 * np.median(np.diag(self.K))
        return self.method in ("nu_svm", "one_class") and b @ self.K @ b < shortest

    def errors(self, answer):
        """How far above the optimum, how far off in f, and how infeasible the answer is, all relatively."""
        given, best = self.completed(answer), self.completed(self.optimum)
        f = self.decision(*best)
        # The margin, the squared radius or the targets' spread; or else the spread of f, if that is less.
        own = self.y.std() if self.method.endswith("svr") else abs(best[2].get("rho", best[2].get("square")))
        widths = [abs(given[2][name] - best[2][name]) for name in best[2] if name != "w0"]
        moved = max(np.abs(self.decision(*given) - f).max(), *widths, 0)
        broken = 0.0
        if (b := answer.get("b")) is not None:
            zero, negative = self.sums(b)
            outside = np.abs(b - np.clip(b, *self.bounds())).max()
            broken = max(outside, abs(zero), negative) / (np.abs(b).max() or 1.0)
        above = (self.primal(*given) - self.value) / abs(self.value)
        return above, moved / max(own, f.std()), moved / min(own, f.std() or own), broken

    def is_material(self, answer):
        above, moved, _, broken = self.errors(answer)
        return broken > BROKEN or (not self.degenerate and above > ABOVE and moved > MOVED)

    def is_sound(self, answer):
        _, _, moved, broken = self.errors(answer)
        return not self.degenerate and moved < NEAR and broken < FEASIBLE
