"""LIBLINEAR's model file: a header of `key values` lines, `w`, and then one line for each feature."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dualforms._core.types import Array
from dualforms.errors import InputError
from dualforms.interop.model_text import Header, Lines, number

# Our method for each solver. Some square their method's loss, or have the l1 penalty.
METHODS = {
    **dict.fromkeys(("L2R_LR", "L1R_LR", "L2R_LR_DUAL"), "logistic"),
    **dict.fromkeys(
        ("L2R_L2LOSS_SVC_DUAL", "L2R_L2LOSS_SVC", "L2R_L1LOSS_SVC_DUAL", "L1R_L2LOSS_SVC"), "svm"
    ),
    **dict.fromkeys(("L2R_L2LOSS_SVR", "L2R_L2LOSS_SVR_DUAL", "L2R_L1LOSS_SVR_DUAL"), "svr"),
    "ONECLASS_SVM": "one_class",
}
_JOINT = "MCSVM_CS"
_KEYS = {"solver_type", "nr_class", "label", "nr_feature", "bias", "rho"}
_AGAIN = "Write the model again with LIBLINEAR's train."


@dataclass(frozen=True, eq=False)
class LinearModel:
    """f(x) = weights[k].x - rho, where x ends with one more feature equal to `bias` unless that is None.

    Two classes have one row of weights, positive for labels[0]. More have one for each against the rest.
    """

    solver_type: str
    weights: Array
    bias: float | None
    labels: tuple[int, ...] = ()
    rho: float = 0.0

    @property
    def method(self) -> str:
        return METHODS[self.solver_type]


def parse(lines: Lines) -> LinearModel:
    header, body = Header.split(lines, "w", _KEYS, _AGAIN)
    solver = header.word("solver_type", (*METHODS, _JOINT))
    if solver == _JOINT:
        raise InputError(
            "It is Crammer and Singer's SVM (-s 4), whose loss joins all the classes. Only binary and "
            "one-against-the-rest models are read, so train with another -s."
        )
    classifies = METHODS[solver] in ("svm", "logistic")
    k = header.count("nr_class")
    if k < 2 or (k > 2 and not classifies):
        raise InputError(f"Its nr_class is {k}. Train on two classes or more; a regression has nr_class 2.")
    (bias,) = header.numbers("bias", 1, float)
    size = header.count("nr_feature") + (bias >= 0)
    if len(body) != size or not size:
        raise InputError(
            f"It has {len(body):,} lines of weights, and its header calls for {size:,}. {_AGAIN}"
        )
    return LinearModel(
        solver,
        _weights(body, 1 if k == 2 else k),
        bias if bias >= 0 else None,
        header.labels(k) if classifies else (),
        header.numbers("rho", 1, float)[0] if METHODS[solver] == "one_class" else 0.0,
    )


def _weights(body: Lines, count: int) -> Array:
    for line, words in body:
        if len(words) != count:
            raise InputError(f"Line {line} has {len(words)} weights, and needs {count}. {_AGAIN}")
    return np.array([[number(word, float, line, _AGAIN) for word in words] for line, words in body]).T
