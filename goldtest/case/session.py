"""One unit in a worker: its namespace, its input and its steps' outputs, each made once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol, TypeVar

from goldtest import extensions
from goldtest.case import config, loading, steps
from goldtest.case.steps import Stage
from goldtest.case.values import evaluate
from goldtest.failure import Span, Verdict, mistake, suggest
from goldtest.plan.model import Case, Options, Unit
from goldtest.result import Proposal
from goldtest.syntax import nodes
from goldtest.tvmapi.ir import copying
from goldtest.tvmapi.parsing import parse
from goldtest.tvmapi.passes import context
from goldtest.tvmapi.runtime import targets

_T = TypeVar("_T")


class Monitor(Protocol):
    """Tells the supervisor what is running, so that it can explain a crash or a hang."""

    def doing(self, activity: str, span: Span | None, step: str | None) -> None: ...


class Session:
    """What a unit's tests share. Methods raise a Verdict where they cannot go on.

    `notes` and `proposals` belong to the test that is running, and end up in its Result.
    """

    def __init__(self, unit: Unit, case: Case, options: Options, monitor: Monitor) -> None:
        self.unit = unit
        self.case = case
        self.options = options
        self.notes: list[str] = []
        self.proposals: list[Proposal] = []
        self.stages_so_far: list[Stage] = []
        self.cleanup = ExitStack()
        self._monitor = monitor
        self._memo: dict[Hashable, tuple[Any, Verdict | None]] = {}

    def once(self, key: Hashable, make: Callable[[], _T]) -> _T:
        """Calls `make` once for this unit, and repeats its value or its Verdict after that."""
        if key not in self._memo:
            try:
                self._memo[key] = (make(), None)
            except Verdict as raised:
                self._memo[key] = (None, raised)
        value: _T
        value, verdict = self._memo[key]
        if verdict is not None:
            raise verdict
        return value

    def doing(self, activity: str, span: Span | None = None, step: str | None = None) -> None:
        """Names what runs next, to follow "while": for example "building for llvm"."""
        self._monitor.doing(activity, span, step)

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
    def input(self) -> Any:
        """The input, as a well-formed IRModule that no step has changed."""
        name = self.case.input_name
        return self.once("input", lambda: self.loaded.module(self.written_input, name, self.case))

    @property
    def written_input(self) -> Any:
        """The input as the file makes it, which may be a bare function."""
        return self.once("written input", lambda: self.loaded.input_value(self.case))

    @property
    def stages(self) -> Sequence[Stage]:
        """The module after each step of RUN."""

        def run() -> list[Stage]:
            for stage in steps.apply(self, self.case.steps, self.disposable_input()):
                self.stages_so_far.append(stage)
            return self.stages_so_far

        return self.once("stages", run)

    def disposable_input(self) -> Any:
        """The input for steps to work on: a copy of its own where they may change it."""
        if "mutation" not in self.case.allow:
            return self.input
        if copying.can_copy(self.input):
            return copying.deep_copy(self.input)
        return self.load(share=False).input_module(self.case)

    @property
    def output(self) -> Any:
        return self.stages[-1].module if self.stages else self.input

    @property
    def settings(self) -> context.Settings:
        return self.once("config", lambda: config.settings(self.case.config, self.namespace))

    @contextmanager
    def pass_context(self, required: Sequence[str] = ()) -> Iterator[None]:
        """Enters the PassContext that CONFIG describes."""
        with context.pass_context(self.settings, required):
            yield

    def target(self, ref: nodes.TargetRef) -> Any:
        """The tvm Target that `ref` names."""
        return self.once(ref, lambda: self._resolve(ref))

    def _resolve(self, ref: nodes.TargetRef) -> Any:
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
