"""Lists the values that a Relax function computes, and makes it show them as it runs."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

import tvm_ffi

from goldtest.numeric.dtypes import Array
from goldtest.tvmapi import registry
from goldtest.tvmapi.host import relax, tvm
from goldtest.tvmapi.ir import modules, nodes
from goldtest.tvmapi.printing import constants
from goldtest.tvmapi.types import Expr, Module, Node, Var

_SHOW = "goldtest.show_value"
_ALLOCATIONS = ("alloc_tensor", "alloc_storage")

# The numbers of the values that a variable holds, nested as its tuples are.
_Numbers: TypeAlias = "int | tuple[_Numbers, ...]"


@dataclass(frozen=True)
class FlowValue:
    """A parameter, or one result of a binding. `operands` are the numbers of earlier values.

    `expression` is None for a parameter. `kernel` names the PrimFunc that it calls, if any.
    """

    name: str
    expression: Expr | None = None
    operands: tuple[int, ...] = ()
    kernel: str = ""


class Dataflow:
    """The values of one Relax function, with its private callees inlined.

    `results` are the numbers of those that it returns.
    """

    def __init__(self, module: Module, func: str) -> None:
        self._module = _flattened(module, func)
        self._func = func
        self._function = self._module[func]
        self._builder = relax.BlockBuilder()
        self._numbers: dict[int, _Numbers] = {}
        self._unwritten: set[int] = set()
        # The function's bindings, and between them each tensor to show with its number.
        self._program: list[Node | tuple[int, Var]] = []
        self.values: list[FlowValue] = []
        for parameter in self._function.params:
            self._define(parameter, FlowValue(nodes.name(parameter)))
        for block in self._function.body.blocks:
            for binding in block.bindings:
                self._program.append(binding)
                self._read_binding(binding)
        self.results = self._operands(self._function.body.body)

    def _read_binding(self, binding: Node) -> None:
        variable, value = binding.var, binding.value
        held = self._held(value)
        if held is not None:
            self._numbers[variable.__chandle__()] = held
        elif isinstance(value, relax.Call) and _callee_name(value).endswith(_ALLOCATIONS):
            self._unwritten.add(variable.__chandle__())
        elif isinstance(value, relax.Call):
            made = FlowValue(
                nodes.name(variable), value, self._operands(value.args), self._kernel(value)
            )
            # Once call_tir is lowered, a kernel writes into tensors that were allocated for it.
            outputs = [a for a in value.args if a.__chandle__() in self._unwritten]
            for output in outputs:
                self._unwritten.discard(output.__chandle__())
                self._define(output, _renamed(made, nodes.name(output)))
            self._define(variable, made)
        else:
            self._define(variable, FlowValue(nodes.name(variable), value, self._operands(value)))

    def _held(self, expression: Expr) -> _Numbers | None:
        """The values that an expression only passes on; None if it computes something."""
        if isinstance(expression, relax.Tuple):
            fields = [self._held(field) for field in expression.fields]
            return tuple(() if field is None else field for field in fields)
        if isinstance(expression, relax.TupleGetItem):
            whole = self._held(expression.tuple_value)
            return whole[expression.index] if isinstance(whole, tuple) and whole else None
        return self._numbers.get(expression.__chandle__())

    def _operands(self, root: Node) -> tuple[int, ...]:
        if isinstance(root, relax.Tuple):
            root = root.fields
        if isinstance(root, tvm_ffi.Array):
            return tuple(number for item in root for number in self._operands(item))
        variables = nodes.find(root, relax.Var)
        return tuple(n for v in variables for n in _flat(self._numbers.get(v.__chandle__(), ())))

    def _define(self, variable: Var, value: FlowValue) -> _Numbers:
        numbers: _Numbers
        if isinstance(variable.ty, tvm.ir.TupleType):
            fields = []
            for index in range(len(variable.ty.fields)):
                field = _bound(
                    "field", self._builder.normalize(relax.TupleGetItem(variable, index))
                )
                self._program.append(field)
                fields.append(self._define(field.var, _renamed(value, f"{value.name}[{index}]")))
            numbers = tuple(fields)
        else:
            numbers = len(self.values)
            self.values.append(value)
            if isinstance(variable.ty, relax.TensorType):
                self._program.append((numbers, variable))
        self._numbers[variable.__chandle__()] = numbers
        return numbers

    def _kernel(self, call: Expr) -> str:
        for callee in (call.op, *list(call.args)[:1]):
            if isinstance(callee, tvm.ir.GlobalVar):
                if modules.is_prim_func(self._module[callee]):
                    return str(callee.name_hint)
        return ""

    def showing(self, by_calls: bool) -> Module:
        """The module that shows each tensor once it is computed.

        It does so `by_calls` that `listening` hears, or else by bindings that `shown_number` knows.
        """
        bindings = []
        for item in self._program:
            if not isinstance(item, tuple):
                bindings.append(item)
            elif by_calls:
                arguments = [relax.ShapeExpr([item[0]]), item[1]]
                call = relax.Call(relax.ExternFunc(_SHOW), arguments, None, [tvm.ir.TupleType([])])
                bindings.append(_bound("shown", self._builder.normalize(call)))
            else:
                bindings.append(_bound(f"{_SHOW}.{item[0]}", item[1]))
        old = self._function
        body = relax.SeqExpr([relax.BindingBlock(bindings)], old.body.body)
        function = relax.Function(old.params, body, old.ret_ty, False, old.attrs)
        shown = self._module.clone()
        shown[shown.get_global_var(self._func)] = function
        return relax.transform.Normalize()(shown)

    def operator(self, number: int) -> str:
        """What a value's binding calls, such as `relax.add`; empty if it is no call."""
        expression = self.values[number].expression
        return _callee_name(expression) if isinstance(expression, relax.Call) else ""

    def constants(self, number: int) -> list[str]:
        """The shapes of the tensor constants that a value's binding reads."""
        found = nodes.find(self.values[number].expression, constants.CONSTANT)
        tensors = [t for t in map(constants.tensor_of, found) if t is not None]
        return [str(tuple(tensor.shape)) for tensor in tensors]

    def recipe(self, number: int) -> int:
        """A hash of what a value's binding does to its operands."""
        called = [self._module[name] for name in self._called([number])]
        return int(tvm_ffi.structural_hash([self.values[number].expression, *called], True))

    def _called(self, numbers: Sequence[int]) -> list[str]:
        """The names of the module's functions that these values' bindings mention."""
        expressions = [self.values[number].expression for number in numbers]
        return list(dict.fromkeys(map(nodes.name, nodes.find(expressions, tvm.ir.GlobalVar))))

    def binding_text(self, numbers: Sequence[int]) -> str:
        """The bindings of these values, as TVMScript."""
        lines = []
        for value in (self.values[number] for number in numbers):
            if value.expression is not None:
                printed = modules.print_module(value.expression).strip().split("\n")
                code = [line for line in printed if line and not line.startswith("#")]
                if isinstance(value.expression, relax.Call):
                    code = [f"{value.name.partition('[')[0]} = {code[-1].strip()}"]
                lines.append("\n".join(code))
        return "\n".join(dict.fromkeys(lines))

    def kernel_text(self, numbers: Sequence[int]) -> str:
        """The functions that compute these values, as TVMScript."""
        texts = []
        for name in self._called(numbers):
            printed = modules.print_module(tvm.IRModule({name: self._module[name]}))
            texts.append(textwrap.dedent(printed.partition("class Module:\n")[2]).rstrip())
        return "\n".join(texts)


