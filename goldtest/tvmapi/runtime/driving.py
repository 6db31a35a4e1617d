"""Lets a Python function call the functions of a loaded module, which keep their state."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import numpy as np
import tvm_ffi

from goldtest.failure import MemoryFault, Unsupported
from goldtest.numeric.dtypes import Array, same_bytes
from goldtest.numeric.references import RESULT, Outcome, Tree
from goldtest.numeric.signature import Shape, Tuple, Type
from goldtest.tvmapi.host import relax, tvm
from goldtest.tvmapi.ir import facts
from goldtest.tvmapi.ir.modules import is_relax_function
from goldtest.tvmapi.runtime import signatures
from goldtest.tvmapi.runtime.devices import check_after_error
from goldtest.tvmapi.runtime.memory import Guarded, guarded_vm, poison_workspaces
from goldtest.tvmapi.types import Device, Module, RuntimeModule

Functions = Mapping[str, Callable[..., object]]
Driver = Callable[[Functions], Tree]


@dataclass(frozen=True)
class _Argument:
    """An array of the driver's, and its copy on the device."""

    label: str
    array: Array
    memory: Guarded
    tensor: object


class DrivenProgram:
    """Runs `driver` on the public functions of `source`, of which `loaded` is the build."""

    def __init__(
        self, loaded: RuntimeModule, source: Module, devices: Sequence[Device], driver: Driver
    ) -> None:
        self._loaded, self._source, self._driver = loaded, source, driver
        host = tvm.cpu(0)
        on_cpu = devices[-1].dlpack_device_type() == host.dlpack_device_type()
        self._devices = list(devices) if on_cpu else [*devices, host]
        self._faults: list[MemoryFault] = []

    def call(self, arguments: Mapping[str, object]) -> Outcome:
        """Runs the driver once, in a new VM. It makes its own arguments. Raises what it raises."""
        self._faults = []
        names = facts.public_names(self._source)
        storage: list[Guarded] = []
        with ExitStack() as stack:
            vm = None
            if any(is_relax_function(self._source[name]) for name in names):
                storage = stack.enter_context(guarded_vm(self._devices, 0))
                vm = relax.VirtualMachine(self._loaded, self._devices)
            returned = self._driver({name: partial(self._invoke, vm, name) for name in names})
        for memory in storage:
            self._faults += memory.fetch("storage that the VM allocated")[1]
        return Outcome({RESULT: returned}, tuple(dict.fromkeys(self._faults)))

    def _invoke(self, vm: RuntimeModule | None, name: str, *arguments: object) -> object:
        """Calls one function. What it writes into an argument shows in the driver's array."""
        symbol = facts.symbol_of(self._source, name) or name
        if vm is not None and is_relax_function(self._source[name]):
            function = vm[symbol]
        else:
            function = self._loaded.get_function(symbol, query_imports=True)
        placed: list[_Argument] = []
        kinds = self._parameter_types(name)
        values = []
        for index, value in enumerate(arguments):
            kind = kinds[index] if index < len(kinds) else None
            values.append(self._place(f"argument {index} of '{name}'", kind, value, placed))
        for index in {device.index for device in self._devices}:
            poison_workspaces(index)
        try:
            returned = function(*values)
            for device in self._devices:
                device.sync()
        except Exception as error:
            check_after_error(self._devices, (placed, error, self._loaded, vm))
            raise
        for argument in placed:
            content, breaches = argument.memory.fetch(argument.label, argument.array.itemsize)
            self._faults += breaches
            after = content.view(argument.array.dtype).reshape(argument.array.shape)
            if not same_bytes(after, argument.array):
                argument.array[...] = after
        return to_python(returned)

    def _parameter_types(self, name: str) -> list[Type]:
        try:
            return list(signatures.read(self._source, name).parameters.values())
        except Unsupported:
            return []

    def _place(
        self, label: str, kind: Type | None, value: object, placed: list[_Argument]
    ) -> object:
        if isinstance(value, tuple | list):
            if isinstance(kind, Shape) or isinstance(value, tvm_ffi.Shape):
                return tvm_ffi.Shape(tuple(map(int, value)))
            fields: Sequence[Type | None] = [None] * len(value)
            if isinstance(kind, Tuple) and len(kind.fields) == len(value):
                fields = kind.fields
            pairs = zip(fields, value, strict=True)
            return tuple(self._place(label, field, item, placed) for field, item in pairs)
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            return value
        for earlier in placed:
            if earlier.array is value:
                return earlier.tensor
        memory = Guarded(value, self._devices[getattr(kind, "device", 0)], len(placed))
        placed.append(_Argument(label, value, memory, memory.view(value.shape, value.dtype.name)))
        return placed[-1].tensor


def to_python(value: object) -> object:
    """Tensors as NumPy copies, and TVM's arrays as tuples. Other objects stay as they are."""
    if isinstance(value, tvm.runtime.Tensor):
        return np.asarray(value.numpy())
    if isinstance(value, tvm_ffi.Shape):
        return value
    if isinstance(value, tuple | list | tvm_ffi.Array):
        return tuple(map(to_python, value))
    return value


def is_shape(value: object) -> bool:
    """Whether a value is a shape that a function has returned."""
    return isinstance(value, tvm_ffi.Shape)
