"""One unit in a worker: its namespace, its input and its steps' outputs, each made once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from goldtest import extensions
from goldtest.case import config, imports, loading, values
from goldtest.case.resolve import resolve
from goldtest.case.values import evaluate
from goldtest.engine.monitor import Monitor
from goldtest.engine.pipeline import Action, Applied, Environment, Stage, apply_steps
from goldtest.engine.run import Builds
from goldtest.executors.names import INTERPRETER
from goldtest.failure import Failure, Kind, Span, Verdict, mistake, suggest, warning
from goldtest.plan.model import Case, Options, Unit
from goldtest.process.endings import Doing
from goldtest.result import Proposal, Result
from goldtest.syntax import nodes
from goldtest.tvmapi.checkpoint import Checkpoint, constants_in
from goldtest.tvmapi.ir import copying
from goldtest.tvmapi.parsing import parse
from goldtest.tvmapi.passes import context
from goldtest.tvmapi.printing import eliding
from goldtest.tvmapi.runtime import devices, targets
from goldtest.tvmapi.types import Module, ModuleOrFunction, Target
from goldtest.xfail import Expectation

if TYPE_CHECKING:
    from goldtest.engine.oracle import Oracle

_T = TypeVar("_T")


class Supervisor(Protocol):
    """Whoever judges a test if its process dies or hangs."""

    def doing(self, doing: Doing) -> None:
        """Hears what runs next."""

    def limit(self, seconds: float) -> None:
        """Hears the running test's own time limit."""

    def expecting(self, expectation: Expectation) -> None:
        """Hears how the running test is expected to fail."""

    def provisional(self, result: Result, lack: str) -> None:
        """Hears the running test's verdict, which stands with the note `lack` if the rest dies."""


class _CaseMonitor(Monitor):
    """Tells the supervisor what the engine does, and explains errors by the file's own lines."""

    def __init__(self, supervisor: Supervisor, namespace: Callable[[], dict[str, Any]]) -> None:
        self._supervisor = supervisor
        self._namespace = namespace

    def doing(self, activity: str, span: Span | None = None, step: str | None = None) -> None:
        self._supervisor.doing(Doing(activity, span, step))

    def waiting(self, activity: str, span: Span | None = None) -> None:
        self._supervisor.doing(Doing(activity, span, is_waiting=True))

    def explain(self, kind: Kind, lead: str, error: BaseException, span: Span) -> Failure:
        if values.is_own_error(error, span):
            raise values.as_mistake(error, span, self._namespace()) from error
        return values.explain(kind, lead, error, span, self._namespace())


