"""The container: a zip of .npy arrays, one of which holds a JSON header."""

from __future__ import annotations

import io
import json
import os
import zipfile
from contextlib import suppress
from typing import IO, Any

import numpy as np

from dualforms._core.files import npy_array
from dualforms._core.resources import budget, require
from dualforms._core.types import Array
from dualforms.errors import InputError
from dualforms.persistence._fields import check, field

FORMAT = "dualforms model"
VERSION = 2
_FOREIGN = "It is not a dualforms model. Give a file written by dualforms.save or `dualforms fit`."
_BROKEN = "It is truncated or damaged. Copy or save it again."


def write(file: IO[bytes], header: dict[str, Any], arrays: dict[str, Array]) -> None:
    text = json.dumps({"format": FORMAT} | header, allow_nan=False)
    members: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8)} | arrays
    np.savez(file, **members)


def read(file: IO[bytes]) -> tuple[dict[str, Any], dict[str, Array]]:
    start = file.read(2)
    if start != b"PK":
        raise InputError(_BROKEN if b"PK".startswith(start) else _FOREIGN)
    if not file.seekable():  # a zip is read from its end
        file = io.BytesIO(start + file.read(int(budget())))
        require(len(file.getbuffer()), "A model from a pipe", "Name its file")
    try:
        return _contents(file, file.seek(0, os.SEEK_END))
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
    with suppress(InputError):
        if (array := npy_array(data)).dtype.kind in "biufSUMm":
            return array
    raise ValueError("not a plain array of the stated size")
