"""Evaluates Relax functions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from goldtest.semantics.interpreter import tir as tir_interpreter
from goldtest.semantics.interpreter.execution import Execution
from goldtest.semantics.interpreter.memory import Memory
from goldtest.semantics.interpreter.relax import matching
from goldtest.semantics.interpreter.relax.definitions import (
    BUILTINS,
    KILLS,
    LOWERED_OPERATORS,
    is_defined,
)
from goldtest.semantics.interpreter.relax.machine import BuiltinCall, mismatch
from goldtest.semantics.interpreter.relax.operator_calls import (
    OperatorCaller,
    attribute_values,
    refuse_byte_offsets,
)
from goldtest.semantics.interpreter.relax.tensor import OperatorContext
from goldtest.semantics.interpreter.relax.values import (
    Closure,
    RelaxFrame,
    RelaxValue,
    ShapeValue,
    describe,
)
from goldtest.semantics.interpreter.tensors import TensorView
from goldtest.semantics.model import BaseFunction, UnknownFunction, relax, tir
from goldtest.semantics.outcome import (
    Datum,
    Faulted,
    FaultKind,
    NotInterpreted,
    Site,
    Stop,
    unsupported,
)

#: Keeps a recursion within Python's stack, and ends an endless one.
_DEEPEST_CALL = 64
_COST_OF_A_BINDING = 512


class Evaluator:
    """One run of a Relax function, and of all that it calls."""

    def __init__(self, execution: Execution) -> None:
        self.execution = execution
        self.operators = OperatorCaller()
        self._constants: dict[relax.TensorLiteral, TensorView] = {}
        self._depth = 0
        #: The binding that is being evaluated, and the name of its variable.
        self._site = Site("")
        self._variable = ""

    def invoke(self, callee: RelaxValue, arguments: Sequence[RelaxValue]) -> RelaxValue:
        if isinstance(callee, relax.PackedName):
            return self._invoke_packed(callee.name, arguments)
        if not isinstance(callee, Closure):
            raise unsupported(f"a call of {describe(callee)}")
        function, arguments = callee.function, [*arguments, *callee.bound]
        if isinstance(function, UnknownFunction):
            raise unsupported(f"{function.construct} ({function.name})")
        if isinstance(function, tir.PrimFunc):
            return self._run_kernel(function, arguments)
        assert isinstance(function, relax.RelaxFunction)
        if self._depth >= _DEEPEST_CALL:
            raise unsupported(f"calls that are nested more than {_DEEPEST_CALL} deep")
        frame = RelaxFrame(function.name) if callee.frame is None else callee.frame.inner()
        self._depth += 1
        self._bind_parameters(function, arguments, frame)
        result = self.evaluate(frame, function.body)
        self._depth -= 1
        return result

    def evaluate(self, frame: RelaxFrame, expr: relax.RelaxExpr) -> RelaxValue:
        match expr:
            case relax.RelaxVar():
                return self._read(frame, expr)
            case relax.ScalarExpr(value):
                return self._scalar(frame, value)
            case relax.ShapeLiteral(sizes):
                return self._shape(frame, sizes)
            case relax.TextLiteral(text):
                return text
            case relax.TensorLiteral(values):
                if expr not in self._constants:
                    self.execution.spend(values.size)
                    self._constants[expr] = TensorView.of(self.execution, values, "a constant")
                    self._constants[expr].memory.is_constant = True
                return self._constants[expr]
            case relax.TupleLiteral(fields):
                return tuple(self.evaluate(frame, field) for field in fields)
            case relax.TupleField(source, index):
                items = self.evaluate(frame, source)
                if not isinstance(items, tuple) or index >= len(items):
                    raise mismatch(f"{describe(items)} has no field {index}")
                return items[index]
            case relax.GlobalName(name):
                return Closure(self._function(name))
            case relax.InlineFunction(function):
                return Closure(function, frame)
            case relax.PackedName():
                return expr
            case relax.Conditional():
                return self.evaluate(frame, self._branch(frame, expr))
            case relax.BindingSequence(bindings, result):
                for binding in bindings:
                    self._run_binding(frame, binding)
                return self.evaluate(frame, result)
            case relax.Invocation(callee, args):
                function_value = self.evaluate(frame, callee)
                return self.invoke(function_value, [self.evaluate(frame, arg) for arg in args])
            case relax.OperatorCall():
                return self._operator(frame, expr)
        assert isinstance(expr, relax.UnknownRelax)
        raise unsupported(expr.name)

    # --- Variables ---

    def _run_binding(self, frame: RelaxFrame, binding: relax.RelaxBinding) -> None:
        outer = self._site, self._variable
        if binding.number is not None:
            self._site, self._variable = Site(frame.function, binding.number), binding.var.name
        site = self._site
        try:
            self.execution.spend(_COST_OF_A_BINDING)
            value = self.evaluate(frame, binding.value)
            if binding.cast is not None:
                matching.bind_sizes(frame, binding.cast, value)
                if problem := matching.violation(
                    binding.cast, value, partial(self.evaluate, frame)
                ):
                    raise mismatch(f"the match_cast to {binding.var.name} {problem}", "match_cast")
        except Stop as stop:
            if isinstance(stop.outcome, Faulted | NotInterpreted) and stop.outcome.site is None:
                raise Stop(replace(stop.outcome, site=site)) from None
            raise
        self._site, self._variable = outer
        self._assign(frame, binding.var, value)
        if isinstance(binding.var, relax.RelaxVar) and isinstance(binding.value, relax.RelaxVar):
            frame.registers[binding.var] = frame.registers.get(binding.value, binding.value)
        if binding.number is not None and self.execution.settings.observer is not None:
            self.execution.settings.observer(site, binding.var.name, snapshot(value))

    def _bind_parameters(
        self, function: relax.RelaxFunction, arguments: Sequence[RelaxValue], frame: RelaxFrame
    ) -> None:
        if len(arguments) != len(function.params):
            count = len(function.params)
            raise mismatch(f"{function.name} takes {count} arguments, not {len(arguments)}")
        pairs = list(zip(function.params, arguments, strict=True))
        for parameter, value in pairs:
            self._assign(frame, parameter.var, value)
        for parameter, value in pairs:
            matching.bind_sizes(frame, parameter.annotation, value)
        for parameter, value in pairs:
            if problem := matching.violation(
                parameter.annotation, value, partial(self.evaluate, frame)
            ):
                raise mismatch(f"the parameter {parameter.var.name} of {function.name} {problem}")

    def _assign(self, frame: RelaxFrame, var: relax.RelaxVar | tir.Var, value: RelaxValue) -> None:
        if isinstance(var, relax.RelaxVar):
            frame.values[var] = value
        elif isinstance(
            value, TensorView | Memory | Closure | relax.PackedName | tuple | str | None
        ):
            raise mismatch(f"{var.name} is a scalar, but is given {describe(value)}")
        else:
            frame.scalars[var] = value

    def _read(self, frame: RelaxFrame, var: relax.RelaxVar) -> RelaxValue:
        if frame.registers.get(var, var) in frame.killed:
            message = f"{var.name} is uninitialised: it is used after it was killed"
            raise Stop(Faulted(FaultKind.UNINITIALISED, message, access=var.name))
        if var not in frame.values:
            raise unsupported(f"the free variable {var.name}")
        return frame.values[var]

    def _scalar(self, frame: RelaxFrame, expr: tir.Expr) -> int | float:
        if isinstance(expr, tir.Const):
            return bool(expr.value) if expr.type.kind == "bool" else expr.value
        if isinstance(expr, tir.Var) and expr in frame.scalars:
            return frame.scalars[expr]
        value: int | float = tir_interpreter.evaluate(self.execution, expr, frame.scalars)
        return value

    def _shape(self, frame: RelaxFrame, sizes: Sequence[tir.Expr]) -> ShapeValue:
        values = [self._scalar(frame, size) for size in sizes]
        if not all(isinstance(value, int | np.integer) for value in values):
            raise unsupported("a shape that depends on the data")
        return ShapeValue(int(value) for value in values)

    def _branch(self, frame: RelaxFrame, expr: relax.Conditional) -> relax.RelaxExpr:
        value = self.evaluate(frame, expr.condition)
        if isinstance(value, TensorView):
            value = value.defined(f"the condition {expr.text}").flat[0]
        taken = self.execution.decide(value)
        self.execution.branch(self._site, expr.text, taken, not taken)
        return expr.then if taken else expr.otherwise

    # --- Calls ---

    def _function(self, name: str) -> BaseFunction:
        if name not in self.execution.module.functions:
            raise unsupported(f"a call of {name}, which is not in the module")
        return self.execution.module.functions[name]

    def _run_kernel(self, kernel: tir.PrimFunc, arguments: Sequence[RelaxValue]) -> RelaxValue:
        for argument in arguments:
            if isinstance(argument, tuple | Closure | str):
                raise unsupported(
                    f"{describe(argument)} as an argument of the kernel {kernel.name}"
                )
        result: RelaxValue = tir_interpreter.call_primfunc(self.execution, kernel, arguments)
        return () if result is None else result

    def _invoke_packed(self, name: str, arguments: Sequence[RelaxValue]) -> RelaxValue:
        if name in LOWERED_OPERATORS:
            operator = LOWERED_OPERATORS[name]
            context = OperatorContext(self.execution, f"R.{operator}", self._site)
            return self.operators.call(context, operator, arguments, {}, self._variable)
        if name.startswith(("vm.builtin.", "relax.run.", "runtime.")) and name in BUILTINS:
            call = self._builtin_call(RelaxFrame(""), relax.Annotation(), {})
            return BUILTINS[name](call, *arguments)
        function = self.execution.module.by_symbol(name)
        if function is None or isinstance(function, UnknownFunction):
            raise unsupported(f"the packed function {name}")
        return self.invoke(Closure(function), arguments)

    def _builtin_call(
        self, frame: RelaxFrame, result: relax.Annotation, attributes: dict[str, object]
    ) -> BuiltinCall:
        evaluate = partial(self.evaluate, frame)
        return BuiltinCall(
            self.execution, self._variable, result, attributes, evaluate, self.invoke
        )

    def _operator(self, frame: RelaxFrame, call: relax.OperatorCall) -> RelaxValue:
        if call.legalized is not None:
            self.execution.note(
                f"R.{call.name}, as it is used here, has no definition in the interpreter, "
                "so TVM's own legalisation of it was run."
            )
            return self.evaluate(frame, call.legalized)
        if call.name in KILLS:
            if isinstance(var := call.args[0], relax.RelaxVar):
                frame.killed.add(frame.registers.get(var, var))
            return ()
        arguments = [self.evaluate(frame, arg) for arg in call.args]
        if not is_defined(call.name, call.attributes):
            named = " and ".join(str(a) for a in arguments[:1] if isinstance(a, str))
            raise unsupported(f"R.{call.name} {named}".strip())
        if call.name in BUILTINS:
            builtin_call = self._builtin_call(frame, call.result, dict(call.attributes))
            return BUILTINS[call.name](builtin_call, *arguments)
        return self._defined_operator(frame, call, arguments)

    def _defined_operator(
        self, frame: RelaxFrame, call: relax.OperatorCall, arguments: Sequence[RelaxValue]
    ) -> RelaxValue:
        dtype = call.result.dtype if isinstance(call.result, relax.TensorAnnotation) else None
        context = OperatorContext(self.execution, f"R.{call.name}", self._site, dtype)
        if isinstance(call.result, relax.ScalarAnnotation):
            raise context.unsupported("operands that are all scalars")
        refuse_byte_offsets(context, call.name, arguments)
        evaluate = partial(self.evaluate, frame)
        attributes = attribute_values(context, call, frame, evaluate)
        result = self.operators.call(context, call.name, arguments, attributes, self._variable)
        # Either TVM's type or our definition is wrong, and nothing here can tell which.
        if call.is_typed and (problem := matching.violation(call.result, result, evaluate)):
            raise context.unsupported(f"a result that does not have its type ({problem})")
        return result


def snapshot(value: RelaxValue) -> Datum:
    """A value as an observer sees it. What is not data, or not all defined, is None."""
    if isinstance(value, TensorView):
        values, poison = value.read()
        return values if poison is None else None
    if isinstance(value, ShapeValue):
        return np.array(value, np.int64)
    if isinstance(value, tuple):
        return tuple(snapshot(item) for item in value)
    return value if isinstance(value, int | float | str | np.generic) else None