class Session:
    """What a unit's tests share. Methods raise a Verdict where they cannot go on.

    `notes`, `warnings` and `proposals` belong to the running test, and end up in its Result.
    """

    def __init__(self, unit: Unit, case: Case, options: Options, supervisor: Supervisor) -> None:
        self.unit = unit
        self.case = case
        self.options = options
        self.notes: list[str] = []
        self.warnings: list[Failure] = []
        self.proposals: list[Proposal] = []
        self.expectation: Expectation | None = None
        self.stages_so_far: Sequence[Stage] = ()
        self.builds = Builds()
        self.cleanup = ExitStack()
        self.monitor: Monitor = _CaseMonitor(supervisor, lambda: self.namespace)
        self._memo: dict[Hashable, tuple[Any, Verdict | None]] = {}
        self._memo_warnings: dict[Hashable, list[Failure]] = {}
        self._after_steps: tuple[Checkpoint, set[Hashable]] | None = None

    def once(self, key: Hashable, make: Callable[[], _T]) -> _T:
        """Calls `make` once for this unit, then repeats its value, Verdict and warnings."""
        if key in self._memo:
            self.warnings += self._memo_warnings[key]
        else:
            earlier = len(self.warnings)
            try:
                self._memo[key] = (make(), None)
            except Verdict as raised:
                self._memo[key] = (None, raised)
            self._memo_warnings[key] = list(dict.fromkeys(self.warnings[earlier:]))
        value: _T
        value, verdict = self._memo[key]
        if verdict is not None:
            raise verdict
        return value

    def doing(self, activity: str, span: Span | None = None, step: str | None = None) -> None:
        """Names what runs next, to follow "while": for example "building for llvm"."""
        self.monitor.doing(activity, span, step)

    def warn(self, message: str, span: Span | None, hint: str = "") -> None:
        """Adds a warning to the running test. Inside `once`, to each test that asks for the key."""
        self.warnings.append(warning(message, span, hint))

    def undo_changes(self) -> None:
        """Gives the case's values the contents that they had after the steps, for the next test."""
        if self._after_steps is None:
            return
        checkpoint, kept = self._after_steps
        if checkpoint.restore():
            # What was computed since may have seen the change, or hold the changed array.
            self._memo = {key: value for key, value in self._memo.items() if key in kept}

    def _checkpoint(self) -> Checkpoint:
        roots: list[object] = [self.namespace]
        if self.case.verify and self.case.isolated:
            for stage in self.stages_so_far:
                roots += constants_in(stage.module)
            if "input" in self._memo:
                roots += constants_in(self.input)
        return Checkpoint(roots, {self.unit.source.path, *imports.helper_files})

    @cached_property
    def oracle(self) -> Oracle:
        """The interpreter, whose import a test of IR alone is spared."""
        from goldtest.engine.oracle import Oracle

        return Oracle(self.unit.suite.interpreter_budget, self.monitor)

    def load(self, share: bool = True) -> loading.Loaded:
        """Runs the case's code in a new namespace."""
        source = self.unit.source
        self.doing("loading the case", self.case.span)
        namespace = self.cleanup.enter_context(parse.python_module(source.path, source.text))
        return loading.load(self.unit, self.case, namespace, share)

    @property
    def loaded(self) -> loading.Loaded:
        return self.once("loaded", self.load)

    @property
    def namespace(self) -> dict[str, Any]:
        return self.loaded.namespace

    @property
    def variables(self) -> dict[str, str]:
        """The PARAM values, as check patterns see them."""
        return {name: str(value) for name, value in self.unit.params.items()}

    def evaluate(self, value: nodes.Value, extra: Mapping[str, Any] | None = None) -> Any:
        """A directive's value, with `extra` names on top of the case's. Raises Mistake."""
        return evaluate(value, {**self.namespace, **extra} if extra else self.namespace)

    @property
    def input(self) -> Module:
        """The input, as a well-formed IRModule that no step has changed."""
        return self.once("input", self._make_input)

    def _make_input(self) -> Module:
        name = self.case.input_name
        module = self.loaded.module(self.written_input, name, self.case)
        if "digest(" in self.unit.source.text and eliding.has_placeholders(module):
            message = f"'{name}' has only the digest of a constant, so it cannot be an input"
            hint = "a digest holds no values, and is for goldens and for reading"
            raise mistake(message, loading.place(name, self.case), hint)
        return module

    @property
    def written_input(self) -> ModuleOrFunction:
        """The input as the file makes it, which may be a bare function."""
        return self.once("written input", lambda: self.loaded.input_value(self.case))

    @property
    def written_golden(self) -> object:
        """The golden as the file makes it. Raises Mistake."""
        return self.once("written golden", self._make_golden)

    def _make_golden(self) -> object:
        case = self.case
        assert case.golden is not None
        span = case.golden.statements[-1].span
        self.doing("loading the golden", span)
        # Only the IR test calls a golden's function, so the others must not see what it changes.
        checkpoint = self._checkpoint() if case.golden.computed and case.execs else None
        try:
            return self.loaded.value(case.golden.name, case)
        except BaseException as error:
            raise values.as_mistake(error, span, self.namespace) from error
        finally:
            if checkpoint:
                checkpoint.restore_data()

    @property
    def applied(self) -> Applied:
        """What came of the steps of RUN. Raises Mistake if they cannot start."""

        def run() -> Applied:
            applied = self.apply(self.case.steps, self.disposable_input())
            self.stages_so_far = applied.stages
            if applied.unfinished is not None:
                self.stages_so_far = (*applied.stages, applied.unfinished)
            if len(self.unit.tests) > 1:
                self._after_steps = (self._checkpoint(), {*self._memo, "applied"})
            return applied

        return self.once("applied", run)

    @property
    def stages(self) -> Sequence[Stage]:
        """The module after each step of RUN."""
        return self.applied.all_stages()

    def apply(self, steps: Sequence[nodes.Step], module: Module) -> Applied:
        """Applies steps under the case's CONFIG, TARGET and ALLOW.

        Raises Mistake before the first step runs if any of them is wrong.
        """
        environment = self.environment
        actions = self.actions(steps)
        applied = apply_steps(actions, module, environment, self.monitor)
        self.notes += applied.notes
        return applied

    def actions(self, steps: Sequence[nodes.Step]) -> list[Action]:
        """Makes the steps ready to run. Raises Mistake."""
        actions = []
        with self.environment.target or nullcontext():
            for step in steps:
                self.doing(f"making the step {step.text}", step.span, step.text)
                actions.append(resolve(step, self.namespace))
        return actions

    @property
    def environment(self) -> Environment:
        """What the case's steps run under."""
        case = self.case
        return Environment(
            self.settings,
            self.target(case.target) if case.target else None,
            allow_mutation="mutation" in case.allow,
            allow_ill_formed="ill_formed" in case.allow,
            allow_free_vars="free_vars" in case.allow,
        )

    def disposable_input(self) -> Module:
        """The input for steps to work on: a copy of its own where they may change it."""
        if "mutation" not in self.case.allow:
            return self.input
        if copying.can_copy(self.input):
            return copying.deep_copy(self.input)
        return self.load(share=False).input_module(self.case)

    @property
    def output(self) -> Module:
        return self.stages[-1].module if self.stages else self.input

    @property
    def settings(self) -> context.Settings:
        return self.once("config", lambda: config.settings(self.case.config, self.namespace))

    def target(self, ref: nodes.TargetRef) -> Target:
        """The tvm Target that `ref` names."""
        return self.once(ref, lambda: self._resolve(ref))

    def means_interpreter(self, ref: nodes.TargetRef) -> bool:
        """Whether a target is `interp`, written or held by a name, and no target of the user's."""
        spec: object = ref.name
        if not ref.quoted:
            if ref.name in self.unit.params:
                spec = self.unit.params[ref.name]
            elif ref.name not in targets.kinds() and ref.name not in self.unit.suite.targets:
                spec = self.namespace.get(ref.name, spec)
        own = (*self.unit.suite.targets, *extensions.targets, *targets.kinds())
        return isinstance(spec, str) and spec == INTERPRETER and spec not in own

    def kind_of(self, ref: nodes.TargetRef) -> str:
        """The kind of the target that `ref` names, which may be `interp`."""
        return INTERPRETER if self.means_interpreter(ref) else targets.kind_of(self.target(ref))

    def build_target(self, ref: nodes.TargetRef) -> Target:
        """The target of an EXEC or EMIT. Raises Mistake for a processor that LLVM does not know."""
        target = self.target(ref)
        # A tag's attributes are TVM's own, and the file cannot fix them.
        if not target.tag and target.attrs.keys() & {"mcpu", "mattr"}:
            devices.refuse_unknown_hardware(target, ref.span)
        return target

    def _resolve(self, ref: nodes.TargetRef) -> Target:
        if self.means_interpreter(ref):
            message = "interp is goldtest's interpreter and no target of TVM's: only EXEC takes it"
            raise mistake(message, ref.span)
        named = self.unit.suite.targets
        spec: Any = ref.name
        host = None
        if not ref.quoted:
            if ref.name in self.unit.params:
                spec = self.unit.params[ref.name]
            elif ref.name not in (known := [*named, *extensions.targets, *targets.kinds()]):
                if ref.name.partition(".")[0] not in self.namespace:
                    hint = suggest(ref.name, known)
                    raise mistake(f"unknown target '{ref.name}'", ref.span, hint)
                spec = self.evaluate(nodes.Value(ref.name, ref.span))
        if isinstance(spec, str) and spec in extensions.targets:
            spec = extensions.targets[spec]
        elif isinstance(spec, str) and spec in named:
            spec, host = named[spec].target, named[spec].host
        attributes = {a.key.text: self.evaluate(a.value) for a in ref.attributes if a.key}
        return targets.make(spec, attributes, host, ref.span)
