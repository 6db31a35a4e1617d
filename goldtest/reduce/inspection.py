"""The reducer's questions that need TVM. Each function is a task for a worker."""

from __future__ import annotations

from goldtest.case.view import CaseView, opened
from goldtest.checks.exec import questions
from goldtest.failure import Verdict, mistake
from goldtest.frontends import formats
from goldtest.judge.inputs import InputPlan
from goldtest.judge.question import Question
from goldtest.judge.runs import Runs
from goldtest.judge.subject import follow
from goldtest.plan.model import Options, Unit
from goldtest.reduce.answers import InputFacts, ModuleText
from goldtest.reduce.parsed import BindingTypes, binding_types
from goldtest.semantics.outcome import Faulted, Finished
from goldtest.tvmapi import shrinking
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.passes import builtin_steps
from goldtest.tvmapi.runtime import signatures
from goldtest.tvmapi.types import Module

_MOST_FUNCTIONS = 64
# Larger weights become inputs: by the first of these limits with which the test still fails.
_LARGEST_WEIGHTS = (256, 100_000)


def input_facts(
    unit: Unit, options: Options, budget: int | None, checks_declarations: bool
) -> InputFacts:
    """Interprets the input's entries on the test's input sets. No step runs."""
    with opened(unit, options) as view:
        if view.code.model:  # Where it is not defined, its test is UNSUPPORTED.
            return InputFacts(is_defined=True)
        runs = Runs(budget, view.monitor, checks_declarations)
        types = _types(view.code.input)
        named = [line.func.text for line in view.case.execs if line.func]
        try:
            names = named or signatures.entries(view.code.input)
            plans = [input_plan(view, name, runs) for name in names]
            endings = [plan.question.definition_on(each) for plan in plans for each in plan.usual]
        except Verdict:
            return InputFacts(types=types)
    for ending in endings:
        if isinstance(ending, Faulted):
            return InputFacts(
                False, f"{ending.kind.value} {ending.access.partition('[')[0]}", types
            )
    return InputFacts(all(isinstance(ending, Finished) for ending in endings), "", types)


def _types(module: Module) -> BindingTypes:
    try:
        return binding_types(modules.print_module(module))
    except Exception:  # TVM throws, or prints what is not Python.
        return {}


def input_plan(view: CaseView, name: str, runs: Runs) -> InputPlan:
    """The test's input sets, for one of the input's functions. Raises a Verdict."""
    if name not in modules.function_names(view.code.input):
        raise mistake(f"the input has no function '{name}'", view.case.span)
    subject = follow(view.code.input, (), name, view.case.span)
    return InputPlan(Question(subject, questions.specification_of(view, subject), runs))


def module_after(unit: Unit, options: Options, steps: int, stem: str) -> ModuleText | None:
    """The module after the first `steps` steps."""
    with opened(unit, options) as view:
        if view.code.model and not steps:
            return None
        script = shrinking.script_of(_after(view, steps), stem)
    return ModuleText(*script) if script else None


def onnx_texts(unit: Unit, options: Options) -> list[ModuleText]:
    """The forms of the input as text, the shortest first, if it is an ONNX model."""
    with opened(unit, options) as view:
        model = view.code.written_input
    if not formats.ONNX.holds(model):
        return []
    from goldtest.frontends import onnx_editing

    lifted = (onnx_editing.weights_above(model, limit) for limit in _LARGEST_WEIGHTS)
    sources = (onnx_editing.source_of(onnx_editing.edited(model, lifted=each)) for each in lifted)
    return [ModuleText(source, {}) for source in dict.fromkeys(sources)]


def _after(view: CaseView, steps: int) -> Module:
    module = view.code.disposable_input()
    stages = view.steps.apply(view.case.steps[:steps], module).all_stages()
    return stages[-1].module if stages else module


def suspect_functions(
    unit: Unit, options: Options, steps: int, stem: str, can_run_next: bool
) -> list[ModuleText]:
    """The parts of a large module after the first `steps` steps, each as a module of its own.

    With `can_run_next`, only those that the next step changes.
    """
    with opened(unit, options) as view:
        if not shrinking.is_large(view.code.input):
            return []
        module = _after(view, steps)
        names = modules.function_names(module)
        if can_run_next:
            later = view.steps.apply(view.case.steps[steps : steps + 1], module.clone())
            names = shrinking.changed_functions(module, later.all_stages()[-1].module)
        found = []
        for name in names[:_MOST_FUNCTIONS]:
            part = builtin_steps.only(module, [name])
            if not shrinking.is_large(part) and (script := shrinking.script_of(part, stem)):
                found.append(ModuleText(*script, name))
    return found


def traces(unit: Unit, options: Options) -> dict[int, list[str]]:
    """The primitives of each schedule step that runs to its end, by the step's position."""
    with opened(unit, options) as view:
        stages = view.steps.applied.stages
        return {at: shrinking.trace_lines(s.schedule) for at, s in enumerate(stages) if s.schedule}
