import numpy as np
import pytest
from tvm import relax

from goldtest.semantics.prover import ProofSettings, Proved, Undecided, prove
from goldtest.tvmapi.ir.to_model import to_model
from goldtest.tvmapi.runtime import signatures


def check(before, after, **settings):
    models = to_model(before), to_model(after)
    return prove(*models, "main", signatures.read(before, "main"), ProofSettings(**settings))


def summary(result):
    if isinstance(result, Undecided):
        return f"undecided: {result.reason}{result.internal}"
    return result.message if isinstance(result, Proved) else f"refuted: {result.message}"


EXACT, REALS = "proved exactly", "proved up to reassociation of finite floats"
SCRATCH = 'S = T.alloc_buffer((1,), "int32")\n'
MASKED = 'T.Select(A[0] * 4 == 1001, T.float32("-inf"), A[1])'
# The dtype of A and O, the two bodies, and how the verdict starts.
PAIRS = {
    "operands change places": ("float32", "O[0] = A[0] * A[1]", "O[0] = A[1] * A[0]", EXACT),
    "a sum in another order": ("float32", "O[0] = A[0] + A[1] + A[2]", "O[0] = A[0] + (A[1] + A[2])", REALS),
    "a mean overflows": ("float16", "O[0] = A[0] * T.float16(0.5) + A[1] * T.float16(0.5)", "O[0] = (A[0] + A[1]) * T.float16(0.5)", "refuted: O[0] is inf"),
    "a product overflows first": ("float32", "O[0] = A[0] * (A[1] / A[2])", "O[0] = A[0] * A[1] / A[2]", "refuted: O[0] is inf"),
    "a product no longer overflows": ("float32", "O[0] = A[0] * A[1] / A[2]", "O[0] = A[0] * (A[1] / A[2])", REALS),
    "a clamp is dropped": ("float32", 'O[0] = T.min(A[0] * A[1], T.max_value("float32"))', "O[0] = A[0] * A[1]", "refuted: O[0] is inf"),
    "a minimum loses its clamp": ("float32", 'O[0] = T.min(T.min(A[0] * A[0], A[1] - A[0]), T.max_value("float32"))', "O[0] = T.min(A[0] * A[0], A[1] - A[0])", "undecided"),
    "an input needs no clamp": ("float32", 'O[0] = T.min(A[0], T.max_value("float32"))', "O[0] = A[0]", REALS),
    "an assertion is spelt otherwise": ("int32", 'assert A[0] < 9, "no"\nO[0] = 1', 'assert not A[0] > 8, "no"\nO[0] = 1', EXACT),
    "an assertion is weaker": ("int32", 'assert A[0] * 3 != A[1] + 1001, "no"\nO[0] = 1', 'assert A[0] * 3 != A[1] + 1001 or A[2] == 12345, "no"\nO[0] = 1', "refuted: the input raises an error"),
    "an assertion comes too late": ("int32", 'assert A[0] != 0, "no"\nO[0] = 6 // A[0]', 'O[0] = 6 // A[0]\nassert A[0] != 0, "no"', "refuted: the input raises an error"),
    "an assumption may go": ("int32", "T.assume(A[0] < 9)\nO[0] = 1", "O[0] = 1", EXACT),
    "a product is multiplied out": ("float32", "O[0] = (A[0] + A[1]) * A[2]", "O[0] = A[0] * A[2] + A[1] * A[2]", REALS),
    "a NaN tells max from its mirror": ("float32", "O[0] = T.max(A[0], A[1])", "O[0] = T.max(A[1], A[0])", REALS),
    "a max is spelt out": ("float32", "O[0] = T.max(A[0], A[1])", "O[0] = T.Select(A[0] < A[1], A[1], A[0])", REALS),
    "cancellation is rounding": ("float32", "O[0] = A[0] + T.float32(1e8) - T.float32(1e8)", "O[0] = A[0]", REALS),
    "a narrower float is neither": ("float32", "O[0] = A[0]", 'O[0] = T.Cast("float32", T.Cast("float16", A[0]))', "undecided"),
    "x / x is not 1": ("float32", "O[0] = 1", "O[0] = A[0] / A[0]", "refuted: O[0] is nan"),
    "a masked value times 0 is not 0": ("float32", "O[0] = T.Select(A[0] * 4 == 1001, T.float32(0), A[1])", f"O[0] = {MASKED} * T.Select(A[0] * 4 == 1001, T.float32(0), T.float32(1))", "refuted: O[0] is nan"),
    "a masked value does not cancel": ("float32", "O[0] = A[2]", f"O[0] = {MASKED} - {MASKED} + A[2]", "refuted: O[0] is nan"),
    "a masked value loses its clamp": ("float32", f'O[0] = T.max({MASKED}, T.min_value("float32"))', f"O[0] = {MASKED}", "refuted: O[0] is -inf"),
    "masked values change places": ("float32", f'O[0] = T.max(T.max(T.float32("-inf"), {MASKED}), A[2])', f"O[0] = T.max(A[2], {MASKED})", REALS),
    "one float is wrong": ("float32", "O[0] = A[0]", "O[0] = T.Select(A[0] * 4 == 1001, T.float32(0), A[0])", "refuted: O[0] is 0.0 in the output, and 250.25"),
    "one integer is wrong": ("int32", "O[0] = A[0]", "O[0] = T.Select(A[0] // 100 == 987 and A[0] % 100 == 65, 0, A[0])", "refuted: O[0] is 0 in the output, and 98765"),
    "int32 does not overflow": ("int32", "O[0] = T.Select(A[0] + 1 > A[0], 1, 0)", "O[0] = 1", EXACT),
    "nor does it under `or`": ("int32", "O[0] = T.Select(A[0] < A[1] + 5 or A[0] < A[1] + 9, 1, 0)", "O[0] = T.Select(A[0] < A[1] + 9, 1, 0)", EXACT),
    "a break is spelt out": ("int32", "for i in range(2):\n    if A[i] < 0:\n        break\n    O[i] = 1", "if A[0] >= 0:\n    O[0] = 1\n    if A[1] >= 0:\n        O[1] = 1", EXACT),
    "a rare break is lost": ("int32", "for i in range(2):\n    if A[1] // 9 == 7777:\n        break\n    O[i] = 7", "O[0] = 7\nO[1] = 7", "refuted: O[0] is 7"),
    "int8 wraps": ("int8", "O[0] = T.Select(A[0] + T.int8(1) > A[0], T.int8(1), T.int8(0))", "O[0] = T.int8(1)", "refuted: O[0] is 1"),
    "the output may not add an overflow": ("int32", "O[0] = A[0]", "O[0] = A[0] * 4 // 4", "refuted: the input is defined, but the output has overflow"),
    "integers in another order": ("int32", "O[0] = A[0] + A[1] + A[2]", "O[0] = A[0] + (A[1] + A[2])", "proved up to reassociation of integers"),
    "division rounds down": ("int32", "O[0] = A[0] // 8", "O[0] = A[0] >> 3", EXACT),
    "truncation does not": ("int32", "O[0] = A[0] // 8", "O[0] = T.truncdiv(A[0], 8)", "refuted"),
    "a divisor loses its guard": ("int32", "O[0] = T.if_then_else(A[1] != 0, A[0] // A[1], 0)", "O[0] = T.Select(A[1] != 0, A[0] // A[1], 0)", "refuted: the input is defined, but the output has division by zero"),
    "an unused division is added": ("int32", "O[0] = 1", SCRATCH + "S[0] = 7 // (A[0] * 3 - 37035)\nO[0] = 1", "refuted: the input is defined, but the output has division by zero"),
    "garbage is divided by zero": ("int32", "O[0] = 1", SCRATCH + "S[0] = S[0] // (A[0] * 3 - 37035)\nO[0] = 1", "refuted: the input is defined, but the output has division by zero"),
    "a gather keeps its index": ("int32", "O[0] = A[A[0]]", "O[0] = A[T.min(A[0], 3)]", EXACT),
    "a gather loses its clamp": ("int32", "O[0] = A[T.max(T.min(A[0], 3), 0)]", "O[0] = A[T.max(A[0], 0)]", "refuted: the input is defined, but the output has out of bounds"),
    "a Select guards a gather": ("int32", "O[0] = T.Select(A[0] == 98765, 0, A[A[0]])", "O[0] = T.if_then_else(A[0] == 98765, 0, A[A[0]])", EXACT),
    "a gather loses its Select": ("int32", "O[0] = T.Select(A[0] // 9 == 7777, 0, A[A[0]])", "O[0] = A[A[0]]", "refuted: the input is defined, but the output has out of bounds"),
    "an unused gather strays": ("int32", "O[0] = 1", SCRATCH + "S[0] = A[T.Select(A[0] // 9 == 7777, 4, 0)]\nO[0] = 1", "refuted: the input is defined, but the output has out of bounds"),
    "scatters change places": ("int32", "O[A[0]] = 1\nO[A[1]] = 2", "O[A[1]] = 2\nO[A[0]] = 1", "refuted"),
    "a scatter is spelt out": ("int32", "O[A[0]] = 1", "for i in range(4):\n    if i == A[0]:\n        O[i] = 1", EXACT),
    "a branch becomes a select": ("int32", "if A[0] > 0:\n    O[0] = A[1]", "O[0] = T.Select(A[0] < 1, O[0], A[1])", EXACT),
    "a rare path leaves memory unwritten": ("int32", "O[0] = 1", SCRATCH + "if (A[0] ^ 5555) != 86415:\n    S[0] = 1\nO[0] = S[0]", "refuted: the input is defined, but the output has uninitialised"),
    "poison does not cancel": ("int32", "O[0] = 0", SCRATCH + "if (A[0] ^ 5555) != 86415:\n    S[0] = 1\nO[0] = T.Sub(S[0], S[0])", "refuted"),
    "a rare path is out of bounds": ("int32", "O[0] = 1", "O[0] = 1\nif (A[0] ^ 5555) == 86415:\n    O[4] = 1", "refuted: the input is defined, but the output has out of bounds"),
    "a rare path races": ("int32", "O[0] = 1", "for i in T.parallel(2):\n    if (A[0] ^ 5555) == 86415:\n        O[0] = i\nO[0] = 1", "undecided: for some inputs, the output may have race"),
    "an assumption is used": ("int32", "T.assume(A[0] * 7 == 86415)\nO[0] = A[0]", "O[0] = 12345", EXACT),
    "an assumption is invented": ("int32", "O[0] = 1", "T.assume((A[0] ^ 5555) != 86415)\nO[0] = 1", "refuted"),
    "the input is never defined": ("int32", "T.assume(A[0] * 2 == 1)\nO[0] = 1", "O[0] = 2", "undecided: no input was found"),
    "the input is always at fault": ("int32", "O[4] = 1", "O[4] = 1", "undecided: no input was found"),
    "an opaque call": ("int32", 'T.call_extern("int32", "mystery", O.data)', "O[0] = O[0]", "undecided: the input has what cannot be interpreted: a call of the external function mystery"),
    "an input is overwritten": ("int32", "O[0] = A[0]", "O[0] = A[0]\nA[3] = 0", "refuted: A[3]"),
}  # fmt: skip


