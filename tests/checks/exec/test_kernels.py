"""INPUT and REF on PrimFuncs, through the real command."""

import pytest

HEADER = """
# EXEC: llvm
@T.prim_func(s_tir=True)
def before(a: T.handle, b: T.handle):
    n = T.int32()
    A = T.match_buffer(a, (n,), "float32")
    B = T.match_buffer(b, (n,), "float32")
    for i in range(n):
        B[i] = A[i] * T.float32(2)
"""


def kernel(directives, statement, dtype="float32", size=8, loop=None, out=None):
    return (
        f"{directives}\n@T.prim_func(s_tir=True)\n"
        f'def before(A: T.Buffer(({size},), "{dtype}"), '
        f'B: T.Buffer(({size},), "{out or dtype}")):\n'
        f"    for i in range({size if loop is None else loop}):\n"
        f"        {statement}\n"
    )


COPY = "B[i] = A[i]"
NOP = "# RUN: tirx.RemoveNoOp"

# Without the sanitizer, which would find these faults before the guard bands do.
GUARDS = "# EXEC: llvm, sanitize=False\n"
CASES = {
    "sizes_are_drawn_twice": (
        """
        # REF: B=note(A, n)
        seen = []
        def note(A, n):
            seen.append(n)
            assert n & (n - 1) and seen.count(n) == 1
            return A * (2 if len(seen) == 1 else 3)
        """,
        "FAIL",
        "differs from REF",
        "n=",
    ),
    "size_from_a_tensor": ("# INPUT: A=[1, 2, 3] => B=[2, 4, 6]", "PASS"),
    "tensor_from_a_size": ("# INPUT: A=np.arange(n) => B=2 * np.arange(n)", "PASS"),
    "tensor_from_a_tensor": ("# INPUT: n=5, B=A => B=2 * B", "PASS"),
    "size_is_a_param": ("# PARAM: n in [4]\n# INPUT: A=1 => B=[2, 2, 2, 2]", "PASS"),
    "input_beats_param": ("# PARAM: n in [4]\n# INPUT: n=n - 1, A=1 => B=[2, 2, 2]", "PASS"),
    "specialized_size": ("# RUN: specialize(n=6)\n# REF: B=A * n / 3", "PASS"),
    "specialized_otherwise": (
        "# RUN: specialize(n=6)\n# INPUT: n=7",
        "ERROR",
        "have bound 'n' to 6",
    ),
    "second_set_is_wrong": (
        "# INPUT: A=[1] => B=[2]\n# INPUT: A=[1, 2] => B=[2, 5]",
        "FAIL",
        "1 of 2 elements",
        "absolute 1, relative 0.2, 2097152 ULP",
        "[1]    4.0     5.0",
        "INPUT on line",
        "n=2, seed 0",
    ),
    "sizes_conflict": ("# INPUT: n=2, A=[1, 2, 3]\n# REF: B=A", "ERROR", "does not fit", "n=2"),
    "negative_size": ("# INPUT: n=-1\n# REF: B=A", "ERROR", "whole number from 0 up"),
    "huge_tensor": ("# INPUT: n=10**9\n# REF: B=A", "ERROR", "over the limit"),
    "bad_generator": ("# INPUT: A=uniform(1, 0)\n# REF: B=A", "ERROR", "low < high"),
    "text_as_input": ('# INPUT: A="abc"\n# REF: B=A', "ERROR", "expected real numbers"),
    "unknown_buffer": ("# REF: b=A", "ERROR", "did you mean 'B'"),
    "reference_without_a_name": ("# REF: A * 2", "ERROR", "returns nothing"),
    "reference_is_none": ("# REF: B=None", "ERROR", "expected real numbers"),
    "reference_raises": ("# REF: B=A.nothing", "ERROR", "AttributeError"),
    "reference_mutates": ("# REF: B=np.multiply(A, 2, out=A)", "PASS"),
    "reference_broadcasts": ("# INPUT: n=3, A=1 => B=[2]", "FAIL", "has the shape (3,)"),
    "reference_unused": ("# INPUT: A=1 => B=2\n# REF: B=A", "ERROR", "nothing uses REF"),
    "all_ignored": ("# REF: A=..., B=...", "ERROR", "ignores every output"),
    "only_output_ignored": ("# REF: B=...", "ERROR", "ignores every output"),
    "unnamed_output": ("# REF: A=A", "FAIL", "'B' must be unchanged"),
    "only_empty": ("# INPUT: n=0\n# REF: B=A", "ERROR", "not one element"),
    "also_empty": ("# INPUT: n=0\n# INPUT: n=1\n# REF: B=A * 2", "PASS"),
    "specials": ("# INPUT: n=40, A=specials()\n# REF: B=A + A", "PASS"),
    "nan_is_no_number": ("# INPUT: A=[np.nan, 1] => B=[0, 2]", "FAIL", "NaN or infinite"),
    "infinity_is_not_close": ("# INPUT: A=[1] => B=[np.inf]", "FAIL", "NaN or infinite"),
    "nan_on_purpose": ("# INPUT: A=np.nan => B=np.nan", "PASS"),
    "generated_nan": (
        kernel("# INPUT: A=uniform(-2, -1)\n# REF: B=np.sqrt(A)", "B[i] = T.sqrt(A[i])"),
        "ERROR",
        "all NaN",
    ),
    "module_gives_nan": (kernel(f"{NOP}\n# INPUT: A=-1", "B[i] = T.sqrt(A[i])"), "ERROR", "NaN"),
    "tolerance_allows": ("# EXEC: llvm, rtol=0.1\n# REF: B=A * 2.1", "PASS"),
    "tolerance_refuses": ("# EXEC: llvm, rtol=0.01\n# REF: B=A * 2.1", "FAIL", "rtol=0.01"),
    "tolerance_nan": ("# EXEC: llvm, atol=np.nan\n# REF: B=A", "ERROR", "finite number"),
    "tolerance_infinite": ("# EXEC: llvm, rtol=np.inf\n# REF: B=A", "ERROR", "finite number"),
    "tolerance_negative": ("# EXEC: llvm, atol=-1\n# REF: B=A", "ERROR", "finite number"),
    "vm_on_a_kernel": ("# EXEC: llvm, vm=compiled\n# REF: B=A", "ERROR", "is a PrimFunc"),
    "sanitize_on_llvm": ("# EXEC: llvm, sanitize=True\n# REF: B=A * 2", "PASS"),
    "unknown_function": ("# EXEC: llvm, func=mian\n# REF: B=A", "ERROR", "did you mean 'main'"),
    "against_its_meaning": ("", "PASS"),
    "itself": (
        kernel("", 'B[i] = T.call_extern("float32", "cbrtf", A[i])'),
        "ERROR",
        "with itself",
        "cbrtf",
    ),
    "itself_under_a_config": ("# CONFIG: tirx.disable_vectorize=True", "PASS"),
    "writes_nothing": (kernel(NOP, "T.evaluate(0)"), "ERROR", "writes nothing"),
    "states_that_it_writes_nothing": (kernel("# REF: B=B", "T.evaluate(0)"), "PASS"),
    "copies_past_both_ends": (
        kernel(GUARDS + "# REF: B=A", COPY, loop=9),
        "FAIL",
        "past the end of 'B'",
    ),
    "adds_past_the_end": (
        kernel(GUARDS + "# REF: B=B + A", "B[i] = B[i] + A[i]", loop=9),
        "FAIL",
        "at element 8 of 8",
    ),
    "writes_before_the_start": (
        kernel(GUARDS + "# REF: B=0", "B[i - 1] = T.float32(0)", loop=9),
        "FAIL",
        "before the start of 'B', at element -1",
    ),
    "input_module_overruns": (
        kernel(GUARDS + NOP, COPY, loop=9),
        "FAIL",
        "in the input module: out-of",
    ),
    "unwritten_bool": (
        "# PARAM: value in [True, False]\n"
        + kernel("# REF: B=value", "B[i] = T.bool(value)", "bool", loop=7),
        "FAIL",
        "[7]",
    ),
    "one_bool_without_reference": (
        "# PARAM: value in [True, False]\n" + kernel(NOP, "B[i] = T.bool(value)", "bool", size=1),
        "PASS",
    ),
    "integers_are_exact": (
        kernel("# EXEC: llvm, atol=5\n# INPUT: A=2**60 => B=2**60 + 1", COPY, "int64"),
        "FAIL",
        "absolute 1,",
    ),
    "literal_does_not_wrap": (
        kernel("# INPUT: A=0 => B=256", COPY, "uint8"),
        "ERROR",
        "256 cannot be represented as uint8",
    ),
    "input_is_cast": (
        kernel("# INPUT: A=-1 => B=255\n# INPUT: A=2.5 => B=2", COPY, "uint8"),
        "PASS",
    ),
    "computed_numbers_wrap": (
        kernel("# REF: B=[a * 100 for a in A.tolist()]", "B[i] = A[i] * T.int8(100)", "int8"),
        "PASS",
    ),
    "uniform_of_one_integer": (
        kernel("# INPUT: A=uniform(0, 1)\n# REF: B=A * 7", COPY, "int32"),
        "ERROR",
        "gives only 0",
    ),
    "mistake_with_no_device": ("# EXEC: metal\n# REF: B=None", "ERROR", "expected real numbers"),
    "one_element_has_both_signs": (
        "# PARAM: sign in [1, -1]\n" + kernel("# REF: B=sign * abs(A)", COPY, size=1),
        "FAIL",
    ),
    "one_flag_has_both_values": (
        "# PARAM: value in [True, False]\n" + kernel("# REF: B=value", COPY, "bool", size=1),
        "FAIL",
    ),
    "scratch_left_by_the_reference": (
        """
        # EXEC: llvm, sanitize=False
        # RUN: shorten
        def filling(count):
            @T.prim_func(s_tir=True)
            def main(A: T.Buffer((4096,), "float32"), B: T.Buffer((4096,), "float32")):
                M = T.alloc_buffer((4096,), "float32")
                for i in range(count):
                    M[i] = A[i] * T.float32(2)
                for i in range(4096):
                    B[i] = M[4095 - i]
            return tvm.IRModule({"main": main})
        before = filling(4096)
        shorten = lambda mod: filling(4000)
        """,
        "FAIL",
        "96 of 4096 elements",
    ),
    "largest_scalar": (
        """
        # INPUT: a=2**64 - 1 => B=2**64 - 1
        @T.prim_func(s_tir=True)
        def before(a: T.uint64, B: T.Buffer((1,), "uint64")):
            B[0] = a
        """,
        "PASS",
    ),
    "array_wraps": (
        kernel("# REF: B=A.astype(int) * 100", "B[i] = A[i] * T.int8(100)", "int8"),
        "PASS",
    ),
    "every_dtype": (
        '# PARAM: d in ["bool", "uint64", "float16", "float64", "bfloat16", "float8_e4m3fn"]\n'
        + kernel(
            "# INPUT: A=ordinary()\n# REF: B=A", 'B[i] = T.Cast("float32", A[i])', out="float32"
        ).replace('"float32"), B', "d), B"),
        "PASS",
    ),
    "bfloat16_is_wrong": (
        kernel("# REF: B=-A", "B[i] = A[i] + A[i]", "bfloat16"),
        "FAIL",
        "bfloat16[8], rtol=0.008",
    ),
    "float8_is_wrong": (kernel("# REF: B=-A", COPY, "float8_e5m2"), "FAIL", "one step allowed"),
    "vector_elements": (kernel("# REF: B=A[::-1]", "B[i] = A[7 - i]", "float32x4"), "PASS"),
    "packed_dtype": (kernel("# REF: B=A", COPY, "int4"), "UNSUPPORTED", "int4"),
    "returns_a_scalar": (
        """
        # INPUT: a=7, b=0.5 => 3.5
        # INPUT: b=normal()
        # REF: a * b
        @T.prim_func(s_tir=True)
        def before(a: T.int32, b: T.float32) -> T.float32:
            return T.Cast("float32", a) * b
        """,
        "PASS",
    ),
    "compound_extent": (
        """
        # INPUT: A=np.arange(7) => B=[0, 2, 4]
        @T.prim_func(s_tir=True)
        def before(b: T.handle, a: T.handle):
            n = T.int32()
            B = T.match_buffer(b, (n,), "float32")
            A = T.match_buffer(a, (2 * n + 1,), "float32")
            for i in range(n):
                B[i] = A[2 * i]
        """,
        "PASS",
    ),
    "specialized_scalar": (
        """
        # RUN: specialize(k=3)
        @T.prim_func(s_tir=True)
        def before(k: T.int32, B: T.Buffer((2,), "int32")):
            for i in range(2):
                B[i] = B[i] * k
        """,
        "PASS",
    ),
    "run_does_not_raise": ("# RAISES-EXEC: anything", "FAIL", "raised nothing"),
    "run_raises_otherwise": (
        kernel("# INPUT: A=-1\n# RAISES-EXEC: too big", 'assert A[i] > 0, "too small"'),
        "FAIL",
        "does not match",
        "too small",
    ),
    "run_raises_unasked": (
        kernel("# INPUT: A=-1\n# REF: B=B", 'assert A[i] > 0, "too small"'),
        "FAIL",
        "running on llvm",
    ),
    "reference_refuses_the_input": (
        kernel(f"{NOP}\n# INPUT: A=-1", 'assert A[i] > 0, "too small"'),
        "ERROR",
        "there is no reference",
    ),
    "raises_with_results": ("# INPUT: A=1 => B=2\n# RAISES-EXEC: x", "ERROR", "nothing uses"),
    "build_does_not_raise": ("# RAISES-BUILD: anything", "FAIL", "raised nothing"),
}


@pytest.mark.parametrize("name", CASES)
def test_verdict(verdict, name):
    verdict(name)


def test_seed_changes_the_draw_and_order_does_not(run):
    source = HEADER + "# CASE: a\n# REF: B=A\n# CASE: b\n# REF: B=A\n"

    def shown(row):
        return row.message.partition("largest error")[2].partition("inputs:")[0]

    both = run(source, "-j1")
    other = run.again("t.py::b", "--seed", "5")
    assert shown(both["a[llvm]"]) == shown(both["b[llvm]"]) != shown(other["b[llvm]"])
    assert "--seed 5" in other["b[llvm]"].message
