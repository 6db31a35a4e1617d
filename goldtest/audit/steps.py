"""Writes a recorded call as a step of RUN, with the code and the directives that it needs."""

from __future__ import annotations

import ast
import enum
import importlib
import inspect
import os
import sys
import textwrap
import tokenize
from collections.abc import Mapping, Sequence
from typing import Any

from goldtest.process.spool import Spool
from goldtest.reduce.reproducer import Reproducer, schedule_function
from goldtest.tvmapi import shrinking
from goldtest.tvmapi.printing.constants import ConstantWriter
from goldtest.tvmapi.recording import to_python
from goldtest.tvmapi.watching.records import (
    PassDefinition,
    PassRecipe,
    RecordedCall,
    ScheduleRecipe,
)
from goldtest.tvmapi.watching.saving import load_value

_DEFAULT_LEVEL = 2
_Definition = ast.FunctionDef | ast.ClassDef


def reproducer_of(spool: Spool, call: RecordedCall) -> Reproducer:
    """The call as a golden file that has no input and no check yet.

    Raises any exception if it cannot be written down.
    """
    if isinstance(call.recipe, ScheduleRecipe):
        function = schedule_function("primitives", shrinking.without_defaults(call.recipe.lines))
        return Reproducer("", ("schedule(primitives)",), code=(function,))
    if call.recipe is None:
        raise LookupError("it is not known how the pass was made")
    return _StepWriter(spool).reproducer(call.recipe, call.environment)


class _StepWriter:
    """Spells a pass, and collects the statements that its spelling needs."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._code: list[str] = []

    def reproducer(self, recipe: PassRecipe, environment: str | None) -> Reproducer:
        directives = self._directives(*load_value(self._spool, environment))
        if recipe.definition is None:
            factory = getattr(importlib.import_module(recipe.module), recipe.name)
            step = to_python.step_name(factory) or self._spelt(factory)
        else:
            step = self._own_pass(recipe, recipe.definition)
            directives.append("ALLOW: mutation")
        if recipe.arguments != "":
            if arguments := self._arguments(*load_value(self._spool, recipe.arguments)):
                step += f"({arguments})"
        return Reproducer("", (step,), tuple(directives), tuple(dict.fromkeys(self._code)))

    def _directives(self, level: int, config: Mapping[str, Any], target: Any) -> list[str]:
        options = {key: to_python.config_value(key, value) for key, value in config.items()}
        if level != _DEFAULT_LEVEL:
            options["opt_level"] = level
        directives = [f"CONFIG: {self._arguments((), options)}"] if options else []
        if target is not None:
            attributes = to_python.target_table(target)
            kind = attributes.pop("kind")
            written = f"({self._arguments((), attributes)})" if attributes else ""
            directives.append(f"TARGET: {kind}{written}")
        return directives

    def _arguments(self, positional: Sequence[Any], keywords: Mapping[str, Any]) -> str:
        named = [f"{key}={self._spelt(value)}" for key, value in keywords.items()]
        return ", ".join([*map(self._spelt, positional), *named])

    def _spelt(self, value: Any) -> str:
        """An expression for a value. Raises LookupError if there is none."""
        value = to_python.plain(value)
        if isinstance(value, enum.Enum):
            return f"{self._spelt(type(value))}({value.value!r})"
        if value is None or type(value) in (bool, int, float, str):
            return repr(value)
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(self._spelt, value))}]"
        if isinstance(value, dict):
            entries = (f"{self._spelt(key)}: {self._spelt(item)}" for key, item in value.items())
            return f"{{{', '.join(entries)}}}"
        if inspect.isclass(value) or inspect.isfunction(value):
            return self._imported(value.__module__, value.__qualname__)
        if text := to_python.expression(value, self._spelt, lambda *_: None, ConstantWriter("")):
            return text
        if getattr(value, "__dict__", None) == {}:  # Such as a rule of dlight's.
            return f"{self._spelt(type(value))}()"
        raise LookupError(f"a {type(value).__name__} cannot be written down")

    def _imported(self, module: str, name: str) -> str:
        """Imports a name from the shortest path that has it."""
        value = getattr(importlib.import_module(module), name)
        while (parent := module.rpartition(".")[0]) and vars(sys.modules[parent]).get(
            name
        ) is value:
            module = parent
        self._code.append(f"from {module} import {name}")
        return name

    def _own_pass(self, recipe: PassRecipe, definition: PassDefinition) -> str:
        """A pass is imported, so that its fix makes the file pass, or else copied."""
        with tokenize.open(definition.file) as file:
            text = file.read()
        tree = ast.parse(text)
        node = _defining(tree, definition.qualified_name)
        folder = os.path.dirname(definition.file)
        for _ in range(recipe.module.count(".") + definition.file.endswith("__init__.py")):
            folder = os.path.dirname(folder)
        search = f"import sys\nsys.path.append({folder!r})"
        if node in tree.body and recipe.module != "__main__":
            self._code += [search, f"from {recipe.module} import {recipe.name}"]
        else:
            self._copy(text, tree, node, load_value(self._spool, definition.enclosed))
            if _imports_from(folder, self._code):
                self._code.insert(0, search)
        if not node.decorator_list:
            decorator = self._imported(*definition.decorator.rsplit(".", 1))
            options = self._arguments((), load_value(self._spool, definition.options))
            self._code.append(f"{recipe.name}_pass = {decorator}({recipe.name}, {options})")
            return f"{recipe.name}_pass"
        return recipe.name

    def _copy(
        self, text: str, tree: ast.Module, node: _Definition, enclosed: Mapping[str, object]
    ) -> None:
        """Adds a definition, after those of its file's statements that it needs."""
        kinds = _Definition | ast.Import | ast.ImportFrom | ast.Assign | ast.AnnAssign
        sources = [_source(text, each) for each in tree.body if isinstance(each, kinds)]
        if node not in tree.body:
            sources += [f"{name} = {self._spelt(value)}" for name, value in enclosed.items()]
            sources.append(_source(text, node))
        whole = Reproducer("pass", (node.name,), code=tuple(sources))
        unneeded = whole.unneeded_code()
        self._code += [source for at, source in enumerate(sources) if at not in unneeded]


def _defining(tree: ast.Module, qualified_name: str) -> _Definition:
    """The first definition of that name. Raises StopIteration if there is none."""
    scope: Any = tree
    for name in qualified_name.replace(".<locals>", "").split("."):
        inner = (each for each in ast.walk(scope) if each is not scope)
        scope = next(each for each in inner if isinstance(each, _Definition) and each.name == name)
    found: _Definition = scope
    return found


def _source(text: str, node: ast.stmt) -> str:
    first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
    return textwrap.dedent("\n".join(text.split("\n")[first - 1 : node.end_lineno])) + "\n"


def _imports_from(folder: str, code: Sequence[str]) -> bool:
    """Whether any of the statements imports a module that lies in a folder."""
    names: list[str] = []
    for node in ast.walk(ast.parse("\n".join(code))):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names.append(node.module or "")
    paths = (os.path.join(folder, name.partition(".")[0]) for name in names)
    return any(os.path.isdir(path) or os.path.isfile(f"{path}.py") for path in paths)
