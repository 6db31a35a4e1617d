"""What passes between the supervisor and a worker, pickled. Results pass as they are."""

from __future__ import annotations

import importlib.util
import re
from dataclasses import dataclass, field

from goldtest.frontends.formats import FORMATS
from goldtest.plan.model import Options, Unit
from goldtest.process.endings import Limits


@dataclass(frozen=True)
class UnitOrder:
    """A unit to run. Only a worker's first order holds the file's text, which stays the same."""

    unit: Unit
    options: Options


@dataclass(frozen=True)
class Task:
    """A call that a worker makes in a child of its own, and answers with its Ending.

    `function` is written `package.module:name`, so that the sender need not import it, nor TVM.
    """

    function: str
    arguments: tuple[object, ...] = ()
    limits: Limits = field(default_factory=Limits)


@dataclass(frozen=True)
class InChild:
    """The unit runs in this child of the worker."""

    pid: int


@dataclass(frozen=True)
class Done:
    """The unit is over. A worker that is `spent` must get no other."""

    spent: bool


def needs_other_checks(unit: Unit, options: Options) -> bool:
    """Whether a unit needs more than the IR checks, which alone are loaded from the start."""
    return options.update or any(test.subject for test in unit.tests)


def modules_for_models(unit: Unit) -> tuple[str, ...]:
    """The modules that read and convert the kinds of model that a unit seems to use."""
    if unit.case is None:
        return ()
    texts = [statement.source for statement in unit.case.code if statement.kind == "import"]
    words = set(
        re.findall(r"\w+", " ".join([*texts, *(step.name.text for step in unit.case.steps)]))
    )
    modules = []
    for each in FORMATS:
        if words & {each.library, each.converter} and importlib.util.find_spec(each.library):
            modules += [each.reader.partition(":")[0], each.front_end]
    return tuple(modules)
