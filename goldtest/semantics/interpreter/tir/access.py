"""Loads and stores, with their checks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from goldtest.semantics.interpreter import poison
from goldtest.semantics.interpreter.poison import Codes, Poisoned, Value, join, split, worst
from goldtest.semantics.interpreter.tir.lanes import Lane, Mask, at, both, element_text, negate
from goldtest.semantics.interpreter.tir.machine import Machine
from goldtest.semantics.interpreter.tir.races import IDLE, Access
from goldtest.semantics.interpreter.tir.views import Pointer, View
from goldtest.semantics.model import tir
from goldtest.semantics.model.types import ValueType
from goldtest.semantics.outcome import Faulted, FaultKind, unsupported

# What counts as stored by an atomic operation, and by the start of an mbarrier.
_ATOMIC = np.iinfo(np.int64).min + 2
_NO_DATA = np.iinfo(np.int64).min + 3


@dataclass(slots=True)
class Elements:
    """What an access names. `exprs` are the expressions that gave `indices`."""

    name: str
    view: View
    indices: tuple[Value, ...]
    exprs: tuple[tir.Expr, ...]


def view_of(m: Machine, buffer: tir.Buffer) -> View:
    try:
        view: View = m.frame.variables[buffer]
    except KeyError:
        raise unsupported(f"the buffer {buffer.name}, which nothing declares") from None
    return view


def elements(m: Machine, buffer: tir.Buffer, exprs: tuple[tir.Expr, ...]) -> Elements:
    view = view_of(m, buffer)
    if len(exprs) != len(view.shape):
        raise unsupported(f"{len(exprs)} indices into {buffer.name}, of rank {len(view.shape)}")
    if view.layout is not None and view.layout.thread_axes:
        raise unsupported(f"an index into {buffer.name}, which is spread over threads")
    indices = [m.defined(expr, "an index") for expr in exprs]
    for axis, expr in enumerate(exprs):
        if expr.type.name == "uint64" and not m.arithmetic.is_symbolic(indices[axis]):
            if isinstance(indices[axis], np.ndarray):
                indices[axis] = indices[axis].astype(np.int64)
    return Elements(buffer.name, view, tuple(indices), exprs)


def through_pointer(m: Machine, data: tir.Expr, kind: ValueType, positions: Value) -> Elements:
    """The elements of type `kind` at `positions` past the pointer `data`."""
    pointer = m.evaluate(data)
    if not isinstance(pointer, Pointer):
        raise unsupported("a handle that is no known memory")
    view = View(pointer, kind, (pointer.size * 8 // kind.bits,), (1,), 0, checks_axes=False)
    return Elements(pointer.memory.name, view, (positions,), (data,))


def locate(target: Elements) -> tuple[Value, Mask]:
    """The addresses of the scalars, and where they are out of bounds. There they are made valid."""
    view = target.view
    outside: Mask = False
    if view.checks_axes:
        for index, extent in zip(target.indices, view.shape, strict=True):
            outside = outside | _outside(index, extent)
    position = view.flat_index(target.indices)
    width = view.element.lanes
    if width > 1:
        count = target.exprs[-1].type.lanes if target.exprs else 1
        position = _each_lane(position * width, count, width) + np.tile(np.arange(width), count)
        outside = outside if outside is False else _each_lane(outside, count, width)
    if type(view.start) is not int or view.start:
        position = position + view.start
    outside = outside | _outside(position, view.limit)
    if outside is not False:
        position = position * negate(outside)
    if type(view.base) is not int or view.base:
        position = position + view.base
    return position, outside


def _outside(index: Value, extent: Value) -> Mask:
    if type(extent) is not int or extent < 0:
        return both(True, (index < 0) | (index >= extent))
    if not isinstance(index, np.ndarray):
        return not 0 <= index < extent
    # As an unsigned number, a negative one is large.
    found = index.view(np.uint64) >= extent
    return found if np.count_nonzero(found) else False


def _each_lane(value: Value, count: int, width: int) -> Value:
    """Repeats each of the `count` vector lanes of `value` `width` times."""
    return np.repeat(value + np.zeros(count, np.asarray(value).dtype), width, axis=-1)


def read(m: Machine, target: Elements) -> Value:
    """Loads elements whose indices are numbers."""
    view = target.view
    kind, memory = view.element.scalar, view.data.memory
    address, outside = locate(target)
    running = m.mask if outside is False else both(m.mask, negate(outside))
    if running is False:
        value, codes = m.arithmetic.constant(0, kind), None
    else:
        value, codes = memory.read(kind, address)
        if (m.logs or m.ordering) and not memory.read_only:
            log(m, target, address, running)
    if codes is not None:
        codes = _name_unwritten(m, target, codes)
    if outside is not False:
        describe = _out_of_bounds(m, target, "the load of")
        codes = worst(codes, m.poison(outside, describe, poison.OUT_OF_BOUNDS))
    return value if codes is None else join(value, codes)


def write(m: Machine, target: Elements, value: Value) -> None:
    """Stores to elements whose indices are numbers."""
    view = target.view
    kind, memory = view.element.scalar, view.data.memory
    refuse_stray_load(m, value)
    address, outside = locate(target)
    running = m.mask
    if outside is not False:
        m.check(outside, _out_of_bounds(m, target, "the store to"))
        running = both(running, negate(outside))
        if running is False:
            return
    if memory.is_constant:
        m.check(True, _constant_written(m, target))
    if m.guard is not True:
        old = join(*memory.read(kind, address))
        if m.logs:
            log(m, target, address, running)
        value = m.arithmetic.select(m.guard, as_terms(m, value, kind), as_terms(m, old, kind), kind)
    value, codes = split(value)
    cells, cell_values, cell_codes = _scatter(m, kind, running, address, value, codes)
    if m.logs or m.ordering:
        undo = None
        if m.trials and memory.depth < len(m.logs):
            undo = (cells, *memory.read(kind, cells))
        stored = _identity(m, kind, value, codes) if m.racing or m.ordering else None
        if stored is not None and kind.bits < 8:
            stored = stored * 2 + address % 2
        log(m, target, address, running, is_store=True, stored=stored, undo=undo)
    memory.write(kind, cells, cell_values, cell_codes)


def touch(
    m: Machine, target: Elements, verb: str, is_store: bool, is_atomic: bool = False
) -> Value:
    """Checks and logs an access whose effect the caller sees to. Gives its addresses."""
    address, outside = locate(target)
    m.check(outside, _out_of_bounds(m, target, verb))
    if m.logs or m.ordering:
        stored = _ATOMIC if is_atomic else _NO_DATA if is_store else None
        log(m, target, address, m.mask, is_store, stored, is_atomic=is_atomic, verb=verb)
    return address


def refuse_stray_load(m: Machine, value: Value) -> None:
    """A load out of bounds is a fault once its value is stored: no `Select` has discarded it."""
    if type(value) is Poisoned:
        codes = value.codes

        def describe(lane: Lane) -> Faulted:
            outcome = m.execution.origins.fault(at(codes, lane), "a store").outcome
            assert isinstance(outcome, Faulted)
            return outcome

        m.check(codes >= poison.OUT_OF_BOUNDS, describe)
    if m.symbolic and (is_clean := m.arithmetic.has_no_stray_load(split(value)[0])) is not True:
        m.require(is_clean)


def as_terms(m: Machine, value: Value, kind: ValueType) -> Value:
    """`value`, with a term that is never defined in place of poison."""
    if type(value) is not Poisoned:
        return value
    select, is_stray = m.arithmetic.select, value.codes >= poison.OUT_OF_BOUNDS
    terms = select(value.codes != 0, m.arithmetic.undefined(kind), value.value, kind)
    if not np.any(is_stray):
        return terms
    return select(is_stray, m.arithmetic.undefined(kind, is_stray_load=True), terms, kind)


def _scatter(
    m: Machine, kind: ValueType, running: Mask, address: Value, value: Value, codes: Codes | None
) -> tuple[Value, Value, Codes | None]:
    """The addresses, values and codes of the running lanes, in shapes that can be assigned."""
    shapes = {x.shape for x in (running, address, value, codes) if isinstance(x, np.ndarray)}
    if not shapes or (running is True and shapes == {np.shape(address)}):
        return address, value, codes
    shape = np.broadcast_shapes(*shapes)

    def spread(item: Value) -> Value:
        item = item if np.shape(item) == shape else np.broadcast_to(item, shape)
        return item if running is True else item[chosen]

    chosen = running if np.shape(running) == shape else np.broadcast_to(running, shape)
    if isinstance(value, np.ndarray):
        value = spread(value)
    return spread(address), value, None if codes is None else spread(codes)


def _identity(m: Machine, kind: ValueType, value: Value, codes: Codes | None) -> Value:
    """Numbers that are equal where the same is stored. All poison counts as the same."""
    numbers = m.arithmetic.identity(value, kind)
    return numbers if codes is None else np.where(codes != 0, np.iinfo(np.int64).min + 1, numbers)


def log(
    m: Machine,
    target: Elements,
    address: Value,
    running: Mask,
    is_store: bool = False,
    stored: Value = None,
    undo: tuple[Value, Value, Codes | None] | None = None,
    is_atomic: bool = False,
    verb: str = "",
) -> None:
    """Records an access for the loops and the threads that share its memory."""
    memory, kernel = target.view.data.memory, m.kernel
    for_loops = memory.depth < len(m.logs)
    for_threads = kernel is not None and kernel.watched and not memory.private_to_thread
    ordering = m.ordering
    if ordering is not None:
        is_seen = kernel is None or not kernel.narrowed or ordering.groups is not None
        for_threads = is_seen and ordering.watches(memory, is_store)
    if not for_loops and not for_threads:
        return
    m.time += 1
    address = np.asarray(address) if running is True else np.where(running, address, IDLE)
    kind = target.view.element.scalar
    access = Access(
        memory, kind, address, is_store, m.time, m.time, target.name, target.indices, m.now()
    )
    access.stored, access.undo, access.is_atomic, access.verb = stored, undo, is_atomic, verb
    key = access.key()
    if for_loops:
        m.logs[-1].add(key, access)
    if ordering is not None and for_threads:
        ordering.record(access, key, m.execution.settings.races)
    elif kernel is not None and for_threads:
        kernel.between_barriers.add(key, access)
        if "warp" in kernel.facts.barriers or kernel.between_block_barriers.accesses:
            kernel.between_block_barriers.add(key, access)


def _name_unwritten(m: Machine, target: Elements, codes: Codes) -> Codes:
    """Replaces the codes of memory that was never written by ones that name this load."""
    moment, frame = m.now(), m.frame

    def describe(lane: Lane) -> Faulted:
        access = element_text(target.name, target.indices, lane)
        text = f"{access} is loaded before anything is stored there"
        depends_on = frame.dependence(*target.exprs)
        return moment.fault(FaultKind.UNINITIALISED, text, lane, access, depends_on)

    unwritten = codes == poison.NEVER_WRITTEN
    return worst(codes * negate(unwritten), m.poison(unwritten, describe))


def _out_of_bounds(m: Machine, target: Elements, verb: str) -> Callable[[Lane], Faulted]:
    moment, frame, view = m.now(), m.frame, target.view

    def describe(lane: Lane) -> Faulted:
        lane = (*lane[:-1], lane[-1] // view.element.lanes) if lane else lane
        access = element_text(target.name, target.indices, lane)
        shape = tuple(int(at(extent, lane)) for extent in view.shape)
        wrong = [i for i, n in enumerate(shape) if not 0 <= at(target.indices[i], lane) < n]
        if wrong:
            text = f"{verb} {access} is outside the shape {shape}"
            expr = target.exprs[wrong[0]]
            valid = range(shape[wrong[0]]) if _is_an_input(frame.facts.definitions, expr) else None
            depends_on = frame.dependence(expr, valid=valid)
        else:
            size = f"{view.data.size} bytes of {view.data.memory.name}"
            text = f"{verb} {access} is outside the {size}"
            depends_on = frame.dependence(*target.exprs)
        return moment.fault(FaultKind.OUT_OF_BOUNDS, text, lane, access, depends_on)

    return describe


def _constant_written(m: Machine, target: Elements) -> Callable[[Lane], Faulted]:
    def describe(lane: Lane) -> Faulted:
        access = element_text(target.name, target.indices, lane)
        text = f"the store to {access} changes a constant that later calls use too"
        return m.now().fault(FaultKind.CONSTANT_WRITTEN, text, lane, access)

    return describe


def _is_an_input(definitions: dict[tir.Var, tir.Expr], expr: tir.Expr) -> bool:
    """Whether `expr` is a loaded element or a parameter, but for casts and other names."""
    if isinstance(expr, tir.Cast):
        return _is_an_input(definitions, expr.value)
    if isinstance(expr, tir.Var) and expr in definitions:
        return _is_an_input(definitions, definitions[expr])
    return isinstance(expr, tir.Load | tir.Var)
