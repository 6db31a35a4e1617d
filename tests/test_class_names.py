"""A class name means one thing in the whole package."""

import ast
from collections import defaultdict
from pathlib import Path

import goldtest

PACKAGE = Path(goldtest.__file__).parent


def test_no_class_name_is_defined_twice():
    files = defaultdict(list)
    for path in sorted(PACKAGE.rglob("*.py")):
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ClassDef):
                files[node.name].append(path.relative_to(PACKAGE).as_posix())
    assert "Failure" in files
    repeated = {name: paths for name, paths in files.items() if len(paths) > 1}
    assert repeated == {}
