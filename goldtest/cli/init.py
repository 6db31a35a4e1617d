"""`goldtest init DIR`"""

from __future__ import annotations

import argparse
import os
import shlex
from pathlib import Path

from goldtest.failure import UsageError
from goldtest.failure_text import printable

# Each file has `.txt` behind its name, so that no tool takes this folder for a suite.
_TEMPLATES = Path(__file__).with_name("new_suite")


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="goldtest init",
        description="Writes a suite: its settings, one example, and settings for ruff and pyright.",
    )
    parser.add_argument("folder", metavar="DIR", type=Path)
    folder = parser.parse_args(argv).folder
    files = {folder / template.stem: template for template in sorted(_TEMPLATES.glob("*.txt"))}
    if taken := [str(path) for path in files if os.path.lexists(path)]:
        raise UsageError(f"nothing was written, since these exist already: {', '.join(taken)}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, template in files.items():
            path.write_bytes(template.read_bytes())
            print(printable(f"wrote {path}"))
    except OSError as error:
        raise UsageError(f"cannot write {error.filename}: {error.strerror}") from None
    print(printable(f"run it with: goldtest {shlex.quote(os.path.join(folder, ''))}"))
    return 0
