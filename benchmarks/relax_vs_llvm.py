"""Compares the interpreter with llvm on the Relax modules of a suite, as written and as lowered.

    python benchmarks/relax_vs_llvm.py [SUITE] [-k KEYWORD]

Each input and output of a case is built once. It is interpreted as it is, and after each pass of
the build's Relax pipeline that changes it. Exits 1 if the interpreter disagrees, or finds a
fault that the module does not have as it is written.
"""

from __future__ import annotations

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import modules
import numpy as np
import tvm
import tvm_ffi
from golden_pairs import GOLDENS, pairs
from tvm import relax

from goldtest.failure import Verdict
from goldtest.semantics.interpreter import interpret
from goldtest.semantics.outcome import Faulted, Finished, Interpretation
from goldtest.tvmapi.ir.to_model import to_model
from goldtest.tvmapi.runtime import signatures
from goldtest.tvmapi.types import Module


def stages(module: Module) -> list[Module]:
    """The module, and what each pass of the pipeline makes of it, as far as TVM gets."""
    found = [module]
    depth = 0

    @tvm.ir.instrument.pass_instrument
    class Recorder:
        def run_before_pass(self, mod: Module, info: object) -> None:
            nonlocal depth
            depth += 1

        def run_after_pass(self, mod: Module, info: object) -> None:
            nonlocal depth
            depth -= 1
            # Deeper passes are helpers, which run on parts of the module.
            if depth <= 2 and not tvm_ffi.structural_equal(
                mod.functions, found[-1].functions, True
            ):
                found.append(mod.clone())

    with suppress(Exception), modules.CPU, tvm.transform.PassContext(instruments=[Recorder()]):
        relax.get_default_pipeline(modules.CPU)(module)
    return found


def verdict(outcome: Interpretation, expected: list[np.ndarray] | None) -> tuple[str, str]:
    if isinstance(outcome, Faulted):
        return "FAULT", outcome.message
    if not isinstance(outcome, Finished):
        return "not run", getattr(outcome, "internal", "") or getattr(
            outcome, "construct", "budget"
        )
    if expected is None:
        return "run, with no build to compare", ""
    same = modules.agree(expected, list(modules.flatten(outcome.returned)))
    return "agrees" if same else "DISAGREES", ""


def public_functions(suite: Path, keyword: str) -> Iterator[tuple[str, Module, str]]:
    seen = set()
    for pair in pairs(suite, keyword):
        for module in (pair.before, pair.after):
            if not pair.has_relax or (text := module.script(show_meta=True)) in seen:
                continue
            seen.add(text)
            for var, function in module.functions.items():
                if isinstance(function, relax.Function) and "global_symbol" in function.attrs:
                    yield pair.name, module, var.name_hint


def check(case: str, module: Module, name: str, counts: dict[str, Counter[str]]) -> None:
    try:
        arguments = modules.draw(signatures.read(module, name), seed=0)
    except (Verdict, LookupError, ValueError) as error:
        print(f"no arguments: {case} {name}: {error}")
        counts["as written"]["with no arguments"] += 1
        return
    expected = modules.in_child(lambda: modules.run_on_llvm(module, name, [arguments])[0])
    problems = set()
    is_faulty = isinstance(interpret(to_model(module), name, arguments), Faulted)
    for position, stage in enumerate(stages(module)):
        if name in stage:
            word, detail = verdict(interpret(to_model(stage), name, arguments), expected)
            if word == "FAULT" and is_faulty:
                word = "undefined on these arguments"
            counts["lowered" if position else "as written"][word] += 1
            if word.isupper() or detail:
                problems.add(f"{word}: {case} {name}: {detail}")
    for problem in sorted(problems):
        print(problem, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("suite", nargs="?", type=Path, default=GOLDENS)
    parser.add_argument("-k", "--keyword", default="")
    flags = parser.parse_args()
    counts = defaultdict(Counter)
    for case, module, name in public_functions(flags.suite, flags.keyword):
        check(case, module, name, counts)
    for group, words in counts.items():
        print(
            f"{group}: {words.total()} functions;", ", ".join(f"{n} {w}" for w, n in words.items())
        )
    return 1 if any(word.isupper() for words in counts.values() for word in words) else 0


if __name__ == "__main__":
    sys.exit(main())
