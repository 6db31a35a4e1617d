"""Calls PrimFuncs: binds their parameters, and runs their bodies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.interpreter.tensors import TensorView
from goldtest.semantics.interpreter.tir import barriers, buffers, packed
from goldtest.semantics.interpreter.tir.facts import facts_of
from goldtest.semantics.interpreter.tir.machine import Frame, Machine
from goldtest.semantics.interpreter.tir.ordering import Ordering
from goldtest.semantics.interpreter.tir.views import Pointer, compact_strides
from goldtest.semantics.model import BaseFunction, tir, walk
from goldtest.semantics.outcome import Faulted, FaultKind, OverBudget, Site, Stop, unsupported

_DEEPEST_CALL = 24


def call(m: Machine, function: BaseFunction | None, name: str, arguments: Sequence[Value]) -> Value:
    """Calls a function of the module from the running one."""
    if not isinstance(function, tir.PrimFunc):
        raise unsupported(f"a call of the external function {name}")
    if m.calls >= _DEEPEST_CALL:
        raise unsupported(f"calls that are nested more than {_DEEPEST_CALL} deep")
    caller, statement, mask, jumped = m.frame, m.statement, m.mask, m.jumped
    m.frame, m.jumped = Frame(function, facts_of(function), m.axes), {}
    m.calls += 1
    returned = run(m, arguments)
    m.calls -= 1
    if "thread_return" in m.jumped:
        jumped["thread_return"] = jumped.get("thread_return", False) | m.jumped["thread_return"]
    m.frame, m.statement, m.jumped = caller, statement, jumped
    m.restore(mask)
    return returned


def run(m: Machine, arguments: Sequence[Value]) -> Value:
    """Runs the function of the machine's frame, and gives what it returns."""
    frame, function = m.frame, m.frame.function
    m.statement = None
    if function.convention == "packed":
        return _run_packed(m, arguments)
    count = len(function.params)
    if len(arguments) != count and len(arguments) <= count + len(function.launch):
        extra = zip(function.launch, arguments[count:], strict=False)
        frame.launch = {name: value for name, value in extra if isinstance(value, int)}
        arguments = arguments[:count]
    if len(arguments) != count:
        raise _mismatch(function, f"it takes {count} arguments, and gets {len(arguments)}")
    _bind_parameters(m, arguments)
    if not frame.facts.needs_ordering or m.ordering is not None or m.kernel is not None:
        m.execute(function.body)
        return frame.returned
    ordering = m.ordering = Ordering.of_host()
    m.execute(function.body)
    barriers.settle(m, ordering, have_all_met=False)
    m.ordering = None
    return frame.returned


def _run_packed(m: Machine, arguments: Sequence[Value]) -> Value:
    function, result = m.frame.function, packed.Structs()
    values = (None, packed.pack(m.arithmetic, function, arguments), len(arguments), result)
    m.frame.variables.update(zip(function.params, values, strict=True))
    m.execute(function.body)
    if m.frame.returned:
        message = f"failed assertion: {function.name} returns the status {m.frame.returned}"
        raise Stop(Faulted(FaultKind.FAILED_ASSERTION, message, Site(function.name)))
    return packed.unpack_result(result)


def _bind_parameters(m: Machine, arguments: Sequence[Value]) -> None:
    function, variables = m.frame.function, m.frame.variables
    pairs = list(zip(function.params, arguments, strict=True))
    for param, argument in pairs:
        if isinstance(param, tir.Var):
            variables[param] = _scalar(m, param, argument)
    # A size may be given by one parameter and used in the shape of an earlier one.
    expected = []
    for param, argument in pairs:
        if isinstance(param, tir.Buffer) and isinstance(argument, TensorView):
            for expr, value, what in _geometry(function, param, argument):
                expected.append((expr, value, what))
                if isinstance(expr, tir.Var):
                    variables.setdefault(expr, value)
    for expr, value, what in expected:
        declared = m.integer(expr, "a shape")
        if declared != value:
            raise _mismatch(function, f"{what} is {value}, but {_text_and_value(expr, declared)}")
    for param, argument in pairs:
        if isinstance(param, tir.Buffer):
            data = Pointer.to(argument) if isinstance(argument, TensorView) else argument
            buffers.declare(m, param, data, checks_axes=True)


