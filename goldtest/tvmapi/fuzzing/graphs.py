"""Builds random Relax functions, one call at a time."""

from __future__ import annotations

import math
from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np

from goldtest.tvmapi.host import relax
from goldtest.tvmapi.ir import modules, nodes
from goldtest.tvmapi.types import Expr, Module

_MOST_ELEMENTS = 300


def _shape_of(value: Expr) -> tuple[int, ...]:
    return tuple(int(length) for length in value.ty.shape.values)


class _GraphBuilder:
    """It is the `Operands` of each call that it adds."""

    def __init__(self, random: Random, write_call: Callable[[Any], str]) -> None:
        self.random = random
        self._write_call = write_call
        self.dtype = random.choice(("float32", "float32", "float32", "int32"))
        rank = random.choice((1, 2, 2, 3, 3, 4, 4))
        self.shape = tuple(random.choice((1, 2, 2, 3, 3, 4)) for _ in range(rank))
        self._values: dict[str, Expr] = {}
        self._parameters: list[Expr] = []
        self._builder = relax.BlockBuilder()
        self.x = self._parameter(self.shape)

    def tensor(self, shape: tuple[int, ...]) -> str:
        fitting = [
            name
            for name, value in self._values.items()
            if _shape_of(value) == shape and str(value.ty.dtype) == self.dtype
        ]
        roll = self.random.random()
        if fitting and roll < 0.4:
            return self.random.choice(fitting)
        if roll > 0.85 and math.prod(shape) <= 16:
            return self._constant(shape, range(-2, 4), self.dtype)
        return self._parameter(shape)

    def indices(self, shape: tuple[int, ...], limit: int) -> str:
        return self._constant(shape, range(limit), "int64")

    def _constant(self, shape: tuple[int, ...], choices: range, dtype: str) -> str:
        values = np.reshape(self.random.choices(choices, k=math.prod(shape)), shape)
        return f'R.const({values.tolist()}, "{dtype}")'

    def _parameter(self, shape: tuple[int, ...]) -> str:
        name = f"p{len(self._parameters)}"
        self._parameters.append(relax.Var(name, relax.TensorType(shape, self.dtype)))
        self._values[name] = self._parameters[-1]
        return name

    def _add_call(self) -> Expr | None:
        """Adds a call that takes the latest value or an earlier one. None if TVM refuses it."""
        random = self.random
        if random.random() < 0.2:
            self.x = random.choice(list(self._values))
        self.shape = _shape_of(self._values[self.x])
        self.dtype = str(self._values[self.x].ty.dtype)
        try:
            text = self._write_call(self)
            call = self._builder.normalize(eval(text, {"R": _OPERATORS}, self._values))
            lengths = _shape_of(call)
        except Exception:
            return None
        if min(lengths, default=1) < 1 or math.prod(lengths) > _MOST_ELEMENTS:
            return None
        self.x = f"v{len(self._values)}"
        self._values[self.x] = self._builder.emit(call)
        return self._values[self.x]

    def module(self) -> Module:
        builder = self._builder
        wanted = self.random.choice((1, 2, 2, 3, 4))
        results: list[Expr] = []
        with builder.function("main"):
            with builder.dataflow():
                while len(results) < wanted:
                    if (result := self._add_call()) is not None:
                        results.append(result)
                kept = [result for result in results[:-1] if self.random.random() < 0.3]
                output = builder.emit_output((*kept, results[-1]) if kept else results[-1])
            builder.emit_func_output(output, self._parameters)
        # A call that was refused has left its operands behind.
        function = relax.analysis.remove_all_unused(builder.get()["main"])
        used = nodes.find(function.body, relax.Var)
        parameters = [p for p in function.params if any(p.same_as(other) for other in used)]
        function = relax.Function(parameters, function.body, function.ret_ty, True, function.attrs)
        return modules.as_module(function)


class _Operators:
    """What `R` means in a call: TVMScript's own operators need its builder."""

    def __getattr__(self, name: str) -> object:
        return relax.const if name == "const" else getattr(relax.op, name)


_OPERATORS = _Operators()


def random_graph(random: Random, write_call: Callable[[Any], str]) -> Module:
    """A module whose `main` has one dataflow block of a few calls, which `write_call` writes."""
    return _GraphBuilder(random, write_call).module()


def operators_in(module: Module) -> list[str]:
    """The Relax operators that a module calls, such as `relax.add`, in the order of first use."""
    functions = [f for _, f in module.functions_items() if modules.is_relax_function(f)]
    calls = [call for function in functions for call in nodes.find(function, relax.Call)]
    names = [str(call.op.name) for call in calls if nodes.kind(call.op) == "Op"]
    return list(dict.fromkeys(name for name in names if name.startswith("relax.")))
