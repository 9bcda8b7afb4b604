"""A fitted machine in LIBSVM's layout, where that can hold it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dualforms import kernels
from dualforms._core.columns import in_use, narrowed, widened
from dualforms._core.types import Array, Matrix
from dualforms.errors import InputError
from dualforms.interop.libsvm_file import KERNELS, Model
from dualforms.interop.model_text import MAX_INDEX
from dualforms.post import pairwise
from dualforms.post.machine import Machine

# From sparse weights on scaled features to those on raw ones, and what that adds to each offset.
Unscale = Callable[[Matrix], tuple[Matrix, Array]]
# The sum over support vectors must give the model's values to this part of their size.
FAITHFUL = 1e-7
_KEEP = "Keep it as a dualforms model"


def labels(machine: Machine, renumber: bool) -> tuple[int, ...]:
    """LIBSVM's label for each class."""
    classes = [] if machine.classes is None or machine.novelty else machine.classes.tolist()
    if renumber:
        if not classes:
            kind = "Novelty detection" if machine.novelty else "A regression"
            raise InputError(f"{kind} has no labels to renumber. Leave that option out.")
        return tuple(range(1, len(classes) + 1))
    for label in classes:
        if not (isinstance(label, int | float) and label == round(label) and abs(label) <= MAX_INDEX):
            raise InputError(
                f"LIBSVM's labels are 32-bit whole numbers, and the model has {label!r}. Pass --renumber "
                "(renumber=True in Python) to number the classes from 1."
            )
    return tuple(map(int, classes))


def converted(
    machine: Machine,
    names: tuple[int, ...],
    scaling: Unscale | None,
    first_index: int,
    nu_scale: float | None,
) -> Model:
    """`scaling` undoes the one that was applied before fitting.

    `nu_scale` is given for a machine that was stated with nu. It turns its values into LIBSVM's.
    """
    _require_layout(machine)
    linear = isinstance(machine.kernel, kernels.Linear)
    if scaling is not None and not linear:
        raise InputError(
            "The model standardises its input, and LIBSVM's format has no place for that. Scale the data "
            "beforehand and fit without --standardize, or use the linear kernel."
        )
    if scaling is not None or not _is_expansion(machine):
        if not linear:
            raise InputError(f"The model's weights are no sum over its rows, as LIBSVM needs. {_KEEP}.")
        machine = _by_weights(machine, scaling)
    vectors = _vectors(machine, first_index)
    coef = machine.coef * (nu_scale or 1.0)
    rho = _rho(machine) * (nu_scale or 1.0)
    sizes = machine.n_support
    if machine.novelty:
        return Model("one_class", machine.kernel, rho, coef, vectors)
    if machine.classes is None:
        return Model("nu_svr" if nu_scale else "epsilon_svr", machine.kernel, rho, coef, vectors)
    if machine.scheme == "binary":  # LIBSVM's positive class comes first, with the positive coefficients
        order = np.argsort(coef[0] <= 0, kind="stable")
        positive = np.count_nonzero(coef > 0)
        vectors = vectors[order]
        coef = coef[:, order]
        names = names[::-1]
        sizes = np.array([positive, len(order) - positive])
    assert sizes is not None
    odds = np.array([[1.0, 0.0]]) if machine.logistic else machine.platt
    classes = names, tuple(sizes.tolist()), None if odds is None else 0 - odds
    return Model("nu_svc" if nu_scale else "c_svc", machine.kernel, rho, coef, vectors, *classes)


def _rho(machine: Machine) -> Array:
    """LIBSVM takes f = 0 for an outlier, so the rows on our boundary are moved inside by their rounding."""
    if machine.ball:  # its value is 2 f - K(x, x), and an RBF's K(x, x) is 1
        return np.asarray((1 - machine.boundary) / 2 - machine.intercept)
    return np.asarray(-(machine.intercept + machine.boundary))


def _require_layout(machine: Machine) -> None:
    if type(machine.kernel) not in [kind for kind, _ in KERNELS.values()]:
        raise InputError(f"LIBSVM has no kernel {machine.kernel}, only {', '.join(KERNELS)}. {_KEEP}.")
    if machine.ball and not isinstance(machine.kernel, kernels.RBF):
        raise InputError(
            f"LIBSVM has no SVDD, and only with the RBF kernel is that a one-class SVM. {_KEEP}."
        )
    if machine.scheme == "ovr":
        raise InputError(
            f"LIBSVM votes by pairs of classes, and this model is one against the rest. {_KEEP}."
        )
    if machine.classes is None and len(machine.intercept) > 1:
        raise InputError("LIBSVM predicts one target, and this model has several. Fit one model for each.")
    if machine.scheme == "ovo" and machine.break_ties:
        raise InputError("LIBSVM gives a tied vote to the first class. Set break_ties=False.")


def _is_expansion(machine: Machine) -> bool:
    """Not with the l1 penalty, nor where large multipliers cancel and take the digits with them."""
    if machine.explicit is None:
        return True
    if not len(machine.support):
        return not machine.explicit.weights.any()
    machine, probes = replace(machine, by_class=False), machine.vectors[:: 1 + len(machine.support) // 200]
    f, summed = (m.decision_function(probes) for m in (machine, replace(machine, explicit=None)))
    return bool(np.abs(f - summed).max() <= FAITHFUL * np.abs(f).max())


def _by_weights(machine: Machine, scaling: Unscale | None) -> Machine:
    """A linear machine on raw features, with each w as a vector of its own whose coefficient is 1."""
    from scipy.sparse import csr_array

    pairs = np.transpose(pairwise.pairs(len(machine.coef) + 1))
    if machine.explicit:
        W, centre, intercept, columns = machine.explicit
        intercept = intercept - W @ centre
    else:
        columns = in_use(machine.vectors)
        W = csr_array(_by_pair(machine, pairs)) @ csr_array(narrowed(machine.vectors, columns))
        intercept = machine.intercept
    W = widened(W, columns, machine.n_inputs or 0)
    if scaling is not None:
        W, shift = scaling(W)
        intercept = intercept + shift
    coef = np.zeros((len(machine.coef), len(pairs)))
    coef[pairs[:, 1] - 1, np.arange(len(pairs))] = 1
    sizes = np.bincount(pairs[:, 0], minlength=len(coef) + 1)
    return replace(machine, vectors=W, coef=coef, intercept=intercept, n_support=sizes, explicit=None)


def _by_pair(machine: Machine, pairs: Array) -> Array:
    """One row of coefficients for each f."""
    if machine.scheme != "ovo" or machine.n_support is None:
        return machine.coef
    stored = np.repeat(np.arange(len(machine.n_support)), machine.n_support)
    return np.array([pairwise.coefficients(machine.coef, stored, i, j) for i, j in pairs])


def _vectors(machine: Machine, first_index: int) -> Matrix:
    from scipy.sparse import csr_array

    if isinstance(machine.kernel, kernels.Precomputed):
        return csr_array(machine.support[:, None] + 1)
    V = csr_array(machine.vectors, copy=True)
    V.sum_duplicates()
    V.eliminate_zeros()
    return csr_array((V.data, V.indices + first_index, V.indptr), (V.shape[0], V.shape[1] + first_index))
