"""Brings the code of a suite's helper modules into the file that imports them."""

from __future__ import annotations

import ast
import re
import sys
import tokenize
from collections.abc import Iterable, Sequence
from importlib.machinery import PathFinder
from pathlib import Path

from goldtest import code_text
from goldtest.failure import Mistake
from goldtest.syntax import python
from goldtest.update.new_file.comments import defused


class HelperInliner:
    """Replaces imports of the modules in `folders` by those modules' statements."""

    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = [Path(folder) for folder in folders]
        self._inlined: set[Path] = set()
        self._prefixes: set[str] = set()

    def imported(self, module: str, alias: str | None = None) -> list[str] | None:
        """The statements for `import module as alias`; None if that is no helper module."""
        path = self._find(module, self._folders)
        if path is None:
            return None
        self._prefixes.add(alias or module)
        return self._statements_of(path)

    def expanded(self, sources: Iterable[str], home: Path | None = None) -> list[str]:
        """Top-level statements, with each import of a helper replaced. `home` is their folder."""
        found: list[str] = []
        for source in sources:
            match ast.parse(source).body:
                case [ast.Import(names=aliases)]:
                    for alias in aliases:
                        inlined = self.imported(alias.name, alias.asname)
                        found += [f"import {ast.unparse(alias)}\n"] if inlined is None else inlined
                case [ast.ImportFrom() as statement]:
                    found += self._imported_from(statement, home)
                case [ast.Expr(value=ast.Constant())]:
                    pass
                case [ast.If(test=test)] if "__name__" in ast.unparse(test):
                    pass
                case _:
                    found.append(source)
        return found

    def unprefixed(self, text: str) -> str:
        """The code with `helper.name` written as `name`. Its strings and comments stay."""
        for prefix in sorted(self._prefixes, key=lambda each: (-len(each), each)):
            text = code_text.replaced(text, rf"(?<![\w.]){re.escape(prefix)}\.(?=\w)", "")
        return text

    def _imported_from(self, statement: ast.ImportFrom, home: Path | None) -> list[str]:
        folders = self._folders
        if statement.level and home:
            folders = [[home, *home.parents][statement.level - 1]]
        module = statement.module or ""
        found = []
        for alias in statement.names:
            if submodule := self._find(f"{module}.{alias.name}", folders):
                self._prefixes.add(alias.asname or alias.name)
                found += self._statements_of(submodule)
            elif path := self._find(module, folders):
                found += self._statements_of(path)
                if alias.asname:
                    found.append(f"{alias.asname} = {alias.name}\n")
            elif module != "__future__" or home is None:
                found.append(f"from {module} import {ast.unparse(alias)}\n")
        return found

    def _find(self, module: str, folders: Sequence[Path]) -> Path | None:
        parts = [part for part in module.split(".") if part]
        # An installed module goes before a file of the same name, as when the test runs.
        if folders is self._folders and (not parts or _is_installed(parts[0], folders)):
            return None
        for folder in folders:
            base = folder.joinpath(*parts)
            for path in (base / "__init__.py", base.with_name(f"{base.name}.py")):
                if path.is_file():
                    return path
        return None

    def _statements_of(self, path: Path) -> list[str]:
        if path in self._inlined:
            return []
        self._inlined.add(path)
        try:
            with tokenize.open(path) as file:
                lines = file.read().split("\n")
            statements = python.statements(str(path), lines, 1, len(lines))
        except (OSError, SyntaxError, UnicodeError, Mistake):
            return []
        return self.expanded([defused(each.source) for each in statements], path.parent)


def _is_installed(name: str, folders: Sequence[Path]) -> bool:
    elsewhere = [entry for entry in sys.path if entry and Path(entry).resolve() not in folders]
    return name in sys.stdlib_module_names or PathFinder.find_spec(name, elsewhere) is not None
