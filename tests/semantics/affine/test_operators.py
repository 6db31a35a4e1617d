"""Each formula for an operator gives what the interpreter's own definition gives."""

import numpy as np
import pytest
from tvm import relax
from tvm.relax import op

from goldtest.semantics.affine.entries import entry_of
from goldtest.semantics.affine.formulas import table
from goldtest.semantics.affine.graph import tensors_in
from goldtest.semantics.implied_barriers import BarrierHistory
from goldtest.semantics.interpreter import interpret
from goldtest.semantics.model import Module
from goldtest.tvmapi.ir.to_model import to_model
from goldtest.tvmapi.runtime import signatures

CUBE = (2, 3, 4)
UNARY = "abs ceil cos erf exp floor log rsqrt sigmoid sin sqrt tan tanh negative square flatten zeros_like ones_like"
BINARY = "add subtract multiply divide maximum minimum equal not_equal less less_equal greater greater_equal"
CALLS = [
    *[(getattr(op, name), CUBE) for name in UNARY.split()],
    *[(getattr(op, name), (2, 1, 4), (3, 1)) for name in BINARY.split()],
    *[(getattr(op.nn, name), CUBE) for name in ("relu", "silu", "gelu", "gelu_tanh", "softmax", "log_softmax", "leakyrelu")],
    *[(fold, CUBE) for fold in (op.sum, op.prod, op.max, op.min, op.mean, op.variance, op.std)],
    *[(op.matmul, a, b) for a in [(4,), (3, 4), (2, 1, 3, 4)] for b in [(4,), (4, 5), (6, 4, 5)]],
    (lambda a, b: op.matmul(a, b, out_dtype="float64"), (3, 4), (4, 5)),
    (lambda x: op.sum(x, [0, -1], keepdims=True), CUBE),
    (lambda x: op.mean(x, [1]), CUBE),
    (lambda x: op.nn.softmax(x, 1), CUBE),
    (lambda x: op.astype(x, "int32"), CUBE),
    (lambda x: op.broadcast_to(x, (5, 2, 3)), (2, 1)),
    (lambda a, b: op.concat([a, b, a], -2), CUBE, (2, 1, 4)),
    (lambda x: op.expand_dims(x, [1, -1]), CUBE),
    (lambda x: op.squeeze(x), (1, 3, 1)),
    (lambda x: op.squeeze(x, [-1]), (1, 3, 1)),
    (lambda x: op.permute_dims(x), CUBE),
    (lambda x: op.permute_dims(x, [1, -1, 0]), CUBE),
    (lambda x: op.reshape(x, (2, 1, 2, 6)), CUBE),
    (lambda x: op.reshape(x, (4, 3, 2)), CUBE),
    (lambda x: op.split(x, 2, 1), CUBE),
    (lambda x: op.split(x, [1, 3], -1), CUBE),
    (lambda x: op.strided_slice(x, [2, 1], [1, -2], [9, 3], [2, 1]), CUBE),
    (lambda x: op.take(x, relax.const([[2, 0]]), 1), CUBE),
    (lambda x, y: op.where(relax.const([True, False, False, True]), x, y), CUBE, (3, 1)),
    (lambda x, w: op.nn.rms_norm(x, w, [1, 2]), CUBE, (3, 4)),
    (lambda x, g, b: op.nn.layer_norm(x, g, b, [1]), CUBE, (3,), (3,)),
    (lambda x, w: op.nn.conv1d(x, w, 2, (2, 1), 2), (2, 3, 9), (4, 3, 3)),
    (lambda x, w: op.nn.conv2d(x, w, (1, 2), (1, 0, 2, 1), groups=2), (1, 4, 5, 6), (6, 2, 3, 2)),
    (lambda x, w: op.nn.conv2d(x, w, data_layout="NHWC", kernel_layout="HWIO", out_layout="NCHW"), (1, 5, 6, 2), (3, 2, 2, 4)),
    (lambda x, w: op.nn.conv3d(x, w, padding=1), (1, 2, 3, 3, 4), (2, 2, 2, 1, 3)),
    (lambda x, w: op.nn.conv2d(x, w, padding=1, data_layout="NHWC2c", kernel_layout="OIHW2i3o", out_layout="NCHW3c"), (1, 4, 5, 2, 2), (2, 2, 3, 2, 2, 3)),
    (lambda x: op.nn.max_pool1d(x, 2, 2, (1, 0), 2), (2, 3, 9)),
    (lambda x: op.nn.max_pool2d(x, (3, 2), (2, 1), 1, layout="NCHW2c"), (1, 2, 5, 6, 2)),
    (lambda x: op.nn.max_pool3d(x, 2), (1, 2, 3, 3, 4)),
    (lambda x: op.nn.avg_pool1d(x, 3, padding=1, count_include_pad=True), (2, 3, 9)),
    (lambda x: op.nn.avg_pool2d(x, (3, 2), layout="NHWC"), (1, 5, 6, 2)),
    (lambda x: op.nn.avg_pool3d(x, 2), (1, 2, 3, 3, 4)),
    (lambda x: op.layout_transform(x, lambda a, b, c: (c // 3, a, b, c % 3), pad_value=2), CUBE),
    (lambda x, s: op.nn.prelu(x, s, 1), CUBE, (3,)),
    (op.ewise_fma, CUBE, CUBE, CUBE),
    (lambda x: op.flip(x, -2), CUBE),
    (lambda x: op.repeat(x, 3, 1), CUBE),
    (lambda x: op.tril(x, 1), CUBE),
    (lambda x: op.triu(x, -1), CUBE),
    (lambda v: op.full(CUBE, v, "float64"), ()),
    (op.full_like, CUBE, ()),
    (lambda: op.zeros(CUBE, "int32"),),
    (lambda: op.ones(CUBE, "bool"),),
]  # fmt: skip


def module_of(call, shapes, dtype):
    builder = relax.BlockBuilder()
    params = [relax.Var(f"x{i}", relax.TensorType(s, dtype)) for i, s in enumerate(shapes)]
    with builder.function("main", params):
        builder.emit_func_output(builder.emit(call(*params)))
    return builder.get()


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_each_formula_agrees_with_the_interpreter(dtype):
    random, seen = np.random.default_rng(0), set()
    for call, *shapes in CALLS:
        module = module_of(call, shapes, dtype)
        model, signature = to_model(module), signatures.read(module, "main")
        given = {f"x{i}": np.asarray(random.normal(size=s), dtype) for i, s in enumerate(shapes)}
        (made,) = (
            entry_of(model.functions["main"], signature, {})
            .graph(model, "main", BarrierHistory())
            .calls
        )
        kernel = made.require_kernel()
        assert not kernel.program.hazards, made.callee
        arguments = [
            given.get(t.parameter, np.zeros([e.low for e in t.form.shape], t.form.type.dtype))
            if t.constant is None
            else t.constant
            for t in tensors_in(tuple(kernel.arguments))
        ]
        after = interpret(Module({"f": kernel.program.function}), "f", arguments).arguments
        wanted = interpret(model, "main", list(given.values())).returned
        wanted = wanted if isinstance(wanted, tuple) else (wanted,)
        is_exact = dtype == "float32" or made.callee not in table.ROUNDED_TWICE
        tolerance = 0 if is_exact else 2 * np.finfo(dtype).eps
        for position, expected in zip(kernel.written, wanted, strict=True):
            assert after[position].dtype == expected.dtype, made.callee
            np.testing.assert_allclose(
                after[position], expected, tolerance, tolerance, err_msg=made.callee
            )
        seen.add(made.callee)
    assert seen == set(table.FORMULAS)
