"""`--html`: the results as data, inside one page with the script that shows them."""

from __future__ import annotations

import base64
import hashlib
import json
from pathlib import Path
from string import Template
from typing import Any

from goldtest import failure_text, grouping
from goldtest.failure import Block, Failure, Kind
from goldtest.failure_text import printable
from goldtest.report import sides, text
from goldtest.result import Report, Result, Status, commands

MAX_STEP_LINES = 2000

_Data = dict[str, Any]


def render(report: Report) -> str:
    """The report as one self-contained HTML page."""
    folder = Path(__file__).with_name("page")
    page, style, script = (
        (folder / f"page.{suffix}").read_text(encoding="utf-8") for suffix in ("html", "css", "js")
    )
    # With no `<` in the data, nothing in it can end its element.
    data = json.dumps(_data(report), separators=(",", ":")).replace("<", "\\u003c")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Template(page).substitute(style=style, script=script, digest=digest, data=data)


def _data(report: Report) -> _Data:
    blocks = _Blocks()
    return {
        "ok": report.ok,
        "totals": text.totals(report),
        "statuses": {status.value: status.bad for status in Status},
        "tests": [_test(result, blocks) for result in report.results],
        "groups": [_group(group) for group in grouping.groups(report.results)],
        "blocks": blocks.data,
    }


def _group(group: grouping.Group) -> _Data:
    return {
        "tests": [printable(result.id) for result in group.results],
        "meaning": group.meaning and group.meaning.value,
        "example": [failure_text.cut(printable(line)) for line in group.example],
    }


class _Blocks:
    """Keeps each block once: the tests of a case repeat its IR and often its diff."""

    def __init__(self) -> None:
        self.data: list[_Data] = []
        self._numbers: dict[Block, int] = {}

    def number(self, block: Block, limit: int = failure_text.MAX_BLOCK_LINES) -> int:
        if block not in self._numbers:
            self._numbers[block] = len(self.data)
            lines = [
                failure_text.cut(printable(line))
                for line in failure_text.shortened(block.text, limit)
            ]
            body = {"rows": sides.rows(lines)} if block.style == "diff" else {"lines": lines}
            self.data.append({"title": printable(block.title), "style": block.style, **body})
        return self._numbers[block]


def _test(result: Result, blocks: _Blocks) -> _Data:
    """Empty fields are left out, which keeps a page of many passing tests small."""
    suffix = result.name.removeprefix(result.case or "")[1:-1]
    fields = {
        "id": printable(result.id),
        "status": result.status.value,
        "ms": round(result.seconds * 1000),
        "case": printable(f"{result.file}::{result.case}") if result.case else "",
        "target": printable(result.target or ""),
        "row": printable(result.row),
        "column": printable(suffix.removeprefix(result.row).removeprefix("-")),
        "reason": printable(result.reason),
        "meaning": result.meaning.meaning.value if result.meaning else "",
        "proof": printable(result.meaning.summary) if result.meaning else "",
        "diff": [blocks.number(result.diff)] if result.diff else [],
        "notes": [printable(note) for note in result.notes],
        "failures": [_failure(failure, blocks) for failure in result.failures],
        "warnings": [_failure(warning, blocks) for warning in result.warnings],
        "output": [blocks.number(Block("what the test printed", result.output))]
        if result.output.strip() and result.status.bad
        else [],
        "steps": [blocks.number(block, MAX_STEP_LINES) for block in result.steps],
        "blamed": _blamed_steps(result),
        "commands": [printable(line) for line in commands(result)],
    }
    return {name: value for name, value in fields.items() if value}


def _blamed_steps(result: Result) -> list[int]:
    """The places in `result.steps` of the blamed step. RUN may name it more than once."""
    kinds = {failure.kind for failure in result.failures if failure.step}
    if not kinds or kinds & {Kind.STEP_RAISED, Kind.MUTATION, Kind.ILL_FORMED}:
        return []  # Such a step has no output there.
    title = f"after {result.step}"
    return [at for at, step in enumerate(result.steps) if f"{step.title}:".startswith(f"{title}:")]


def _failure(failure: Failure, blocks: _Blocks) -> _Data:
    lead = Failure(failure.kind, failure.message, failure.span)
    return {
        "lines": failure_text.failure_lines(lead),
        "blocks": [blocks.number(block) for block in failure.blocks],
        "hint": printable(failure.hint),
        "maps": [
            {
                "title": printable(found.title),
                "shape": found.shape,
                # Rounding must not hide one wrong element among millions.
                "cells": [[c and max(round(c, 3), 0.001) for c in row] for row in found.cells],
            }
            for found in failure.maps
        ],
    }
