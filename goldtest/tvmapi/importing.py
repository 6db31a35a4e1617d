"""Imports TVM sooner, by sparing it two costs in tvm-ffi. What is imported is the same."""

from __future__ import annotations

import contextlib
import importlib
import re
import threading

import tvm_ffi

from goldtest.tvmapi.patches import Patches, Replacement

# The versions of tvm-ffi that this was checked with.
_CHECKED = r"0\.1\.14(\.post\d+)?"


def import_tvm() -> None:
    """Imports TVM. No other thread is left running, so the process may fork."""
    if not re.fullmatch(_CHECKED, tvm_ffi.__version__):
        importlib.import_module("tvm")
        return
    functions, types = _FunctionNames(), _TypeLookup()
    replacements: list[Replacement] = [
        (tvm_ffi.registry, "list_global_func_names", functions.names),
        (tvm_ffi.core, "_register_global_func", functions.register),
        (tvm_ffi.core, "_object_type_key_to_index", types.index),
    ]
    try:
        with Patches(lambda: replacements):
            importlib.import_module("tvm")
            importlib.import_module("tvm.relax.script")
    finally:
        types.wait()


class _FunctionNames:
    """Keeps the list of global functions, which TVM asks for some fifty times."""

    def __init__(self) -> None:
        self._plain_names = tvm_ffi.registry.list_global_func_names
        self._plain_register = tvm_ffi.core._register_global_func
        self._names: dict[str, None] = {}

    def names(self) -> list[str]:
        lister = tvm_ffi.get_global_func("ffi.FunctionListGlobalNamesFunctor")()
        if lister(-1) != len(self._names):  # A library was loaded, or a function removed.
            self._names = dict.fromkeys(self._plain_names())
        return list(self._names)

    def register(self, name: str, function: object, override: bool) -> object:
        registered = self._plain_register(name, function, override)
        self._names[name] = None
        return registered


class _TypeLookup:
    """Moves the first C++ error to another core.

    TVM asks for types that it was built without, and each answer is an error with a backtrace.
    For the first backtrace, tvm-ffi reads the symbols of every loaded library. That is still done
    now, since otherwise each forked worker that meets an error would do it again.
    """

    def __init__(self) -> None:
        self._plain_index = tvm_ffi.core._object_type_key_to_index
        self._keys: set[str] = set()
        self._reader: threading.Thread | None = None

    def index(self, key: str) -> object:
        if key not in self._keys:
            self._keys = set(tvm_ffi.registry.get_registered_type_keys())
        if key in self._keys:
            return self._plain_index(key)
        if self._reader is None:
            self._reader = threading.Thread(target=_make_an_error)
            self._reader.start()
        return None

    def wait(self) -> None:
        if self._reader is not None:
            self._reader.join()


def _make_an_error() -> None:
    """Unlike the lookup of a type, a call lets Python's other threads run."""
    with contextlib.suppress(TypeError):
        tvm_ffi.get_global_func("ffi.GetRegisteredTypeKeys")("one argument too many")
