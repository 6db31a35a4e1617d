"""When two failures count as one bug: for the reducer, the fuzzer and the groups of a report."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from goldtest.failure import Failure, Hazard, Kind

# The parts of TVM's and a C compiler's errors that vary with the module that provokes them.
_PATH_IN_IR = re.compile(r"<root>\S*")
_PRINTED_IR = re.compile(r"\b(?:R|T|cls)\.[\w.]+\(.*\)")
_NAME_OR_NUMBER = re.compile(r"""(?<!\w)(?:"[^"]*"|'[^']*'|`[^`]*`)|-?\b\w*\d[\w.]*""")
_COMPILER_ERROR = re.compile(r"\n.*\berror: (.*)")
_CURLY_QUOTES = str.maketrans("\u2018\u2019", "''")


@dataclass(frozen=True)
class Bug:
    """A failure, less all that changes when its module shrinks: places, names, sizes and values."""

    kind: Kind
    step: str | None = None
    signal: int | None = None
    hazard: Hazard | None = None
    error: str = ""
    detail: str = ""
    in_build: str = ""
    operator: str = ""

    @property
    def is_about_resources(self) -> bool:
        """Whether it takes a certain amount of work to show."""
        return self.kind in (Kind.TIMEOUT, Kind.MEMORY_LIMIT)

    def is_shown_by(self, other: Bug) -> bool:
        """Whether another failure is the same. It may know more of its place than this one does."""
        return self in (other, replace(other, in_build="", operator=""))

    def without_arguments(self) -> Bug:
        """The same bug, whatever its step is given."""
        return replace(self, step=self.step and self.step.partition("(")[0])


def bug_of(failures: Sequence[Failure]) -> Bug | None:
    """The bug that a test's first reducible failure shows. None if it has no such failure."""
    reducible = [failure for failure in failures if failure.is_reducible]
    if not reducible:
        return None
    first = reducible[0]
    # Where several results are wrong, the last failure carries the blame for all.
    blamed = next((each for each in reducible if each.step or each.in_build), first)
    return Bug(
        first.kind,
        blamed.step,
        first.signal,
        first.memory.hazard if first.memory else None,
        general_error(first.error),
        first.detail or first.activity,
        blamed.in_build,
        blamed.operator,
    )


def general_error(error: str) -> str:
    """An error's first line and a C compiler's first complaint, without their particulars."""
    text = error.partition("\n")[0]
    text = _PRINTED_IR.sub("_", _PATH_IN_IR.sub("_", text))
    if complaint := _COMPILER_ERROR.search(error):
        text += " " + complaint[1].partition(";")[0].translate(_CURLY_QUOTES)
    return _NAME_OR_NUMBER.sub("_", text)
