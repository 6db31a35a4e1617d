"""Lowers modules, draws arguments for them and runs them on llvm, for the other benchmarks."""

from __future__ import annotations

import math
import multiprocessing
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tvm

from goldtest.numeric import dtypes, signature
from goldtest.numeric.references import RESULT
from goldtest.semantics.outcome import Finished
from goldtest.tvmapi.runtime import build, signatures
from goldtest.tvmapi.runtime.program import Program
from goldtest.tvmapi.types import Module

CPU = tvm.target.Target("llvm", host="llvm")
GPU = tvm.target.Target({"kind": "cuda", "arch": "sm_80"}, host="llvm")
SECONDS = 20
MOST_ELEMENTS = 1 << 24


def uses_threads(mod: Module) -> bool:
    text = mod.script()
    return "threadIdx." in text or "blockIdx." in text


def lowered(mod: Module) -> Module:
    """What the default build makes of a module, down to split host and device code."""
    target = GPU if uses_threads(mod) else CPU
    with target:
        if any(isinstance(function, tvm.relax.Function) for function in mod.functions.values()):
            passes = tvm.relax.transform
            return tvm.transform.Sequential(
                [
                    *(passes.LegalizeOps(), passes.RewriteDataflowReshape()),
                    *(passes.ToNonDataflow(), passes.RemovePurityChecking()),
                    *(passes.CallTIRRewrite(), passes.StaticPlanBlockMemory()),
                ]
            )(mod)
        pipeline = tvm.tirx.get_tir_pipeline("default")[0]
        return pipeline(tvm.tirx.transform.BindTarget(target)(mod))


def draw(kinds: signature.Signature, seed: int, size: int = 4, scale: int = 1) -> list[Any]:
    """Arguments: floats within `scale`, small integers, and `size` for every symbolic size."""
    random = np.random.default_rng(seed)
    sizes = dict.fromkeys(kinds.sizes, size)

    def value(name: str, kind: signature.Type) -> Any:
        if isinstance(kind, signature.Tuple):
            return tuple(value(name, field) for field in kind.fields)
        if isinstance(kind, signature.Scalar):
            return sizes.get(name) or numbers((), kind.dtype).item()
        if isinstance(kind, signature.Opaque) or kind.shape is None:
            raise LookupError(f"the type of {name} does not say what to pass")
        shape = tuple(extent.at(sizes) for extent in kind.shape)
        if isinstance(kind, signature.Shape):
            return shape
        return numbers(shape, kind.dtype or np.dtype("float32"))

    def numbers(shape: tuple[int, ...], dtype: dtypes.DType) -> dtypes.Array:
        if math.prod(shape) > MOST_ELEMENTS:
            raise ValueError(f"an argument of shape {shape} is too large to draw")
        if dtypes.is_float(dtype):
            return np.asarray(random.uniform(-scale, scale, shape)).astype(dtype)
        low, high = (0, 2) if dtype.kind == "b" else (2 - scale, 3 + scale)
        return np.asarray(random.integers(low, high, shape)).astype(dtype)

    return [value(name, kind) for name, kind in kinds.parameters.items()]


def flatten(value: Any) -> Iterator[dtypes.Array]:
    if isinstance(value, tuple | list):
        for item in value:
            yield from flatten(item)
    elif value is not None and not isinstance(value, str):
        yield np.asarray(value)


def results(outcome: Finished, kinds: signature.Signature) -> list[dtypes.Array]:
    if kinds.relax:
        return list(flatten(outcome.returned))
    tensors = [item for item in outcome.arguments if isinstance(item, np.ndarray)]
    return list(flatten([tensors, outcome.returned if kinds.result else None]))


def run_on_llvm(mod: Module, name: str, calls: list[list[Any]]) -> list[list[dtypes.Array]]:
    """The results of each call, as `results` lists them."""
    kinds = signatures.read(mod, name)
    built = build.compile_module(mod, CPU, name)
    program = Program(build.load(built, False), built.symbol, kinds, [tvm.cpu()], tvm.cpu())
    wanted = [RESULT] if kinds.relax else [*kinds.buffers, RESULT]
    found = []
    for arguments in calls:
        values = program.call(dict(zip(kinds.parameters, arguments, strict=True))).values
        found.append(list(flatten([values.get(key) for key in wanted])))
    return found


def agree(a: list[dtypes.Array], b: list[dtypes.Array]) -> bool:
    """Whether two lists of results are the same but for rounding."""
    if [x.shape for x in a] != [y.shape for y in b]:
        return False
    for x, y in zip(a, b, strict=True):
        if not dtypes.is_float(x.dtype):
            if not np.array_equal(x, y):
                return False
            continue
        tolerance = {1: 0.3, 2: 3e-2}.get(x.dtype.itemsize, 1e-4)
        x, y = x.astype(np.float64), y.astype(np.float64)
        scale = np.abs(x[np.isfinite(x)]).max(initial=0)
        if not np.allclose(x, y, tolerance, tolerance * scale, equal_nan=True):
            return False
    return True


def in_child(function: Callable[[], Any]) -> Any:
    """What `function` returns in a forked process. None if it raises, crashes or hangs."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def run() -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        sender.send(function())

    child = context.Process(target=run)
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(SECONDS) else None
    except EOFError:
        return None
    finally:
        child.kill()
        child.join()
