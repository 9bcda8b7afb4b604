"""What reading a file gives."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from dualforms._core.types import Array, Rows
from dualforms.data.schema import Schema


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows ready for a kernel.

    Attributes
    ----------
    X : array, CSR array or list of str
        Floats; sparse for a LIBSVM file; or the sequences.
    y : array or None
        The targets. None when a file read for prediction has none.
    lines, dropped : list of int
        The file's line of each row, and the lines left out for missing values.
    notes : list of str
        What the reader decided, in sentences to show to the user.
    schema : Schema
        The columns, their encodings and the labels.

    Examples
    --------
    >>> from pathlib import Path
    >>> from dualforms.data import read
    >>> _ = Path("points").write_text("+1 1:0.5 3:2\\n-1 2:1\\n")
    >>> read("points")
    <Dataset: 2 rows, 3 features, libsvm>
    """

    X: Rows
    y: Array | None
    lines: list[int]
    dropped: list[int]
    notes: list[str]
    schema: Schema

    @cached_property
    def feature_names(self) -> list[str]:
        """The name of each column of X."""
        if self.schema.kind == "libsvm":
            return replace(self.schema, n_features=self.X.shape[1]).feature_names
        return self.schema.feature_names

    def __repr__(self) -> str:
        return f"<Dataset: {len(self.lines):,} rows, {self.schema.n_features:,} features, {self.schema.kind}>"
