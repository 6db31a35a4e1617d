"""The function that is judged, followed through the steps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from goldtest.engine.pipeline import Stage
from goldtest.executors.base import Job
from goldtest.failure import Span
from goldtest.frontends.base import FrontEndModel
from goldtest.judge import barriers, guards, intent
from goldtest.numeric.pairing import Changed, pair
from goldtest.numeric.signature import Opaque, Signature
from goldtest.tvmapi.ir import facts, modules
from goldtest.tvmapi.runtime import signatures
from goldtest.tvmapi.runtime.driving import Driver
from goldtest.tvmapi.types import Module

INPUT_MODULE = "the input module"


@dataclass(frozen=True)
class SameAsInput:
    """The input has the function, and it takes the same arguments there."""


@dataclass(frozen=True)
class MadeBySteps:
    """The input has no such function."""


@dataclass(frozen=True)
class SignatureChanged:
    """The input has the function, but it takes other types there."""

    how: str


@dataclass(frozen=True)
class ParametersReplaced:
    """The pass `by` makes the function take other values on purpose."""

    by: str


Lineage: TypeAlias = SameAsInput | MadeBySteps | SignatureChanged | ParametersReplaced


@dataclass(frozen=True)
class Subject:
    """`names` is what the function is called in the output and in the input.

    `signature` is the one that inputs and references are written for: the input's unless the steps
    made the function or changed its types. `fixed` holds the sizes and scalars that the steps
    bound. A `driver` calls the module's functions itself, and takes no arguments.

    With a `model`, that is the reference, and `input` is what the first stage made of it. `fixed`
    then also holds the weights.
    """

    input: Module
    stages: Sequence[Stage]
    names: tuple[str, ...]
    signature: Signature
    span: Span
    lineage: Lineage = field(default_factory=SameAsInput)
    fixed: Mapping[str, object] = field(default_factory=dict)
    driver: Driver | None = None
    model: FrontEndModel | None = None

    @property
    def output(self) -> Module:
        return self.stages[-1].module if self.stages else self.input

    @property
    def only_step(self) -> str | None:
        """The step to blame for any change, if there is just one."""
        return self.stages[0].step if len(self.stages) == 1 else None

    def output_job(self) -> Job:
        """The job that interprets the output. Raises Changed."""
        func, signature = self._within(self.output)
        job = Job(self.output, func, signature, None, self.span, driver=self.driver)
        return replace(job, barriers=barriers.after(self.stages))

    def job_for(self, job: Job, module: Module, step: str | None = None) -> Job:
        """The same job for the output of `step`, or for the input. Raises Changed."""
        func, signature = self._within(module)
        name = f"the output of {step}" if step else INPUT_MODULE
        job = replace(job, module=module, func=func, signature=signature, subject=name, step=step)
        return replace(job, barriers=barriers.after(self._stages_up_to(module, step)))

    def _stages_up_to(self, module: Module, step: str | None) -> Sequence[Stage]:
        """The whole steps that have run when `step` gives `module`."""
        for count, stage in enumerate(self.stages):
            if stage.step == step and stage.module is module:
                return self.stages[: count + 1]
            if step and any(inner.module is module for inner in stage.inner):
                return self.stages[:count]
        return ()

    def _within(self, module: Module) -> tuple[str, Signature]:
        """The function's name in a module, and its signature there under this one's names."""
        if self.driver is not None:
            return _driven_entry(module)
        present = modules.function_names(module)
        name = intent.counterpart(self.output, module, self.names[0])
        name = name or next((name for name in self.names if name in present), None)
        if name is None:
            raise Changed(f"it has no function '{self.names[0]}'")
        own = _signature(self.input, self.stages, module, name)
        renamed = zip(pair(self.signature, own).names, own.parameters.values(), strict=True)
        return name, replace(own, parameters=dict(renamed))


def follow(
    first: Module,
    stages: Sequence[Stage],
    name: str,
    span: Span,
    bound: Mapping[str, object] | None = None,
    is_default: bool = False,
) -> Subject:
    """Finds the output's function `name` in the input. Raises Unsupported if none can call it.

    `bound` holds the values that `specialize` gave, which the output no longer shows. A function
    that `is_default` answers to the input's default one, even under another name.
    """
    stages = guards.marked(first, stages)
    last = stages[-1].module if stages else first
    after = _signature(first, stages, last, name)
    old_name = intent.counterpart(last, first, name)
    if old_name is None:
        candidates = signatures.entries(first)
        if not is_default or len(candidates) != 1 or candidates[0] in modules.function_names(last):
            return Subject(first, stages, (name,), after, span, MadeBySteps())
        old_name = candidates[0]
    subject = Subject(first, stages, (name, old_name), after, span)
    replacing = intent.pass_with_new_parameters(first, stages, old_name)
    lineage: Lineage = ParametersReplaced(replacing) if replacing else SameAsInput()
    before = _signature(first, stages, first, old_name)
    try:
        fixed = {**pair(before, after).fixed, **(bound or {})}
    except Changed as change:
        return replace(subject, lineage=lineage if replacing else SignatureChanged(str(change)))
    signature = replace(before, result=after.result, bounds={**before.bounds, **after.bounds})
    return replace(subject, signature=signature, lineage=lineage, fixed=fixed)


def driven(first: Module, stages: Sequence[Stage], driver: Driver, span: Span) -> Subject:
    """A driver's calls as one function. Raises Changed if there is nothing for it to call."""
    stages = guards.marked(first, stages)
    name, signature = _driven_entry(stages[-1].module if stages else first)
    return Subject(first, stages, (name,), signature, span, driver=driver)


def _driven_entry(module: Module) -> tuple[str, Signature]:
    """A public function whose build holds all the others, and the driver's signature."""
    public = facts.public_names(module)
    if not public:
        raise Changed("the module has no public function for the driver to call")
    name = next((name for name in public if signatures.is_relax(module, name)), public[0])
    return name, Signature(signatures.is_relax(module, name), {}, Opaque("a result"))


def _signature(first: Module, stages: Sequence[Stage], module: Module, name: str) -> Signature:
    """What callers pass. MakePackedAPI hides that, so it may come from an earlier module."""
    if signatures.is_packed(module, name):
        for earlier in reversed([first, *(stage.module for stage in stages)]):
            if name in modules.function_names(earlier) and not signatures.is_packed(earlier, name):
                return signatures.read(earlier, name)
    return signatures.read(module, name)
