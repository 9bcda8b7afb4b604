"""`-` for standard input and output, and what is said outright about a file."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from dualforms.cli import main


def piped(content, *args):
    result = CliRunner().invoke(main, args, input=content)
    assert result.exit_code == 0, result.stderr
    return result


def test_every_file_can_be_a_stream(run, blobs, write_csv):
    content = Path(write_csv("d.csv", *blobs())).read_bytes()
    fitted = piped(content, "fit", "-", "-o", "-")
    assert "optimal" in fitted.stderr
    run("fit", "d.csv", "-o", "m")
    expected = run("predict", "m", "d.csv").stdout
    assert piped(fitted.stdout_bytes, "predict", "-", "d.csv").stdout == expected
    assert piped(content, "predict", "m", "-", "-o", "-").stdout == expected
    exported = run("export", "m", "-o", "-").stdout
    assert "optimal" in piped(exported, "verify", "d.csv", "--model", "-", "-C", "1").stdout
    page = run("compare", "d.csv", "--solver", "smo", "--report", "-").stdout
    assert page.rstrip().endswith("</html>")
    assert sorted(path.name for path in Path().iterdir()) == ["d.csv", "m"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict - -", "read once"),
        ("fit d -o - --json", "both go"),
        ("fit - -o m", "Standard input: It is empty"),
    ],
)
def test_streams_that_cannot_work(run, command, message):
    assert message in run.error(*command.split())


def test_one_set_of_options_serves_fit_and_predict(run):
    rows = "".join(f"{100 + k}\t{k % 5}\t{'ěř'[k % 2]}\n" for k in range(12))
    Path("d").write_bytes(f"id\t3\t7\n{rows}".encode("cp1250"))
    options = "--input-header", "--separator", "tab", "--encoding", "cp1250", "--keep", "id"
    assert run.json("fit", "d", "-o", "m", *options)["classes"] == ["ě", "ř"]
    assert len(run("predict", "m", "d", *options).stdout.split()) == 12
    run("fit", "d", "-o", "m", *options[:-2])
    assert "cannot be kept" in run.error("predict", "m", "d", *options)


def test_the_hint_at_scaling_names_its_columns(run, blobs, write_csv):
    X, y = blobs()
    notes = run("fit", write_csv("d.csv", X * [1, 1e4, 0.1], y), "-o", "m").stderr
    assert "The spread of 'b' is" in notes
    assert "that of 'c'" in notes


def test_a_console_that_cannot_show_a_label(run, blobs, write_csv):
    result = CliRunner(charset="cp1252").invoke(main, ["fit", write_csv("d", *blobs(("猫", "b"))), "-o", "m"])
    assert r"b, \u732b" in result.stdout
