"""`goldtest PATH... --update-goldens`, with its dry run and its review."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence

from goldtest.failure import Block, UsageError
from goldtest.failure_text import block_lines
from goldtest.plan import selection
from goldtest.plan.model import Options, Unit
from goldtest.report.terminal import Terminal
from goldtest.result import Report, Result
from goldtest.update import procedure
from goldtest.workers import stream


def update(
    flags: argparse.Namespace,
    plan: selection.Plan,
    options: Options,
    terminal: Terminal,
    results: Callable[[Sequence[Unit], Options], Iterator[Result]],
) -> Report:
    """Runs an update from the command line, and returns the results as they then stand."""
    if flags.review and not sys.stdin.isatty():
        raise UsageError("--review needs a terminal; --dry-run shows the changes without one")

    def stop(result: Result) -> bool:
        return bool(flags.exitfirst) and result.status.bad and not result.proposals

    def run(units: Sequence[Unit], options: Options) -> Report:
        with terminal.progress(sum(len(unit.tests) for unit in units)):
            return stream.gather(units, results(units, options), terminal.advance, stop)

    approve = _Review(terminal) if flags.review else None
    outcome = procedure.update(plan, options, run, flags.dry_run, approve)
    for result in outcome.report.results:
        terminal.show(result)
    terminal.write(("hint", remark) for remark in outcome.remarks)
    sys.stdout.flush()
    sys.stdout.buffer.write(outcome.patch)
    return outcome.report


class _Review:
    """Asks about each change, until the answer is to quit."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._quit = False

    def __call__(self, title: str, preview: Block) -> bool:
        if not self._quit:
            self._terminal.write([("message", title), *block_lines(preview)])
        while not self._quit:
            try:
                answer = input("[a]ccept, [r]eject or [q]uit? ").strip().lower()
            except EOFError:
                answer = "q"
            if answer in ("a", "accept", "r", "reject"):
                return answer[0] == "a"
            self._quit = answer in ("q", "quit")
        return False
