"""Nests that accumulate end as they do when one iteration runs after another."""

import dataclasses

import numpy as np
import pytest

from goldtest.numeric import dtypes
from goldtest.semantics.interpreter.tir import accumulation
from goldtest.semantics.outcome import Faulted, Finished, OverBudget

BLOCK = """
{loops}
        with T.sblock("C"):
            i = T.axis.spatial(3, row)
            k = T.axis.reduce(50, {column})
            T.where({column} < 50)
            with T.init():
                C[i] = A[i, 0]
            C[i] = {{update}}
"""
NESTS = {
    "plain": "for i, k in T.grid(3, 50):\n    C[i] = {update}",
    "rows_inside": "for k in range(50):\n    for i in T.parallel(3):\n        C[i] = {update}",
    "triangle": "for i in range(3):\n    for k in range(i, 20 * i):\n        C[i] = {update}",
    "lowered": """
for i, k in T.grid(3, 50):
    if k == 0:
        C[i] = A[i, 1]
    C[i] = {update}
""",
    "guarded": """
for outer, i, inner in T.grid(7, 4, 8):
    k = T.bind(inner * 7 + outer)
    if i < 3 and k < 50 and k % 3 != i:
        C[i] = {update}
""",
    "split": BLOCK.format(
        loops="for a in range(7):\n    for row, b in T.grid(3, 8):", column="b * 7 + a"
    ),
    "threads": BLOCK.format(
        loops='for row in T.thread_binding(3, "blockIdx.x"):\n  for a in range(7):\n'
        '    for b in T.thread_binding(8, "threadIdx.x"):',
        column="a * 8 + b",
    ),
}
UPDATES = ["C[i] + A[i, k]", "A[i, k] - C[i]", "C[i] * A[i, k]", "T.max(C[i], A[i, k])"]
UPDATES += ["T.min(A[i, k], C[i])"]
UNUSUAL = {
    "starts_again": "for i, k in T.grid(3, 50):\n  if k % 9 == 0:\n    C[i] = 1\n  C[i] += A[i, k]",
    "fused": "for f in range(150):\n    C[f // 50] += A[f // 50, f % 50]",
    "overlapping": "for k, a, b in T.grid(50, 2, 2):\n    C[a + b] += A[a, k]",
    "loads_the_sum": "for k, i in T.grid(50, 3):\n    C[i] += A[i, k] * C[0]",
    "loads_a_view": "V = T.decl_buffer((3,), data=C.data)\nfor k in range(50):\n    C[1] += V[1]",
    "vector": "for k in range(48):\n    C[T.Ramp(0, 1, 3)] += A[0, T.Ramp(k, 1, 3)]",
    "load_outside": "for i, k in T.grid(3, 51):\n    C[i] += A[i, k]",
    "store_outside": "for k, i in T.grid(50, 4):\n    C[i] += A[0, k]",
    "no_start": "S = T.alloc_buffer((1,))\nfor k in range(50):\n    S[0] += A[0, k]\nC[0] = S[0]",
    "unwritten_term": "S = T.alloc_buffer((50,))\nfor k in range(49):\n    S[k] = 1\n"
    "for k in range(50):\n    C[0] += S[k]",
    "division": "for k in range(50):\n    C[0] += T.Cast('float32', 7 // (k - 30))",
    "race_inside": "for k in range(50):\n    for i in T.parallel(3):\n        C[0] += A[i, k]",
    "race_outside": "for i in T.parallel(3):\n    for k in range(50):\n        C[0] += A[i, k]",
    "same_sum_twice": "for i in T.parallel(2):\n    C[0] = 0\n    for k in range(50):\n"
    "        C[0] += A[0, k]",
    "race_of_threads": "for i in T.thread_binding(3, 'threadIdx.x'):\n    for k in range(50):\n"
    "        C[0] += A[i, k]",
}


@pytest.fixture
def both_ways(kernel, run, monkeypatch):
    """Runs a body with and without folding, checks that they end alike, and gives both endings."""

    def both_ways(body, dtype, samples, **settings):
        mod = kernel(f'A: T.Buffer((3, 50), "{dtype}"), C: T.Buffer((3,), "{dtype}")', body)
        for values in samples:
            with np.errstate(all="ignore"):
                a = values.astype(dtypes.named(dtype))
            fast = run(mod, a, a[:, 7].copy(), **settings)
            with monkeypatch.context() as patch:
                patch.setattr(accumulation, "usable_nest", lambda m, loop: None)
                slow = run(mod, a, a[:, 7].copy(), **settings)
            assert comparable(fast) == comparable(slow), body
            yield fast, slow

    return lambda *arguments, **settings: list(both_ways(*arguments, **settings))


