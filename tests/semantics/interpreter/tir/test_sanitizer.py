import numpy as np
import pytest

from goldtest.semantics.outcome import FaultKind, InputDependence, NotInterpreted, OverBudget
from goldtest.tvmapi.ir.to_model import underlined

SCRATCH = 'S = T.alloc_buffer((8,), "float32")\n'
FAULTS = {
    "the first of many stores past the end": (
        "for i in range(100000):\n    B[i] = A[0]",
        "out of bounds: the store to B[8] is outside the shape (8,), in main at i=8",
    ),
    "a load before the start": ("for i in range(8):\n    B[i] = A[i - 1]", "out of bounds: the load of A[-1]"),
    "a stray load that only reaches a scratch buffer": (
        SCRATCH + "for i in range(8):\n    S[i] = A[i + 1]",
        "out of bounds: the load of A[8]",
    ),
    "one lane of a vector": ("B[0:4] = A[T.Ramp(6, 1, 4)]", "out of bounds: the load of A[8]"),
    "a row that is too long": (
        'S = T.alloc_buffer((2, 4), "float32")\nS[0, 5] = A[0]',
        "out of bounds: the store to S[0, 5]",
    ),
    "a view that is larger than its allocation": (
        'V = T.decl_buffer((16,), "float32", data=A.data)\nB[0] = V[9]',
        "V[9] is outside the 32 bytes of A",
    ),
    "a result from unwritten memory": (
        SCRATCH + "for i in range(7):\n    S[i] = A[i]\nfor j in range(8):\n    B[j] = S[j] * 0.5",
        "uninitialised: S[7] is loaded before anything is stored there, in main at j=7; the value reaches the result B[7]",
    ),
    "a branch on unwritten memory": (SCRATCH + "if S[2] > 0:\n    B[0] = 1", "reaches a branch, S[2] > 0.0"),
    "an index from unwritten memory": (
        'I = T.alloc_buffer((2,), "int32")\nB[I[1]] = 1',
        "reaches an index, I[1]",
    ),
    "an allocation is fresh in each iteration": (
        'for i in range(2):\n    S = T.alloc_buffer((1,), "float32")\n    if i == 0:\n        S[0] = 1\n    B[i] = S[0]',
        "uninitialised: S[0] is loaded before anything is stored there, in main at i=1",
    ),
    "a parallel sum": ("for i in T.parallel(8):\n    B[0] = B[0] + A[i]", "race: the load of B[0] at i=1"),
    "parallel stores of different values": ("for i in T.parallel(8):\n    B[i // 2] = A[i]", "race: the store to B[0] at i=1"),
    "a vectorized recurrence": ("for i in T.vectorized(4):\n    A[i + 1] = A[i]", "race: the load of A[1] at i=1"),
    "a race through a view of another type": (
        'V = T.decl_buffer((32,), "uint8", data=B.data)\nfor i in T.parallel(7):\n    B[i] = A[i]\n    A[i] = T.Cast("float32", V[i * 4 + 7])',
        "race: the load of V[7] at i=0",
    ),
    "a divisor that a Select does not guard": (
        'for i in range(8):\n    B[i] = T.Cast("float32", T.Select(i != 3, 9 // (i - 3), 0))',
        "division by zero: 9 // (i - 3), of type int32, is applied to 9 and 0, in main at i=3",
    ),
    "an index that overflows": ("for i in range(3):\n    B[i * 2000000000 % 8] = 1", "overflow: i * 2000000000"),
    "an overflow under `and`": ("for i in range(3):\n    if i < 2 and i * 2000000000 > 0:\n        B[0] = 1", "overflow: i * 2000000000"),
    "a shift by the width": ('for i in range(40):\n    B[0] = T.Cast("float32", 1 << i)', "bad shift: 1 << i"),
    "a float that no int8 holds": ('B[0] = T.Cast("float32", T.Cast("int8", A[7] * 100))', "cast out of range"),
    "an assumption": ("T.assume(A[1] == 0)", "broken assumption: A[1] == 0.0 is false"),
    "an assertion": ('assert A[1] < 0, "negative"', "failed assertion: A[1] < 0.0 is false (negative)"),
}  # fmt: skip


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_found(on_vectors, name):
    body, words = FAULTS[name]
    fault = on_vectors(body)
    assert words in fault.message
    assert fault.message.startswith(fault.kind.value)


