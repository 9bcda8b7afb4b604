"""Blocks of rows that must lie in a cone, and how far they and their multipliers are from doing so."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from dualforms._core.types import EPS, Array, Indices

# Tangents to the exponential cone are tried at these x / y, and to a power cone this far from its faces.
_RATIOS = (-30.0, -10.0, -3.0, 0.0, 3.0, 10.0, 30.0, 1e3)
_DEPTHS = (1e-30, 1e-12, 1e-6, 1e-3, 1.0)
# A step into a cone starts at rounding's size and is doubled at most this often.
_DOUBLINGS = 64


@dataclass(frozen=True, eq=False)
class Block:
    """Like cones, one to each row of `rows`. The Lagrangian subtracts <multiplier, rows' values>.

    `kind` is a `Relation`'s, but "<=" rows hold -g and "pow" stands for both power cones. `role` is
    "problem", "attribute" or "domain" for a constraint, and "tangent" or "epigraph" for rows of `atom`.
    """

    name: str
    kind: str
    role: str
    rows: Indices
    powers: Any = None
    atom: int | None = None

    @property
    def is_cone(self) -> bool:
        return self.kind not in ("<=", "==")

    @property
    def centre(self) -> Array:
        """A point inside both the cone and its dual."""
        size = self.rows.shape[1]
        match self.kind:
            case "psd":
                return np.eye(math.isqrt(size)).ravel()
            case "exp":
                return np.array([-1.0, 1.0, 1.0])
            case "pow":
                return np.append(np.ones(size - 1), 0)
        return np.eye(1, size).ravel()

    def normals(self, s: Array) -> Array:
        """For each cone, the member of its dual that s is least within: <normal, s> < 0 if s is outside."""
        match self.kind:
            case "<=":
                return np.ones_like(s)
            case "==":
                return np.where(s > 0, -1.0, 1.0)
            case "soc":
                size = np.linalg.norm(s[:, 1:], axis=1, keepdims=True)
                return np.column_stack([np.ones(len(s)), -s[:, 1:] / np.where(size > 0, size, 1)])
            case "psd":
                least = np.linalg.eigh(s.reshape(math.isqrt(s.size), -1))[1][:, 0]
                return np.outer(least, least).reshape(1, -1)
        tried = np.array(_exp_normals(s) if self.kind == "exp" else _power_normals(s, self.powers))
        tried /= np.abs(tried).max(axis=2, keepdims=True)
        margins = np.nan_to_num((tried * s).sum(axis=2), nan=np.inf)
        return np.asarray(tried[margins.argmin(axis=0), np.arange(len(s))])

    def entered(self, s: Array, dual: bool = False) -> Array:
        """A point of the cone, or of its dual, near s. It is s if that is one."""
        if self.kind == "==":
            return s if dual else np.zeros_like(s)
        if self.kind == "<=":
            return np.maximum(s, 0)
        outside = self._outside(s, dual)
        step = np.where(outside > 0, outside + EPS * np.abs(s).max(axis=1), 0)
        for _ in range(_DOUBLINGS if step.any() else 0):
            short = self._outside(s + np.outer(step, self.centre), dual) > 0
            if not short.any():
                break
            step[short] *= 2
        return np.asarray(s + np.outer(step, self.centre))

    def _outside(self, s: Array, dual: bool) -> Array:
        if dual and self.kind == "exp":
            s = np.column_stack([s[:, 0] - s[:, 1], -s[:, 0], s[:, 2]])
        if dual and self.kind == "pow":
            s = np.column_stack([s[:, :-1] / self.powers, s[:, -1]])
        return np.asarray(-(self.normals(s) * s).sum(axis=1))


def _exp_normals(s: Array) -> list[Array]:
    x, y, z = s.T
    found = [np.tile(face, (len(s), 1)) for face in np.eye(3)[1:]]
    for ratio in (x / y, np.log(z / y), *(np.full(len(s), ratio) for ratio in _RATIOS)):
        lean = np.exp(np.minimum(ratio, 0))  # the tangent (-e^r, (r - 1) e^r, 1), scaled not to overflow
        found.append(np.column_stack([-lean, (ratio - 1) * lean, np.exp(-np.maximum(ratio, 0))]))
    return found


def _power_normals(s: Array, powers: Array) -> list[Array]:
    lowest = np.eye(s.shape[1])[s[:, :-1].argmin(axis=1)]
    found = [lowest]
    for depth in _DEPTHS:
        W = np.maximum(s[:, :-1], depth * np.abs(s).max(axis=1, keepdims=True))
        mean = np.prod(W**powers, axis=1, keepdims=True)
        found.append(np.column_stack([powers * mean / W, np.where(s[:, -1] < 0, 1.0, -1.0)]))
    return found
