"""The nodes of TIR. They are compared and hashed by identity."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

from goldtest.semantics.model.layouts import Layout
from goldtest.semantics.model.module import BaseFunction
from goldtest.semantics.model.types import ValueType


@dataclass(frozen=True, eq=False, slots=True)
class Expr:
    type: ValueType


@dataclass(frozen=True, eq=False, slots=True)
class Unknown(Expr):
    """A construct that has no model. A run that reaches it is unsupported."""

    name: str


@dataclass(frozen=True, eq=False, slots=True)
class Var(Expr):
    name: str


@dataclass(frozen=True, eq=False, slots=True)
class Buffer(Expr):
    """An array. `type` is that of its elements; as an expression it is its data pointer.

    `strides` is empty if it is compact or has a `layout`. `offset_factor` divides `offset`.
    """

    name: str
    shape: tuple[Expr, ...]
    strides: tuple[Expr, ...]
    offset: Expr
    scope: str
    offset_factor: int = 1
    layout: Layout | None = None


@dataclass(frozen=True, eq=False, slots=True)
class Const(Expr):
    value: int | float


@dataclass(frozen=True, eq=False, slots=True)
class Text(Expr):
    value: str


@dataclass(frozen=True, eq=False, slots=True)
class Binary(Expr):
    """`op` is one of add, sub, mul, div, mod (both truncate), floordiv, floormod, min, max,
    eq, ne, lt, le, gt, ge, and, or, bitwise_and, bitwise_or, bitwise_xor, shift_left, shift_right.
    """

    op: str
    a: Expr
    b: Expr


@dataclass(frozen=True, eq=False, slots=True)
class Cast(Expr):
    value: Expr


@dataclass(frozen=True, eq=False, slots=True)
class Select(Expr):
    """If `lazy`, only the chosen side is evaluated, as in `T.if_then_else`."""

    condition: Expr
    then: Expr
    otherwise: Expr
    lazy: bool


@dataclass(frozen=True, eq=False, slots=True)
class Load(Expr):
    buffer: Buffer
    indices: tuple[Expr, ...]
    predicate: Expr | None = None


@dataclass(frozen=True, eq=False, slots=True)
class Ramp(Expr):
    base: Expr
    stride: Expr


@dataclass(frozen=True, eq=False, slots=True)
class Broadcast(Expr):
    value: Expr


@dataclass(frozen=True, eq=False, slots=True)
class Shuffle(Expr):
    vectors: tuple[Expr, ...]
    indices: tuple[int, ...]


@dataclass(frozen=True, eq=False, slots=True)
class Let(Expr):
    var: Var
    value: Expr
    body: Expr


@dataclass(frozen=True, eq=False, slots=True)
class Intrinsic(Expr):
    """A call of one of TVM's operators. `name` has no prefix: `exp`, `not`, `tvm_storage_sync`."""

    name: str
    args: tuple[Expr, ...]


@dataclass(frozen=True, eq=False, slots=True)
class FunctionCall(Expr):
    """A call of the module's function `name`."""

    name: str
    args: tuple[Expr, ...]


@dataclass(frozen=True, eq=False, slots=True)
class Stmt:
    """`number` identifies the statement within its function."""

    number: int


@dataclass(frozen=True, eq=False, slots=True)
class Seq(Stmt):
    body: tuple[Stmt, ...]


@dataclass(frozen=True, eq=False, slots=True)
class Evaluate(Stmt):
    value: Expr


@dataclass(frozen=True, eq=False, slots=True)
class Bind(Stmt):
    var: Var
    value: Expr


@dataclass(frozen=True, eq=False, slots=True)
class Store(Stmt):
    buffer: Buffer
    indices: tuple[Expr, ...]
    value: Expr
    predicate: Expr | None = None


@dataclass(frozen=True, eq=False, slots=True)
class Allocate(Stmt):
    buffer: Buffer
    is_volatile: bool = False


@dataclass(frozen=True, eq=False, slots=True)
class Declare(Stmt):
    """Makes `buffer` a view of the memory that `data` points to."""

    buffer: Buffer
    data: Expr


@dataclass(frozen=True, eq=False, slots=True)
class Assert(Stmt):
    condition: Expr
    message: str


@dataclass(frozen=True, eq=False, slots=True)
class IfElse(Stmt):
    condition: Expr
    then: Stmt
    otherwise: Stmt | None


LoopKind: TypeAlias = Literal["serial", "parallel", "vectorized", "thread", "launch"]


@dataclass(frozen=True, eq=False, slots=True)
class For(Stmt):
    """A loop that ends at `start + extent`.

    A "thread" loop is a `T.thread_binding`, a "launch" a `T.launch_thread`. Both have a `thread`.
    """

    var: Var
    start: Expr
    extent: Expr
    step: Expr | None
    kind: LoopKind
    thread: str
    body: Stmt


@dataclass(frozen=True, eq=False, slots=True)
class While(Stmt):
    condition: Expr
    body: Stmt


@dataclass(frozen=True, eq=False, slots=True)
class Jump(Stmt):
    kind: Literal["break", "continue", "return", "thread_return"]
    value: Expr | None = None


@dataclass(frozen=True, eq=False, slots=True)
class ReduceScope(Stmt):
    """Gives the combiner of each `tvm_thread_allreduce` in `body`."""

    left: tuple[Var, ...]
    right: tuple[Var, ...]
    results: tuple[Expr, ...]
    identities: tuple[Expr, ...]
    body: Stmt


@dataclass(frozen=True, eq=False, slots=True)
class BlockAxis:
    var: Var
    value: Expr
    start: Expr
    extent: Expr
    reduces: bool


@dataclass(frozen=True, eq=False, slots=True)
class MatchBuffer:
    """Makes `buffer` a view of a region of `source`."""

    buffer: Buffer
    source: Buffer
    starts: tuple[Expr, ...]
    extents: tuple[Expr, ...]


@dataclass(frozen=True, eq=False, slots=True)
class SBlock(Stmt):
    name: str
    axes: tuple[BlockAxis, ...]
    predicate: Expr | None
    allocations: tuple[Buffer, ...]
    matches: tuple[MatchBuffer, ...]
    init: Stmt | None
    body: Stmt


@dataclass(frozen=True, eq=False)
class PrimFunc(BaseFunction):
    """`convention` is "packed" after MakePackedAPI, and "kernel" for split device code.

    A kernel is called with one more argument for each name in `launch`. `device_type` is the
    number of the device on which a packed function expects its tensors. `target` is the kind of
    the target, if it has one. It is `hand_threaded` if no build adds barriers to it, as in TIRx.
    If it `gets_barriers`, a build adds some even beside its own, as in TileLang.
    Its dynamic shared memory has at least `dynamic_shared_bytes`, whatever is allocated in it.
    """

    params: tuple[Var | Buffer, ...]
    result: ValueType
    body: Stmt
    convention: Literal["plain", "packed", "kernel"] = "plain"
    warp_size: int = 32
    launch: tuple[str, ...] = ()
    device_type: int = 1
    target: str = ""
    hand_threaded: bool = False
    gets_barriers: bool = False
    dynamic_shared_bytes: int = 0


def cast(value: Expr, kind: ValueType) -> Expr:
    """The value as one of a type, with no node if it has that type."""
    return value if value.type is kind else Cast(kind, value)
