"""One check for each kind of argument. Arrays come back as private, finite float64 copies."""

from __future__ import annotations

import math
import numbers
import os
import sys
from collections.abc import Collection
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from dualforms._core.types import Array, Matrix
from dualforms.errors import InputError

T = TypeVar("T")

LONGEST_QUOTE = 60  # characters of a refused value that an error repeats
# The frozen copies that `matrix` has made. One that comes back is private already, and may be n x n.
_checked: WeakValueDictionary[int, Array] = WeakValueDictionary()


def is_sparse(X: Any) -> bool:
    # Nothing can be sparse before scipy.sparse is loaded, so asking need not load it.
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(X))


def dense(X: Matrix) -> Array:
    return np.asarray(X.toarray() if is_sparse(X) else X)


def squared_norms(X: Matrix) -> Array:
    if is_sparse(X):
        return np.asarray(X.multiply(X).sum(axis=1)).ravel()
    return np.asarray(np.einsum("ij,ij->i", X, X))


def frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array


def number(value: Any, name: str, *, above: float | None = None, least: float | None = None) -> float:
    """A finite real number, optionally strictly `above` or at `least` a bound."""
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    try:
        x = float(value) if real else math.nan
    except OverflowError:
        x = math.inf
    if math.isfinite(x) and (above is None or x > above) and (least is None or x >= least):
        return x
    bound = f" above {above:g}" if above is not None else "" if least is None else f" of at least {least:g}"
    raise InputError(f"{name} is {value!r}. Pass a finite number{bound}.")


def count(value: Any, name: str) -> int:
    if number(value, name, least=1) != int(value):
        raise InputError(f"{name} is {value!r}. Pass a whole number of at least 1.")
    return int(value)


def flag(value: Any, name: str) -> bool:
    """True or False, Python's or NumPy's."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} is {_quoted(value)}. Pass True or False.")
    return bool(value)


def choice(value: T, name: str, options: Collection[str | None]) -> T:
    """One of several names. None counts only if it is among the `options`."""
    if isinstance(value, str | None) and value in options:
        return value
    *others, last = map(repr, options)
    listed = f"{', '.join(others)} or {last}" if others else last
    raise InputError(f"{name} is {_quoted(value)}. Pass {listed}.")


def tolerance(tol: Any) -> float:
    """A bound on a relative error. Any answer meets a bound of 1, so it must lie strictly between 0 and 1."""
    if number(tol, "tol", above=0) >= 1:
        raise InputError(f"tol is {tol!r}. It bounds a relative gap, so pass a number below 1.")
    return float(tol)


def jobs(n_jobs: Any) -> int | None:
    """A number of workers as joblib counts them, or None for joblib's default."""
    if n_jobs is None:
        return None
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise InputError(f"n_jobs is {_quoted(n_jobs)}. Pass a number of workers, -1 for all cores, or None.")
    return int(n_jobs)


def file_path(path: Any, of: str = "a file") -> str:
    """A path as text. A number is refused, since `open` would take it for a file descriptor."""
    if not isinstance(path, str | os.PathLike) or "\0" in os.fsdecode(path):
        raise InputError(f"path is {_quoted(path)}. Give the path of {of}.")
    return os.fsdecode(path)


def _quoted(value: Any) -> str:
    return repr(value)[:LONGEST_QUOTE]


def matrix(X: Any, name: str) -> Matrix:
    """A private copy of X as a finite float matrix. Sparse input stays sparse, as CSR."""
    if _checked.get(id(X)) is X and X is not None and not X.flags.writeable:
        return X
    copy = _sparse_copy(X, name) if is_sparse(X) and X.ndim == 2 else frozen(_floats(X, name))
    if copy.ndim and copy.shape[0] == 0:
        raise InputError(f"{name} has no rows. Pass at least one.")
    if copy.ndim != 2:
        raise InputError(
            f"{name} has shape {copy.shape}, but must be a matrix with one row per example. "
            f"Use {name}.reshape(-1, 1) for one feature, or {name}.reshape(1, -1) for one row."
        )
    if copy.shape[1] == 0:
        raise InputError(f"{name} has no columns. Pass at least one feature.")
    _require_finite(copy, name)
    if not is_sparse(copy):
        _checked[id(copy)] = copy
    return copy


