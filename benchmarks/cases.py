"""Small before/expected cases, written as golden files, as pytest modules and as lit tests."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

IMPORTS = """\
import numpy as np
import tvm
import tvm.testing
from tvm import relax, s_tir, tirx
from tvm.script import ir as I
from tvm.script import relax as R
from tvm.script import tirx as T
"""


@dataclass(frozen=True)
class Case:
    """`before` and `expected` are the bodies of two modules. `pattern` is for FileCheck."""

    step: str
    before: str
    expected: str
    pattern: str


def _kernel(n: int, body: str) -> str:
    buffer = f'T.Buffer(({n},), "float32")'
    head = f"@T.prim_func(s_tir=True)\ndef main(A: {buffer}, B: {buffer}):\n"
    return head + textwrap.indent(textwrap.dedent(body).strip(), "    ") + "\n"


def _graph(n: int, *bindings: str) -> str:
    tensor = f'R.Tensor(({n}, 8), "float32")'
    body = "".join(f"        {binding}\n" for binding in (*bindings, "R.output(out)"))
    head = f"@R.function\ndef main(x: {tensor}, y: {tensor}):\n    with R.dataflow():\n"
    return f"{head}{body}    return out\n"


def case(index: int) -> Case:
    """No two have the same text. Three of every five are TIR, and two are Relax."""
    n = 4 * (index + 2)
    kind = index % 5
    if kind == 0:
        loops = f"for i in range({n // 4}):\n"
        before = f"{loops}    for j in T.vectorized(4):\n        B[i * 4 + j] = A[i * 4 + j] * 3.0"
        after = f"{loops}    B[T.Ramp(i * 4, 1, 4)] = A[T.Ramp(i * 4, 1, 4)] * T.Broadcast(3.0, 4)"
        return Case("tirx.VectorizeLoop", _kernel(n, before), _kernel(n, after), "T.Broadcast")
    if kind == 1:
        before = f"""
            for i in range({n}):
                if i < {n + 1}:
                    B[i] = A[(i * 2) // 2] + T.float32(1)
                else:
                    B[i] = T.float32(0)
        """
        after = f"for i in range({n}):\n    B[i] = A[i] + T.float32(1)"
        return Case("tirx.StmtSimplify", _kernel(n, before), _kernel(n, after), "B[i] = A[i] +")
    if kind == 2:
        before = f"""
            for i in range({n}):
                with T.sblock("scale"):
                    v = T.axis.spatial({n}, i)
                    B[v] = A[v] * T.float32(2)
        """
        after = f"""
            for i in range({n}):
                with T.sblock("scale"):
                    T.reads(A[i])
                    T.writes(B[i])
                    B[i] = A[i] * T.float32(2)
        """
        step = "s_tir.ConvertBlocksToOpaque"
        return Case(step, _kernel(n, before), _kernel(n, after), "T.reads(A[i])")
    live = ("a = R.add(x, y)", "out = R.multiply(a, a)")
    if kind == 3:
        before = _graph(n, live[0], "dead = R.exp(a)", "gone = R.add(dead, x)", live[1])
        return Case("relax.DeadCodeElimination", before, _graph(n, *live), "R.multiply(a, a)")
    before = _graph(n, live[0], "b = a", "c = b", "out = R.multiply(b, c)")
    return Case("relax.CanonicalizeBindings", before, _graph(n, *live), "R.multiply(a, a)")


def module(name: str, body: str) -> str:
    return f"@I.ir_module\nclass {name}:\n{textwrap.indent(body, '    ')}"


def python_name(step: str) -> str:
    return step.replace(".", ".transform.")


def _write(folder: Path, name: str, head: str, texts: Sequence[str], files: int) -> Path:
    folder.mkdir(parents=True)
    size = -(-len(texts) // files)
    for start in range(0, len(texts), size):
        text = head + "\n".join(texts[start : start + size])
        (folder / name.format(start // size)).write_text(text, encoding="utf-8")
    return folder


def write_goldens(folder: Path, count: int, files: int, with_goldens: bool = True) -> Path:
    texts = []
    for index in range(count):
        one = case(index)
        golden = f"\n# EXPECT:\n{module('Expected', one.expected)}" * with_goldens
        texts.append(f"# CASE: c{index}\n# RUN: {one.step}\n{module('Before', one.before)}{golden}")
    _write(folder, "g{}.py", "", texts, files)
    (folder / "goldtest.toml").touch()
    return folder


def write_pytest(folder: Path, count: int, files: int) -> Path:
    texts = []
    for index in range(count):
        one = case(index)
        body = f"{module('Before', one.before)}\n{module('Expected', one.expected)}\n"
        body += f"after = {python_name(one.step)}()(Before)\n"
        body += "tvm.ir.assert_structural_equal(after, Expected)\n"
        texts.append(f"\ndef test_c{index}():\n{textwrap.indent(body, '    ')}")
    return _write(folder, "test_p{}.py", IMPORTS, texts, files)


def write_lit(folder: Path, count: int, python: str, filecheck: str) -> Path:
    texts = [
        f"# RUN: {python} %s | {filecheck} %s\n{IMPORTS}\n{module('Before', one.before)}\n"
        f"# CHECK: {one.pattern}\nprint({python_name(one.step)}()(Before).script())\n"
        for one in map(case, range(count))
    ]
    _write(folder, "l{}.py", "", texts, count)
    config = "import lit.formats\nconfig.name = 'bench'\nconfig.suffixes = ['.py']\n"
    (folder / "lit.cfg").write_text(config + "config.test_format = lit.formats.ShTest()\n")
    return folder


def write_numeric(goldens: Path, tests: Path, count: int, files: int) -> None:
    """A vectorized kernel against NumPy, as a golden and as the usual build-run-compare test."""
    as_goldens, as_tests = [], []
    for index in range(count):
        before, n = module("Before", case(index * 5).before), 4 * (index * 5 + 2)
        directives = "# RUN: tirx.VectorizeLoop\n# EXEC: llvm\n# REF: B=A * 3\n"
        as_goldens.append(f"# CASE: c{index}\n{directives}{before}")
        body = f"""{before}
built = tvm.compile(tirx.transform.VectorizeLoop()(Before), target="llvm")
a = np.random.uniform(size={n}).astype("float32")
b = tvm.runtime.tensor(np.zeros({n}, "float32"))
built(tvm.runtime.tensor(a), b)
tvm.testing.assert_allclose(b.numpy(), a * 3, rtol=1e-5)
"""
        as_tests.append(f"\ndef test_c{index}():\n{textwrap.indent(body, '    ')}")
    _write(goldens, "g{}.py", "", as_goldens, files)
    _write(tests, "test_p{}.py", IMPORTS, as_tests, files)


def write_large(folder: Path, lines: int, stale: bool) -> Path:
    """One case whose module has this many lines. A stale golden differs in one of them."""
    stores = [f"B[{i}] = A[{i}] * T.float32({i})" for i in range(lines)]
    before = _kernel(lines, "\n".join(["T.evaluate(0)", *stores]))
    stores[lines // 2] += " + T.float32(1)" * stale
    text = f"# RUN: tirx.RemoveNoOp\n{module('Before', before)}\n# EXPECT:\n"
    return _write(
        folder, "g{}.py", "", [text + module("Expected", _kernel(lines, "\n".join(stores)))], 1
    )


def write_wrong_graph(folder: Path, bindings: int) -> Path:
    """One case whose step turns a binding near the end of a chain into something else."""
    chain = ["v0 = R.add(x, y)"]
    for number in range(1, bindings):
        operator = "minimum" if number == bindings * 4 // 5 else ("add", "subtract")[number % 2]
        chain.append(f"v{number} = R.{operator}(v{number - 1}, {'xy'[number % 3 % 2]})")
    before = _graph(8, *chain, f"out = R.negative(v{bindings - 1})")
    head = """# RUN: wrong
# EXEC: llvm
def wrong(module):
    return tvm.ir.load_json(tvm.ir.save_json(module).replace("relax.minimum", "relax.maximum"))
"""
    return _write(folder, "g{}.py", head, [module("Before", before)], 1)
