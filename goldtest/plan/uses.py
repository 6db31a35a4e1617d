"""Which names a statement may use while it runs, as far as its text tells."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterable, Sequence

from goldtest.syntax.nodes import Statement
from goldtest.syntax.python import names_read, names_spelt, tree

_FUNCTION = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.GeneratorExp


class Uses:
    """Follows each name to all its definitions among some statements.

    TVMScript also reads names in its strings, and names that Python takes for local. Of these,
    only the `spelt_names` count, so that a case's `n = 5` can leave a symbolic size "n" alone.
    """

    def __init__(self, statements: Sequence[Statement], spelt_names: set[str]) -> None:
        self._spelt_names = spelt_names
        self._definitions: dict[str, list[Statement]] = {}
        for statement in statements:
            for name in statement.binds:
                self._definitions.setdefault(name, []).append(statement)
        self._functions = set(filter(_holds_function, statements))
        self._sources: dict[Statement, set[Statement]] = {}

    def definitions(self, names: Iterable[str]) -> set[Statement]:
        """The statements that define one of these names."""
        return {statement for name in names for statement in self._definitions.get(name, ())}

    def reads(self, statement: Statement) -> set[str]:
        """The names that running a statement may read, also in the functions that it calls."""
        return self._read_at_once(statement).union(*map(self._mentions, self._callees(statement)))

    def writes(self, statement: Statement) -> set[str]:
        """The names that running a statement may assign, also in the functions that it calls."""
        nodes = (node for callee in self._callees(statement) for node in _nodes(callee.source))
        return set(statement.binds).union(*(n.names for n in nodes if isinstance(n, ast.Global)))

    def works_on_an_object(self, statement: Statement) -> bool:
        """Whether it may do more than define names, as `i, j = sch.split(...)` does."""
        if statement.inert or statement.kind in ("script", "function", "import"):
            return False
        calls = (node.func for node in _nodes(statement.source) if isinstance(node, ast.Call))
        called = self.definitions(ast.unparse(f).partition(".")[0].partition("[")[0] for f in calls)
        if any(definition.kind == "function" for definition in called):
            called |= self.sources(statement)
        return is_action(statement) or any(map(may_be_mutable, called - {statement}))

    def sources(self, statement: Statement) -> set[Statement]:
        """The definitions that a statement reads, those that they read, and so on."""
        found: set[Statement] = set()
        pending = self.definitions(self._read_at_once(statement))
        while pending:
            source = pending.pop()
            found.add(source)
            if source.kind != "script":
                found |= self._sources.get(source, set())  # This cuts a long chain short.
                pending |= self.definitions(self._mentions(source)) - found
        self._sources[statement] = found
        return found

    def _callees(self, statement: Statement) -> set[Statement]:
        if not self._functions or (statement.inert and statement.kind != "script"):
            return set()
        return self.sources(statement) & self._functions

    def _read_at_once(self, statement: Statement) -> set[str]:
        if not is_plain_function(statement):
            return self._mentions(statement)
        function = _nodes(statement.source)[1]
        assert isinstance(function, ast.FunctionDef)
        signature = (
            node for part in (function.args, function.returns) if part for node in ast.walk(part)
        )
        return {node.id for node in signature if isinstance(node, ast.Name)}

    def _mentions(self, statement: Statement) -> set[str]:
        names = set(names_read(statement.source))
        if "@" in statement.source:
            names |= (self._spelt_names & names_spelt(statement.source)) - {*statement.binds}
        return names


def bound_names(statements: Iterable[Statement]) -> set[str]:
    """The names that these statements define."""
    return {name for statement in statements for name in statement.binds}


def is_plain_function(statement: Statement) -> bool:
    """Whether it is a `def` with no decorator, whose body reads nothing until it is called."""
    return statement.kind == "function" and statement.source.startswith("def")


def may_read_later(statement: Statement) -> bool:
    """Whether some of what `Uses.reads` finds may only be read when a function in it is called."""
    return _holds_function(statement) and not is_plain_function(statement)


def may_be_mutable(statement: Statement) -> bool:
    """Whether it may define a list, a schedule or the like."""
    if statement.kind in ("script", "function", "import", "string"):
        return False
    return not statement.inert or "[" in statement.source or "{" in statement.source


def is_action(statement: Statement) -> bool:
    """Whether it is there for its effect, as `x[0] = 1`, `x.a = 1` and `x.append(1)` are."""
    if statement.kind != "other" or statement.source.startswith(("class", "@")):
        return False
    return any(
        (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call))
        or (isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load))
        for node in _nodes(statement.source)
    )


def _holds_function(statement: Statement) -> bool:
    nodes = () if statement.kind == "script" else _nodes(statement.source)
    return any(isinstance(node, _FUNCTION) for node in nodes)


@functools.lru_cache(maxsize=1024)
def _nodes(source: str) -> list[ast.AST]:
    return list(ast.walk(tree(source)))
