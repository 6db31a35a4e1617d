"""Makes input sets: what an INPUT line gives, and generated values for the rest."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from goldtest.failure import Span, mistake, suggest
from goldtest.numeric import dotted, generators, sizes
from goldtest.numeric.dtypes import cast, numbers
from goldtest.numeric.generators import Generator
from goldtest.numeric.inputs import InputChoice, InputSet, copied, is_huge, size_choice
from goldtest.numeric.signature import (
    Opaque,
    Scalar,
    Shape,
    Signature,
    TensorType,
    Tuple,
    Type,
    describe,
)
from goldtest.numeric.written import InputLine, WrittenValue
from goldtest.suite import Suite


@dataclass(frozen=True)
class InputSource:
    """Makes a function's input sets.

    `fixed` holds the sizes and scalars that the steps bound, and a model's weights. `params` is
    the PARAM row, which gives a size or a scalar of the same name its value unless INPUT does.
    """

    signature: Signature
    span: Span
    seed: int
    fixed: Mapping[str, Any] = field(default_factory=dict)
    params: Mapping[str, Any] = field(default_factory=dict)
    max_elements: int = Suite.max_elements

    def sets(
        self, line: InputLine | None, number: int, fits: Callable[[Mapping[str, int]], bool]
    ) -> list[InputSet]:
        """One set for an INPUT line, or two if it leaves a size or a sign open. Raises Mistake.

        Sizes are drawn again if `fits` refuses them.
        """
        first = _SetDraft(self, line, f"{self.seed}/{number}", second=False, fits=fits)
        made = [first.finish()]
        if first.open_sizes or first.open_signs:
            made.append(_SetDraft(self, line, first.key, second=True, fits=fits).finish())
        return made

    def vary(
        self, inputs: InputSet, choices: Mapping[str, InputChoice], probe: str = ""
    ) -> InputSet:
        """The set with other values for some of what it leaves open. Raises Mistake."""
        kept = {name: size_choice(inputs.sizes[name]) for name in inputs.open_sizes}
        merged = {**kept, **inputs.choices, **choices}
        draft = _SetDraft(self, inputs.line, inputs.key, inputs.second, lambda _: True, merged)
        draft.evaluated.update(inputs.evaluated)
        draft.reusable = {n: v for n, v in inputs.values.items() if is_huge(v) and n not in choices}
        return replace(draft.finish(), probe=probe)


class _SetDraft:
    """One set in the making."""

    def __init__(
        self,
        source: InputSource,
        line: InputLine | None,
        key: str,
        second: bool,
        fits: Callable[[Mapping[str, int]], bool],
        choices: Mapping[str, InputChoice] | None = None,
    ) -> None:
        self.fits = fits
        self.choices = choices or {}
        self.source, self.line, self.key, self.second = source, line, key, second
        self.parameters = source.signature.parameters
        self.size_names = source.signature.sizes
        self.known = {*self.parameters, *self.size_names}
        self.spans: dict[str, Span] = {}
        self.given: dict[str, Any] = {}
        self.evaluated: dict[str, Any] = {}
        # Large tensors of an earlier set, which drawing again would only repeat.
        self.reusable: dict[str, Any] = {}
        self.sizes: dict[str, int] = {}
        self.open_sizes: list[str] = []
        self.open_signs = False
        self.drawn: set[str] = set()

    def finish(self) -> InputSet:
        # A value that reads a size or another parameter has to wait until those are settled.
        waiting = {}
        weights = {
            name: value
            for name, value in self.source.fixed.items()
            if isinstance(self.parameters.get(name), TensorType)
        }
        self.given.update(weights)
        for name, value in self._arguments():
            if name in weights:
                raise mistake(f"'{name}' is a weight, and the model gives its value", value.span)
            reads = (value.names & self.known) - {name}
            if all(other in self.given and other in self.size_names for other in reads):
                if name not in self.evaluated:
                    seen = {other: self.given[other] for other in reads}
                    self.evaluated[name] = copied(value.evaluate(seen))
                self.given[name] = self.evaluated[name]
            else:
                waiting[name] = value
        self._settle_sizes(waiting)
        values = {name: self._value(name) for name in self.parameters if name not in waiting}
        for name, value in waiting.items():
            reads = (value.names & self.known) - {name}
            if late := sorted(reads - {*values, *self.sizes}):
                raise mistake(f"'{late[0]}' is read before INPUT gives it", value.span)
            seen = {other: copied(values.get(other, self.sizes.get(other))) for other in reads}
            self.given[name] = value.evaluate(seen)
            values[name] = self._value(name)
            if reads & self.drawn:
                self.drawn.add(name)
        return InputSet(
            self.line,
            self.sizes,
            {name: values[name] for name in self.parameters},
            frozenset(self.known - self.drawn),
            frozenset(self.parameters.keys() - self.given.keys()),
            tuple(self.open_sizes),
            self.key,
            self.second,
            self.choices,
            evaluated=self.evaluated,
        )

    def _arguments(self) -> Iterator[tuple[str, WrittenValue]]:
        """A name wins over a pattern, and a later pattern over an earlier one."""
        if self.line is None:
            return
        keys = {argument.name for argument in self.line.arguments}
        values: dict[str, WrittenValue] = {}
        for argument in self.line.arguments:
            if argument.name is None:
                raise mistake("INPUT takes name=value", argument.value.span)
            key = argument.name
            names = dotted.matching(key, self.parameters if "*" in key else self.known)
            if not names:
                hint = suggest(key, (known for known in self.known if "[" not in known))
                raise mistake(f"no parameter or size is named '{key}'", argument.span, hint)
            values |= {name: argument.value for name in names if name == key or name not in keys}
        for name, value in values.items():
            self.spans[name] = value.span
            yield name, value

    @contextmanager
    def _about(self, name: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, ArithmeticError) as error:
            span = self.spans.get(name, self.line.span if self.line else self.source.span)
            raise mistake(f"input '{name}': {error}", span) from None

    def _settle_sizes(self, waiting: Mapping[str, WrittenValue]) -> None:
        for name in self.known:
            if name not in self.size_names and not isinstance(self.parameters[name], Scalar):
                continue
            if name in self.source.fixed:
                bound = self.source.fixed[name]
                if name in waiting or not np.array_equal(self.given.setdefault(name, bound), bound):
                    raise mistake(f"the steps have bound '{name}' to {bound}", self.spans[name])
            elif isinstance(self.source.params.get(name), int | float) and name not in waiting:
                self.given.setdefault(name, self.source.params[name])
        for name in self.size_names:
            with self._about(name):
                if name in waiting:
                    raise ValueError("a size can read only the sizes given before it")
                if name in self.given:
                    self.sizes[name] = self._size(name, self.given[name])
        equations: list[sizes.Equation] = []
        for name, kind in self.parameters.items():
            with self._about(name):
                equations += _equations(kind, self.given.get(name))
        self.sizes = sizes.solve(equations, self.sizes)
        self.open_sizes = [name for name in self.size_names if name not in self.sizes]
        bounds = self.source.signature.bounds
        drawn = sizes.draw(self.open_sizes, bounds, self.key, self.second)
        for name in self.open_sizes:
            if name in self.choices:
                drawn[name] = self._size(name, self.choices[name].value)
        candidates = itertools.chain([drawn], sizes.alternatives(drawn, bounds))
        self.sizes.update(next((c for c in candidates if self.fits({**self.sizes, **c})), drawn))

    def _size(self, name: str, value: Any) -> int:
        if isinstance(value, Generator):
            value = value.draw(self._key(value, name, ""), (), np.dtype("int64")).item()
        if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 0:
            raise ValueError(f"a size is a whole number from 0 up, not {value!r:.60}")
        return int(value)

    def _value(self, name: str) -> Any:
        with self._about(name):
            if name in self.given and self.given[name] is None:
                raise ValueError("the value is None")
            given = self.sizes.get(name, self.given.get(name))
            if given is None and name in self.choices:
                given = self.choices[name].value
            return self._make(name, self.parameters[name], given, name)

    def _key(self, generator: Generator, path: str, suffix: str) -> str:
        """What seeds the draw for `path`, which is a parameter or a field of one."""
        if generator.seed is not None:
            return f"seed {generator.seed}/{path}"
        return f"{self.key}/{path}{suffix}"

    def _make(self, name: str, kind: Type, given: Any, path: str) -> Any:
        if isinstance(kind, Tuple):
            pairs = enumerate(zip(kind.fields, _fields(kind, given), strict=True))
            return tuple(self._make(name, a, b, f"{path}[{i}]") for i, (a, b) in pairs)
        generated = given is None or isinstance(given, Generator)
        if isinstance(kind, Opaque) or (
            isinstance(kind, TensorType | Shape) and kind.shape is None
        ):
            if generated:
                raise ValueError(f"nothing can be generated for {describe(kind)}; give a value")
            if isinstance(kind, Opaque):
                return copied(given)
        shape = () if isinstance(kind, Scalar) else self._shape(kind, given)
        if isinstance(kind, Shape):
            if given is not None and _lengths(kind, given) != shape:
                raise ValueError(f"{given} does not fit {describe(kind)}{self._where()}")
            return shape
        if math.prod(shape) > self.source.max_elements:
            limit = f"{self.source.max_elements:,} elements (max_elements in goldtest.toml)"
            raise ValueError(f"the shape {shape} is over the limit of {limit}")
        dtype = kind.dtype
        if dtype is None:
            dtype = given.dtype if isinstance(given, np.ndarray) else np.dtype("float32")
        if generated:
            self.drawn.add(name)
            if path in self.reusable and self.reusable[path].shape == shape:
                return self.reusable[path]
            generator = given or generators.DEFAULT
            array = generator.draw(self._key(generator, path, f"/{self.second}"), shape, dtype)
            if given is None and isinstance(kind, Scalar) and dtype.kind == "i":
                # It is often a loop's extent, and a negative one would leave nothing to check.
                array = abs(array)
            elif given is None and array.size == 1 and dtype.kind != "u":
                # One element has one sign, and takes one branch: the second set has the other.
                self.open_signs = True
                if self.second:
                    first = generator.draw(self._key(generator, path, "/False"), shape, dtype)
                    array = generators.contrast(first)
        elif is_huge(given) and np.shape(given) == shape and given.dtype == dtype:
            array = copied(given)
        else:
            array = cast(given, dtype, exact=isinstance(kind, Scalar))
            if array.ndim and array.shape != shape:
                fits = f"{describe(kind)}{self._where()}"
                raise ValueError(f"the shape {array.shape} does not fit {fits}")
            if array.shape != shape:
                array = np.broadcast_to(array, shape).copy()
        return array.item() if isinstance(kind, Scalar) else array

    def _shape(self, kind: TensorType | Shape, given: Any) -> tuple[int, ...]:
        if kind.shape is None:
            return _lengths(kind, given)
        shape = tuple(extent.at(self.sizes) for extent in kind.shape)
        if min(shape, default=0) < 0:
            raise ValueError(f"{describe(kind)} has a negative length{self._where()}")
        return shape

    def _where(self) -> str:
        listed = ", ".join(f"{name}={size}" for name, size in self.sizes.items())
        return f" with {listed}" if listed else ""


def _fields(kind: Tuple, given: Any) -> list[Any]:
    if not isinstance(given, tuple | list):
        if isinstance(given, np.ndarray):
            raise ValueError(f"expected a tuple {describe(kind)}, not an array")
        return [given] * len(kind.fields)
    if len(given) != len(kind.fields):
        raise ValueError(f"expected {len(kind.fields)} fields, not {len(given)}")
    return list(given)


def _lengths(kind: TensorType | Shape, given: Any) -> tuple[int, ...]:
    if isinstance(kind, TensorType):
        return numbers(given).shape
    return tuple(cast(list(given), np.dtype("int64")).tolist())


def _equations(kind: Type, given: Any) -> Iterator[sizes.Equation]:
    if given is None or isinstance(given, Generator):
        return
    if isinstance(kind, Tuple):
        for inner, value in zip(kind.fields, _fields(kind, given), strict=True):
            yield from _equations(inner, value)
    elif isinstance(kind, TensorType | Shape) and kind.shape:
        lengths = _lengths(kind, given)
        if len(lengths) == len(kind.shape):
            yield from zip(kind.shape, lengths, strict=True)
