import numpy as np
import pytest
import tvm
from tvm import relax, tirx

from goldtest.semantics.interpreter import interpret
from goldtest.semantics.outcome import InterpreterSettings
from goldtest.tvmapi.ir.to_model import to_model


@pytest.fixture
def run():
    """Interprets `main` of a module, or a lone function."""

    def run(ir, *arguments, **settings):
        module = ir if isinstance(ir, tvm.IRModule) else tvm.IRModule({"main": ir})
        return interpret(to_model(module), "main", arguments, InterpreterSettings(**settings))

    return run


@pytest.fixture
def module_of():
    """Makes a module that returns some expressions of `R`, over parameters like the given arrays."""

    def module_of(expressions, **inputs):
        params = {
            name: relax.Var(name, relax.TensorType(np.shape(x), x.dtype.name))
            for name, x in inputs.items()
        }
        builder = relax.BlockBuilder()
        with builder.function("main", list(params.values())):
            names = {"R": relax.op, "T": tirx, "const": relax.const, **params}
            builder.emit_func_output(
                relax.Tuple([builder.emit(eval(text, names)) for text in expressions])
            )
        return builder.get()

    return module_of
