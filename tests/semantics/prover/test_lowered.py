"""Proofs at real sizes for what a build makes: packed kernels, folded constants and VM code."""

import numpy as np
import pytest
import tvm
import tvm_ffi
from tvm import relax, te, tirx

from goldtest.semantics.prover import ProofSettings, Proved, Undecided, prove
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.ir.to_model import to_model
from goldtest.tvmapi.runtime import signatures

SIGNATURE = 'A: T.Buffer((512, 512), "float32"), O: T.Buffer((512, 512), "float32")'
BODY = """
S = T.alloc_buffer((512, 512), "float32")
for i, j in T.grid(512, 512):
    S[j, i] = T.max(A[i, j], T.float32(0))
for i, j in T.grid(512, 512):
    O[i, j] = S[i, j] * A[i, j] + T.float32(1)
"""


def check(before, after):
    """The budget is too small for any prover but the affine one."""
    settings = ProofSettings(budget=4_000_000)
    result = prove(
        to_model(before), to_model(after), "main", signatures.read(before, "main"), settings
    )
    assert not (isinstance(result, Undecided) and result.internal), result.internal
    return result


def edited(mod, kind, change):
    result = tvm.IRModule(
        {"main": mod["main"].with_body(nodes.replace(mod["main"].body, kind, change))}
    )
    assert not tvm_ffi.structural_equal(mod["main"], result["main"])
    return result


def is_call(node, name):
    return isinstance(node, tvm.ir.Call) and name in str(getattr(node.op, "name", ""))


def with_less_workspace(call):
    if not is_call(call, "AllocWorkspace"):
        return call
    arguments = [*call.args[:2], call.args[2] - 4, *call.args[3:]]
    return tirx.call_intrin(call.ty, call.op.name, *arguments)


def freed_first(sequence):
    def frees(stmt):
        return any(is_call(call, "FreeWorkspace") for call in nodes.find(stmt, tvm.ir.Call))

    items = list(sequence.seq)
    loops = [at for at, each in enumerate(items) if isinstance(each, tirx.For)]
    if loops:
        items.insert(loops[-1], items.pop(next(at for at, s in enumerate(items) if frees(s))))
    return tirx.SeqStmt(items)


def stricter(check):
    return tirx.EQ(check.a, check.b + 1) if str(check.b) in ("512", "T.int64(512)") else check


FAULTS = {
    "a value": (tirx.Max, lambda node: tirx.Min(node.a, node.b)),
    "a workspace is too small": (tvm.ir.Call, with_less_workspace),
    "a workspace is freed early": (tirx.SeqStmt, freed_first),
    "a right shape is refused": (tirx.EQ, stricter),
}
WRONG_CHECKS = {"x, 2, ": "x, 3, ", "0, 512, 0, 512": "0, 512, 0, 511"}


@pytest.fixture(scope="module")
def packed(kernel, lower):
    before = kernel(SIGNATURE, BODY)
    with tvm.target.Target("llvm"):
        lowered = tirx.transform.LowerTVMBuiltin()(lower(before, "llvm"))
        return before, tirx.transform.LowerIntrin()(lowered)


def test_a_packed_kernel_is_proved_up_to_its_fused_multiply_add(packed):
    assert check(*packed).message == "proved up to reassociation of finite floats"


@pytest.mark.parametrize("name", FAULTS)
def test_a_faulty_packed_kernel_is_not_proved(packed, name):
    assert not isinstance(check(packed[0], edited(packed[1], *FAULTS[name])), Proved)


def graph(body, size=512):
    """`main(x)` gives what `body` makes of x."""
    x = relax.Var("x", relax.TensorType((size, 512), "float32"))
    builder = relax.BlockBuilder()
    with builder.function("main", [x]):
        with builder.dataflow():
            result = builder.emit_output(body(x))
        builder.emit_func_output(result)
    return builder.get()


def test_a_folded_constant_must_have_the_very_bits():
    weights = np.arange(512, dtype="float32")
    before = graph(lambda x: x * relax.op.sqrt(relax.const(weights)))
    folded = np.sqrt(weights)
    assert check(before, graph(lambda x: x * relax.const(folded))).message == "proved exactly"
    folded[-1] += 1
    assert not isinstance(check(before, graph(lambda x: x * relax.const(folded))), Proved)


def test_what_depends_on_a_size_is_no_constant():
    n, ones = tirx.Var("n", "int64"), relax.const(np.ones(512, "float32"))

    def times_length(x):
        fill = lambda: te.compute((512,), lambda _: n.astype("float32"))  # noqa: E731
        return x * relax.BlockBuilder.current().emit_te(fill)

    assert not isinstance(check(graph(times_length, n), graph(lambda x: x * ones, n)), Proved)


def test_a_graph_is_proved_through_the_lowering_for_the_vm():
    before = graph(lambda x: relax.op.nn.relu(relax.op.reshape(x + x, (1024, 256))))
    with tvm.target.Target("llvm"):
        after = relax.get_pipeline("default_build")(before)
    text = after.script()
    assert "vm.builtin.reshape" in text
    assert isinstance(check(before, after), Proved)
    for right, wrong in WRONG_CHECKS.items():
        assert right in text
        assert not isinstance(
            check(before, tvm.script.from_source(text.replace(right, wrong))), Proved
        )
