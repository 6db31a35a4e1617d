"""Shows the input set on which a test failed."""

from __future__ import annotations

import numpy as np

from goldtest.checks.exec.context import ExecContext
from goldtest.failure import Block
from goldtest.numeric import pasting
from goldtest.numeric.inputs import InputSet


def inputs_block(context: ExecContext, inputs: InputSet) -> Block:
    """Shows a set's sizes, scalars and small integer tensors, or an added set as a line."""
    if inputs.probe:
        lead = f"an added set, for {inputs.probe}; this line repeats it:"
        return Block("inputs", f"{lead}\n{pasting.wrapped(pasting.line_of_set(inputs))}")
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
    if context.session.case.has_snapshot:
        facts.append("the snapshot's fixed seed")
    else:
        facts.append(f"seed {context.session.options.seed}")
    return Block("inputs", ", ".join(facts))
