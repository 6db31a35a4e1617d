"""Mutators of a module's functions and of their parameters."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial

from goldtest.reduce import trees
from goldtest.reduce.mutators.base import Edit, Mutator
from goldtest.reduce.parsed import ParsedReproducer
from goldtest.reduce.reproducer import Reproducer

_CHOOSES_A_FUNCTION = ("EXEC", "PROVE")


class DropFunctions(Mutator):
    """Drops the functions that nothing calls, and the module's attributes."""

    activity = "dropping functions"
    keeps_defined = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for statement in work.tree.body:
            if trees.assigned(statement):
                if trees.names_used([work.tree]).isdisjoint(trees.assigned(statement)):
                    yield partial(work.tree.body.remove, statement)
        module = work.module_class
        if module is None:
            return
        entries = work.entries
        for statement in module.body:
            if isinstance(statement, ast.Expr) or (statement in entries and len(entries) > 1):
                yield partial(self._drop, work, module, statement)

    def _drop(self, work: ParsedReproducer, module: ast.ClassDef, statement: ast.stmt) -> None:
        if work.entries != [statement]:
            module.body.remove(statement)


class KeepOneFunction(Mutator):
    """Makes a function that others call, such as a kernel, the one that is tested."""

    activity = "trying functions on their own"
    combines = False
    keeps_defined = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for function in work.functions:
            if function not in work.entries:
                yield partial(_keep_only, work, function)


def only_function(reproducer: Reproducer, name: str) -> Reproducer | None:
    """The reproducer for one function and those that it calls; None if it has no such function."""
    work = ParsedReproducer(reproducer, None, {})
    for function in work.functions:
        if function.name == name:
            _keep_only(work, function)
            return work.finish()
    return None


def _keep_only(work: ParsedReproducer, function: ast.FunctionDef) -> None:
    module = work.module_class
    if module is None:
        return
    others = [entry for entry in work.entries if entry is not function]
    module.body = [statement for statement in module.body if statement not in others]
    work.keep_entry(function)
    for decorator in function.decorator_list:
        if isinstance(decorator, ast.Call):
            decorator.keywords = [each for each in decorator.keywords if each.arg != "private"]
            if not decorator.keywords:
                trees.replace(function, decorator, decorator.func)
    for line in work.lines_named(*_CHOOSES_A_FUNCTION):
        line.put("func", function.name if work.called_by(function) else None)
        if not trees.is_relax(function):
            line.put("vm", None)
    work.directives = [line for line in work.directives if line.name != "INPUT"]


class UnwrapFunction(Mutator):
    """Writes a module of one function as a bare function."""

    activity = "dropping the module around the function"
    keeps_defined = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        module = work.module_class
        if module and len(module.body) == 1 and work.functions:
            yield partial(self._unwrap, work, module, work.functions[0])

    def _unwrap(
        self, work: ParsedReproducer, module: ast.ClassDef, function: ast.FunctionDef
    ) -> None:
        function.name = "before"
        trees.replace(work.tree, module, function)
        for line in work.lines_named(*_CHOOSES_A_FUNCTION):
            line.put("func", None)


class DropParameters(Mutator):
    """Drops unused parameters, and the arguments that callers pass for them."""

    activity = "dropping parameters"
    keeps_defined = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for function in work.functions:
            used = trees.names_used([function])
            for parameter in function.args.args:
                if parameter.arg not in used:
                    yield partial(self._drop, work, function, parameter)

    def _drop(self, work: ParsedReproducer, function: ast.FunctionDef, parameter: ast.arg) -> None:
        position = function.args.args.index(parameter)
        del function.args.args[position]
        if function in work.entries:
            for line in work.lines_named("INPUT"):
                line.put(parameter.arg, None)
            return
        for call in ast.walk(work.tree):
            if isinstance(call, ast.Call):
                del _arguments_for(call, function.name)[position : position + 1]


def _arguments_for(call: ast.Call, name: str) -> list[ast.expr]:
    """What a call passes to the function `name`, directly or through `R.call_tir`."""
    if isinstance(call.func, ast.Attribute) and call.func.attr == name:
        return [] if trees.callee(call).startswith(("R.", "T.")) else call.args
    match call.args:
        case [ast.Attribute(attr=attribute), ast.Tuple(elts=arguments), *_] if attribute == name:
            return arguments
    return []
