"""VERIFY: properties of the steps and of their output."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import replace

from goldtest.case.session import Session
from goldtest.case.values import as_mistake, explain, is_own_error
from goldtest.engine.pipeline import shown
from goldtest.failure import Block, Failed, Failure, Kind, mistake, suggest
from goldtest.syntax import nodes
from goldtest.tvmapi.compare import difference
from goldtest.tvmapi.ir import copying, errors, modules, wellformed
from goldtest.tvmapi.passes import builtin_steps
from goldtest.tvmapi.printing import render
from goldtest.tvmapi.types import Module

REPEATS = 3


def check(session: Session) -> list[Failure]:
    """Checks each property that VERIFY names."""
    failures = []
    for word in session.case.verify:
        session.doing(f"verifying {word.text}", word.span)
        failures += _CHECKS.get(word.text, _custom)(session, word)
    return failures


def _differs(
    session: Session,
    word: nodes.Word,
    lead: str,
    pair: tuple[Module, Module],
    labels: tuple[str, str],
) -> list[Failure]:
    found = difference.difference(*pair, "free_vars" in session.case.allow, labels=labels)
    if found is None:
        return []
    return [Failure(Kind.VERIFY, f"{lead}: {found.message}", word.span, found.blocks)]


def _again(session: Session, word: nodes.Word, module: Module) -> Module:
    """The output of the steps on another module."""
    if "mutation" in session.case.allow:
        module = copying.deep_copy(module)
    try:
        return session.apply(session.case.steps, module).all_stages()[-1].module
    except Failed as failed:
        lead = f"not {word.text}: on a second run, "
        raise Failed(*(replace(f, message=lead + f.message) for f in failed.failures)) from failed


def _well_formed(session: Session, word: nodes.Word) -> list[Failure]:
    output = session.output
    # Without an ALLOW, each step's output has been checked already.
    if "ill_formed" in session.case.allow:
        if reason := wellformed.ill_formed(output, "free_vars" in session.case.allow):
            blocks = (Block("the output", shown(output)),)
            return [
                Failure(Kind.VERIFY, f"the output is not well-formed: {reason}", word.span, blocks)
            ]
    return []


def _idempotent(session: Session, word: nodes.Word) -> list[Failure]:
    pair = (session.output, _again(session, word, session.output))
    lead = "the steps are not idempotent"
    return _differs(session, word, lead, pair, ("after one run", "after two runs"))


def _deterministic(session: Session, word: nodes.Word) -> list[Failure]:
    output = session.output
    for _ in range(REPEATS):
        # A copy lies at other addresses, which shows a pass that iterates over pointers.
        module = session.input if "free_vars" in session.case.allow else _moved(session.input)
        pair = (output, _again(session, word, module))
        lead = "the steps are not deterministic"
        if failures := _differs(session, word, lead, pair, ("first run", "later run")):
            return failures
    return []


def _moved(module: Module) -> Module:
    """Copies a module to other addresses, if TVM can do that faithfully."""
    moved = copying.deep_copy(module) if copying.can_copy(module) else module
    return moved if difference.equal(module, moved) else module


def _roundtrip(session: Session, word: nodes.Word) -> list[Failure]:
    found = render.roundtrip(session.output, "free_vars" in session.case.allow)
    if found is None:
        return []
    return [
        Failure(
            Kind.VERIFY, f"the output fails the roundtrip: {found.message}", word.span, found.blocks
        )
    ]


def _trace(session: Session, word: nodes.Word) -> list[Failure]:
    inputs = [session.input, *(stage.module for stage in session.stages)]
    scheduled = [(s, given) for s, given in zip(session.stages, inputs, strict=False) if s.schedule]
    if not scheduled:
        raise mistake("'trace' checks nothing: no step is a schedule(...)", word.span)
    failures = []
    for stage, given in scheduled:
        lead = f"the trace of {stage.step} does not replay"
        try:
            pair = (stage.module, builtin_steps.replay(stage.schedule, given))
        except Exception as error:
            failures.append(
                Failure(Kind.VERIFY, f"{lead}: {errors.describe_error(error)}", word.span)
            )
        else:
            failures += _differs(session, word, lead, pair, ("scheduled", "replayed"))
    return failures


def _custom(session: Session, word: nodes.Word) -> list[Failure]:
    namespace = session.namespace
    if word.text.partition(".")[0] not in namespace:
        raise mistake(f"unknown check '{word.text}'", word.span, suggest(word.text, _CHECKS))
    function = session.evaluate(nodes.Value(word.text, word.span))
    if not callable(function) or inspect.isclass(function):
        raise mistake(f"'{word.text}' is not a function of the input and the output", word.span)
    pair = modules.as_module(session.input), modules.as_module(session.output)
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


_CHECKS: dict[str, Callable[[Session, nodes.Word], list[Failure]]] = {
    "well_formed": _well_formed,
    "idempotent": _idempotent,
    "deterministic": _deterministic,
    "roundtrip": _roundtrip,
    "trace": _trace,
}
