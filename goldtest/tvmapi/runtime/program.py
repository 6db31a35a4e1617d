"""Calls a function of a loaded module with NumPy values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tvm_ffi

from goldtest.failure import Unsupported
from goldtest.numeric.dtypes import Array
from goldtest.numeric.references import RESULT, Outcome, Tree
from goldtest.numeric.signature import Scalar, Shape, Signature, TensorType, Tuple, Type
from goldtest.tvmapi.host import relax, tvm
from goldtest.tvmapi.runtime.devices import check_after_error
from goldtest.tvmapi.runtime.memory import Guarded, guarded_vm, poison_workspaces
from goldtest.tvmapi.types import Device, RuntimeModule


@dataclass
class _Held:
    """All that one call has on its devices. `arguments` has each tensor with its first value."""

    arguments: dict[str, tuple[Guarded, Array]] = field(default_factory=dict)
    values: list[object] = field(default_factory=list)
    storage: list[Guarded] = field(default_factory=list)
    vm: Any = None
    returned: object = None


class Program:
    """`devices` answer to the module's virtual devices, and `host` is the CPU beside them."""

    def __init__(
        self,
        module: RuntimeModule,
        symbol: str,
        signature: Signature,
        devices: Sequence[Device],
        host: Device,
    ) -> None:
        self._module, self._symbol, self._signature = module, symbol, signature
        self._remote = host != tvm.cpu(0)
        # The VM takes the last device for the host.
        on_cpu = devices[-1].dlpack_device_type() == host.dlpack_device_type()
        self._devices = list(devices) if on_cpu else [*devices, host]
        if not signature.relax:
            self._function = module.get_function(symbol, query_imports=not self._remote)

    def call(self, arguments: Mapping[str, object]) -> Outcome:
        """Raises what TVM raises."""
        held = _Held()
        try:
            for name, kind in self._signature.parameters.items():
                held.values.append(self._place(name, kind, arguments[name], held.arguments))
            self._invoke(held)
        except Exception as error:
            if not self._remote:
                check_after_error(self._devices, (held, error, self._module))
            raise
        return self._outcome(held, arguments)

    def _invoke(self, held: _Held) -> None:
        if not self._remote:
            for index in {device.index for device in self._devices}:
                poison_workspaces(index)
        if not self._signature.relax:
            held.returned = self._function(*held.values)
        elif self._remote:
            # Only tensors cross an RPC connection, so a tuple has to be fetched field by field.
            held.vm = relax.VirtualMachine(self._module, self._devices)
            held.vm.module["set_input"](self._symbol, *held.values)
            held.vm.invoke_stateful(self._symbol)
            held.returned = held.vm.get_outputs(self._symbol)
        else:
            with guarded_vm(self._devices, len(held.arguments)) as held.storage:
                held.vm = relax.VirtualMachine(self._module, self._devices)
                held.returned = held.vm[self._symbol](*held.values)
        for device in self._devices:
            device.sync()

    def _outcome(self, held: _Held, arguments: Mapping[str, object]) -> Outcome:
        results: dict[str, Tree] = {}
        faults = []
        for name, (memory, initial) in held.arguments.items():
            content, breaches = memory.fetch(f"'{name}'", initial.itemsize)
            faults += breaches
            if name in arguments:
                results[name] = content.view(initial.dtype).reshape(initial.shape)
        for memory in held.storage:
            faults += memory.fetch("storage that the VM allocated")[1]
        if self._signature.result is not None:
            results[RESULT] = _fetch(held.returned, self._signature.result)
        return Outcome(results, tuple(dict.fromkeys(faults)))

    def _place(
        self, name: str, kind: Type, value: Any, placed: dict[str, tuple[Guarded, Array]]
    ) -> object:
        """What the compiled function takes for a value. Tensors are added to `placed`."""
        if self._remote and isinstance(kind, Tuple | Shape):
            raise Unsupported(f"TVM's RPC cannot pass '{name}': it is a tuple or a shape", "rpc")
        if isinstance(kind, Tuple):
            fields = enumerate(zip(kind.fields, value, strict=True))
            return tuple(self._place(f"{name}[{i}]", a, b, placed) for i, (a, b) in fields)
        if isinstance(kind, Shape):
            return tvm_ffi.Shape(value)
        if isinstance(kind, Scalar) and kind.dtype == np.uint64 and value >= 2**63:
            return value - 2**64  # TVM passes every integer as an int64.
        if not isinstance(value, np.ndarray):
            return value
        tensor = kind if isinstance(kind, TensorType) else TensorType(None, None)
        device = self._devices[tensor.device]
        if tensor.scope != "global":
            empty = tvm.runtime.empty(value.shape, value.dtype.name, device, tensor.scope)
            return empty.copyfrom(value)
        memory = Guarded(value, device, len(placed))
        placed[name] = memory, value
        if tensor.lanes > 1:
            return memory.view(value.shape[:-1], f"{value.dtype.name}x{tensor.lanes}")
        return memory.view(value.shape, value.dtype.name)


def _fetch(value: object, kind: Type | None) -> Tree:
    """What a function returned, as NumPy values."""
    if isinstance(value, tvm.runtime.Tensor):
        return np.asarray(value.numpy())
    if isinstance(value, tvm_ffi.Shape):
        return np.array(tuple(value), np.int64)
    if isinstance(value, bool | int | float):
        return np.array(value).astype(kind.dtype) if isinstance(kind, Scalar) else np.array(value)
    if value is None or isinstance(value, str):
        return value if value is None else str(value)
    if isinstance(value, tuple | list | tvm_ffi.Array):
        known = kind.fields if isinstance(kind, Tuple) and len(kind.fields) == len(value) else None
        return tuple(_fetch(item, known[i] if known else None) for i, item in enumerate(value))
    raise Unsupported(f"goldtest cannot compare a returned {type(value).__name__}")
