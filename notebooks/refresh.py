"""Run the notebooks afresh and store their outputs: `python notebooks/refresh.py [NOTEBOOK ...]`."""

import base64
import io
import os
import tempfile
from pathlib import Path

import click
import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from PIL import Image

FOLDER = Path(__file__).resolve().parent
WIDGET = "application/vnd.jupyter.widget-view+json"
SLIDERS = "Run this cell in JupyterLab to get the sliders."


def notebooks():
    return sorted(FOLDER.glob("[0-9][0-9]-*.ipynb"))


def execute(notebook, folder=FOLDER):
    """Run every cell in a new kernel of this Python, whatever other kernels are installed."""
    env = os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    options = {"timeout": 600, "record_timing": False, "coalesce_streams": True, "store_widget_state": False}
    with tempfile.TemporaryDirectory() as sockets:
        # Kernels that start together can race for a TCP port, but not for a file of their own.
        private = {"transport": "ipc", "ip": f"{sockets}/kernel"} if os.name == "posix" else {}
        manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **private)
        NotebookClient(notebook, manager, **options).execute(cwd=folder, env=env, cleanup_kc=True)
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [compact(output) for output in without_widgets(cell.outputs)]
    return notebook


def without_widgets(outputs):
    """A stored widget shows as an error. A cell's result becomes a line of text, and a progress bar goes."""
    for output in outputs:
        if WIDGET not in output.get("data", {}):
            yield output
        elif output.output_type == "execute_result":
            output.data = {"text/plain": SLIDERS}
            yield output


def compact(output):
    """A plot has few colours, so a palette stores it in a fraction of the bytes."""
    if picture := output.get("data", {}).get("image/png"):
        image, buffer = Image.open(io.BytesIO(base64.b64decode(picture))).convert("RGB"), io.BytesIO()
        image.quantize(256, Image.Quantize.MAXCOVERAGE).save(buffer, "png", optimize=True)
        output.data["image/png"] = base64.b64encode(buffer.getvalue()).decode()
    return output


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(paths):
    failed = []
    for path in paths or notebooks():
        try:
            notebook = execute(nbformat.read(path, as_version=4))
        except CellExecutionError as error:
            failed.append(path.name)
            click.echo(f"{path.name}: {error}", err=True)
        else:
            nbformat.write(notebook, path)
            click.echo(f"{path.name}: {path.stat().st_size / 1000:.0f} kB")
    if failed:
        raise click.ClickException(f"A cell failed, so these are left as they were: {', '.join(failed)}")


if __name__ == "__main__":
    main()
