"""Compares the interpreter's Relax operators with PyTorch and with ONNX's reference evaluator.

    python benchmarks/operators_vs_pytorch.py [--llvm] [FAMILY...]

Needs the packages torch and onnx. Exits 1 if a result differs, or if an operator that the
interpreter defines has no case. --llvm also lists the calls on which TVM's own build differs.
"""

from __future__ import annotations

import argparse
import sys
from functools import partial

import modules
import numpy as np
import torch
import tvm
from operator_cases import FAMILIES, OperatorCase
from tvm import relax

from goldtest.semantics.interpreter import interpret
from goldtest.semantics.interpreter.relax.definitions import OPERATORS, is_defined
from goldtest.semantics.outcome import Finished, InterpreterSettings
from goldtest.tvmapi.ir.to_model import to_model
from goldtest.tvmapi.types import Expr, Module


def module_of(case: OperatorCase) -> tuple[Module, Expr]:
    """A module that makes the case's call, and that call."""
    types = [relax.TensorType(x.shape, x.dtype.name) for x in case.inputs]
    params = [relax.Var(f"x{i}", ty) for i, ty in enumerate(types)]
    call = case.call(*params)
    builder = relax.BlockBuilder()
    with builder.function("main", params):
        builder.emit_func_output(builder.emit(call))
    return builder.get(), call


def arrays(value: object) -> list[np.ndarray]:
    if hasattr(value, "numpy"):
        return [value.numpy()]
    if isinstance(value, np.ndarray | np.generic):
        return [np.asarray(value)]
    return [array for item in value for array in arrays(item)]


def difference(actual: object, expected: list[np.ndarray], same_dtype: bool = True) -> str | None:
    for a, b in zip(arrays(actual), expected, strict=True):
        if a.shape != b.shape or (same_dtype and a.dtype != b.dtype):
            return f"{a.dtype}{list(a.shape)} for {b.dtype}{list(b.shape)}"
        tolerance = 1e-3 if b.dtype == np.float16 else 5e-5
        close = np.isclose(a, b, tolerance, tolerance, equal_nan=True)
        if not close.all():
            return f"{np.count_nonzero(~close)} of {a.size} elements differ"
    return None


def fits_its_type(module: Module, expected: list[np.ndarray]) -> bool:
    """Whether each shape that TVM infers for the result is that of the reference."""
    ty = module["main"].ret_ty
    for field, array in zip(getattr(ty, "fields", [ty]), expected, strict=True):
        if field.shape is not None and tuple(map(int, field.shape)) != array.shape:
            return False
    return True


def interpreted(module: Module, case: OperatorCase, expected: list[np.ndarray]) -> str | None:
    model = to_model(module)
    for wide in (False, True):
        outcome = interpret(model, "main", case.inputs, InterpreterSettings(wide=wide))
        if not isinstance(outcome, Finished) or outcome.notes:
            return str(outcome)
        if problem := difference(outcome.returned, expected, same_dtype=not wide):
            return problem + (" when wide" if wide else "")
    return None


def built(module: Module, case: OperatorCase, expected: list[np.ndarray]) -> str:
    target = tvm.target.Target("llvm")
    try:
        executable = tvm.compile(module, target, relax_pipeline=relax.get_default_pipeline(target))
        machine = relax.VirtualMachine(executable, tvm.cpu())
        return difference(machine["main"](*map(tvm.runtime.tensor, case.inputs)), expected) or ""
    except Exception as error:
        return f"raises {str(error).strip().splitlines()[-1][:100]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("families", nargs="*")
    parser.add_argument("--llvm", action="store_true")
    flags = parser.parse_args()
    covered = set()
    count = wrong = mistyped = 0
    for family in FAMILIES:
        if flags.families and family.__name__ not in flags.families:
            continue
        for case in family():
            module, call = module_of(case)
            expected = arrays(case.reference(*(torch.tensor(x) for x in case.inputs)))
            covered.add(call.op.name.removeprefix("relax."))
            count += 1
            if not fits_its_type(module, expected):
                mistyped += 1
                print(f"TVM infers another shape for {call}, so the interpreter refuses it")
            elif problem := interpreted(module, case, expected):
                wrong += 1
                print(f"INTERPRETER {call}: {problem}")
            if flags.llvm:
                problem = modules.in_child(partial(built, module, case, expected))
                if problem != "":
                    print(f"llvm {call}: {problem or 'crashes or hangs'}", flush=True)
    uncovered = [] if flags.families else sorted(set(OPERATORS) - covered)
    names = [name[6:] for name in tvm.ir.Op.list_op_names() if name.startswith("relax.")]
    undefined = sorted(name for name in names if name not in OPERATORS and not is_defined(name, {}))
    print(f"{count - wrong - mistyped} of {count} calls of {len(covered)} operators agree")
    print("defined, with no case:", ", ".join(uncovered) or "none")
    print("not defined:", ", ".join(undefined))
    return 1 if wrong or uncovered else 0


if __name__ == "__main__":
    sys.exit(main())
