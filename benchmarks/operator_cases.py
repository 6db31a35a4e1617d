"""Calls of Relax operators over a sweep of attributes, each with what PyTorch or ONNX computes."""

# Each lambda is used before its loop goes on.
# ruff: noqa: B023

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import onnx
import torch
import torch.nn.functional as F
from onnx.reference import ReferenceEvaluator
from tvm import relax, tirx
from tvm.relax import op as R

RANDOM = np.random.default_rng(0)
BOTH = (False, True)


@dataclass
class OperatorCase:
    """`call` takes Relax variables, and `reference` takes PyTorch's tensors."""

    call: Callable[..., object]
    reference: Callable[..., object]
    inputs: tuple[np.ndarray, ...]


def case(call, reference, *inputs) -> OperatorCase:
    return OperatorCase(call, reference, inputs)


def real(*shape, low=-2.0, high=2.0):
    return np.asarray(RANDOM.uniform(low, high, shape), np.float32)


def whole(*shape, low=-9, high=10, dtype="int32"):
    return np.asarray(RANDOM.integers(low, high, shape), dtype)


def index(*shape, high):
    return whole(*shape, low=0, high=high, dtype="int64")


def by_onnx(operator, *inputs, **attributes):
    """One node on ONNX's reference evaluator. None leaves an input out."""
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    node = onnx.helper.make_node(operator, names, ["y"], **attributes)
    feeds = {name: np.asarray(x) for name, x in zip(names, inputs, strict=True) if name}
    return ReferenceEvaluator(node).run(None, feeds)[0]


def elementwise() -> Iterator[OperatorCase]:
    for name in ("abs", "asinh", "atan", "ceil", "cos", "cosh", "erf", "exp", "floor", "negative"):
        yield case(getattr(R, name), getattr(torch, name), real(3, 4))
    for name in ("round", "sigmoid", "sign", "sin", "sinh", "square", "tan", "tanh", "trunc"):
        yield case(getattr(R, name), getattr(torch, name), np.float32([-2.5, -0.3, 0, 0.5, 1.5]))
    for name in ("acos", "asin", "atanh", "log", "sqrt", "rsqrt"):
        yield case(getattr(R, name), getattr(torch, name), real(7, low=0.1, high=0.9))
    yield case(R.acosh, torch.acosh, real(7, low=1, high=5))
    for name in ("isnan", "isinf", "isfinite"):
        yield case(getattr(R, name), getattr(torch, name), np.float32([1, np.nan, np.inf, -np.inf]))
    for name in ("abs", "negative", "sign", "square", "bitwise_not", "floor"):
        yield case(getattr(R, name), getattr(torch, name), whole(9))
    same = ("add", "subtract", "multiply", "maximum", "minimum", "floor_divide", "less", "greater")
    binary = {name: getattr(torch, name) for name in (*same, "less_equal", "greater_equal")}
    binary |= {"equal": torch.eq, "not_equal": torch.ne}
    binary |= {"mod": torch.fmod, "floor_mod": torch.remainder}
    for name, reference in binary.items():
        yield case(getattr(R, name), reference, real(3, 1, 4), real(2, 4))
        for dtype in ("int8", "int32", "int64"):
            divisors = np.array([-3, 2, 7, -1], dtype)
            yield case(
                getattr(R, name), reference, whole(5, 4, low=-99, high=99, dtype=dtype), divisors
            )
    yield case(R.divide, torch.divide, real(3, 4), real(4))
    yield case(
        R.divide, lambda a, b: a.div(b, rounding_mode="trunc"), whole(9, 2), np.int32([-2, 3])
    )
    yield case(R.power, torch.pow, real(5, low=0.1), real(5))
    yield case(R.atan2, torch.atan2, real(9), real(9))
    yield case(R.log_add_exp, torch.logaddexp, real(5), real(5))
    for name in ("bitwise_and", "bitwise_or", "bitwise_xor"):
        yield case(getattr(R, name), getattr(torch, name), whole(9), whole(9))
    yield case(R.left_shift, torch.bitwise_left_shift, whole(9), whole(9, low=0))
    yield case(R.right_shift, torch.bitwise_right_shift, whole(9, low=-999), whole(9, low=0))
    for name in ("logical_and", "logical_or", "logical_xor"):
        yield case(getattr(R, name), getattr(torch, name), real(16) > 0, real(16) > 0)
    yield case(R.logical_not, torch.logical_not, real(6) > 0)
    yield case(lambda x: R.clip(x, -0.5, 1), lambda x: x.clip(-0.5, 1), real(9))
    yield case(R.ewise_fma, lambda a, b, c: a * b + c, real(4), real(4), real(4))
    yield case(R.where, torch.where, real(3, 1) > 0, real(4), real(3, 4))
    for dtype in ("int8", "int64", "bool", "float16", "float64"):
        yield case(lambda x: R.astype(x, dtype), lambda x: x.to(getattr(torch, dtype)), real(9) * 9)
    yield case(
        lambda x: R.wrap_param(relax.const([1.1]), "float16"), lambda x: x.half(), np.float32([1.1])
    )