def _flattened(module: Module, func: str) -> Module:
    """The module with the function's private callees inlined, and with no dataflow blocks."""
    public = module.clone()
    symbol = modules.global_symbol(module[func]) or func
    public[public.get_global_var(func)] = module[func].with_attr("global_symbol", symbol)
    return relax.transform.ToNonDataflow()(relax.transform.InlinePrivateFunctions()(public))


def _bound(name: str, value: Expr) -> Node:
    return relax.VarBinding(relax.Var(name, value.ty), value)


def _renamed(value: FlowValue, name: str) -> FlowValue:
    return FlowValue(name, value.expression, value.operands, value.kernel)


def _flat(numbers: _Numbers) -> list[int]:
    return [numbers] if isinstance(numbers, int) else [n for item in numbers for n in _flat(item)]


def _callee_name(call: Expr) -> str:
    if isinstance(call.op, relax.ExternFunc):
        return str(call.op.global_symbol)
    return nodes.name(call.op)


def shown_number(binding_name: str) -> int | None:
    """The number of the value that a binding of this name shows, if it is such a binding."""
    head, _, number = binding_name.rpartition(".")
    return int(number) if head == _SHOW else None


@contextmanager
def listening(hear: Callable[[int, Array], None]) -> Iterator[None]:
    """Passes on each tensor that a build shows, if it is loaded and run within the block."""
    with registry.registered(_SHOW, lambda number, tensor: hear(number[0], tensor.numpy())):
        yield
