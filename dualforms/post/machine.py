"""What is needed to predict, from one solved problem or from several, which then share the kernel's work."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from dualforms._core.columns import narrowed, scattered
from dualforms._core.inputs import dense, frozen, is_sparse, squared_norms
from dualforms._core.types import Array, Indices, Rows
from dualforms.errors import InputError
from dualforms.gram import FeatureGram, KernelGram
from dualforms.kernels import Kernel, Precomputed
from dualforms.kernels.base import require_finite, require_width, width
from dualforms.post import pairwise
from dualforms.post.features import require_order
from dualforms.problem import Problem

# Features and the values of pairs can far outgrow X, so only this many are held at a time.
BLOCK_VALUES = 2**21
# Centring copies the rows, so a block of features has at most this many.
BLOCK_ROWS = 8192
# An outlier, and an inlier.
NOVELTY_CLASSES = frozen(np.array([-1, 1]))


class Explicit(NamedTuple):
    """f(x) = weights (phi(x) - centre) + intercept, which keeps digits that the expansion would lose.

    Of very wide sparse features, only the `columns` that had entries in training have a place here.
    """

    weights: Array
    centre: Array
    intercept: Array
    columns: Indices | None = None

    def on(self, columns: Indices | None, size: int) -> Explicit:
        """The same f on more columns, or on all `size` of them."""
        if self.columns is None:
            return self
        places = self.columns if columns is None else np.searchsorted(columns, self.columns)
        size = size if columns is None else len(columns)
        return Explicit(scattered(self.weights, places, size), np.zeros(size), self.intercept, columns)


class Part(NamedTuple):
    """One solved problem: f(x) = w0 + sum coef_i K(x, X[support_i])."""

    support: Indices
    coef: Array
    w0: float
    explicit: Explicit | None
    boundary: float = 0.0  # as in a Machine

    def over(self, divisor: float) -> Part:
        """The part whose f is this one's, divided by a positive number."""
        explicit = self.explicit and self.explicit._replace(
            weights=self.explicit.weights / divisor, intercept=self.explicit.intercept / divisor
        )
        return Part(self.support, self.coef / divisor, self.w0 / divisor, explicit, self.boundary / divisor)