def statistics() -> Iterator[OperatorCase]:
    x = real(2, 3, 4)
    reductions = {
        "sum": torch.sum,
        "mean": torch.mean,
        "max": torch.amax,
        "min": torch.amin,
        "variance": lambda *a, **k: torch.var(*a, **k, correction=0),
        "std": lambda *a, **k: torch.std(*a, **k, correction=0),
    }
    for (name, fold), axis, keep in product(reductions.items(), (None, [1], [-1, 0]), BOTH):
        yield case(
            lambda x: getattr(R, name)(x, axis, keep),
            lambda x: fold(x, axis or [0, 1, 2], keepdim=keep),
            x,
        )
    ties = whole(3, 6, low=0, high=3)
    for axis, keep in product((0, -1), BOTH):
        yield case(lambda x: R.prod(x, axis, keep), lambda x: x.prod(axis, keep), x)
        yield case(lambda x: R.median(x, axis, keep), lambda x: tuple(x.median(axis, keep)), x)
    for name, axis, keep in product(("argmax", "argmin"), (None, 0, -1), BOTH):
        yield case(
            lambda x: getattr(R, name)(x, axis, keep), lambda x: getattr(x, name)(axis, keep), ties
        )
    yield case(R.median, torch.median, x)
    for axis in (0, -1):
        yield case(lambda x: R.cumsum(x, axis), lambda x: x.cumsum(axis), x)
        yield case(lambda x: R.cumprod(x, axis), lambda x: x.cumprod(axis), x)
        yield case(lambda x: R.cumsum(x, axis, exclusive=True), lambda x: x.cumsum(axis) - x, x)
    yield case(lambda x: R.cumsum(x, dtype="int64"), lambda x: x.flatten().cumsum(0), ties)
    yield case(lambda x: R.collapse_sum_to(x, (3, 1)), lambda x: x.sum_to_size(3, 1), x)
    yield case(R.collapse_sum_like, lambda x, y: x.sum_to_size(y.shape), x, real(2, 1, 4))
    for axis, down in product((0, -1), BOTH):
        yield case(lambda x: R.sort(x, axis, down), lambda x: x.sort(axis, down)[0], x)
        yield case(
            lambda x: R.argsort(x, axis, down, "int64"),
            lambda x: x.argsort(dim=axis, descending=down, stable=True),
            ties,
        )
        yield case(
            lambda x: R.topk(x, 2, axis, "both", down, "int64"),
            lambda x: tuple(x.topk(2, axis, down)),
            x,
        )
    for right in BOTH:
        yield case(
            lambda x, b: R.bucketize(x, b, right=right),
            lambda x, b: torch.bucketize(x, b, right=right),
            whole(20),
            np.int32([-3, 0, 1, 5]),
        )
    yield case(R.nonzero, lambda x: x.nonzero().T, ties)
    yield case(R.unique, torch.unique, ties)
    yield case(
        lambda x: R.unique(x, True, False, True, True),
        lambda x: x.unique(True, True, True),
        ties.ravel(),
    )
    yield case(
        lambda x: R.unique(x, False),
        lambda x: by_onnx("Unique", x, sorted=0),
        np.int32([2, 1, 2, 0]),
    )
    shares = np.float32([[0.1, 0.6, 0.3], [0.5, 0.25, 0.25]])
    yield case(
        R.multinomial_from_uniform,
        lambda p, u, rows: torch.searchsorted(p[rows[:, 0]].cumsum(1), u),
        shares,
        real(8, 1, low=0, high=1),
        index(8, 1, high=2),
    )


