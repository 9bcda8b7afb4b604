"""Helpers shared by the tests."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def data_file(name):
    """The path of a public data set; skips the test where the folder is absent."""
    path = Path(os.environ.get("DUALFORMS_DATA", ROOT.parent / "shared" / "data")) / name
    if not path.exists():
        pytest.skip(f"{name} is not here: set DUALFORMS_DATA to the folder of public data sets")
    return path
