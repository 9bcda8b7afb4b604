"""A learning problem: data, kernel, loss and the weight between loss and penalty."""

from __future__ import annotations

import copy
import math
import numbers
import warnings
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from dualforms._core import inputs, labels
from dualforms._core.description import Block, Description, Figures, Notes, listed
from dualforms._core.displayable import Displayable
from dualforms._core.types import Array
from dualforms.errors import IndefiniteKernelError, IndefiniteKernelWarning, InputError
from dualforms.gram import FeatureGram, Gram, KernelGram
from dualforms.gram.balanced import balanced
from dualforms.kernels import Linear
from dualforms.kernels.base import width
from dualforms.kernels.supplied import as_kernel
from dualforms.losses import EpsilonInsensitive, Hinge, Logistic, Loss, Squared
from dualforms.penalties import Penalty
from dualforms.penalties.norms import as_penalty
from dualforms.problem.arguments import checked_strength, checked_weights, column_names
from dualforms.problem.offsets import NO_OFFSET, ONE_OFFSET, Offsets
from dualforms.problem.representation import really_indefinite, represent

Indefinite = Literal["warn", "raise"]
_KEEP: Any = object()
# (loss, whether stated with C) -> the textbook method. A subclass of a loss may be another loss.
_METHODS: dict[tuple[type[Loss], bool], str] = {
    (Hinge, True): "svm",
    (EpsilonInsensitive, True): "svr",
    (Squared, False): "ridge",
    (Logistic, False): "logistic",
}
_COLUMNS_LISTED = 12


