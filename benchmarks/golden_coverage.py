"""Measures how many real pass outputs get a structural golden.

    python benchmarks/golden_coverage.py [SUITE] [-j N] [--every N] [--keep DIR]

Each distinct input of the suite goes through TVM's default Relax and TIR pipelines. Each distinct
module that a pass leaves behind is rendered as a golden and written to a file, and goldtest runs
those files. Exits 1 if a golden then fails, or if TVM takes the measuring process down.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import tvm
from tvm import relax, tirx
from tvm.tirx.build import split_host_device_mods

from goldtest import api
from goldtest.case.view import opened
from goldtest.failure import Failed, Verdict
from goldtest.plan import rules, selection
from goldtest.plan.model import Options
from goldtest.result import Status
from goldtest.tvmapi.ir import modules, wellformed
from goldtest.tvmapi.parsing import parse
from goldtest.tvmapi.printing import render

STAGES = ("Relax", "TIR with blocks", "TIR loops", "TIR packed or split")
OUTCOMES = ("structural", "text", "refused", "then fails")
STOPPED_EARLY = 3
FILE = """\
from pathlib import Path

before = tvm.ir.load_json(Path(__file__).with_suffix(".json").read_text())

# EXPECT:{form}
{source}"""


@dataclass
class Sample:
    """One pass output. Its golden, if it has one, is in `name`.py."""

    name: str
    stage: str
    step: str
    outcome: str
    cause: str = ""


def inputs(suite: Path) -> list[Any]:
    """The suite's well-formed inputs. Those of known bugs are left out: some crash or hang TVM."""
    found = {}
    for unit in selection.collect([str(suite)])[0]:
        if unit.case is None or rules.expects_failure(unit.case):
            continue
        # A case may be about an input that does not parse.
        with opened(unit, Options()) as view, suppress(Verdict):
            if not wellformed.ill_formed(view.code.input, False):
                found[modules.fingerprint(view.code.input)] = view.code.input
    return list(found.values())


def lower(module: Any) -> None:
    """Runs the passes of a build: for CUDA if the module binds threads, and else for LLVM."""
    on_gpu = re.search("threadIdx|blockIdx", module.script())
    kind = {"kind": "cuda", "arch": "sm_80"} if on_gpu else "llvm"
    target = tvm.target.Target(kind, host="llvm")
    if any(isinstance(function, relax.Function) for function in module.functions.values()):
        module = relax.get_default_pipeline(target)(module)
    kernels = {v: f for v, f in module.functions.items() if isinstance(f, tirx.PrimFunc)}
    if kernels:
        pipeline, finish_host, finish_device = tirx.get_default_tir_pipeline(target)
        bound = tirx.transform.BindTarget(target)(tvm.IRModule(kernels))
        host, devices = split_host_device_mods(pipeline(bound))
        finish_host()(host)
        for device in devices.values():
            finish_device()(device)


def outputs(module: Any) -> tuple[list[tuple[str, Any]], bool]:
    """The module after each pass that changes it, and whether TVM got through all the passes."""
    found, before = [], []

    @tvm.ir.instrument.pass_instrument
    class Recorder:
        def run_before_pass(self, mod: Any, info: Any) -> None:
            before.append(modules.fingerprint(mod))

        def run_after_pass(self, mod: Any, info: Any) -> None:
            if modules.fingerprint(mod) != before.pop():
                found.append((str(info.name), mod.clone()))

    with suppress(Exception), tvm.transform.PassContext(instruments=[Recorder()]):
        lower(module.clone())
        return found, True
    return found, False


def stage_of(module: Any) -> str:
    functions = list(module.functions.values())
    if any(isinstance(function, relax.Function) for function in functions):
        return STAGES[0]
    if any("calling_conv" in function.attrs for function in functions):
        return STAGES[3]
    return STAGES[1] if "T.sblock(" in module.script() else STAGES[2]


