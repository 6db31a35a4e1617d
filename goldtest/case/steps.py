"""A case's steps, and the modules that they make of its input."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext

from goldtest.case import config
from goldtest.case.code import CaseCode
from goldtest.case.resolve import resolve
from goldtest.case.targets import CaseTargets
from goldtest.engine.monitor import Monitor
from goldtest.engine.pipeline import Action, Applied, Environment, Stage, apply_steps
from goldtest.memo import Memo
from goldtest.plan.model import Case
from goldtest.syntax import nodes
from goldtest.tvmapi.checkpoint import Checkpoint
from goldtest.tvmapi.passes import context
from goldtest.tvmapi.types import Module


class CaseSteps:
    """Runs RUN once, when it is first needed. Methods raise a Verdict where they cannot go on.

    With `is_shared`, several tests use the outputs.
    """

    def __init__(
        self, case: Case, code: CaseCode, targets: CaseTargets, monitor: Monitor, is_shared: bool
    ) -> None:
        self._case = case
        self._code = code
        self._targets = targets
        self._monitor = monitor
        self._is_shared = is_shared
        self._memo = Memo()
        self._so_far = Applied(())
        self._checkpoint: Checkpoint | None = None

    @property
    def settings(self) -> context.Settings:
        """What CONFIG says."""
        return self._memo.once(
            "config", lambda: config.settings(self._case.config, self._code.namespace)
        )

    @property
    def environment(self) -> Environment:
        """What the steps run under."""
        case = self._case
        return Environment(
            self.settings,
            self._targets.resolve(case.target) if case.target else None,
            allow_mutation="mutation" in case.allow,
            allow_ill_formed="ill_formed" in case.allow,
            allow_free_vars="free_vars" in case.allow,
        )

    def actions(self, steps: Sequence[nodes.Step]) -> list[Action]:
        """Makes steps ready to run. Raises Mistake."""
        actions = []
        with self.environment.target or nullcontext():
            for step in steps:
                self._monitor.doing(f"making the step {step.text}", step.span, step.text)
                actions.append(resolve(step, self._code.namespace))
        return actions

    def apply(self, steps: Sequence[nodes.Step], module: Module) -> Applied:
        """Applies any steps under the case's CONFIG, TARGET and ALLOW.

        Raises Mistake before the first step runs if any of them is wrong.
        """
        return apply_steps(self.actions(steps), module, self.environment, self._monitor)

    @property
    def applied(self) -> Applied:
        """What came of the steps of RUN. Raises Mistake if they cannot start."""
        return self._memo.once("applied", self._apply_run)

    def _apply_run(self) -> Applied:
        self._so_far = self.apply(self._case.steps, self._code.disposable_input())
        if self._is_shared:
            self._checkpoint = self._code.checkpoint([stage.module for stage in self.stages_so_far])
        return self._so_far

    @property
    def stages(self) -> Sequence[Stage]:
        """The module after each step of RUN."""
        return self.applied.all_stages()

    @property
    def first_module(self) -> Module:
        """The input, or what the first step has made of a model."""
        if not self._code.model or not self._case.steps:
            return self._code.input
        return (self.applied.stages or self.stages)[0].module

    @property
    def output(self) -> Module:
        return self.stages[-1].module if self.stages else self._code.input

    @property
    def stages_so_far(self) -> Sequence[Stage]:
        """What RUN has made, up to any step that failed. This runs nothing."""
        unfinished = self._so_far.unfinished
        return self._so_far.stages if unfinished is None else (*self._so_far.stages, unfinished)

    @property
    def notes(self) -> Sequence[str]:
        """What is worth knowing of how RUN went. This runs nothing."""
        return self._so_far.notes

    def undo_later_changes(self) -> bool:
        """Gives the case's values the contents that they had after RUN. True if any had changed."""
        return self._checkpoint is not None and self._checkpoint.restore()
