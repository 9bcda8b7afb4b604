"""Results as JSON data."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np


def record(result: Any, *names: str, **others: Any) -> dict[str, Any]:
    """What `to_dict` returns: the result's verdict and notes, the attributes in `names`, and `others`."""
    attributes = {name: getattr(result, name) for name in ("verdict", *names, "notes")}
    return dict(json_ready(attributes | others))


def json_ready(value: Any) -> Any:
    """A number that is not finite becomes None, and what JSON has no type for becomes its text."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.astype(float).tolist() if value.dtype.kind == "f" else value.tolist()
    if hasattr(value, "to_dict"):
        value = value.to_dict()
    if isinstance(value, Mapping):
        return {str(key): json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, int | None) else str(value)
