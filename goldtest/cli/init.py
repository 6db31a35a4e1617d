"""`goldtest init DIR`"""

from __future__ import annotations

import argparse
import os
import shlex
from pathlib import Path

from goldtest import tvm_choice
from goldtest.failure import UsageError
from goldtest.failure_text import printable

# Each file has `.txt` behind its name, so that no tool takes this folder for a suite.
# A folder for each other TVM has the files that differ there.
_TEMPLATES = Path(__file__).with_name("new_suite")


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="goldtest init",
        description="Writes a suite: its settings, one example, and settings for ruff and pyright.",
    )
    parser.add_argument("folder", metavar="DIR", type=Path)
    folder = parser.parse_args(argv).folder
    try:
        _refuse_folder_in_use(folder)
        folder.mkdir(parents=True, exist_ok=True)
        for template in sorted(_TEMPLATES.glob("*.txt")):
            path = folder / template.stem
            own = _TEMPLATES / tvm_choice.chosen() / template.name
            path.write_bytes((own if own.exists() else template).read_bytes())
            print(printable(f"wrote {path}"))
    except OSError as error:
        raise UsageError(f"cannot write {error.filename}: {error.strerror}") from None
    print(printable(f"run it with: goldtest {shlex.quote(os.path.join(folder, ''))}"))
    return 0


def _refuse_folder_in_use(folder: Path) -> None:
    """A suite's settings hold for all below it, and would override a project's own."""
    if names := sorted(path.name for path in folder.glob("[!.]*")):
        shown = ", ".join(names[:5]) + (", ..." if names[5:] else "")
        raise UsageError(
            f"nothing was written, since {folder} is not empty ({shown}).\n"
            "A suite takes all Python in its folder for golden files, and turns off ruff's and "
            "pyright's checks there. Give it a folder of its own, as in: "
            f"goldtest init {shlex.quote(str(folder / 'goldens'))}"
        )
