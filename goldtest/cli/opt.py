"""`goldtest opt FILE -p 'a | b'`"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import faulthandler
import functools
import os
import sys
from collections.abc import Iterator

from goldtest.failure import UsageError, Verdict
from goldtest.failure_text import block_lines, failure_lines, printable
from goldtest.plan import opt
from goldtest.report.terminal import Terminal
from goldtest.syntax.parser import SPLIT_MARKER


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="goldtest opt",
        description="Runs steps on a module and prints the result as TVMScript. It checks no "
        "golden. Each flag takes what its directive takes.",
        allow_abbrev=False,
    )
    source = "a file, a case's id, or - (default)"
    parser.add_argument("input", nargs="?", default="-", metavar="FILE", help=source)
    add = functools.partial(parser.add_argument, action="append", default=[])
    add("-p", "--pipeline", metavar="STEPS", help="as RUN (default: the case's own RUN)")
    add("--config", metavar="SETTINGS", help="as CONFIG")
    add("--target", metavar="TARGET", help="as TARGET")
    add("--allow", metavar="WORDS", help="as ALLOW")
    diffs = "show each step's diff on standard error"
    parser.add_argument("--print-after-all", action="store_true", help=diffs)
    add("--func", metavar="NAMES", help="print only these functions, and those that they call")
    elide = "print a digest in place of each constant of more than 64 elements"
    parser.add_argument("--elide-constants", action="store_true", help=elide)
    return parser.parse_args(argv)


def main(argv: list[str]) -> int:
    flags = _parse(argv)
    given = {
        "RUN": flags.pipeline,
        "CONFIG": flags.config,
        "TARGET": flags.target,
        "ALLOW": flags.allow,
    }
    errors = Terminal(sys.stderr)
    try:
        bodies = {
            n: (" | " if n == "RUN" else ", ").join(each) for n, each in given.items() if each
        }
        units = opt.plan(flags.input, bodies)
        with _only_errors():
            try:
                from goldtest.cli import transform
            except ImportError as error:
                message = f"TVM cannot be imported ({error}); run `goldtest doctor`"
                raise UsageError(message) from None
            show = (lambda b: errors.write(block_lines(b))) if flags.print_after_all else None
            names = [name.strip() for given in flags.func for name in given.split(",")]
            outputs = [transform.run(unit, show, names, flags.elide_constants) for unit in units]
    except Verdict as verdict:
        errors.write(line for failure in verdict.failures for line in failure_lines(failure))
        return 1
    parts = []
    for unit, output in zip(units, outputs, strict=True):
        if output.flaw:
            errors.write([("hint", f"warning: this output cannot be read again: {output.flaw}")])
        title = f"# COM: {printable(unit.tests[0].name)}\n" if units[1:] else ""
        parts.append(title + output.text)
    sys.stdout.write(f"\n# {SPLIT_MARKER}\n".join(parts))
    return 0


@contextlib.contextmanager
def _only_errors() -> Iterator[None]:
    """Sends what the file and the passes print to standard error, and says where a crash was."""
    faulthandler.enable()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)  # What C++ printed may still be in C's buffer.
        os.dup2(kept, 1)
        os.close(kept)
