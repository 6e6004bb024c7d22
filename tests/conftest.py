import pytest

import fuserec


@pytest.fixture
def save(tmp_path):
    """Write text or bytes, exactly as given, and return the path."""

    def save(content, name="log.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(save):
    return lambda content, **options: fuserec.read(save(content), **options)


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a file of a few dozen lines span many blocks."""
    monkeypatch.setattr("fuserec.io.text.BLOCK", 256)
