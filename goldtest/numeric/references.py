"""What a run gave, and what it should have given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from goldtest.failure import MemoryFault, Span, mistake, suggest
from goldtest.numeric.dtypes import Array, DType, cast, same_bytes
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.signature import Signature
from goldtest.numeric.written import Assignment, WrittenValue

Tree: TypeAlias = "Array | str | tuple[Tree, ...] | None"

# A Python keyword, so that no parameter has this name.
RESULT = "return"


@dataclass(frozen=True)
class Outcome:
    """Each tensor argument's final value by name, and what was returned under RESULT.

    `faults` tell of what was wrong whatever the values, such as a write outside a buffer.
    """

    values: Mapping[str, Tree]
    faults: tuple[MemoryFault, ...] = ()


@dataclass(frozen=True)
class Want:
    """What one output must be.

    A `written` value is cast to the output's dtype. A `computed` one comes from a module or a
    snapshot, and its dtype must agree. An `unchanged` one allows no tolerance. `generated` says
    that nobody chose the value: it follows from drawn inputs or from running a module. A `literal`
    one reads no name. `baselines` are the arguments, none of which may pass for the output.
    `uncast` is a written value as its expression gave it.
    """

    value: Any
    origin: Literal["written", "computed", "unchanged"]
    span: Span
    generated: bool = False
    literal: bool = False
    baselines: tuple[Array, ...] = ()
    uncast: Any = None

    def cast(self, value: Any, dtype: DType, label: str) -> Array:
        """A written value, or a field of it, as an array. Raises Mistake."""
        try:
            return cast(value, dtype, exact=self.literal)
        except (ValueError, TypeError, OverflowError) as error:
            raise mistake(f"the reference for '{label}': {error}", self.span) from None


Reference: TypeAlias = Mapping[str, Want]


def label_of(name: str) -> str:
    return "result" if name == RESULT else name


def written(
    arguments: Sequence[Assignment],
    span: Span,
    signature: Signature,
    inputs: InputSet,
) -> Reference:
    """The reference that REF, or what follows `=>`, spells out. Raises Mistake."""

    def want(value: WrittenValue) -> Want:
        names = inputs.names(value.names)
        with np.errstate(all="ignore"):
            result = value.evaluate(names)
        generated = bool(names.keys() - inputs.written)
        return Want(result, "written", value.span, generated, not value.names, uncast=result)

    buffers = signature.buffers
    wants = {name: Want(inputs.values[name], "unchanged", span) for name in buffers}
    for argument in arguments:
        name = argument.name
        if name is None:
            continue
        if signature.relax:
            hint = "write the result alone, as in REF: x + y"
            raise mistake("a Relax function's reference takes no names", argument.span, hint)
        if name not in buffers:
            hint = suggest(name, buffers)
            raise mistake(f"no buffer parameter is named '{name}'", argument.span, hint)
        wants[name] = given = want(argument.value)
        if given.value is not ... and not isinstance(given.value, tuple):
            # Now, so that a mistake shows also where there is no device.
            array = given.cast(given.value, inputs.values[name].dtype, name)
            wants[name] = replace(given, value=array)

    results = [want(argument.value) for argument in arguments if argument.name is None]
    if results and signature.result is None:
        hint = f"name the buffer, as in REF: {buffers[-1]}=..." if buffers else ""
        raise mistake("this PrimFunc returns nothing", results[0].span, hint)
    if not results and signature.result is not None:
        hint = "write it first, with no name; ... ignores it"
        raise mistake("the reference leaves out what the function returns", span, hint)
    if len(results) == 1:
        wants[RESULT] = results[0]
    elif results:
        generated = any(result.generated for result in results)
        literal = all(result.literal for result in results)
        fields = tuple(result.value for result in results)
        wants[RESULT] = Want(fields, "written", span, generated, literal, uncast=fields)

    wants = {name: want for name, want in wants.items() if want.value is not ...}
    if not wants:
        raise mistake("the reference ignores every output, so it checks nothing", span)
    return _with_baselines(wants, inputs)


def _with_baselines(wants: Reference, inputs: InputSet) -> Reference:
    """A buffer's baseline is its initial value. A returned value's are all the arguments."""
    arrays = {name: v for name, v in inputs.values.items() if isinstance(v, np.ndarray)}
    return {
        name: replace(want, baselines=(arrays[name],) if name in arrays else tuple(arrays.values()))
        for name, want in wants.items()
    }


def changed(outcome: Outcome, inputs: InputSet) -> dict[str, Tree]:
    """What was returned, and the arguments that no longer hold their initial values.

    A probe's few distinct values are often written over with themselves, so all its buffers count.
    """
    return {
        name: value
        for name, value in outcome.values.items()
        if name == RESULT or inputs.probe or not _same_bytes(value, inputs.values[name])
    }


def _same_bytes(value: Tree, initial: Any) -> bool:
    return isinstance(value, np.ndarray) and same_bytes(value, initial)


def computed(
    results: Mapping[str, Tree], signature: Signature, inputs: InputSet, span: Span
) -> Reference:
    """The reference that another run's `changed` values make."""
    arrays = {name: v for name, v in inputs.values.items() if isinstance(v, np.ndarray)}
    wants = {name: Want(value, "unchanged", span) for name, value in arrays.items()}
    for name, value in results.items():
        wants[name] = Want(value, "computed", span, generated=True)
        if signature.relax and name != RESULT:
            # A Relax function that works in place promises its result, not what it leaves behind.
            del wants[name]
    return _with_baselines(wants, inputs)