def linear_algebra() -> Iterator[OperatorCase]:
    for a, b in [((3,), (3,)), ((3,), (2, 3, 4)), ((2, 3), (3,)), ((2, 1, 30, 3), (5, 3, 4))]:
        yield case(R.matmul, torch.matmul, real(*a), real(*b))
    bytes_ = whole(4, 4, low=-128, high=128, dtype="int8")
    yield case(lambda a: R.matmul(a, a, "int32"), lambda a: a.int() @ a.int(), bytes_)
    yield case(R.outer, torch.outer, real(3), real(4))
    sums = {
        "ij,jk": [(2, 3), (3, 4)],
        "ii->i": [(3, 3)],
        "ii": [(3, 3)],
        "ji": [(2, 3)],
        "...ij,...jk->...ik": [(5, 2, 3), (5, 3, 4)],
        "ab,bc,c->a": [(2, 3), (3, 4), (4,)],
    }
    for text, shapes in sums.items():
        yield case(
            lambda *x: R.einsum(x, text),
            lambda *x: torch.einsum(text, *x),
            *(real(*s) for s in shapes),
        )


def creation() -> Iterator[OperatorCase]:
    x = real(3, 4)
    yield case(lambda v: R.full((2, 3), v), lambda v: v.expand(2, 3), real())
    yield case(R.full_like, lambda x, v: torch.full_like(x, v), x, real())
    yield case(lambda: R.zeros((2, 3), "int32"), lambda: torch.zeros(2, 3).int())
    yield case(lambda: R.ones((2, 3), "float32"), lambda: torch.ones(2, 3))
    yield case(R.zeros_like, torch.zeros_like, x)
    yield case(R.ones_like, torch.ones_like, x)
    for k in (-1, 0, 2):
        yield case(lambda: R.eye(3, 4, k), lambda: by_onnx("EyeLike", x, k=k))
        yield case(lambda x: R.eye_like(x, k), lambda x: by_onnx("EyeLike", x, k=k), x)
        yield case(lambda x: R.tril(x, k), lambda x: x.tril(k), real(2, 3, 4))
        yield case(lambda x: R.triu(x, k), lambda x: x.triu(k), real(2, 3, 4))
    for bounds in [(0, 7, 2), (5, -3, -3), (0.5, 2.0, 0.25)]:
        yield case(lambda: R.arange(*bounds), lambda: torch.arange(*bounds))
    for periodic in BOTH:
        yield case(
            lambda: R.hamming_window(7, periodic, 0.54, 0.46, "float32"),
            lambda: torch.hamming_window(7, periodic),
        )
    yield case(
        lambda x: R.shape_to_tensor(relax.ShapeExpr([3, 4])), lambda x: torch.tensor(x.shape), x
    )
    yield case(R.size, lambda x: torch.tensor(x.numel()), x)


