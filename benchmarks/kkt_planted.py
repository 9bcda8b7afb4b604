"""Problems built round a known optimum, disguised, and answers measured without `kkt`.

A problem is made in coordinates u where every number is near 1: minimise u'Pu / 2 + q'u with b + A u in a
product of cones. The solver and `kkt` see it in x = origin + units * u, with rows and objective rescaled.
"""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from scipy.optimize import minimize_scalar

FAMILIES = {
    "LP": (),
    "QP": (),
    "SOCP": ("soc", "soc"),
    "SDP": ("psd",),
    "exponential": ("exp", "exp", "soc"),
    "power": ("pow", "pow"),
}
SOLVERS = {
    "LP": ("CLARABEL", "ECOS", "SCS", "OSQP", "HIGHS"),
    "QP": ("CLARABEL", "ECOS", "SCS", "OSQP", "HIGHS"),
    "SOCP": ("CLARABEL", "ECOS", "SCS"),
    "SDP": ("CLARABEL", "SCS"),
    "exponential": ("CLARABEL", "ECOS", "SCS"),
    "power": ("CLARABEL", "SCS"),
}
POWER = 0.3


def complementary(kind, rng, n):
    """A point s of the cone and a point y of its dual, with <s, y> = 0."""
    size = rng.uniform(0.5, 2, 2)
    if kind == "zero":
        return np.zeros(n // 4 + 1), rng.normal(size=n // 4 + 1)
    if kind == "nonneg":  # loose, binding, or binding with no multiplier
        state = rng.choice(3, 2 * n, p=[0.45, 0.45, 0.1])
        return rng.uniform(0.5, 2, 2 * n) * (state == 0), rng.uniform(0.5, 2, 2 * n) * (state == 1)
    if kind == "soc":
        v = rng.normal(size=3)
        v /= np.linalg.norm(v)
        return size[0] * np.r_[1, v], size[1] * np.r_[1, -v]
    if kind == "psd":
        U, V = np.split(np.linalg.qr(rng.normal(size=(4, 4)))[0], [rng.integers(1, 4)], axis=1)
        return size[0] * (U @ U.T).ravel(), size[1] * (V @ V.T).ravel()
    r = rng.uniform(-1, 1)
    if kind == "exp":
        return size[0] * np.array([r, 1, np.exp(r)]), size[1] * np.array([-1, r - 1, np.exp(-r)])
    z = np.exp(r * POWER)
    return size[0] * np.array([np.exp(r), 1, z]), size[1] * np.array(
        [POWER * z / np.exp(r), (1 - POWER) * z, -1]
    )


def outside(kind, s, dual=False):
    """About the distance from s to the cone, or to its dual."""
    if kind == "zero":
        return 0.0 if dual else np.abs(s).max()
    if kind == "nonneg":
        return max(-s.min(), 0)
    if kind == "soc":
        return max(np.linalg.norm(s[1:]) - s[0], 0)
    if kind == "psd":
        return max(-np.linalg.eigvalsh(s.reshape(4, 4) + s.reshape(4, 4).T)[0] / 2, 0)
    if kind == "pow":
        x, y = s[:2] / ([POWER, 1 - POWER] if dual else 1)
        return max(-x, -y, abs(s[2]) - max(x, 0) ** POWER * max(y, 0) ** (1 - POWER), 0)
    s = np.array([s[0] - s[1], -s[0], s[2]]) if dual else s

    def margin(r):
        normal = np.array([-1, r - 1, np.exp(-r)])
        return normal @ s / np.linalg.norm(normal)

    return max(-minimize_scalar(margin, bounds=(-20, 20)).fun, -s[1], -s[2], 0)


def constraint(kind, rows):
    match kind:
        case "zero":
            return -rows == 0
        case "nonneg":
            return rows >= 0
        case "soc":
            return cp.SOC(rows[0], rows[1:])
        case "psd":
            return cp.reshape(rows, (4, 4), order="F") >> 0
        case "exp":
            return cp.ExpCone(*rows)
    return cp.PowCone3D(*rows, POWER)


@dataclass
class Cone:
    kind: str
    A: np.ndarray
    s: np.ndarray
    y: np.ndarray
    scale: np.ndarray  # of each row


class Planted:
    """The optimum is at u = 0, with the value 0 and the multipliers `y` of each cone."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.family = list(FAMILIES)[seed % 8 % len(FAMILIES)]
        self.n = n = int(rng.choice([2, 3, 5, 10, 25]))
        kinds = ["nonneg", *FAMILIES[self.family], *["zero"] * int(rng.random() < 0.6)]
        decades = rng.choice([0, 2, 5])
        self.cones = [self._cone(kind, rng, decades) for kind in kinds]
        self.q = sum(cone.A.T @ cone.y for cone in self.cones)
        rank = rng.integers(1, n + 1) if self.family == "QP" else 0
        self.F = rng.normal(size=(rank, n)) / np.sqrt(n)
        self.gain = 10 ** rng.uniform(-decades, decades)
        self.units = 10 ** rng.uniform(-0.5, 0.5, n)
        self.origin = rng.choice([1, 1, 1e3, 1e6, 1e9]) * rng.normal(size=n)
        self.x = cp.Variable(n, name="x")
        u = cp.multiply(1 / self.units, self.x - self.origin)
        cost = self.q @ u + (cp.sum_squares(self.F @ u) / 2 if rank else 0) + rng.choice([0, 1e6])
        objective = cp.Minimize(self.gain * cost) if rng.random() < 0.5 else cp.Maximize(-self.gain * cost)
        rows = [constraint(c.kind, cp.multiply(c.scale, c.s + c.A @ u)) for c in self.cones]
        self.problem = cp.Problem(objective, rows)

    def _cone(self, kind, rng, decades):
        s, y = complementary(kind, rng, self.n)
        A = rng.normal(size=(s.size, self.n)) / np.sqrt(self.n)
        if kind == "psd":
            A = (A + A.reshape(4, 4, -1).swapaxes(0, 1).reshape(16, -1)) / 2
        scale = 10 ** rng.uniform(-decades, decades, s.size if kind in ("zero", "nonneg") else 1)
        return Cone(kind, A, s, y, scale)

    def put(self, u, multipliers):
        """Leave this answer in the problem, as a solver would."""
        self.x.value = self.origin + self.units * u
        for cone, row, y in zip(self.cones, self.problem.constraints, multipliers, strict=True):
            ends = np.cumsum([variable.size for variable in row.dual_variables])[:-1]
            for variable, part in zip(
                row.dual_variables, np.split(y * self.gain / cone.scale, ends), strict=True
            ):
                variable.save_value(part.reshape(variable.shape, order="F"))

    def errors(self):
        """Of the answer in the problem: its violation, its objective's excess, and its worst KKT residual."""
        u = (self.x.value - self.origin) / self.units
        gradient = self.q + self.F.T @ self.F @ u
        violation = residual = 0.0
        for cone, row in zip(self.cones, self.problem.constraints, strict=True):
            y = (
                np.concatenate([np.ravel(v.value, order="F") for v in row.dual_variables])
                * cone.scale
                / self.gain
            )
            s = cone.s + cone.A @ u
            violation = max(violation, outside(cone.kind, s))
            residual = max(residual, outside(cone.kind, y, dual=True), abs(s @ y))
            gradient = gradient - cone.A.T @ y
        excess = self.q @ u + np.sum((self.F @ u) ** 2) / 2
        scale = np.linalg.norm(self.q) + np.sum(self.F**2) or 1.0
        return violation, excess / scale, max(violation, residual / scale, np.abs(gradient).max() / scale)
