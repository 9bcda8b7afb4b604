import json

import numpy as np
import pytest
from click.testing import CliRunner

from dualforms.cli import main


def _not_json(word):
    raise AssertionError(f"{word} is not JSON")


class Commands:
    def __call__(self, *args, status=0):
        result = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        assert "A fault in dualforms" not in result.stderr
        return result

    def json(self, *args, status=0):
        return json.loads(self(*args, "--json", status=status).stdout, parse_constant=_not_json)

    def error(self, *args):
        result = self(*args, status=2)
        assert result.stdout == ""
        assert result.stderr.startswith("Error: ")
        assert len(result.stderr.splitlines()) <= 2
        return result.stderr


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs commands in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("dualforms.cli._console.PATIENCE", 1e4)
    return Commands()


@pytest.fixture
def blobs():
    """Overlapping classes, with the labels taking turns in the order given."""

    def make(labels=(1, -1), n=48, seed=0):
        rng, codes = np.random.default_rng(seed), np.arange(n) % len(labels)
        return rng.normal(size=(n, 3)) + 2 * np.eye(4, 3)[codes], np.array(labels)[codes]

    return make


@pytest.fixture
def write_csv(tmp_path):
    def write(name, X, y=None, header="a,b,c,kind"):
        rows = [row + ([] if y is None else [y[i]]) for i, row in enumerate(np.asarray(X).tolist())]
        lines = [header] * bool(header) + [",".join(map(str, row)) for row in rows]
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return name

    return write


@pytest.fixture
def write_sparse(tmp_path):
    def write(name, X, y, first=1):
        cells = [[f"{j}:{v}" for j, v in enumerate(row, first) if v] for row in X.tolist()]
        (tmp_path / name).write_text("".join(f"{t} {' '.join(c)}\n" for t, c in zip(y, cells, strict=True)))
        return name

    return write


@pytest.fixture
def svmutil():
    return pytest.importorskip("libsvm.svmutil")


@pytest.fixture
def train(svmutil, tmp_path):
    """The path of a model that LIBSVM trained and wrote."""

    def fit(X, y, options, first=1):
        rows = [dict(enumerate(row, first)) for row in X.tolist()]
        problem = svmutil.svm_problem(y.tolist(), rows, isKernel=first == 0)
        svmutil.svm_save_model(str(tmp_path / "model"), svmutil.svm_train(problem, f"-q {options}"))
        return tmp_path / "model"

    return fit
