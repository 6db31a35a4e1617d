"""Measures how many small faults a plain `EXEC: llvm` catches.

    python benchmarks/planted_faults.py [--faults 500] [--other OTHER/bin/goldtest] [-k WORD]

Each case of goldens/ that has an EXEC becomes a case with no INPUT, REF or tolerance, whose step
returns the output with one fault planted in it. A case is used if it passes without a fault.
Half as many faults again go into copies of the cases with float16 or bfloat16 for float32.

A fault changes behaviour if the prover refutes it, or if a goldtest catches it and the prover has
not proved it harmless. Those that the prover leaves open and nothing catches are listed apart.
"""

from __future__ import annotations

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import tvm
from golden_pairs import GoldenPair, pairs
from mutations import mutants

from goldtest.failure import Verdict
from goldtest.fuzz.trials import parsed
from goldtest.judge.baseline import CannotJudge
from goldtest.semantics.prover import ProofSettings, prove
from goldtest.tvmapi.ir.to_model import to_model
from goldtest.tvmapi.runtime import signatures
from goldtest.tvmapi.types import Module

CAUGHT = ("FAIL", "CRASH", "TIMEOUT")
CASES_IN_A_FILE = 50
CASE = """
# CASE: c{number}
# RUN: planted
# EXEC: llvm
# TIMEOUT: 20
before = tvm.ir.load_json(open({before!r}).read())
def planted(module):
    return tvm.ir.load_json(open({after!r}).read())
"""


@dataclass(frozen=True)
class Planted:
    pair: GoldenPair
    module: Module
    description: str = ""


def statuses(goldtest: str, cases: Sequence[Planted]) -> list[str]:
    """Writes the cases as golden files, and gives the status of each."""
    with tempfile.TemporaryDirectory() as scratch:
        for number, case in enumerate(cases):
            before, after = (Path(scratch, f"{number}.{side}.json") for side in "ab")
            before.write_text(tvm.ir.save_json(case.pair.before))
            after.write_text(tvm.ir.save_json(case.module))
            with Path(scratch, f"f{number // CASES_IN_A_FILE}.py").open("a") as file:
                file.write(CASE.format(number=number, before=str(before), after=str(after)))
        report = Path(scratch, "report.json")
        if not cases:
            return []
        subprocess.run([goldtest, scratch, "--json", report], stdout=subprocess.DEVNULL)
        found = {test["case"]: test["status"] for test in json.loads(report.read_text())["tests"]}
    return [found[f"c{number}"] for number in range(len(cases))]


def narrowed(pair: GoldenPair, dtype: str) -> GoldenPair | None:
    """The pair with `dtype` in place of float32. None if it has none, or TVM then refuses it."""
    texts = [module.script() for module in (pair.before, pair.after)]
    if not all("float32" in text for text in texts):
        return None
    try:
        before, after = (parsed(text.replace("float32", dtype)) for text in texts)
    except CannotJudge:
        return None
    return replace(pair, name=f"{pair.name} as {dtype}", before=before, after=after)


def plant(usable: Sequence[GoldenPair], count: int) -> list[Planted]:
    """Takes a fault from each case in turn, until there are enough."""
    rounds = itertools.zip_longest(*(mutants(pair.after) for pair in usable))
    found = (
        Planted(pair, mutant.module, f"{mutant.kind}: {mutant.description}")
        for each in rounds
        for pair, mutant in zip(usable, each, strict=True)
        if mutant is not None
    )
    return list(itertools.islice(found, count))


def proof_of(case: Planted) -> str:
    """What the prover says of the function that EXEC calls: Proved, Refuted or Undecided."""
    name = signatures.entries(case.module)[0]
    try:
        signature = signatures.read(case.pair.before, name)
    except (Verdict, ValueError):
        return "Undecided"
    before, after = to_model(case.pair.before), to_model(case.module)
    return type(prove(before, after, name, signature, ProofSettings(budget=50_000_000))).__name__


def measure(title: str, given: Sequence[GoldenPair], count: int, commands: dict[str, str]) -> None:
    """Plants faults in the cases that pass, and prints how many each command catches."""
    sound = [statuses(c, [Planted(p, p.after) for p in given]) for c in commands.values()]
    usable = []
    for pair, own, *others in zip(given, *sound, strict=True):
        if {own, *others} == {"PASS"}:
            usable.append(pair)
        elif "PASS" in others:
            print(f"{own} with no fault: {pair.name}")
    cases = plant(usable, count)
    proofs = [proof_of(case) for case in cases]
    results = {name: statuses(command, cases) for name, command in commands.items()}

    caught = {name: [status in CAUGHT for status in found] for name, found in results.items()}
    changing = []
    for number, (case, proof) in enumerate(zip(cases, proofs, strict=True)):
        is_caught = any(found[number] for found in caught.values())
        if proof == "Refuted" or (proof == "Undecided" and is_caught):
            changing.append(number)
        if (proof == "Proved") == caught["this goldtest"][number]:
            status = results["this goldtest"][number]
            print(f"{proof}, but {status}: {case.pair.name}, {case.description}")
    print(f"{title}: {len(cases)} faults in {len(usable)} of {len(given)} cases")
    print(f"  the prover says {dict(Counter(proofs))}")
    for name, found in caught.items():
        count = sum(found[number] for number in changing)
        print(f"  {name} catches {count} of {len(changing)}: {count / max(len(changing), 1):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=500)
    parser.add_argument("--other", help="another goldtest command, to run the same cases")
    parser.add_argument("-k", dest="keyword", default="", help="only cases whose name holds this")
    flags = parser.parse_args()
    commands = {"this goldtest": str(Path(sys.executable).with_name("goldtest"))}
    if flags.other:
        commands["the other"] = flags.other

    executed = [pair for pair in pairs(keyword=flags.keyword) if pair.has_exec]
    executed = [pair for pair in executed if not pair.name.startswith("gpu/")]
    measure("the cases as they are", executed, flags.faults, commands)
    for dtype in ("float16", "bfloat16"):
        copies = [copy for pair in executed if (copy := narrowed(pair, dtype))]
        measure(dtype, copies, flags.faults // 4, commands)


if __name__ == "__main__":
    main()
