"""`goldtest lint PATH...`"""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path

from goldtest.failure import Failure, UsageError
from goldtest.failure_text import failure_lines
from goldtest.plan import selection
from goldtest.plan.discovery import is_in_suite
from goldtest.report import github
from goldtest.report.terminal import Terminal
from goldtest.suite import Suites


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="goldtest lint",
        description="Finds the mistakes and warnings that show without TVM or running any code.",
    )
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a file, a folder or a test's id")
    parser.add_argument(
        "--only-suites",
        action="store_true",
        help="pass over the named files that discovery would not find in a suite (for git hooks)",
    )
    parser.add_argument("--strict", action="store_true", help="count each warning as a mistake")
    flags = parser.parse_args(argv)
    paths = flags.paths
    if flags.only_suites:
        suites = Suites()
        paths = [path for path in paths if is_in_suite(Path(os.path.abspath(path)), suites)]
    units, wanted = selection.collect(paths)
    tests = [test for unit in units for test in unit.tests if test.id in wanted]
    if not tests and not flags.only_suites:
        raise UsageError("no tests found")
    mistakes = dict.fromkeys(failure for test in tests for failure in test.mistakes)
    warnings: dict[Failure, None] = {}
    for unit in units:
        found = dict.fromkeys(w for test in unit.tests if test.id in wanted for w in test.warnings)
        if flags.strict or unit.suite.strict:
            mistakes.update(found)
        else:
            warnings.update(found)
    terminal = Terminal(sys.stdout)
    for failure in (*mistakes, *warnings):
        terminal.write([*failure_lines(failure), ("plain", "")])
    github.annotate_mistakes(sys.stdout, mistakes)
    github.annotate_warnings(sys.stdout, warnings)
    files = len({test.file for test in tests})
    count = f"{len(mistakes)} mistake{'s' * (len(mistakes) != 1)}"
    if warnings:
        count += f" and {len(warnings)} warning{'s' * (len(warnings) != 1)}"
    terminal.write(
        [("FAIL" if mistakes else "PASS", f"{count} in {files} file{'s' * (files != 1)}")]
    )
    return int(bool(mistakes))
