"""A certificate as a command reports it: with the file's line numbers, and as an exit status."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from dualforms._core.verdict import Verdict
from dualforms.cli._program import FAILED
from dualforms.data import Dataset
from dualforms.post.certificate import Certificate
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
    return str(with_lines(replace(certificate, notes=tuple(notes), parts=parts), dataset))


def with_lines(certificate: Certificate, dataset: Dataset) -> Certificate:
    """The certificate with a note of where its worst rows are in the file."""
    if certificate.given:  # its rows are named in the diagnosis
        return replace(certificate, notes=(*certificate.notes, "Rows count from 0."))
    lines = [str(dataset.lines[row.index]) for row in certificate.worst() if row.condition]
    if not lines or certificate.verdict == Verdict.OPTIMAL:
        return certificate
    note = f"Rows count from 0. The file's line for each of the worst: {', '.join(lines)}."
    return replace(certificate, notes=(*certificate.notes, note))


def figures(certificate: Certificate, dataset: Dataset) -> dict[str, Any]:
    return _lined(certificate.to_dict(), dataset.lines)


def _lined(data: dict[str, Any], lines: list[int]) -> dict[str, Any]:
    worst = [row | {"line": lines[row["index"]]} for row in data["worst"]]
    return data | {"worst": worst, "parts": {key: _lined(p, lines) for key, p in data["parts"].items()}}
