"""Writes random kernels of blocks, which read each other's results as real operators do."""

from __future__ import annotations

from dataclasses import dataclass, field
from random import Random

from goldtest.fuzz.programs.scalars import indented, prim_func

_EXTENTS = (1, 2, 3, 4, 4, 5, 6, 8)
_MOST_ITERATIONS = 200
_ACCESSES = {
    "same": 14,
    "reduce": 4,
    "window": 2,
    "pad": 2,
    "flip": 1,
    "shift": 1,
    "crop": 1,
    "stride": 1,
    "repeat": 1,
    "wrap": 1,
    "fixed": 1,
}


@dataclass(frozen=True)
class _Array:
    name: str
    shape: tuple[int, ...]


@dataclass
class _Nest:
    """A block's axes with their extents, and how it reads its source."""

    spatial: dict[str, int] = field(default_factory=dict)
    reduced: dict[str, int] = field(default_factory=dict)
    indices: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)

    def add_spatial(self, extent: int) -> str:
        name = f"v{'ijlmn'[len(self.spatial)]}"
        self.spatial[name] = max(extent, 1)
        return name

    def add_reduced(self, extent: int) -> str:
        name = f"v{'krs'[len(self.reduced)]}"
        self.reduced[name] = extent
        return name

    def read_axis(self, access: str, length: int) -> None:
        """Adds the axes and the index with which one axis of the source is read."""
        if access == "reduce":
            index = self.add_reduced(length)
        elif access == "window" and length > 2:
            index = f"{self.add_spatial(length - 1)} + {self.add_reduced(2)}"
        elif access == "pad":
            axis = self.add_spatial(length + 2)
            self.conditions.append(f"1 <= {axis} and {axis} < {length + 1}")
            index = f"{axis} - 1"
        elif access == "flip":
            index = f"{length - 1} - {self.add_spatial(length)}"
        elif access == "shift" and length > 1:
            index = f"{self.add_spatial(length - 1)} + 1"
        elif access == "crop":
            index = self.add_spatial(length - 1)
        elif access == "stride":
            index = f"{self.add_spatial((length + 1) // 2)} * 2"
        elif access == "repeat":
            index = f"{self.add_spatial(length * 2)} // 2"
        elif access == "wrap":
            index = f"{self.add_spatial(length + 2)} % {length}"
        elif access == "fixed":
            index = str(length // 2)
        else:
            index = self.add_spatial(length)
        self.indices.append(index)

    @property
    def iterations(self) -> int:
        count = 1
        for extent in (*self.spatial.values(), *self.reduced.values()):
            count *= extent
        return count


class _KernelWriter:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._dtype = random.choice(("int32", "int32", "float32"))
        self._names = iter("ABCDEFGHJKLMNOPQ")
        self._parameters: list[_Array] = []
        self._temporaries: list[_Array] = []
        self._readable: list[_Array] = []
        self._body: list[str] = []

    def kernel(self) -> str:
        random = self._random
        shape = tuple(random.choice(_EXTENTS) for _ in range(random.choice((1, 2, 2, 2, 3))))
        source = self._parameter(shape)
        self._readable.append(source)
        stages = random.choice((1, 2, 2, 2, 3, 3))
        for number in range(stages):
            if random.random() < 0.15:
                source = random.choice(self._readable)
            source = self._stage(source, is_last=number == stages - 1)
            self._readable.append(source)
            if random.random() < 0.06:
                self._update_in_place(random.choice(self._readable))
        dtype = self._dtype
        parameters = [f'{a.name}: T.Buffer({a.shape}, "{dtype}")' for a in self._parameters]
        allocations = [
            f'{a.name} = T.sblock_alloc_buffer({a.shape}, "{dtype}")' for a in self._temporaries
        ]
        return prim_func(parameters, allocations + self._body)

    def _parameter(self, shape: tuple[int, ...]) -> _Array:
        self._parameters.append(_Array(next(self._names), shape))
        return self._parameters[-1]

    def _nest(self, source: _Array) -> _Nest:
        random = self._random
        for _ in range(5):
            nest = _Nest()
            is_elementwise = random.random() < 0.3
            for length in source.shape:
                access = random.choices(list(_ACCESSES), list(_ACCESSES.values()))[0]
                nest.read_axis("same" if is_elementwise else access, length)
            if not nest.spatial or (len(nest.spatial) < 3 and random.random() < 0.15):
                nest.add_spatial(random.choice(_EXTENTS))
            if nest.iterations <= _MOST_ITERATIONS:
                break
        return nest

    def _stage(self, source: _Array, is_last: bool) -> _Array:
        """Adds a block that reads `source`, and gives the buffer that it writes."""
        random = self._random
        nest = self._nest(source)
        value = f"{source.name}[{', '.join(nest.indices)}]"
        if nest.conditions:
            filler = self._constant(random.choice((0, 0, 1)))
            value = f"T.if_then_else({' and '.join(nest.conditions)}, {value}, {filler})"
        if not nest.conditions or random.random() < 0.3:
            value = self._combined(value, nest)

        axes = list(nest.spatial)
        if random.random() < 0.15:
            random.shuffle(axes)
        shape = tuple(nest.spatial[axis] for axis in axes)
        if is_last or random.random() < 0.12:
            result = self._parameter(shape)
        else:
            result = _Array(next(self._names), shape)
            self._temporaries.append(result)
        element = f"{result.name}[{', '.join(axes)}]"
        statements = self._reduction(element, value) if nest.reduced else [f"{element} = {value}"]
        self._add_block(result.name, nest, statements)
        return result

    def _combined(self, value: str, nest: _Nest) -> str:
        random = self._random
        axes = {**nest.spatial, **nest.reduced}
        roll = random.random()
        if roll < 0.15:
            return value
        if roll < 0.5:
            other = self._constant(random.choice((1, 2, 3)))
        elif roll < 0.55:
            other = f'T.Cast("{self._dtype}", {random.choice(list(axes))})'
        else:
            other = self._other_load(axes)
        if random.random() < 0.15:
            return f"T.max({value}, {other})"
        return f"({value} {random.choice('++**-')} {other})"

    def _other_load(self, axes: dict[str, int]) -> str:
        """A load from an earlier buffer that these axes fit into, or from a new parameter."""
        random = self._random
        if random.random() < 0.5:
            array = random.choice(self._readable)
            fitting = [[a for a in axes if axes[a] <= length] or ["0"] for length in array.shape]
            return f"{array.name}[{', '.join(random.choice(names) for names in fitting)}]"
        chosen = [axis for axis in axes if random.random() < 0.75] or list(axes)
        array = self._parameter(tuple(axes[axis] for axis in chosen))
        return f"{array.name}[{', '.join(chosen)}]"

    def _reduction(self, element: str, value: str) -> list[str]:
        kind = self._random.choice(("sum", "sum", "sum", "max", "min"))
        if kind == "sum":
            start = self._constant(self._random.choice((0, 0, 0, 0, 1)))
            update = f"{element} + {value}"
        else:
            start = f'T.{"min" if kind == "max" else "max"}_value("{self._dtype}")'
            update = f"T.{kind}({element}, {value})"
        return ["with T.init():", f"    {element} = {start}", f"{element} = {update}"]

    def _update_in_place(self, array: _Array) -> None:
        nest = _Nest()
        for length in array.shape:
            nest.read_axis("same", length)
        element = f"{array.name}[{', '.join(nest.indices)}]"
        name = f"update_{next(self._names)}"
        self._add_block(name, nest, [f"{element} = {element} + {self._constant(1)}"])

    def _add_block(self, name: str, nest: _Nest, statements: list[str]) -> None:
        axes = {**nest.spatial, **nest.reduced}
        loops = ", ".join(axis[1:] for axis in axes)
        kinds = "S" * len(nest.spatial) + "R" * len(nest.reduced)
        remap = f'{", ".join(axes)} = T.axis.remap("{kinds}", [{loops}])'
        block = [f'with T.sblock("{name}"):', *indented([remap, *statements])]
        extents = ", ".join(map(str, axes.values()))
        iterator = f"T.grid({extents})" if len(axes) > 1 else f"range({extents})"
        self._body += [f"for {loops} in {iterator}:", *indented(block)]

    def _constant(self, number: int) -> str:
        return f"T.{self._dtype}({number})"


def random_kernel(random: Random) -> str:
    """The TVMScript of a function of one to three stages."""
    return _KernelWriter(random).kernel()
