"""How a test fails, less all that changes when its module shrinks."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from goldtest.failure import BugSignature, Failure, Kind

_PATH_IN_IR = re.compile(r"<root>\S*")
_PRINTED_IR = re.compile(r"\b(?:R|T|cls)\.[\w.]+\(.*\)")
_COMPILER_ERROR = re.compile(r"\n.*\berror: (.*)")
_CURLY_QUOTES = str.maketrans("\u2018\u2019", "''")
_PLACE_IN_BUILD = re.compile(r"^the fault is in ([^,\n]+)", re.M)
_ACTIVITY = re.compile(r" while (\w+)")
_DEATHS = (Kind.CRASH, Kind.TIMEOUT, Kind.MEMORY_LIMIT)


@dataclass(frozen=True)
class Symptom:
    """`step` is the blamed step, with its arguments.

    `detail` tells failures of one kind apart: the property that is broken, or what the process
    was doing when it died. `place` is the part of TVM's build that is blamed, if that is known.
    """

    signature: BugSignature
    step: str | None
    detail: str = ""
    place: str = ""

    @property
    def kind(self) -> Kind:
        return self.signature.kind

    @property
    def is_about_resources(self) -> bool:
        """Whether it takes a certain amount of work to show."""
        return self.kind in (Kind.TIMEOUT, Kind.MEMORY_LIMIT)

    def is_shown_by(self, other: Symptom) -> bool:
        """Whether another failure is the same. It may know a place that this one does not."""
        return other == self or replace(other, place="") == self

    def blaming(self, step: str) -> Symptom:
        """The same symptom, for a step that has been written in another way."""
        signature = self.signature._replace(step=step.partition("(")[0])
        return replace(self, signature=signature, step=step)


def symptom_of(failures: Sequence[Failure]) -> Symptom | None:
    """The symptom of a test's first failure that can be reduced; None if it has none."""
    reducible = [failure for failure in failures if failure.is_reducible]
    if not reducible:
        return None
    # Where several results are wrong, the last failure carries the blame for all.
    step = next((failure.step for failure in reducible if failure.step), None)
    first = replace(reducible[0], step=step, error=_general_error(reducible[0].error))
    causes = "\n".join(b.text for f in reducible for b in f.blocks if b.title == "cause")
    place = _PLACE_IN_BUILD.search(causes)
    return Symptom(first.signature, step, _detail(first), place[1] if place else "")


def _general_error(error: str) -> str:
    """The first line without the IR that it quotes, and a C compiler's first complaint."""
    text = _PRINTED_IR.sub("_", _PATH_IN_IR.sub("_", error.partition("\n")[0]))
    if complaint := _COMPILER_ERROR.search(error):
        text += " " + complaint[1].partition(";")[0].translate(_CURLY_QUOTES)
    return text


def _detail(failure: Failure) -> str:
    if failure.kind in _DEATHS:
        activity = _ACTIVITY.search(failure.message)
        return activity[1] if activity else ""
    if failure.kind is Kind.VERIFY:
        broken, _, how = failure.message.partition(": ")
        return f"{broken}: TVM raises" if how.startswith(("TVM cannot", "what TVM")) else broken
    if failure.kind is Kind.NUMBERS:
        return "values" if " element" in failure.message else "not values"
    return ""