@pytest.mark.parametrize("name", PAIRS)
def test_a_pair(kernel, name):
    dtype, before, after, verdict = PAIRS[name]
    signature = f'A: T.Buffer((4,), "{dtype}"), O: T.Buffer((4,), "{dtype}")'
    assert summary(check(kernel(signature, before), kernel(signature, after))).startswith(verdict)


VECTORS = 'A: T.Buffer((n,), "float32"), O: T.Buffer((n,), "float32")'
COPY = "for i in range(n):\n    O[i] = A[i]"


# The affine prover follows neither a `while` nor a `continue`.
LIMITED = "for i in range(T.min(n, 2048)):\n    O[i] = A[i]\nfor i in range(2):\n    continue"
STEPS = 'k = T.alloc_buffer((1,), "int32")\nk[0] = 0\nwhile k[0] < {}:\n    O[k[0]] = A[k[0]]\n    k[0] = k[0] + 1'


def test_a_proof_is_for_all_sizes_or_for_those_that_are_named(kernel):
    tiles = "for j, i in T.grid({tiles}, 48):\n    if j * 48 + i < n:\n        O[j * 48 + i] = A[j * 48 + i]"
    copy, right, wrong = (
        kernel(VECTORS, body)
        for body in (COPY, tiles.format(tiles="(n + 47) // 48"), tiles.format(tiles=1))
    )
    assert check(copy, right).message == "proved exactly, for all n"
    assert check(copy, wrong).sizes == {"n": 49}
    assert check(copy, wrong, sizes={"n": range(40)}).message == "proved exactly, for n in {0..39}"


