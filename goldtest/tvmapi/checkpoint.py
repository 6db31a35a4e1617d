"""Remembers what Python values hold, so that changes made in place can be undone."""

from __future__ import annotations

import copy
import inspect
import random
import sys
from collections.abc import Callable, Collection, Iterable
from functools import partial
from types import CellType, ModuleType
from typing import Any

import numpy as np
import tvm_ffi

from goldtest.tvmapi.printing import constants
from goldtest.tvmapi.types import Module


class Checkpoint:
    """The contents of all the arrays, tensors, containers and generators that `roots` lead to.

    Functions, classes, objects and modules are entered only if one of `files` defines them.
    """

    def __init__(self, roots: Iterable[object], files: Collection[str]) -> None:
        self._files = files
        # Each puts one value back, and returns whether that had changed.
        self._data: list[Callable[[], bool]] = []
        self._containers: list[Callable[[], bool]] = []
        self._rewinders: list[Callable[[], object]] = [
            partial(np.random.set_state, np.random.get_state()),
            partial(random.setstate, random.getstate()),
        ]
        pending = list(roots)
        seen = set()
        for value in pending:
            if id(value) not in seen:
                seen.add(id(value))
                pending += self._remember(value)

    def restore(self) -> bool:
        """Undoes the changes. Returns whether there were any, apart from drawn random numbers."""
        changes = [undo() for undo in self._containers]
        return self.restore_data() or any(changes)

    def restore_data(self) -> bool:
        """Does so for arrays, tensors and generators alone."""
        for rewind in self._rewinders:
            rewind()
        changes = [undo() for undo in self._data]
        return any(changes)

    def _remember(self, value: Any) -> Iterable[object]:
        """Records one value, and returns those that it holds."""
        if isinstance(value, np.ndarray):
            if value.flags.writeable:
                self._data.append(partial(_undo_array, value, value.copy()))
        elif isinstance(value, tvm_ffi.Tensor):
            if hasattr(value, "copyfrom"):
                self._data.append(partial(_undo_tensor, value, value.numpy()))
        elif isinstance(value, constants.CONSTANT):
            return [constants.tensor_of(value)]
        elif isinstance(value, np.random.Generator):
            bits = value.bit_generator
            self._rewinders.append(partial(setattr, bits, "state", bits.state))
        elif isinstance(value, np.random.RandomState):
            self._rewinders.append(partial(value.set_state, value.get_state()))
        elif isinstance(value, random.Random):
            self._rewinders.append(partial(value.setstate, value.getstate()))
        elif isinstance(value, dict):
            self._containers.append(partial(_undo_dict, value, _entries(value)))
            return _entries(value).values()
        elif isinstance(value, list | set):
            self._containers.append(partial(_undo_collection, value, copy.copy(value)))
            return value
        elif isinstance(value, tuple):
            return value
        else:
            return self._inside(value)
        return ()

    def _inside(self, value: Any) -> Iterable[object]:
        """What the user's own function, module, class or object holds."""
        if inspect.isfunction(value):
            if value.__code__.co_filename not in self._files:
                return ()
            cells = [_content(cell) for cell in value.__closure__ or ()]
            return [value.__globals__, value.__defaults__, value.__kwdefaults__, *cells]
        if isinstance(value, ModuleType):
            return [vars(value)] if vars(value).get("__file__") in self._files else ()
        kind = value if inspect.isclass(value) else type(value)
        home = sys.modules.get(kind.__module__)
        if kind.__name__ != "SimpleNamespace" and getattr(home, "__file__", "") not in self._files:
            return ()
        if inspect.isclass(value):
            return _entries(vars(value)).values()
        return [kind, getattr(value, "__dict__", None)]


def constants_in(module: Module) -> list[object]:
    """A module's Relax constants, as roots for a Checkpoint."""
    return constants.found_in(list(module.functions.values()))


def _content(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # The variable has no value yet.
        return None


def _entries(table: Any) -> dict[object, object]:
    """A table without Python's own entries, such as `__builtins__`."""
    return {k: v for k, v in table.items() if not (isinstance(k, str) and k.startswith("__"))}


def _undo_array(array: np.ndarray[Any, Any], saved: np.ndarray[Any, Any]) -> bool:
    if array.shape == saved.shape and array.tobytes() == saved.tobytes():
        return False
    if array.shape != saved.shape:
        array.resize(saved.shape, refcheck=False)
    if array.flags.writeable:
        array[...] = saved
    return True


def _undo_tensor(tensor: Any, saved: np.ndarray[Any, Any]) -> bool:
    if tensor.numpy().tobytes() == saved.tobytes():
        return False
    tensor.copyfrom(saved)
    return True


def _undo_dict(table: dict[object, object], saved: dict[object, object]) -> bool:
    now = _entries(table)
    if now.keys() == saved.keys() and all(now[key] is saved[key] for key in saved):
        return False
    for key in now:
        del table[key]
    table.update(saved)
    return True


def _undo_collection(items: list[object] | set[object], saved: Collection[object]) -> bool:
    if isinstance(items, set):
        changed = items != saved
        items.clear()
        items.update(saved)
    else:
        changed = list(map(id, items)) != list(map(id, saved))
        items[:] = saved
    return changed
