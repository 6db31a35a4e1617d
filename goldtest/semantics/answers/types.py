"""Holds an inferred type against what the interpreter computes, on a few choices of operands."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from goldtest.semantics.answers.model import TypeClaim
from goldtest.semantics.interpreter.execution import Execution
from goldtest.semantics.interpreter.relax import matching
from goldtest.semantics.interpreter.relax.element_types import numpy_dtype
from goldtest.semantics.interpreter.relax.evaluator import Evaluator
from goldtest.semantics.interpreter.relax.values import RelaxFrame, RelaxValue, ShapeValue, describe
from goldtest.semantics.interpreter.tensors import TensorView
from goldtest.semantics.model import Module, relax, tir, walk
from goldtest.semantics.outcome import (
    DEFAULT_BUDGET,
    Faulted,
    InterpreterSettings,
    NotInterpreted,
    Stop,
    unsupported,
)
from goldtest.semantics.prover.verdicts import ProofResult, Proved, Refuted, Undecided


@dataclass(frozen=True)
class _OperandChoice:
    """What the types leave open: the sizes in turn, a rank, a dtype, and the value of integers."""

    sizes: tuple[int, ...]
    rank: int
    dtype: str
    integer: int


_SIZES = ((6, 5, 4, 7, 9, 8), (7, 8, 9, 4, 5, 6), (4,), (3,), (1,))
_RANKS = (2, 1, 3, 4, 5)


def decide(claim: TypeClaim) -> ProofResult:
    """Refutes the type, or says that it held at each choice of sizes that the operator accepts.

    A type may take for granted that an operand of unknown rank or dtype has a fitting one.
    """
    call = claim.expression
    if isinstance(call, relax.OperatorCall):
        if call.legalized is not None:
            return Undecided(f"the interpreter has no definition of R.{call.name}")
        claim = replace(claim, expression=replace(call, is_typed=False))
    results = []
    for sizes in _sizes_to_try(claim):
        results.append(_at_sizes(claim, sizes))
        if isinstance(results[-1], Refuted):
            return results[-1]
    return next((result for result in results if isinstance(result, Proved)), results[0])


def _sizes_to_try(claim: TypeClaim) -> Sequence[tuple[int, ...]]:
    """A type takes for granted that a size which is squeezed is 1, and that a top k has k."""
    tried = _SIZES if _has_open_sizes(claim) else _SIZES[:1]
    match claim.expression:
        case relax.OperatorCall(name="squeeze"):
            return [(1,)]
        case relax.OperatorCall(name="topk", attributes={"k": int(k)}):
            return [tuple(size + max(k - 1, 0) for size in sizes) for sizes in tried]
    return tried


def _at_sizes(claim: TypeClaim, sizes: tuple[int, ...]) -> ProofResult:
    results: list[ProofResult] = []
    for choice in _choices(claim, sizes):
        try:
            with np.errstate(all="ignore"):
                message = _violation(claim, choice)
        except Stop as stop:
            results.append(Undecided(_reason(stop)))
            continue
        except (IndexError, TypeError, ValueError) as error:
            # An operator's definition relies on the checks that TVM makes of known types.
            results.append(Undecided(f"the operands that were tried do not fit it ({error})"))
            continue
        if not message:
            return Proved({})
        results.append(Refuted({}, {}, message))
    return next((result for result in results if isinstance(result, Refuted)), results[0])


def _reason(stop: Stop) -> str:
    match stop.outcome:
        case NotInterpreted(construct):
            return f"the interpreter cannot run {construct}"
        case Faulted(message=message):
            return f"the interpreter refuses the operands that were tried: {message}"
    return "the operands are too large for the interpreter"


def _size_variables(claim: TypeClaim) -> list[tir.Var]:
    parts = walk.relax_parts((claim.operands, claim.expression))
    scalars = walk.subexpressions(*(part for part in parts if isinstance(part, tir.Expr)))
    return [*dict.fromkeys(scalar for scalar in scalars if isinstance(scalar, tir.Var))][::-1]


def _shaped(node: object) -> list[relax.TensorAnnotation | relax.ShapeAnnotation]:
    parts = walk.relax_parts(node)
    return [p for p in parts if isinstance(p, relax.TensorAnnotation | relax.ShapeAnnotation)]


def _has_open_sizes(claim: TypeClaim) -> bool:
    return bool(_size_variables(claim)) or any(p.shape is None for p in _shaped(claim.operands))


def _choices(claim: TypeClaim, sizes: tuple[int, ...]) -> Iterator[_OperandChoice]:
    shaped = _shaped(claim.operands)
    has_ranks = any(part.ndim is None for part in shaped)
    has_dtypes = any(isinstance(p, relax.TensorAnnotation) and p.dtype is None for p in shaped)
    for rank in _RANKS if has_ranks else _RANKS[:1]:
        for dtype in ("float32", "int64") if has_dtypes else ("float32",):
            # 0 is a valid index, and 1 a valid stride.
            yield from (_OperandChoice(sizes, rank, dtype, integer) for integer in (0, 1))


def _violation(claim: TypeClaim, choice: _OperandChoice) -> str:
    """Says how the result differs from its type. Empty if it does not. Raises Stop."""
    evaluator = Evaluator(
        Execution(Module({}), InterpreterSettings(DEFAULT_BUDGET // 4, in_bulk=True))
    )
    frame = RelaxFrame("the call")
    variables = _size_variables(claim)
    frame.scalars.update(zip(variables, itertools.cycle(choice.sizes)))
    # A tensor's shape may be another operand.
    operands = sorted(
        claim.operands, key=lambda p: isinstance(p.annotation, relax.TensorAnnotation)
    )
    for operand in operands:
        if isinstance(operand.var, relax.RelaxVar):
            frame.values[operand.var] = _operand(evaluator, frame, operand.annotation, choice)
    if variables:
        for part in _shaped(claim.inferred):
            if part.shape is not None:
                _shape(evaluator, frame, part.shape)
    result = evaluator.evaluate(frame, claim.expression)
    problem = matching.violation(claim.inferred, result, partial(evaluator.evaluate, frame))
    if problem is None:
        return ""
    given = [f"{variable.name}={frame.scalars[variable]}" for variable in variables]
    given += [f"{var.name} as {describe(value)}" for var, value in frame.values.items()]
    lead = f"with {', '.join(given)}, " if given else ""
    return f"{lead}the interpreter's result does not have it: {problem}"


def _operand(
    evaluator: Evaluator, frame: RelaxFrame, kind: relax.Annotation, choice: _OperandChoice
) -> RelaxValue:
    """A value of a type."""
    if isinstance(kind, relax.TupleAnnotation):
        return tuple(_operand(evaluator, frame, field, choice) for field in kind.fields)
    if not isinstance(kind, relax.TensorAnnotation | relax.ShapeAnnotation):
        raise unsupported("an operand that is no tensor, shape or tuple")
    if kind.shape is None:
        shape = ShapeValue(choice.sizes[:1] * (choice.rank if kind.ndim is None else kind.ndim))
    else:
        shape = _shape(evaluator, frame, kind.shape)
    if isinstance(kind, relax.ShapeAnnotation):
        return shape
    evaluator.execution.spend(10 * int(np.prod(shape, dtype=object)))
    dtype = numpy_dtype(kind.dtype or choice.dtype)
    values = np.full(shape, choice.integer if dtype.kind in "iu" else 1, dtype)
    return TensorView.of(evaluator.execution, values, "an operand")


def _shape(evaluator: Evaluator, frame: RelaxFrame, expr: relax.RelaxExpr) -> ShapeValue:
    """Raises Stop for a negative size, which shows that the sizes chosen are not meant."""
    shape = evaluator.evaluate(frame, expr)
    if not isinstance(shape, ShapeValue) or min(shape, default=0) < 0:
        raise unsupported("it at the sizes that were tried")
    return shape
