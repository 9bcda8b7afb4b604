"""The container: a zip of .npy arrays, one of which holds a JSON header."""

from __future__ import annotations

import io
import json
import math
import os
import shutil
import uuid
import warnings
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from dualforms._core.resources import require
from dualforms._core.types import Array
from dualforms.errors import InputError
from dualforms.persistence._fields import check, field

FORMAT, VERSION = "dualforms model", 1
_FOREIGN = "It is not a dualforms model. Give a file written by dualforms.save or `dualforms fit`."
_BROKEN = "It is truncated or damaged. Copy or save it again."


def write(path: Path, header: dict[str, Any], arrays: dict[str, Array]) -> None:
    """The path holds the old file or the whole new one, whatever happens."""
    path = Path(os.path.realpath(path))
    if path.exists() and not path.is_file():
        raise InputError("It is a folder or a device. Give the path of a file.")
    text = json.dumps({"format": FORMAT, "version": VERSION} | header, allow_nan=False)
    members: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8)} | arrays
    temporary = path.with_name(f".dualforms-{uuid.uuid4().hex}.tmp")
    try:
        with temporary.open("xb") as file:
            if path.exists():
                shutil.copymode(path, temporary)
            np.savez(file, **members)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def read(path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    if path.exists() and not path.is_file():
        raise InputError("It is not a regular file. Give the path of a saved model.")
    with path.open("rb") as file:
        start = file.read(2)
        if start != b"PK":
            raise InputError(_BROKEN if b"PK".startswith(start) else _FOREIGN)
        try:
            with warnings.catch_warnings(action="ignore"):  # from Python's parser, on damaged .npy headers
                return _contents(file, path.stat().st_size)
        except InputError:
            raise
        except Exception as error:  # zipfile, zlib, json and NumPy each fail in many ways of their own
            raise InputError(_BROKEN) from error


def _contents(file: IO[bytes], size: int) -> tuple[dict[str, Any], dict[str, Array]]:
    with zipfile.ZipFile(file) as archive:
        if "header.npy" not in archive.namelist():
            raise InputError(_FOREIGN)
        if (unpacked := sum(member.file_size for member in archive.infolist())) > size:
            require(unpacked, "Unpacking this compressed model", "Use the file as it was saved")
        header = _header(archive.read("header.npy"))
        names = field(header, "arrays", list)
        return header, {name: _array(archive.read(f"{name}.npy")) for name in names}


def _header(data: bytes) -> dict[str, Any]:
    try:
        header = json.loads(_array(data).tobytes().decode())
    except ValueError:
        raise InputError(_FOREIGN) from None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise InputError(_FOREIGN)
    if (version := field(header, "version", int)) > VERSION:
        raise InputError(
            f"It has format version {version}, and this dualforms reads up to {VERSION}. Upgrade dualforms."
        )
    check(version >= 1, "version")
    return header


def _array(data: bytes) -> Array:
    """Unlike numpy.load, this allocates nothing on the word of the array's own header."""
    stream, npy = io.BytesIO(data), np.lib.format
    read_header: Any = (
        npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    )
    shape, fortran, dtype = read_header(stream)
    if dtype.kind not in "biufSUMm" or math.prod(shape) * dtype.itemsize != len(data) - stream.tell():
        raise ValueError("not a plain array of the stated size")
    return np.frombuffer(data, dtype, offset=stream.tell()).reshape(shape, order="F" if fortran else "C")
