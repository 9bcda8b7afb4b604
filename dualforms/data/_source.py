"""What a file's bytes are, and its lines if they are text."""

from __future__ import annotations

import re
from typing import IO

from dualforms._core import files
from dualforms.data._text import ENCODING
from dualforms.errors import InputError

MAX_BYTES = files.MAX_BYTES
MAX_CELLS = 50_000_000
MAX_FEATURES = 100_000_000
ZIP = b"PK\x03\x04"
# Formats that hold tables and are not read, by their first bytes.
_FOREIGN = {
    "a Parquet file": rb"PAR1[\0-\x1f]",
    "a MAT file": rb"MATLAB \d\.\d MAT-file",
    "an HDF5 file": rb"\x89HDF",
    "an Arrow or Feather file": rb"ARROW1\0",
    "an xls workbook": rb"\xd0\xcf\x11\xe0",
    "an R data file": rb"(RDX\d\n)?X\n\0",
    "an SQLite database": rb"SQLite format 3\0",
    "a pickle": rb"\x80[\2-\5]",
    "a tar, zstd or 7z archive": rb"(?s:.{257})ustar[\0 ]|\x28\xb5\x2f\xfd|7z\xbc\xaf",
}


def content(file: IO[bytes], encoding: str | None, notes: list[str]) -> bytes | list[str]:
    """The bytes of a workbook or an array. Of anything else, the lines."""
    data = files.unpacked(file, MAX_BYTES)
    if data.startswith((ZIP, files.NPY)):
        return data
    text = decoded(data, encoding, notes)
    del data  # each step makes a copy, and two at a time are enough
    return text.split("\n")


def decoded(content: bytes, encoding: str | None, notes: list[str]) -> str:
    """The text, with a line feed for whatever ends a line."""
    for name, magic in _FOREIGN.items():
        if re.match(magic, content):
            raise InputError(f"It is {name}, which dualforms does not read. Save its table as CSV or xlsx.")
    try:
        text, used = files.decoded(content, encoding)
        if "\ufffd" in text or _is_binary(text[:4096]):
            raise UnicodeError
    except UnicodeError:
        raise InputError(
            f"It is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}, or has lost characters. "
            f"Save it as UTF-8 CSV or as xlsx, or name its encoding with {ENCODING}."
        ) from None
    if used == "cp1252" and not encoding:
        notes.append(f"The file is not UTF-8, so it was read as Windows-1252. Change that with {ENCODING}.")
    if re.match(r'\s*(\{\s*"|\[\s*[\[{]|<(\?xml|!doctype|html))', text, re.IGNORECASE):
        raise InputError("It is JSON, XML or HTML, not a table. Save the data as CSV or xlsx.")
    text = text.replace("\0", "")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _is_binary(start: str) -> bool:
    """Text may have a stray control character, but not one in fifty."""
    return sum(char < " " and not char.isspace() for char in start) > 2 + len(start) / 50
