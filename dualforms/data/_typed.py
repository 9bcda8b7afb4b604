"""ARFF and .npy, which state their own layout, to tables.

SciPy's ARFF reader is not used because it names no line in its errors, and takes no strings or sparse rows.
"""

from __future__ import annotations

import re

from dualforms._core.files import check_size, npy_array
from dualforms.data import _source, _table
from dualforms.data._text import quoted
from dualforms.errors import InputError

# A quoted word, a bare one or a brace. Commas and blanks separate, and % starts a comment.
_TOKEN = re.compile(r"""%.*|'((?:\\.|[^'\\])*+)'|"((?:\\.|[^"\\])*+)"|([^\s,{}%]+|[{}])""")


def from_npy(content: bytes) -> _table.Table:
    array = npy_array(content)
    names = array.dtype.names
    if array.ndim != (1 if names else 2) or not array.size or array.dtype.kind in "cS":
        raise InputError(
            f"It is an array of shape {array.shape} and type {quoted(array.dtype)}. "
            "Save a matrix of real numbers, with one row for each case and the target as a column."
        )
    check_size(array.size * len(names or [0]), _source.MAX_CELLS, "cells")
    try:
        values = (array * 1 if array.dtype == bool else array).tolist()
    except (SystemError, ValueError):  # NumPy checks the characters of its strings only here
        raise InputError("The text in the .npy file is damaged. Save it again.") from None
    rows = {line: [str(value).strip() for value in row] for line, row in enumerate(values, 1)}
    return _table.of(rows, list(names) if names else None, len(rows[1]))


def is_arff(lines: list[str]) -> bool:
    first = next((text for line in lines if (text := line.strip()) and text[0] != "%"), "")
    return bool(re.match(r"@(relation|attribute)\s", first, re.IGNORECASE))


def from_arff(lines: list[str]) -> _table.Table:
    """A nominal attribute is a column of categories, even if they are numbers."""
    filled = ((line, words) for line, text in enumerate(lines, 1) if (words := _words(text)))
    attributes = []
    for line, (keyword, *words) in filled:
        if keyword.lower() == "@data":
            break
        if keyword.lower() == "@attribute" and len(words) > 1 and words[1].lower() != "relational":
            attributes.append(words)
        elif keyword.lower() not in ("@relation", "@inputs", "@outputs", "@output"):  # the last are KEEL's
            raise InputError(f"Line {line} is not @data, or a plain @attribute with a type. Correct it.")
    is_nominal = [words[1] == "{" and len(words) > 2 for words in attributes]
    zeros = [words[2] if nominal else "0" for words, nominal in zip(attributes, is_nominal, strict=True)]
    check_size(len(zeros) * len(lines), _source.MAX_CELLS, "cells")
    rows = {line: _dense(words, zeros, line) if words[0] == "{" else words for line, words in filled}
    if not (rows and attributes):
        raise InputError("It has no @attribute, or no rows after @data. Save the data again.")
    table = _table.of(rows, [words[0] for words in attributes], len(attributes))
    for column, nominal in zip(table.columns, is_nominal, strict=False):
        column.is_nominal = nominal
    return table


def _words(text: str) -> list[str]:
    words = (match[match.lastindex] for match in _TOKEN.finditer(text) if match.lastindex)
    return [re.sub(r"\\(.)", r"\1", word).strip() if "\\" in word else word.strip() for word in words]


def _dense(words: list[str], zeros: list[str], line: int) -> list[str]:
    """The row `{index value, ...}`, in which an absent attribute is 0 or its first category."""
    given = dict(zip(words[1:-1:2], words[2:-1:2], strict=False))
    is_whole = words[-1] == "}" and len(words) == 2 * len(given) + 2
    row = [given.pop(str(j), zero) for j, zero in enumerate(zeros)]
    if given or not is_whole:
        raise InputError(f"Line {line} is not {{index value, ...}} with each index once, from 0. Correct it.")
    return row
