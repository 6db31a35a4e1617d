"""A reproducer that has been parsed so that mutators can edit it."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypeAlias

from goldtest.frontends.base import writable_name
from goldtest.reduce import trees
from goldtest.reduce.directive_line import DirectiveLine
from goldtest.reduce.reproducer import Reproducer, words

# The annotation of each Relax binding, by its function's name and its own.
BindingTypes: TypeAlias = Mapping[tuple[str, str], str]

_SCHEDULE_STEP = re.compile(r"schedule\((\w+)[,)]")
_DESCRIBES_A_BLOCK = ("T.axis.", "T.reads", "T.writes", "T.where", "T.sblock_attr", "R.output")


def schedule_name(step: str | None) -> str | None:
    """The `f` of the step `schedule(f)`."""
    found = _SCHEDULE_STEP.match(step or "")
    return found[1] if found else None


def is_description(statement: ast.stmt) -> bool:
    """Whether a statement only describes the block that it stands in."""
    return trees.callee(statement).startswith(_DESCRIBES_A_BLOCK)


class ParsedReproducer:
    """`guilty` is the blamed step. `schedules` are the functions that schedule steps name."""

    def __init__(self, original: Reproducer, guilty: str | None, types: BindingTypes) -> None:
        self.original = original
        self.guilty = guilty
        self.tree = ast.parse(original.module)
        self.steps = dict(enumerate(original.steps))
        self.directives = [DirectiveLine.parse(text) for text in original.directives]
        self.code = dict(enumerate(original.code))
        self.dropped_nodes: set[int] = set()
        self.lifted_weights: set[str] = set()
        self._types = types
        self._schedules: dict[int, ast.FunctionDef] = {}
        named = {schedule_name(step) for step in original.steps}
        for position, source in self.code.items():
            for statement in ast.parse(source).body:
                if isinstance(statement, ast.FunctionDef) and statement.name in named:
                    self._schedules[position] = statement
        # What is unused from the start may be what provokes the failure, so `finish` leaves it.
        self._unused_bindings = {statement for _, statement in self._dead_bindings(set())}
        self._uncalled = set(self._without_caller())
        self._unused_parameters = {p for f in self.functions for p in _unused_tensors(f)}

    @cached_property
    def onnx_model(self) -> Any:
        """The input, which must be an ONNX model. Its edits are made by `finish`."""
        from goldtest.frontends import onnx_editing

        return onnx_editing.from_source(self.original.module)

    @property
    def schedules(self) -> list[ast.FunctionDef]:
        return list(self._schedules.values())

    @property
    def module_class(self) -> ast.ClassDef | None:
        return next((s for s in self.tree.body if isinstance(s, ast.ClassDef)), None)

    @property
    def functions(self) -> list[ast.FunctionDef]:
        holder = self.module_class or self.tree
        return [s for s in holder.body if isinstance(s, ast.FunctionDef)]

    @property
    def entries(self) -> list[ast.FunctionDef]:
        """The functions that had no caller before the edits. Their parameters may change."""
        return [function for function in self.functions if function in self._uncalled]

    def called_by(self, function: ast.FunctionDef) -> set[str]:
        """The names of the module's functions that a function refers to."""
        module = self.module_class
        if module is None:
            return set()
        return {
            node.attr
            for node in ast.walk(function)
            if isinstance(node, ast.Attribute)
            and isinstance(node.value, ast.Name)
            and node.value.id in ("cls", module.name)
        }

    def keep_entry(self, function: ast.FunctionDef) -> None:
        """Keeps a function that loses its callers."""
        self._uncalled.add(function)

    def keep_binding(self, statement: ast.stmt) -> None:
        """Keeps a new binding, whether or not it is used."""
        self._unused_bindings.add(statement)

    def type_of(self, function: ast.FunctionDef, name: str) -> str | None:
        """The annotation of a Relax variable."""
        return self._types.get((function.name if self.module_class else "main", name))

    def lines_named(self, *names: str) -> list[DirectiveLine]:
        return [line for line in self.directives if line.name in names]

    def finish(self) -> Reproducer:
        """Removes what the edits have left empty or unused, and gives the text."""
        for body, statement in self._dead_bindings(kept=self._unused_bindings):
            body.remove(statement)
        for function in self.functions:
            _remove_empty(function)
            _fix_outputs(function)
        for function in self.entries:
            lost = set(_unused_tensors(function)) - self._unused_parameters
            function.args.args = [each for each in function.args.args if each not in lost]
        self._remove_orphans()
        module = self._onnx_source() if self.original.is_onnx else trees.source_of(self.tree)
        self._remove_unknown_inputs(module)
        for position, schedule in self._schedules.items():
            schedule.body = schedule.body or [ast.Pass()]
            source = self.code.get(position)
            if source and ast.dump(ast.parse(source).body[0]) != ast.dump(schedule):
                self.code[position] = trees.source_of(schedule)
        return Reproducer(
            module,
            tuple(self.steps.values()),
            tuple(line.text for line in self.directives),
            tuple(self.code.values()),
            {name: data for name, data in self.original.files.items() if name in module},
        )

    def _onnx_source(self) -> str:
        from goldtest.frontends import onnx_editing

        model = onnx_editing.edited(self.onnx_model, self.dropped_nodes, self.lifted_weights)
        return onnx_editing.source_of(model)

    def _dead_bindings(self, kept: set[ast.stmt]) -> list[tuple[trees.Body, ast.stmt]]:
        """The Relax bindings that nothing uses, or only later ones of that kind do."""
        dead = []
        for function in filter(trees.is_relax, self.functions):
            used: set[str] = set()
            for body, statement in reversed(list(trees.statements(function))):
                names = trees.assigned(statement)
                if names and used.isdisjoint(names) and statement not in kept:
                    dead.append((body, statement))
                elif isinstance(statement, ast.If):
                    used |= trees.names_used([statement.test])
                elif not trees.inner_bodies(statement):
                    used |= trees.names_used([statement])
        return dead

    def _remove_orphans(self) -> None:
        """Removes the functions that have lost their last caller."""
        module = self.module_class
        while module and (orphans := set(self._without_caller()) - self._uncalled):
            module.body = [each for each in module.body if each not in orphans]

    def _without_caller(self) -> list[ast.FunctionDef]:
        called = {name for f in self.functions for name in self.called_by(f) - {f.name}}
        return [function for function in self.functions if function.name not in called]

    def _keys(self, module: str) -> set[str]:
        """All in an input's text that may be a key of INPUT. ONNX writes odd names in quotes."""
        quoted = re.findall(r'"([^"\s]+)"', module) if self.original.is_onnx else []
        return words([module]) | set(map(writable_name, quoted))

    def _remove_unknown_inputs(self, module: str) -> None:
        """Removes the values that INPUT and REF give to parameters and sizes that are gone."""
        gone = self._keys(self.original.module) - self._keys(module)
        for line in self.lines_named("INPUT", "REF"):
            line.results = [each for each in line.results if each.key not in gone]
            line.arguments = [each for each in line.arguments if each.key not in gone]
            if not line.arguments and not line.results:
                self.directives.remove(line)


