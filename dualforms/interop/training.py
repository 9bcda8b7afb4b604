"""What the model files of LIBSVM and LIBLINEAR leave out: the options of training, and each row's class."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dualforms._core import inputs
from dualforms._core.types import Array, Indices
from dualforms.errors import InputError
from dualforms.interop.libsvm_rows import other_data
from dualforms.interop.model_text import MAX_INDEX

# Those of both programs.
DEFAULTS = {"epsilon": 0.1, "nu": 0.5}
# The options that each method takes, and its file does not hold.
OPTIONS = {
    "svm": ("C", "class_weight"),
    "logistic": ("C", "class_weight"),
    "svr": ("C", "epsilon"),
    "nu_svm": ("nu",),
    "nu_svr": ("C", "nu"),
    "one_class": ("nu",),
}


@dataclass(frozen=True)
class Settings:
    """The options -c, -p, -n and -wi. Column j of X is the file's feature j + `first_index`."""

    C: float | None = None
    epsilon: float | None = None
    nu: float | None = None
    class_weight: Mapping[Any, float] | None = None
    first_index: int = 1

    def options(self, method: str) -> tuple[dict[str, float], tuple[str, ...]]:
        """The numbers that the method takes, with a note for each default. Others are refused."""
        takes = OPTIONS[method]
        if self.first_index not in (0, 1):
            raise InputError(
                f"first_index is {self.first_index!r}. Pass 1, or 0 if the features were numbered from 0."
            )
        given = {
            "C": self.C,
            "epsilon": self.epsilon,
            "nu": self.nu,
            "class_weight": self.class_weight or None,
        }
        if spare := [name for name, value in given.items() if value is not None and name not in takes]:
            raise InputError(f"{spare[0]} does not apply to this {method} model. Leave it out.")
        if "C" in takes and self.C is None:
            raise InputError(
                "A model file does not hold C. Pass -C (C= in Python) as in training; the default is 1."
            )
        assumed = {name: DEFAULTS[name] for name in takes if name in DEFAULTS and given[name] is None}
        notes = (
            f"The file does not hold {name}, so the default of {v} is assumed." for name, v in assumed.items()
        )
        return {name: getattr(self, name) for name in takes if name != "class_weight"} | assumed, tuple(notes)


class Classes(NamedTuple):
    codes: Indices  # each row's place among the file's labels
    weights: Array  # of each class
    notes: tuple[str, ...]

    @classmethod
    def of(cls, labels: tuple[int, ...], y: Any, n: int, class_weight: Mapping[Any, float] | None) -> Classes:
        whole = _whole_labels(y, n)
        return cls(_codes(labels, y, whole), _weights(labels, class_weight, whole), _truncation(whole))


def _whole_labels(y: Any, n: int) -> dict[Any, int]:
    """What LIBSVM makes of each label: it reads a number, and truncates it to a C int."""
    whole = {}
    for label in dict.fromkeys(inputs.flat(np.asarray(y), "y", n).tolist()):
        try:
            whole[label] = int(float(label))
        except (TypeError, ValueError, OverflowError):
            raise InputError(
                f"The data have the label {label!r}, and LIBSVM's labels are numbers. Pass those of training."
            ) from None
        if abs(whole[label]) > MAX_INDEX:
            raise InputError(
                f"LIBSVM cannot hold the label {label!r} in its 32 bits. Number the classes, and train again."
            )
    return whole


def _truncation(whole: dict[Any, int]) -> tuple[str, ...]:
    """A note if labels were cut. Where that made two into one, the model answers another question."""
    first: dict[int, Any] = {}
    for label, value in whole.items():
        if first.setdefault(value, label) != label:
            raise InputError(
                f"LIBSVM truncates labels to whole numbers, so it trained on {first[value]!r} and {label!r} "
                f"as one class, {value}. Number the classes, and train again."
            )
    cut = [f"{label} to {value}" for label, value in whole.items() if float(label) != value]
    return (f"LIBSVM truncated the labels: {', '.join(cut[:8])}.",) if cut else ()


def _codes(known_labels: tuple[int, ...], y: Any, whole: dict[Any, int]) -> Indices:
    labels = np.ravel(y).tolist()
    known = {label: k for k, label in enumerate(known_labels)}
    codes = np.array([known.get(whole[label], -1) for label in labels], dtype=np.intp)
    if (codes < 0).any():
        row = int(np.argmin(codes))
        raise other_data(f"row {row} has the label {labels[row]!r}, and the model has {sorted(known)}")
    if absent := set(known.values()) - set(codes.tolist()):
        raise other_data(f"no row has its label {known_labels[min(absent)]}")
    return codes


def _weights(
    known_labels: tuple[int, ...], given: Mapping[Any, float] | None, whole: dict[Any, int]
) -> Array:
    given = {} if given is None else given
    if isinstance(given, Mapping):
        given = {whole.get(label, label): weight for label, weight in given.items()}
    if not isinstance(given, Mapping) or set(given) - set(known_labels):
        raise InputError(
            f"class_weight is {given!r}. Pass a dict whose keys are among {sorted(known_labels)}."
        )
    return np.array([inputs.number(given.get(k, 1.0), f"class_weight[{k}]", above=0) for k in known_labels])
