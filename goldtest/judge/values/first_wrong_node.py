"""Names the first node of a model that its converter has got wrong.

A node is right if the converted function computes its tensors somewhere, whatever it calls them.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace

import numpy as np

from goldtest.executors.base import Job
from goldtest.frontends.base import FrontEndModel, ModelNode
from goldtest.judge.conversion import ModelReference
from goldtest.judge.runs import Runs
from goldtest.judge.stages import Blame
from goldtest.judge.values.first_wrong import error_shares, listed, margin_for, rounding_share
from goldtest.judge.values.traces import RightTensor, SeenTensor, Tracer
from goldtest.numeric import noise


def with_node(
    blame: Blame, reference: ModelReference, job: Job, values: Mapping[str, object], runs: Runs
) -> Blame:
    """Adds to `blame` the node at which the converted `job` departs from the model, if found."""
    try:
        found = _locate(reference, job, values, runs)
    except Exception:  # Either side may refuse to show its tensors, and the blame must not be lost.
        return blame
    if found is None:
        return blame
    return replace(blame, text=f"{blame.text}\n{found.text}", operator=found.operator)


def _locate(
    reference: ModelReference, job: Job, values: Mapping[str, object], runs: Runs
) -> Blame | None:
    model, tracer = reference.model, Tracer(job, runs.monitor)
    seen = tracer.trace(values)
    runs.monitor.doing("looking for the first wrong node", job.span)
    rounding = rounding_share(model.floats)
    tensors, moved = (
        {name: SeenTensor.of(a) for name, a in model.trace(reference.arguments(given)).items()}
        for given in (values, noise.nudged(values, 0))
    )
    margin = margin_for(rounding)
    right = {name: RightTensor(each, moved.get(name), margin) for name, each in tensors.items()}
    errors = {
        name: _error(right[name], seen[number])
        for name, number in zip(model.output_names, tracer.flow.results, strict=False)
        if name in right and number in seen
    }
    ends = [name for name in model.output_names if errors.get(name, math.inf) >= rounding]
    returned = [seen[number] for number in tracer.flow.results if number in seen]
    if ends and all(n in right and _is_among(right[n], returned, rounding) for n in ends):
        return Blame(f"it returns {listed(ends)} of the model, but not in the model's order")
    by_form: dict[Hashable, list[SeenTensor]] = defaultdict(list)
    for each in seen.values():
        by_form[each.form].append(each)

    shapes = {name: each.shape for name, each in tensors.items()}
    shapes.update(zip(model.input_names, map(np.shape, reference.arguments(values)), strict=True))

    for share in error_shares(max(errors.values(), default=math.inf), rounding):
        computed = {
            name
            for name, tensor in right.items()
            if _is_among(tensor, by_form[tensor.tensor.form], share)
        }
        # A result that is wrong shows a wrong node, even if its right value occurs on the way.
        suspects = _suspects(model, ends, computed) or _suspects(model, ends, computed - {*ends})
        if found := _first(model, suspects, shapes):
            return found
    return None


def _is_among(right: RightTensor, tensors: Iterable[SeenTensor], share: float) -> bool:
    alike = (each for each in tensors if each.form == right.tensor.form)
    return any(right.error(each, share) < share for each in alike)


def _error(right: RightTensor, seen: SeenTensor) -> float:
    return right.error(seen) if right.tensor.form == seen.form else math.inf


def _suspects(model: FrontEndModel, ends: Iterable[str], computed: set[str]) -> list[ModelNode]:
    """The nodes that reach the values `ends` through no value that is `computed`, in order."""
    wanted = set(ends) - computed
    suspects = []
    for node in reversed(model.nodes):
        if wanted.intersection(node.outputs):
            suspects.append(node)
            if not node.reads_shape_alone:
                wanted |= set(node.inputs) - computed
    return suspects[::-1]


def _first(
    model: FrontEndModel, suspects: list[ModelNode], shapes: Mapping[str, tuple[int, ...]]
) -> Blame | None:
    """The first suspect that reads the inputs. A converter may fold the others into constants."""
    varying = set(model.input_names)
    for node in model.nodes:
        if not node.reads_shape_alone and varying.intersection(node.inputs):
            varying.update(node.outputs)
    reading = [node for node in suspects if varying.intersection(node.outputs)]
    if not suspects:
        return None
    first = (reading or suspects)[0]
    lines = [f"the first wrong node of the model is {first.text}"]
    if inputs := [f"{name} {shapes[name]}" for name in first.inputs if name in shapes]:
        lines.append(f"its inputs: {listed(inputs)}")
    feeding = [n for n in suspects if n not in reading and set(n.outputs) & set(first.inputs)]
    if texts := [node.text for node in feeding if node.inputs]:
        lines.append(f"the fault may also be in what feeds it: {listed(texts)}")
    return Blame("\n".join(lines), operator=first.operator)
