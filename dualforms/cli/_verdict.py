"""A certificate as a command reports it: with the file's line numbers, and as an exit status."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from dualforms.cli._program import FAILED
from dualforms.data import Dataset
from dualforms.post.certificate import Certificate
from dualforms.verdict import Verdict
from dualforms.verifying.judging import passes

MOST_PARTS = 10


def status(certificate: Certificate) -> int:
    return 0 if passes(certificate) else FAILED


def text(certificate: Certificate, dataset: Dataset) -> str:
    notes, parts = list(certificate.notes), certificate.parts
    if len(parts) > MOST_PARTS:
        failed = sum(map(status, parts.values()))
        notes.append(f"{len(parts) - failed:,} of the {len(parts):,} parts pass. --json lists them all.")
        parts = dict([item for item in parts.items() if status(item[1])][:MOST_PARTS])
    lines = [str(dataset.lines[row.index]) for row in certificate.worst() if row.condition]
    if lines and certificate.verdict != Verdict.OPTIMAL:
        notes.append(f"Rows count from 0. The file's line for each of the worst: {', '.join(lines)}.")
    return str(replace(certificate, notes=tuple(notes), parts=parts))


def figures(certificate: Certificate, dataset: Dataset) -> dict[str, Any]:
    return _with_lines(certificate.to_dict(), dataset.lines)


def _with_lines(data: dict[str, Any], lines: list[int]) -> dict[str, Any]:
    worst = [row | {"line": lines[row["index"]]} for row in data["worst"]]
    return data | {"worst": worst, "parts": {key: _with_lines(p, lines) for key, p in data["parts"].items()}}
