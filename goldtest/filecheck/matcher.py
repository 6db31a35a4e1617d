"""Runs steps over an input, in the order and within the bounds that LLVM uses."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from filecheck.finput import InputRange

from goldtest.filecheck.check import CompiledCheck
from goldtest.filecheck.lines import MatchOptions
from goldtest.filecheck.steps import MatchStep, blocks
from goldtest.filecheck.variables import NoValue, Values, globals_of

_LINE_BREAK = re.compile(r"\r\n|\n\r|[\r\n]")
_BREAKS_BEFORE = {"SAME": 0, "NEXT": 1, "EMPTY": 1}


class Miss(NamedTuple):
    """A check that failed, with the variables as they then were."""

    reason: Literal["absent", "forbidden", "misplaced", "taken", "valueless"]
    check: CompiledCheck
    searched: InputRange
    values: Values
    found: InputRange | None = None
    detail: str = ""


class _Stop(Exception):
    """Ends a block: after a miss, nobody knows where its later checks should start."""


class Matcher:
    """One run over one canonical text. `matches` lists what the positive checks found."""

    def __init__(self, text: str, options: MatchOptions, values: Values) -> None:
        self.text = text
        self.options = options
        self.values = dict(values)
        self.matches: list[tuple[CompiledCheck, InputRange]] = []
        self.misses: list[Miss] = []

    def run(self, steps: Sequence[MatchStep]) -> list[Miss]:
        start = 0
        for block in blocks(steps):
            region = InputRange(start, len(self.text))
            if block[-1].kind == "LABEL":
                try:
                    region.end = self._require(block[-1].checks[0], region).end
                except _Stop:
                    break
            if self.options.enable_var_scope and block[0] is not steps[0]:
                self.values = globals_of(self.values)
            start = region.end
            try:
                for step in block:
                    region = InputRange(self._step(step, region), region.end)
            except _Stop:
                continue
        return self.misses

    def _step(self, step: MatchStep, region: InputRange) -> int:
        """Runs one step, and returns where the next one starts."""
        if step.kind == "END":
            found = InputRange(region.end, region.end)
        elif step.kind == "DAG":
            found = self._unordered(step.checks, region)
        else:
            found = self._ordered(step.checks[0], region)
        gap = InputRange(region.start, found.start)
        hits = [(check, self._search(check, gap)) for check in step.forbidden]
        misses = [Miss("forbidden", c, gap, dict(self.values), hit) for c, hit in hits if hit]
        if misses:
            raise self._stop(*misses)
        return found.end

    def _ordered(self, check: CompiledCheck, region: InputRange) -> InputRange:
        count = check.line.count
        found: list[InputRange] = []
        for done in range(count):
            rest = InputRange(found[-1].end, region.end) if found else region
            found.append(self._require(check, rest, f"{done} of {count}" if count > 1 else ""))
            self.matches.append((check, found[-1]))
        wanted = _BREAKS_BEFORE.get(check.line.kind)
        if wanted is not None:
            breaks = len(_LINE_BREAK.findall(self.text, region.start, found[0].start))
            if breaks != wanted:
                where = {0: "on the same line", 1: "on the next line"}.get(breaks)
                detail = where or f"{breaks} lines further down"
                raise self._stop(Miss("misplaced", check, region, self.values, found[0], detail))
        return InputRange(found[0].start, found[-1].end)

    def _unordered(self, checks: Sequence[CompiledCheck], region: InputRange) -> InputRange:
        taken: list[InputRange] = []
        for check in checks:
            found = self._require(check, region)
            place = 0
            while place < len(taken) and not self.options.allow_dag_overlap:
                other = taken[place]
                if found.start < other.end:
                    if found.end <= other.start:
                        break
                    later = self._search(check, InputRange(other.end, region.end))
                    if later is None:
                        raise self._stop(Miss("taken", check, region, self.values, found))
                    found = later
                place += 1
            taken.insert(place, found)
            self.matches.append((check, found))
        return InputRange(min(each.start for each in taken), max(each.end for each in taken))

    def _require(self, check: CompiledCheck, region: InputRange, detail: str = "") -> InputRange:
        found = self._search(check, region)
        if found is None:
            raise self._stop(Miss("absent", check, region, self.values, detail=detail))
        return found

    def _search(self, check: CompiledCheck, region: InputRange) -> InputRange | None:
        try:
            return check.search(self.text, region, self.values)
        except NoValue as error:
            miss = Miss("valueless", check, region, self.values, detail=str(error))
            raise self._stop(miss) from None

    def _stop(self, *misses: Miss) -> _Stop:
        self.misses += [miss._replace(values=dict(miss.values)) for miss in misses]
        return _Stop()
