"""Which names a statement may use while it runs, as far as its text tells."""

from __future__ import annotations

import ast
import functools
from collections import defaultdict
from collections.abc import Sequence

from goldtest.syntax.nodes import Statement
from goldtest.syntax.python import names_read, names_spelt, tree


def may_read(statement: Statement) -> frozenset[str]:
    """TVMScript also reads the names in its strings, and those that Python takes for local."""
    if "@" not in statement.source:
        return names_read(statement.source)
    return names_spelt(statement.source).difference(statement.binds) | names_read(statement.source)


def is_plain_function(statement: Statement) -> bool:
    """Its body reads nothing until it is called. A decorator may call or parse it at once."""
    return statement.kind == "function" and statement.source.startswith("def")


def may_read_later(statement: Statement) -> bool:
    return statement.kind != "script" and _holds_function(statement.source)


def may_be_mutable(statement: Statement) -> bool:
    """Whether it may define a list, a schedule or the like."""
    if statement.kind in ("script", "function", "import", "string"):
        return False
    return not statement.inert or "[" in statement.source or "{" in statement.source


class Uses:
    """Follows a name into the functions that it may hold."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        self._binders: dict[str, list[Statement]] = defaultdict(list)
        for statement in statements:
            for name in statement.binds:
                self._binders[name].append(statement)

    def reads(self, statement: Statement, strictly: bool = False) -> set[str]:
        """With `strictly`, only what Python reads, and not what TVMScript may."""
        bodies = [] if is_plain_function(statement) else [statement]
        bodies += self._callees(statement)
        found = (names_read(s.source) if strictly else may_read(s) for s in bodies)
        return {*_at_once(statement)}.union(*found)

    def writes(self, statement: Statement) -> set[str]:
        return {*statement.binds}.union(*map(declared_global, self._callees(statement)))

    def works_on_objects(self, statement: Statement) -> bool:
        """Whether it may change an object, as `a, b = sch.split(...)` does."""
        if statement.inert or statement.kind in ("script", "function", "import"):
            return False
        if changed_in_place(statement):
            return True
        calls = [node for node in ast.walk(tree(statement.source)) if isinstance(node, ast.Call)]
        called = [s for call in calls for s in self._binders.get(_root(call.func), ())]
        if any(s.kind == "function" for s in called):
            called += self.sources(statement)
        return any(may_be_mutable(s) and s is not statement for s in called)

    def _callees(self, statement: Statement) -> list[Statement]:
        if statement.inert and statement.kind != "script":
            return []
        return [s for s in self.sources(statement) if may_read_later(s)]

    def sources(self, statement: Statement) -> list[Statement]:
        """The definitions that it reads, those that they read, and so on."""
        names = [*(_at_once if is_plain_function(statement) else may_read)(statement)]
        seen, found = {*names}, []
        for name in names:
            for binder in self._binders.get(name, ()):
                found.append(binder)
                new = frozenset() if binder.kind == "script" else may_read(binder) - seen
                seen |= new
                names += new
        return found


def _at_once(statement: Statement) -> frozenset[str]:
    """What a plain function's defaults and annotations read."""
    return _signature_names(statement.source) if is_plain_function(statement) else frozenset()


@functools.lru_cache(maxsize=1024)
def _signature_names(source: str) -> frozenset[str]:
    node = tree(source).body[0]
    assert isinstance(node, ast.FunctionDef)
    parts = [part for top in (node.args, node.returns) if top for part in ast.walk(top)]
    return frozenset(part.id for part in parts if isinstance(part, ast.Name))


@functools.lru_cache(maxsize=1024)
def _holds_function(source: str) -> bool:
    kinds = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.GeneratorExp
    return any(isinstance(node, kinds) for node in ast.walk(tree(source)))


def declared_global(statement: Statement) -> set[str]:
    nodes = ast.walk(tree(statement.source)) if "global " in statement.source else ()
    return {name for node in nodes if isinstance(node, ast.Global) for name in node.names}


def changed_in_place(statement: Statement) -> set[str]:
    """The `x` of `x[0] = 1`, `x.a = 1` and `x.append(1)`."""
    targets: list[ast.AST] = []
    for node in ast.walk(tree(statement.source)) if statement.kind == "other" else ():
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            targets.append(node.value.func)
        elif not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            targets.append(node)
    return {_root(node) for node in targets if isinstance(node, ast.Attribute | ast.Subscript)}


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
