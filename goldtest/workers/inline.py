"""Runs tests in this very process, for a debugger: no limits, no capture and no isolation."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from goldtest.plan.model import Options, Unit
from goldtest.result import Result, Status


def results(units: Iterable[Unit], options: Options) -> Iterator[Result]:
    """Runs units in this process, so that a debugger can stop in them."""
    from goldtest.checks.unit import run

    for unit in units:
        if unit.tests[0].mistakes:
            yield unit.tests[0].result(Status.ERROR, options, *unit.tests[0].mistakes)
        else:
            for result in run(unit, options):
                yield unit.judged(result, options)
