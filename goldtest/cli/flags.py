"""The flags of `goldtest PATH...`."""

from __future__ import annotations

import argparse

from goldtest import __version__
from goldtest.cli import commands

_EPILOG = f"""\
other commands, each with its own --help:
{commands.listing()}

exit code: 0 if no test fails, 1 if one does, 2 for wrong usage or no tests"""


def count(text: str) -> int:
    """Parses a positive whole number."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def seed(text: str) -> int:
    """Parses a whole number."""
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def seconds(text: str) -> float:
    """Parses a positive, finite number of seconds."""
    try:
        if 0 < float(text) < float("inf"):
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")


def shard(text: str) -> tuple[int, int]:
    """Parses `I/N`."""
    index, _, parts = text.partition("/")
    if not (index.isdecimal() and parts.isdecimal() and 1 <= int(index) <= int(parts)):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N")
    return int(index), int(parts)


def names(text: str) -> list[str]:
    """Splits a list of names at its commas."""
    return [name.strip() for name in text.split(",")]


def parse(argv: list[str]) -> argparse.Namespace:
    """Parses the arguments of `goldtest PATH...`."""
    parser = argparse.ArgumentParser(
        prog="goldtest",
        usage="goldtest PATH... [options]",
        description="Runs golden files: annotated TVMScript that says what TVM's passes must do.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a file, a folder or a test's id")
    parser.add_argument("--version", action="version", version=f"goldtest {__version__}")

    add = parser.add_argument_group("choosing tests").add_argument
    several = {"action": "extend", "type": names, "default": []}
    add("-k", dest="keyword", default="", metavar="EXPR", help="ids that match, as in pytest")
    add("--target", metavar="KIND", help="build and execute for this target alone", **several)  # type: ignore[arg-type]
    add("--shard", type=shard, metavar="I/N", help="the I-th of N equal parts")
    add("--last-failed", action="store_true", help="those that failed last time, if any")
    add("--list", action="store_true", help="print the ids and run nothing")

    add = parser.add_argument_group("running").add_argument
    add("-j", "--jobs", type=count, metavar="N", help="workers (default: one for each core)")
    add("-x", "--exitfirst", action="store_true", help="stop at the first failing test")
    add("--timeout", type=seconds, metavar="S", help="seconds for a test with no TIMEOUT")
    add("--seed", type=seed, default=0, metavar="N", help="changes the generated inputs")
    add("--require", metavar="FEATURE", help="fail the tests that lack this feature", **several)  # type: ignore[arg-type]
    add("--prove", action="store_true", help="add a proof to every case that has a RUN")
    add("--strict", action="store_true", help="make each warning an error")
    add("--watch", action="store_true", help="keep TVM loaded, and rerun what is saved")
    add("--in-process", action="store_true", help="run in this process, for pdb or gdb")

    add = parser.add_argument_group("updating").add_argument
    add("--update-goldens", action="store_true", help="write the goldens that are missing or stale")
    add("--dry-run", action="store_true", help="print the update as a patch, and write nothing")
    add("--review", action="store_true", help="ask about each change")

    add = parser.add_argument_group("reporting").add_argument
    add("-v", "--verbose", action="store_true", help="every test, its notes, and the slowest")
    add("-q", "--quiet", action="store_true", help="only failing tests and the totals")
    add("--print-after-all", action="store_true", help="show what each step changed")
    add("--json", metavar="FILE", help="write the results as JSON")
    add("--junit-xml", "--junitxml", metavar="FILE", help="write the results as JUnit XML")
    add("--html", metavar="FILE", help="write the results as one self-contained page")

    flags = parser.parse_intermixed_args(argv)
    if (flags.dry_run or flags.review) and not flags.update_goldens:
        parser.error("--dry-run and --review go with --update-goldens")
    for first, second in (
        ("dry_run", "review"),
        ("verbose", "quiet"),
        ("in_process", "update_goldens"),
        *(("watch", other) for other in ("update_goldens", "in_process", "list", "shard")),
    ):
        if getattr(flags, first) and getattr(flags, second):
            parser.error(f"--{first} and --{second} exclude each other".replace("_", "-"))
    return flags
