"""The `dualforms` command."""

import click

from dualforms import __version__
from dualforms.cli._compare import compare
from dualforms.cli._export import export
from dualforms.cli._fit import fit
from dualforms.cli._predict import predict
from dualforms.cli._program import Program, examples
from dualforms.cli._verify import verify

__all__ = ["main"]


@click.group(
    "dualforms",
    cls=Program,
    commands=[compare, verify, fit, predict, export],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=examples(
        "compare",
        "verify heart_scale --model heart_scale.model -C 1",
        "fit train.csv --standardize --cv -o model.npz",
        "predict model.npz test.csv > predictions.csv",
    ),
)
@click.version_option(__version__, prog_name="dualforms", message="%(prog)s %(version)s")
def main() -> None:
    """Kernel machines as primal and dual convex programs, with a certificate for every answer."""