def test_sampled_sizes_are_undecided_and_give_the_line_that_passes(kernel):
    copy, right = kernel(VECTORS, COPY), kernel(VECTORS, STEPS.format("T.max(n, T.min(n, 20))"))
    assert check(copy, right).reason.endswith("`# PROVE: n=[*range(1, 9), *range(19, 22), 41]`")
    assert check(copy, right, sizes={"n": [*range(1, 9), *range(19, 22), 41]}).exact


def test_numbers_are_tried_past_a_large_constant(kernel):
    assert check(kernel(VECTORS, COPY), kernel(VECTORS, LIMITED)).sizes == {"n": 2049}


def test_a_counterexample_costs_what_it_touches(kernel):
    wrong = kernel(VECTORS, COPY.replace("(n)", "(T.min(n, 2000000000))"))
    refuted = check(kernel(VECTORS, COPY), wrong, budget=10**7)
    assert refuted.sizes == {"n": 2000000001} and refuted.message.startswith("O[2000000000] is")


def test_the_formulas_of_a_large_counterexample_give_its_values(kernel):
    wrong = kernel(VECTORS, COPY.replace("A[i]", "A[i % 5000]"))
    refuted = check(kernel(VECTORS, COPY), wrong)
    given = eval(refuted.formulas["A"], {"np": np}).astype(np.float32)
    assert refuted.message == f"O[5000] is {given[0]} in the output, and {given[5000]} in the input"


