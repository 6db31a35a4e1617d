"""Calls one function of a module, and turns every way in which that can end into an outcome."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from goldtest.semantics.interpreter import spreading
from goldtest.semantics.interpreter.execution import Execution
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.interpreter.relax.entry import run_function
from goldtest.semantics.interpreter.tensors import TensorView
from goldtest.semantics.interpreter.tir import call_primfunc
from goldtest.semantics.interpreter.tir.barriers import RaceOnMovable
from goldtest.semantics.model import Module, UnknownFunction, tir
from goldtest.semantics.model.relax import RelaxFunction
from goldtest.semantics.model.types import value_type
from goldtest.semantics.outcome import (
    Datum,
    Faulted,
    FaultKind,
    Finished,
    Interpretation,
    InterpreterSettings,
    NotInterpreted,
    OverBudget,
    Stop,
    unsupported,
)


def interpret(
    module: Module,
    function_name: str,
    arguments: Sequence[Datum],
    settings: InterpreterSettings | None = None,
    names: Sequence[str] = (),
) -> Interpretation:
    """Runs a function on `arguments`, which are in the order of its parameters and stay unchanged.

    `names` are what messages call the arguments of a packed function, which has lost their names.
    """
    chosen = settings or InterpreterSettings()
    # An argument is read where it is used and again at the end, so these need not be copied.
    if (1 if chosen.in_bulk else 2) * _elements(tuple(arguments)) > chosen.budget:
        return OverBudget(chosen.budget)

    def start(reverses_atomics: bool) -> Execution:
        execution = Execution(module, chosen)
        execution.reverses_atomics = reverses_atomics
        return execution

    ending, execution = run_to_end(partial(start, False), function_name, arguments, names)
    if not isinstance(ending, Finished) or not execution.uses_order_of_atomics:
        return ending
    again, _ = run_to_end(partial(start, True), function_name, arguments, names)
    if not isinstance(again, Finished):
        return again
    pairs = enumerate(zip(ending.arguments, again.arguments, strict=True))
    compared = [pair for index, pair in pairs if index not in chosen.ignored]
    if all(_are_the_same(*pair) for pair in [*compared, (ending.returned, again.returned)]):
        return ending
    return NotInterpreted("atomic operations whose order decides the results")


def _are_the_same(first: Datum, second: Datum) -> bool:
    if isinstance(first, tuple) and isinstance(second, tuple):
        return all(map(_are_the_same, first, second))
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return first.tobytes() == second.tobytes()
    return bool(first == second)


def _elements(datum: Datum) -> int:
    if isinstance(datum, tuple):
        return sum(map(_elements, datum))
    return datum.size if isinstance(datum, np.ndarray) else 0


def run_to_end(
    start: Callable[[], Execution],
    function_name: str,
    arguments: Sequence[Value],
    names: Sequence[str] = (),
) -> tuple[Interpretation, Execution]:
    """As `interpret`, in an execution that `start` makes.

    Lowering gives each iteration of a parallel loop its own copy of a block's buffer that only
    the loop uses. So a race on such a buffer starts the run again, with such copies.
    """
    races: dict[tir.Buffer, Faulted] = {}
    spent = 0
    while True:
        execution = start()
        execution.privatised, execution.operations = frozenset(races), spent
        try:
            with np.errstate(all="ignore"):
                return _call(execution, function_name, arguments, names), execution
        except RaceOnMovable as race:
            races[race.buffer], spent = race.fault, execution.operations
        except Stop as stop:
            outcome = stop.outcome
            if isinstance(outcome, Faulted) and outcome.kind is FaultKind.UNINITIALISED:
                # The iterations need each other's values, so the race is real.
                for buffer, fault in races.items():
                    if outcome.access.startswith(f"{buffer.name}["):
                        return fault, execution
            return outcome, execution
        except (RecursionError, MemoryError) as error:
            return NotInterpreted(f"IR that is too large ({type(error).__name__})"), execution
        except Exception as error:
            construct = f"this IR, through a bug of the interpreter ({error!r})"
            return NotInterpreted(construct, internal=traceback.format_exc()), execution


def _call(
    execution: Execution, function_name: str, arguments: Sequence[Value], names: Sequence[str]
) -> Finished:
    function = execution.module.functions.get(function_name)
    if isinstance(function, tir.PrimFunc):
        returned, after = _call_primfunc(execution, function, arguments, names)
    elif isinstance(function, RelaxFunction):
        returned, after = run_function(execution, function, arguments)
    elif isinstance(function, UnknownFunction):
        raise unsupported(f"{function_name}, which is {function.construct}")
    else:
        raise unsupported(f"a call of {function_name}, which the module does not have")
    notes, branches = tuple(execution.notes), tuple(execution.branches.values())
    printed = tuple(execution.printed)
    in_bulk = execution.settings.in_bulk
    return Finished(returned, after, execution.operations, notes, branches, printed, in_bulk)


def _call_primfunc(
    execution: Execution, function: tir.PrimFunc, arguments: Sequence[Value], names: Sequence[str]
) -> tuple[Datum, tuple[Datum, ...]]:
    params = () if function.convention == "packed" else function.params
    placed = list(arguments)
    for index, argument in enumerate(arguments):
        param = params[index] if index < len(params) else None
        is_scalar = isinstance(param, tir.Var) and param.type.kind != "handle"
        if isinstance(argument, np.ndarray) and not is_scalar:
            name = names[index] if names else f"argument {index}" if param is None else param.name
            dtype = execution.arithmetic.dtype_of(argument)
            if execution.settings.wide and dtype == np.float64 and isinstance(param, tir.Buffer):
                dtype = param.type.dtype or dtype
            tensor = placed[index] = TensorView.of(execution, argument, name, dtype)
            tensor.memory.inputs = frozenset([name])
    if execution.settings.spread_like is not None:
        placed = spreading.spread(execution, execution.settings.spread_like, placed)
    returned = call_primfunc(execution, function, placed, is_entry=True)
    for index, item in enumerate(placed):
        if isinstance(item, TensorView) and index in execution.settings.ignored:
            placed[index] = item.read()[0]
        elif isinstance(item, TensorView):
            spreading.check_gaps(item)
            placed[index] = item.defined(f"the result {item.memory.name}")
    if returned is not None and not execution.arithmetic.is_symbolic(returned):
        if not isinstance(returned, int | float | np.generic):
            raise unsupported(f"a result of {function.name} that is no scalar")
        kind = function.result
        if function.convention == "packed" or kind.dtype is None:
            kind = value_type(np.asarray(returned).dtype.name)
        returned = np.asarray(returned).astype(execution.arithmetic.dtype(kind))
    return returned, tuple(placed)
