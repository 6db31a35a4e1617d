"""Replaces each pass that a suite names in a RUN by the identity, and looks for a failing test.

    python benchmarks/suite_bites.py [SUITE] [-j N]

Each pass gets a copy of the suite whose goldtest.toml preloads the replacement. Only the step is
replaced, so builds still work. Only a FAIL of a case's IR checks counts, in a test that passes
with the real pass. Exits 1 if there is a pass for which no test fails.
"""

from __future__ import annotations

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from goldtest import api
from goldtest.cli.passes import cases_by_pass
from goldtest.plan import selection
from goldtest.result import Status

REPLACEMENT = """\
import tvm
from goldtest.tvmapi.passes import catalog


def identity(*arguments, **options):
    return tvm.transform.module_pass(lambda mod, context: mod, opt_level=0, name="Identity")


factories = catalog.catalog()
assert all(getattr(f, "__name__", "") != "identity" for f in factories.values()), "a reused worker"
factories[{name!r}] = identity
"""


def passing_tests(suite: Path, jobs: int | None) -> dict[str, list[str]]:
    """For each pass that a RUN names, the IR checks that run it and pass, as ids in the suite."""
    units, _ = selection.collect([str(suite)])
    tests: dict[str, list[str]] = {}
    for unit in units:
        file = Path(unit.source.path).relative_to(suite)
        ids = [f"{file}::{test.name}" for test in unit.tests if test.subject is None]
        for name in cases_by_pass([unit]):
            tests.setdefault(name, []).extend(ids)
    passing = having(Status.PASS, suite, sorted({i for ids in tests.values() for i in ids}), jobs)
    return {name: [i for i in ids if i in passing] for name, ids in sorted(tests.items())}


def having(status: Status, root: Path, ids: list[str], jobs: int | None) -> set[str]:
    """Runs tests below `root`, and returns those that end with `status`."""
    found = set()
    for result in api.run([root / test for test in ids], jobs=jobs).results:
        file, _, name = result.id.partition("::")
        if result.status is status:
            found.add(f"{Path(file).resolve().relative_to(root)}::{name}")
    return found.intersection(ids)


def copy_without(name: str, suite: Path, copy: Path) -> None:
    shutil.copytree(suite, copy)
    module = "_without_" + name.replace(".", "_")
    (copy / f"{module}.py").write_text(REPLACEMENT.format(name=name))
    config = copy / "goldtest.toml"
    config.write_text(f'preload = ["{module}"]\n' + (config.read_text() if config.exists() else ""))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "suite", nargs="?", type=Path, default=Path(__file__).parents[1] / "goldens"
    )
    parser.add_argument("-j", "--jobs", type=int)
    flags = parser.parse_args()
    suite = flags.suite.resolve()
    tests = passing_tests(suite, flags.jobs)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        for name in tests:
            copy_without(name, suite, root / name)
        ids = [f"{name}/{test}" for name in tests for test in tests[name]]
        failed = having(Status.FAIL, root, ids, flags.jobs)
    print("failing  of  pass")
    unnoticed = []
    for name, own in tests.items():
        count = sum(f"{name}/{test}" in failed for test in own)
        print(f"{count:7} {len(own):3}  {name}")
        if not count:
            unnoticed.append(name)
    print(f"\na test fails for {len(tests) - len(unnoticed)} of {len(tests)} passes")
    if unnoticed:
        print("no test fails without", ", ".join(unnoticed))
    return 1 if unnoticed else 0


if __name__ == "__main__":
    sys.exit(main())
