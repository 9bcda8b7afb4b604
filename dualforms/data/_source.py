"""A file's bytes and text, within the limits on size."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import re
import zlib

from dualforms.errors import InputError, TooLargeError

MAX_BYTES = 2**29
MAX_CELLS = 50_000_000
MAX_FEATURES = 100_000_000


def check_size(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise TooLargeError(f"It has more than {limit:,} {unit}, which is the limit. Use a part of the data.")


def load(path: str | os.PathLike[str]) -> bytes:
    """The content, unpacked if it is gzip. A pipe works too."""
    try:
        with open(path, "rb") as file:
            check_size(os.fstat(file.fileno()).st_size, MAX_BYTES, "bytes")
            content = file.read(MAX_BYTES + 1)
        if content.startswith(b"\x1f\x8b"):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError("The gzip file is damaged or cut short. Copy or compress it again.") from None
    except OSError as error:
        raise InputError(f"It cannot be read: {error.strerror}. Check the path.") from None
    check_size(len(content), MAX_BYTES, "bytes")
    return content


def text_lines(content: bytes, notes: list[str]) -> list[str]:
    """The lines of UTF-8, UTF-16 or Windows-1252 text, whatever ends them."""
    utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
        notes.append("The file is not UTF-8, so it was read as Windows-1252.")
    start = text[:4096]
    if "\ufffd" in text or sum(char < " " and not char.isspace() for char in start) > 2 + len(start) / 50:
        raise InputError(
            "It is not text in UTF-8, UTF-16 with a byte-order mark, or Windows-1252, and not gzip or xlsx. "
            "Unpack it, or save it as UTF-8 CSV or as xlsx."
        )
    if re.match(r'\s*(\{\s*"|\[\s*[\[{]|<(\?xml|!doctype|html))', start, re.IGNORECASE):
        raise InputError("It is JSON, XML or HTML, not a table. Save the data as CSV or xlsx.")
    return text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n").split("\n")
