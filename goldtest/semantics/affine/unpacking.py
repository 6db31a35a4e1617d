"""Writes a packed function as the plain one that it is for callers who pass given parameters.

What cannot be worked out stays as it is, and the affine prover then finds it out of reach.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, TypeAlias, TypeVar

from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.interpreter.tir import packed
from goldtest.semantics.interpreter.tir.packed import Field, Structs
from goldtest.semantics.model import tir
from goldtest.semantics.model.types import BOOL, FLOAT64, INT32, INT64, VOID, ValueType

_ZERO = tir.Const(INT32, 0)
_Node = TypeVar("_Node", bound=tir.Stmt | tir.Expr)


@dataclass(eq=False)
class _Workspace:
    """Memory of `size` bytes, got in the statement `scope`. Its first view gives it a `buffer`."""

    size: int
    scope: tir.Stmt | None
    buffer: tir.Buffer | None = None
    is_freed: bool = False


_Value: TypeAlias = tir.Expr | Structs | _Workspace


def unpacked(function: tir.PrimFunc, params: Sequence[tir.Expr]) -> tuple[tir.PrimFunc, bool]:
    """The plain function, and whether a fused multiply-add was split for it. Raises OutOfReach."""
    own = tuple(param for param in params if isinstance(param, tir.Var | tir.Buffer))
    if len(function.params) != 4:
        raise OutOfReach("a packed function that takes other than four parameters")
    count = tir.Const(INT32, len(own))
    given = _arguments(own, function.device_type), count
    unpacker = _Unpacker(dict(zip(function.params[1:3], given, strict=True)))
    body = list(_flat(unpacker.statement(function.body)))
    match body:
        case [*_, tir.Jump(kind="return", value=tir.Const(value=0))]:
            del body[-1]
        case _:
            raise OutOfReach("a packed function that may not end by returning 0")
    plain = replace(function, params=own, result=VOID, convention="plain")
    return replace(plain, body=tir.Seq(function.body.number, tuple(body))), unpacker.has_split


def _arguments(params: Sequence[tir.Var | tir.Buffer], device_type: int) -> Structs:
    """As `packed.pack`, with expressions in place of values."""
    arguments = Structs()
    value: _Value
    for position, param in enumerate(params):
        if isinstance(param, tir.Buffer):
            index, value = packed.TENSOR, _tensor(param, device_type)
        elif param.type.kind in ("int", "float") and param.type.lanes == 1:
            is_float = param.type.kind == "float"
            index, wide = (packed.FLOAT, FLOAT64) if is_float else (packed.INT, INT64)
            value = _cast(wide, param)
        else:
            raise OutOfReach(f"a packed argument of type {param.type}")
        arguments.fields[position, Field.ANY_TYPE] = index
        arguments.fields[position, Field.ANY_VALUE] = value
    return arguments


def _tensor(buffer: tir.Buffer, device_type: int) -> Structs:
    if buffer.strides or buffer.type.lanes > 1 or not _is_constant(buffer.offset, 0):
        raise OutOfReach(f"the layout of {buffer.name}")
    shape = [_cast(INT64, extent) for extent in buffer.shape]
    strides: list[tir.Expr] = [tir.Const(INT64, 1)] if shape else []
    for extent in shape[:0:-1]:
        strides.insert(0, tir.Binary(INT64, "mul", strides[0], extent))
    return packed.tensor_struct(buffer, buffer.type, shape, strides, device_type)


class _Unpacker:
    def __init__(self, known: dict[tir.Expr, _Value]) -> None:
        self.has_split = False
        self._known = known
        self._workspaces: dict[tir.Buffer, _Workspace] = {}
        self._scope: tir.Stmt | None = None

    def statement(self, stmt: tir.Stmt) -> tir.Stmt:
        nothing = tir.Seq(stmt.number, ())
        match stmt:
            case tir.Bind():
                if stmt.var in self._known:
                    raise OutOfReach(f"a second definition of {stmt.var.name}")
                value = self._value(stmt.value)
                if isinstance(value, tir.Const | tir.Buffer) or not isinstance(value, tir.Expr):
                    self._known[stmt.var] = value
                if isinstance(value, tir.Buffer) or not isinstance(value, tir.Expr):
                    return nothing
                return replace(stmt, value=value)
            case tir.Declare():
                return self._declare(stmt)
            case tir.IfElse():
                condition = self._expression(stmt.condition)
                if isinstance(condition, tir.Const):
                    taken = stmt.then if condition.value else stmt.otherwise
                    return self.statement(taken or nothing)
                sides = [side and self._within(stmt, side) for side in (stmt.then, stmt.otherwise)]
                return tir.IfElse(stmt.number, condition, sides[0] or nothing, sides[1])
            case tir.For():
                head = self._rebuilt(replace(stmt, body=nothing))
                return replace(head, body=self._within(stmt, stmt.body))
            case (
                tir.Seq()
                | tir.Store()
                | tir.Allocate()
                | tir.Assert()
                | tir.Evaluate()
                | tir.Jump()
            ):
                return self._rebuilt(stmt)
        raise OutOfReach(f"a {type(stmt).__name__} in a packed function")

    def _within(self, scope: tir.Stmt, body: tir.Stmt) -> tir.Stmt:
        """A body that may run any number of times. What it binds is not known after it."""
        outer = self._scope, dict(self._known)
        self._scope = scope
        rewritten = self.statement(body)
        self._scope, self._known = outer
        return rewritten

    def _declare(self, stmt: tir.Declare) -> tir.Stmt:
        data = self._value(stmt.data)
        before: tuple[tir.Stmt, ...] = ()
        if isinstance(data, _Workspace):
            if data.buffer is None:
                before = (self._allocation(stmt, data),)
            data = data.buffer or stmt.data
        if not isinstance(data, tir.Expr):
            raise OutOfReach(f"the buffer {stmt.buffer.name}, whose data is a structure")
        if isinstance(data, tir.Buffer) and data in self._workspaces:
            self._workspaces[stmt.buffer] = self._workspaces[data]
        return tir.Seq(stmt.number, (*before, replace(stmt, data=data)))

    def _allocation(self, first: tir.Declare, workspace: _Workspace) -> tir.Stmt:
        kind = first.buffer.type.scalar
        if workspace.scope is not self._scope or kind.dtype is None or kind.bits < 8:
            raise OutOfReach(f"the workspace of {first.buffer.name}")
        shape = (tir.Const(INT64, workspace.size // kind.dtype.itemsize),)
        workspace.buffer = tir.Buffer(kind, first.buffer.name, shape, (), _ZERO, "global")
        self._workspaces[workspace.buffer] = workspace
        return tir.Allocate(first.number, workspace.buffer)

    def _expression(self, expr: tir.Expr) -> tir.Expr:
        value = self._value(expr)
        if not isinstance(value, tir.Expr):
            raise OutOfReach("a handle that is passed on")
        return value

    def _value(self, expr: tir.Expr) -> _Value:
        match expr:
            case tir.Var():
                return self._known.get(expr, expr)
            case tir.Buffer():
                if expr in self._workspaces and self._workspaces[expr].is_freed:
                    raise OutOfReach(f"a use of {expr.name} after it is freed")
                return expr
            case tir.Intrinsic():
                return self._call(expr)
            case tir.Select():
                condition = self._expression(expr.condition)
                if isinstance(condition, tir.Const) and (expr.lazy or _reads_one_field(expr)):
                    return self._value(expr.then if condition.value else expr.otherwise)
            case tir.Cast():
                return _cast(expr.type, self._expression(expr.value))
        match rebuilt := self._rebuilt(expr):
            case tir.Binary(op="eq" | "ne", a=tir.Const() as a, b=tir.Const() as b):
                return tir.Const(BOOL, (a.value == b.value) == (rebuilt.op == "eq"))
        return rebuilt

    def _call(self, call: tir.Intrinsic) -> _Value:
        arguments = [self._value(arg) for arg in call.args]
        match call.name, arguments:
            case "tvm_struct_get", [Structs() as structs, tir.Const() as at, tir.Const() as field]:
                return _field(structs, (int(at.value), int(field.value)), call.type)
            case "isnullptr", [Structs() | _Workspace() | tir.Buffer()]:
                return tir.Const(BOOL, 0)
            case "not", [tir.Const(value=value)] if call.type is BOOL:
                return tir.Const(BOOL, not value)
            case "reinterpret", [Structs() | _Workspace() | tir.Buffer() as pointer] if (
                call.type.dtype is None
            ):
                return pointer
            case "TVMBackendAllocWorkspace", [_, _, tir.Const(value=size), _, _]:
                return _Workspace(int(size), self._scope)
            case "TVMBackendFreeWorkspace", [_, _, pointer]:
                freed = (
                    self._workspaces.get(pointer) if isinstance(pointer, tir.Buffer) else pointer
                )
                if isinstance(freed, _Workspace) and not freed.is_freed:
                    if freed.scope is self._scope:
                        freed.is_freed = True
                        return tir.Const(call.type, 0)
            case "fma", [tir.Expr() as a, tir.Expr() as b, tir.Expr() as c]:
                self.has_split = True
                return tir.Binary(call.type, "add", c, tir.Binary(call.type, "mul", a, b))
        operands = tuple(each for each in arguments if isinstance(each, tir.Expr))
        if len(operands) != len(arguments):
            raise OutOfReach(f"{call.name} of a handle")
        return replace(call, args=operands)

    def _rebuilt(self, node: _Node) -> _Node:
        """A node in which each part is rewritten, but for a variable that it defines."""

        def part(value: object) -> Any:
            if isinstance(value, tuple):
                return tuple(map(part, value))
            if isinstance(value, tir.Stmt):
                return self.statement(value)
            return self._expression(value) if isinstance(value, tir.Expr) else value

        if (var := getattr(node, "var", None)) is not None and var in self._known:
            raise OutOfReach(f"a second definition of {var.name}")
        return replace(node, **{f.name: part(getattr(node, f.name)) for f in fields(node)})


def _field(structs: Structs, key: tuple[int, int], kind: ValueType) -> _Value:
    value = structs.fields.get(key)
    if isinstance(value, int) and kind.is_integer and kind.low <= value <= kind.high:
        return tir.Const(kind, value)
    if isinstance(value, Structs | tir.Buffer):
        if kind.dtype is None:
            return value
    elif isinstance(value, tir.Expr) and value.type is kind:
        return value
    raise OutOfReach(f"field {key[1]} of a structure, read as {kind}")


def _reads_one_field(select: tir.Select) -> bool:
    """Whether both sides only read the same field, which has no fault as any type."""
    places = []
    for side in (select.then, select.otherwise):
        match side.value if isinstance(side, tir.Cast) else side:
            case tir.Intrinsic(
                name="tvm_struct_get", args=(structs, tir.Const(value=at), tir.Const(value=field))
            ):
                places.append((structs, at, field))
    return len(places) == 2 and places[0] == places[1]


def _cast(kind: ValueType, value: tir.Expr) -> tir.Expr:
    """A cast, less one that only takes a scalar back from the 64 bits in which it was passed."""
    if isinstance(value, tir.Cast) and value.value.type is kind:
        if value.type is {"int": INT64, "float": FLOAT64}.get(kind.kind):
            return value.value
    return value if value.type is kind else tir.Cast(kind, value)


def _is_constant(expr: tir.Expr, number: int) -> bool:
    return isinstance(expr, tir.Const) and expr.value == number


def _flat(stmt: tir.Stmt) -> Iterator[tir.Stmt]:
    if isinstance(stmt, tir.Seq):
        for inner in stmt.body:
            yield from _flat(inner)
    else:
        yield stmt
