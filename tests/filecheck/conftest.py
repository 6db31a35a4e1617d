import io
import sys

import pytest

from goldtest.cli.filecheck import main


@pytest.fixture
def filecheck(tmp_path, monkeypatch):
    """Runs the command on a check file's text and an input, and returns its exit status."""
    monkeypatch.delenv("FILECHECK_OPTS", raising=False)

    def run(checks, text, *flags):
        path = tmp_path / "checks.txt"
        path.write_bytes(checks.encode())
        data = text if isinstance(text, bytes) else text.encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return main([str(path), *flags])

    return run