def _text_and_value(expr: tir.Expr, value: int) -> str:
    if isinstance(expr, tir.Const):
        return f"it has to be {value}"
    return f"{walk.show(expr)} is {value}"


def _scalar(m: Machine, param: tir.Var, argument: Value) -> Value:
    if isinstance(argument, TensorView):
        if param.type.kind != "handle":
            raise _mismatch(m.frame.function, f"{param.name} is a scalar, and gets a tensor")
        return Pointer.to(argument)
    is_number = isinstance(argument, int | float | np.generic)
    if isinstance(argument, np.ndarray) and not argument.ndim:
        argument, is_number = argument[()], True
    if is_number and param.type.kind != "handle":
        return m.arithmetic.constant(argument, param.type)
    return argument


def _geometry(
    function: tir.PrimFunc, param: tir.Buffer, tensor: TensorView
) -> list[tuple[tir.Expr, int, str]]:
    """Each expression in the type of `param`, with the value that `tensor` gives it."""
    shape, name = tensor.shape, param.name
    if param.type.lanes > 1 and shape[-1:] == (param.type.lanes,):
        shape = shape[:-1]
    # Storage legalisation passes narrow floats as integers of their size.
    same_bits = tensor.element.bits == param.type.bits and param.type.kind == "uint"
    if len(shape) != len(param.shape) or not (tensor.element.name == param.type.name or same_bits):
        declared = f"{param.type}[{', '.join(map(walk.show, param.shape))}]"
        raise _mismatch(function, f"{name} is {declared}, and gets {tensor.dtype}{list(shape)}")
    found = [(expr, shape[axis], f"{name}.shape[{axis}]") for axis, expr in enumerate(param.shape)]
    # On a plain tensor, strides and offsets that are written out are checked at each access.
    if isinstance(param.offset, tir.Var) or tensor.byte_offset:
        offset, rest = divmod(tensor.byte_offset, tensor.dtype.itemsize * param.type.lanes)
        if rest:
            raise _mismatch(function, f"the byte offset of {name} is within an element")
        found.append((param.offset, offset, f"the offset of {name}"))
    compact = compact_strides(shape)
    if not param.strides and tensor.strides not in (None, compact):
        raise _mismatch(function, f"{name} is compact, and gets the strides {tensor.strides}")
    for expr, stride in zip(param.strides, tensor.strides or compact, strict=False):
        if isinstance(expr, tir.Var) or tensor.strides:
            found.append((expr, stride, f"a stride of {name}"))
    return found


def _mismatch(function: tir.PrimFunc, text: str) -> Stop:
    message = f"shape mismatch: in the call of {function.name}, {text}"
    return Stop(Faulted(FaultKind.SHAPE_MISMATCH, message, Site(function.name)))


def call_function(m: Machine, node: tir.FunctionCall) -> Value:
    arguments = [m.evaluate(arg) for arg in node.args]
    function = m.execution.module.functions.get(node.name)
    return result_of(m, node, call(m, function, node.name, arguments))


def result_of(m: Machine, node: tir.Expr, returned: Value) -> Value:
    """The value of a call. One of a function that returns nothing gives the status 0."""
    if returned is None and node.type.is_integer:
        return 0
    return returned


def located(m: Machine, stop: Stop) -> Stop:
    """`stop`, with the running statement as its site if it has none."""
    if isinstance(stop.outcome, OverBudget) or stop.outcome.site is not None:
        return stop
    return Stop(replace(stop.outcome, site=Site(m.frame.function.name, m.statement)))
