"""`goldtest import PYTEST_ARGS... -o DIR`"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from goldtest import tvm_choice, tvms
from goldtest.cli.flags import count, seconds
from goldtest.failure import UsageError
from goldtest.failure_text import printable
from goldtest.importer import account
from goldtest.importer.conversion import ImportJob, convert
from goldtest.report import files


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="goldtest import",
        usage="goldtest import PYTEST_ARGS... -o DIR [options]",
        description="Runs pytest tests of TVM's passes, and writes a golden file for each module.",
        epilog="Other arguments go to pytest, and so does all that follows `--`. Exit code: 0 if"
        " a test was imported, 1 if none could be, 2 for wrong usage or no tests.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("-o", "--output", required=True, type=Path, metavar="DIR", help="where the files go")
    add("--force", action="store_true", help="overwrite golden files that are there")
    add("-j", "--jobs", type=count, metavar="N", help="workers that run the new cases")
    add("--timeout", type=seconds, default=120, metavar="S", help="seconds for each test")
    add("--json", metavar="FILE", help="write what became of each test as JSON")
    split = argv.index("--") if "--" in argv else len(argv)
    flags, arguments = parser.parse_known_args(argv[:split])
    arguments += argv[split + 1 :]
    if not arguments:
        parser.error("name the tests to import, as for pytest")
    if tvm_choice.chosen() != tvms.DEFAULT:
        raise UsageError(
            f"goldtest import reads tests of {tvms.DEFAULT}, and this is {tvm_choice.chosen()}."
            " `goldtest audit -o DIR -m pytest ...` judges their passes as they are"
        )
    if flags.json:
        files.prepare(flags.json)
    job = ImportJob(arguments, flags.output, flags.force, flags.jobs, flags.timeout)
    try:
        try:
            entries = convert(job, _progress)
        finally:
            _progress("")
        for line in account.lines(entries, job.folder):
            print(printable(line))
        if flags.json:
            Path(flags.json).write_text(account.as_json(entries))
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UsageError(f"{error.filename} cannot be written: {error.strerror}") from None
    return int(not any(entry.cases for entry in entries))


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)