def as_matrix(X: Any) -> Matrix:
    """X itself if it is a matrix that arithmetic can use as it stands, and otherwise a checked copy."""
    ready = (is_sparse(X) or type(X) is np.ndarray) and X.ndim == 2 and X.dtype.kind in "fO"
    return X if ready else matrix(X, "X")


def vector(values: Any, name: str, length: int, per: str = "row of X") -> Array:
    """A private copy of `values` as `length` finite floats."""
    array = flat(_floats(values, name), name, length, per)
    _require_finite(array, name)
    return frozen(array)


def flat(array: Array, name: str, length: int, per: str = "row of X") -> Array:
    if array.shape not in ((length,), (length, 1)):
        raise InputError(f"{name} has shape {array.shape}. Pass {length} values, one per {per}.")
    return array.reshape(length)


def _sparse_copy(X: Matrix, name: str) -> Matrix:
    from scipy.sparse import csr_array

    _require_real(X.dtype, name)
    copy = csr_array(X, dtype=np.float64, copy=True)
    copy.sum_duplicates()
    return copy


def _require_real(dtype: Any, name: str) -> None:
    if dtype.kind in "cmM":
        raise InputError(f"{name} holds {dtype} values. Convert them to real numbers.")


def _floats(values: Any, name: str) -> Array:
    try:
        array = dense(values)
        with np.errstate(over="ignore"):  # reported later, as an infinity with its place
            copy = array if array.dtype.kind in "cmM" else np.array(array, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} {_first_fault(values)}") from None
    _require_real(copy.dtype, name)
    if np.ma.isMaskedArray(values):
        copy[np.ma.getmaskarray(values)] = np.nan
    return copy


def _first_fault(values: Any) -> str:
    shape = None
    rows = values.to_numpy() if hasattr(values, "to_numpy") else values
    for i, row in enumerate(rows if np.iterable(rows) else [rows]):
        if (cells := _converted(row)) is None:
            return _not_numeric(row, i)
        if shape not in (None, cells.shape):
            return f"has {cells.size} values in row {i}, unlike the rows before. Make the rows equally long."
        shape = cells.shape
    return "is not an array of numbers. Pass a NumPy array or a list."


def _converted(value: Any) -> Array | None:
    try:
        return np.array(value, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        return None


def _not_numeric(row: Any, i: int) -> str:
    cells = row.tolist() if isinstance(row, np.ndarray | np.generic) else row
    faults = enumerate(cells if isinstance(cells, list | tuple) else [])
    column, cell = next(((f", column {j}", c) for j, c in faults if _converted(c) is None), ("", cells))
    if is_missing(cell):
        return f"has a missing value in row {i}{column}. Drop that row or replace the value."
    return (
        f"is not numeric in row {i}{column}: {_quoted(cell)}. "
        "Encode it as numbers, or use a kernel on sequences."
    )


def is_missing(value: Any) -> bool:
    try:
        return bool(value is None or value != value)
    except (TypeError, ValueError):  # pandas.NA refuses to be compared
        return True


def _require_finite(X: Matrix, name: str) -> None:
    finite = np.isfinite(X.data if is_sparse(X) else X)
    if finite.all():
        return
    first = int(np.argmin(finite))
    place: tuple[Any, ...]
    if is_sparse(X):
        value = X.data[first]
        place = (np.searchsorted(X.indptr, first, "right") - 1, X.indices[first])
    else:
        value = X.flat[first]
        place = np.unravel_index(first, X.shape)
    where = ", ".join(f"{axis} {i}" for axis, i in zip(("row", "column"), place, strict=False))
    kind = "NaN" if np.isnan(value) else "infinity"
    raise InputError(f"{name} has {kind} in {where}. Drop that row or replace the value.")
