"""Reads a Relax function into a Graph. It may call functions and plan memory, but not branch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from goldtest.semantics.affine.calls import (
    TensorForm,
    are_same,
    bind_parameters,
    bind_shape,
    size_of,
)
from goldtest.semantics.affine.expressions import PURE_INTRINSICS
from goldtest.semantics.affine.graph import (
    Graph,
    GraphCall,
    GraphTensor,
    GraphValue,
    ShapeTuple,
    forms_of,
    identity_of,
)
from goldtest.semantics.affine.operations import WHOLE, constant_of, integer, whole
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.affine.terms import Affine
from goldtest.semantics.interpreter.relax.definitions import KILLS, OPERATORS, is_defined
from goldtest.semantics.interpreter.relax.shapes import EQUALS_NUMBER
from goldtest.semantics.interpreter.tir.facts import facts_of
from goldtest.semantics.model import BaseFunction, relax, tir, walk
from goldtest.semantics.model.types import INT64, UINT8, VOID, value_type

_DEEPEST_CALL = 16
_WITHOUT_EFFECT = (*PURE_INTRINSICS, "reinterpret", "tvm_storage_sync", "tvm_thread_allreduce")


@dataclass(eq=False)
class _Storage:
    size: Affine
    tenants: list[_Variable] = field(default_factory=list)


@dataclass(eq=False)
class _Variable:
    """A tensor in memory, which holds `value` for now."""

    value: GraphTensor
    is_writable: bool = False
    storage: _Storage | None = None


_Value: TypeAlias = "_Variable | _Storage | Affine | BaseFunction | str | tuple[_Value, ...] | None"


@dataclass
class _Frame:
    values: dict[relax.RelaxVar, _Value] = field(default_factory=dict)
    integers: dict[tir.Var, Affine] = field(default_factory=dict)


def read_graph(
    graph: Graph, function: relax.RelaxFunction, arguments: tuple[GraphValue, ...]
) -> Graph:
    """Fills an empty graph with the calls of `function`."""
    result = _GraphReader(graph).invoke(function, [_in_memory(each) for each in arguments])
    graph.result = _now(result)
    return graph


def open_form(annotation: relax.TensorAnnotation) -> TensorForm:
    kind = VOID if annotation.dtype is None else value_type(annotation.dtype)
    return TensorForm(kind, (), is_open=True, ndim=annotation.ndim)


def _in_memory(value: GraphValue) -> _Value:
    if isinstance(value, ShapeTuple):
        return value
    if isinstance(value, tuple):
        return tuple(map(_in_memory, value))
    assert isinstance(value, GraphTensor | Affine)
    return _Variable(value) if isinstance(value, GraphTensor) else value


def _now(value: _Value) -> GraphValue:
    """What a value holds at this moment."""
    if isinstance(value, ShapeTuple):
        return value
    if isinstance(value, tuple):
        return tuple(map(_now, value))
    if isinstance(value, _Storage | BaseFunction):
        raise OutOfReach("a storage or a function that is passed on")
    return value.value if isinstance(value, _Variable) else value


class _GraphReader:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._sizes = graph.sizes
        self._depth = 0

    def invoke(self, callee: _Value, arguments: Sequence[_Value]) -> _Value:
        if isinstance(callee, tir.PrimFunc):
            self._run_kernel(callee, arguments)
            return ()
        if not isinstance(callee, relax.RelaxFunction) or self._depth >= _DEEPEST_CALL:
            raise OutOfReach("a recursion, or a call of what is no function of the module")
        if len(arguments) != len(callee.params):
            raise OutOfReach(f"a call of {callee.name} with {len(arguments)} arguments")
        frame, pairs = _Frame(), list(zip(callee.params, arguments, strict=True))
        for param, argument in pairs:
            self._assign(frame, param.var, argument)
        for checks in (False, True):
            for param, argument in pairs:
                self._match(frame, param.annotation, argument, checks)
        self._depth += 1
        result = self._evaluate(frame, callee.body)
        self._depth -= 1
        return result

    def _evaluate(self, frame: _Frame, expr: relax.RelaxExpr) -> _Value:
        match expr:
            case relax.RelaxVar() if expr in frame.values:
                return frame.values[expr]
            case relax.ScalarExpr(value):
                return size_of(value, frame.integers, self._sizes)
            case relax.ShapeLiteral(extents):
                return ShapeTuple(size_of(each, frame.integers, self._sizes) for each in extents)
            case relax.TextLiteral(text):
                return text
            case relax.TensorLiteral(values):
                form = TensorForm(
                    value_type(values.dtype.name), tuple(integer(INT64, n, 0) for n in values.shape)
                )
                return _Variable(GraphTensor(form, constant=values, identity=identity_of(values)))
            case relax.TupleLiteral(fields):
                return tuple(self._evaluate(frame, each) for each in fields)
            case relax.TupleField(source, index):
                items = self._evaluate(frame, source)
                if isinstance(items, tuple) and index < len(items):
                    return items[index]
            case relax.GlobalName(name):
                return self._graph.module.functions.get(name)
            case relax.InlineFunction(tir.PrimFunc() as function):
                return function
            case relax.BindingSequence(bindings, result):
                for binding in bindings:
                    bound = self._evaluate(frame, binding.value)
                    if binding.cast:
                        for checks in (False, True):
                            self._match(frame, binding.cast, bound, checks)
                    self._assign(frame, binding.var, bound)
                return self._evaluate(frame, result)
            case relax.Invocation(relax.PackedName(name), args):
                return self._packed(name, [self._evaluate(frame, arg) for arg in args])
            case relax.Invocation(callee, args):
                arguments = [self._evaluate(frame, arg) for arg in args]
                return self.invoke(self._evaluate(frame, callee), arguments)
            case relax.OperatorCall(legalized=relax.RelaxExpr() as legalized):
                return self._evaluate(frame, legalized)
            case relax.OperatorCall():
                return self._operator(frame, expr, [self._evaluate(frame, a) for a in expr.args])
        raise OutOfReach(f"Relax's {getattr(expr, 'name', type(expr).__name__)}")

    def _assign(self, frame: _Frame, var: relax.RelaxVar | tir.Var, value: _Value) -> None:
        if isinstance(var, relax.RelaxVar):
            frame.values[var] = value
        elif isinstance(value, Affine) and var not in frame.integers:
            bind_shape([var], [value], frame.integers, self._sizes)
        else:
            raise OutOfReach(f"the value of {var.name}")

    def _match(
        self, frame: _Frame, annotation: relax.Annotation | None, value: _Value, checks: bool
    ) -> None:
        """Binds the new sizes in a type. If it `checks`, the value has to have that type."""
        shape: Sequence[object]
        match annotation, value:
            case relax.TupleAnnotation(fields), tuple(items) if len(fields) == len(items):
                for each, item in zip(fields, items, strict=True):
                    self._match(frame, each, item, checks)
                return
            case relax.TensorAnnotation(dtype, ndim, None), _Variable(
                value=GraphTensor(form=form)
            ) if form.is_open:
                if dtype in (None, form.type.name) and ndim in (None, form.ndim):
                    return
                raise OutOfReach("a value that may not have its type")
            case relax.TensorAnnotation() as declared, _Variable(value=GraphTensor(form=form)) if (
                not form.is_open
            ):
                shape, fits = form.shape, declared.dtype in (None, form.type.name)
            case relax.ShapeAnnotation() as declared, tuple(shape):
                fits = True
            case relax.ScalarAnnotation(), Affine():
                return
            case _:
                raise OutOfReach("a value that may not have its type")
        extents = [extent for extent in shape if isinstance(extent, Affine)]
        fits &= declared.ndim in (None, len(shape)) and len(extents) == len(shape)
        if isinstance(declared.shape, relax.ShapeLiteral):
            bind_shape(declared.shape.sizes, extents, frame.integers, self._sizes)
        if checks and declared.shape is not None:
            fits &= are_same(
                self._shape(self._evaluate(frame, declared.shape)), extents, self._sizes
            )
        if not fits:
            raise OutOfReach("a value that may not have its type")

    def _operator(self, frame: _Frame, call: relax.OperatorCall, arguments: list[_Value]) -> _Value:
        match call.name, arguments:
            case "call_tir", [kernel, tuple(inputs), *rest] if all(
                isinstance(r, tuple) for r in rest
            ):
                fresh = [self._new(form) for form in self._forms(frame, call.result)]
                numbers = [number for shape in rest for number in self._shape(shape)]
                self.invoke(kernel, [*inputs, *fresh, *numbers])
                return tuple(fresh) if isinstance(call.result, relax.TupleAnnotation) else fresh[0]
            case "vm.call_tir_dyn", [kernel, (*tensors, tuple(numbers))]:
                return self.invoke(kernel, [*tensors, *numbers])
            case "builtin.alloc_tensor", [shape, str(dtype), _, "global"]:
                return self._new(TensorForm(value_type(dtype), self._shape(shape)))
            case "null_value", []:
                return None
            case ("memory.alloc_storage", [shape, _, "global", _]) | (
                "vm.alloc_storage",
                [shape, _, "uint8", "global"],
            ):
                return _Storage(self._bytes(TensorForm(UINT8, self._shape(shape))))
            case "memory.alloc_tensor" | "vm.alloc_tensor", [
                _Storage() as storage,
                Affine() as start,
                shape,
                str(dtype),
                *_,
            ] if constant_of(start) == 0:
                return self._place(storage, TensorForm(value_type(dtype), self._shape(shape)))
            case name, [killed] if name in KILLS:
                frame.values = {v: x for v, x in frame.values.items() if x is not killed}
                return ()
        if call.name not in OPERATORS or not is_defined(call.name, call.attributes):
            raise OutOfReach(f"R.{call.name}")
        forms = self._forms(frame, call.result)
        variables = self._call(call.name, arguments, call.attributes, forms)
        return variables if isinstance(call.result, relax.TupleAnnotation) else variables[0]

    def _call(
        self,
        operator: str,
        arguments: Sequence[_Value],
        attributes: Mapping[str, object],
        forms: Sequence[TensorForm],
    ) -> tuple[_Variable, ...]:
        made = GraphCall(self._graph, operator, tuple(map(_now, arguments)), attributes)
        made.results = {at: GraphTensor(form, call=made) for at, form in enumerate(forms)}
        self._graph.calls.append(made)
        variables = tuple(map(_Variable, made.results.values()))
        if operator == "reshape" and isinstance(source := arguments[0], _Variable):
            # At run time the result is a view, which a later write would change too.
            source.is_writable = False
            if source.storage is not None:
                variables[0].storage = source.storage
                source.storage.tenants.append(variables[0])
        return variables

    def _packed(self, name: str, arguments: Sequence[_Value]) -> _Value:
        """The VM's reshape, and its checks of a tensor of fixed shape, which have to hold."""
        tensor = arguments[0] if arguments else None
        if not isinstance(tensor, _Variable) or (form := tensor.value.form).is_open:
            raise OutOfReach(f"the packed function {name}")
        rank = len(form.shape)
        match name, [constant_of(a) if isinstance(a, Affine) else a for a in arguments[1:]]:
            case "vm.builtin.reshape", [ShapeTuple() as shape]:
                result = self._new(TensorForm(form.type, tuple(shape))).value.form
                if are_same([self._bytes(result)], [self._bytes(form)], self._sizes):
                    return self._call("reshape", arguments, {}, [result])[0]
            case "vm.builtin.check_tensor_info", [ndim, dtype, str()]:
                if (ndim, dtype) == (rank, form.type.name):
                    return ()
            case "vm.builtin.match_shape", [_, count, *steps, str()]:
                fixed = [n for extent in form.shape for n in (EQUALS_NUMBER, constant_of(extent))]
                if None not in fixed and (count, steps) == (rank, fixed):
                    return ()
        raise OutOfReach(f"the packed function {name}")

    def _run_kernel(self, kernel: tir.PrimFunc, arguments: Sequence[_Value]) -> None:
        _refuse_effects(kernel)
        call = GraphCall(self._graph, kernel, tuple(map(_now, arguments)))
        bind_parameters(kernel, forms_of(call.arguments), self._sizes)
        self._graph.calls.append(call)
        memories = [(a.storage or a) if isinstance(a, _Variable) else None for a in arguments]
        for position, (param, argument) in enumerate(zip(kernel.params, arguments, strict=True)):
            if isinstance(argument, _Variable) and param in facts_of(kernel).written:
                if not argument.is_writable or memories.count(memories[position]) > 1:
                    raise OutOfReach(f"a write of {kernel.name} to memory that is not its own")
                if argument.storage:
                    for other in argument.storage.tenants:
                        other.value = GraphTensor(other.value.form, is_stale=True)
                argument.value = call.results[position] = GraphTensor(
                    argument.value.form, call=call
                )

    def _forms(self, frame: _Frame, annotation: relax.Annotation) -> list[TensorForm]:
        forms = []
        for each in (
            annotation.fields if isinstance(annotation, relax.TupleAnnotation) else [annotation]
        ):
            if not isinstance(each, relax.TensorAnnotation):
                raise OutOfReach("a result that is no tensor")
            if each.dtype is None or each.shape is None:
                forms.append(open_form(each))
            else:
                shape = self._shape(self._evaluate(frame, each.shape))
                forms.append(TensorForm(value_type(each.dtype), shape))
        return forms

    def _shape(self, value: _Value) -> tuple[Affine, ...]:
        if not isinstance(value, tuple) or not all(isinstance(each, Affine) for each in value):
            raise OutOfReach("a shape that depends on the data")
        return tuple(each for each in value if isinstance(each, Affine))

    def _new(self, form: TensorForm) -> _Variable:
        if form.is_open:
            raise OutOfReach("a result of unknown shape")
        if not all(self._sizes.is_subset(extent.value.nonneg_set()) for extent in form.shape):
            raise OutOfReach("a shape that may be negative")
        return _Variable(GraphTensor(form), is_writable=True)

    def _place(self, storage: _Storage, form: TensorForm) -> _Variable:
        overruns = self._sizes.intersect(self._bytes(form).value.gt_set(storage.size.value))
        self._graph.overruns = self._graph.overruns.union(overruns)
        variable = self._new(form)
        variable.storage, variable.value.is_stale = storage, bool(storage.tenants)
        storage.tenants.append(variable)
        return variable

    def _bytes(self, form: TensorForm) -> Affine:
        if form.type.dtype is None or form.type.lanes > 1:
            raise OutOfReach(f"a tensor of {form.type}")
        count = integer(WHOLE, form.type.dtype.itemsize, 0)
        for extent in form.shape:
            count = whole("mul", count, extent, self._sizes)
        return count


def _refuse_effects(kernel: tir.PrimFunc) -> None:
    """A call may be dropped or repeated only if it does nothing but write its tensors."""
    for stmt in walk.statements(kernel.body):
        has_effect = isinstance(stmt, tir.Assert | tir.While | tir.Jump)
        for expr in walk.subexpressions(*walk.own_expressions(stmt)):
            has_effect |= isinstance(expr, tir.FunctionCall | tir.Unknown)
            has_effect |= isinstance(expr, tir.Intrinsic) and expr.name not in _WITHOUT_EFFECT
        if has_effect:
            raise OutOfReach(f"the kernel {kernel.name}, which may do more than compute")
