"""VERIFY: properties of the steps and of their output."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace

from goldtest.case.values import as_mistake, explain, is_own_error
from goldtest.case.view import CaseView
from goldtest.engine.pipeline import shown
from goldtest.failure import Block, Failed, Failure, Kind, mistake, suggest
from goldtest.syntax import nodes
from goldtest.tvmapi.compare import difference
from goldtest.tvmapi.ir import copying, errors, modules, wellformed
from goldtest.tvmapi.passes import builtin_steps
from goldtest.tvmapi.printing import render
from goldtest.tvmapi.types import Module

REPEATS = 3


def check(view: CaseView) -> list[Failure]:
    """Checks each property that VERIFY names."""
    failures = []
    for word in view.case.verify:
        view.monitor.doing(f"verifying {word.text}", word.span)
        failures += _CHECKS.get(word.text, _custom)(view, word)
    return failures


def _differs(
    view: CaseView,
    word: nodes.Word,
    lead: str,
    pair: tuple[Module, Module],
    labels: tuple[str, str],
) -> list[Failure]:
    found = difference.difference(*pair, "free_vars" in view.case.allow, labels=labels)
    if found is None:
        return []
    return [_broken(word, f"{lead}: {found.message}", found.blocks)]


def _broken(word: nodes.Word, message: str, blocks: tuple[Block, ...] = ()) -> Failure:
    """The failure of a built-in property, which is wrong for any module."""
    return Failure(Kind.VERIFY, message, word.span, blocks, detail=word.text)


def _again(view: CaseView, word: nodes.Word, steps: Sequence[nodes.Step], module: Module) -> Module:
    """The output of steps on another module, or on the model."""
    if "mutation" in view.case.allow and module is not view.code.model:
        module = copying.deep_copy(module)
    try:
        return view.steps.apply(steps, module).all_stages()[-1].module
    except Failed as failed:
        lead = f"not {word.text}: on a second run, "
        raise Failed(*(replace(f, message=lead + f.message) for f in failed.failures)) from failed


def _well_formed(view: CaseView, word: nodes.Word) -> list[Failure]:
    output = view.steps.output
    # Without an ALLOW, each step's output has been checked already.
    if "ill_formed" in view.case.allow:
        if reason := wellformed.ill_formed(output, "free_vars" in view.case.allow):
            blocks = (Block("the output", shown(output)),)
            return [_broken(word, f"the output is not well-formed: {reason}", blocks)]
    return []


def _idempotent(view: CaseView, word: nodes.Word) -> list[Failure]:
    steps = view.case.steps[1:] if view.code.model else view.case.steps
    if not steps:
        raise mistake("'idempotent' checks nothing: no step follows the converter", word.span)
    pair = (view.steps.output, _again(view, word, steps, view.steps.output))
    lead = "the steps are not idempotent"
    return _differs(view, word, lead, pair, ("after one run", "after two runs"))


def _deterministic(view: CaseView, word: nodes.Word) -> list[Failure]:
    output = view.steps.output
    for _ in range(REPEATS):
        given = view.code.model or view.code.input
        if not view.code.model and "free_vars" not in view.case.allow:
            # A copy lies at other addresses, which shows a pass that iterates over pointers.
            given = _moved(given)
        pair = (output, _again(view, word, view.case.steps, given))
        lead = "the steps are not deterministic"
        if failures := _differs(view, word, lead, pair, ("first run", "later run")):
            return failures
    return []


def _moved(module: Module) -> Module:
    """Copies a module to other addresses, if TVM can do that faithfully."""
    moved = copying.deep_copy(module) if copying.can_copy(module) else module
    return moved if difference.equal(module, moved) else module


def _roundtrip(view: CaseView, word: nodes.Word) -> list[Failure]:
    found = render.roundtrip(view.steps.output, "free_vars" in view.case.allow)
    if found is None:
        return []
    failure = _broken(word, f"the output fails the roundtrip: {found.message}", found.blocks)
    return [replace(failure, detail=f"{word.text} raises") if found.has_raised else failure]


def _trace(view: CaseView, word: nodes.Word) -> list[Failure]:
    inputs = [view.steps.first_module, *(stage.module for stage in view.steps.stages)]
    scheduled = [
        (s, given) for s, given in zip(view.steps.stages, inputs, strict=False) if s.schedule
    ]
    if not scheduled:
        raise mistake("'trace' checks nothing: no step is a schedule(...)", word.span)
    failures = []
    for stage, given in scheduled:
        lead = f"the trace of {stage.step} does not replay"
        try:
            pair = (stage.module, builtin_steps.replay(stage.schedule, given))
        except Exception as error:
            failures.append(_broken(word, f"{lead}: {errors.describe_error(error)}"))
        else:
            failures += _differs(view, word, lead, pair, ("scheduled", "replayed"))
    return failures


def _custom(view: CaseView, word: nodes.Word) -> list[Failure]:
    namespace = view.code.namespace
    if word.text.partition(".")[0] not in namespace:
        raise mistake(f"unknown check '{word.text}'", word.span, suggest(word.text, _CHECKS))
    function = view.code.evaluate(nodes.Value(word.text, word.span))
    if not callable(function) or inspect.isclass(function):
        raise mistake(f"'{word.text}' is not a function of the input and the output", word.span)
    given = view.code.written_input if view.code.model else modules.as_module(view.code.input)
    pair = given, modules.as_module(view.steps.output)
    try:
        answer = function(*pair)
    except BaseException as error:
        if is_own_error(error, word.span):
            raise as_mistake(error, word.span, namespace) from error
        return [explain(Kind.VERIFY, f"{word.text} raised ", error, word.span, namespace)]
    if inspect.isgenerator(answer) or inspect.iscoroutine(answer):
        answer.close()
        raise mistake(f"'{word.text}' returned before its body had run", word.span)
    if isinstance(answer, tuple | list | str):  # `return False, "why"` would count as true.
        message = f"{word.text} returned {answer!r}; return True or False, or use assert"
        raise mistake(message, word.span)
    try:
        holds = answer is None or bool(answer)
    except Exception as error:
        raise as_mistake(error, word.span, namespace) from error
    return [] if holds else [Failure(Kind.VERIFY, f"{word.text} returned {answer!r}", word.span)]


_CHECKS: dict[str, Callable[[CaseView, nodes.Word], list[Failure]]] = {
    "well_formed": _well_formed,
    "idempotent": _idempotent,
    "deterministic": _deterministic,
    "roundtrip": _roundtrip,
    "trace": _trace,
}
