"""Seeded random pairs on two bytes, whose verdicts are checked against all 65,536 inputs."""

import os
import re
from collections import Counter
from contextlib import suppress

import numpy as np
import tvm

from goldtest.semantics.interpreter import interpret
from goldtest.semantics.outcome import Finished
from goldtest.semantics.prover import ProofSettings, Proved, Refuted, prove
from goldtest.tvmapi.ir.to_model import to_model
from goldtest.tvmapi.runtime import signatures

ROUNDS = int(os.environ.get("GOLDTEST_PROPERTY_ROUNDS", "1"))
SWAPS = [("Add", "Sub"), ("LT", "LE"), ("GE", "GT"), ("Min", "Max"), (r"T\.Div", "T.FloorDiv")]
SWAPS += [("FloorMod", "Mod"), (r"\(100\)", "(101)"), (r"\(7\)", "(6)"), ("_or", "_xor")]


def test_no_verdict_is_wrong(kernel, expressions):
    x, y = (grid.ravel() for grid in np.meshgrid(np.arange(256), np.arange(256)))
    everything = [x.astype(np.int8), y.astype(np.uint8), np.zeros(65536, np.int32)]
    signature = 'X: T.Buffer((n,), "int8"), Y: T.Buffer((n,), "uint8"), O: T.Buffer((n,), "int32")'
    leaves = {"int8": ["X[i]"], "uint8": ["Y[i]"]}
    leaves |= {kind: [f'T.Cast("{kind}", {v}[i])' for v in "XY"] for kind in ("int32", "uint16")}
    verdicts = Counter()
    for seed in range(24 * ROUNDS):
        writer = expressions(np.random.default_rng(seed), leaves)
        text = f'T.Cast("int32", {writer.of(writer.pick(list(leaves)), 3)})'
        swaps = [swap for swap in SWAPS if re.search(swap[0], text)]
        changed = re.sub(*writer.pick(swaps), text, count=1) if swaps and seed % 2 else text
        before, after = (
            kernel(signature, f"for i in range(n):\n    O[i] = {value}")
            for value in (text, changed)
        )
        # The simplifier raises on some narrow constants.
        with suppress(tvm.error.InternalError, ValueError):
            after = tvm.tirx.transform.StmtSimplify()(after)
        models = to_model(before), to_model(after)
        settings = ProofSettings({"n": [1]}, budget=30_000_000)
        result = prove(*models, "main", signatures.read(before, "main"), settings)
        runs = [interpret(model, "main", everything) for model in models]
        if not isinstance(runs[0], Finished):
            continue
        same = isinstance(runs[1], Finished) and all(runs[0].arguments[2] == runs[1].arguments[2])
        assert not getattr(result, "internal", ""), result.internal
        assert not isinstance(result, Refuted if same else Proved), (text, changed, result)
        verdicts[type(result)] += 1
    assert verdicts[Proved] > 8 * ROUNDS and verdicts[Refuted] > 2 * ROUNDS, verdicts