def write_golden(module: Any, path: Path) -> tuple[str, str]:
    """The outcome so far, and its cause."""
    if reason := wellformed.ill_formed(module, False):
        return "refused", f"not well-formed: {reason}"
    try:
        made = render.render(module, bare=False, stem=path.stem, namespace=parse.default_names())
    except Failed as refusal:
        return "refused", refusal.failures[0].message
    for name, content in made.files.items():
        path.with_name(name).write_bytes(content)
    path.with_suffix(".json").write_text(tvm.ir.save_json(module))
    path.write_text(FILE.format(form=" text" if made.text else "", source=made.source))
    return "text" if made.text else "structural", made.reason


def sample(module: Any, folder: Path) -> None:
    """Writes the goldens of one input's outputs, except those that an earlier input led to."""
    found, finished = outputs(module)
    for step, output in found:
        name = f"m{modules.fingerprint(output) % 2**64:016x}"
        if not (record := folder / f"{name}.sample").exists():
            outcome, cause = write_golden(output, folder / f"{name}.py")
            taken = Sample(name, stage_of(output), step, outcome, cause)
            record.write_text(json.dumps(asdict(taken)))
    sys.exit(0 if finished else STOPPED_EARLY)


def sample_each(sampled: list[Any], folder: Path) -> Counter[int | None]:
    """Each input gets a process of its own. Returns how often each exit code occurred."""
    codes: Counter[int | None] = Counter()
    for module in sampled:
        process = multiprocessing.get_context("fork").Process(target=sample, args=(module, folder))
        process.start()
        process.join()
        codes[process.exitcode] += 1
    return codes


def checked(folder: Path, jobs: int | None) -> Iterator[Sample]:
    results = {Path(result.file).stem: result for result in api.run(folder, jobs=jobs).results}
    for record in sorted(folder.glob("*.sample")):
        taken = Sample(**json.loads(record.read_text()))
        if taken.outcome != "refused" and (result := results[taken.name]).status is not Status.PASS:
            taken.outcome = "then fails"
            taken.cause = result.failures[0].message if result.failures else result.status.value
        yield taken


def report(samples: list[Sample]) -> None:
    print(f"{'stage':20} outputs" + "".join(f"{outcome:>12}" for outcome in OUTCOMES) + "   share")
    for stage in (*STAGES, "all"):
        counts = Counter(s.outcome for s in samples if stage in (s.stage, "all"))
        if total := counts.total():
            cells = "".join(f"{counts[outcome]:12}" for outcome in OUTCOMES)
            print(f"{stage:20} {total:7}{cells}{counts['structural'] / total:8.1%}")
    groups: dict[tuple[str, str, str], list[Sample]] = {}
    for taken in samples:
        if taken.cause:
            cause = re.sub(r"\d+", "N", taken.cause.partition("\n")[0])[:130]
            groups.setdefault((taken.stage, taken.outcome, cause), []).append(taken)
    for (stage, outcome, cause), group in sorted(groups.items(), key=lambda item: -len(item[1])):
        example = f"as in {group[0].name}, after {group[0].step}"
        print(f"\n{len(group):5}  {stage}, {outcome}, {example}\n       {cause}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "suite", nargs="?", type=Path, default=Path(__file__).parents[1] / "goldens"
    )
    parser.add_argument("-j", "--jobs", type=int, help="workers for the run of the goldens")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take each Nth input")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder for the goldens")
    flags = parser.parse_args()
    sampled = inputs(flags.suite)[:: flags.every]
    with tempfile.TemporaryDirectory() as temporary:
        folder = flags.keep or Path(temporary, "goldens")
        folder.mkdir()
        codes = sample_each(sampled, folder)
        samples = list(checked(folder, flags.jobs))
    died = len(sampled) - codes[0] - codes[STOPPED_EARLY]
    print(f"TVM {tvm.__version__}: {len(sampled)} inputs")
    print(f"a pass raises on {codes[STOPPED_EARLY]} of them, and {died} kill their process\n")
    report(samples)
    return 1 if died or any(taken.outcome == "then fails" for taken in samples) else 0


if __name__ == "__main__":
    sys.exit(main())
