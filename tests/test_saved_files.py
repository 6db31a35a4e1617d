"""A file gives the same verdicts, and updates as well, however it was saved."""

import shutil
import subprocess
import sys

import pytest

CLEAN = """\
# RUN: tirx.RemoveNoOp \\
#      | tirx.UnrollLoop

@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), 'int32')):
    for i in range(4):
        T.evaluate(0)
    # CHECK: A[0] = 1
    A[0] = 1

# CASE: good
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), 'int32')):
    A[0] = 1

# CASE: nested
# PARAM: n in [4]
def before():
    size = n
    @T.prim_func(s_tir=True)
    def main(A: T.Buffer((size,), 'int32')):
        A[0] = 1
    return main

# CASE: stale
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), 'int32')):
    A[0] = 2

# CASE: forbidden
# CHECK-NOT: {{.}}
# CHECK-EMPTY:
# CHECK: nowhere
"""
VERDICTS = ["PASS", "PASS", "FAIL", "FAIL"]
LICENCE = '# Licensed to the Apache Software Foundation (ASF) under one\n# or more agreements. See the NOTICE file\n# "AS IS" BASIS, WITHOUT WARRANTIES\n# SPDX-License-Identifier: Apache-2.0\n'
FORMS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "tabs": CLEAN.replace("    ", "\t").replace(": ", ":\t"),
    "trailing_spaces": CLEAN.replace("\n", "  \n"),
    "no_final_newline": CLEAN.rstrip(),
    "no_space": CLEAN.replace("# ", "#"),
    "coding": "#!/usr/bin/env python\n# -*- coding: utf-8 -*-\n" + CLEAN,
    "licence": LICENCE + CLEAN,
    "future": '"""A docstring."""\nfrom __future__ import annotations\n' + CLEAN,
    "main_guard": CLEAN
    + '\nif __name__ == "__main__":\n    raise SystemExit(tvm.testing.main())\n',
    "odd_breaks": CLEAN.replace("\n\n", "\n\f\n# a\u2028b\x0bc\n"),
    "names": CLEAN.replace("size", "größe").replace("CASE: good", "CASE: 良い"),
    "a b [1]/ü x": CLEAN,
}


@pytest.fixture(scope="module")
def suite(run_module):
    run_module.write({f"suite/{name}.py": text.encode() for name, text in FORMS.items()})
    formatted = shutil.copy(
        run_module.folder / "suite/clean.py", run_module.folder / "suite/ruff.py"
    )
    if subprocess.run([sys.executable, "-m", "ruff", "format", "--no-cache", formatted]).returncode:
        formatted.unlink()
    return run_module


def verdicts(outcome):
    found = {}
    for test in outcome.tests:
        found.setdefault(test["file"], []).append(test["status"])
    assert len(found) >= len(FORMS)
    return found


def test_each_form_gives_the_same_verdicts_and_updates(suite):
    c_locale = {"LC_ALL": "C"}
    before = verdicts(suite.again("suite", env=c_locale))
    assert before == dict.fromkeys(before, VERDICTS)
    suite.again("suite", "--update-goldens", env=c_locale)
    after = verdicts(suite.again("suite"))
    assert after == {name: ["PASS", "PASS", "PASS", "FAIL"] for name in after}


def test_any_change_to_a_golden_is_noticed(run):
    body = 'B[i] = T.Cast("float32", A[i] * 3 + 1) / T.float32(2.5) - T.max(B[i], T.float32(0.0))'
    kernel = '@T.prim_func(s_tir=True)\ndef NAME(A: T.Buffer((8,), "int32"), B: T.Buffer((8,), "float32")):\n'
    kernel += f"    for i in range(8):\n        {body}\n"
    model = '@R.function\ndef NAME(x: R.Tensor((2, 2), "float32")):\n'
    model += '    y = R.add(x, R.const([1.5, 2.0], "float32"))\n    z = R.sum(y, axis=[1], keepdims=True)\n    return z\n'
    swaps = [
        ("3 ", "4 "),
        ("1", "0"),
        ("2.5", "2.5000002"),
        ("0.0", "-0.0"),
        ("8", "9"),
        ("2.0", "2.0000002"),
    ]
    swaps += [
        ("*", "+"),
        ("+", "-"),
        ("/", "*"),
        (" - ", " + "),
        ("max", "min"),
        ("add", "multiply"),
    ]
    swaps += [("int32", "int64"), ('"float32"', '"float16"'), ("True", "False"), ("sum", "mean")]
    files = {}
    for name, text in (("tir", kernel), ("relax", model)):
        golden = text.replace("NAME", "expected")
        changed = [
            golden[:at] + new + golden[at + len(old) :]
            for old, new in swaps
            for at in range(len(golden))
            if golden.startswith(old, at)
        ]
        cases = [f"# CASE: c{index}\n{source}" for index, source in enumerate(changed)]
        head = "# RUN: tirx.UnrollLoop\n" + text.replace("NAME", "before")
        files[f"{name}.py"] = head + f"# CASE: same\n{golden}" + "".join(cases)
    run.write(files)
    tests = run.again(".").tests
    assert len(tests) == 26
    assert [test["case"] for test in tests if test["status"] == "PASS"] == ["same", "same"]
