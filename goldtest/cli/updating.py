"""`goldtest PATH... --update-goldens`, with its dry run and its review."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from goldtest.failure import Block, UsageError
from goldtest.failure_text import block_lines
from goldtest.grouping import Group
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

    review = _Review(terminal) if flags.review else None
    outcome = procedure.update(plan, options, run, flags.dry_run, review)
    for result in outcome.report.results:
        terminal.show(result)
    terminal.show_kept(outcome.report.results)
    terminal.write(("hint", remark) for remark in outcome.remarks)
    sys.stdout.flush()
    sys.stdout.buffer.write(outcome.patch)
    return (
        replace(outcome.report, interrupted=True)
        if review and review.interrupted
        else outcome.report
    )


class _Review:
    """Asks about each change, until the answer is to quit. Ctrl-C is that answer too."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._quit = False
        self.interrupted = False
        self._accepted_groups: set[str] = set()

    def __call__(self, title: str, preview: Block, group: Group | None) -> bool:
        if group is not None and group.results[0].id in self._accepted_groups:
            return True
        if self._quit:
            return False
        try:
            return self._ask(title, preview, group)
        except (EOFError, KeyboardInterrupt) as error:
            self._quit = True
            self.interrupted = isinstance(error, KeyboardInterrupt)
            self._terminal.write([("plain", "")])
            return False

    def _ask(self, title: str, preview: Block, group: Group | None) -> bool:
        self._terminal.write([("message", title), *block_lines(preview)])
        question = "[a]ccept, [r]eject or [q]uit? "
        if group is not None:
            self._terminal.write([("note", group.title)])
            question = "[a]ccept, accept the whole [g]roup, [r]eject or [q]uit? "
        while not self._quit:
            answer = input(question).strip().lower()
            if answer in ("g", "group") and group is not None:
                self._accepted_groups.add(group.results[0].id)
                return True
            if answer in ("a", "accept", "r", "reject"):
                return answer[0] == "a"
            self._quit = answer in ("q", "quit")
        return False
