"""Writes IR down: in the test's own words where those give the same IR, else as TVM prints it."""

from __future__ import annotations

import ast
import contextlib
import inspect
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from goldtest import stored
from goldtest.failure import Verdict
from goldtest.importer import builders, excerpts, front_ends
from goldtest.importer.model import Unwritable
from goldtest.importer.scope import Scope
from goldtest.syntax import python
from goldtest.tvmapi.compare import difference
from goldtest.tvmapi.ir import errors, modules, wellformed
from goldtest.tvmapi.parsing import parse
from goldtest.tvmapi.printing import render
from goldtest.tvmapi.recording import to_python
from goldtest.tvmapi.recording.trace import Application, Caller, Definition
from goldtest.update.new_file.draft import Piece

_FILE = "<imported case>"


def write(scope: Scope, module: Any, name: str, free_vars: bool) -> tuple[Piece, str]:
    """A module as `Name`, or as the bare function `name`, and why it is only text, if it is.

    What the piece needs is added to the scope; the piece itself is not. Raises Unwritable.
    """
    for definition in scope.recorder.trace.definitions(module):
        for piece in _wordings(definition, module, name):
            with contextlib.suppress(Unwritable), scope.attempt():
                parsed = _parsed(scope, piece, definition.caller)
                if not _equal(modules.as_module(parsed), module, free_vars):
                    raise Unwritable("the test has changed it since it was parsed")
                return piece, ""
    made = _rendered(scope, module, free_vars, name.lower())
    if made.text or "\nclass " in made.source:
        own = excerpts.renamed(made.source, name.lower(), name) if not made.text else ""
        source = own or name + made.source.removeprefix(name.lower())
        return Piece(name, source), made.reason
    return Piece(name.lower(), made.source), ""


def write_input(scope: Scope, first: Application, free_vars: bool) -> Piece:
    """The code that defines what the first step was given. Raises Unwritable."""
    if first.conversion:
        return front_ends.write_input(scope, first.conversion)
    piece, reason = write_or_build(scope, first.given, "Before", free_vars, first.callers)
    if reason:
        raise Unwritable(reason)
    return piece


def write_or_build(
    scope: Scope, module: Any, name: str, free_vars: bool, callers: Sequence[Caller]
) -> tuple[Piece, str]:
    """Like `write`, but the callers' Python that builds the module comes before mere text."""
    piece = None
    try:
        piece, reason = write(scope, module, name, free_vars)
    except Unwritable as error:
        reason = str(error)
    if reason:
        for caller in callers:
            for source in builders.sources(caller, module, name.lower()):
                with contextlib.suppress(Unwritable), scope.attempt():
                    calls = _calls(scope)
                    built = _parsed(scope, Piece(name.lower(), source), caller)
                    if name == "Expected" and _calls(scope) != calls:
                        raise Unwritable("it may build the output, which is equal too")
                    if modules.is_ir(built) and _equal(modules.as_module(built), module, free_vars):
                        return Piece(name.lower(), source), ""
                    raise Unwritable("it builds something else")
    if piece is None:
        raise Unwritable(reason)
    return piece, reason


def _calls(scope: Scope) -> int:
    """How often something has run that may make the case's output."""
    recorder = scope.recorder
    return recorder.calls + (recorder.schedules.primitives if scope.has_schedule else 0)


def evaluate(scope: Scope, piece: Piece) -> Any:
    """What a piece binds, after the case's code so far. Raises Unwritable."""
    with _namespace(scope, piece.source) as namespace:
        return namespace[piece.name]


def define(scope: Scope, value: Any) -> str:
    """The name of a module or a function that is an argument, or that other TVMScript uses."""
    for definition in scope.recorder.trace.definitions(value):
        with contextlib.suppress(Unwritable), scope.attempt():
            piece = Piece(definition.name, _source(definition))
            if piece in scope.pieces and _equal(definition.value, value, False):
                return piece.name
            if scope.is_free(piece.name) and _equal(
                _parsed(scope, piece, definition.caller), value, False
            ):
                scope.add(piece, value)
                return piece.name
            raise Unwritable("the test has changed it since it was parsed")
    name = scope.fresh("Other")
    made = _rendered(scope, modules.as_module(value, keep_symbol=True), False, name, bare=False)
    if made.text:
        raise Unwritable(made.reason)
    scope.add(Piece(name, made.source), value)
    return name if modules.is_module(value) else f'{name}["main"]'


