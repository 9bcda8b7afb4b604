"""The one type that `load` returns."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dualforms._core.description import Description, Figures, Line, listed
from dualforms._core.displayable import Displayable
from dualforms._core.inputs import is_sparse
from dualforms._core.records import record
from dualforms._core.types import Array, Matrix, Rows
from dualforms._core.verdict import Verdict
from dualforms.data import Scaling, Schema
from dualforms.errors import InputError
from dualforms.kernels import Kernel, Linear, Polynomial
from dualforms.persistence import _columns, _scores
from dualforms.persistence.figures import StoredCertificate
from dualforms.post.machine import Machine

_SCHEMES = {
    "single": "regression",
    "targets": "regression on several targets",
    "binary": "two classes",
    "ovr": "each class against the rest",
    "ovo": "each pair of classes",
}
_CLASSES_LISTED = 30


@dataclass(frozen=True, eq=False, repr=False)
class Model(Displayable):
    """A saved model. It takes raw features, and applies `scaling` itself.

    `dual_coef`, `intercept` and `n_support` are laid out as in scikit-learn's SVC, and `support_vectors` are
    in scaled units. With l1 or the elastic net, w is no sum over rows, so there are no support vectors.

    Attributes
    ----------
    certificate : StoredCertificate
        The figures from when it was fitted.
    penalty : str
        The penalty that it was fitted with.
    feature_names, schema, scaling
        As they were saved, or None.

    Examples
    --------
    >>> import dualforms as dfm
    >>> dfm.save(dfm.solve(dfm.svm([[0], [2]], ["no", "yes"])), "model.npz")
    >>> dfm.load("model.npz")
    <Model: two classes, 2 support vectors>
    """

    _machine: Machine
    certificate: StoredCertificate
    penalty: str = "l2"
    feature_names: tuple[str, ...] | None = None
    schema: Schema | None = None
    scaling: Scaling | None = None
    _nu_scale: float | None = None  # for a machine stated with nu, what turns its values into LIBSVM's

    def decision_function(self, X: Any) -> Array:
        """The value of f at each row.

        Parameters
        ----------
        X : array, sparse matrix, DataFrame or list of sequences
            Rows of raw features. A DataFrame's columns are matched and encoded as in training.

        Returns
        -------
        array
            One value a row or, with several functions, one column for each.

        Examples
        --------
        >>> import dualforms as dfm
        >>> dfm.save(dfm.solve(dfm.svm([[0], [2]], ["no", "yes"])), "model.npz")
        >>> dfm.load("model.npz").decision_function([[3]]).round(6).tolist()
        [2.0]
        """
        machine, rows = self._prepared(X)
        return machine.decision_function(rows)

    def predict(self, X: Any) -> Array:
        """The class of each row, or a regression's value.

        Parameters
        ----------
        X : array, sparse matrix, DataFrame or list of sequences
            Rows of raw features. A DataFrame's columns are matched and encoded as in training.

        Returns
        -------
        array
            Labels of the type used in training, or numbers.

        Examples
        --------
        >>> import dualforms as dfm
        >>> dfm.save(dfm.solve(dfm.svm([[0], [2]], ["no", "yes"])), "model.npz")
        >>> dfm.load("model.npz").predict([[-1], [3]]).tolist()
        ['no', 'yes']
        """
        machine, rows = self._prepared(X)
        return machine.predict(rows)

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, where `has_probabilities`.

        Parameters
        ----------
        X : array, sparse matrix, DataFrame or list of sequences
            Rows of raw features. A DataFrame's columns are matched and encoded as in training.

        Returns
        -------
        array
            One column for each of `classes`.

        Examples
        --------
        >>> import dualforms as dfm
        >>> dfm.save(dfm.solve(dfm.logistic([[0], [2]], ["no", "yes"])), "model.npz")
        >>> dfm.load("model.npz").predict_proba([[1]]).round(6).tolist()
        [[0.5, 0.5]]
        """
        machine, rows = self._prepared(X)
        return machine.predict_proba(rows)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """A classifier's accuracy, or a regression's R^2, as scikit-learn's estimators give them.

        Parameters
        ----------
        X : array, sparse matrix, DataFrame or list of sequences
            Rows of raw features. A DataFrame's columns are matched and encoded as in training.
        y : array-like
            The true labels or targets.
        sample_weight : array-like of shape (n,), optional
            How much each row counts.

        Returns
        -------
        float
            At most 1. For several targets it is the mean of their R^2.

        Examples
        --------
        >>> import dualforms as dfm
        >>> dfm.save(dfm.solve(dfm.svm([[0], [2]], ["no", "yes"])), "model.npz")
        >>> dfm.load("model.npz").score([[-1], [3]], ["no", "no"])
        0.5
        """
        return _scores.score(self.predict(X), y, sample_weight, labels=self.classes is not None)

    @property
    def has_probabilities(self) -> bool:
        """Whether it is logistic, or was fitted with Platt's sigmoids."""
        return self._machine.logistic or self._machine.platt is not None

    @property
    def detects_novelty(self) -> bool:
        """Whether it is a one-class SVM or an SVDD, which predicts -1 for an outlier and 1 otherwise."""
        return self._machine.novelty

    @property
    def scheme(self) -> str:
        """For regression "single" or "targets", and for classifiers "binary", "ovr" or "ovo"."""
        return self._machine.scheme

    @property
    def kernel(self) -> Kernel:
        """The kernel, on scaled features."""
        return self._machine.kernel

    @property
    def classes(self) -> Array | None:
        """The labels in sorted order, or None for a regression."""
        return self._machine.classes

    @property
    def classes_(self) -> Array:
        """`classes`, by scikit-learn's name. As there, only a classifier has it."""
        if self.classes is None:
            raise AttributeError("This model is no classifier, so it has no classes_.")
        return self.classes

    @property
    def support(self) -> Array:
        """The training row of each support vector."""
        return self._machine.support

    @property
    def support_vectors(self) -> Rows:
        """The support vectors, in scaled units."""
        return self._machine.vectors

    @property
    def n_support(self) -> Array | None:
        """The count for each class, if the support vectors are grouped by class, as an SVC's are."""
        return self._machine.n_support

    @property
    def dual_coef(self) -> Array:
        """The coefficients, with one column for each support vector."""
        return self._machine.coef

    @property
    def intercept(self) -> Array:
        """The offset w0 of each function."""
        return self._machine.intercept

    @property
    def weights(self) -> Array | None:
        """One w a row on the kernel's explicit features, if it was fitted on those."""
        return self._machine.weights

    @property
    def verdict(self) -> Verdict:
        """The verdict when the model was fitted, as the file states it. It is not checked again."""
        return self.certificate.verdict

    @property
    def notes(self) -> tuple[str, ...]:
        """The stored certificate's notes."""
        return self.certificate.notes

    def to_dict(self) -> dict[str, Any]:
        """What kind of model this is, and its stored certificate, as JSON data. `save` writes all of it.

        Returns
        -------
        dict
            `verdict`, `notes` and the rest, ready for `json.dumps`. A number that is not finite is None.

        Examples
        --------
        >>> import dualforms as dfm
        >>> dfm.save(dfm.solve(dfm.svm([[0], [2]], ["no", "yes"])), "model.npz")
        >>> dfm.load("model.npz").to_dict()["classes"]
        ['no', 'yes']
        """
        return record(
            self,
            "scheme",
            "detects_novelty",
            "kernel",
            "penalty",
            "classes",
            "feature_names",
            "support",
            "certificate",
        )

    def _prepared(self, X: Any) -> tuple[Machine, Any]:
        if hasattr(X, "columns"):
            X = _columns.features(X, self.feature_names, self.schema)
        d = self._machine.n_inputs or 0
        # A LIBSVM file leaves out its zeros, so its width is merely the last index that it happens to use.
        elastic = self.schema is not None and self.schema.kind == "libsvm" and is_sparse(X)
        if elastic and X.shape[1] < d:
            X = _resized(X, d)
        if self.scaling is not None:
            X = self.scaling.apply(X)
        return self._widened(X) if elastic and X.shape[1] > d else (self._machine, X)

    def _widened(self, X: Matrix) -> tuple[Machine, Matrix]:
        machine = self._machine
        d = X.shape[1]
        # A column that was zero in training adds nothing to a product, but does to a ball's K(x, x).
        if isinstance(self.kernel, Linear | Polynomial) and not machine.ball:
            return machine, _resized(X, machine.n_inputs or 0)
        if self.penalty != "l2" or machine.vectors.ndim != 2:
            raise InputError(
                f"X has {d} columns, and the model has {machine.n_inputs}. Use the same features."
            )
        return replace(machine, vectors=_resized(machine.vectors, d), n_inputs=d, explicit=None), X

    @property
    def _kind(self) -> str:
        return "novelty detection" if self.detects_novelty else _SCHEMES[self.scheme]

    def __repr__(self) -> str:
        return f"<Model: {self._kind}, {len(self.support):,} support vectors>"

    def _describe(self) -> Description:
        d = self._machine.n_inputs
        inputs = "sequences" if d is None else f"{d:,} features"
        if d is not None and self.scaling is not None:
            inputs += ", scaled first"
        figures: list[tuple[str, Line]] = [
            ("model", self._kind),
            ("kernel", self.kernel),
            ("input", inputs),
        ]
        if self.classes is not None and not self.detects_novelty:
            figures.append(("classes", listed(list(self.classes), _CLASSES_LISTED)))
        figures.append(("support vectors", f"{len(self.support):,}"))
        figures.append(("when fitted", [self.verdict, f", relative gap {self.certificate.relative_gap:.1e}"]))
        return Description("Saved model", [Figures(figures)])


def _resized(X: Matrix, d: int) -> Matrix:
    from scipy.sparse import csr_array

    copy = csr_array(X, dtype=np.float64, copy=True)
    copy.resize((X.shape[0], d))
    return copy
