"""What is to be run: cases with all that they inherit, and their tests."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from goldtest.failure import Failure, Span
from goldtest.result import Result, Status
from goldtest.strict import with_warnings_as_errors
from goldtest.suite import Suite
from goldtest.syntax import nodes


@dataclass(frozen=True)
class Golden:
    """The code that defines a case's golden.

    `statements` ends with the one that binds `name`. A `computed` golden is made by Python, so
    it is never rewritten. An `inherited` one stands in the header.
    """

    name: str
    statements: tuple[nodes.Statement, ...]
    computed: bool
    inherited: bool


@dataclass(frozen=True)
class Case:
    """A case with the header's code and directives merged in.

    `code` is in the order of evaluation, and includes the golden's statements. `expect` is None
    where there is no EXPECT line, also if there is a golden. `last_line` ends the case's own text.
    `is_part` marks a later part of a split file, whose names replace none of the inherited code's.
    `directives` holds all that hold for the case, also those that have a field. `header_names` are
    those that the header defines, and `header_input` names its input. `captured` holds the names
    that go into the case's golden, and perhaps by accident into its input too.
    """

    name: str
    span: Span
    last_line: int
    code: tuple[nodes.Statement, ...] = ()
    input_name: str = ""
    golden: Golden | None = None
    steps: tuple[nodes.Step, ...] = ()
    config: tuple[nodes.Argument, ...] = ()
    target: nodes.TargetRef | None = None
    param: nodes.Param | None = None
    timeout: nodes.Value | None = None
    allow: frozenset[str] = frozenset()
    expect: nodes.Expect | None = None
    checks: tuple[nodes.Check, ...] = ()
    filecheck: nodes.FileCheckOptions | None = None
    raises: nodes.Raises | None = None
    verify: tuple[nodes.Word, ...] = ()
    emits: tuple[nodes.Emit, ...] = ()
    execs: tuple[nodes.Exec, ...] = ()
    inputs: tuple[nodes.Input, ...] = ()
    ref: nodes.Ref | None = None
    raises_build: nodes.Raises | None = None
    raises_exec: nodes.Raises | None = None
    evals: tuple[nodes.Eval, ...] = ()
    conditions: tuple[nodes.Condition, ...] = ()
    isolated: bool = False
    is_part: bool = False
    header_names: frozenset[str] = frozenset()
    captured: frozenset[str] = frozenset()
    header_input: str = ""
    directives: tuple[nodes.Directive, ...] = ()

    @property
    def has_snapshot(self) -> bool:
        """Whether it says `REF: snapshot`."""
        return self.ref is not None and self.ref.snapshot

    @property
    def expects_error(self) -> bool:
        """Whether a step, a build or a run is to raise an error."""
        return bool(self.raises or self.raises_build or self.raises_exec)

    def named(self, name: str) -> list[nodes.Directive]:
        """The directives of one name that hold for the case."""
        return [directive for directive in self.directives if directive.name == name]

    def owns(self, span: Span) -> bool:
        """Whether one of its statements or directives is its own, and not inherited."""
        return span.line >= self.span.line


@dataclass(frozen=True)
class PlannedExecution:
    """One target of an EXEC line, with one `via` and one `vm`, which is None if none is named."""

    directive: nodes.Exec
    target: nodes.TargetRef
    via: str
    vm: str | None


# What a test checks: an execution, a directive that makes its own test, or with None the IR.
Subject: TypeAlias = PlannedExecution | nodes.Directive | None


def target_of(subject: Subject) -> nodes.TargetRef | None:
    """The target that a test builds for; None if it builds nothing."""
    return subject.target if isinstance(subject, PlannedExecution | nodes.Emit) else None


@dataclass(frozen=True)
class Test:
    """One verdict. `subject` is None for the case's IR checks.

    `target` is the name that reports show. `kind` is the target's kind, where that is known
    without running anything. A test with `mistakes` is an ERROR and is not run; it `stands_for`
    the ids that its case would have had. `warnings` are those that planning has found.
    """

    __test__ = False  # not for pytest to collect

    id: str
    file: str
    line: int
    case: str | None
    subject: Subject = None
    target: str | None = None
    kind: str | None = None
    row: str = ""
    mistakes: tuple[Failure, ...] = ()
    stands_for: tuple[str, ...] = ()
    warnings: tuple[Failure, ...] = ()

    @property
    def name(self) -> str:
        """The id without its file. It is empty for a fault of the whole file."""
        return self.id[len(self.file) + 2 :]

    @property
    def target_ref(self) -> nodes.TargetRef | None:
        """The target that it builds for, if it builds."""
        return target_of(self.subject)

    def result(self, status: Status, options: Options, *failures: Failure) -> Result:
        flags = f" --seed {options.seed}" if options.seed else ""
        flags += "".join(f" --require {shlex.quote(name)}" for name in options.require)
        if options.prove and isinstance(self.subject, nodes.Prove):
            flags += " --prove"
        if options.strict:
            flags += " --strict"
        place = (self.id, self.file, self.line, self.case, self.target)
        return Result(
            *place,
            status,
            failures=failures,
            row=self.row,
            rerun_flags=flags,
            warnings=self.warnings,
        )


@dataclass(frozen=True)
class Unit:
    """One PARAM row of one case. Its tests share one load and one run of the steps."""

    source: nodes.Source
    suite: Suite
    case: Case | None
    tests: tuple[Test, ...]
    params: Mapping[str, Any] = field(default_factory=dict)

    @property
    def isolated(self) -> bool:
        """Whether it runs Python that could change its process, and so needs one of its own."""
        return self.case is not None and self.case.isolated

    def judged(self, result: Result, options: Options) -> Result:
        """One of its results, with the warnings as errors if the run or its suite is strict."""
        if options.strict or self.suite.strict:
            return with_warnings_as_errors(result)
        return result


@dataclass(frozen=True)
class Options:
    """What the command line tells the workers."""

    timeout: float | None = None
    seed: int = 0
    targets: tuple[str, ...] = ()
    require: tuple[str, ...] = ()
    update: bool = False
    print_after_all: bool = False
    keep_steps: bool = False
    list_imports: bool = False
    strict: bool = False
    prove: bool = False
