"""Finds what the interpreter's sanitizer finds, without running the whole function."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from goldtest.numeric.signature import Signature
from goldtest.semantics.affine import sets
from goldtest.semantics.affine.given import GivenCall
from goldtest.semantics.affine.graph import Graph, GraphCall, GraphTensor, tensors_in
from goldtest.semantics.affine.replay import (
    Excerpt,
    excerpt_for_element,
    excerpt_for_hazard,
)
from goldtest.semantics.affine.safety import unmet, unwritten_elements
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.affine.terms import Affine
from goldtest.semantics.affine.values import Values
from goldtest.semantics.model import Module
from goldtest.semantics.outcome import Datum, Faulted, FaultKind, InterpreterSettings


@dataclass(frozen=True)
class Safe:
    """No run at these sizes has a fault of the program, nor an overflow in an index."""


@dataclass(frozen=True)
class Unchecked:
    """`reason` names what stands in the way."""

    reason: str


def check_safety(
    module: Module,
    function: str,
    signature: Signature,
    sizes: Mapping[str, int],
    values: Mapping[str, Datum],
    settings: InterpreterSettings,
) -> Safe | Faulted | Unchecked:
    """Checks bounds, initialisation, races, barriers and indices, whatever the tensors hold.

    `sizes` has the symbolic sizes, and `values` the arguments by name. A fault is the interpreter's
    own finding, on just the iterations that lead to it and on these arguments.
    """
    if settings.checks_declarations:
        return Unchecked("the declared domains of axes and views")
    unchecked = None
    try:
        with sets.limited_to(settings.budget):
            call = GivenCall(module, function, signature, sizes, values, settings)
            for kind, excerpt in suspicions(call.graph, settings.ignored):
                found = call.run(excerpt)
                if isinstance(found, Faulted) and found.kind is kind:
                    return found
                unchecked = Unchecked(f"a possible fault ({kind.value}) that no run confirms")
    except OutOfReach as reason:
        return Unchecked(str(reason))
    except RecursionError:
        return Unchecked("values that are nested too deeply")
    return unchecked or Safe()


def suspicions(
    graph: Graph, ignored: frozenset[int] = frozenset()
) -> Iterator[tuple[FaultKind, Excerpt]]:
    """Each fault that a graph may have, with what would show it. It has none if there is none."""
    if not graph.overruns.is_empty():
        raise OutOfReach("a tensor that does not fit its storage")
    for call in graph.calls:
        for hazard in call.require_kernel().program.hazards:
            yield hazard.kind, excerpt_for_hazard(graph, call, hazard)
    for call in graph.calls:
        yield from _unwritten(graph, call, ignored)
    for call in graph.calls:
        program = call.require_kernel().program
        for requirement in program.requirements:
            is_direct = len(graph.calls) == 1 or all(
                isinstance(v, Affine) for v in requirement.values
            )
            if not is_direct or not unmet(requirement, Values(program)).is_empty():
                raise OutOfReach(f"{requirement.use} that depends on the data")
    if any(tensor.is_unwritten for tensor in tensors_in(graph.result)):
        raise OutOfReach("a result that no kernel writes")


def _unwritten(
    graph: Graph, call: GraphCall, ignored: frozenset[int]
) -> Iterator[tuple[FaultKind, Excerpt]]:
    kernel = call.require_kernel()
    arguments = enumerate(kernel.arguments)
    fresh = [at for at, each in arguments if isinstance(each, GraphTensor) and each.is_unwritten]
    for position, tensor in kernel.written.items():
        if position not in ignored and (
            position in fresh or kernel.program.parameters[position].stores
        ):
            elements = unwritten_elements(kernel.program, position, fresh)
            if elements.is_empty():
                continue
            if tensor not in tensors_in(graph.result):
                raise OutOfReach("an intermediate tensor that may not be all written")
            element = sets.least_point(elements)[1]
            yield FaultKind.UNINITIALISED, excerpt_for_element(graph, tensor, element)
