"""Tries the mutators' edits in a fixed order, and keeps each that still fails in the same way."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from goldtest.reduce import trees
from goldtest.reduce.directive_line import DirectiveLine
from goldtest.reduce.mutators import MUTATORS
from goldtest.reduce.mutators.base import Mutator
from goldtest.reduce.parsed import BindingTypes, ParsedReproducer
from goldtest.reduce.reproducer import Reproducer


class Weight(NamedTuple):
    """Orders reproducers. Each kept edit lowers it, so reducing comes to an end."""

    steps: int
    stored_files: int
    statements: int
    nodes: int
    numbers: int
    characters: int


@dataclass(frozen=True)
class Candidate:
    """`position` is the place of its first edit among those of `mutator`."""

    reproducer: Reproducer
    mutator: Mutator
    position: int


# Gives the first of the candidates that still fails in the same way. It may read ahead in order to
# try several at once, and may raise in order to stop the reduction.
FirstFailing: TypeAlias = Callable[[Iterable[Candidate]], Candidate | None]


def weight(reproducer: Reproducer) -> Weight:
    sources = [reproducer.module, *reproducer.code]
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    lines = [DirectiveLine.parse(text) for text in reproducer.directives]
    statements = sum(isinstance(node, ast.stmt) + trees.is_allocation(node) for node in nodes)
    if reproducer.is_onnx:
        statements += reproducer.lines_of_ir
    literals = (node for node in nodes if isinstance(node, ast.Constant))
    return Weight(
        len(reproducer.steps),
        len(reproducer.files),
        statements + sum(1 + len(line.arguments) for line in lines),
        len(nodes),
        sum(trees.number(literal) or 0 for literal in literals),
        sum(map(len, [*sources, *reproducer.directives])),
    )


class Reducer:
    """`guilty` is the blamed step. `types_of` gives the Relax types of a reproducer that failed."""

    def __init__(
        self,
        start: Reproducer,
        first_failing: FirstFailing,
        guilty: str | None = None,
        types_of: Callable[[Reproducer], BindingTypes] = lambda reproducer: {},
    ) -> None:
        self.best = start
        self._first_failing = first_failing
        self._guilty = guilty
        self._types_of = types_of
        self._refused: set[int] = set()

    def run(self, mutators: Sequence[Mutator] = MUTATORS) -> Reproducer:
        """Goes through the mutators again and again, until none finds anything."""
        while True:
            before = self.best
            for mutator in mutators:
                self._exhaust(mutator)
            if self.best is before:
                return self.best

    def _exhaust(self, mutator: Mutator) -> None:
        """Tries all of a mutator's edits together, then halves of them, down to single ones."""
        chunk = self._count(mutator) if mutator.combines else 1
        while chunk > 0:
            position = 0
            while found := self._first(mutator, position, chunk):
                self.best = found.reproducer
                # The edits that follow have moved up to this position.
                position = 0 if mutator.restarts else found.position
            if chunk == 1:
                return
            chunk = (min(chunk, self._count(mutator)) + 1) // 2

    def _first(self, mutator: Mutator, start: int, chunk: int) -> Candidate | None:
        offered: list[Candidate] = []

        def candidates() -> Iterator[Candidate]:
            limit = weight(self.best)
            for position in range(start, self._count(mutator), chunk):
                work = self._parsed()
                for edit in list(mutator.edits(work))[position : position + chunk]:
                    edit()
                edited = work.finish()
                is_new = hash(edited) not in self._refused
                is_new = is_new and all(edited != other.reproducer for other in offered)
                if is_new and weight(edited) < limit:
                    offered.append(Candidate(edited, mutator, position))
                    yield offered[-1]

        found = self._first_failing(candidates())
        # Those that were read ahead are forgotten, so that their number changes nothing.
        refused = offered[: offered.index(found)] if found else offered
        self._refused.update(hash(candidate.reproducer) for candidate in refused)
        return found

    def _count(self, mutator: Mutator) -> int:
        return len(list(mutator.edits(self._parsed())))

    def _parsed(self) -> ParsedReproducer:
        return ParsedReproducer(self.best, self._guilty, self._types_of(self.best))
