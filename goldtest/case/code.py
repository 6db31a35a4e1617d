"""A case's Python, once it has run: its names, its input and its golden."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from goldtest.case import imports, loading, values
from goldtest.engine.monitor import Monitor
from goldtest.failure import mistake
from goldtest.frontends.base import FrontEndModel, model_of
from goldtest.memo import Memo
from goldtest.plan.model import Case, Unit
from goldtest.syntax import nodes
from goldtest.tvmapi.answers.hooks import installed
from goldtest.tvmapi.answers.recorder import AnswerRecorder
from goldtest.tvmapi.checkpoint import Checkpoint, constants_in
from goldtest.tvmapi.ir import copying
from goldtest.tvmapi.parsing import parse
from goldtest.tvmapi.printing import eliding
from goldtest.tvmapi.types import Module, ModuleOrFunction


class CaseCode:
    """Runs the code when it is first needed. Methods raise a Verdict where they cannot go on."""

    def __init__(self, unit: Unit, case: Case, monitor: Monitor, cleanup: ExitStack) -> None:
        self._unit = unit
        self._case = case
        self._monitor = monitor
        self._cleanup = cleanup
        self._memo = Memo()
        self.answers = AnswerRecorder()

    @property
    def loaded(self) -> loading.Loaded:
        return self._memo.once("loaded", self._load)

    def _load(self, share: bool = True) -> loading.Loaded:
        """Runs the case's code in a new namespace."""
        source = self._unit.source
        self._monitor.doing("loading the case", self._case.span)
        namespace = self._cleanup.enter_context(parse.python_module(source.path, source.text))
        if self._case.evals:
            # What the code tells an analyzer holds for the answers that it gives later.
            self._cleanup.enter_context(installed(self.answers))
        return loading.load(self._unit, self._case, namespace, share)

    @property
    def namespace(self) -> dict[str, Any]:
        return self.loaded.namespace

    @property
    def variables(self) -> dict[str, str]:
        """The PARAM values, as check patterns see them."""
        return {name: str(value) for name, value in self._unit.params.items()}

    def evaluate(self, value: nodes.Value, extra: Mapping[str, Any] | None = None) -> Any:
        """A directive's value, with `extra` names on top of the case's. Raises Mistake."""
        return values.evaluate(value, {**self.namespace, **extra} if extra else self.namespace)

    @property
    def written_input(self) -> ModuleOrFunction:
        """The input as the file makes it, which may be a bare function."""
        return self._memo.once("written input", lambda: self.loaded.input_value(self._case))

    @property
    def model(self) -> FrontEndModel | None:
        """The input, if it is a model that the first step converts."""
        return self._memo.once("model", lambda: model_of(self.written_input))

    @property
    def input(self) -> Module:
        """The input, as a well-formed IRModule that no step has changed."""
        return self._memo.once("input", self._make_input)

    def _make_input(self) -> Module:
        name = self._case.input_name
        if self.model:
            message = f"this check needs a module for its input, and '{name}' is a model"
            hint = f"start RUN with {self.model.format.converter}, and check what comes out"
            raise mistake(message, loading.place(name, self._case), hint)
        module = self.loaded.module(self.written_input, name, self._case)
        if "digest(" in self._unit.source.text and eliding.has_placeholders(module):
            message = f"'{name}' has only the digest of a constant, so it cannot be an input"
            hint = "a digest holds no values, and is for goldens and for reading"
            raise mistake(message, loading.place(name, self._case), hint)
        return module

    def disposable_input(self) -> Module | FrontEndModel:
        """The input for steps to work on: a copy of its own where they may change it."""
        if self.model:
            return self.model
        if "mutation" not in self._case.allow:
            return self.input
        if copying.can_copy(self.input):
            return copying.deep_copy(self.input)
        return self._load(share=False).input_module(self._case)

    @property
    def written_golden(self) -> object:
        """The golden as the file makes it. Raises Mistake."""
        return self._memo.once("written golden", self._make_golden)

    def _make_golden(self) -> object:
        case = self._case
        assert case.golden is not None
        span = case.golden.statements[-1].span
        self._monitor.doing("loading the golden", span)
        # Only the IR test calls a golden's function, so the others must not see what it changes.
        checkpoint = self.checkpoint(()) if case.golden.computed and case.execs else None
        try:
            return self.loaded.value(case.golden.name, case)
        except BaseException as error:
            raise values.as_mistake(error, span, self.namespace) from error
        finally:
            if checkpoint:
                checkpoint.restore_data()

    def checkpoint(self, outputs: Sequence[Module]) -> Checkpoint:
        """The present contents of all that the case's code could change, `outputs` included."""
        roots: list[object] = [self.namespace]
        if self._case.verify and self._case.isolated:
            inputs = [self.input] if "input" in self._memo else []
            for module in (*outputs, *inputs):
                roots += constants_in(module)
        return Checkpoint(roots, {self._unit.source.path, *imports.helper_files})
