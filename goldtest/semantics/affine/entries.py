"""The arguments with which a function may be called, at all sizes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import islpy as isl

from goldtest.numeric.signature import Signature, TensorType
from goldtest.semantics.affine.calls import TensorForm, form_of, size_of
from goldtest.semantics.affine.graph import Graph, GraphCall, GraphTensor, GraphValue, ShapeTuple
from goldtest.semantics.affine.relax import open_form, read_graph
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.affine.sizes import SizeRequest, all_sizes
from goldtest.semantics.affine.terms import Affine
from goldtest.semantics.implied_barriers import BarrierHistory
from goldtest.semantics.model import BaseFunction, Module, relax, tir
from goldtest.semantics.model.types import value_type


@dataclass(frozen=True)
class EntryCall:
    """`integers` has each size and integer parameter, by name, as a function of `sizes`."""

    arguments: tuple[GraphValue, ...]
    integers: Mapping[str, Affine]
    sizes: isl.Set

    def graph(self, module: Module, name: str, barriers: BarrierHistory) -> Graph:
        """What a function does when it is called so. A PrimFunc's results are its buffers."""
        function, graph = module.functions[name], Graph(module, self.sizes, barriers)
        if isinstance(function, relax.RelaxFunction):
            return read_graph(graph, function, self.arguments)
        if not isinstance(function, tir.PrimFunc):
            raise OutOfReach(f"the function {name}, which has no model")
        call = GraphCall(graph, function, self.arguments)
        for position, argument in enumerate(self.arguments):
            if isinstance(argument, GraphTensor):
                call.results[position] = GraphTensor(argument.form, call=call)
        graph.calls, graph.result = [call], tuple(call.results.values())
        return graph


def entry_of(
    function: BaseFunction, signature: Signature, named: Mapping[str, Sequence[int]]
) -> EntryCall:
    """Any call of a function, in which the sizes that are `named` have one of the given values."""
    request = SizeRequest(named, signature.bounds)
    if isinstance(function, tir.PrimFunc) and function.convention == "plain":
        return _kernel_entry(function, signature, request)
    if isinstance(function, relax.RelaxFunction):
        return _relax_entry(function, signature, request)
    raise OutOfReach(f"the function {function.name}, which is lowered or has no model")


def _kernel_entry(function: tir.PrimFunc, signature: Signature, request: SizeRequest) -> EntryCall:
    labels = dict(zip(function.params, signature.parameters, strict=True))
    names = {p: name for p, name in labels.items() if isinstance(p, tir.Var) and p.type.is_integer}
    for param, kind in zip(function.params, signature.parameters.values(), strict=True):
        if isinstance(param, tir.Buffer) and isinstance(kind, TensorType):
            for expr, extent in zip(param.shape, kind.shape or (), strict=False):
                if isinstance(expr, tir.Var):
                    names.setdefault(expr, extent.names[0])
    shapes = [param.shape for param in function.params if isinstance(param, tir.Buffer)]
    integers, sizes = all_sizes(names, shapes, _allocated_shapes(function), request)

    def argument(param: tir.Var | tir.Buffer, name: str) -> GraphValue:
        if isinstance(param, tir.Buffer):
            return GraphTensor(form_of(param, integers, sizes), name, identity=name)
        return integers.get(param, param.type)

    arguments = tuple(argument(param, name) for param, name in labels.items())
    return EntryCall(arguments, {name: integers[var] for var, name in names.items()}, sizes)


def _allocated_shapes(function: tir.PrimFunc) -> Iterator[tuple[tir.Expr, ...]]:
    """The shapes of the buffers that the function allocates whatever its arguments are."""
    pending = [function.body]
    while pending:
        stmt = pending.pop()
        if isinstance(stmt, tir.Allocate):
            yield stmt.buffer.shape
        elif isinstance(stmt, tir.Seq):
            pending += stmt.body
        elif isinstance(stmt, tir.SBlock) and stmt.predicate is None:
            yield from (buffer.shape for buffer in stmt.allocations)
            pending.append(stmt.body)


def _relax_entry(
    function: relax.RelaxFunction, signature: Signature, request: SizeRequest
) -> EntryCall:
    labels = dict(zip(function.params, signature.parameters, strict=True))
    shapes = [shape for param in function.params for shape in _shapes(param.annotation)]
    names = {e: e.name for shape in shapes for e in shape if isinstance(e, tir.Var)}
    names |= {p.var: name for p, name in labels.items() if isinstance(p.var, tir.Var)}
    if not all(var.type.is_integer for var in names):
        raise OutOfReach("a scalar parameter that is no integer")
    integers, sizes = all_sizes(names, shapes, (), request)

    def value(annotation: relax.Annotation, name: str) -> GraphValue:
        match annotation:
            case relax.TupleAnnotation(fields):
                return tuple(value(each, f"{name}[{index}]") for index, each in enumerate(fields))
            case relax.ShapeAnnotation(shape=relax.ShapeLiteral(extents)):
                return ShapeTuple(size_of(extent, integers, sizes) for extent in extents)
            case relax.TensorAnnotation(dtype=str(dtype), shape=relax.ShapeLiteral(extents)):
                shape = tuple(size_of(extent, integers, sizes) for extent in extents)
                return GraphTensor(TensorForm(value_type(dtype), shape), name, identity=name)
            case relax.TensorAnnotation(shape=None) if not request.named:
                return GraphTensor(open_form(annotation), name, identity=name)
        raise OutOfReach(f"the type of {name}, which is too open")

    arguments = tuple(
        integers[param.var] if isinstance(param.var, tir.Var) else value(param.annotation, name)
        for param, name in labels.items()
    )
    return EntryCall(arguments, {name: integers[var] for var, name in names.items()}, sizes)


def _shapes(annotation: relax.Annotation) -> Iterator[tuple[tir.Expr, ...]]:
    if isinstance(annotation, relax.TupleAnnotation):
        for each in annotation.fields:
            yield from _shapes(each)
    elif isinstance(annotation, relax.TensorAnnotation | relax.ShapeAnnotation):
        if isinstance(annotation.shape, relax.ShapeLiteral):
            yield annotation.shape.sizes
