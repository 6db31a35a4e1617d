"""How many modules of goldens/ the interpreter runs, and whether it agrees with llvm on them.

python benchmarks/interpreter_coverage.py [--keyword TEXT] [--only tir|relax] [--no-llvm]

It takes the input and the output of each case, as written and lowered. A module with threads does
not build for llvm, so there the lowered module is compared with the written one.
"""

from __future__ import annotations

import argparse
import statistics
import time
from collections import Counter

import modules
from golden_pairs import pairs

from goldtest.failure import Verdict
from goldtest.semantics.faults import is_defect
from goldtest.semantics.interpreter import interpret
from goldtest.semantics.outcome import Faulted, Finished, NotInterpreted, OverBudget
from goldtest.tvmapi.ir.to_model import to_model
from goldtest.tvmapi.runtime import signatures
from goldtest.tvmapi.types import Module


def measure(label: str, mod: Module, fallback: Module, llvm: bool, times: list[float]) -> list[str]:
    """What became of the module as written and lowered. `fallback` may give its signature."""
    name = signatures.entries(mod)[0]
    try:
        kinds = signatures.read(fallback if signatures.is_packed(mod, name) else mod, name)
        arguments = modules.draw(kinds, seed=0)
    except (Verdict, LookupError, ValueError) as error:
        print(f"{'no arguments':16} {label}: {error}")
        return ["no arguments"]
    forms = {"written": mod}
    if not signatures.is_packed(mod, name) and modules.in_child(lambda: bool(modules.lowered(mod))):
        forms["lowered"] = modules.lowered(mod)
    reference = None
    if llvm and not modules.uses_threads(mod):
        reference = modules.in_child(lambda: modules.run_on_llvm(mod, name, [arguments])[0])
    states = []
    for form, version in forms.items():
        start = time.process_time()
        outcome = interpret(to_model(version), name, arguments)
        times.append(time.process_time() - start)
        state, detail = "runs", ""
        match outcome:
            case Finished() if reference is None:
                reference = modules.results(outcome, kinds)
            case Finished():
                same = modules.agree(reference, modules.results(outcome, kinds))
                state = "agrees" if same else "disagrees"
            case Faulted():
                state = "fault" if is_defect(outcome) else "undefined input"
                detail = outcome.message
            case NotInterpreted():
                state, detail = "unsupported", outcome.construct + outcome.internal
            case OverBudget():
                state = "over budget"
        if state not in ("runs", "agrees"):
            print(f"{state:16} {label}, {form}: {detail}", flush=True)
        states.append(state)
    return states


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keyword", default="")
    parser.add_argument("--only", choices=["tir", "relax"])
    parser.add_argument("--no-llvm", action="store_true")
    options = parser.parse_args()
    counts: Counter[str] = Counter()
    times: list[float] = []
    seen = set()
    for pair in pairs(keyword=options.keyword):
        if options.only not in (None, "relax" if pair.has_relax else "tir"):
            continue
        for side, mod in (("input", pair.before), ("output", pair.after)):
            if len(mod.functions) and mod.script() not in seen:
                seen.add(mod.script())
                label = f"{pair.name} {side}"
                counts.update(measure(label, mod, pair.before, not options.no_llvm, times))
    total = sum(counts.values())
    for state, count in counts.most_common():
        print(f"{count:5} {state}")
    ran = total - counts["unsupported"] - counts["over budget"] - counts["no arguments"]
    print(f"{ran} of {total} modules run ({ran / total:.1%})")
    print(f"median CPU time of to_model and interpret: {statistics.median(times) * 1000:.1f} ms")


if __name__ == "__main__":
    main()
