"""Finds the misspelt names that a skip or an XFAIL would hide.

A test that is skipped may hold code that cannot run here, so it is judged by its text alone.
"""

from __future__ import annotations

import ast
import builtins
import difflib
import enum
import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from goldtest import extensions
from goldtest.case.view import CaseView
from goldtest.failure import Failure, Kind, Mistake, Span, suggest
from goldtest.frontends.formats import BY_CONVERTER
from goldtest.numeric import dotted, generators
from goldtest.plan import features
from goldtest.plan.model import Case, PlannedExecution, Test
from goldtest.syntax import nodes
from goldtest.syntax.python import names_read, tree, words_in_strings
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.parsing import parse
from goldtest.tvmapi.passes import builtin_steps, catalog
from goldtest.tvmapi.runtime import signatures

_BUILT_IN_STEPS = ("schedule", "specialize", "pipeline", *BY_CONVERTER)
# The passes that only some of the supported releases have.
_IN_NEWER_TVM = ("s_tir.ConvertSSA", "s_tir.StmtSimplify")
_TVM_PATH = re.compile(r"(?:tvm\.)?(tirx|s_tir|relax)\.transform\.(\w+)")
# TVM's passes that give a function other parameters, by a word of their names.
_CHANGES_PARAMETERS = re.compile(r"Param|Lazy|Tuple|Gradient|Packed|Workspace")
_NUMPY_NAME = re.compile(r"(?<![\w.'\"])np\.(\w+)")
_DECLARES = re.compile(r"match_buffer\(|\.(u?int\d+|size_var)\(")
# Parts of TVM that name buffers themselves, and the look of a name that code has made up.
_NAMES_ITS_OWN = re.compile(r"topi|frontend|torch|workload|\bnn\b|emit_te|\.load")
_GENERATED = re.compile(r"^(T_|var_|compute|placeholder)|\d$")


class _Knowledge(enum.Enum):
    """How many of a function's names the text of its case gives away."""

    ALL = enum.auto()
    MOST = enum.auto()
    SOME = enum.auto()


def check_skipped(view: CaseView, test: Test) -> Iterator[Failure]:
    """Raises Mistake for a name that is wrong anywhere, and warns of one that may exist."""
    found = [*_unknown_passes(view), *_unknown_pipelines(view)]
    if isinstance(test.subject, PlannedExecution):
        found += _unknown_values(view, test.subject, None)
    yield from _report(found)


def check_expected_to_fail(view: CaseView, test: Test) -> Iterator[Failure]:
    """Does the same for INPUT and REF, which a test does not reach if a step fails."""
    case = view.case
    if isinstance(test.subject, PlannedExecution) and (case.inputs or case.ref):
        yield from _report(list(_unknown_values(view, test.subject, _input_names(view))))


def _report(found: Sequence[Failure]) -> Iterator[Failure]:
    yield from (failure for failure in found if failure.kind is Kind.WARNING)
    if mistakes := [failure for failure in found if failure.kind is Kind.MISTAKE]:
        raise Mistake(*mistakes)


def _unknown_passes(view: CaseView) -> Iterator[Failure]:
    case = view.case
    leaves = [leaf for c in case.conditions for leaf in features.leaves(c.expression)]
    asks_for_another_tvm = any(leaf.name in ("tvm", "func") for leaf in leaves)
    for step in (*case.steps, *(case.expect.after if case.expect else ())):
        name = _TVM_PATH.sub(r"\1.\2", step.name.text)
        if not _is_meant_as_tvms(name, view) or catalog.matching(name):
            continue
        if asks_for_another_tvm and name in _IN_NEWER_TVM:
            continue
        short = name.rpartition(".")[2]
        if any(leaf.name == "func" and leaf.value.endswith(f".{short}") for leaf in leaves):
            continue
        known = [full.rpartition(".")[2] for full in catalog.catalog()]
        if "." not in name:
            known += [*_BUILT_IN_STEPS, *_bound(view)]
        near = difflib.get_close_matches(short, known, 1, 0.85)
        hint = f"did you mean '{(catalog.matching(near[0]) or near)[0]}'?" if near else ""
        if near and not asks_for_another_tvm and ("." in name or not _imports_helpers(case)):
            yield Failure(Kind.MISTAKE, f"unknown pass '{name}'", step.name.span, hint=hint)
        elif near or "." in name or not _imports_helpers(case):
            message = f"this TVM has no pass '{name}', so the skip may hide a typo"
            guard = f"func={name.partition('.')[0] if '.' in name else 'tirx'}.transform.{short}"
            hint = hint or f"if another TVM has it, say so: `# REQUIRES: {guard}`"
            yield Failure(Kind.WARNING, message, step.name.span, hint=hint)


def _unknown_pipelines(view: CaseView) -> Iterator[Failure]:
    for step in view.case.steps:
        literal = re.match(r"""pipeline\(\s*["'](?:\w+\.)?(\w+)["']""", step.text)
        if literal and "pipeline" not in _bound(view):
            known = [name.partition(".")[2] for name in builtin_steps.pipeline_names()]
            if literal[1] not in known and difflib.get_close_matches(literal[1], known, 1, 0.85):
                message = f"this TVM has no pipeline '{literal[1]}'"
                yield Failure(Kind.WARNING, message, step.span, hint=suggest(literal[1], known))


