"""Lets a driver call the functions of a module on the interpreter."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from goldtest.failure import Unsupported
from goldtest.numeric import trees
from goldtest.numeric.signature import Shape, Signature
from goldtest.semantics import faults, model
from goldtest.semantics.interpreter import interpret
from goldtest.semantics.outcome import (
    Datum,
    Faulted,
    Finished,
    Interpretation,
    InterpreterSettings,
    NotInterpreted,
)
from goldtest.tvmapi.ir import facts
from goldtest.tvmapi.runtime import signatures
from goldtest.tvmapi.runtime.driving import Driver
from goldtest.tvmapi.types import Module


class _Ended(BaseException):
    """Leaves the driver, whatever exceptions it catches."""

    def __init__(self, ending: Interpretation) -> None:
        self.ending = ending


def interpret_driven(
    built: model.Module, module: Module, driver: Driver, settings: InterpreterSettings
) -> Interpretation:
    """Runs a driver, whose calls share the budget. It ends as the first call that has no result."""
    operations = 0

    def call(name: str, *given: object) -> object:
        nonlocal operations
        arrays = trees.arrays(given).values()
        if len({id(array) for array in arrays}) < len(arrays):
            raise _Ended(NotInterpreted("a call that is given one array twice"))
        arguments = _arguments(module, name, given)
        left = replace(settings, budget=settings.budget - operations)
        ending = interpret(built, name, arguments, left)
        if isinstance(ending, Faulted) and faults.role_of(ending) is faults.Role.RAISED:
            raise _Ended(NotInterpreted(f"a driver's call that raises: {ending.message}"))
        if not isinstance(ending, Finished):
            raise _Ended(ending)
        operations += ending.operations
        after = trees.arrays(ending.arguments)
        for label, array in trees.arrays(tuple(arguments)).items():
            if array.flags.writeable and label in after:
                array[...] = after[label]
        return trees.mapped(ending.returned, _plain)

    try:
        returned = driver({name: partial(call, name) for name in facts.public_names(module)})
    except _Ended as ended:
        return ended.ending
    except Exception as error:
        return NotInterpreted(f"a driver that raises {type(error).__name__} on it")
    return Finished(returned, (), operations)


def _arguments(module: Module, name: str, given: Sequence[object]) -> list[Datum]:
    """What a driver passes, as the interpreter takes it."""
    try:
        signature = signatures.read(module, name)
    except Unsupported:
        signature = Signature(False, {})
    kinds = dict(enumerate(signature.parameters.values()))
    arguments = []
    for position, value in enumerate(given):
        if isinstance(kinds.get(position), Shape):
            value = tuple(np.asarray(value).tolist())
        arguments.append(trees.mapped(tuple(value) if isinstance(value, list) else value, _plain))
    return arguments


def _plain(value: object) -> object:
    """A NumPy scalar as Python's own, which is how compiled code takes and gives it."""
    return value.item() if isinstance(value, np.generic) else value