CORRECT = {
    "a Select guards a load": ("for i in range(8):\n    B[i] = T.Select(i < 7, A[i + 1], T.float32(0))", [1, 2, 3, 4, 5, 6, 7, 0]),
    "an `and` guards a load": ("for i in range(9):\n    if i < 8 and A[i] > 5:\n        B[i] = 1", [0] * 6 + [1, 1]),
    "if_then_else guards a divisor": (
        'for i in range(3):\n    B[i] = T.Cast("float32", T.if_then_else(i > 0, 6 // i, 0))',
        [0, 6, 3],
    ),
    "a Select guards a cast": (
        'for i in range(3):\n    B[i] = T.Cast("float32", T.Select(i < 2, T.Cast("int8", A[i] * 100), T.int8(0)))',
        [0, 100, 0],
    ),
    "unwritten memory is copied and dropped": (SCRATCH + "S[0] = A[3]\nS[1] = S[5] + S[0]\nB[0] = S[0]", [3]),
    "an iteration reads what the one before wrote": (
        SCRATCH + "S[0] = 1\nfor i in range(1, 8):\n    if S[i - 1] > 0:\n        B[i] = S[i - 1]\n    S[i] = S[i - 1] * 2",
        [0, 1, 2, 4, 8, 16, 32, 64],
    ),
    "parallel stores of one value": (SCRATCH + "for i in T.parallel(4):\n    S[0] = A[5]\n    B[i] = S[0]", [5] * 4),
    "a vector reads ahead of what it writes": ("for i in T.vectorized(4):\n    A[i] = A[i + 1]\nB[0] = A[3]", [4]),
    "lowering gives each iteration its own buffer": (
        'S = T.sblock_alloc_buffer((1,), "float32")\nfor i in T.parallel(4):\n    S[0] = A[i]\n    B[i] = S[0]',
        [0, 1, 2, 3],
    ),
    "a view is indexed past its shape": ('V = T.decl_buffer((2,), "float32", data=A.data)\nB[0] = V[6]', [6]),
    "a loop with a step ends at min + extent": ("for i in T.serial(1, 6, step=2):\n    B[i] = 1", [0, 1, 0, 1, 0, 1, 0, 0]),
    "break and continue in some lanes": (
        "for i in T.parallel(8):\n    for j in range(8):\n        if j == 1:\n            continue\n        if j > i:\n            break\n        B[i] = B[i] + 1",
        [1, 1, 2, 3, 4, 5, 6, 7],
    ),
    "while in some lanes": ("for i in T.parallel(4):\n    while B[i] < A[i]:\n        B[i] = B[i] + 2", [0, 2, 2, 4]),
    "bytes of a float": (
        'V = T.decl_buffer((32,), "uint8", data=A.data)\nV[7] = T.uint8(64)\nB[0] = A[1]\nB[1] = T.Cast("float32", V[11])',
        [4, 64],
    ),
    "vectors of a view": (
        'V = T.decl_buffer((2,), "float32x4", data=A.data)\nB[0:4] = T.Shuffle([V[0], V[1]], [7, 0, 5, 2])',
        [7, 0, 5, 2],
    ),
    "a huge allocation that is hardly touched": (
        'S = T.alloc_buffer((T.int64(2**40),), "float32")\nfor i in range(T.int64(4)):\n    S[i << T.int64(37)] = A[i]\nB[0] = S[T.int64(3 << 37)]',
        [3],
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_program_is_not_accused(on_vectors, name):
    body, expected = CORRECT[name]
    assert on_vectors(body).arguments[1][: len(expected)].tolist() == expected


def test_iterations_that_need_each_other_race_on_a_buffer_of_a_block(on_vectors):
    fault = on_vectors("""
        S = T.sblock_alloc_buffer((8,), "float32")
        for i in T.parallel(8):
            S[i] = A[i]
            B[i] = S[7 - i]
    """)
    assert fault.kind is FaultKind.RACE


def test_a_fault_says_where_it_is_and_which_input_causes_it(kernel, run):
    mod = kernel(
        'A: T.Buffer((5,), "float32"), J: T.Buffer((3,), "int64"), B: T.Buffer((3,), "float32")',
        "for i in range(3):\n    B[i] = A[J[i]]",
    )
    fault = run(mod, np.zeros(5, "f"), np.array([4, 9, 0]), np.zeros(3, "f"))
    assert (fault.access, fault.loops) == ("A[9]", (("i", 1),))
    assert fault.depends_on == InputDependence(("J",), range(5))
    statement, carets = underlined(mod, fault.site).splitlines()[-2:]
    assert (statement.strip(), carets.strip()) == ("B[i] = A[J[i]]", "^" * 14)


def test_a_fault_of_the_loops_alone_depends_on_no_input(on_vectors):
    assert on_vectors("for i in range(9):\n    B[i] = A[i]").depends_on is None


def test_an_endless_loop_ends_at_the_budget(on_vectors):
    assert on_vectors("while A[1] > 0:\n    B[0] = 1", budget=10**6) == OverBudget(10**6)


def test_a_huge_allocation_uses_up_the_budget_soon(on_vectors):
    body = 'S = T.alloc_buffer((SIZE, SIZE), "int32")\nfor i in range(1000):\n    S[i, 0] = 1\nB[0] = S[7, 0]'
    large, huge = (on_vectors(body.replace("SIZE", size)) for size in ("2000", "1000000"))
    assert large.arguments[1][0] == huge.arguments[1][0] == 1
    assert huge.operations - large.operations >= 50 * 1000


def test_only_what_is_reached_is_unsupported(on_vectors):
    call = 'T.call_extern("int32", "mystery", A.data)'
    assert on_vectors(f"if A[0] > 0:\n    {call}\nB[0] = 2").arguments[1][0] == 2
    outcome = on_vectors(call)
    assert isinstance(outcome, NotInterpreted) and "mystery" in outcome.construct


def test_an_ignored_buffer_may_be_left_undefined(on_vectors):
    body = SCRATCH + "A[0] = S[0]\nB[0] = 1"
    assert on_vectors(body).kind is FaultKind.UNINITIALISED
    assert on_vectors(body, ignored=frozenset({0})).arguments[1][0] == 1


def test_branches_are_recorded(on_vectors):
    body = "for i in range(8):\n    if i < 4:\n        B[i] = T.Select(A[i] > 9, A[0], A[1])"
    found = [
        (b.condition, b.was_true, b.was_false, b.reads_input) for b in on_vectors(body).branches
    ]
    assert found == [("i < 4", True, True, False), ("A[i] > 9.0", False, True, True)]


def test_wide_floats_lose_nothing_to_float32(on_vectors):
    body = "B[0] = A[1] + T.float32(1e8)\nB[0] = B[0] - T.float32(1e8)"
    assert on_vectors(body).arguments[1][0] == 0
    assert on_vectors(body, wide=True).arguments[1][0] == 1
