"""An xlsx workbook to rows of cells. openpyxl does the parsing."""

from __future__ import annotations

import io
import zipfile
from contextlib import closing
from typing import Any

from dualforms._core.files import check_size
from dualforms.data import _source
from dualforms.data._delimited import Grid
from dualforms.data._text import listed, quoted
from dualforms.errors import InputError, TooLargeError

_SHEET_ROWS = 2**20


def split(content: bytes, notes: list[str]) -> Grid:
    """The first visible sheet that is not much smaller than the largest, as a sheet of notes is."""
    try:
        sheets = _sheets(io.BytesIO(content))
    except (TooLargeError, Warning):  # a warning of openpyxl's, under a filter that makes it an error
        raise
    except Exception:  # A damaged file surfaces as any error of the zip, XML and workbook layers.
        raise InputError(
            "It is a zip archive, but not a readable xlsx workbook. Unpack it, or save it as xlsx or CSV."
        ) from None
    if not sheets:
        return {}
    sizes = {name: sum(len(row) - row.count("") for row in grid.values()) for name, grid in sheets.items()}
    chosen = next(name for name, size in sizes.items() if 4 * size >= max(sizes.values()))
    if others := [quoted(name) for name in sheets if name != chosen]:
        notes.append(f"Read the sheet {quoted(chosen)}, and not {listed(others)}.")
    width = max(map(len, sheets[chosen].values()))
    check_size(width * len(sheets[chosen]), _source.MAX_CELLS, "cells")
    return {line: row + [""] * (width - len(row)) for line, row in sheets[chosen].items()}


def _sheets(file: io.BytesIO) -> dict[str, Grid]:
    from openpyxl import load_workbook

    with zipfile.ZipFile(file) as archive:
        check_size(sum(part.file_size for part in archive.infolist()), _source.MAX_BYTES, "bytes")
    with closing(load_workbook(file, read_only=True, data_only=True)) as book:
        grids = {sheet.title: _grid(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    return {name: grid for name, grid in grids.items() if grid}


def _grid(sheet: Any) -> Grid:
    sheet.reset_dimensions()  # Some writers state a wrong extent, which would cut the table short.
    grid: Grid = {}
    cells = 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells += len(values)
        check_size(line, _SHEET_ROWS, "rows in a sheet")
        check_size(cells, _source.MAX_CELLS, "cells")
        if any(row := [_cell(value) for value in values]):
            grid[line] = row
    return grid


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    text = "" if value is None else str(value).strip()
    # A stored 1.234 is never a grouped 1234, and a fourth decimal says so.
    return text + "0" if isinstance(value, float) and text[-4:-3] == "." and "e" not in text else text
