"""A case's Python: the values that a test used, written down as expressions and statements."""

from __future__ import annotations

import ast
import contextlib
import enum
import functools
import inspect
import keyword
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from goldtest.importer import excerpts, paths
from goldtest.importer.model import Unwritable
from goldtest.plan.roles import GOLDEN_NAMES, INPUT_NAMES
from goldtest.tvmapi.ir import modules, nodes
from goldtest.tvmapi.parsing import parse
from goldtest.tvmapi.printing import constants
from goldtest.tvmapi.recording import to_python
from goldtest.tvmapi.recording.frames import is_library
from goldtest.tvmapi.recording.hooks import Recorder
from goldtest.tvmapi.recording.trace import Recipe, Site, handle
from goldtest.update.new_file import wrapping
from goldtest.update.new_file.draft import Piece


class Scope:
    """Methods raise Unwritable. `define` writes IR under a name of its choice, and returns that."""

    def __init__(self, recorder: Recorder, stem: str, define: Callable[[Scope, Any], str]) -> None:
        self.recorder = recorder
        self.stem = stem
        self.pieces: list[Piece] = []
        self.tensors = constants.ConstantWriter(stem)
        self.input: tuple[str, Any] | None = None
        self.has_schedule = False
        self._define = define
        self._values: dict[str, Any] = {}
        self._uses: Counter[int] = Counter()

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        """Takes back what was written within, if that ends in Unwritable."""
        pieces, values = list(self.pieces), dict(self._values)
        try:
            yield
        except Unwritable:
            self.pieces, self._values = pieces, values
            raise

    def add(self, piece: Piece, value: Any) -> None:
        self._values[piece.name] = value
        self.pieces.append(piece)

    def is_free(self, name: str) -> bool:
        taken = (*self._values, *parse.default_names(), *INPUT_NAMES, *GOLDEN_NAMES, "stored")
        return name.isidentifier() and not keyword.iskeyword(name) and name not in taken

    def fresh(self, hint: str) -> str:
        hint = hint if hint.isidentifier() else "value"
        names = (hint, *(f"{hint}_{number}" for number in range(2, len(self._values) + 9)))
        return next(n for n in names if self.is_free(n) and not excerpts.is_builtin(n))

    def assign(self, name: str, text: str, value: Any) -> str:
        if wrapping.is_literal(text) and len(text) < 60:
            self.add(Piece(name, f"{name} = {text}\n", "literal"), value)
        elif text != name:
            self.add(Piece(name, wrapping.assignment(name, text)), value)
        return name

    def provide(self, source: str, visible: Mapping[str, Any], site: Site, own: str = "") -> None:
        """Defines the names that a piece of the test's source reads."""
        for name in excerpts.free_names(source):
            if name == own:
                continue
            if to_python.is_dialect(name, visible.get(name)) and to_python.lacks(name, source):
                piece = Piece(name, to_python.dialect_import(name), "import")
                if piece not in self.pieces:
                    self.pieces.append(piece)
            try:
                with self.attempt():
                    if name in visible:
                        self.bind(name, visible[name])
                    elif not (excerpts.is_builtin(name) or name in parse.default_names()):
                        raise Unwritable(f"the value of '{name}' cannot be found")
            except Unwritable:
                statement = excerpts.binding(*site, name)
                if statement is None or not self.is_free(name):
                    raise
                self._copy(name, visible.get(name, statement), statement, visible, site[0])

    def bind(self, name: str, value: Any) -> None:
        known = {**parse.default_names(), **self._values}
        if name in known and (_same(known[name], value) or to_python.is_dialect(name, value)):
            return
        if not self.is_free(name):
            raise Unwritable(f"the name '{name}' would mean two things")
        if path := paths.importable(value):
            self.add(Piece(name, paths.import_line(path, name), "import"), value)
            return
        text = self.expression(value, name)
        if text != name and not self.is_free(name):
            raise Unwritable(f"the name '{name}' would mean two things")
        self.assign(name, text, value)

    def _copy(
        self, name: str, value: Any, statement: ast.stmt, visible: Mapping[str, Any], file: str
    ) -> None:
        source = excerpts.module(file).text(statement)
        self._values[name] = value  # It may mention itself.
        self.provide(source, visible, (file, statement.lineno), name)
        self.add(Piece(name, source), value)

    def count_uses(self, value: Any) -> None:
        """A pattern that is used twice must match one node twice, so it needs a name."""
        value = to_python.plain(value)
        if isinstance(value, dict):
            self.count_uses(list(value.values()))
        elif isinstance(value, list | tuple):
            for item in value:
                self.count_uses(item)
        elif recipe := self.recorder.trace.recipe(value):
            self._uses[handle(value)] += 1
            if self._uses[handle(value)] == 1:
                self.count_uses([recipe.args, dict(recipe.kwargs)])

    def expression(self, value: Any, hint: str = "") -> str:
        """Python source that gives a value.

        `hint` is a name for the value, should it need one.
        """
        spell = self.expression
        if isinstance(value, enum.Enum) and (value.name or "").isidentifier():
            return f"{spell(type(value))}.{value.name}"
        if isinstance(value, enum.Enum):
            return f"{spell(type(value))}({spell(value.value)})"
        value = to_python.plain(value)
        if value is None or type(value) in (bool, int, float, str):
            return self.tensors.value(value)
        if isinstance(value, bytes | range | slice) or value is ...:
            return repr(value)
        if isinstance(value, dict):
            items = (f"{spell(key)}: {spell(item, str(key))}" for key, item in value.items())
            return f"{{{', '.join(items)}}}"
        if isinstance(value, list):
            return f"[{', '.join(map(spell, value))}]"
        if type(value) is tuple:
            return f"({', '.join(map(spell, value))}{',' * (len(value) == 1)})"
        if isinstance(value, set | frozenset):
            return f"{type(value).__name__}([{', '.join(sorted(map(spell, value)))}])"
        for name, known in self._values.items():
            if handle(known) == handle(value) and not modules.is_ir(value):
                return name
        return self._object(value, hint)

    def _object(self, value: Any, hint: str) -> str:
        if modules.is_ir(value):
            return self._define(self, value)
        if recipe := self.recorder.trace.recipe(value):
            text = self._made(value, recipe)
            shared = to_python.is_pattern(value) and self._uses[handle(value)] > 1
            return self.assign(self.fresh(hint or "node"), text, value) if shared else text
        if path := paths.importable(value):
            return self._library(path, value)
        if method := paths.static_method(value):
            return f"{self.expression(method[0])}.{method[1]}"
        if type(value).__module__.partition(".")[0] == "torch":
            from goldtest.frontends import torch_source

            if found := torch_source.expression(value, self.expression):
                return found
        if inspect.isfunction(value) or inspect.isclass(value):
            return self._own(value, value)
        if isinstance(value, functools.partial):
            return self.call(functools.partial, (value.func, *value.args), value.keywords)
        if self.input and to_python.is_variable(value) and to_python.mentions(self.input[1], value):
            # Another variable of the same name would not do.
            if found := to_python.place(value, *self.input):
                return found
            raise Unwritable("a variable of the input cannot be named from outside it")
        if found := to_python.expression(value, self.expression, self.bind, self.tensors):
            if to_python.is_variable(value):
                return self.assign(self.fresh(hint or nodes.name(value)), found, value)
            return found
        return self.call(type(value), (), _fields(value))

    def call(self, factory: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> str:
        keywords = (f"{key}={self.expression(value, key)}" for key, value in kwargs.items())
        return f"{self.expression(factory)}({', '.join([*map(self.expression, args), *keywords])})"

    def _made(self, value: Any, recipe: Recipe) -> str:
        first = recipe.args[0] if recipe.args else None
        if getattr(recipe.factory, "__name__", "").endswith("_pass") and _is_decorated(first):
            return self._own(first, value)
        found = to_python.pattern(recipe, self.expression)
        return found or self.call(recipe.factory, recipe.args, recipe.kwargs)

    def _library(self, path: str, value: Any) -> str:
        short = paths.without_import(path, self.recorder.preloaded)
        if short and (short.count(".") < 2 or not short.islower()):
            return short
        name = self.fresh(path.rpartition(".")[2])
        self.add(Piece(name, paths.import_line(path, name), "import"), value)
        return name

    def _own(self, code: Any, value: Any) -> str:
        """A function or a class of the test's. `value` is what its decorators make of it."""
        file, line, visible = _surroundings(code)
        if code.__name__ == "<lambda>":
            text = excerpts.lambda_of(code.__code__)
            self.provide(text, visible, (file, line))
            return text
        statement = excerpts.definition_at(file, line, code.__name__)
        if not self.is_free(statement.name):
            raise Unwritable(f"the name '{statement.name}' would mean two things")
        self._copy(statement.name, value, statement, visible, file)
        return statement.name


def _same(first: Any, second: Any) -> bool:
    if type(first) in (bool, int, float, str, tuple) and type(first) is type(second):
        return repr(first) == repr(second)
    return handle(first) == handle(second)


def _surroundings(code: Any) -> tuple[str, int, dict[str, Any]]:
    """Where a function or a class of the test's is written, and the names that it sees."""
    members = vars(code).values() if inspect.isclass(code) else [code]
    functions = [inspect.unwrap(f) for f in members if inspect.isfunction(f)]
    functions = [f for f in functions if not is_library(f.__code__.co_filename)]
    if not functions:
        raise Unwritable(f"the source of '{code.__name__}' cannot be found")
    visible = dict(functions[0].__globals__)
    for function in functions:
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        for name, cell in cells:
            with contextlib.suppress(ValueError):  # The cell is still empty.
                visible[name] = cell.cell_contents
    return functions[0].__code__.co_filename, functions[0].__code__.co_firstlineno, visible


def _is_decorated(code: Any) -> bool:
    if not (inspect.isfunction(code) or inspect.isclass(code)) or code.__name__ == "<lambda>":
        return False
    file, line, _ = _surroundings(code)
    decorators = excerpts.definition_at(file, line, code.__name__).decorator_list
    return any(re.search(r"_pass\b", ast.unparse(decorator)) for decorator in decorators)


def _fields(value: Any) -> dict[str, Any]:
    """The arguments of an object that holds just what its constructor was given."""
    kind = type(value)
    fields = getattr(value, "__dict__", None)
    with contextlib.suppress(TypeError, ValueError):
        if fields is not None and kind.__module__ in sys.modules and handle(value) == id(value):
            bound = inspect.signature(kind).bind(**fields)
            defaults = {key: p.default for key, p in bound.signature.parameters.items()}
            return {key: v for key, v in fields.items() if not _same(v, defaults.get(key, kind))}
    raise Unwritable(f"a {kind.__name__} cannot be written down")
