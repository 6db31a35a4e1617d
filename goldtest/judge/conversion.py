"""A model as the reference: its inputs are the function's, and it says which sets are valid."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from goldtest.executors.base import Job
from goldtest.failure import Failed, Failure, Kind, Unsupported
from goldtest.frontends.base import FrontEndModel, InputsRefused, ModelRun, cannot_run
from goldtest.judge.runs import Runs
from goldtest.judge.subject import MadeBySteps, SameAsInput, Subject
from goldtest.memo import Memo
from goldtest.numeric import trees
from goldtest.numeric.agreement import Computation, Results
from goldtest.numeric.compare import arrays_of
from goldtest.numeric.dtypes import Array, is_float
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.pairing import Changed, pair
from goldtest.numeric.references import RESULT, Outcome
from goldtest.numeric.signature import Extent, Signature, TensorType, Tuple
from goldtest.semantics.outcome import (
    Faulted,
    FaultKind,
    Finished,
    InputDependence,
    Interpretation,
)
from goldtest.tvmapi import converters
from goldtest.tvmapi.runtime import domains, signatures

THE_MODEL = "the model"

# A model's runtime may well give some result here, although the model defines none. That takes an
# operator which fits the regex: in a model with none, the fault is the converter's.
_UNCHECKED = {
    FaultKind.RACE: ".",
    FaultKind.OVERFLOW: ".",
    FaultKind.BAD_OPERAND: ".",
    FaultKind.DIVISION_BY_ZERO: "div|mod|remainder|pow|reciprocal|mean|range",
    FaultKind.BAD_SHIFT: "shift",
    FaultKind.BAD_CAST: r"cast|\.to\.|copy|type_as|quant|pow|range|hot|sampl|roi|resize",
}


def with_model(subject: Subject, model: FrontEndModel, may_bind_sizes: bool) -> Subject:
    """The subject whose first stage was converted from a model. Raises a Verdict."""
    if not isinstance(subject.lineage, SameAsInput):
        return subject
    if subject.names[-1] not in signatures.entries(subject.input):
        return replace(subject, lineage=MadeBySteps())
    converted = subject.signature
    try:
        signature = _with_inputs_of(model, converted)
        bound, weights = pair(signature, converted).fixed, _weights(model, subject)
    except Changed as change:
        raise _other_inputs(subject, str(change)) from None
    if bound and not may_bind_sizes:
        sizes = ", ".join(f"{name}={size}" for name, size in bound.items())
        hint = "if that is meant, give shape_dict= on the RUN line, or add `# ALLOW: new_meaning`"
        raise _other_inputs(subject, f"it needs {sizes}", hint)
    fixed = {**subject.fixed, **bound, **weights}
    return replace(subject, signature=signature, fixed=fixed, model=model)


def _other_inputs(subject: Subject, how: str, hint: str = "") -> Failed:
    step = subject.stages[0].step
    message = f"after {step}, the function does not take the model's inputs: {how}"
    failure = Failure(Kind.NUMBERS, message, subject.span, hint=hint, detail="interface")
    return Failed(replace(failure, step=step))


def _with_inputs_of(model: FrontEndModel, converted: Signature) -> Signature:
    """The model's inputs, and then the converted function's further parameters."""
    parameters = dict(model.signature.parameters)
    own = list(converted.parameters.items())
    for (name, kind), (_, own_kind) in zip(model.signature.parameters.items(), own, strict=False):
        if isinstance(kind, TensorType) and isinstance(own_kind, TensorType) and kind.shape is None:
            parameters[name] = replace(kind, shape=own_kind.shape)
    for name, kind in own[len(parameters) :]:
        if name in parameters:
            raise Changed(f"'{name}' stands where the weights do")
        parameters[name] = kind
    bounds = {**model.signature.bounds, **converted.bounds}
    return replace(converted, parameters=parameters, bounds=bounds)


def _weights(model: FrontEndModel, subject: Subject) -> dict[str, Array]:
    """The further parameters' values: those that the converter attached, or else the model's."""
    further = list(subject.signature.parameters.items())[len(model.signature.parameters) :]
    attached = converters.attached_weights(subject.input, subject.names[-1])
    weights = {}
    for position, (name, kind) in enumerate(further):
        value = attached[position] if len(attached) == len(further) else model.weight(name)
        if value is None:
            raise Changed(f"'{name}' is no input and no weight of the model")
        given = TensorType(value.dtype, tuple(map(Extent.constant, value.shape)))
        pair(Signature(True, {name: given}), Signature(True, {name: kind}))
        weights[name] = value
    return weights


class ModelReference:
    """Runs a model, once for each set. Methods raise Unsupported if it cannot be run.

    `converted` is the job of the function that was made of it.
    """

    def __init__(self, model: FrontEndModel, converted: Job, runs: Runs) -> None:
        self.model = model
        self._runs = runs
        self._converted = converted
        self._memo = Memo()
        result = converted.signature.result
        self._returns_one_in_a_tuple = isinstance(result, Tuple) and len(result.fields) == 1

    def arguments(self, values: Mapping[str, Any]) -> list[Array]:
        """Those of a set's values that the model takes."""
        return [values[name] for name in self.model.signature.parameters]

    def outcome(self, inputs: InputSet) -> Outcome:
        """The model's results, nested as the converted function's are."""
        run = self._run(inputs)
        if isinstance(run, InputsRefused):
            raise cannot_run(f"{run}; an INPUT line can give it values that it accepts")
        return self._outcome_of(run)

    @property
    def computation(self) -> Computation:
        """The model on any values."""
        return Computation(partial(self._results, wide=False), partial(self._results, wide=True))

    def definition(self, inputs: InputSet, converted: Interpretation) -> Interpretation:
        """Whether the model is defined on a set, given how the converted function ends on it."""
        if isinstance(converted, Faulted) and converted.kind in _UNCHECKED:
            if self.model.uses(_UNCHECKED[converted.kind]):
                return converted
        run = self._run(inputs)
        if isinstance(run, InputsRefused):
            suspects = self._suspects(inputs, converted)
            return Faulted(FaultKind.BROKEN_ASSUMPTION, str(run), depends_on=suspects)
        if inputs.left_out and (run.are_open or self._is_outside_domain(run)):
            floats = InputDependence(
                tuple(n for n, v in inputs.values.items() if is_float(v.dtype))
            )
            return Faulted(FaultKind.BROKEN_ASSUMPTION, "it has no one result", depends_on=floats)
        # Where the model runs, any other fault is the converter's.
        return Finished(None, (), 0) if isinstance(converted, Faulted) else converted

    def _is_outside_domain(self, run: ModelRun) -> bool:
        """Whether a result is all NaN, or has one that TVM's maximum or minimum may drop."""
        results = trees.arrays(run.outputs).values()
        masks = [np.isnan(each) for each in results if each.size and is_float(each.dtype)]
        if not any(mask.any() for mask in masks):
            return False
        kernels = self._runs.legalized(self._converted).module
        return any(mask.all() for mask in masks) or self._runs.landmarks_of(kernels).orders_values

    def _suspects(self, inputs: InputSet, converted: Interpretation) -> InputDependence:
        """The inputs that the model may have refused, and the range of one that is an index."""
        found = converted.depends_on if isinstance(converted, Faulted) else None
        if found and found.valid and len(found.parameters) == 1:
            limits = {found.parameters[0]: found.valid.stop}
        else:
            names = list(inputs.values)
            static = domains.index_limits(self._converted.module, self._converted.func)
            limits = {names[position]: length for position, length in static.items()}
        for name, length in limits.items():
            indices = inputs.values[name]
            # A model may count a negative index from the end.
            for valid in (range(-length, length), range(length)):
                if (
                    name in inputs.left_out
                    and ((indices < valid.start) | (indices >= length)).any()
                ):
                    return InputDependence((name,), valid)
        integers_first = sorted(inputs.values, key=lambda name: is_float(inputs.values[name].dtype))
        return InputDependence(tuple(integers_first))

    def _run(self, inputs: InputSet) -> ModelRun | InputsRefused:
        def run() -> ModelRun | InputsRefused:
            try:
                return self.model.run(self.arguments(inputs.values))
            except InputsRefused as refusal:
                return refusal

        return self._memo.once(inputs, run)

    def _results(self, values: Mapping[str, Any], wide: bool) -> Results | None:
        try:
            return arrays_of(self._outcome_of(self.model.run(self.arguments(values), wide)))
        except (InputsRefused, Unsupported):
            return None

    def _outcome_of(self, run: ModelRun) -> Outcome:
        outputs = run.outputs
        if len(outputs) != 1 or (
            self._returns_one_in_a_tuple and not isinstance(outputs[0], tuple)
        ):
            return Outcome({RESULT: outputs})
        return Outcome({RESULT: outputs[0]})
