"""Writing a text file whole or not at all."""

from __future__ import annotations

import os
import shutil
import uuid
from pathlib import Path

from dualforms._core.inputs import file_path
from dualforms._core.text import printable
from dualforms.errors import InputError


def write_text(path: str | os.PathLike[str], text: str) -> None:
    path = file_path(path, "a file to write")
    content = text.encode("utf-8", "backslashreplace")
    try:
        if Path(path).exists() and not Path(path).is_file():  # a pipe or a device is not to be replaced
            Path(path).write_bytes(content)
        else:
            _replace(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise InputError(f"{printable(path)} cannot be written: {error.strerror}. Check the path.") from None


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_name(f".dualforms-{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
