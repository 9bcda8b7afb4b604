"""The one result type, whatever solved the problem."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dualforms._core.columns import MOST_FEATURES
from dualforms._core.description import (
    Description,
    Figures,
    Table,
    listed,
)
from dualforms._core.displayable import Displayable
from dualforms._core.inputs import frozen
from dualforms._core.proof import Proof
from dualforms._core.records import record
from dualforms._core.types import Array, Indices
from dualforms._core.verdict import Verdict
from dualforms.errors import InputError
from dualforms.kernels import Linear
from dualforms.losses import EpsilonInsensitive
from dualforms.post import support
from dualforms.post.bounds import Bounds
from dualforms.post.candidate import Candidate
from dualforms.post.certificate import Certificate
from dualforms.post.certify import Judgement, judge
from dualforms.post.features import feature_weights
from dualforms.post.local import pieces
from dualforms.post.machine import Machine
from dualforms.post.scales import TIED
from dualforms.post.support import chosen_signs, snapped
from dualforms.problem import Problem
from dualforms.problem.box import BoxDual
from dualforms.problem.offsets import MARGIN

if TYPE_CHECKING:
    from dualforms.exact import ExactSolution

_ROWS_LISTED = 12  # a notebook lists every row of a problem up to this size
_FEATURES_LISTED = 20
_WIDTHS = ("rho", "radius", "epsilon")
# The test for uniqueness is cubic in the rows on the margin, too slow to run unasked on more than this.
_MOST_TESTED_FOR_UNIQUENESS = 1500


@dataclass(frozen=True)
class Attempt:
    """One run of one solver. `status` is the solver's own word, which is not evidence."""

    solver: str
    form: str
    settings: str = "default"
    status: str = ""
    verdict: Verdict | None = None

    @property
    def notes(self) -> tuple[str, ...]:
        """What the solver said, if anything."""
        return (self.status,) if self.status else ()

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON data."""
        return record(self, "solver", "form", "settings", "status")

    def __str__(self) -> str:
        return f"{self.solver} on the {self.form}" + f" ({self.settings})" * (self.settings != "default")


class Iteration(NamedTuple):
    """A solver's own running values, in the primal's units. They are not certified."""

    seconds: float
    primal: float
    dual: float


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Displayable):
    """An answer and its certificate. `attempts` lists all that ran, and `route` is the one that gave this."""

    problem: Problem
    certificate: Certificate
    route: Attempt
    polished: bool
    _candidate: Candidate
    _judgement: Judgement
    _polish: Callable[[Solution], Solution]  # handed in, since this package imports no optimiser
    attempts: tuple[Attempt, ...] = ()
    history: tuple[Iteration, ...] = ()

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Release 0.1 kept only the bounds. Its point is measured again, and its certificate stays."""
        vars(self).update(state)
        if (old := vars(self).pop("_found", None)) is not None:
            if self.certificate.projected and not self.problem.gram.was_projected:
                raise InputError(
                    "This Solution was pickled by a release that projected its Gram matrix, which is now "
                    "solved as it is. Solve the problem again, or use dfm.save in that release."
                )
            point = Candidate(self._candidate.b, old.w, vars(old)["w0"])
            # The polish only gives `exact` a nearer start, so it can be done without.
            vars(self).update(_judgement=judge(self.problem, point, self.certificate.tol), _polish=copy.copy)
            vars(self).pop("_predictor", None)

    @property
    def verdict(self) -> Verdict:
        """The certificate's verdict."""
        return self.certificate.verdict

    @property
    def notes(self) -> tuple[str, ...]:
        """The certificate's notes."""
        return self.certificate.notes

    @property
    def _found(self) -> Bounds:
        return self._judgement.scales.found

    @property
    def _placed(self) -> Problem:
        """The problem with this answer's margin or tube in its loss."""
        return self._judgement.scales.problem

    @property
    def solver(self) -> str:
        return self.route.solver

    @property
    def alpha(self) -> Array:
        """The textbook multipliers, one for each input row."""
        return self.certificate.rows.alpha

    @property
    def w0(self) -> float:
        return self.certificate.w0

    @property
    def w0_interval(self) -> tuple[float, float]:
        """Every optimal offset. It is one point when a free support vector exists."""
        return self.certificate.w0_interval

    @property
    def objective(self) -> float:
        """The optimum in the primal's units, to within the certificate's gap."""
        return self.certificate.primal

    @cached_property
    def w(self) -> Array | None:
        """The weights on the kernel's explicit features, or None if it has none that fit in memory."""
        return feature_weights(self.problem, self._found.w)

    @cached_property
    def selected(self) -> Indices:
        """With l1 or the elastic net, the features whose weight is not zero, as indices into `w`."""
        if self.problem.penalty.kernelised:
            raise InputError(
                "Only the l1 penalty and the elastic net select features. Pass one, or see `support`."
            )
        w = self._found.w
        held = np.flatnonzero(w if self.polished else w * chosen_signs(self.problem, w, self._candidate.b))
        columns = self.problem.gram.columns
        return frozen(held if columns is None else columns[held])

    @property
    def selected_names(self) -> list[str]:
        """The names of the `selected` features. Columns without names are x0, x1 and so on."""
        problem = self.problem
        selected = self.selected
        if problem.feature_names is None and type(problem.kernel) is Linear:  # it may have 1e8 columns
            return [f"x{j}" for j in selected]
        columns = problem.feature_names or [f"x{j}" for j in range(problem.X.shape[1])]
        names = problem.kernel.feature_names(columns)
        return [names[j] for j in selected]

    @property
    def margin(self) -> float:
        """1 / |w|, or rho / |w|: the distance in feature space from the boundary to either margin."""
        rho = 1.0 if self.rho is None else self.rho
        return rho / self._found.norm if self._found.norm else math.inf

    @property
    def rho(self) -> float | None:
        """The margin that `nu_svm` or `one_class` found, in units of f. None for other methods."""
        if self.problem.offsets.width == MARGIN:
            return max(self._found.placement.width, 0.0)
        return -self.w0 + 0.0 if self.problem.loss.novelty and not self.problem.ball else None

    @property
    def radius(self) -> float | None:
        """The radius R of the ball that `svdd` found, whose centre is `w`. None for other methods."""
        return math.sqrt(max(2 * self._found.w0 + self._found.norm**2, 0.0)) if self.problem.ball else None

    @property
    def epsilon(self) -> float | None:
        """Half the tube's width: as given to `svr`, or as `nu_svr` found it. None for other methods."""
        loss = self._placed.loss
        return loss.epsilon if isinstance(loss, EpsilonInsensitive) else None

    @cached_property
    def slacks(self) -> Array | None:
        """Each row's xi, or xi + xi* for a tube, whose side is the sign of alpha. None for a curved loss."""
        rows = self.certificate.rows
        if rows.loss.smooth or rows.loss.box(rows.y) is None:
            return None
        return frozen(np.where(self.roles == support.Role.MARGIN, 0.0, rows.loss.value(rows.y, rows.f)) + 0.0)

    @property
    def nu_bracket(self) -> tuple[float, float] | None:
        """The shares of the rows' weight in margin errors and in support vectors. nu lies between them."""
        if self.problem.nu is None or self.slacks is None:
            return None
        s = self.problem.sample_weight
        return float(s[self.slacks > 0].sum() / s.sum()), float(s[self.support].sum() / s.sum())

    @cached_property
    def _settled(self) -> Array:
        """b with exact zeros, even if the answer was not polished."""
        dual = BoxDual.of(self._placed)
        b = self._candidate.b
        if self.polished:
            return b
        return pieces(self.problem, b, self._found.f).b if dual is None else snapped(dual, b, self._found.f)

    @cached_property
    def support(self) -> Indices:
        """The rows whose multiplier is not zero."""
        return frozen(np.flatnonzero(self._settled))

    @cached_property
    def roles(self) -> Array:
        """Each row's: "outside", "margin", "inside" or "misclassified". Novelty has "inlier", "outlier"."""
        return frozen(support.roles(self._placed, self._settled, self._found))

    @cached_property
    def alpha_unique(self) -> bool:
        """False when other multipliers are optimal too, to rounding."""
        return support.is_unique(self._placed, self._settled, self._found)

    @property
    def loo_bound(self) -> float | None:
        """For a certified SVM with w != 0, a bound on the leave-one-out error rate of the weighted rows."""
        problem = self.problem
        certificate = self.certificate
        applies = problem.loss.classifier and not problem.loss.smooth and BoxDual.of(problem) is not None
        applies = applies and problem.penalty.kernelised and problem.nu is None
        nonzero = np.ptp(self._found.f) > 1e-12 + 2 * self._found.error.max() or not problem.offset
        if not (applies and nonzero and certificate.verdict == Verdict.OPTIMAL) or certificate.projected:
            return None
        return len(self.support) / int(np.count_nonzero(problem.costs))

    @cached_property
    def _machine(self) -> Machine:
        machine = Machine.at_point(self.problem, self._found.w, self._found.w0)
        if not self.problem.loss.novelty:
            return machine
        rounding = float(self._found.uncertainty[self.support].max(initial=0))
        return replace(
            machine, boundary=self.problem.lam * (2 * rounding + TIED * self._judgement.scales.unit)
        )

    def decision_function(self, X_new: Any) -> Array:
        return self._machine.decision_function(X_new)

    def predict(self, X_new: Any) -> Array:
        """A classifier's labels as they were given; 1 for an inlier and -1 for an outlier; or else f."""
        return self._machine.predict(X_new)

    def predict_proba(self, X_new: Any) -> Array:
        """For the logistic loss: one column for each of `problem.classes`."""
        return self._machine.predict_proba(X_new)

    def exact(self) -> ExactSolution:
        """The optimum in fractions, proved exactly, for the SVM family or ridge on a rational kernel."""
        from dualforms.exact import exact_optimum

        if not self.problem.penalty.kernelised:
            raise InputError("Exact answers exist only for the l2 penalty. Use solution.certificate.")
        return exact_optimum(self.problem, lambda: (self if self.polished else self._polish(self))._settled)

    def prove(self) -> Proof:
        """Bound the optimum by ball arithmetic, from this answer and independently of its certificate.

        Returns
        -------
        Proof
            Its `bracket` is two floats that are certain to hold the optimum.

        Examples
        --------
        >>> import dualforms as dfm
        >>> problem = dfm.logistic([[0], [1], [3]], [0, 1, 1], dfm.kernels.RBF(0.5))
        >>> dfm.solve(problem).prove().relative_width < 1e-12
        True
        """
        from dualforms.exact.proving import Claim, proved

        explicit = self.problem.gram.explicit
        is_narrow = self.problem.gram.columns is not None and type(self.problem.kernel) is Linear
        w = self._found.w if is_narrow else self.w if explicit else None
        expansion = None if explicit else self._found.w
        return proved(self.problem, Claim(self.alpha, self.w0, w, expansion, rounded_offset=True))

    def to_dict(self) -> dict[str, Any]:
        """The answer, how it was found and its certificate, as JSON data."""
        answer: tuple[str, ...] = ("objective", "alpha", "w", "w0", "w0_interval", "support")
        answer += tuple(name for name in (*_WIDTHS, "nu_bracket") if getattr(self, name) is not None)
        answer += ("solver", "polished", "route", "attempts", "certificate")
        if self.problem.gram.columns is not None and self.problem.X.shape[1] > MOST_FEATURES:
            return record(self, *(name for name in answer if name != "w")) | {"w": None}  # too long to list
        return record(self, *answer)

    def __repr__(self) -> str:
        return f"<Solution: {self.verdict}, objective {self.objective:.10g}, by {self.route}>"

    def _describe(self) -> Description:
        figures = [
            ("problem", self.certificate.problem),
            ("solved by", f"{self.route}, {'polished' if self.polished else 'not polished'}"),
            ("verdict", [self.verdict, f", relative gap {self.certificate.relative_gap:.1e}"]),
            ("objective", f"{self.objective:.12g}"),
            *self._offset_figures(),
            *self._support_figures(),
            *(("note", note) for note in self.notes),
        ]
        return Description("Solution", [Figures(figures)], details=self._row_table)

    def _offset_figures(self) -> Iterator[tuple[str, str]]:
        low, high = self.w0_interval
        if not self.problem.loss.novelty:
            yield "w0", f"{self.w0:.9g}" + (f", or any from {low:.9g} to {high:.9g}" if low < high else "")
        if self.problem.nu is None:
            return
        least, most = self._found.placement.widths
        others = least + TIED * self._judgement.scales.unit < most or (
            self.problem.loss.novelty and low < high
        )
        for name in _WIDTHS:
            if (value := getattr(self, name)) is not None:
                yield name, f"{value:.9g}" + (", one of a range that is optimal" if others else "")
        if self.nu_bracket is not None and not self.problem.slackless:
            errors, vectors = self.nu_bracket
            yield (
                "nu",
                f"{self.problem.nu:.4g}, with {errors:.4g} margin errors and {vectors:.4g} support vectors",
            )

    def _support_figures(self) -> Iterator[tuple[str, str]]:
        yield "support", f"{len(self.support):,} of {self.problem.n:,} rows"
        if not self.problem.penalty.kernelised:
            chosen = self.selected_names
            share = f"{len(chosen):,} of {len(self._found.w):,} features"
            yield "selected", f"{share}: {listed(chosen, _FEATURES_LISTED)}" if chosen else share
        names, counts = np.unique(self.roles, return_counts=True)
        if self.problem.loss.classifier or not self.problem.loss.smooth:
            yield "roles", ", ".join(f"{k:,} {name}" for name, k in zip(names, counts, strict=True))
        on_margin = counts[names == support.Role.MARGIN.value].sum()
        if on_margin <= _MOST_TESTED_FOR_UNIQUENESS and not self.alpha_unique:
            yield "alpha", "not unique: other multipliers give the same w"

    def _row_table(self) -> Iterator[Table]:
        rows = self.certificate.rows
        problem = self.problem
        if problem.n > _ROWS_LISTED:
            return
        classes = problem.classes
        columns: dict[str, Any] = {
            "row": range(problem.n),
            "y": [f"{y:.6g}" for y in rows.y] if classes is None else classes[(rows.y > 0).astype(int)],
            "alpha": [f"{alpha:z.6g}" for alpha in rows.alpha],
            rows.margin_name: [f"{margin:z.6g}" for margin in rows.margin],
        }
        if problem.loss.novelty:
            del columns["y"]
        if not problem.loss.smooth:
            columns["role"] = self.roles
        yield Table(
            list(columns),
            list(zip(*columns.values(), strict=True)),
            "rrr" if problem.loss.novelty else "rlrr",
        )
