import numpy as np
import pytest

from goldtest.semantics.interpreter import interpret
from goldtest.semantics.outcome import InterpreterSettings
from goldtest.tvmapi.ir.to_model import to_model


@pytest.fixture
def run():
    """Interprets `main` of a module."""

    def run(mod, *arguments, **settings):
        return interpret(to_model(mod), "main", arguments, InterpreterSettings(**settings))

    return run


@pytest.fixture
def on_vectors(kernel, run):
    """Interprets a body over the float32 vectors A = 0, 1, 2... and B = 0, 0, 0..."""

    def on_vectors(body, size=8, **settings):
        mod = kernel(f'A: T.Buffer(({size},), "float32"), B: T.Buffer(({size},), "float32")', body)
        return run(mod, np.arange(size, dtype="f"), np.zeros(size, "f"), **settings)

    return on_vectors
