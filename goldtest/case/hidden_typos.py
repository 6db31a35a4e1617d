"""Finds the misspelt names that a skip or an XFAIL would hide.

A test that is skipped may hold code that cannot run here, so it is judged by its text alone.
"""

from __future__ import annotations

import builtins
import difflib
import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from goldtest import extensions
from goldtest.case.session import Session
from goldtest.failure import Failure, Kind, Mistake, Span, suggest
from goldtest.numeric import generators
from goldtest.plan import features
from goldtest.plan.model import Case, Execution, Test
from goldtest.syntax import nodes
from goldtest.syntax.python import names_read
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.parsing import parse
from goldtest.tvmapi.passes import catalog
from goldtest.tvmapi.runtime import signatures

_BUILT_IN_STEPS = ("schedule", "specialize", "pipeline")
_TVM_PATH = re.compile(r"(?:tvm\.)?(tirx|s_tir|relax)\.transform\.(\w+)")
# TVM's passes that give a function other parameters, by a word of their names.
_CHANGES_PARAMETERS = re.compile(r"Param|Lazy|Tuple|Gradient|Packed|Workspace")
_NUMPY_NAME = re.compile(r"(?<![\w.'\"])np\.(\w+)")


def check_skipped(session: Session, test: Test) -> None:
    """Raises Mistake for a name that is wrong anywhere, and warns of one that may exist."""
    found = list(_unknown_passes(session))
    if isinstance(test.subject, Execution):
        found += _unknown_values(session, test.subject, None)
    _report(session, found)


def check_expected_to_fail(session: Session, test: Test) -> None:
    """Does the same for INPUT and REF, which a test does not reach if a step fails."""
    case = session.case
    if isinstance(test.subject, Execution) and (case.inputs or case.ref):
        _report(session, list(_unknown_values(session, test.subject, _input_names(session))))


def _report(session: Session, found: Sequence[Failure]) -> None:
    session.warnings += [failure for failure in found if failure.kind is Kind.WARNING]
    if mistakes := [failure for failure in found if failure.kind is Kind.MISTAKE]:
        raise Mistake(*mistakes)


def _unknown_passes(session: Session) -> Iterator[Failure]:
    case = session.case
    leaves = [leaf for c in case.conditions for leaf in features.leaves(c.expression)]
    asks_for_another_tvm = any(leaf.name in ("tvm", "func") for leaf in leaves)
    for step in (*case.steps, *(case.expect.after if case.expect else ())):
        name = _TVM_PATH.sub(r"\1.\2", step.name.text)
        if not _is_meant_as_tvms(name, session) or catalog.matching(name):
            continue
        short = name.rpartition(".")[2]
        if any(leaf.name == "func" and leaf.value.endswith(f".{short}") for leaf in leaves):
            continue
        known = [full.rpartition(".")[2] for full in catalog.catalog()]
        if "." not in name:
            known += [*_BUILT_IN_STEPS, *_bound(session)]
        near = difflib.get_close_matches(short, known, 1, 0.85)
        hint = f"did you mean '{(catalog.matching(near[0]) or near)[0]}'?" if near else ""
        if near and not asks_for_another_tvm and ("." in name or not _imports_helpers(case)):
            yield Failure(Kind.MISTAKE, f"unknown pass '{name}'", step.name.span, hint=hint)
        elif near or "." in name or not _imports_helpers(case):
            message = f"this TVM has no pass '{name}', and the skipped test cannot show a typo"
            guard = f"func={name.partition('.')[0] if '.' in name else 'tirx'}.transform.{short}"
            advice = f"If another TVM has it, say so: `# REQUIRES: {guard}`"
            yield Failure(Kind.WARNING, message, step.name.span, hint=f"{hint} {advice}".strip())


