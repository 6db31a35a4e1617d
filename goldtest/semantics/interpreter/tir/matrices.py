"""The matrix intrinsics of a warp: CUDA's wmma and Metal's simdgroup matrices.

How a fragment lies in its buffer is not specified. Here fragment number `i` is the `i`th run of
rows x columns elements, so a buffer of fragments may not be indexed by loads and stores as well.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from goldtest.semantics.interpreter.tir import access, kernels, products
from goldtest.semantics.interpreter.tir.access import Elements
from goldtest.semantics.interpreter.tir.machine import Handler, Machine
from goldtest.semantics.model import tir
from goldtest.semantics.outcome import unsupported

Shape = tuple[int, int]


def _fragment(m: Machine, data: tir.Expr, index: tir.Expr, shape: Shape | None) -> Elements:
    """Without `shape`, the fragment has the one with which its buffer was filled or loaded."""
    if not isinstance(data, tir.Buffer) or m.frame.facts.root(data) in m.frame.facts.indexed:
        raise unsupported("a matrix fragment that is also used as a plain buffer")
    root = m.frame.facts.root(data)
    known = m.fragment_shapes.get(root, shape)
    if known is None or shape not in (None, known):
        raise unsupported(f"the fragments of {data.name}, whose shape is not known")
    m.fragment_shapes[root] = known
    count = known[0] * known[1]
    positions = m.integer(index, "the number of a fragment") * count + np.arange(count)
    m.execution.spend(4 * count * m.lanes)
    return access.through_pointer(m, data, data.type, positions)


def _tile(m: Machine, call: tir.Intrinsic, at: int, shape: Shape, transposed: bool) -> Elements:
    """The matrix in memory that the pointer `args[at]` and the stride after it describe."""
    stride = m.integer(call.args[at + 1], "a stride")
    row, column = np.divmod(np.arange(shape[0] * shape[1]), shape[1])
    positions = column * stride + row if transposed else row * stride + column
    return access.through_pointer(m, call.args[at], call.args[0].type, positions)


def _wmma_shape(m: Machine, call: tir.Intrinsic) -> Shape:
    rows, columns, depth = (m.integer(arg, "the shape of a fragment") for arg in call.args[1:4])
    scope = call.args[0].scope if isinstance(call.args[0], tir.Buffer) else ""
    shapes = {"wmma.matrix_a": (rows, depth), "wmma.matrix_b": (depth, columns)}
    return shapes.get(scope, (rows, columns))


def _wmma_fill(m: Machine, call: tir.Intrinsic) -> None:
    fragment = _fragment(m, call.args[0], call.args[4], _wmma_shape(m, call))
    access.write(m, fragment, m.evaluate(tir.Cast(call.args[0].type, call.args[5])))


def _wmma_move(m: Machine, call: tir.Intrinsic) -> None:
    shape = _wmma_shape(m, call)
    fragment = _fragment(m, call.args[0], call.args[4], shape)
    _move(m, call, fragment, _tile(m, call, 5, shape, m.evaluate(call.args[7]) == "col_major"))


def _simdgroup_shape(m: Machine, columns: tir.Expr, rows: tir.Expr) -> Shape:
    return m.integer(rows, "the shape of a fragment"), m.integer(columns, "the shape of a fragment")


def _simdgroup_fill(m: Machine, call: tir.Intrinsic) -> None:
    fragment = _fragment(m, call.args[0], call.args[1], _simdgroup_shape(m, *call.args[3:5]))
    access.write(m, fragment, m.evaluate(tir.Cast(call.args[0].type, call.args[2])))


def _simdgroup_move(m: Machine, call: tir.Intrinsic) -> None:
    shape = _simdgroup_shape(m, *call.args[4:6])
    fragment = _fragment(m, call.args[0], call.args[1], shape)
    _move(m, call, fragment, _tile(m, call, 2, shape, bool(m.integer(call.args[6], "a layout"))))


def _move(m: Machine, call: tir.Intrinsic, fragment: Elements, tile: Elements) -> None:
    source, target = (tile, fragment) if "load" in call.name else (fragment, tile)
    access.write(m, target, access.read(m, source))


def _multiply_accumulate(m: Machine, call: tir.Intrinsic) -> None:
    """D = A @ B + C, summed in the type of C and in order."""
    d_data, d_index, a_data, a_index, b_data, b_index, c_data, c_index = call.args
    kind = c_data.type
    total = access.read(m, _fragment(m, c_data, c_index, None))
    a, b = (
        products.converted(m, access.read(m, _fragment(m, data, index, None)), data.type, kind)
        for data, index in ((a_data, a_index), (b_data, b_index))
    )
    assert isinstance(a_data, tir.Buffer) and isinstance(b_data, tir.Buffer)
    rows, depth = m.fragment_shapes[m.frame.facts.root(a_data)]
    columns = m.fragment_shapes[m.frame.facts.root(b_data)][1]
    total = products.multiply_add(m, call, kind, (a, b, total), (rows, columns, depth))
    access.write(m, _fragment(m, d_data, d_index, (rows, columns)), total)


def _once_for_each_warp(run: Callable[[Machine, tir.Intrinsic], None]) -> Handler:
    def handler(m: Machine, call: tir.Intrinsic) -> None:
        kernel = m.kernel
        if kernel is None or kernel.narrowed:
            run(m, call)
            return
        first_threads = kernel.threads.ravel()[:: kernel.threads_per_matrix]
        # Stores of matrices have no implied barriers, so only their loads are watched.
        watched: AbstractContextManager[None] = nullcontext()
        if m.ordering is not None and "load" in call.name:
            watched = m.ordering.by_groups(first_threads, kernel.threads_per_matrix)
        with kernels.only_threads(m, kernel, first_threads) as any_runs, watched:
            if any_runs:
                run(m, call)

    return handler


INTRINSICS: dict[str, Handler] = {
    "tvm_fill_fragment": _once_for_each_warp(_wmma_fill),
    "tvm_load_matrix_sync": _once_for_each_warp(_wmma_move),
    "tvm_store_matrix_sync": _once_for_each_warp(_wmma_move),
    "tvm_mma_sync": _once_for_each_warp(_multiply_accumulate),
    "make_filled_simdgroup_matrix": _once_for_each_warp(_simdgroup_fill),
    "simdgroup_load": _once_for_each_warp(_simdgroup_move),
    "simdgroup_store": _once_for_each_warp(_simdgroup_move),
    "simdgroup_multiply_accumulate": _once_for_each_warp(_multiply_accumulate),
}
