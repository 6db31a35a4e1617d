"""Mutators of what surrounds the module: steps, directives and helper code."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from goldtest.reduce.directive_line import DirectiveLine, WrittenArgument
from goldtest.reduce.mutators.base import Edit, Mutator
from goldtest.reduce.parsed import ParsedReproducer

_OPTIONAL_LINES = ("CONFIG", "TARGET", "ALLOW", "INPUT", "VERIFY")
# Without its tolerance, a test could fail by rounding alone.
_KEPT_OPTIONS = ("rtol", "atol", "prefix")


class DropSteps(Mutator):
    activity = "dropping steps"
    keeps_defined = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        is_repeated = list(work.steps.values()).count(work.guilty or "") > 1
        for position, step in work.steps.items():
            if step != work.guilty or is_repeated:
                yield partial(work.steps.pop, position)


class DropCode(Mutator):
    """Drops the top-level Python that nothing names."""

    activity = "dropping unused code"
    keeps_defined = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for position in work.original.unneeded_code():
            yield partial(work.code.pop, position)


class IgnoreResults(Mutator):
    """Writes `B=...` in a reference that has to stay, so that what computes B can go."""

    activity = "ignoring results"
    keeps_defined = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        lines = work.lines_named("INPUT", "REF")
        for name in dict.fromkeys(each.key for line in lines for each in line.expected):
            if name is not None:
                yield partial(self._ignore, lines, name)

    def _ignore(self, lines: list[DirectiveLine], name: str) -> None:
        for line in lines:
            line.expected[:] = [
                each._replace(value="...") if each.key == name else each for each in line.expected
            ]


class DropDirectives(Mutator):
    """Drops settings, given inputs and options, one argument at a time."""

    activity = "dropping directives"

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for line in work.directives:
            for argument in line.arguments:
                is_option = line.name != "REF" and argument.key not in (None, *_KEPT_OPTIONS)
                is_only_check = line.name == "VERIFY" and len(line.arguments) == 1
                if is_option or (line.name in _OPTIONAL_LINES and not is_only_check):
                    yield partial(self._drop, work, line, argument)

    def _drop(self, work: ParsedReproducer, line: DirectiveLine, argument: WrittenArgument) -> None:
        line.arguments.remove(argument)
        if not line.arguments and not line.results and line.name in _OPTIONAL_LINES:
            work.directives.remove(line)
