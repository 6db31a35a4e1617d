"""What is written down of a call. Strings that stand for data are digests in the spool."""

from __future__ import annotations

from dataclasses import dataclass

#: The spool's log of records.
CALLS = "calls"
#: What the name of a schedule primitive starts with.
PRIMITIVE = "sch."
#: The passes that write out what has been implied, so that later modules mean something else.
MILESTONES = ("tl.LegalizeSafeMemoryAccess", "tl.ThreadSync")


@dataclass(frozen=True)
class PassDefinition:
    """Where the function or class of a Python pass is written, and what made it a pass.

    `options` are the decorator's pickled keywords, and `enclosed` the pickled variables that the
    definition takes from an enclosing function.
    """

    file: str
    qualified_name: str
    decorator: str
    options: str | None
    enclosed: str | None


@dataclass(frozen=True)
class PassRecipe:
    """The function or class `name` of `module` made the pass, from the pickled `arguments`.

    Those are empty if it was not called, and None if they cannot be pickled. Only a pass that is
    not TVM's own has a `definition`.
    """

    module: str
    name: str
    arguments: str | None
    definition: PassDefinition | None = None


@dataclass(frozen=True)
class ScheduleRecipe:
    """The `lines` of Python schedule the module `start`. The last of them is the call."""

    start: str
    lines: tuple[str, ...]


@dataclass(frozen=True)
class RecordedCall:
    """A pass or a primitive made the module `after` of `before`, when the program was at `place`.

    `names` has all that the pass is called, and the passes that had a part in the change.
    `environment` is the pickled opt_level, config and target. If the modules could not be saved,
    `obstacle` says why. `tvm` is the folder of the TVM that the program uses. `earlier` has the
    MILESTONES that the input has been through.
    """

    name: str
    place: str
    before: str = ""
    after: str = ""
    names: tuple[str, ...] = ()
    recipe: PassRecipe | ScheduleRecipe | None = None
    environment: str | None = None
    obstacle: str = ""
    tvm: str = ""
    earlier: frozenset[str] = frozenset()

    @property
    def is_primitive(self) -> bool:
        return self.name.startswith(PRIMITIVE)

    @property
    def key(self) -> str:
        """The same for calls that are sure to get the same verdict."""
        return " ".join(
            [*self.names, self.before, self.after, *sorted(self.earlier), self.obstacle]
        )


@dataclass(frozen=True)
class SavedAnswer:
    """TVM's arithmetic answered the question `name`. `content` is all of that, as TVM's JSON.

    The other fields are as in a RecordedCall.
    """

    name: str
    place: str
    content: str = ""
    obstacle: str = ""
    tvm: str = ""

    @property
    def key(self) -> str:
        return f"{self.content} {self.obstacle}"
