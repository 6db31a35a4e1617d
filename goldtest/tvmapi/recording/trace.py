"""What a pytest test did with TVM, as `watching` writes it down."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import CellType
from typing import Any

from goldtest.tvmapi.compare import difference
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.passes.context import Settings

Site = tuple[str, int]  # A file and a line.


@dataclass(frozen=True)
class Recipe:
    """The call that made a pass or a pattern. Neither can be asked for its arguments."""

    factory: Any
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]


@dataclass(frozen=True)
class Caller:
    """A line of the tests' own code that was running, and the names that it saw."""

    site: Site
    scope: Mapping[str, Any]


@dataclass(frozen=True)
class Definition:
    """TVMScript that was parsed."""

    value: Any
    name: str
    caller: Caller


@dataclass(eq=False)
class Application:
    """One call of a pass. Modules can be changed in place, so both of these are copies.

    `cells` are the variables that the pass's callbacks enclose, with the values that they had.
    """

    pass_: Any
    given: Any
    settings: Settings
    target: Any
    previous: Application | None
    callers: tuple[Caller, ...]
    cells: list[tuple[CellType, Any]]
    output: Any = None
    error: BaseException | None = None
    serialised: bool = False

    @property
    def chain(self) -> list[Application]:
        """The applications that led to this one, and itself."""
        return [*(self.previous.chain if self.previous else ()), self]

    @contextmanager
    def rewound(self) -> Iterator[None]:
        """A test that loops has given its callbacks' variables other values since."""
        now = [(cell, cell.cell_contents) for cell, _ in self.cells]
        try:
            for cell, value in self.cells:
                cell.cell_contents = value
            yield
        finally:
            for cell, value in now:
                cell.cell_contents = value


@dataclass(frozen=True)
class Origin:
    """A pass's output, or one function of it. With `renamed`, the test set its global_symbol."""

    application: Application
    function: str | None = None
    renamed: bool = False


@dataclass(frozen=True)
class Side:
    value: Any
    origin: Origin | None


@dataclass(frozen=True)
class Comparison:
    """Two values that were found equal. Unless it `asserts`, the caller only asked."""

    sides: tuple[Side, Side]
    free_vars: bool
    callers: tuple[Caller, ...]
    asserts: bool

    @property
    def site(self) -> Site:
        return self.callers[0].site


def handle(value: Any) -> int:
    """The identity of a node. Each access from Python makes a new wrapper around it."""
    return int(value.__chandle__()) if hasattr(type(value), "__chandle__") else id(value)


def functions(value: Any) -> dict[str, Any]:
    """A module's functions by name. Indexing it would be seen as the test's own doing."""
    if not modules.is_module(value):
        return {"main": value}
    return {str(variable.name_hint): f for variable, f in value.functions.items()}


def bodies(value: Any) -> set[int]:
    """What stays the same when a function is given attributes or put into another module."""
    return {handle(getattr(function, "body", function)) for function in functions(value).values()}


@dataclass
class Ledger:
    """Each table holds on to the objects of its keys, so that no identity is used twice."""

    applications: list[Application] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    _origins: dict[int, tuple[Any, Origin]] = field(default_factory=dict)
    _recipes: dict[int, tuple[Any, Recipe]] = field(default_factory=dict)
    _definitions: list[tuple[set[int], Definition]] = field(default_factory=list)
    _lasting: int = 0
    _earlier: list[Application] = field(default_factory=list)
    _earlier_origins: dict[int, tuple[Any, Origin]] = field(default_factory=dict)

    @property
    def known(self) -> list[Application]:
        """The test's applications, after those of modules and fixtures that ran before it."""
        return list(dict.fromkeys([*self._earlier, *self.applications]))

    @property
    def applies_pass(self) -> bool:
        """Whether the test does, or compares what a module or a shared fixture got from one."""
        sides = (side for comparison in self.comparisons for side in comparison.sides)
        return bool(self.applications) or any(side.origin for side in sides)

    def begin_test(self) -> None:
        self.keep()
        self.applications, self.comparisons = [], []

    def keep(self) -> None:
        """The IR so far is a module's or a fixture's, and may serve later tests."""
        self._lasting = len(self._definitions)
        self._earlier, self._earlier_origins = self.known, dict(self._origins)

    def end_test(self) -> None:
        del self._definitions[self._lasting :]
        self.applications, self._origins = [], dict(self._earlier_origins)

    def note_recipe(self, made: Any, recipe: Recipe) -> None:
        self._recipes[handle(made)] = (made, recipe)

    def recipe(self, made: Any) -> Recipe | None:
        return self._recipes.get(handle(made), (None, None))[1]

    def note_definition(self, definition: Definition) -> None:
        self._definitions.append((bodies(definition.value), definition))

    def definitions(self, value: Any) -> list[Definition]:
        """Those that have a function's body in common with a module, a function or a body."""
        wanted = bodies(value)
        return [definition for own, definition in reversed(self._definitions) if own & wanted]

    def written(self, value: Any) -> set[int]:
        """The bodies in a module or a function that the test's own TVMScript has given."""
        return bodies(value) & {b for d in self.definitions(value) for b in bodies(d.value)}

    def is_written(self, function: Any) -> bool:
        """Whether this very function, attributes and all, is one of the test's TVMScript."""
        own = (f for d in self.definitions(function) for f in functions(d.value).values())
        return any(function.same_as(other) for other in own)

    def note_origin(self, value: Any, origin: Origin) -> None:
        self._origins[id(value)] = (value, origin)

    def noted_origin(self, value: Any) -> Origin | None:
        """By the wrapper, since a pass that changes nothing returns the node that it was given."""
        return self._origins.get(id(value), (None, None))[1]

    def origin(self, value: Any) -> Origin | None:
        """The pass whose output this is, and still is."""
        noted = self.noted_origin(value)
        if noted and not (modules.is_module(value) and _differ(noted.application.output, value)):
            return noted
        if not modules.is_ir(value) or (own := bodies(value)) == self.written(value):
            return None
        for application in reversed(self.known):
            output = application.output
            if output is None or not own <= bodies(output) or own <= bodies(application.given):
                continue
            if modules.is_module(value):
                if not _differ(output, value):
                    return Origin(application)
            elif names := [n for n, f in functions(output).items() if f.same_as(value)]:
                return Origin(application, names[0])
        return None


def _differ(first: Any, second: Any) -> bool:
    return not difference.equal(first, second)