def _unused_tensors(function: ast.FunctionDef) -> list[ast.arg]:
    """The unused parameters of a constant shape. Any other may be what defines a size."""
    used = trees.names_used([function])
    found = []
    for parameter in function.args.args:
        match parameter.annotation:
            case ast.Call(args=[ast.Tuple(elts=shape), *_]) if parameter.arg not in used:
                if all(trees.number(size) is not None for size in shape):
                    found.append(parameter)
    return found


def _remove_empty(function: ast.FunctionDef) -> None:
    """Removes the loops, branches and blocks in which nothing is left."""
    for body, statement in reversed(list(trees.statements(function))):
        if not isinstance(statement, ast.For | ast.While | ast.If | ast.With):
            continue
        if not all(map(is_description, statement.body)):
            continue
        if isinstance(statement, ast.If) and statement.orelse:
            statement.test = ast.UnaryOp(ast.Not(), statement.test)
            statement.body, statement.orelse = statement.orelse, []
        else:
            body.remove(statement)
    if not function.body:
        function.body.append(ast.Expr(trees.expression("T.evaluate(0)")))


def _fix_outputs(function: ast.FunctionDef) -> None:
    """Makes each dataflow block output what is used after it, and nothing that it has lost."""
    for body, block in trees.statements(function):
        if not isinstance(block, ast.With) or trees.callee(block) != "R.dataflow":
            continue
        listed = [each for each in block.body if trees.callee(each) == "R.output"]
        block.body = [each for each in block.body if each not in listed]
        wanted = trees.names_used(trees.following(body, block))
        wanted |= trees.names_used(filter(None, map(trees.call_of, listed)))
        names = [name for each in block.body for name in trees.assigned(each) if name in wanted]
        block.body.append(ast.Expr(trees.expression(f"R.output({', '.join(names)})")))


def binding_types(printed: str) -> BindingTypes:
    """Reads the types of parameters and bindings from a module as TVM prints it."""
    types = {}
    for function in ast.walk(ast.parse(printed)):
        if not isinstance(function, ast.FunctionDef) or not trees.is_relax(function):
            continue
        for parameter in function.args.args:
            if parameter.annotation:
                types[function.name, parameter.arg] = ast.unparse(parameter.annotation)
        for _, statement in trees.statements(function):
            written = getattr(statement, "annotation", None)
            if written is None and (call := trees.call_of(statement)):
                written = next((k.value for k in call.keywords if k.arg == "out_ty"), None)
            if written is not None:
                for name in trees.assigned(statement):
                    types[function.name, name] = ast.unparse(written)
    return types
