"""The regions that are the operands of a tile operation."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.interpreter.tir import access, layouts, pointers
from goldtest.semantics.interpreter.tir.access import Elements
from goldtest.semantics.interpreter.tir.lanes import Lane, Mask, at, both, negate
from goldtest.semantics.interpreter.tir.machine import Machine
from goldtest.semantics.interpreter.tir.views import View, compact_strides
from goldtest.semantics.model.layouts import Layout
from goldtest.semantics.model.tiles import TileRegion
from goldtest.semantics.outcome import Faulted, FaultKind, unsupported


@dataclass(frozen=True)
class BoundRegion:
    """A region as the running lanes see it. A *position* counts its elements in row-major order."""

    region: TileRegion
    view: View
    starts: tuple[Value, ...]
    shape: tuple[int, ...]

    @staticmethod
    def of(m: Machine, region: TileRegion) -> BoundRegion:
        view = access.view_of(m, region.buffer)
        shape = tuple(pointers.number(m, each, "the shape of a tile") for each in region.extents)
        if view.element.lanes > 1 or len(shape) != len(view.shape) or min(shape, default=1) < 1:
            raise unsupported(f"a tile of {region.buffer.name} of the shape {shape}")
        starts = tuple(m.integer(start, "the start of a tile") for start in region.starts)
        return BoundRegion(region, view, starts, shape)

    @property
    def name(self) -> str:
        return self.region.buffer.name

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def spread(self) -> Layout | None:
        """Its layout, if that spreads it over threads."""
        layout = self.view.layout
        return layout if layout is not None and layout.thread_axes else None

    @property
    def is_private(self) -> bool:
        """Whether each thread has all of it to itself."""
        return self.spread is None and self.view.data.memory.private_to_thread

    def elements(self, positions: Value) -> Elements:
        steps = zip(self.starts, compact_strides(self.shape), self.shape, strict=True)
        indices = tuple(start + positions // stride % extent for start, stride, extent in steps)
        return Elements(self.name, self.view, indices, self.region.starts)

    def in_buffer(self, positions: Value) -> Value:
        """The row-major positions of some of its elements in the whole buffer."""
        indices, strides = self.elements(positions).indices, compact_strides(self.view.shape)
        return sum(index * stride for index, stride in zip(indices, strides, strict=True))

    def lies_inside(self, positions: Value) -> Mask:
        """Which of some elements lie within the shape of the buffer."""
        inside: Mask = True
        for index, extent in zip(self.elements(positions).indices, self.view.shape, strict=True):
            inside = inside & (index >= 0) & (index < extent)
        return inside

    def held(self, m: Machine) -> tuple[Value, Mask]:
        """The positions that each thread holds of a region that is spread, and which are real."""
        kernel, layout = pointers.kernel_of(m, "a tile that is spread over threads"), self.spread
        assert layout is not None
        self._require_inside(m)
        shape = [pointers.uniform(m, extent, "a shape") for extent in self.view.shape]
        table = layouts.holdings(layout, math.prod(shape), kernel.threads.size)
        table = table.reshape(*kernel.threads.shape[:-1], -1)
        positions, is_held = 0, table >= 0
        axes = zip(self.starts, self.shape, shape, compact_strides(shape), strict=True)
        for start, extent, whole, stride in axes:
            index = table // stride % whole - start
            positions = positions * extent + index
            is_held = is_held & (index >= 0) & (index < extent)
        slots = np.flatnonzero(is_held.reshape(-1, is_held.shape[-1]).any(axis=0))
        if not len(slots):
            raise unsupported(f"a tile of {self.name} that no thread holds")
        return (positions * is_held)[..., slots], is_held[..., slots]

    def require_held(self, m: Machine, positions: Value) -> None:
        """Each running thread has to hold its elements of a region that is spread."""
        if self.spread is not None and m.kernel is not None:
            self._require_inside(m)
            is_held = layouts.holds(self.spread, self.in_buffer(positions), m.kernel.threads)
            if both(m.mask, ~is_held) is not False:
                raise unsupported(f"an operand {self.name} whose elements lie in other threads")

    def _require_inside(self, m: Machine) -> None:
        moment = m.now()

        def describe(lane: Lane) -> Faulted:
            starts = [at(start, lane) for start in self.starts]
            parts = (f"{a}:{a + n}" for a, n in zip(starts, self.shape, strict=True))
            text = f"the tile {self.name}[{', '.join(parts)}] is outside its buffer"
            return moment.fault(FaultKind.OUT_OF_BOUNDS, text, lane)

        m.check(negate(self.lies_inside(0) & self.lies_inside(self.count - 1)), describe)
