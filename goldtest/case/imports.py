"""Lets a golden file import the helper modules beside it and in its suite's roots."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import machinery
from types import CodeType, ModuleType

helper_files: set[str] = set()
_listed: set[str] = set()


def newly_loaded(golden: str) -> tuple[str, ...]:
    """The files of the modules that were loaded since the last call, broken helpers included."""
    modules = (module for module in list(sys.modules.values()) if isinstance(module, ModuleType))
    files = {vars(module).get("__file__") for module in modules} - {golden} | helper_files
    new = tuple(file for file in files - _listed if isinstance(file, str))
    _listed.update(new)
    return new


class _FreshLoader(machinery.SourceFileLoader):
    """Ignores bytecode, which passes for fresh after an edit of equal size in the same second."""

    def get_code(self, fullname: str) -> CodeType:
        helper_files.add(self.path)
        return self.source_to_code(self.get_data(self.path), self.path)


def _hook(folders: Sequence[str]) -> Callable[[str], machinery.FileFinder]:
    inside = tuple(os.path.join(folder, "") for folder in folders)

    def find(path: str) -> machinery.FileFinder:
        if not os.path.join(path, "").startswith(inside) or "-packages" in path:
            raise ImportError(path)
        extensions = (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES)
        return machinery.FileFinder(path, extensions, (_FreshLoader, machinery.SOURCE_SUFFIXES))

    return find


@contextmanager
def search_path(file: str, roots: Sequence[str]) -> Iterator[None]:
    """The folders come last, so that a golden named `torch.py` hides no installed package."""
    folders = list(dict.fromkeys([os.path.dirname(file), *roots]))
    hook = _hook(folders)
    added = [folder for folder in folders if folder not in sys.path]
    sys.path_hooks.insert(0, hook)
    sys.path += added
    for folder in folders:
        sys.path_importer_cache.pop(folder, None)
    try:
        yield
    finally:
        sys.path_hooks.remove(hook)
        sys.path[:] = [entry for entry in sys.path if entry not in added]


def dotted(path: str) -> object:
    """The object at an import path such as `package.module.name`. Raises as `import` does."""
    parts = path.split(".")
    found: object = importlib.import_module(parts[0])
    return descend(found, parts[1:])


def descend(found: object, parts: Sequence[str]) -> object:
    """Follows a dotted path from an object, importing submodules where needed."""
    for part in parts:
        if not hasattr(found, part) and hasattr(found, "__path__"):
            name = f"{vars(found)['__name__']}.{part}"
            try:
                importlib.import_module(name)
            except ModuleNotFoundError as error:
                if error.name != name:
                    raise
        found = getattr(found, part)
    return found