@dataclass(frozen=True, eq=False)
class Machine:
    """`coef` and `intercept` are laid out as scikit-learn's `dual_coef_` and `intercept_`. By `scheme`:

    single   one real target
    targets  one row of `coef` for each real target
    binary   one row, with f > 0 for classes[1]
    ovr      one row for each class against the rest
    ovo      one f for each pair i < j, positive for class i. The vectors are grouped by class, `n_support`
             of each. That pair's coefficients are in row j - 1 for class i, and in row i for class j.
    """

    kernel: Kernel
    scheme: str
    classes: Array | None
    n_inputs: int | None  # None for sequences
    support: Indices
    vectors: Rows  # as `kernel.anchors` gives them
    coef: Array
    intercept: Array
    n_support: Array | None = None
    explicit: Explicit | None = None
    logistic: bool = False  # whether each f is a log odds
    platt: Array | None = None  # for each f, the slope and the offset that make it a log odds
    by_class: bool = False  # whether `decision_function` turns the pairs' values into one for each class
    break_ties: bool = False
    names: tuple[str, ...] | None = None  # of the columns in training, where nothing else checks their order
    novelty: bool = False  # whether the classes are outliers and inliers, and were not labels in training
    ball: bool = False  # whether the value is 2 f - K(x, x), which is R^2 less the squared distance to w
    boundary: float = 0.0  # a value this far below 0 is 0 to rounding, and that row is still an inlier

    @classmethod
    def at_point(cls, problem: Problem, w: Array, w0: float) -> Machine:
        """From a primal point in the Gram's coordinates. On explicit features it holds no vectors."""
        gram = problem.gram
        if isinstance(gram, FeatureGram):
            explicit = Explicit(w, gram.centre, np.array(w0), gram.columns)
            part = Part(np.arange(0), np.zeros(0), w0 - problem.shift(gram, w), explicit)
        else:
            assert isinstance(gram, KernelGram)
            coef = gram.expansion(w)
            support = np.flatnonzero(coef)
            part = Part(support, coef[support], w0 - gram.shift(w), None)
        classes = NOVELTY_CLASSES if problem.loss.novelty else problem.classes
        machine = cls.of(
            [part], problem.kernel, problem.X, "single" if classes is None else "binary", classes
        )
        machine = replace(machine, novelty=problem.loss.novelty)
        if problem.ball and isinstance(problem.kernel, Precomputed) and not np.ptp(problem.y):
            # New rows come without their K(x, x), and are taken to have that of every training row.
            return replace(machine, coef=2 * machine.coef, intercept=2 * (machine.intercept - problem.y[0]))
        return replace(
            machine, logistic=problem.loss.log_odds, names=problem.feature_names, ball=problem.ball
        )

    @classmethod
    def of(
        cls,
        parts: Sequence[Part],
        kernel: Kernel,
        X: Rows,
        scheme: str,
        classes: Array | None = None,
        codes: Indices | None = None,
    ) -> Machine:
        """Given each row's class number in `codes`, the vectors are grouped by class."""
        each = np.concatenate([part.support for part in parts])
        support = np.unique(each)
        n_support = None
        if classes is not None and codes is not None:
            support = support[np.argsort(codes[support], kind="stable")]
            n_support = np.bincount(codes[support], minlength=len(classes))
        place = np.zeros(X.shape[0], dtype=np.intp)
        place[support] = np.arange(len(support))
        if scheme == "ovo":
            assert classes is not None
            assert codes is not None
            coef = np.zeros((len(classes) - 1, len(support)))
            counts = [len(part.support) for part in parts]
            i, j = (np.repeat(side, counts) for side in pairwise.pairs(len(classes)))
            coef[np.where(codes[each] == i, j - 1, i), place[each]] = np.concatenate([p.coef for p in parts])
        else:
            coef = np.zeros((len(parts), len(support)))
            for row, part in zip(coef, parts, strict=True):
                row[place[part.support]] = part.coef
        fitted = support, kernel.anchors(X, support), coef, np.array([part.w0 for part in parts])
        explicit = _joined(parts, kernel, X)
        return cls(
            kernel, scheme, classes, width(X), *fitted, n_support, explicit, boundary=parts[0].boundary
        )

    @property
    def weights(self) -> Array | None:
        """One w a row, on every feature."""
        if self.explicit is None:
            return None
        return self.explicit.on(None, self.kernel.n_features(self.n_inputs or 0) or 0).weights

    def decision_function(self, X: Any) -> Array:
        if self.scheme == "ovo" and self.by_class:
            return self._reduced(X, pairwise.scores)
        return self._reduced(X, lambda f: f)

    def predict(self, X: Any) -> Array:
        if self.classes is None:
            return self.decision_function(X)
        if self.scheme == "binary":
            return np.asarray(self.classes[(self.decision_function(X) > -self.boundary).astype(int)])
        if self.scheme == "ovr":
            return np.asarray(self.classes[self.decision_function(X).argmax(axis=1)])
        tally = pairwise.scores if self.break_ties else pairwise.votes
        return np.asarray(self.classes[self._reduced(X, lambda f: tally(f).argmax(axis=1))])

    def predict_proba(self, X: Any) -> Array:
        if not self.logistic and self.platt is None:
            raise InputError(
                "This model gives no probabilities. Only the logistic loss and SVC(probability=True) do, "
                "so fit one of those, or use decision_function."
            )
        return self._reduced(X, self._probabilities)

    def _probabilities(self, f: Array) -> Array:
        from scipy.special import expit, log_expit, softmax

        odds = f if self.platt is None else f * self.platt[:, 0] + self.platt[:, 1]
        if self._one_value:
            return np.column_stack([expit(-odds), expit(odds)])
        if self.scheme == "ovr":
            return np.asarray(softmax(log_expit(odds), axis=1))  # the sigmoids over their sum, never 0 / 0
        return pairwise.coupled(expit(odds))

    @property
    def _one_value(self) -> bool:
        return self.scheme in ("single", "binary")

    def _reduced(self, X: Any, reduce: Callable[[Array], Array]) -> Array:
        """reduce(f), a block of rows at a time."""
        require_order(X, self.names)
        rows = self.kernel.rows(X, "X_new")
        require_width(rows, self.n_inputs, "X_new")
        if not self.explicit and self.scheme != "ovo":
            return reduce(self._expansion_values(rows))
        held = len(self.intercept)
        if self.explicit and len(self.explicit.centre) > (self.n_inputs or 0):  # more features than columns
            held = max(held, len(self.explicit.centre))
        step = max(1, BLOCK_VALUES // held)
        if not self.explicit:
            return np.concatenate([reduce(self._pair_values(block)) for _, block in _blocks(rows, step)])
        values = (self._feature_values(block, start) for start, block in _blocks(rows, min(step, BLOCK_ROWS)))
        return np.concatenate([reduce(f) for f in values])

    def _expansion_values(self, rows: Rows) -> Array:
        coef = self.coef[0] if self._one_value else self.coef.T
        f = self.kernel.pairs(rows, self.vectors).product(coef) + self.intercept
        if not self.ball:
            return np.asarray(f)
        if isinstance(self.kernel, Precomputed):
            raise InputError(
                "A row's distance from the centre needs its K(x, x), which X_new does not hold. "
                "Pass the kernel as a function, or normalise the matrix so that its diagonal is constant."
            )
        return np.asarray(2 * f - self.kernel.diagonal(rows))

    def _feature_values(self, rows: Rows, start: int) -> Array:
        assert self.explicit is not None
        weights, centre, intercept, columns = self.explicit
        weights = weights[0] if self._one_value else weights.T
        with np.errstate(over="ignore", invalid="ignore"):
            Phi = self.kernel.features(rows)
            held = narrowed(Phi, columns)
            f = held @ weights - centre @ weights if is_sparse(Phi) else (held - centre) @ weights
            f = f + intercept
            if self.ball:
                f = 2 * f - squared_norms(Phi - centre if centre.any() else Phi)
        require_finite(self.kernel, f, start + np.arange(len(f)))
        return np.asarray(f)

    def _pair_values(self, rows: Rows) -> Array:
        assert self.n_support is not None
        bound = self.kernel.pairs(rows, self.vectors)
        ends = np.cumsum(self.n_support)
        groups = [np.arange(end - size, end) for end, size in zip(ends, self.n_support, strict=True)]
        sums = np.stack([bound.product(np.ascontiguousarray(self.coef.T[g]), None, g).T for g in groups])
        i, j = pairwise.pairs(len(groups))
        return np.asarray((sums[i, j - 1] + sums[j, i]).T + self.intercept)


def _blocks(rows: Rows, step: int) -> Iterator[tuple[int, Rows]]:
    return ((start, rows[start : start + step]) for start in range(0, rows.shape[0], step))


def _joined(parts: Sequence[Part], kernel: Kernel, X: Rows) -> Explicit | None:
    """Every part on the same centred features, if any was solved on features."""
    given = [part.explicit for part in parts if part.explicit]
    if not given:
        return None
    used = [own.columns for own in given if own.columns is not None]
    columns = np.unique(np.concatenate(used)) if len(used) == len(parts) else None
    size = kernel.n_features(X.shape[1]) or 0
    each = [(part.explicit or _as_explicit(part, kernel, X)).on(columns, size) for part in parts]
    centre = functools.reduce(_nearer_zero, (own.centre for own in each))
    intercept = [own.intercept + own.weights @ (centre - own.centre) for own in each]
    return Explicit(np.array([own.weights for own in each]), centre, np.array(intercept), columns)


def _nearer_zero(one: Array, other: Array) -> Array:
    """A part that moves to this centre loses only what the last digits of its own features are worth."""
    return np.where(np.abs(other) < np.abs(one), other, one)


def _as_explicit(part: Part, kernel: Kernel, X: Rows) -> Explicit:
    weights = dense(kernel.features(X[part.support]).T @ part.coef)
    return Explicit(weights, np.zeros(len(weights)), np.array(part.w0))
