"""Bytes from and to files. The path `-`, given as text, is standard input or standard output."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import math
import os
import re
import shutil
import sys
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from dualforms._core.inputs import file_path
from dualforms._core.text import printable
from dualforms._core.types import Array
from dualforms.errors import InputError, TooLargeError

STANDARD = "-"
MAX_BYTES = 2**29
PIECE_BYTES = 2**20
NPY = b"\x93NUMPY"
# Each compressed format's first bytes, and its reader.
_PACKED: dict[str, tuple[bytes, Callable[[IO[bytes]], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bz2": (rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", bz2.open),
    "xz": (rb"\xfd7zXZ\0", lzma.open),
}


def check_size(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise TooLargeError(f"It has more than {limit:,} {unit}, which is the limit. Use a part of the data.")


@contextmanager
def reading(path: Any, of: str = "a file") -> Iterator[IO[bytes]]:
    """The open file. An error within the block gets its name."""
    name = "Standard input" if _is_standard(path) else printable(file_path(path, of))
    try:
        if _is_standard(path):
            yield _binary(sys.stdin, "It")
        else:
            with open(path, "rb") as file:
                yield file
    except IsADirectoryError:
        raise InputError(f"{name}: It cannot be read: it is a folder, not a regular file.") from None
    except OSError as error:
        raise InputError(f"{name}: It cannot be read: {error.strerror}. Check the path.") from None
    except InputError as error:
        raise error._at(name) from error.__cause__


def unpacked(file: IO[bytes], limit: int = MAX_BYTES) -> bytes:
    """The content, decompressed if it is gzip, bz2 or xz. Both forms must be within `limit` bytes."""
    size = 0
    if file.seekable():  # so that a huge file is refused unread
        start = file.tell()
        size = file.seek(0, os.SEEK_END) - start
        check_size(size, limit, "bytes")
        file.seek(start)
    content = _limited(file, limit, size)
    for name, (magic, reader) in _PACKED.items():
        if re.match(magic, content):
            try:
                return _limited(reader(io.BytesIO(content)), limit)
            except (OSError, EOFError, zlib.error, lzma.LZMAError):
                raise InputError(
                    f"The {name} file is damaged or cut short. Copy or compress it again."
                ) from None
    return content


def _limited(file: IO[bytes], limit: int, expected: int = 0) -> bytes:
    """In pieces, since one read would first claim memory for all that it was asked for."""
    pieces = []
    size = 0
    while piece := file.read(max(expected - size, PIECE_BYTES)):
        pieces.append(piece)
        size += len(piece)
        check_size(size, limit, "bytes")
    return b"".join(pieces)


def decoded(content: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text and its encoding: the one given, or the first of UTF-8, UTF-16 and Windows-1252 that fits.

    Raises UnicodeError if none does.
    """
    if encoding:
        return content.decode(encoding).removeprefix("\ufeff"), encoding
    if content.isascii():
        return content.decode("ascii"), "utf_8"
    from charset_normalizer import from_bytes

    # A table is no prose, so the test of how much it reads like a language is cut to nothing. Left on, it
    # refuses a tenth of short Windows-1252 tables, and garbles some UTF-8 ones.
    found = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if found is None:
        raise UnicodeError
    return str(found), found.encoding


def npy_array(content: bytes) -> Array:
    """The array in a .npy file. Unlike numpy.load, this allocates nothing on the word of its header."""
    stream = io.BytesIO(content)
    npy: Any = np.lib.format
    try:
        is_first = npy.read_magic(stream) == (1, 0)
        shape, fortran, dtype = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(stream)
        values = np.frombuffer(content, dtype, offset=stream.tell())  # refuses Python objects
        return values.reshape(shape, order="F" if fortran else "C")
    except Exception:  # a damaged header can raise nearly anything
        raise InputError(
            "It is a damaged .npy file, or holds Python objects. Save an array of numbers."
        ) from None


@contextmanager
def writing(path: Any) -> Iterator[IO[bytes]]:
    """A stream to fill. Whatever happens, a regular file holds its old content or all of the new."""
    if _is_standard(path):
        yield _binary(sys.stdout, "Standard output")
        sys.stdout.flush()
        return
    target = Path(file_path(path, "a file to write"))
    try:
        if target.is_dir():
            raise InputError(f"{printable(target)} is a folder. Give the name of a file to write.")
        is_device = target.exists() and not target.is_file()  # a pipe or a device is not to be replaced
        with target.open("wb") if is_device else _draft_of(Path(os.path.realpath(target))) as file:
            yield file
    except OSError as error:
        raise InputError(
            f"{printable(target)} cannot be written: {error.strerror}. Check the path."
        ) from None


def write_text(path: Any, text: str) -> None:
    """Write UTF-8, whole or not at all."""
    with writing(path) as file:
        # A chunk at a time: a pipe that closes half way takes a part, and fails only on the next write.
        shutil.copyfileobj(io.BytesIO(text.encode("utf-8", "backslashreplace")), file, io.DEFAULT_BUFFER_SIZE)


@contextmanager
def _draft_of(path: Path) -> Iterator[IO[bytes]]:
    draft = path.with_name(f".dualforms-{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _is_standard(path: Any) -> bool:
    return isinstance(path, str) and path == STANDARD


def _binary(stream: Any, name: str) -> IO[bytes]:
    if not hasattr(stream, "buffer"):
        raise InputError(f"{name} is closed, or is a stream of text only. Name a file.")
    buffer: IO[bytes] = stream.buffer
    return buffer
