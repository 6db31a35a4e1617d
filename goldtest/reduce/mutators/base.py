"""What a mutator is."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterator
from typing import TypeAlias

from goldtest.reduce.parsed import ParsedReproducer

Edit: TypeAlias = Callable[[], object]


class Mutator(abc.ABC):
    """One way to make a reproducer smaller. An edit may well give a module that does not parse."""

    activity: str
    """What the progress line calls it."""
    combines = True
    """Whether its edits can be made together. If not, they are alternatives."""
    restarts = False
    """Whether its first edits are worth trying again after each success."""
    keeps_defined = False
    """Whether a defined program stays defined, so that a huge one needs no interpreter's word."""
    lessens_work = False
    """Whether it shrinks sizes, which would turn a hang into a matter of timing."""

    @abc.abstractmethod
    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        """Functions that each change `work` in one place. Listing them changes nothing."""
