"""A kernel as a JSON expression."""

from __future__ import annotations

from typing import Any

from dualforms import kernels
from dualforms.errors import InputError
from dualforms.kernels import Kernel
from dualforms.persistence._fields import check, damaged, field

# Written out, so that a change to a class cannot change the format unnoticed.
_KERNELS: dict[str, tuple[type[Kernel], dict[str, type]]] = {
    "linear": (kernels.Linear, {}),
    "polynomial": (kernels.Polynomial, {"degree": int, "gamma": float, "coef0": float}),
    "rbf": (kernels.RBF, {"gamma": float}),
    "sigmoid": (kernels.Sigmoid, {"gamma": float, "coef0": float}),
    "subsequence": (kernels.Subsequence, {"length": int, "decay": float}),
    "precomputed": (kernels.Precomputed, {}),
    "sum": (kernels.Sum, {"left": Kernel, "right": Kernel}),
    "product": (kernels.Product, {"left": Kernel, "right": Kernel}),
    "multiple": (kernels.Multiple, {"kernel": Kernel, "constant": float}),
    "shifted": (kernels.Shifted, {"kernel": Kernel, "constant": float}),
    "power": (kernels.Power, {"kernel": Kernel, "degree": int}),
    "exponential": (kernels.Exponential, {"kernel": Kernel}),
    "normalized": (kernels.Normalized, {"kernel": Kernel}),
    "coordinatewise": (kernels.Coordinatewise, {"kernels": tuple}),
}
MOST_ORDER = 10_000
_SINCE_VERSION_2 = (kernels.Shifted, kernels.Power, kernels.Exponential)


def version(node: Any) -> int:
    """The oldest format that has every part of this kernel."""
    if isinstance(node, _SINCE_VERSION_2):
        return 2
    parts = tuple(vars(node).values()) if isinstance(node, Kernel) else node
    return max(map(version, parts), default=1) if isinstance(parts, tuple) else 1


def encode(node: Any) -> Any:
    if not isinstance(node, Kernel):
        return [encode(part) for part in node] if isinstance(node, tuple) else node
    for name, (kind, fields) in _KERNELS.items():
        if type(node) is kind:  # a subclass may compute anything
            return {"name": name} | {key: encode(getattr(node, key)) for key in fields}
    raise InputError(
        f"The kernel holds Python code ({type(node).__name__}), and a saved model holds none. Build it from "
        "dualforms.kernels, or fit on its matrix with Precomputed(), or pickle an estimator instead."
    )


def decode(data: Any) -> Kernel:
    check((name := field(data, "name", str)) in _KERNELS, "kernel")
    kind, fields = _KERNELS[name]
    values = {key: _value(data, key, wanted) for key, wanted in fields.items()}
    try:
        return kind(**values)
    except (InputError, OverflowError):
        raise damaged("kernel") from None


def _value(data: dict[str, Any], key: str, wanted: type) -> Any:
    if wanted is float:
        return field(data, key, float, int)
    if wanted is int:
        check(field(data, key, int) <= MOST_ORDER, f"kernel's {key}")
        return data[key]
    part = field(data, key, dict, list) if wanted is tuple else field(data, key, dict)
    return [decode(item) for item in part] if isinstance(part, list) else decode(part)