def _is_meant_as_tvms(name: str, view: CaseView) -> bool:
    """Whether nothing but TVM could provide a step of this name."""
    head, *rest = name.split(".")
    if rest:
        is_own = any(head in s.binds and not s.inert for s in view.case.code)
        return len(rest) == 1 and head in catalog.NAMESPACES and head != "dl" and not is_own
    if name in (*_BUILT_IN_STEPS, *extensions.steps) or not _bound(view).isdisjoint({name, "*"}):
        return False
    return not any("register_step" in statement.source for statement in view.case.code)


def _bound(view: CaseView) -> set[str]:
    return {*view.unit.params, *(name for s in view.case.code for name in s.binds)}


def _imports_helpers(case: Case) -> bool:
    return any(statement.kind == "import" and not statement.inert for statement in case.code)


def _input_names(view: CaseView) -> set[str]:
    """The parameters and sizes of the input's functions."""
    if model := view.code.model:
        return {*model.signature.parameters, *model.signature.sizes}
    names: set[str] = set()
    for function in modules.function_names(view.code.input):
        try:
            signature = signatures.read(view.code.input, function)
        except Exception:  # Nothing can call this function.
            continue
        names.update(signature.parameters, signature.sizes)
    return names


def _words(statements: Sequence[nodes.Statement]) -> set[str]:
    code = re.sub(r"#.*", "", "".join(statement.source for statement in statements))
    return set(re.findall(r"(?<![\w.])[^\W\d]\w*", code))


def _signature_names(statement: nodes.Statement) -> set[str]:
    """The names in a TVMScript definition that may be a parameter's or a size's."""
    names = words_in_strings(statement.source)
    for node in ast.walk(tree(statement.source)):
        if isinstance(node, ast.arguments):
            names.update(re.findall(r"\w+", ast.unparse(node)))
        elif isinstance(node, ast.Assign) and _DECLARES.search(ast.unparse(node.value)):
            names.update(re.findall(r"\w+", ast.unparse(node.targets[0])))
    return names


def _possible_names(
    view: CaseView, execution: PlannedExecution, input_names: Collection[str] | None
) -> tuple[set[str], _Knowledge]:
    """The names that the executed function's parameters and sizes could have."""
    case = view.case
    written = [s for s in case.code if case.input_name in s.binds and s.kind == "script"]
    knowledge = _Knowledge.ALL
    if input_names:
        names = set(input_names)
    elif written:
        names = _signature_names(written[-1])
    else:
        names = _words(case.code)
        code = "".join(statement.source for statement in case.code)
        is_opaque = _imports_helpers(case) or _NAMES_ITS_OWN.search(code)
        knowledge = _Knowledge.SOME if is_opaque else _Knowledge.MOST
    func = execution.directive.func
    if func and func.text not in _words(written or case.code) | {"main"}:
        knowledge = _Knowledge.SOME
    for step in case.steps:
        name = _TVM_PATH.sub(r"\1.\2", step.name.text)
        is_tvms = name in _BUILT_IN_STEPS or name.startswith("dl.") or catalog.matching(name)
        if not is_tvms:
            # The file's own step may add a parameter, but then it spells the name.
            names |= _words([statement for statement in case.code if statement.kind != "script"])
        is_foreign = not is_tvms and (name not in _bound(view) or _imports_helpers(case))
        if is_foreign or _CHANGES_PARAMETERS.search(name):
            knowledge = _Knowledge.SOME
    return names, knowledge


def _unknown_values(
    view: CaseView, execution: PlannedExecution, input_names: Collection[str] | None
) -> Iterator[Failure]:
    """Checks the names in INPUT and REF."""
    case = view.case
    names, knowledge = _possible_names(view, execution, input_names)
    defined = {*names, *_bound(view), *parse.default_names(), *generators.BY_NAME, "stored"}
    defined.update(map(dotted.first_word, names))
    may_define_more = "*" in defined or "global" in _words(case.code)
    for argument in _arguments(case):
        # Only the module itself shows the dotted names that a front end makes.
        is_judged = bool(input_names) or (argument.key and not {".", "*"} & {*argument.key.text})
        if is_judged and argument.key and not dotted.matching(argument.key.text, names):
            message = f"no parameter or size is named '{argument.key.text}'"
            yield from _unknown(message, argument.key, names, knowledge)
        value = argument.value
        for name in sorted(names_read(f"({value.text})") - defined - vars(builtins).keys()):
            word = nodes.Word(name, value.span)
            known = _Knowledge.SOME if may_define_more else knowledge
            yield from _unknown(f"name '{name}' is not defined", word, defined, known)
        yield from _unknown_in_numpy(value.text, value.span)


def _arguments(case: Case) -> Iterator[nodes.Argument]:
    for line in case.inputs:
        yield from line.arguments
        yield from line.results or ()
    if case.ref:
        yield from case.ref.arguments


def _unknown(
    message: str, word: nodes.Word, choices: Collection[str], knowledge: _Knowledge
) -> Iterator[Failure]:
    """A mistake if `choices` holds all the names. Else a warning, if a typo is likely."""
    hint = suggest(word.text, choices)
    if knowledge is _Knowledge.ALL:
        yield Failure(Kind.MISTAKE, message, word.span, hint=hint)
    elif not _GENERATED.search(word.text):
        if knowledge is _Knowledge.MOST or difflib.get_close_matches(word.text, choices, 1, 0.8):
            message += ", as far as the file's text shows"
            yield Failure(Kind.WARNING, message, word.span, hint=hint)


def _unknown_in_numpy(text: str, span: Span) -> Iterator[Failure]:
    for name in _NUMPY_NAME.findall(text):
        if not hasattr(np, name):
            message = f"this NumPy has no '{name}'"
            yield Failure(Kind.WARNING, message, span, hint=suggest(name, dir(np)))
