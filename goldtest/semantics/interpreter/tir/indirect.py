"""Loads and stores at indices that are terms, which the prover alone meets."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from goldtest.semantics.interpreter.poison import Value, join
from goldtest.semantics.interpreter.tir import access
from goldtest.semantics.interpreter.tir.access import Elements
from goldtest.semantics.interpreter.tir.machine import Machine
from goldtest.semantics.model.types import BOOL, INT64
from goldtest.semantics.outcome import unsupported

_MOST_ELEMENTS = 1 << 14


def is_indirect(m: Machine, target: Elements) -> bool:
    return m.symbolic and any(map(m.arithmetic.is_symbolic, target.indices))


def read(m: Machine, target: Elements) -> Value:
    """Looks each lane's element up among all that the buffer may reach."""
    position, inside = _position(m, target)
    view = target.view
    kind, memory = view.element.scalar, view.data.memory
    position, bases = np.broadcast_arrays(np.asarray(position, object), view.base)
    result = np.empty(position.shape, object)
    for base in np.unique(bases).tolist():
        cells = join(*memory.read(kind, np.arange(base, base + view.limit)))
        cells = access.as_terms(m, cells, kind)
        result[bases == base] = m.arithmetic.lookup(cells, position[bases == base], kind)
    if (m.logs or m.ordering) and not memory.read_only:
        access.log(m, target, view.base + np.arange(view.limit), m.mask)
    stray = m.arithmetic.undefined(kind, is_stray_load=True)
    return m.arithmetic.select(inside, result[()], stray, kind)


def write(m: Machine, target: Elements, value: Value) -> None:
    """Stores to every element that the buffer may reach, on the condition that it is the one."""
    view = target.view
    if any(np.shape(item)[-1:] > (1,) for item in (*target.indices, value, m.mask, m.guard)):
        raise unsupported("a vector store at indices that depend on the data")
    position, inside = _position(m, target)
    m.require(inside)
    everywhere = np.arange(view.limit)
    flat = replace(view, data=replace(view.data, offset=0), offset=0)
    flat.shape, flat.strides = (view.limit,), (1,)
    access.refuse_stray_load(m, value)
    guard = m.guard
    is_the_one = m.arithmetic.binary("eq", INT64, position, everywhere)
    m.guard = m.arithmetic.binary("and", BOOL, guard, is_the_one)
    access.write(m, Elements(target.name, flat, (everywhere,), target.exprs[:1]), value)
    m.guard = guard


def _position(m: Machine, target: Elements) -> tuple[Value, Value]:
    """The position within the allocation, and the condition under which it is in bounds."""
    view, arithmetic = target.view, m.arithmetic
    if view.element.lanes > 1 or view.layout is not None or view.limit > _MOST_ELEMENTS:
        raise unsupported(f"an index into {target.name} that depends on the data")
    position, inside = view.start, True
    for axis, expr in enumerate(target.exprs):
        index = arithmetic.cast(target.indices[axis], expr.type.scalar, INT64)
        step = arithmetic.binary("mul", INT64, index, view.strides[axis])
        position = arithmetic.binary("add", INT64, position, step)
        if view.checks_axes:
            inside = arithmetic.binary("and", BOOL, inside, _within(m, index, view.shape[axis]))
    inside = arithmetic.binary("and", BOOL, inside, _within(m, position, view.limit))
    return position, inside


def _within(m: Machine, index: Value, extent: Value) -> Value:
    above = m.arithmetic.binary("le", INT64, 0, index)
    return m.arithmetic.binary("and", BOOL, above, m.arithmetic.binary("lt", INT64, index, extent))
