"""Solvers and KKT residuals for the verification study. Nothing here imports dualforms."""

from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
from scipy.optimize import lsq_linear, minimize_scalar
from scipy.special import expit, xlogy

# The documented line between inexact and plainly broken.
MARGIN_LINE, SHARE_LINE, CONSTRAINT_LINE = 5e-3, 1e-3, 1e-3


@dataclass(frozen=True)
class Task:
    """Minimise |w|^2 / 2 + sum C_i loss(y_i, f_i). X holds the features, if the kernel is linear."""

    K: np.ndarray
    y: np.ndarray
    loss: str  # hinge, squared hinge, logistic, squared or tube
    C: float | np.ndarray
    offset: bool = True
    X: np.ndarray | None = None
    epsilon: float = 0.0

    def but(self, **changes):
        return replace(self, **changes)

    @property
    def unit(self):
        return self.y.std() if self.loss in ("squared", "tube") else 1.0

    def losses(self, f):
        y, short = self.y, np.maximum(1 - self.y * f, 0)
        return {
            "hinge": short,
            "squared hinge": short**2,
            "logistic": np.logaddexp(0, -y * f),
            "squared": (y - f) ** 2 / 2,
            "tube": np.maximum(np.abs(y - f) - self.epsilon, 0),
        }[self.loss]

    def bounds(self):
        """On b."""
        reach = self.C * np.full(len(self.y), np.inf if self.loss.startswith("squared") else 1.0)
        if self.loss in ("squared", "tube"):
            return -reach, reach
        return np.where(self.y > 0, 0, -reach), np.where(self.y > 0, reach, 0)

    def objective(self, norm2, f):
        return norm2 / 2 + np.sum(self.C * self.losses(f))

    def best_offset(self, g):
        reach = np.abs(g).max() + np.abs(self.y).max() + 10
        found = minimize_scalar(
            lambda w0: self.objective(0, g + w0), bounds=(-reach, reach), options={"xatol": 1e-10}
        )
        return found.x if self.offset else 0.0


def solve(task):
    """The optimal b and w0."""
    return _box_dual(task) if task.loss == "hinge" else _newton(task)


def _box_dual(task):
    values, vectors = np.linalg.eigh(task.K)
    kept = values > 1e-13 * values[-1]
    scale = min(np.max(task.C), 1.0)
    t, (lower, upper) = cp.Variable(len(task.y)), task.bounds()
    constraints = [t >= lower / scale, t <= upper / scale] + [cp.sum(t) == 0] * task.offset
    w = (vectors[:, kept] * np.sqrt(values[kept])).T @ t
    problem = cp.Problem(cp.Minimize(scale * cp.sum_squares(w) / 2 - task.y @ t), constraints)
    problem.solve("CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
    return np.clip(scale * t.value, lower, upper), float(constraints[-1].dual_value) if task.offset else 0.0


def _derivatives(task, f):
    """Minus the slope of the loss, and its curvature."""
    y = task.y
    if task.loss == "logistic":
        return y * expit(-y * f), expit(f) * expit(-f)
    if task.loss == "squared":
        return y - f, np.ones(len(y))
    return 2 * y * np.maximum(1 - y * f, 0), 2.0 * (y * f < 1)


def _newton(task):
    K, n = task.K, len(task.y)
    x = np.zeros(n + 1)

    def value(x):
        return task.objective(x[:n] @ K @ x[:n], K @ x[:n] + x[n])

    for _ in range(200):
        r, W = (task.C * v for v in _derivatives(task, K @ x[:n] + x[n]))
        last = np.r_[np.ones(n), 1e-12] if task.offset else np.r_[np.zeros(n), 1]
        J = np.vstack([np.column_stack([np.eye(n) + W[:, None] * K, W]), last])
        step, t, before = np.linalg.solve(J, np.r_[r - x[:n], -last @ x]), 1.0, value(x)
        while value(x + t * step) > before * (1 + 1e-11) and t > 1e-10:
            t /= 2
        x = x + t * step
        if t == 1 and abs(before - value(x)) <= 1e-11 * before:
            break
    return x[:n], x[n]


def point(task, b, w0, w):
    """|w|^2 and f."""
    g = task.K @ b if w is None else task.X @ w
    return b @ g if w is None else w @ w, g + (task.best_offset(g) if w0 is None else w0)


def excess(task, b=None, w0=None, w=None):
    """How far the objective is above the optimum, relatively, and how far f is from the optimal f."""
    given, best = point(task, b, w0, w), point(task, *solve(task), None)
    return task.objective(*given) / task.objective(*best) - 1, np.abs(given[1] - best[1]).max() / task.unit


def residual(task, b=None, w0=None, w=None):
    """The worst KKT residual as a multiple of its line."""
    norm2, f = point(task, b, w0, w)
    objective = task.objective(norm2, f)
    if b is None and task.loss == "hinge":
        return _stationarity(task, w, f) / objective / SHARE_LINE
    if b is None:
        return (1 - task.objective(*point(task, *solve(task), None)) / objective) / SHARE_LINE
    inside, largest = np.clip(b, *task.bounds()), np.abs(b).max() or 1.0
    broken = max(np.abs(b - inside).max(), abs(b.sum()) * task.offset) / largest / CONSTRAINT_LINE
    if task.loss in ("hinge", "tube"):
        rate = np.abs(b).mean() / task.unit
        moved = b + rate * (task.y - f)
        moved = np.sign(moved) * np.maximum(np.abs(moved) - rate * task.epsilon, 0)
        step = np.abs(np.clip(moved, *task.bounds()) - b).max() / np.abs(b).mean()
        return max(broken, step / MARGIN_LINE)
    t = inside / task.C
    p = np.clip(np.abs(t), 0, 1)
    terms = -xlogy(p, p) - xlogy(1 - p, 1 - p) if task.loss == "logistic" else t * task.y - t * t / 2
    return max(broken, np.sum(task.C * (task.losses(f) - terms) + inside * f) / objective / SHARE_LINE)


def _stationarity(task, w, f):
    """The least |w - X'b|^2 / 2 over the b that suit the margins."""
    (lower, upper), margins = task.bounds(), task.y * f
    near = np.abs(margins - 1) <= MARGIN_LINE
    fixed = np.where(~near & (margins < 1), lower + upper, 0.0)
    heavy = 1e4 * np.abs(task.X).max() * task.offset
    A = np.vstack([task.X.T, np.full(len(f), heavy)])
    rest = np.r_[w, 0] - A @ fixed
    if near.any():
        rest = lsq_linear(A[:, near], rest, (lower[near], upper[near]), "bvls", max_iter=10_000).fun
    return rest @ rest / 2
