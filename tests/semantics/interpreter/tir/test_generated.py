"""Seeded random programs, on which the interpreter has to agree with llvm and with itself."""

import os

import numpy as np
import pytest
import tvm

from goldtest.semantics.faults import is_defect
from goldtest.semantics.interpreter import interpret
from goldtest.semantics.outcome import Faulted, FaultKind, Finished, InterpreterSettings
from goldtest.tvmapi.ir.to_model import to_model

ROUNDS = int(os.environ.get("GOLDTEST_PROPERTY_ROUNDS", "1"))


def on_llvm(mod, arrays):
    """TVM's simplifier takes narrow integers for unbounded ones, so it is left out."""
    with tvm.transform.PassContext(disabled_pass=["tirx.StmtSimplify", "tirx.RemoveNoOp"]):
        built = tvm.compile(mod, "llvm")
    tensors = [tvm.runtime.tensor(array) for array in arrays]
    built(*tensors)
    return [tensor.numpy() for tensor in tensors]


@pytest.mark.parametrize("seed", range(6 * ROUNDS))
def test_expressions_of_all_types(kernel, expressions, seed):
    random = np.random.default_rng(seed)
    kinds = [*expressions.INTEGERS, *expressions.FLOATS, "bool"]
    writer = expressions(random, {kind: [f"{kind}_[0, i]", f"{kind}_[1, i]"] for kind in kinds})
    # A size of 1 runs on scalars, and any other on lanes.
    size = [1, 9][seed % 2]
    inputs = [writer.values(kind, (2, size)) for kind in kinds]
    signature = ", ".join(f'{kind}_: T.Buffer((2, n), "{kind}")' for kind in kinds)

    def program(stores):
        outputs = "".join(f', O{j}: T.Buffer((n,), "{kind}")' for j, (kind, _) in enumerate(stores))
        lines = "".join(f"\n    O{j}[i] = {text}" for j, (_, text) in enumerate(stores))
        mod = kernel(signature + outputs, f"for i in range(n):{lines}")
        return mod, inputs + [np.zeros(size, kind) for kind, _ in stores]

    defined, results = [], []
    for kind in kinds:
        store = kind, writer.of(kind, 3)
        mod, arrays = program([store])
        outcome = interpret(to_model(mod), "main", arrays)
        if isinstance(outcome, Finished):
            defined.append(store)
            results.append(outcome.arguments[-1])
        else:
            assert isinstance(outcome, Faulted) and not is_defect(outcome), outcome
    assert len(defined) > len(kinds) // 3
    built = on_llvm(*program(defined))[len(kinds) :]
    for (kind, text), ours, theirs in zip(defined, results, built, strict=True):
        if kind in expressions.FLOATS:
            np.testing.assert_allclose(ours, theirs, 4 * np.finfo(kind).eps, err_msg=text)
        else:
            np.testing.assert_array_equal(ours, theirs, err_msg=text)


def statements(random, variables, depth, loop="range"):
    """Lines of loops, branches and stores, in which iterations often depend on each other."""

    def index():
        terms = [f"{name} * {random.choice([0, 1, 1, 2, 5, 7])}" for name in variables]
        return f"({' + '.join(terms)} + {random.integers(3)}) % n"

    def element():
        return f"{random.choice(['A', 'B', 'C'])}[{index()}]"

    lines = []
    for _ in range(random.integers(1, 3) if variables else 1):
        form = random.choice(["loop", "loop", "if", "store"] if variables else ["loop"])
        if not depth or form == "store":
            lines.append(f"{element()} = {element()} * T.uint8(3) + T.uint8({random.integers(9)})")
            continue
        inner = variables
        if form == "loop":
            inner = [*variables, f"i{depth}"]
            extents = ["2", "5", *(f"{name} % 3" for name in variables)]
            lines.append(f"for i{depth} in {loop}({random.choice(extents)}):")
        else:
            lines.append(f"if {random.choice([f'{element()} < T.uint8(128)', f'{index()} < 9'])}:")
        lines += [f"    {line}" for line in statements(random, inner, depth - 1)]
        if form == "if" and random.random() < 0.5:
            lines += ["else:", *(f"    {line}" for line in statements(random, inner, 0))]
    return lines


SIGNATURE = 'A: T.Buffer((n,), "uint8"), B: T.Buffer((n,), "uint8"), C: T.Buffer((n,), "uint8")'


@pytest.mark.parametrize("seed", range(8 * ROUNDS))
def test_loops_that_depend_on_each_other(kernel, seed):
    random = np.random.default_rng(seed)
    lines = [line for _ in range(5) for line in statements(random, [], 3)]
    mod = kernel(SIGNATURE, "\n".join(lines))
    arrays = list(random.integers(0, 256, (3, random.choice([7, 23, 64])), np.uint8))
    outcome = interpret(to_model(mod), "main", arrays)
    np.testing.assert_array_equal(outcome.arguments, on_llvm(mod, arrays))


def test_a_parallel_loop_without_a_race_may_run_in_any_order(kernel):
    races = 0
    for seed in range(40 * ROUNDS):
        random = np.random.default_rng(seed)
        head, *body = statements(random, [], 2, "T.parallel")
        arrays = list(random.integers(0, 256, (3, 64), np.uint8))
        extent = int(head[-3])
        backwards = [f"for j in range({extent}):", f"    i2: T.let = {extent - 1} - j"]
        forwards, backwards = (
            to_model(kernel(SIGNATURE, "\n".join([*lines, *body]))) for lines in ([head], backwards)
        )
        outcome = interpret(forwards, "main", arrays)
        if isinstance(outcome, Faulted):
            assert outcome.kind is FaultKind.RACE
            races += 1
            continue
        for model in (forwards, backwards):
            serial = interpret(model, "main", arrays, InterpreterSettings(races=False))
            np.testing.assert_array_equal(outcome.arguments, serial.arguments)
    assert 5 * ROUNDS < races < 35 * ROUNDS