def _is_meant_as_tvms(name: str, session: Session) -> bool:
    """Whether nothing but TVM could provide a step of this name."""
    head, *rest = name.split(".")
    if rest:
        is_own = any(head in s.binds and not s.inert for s in session.case.code)
        return len(rest) == 1 and head in catalog.NAMESPACES and head != "dl" and not is_own
    if name in (*_BUILT_IN_STEPS, *extensions.steps) or not _bound(session).isdisjoint({name, "*"}):
        return False
    return not any("register_step" in statement.source for statement in session.case.code)


def _bound(session: Session) -> set[str]:
    return {*session.unit.params, *(name for s in session.case.code for name in s.binds)}


def _imports_helpers(case: Case) -> bool:
    return any(statement.kind == "import" and not statement.inert for statement in case.code)


def _input_names(session: Session) -> set[str]:
    """The parameters and sizes of the input's functions."""
    names: set[str] = set()
    for function in modules.function_names(session.input):
        try:
            signature = signatures.read(session.input, function)
        except Exception:  # Nothing can call this function.
            continue
        names.update(signature.parameters, signature.sizes)
    return names


def _words(statements: Sequence[nodes.Statement]) -> set[str]:
    code = re.sub(r"#.*", "", "".join(statement.source for statement in statements))
    return set(re.findall(r"(?<![\w.])[^\W\d]\w*", code))


def _unknown_values(
    session: Session, execution: Execution, input_names: Collection[str] | None
) -> Iterator[Failure]:
    """Checks INPUT and REF against every name that the function could have."""
    case = session.case
    written = [s for s in case.code if case.input_name in s.binds and s.kind == "script"]
    names = set(input_names) if input_names else _words(written or case.code)
    func = execution.directive.func
    is_complete = bool(written) or bool(input_names)
    if func and func.text not in _words(written or case.code) | {"main"}:
        is_complete = False
    for step in case.steps:
        name = _TVM_PATH.sub(r"\1.\2", step.name.text)
        is_tvms = name in _BUILT_IN_STEPS or name.startswith("dl.") or catalog.matching(name)
        if not is_tvms:
            names |= _words(case.code)
        is_foreign = not is_tvms and (name not in _bound(session) or _imports_helpers(case))
        if is_foreign or _CHANGES_PARAMETERS.search(name):
            is_complete = False

    defined = {*names, *_bound(session), *parse.default_names(), *vars(builtins), "stored"}
    # A function or a star may define any global.
    is_open = "*" in defined or any("global" in _words([s]) for s in case.code)
    for argument in _arguments(case):
        if argument.key and argument.key.text not in names:
            message = f"no parameter or size is named '{argument.key.text}'"
            yield from _unknown(message, argument.key, names, is_complete)
        value = argument.value
        for name in sorted(names_read(f"({value.text})") - defined - generators.BY_NAME.keys()):
            word = nodes.Word(name, value.span)
            choices = {*defined, *generators.BY_NAME}
            yield from _unknown(
                f"name '{name}' is not defined", word, choices, is_complete and not is_open
            )
        yield from _unknown_in_numpy(value.text, value.span)


def _arguments(case: Case) -> Iterator[nodes.Argument]:
    for line in case.inputs:
        yield from line.arguments
        yield from line.results or ()
    if case.ref:
        yield from case.ref.arguments


def _unknown(
    message: str, word: nodes.Word, choices: Collection[str], is_certain: bool
) -> Iterator[Failure]:
    """A mistake if `choices` holds all the names. Else a warning, if the word is nearly one."""
    hint = suggest(word.text, choices)
    if is_certain:
        yield Failure(Kind.MISTAKE, message, word.span, hint=hint)
    elif difflib.get_close_matches(word.text, choices, 1, 0.8) and not word.text[-1].isdigit():
        yield Failure(Kind.WARNING, f"{message}, as far as can be seen here", word.span, hint=hint)


def _unknown_in_numpy(text: str, span: Span) -> Iterator[Failure]:
    for name in _NUMPY_NAME.findall(text):
        if not hasattr(np, name):
            message = f"this NumPy has no '{name}'"
            yield Failure(Kind.WARNING, message, span, hint=suggest(name, dir(np)))
