"""LIBSVM's sparse text format: `label index:value index:value ... # comment`.

scikit-learn's parser is not used because it names no line in its errors and needs a label on every row.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import islice

import numpy as np

from dualforms._core.files import check_size
from dualforms._core.types import Array, Matrix
from dualforms.data import _numbers, _source
from dualforms.data._column import Column
from dualforms.data._text import quoted
from dualforms.errors import InputError

_PAIR = r"\d{1,18}:[^\s:]++"
_PAIRS = re.compile(rf"(?:{_PAIR}\s*+)*+")
# Fixed-width writers pad after the colon. What follows must be a value, and not the next pair.
_PADDING = re.compile(r"(?<=\d:)[ \t]++(?=[^\s:]++(?!:))")
_LABEL = r"[-+]?[\w.]++(?:[-+,]\d++)*+"
_ROW = re.compile(rf"(?:{_LABEL}\s++)?(?:qid:\d++\s++)?(?:\d++:[^\s:,;]++(?:,\d++)?\s*+)++")


@dataclass(frozen=True)
class Sparse:
    """The labels, and the row, index and value of each entry."""

    labels: Column
    rows: Array
    indices: Array
    values: Array

    def matrix(self, first_index: int, width: int) -> Matrix:
        from scipy.sparse import csr_array

        # scikit-learn takes only 32-bit indices, and the limits on size keep ours within them.
        places = self.rows.astype(np.int32), (self.indices - first_index).astype(np.int32)
        return csr_array((self.values, places), shape=(len(self.labels.cells), width))


def recognises(lines: list[str], expected: bool) -> bool:
    """Whether most of the first lines with more than a label are rows of this format."""
    texts = map(_content, lines)
    sample = list(islice((text for text in texts if text and not _numbers.is_number(text)), 20))
    return 2 * sum(bool(_ROW.fullmatch(text)) for text in sample) >= len(sample) if sample else expected


def parse(lines: list[str], notes: list[str]) -> Sparse:
    check_size(sum(line.partition("#")[0].count(":") for line in lines), _source.MAX_CELLS, "values")
    labels = []
    bodies = []
    numbers = []
    queries = False
    for number, line in enumerate(lines, 1):
        if not (text := _content(line)):
            continue
        label, body = _first_word(text)
        if ":" in label:
            label = ""
            body = text
        if body.startswith("qid:"):
            queries = True
            body = _first_word(body)[1]
        if not _PAIRS.fullmatch(body):
            word = next(word for word in body.split() if not re.fullmatch(_PAIR, word))
            raise InputError(
                f"Line {number}: {quoted(word)} is not index:value, as a LIBSVM file needs. "
                "Correct it, or start the line with # if it is a comment."
            )
        labels.append(label)
        bodies.append(body)
        numbers.append(number)
    if not labels:
        raise InputError("It is empty. Save the data again.")
    if queries:
        notes.append("The qid fields are not used.")
    counts = [body.count(":") for body in bodies]
    rows = np.repeat(np.arange(len(labels)), counts)
    words = " ".join(bodies).replace(":", " ").split()
    indices = np.fromiter(map(int, words[::2]), np.int64, len(rows))
    _check_indices(rows, indices, numbers)
    values = Column("a value", False, words[1::2], np.array(numbers)[rows].tolist()).numbers()
    column = Column("the label", False, labels, numbers)
    if (listing := next((label for label in labels if "," in label), None)) and "," not in "".join(bodies):
        raise column.error(listing, "is a list of labels. Give each row one label.")
    return Sparse(column, rows, indices, values)


def _content(line: str) -> str:
    text = line.partition("#")[0].strip()
    return _PADDING.sub("", text) if ": " in text or ":\t" in text else text


def _first_word(text: str) -> tuple[str, str]:
    word, *rest = text.split(None, 1)
    return word, "".join(rest)


def _check_indices(rows: Array, indices: Array, lines: list[int]) -> None:
    if indices.max(initial=0) > _source.MAX_FEATURES:
        raise InputError(
            f"Line {lines[rows[indices.argmax()]]} has the index {indices.max()}, and the limit is "
            f"{_source.MAX_FEATURES:,}. Number the features from 1."
        )
    keys = np.sort(rows * (_source.MAX_FEATURES + 1) + indices, kind="stable")
    if len(repeated := keys[1:][keys[1:] == keys[:-1]]):
        row, index = divmod(int(repeated[0]), _source.MAX_FEATURES + 1)
        raise InputError(f"Line {lines[row]} gives the index {index} twice. Keep one of the two values.")
