import pytest

from dualforms.data import read


@pytest.fixture
def load(tmp_path):
    """Read text or bytes as a file."""

    def load(content, **options):
        path = tmp_path / "data"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(path, **options)

    return load
