"""Shows the input set on which a test failed."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from goldtest.failure import Block, Failure
from goldtest.judge.question import Question
from goldtest.numeric import pasting
from goldtest.numeric.inputs import InputSet


def with_inputs(failure: Failure, question: Question, inputs: InputSet) -> Failure:
    """Adds a set's sizes, scalars and small integer tensors, or an added set as a line."""
    if question.subject.driver is not None:
        return failure
    line = ""
    if inputs.probe:
        line = pasting.line_of_set(inputs)
        text = f"an added set, for {inputs.probe}; this line repeats it:\n{pasting.wrapped(line)}"
    else:
        specification = question.specification
        seed = "the snapshot's fixed seed" if specification.stored else f"seed {specification.seed}"
        text = ", ".join([*_facts(inputs), seed])
    blocks = (*failure.blocks, Block("inputs", text))
    return replace(failure, blocks=blocks, function=question.subject.names[0], input_line=line)


def _facts(inputs: InputSet) -> list[str]:
    facts = []
    if inputs.line is not None:
        facts.append(f"INPUT on line {inputs.line.span.line}")
    scalars = {n: v for n, v in inputs.values.items() if isinstance(v, int | float)}
    facts += [f"{name}={value}" for name, value in {**inputs.sizes, **scalars}.items()]
    for name, value in inputs.values.items():
        if name in inputs.written or not isinstance(value, np.ndarray):
            continue
        if value.dtype.kind in "iu" and value.size <= pasting.MAX_LITERAL_ELEMENTS:
            facts.append(f"{name}={pasting.literal(value)}")
        elif name in inputs.choices:
            facts.append(f"{name}={inputs.choices[name].text}")
    return facts
