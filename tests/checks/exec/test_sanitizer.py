"""EXEC with the interpreter as its reference and its sanitizer."""

import pytest

from tests.checks.sources import BECOMES, change, graph, kernel, loop

HEADER = "# EXEC: llvm" + BECOMES
COPY = loop("B[i] = A[i]")
OVERRUN = loop("B[i] = T.max(A[i], T.min(A[i], A[i + 1]))")
RACE = loop("B[0] = B[0] + A[i]", kind="T.parallel")
OPAQUE = loop('B[i] = T.call_extern("float32", "cbrtf", A[i])')
NOP = "# RUN: tirx.RemoveNoOp\n"
STRIDED = "for i in T.unroll(0, 8, step=2):\n    B[i] = A[i]"
INTS = {"a": "(8,), 'int32'"}

CASES = {
    "a_step_brings_it_in": (
        change(COPY, OVERRUN),
        "FAIL",
        "out of bounds",
        "A[8]",
        "i=7",
        "becomes(after) is the first step",
        "^^^",
    ),
    "the_input_has_it": (NOP + kernel(RACE), "FAIL", "race", "the input already has this fault"),
    "the_reference_has_it": (change(OVERRUN, COPY), "FAIL", "the fault is in the input"),
    "a_ref_needs_no_input": ("# REF: B=A\n" + change(OVERRUN, COPY), "PASS"),
    "turned_off": (
        "# EXEC: llvm, sanitize=False\n# REF: B=A"
        + kernel(loop("B[i] = A[i]\n    T.evaluate(A[i + 1])")),
        "PASS",
    ),
    "a_written_zero_divisor": (
        "# INPUT: A=0\n# REF: B=0" + kernel(loop("B[i] = 1 // A[i]"), **INTS),
        "FAIL",
        "division by zero",
    ),
    "an_ignored_buffer_may_be_undefined": (
        "# REF: A=1, B=..."
        + kernel(
            'S = T.alloc_buffer((8,), "float32")\n' + loop("A[i] = T.float32(1)\n    B[i] = S[i]")
        ),
        "PASS",
    ),
    "an_older_xfail_still_holds": (
        "# XFAIL: *, match=\"past the end of 'B'\"\n# REF: B=0"
        + kernel(loop("B[i] = T.float32(0)", 9)),
        "XFAIL",
    ),
    "xfail_names_the_finding": ('# XFAIL: *, match="race"\n' + NOP + kernel(RACE), "XFAIL"),
    "xfail_hides_no_finding": (
        '# XFAIL: *, match="other"\n# REF: B=A'
        + kernel(loop("B[i] = T.max(A[i], T.min(A[i], A[i + 1]))")),
        "FAIL",
        "another way",
    ),
    "a_pass_of_the_build": (
        NOP + '# CONFIG: disabled_pass=["CanonicalizeLoop"]' + kernel(STRIDED),
        "FAIL",
        "the steps are right",
        "in TVM's build",
    ),
    "the_code_generator": (
        "# EXEC: c\n# INPUT: A=1\n"
        + NOP
        + kernel(
            loop('B[i] = T.Cast("int32", A[i] - T.uint8(3))'), a="(8,), 'uint8'", b="(8,), 'int32'"
        ),
        "FAIL",
        "only c is wrong",
        "the code generator for c",
    ),
    "both_sides_from_tvm": (NOP + kernel(OPAQUE), "PASS", "both sides came from TVM", "cbrtf"),
    "a_kernel_for_threads_has_a_reference": (
        "# EXEC: interp\n"
        + change(loop("B[i] = A[i]", '8, "threadIdx.x"', "T.thread_binding"), COPY),
        "PASS",
        "!both sides",
    ),
    "interp_against_the_build": ("# EXEC: interp" + kernel(COPY), "PASS", "interpreter"),
    "interp_cannot_run_it": ("# EXEC: interp\n# REF: B=A" + kernel(OPAQUE), "UNSUPPORTED", "cbrtf"),
    "interp_builds_nothing": (
        "# EXEC: interp, via=export\n# REF: B=A" + kernel(COPY),
        "ERROR",
        "builds nothing",
    ),
    "interp_raises": (
        "# EXEC: interp\n# INPUT: A=-1\n# RAISES-EXEC: too small"
        + kernel(loop('assert A[i] > 0, "too small"')),
        "PASS",
    ),
    "interp_finds_a_new_overflow": (
        "# EXEC: interp\n# INPUT: A=2**30\n"
        + change(COPY, loop("B[i] = (A[i] + A[i]) // 2"), **INTS),
        "FAIL",
        "overflow",
    ),
    "sanitize_needs_the_interpreter": (
        "# EXEC: llvm, sanitize=True\n# REF: B=np.cbrt(A)" + kernel(OPAQUE),
        "UNSUPPORTED",
        "cbrtf",
    ),
    "nan_in_the_inputs": (
        NOP + "# INPUT: A=specials()" + kernel(loop("B[i] = A[i] - A[i]")),
        "PASS",
    ),
    "an_exact_tolerance": (
        NOP
        + "# EXEC: llvm, rtol=0, atol=0"
        + graph('x: R.Tensor((999,), "float32")', "R.tanh(R.exp(x))"),
        "PASS",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_verdict(verdict, name):
    verdict(name)


def test_past_the_budget_the_build_is_the_reference(run):
    files = {"goldtest.toml": "interpreter_budget = 10"}
    out = run("# EXEC: llvm, interp\n" + NOP + kernel(COPY), files=files)
    assert out.statuses == {"t[llvm]": "PASS", "t[interp]": "UNSUPPORTED"}
    assert (
        "both sides came from TVM, since interpreting takes more than 10 op"
        in out["t[llvm]"].message
    )


def test_a_snapshot_stores_nothing_undefined_and_no_fault_of_the_build(run):
    source = "# EXEC: llvm\n# REF: snapshot\n# CASE: overflow\n# INPUT: A=2**30"
    source += kernel(loop("B[i] = A[i] * A[i]"), **INTS)
    source += "# CASE: legalized\n" + graph('x: R.Tensor((8,), "float32")', "R.nn.relu(x)")
    source += 'tvm.ir.register_op_attr("relax.nn.relu", "FLegalize", lambda bb, call: bb.call_te(tvm.topi.abs, call.args[0]), level=99)\n'
    out = run(source, "--update-goldens")
    assert out.statuses == {"overflow[llvm]": "ERROR", "legalized[llvm]": "FAIL"}, out.text
    assert "nothing is stored" in out["overflow[llvm]"].message
    assert "LegalizeOps, in TVM's build" in out["legalized[llvm]"].message
    assert not list(run.folder.glob("*.npz"))
