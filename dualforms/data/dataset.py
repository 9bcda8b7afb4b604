"""What reading a file gives."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from dualforms._core.types import Array, Rows
from dualforms.data.schema import Schema


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows ready for a kernel.

    `X` is a float array, a CSR array for a LIBSVM file, or a list of sequences. `y` is None when a file read
    for prediction has no labels. `lines` holds the file's line of each row, and `dropped` the lines left
    out for missing values. `notes` says what the reader decided, in sentences to show to the user.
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
