"""What a pytest test did with TVM, as the hooks record it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import CellType, FrameType
from typing import Any

from goldtest.tvmapi.compare import difference
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.passes.context import Settings
from goldtest.tvmapi.types import Function, Module, Node, Pass, Schedule, Target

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

    value: Node
    name: str
    caller: Caller


@dataclass(frozen=True)
class ScheduleCall:
    """One call of a Schedule's method.

    `lines` has the line that each of its log's `frames` was running, or 0 if that had returned.
    """

    method: str
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]
    result: Any
    lines: tuple[int, ...]
    failed: bool


@dataclass(eq=False)
class ScheduleLog:
    """A Schedule that a test made, and its calls so far.

    `start` holds what it was given, where and under what. `frames` belong to its `callers`.
    """

    schedule: Schedule
    start: Application
    frames: tuple[FrameType, ...]
    seed: int | None
    calls: list[ScheduleCall] = field(default_factory=list)
    latest: Application | None = None


@dataclass(frozen=True, eq=False)
class Scheduling:
    """What a Schedule had done when the test looked at it, or when its last call raised.

    `primitives` are those in its trace, and `module` is what they made. `lines` are as in a call.
    `python` is the trace as TVM prints it, or empty if it cannot.
    """

    log: ScheduleLog
    calls: tuple[ScheduleCall, ...]
    primitives: tuple[str, ...]
    module: Module
    lines: tuple[int, ...]
    python: str


@dataclass(frozen=True)
class Conversion:
    """A call of one of TVM's front ends. `call` has the arguments other than the `model`."""

    call: Recipe
    model: Any

    @property
    def name(self) -> str:
        return str(self.call.factory.__name__)


@dataclass(frozen=True)
class RoundTrip:
    """A call of TVM's `verify_trace_roundtrip`, and the formats that it went through."""

    application: Application
    formats: tuple[str, ...]
    site: Site


@dataclass(frozen=True)
class TensorIntrinsic:
    """A registered tensor intrinsic. `library` names the installed module that did that, if any."""

    description: Function
    implementation: Function
    library: str


@dataclass(eq=False)
class Application:
    """One call of a pass, a Scheduling, or one call of a converter.

    Modules can change in place, so both are copies. A `conversion` is `given` an empty one.
    `cells` are the variables that the pass's callbacks enclose, with the values that they had.
    """

    pass_: Pass | Scheduling
    given: Module
    settings: Settings
    target: Target
    previous: Application | None
    callers: tuple[Caller, ...]
    cells: list[tuple[CellType, Any]]
    output: Module = None
    error: BaseException | None = None
    serialised: bool = False
    conversion: Conversion | None = None

    @property
    def is_schedule(self) -> bool:
        return isinstance(self.pass_, Scheduling)

    @property
    def chain(self) -> list[Application]:
        """The applications that led to this one, and itself."""
        if self.previous is None:
            return [self]
        return [*self.previous.chain, self]

    @contextmanager
    def rewound(self) -> Iterator[None]:
        """Gives the callbacks' variables, within the block, the values that they had then."""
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
    """One of two compared values, with the pass that it came from, if any."""

    value: Node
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
        """The line of the test that compared them."""
        return self.callers[0].site


def handle(value: Node) -> int:
    """The identity of a node. Each access from Python makes a new wrapper around it."""
    return int(value.__chandle__()) if hasattr(type(value), "__chandle__") else id(value)


def functions(value: Node) -> dict[str, Function]:
    """A module's functions by name. Indexing it would be seen as the test's own doing."""
    if not modules.is_module(value):
        return {"main": value}
    return {str(variable.name_hint): f for variable, f in value.functions.items()}


def bodies(value: Node) -> set[int]:
    """The identities of the function bodies, which survive new attributes and new modules."""
    return {handle(getattr(function, "body", function)) for function in functions(value).values()}


@dataclass
class Trace:
    """The passes that tests have made and applied, and the values that they have compared.

    Each table holds on to the objects of its keys, so that no identity is used twice.
    """

    applications: list[Application] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    round_trips: list[RoundTrip] = field(default_factory=list)
    schedules: dict[int, ScheduleLog] = field(default_factory=dict)
    intrinsics: dict[str, TensorIntrinsic] = field(default_factory=dict)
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
        """Starts a test, keeping what has been recorded outside tests."""
        self.keep()
        self.applications, self.comparisons, self.round_trips = [], [], []
        self.schedules = {}

    def keep(self) -> None:
        """Keeps the IR so far, which is a module's or a fixture's, for later tests."""
        self._lasting = len(self._definitions)
        self._earlier, self._earlier_origins = self.known, dict(self._origins)

    def end_test(self) -> None:
        """Forgets the IR that only this test could see."""
        del self._definitions[self._lasting :]
        self.applications, self._origins = [], dict(self._earlier_origins)

    def note_recipe(self, made: Any, recipe: Recipe) -> None:
        """Records the call that made a pass or a pattern."""
        self._recipes[handle(made)] = (made, recipe)

    def recipe(self, made: Any) -> Recipe | None:
        """The call that made a pass or a pattern, if it was recorded."""
        return self._recipes.get(handle(made), (None, None))[1]

    def note_definition(self, definition: Definition) -> None:
        """Records TVMScript that a test has parsed."""
        self._definitions.append((bodies(definition.value), definition))

    def definitions(self, value: Node) -> list[Definition]:
        """Those that have a function's body in common with a module, a function or a body."""
        wanted = bodies(value)
        return [definition for own, definition in reversed(self._definitions) if own & wanted]

    def written(self, value: Node) -> set[int]:
        """The bodies in a module or a function that the test's own TVMScript has given."""
        return bodies(value) & {b for d in self.definitions(value) for b in bodies(d.value)}

    def is_written(self, function: Function) -> bool:
        """Whether this very function, attributes and all, is one of the test's TVMScript."""
        own = (f for d in self.definitions(function) for f in functions(d.value).values())
        return any(function.same_as(other) for other in own)

    def note_origin(self, value: Node, origin: Origin) -> None:
        """Records which pass a module or a function came from."""
        self._origins[id(value)] = (value, origin)

    def noted_origin(self, value: Node) -> Origin | None:
        """The origin that was recorded for this Python object.

        By the wrapper, since a pass that changes nothing returns the node that it was given.
        """
        return self._origins.get(id(value), (None, None))[1]

    def origin(self, value: Node) -> Origin | None:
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


def _differ(first: Module, second: Module) -> bool:
    return not difference.equal(first, second)
