"""Runs TIR."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from goldtest.semantics.interpreter.execution import Execution
from goldtest.semantics.interpreter.poison import Poisoned, Value
from goldtest.semantics.interpreter.tensors import TensorView
from goldtest.semantics.interpreter.tir import (
    asynchrony,
    calls,
    expressions,
    intrinsics,
    statements,
    tiles,
)
from goldtest.semantics.interpreter.tir.facts import facts_of
from goldtest.semantics.interpreter.tir.machine import Frame, Handler, Machine
from goldtest.semantics.model import tir, walk
from goldtest.semantics.model.types import VOID
from goldtest.semantics.outcome import Stop

_HANDLERS: dict[type, Handler] = {
    **expressions.HANDLERS,
    **statements.HANDLERS,
    **tiles.HANDLERS,
    **asynchrony.HANDLERS,
    tir.Intrinsic: intrinsics.evaluate_intrinsic,
    tir.FunctionCall: calls.call_function,
}
_NO_FUNCTION = tir.PrimFunc("an expression", None, (), VOID, tir.Seq(0, ()))


def call_primfunc(
    execution: Execution, function: tir.PrimFunc, arguments: Sequence[Value], is_entry: bool = False
) -> Value:
    """Runs `function` on tensors, in place, and on scalars. Gives the scalar that it returns."""
    frame = Frame(function, facts_of(function), axes=0)
    if is_entry:
        frame.inputs = _data_parameters(function)
    memories = {argument.memory for argument in arguments if isinstance(argument, TensorView)}
    for memory in memories:
        memory.read_only = function.convention != "packed"
    for param, argument in zip(function.params, arguments, strict=False):
        if isinstance(argument, TensorView):
            if isinstance(param, tir.Var) or param in frame.facts.written:
                argument.memory.read_only = False

    machine = Machine(execution, frame, _HANDLERS)
    try:
        returned = calls.run(machine, arguments)
    except Stop as stop:
        raise calls.located(machine, stop) from None
    if type(returned) is Poisoned:
        raise execution.origins.fault(returned.codes, f"the result of {function.name}")
    inputs = frozenset[str]().union(*(memory.inputs for memory in memories))
    for memory in memories:
        if not memory.read_only:
            memory.inputs = inputs
    return returned


def evaluate(execution: Execution, expr: tir.Expr, variables: Mapping[tir.Var, Value]) -> Value:
    """The value of a lone expression, such as one of a shape."""
    frame = Frame(_NO_FUNCTION, facts_of(_NO_FUNCTION), axes=0)
    frame.variables.update(variables.items())
    return Machine(execution, frame, _HANDLERS).defined(expr, "a scalar")


def _data_parameters(function: tir.PrimFunc) -> frozenset[tir.Var]:
    """The scalar parameters that are not the size of a buffer."""
    shapes = [e for param in function.params if isinstance(param, tir.Buffer) for e in param.shape]
    scalars = frozenset(param for param in function.params if isinstance(param, tir.Var))
    return (
        frozenset()
        if function.convention == "packed"
        else scalars - {*walk.subexpressions(*shapes)}
    )
