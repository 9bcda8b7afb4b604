"""Helpers shared by the tests."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def data_file(name):
    """The path of a public data set; skips the test where the folder is absent."""
    folder = os.environ.get("DUALFORMS_DATA")
    if not folder or not (path := Path(folder) / name).exists():
        pytest.skip(f"{name} is not here: set DUALFORMS_DATA to the folder of public data sets")
    return path