class Problem(Displayable):
    """A kernel machine with any loss, where f = w.phi(x) + w0 and s is `sample_weight`.

    Given `lam`, it minimises sum s_i loss(y_i, f_i) + lam/2 |w|^2. Given `C`, it minimises 1/2 |w|^2 + C sum
    s_i loss(y_i, f_i). A Problem keeps its own copy of the data.

    Parameters
    ----------
    X : array-like, sparse matrix or list of sequences
        One row for each example. A DataFrame serves too.
    y : array-like of shape (n,)
        Two distinct labels for a classifier's loss, and otherwise real targets.
    loss : Loss
        One of `dualforms.losses`, or your own.
    kernel : Kernel or callable, optional
        By default `kernels.Linear()`.
    lam : float, optional
        The weight of the penalty. It is 1 if neither this nor `C` is given.
    C : float, optional
        The weight of the loss, in place of `lam`.
    sample_weight : array-like of shape (n,), optional
        Multiplies each row's loss. A row of weight zero is left out.
    offset : bool, default True
        Whether f has the unpenalised offset w0.
    indefinite : {"warn", "raise"}, default "warn"
        For a Gram matrix that is not PSD: solve its projection and warn, or refuse it.
    penalty : {"l2", "l1"} or Penalty, default "l2"
        What stands in place of 1/2 |w|^2: "l1" is sum |w_j|, and `penalties.ElasticNet` mixes the two. Any
        but "l2" needs a kernel with explicit features.
    feature_names : iterable of str, optional
        Names for the columns of X. A DataFrame gives its own.

    Attributes
    ----------
    n : int
        The number of rows.
    y : ndarray of shape (n,)
        The targets. For a classifier they are -1 and +1.
    classes : ndarray or None
        For a classifier, the labels that -1 and +1 stand for.
    C, lam : float
        C is 1 / lam where lam was given, and lam is 1 where C was. The objective is then lam (1/2 |w|^2 +
        sum costs_i loss_i).
    nu : float or None
        For the nu machines and `one_class`. For `svdd` it is 1 / (C n).
    costs : ndarray of shape (n,)
        Each row's weight C s_i.
    penalty : Penalty
        The penalty. `L1()` and `L2()` equal the strings "l1" and "l2".
    raw_gram : Gram
        The Gram matrix before any projection.

    Examples
    --------
    >>> import dualforms as dfm
    >>> from dualforms import losses
    >>> problem = dfm.Problem([[0], [1], [2]], [0, 1, 2], losses.Huber(), lam=2)
    >>> print(dfm.solve(problem).verdict)
    optimal
    """

    nu: float | None = None
    ball = False  # whether the model is a ball about w, whose f is held against K(x, x) / 2

    def __init__(
        self,
        X: Any,
        y: Any,
        loss: Loss,
        kernel: Any = None,
        *,
        lam: float | None = None,
        C: float | None = None,
        sample_weight: Any = None,
        offset: bool = True,
        indefinite: Indefinite = "warn",
        penalty: Penalty | str = "l2",
        feature_names: Iterable[Any] | None = None,
    ) -> None:
        if not isinstance(loss, Loss):
            raise InputError(f"loss is {loss!r}. Pass a loss object such as losses.Hinge().")
        inputs.choice(indefinite, "indefinite", ("warn", "raise"))
        self.loss = loss
        self.offset = inputs.flag(offset, "offset")
        self.penalty = as_penalty(penalty)
        self.kernel = Linear() if kernel is None else as_kernel(kernel, X)
        self.X = self.kernel.rows(X, "X")
        self.n = int(self.X.shape[0])
        self.feature_names = column_names(X, feature_names, width(self.X))
        self.classes: Array | None = None
        if loss.classifier:
            self.y, self.classes = labels.signs(y, self.n, one_suffices=not self.offset)
        elif loss.novelty and y is None:
            self.y = inputs.frozen(np.zeros(self.n))
        else:
            self.y = inputs.vector(y, "y", self.n)
        loss.check_targets(self.y)
        self._set_strength(C, 1.0 if lam is None and C is None else lam)
        self._set_weights(sample_weight)
        self._require_both_classes()
        centred = self.offsets.absorbs_constants or self.ball
        self._take_gram(represent(self.penalty, self.kernel, self.X, self.costs if centred else None))
        if indefinite == "raise" and self.indefinite:
            raise IndefiniteKernelError(
                f"The Gram matrix is {self.raw_gram.record}. Use a PSD kernel, or pass indefinite='warn' to "
                "solve its projection."
            )

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Release 0.1 pickled the penalty as its name, its `method`, and a KernelGram of other fields."""
        vars(self).update(state, penalty=as_penalty(state["penalty"]))
        if "method" in state:
            del vars(self)["method"]
            if not state["raw_gram"].explicit:
                self._take_gram(KernelGram(state["kernel"], state["X"]))

    def _take_gram(self, gram: Gram) -> None:
        self.raw_gram = gram
        self.kernel = gram.kernel
        self.X = gram.X

    def _set_strength(self, C: float | None, lam: float | None) -> None:
        if C is not None and lam is not None:
            raise InputError("Both C and lam are given. Pass one of them.")
        self.uses_C = lam is None
        if lam is not None:
            self.lam = checked_strength(lam, "lam")
            self.C = 1 / self.lam
        elif isinstance(C, numbers.Real) and math.inf == C and self._allows_infinite_C():
            self.C = math.inf
            self.lam = 1.0
        else:
            self.C = checked_strength(C, "C")
            self.lam = 1.0

    def _allows_infinite_C(self) -> bool:
        kinked = not self.loss.smooth and self.loss.box(self.y) is not None
        tube = type(self.loss) is EpsilonInsensitive
        return ((self.loss.classifier and kinked) or tube) and self.penalty.kernelised

    def _set_weights(self, sample_weight: Any) -> None:
        s = checked_weights(sample_weight, self.n)
        self._weigh(s)
        costs = np.where(s > 0, self.C, 0.0) * s
        if (lost := (s > 0) & (costs == 0)).any():
            raise InputError(
                f"sample_weight times C underflows to 0 in row {np.argmax(lost)}. Scale the weights up."
            )
        self.sample_weight = s
        self.costs = inputs.frozen(costs)

    def _weigh(self, s: Array) -> None:
        """Set whatever follows from the weights, for a problem whose C or offsets do."""

    def _set_nu(self, nu: float) -> None:
        raise InputError(f"nu is {nu!r}, but this problem is not stated with one. Leave it out.")

    def _require_both_classes(self) -> None:
        used = self.y[self.sample_weight > 0]
        if self.offset and self.classes is not None and np.ptp(used) == 0:
            raise InputError(
                f"sample_weight is zero for one whole class, from row {np.argmax(self.y != used[0])}. "
                "Give both classes some weight."
            )

    def replace(
        self,
        *,
        C: float | None = None,
        lam: float | None = None,
        sample_weight: Any = _KEEP,
        nu: float | None = None,
    ) -> Problem:
        """The same problem at another C, lam, nu or weights. The two share one Gram matrix.

        Parameters
        ----------
        C : float, optional
            The new C, for a problem that was stated with C.
        lam : float, optional
            The new lam, for a problem that was stated with lam.
        sample_weight : array-like of shape (n,) or None, optional
            The new weights, or None for equal ones. By default they are kept.
        nu : float, optional
            The new nu, for a problem that was stated with nu.

        Returns
        -------
        Problem
            A copy. This problem stays as it was.

        Examples
        --------
        >>> import dualforms as dfm
        >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
        >>> problem.replace(C=0.5).costs.tolist()
        [0.5, 0.5, 0.5, 0.5]
        """
        stated = list(self.parameters)
        given = {name for name, value in {"C": C, "lam": lam, "nu": nu}.items() if value is not None}
        if (given and not given & set(stated)) or ("nu" in stated and given - set(stated)):
            hint = "" if "nu" in {*stated, *given} else ", noting that C = 1 / lam"
            raise InputError(
                f"This problem is stated with {' and '.join(stated)}. Pass {'= or '.join(stated)}={hint}."
            )
        return self.variant(C=C, lam=lam, sample_weight=sample_weight, nu=nu)

    def variant(
        self,
        *,
        C: float | None = None,
        lam: float | None = None,
        sample_weight: Any = _KEEP,
        loss: Loss | None = None,
        y: Array | None = None,
        offset: bool | None = None,
        gram: Gram | None = None,
        nu: float | None = None,
    ) -> Problem:
        """The one way in which the package derives a problem from another. Users call `replace`.

        What is changed is checked as the constructor checks it, and `costs` follow. Unlike `replace`, this
        may trade C for lam.
        """
        other = copy.copy(self)
        other.loss = self.loss if loss is None else loss
        other.y = self.y if y is None else inputs.vector(y, "y", self.n)
        other.offset = self.offset if offset is None else offset
        if gram is not None:
            other._take_gram(gram)
        if nu is not None:
            other._set_nu(nu)
        if loss is not None or y is not None:
            other.loss.check_targets(other.y)
        if C is not None or lam is not None:
            other._set_strength(C, lam)
        elif loss is not None and self.hard:
            other._set_strength(self.C, None)  # refuses a loss that has no hard margin
        other._set_weights(self.sample_weight if sample_weight is _KEEP else sample_weight)
        other._require_both_classes()
        other._require_own_gram()
        return other

    def _require_own_gram(self) -> None:
        gram = self.raw_gram
        if gram.n != self.n:
            raise InputError(f"gram has {gram.n} rows, and the problem {self.n}. Build it from the same X.")
        may_centre = self.offsets.absorbs_constants or self.ball
        if not may_centre and isinstance(gram, FeatureGram) and gram.centre.any():
            raise InputError("gram is centred, which only an offset makes up for. Pass one that is not.")

    @property
    def method(self) -> str | None:
        """The textbook method that this is, if any. Its forms are written out literally."""
        return _METHODS.get((type(self.loss), self.uses_C))

    @property
    def parameters(self) -> dict[str, float]:
        """Those of C, lam and nu that the problem is stated with, which `replace` can change."""
        return {"C": self.C} if self.uses_C else {"lam": self.lam}

    @property
    def offsets(self) -> Offsets:
        """The unpenalised variables, and the sums that they ask of the multipliers."""
        return ONE_OFFSET if self.offset else NO_OFFSET

    def placed(self, width: float, unit: float) -> Problem:
        """The problem with an answer's own margin or tube in its loss, where those are variables."""
        return self

    def shift(self, gram: Gram, w: Array) -> float:
        """The offset that solvers see, less the w0 that users see."""
        return gram.shift(w)

    @property
    def target_error(self) -> Array | float:
        """The rounding in y, where that was computed."""
        return 0.0

    @property
    def gram(self) -> Gram:
        """The PSD Gram matrix that is solved. `raw_gram` is the one before projection."""
        return self.unprojected_gram.projection()

    @property
    def unprojected_gram(self) -> Gram:
        """`raw_gram` or, where only the offset makes that convex, the centred matrix that is equivalent."""
        return (balanced(self.raw_gram) if self.offsets.absorbs_constants else None) or self.raw_gram

    @property
    def indefinite(self) -> bool:
        """Whether projection changes the Gram matrix by more than rounding."""
        return really_indefinite(self.raw_gram, self.unprojected_gram)

    @property
    def slackless(self) -> bool:
        """Whether C is infinite, so that no row may have any loss."""
        return math.isinf(self.C)

    @property
    def hard(self) -> bool:
        """Whether C is infinite, with a margin or tube that is given. The problem can then be infeasible."""
        return self.slackless and not self.offsets.anchored

    @property
    def hard_margin(self) -> bool:
        """Whether every row must lie on or beyond the margin."""
        return self.hard and self.loss.classifier

    @property
    def hard_tube(self) -> bool:
        """Whether every f must lie within `tube` of its y."""
        return self.hard and not self.loss.classifier

    @property
    def tube(self) -> float:
        """The epsilon of an SVR, and 0 for any other loss."""
        return self.loss.epsilon if isinstance(self.loss, EpsilonInsensitive) else 0.0

    @property
    def unit(self) -> float:
        """The loss's own measure of f: the margin, or a robust spread of the targets."""
        return self.loss.unit(self.y[self.costs > 0])

    @property
    def signs(self) -> Array:
        """What turns the textbook multipliers alpha into the expansion's coefficients b, and back."""
        return self.y if self.loss.classifier else np.ones_like(self.y)

    def __str__(self) -> str:
        parts = [self._name()]
        if not self.penalty.kernelised:
            parts.append(f"{self.penalty} penalty")
        if not self.slackless:
            parts += [f"{name} = {value:g}" for name, value in self.parameters.items()]
        parts += [str(self.kernel), f"{self.n:,} rows"]
        if (self.sample_weight != 1).any():
            parts.append("weighted")
        if not self.offset:
            parts.append("no offset")
        return ", ".join(parts)

    def _describe(self) -> Description:
        return Description("Problem", [Notes([self])], details=self._data_figures)

    def _data_figures(self) -> list[Block]:
        shape = (
            f"{self.n:,} rows of {self.X.shape[1]:,} columns" if self.X.ndim == 2 else f"{self.n:,} sequences"
        )
        if unused := np.count_nonzero(self.costs == 0):
            shape += f", {unused:,} of weight zero"
        figures = [("data", shape)]
        if self.classes is None and not self.loss.novelty:
            figures.append(("y", f"from {self.y.min():.6g} to {self.y.max():.6g}"))
        elif self.classes is not None:
            for sign, label in zip((-1, 1), self.classes.tolist(), strict=True):
                figures.append((f"y = {sign:+d}", f"{label} ({np.sum(self.y == sign):,} rows)"))
        if self.feature_names:
            figures.append(("columns", listed(self.feature_names, _COLUMNS_LISTED)))
        return [Figures([*figures, ("loss", repr(self.loss)), ("kernel", self.kernel)])]

    def _name(self) -> str:
        if self.hard_margin:
            return "hard-margin SVM"
        names = {"svm": "soft-margin SVM", "ridge": "kernel ridge", "logistic": "kernel logistic regression"}
        if isinstance(self.loss, EpsilonInsensitive):
            names["svr"] = f"{'hard-tube ' if self.hard else ''}SVR, epsilon = {self.loss.epsilon:g}"
        if not self.penalty.kernelised:
            names |= {"ridge": "least squares", "logistic": "logistic regression"}
        return names.get(self.method or "", f"{self.loss!r} loss")

    def __repr__(self) -> str:
        return f"<Problem: {self}>"


class Svr(Problem):
    """What `svr` states, which has the textbook's forms. A `Problem` with its loss has the generic ones."""


def require_problem(problem: Any) -> Problem:
    if not isinstance(problem, Problem):
        raise InputError(
            f"problem is a {type(problem).__name__}. Build one with dualforms.svm(X, y) or the like."
        )
    return problem


def warn_if_projected(problem: Problem) -> None:
    if problem.indefinite:
        message = (
            f"The Gram matrix is indefinite: it is {problem.gram.record}. The projected problem is solved."
        )
        warnings.warn(message, IndefiniteKernelWarning, stacklevel=3)
