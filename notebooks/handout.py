"""Copy the course to a new FOLDER, with no solutions, typed answers or outputs.

Name some NOTEBOOKS to hand out only those.
"""

import re
import shutil
from pathlib import Path

import click
import nbformat
from course.marking import blank

FOLDER = Path(__file__).resolve().parent
# Under the heading of the exercises only these are kept, with the cells tagged `given` and `exercise`.
SET_TEXT = ("## Exercises", "### Exercise", "**To take away.**")
ANSWER = re.compile(r"\bmy_\w+")


def tags(cell):
    return cell.metadata.get("tags", [])


def handout(notebook):
    """The notebook for students, and the first line of each cell of someone's own work that it leaves out."""
    cells = []
    left_out = []
    in_exercises = False
    for cell in notebook.cells:
        is_set = cell.cell_type == "markdown" and cell.source.startswith(SET_TEXT)
        in_exercises |= is_set
        if "solution" in tags(cell) or not cell.source.strip():
            continue
        if "exercise" in tags(cell):
            cells.append(cleared(cell, blank(*cell.metadata["exercise"])))
        elif cell.cell_type == "code" and ANSWER.search(cell.source):
            if "given" in tags(cell):
                raise click.ClickException(
                    f"An answer is typed in the cell that begins {first_line(cell)!r}, which students need. "
                    "Move it to the exercise's own cell."
                )
            left_out.append(first_line(cell))
        elif is_set or "given" in tags(cell) or not in_exercises:
            cells.append(cleared(cell, cell.source))
        else:
            left_out.append(first_line(cell))
    # Only what is needed to run it: saved widgets, for one, hold outputs.
    metadata = {
        key: notebook.metadata[key] for key in ("kernelspec", "language_info") if key in notebook.metadata
    }
    return nbformat.v4.new_notebook(cells=cells, metadata=metadata), left_out


def first_line(cell):
    return cell.source.strip().splitlines()[0]


def cleared(cell, source):
    fresh = nbformat.v4.new_code_cell(source) if cell.cell_type == "code" else cell.copy()
    fresh.metadata = {key: cell.metadata[key] for key in ("tags", "exercise") if key in cell.metadata}
    return fresh


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("notebooks", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(folder, notebooks):
    if folder.exists() and any(folder.iterdir()):
        raise click.ClickException(
            f"{folder} is not empty. Name a new folder, so that no work is overwritten."
        )
    made = {}
    for path in notebooks or sorted(FOLDER.glob("[0-9][0-9]-*.ipynb")):
        try:
            made[path.name], left_out = handout(nbformat.read(path, as_version=4))
        except (ValueError, nbformat.ValidationError):
            raise click.ClickException(f"{path} is not a notebook.") from None
        for line in left_out:
            click.echo(f"{path.name}: left out the cell that begins {line!r}")
    shutil.copytree(FOLDER / "course", folder / "course", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(FOLDER / "README.md", folder)
    for name, notebook in made.items():
        nbformat.write(notebook, folder / name)
    click.echo(f"The handout is in {folder}.")


if __name__ == "__main__":
    main()
