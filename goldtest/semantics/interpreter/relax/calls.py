"""The builtins that call kernels, closures and packed functions, or only pass a value on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from goldtest.semantics.interpreter.relax.machine import BuiltinCall, builtin
from goldtest.semantics.interpreter.relax.values import Closure, RelaxValue, datum_of, describe
from goldtest.semantics.interpreter.tensors import TensorView
from goldtest.semantics.model import relax
from goldtest.semantics.outcome import Faulted, FaultKind, InputDependence, Stop, unsupported

Values = tuple[RelaxValue, ...]


@builtin("call_tir", "call_tir_with_grad", "call_tir_inplace", "call_dps_packed")
def call_tir(
    call: BuiltinCall, kernel: RelaxValue, inputs: Values, sizes: Values = ()
) -> RelaxValue:
    """Allocates each result that is not one of the inputs, and has the kernel fill it."""
    several = isinstance(call.result, relax.TupleAnnotation)
    annotations = list(_leaves(call.result))
    reused = call.attributes.get("inplace_indices") or (-1,) * len(annotations)
    assert isinstance(reused, tuple)
    results: list[RelaxValue] = []
    fresh = []
    for position, (annotation, index) in enumerate(zip(annotations, reused, strict=True)):
        if index >= 0:
            results.append(inputs[index])
        else:
            fresh.append(_allocate(call, annotation, f"[{position}]" if several else ""))
            results.append(fresh[-1])
    call.invoke(kernel, [*inputs, *fresh, *sizes])
    return tuple(results) if several else results[0]


@builtin("vm.call_tir_dyn")
def call_tir_dyn(call: BuiltinCall, kernel: RelaxValue, arguments: Values) -> RelaxValue:
    *tensors, sizes = arguments
    assert isinstance(sizes, tuple)
    return call.invoke(kernel, [*tensors, *sizes])


@builtin("call_pure_packed", "call_inplace_packed")
def call_packed(call: BuiltinCall, function: RelaxValue, *arguments: RelaxValue) -> RelaxValue:
    return call.invoke(function, arguments)


@builtin("invoke_closure", "invoke_pure_closure", "call_builtin_with_ctx")
def invoke_closure(call: BuiltinCall, function: RelaxValue, arguments: Values) -> RelaxValue:
    return call.invoke(function, arguments)


@builtin("vm.builtin.invoke_closure")
def invoke_lowered(call: BuiltinCall, function: RelaxValue, *arguments: RelaxValue) -> RelaxValue:
    return call.invoke(function, arguments)


@builtin("vm.builtin.cuda_graph.get_cached_alloc")
def get_cached_alloc(call: BuiltinCall, function: RelaxValue, entry: int) -> RelaxValue:
    """As on the first call of the program, when nothing is cached."""
    return call.invoke(function, ())


@builtin("vm.builtin.cuda_graph.run_or_capture")
def run_or_capture(
    call: BuiltinCall, function: RelaxValue, arguments: Values, *_: RelaxValue
) -> RelaxValue:
    return call.invoke(function, arguments)


@builtin("make_closure")
def make_closure(call: BuiltinCall, function: RelaxValue, captured: Values) -> Closure:
    if not isinstance(function, Closure):
        raise unsupported(f"a closure of {describe(function)}")
    return replace(function, bound=captured + function.bound)


@builtin("vm.builtin.make_closure")
def make_lowered(call: BuiltinCall, function: RelaxValue, *captured: RelaxValue) -> Closure:
    return make_closure(call, function, captured)


@builtin(
    "builtin.stop_lift_params",
    "dist.annotate_sharding",
    "grad.end_checkpoint",
    "grad.no_grad",
    "grad.start_checkpoint",
    "hint_on_device",
    "vm.builtin.copy",
)
def identity(call: BuiltinCall, value: RelaxValue) -> RelaxValue:
    return value


@builtin("null_value", "vm.builtin.null_value")
def null_value(call: BuiltinCall) -> None:
    return None


@builtin("vm.builtin.make_tuple")
def make_tuple(call: BuiltinCall, *fields: RelaxValue) -> Values:
    return fields


@builtin("vm.builtin.tuple_getitem")
def tuple_getitem(call: BuiltinCall, fields: Values, index: int) -> RelaxValue:
    return fields[index]


@builtin("print", "relax.run.print")
def print_values(call: BuiltinCall, *values: RelaxValue) -> Values:
    call.execution.printed.append(tuple(datum_of(value, "what is printed") for value in values))
    return ()


@builtin("assert_op", "relax.run.assert_op")
def assert_op(call: BuiltinCall, condition: RelaxValue, text: str = "", *_: RelaxValue) -> Values:
    holds = condition.defined("an assertion") if isinstance(condition, TensorView) else condition
    if holds.all() if isinstance(holds, np.ndarray) else holds:
        return ()
    message = f"failed assertion: {text or 'R.assert_op'}"
    names = condition.memory.inputs if isinstance(condition, TensorView) else ()
    cause = InputDependence(tuple(sorted(names))) if names else None
    raise Stop(Faulted(FaultKind.FAILED_ASSERTION, message, depends_on=cause, check="R.assert_op"))


def _leaves(annotation: relax.Annotation) -> Iterator[relax.Annotation]:
    if isinstance(annotation, relax.TupleAnnotation):
        yield from annotation.fields
    else:
        yield annotation


def _allocate(call: BuiltinCall, annotation: relax.Annotation, suffix: str) -> TensorView:
    if not isinstance(annotation, relax.TensorAnnotation):
        raise unsupported("a kernel's result that is not a tensor")
    if annotation.shape is None or annotation.dtype is None:
        raise unsupported("a kernel's result of unknown shape or dtype")
    return call.new_tensor(call.evaluate(annotation.shape), annotation.dtype, suffix)
