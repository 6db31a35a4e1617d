"""How many cases of goldens/ the prover proves, and whether it proves any that is made wrong.

python benchmarks/prover_coverage.py [--keyword TEXT] [--only tir|relax] [--mutants N]

With --mutants, it plants small faults in the outputs that it proves. It runs each mutant that it
still proves on llvm, or on the interpreter where llvm cannot, to see that it changes no result.
"""

from __future__ import annotations

import argparse
import itertools
import statistics
import time
from collections import Counter
from collections.abc import Iterator

import modules
from golden_pairs import GoldenPair, pairs
from mutations import mutants

from goldtest.failure import Verdict
from goldtest.semantics.interpreter import interpret
from goldtest.semantics.outcome import Finished
from goldtest.semantics.prover import ProofResult, Proved, Refuted, Undecided, prove
from goldtest.tvmapi.ir.modules import function_names, global_symbol
from goldtest.tvmapi.ir.to_model import to_model
from goldtest.tvmapi.runtime import signatures
from goldtest.tvmapi.types import Module


def public_functions(mod: Module) -> list[str]:
    public = [name for name in function_names(mod) if global_symbol(mod[name])]
    return public or signatures.entries(mod)


def keeps_signatures(pair: GoldenPair) -> bool:
    """A pass that changes what a function takes changes its meaning on purpose."""
    for name in public_functions(pair.before):
        if name not in function_names(pair.after):
            return False
        try:
            if not signatures.is_packed(pair.after, name):
                old, new = (signatures.read(mod, name) for mod in (pair.before, pair.after))
                if list(old.parameters.values()) != list(new.parameters.values()):
                    return False
        except Verdict:
            continue
    return True


def prove_all(before: Module, after: Module) -> ProofResult:
    """The worst result over the public functions."""
    models = to_model(before), to_model(after)
    results: list[ProofResult] = []
    for name in public_functions(before):
        try:
            results.append(prove(*models, name, signatures.read(before, name)))
        except Verdict as error:
            results.append(Undecided(str(error)))
    order = [Refuted, Undecided, Proved]
    return min(results, key=lambda r: (order.index(type(r)), getattr(r, "exact", False)))


def measure_pairs(chosen: list[GoldenPair]) -> list[GoldenPair]:
    """Prints what became of each pair, and returns those that are proved."""
    counts: dict[str, Counter[str]] = {"TIR": Counter(), "Relax": Counter()}
    times, proved = [], []
    for pair in chosen:
        start = time.process_time()
        result = prove_all(pair.before, pair.after)
        times.append(time.process_time() - start)
        state = type(result).__name__.lower()
        if isinstance(result, Proved):
            state += " exactly" if result.exact else " up to reassociation"
            proved.append(pair)
        else:
            detail = (
                result.message if isinstance(result, Refuted) else result.reason + result.internal
            )
            print(f"{state:10} {pair.name} ({times[-1]:.1f} s): {detail}", flush=True)
        counts["Relax" if pair.has_relax else "TIR"][state] += 1
    for family, states in counts.items():
        if total := sum(states.values()):
            good = total - states["refuted"] - states["undecided"]
            print(f"{family}: {good} of {total} proved ({good / total:.1%}); {dict(states)}")
    print(f"CPU seconds for a pair: median {statistics.median(times):.3f}, most {max(times):.1f}")
    return proved


def changes_results(pair: GoldenPair, mutant: Module, result: Proved) -> bool:
    """Whether any of 20 draws tells the two apart."""
    size = max((n for values in result.sizes.values() for n in values if n <= 8), default=4)
    original = pair.after
    for name in public_functions(pair.before):
        if signatures.is_packed(original, name):
            continue
        kinds = signatures.read(original, name)
        calls = [modules.draw(kinds, seed, size, scale=1 + seed % 4 * 9) for seed in range(20)]
        model = to_model(original)
        calls = [call for call in calls if isinstance(interpret(model, name, call), Finished)]
        sides = [list(run(mod, name, calls)) for mod in (original, mutant)]
        for a, b in zip(*sides, strict=True):
            if b is None or not modules.agree(a, b):
                return True
    return False


def run(mod: Module, name: str, calls: list[list[object]]) -> Iterator[list[object] | None]:
    if not modules.uses_threads(mod):
        found = modules.in_child(lambda: modules.run_on_llvm(mod, name, calls))
        if found is not None:
            yield from found
            return
    model, kinds = to_model(mod), signatures.read(mod, name)
    for call in calls:
        outcome = interpret(model, name, call)
        yield modules.results(outcome, kinds) if isinstance(outcome, Finished) else None


def measure_mutants(proved: list[GoldenPair], count: int) -> None:
    counts: Counter[str] = Counter()
    each = -(-count // len(proved))
    for seed, pair in enumerate(proved):
        for mutant in itertools.islice(mutants(pair.after, seed), seed % 3, seed % 3 + each):
            result = prove_all(pair.before, mutant.module)
            state = type(result).__name__.lower()
            if isinstance(result, Proved):
                wrong = changes_results(pair, mutant.module, result)
                state = "PROVED, BUT DIFFERENT" if wrong else "proved, and no run differs"
            if not isinstance(result, Refuted):
                detail = (
                    result.message
                    if isinstance(result, Proved)
                    else result.reason + result.internal
                )
                print(f"{state}: {pair.name}: {mutant.description}: {detail}", flush=True)
            counts[state] += 1
    print(f"{sum(counts.values())} mutants: {dict(counts)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keyword", default="")
    parser.add_argument("--only", choices=["tir", "relax"])
    parser.add_argument("--mutants", type=int, default=0, help="about how many")
    options = parser.parse_args()
    chosen = [
        pair
        for pair in pairs(keyword=options.keyword)
        if options.only in (None, "relax" if pair.has_relax else "tir")
        and len(pair.before.functions)
    ]
    kept = [pair for pair in chosen if keeps_signatures(pair)]
    print(f"{len(chosen) - len(kept)} of {len(chosen)} pairs change a signature, and are left out")
    proved = measure_pairs(kept)
    if options.mutants:
        measure_mutants(proved, options.mutants)


if __name__ == "__main__":
    main()
