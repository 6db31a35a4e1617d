"""Makes a copy of the installed TVM in which some Python files differ, as in a fork."""

from __future__ import annotations

import importlib.util
import py_compile
from collections.abc import Callable, Mapping
from pathlib import Path

Edit = Callable[[str], str]

EVALUATOR = "script/parser/core/evaluator.py"
PARSER_FILES = (
    EVALUATOR,
    "script/ir_builder/base.py",
    *(
        f"script/parser/core/{name}.py"
        for name in ("diagnostics", "doc", "doc_core", "parser", "utils")
    ),
    "script/parser/ir/entry.py",
    *(f"{ir}/script/parser/{name}.py" for ir in ("relax", "tirx") for name in ("entry", "parser")),
)


def replacing(old: str, new: str) -> Edit:
    """An edit that replaces a text, which the file must hold."""

    def edit(text: str) -> str:
        if old not in text:
            raise ValueError(f"this TVM does not have {old!r}")
        return text.replace(old, new)

    return edit


def _add_function(text: str) -> str:
    return f"{text}\n\ndef added_in_a_fork(value):\n    return value\n"


FUNCTION_ADDED: Mapping[str, Edit] = dict.fromkeys(PARSER_FILES, _add_function)
EVALUATOR_EDITED: Mapping[str, Edit] = {
    EVALUATOR: replacing("        fields = {}\n", "        fields = dict()\n")
}


def write(folder: Path, edits: Mapping[str, Edit | None]) -> Path:
    """Writes the copy, mostly as links, and returns the folder to put on PYTHONPATH.

    `edits` has paths within the package. A file whose edit is None is left out.
    """
    found = importlib.util.find_spec("tvm")
    assert found and found.origin
    package = Path(found.origin).parent
    _copy(package, folder / "tvm", {package / name: edit for name, edit in edits.items()})
    for beside in package.parent.glob("apache_tvm.libs"):
        (folder / beside.name).symlink_to(beside)
    return folder


def _copy(source: Path, target: Path, edits: Mapping[Path, Edit | None]) -> None:
    if source in edits:
        if edit := edits[source]:
            target.write_text(edit(source.read_text(encoding="utf-8")), encoding="utf-8")
    elif any(source in path.parents for path in edits):
        target.mkdir(parents=True)
        for child in source.iterdir():
            if child.name != "__pycache__":
                _copy(child, target / child.name, edits)
        for file in target.glob("*.py"):
            py_compile.compile(str(file))
    else:
        target.symlink_to(source)
