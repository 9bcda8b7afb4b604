"""How a training file was read, so that later files are read in the same way."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, fields
from typing import Any, TypeAlias, TypeGuard

from dualforms._core.text import printable
from dualforms.data._source import MAX_FEATURES
from dualforms.errors import InputError

Label: TypeAlias = str | int | float


@dataclass(frozen=True)
class Schema:
    """The columns of a training file, their encodings, and the labels.

    Parameters
    ----------
    kind : {"table", "sequences", "libsvm"}
        What the file holds: columns of features, a column of sequences, or LIBSVM's sparse rows.
    target : str
        The name of the column to predict, or "" if there is none.
    n_features : int
        The width of X, after one-hot encoding.
    labels : tuple, optional
        The classes. None for a numeric target.
    columns, features : tuple of str
        Every column in the file's order, and those that X was made from. A LIBSVM file has neither.
    categories : dict
        The values of each one-hot encoded column.
    has_header : bool
        Whether the file names its columns.
    first_index : {1, 0}
        The number of a LIBSVM file's first feature.

    Examples
    --------
    >>> from dualforms.data import Schema
    >>> schema = Schema("table", "y", 2, None, ("sex", "y"), ("sex",), {"sex": ("F", "M")})
    >>> schema.feature_names, Schema.from_dict(schema.to_dict()) == schema
    (['sex=F', 'sex=M'], True)
    """

    kind: str
    target: str
    n_features: int
    labels: tuple[Label, ...] | None = None
    columns: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)
    has_header: bool = False
    first_index: int = 1

    @property
    def feature_names(self) -> list[str]:
        """The name of each column of X. A one-hot column is `name=category`."""
        if self.kind == "libsvm":
            return [str(j + self.first_index) for j in range(self.n_features)]
        encoded = {name: [f"{name}={value}" for value in values] for name, values in self.categories.items()}
        return [feature for name in self.features for feature in encoded.get(name, [name])]

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON data.

        Returns
        -------
        dict
            Of plain types, ready for `json.dumps`.

        Examples
        --------
        >>> from dualforms import data
        >>> data.Schema("libsvm", "label", 3).to_dict()["n_features"]
        3
        """
        plain = {
            name: list(value) if isinstance(value, tuple) else value for name, value in vars(self).items()
        }
        return plain | {"categories": {name: list(values) for name, values in self.categories.items()}}

    @classmethod
    def from_dict(cls, data: object) -> Schema:
        """The inverse of `to_dict`.

        Parameters
        ----------
        data : dict
            What `to_dict` gave. Anything that it could not have written raises InputError.

        Returns
        -------
        Schema
            Equal to the one that was written.

        Examples
        --------
        >>> from dualforms import data
        >>> schema = data.Schema("libsvm", "label", 3)
        >>> data.Schema.from_dict(schema.to_dict()) == schema
        True
        """
        if not isinstance(data, dict) or set(data) != {item.name for item in fields(cls)}:
            raise _damaged("list of fields")
        _check_types(data)
        values: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in data.items()}
        values["categories"] = {name: tuple(v) for name, v in data["categories"].items()}
        schema = cls(**values)
        if not schema._is_consistent():
            raise _damaged("set of columns")
        return schema

    def _is_consistent(self) -> bool:
        if self.kind == "libsvm":
            return not (self.columns or self.features or self.categories or self.has_header)
        if self.kind == "sequences" and (len(self.features) != 1 or self.categories):
            return False
        return (
            (self.target in self.columns if self.target else self.labels is None)
            and set(self.categories) <= set(self.features) <= set(self.columns) - {self.target}
            and self.n_features == len(self.feature_names)
        )


def _check_types(data: dict[str, Any]) -> None:
    categories = data["categories"]
    valid = {
        "kind": data["kind"] in ("table", "sequences", "libsvm"),
        "target": data["target"] == "" or _are_names([data["target"]]),
        "n_features": type(data["n_features"]) is int and 1 <= data["n_features"] <= MAX_FEATURES,
        "labels": data["labels"] is None or _are_labels(data["labels"]),
        "columns": _are_names(data["columns"]),
        "features": _are_names(data["features"]),
        "categories": isinstance(categories, dict) and all(_are_names(v) and v for v in categories.values()),
        "has_header": type(data["has_header"]) is bool,
        "first_index": type(data["first_index"]) is int and data["first_index"] in (0, 1),
    }
    for name, is_valid in valid.items():
        if not is_valid:
            raise _damaged(f"field '{name}'")


def _is_distinct_list(values: object, kind: type) -> TypeGuard[list[Any]]:
    return (
        isinstance(values, list) and all(type(v) is kind for v in values) and len(set(values)) == len(values)
    )


def _are_names(values: object) -> bool:
    return _is_distinct_list(values, str) and all(name and printable(name) == name for name in values)


def _are_labels(values: object) -> bool:
    if _is_distinct_list(values, float):
        return bool(values) and all(map(math.isfinite, values))
    return _are_names(values) or _is_distinct_list(values, int)


def _damaged(part: str) -> InputError:
    return InputError(
        f"The stored description of the training data has an invalid {part}. Fit the model again."
    )
