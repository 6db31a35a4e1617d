"""Fuzzes the parser and the planner with atheris, which `pip install atheris` brings.

    python benchmarks/fuzz_directives.py -max_total_time=600

Any bytes must give tests or a located mistake. The corpus starts from each directive's usage.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["goldtest"]):
    import goldtest.filecheck.steps  # noqa: F401
    from goldtest.failure import Mistake
    from goldtest.failure_text import render_failure
    from goldtest.plan import planner
    from goldtest.suite import Suite
    from goldtest.syntax import directives, source

INPUT = "@T.prim_func\ndef before(): pass\n"
SEEDS = [f"# {name}: {usage}\n# CHECK: a\n{INPUT}" for name, usage in directives.USAGE.items()]
SEEDS += [
    f"# RUN: a \\\n# | b(lambda x: x)\nn = 1\n{INPUT}# CASE: a\nn += 1\n# EXPECT:\nExpected = 1\n",
    f"# CHECK-DAG: [[#%x,N:]] {{{{a|[b-c]+}}}} [[V:.*]] [[#N+1]]\n{INPUT}# -----\n{INPUT}",
    f"# PARAM: (a, t) in zip([1], ['c']), b in {{x**2 for x in range(a)}}\n# EXEC: t\n{INPUT}",
    f"# EMIT: c, prefix=SRC\n# SRC-COUNT-2{{LITERAL}}: a\n"
    f"# EXPECT: after=(a | b), func=[f]\n{INPUT}",
]


def one_input(data: bytes) -> None:
    try:
        units = planner.plan(source.decode("t.py", data), Suite(), "t.py")
        failures = [m for unit in units for test in unit.tests for m in test.mistakes]
        assert units and all(unit.tests for unit in units)
    except Mistake as error:
        failures = list(error.failures)
    for failure in failures:
        assert render_failure(failure).startswith("t.py:")


def main() -> None:
    corpus = Path(tempfile.mkdtemp(prefix="goldtest-corpus-"))
    for index, seed in enumerate(SEEDS):
        (corpus / str(index)).write_text(seed, encoding="utf-8")
    atheris.Setup([*sys.argv, "-max_len=400", "-timeout=20", str(corpus)], one_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