def _equal(parsed: Any, wanted: Any, free_vars: bool) -> bool:
    # The free variables of two parses are never the same objects.
    mapped = free_vars or wellformed.ill_formed(modules.as_module(wanted)) is not None
    return modules.is_module(parsed) == modules.is_module(wanted) and difference.equal(
        parsed, wanted, mapped
    )


def _source(definition: Definition) -> str:
    node = excerpts.definition_at(*definition.caller.site, definition.name)
    if len(node.decorator_list) != 1:
        raise Unwritable("it is not plain TVMScript")
    source = excerpts.module(definition.caller.site[0]).text(node)
    return re.sub(r"(?m)^( *@)([\w.]+)", lambda m: m[1] + to_python.usual_decorator(m[2]), source)


def _wordings(definition: Definition, module: Any, name: str) -> Iterator[Piece]:
    try:
        source = _source(definition)
    except Unwritable:
        return
    names = modules.function_names(module)
    if modules.is_module(definition.value):
        yield Piece(name, excerpts.renamed(source, definition.name, name))
    elif len(names) == 1 and names[0].isidentifier():
        if names == ["main"]:
            yield Piece(name.lower(), excerpts.renamed(source, definition.name, name.lower()))
        method = textwrap.indent(excerpts.renamed(source, definition.name, names[0]), "    ")
        yield Piece(name, to_python.as_class(name, method))


def _parsed(scope: Scope, piece: Piece, caller: Caller) -> Any:
    scope.provide(piece.source, caller.scope, caller.site, piece.name)
    with _namespace(scope, piece.source) as namespace:
        value = namespace[piece.name]
        try:
            return value() if inspect.isfunction(value) else value
        except Exception as error:
            raise Unwritable(errors.describe_error(error)) from error


def _rendered(
    scope: Scope, module: Any, free_vars: bool, name: str, bare: bool = True
) -> render.RenderedGolden:
    mapped = free_vars or wellformed.ill_formed(module) is not None
    # Nothing that is printed can depend on other TVMScript, so that need not be parsed again.
    with _namespace(scope, scripts=False) as namespace:
        try:
            made = render.render(
                module, bare=bare, stem=scope.stem, namespace=namespace, free_vars=mapped, name=name
            )
        except Verdict as error:
            raise Unwritable(str(error)) from error
    scope.tensors.files.update(made.files)
    return made


@contextlib.contextmanager
def _namespace(scope: Scope, last: str = "", scripts: bool = True) -> Iterator[dict[str, Any]]:
    """The names that the case will have, once its code so far and `last` have run."""
    pieces = [p for p in scope.pieces if p.kind != "code" or (scripts and _needed(p, scope, last))]
    text = "".join(piece.source for piece in pieces) + last
    with parse.python_module(_FILE, text) as namespace:
        namespace["stored"] = lambda file: stored.decode(file, scope.tensors.files[file])
        if not scripts:
            namespace.update({p.name: object() for p in scope.pieces if p.kind == "code"})
        lines = text.split("\n")
        try:
            for statement in python.statements(_FILE, lines, 1, len(lines)):
                line = statement.span.line
                if statement.kind == "script" and statement.inert:
                    parsed = parse.parse_definition(statement.source, namespace, _FILE, line)
                    namespace[statement.binds[0]] = parsed
                else:
                    tree = ast.increment_lineno(ast.parse(statement.source), line - 1)
                    exec(compile(tree, _FILE, "exec", dont_inherit=True), namespace)
        except Exception as error:
            raise Unwritable(errors.describe_error(error)) from error
        yield namespace


def _needed(piece: Piece, scope: Scope, last: str) -> bool:
    """The input is slow to parse, and seldom mentioned."""
    if scope.input is None or piece.name != scope.input[0]:
        return True
    others = [last, *(p.source for p in scope.pieces if p is not piece)]
    return any(re.search(rf"\b{piece.name}\b", source) for source in others)
