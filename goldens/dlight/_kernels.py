"""Unscheduled kernels, as Relax's legalization makes them."""

import tvm
from tvm import relax


def kernel(operator, *shapes):
    """The one PrimFunc that computes `operator` on float32 tensors of these shapes."""
    builder = relax.BlockBuilder()
    inputs = [relax.Var(name, relax.TensorType(s, "float32")) for name, s in zip("xwv", shapes)]
    with builder.function("main", inputs):
        builder.emit_func_output(operator(*inputs))
    functions = relax.transform.LegalizeOps()(builder.get()).functions.values()
    (found,) = [function for function in functions if isinstance(function, tvm.tirx.PrimFunc)]
    return found
