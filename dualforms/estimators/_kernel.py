"""A user's function as a kernel, and a kernel's fields as `kernel__` parameters."""

from __future__ import annotations

import dataclasses
from typing import Any

from dualforms import kernels
from dualforms._core.types import Rows
from dualforms.errors import InputError
from dualforms.kernels import Kernel
from dualforms.kernels.names import _borrowed as _borrowed  # released pickles look for it here
from dualforms.kernels.names import named as named
from dualforms.kernels.supplied import as_kernel


def of_single_rows(function: Any, rows: Rows) -> Kernel:
    """A function as scikit-learn's KernelRidge calls it, on two rows. Failing that, on two matrices."""
    kernel = kernels.Function(function, pairwise=True)
    try:
        kernel.matrix(rows[:1], rows[:1])
    except Exception:
        return as_kernel(function, rows)
    return kernel


def _children(node: Any) -> dict[str, Any]:
    if isinstance(node, tuple):
        return {str(k): child for k, child in enumerate(node)}
    if isinstance(node, Kernel) and dataclasses.is_dataclass(node):
        return {field.name: getattr(node, field.name) for field in dataclasses.fields(node) if field.init}
    return {}


def parameters(node: Any, prefix: str = "kernel") -> dict[str, Any]:
    """Every field of a kernel and of its parts, such as `kernel__left__gamma`."""
    found: dict[str, Any] = {}
    for name, child in _children(node).items():
        found |= {f"{prefix}__{name}": child} | parameters(child, f"{prefix}__{name}")
    return found


def changed(node: Any, changes: dict[str, Any], prefix: str = "kernel") -> Any:
    """A copy of the kernel with these parameters. A part is replaced before its own fields are."""
    children = _children(node)
    inside = [key for key in changes if key.startswith(f"{prefix}__")]
    if not inside:
        return node
    for key in inside:
        if key.removeprefix(f"{prefix}__").split("__")[0] not in children:
            known = ", ".join(parameters(node, prefix)) or "none, so set its own parameters or pass an object"
            raise InputError(f"Invalid parameter {key!r} for {prefix}={node!r}. It has {known}.")
    new = {
        name: changed(changes.get(f"{prefix}__{name}", child), changes, f"{prefix}__{name}")
        for name, child in children.items()
    }
    return tuple(new.values()) if isinstance(node, tuple) else dataclasses.replace(node, **new)
