"""Pairs that the affine prover has to prove for all sizes, and near misses that it must not."""

import pytest

from goldtest.semantics.affine.equality import Leeway
from goldtest.semantics.affine.equivalence import AffineQuestion, decide
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.tvmapi.ir.to_model import to_model
from goldtest.tvmapi.runtime import signatures

SIGNATURE = 'I: T.Buffer((n,), "int32"), A: T.Buffer((n, 64), "float32"), B: T.Buffer((64, n), "float32"), O: T.Buffer((n,), "float32")'
ZERO = "for i in range(n):\n    O[i] = T.float32(0)\n"
SUM = ZERO + "for i, k in T.grid(n, 64):\n    O[i] = O[i] + A[i, k]"
COPY = "for i in range(n):\n    O[i] = A[i, 0]"
GATHER = "for i in range(n):\n    O[i] = A[I[i], 1]"
SCRATCH = 'S = T.alloc_buffer((n,), "float32")\n'
FLAT = 'F = T.decl_buffer((n * 64,), "float32", data={}.data)\n'
CLEAR = "for k, i in T.grid(64, n):\n    B[k, i] = A[i, k]"
ALLREDUCE = """
b = T.launch_thread("blockIdx.x", n)
R = T.alloc_buffer((1,), "float32", scope="local")
t = T.launch_thread("threadIdx.x", 64)
with T.attr(T.comm_reducer(lambda x, y: x + y, [T.float32(0)]), "reduce_scope", 0):
    T.tvm_thread_allreduce(T.uint32(1), A[b, t], {}, R[0], t)
if t == 0:
    O[b] = R[0]
"""
PADDED = "T.if_then_else(k < 64, A[i, k], T.float32(0))"
EXACT, REALS = Leeway(), Leeway(floats=True)
# The two bodies, and the leeway of the proof, or else the least size that is in doubt.
PAIRS = {
    "a sum is tiled": (SUM, ZERO + "for a, i, b in T.grid(7, n, 10):\n    if a * 10 + b < 64:\n        O[i] = O[i] + A[i, a * 10 + b]", EXACT),
    "a sum runs backwards": (SUM, SUM.replace("A[i, k]", "A[i, 63 - k]"), REALS),
    "a sum is padded with zeros": (SUM, ZERO + "for i, k in T.grid(n, 70):\n    O[i] = O[i] + T.if_then_else(k < 64, A[i, k], T.float32(0))", REALS),
    "a sum is padded with ones": (SUM, ZERO + "for i, k in T.grid(n, 70):\n    O[i] = O[i] + T.if_then_else(k < 64, A[i, k], T.float32(1))", 1),
    "padding meets its own logarithm": (SUM + " * T.log(A[i, k])", ZERO + f"for i, k in T.grid(n, 70):\n    O[i] = O[i] + {PADDED} * T.log({PADDED})", 1),
    "padding meets a weight": (SUM + " * B[0, i]", ZERO + f"for i, k in T.grid(n, 70):\n    O[i] = O[i] + {PADDED} * B[0, i]", REALS),
    "a temporary has no elements": ('S = T.alloc_buffer((n - 2,), "float32")\n' + COPY, COPY.replace("A[i, 0]", "A[i, T.Select(n < 2, 1, 0)]"), 1),
    "quotients change places": (CLEAR + " / A[i, 0]", CLEAR.replace("k, i in T.grid(64, n)", "i, k in T.grid(n, 64)") + " / A[i, 0]", EXACT),
    "a term comes twice": (SUM, ZERO + "for i, k in T.grid(n, 65):\n    O[i] = O[i] + A[i, k % 64]", 1),
    "a term of a maximum comes twice": (SUM.replace("O[i] + A[i, k]", "T.max(O[i], A[i, k])"), ZERO + "for i, k in T.grid(n, 65):\n    O[i] = T.max(O[i], A[i, k % 64])", REALS),
    "a term is subtracted": (SUM, SUM.replace("+ A", "- A"), 1),
    "a sum is read too early": (SUM, SCRATCH + "for i in range(n):\n    S[i] = T.float32(0)\n    for k in range(64):\n        O[i] = S[i]\n        S[i] = S[i] + A[i, k]", 1),
    "threads add up": (SUM, ALLREDUCE.format("T.bool(True)"), REALS),
    "a thread stays out": (SUM, ALLREDUCE.format("t < 63"), 1),
    "a sum races": (SUM, ZERO + "for i in range(n):\n    for k in T.parallel(64):\n        O[i] = O[i] + A[i, k]", 1),
    "a tail is lost": (COPY, COPY.replace("range(n)", "range(T.min(n, 70000))"), 70001),
    "a buffer rolls": ("for i in range(n):\n    O[i] = A[i, 0] + A[T.max(i - 1, 0), 0]", 'S = T.alloc_buffer((2,), "float32")\nfor i in range(n):\n    S[i % 2] = A[i, 0]\n    O[i] = S[i % 2] + S[T.max(i - 1, 0) % 2]', EXACT),
    "it rolls too fast": ("for i in range(n):\n    O[i] = A[i, 0] + A[T.max(i - 2, 0), 0]", 'S = T.alloc_buffer((2,), "float32")\nfor i in range(n):\n    S[i % 2] = A[i, 0]\n    O[i] = S[i % 2] + S[T.max(i - 2, 0) % 2]', 3),
    "an index overflows": (COPY, COPY.replace("A[i, 0]", "A[i * 4096 // 4096, 0]"), 524289),
    "an index wraps": (COPY, COPY.replace("A[i, 0]", 'A[T.Cast("int32", T.Cast("uint16", i)), 0]'), 65537),
    "lanes": (CLEAR, "for k, i in T.grid(16, n):\n    for l in T.vectorized(4):\n        B[k * 4 + l, i] = A[i, k * 4 + l]", EXACT),
    "a symbolic stride": (CLEAR, FLAT.format("B") + CLEAR.replace("B[k, i]", "F[k * n + i]"), EXACT),
    "the wrong stride": (CLEAR, FLAT.format("B") + CLEAR.replace("B[k, i]", "F[(63 - k) * n + i]"), 1),
    "a fused loop": (CLEAR, "for f in range(n * 64):\n    B[f // n, f % n] = A[f % n, f // n]", EXACT),
    "it is fused the other way": (CLEAR.replace("B[k, i] = A[i, k]", "A[i, k] = T.float32(1)"), "for f in range(n * 64):\n    A[f % n, f // n] = T.float32(1)", EXACT),
    "a fused loop is split": (CLEAR, "for a, b in T.grid((n * 64 + 99) // 100, 100):\n    if a * 100 + b < n * 64:\n        B[(a * 100 + b) // n, (a * 100 + b) % n] = A[(a * 100 + b) % n, (a * 100 + b) // n]", EXACT),
    "its last tile is lost": (CLEAR, "for a, b in T.grid(n * 64 // 100, 100):\n    if a * 100 + b < n * 64:\n        B[(a * 100 + b) // n, (a * 100 + b) % n] = A[(a * 100 + b) % n, (a * 100 + b) // n]", None),
    "a loaded index is cached": (GATHER, 'J = T.alloc_buffer((n,), "int32")\nfor i in range(n):\n    J[n - 1 - i] = I[i]\n' + GATHER.replace("I[i]", "J[n - 1 - i]"), EXACT),
    "a loaded index is another": (GATHER, GATHER.replace("I[i]", "I[i // 500 * 499 + i % 500]"), 501),
    "an unused index is loaded": (COPY, SCRATCH + GATHER.replace("O[", "S[") + "\n" + COPY, 1),
    "garbage times zero": (SUM, SCRATCH + SUM + " + T.Mul(S[i], T.float32(0))", 1),
    "a store strays from its match_buffer": ('with T.sblock("all"):\n    M = T.match_buffer(A[0, 60:68], (8,), "float32")\n    for k in range(8):\n        M[k] = T.float32(1)', "for k in range(4):\n    A[0, 60 + k] = T.float32(1)", None),
}  # fmt: skip


@pytest.mark.parametrize("name", PAIRS)
def test_a_pair(kernel, name):
    *bodies, wanted = PAIRS[name]
    before, after = (kernel(SIGNATURE, body) for body in bodies)
    signature = signatures.read(before, "main")
    try:
        found = decide(
            AffineQuestion(to_model(before), to_model(after), "main", signature), {}, 10**8
        )
    except OutOfReach as obstacle:
        assert wanted is None, obstacle
    else:
        assert (found if isinstance(found, Leeway) else found[0].sizes["n"]) == wanted
