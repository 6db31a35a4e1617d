"""Whether goldtest, with no REF, judges ONNX's own operator tests as their stored results do.

    python benchmarks/onnx_operator_tests.py [--generated] [--every N] [--keep DIR] [NAME...]

Each test is first converted, built and run with TVM alone, and held against its stored results at
its own tolerance. That makes it right or wrong, or TVM refuses it. One that misses that tolerance
but meets goldtest's default one is called close. Then goldtest runs them on the stored inputs, and
never sees the stored results. With --generated, goldtest draws the tensors of floats itself, so a
test that was right may show a fault on other values.
"""

from __future__ import annotations

import argparse
import pickle
import tempfile
import warnings
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import tvm
import tvm_ffi
from onnx.backend.test.loader import load_model_tests
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

import goldtest
from goldtest.frontends.base import writable_name
from goldtest.numeric.dtypes import is_float
from goldtest.numeric.tolerance import Tolerance
from goldtest.process.endings import Limits, Returned
from goldtest.process.isolate import isolated

HEADER = """\
# RUN: from_onnx
# EXEC: llvm
import pathlib
import pickle
import onnx

def load(name):
    return pickle.loads(pathlib.Path(__file__).with_name(f"{name}.pickle").read_bytes())
"""


def plain(value):
    """A stored value, or a result of TVM's, as an array or a list of them."""
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    if isinstance(value, tvm.runtime.Tensor):
        return value.numpy()
    if isinstance(value, list | tvm.ir.Array):
        return [plain(item) for item in value]
    return np.asarray(value, np.int64 if isinstance(value, tvm_ffi.Shape) else None)


def agrees(actual, expected, is_near) -> bool:
    if isinstance(expected, list):
        is_alike = isinstance(actual, list) and len(actual) == len(expected)
        return is_alike and all(map(partial(agrees, is_near=is_near), actual, expected))
    if isinstance(actual, list) or (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return False
    if not is_float(expected.dtype):
        return np.array_equal(actual, expected)
    return is_near(actual, expected)


def meets_default_tolerance(actual, expected) -> bool:
    return not Tolerance(few_steps=True).following(expected, ()).wrong(actual, expected).any()


def meets_own_tolerance(test, actual, expected) -> bool:
    rtol = max(test.rtol, 2**-6) if expected.dtype.name == "bfloat16" else test.rtol
    wide = actual.astype(np.float64), expected.astype(np.float64)
    return np.allclose(*wide, rtol, test.atol, equal_nan=True)


def stored_verdict(test) -> str:
    """How near TVM alone comes to the stored results. Raises what TVM does."""
    inputs, outputs = map(plain, map(list, test.data_sets[0]))
    machine = relax.VirtualMachine(tvm.compile(from_onnx(test.model), "llvm"), tvm.cpu())
    result = plain(machine["main"](*map(tvm.runtime.tensor, inputs)))
    results = [result] if len(outputs) == 1 else result
    if agrees(results, outputs, partial(meets_own_tolerance, test)):
        return "right"
    return "close" if agrees(results, outputs, meets_default_tolerance) else "wrong"


def case_of(test, folder: Path, is_generated: bool) -> str:
    inputs = plain(list(test.data_sets[0][0]))
    (folder / f"{test.name}.pickle").write_bytes(pickle.dumps((test.model, inputs)))
    given = [
        f"{writable_name(declared.name)}=stored_inputs[{position}]"
        for position, declared in enumerate(test.model.graph.input)
        if not (is_generated and is_float(inputs[position].dtype))
    ]
    line = f"# INPUT: {', '.join(given)}\n" if given else ""
    return f"\n# CASE: {test.name}\n{line}before, stored_inputs = load('{test.name}')\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="parts of the tests' names")
    parser.add_argument("--generated", action="store_true")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take each Nth test")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a folder for the golden file")
    flags = parser.parse_args()
    warnings.simplefilter("ignore")
    tests = load_model_tests(kind="node")
    tests = [t for t in tests if not flags.names or any(n in t.name for n in flags.names)]
    tests = tests[:: flags.every]

    truth = {}
    for test in tests:
        ending = isolated(partial(stored_verdict, test), Limits(60))
        if isinstance(ending, Returned):
            truth[test.name] = ending.value
    print(f"onnx {onnx.__version__}: {len(tests)} tests, of which TVM runs {len(truth)}")

    with tempfile.TemporaryDirectory() as temporary:
        folder = flags.keep or Path(temporary)
        folder.mkdir(exist_ok=True)
        cases = [case_of(test, folder, flags.generated) for test in tests if test.name in truth]
        (folder / "operators.py").write_text(HEADER + "".join(cases))
        results = goldtest.run(folder / "operators.py", jobs=1).results
    for result in results:
        if (truth[result.case], result.status.value) != ("right", "PASS"):
            why = result.failures[0].message if result.failures else result.reason
            print(f"{truth[result.case]} {result.status.value} {result.case}: {why[:150]!r}")
    counts = Counter((truth[result.case], result.status.value) for result in results)
    for (verdict, status), count in sorted(counts.items()):
        print(f"{verdict:6} {status:12} {count}")


if __name__ == "__main__":
    main()
