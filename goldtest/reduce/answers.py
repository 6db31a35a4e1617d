"""What workers tell the reducer about a unit. Reading it needs no TVM."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from goldtest.reduce.parsed import BindingTypes

INSPECTION = "goldtest.reduce.inspection"


@dataclass(frozen=True)
class InputFacts:
    """What the interpreter says of an input, and the types of its bindings.

    An input that is not known to be defined, and has no `fault`, could not be interpreted. One
    that `oversteps` has an index outside its view, or a block's axis outside its domain.
    """

    is_defined: bool = False
    fault: str = ""
    types: BindingTypes = field(default_factory=dict)
    oversteps: bool = False


@dataclass(frozen=True)
class ModuleText:
    """A module as TVMScript. `function` names the one that it has been narrowed down to."""

    source: str
    files: Mapping[str, bytes]
    function: str = ""
