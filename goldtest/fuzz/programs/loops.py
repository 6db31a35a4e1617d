"""Writes random functions of plain loops, branches and bindings, for the passes of lowering."""

from __future__ import annotations

from random import Random

from goldtest.fuzz.programs.scalars import FLOATS, INTEGERS, ExpressionWriter, indented, prim_func

_LENGTH = 16
_SERIAL_KINDS = ("T.serial", "T.serial", "T.serial", "T.unroll")
_CONCURRENT_KINDS = ("T.vectorized", "T.vectorized", "T.vectorized", "T.parallel", "vthread")


class _LoopWriter:
    """A and B are read, and Out is written. Every temporary is filled before it is used."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._dtype = random.choice((*INTEGERS, *INTEGERS, *FLOATS))
        self._expressions = ExpressionWriter(random, self._leaf)
        self._indices = ExpressionWriter(random, self._index_leaf)
        self._readable = ["A", "B"]
        self._writable = ["Out"]
        self._loops: dict[str, range] = {}
        self._bound: list[str] = []
        self._count = 0

    def function(self) -> str:
        buffer = f'T.Buffer(({_LENGTH},), "{self._dtype}")'
        parameters = [f"A: {buffer}", f"B: {buffer}", f"Out: {buffer}", "x: T.int32"]
        body = []
        for _ in range(self._random.choice((0, 0, 1, 2))):
            body += self._temporary()
        for _ in range(self._random.choice((1, 1, 2))):
            body += self._loop(depth=2)
        for name in self._writable[1:]:
            loop = self._name("i")
            body.append(f"for {loop} in range({_LENGTH}):")
            body.append(f"    Out[{loop}] = Out[{loop}] + {name}[{loop}]")
        return prim_func(parameters, body)

    def _name(self, stem: str) -> str:
        self._count += 1
        return f"{stem}{self._count}"

    def _temporary(self) -> list[str]:
        name, loop = self._name("Temp"), self._name("i")
        self._loops[loop] = range(_LENGTH)
        value = self._expressions.value(self._dtype, 1)
        del self._loops[loop]
        self._readable.append(name)
        self._writable.append(name)
        kind = self._random.choice(("range", "range", "T.vectorized"))
        return [
            f'{name} = T.alloc_buffer(({_LENGTH},), "{self._dtype}")',
            f"for {loop} in {kind}({_LENGTH}):",
            f"    {name}[{loop}] = {value}",
        ]

    def _statements(self, depth: int) -> list[str]:
        random = self._random
        bound = len(self._bound)
        lines = []
        for _ in range(random.choice((1, 1, 2))):
            roll = random.random()
            if depth > 0 and roll < 0.3:
                lines += self._loop(depth - 1)
            elif depth > 0 and roll < 0.55:
                lines.append(f"if {self._condition()}:")
                lines += indented(self._statements(depth - 1))
                if random.random() < 0.4:
                    lines += ["else:", *indented(self._statements(depth - 1))]
            else:
                if roll > 0.85:
                    lines.append(self._binding())
                lines.append(self._store())
        del self._bound[bound:]
        return lines

    def _condition(self) -> str:
        random = self._random
        if random.random() < 0.3:
            return self._expressions.condition(self._dtype, random.randrange(2))
        condition = self._indices.condition("int32", random.randrange(3))
        return f"T.likely({condition})" if random.random() < 0.2 else condition

    def _binding(self) -> str:
        value = self._expressions.value(self._dtype, 1)
        self._bound.append(self._name("v"))
        return f"{self._bound[-1]}: T.let[T.{self._dtype}] = {value}"

    def _store(self) -> str:
        random = self._random
        element = f"{random.choice(self._writable)}[{self._index()}]"
        value = self._expressions.value(self._dtype, random.randrange(4))
        if random.random() < 0.4:
            return f"{element} = {element} + {value}"
        return f"{element} = {value}"

    def _loop(self, depth: int) -> list[str]:
        random = self._random
        name = self._name("i")
        start = random.choice((0, 0, 0, 0, 1, 2))
        stop = start + random.choice((1, 2, 3, 4, 4, 8) if self._loops else (4, 6, 8, 8))
        is_concurrent = random.random() < 0.35
        kind = random.choice(_CONCURRENT_KINDS if is_concurrent else _SERIAL_KINDS)
        self._loops[name] = range(start, stop)
        body = self._independent_body(name) if is_concurrent else self._statements(depth)
        del self._loops[name]
        if kind == "vthread":
            iterator = f'T.thread_binding({start}, {stop}, thread="vthread.x")'
        elif random.random() < 0.05:
            iterator = f"{kind}({start}, {stop}, step={random.choice((2, 3))})"
        elif kind == "T.serial" and self._loops and random.random() < 0.2:
            iterator = f"{kind}({start}, T.min({stop}, {self._indices.value('int32', 1)}))"
        else:
            iterator = f"{kind}({start}, {stop})"
        return [f"for {name} in {iterator}:", *indented(body)]

    def _independent_body(self, loop: str) -> list[str]:
        """Statements in which each iteration of `loop` touches its own element of Out."""
        random = self._random
        bound = len(self._bound)
        lines = [self._binding()] if random.random() < 0.2 else []
        element = f"Out[{self._affine(loop)}]"
        store = f"{element} = {self._expressions.value(self._dtype, random.randrange(4))}"
        if random.random() < 0.25:
            lines += [f"if {self._condition()}:", f"    {store}"]
        else:
            lines.append(store)
        del self._bound[bound:]
        return lines

    def _affine(self, loop: str) -> str:
        """An index within bounds that differs in each iteration of the loop."""
        last = self._loops[loop][-1]
        options = [loop, loop, loop, f"{loop} + {_LENGTH - 1 - last}", f"{last} - {loop}"]
        if 2 * last + 1 < _LENGTH:
            options += [f"{loop} * 2", f"{loop} * 2 + 1"]
        for outer, values in self._loops.items():
            if outer != loop and values[-1] * (last + 1) + last < _LENGTH:
                options += [f"{outer} * {last + 1} + {loop}"] * 3
        return self._random.choice(options)

    def _index(self) -> str:
        random = self._random
        roll = random.random()
        if roll < 0.08:
            return str(random.randrange(_LENGTH))
        if roll < 0.75:
            return self._affine(random.choice(list(self._loops)))
        return f"{self._indices.value('int32', random.choice((1, 2)))} % {_LENGTH}"

    def _index_leaf(self, dtype: str) -> str:
        variable = self._random.choice([*self._loops] * 4 + ["x"])
        return variable if dtype == "int32" else f'T.Cast("{dtype}", {variable})'

    def _leaf(self, dtype: str) -> str:
        random = self._random
        roll = random.random()
        if roll < 0.35 and "int" in dtype:
            return self._index_leaf(dtype)
        if roll > 0.7 and self._bound:
            leaf = random.choice(self._bound)
        else:
            leaf = f"{random.choice(self._readable)}[{self._index()}]"
        return leaf if dtype == self._dtype else f'T.Cast("{dtype}", {leaf})'


def random_loops(random: Random) -> str:
    """The TVMScript of a function that has no blocks."""
    return _LoopWriter(random).function()
