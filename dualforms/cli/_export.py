"""`dualforms export`."""

from __future__ import annotations

import click

from dualforms.cli import _console
from dualforms.cli._program import examples


@click.command(
    short_help="Write a saved model in LIBSVM's format.",
    epilog=examples("export model.npz -o heart.model", "export species.npz --renumber -o species.model"),
)
@click.argument("model_path", metavar="MODEL")
@click.option("-o", "--output", metavar="FILE", required=True, help="The LIBSVM model file to write, or -.")
@click.option("--renumber", is_flag=True, help="Number the classes from 1, as text labels need.")
def export(model_path: str, output: str, renumber: bool) -> None:
    """Write MODEL so that svm-predict gives the same predictions, or say why the format cannot hold it."""
    from dualforms import libsvm, persistence

    _console.check_files(output, model_path)
    model = persistence.load(model_path)
    labels = libsvm.export(model, output, renumber=renumber)
    if renumber:
        _console.note("The labels are " + ", ".join(f"{k} for {name!r}" for name, k in labels.items()) + ".")
    if model.schema and model.schema.kind == "table":
        names = ", ".join(f"{k}:{name}" for k, name in enumerate(model.schema.feature_names, 1))
        _console.note(f"The features are {names}.")
    _console.flush()
