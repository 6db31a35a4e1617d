"""Which names a statement may use while it runs, as far as its text tells."""

from __future__ import annotations

import ast
import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence

from goldtest.syntax.nodes import Statement
from goldtest.syntax.python import names_read, names_spelt, tree


def bound_names(statements: Iterable[Statement]) -> set[str]:
    """The names that these statements define."""
    return {name for statement in statements for name in statement.binds}


def may_read(statement: Statement) -> frozenset[str]:
    """The names that a statement may read, now or when its functions are called.

    TVMScript also reads the names in its strings, and those that Python takes for local.
    """
    if "@" not in statement.source:
        return names_read(statement.source)
    return names_spelt(statement.source).difference(statement.binds) | names_read(statement.source)


def any_may_read(statements: Iterable[Statement], names: set[str]) -> bool:
    """Whether one of the statements may read one of the names."""
    if not names:
        return False
    return any(not names.isdisjoint(may_read(s) | _read_at_once(s)) for s in statements)


def is_plain_function(statement: Statement) -> bool:
    """Whether it is a `def` with no decorator, whose body reads nothing until it is called."""
    return statement.kind == "function" and statement.source.startswith("def")


def may_read_later(statement: Statement) -> bool:
    """Whether it holds a function or a generator, which reads names when it is used."""
    return statement.kind != "script" and _holds_function(statement.source)


def may_be_mutable(statement: Statement) -> bool:
    """Whether it may define a list, a schedule or the like."""
    if statement.kind in ("script", "function", "import", "string"):
        return False
    return not statement.inert or "[" in statement.source or "{" in statement.source


class UseGraph:
    """Links each statement to every definition of the names that it reads, in whatever order.

    The `sources` of a statement are those definitions, the ones that they read, and so on.
    """

    def __init__(self, statements: Sequence[Statement]) -> None:
        self._statements = statements
        self._definitions: dict[str, list[Statement]] = defaultdict(list)
        for statement in statements:
            for name in statement.binds:
                self._definitions[name].append(statement)
        self._functions_by_name: dict[str, set[Statement]] = {}

    def reads(self, statement: Statement, python_only: bool = False) -> set[str]:
        """The names that running a statement may read, also in the functions that it calls.

        With `python_only`, the names that only TVMScript would read are left out.
        """
        bodies = self._callees(statement)
        names: set[str] = set()
        if is_plain_function(statement):
            names.update(_read_at_once(statement))
        else:
            bodies.add(statement)
        for body in bodies:
            names.update(names_read(body.source) if python_only else may_read(body))
        return names

    def writes(self, statement: Statement) -> set[str]:
        """The names that running a statement may assign, also in the functions that it calls."""
        names = set(statement.binds)
        for callee in self._callees(statement):
            names |= declared_global(callee)
        return names

    def may_change_an_object(self, statement: Statement) -> bool:
        """Whether it may change an object in place, as `a, b = sch.split(...)` does."""
        if statement.inert or statement.kind in ("script", "function", "import"):
            return False
        if changed_in_place(statement):
            return True
        calls = [node for node in ast.walk(tree(statement.source)) if isinstance(node, ast.Call)]
        called = self.definitions(_root_name(call.func) for call in calls)
        if any(s.kind == "function" for s in called):
            called |= self.sources([statement])
        return any(may_be_mutable(s) and s is not statement for s in called)

    def definitions(self, names: Iterable[str]) -> set[Statement]:
        """The statements that define one of these names."""
        return {statement for name in names for statement in self._definitions.get(name, ())}

    def sources(self, statements: Iterable[Statement]) -> set[Statement]:
        """The definitions that these statements read, those that they read, and so on."""
        names = {name for statement in statements for name in _read_at_once(statement)}
        pending = list(names)
        found = set()
        while pending:
            for definition in self._definitions.get(pending.pop(), ()):
                found.add(definition)
                new_names = _passed_on(definition) - names
                names |= new_names
                pending += new_names
        return found

    def dependents(self, definitions: Iterable[Statement]) -> set[Statement]:
        """The statements that have one of these definitions among their sources."""
        names = bound_names(definitions)
        pending = list(names)
        found = set()
        while pending:
            name = pending.pop()
            for reader in self._readers.get(name, ()):
                if name in _read_at_once(reader):
                    found.add(reader)
                if name in _passed_on(reader):
                    new_names = set(reader.binds) - names
                    names |= new_names
                    pending += new_names
        return found

    @functools.cached_property
    def _readers(self) -> dict[str, list[Statement]]:
        readers = defaultdict(list)
        for statement in self._statements:
            for name in _read_at_once(statement) | _passed_on(statement):
                readers[name].append(statement)
        return readers

    def _callees(self, statement: Statement) -> set[Statement]:
        """Those of a statement's sources that hold a function, which it may call."""
        callees: set[Statement] = set()
        if statement.kind == "script" or not statement.inert:
            for name in _read_at_once(statement):
                callees |= self._functions_behind(name)
        return callees

    def _functions_behind(self, start: str) -> set[Statement]:
        """The functions that a name may lead to. Earlier answers cut a long chain short."""
        seen, pending = {start}, [start]
        found: set[Statement] = set()
        while pending:
            name = pending.pop()
            if name in self._functions_by_name:
                found |= self._functions_by_name[name]
                continue
            for definition in self._definitions.get(name, ()):
                if may_read_later(definition):
                    found.add(definition)
                new_names = _passed_on(definition) - seen
                seen |= new_names
                pending += new_names
        self._functions_by_name[start] = found
        return found


def _read_at_once(statement: Statement) -> frozenset[str]:
    """What running a statement may read. For a plain function: its defaults and annotations."""
    if is_plain_function(statement):
        return _signature_names(statement.source)
    return may_read(statement)


def _passed_on(definition: Statement) -> frozenset[str]:
    """The names whose values a definition's value may hold or read. TVMScript's holds none."""
    return frozenset() if definition.kind == "script" else may_read(definition)


@functools.lru_cache(maxsize=8192)
def _signature_names(source: str) -> frozenset[str]:
    node = tree(source).body[0]
    assert isinstance(node, ast.FunctionDef)
    parts = [part for top in (node.args, node.returns) if top for part in ast.walk(top)]
    return frozenset(part.id for part in parts if isinstance(part, ast.Name))


@functools.lru_cache(maxsize=8192)
def _holds_function(source: str) -> bool:
    kinds = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.GeneratorExp
    return any(isinstance(node, kinds) for node in ast.walk(tree(source)))


def declared_global(statement: Statement) -> set[str]:
    """The names in a statement's `global` declarations."""
    if "global " not in statement.source:
        return set()
    nodes = ast.walk(tree(statement.source))
    return {name for node in nodes if isinstance(node, ast.Global) for name in node.names}


def changed_in_place(statement: Statement) -> set[str]:
    """The names whose objects it changes: the `x` of `x[0] = 1`, `x.a = 1` and `x.append(1)`."""
    if statement.kind != "other":
        return set()
    targets: list[ast.AST] = []
    for node in ast.walk(tree(statement.source)):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            targets.append(node.value.func)
        elif not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            targets.append(node)
    return {_root_name(node) for node in targets if isinstance(node, ast.Attribute | ast.Subscript)}


def _root_name(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