def test_a_function_that_is_unchanged_needs_no_interpreter(kernel):
    text = STEPS.format("n") + '\nT.call_extern("int32", "mystery", O.data)'
    same, renamed = (
        kernel(VECTORS, text),
        kernel(VECTORS, text.replace("k[", "j[").replace("k =", "j =")),
    )
    assert check(same, renamed).message == "proved exactly, for all n"
    assert isinstance(check(same, kernel(VECTORS, text.replace("mystery", "enigma"))), Undecided)


def test_sizes_that_are_given_are_all_covered_or_nothing_is_proved(kernel):
    copy, right = kernel(VECTORS, COPY), kernel(VECTORS, STEPS.format("n"))
    result = check(copy, right, sizes={"n": [1, 2, 3, 4, 10**5]}, budget=10**7)
    assert "budget" in result.reason
    assert "'m' is no size" in check(copy, copy, sizes={"m": [1]}).reason


def test_a_parameter_that_bounds_a_loop_has_all_values(kernel):
    signature, loop = (
        'O: T.Buffer((4,), "int32"), count: T.int32',
        "for i in range({}):\n    O[i] = 1",
    )
    ends = "count", "T.min(count, 4)", "T.max(count, 0 - count)"
    before, right, wrong = (kernel(signature, loop.format(end)) for end in ends)
    assert check(before, right).message == "proved exactly"
    assert check(before, wrong).sizes == {"count": -1}


def test_a_kernel_is_proved_through_all_of_lowering(kernel, lower):
    mod = kernel(
        'A: T.Buffer((n, 64), "float32"), O: T.Buffer((n,), "float32"), scale: T.float32',
        """
        for i in T.thread_binding(n, "blockIdx.x"):
            for k in T.thread_binding(64, "threadIdx.x"):
                with T.sblock("sum"):
                    vi, vk = T.axis.remap("SR", [i, k])
                    with T.init():
                        O[vi] = T.float32(0)
                    O[vi] = O[vi] + A[vi, vk] * scale
        """,
    )
    assert check(mod, lower(mod, "cuda"), sizes={"n": [2]}).message.startswith(REALS)


def test_both_sides_of_a_relax_if_are_covered(kernel):
    text = """
        @R.function
        def main(x: R.Tensor((), "int32")):
            if R.equal(R.multiply(x, R.const(7)), R.const(86415)):
                y = R.{}(x, x)
            else:
                y = x
            return y
    """
    before, wrong = kernel(text.format("add")), kernel(text.format("subtract"))
    assert check(before, relax.transform.LegalizeOps()(before)).exact
    assert check(before, wrong).arguments == {"x": np.array(12345)}


def test_a_scalar_may_move_into_a_dataflow_block(kernel):
    before = kernel("""
        @R.function
        def main():
            x = R.prim_value(1)
            y = R.prim_value(2)
            z = R.prim_value(3)
            return z
    """)
    assert check(before, relax.transform.ConvertToDataflow()(before)).exact


def test_planned_storage_counts_bytes_up_to_the_declared_bound(kernel):
    before = kernel("""
        @R.function
        def main(x: R.Tensor(("m", 16), "float32")):
            R.func_attr({"tir_var_upper_bound": {"m": 4096}})
            return R.multiply(R.add(x, x), x)
    """)
    results = []
    for bound in (4096, 2048):
        after = before
        for name in ("LegalizeOps", "ToNonDataflow", "RemovePurityChecking", "CallTIRRewrite"):
            after = getattr(relax.transform, name)()(after)
        after["main"] = after["main"].with_attr("tir_var_upper_bound", {"m": bound})
        results.append(check(before, relax.transform.StaticPlanBlockMemory()(after)))
    assert results[0].message == "proved exactly, for all m"
    assert results[1].sizes == {"m": 2049} and "out of bounds" in results[1].message
