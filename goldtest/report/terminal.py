"""Shows a run: a progress bar and colours on a terminal, and plain lines in a log."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, TextIO

from goldtest import grouping
from goldtest.failure import Failure
from goldtest.failure_text import Line, block_lines, failure_lines, inert
from goldtest.report.text import totals
from goldtest.result import Report, Result, Status, result_lines

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

MAX_LISTED = 50
SLOWEST = 10

_STYLES = {
    "message": "bold",
    "warning": "bold yellow",
    "caret": "bold red",
    "hint": "cyan",
    "note": "dim",
    "title": "bold dim",
    "added": "green",
    "removed": "red",
    "hunk": "cyan",
    "command": "blue",
    "PASS": "green",
    "XFAIL": "yellow",
    "UNSUPPORTED": "yellow",
    **{status.value: "bold red" for status in Status if status.bad},
}


class Terminal:
    """Shows progress and results.

    `verbosity` is -1, 0 or 1. Without `live` there is no bar, so that a debugger can prompt.
    """

    def __init__(
        self, stream: TextIO, verbosity: int = 0, show_steps: bool = False, live: bool = True
    ) -> None:
        self.stream = stream
        self._verbosity = verbosity
        self._show_steps = show_steps
        self._steps_shown: set[tuple[str, str | None, str]] = set()
        self._warnings_shown: set[Failure] = set()
        self._bar: Progress | None = None
        self._bad = 0
        self._kept: list[Result] = []
        self._summarised: set[str] = set()
        self._done = self._total = 0
        is_terminal = stream.isatty() and os.environ.get("TERM") != "dumb"
        self._live = live and is_terminal and verbosity >= 0
        self._console: Console | None = None
        if is_terminal or os.environ.get("FORCE_COLOR"):
            from rich.console import Console  # A log is spared the import.

            colours = None if os.environ.get("NO_COLOR") else "standard"
            self._console = Console(file=stream, soft_wrap=True, color_system=colours)  # type: ignore[arg-type]

    def write(self, lines: Iterable[Line]) -> None:
        safe = [(role, inert(line)) for role, text in lines for line in text.split("\n")]
        if not safe:
            return
        if self._console is None:
            self.stream.write("".join(f"{text}\n" for _, text in safe))
            self.stream.flush()
            return
        from rich.text import Text

        self._console.print(Text("\n").join(Text(t, _STYLES.get(role, "")) for role, t in safe))

    @contextmanager
    def progress(self, total: int) -> Iterator[None]:
        self._done, self._total = 0, total
        if not self._live:
            yield
            return
        from rich import progress

        columns = (
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
        )
        bar = progress.Progress(
            *columns, "{task.description}", console=self._console, transient=True
        )
        bar.add_task("", total=total)
        self._bar = bar
        try:
            with bar:
                yield
        finally:
            self._bar = None

    @property
    def _lists_every_test(self) -> bool:
        return self._verbosity == 0 and not self._live and self._total <= MAX_LISTED

    def advance(self, result: Result) -> None:
        """Moves the bar. A long log gets a line for each tenth of the run instead."""
        self._done += 1
        is_long_log = self._verbosity == 0 and not self._live and self._total > MAX_LISTED
        if (
            is_long_log
            and self._done < self._total
            and self._done % math.ceil(self._total / 10) == 0
        ):
            self.write([("note", f"{self._done} of {self._total} tests")])
        if self._bar:
            note = f"[red]{self._bad} failing" if self._bad else ""
            self._bar.update(self._bar.task_ids[0], advance=1, description=note)

    def show(self, result: Result) -> None:
        """Shows a result, or keeps it for the summary if others may fail in the same way."""
        self._bad += result.status.bad
        self.advance(result)
        if result.status.bad and self._verbosity <= 0 and grouping.key_of(result) is not None:
            self._kept.append(result)
        else:
            self._show(result)

    def _show(self, result: Result) -> None:
        steps: list[Line] = []
        unit = (result.file, result.case, result.row)
        if self._show_steps and result.steps and unit not in self._steps_shown:
            self._steps_shown.add(unit)
            steps = [line for block in result.steps for line in block_lines(block)]
        in_full = result.status.bad or self._verbosity > 0
        warnings = tuple(w for w in result.warnings if w not in self._warnings_shown)
        if self._verbosity < 0 and not in_full:
            warnings = ()
        self._warnings_shown.update(warnings)
        if not (in_full or steps or warnings or self._lists_every_test):
            return
        if in_full:
            details = steps + result_lines(replace(result, warnings=warnings))
        else:
            details = steps + [line for warning in warnings for line in failure_lines(warning)]
        lines = [_status_line(result), *((role, f"  {text}".rstrip()) for role, text in details)]
        self.write([*lines, ("plain", "")] if result.status.bad else lines)

    def show_kept(self, order: Sequence[Result]) -> None:
        """Shows the kept results: a common group by one example, and a rare one in full."""
        kept = {result.id for result in self._kept}
        self._kept = []
        found = grouping.groups(result for result in order if result.id in kept)
        for group in found:
            if any(each.is_common for each in found):
                self.write([("title", f"{group.title}{', as in' if group.is_common else ''}:")])
            if group.is_common:
                self._summarised.update(result.id for result in group.results[1:])
            for result in group.results[:1] if group.is_common else group.results:
                self._show(result)

    def summary(self, report: Report) -> None:
        self.show_kept(report.results)
        lines: list[Line] = []
        if self._verbosity > 0 and report.results:
            slowest = sorted(report.results, key=lambda result: -result.seconds)[:SLOWEST]
            lines += _listed("slowest", [("plain", f"{r.seconds:6.2f} s  {r.id}") for r in slowest])
        if self._verbosity >= 0:
            skips = Counter(r.reason for r in report.results if r.status is Status.UNSUPPORTED)
            lines += _listed(
                "unsupported", [("plain", f"{n:4}  {why}") for why, n in skips.most_common()]
            )
            bad = [r for r in report.results if r.status.bad and r.id not in self._summarised]
            lines += _listed("failing", [_status_line(result) for result in bad])
            if self._summarised:
                more = f"  and {len(self._summarised)} more in the groups above, which -v lists"
                lines.append(("note", more))
        if lines:
            lines.append(("plain", ""))
        lines.append(("PASS" if report.ok else "FAIL", totals(report)))
        self.write(lines)


def _status_line(result: Result) -> Line:
    return result.status.value, f"{result.status.value} {result.id}"


def _listed(title: str, items: list[Line]) -> list[Line]:
    if len(items) > MAX_LISTED:
        items = [*items[:MAX_LISTED], ("note", f"and {len(items) - MAX_LISTED} more")]
    indented = [(role, f"  {text}") for role, text in items]
    return [("plain", ""), ("title", f"{title}:"), *indented] if items else []
