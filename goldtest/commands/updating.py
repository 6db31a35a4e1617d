"""`goldtest PATH... --update-goldens`, with its dry run and its review."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from goldtest import runner
from goldtest.failure import Block, UsageError
from goldtest.plan.model import Options, Unit
from goldtest.report.terminal import Terminal
from goldtest.report.text import block_lines
from goldtest.result import Report, Result
from goldtest.update import decide
from goldtest.update.updater import Updater, options_for_update


def update(
    flags: argparse.Namespace,
    plan: runner.Plan,
    options: Options,
    terminal: Terminal,
    results: Callable[[Sequence[Unit], Options], Iterator[Result]],
) -> Report:
    if flags.review and not sys.stdin.isatty():
        raise UsageError("--review needs a terminal; --dry-run shows the changes without one")
    units = decide.widen(plan.everything, plan.units)

    def stop(result: Result) -> bool:
        return bool(flags.exitfirst) and result.status.bad and not result.proposals

    with terminal.progress(sum(len(unit.tests) for unit in units)):
        report = runner.gather(
            units, results(units, options_for_update(options)), terminal.advance, stop
        )
    chosen = {test.id for test in plan.tests}
    updater = Updater(
        plan.everything, chosen, flags.dry_run, _Review(terminal) if flags.review else None
    )
    report = updater.apply(report)
    # The other tests ran only to have their say, which a refusal quotes.
    report = replace(report, results=tuple(r for r in report.results if r.id in chosen))
    for result in report.results:
        terminal.show(result)
    terminal.write(("hint", remark) for remark in updater.remarks)
    sys.stdout.flush()
    sys.stdout.buffer.write(updater.patch)
    return replace(report, changes_pending=bool(updater.patch))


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
