"""What a check gives back.

A check is a function of a CaseView that returns or yields findings. It raises a Verdict where it
cannot go on, and what it has yielded until then still counts.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

from goldtest.failure import Failure, Kind
from goldtest.result import Proposal


@dataclass(frozen=True)
class RunNote:
    """A fact about the run, such as the device."""

    text: str


class WithTvmAlone:
    """The reference came from TVM's build too, so a fault that both builds share was not seen."""


# A Failure may be a warning.
Found: TypeAlias = Iterable[Failure | RunNote | WithTvmAlone | Proposal]


@dataclass
class Findings:
    """All that one test's checks have found."""

    failures: list[Failure] = field(default_factory=list)
    warnings: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    proposals: list[Proposal] = field(default_factory=list)
    with_tvm_alone: bool = False

    def collect(self, found: Found) -> None:
        """Sorts a check's findings as they come. Raises what the check raises."""
        for each in found:
            if isinstance(each, RunNote):
                self.notes.append(each.text)
            elif isinstance(each, WithTvmAlone):
                self.with_tvm_alone = True
            elif not isinstance(each, Failure):
                self.proposals.append(each)
            elif each.kind is Kind.WARNING:
                self.warnings.append(each)
            else:
                self.failures.append(each)