def comparable(ending):
    if not isinstance(ending, Finished):
        assert isinstance(ending, Faulted), ending
        return ending
    result = ending.arguments[1]
    bits = np.where(result != result, np.ones_like(result), result).tobytes()
    return bits, list(result != result), sorted(map(dataclasses.astuple, ending.branches))


def samples(dtype):
    random = np.random.default_rng(0)
    if "int" in dtype:
        return [random.integers(-high, high, (3, 50)) for high in (2, 100, 2**30, 2**62)]
    pools = [[0.0, -0.0], [-0.0], [np.nan, 1, 2, 3, -0.0, 5], [np.inf, 1, -2]]
    return [random.normal(0, 1.5, (3, 50)), *(random.choice(pool, (3, 50)) for pool in pools)]


@pytest.mark.parametrize("nest", NESTS)
def test_every_shape_of_nest_gives_the_same_bits_for_less(both_ways, nest):
    for update in UPDATES:
        (fast, slow), *_ = both_ways(NESTS[nest].format(update=update), "float16", samples("f"))
        assert fast.operations < slow.operations


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int8", "int32", "int64", "uint64"])
def test_every_type_gives_the_same_bits_and_overflows(both_ways, dtype):
    for update in UPDATES:
        both_ways(NESTS["guarded"].format(update=update), dtype, samples(dtype))


def test_wide_floats_and_integers_that_wrap(both_ways):
    body = NESTS["split"].format(update=UPDATES[0])
    both_ways(body, "float16", samples("float16"), wide=True, races=False)
    both_ways(body, "int32", samples("int32"), wraps=True)


def test_a_sum_goes_on_from_one_batch_of_terms_to_the_next(both_ways, monkeypatch):
    monkeypatch.setattr(accumulation, "MOST_LANES", 50)
    for nest in NESTS.values():
        both_ways(nest.format(update=UPDATES[0]), "float16", samples("float16")[:1])


@pytest.mark.parametrize("body", UNUSUAL)
def test_what_is_no_plain_sum_has_the_same_result_or_fault(both_ways, body):
    both_ways(UNUSUAL[body], "float32", samples("float32")[:1])


def test_a_million_terms_fit_the_budget(kernel, run):
    signature = 'A: T.Buffer((1000000,), "float32"), C: T.Buffer((1,), "float32")'
    mod = kernel(signature, "for k in range(1000000):\n    C[0] += A[k]")
    a = np.random.default_rng(0).random(1000000, "f")
    assert run(mod, a, np.zeros(1, "f")).arguments[1][0] == np.cumsum(a)[-1]


PRODUCT = """
for i, outer, j, inner in T.grid(40, 5, 40, 8):
    k = T.bind(outer * 8 + inner)
    if k == 0:
        C[i, j] = A[j, 0]
    C[i, j] += {}
"""


@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize(
    "term", ["A[i, k] * A[k, j]", "A[i, k] * 3 * T.if_then_else(k > j, A[k - j, j], A[0, 0])"]
)
def test_a_run_in_bulk_multiplies_matrices_far_past_the_budget(kernel, run, dtype, term):
    square = f'T.Buffer((40, 40), "{dtype}")'
    mod = kernel(f"A: {square}, C: {square}", PRODUCT.format(term))
    a = np.random.default_rng(0).integers(-9, 9, (40, 40)).astype(dtype)
    assert isinstance(run(mod, a, a, budget=100_000), OverBudget)
    in_bulk = run(mod, a, a, budget=100_000, in_bulk=True)
    assert (in_bulk.arguments[1] == run(mod, a, a).arguments[1]).all()


def test_a_run_in_bulk_counts_a_term_that_repeats_and_hides_no_overflow(kernel, run):
    signature = 'A: T.Buffer((40, 40), "int32"), C: T.Buffer((40, 40), "int32")'
    a = np.full((40, 40), 8000, "int32")
    repeated = kernel(signature, PRODUCT.format("A[i, 0] * A[0, j]"))
    assert (run(repeated, a // 8000, a, budget=900_000, in_bulk=True).arguments[1] == 41).all()
    product = kernel(signature, PRODUCT.format("A[i, k] * A[k, j]"))
    assert not isinstance(run(product, a, a, budget=900_000, in_bulk=True), Finished)
