"""The input and the output of each case of a suite that has a RUN, for other benchmarks to use.

python benchmarks/golden_pairs.py [SUITE]      lists them
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from goldtest.case import loading
from goldtest.case.view import opened
from goldtest.failure import Verdict
from goldtest.plan import rules, selection
from goldtest.plan.model import Options, Unit
from goldtest.tvmapi.types import Module

GOLDENS = Path(__file__).resolve().parents[1] / "goldens"


@dataclass(frozen=True)
class GoldenPair:
    """`name` is the case's file within the suite, its name and its PARAM values."""

    name: str
    before: Module
    after: Module
    steps: tuple[str, ...]
    has_exec: bool

    @property
    def has_relax(self) -> bool:
        functions = [*self.before.functions.values(), *self.after.functions.values()]
        return any(type(function).__name__ == "Function" for function in functions)


def pairs(suite: Path = GOLDENS, keyword: str = "") -> Iterator[GoldenPair]:
    """Runs the steps, in this process, of each case whose name holds `keyword`.

    A case that is expected to fail or to raise is left out: some of those crash or hang TVM.
    So is one that tunes, which is slow and gives another output each time.
    """
    for unit in selection.collect([str(suite)])[0]:
        case = unit.case
        if case is None or not case.steps or case.raises or rules.expects_failure(case):
            continue
        name = _name(unit, suite)
        if keyword not in name or any("tune" in step.text.lower() for step in case.steps):
            continue
        # A case may need a pass or a target that this TVM lacks.
        with opened(unit, Options()) as view, suppress(Verdict):
            loading.preload(unit)
            steps = tuple(step.text for step in case.steps)
            yield GoldenPair(name, view.code.input, view.steps.output, steps, bool(case.execs))


def _name(unit: Unit, suite: Path) -> str:
    file = Path(unit.source.path).resolve()
    values = ",".join(f"{key}={value}" for key, value in unit.params.items())
    place = file.relative_to(suite.resolve()) if suite.is_dir() else file.name
    return f"{place}::{unit.case.name}" + (f"[{values}]" if values else "")


if __name__ == "__main__":
    for pair in pairs(Path(sys.argv[1]) if len(sys.argv) > 1 else GOLDENS):
        print("Relax" if pair.has_relax else "TIR  ", pair.name)