def manipulation() -> Iterator[OperatorCase]:
    x = real(2, 3, 4)
    yield case(lambda x: R.reshape(x, (4, -1)), lambda x: x.reshape(4, -1), x)
    yield case(R.flatten, torch.flatten, x)
    yield case(R.nn.batch_flatten, lambda x: x.flatten(1), x)
    yield case(lambda x: R.broadcast_to(x, (2, 3, 4)), lambda x: x.expand(2, 3, 4), real(3, 1))
    yield case(lambda x: R.expand_dims(x, [0, -1]), lambda x: x[None, ..., None], x)
    yield case(R.squeeze, torch.squeeze, real(1, 3, 1))
    yield case(lambda x: R.squeeze(x, [-1]), lambda x: x.squeeze(-1), real(1, 3, 1))
    yield case(R.permute_dims, lambda x: x.permute(2, 1, 0), x)
    yield case(lambda x: R.permute_dims(x, [1, -1, 0]), lambda x: x.permute(1, 2, 0), x)
    for axis in (0, 1, -1):
        yield case(lambda x: R.flip(x, axis), lambda x: x.flip(axis), x)
        yield case(lambda *x: R.concat(x, axis), lambda *x: torch.cat(x, axis), x, -x)
        yield case(lambda *x: R.stack(x, axis), lambda *x: torch.stack(x, axis), x, -x)
        yield case(lambda x: R.split(x, 2, axis), lambda x: x.chunk(2, axis), x)
        yield case(lambda x: R.split(x, [1], axis), lambda x: x.tensor_split([1], axis), x)
        yield case(lambda x: R.repeat(x, 2, axis), lambda x: x.repeat_interleave(2, axis), x)
    yield case(lambda x: R.repeat(x, 2), lambda x: x.repeat_interleave(2), x)
    for repeats in [(2,), (2, 1, 1, 3)]:
        yield case(lambda x: R.tile(x, repeats), lambda x: x.tile(repeats), x)
    for order in ("ij", "xy"):
        yield case(
            lambda *x: R.meshgrid(x, order),
            lambda *x: torch.meshgrid(*x, indexing=order),
            real(2),
            real(3),
            real(4),
        )
    for begin, end, step in [(1, 3, 1), (-3, 99, 2), (3, 0, -1), (-1, -99, -2)]:
        bounds = [np.int64([v]) for v in (begin, end, step)]
        yield case(
            lambda x: R.strided_slice(x, [2], [begin], [end], [step]),
            lambda x: by_onnx("Slice", x, [begin], [end], [2], [step]),
            x,
        )
        yield case(
            R.dynamic_strided_slice,
            lambda x, b, e, s: by_onnx("Slice", x, b, e, [0], s),
            real(5),
            *bounds,
        )
    yield case(
        lambda x, y: R.slice_scatter(x, y, 1, 4, 2, 2),
        lambda x, y: x.slice_scatter(y, 2, 1, 4, 2),
        x,
        real(2, 3, 2),
    )
    yield case(
        lambda x: R.layout_transform(x, lambda i, j: (j // 4, i, j % 4), 7.0),
        lambda x: F.pad(x, (0, 2), value=7).reshape(3, 2, 4).transpose(0, 1),
        real(3, 6),
    )
    yield case(
        lambda x: R.nn.pixel_shuffle(x, 2), lambda x: F.pixel_shuffle(x, 2), real(2, 8, 2, 3)
    )
    for mode in ("constant", "reflect", "replicate", "circular"):
        yield case(
            lambda x: R.nn.pad(x, [0, 0, 2, 1, 0, 3], mode),
            lambda x: F.pad(x, (0, 3, 2, 1), mode),
            x,
        )


def indexing() -> Iterator[OperatorCase]:
    x = real(3, 4, 5)
    for axis in (0, -1):
        yield case(
            lambda x, i: R.take(x, i, axis),
            lambda x, i: by_onnx("Gather", x, i, axis=axis),
            x,
            index(2, 2, high=3),
        )
        yield case(
            lambda x, i: R.gather_elements(x, i, axis),
            lambda x, i: x.gather(axis, i),
            x,
            index(2, 3, 2, high=3),
        )
        yield case(
            lambda i: R.one_hot(i, 2.0, -1.0, 4, axis),
            lambda i: by_onnx("OneHot", i, 4, np.float64([-1, 2]), axis=axis),
            index(2, 3, high=5),
        )
    yield case(lambda x, i: R.take(x, i, 0, "wrap"), lambda x, i: x[i % 3], x, whole(9))
    yield case(lambda x, i: R.take(x, i, 0, "clip"), lambda x, i: x[i.clip(0, 2)], x, whole(9))
    yield case(
        lambda x, i: R.take(x, i, 0, "nan"),
        lambda x, i: F.pad(x, (0, 9), value=math.nan)[i],
        real(3),
        index(9, high=6),
    )
    for batch in (0, 1):
        yield case(
            lambda x, i: R.gather_nd(x, i, batch),
            lambda x, i: by_onnx("GatherND", x, i, batch_dims=batch),
            x,
            index(3, 2, high=3),
        )
    yield case(
        lambda x, *i: R.index_tensor(x, i),
        lambda x, *i: x[i],
        x,
        index(2, 1, high=3),
        index(3, high=4),
    )
    for add in BOTH:
        places = (np.int64([0, 2, -1 if add else 1]), np.int64([1, 3, 3]))
        yield case(
            lambda x, v, *i: R.index_put(x, i, v, add),
            lambda x, v, *i: x.index_put(i, v, add),
            real(3, 4),
            real(3),
            *places,
        )
    for how in ("update", "add", "mul", "max", "min"):
        theirs = "none" if how == "update" else how
        yield case(
            lambda *a: R.scatter_elements(*a, 1, how),
            lambda *a: by_onnx("ScatterElements", *a, axis=1, reduction=theirs),
            real(3, 4),
            whole(3, 3, low=-4, high=4, dtype="int64"),
            real(3, 3),
        )
        yield case(
            lambda *a: R.scatter_nd(*a, how),
            lambda *a: by_onnx("ScatterND", *a, reduction=theirs),
            x,
            index(6, 2, high=3),
            real(6, 5),
        )
    yield case(
        lambda x, n: R.reverse_sequence(x, n, 1, 0),
        lambda x, n: by_onnx("ReverseSequence", x, n, time_axis=1, batch_axis=0),
        x,
        np.int64([4, 1, 3]),
    )


def convolutions() -> Iterator[OperatorCase]:
    for rank, stride, dilation, groups in product((1, 2, 3), (1, 2), (1, 2), (1, 2)):
        x, space = real(2, 4, *(7, 6, 5)[:rank]), (3, 2, 2)[:rank]
        common = {"padding": 1, "dilation": dilation, "groups": groups}
        ours, theirs = getattr(R.nn, f"conv{rank}d"), getattr(F, f"conv{rank}d")
        yield case(
            lambda x, w: ours(x, w, stride, **common),
            lambda x, w: theirs(x, w, None, stride, **common),
            x,
            real(6, 4 // groups, *space),
        )
        common["output_padding"] = stride - 1
        ours, theirs = getattr(R.nn, f"conv{rank}d_transpose"), getattr(F, f"conv_transpose{rank}d")
        yield case(
            lambda x, w: ours(x, w, stride, **common),
            lambda x, w: theirs(x, w, None, stride, **common),
            x,
            real(4, 3, *space),
        )
    yield case(
        lambda x, w: R.nn.conv2d(
            x, w, (2, 1), (0, 1, 2, 3), data_layout="NHWC", kernel_layout="HWIO"
        ),
        lambda x, w: F.conv2d(
            F.pad(x.permute(0, 3, 1, 2), (1, 3, 0, 2)), w.permute(3, 2, 0, 1), stride=(2, 1)
        ).permute(0, 2, 3, 1),
        real(1, 5, 6, 3),
        real(2, 3, 3, 4),
    )
    yield case(
        lambda x, w: R.nn.conv2d(x, w, data_layout="NCHW2c", out_layout="NCHW"),
        lambda x, w: F.conv2d(x.permute(0, 1, 4, 2, 3).reshape(1, 4, 5, 5), w),
        real(1, 2, 5, 5, 2),
        real(3, 4, 2, 2),
    )


def pools() -> Iterator[OperatorCase]:
    for rank, size, padding, ceil in product((1, 2, 3), (2, 3), (0, 1), BOTH):
        x = real(1, 2, *(7, 6, 5)[:rank])
        common = {"padding": padding, "ceil_mode": ceil}
        for name, extra in [
            ("max", {"dilation": 1}),
            ("max", {"dilation": 2}),
            ("avg", {"count_include_pad": False}),
            ("avg", {"count_include_pad": True}),
        ]:
            ours, theirs = (getattr(m, f"{name}_pool{rank}d") for m in (R.nn, F))
            yield case(
                lambda x: ours(x, size, 2, **common, **extra),
                lambda x: theirs(x, size, 2, **common, **extra),
                x,
            )
    for rank, size in product((1, 2, 3), (1, 3, 8)):
        ours, theirs = (getattr(m, f"adaptive_avg_pool{rank}d") for m in (R.nn, F))
        yield case(
            lambda x: ours(x, size), lambda x: theirs(x, size), real(1, 2, *(7, 6, 5)[:rank])
        )
    yield case(
        lambda x: R.nn.max_pool2d(x, 2, 2, layout="NHWC"),
        lambda x: F.max_pool2d(x.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1),
        real(1, 4, 6, 3),
    )


def layers() -> Iterator[OperatorCase]:
    x = real(2, 4, 3, 5)
    for name in ("relu", "gelu", "selu", "silu"):
        yield case(getattr(R.nn, name), getattr(F, name), x)
    yield case(R.nn.gelu_tanh, lambda x: F.gelu(x, approximate="tanh"), x)
    yield case(lambda x: R.nn.leakyrelu(x, 0.2), lambda x: F.leaky_relu(x, 0.2), x)
    yield case(R.nn.prelu, F.prelu, x, real(4))
    yield case(lambda x: R.nn.softplus(x, 2.0, 1.0), lambda x: F.softplus(x, 2, 1), x)
    yield case(
        lambda x: R.nn.dropout(x, 0.5),
        lambda x: (F.dropout(x, 0.5, False), torch.ones_like(x)),
        x,
    )
    for name, axis in product(("softmax", "log_softmax"), (1, -1)):
        yield case(lambda x: getattr(R.nn, name)(x, axis), lambda x: getattr(F, name)(x, axis), x)
    for center, scale in product(BOTH, BOTH):
        flags = {"center": center, "scale": scale}

        def affine(gamma, beta):
            return gamma if scale else torch.ones_like(gamma), beta if center else None

        channels = (real(4), real(4))
        yield case(
            lambda *a: R.nn.layer_norm(*a, [-2, -1], **flags),
            lambda x, *a: F.layer_norm(x, (3, 5), *affine(*a)),
            x,
            real(3, 5),
            real(3, 5),
        )
        yield case(
            lambda *a: R.nn.group_norm(*a, 2, 1, [2, 3], **flags),
            lambda x, *a: F.group_norm(x, 2, *affine(*a)),
            x,
            *channels,
        )
        yield case(
            lambda *a: R.nn.instance_norm(*a, 1, [2, 3], **flags),
            lambda x, *a: F.instance_norm(x, None, None, *affine(*a)),
            x,
            *channels,
        )
        for training in BOTH:

            def batch_norm(x, gamma, beta, mean, variance):
                """PyTorch's moving variance is unbiased. ONNX's, like Relax's, is not."""
                moved = (
                    0.9 * variance + 0.1 * x.var((0, 2, 3), correction=0) if training else variance
                )
                return (
                    F.batch_norm(x, mean, variance.clone(), *affine(gamma, beta), training),
                    mean,
                    moved,
                )

            yield case(
                lambda *a: R.nn.batch_norm(*a, 1, **flags, training=training),
                batch_norm,
                x,
                *channels,
                real(4),
                real(4, low=0.5),
            )
    yield case(
        lambda x, w: R.nn.rms_norm(x, w, [-2, -1]),
        lambda x, w: F.rms_norm(x, (3, 5), w, 1e-5),
        x,
        real(3, 5),
    )
    yield case(
        R.nn.cross_entropy_with_logits,
        lambda x, y: F.cross_entropy(x, y),
        np.log(np.float32([[0.2, 0.8], [0.5, 0.5]])),
        real(2, 2, low=0),
    )
    for how in ("none", "sum", "mean"):
        for weights in ([], [real(4, low=0.1)]):
            yield case(
                lambda *a: R.nn.nll_loss(*a, reduction=how, ignore_index=1),
                lambda *a: F.nll_loss(*a, reduction=how, ignore_index=1),
                x,
                index(2, 3, 5, high=4),
                *weights,
            )
    for scale, corner, bias in product((None, 0.3), (None, "TopLeft", "BottomRight"), BOTH):

        def attention(q, k, v, added=0):
            hidden = torch.full((3, 5), -math.inf).triu(
                {None: 9, "TopLeft": 1, "BottomRight": 3}[corner]
            )
            heads = [t.transpose(1, 2) for t in (q, k, v)]
            return F.scaled_dot_product_attention(*heads, hidden + added, scale=scale).transpose(
                1, 2
            )

        factor = None if scale is None else tirx.FloatImm("float32", scale)
        inputs = [real(2, 3, 2, 4), real(2, 5, 2, 4), real(2, 5, 2, 6), real(2, 1, 3, 5)]
        yield case(
            lambda *a: R.nn.attention(*a, scale=factor, causal_mask=corner),
            attention,
            *inputs[: 3 + bias],
        )
    for dtype in ("int8", "uint8"):
        channels = (real(4, low=0.005, high=0.1), whole(4, low=0, dtype=dtype))
        yield case(
            lambda *a: R.quantize(*a, 1, dtype),
            lambda *a: by_onnx("QuantizeLinear", *a, axis=1),
            x,
            *channels,
        )
        yield case(
            lambda *a: R.dequantize(*a, 1),
            lambda *a: by_onnx("DequantizeLinear", *a, axis=1),
            whole(2, 4, low=0, high=127, dtype=dtype),
            *channels,
        )


def images() -> Iterator[OperatorCase]:
    x = real(1, 2, 5, 6)
    modes = ("half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel")
    for mode, size in product(modes, [(8, 9), (3, 4)]):

        def resized(x, **attributes):
            return by_onnx(
                "Resize",
                x,
                None,
                None,
                (1, 2, *size),
                coordinate_transformation_mode=mode,
                **attributes,
            )

        common = {"coordinate_transformation_mode": mode}
        yield case(
            lambda x: R.image.resize2d(x, size, **common), lambda x: resized(x, mode="linear"), x
        )
        for exclude in (0, 1):
            yield case(
                lambda x: R.image.resize2d(
                    x, size, method="cubic", cubic_alpha=-0.75, cubic_exclude=exclude, **common
                ),
                lambda x: resized(x, mode="cubic", exclude_outside=exclude),
                x,
            )
        for rounding in ("floor", "ceil", "round_prefer_floor", "round_prefer_ceil"):
            yield case(
                lambda x: R.image.resize2d(
                    x, size, method="nearest_neighbor", rounding_method=rounding, **common
                ),
                lambda x: resized(x, mode="nearest", nearest_mode=rounding),
                x,
            )
    yield case(
        lambda x: R.image.resize3d(x, (3, 5, 4)),
        lambda x: F.interpolate(x, (3, 5, 4), mode="trilinear"),
        real(1, 2, 2, 3, 5),
    )
    for corners in BOTH:
        yield case(
            lambda m: R.image.affine_grid(m, (3, 4), corners),
            lambda m: F.affine_grid(m, (2, 1, 3, 4), corners).permute(0, 3, 1, 2),
            real(2, 2, 3),
        )
        for method, padding in product(("bilinear", "nearest"), ("zeros", "border", "reflection")):
            yield case(
                lambda x, g: R.image.grid_sample(x, g, method, "NCHW", padding, corners),
                lambda x, g: F.grid_sample(x, g.permute(0, 2, 3, 1), method, padding, corners),
                x,
                real(1, 2, 3, 4),
            )


FAMILIES = (
    elementwise,
    statistics,
    linear_algebra,
    creation,
    manipulation,
    indexing,
    convolutions,
    pools,
    layers,
    images,
)
