"""What `verify --prove` adds to a certificate: a proof for the problem, or for each pair of classes."""

from __future__ import annotations

from typing import Any

from dualforms._core.description import Description, Labelled, Notes, Table
from dualforms._core.proof import Proof
from dualforms._core.rendering import plain

# By pair of classes, or under None alone. Empty if none was asked for.
Proofs = dict[Any, Proof]


def added_to_text(text: str, proofs: Proofs) -> str:
    if not proofs:
        return text
    if None in proofs:
        return f"{text}\n\n{proofs[None]}"
    rows = [(part, *map(repr, p.bracket), f"{p.relative_width:.1e}") for part, p in proofs.items()]
    table = Table(("part", "proved at least", "proved at most", "relative width"), rows)
    notes = [Labelled(f"Note on {part}:", note) for part, p in proofs.items() for note in p.notes]
    return f"{text}\n\n{plain.render(Description('Proofs', [table, Notes(notes)]))}"


def added_to_figures(figures: dict[str, Any], proofs: Proofs) -> dict[str, Any]:
    """Each proof beside the certificate of its own problem."""
    if None in proofs:
        return figures | {"proof": proofs[None].to_dict()}
    parts = {str(part): figures["parts"][str(part)] | {"proof": p.to_dict()} for part, p in proofs.items()}
    return figures | {"parts": figures["parts"] | parts}
