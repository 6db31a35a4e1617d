"""Calls a test's driver, and finds out whether its result depends on the module at all."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from goldtest.failure import Span, mistake, suggest
from goldtest.numeric import trees
from goldtest.numeric.dtypes import Array, is_float, numbers, same_bytes
from goldtest.numeric.references import Tree
from goldtest.tvmapi.runtime import driving
from goldtest.tvmapi.runtime.driving import Functions


class ModuleFunctions(Mapping[str, Callable[..., object]]):
    """What a driver is given: `functions["decode"]`, or `functions.decode`."""

    def __init__(self, functions: Functions) -> None:
        self._functions = functions

    def __getitem__(self, name: str) -> Callable[..., object]:
        if name not in self._functions:
            hint = suggest(name, self._functions)
            raise KeyError(f"the module has no public function '{name}'; {hint}".rstrip("; "))
        return self._functions[name]

    def __getattr__(self, name: str) -> Callable[..., object]:
        if name.startswith("_") or name not in self._functions:
            raise AttributeError(f"the module has no public function '{name}'", name=name, obj=self)
        return self._functions[name]

    def __dir__(self) -> list[str]:
        return list(self._functions)

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __len__(self) -> int:
        return len(self._functions)


@dataclass(frozen=True)
class _RecordedCall:
    """`written` has what the call left in each array that it changed, by that array's position."""

    name: str
    returned: object
    written: Mapping[int, Array]


class DriverCalls:
    """A test's driver. It remembers the calls of its latest run."""

    def __init__(self, function: Callable[..., object], span: Span) -> None:
        self._function = function
        self._span = span
        self._calls: list[_RecordedCall] = []

    @property
    def called(self) -> list[str]:
        return [call.name for call in self._calls]

    def __call__(self, functions: Functions) -> Tree:
        """Runs the driver, and gives its result as arrays. Raises Mistake, and what it raises."""
        self._calls = []
        recording = {name: partial(self._record, name, each) for name, each in functions.items()}
        return self._run(recording)

    def ignores_the_module(self, result: Tree, names: Sequence[str]) -> bool:
        """Whether the driver gives `result` again when its latest calls seem to give other numbers.

        The module does not run, so that no index which is made up can crash it.
        """
        waiting = list(self._calls)

        def replay(name: str, *arguments: object) -> object:
            call = waiting.pop(0)
            if call.name != name:
                raise LookupError(name)
            for position, array in call.written.items():
                _arrays(arguments)[position][...] = _altered(array)
            return trees.mapped(call.returned, _altered)

        try:
            return _contents(self._run({n: partial(replay, n) for n in names})) == _contents(result)
        except Exception:  # The driver has looked at what it was given, and taken another path.
            return False

    def _run(self, functions: Functions) -> Tree:
        parameters = inspect.signature(self._function).parameters.values()
        wanted = [p.name for p in parameters if p.default is p.empty and "*" not in str(p)]
        if len(wanted) == 1 and wanted[0] not in functions:
            return self._as_tree(self._function(ModuleFunctions(functions)))
        for name in wanted:
            if name not in functions:
                message = f"the driver takes '{name}', but the module has no such public function"
                raise mistake(message, self._span, suggest(name, functions))
        return self._as_tree(self._function(**{name: functions[name] for name in wanted}))

    def _record(self, name: str, function: Callable[..., object], *arguments: object) -> object:
        arrays = _arrays(arguments)
        initial = [array.copy() for array in arrays]
        returned = function(*arguments)
        written = {i: a.copy() for i, a in enumerate(arrays) if not same_bytes(a, initial[i])}
        self._calls.append(_RecordedCall(name, trees.mapped(returned, _copied), written))
        return returned

    def _as_tree(self, value: object) -> Tree:
        if isinstance(value, Mapping):
            value = list(value.values())
        if not driving.is_shape(value):
            value = driving.to_python(value)
            if isinstance(value, tuple):
                return tuple(map(self._as_tree, value))
        if value is None or isinstance(value, str):
            return value
        try:
            return numbers(value).copy()
        except (ValueError, TypeError):
            message = f"the driver returns a {type(value).__name__}, which cannot be compared"
            raise mistake(
                message, self._span, "return arrays and numbers, or tuples of them"
            ) from None


def _contents(result: Tree) -> list[tuple[str, tuple[int, ...], bytes]]:
    """A driver's arrays, bit for bit."""
    return [(label, a.shape, a.tobytes()) for label, a in trees.arrays(result).items()]


def _arrays(arguments: Sequence[object]) -> list[Array]:
    return list(trees.arrays(arguments).values())


def _copied(value: object) -> object:
    """A copy of data. An opaque object gets a stand-in, with which nothing can be done."""
    if isinstance(value, np.ndarray):
        return value.copy()
    return value if isinstance(value, int | float | str | None) else object()


def _altered(value: object) -> object:
    """Other numbers, in another order."""
    if not isinstance(value, np.ndarray | int | float):
        return value
    array = np.asarray(value)
    with np.errstate(all="ignore"):
        if is_float(array.dtype):
            other = np.nan_to_num(0.75 - 2 * array.astype(np.float64)).astype(array.dtype)
        else:
            other = ~array
    return np.asarray(other) if isinstance(value, np.ndarray) else other.item()
