"""Help, errors and exit statuses."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import dualforms as dfm
from dualforms.cli import _console, main
from tests.support import ROOT


def test_version_and_help_load_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "dualforms", "fit", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Usage: dualforms fit" in result.stdout
    assert not re.findall(r"\| +(cvxpy|numba|sklearn|pandas|matplotlib|scipy)$", result.stderr, re.MULTILINE)


def test_version(run):
    assert run("--version").stdout == f"dualforms {dfm.__version__}\n"


def test_every_example_parses(run):
    texts = [run(*command, "--help").stdout for command in [[], *([name] for name in main.commands)]]
    for text in [*texts, (ROOT / "docs" / "command-line.md").read_text(encoding="utf-8")]:
        examples = re.findall(r"^ *dualforms ([^>\n]*)", text, re.MULTILINE)
        assert examples
        for name, *args in map(shlex.split, examples):
            main.commands[name].make_context(name, args)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fly", "No such command"),
        ("compare absent.csv", "absent.csv"),
        ("compare data.csv --lam 1", "--lam does not apply to --method svm"),
        ("compare data.csv --method ridge -C 1 --lam 1", "-C does not apply to --method ridge"),
        ("compare data.csv --epsilon 0", "--epsilon does not apply"),
        ("compare data.csv --kernel linear --gamma 1", "--gamma does not apply to --kernel linear"),
        ("compare data.csv --kernel rbf --coef0 0", "--coef0 does not apply"),
        ("compare data.csv --no-normalize", "--normalize does not apply"),
        ("compare data.csv --kernel rbf --sequence a", "--sequence does not apply"),
        ("compare data.csv --kernel subsequence --standardize", "--standardize does not apply"),
        ("compare data.csv -C nan", "not a number above 0"),
        ("compare data.csv -C 1/0", "not a number above 0"),
        ("compare data.csv --solver simplex", "not installed"),
        ("compare data.csv --class-weight 7=2", "the labels are"),
        ("compare data.csv --class-weight 1", "LABEL=WEIGHT"),
        ("compare data.csv --class-weight balanced --class-weight 1=2", "Leave out the others"),
        ("compare data.csv --classes 1", "second class"),
        ("compare data.csv --report data.csv", "would be lost"),
        ("compare --target 1", "built-in data"),
        ("verify data.csv", "no answer"),
        ("verify data.csv --model data.csv -C 1", "not a LIBSVM model"),
        ("verify data.csv --model m --w0 1", "--w0 does not apply"),
        ("verify data.csv --kernel rbf --w data.csv", "explicit features"),
        ("fit data.csv", "--output"),
        ("fit data.csv -o .", "is a folder"),
        ("fit data.csv -o absent/m", "no folder absent"),
        ("fit data.csv -o data.csv", "would be lost"),
        ("fit data.csv -o m --cv -C 1 --gamma 1", "nothing to choose"),
        ("fit data.csv -o m --cv 99", "more folds"),
        ("fit data.csv -o m --kernel linear -C inf", "convex hull"),
        ("predict data.csv data.csv", "not a dualforms model"),
    ],
)
def test_errors_are_short(run, blobs, write_csv, command, message):
    write_csv("data.csv", *blobs())
    assert message in run.error(*command.split())
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


@pytest.mark.parametrize(("error", "message"), [(KeyboardInterrupt, "Interrupted"), (MemoryError, "memory")])
def test_interruptions(run, blobs, write_csv, monkeypatch, error, message):
    def stop(*args, **options):
        raise error

    monkeypatch.setattr("dualforms.comparing.compare", stop)
    assert message in run.error("compare", write_csv("data.csv", *blobs()))


def test_a_closed_pipe(run, blobs, write_csv):
    run("fit", write_csv("data.csv", *blobs()), "--kernel", "linear", "-o", "m")
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "dualforms", "predict", "m", "data.csv"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert result.returncode == 2
    assert re.fullmatch(r"Error: .*\n", result.stderr)


def test_what_solvers_print_stays_off_standard_output(capfd):
    with _console.working():
        os.write(1, b"from C\n")
        print("from Python")
    assert capfd.readouterr() == ("", "from C\nfrom Python\n")


def test_labels_cannot_drive_the_terminal(run, blobs, write_csv):
    data = write_csv("data.csv", *blobs(("\x9b31m", "b")))
    shown = run("fit", data, "-o", "m").output + run("predict", "m", data).output
    assert "31m" in shown
    assert "\x9b" not in shown
