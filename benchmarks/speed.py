"""Times whole processes side by side: goldtest, its pytest plugin, plain pytest and lit.

    python benchmarks/speed.py [compare] [numeric] [commands] [scale]
    python benchmarks/speed.py --imported TEST_FILE... [--keep DIR]

Every run is cold: it gets freshly written files, and no cache of an earlier run.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cases
import psutil

BIN = Path(sys.executable).parent
GOLDTEST = [str(BIN / "goldtest")]
PYTEST = [str(BIN / "pytest"), "-q", "-p", "no:cacheprovider", "-p", "no:hypothesispytest"]


@dataclass(frozen=True)
class Timing:
    seconds: float
    cores: float
    worker_mb: float
    lines: int


def timed(
    command: Sequence[str], write: Callable[[Path], object], code: int = 0, watch: bool = False
) -> Timing:
    """With `watch`, it also samples the memory of the workers."""
    with tempfile.TemporaryDirectory() as scratch, open(Path(scratch, "log"), "w+") as log:
        folder = Path(scratch, "suite")
        write(folder)
        env = {**os.environ, "XDG_CACHE_HOME": str(Path(scratch, "cache"))}
        used, started, peak = os.times(), time.perf_counter(), 0
        child = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=subprocess.STDOUT)
        while watch and child.poll() is None:
            with contextlib.suppress(psutil.Error):
                zygotes = psutil.Process(child.pid).children()
                workers = [worker for zygote in zygotes for worker in zygote.children()]
                peak = max([peak, *(worker.memory_info().rss for worker in workers)])
            time.sleep(0.1)
        returned = child.wait()
        seconds = time.perf_counter() - started
        log.seek(0)
        text = log.read()
        if returned != code:
            sys.exit(f"{' '.join(command)} exited with {returned}:\n{text[-3000:]}")
        cpu = sum(os.times()[2:4]) - sum(used[2:4])
        return Timing(seconds, cpu / seconds, peak / 2**20, text.count("\n"))


def medians(runs: dict[str, Callable[[], Timing]], repeats: int) -> dict[str, float]:
    """The runs take turns, so that a busy moment of the machine hits them all."""
    rounds = [{name: run().seconds for name, run in runs.items()} for _ in range(repeats)]
    found = {name: statistics.median(one[name] for one in rounds) for name in runs}
    for name, seconds in found.items():
        print(f"  {name:48} {seconds:7.2f} s", flush=True)
    return found


def compare(repeats: int) -> None:
    print("300 cases in 20 files")

    def goldens(folder: Path) -> None:
        cases.write_goldens(folder, 300, 20)

    def tests(folder: Path) -> None:
        cases.write_pytest(folder, 300, 20)

    found = medians(
        {
            "goldtest": lambda: timed([*GOLDTEST, "."], goldens),
            "pytest on the golden files": lambda: timed(PYTEST, goldens),
            "pytest": lambda: timed(PYTEST, tests),
            "pytest -n2": lambda: timed([*PYTEST, "-n2"], tests),
        },
        repeats,
    )
    best = min(found["pytest"], found["pytest -n2"])
    for name in ("goldtest", "pytest on the golden files"):
        print(f"  {name} is {best / found[name]:.1f} times as fast as the faster pytest")
    filecheck = shutil.which("FileCheck") or shutil.which("FileCheck-19") or BIN / "filecheck"
    lit = timed(
        [str(BIN / "lit"), "."], lambda f: cases.write_lit(f, 20, sys.executable, str(filecheck))
    )
    print(f"  lit with {Path(filecheck).name}, from 20 cases: {lit.seconds * 15:.0f} s")


def imported(repeats: int, files: Sequence[Path], keep: Path | None) -> None:
    """pytest runs only the tests that were imported in full. goldtest runs every case."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = (keep or Path(scratch)).resolve()
        paths = [str(file.resolve()) for file in files]
        root = os.path.commonpath([os.path.dirname(path) for path in paths])
        account, goldens = folder / "imported.json", folder / "goldens"
        if not account.exists():
            command = [*GOLDTEST, "import", *paths, "-o", str(goldens), "--json", str(account)]
            subprocess.run([*command, f"--rootdir={root}"], check=True, stdout=subprocess.DEVNULL)
        entries = json.loads(account.read_text())["tests"]
        ids = [f"{root}/{entry['test']}" for entry in entries if entry["status"] == "imported"]
        count = len({case for entry in entries for case in entry["cases"]})
        print(f"{len(ids)} tests in pytest, and {count} imported cases")
        runs = {
            "pytest": lambda: timed([*PYTEST, *ids], Path.mkdir),
            "goldtest": lambda: timed([*GOLDTEST, "."], lambda to: shutil.copytree(goldens, to)),
        }
        if repeats:
            show_ratios(medians(runs, repeats))


def show_ratios(found: dict[str, float]) -> None:
    for name, seconds in found.items():
        if name != "pytest":
            print(f"  {name}: {found['pytest'] / seconds:.1f} times as fast as pytest")


def commands(repeats: int) -> None:
    print("each command on a small and a large input: seconds, and processor seconds")
    api = [sys.executable, "-c", "import goldtest; assert goldtest.run(['.']).ok"]
    pytest = [*PYTEST, "."]

    def suites(with_goldens: bool = True) -> list[Callable[[Path], object]]:
        write = functools.partial(cases.write_goldens, with_goldens=with_goldens)
        return [functools.partial(write, count=n, files=1 + n // 20) for n in (1, 500)]

    def modules(stale: bool) -> list[Callable[[Path], object]]:
        return [functools.partial(cases.write_large, lines=n, stale=stale) for n in (50, 5000)]

    graphs = [functools.partial(cases.write_wrong_graph, bindings=n) for n in (10, 500)]
    tests = [functools.partial(cases.write_pytest, count=n, files=1) for n in (1, 100)]
    table = [
        ("1 and 500 cases: goldtest", [*GOLDTEST, "."], suites(), 0),
        ("pytest", pytest, suites(), 0),
        ("pytest -n2", [*pytest, "-n2"], suites(), 0),
        ("goldtest.run", api, suites(), 0),
        ("--prove", [*GOLDTEST, ".", "--prove"], suites(), 0),
        ("--html", [*GOLDTEST, ".", "--html", "r.html"], suites(), 0),
        ("--update-goldens", [*GOLDTEST, ".", "--update-goldens"], suites(False), 0),
        ("lint", [*GOLDTEST, "lint", "."], suites(), 0),
        ("50 and 5,000 lines: goldtest", [*GOLDTEST, "."], modules(False), 0),
        ("one line differs", [*GOLDTEST, "."], modules(True), 1),
        ("--update-goldens", [*GOLDTEST, ".", "--update-goldens"], modules(True), 0),
        ("opt", [*GOLDTEST, "opt", "g0.py"], modules(False), 0),
        ("10 and 500 bindings: reduce", [*GOLDTEST, "reduce", "g0.py", "-o", "r.py"], graphs, 0),
        ("1 and 100 pytest tests: import", [*GOLDTEST, "import", ".", "-o", "../o"], tests, 0),
        ("audit", [*GOLDTEST, "audit", "-o", "../o", "-m", "pytest", "-q", "."], tests, 0),
    ]
    for label, command, writers, code in table:
        figures = ""
        for write in writers:
            runs = [timed(command, write, code) for _ in range(repeats)]
            median = sorted(runs, key=lambda run: run.seconds)[repeats // 2]
            figures += f" {median.seconds:7.2f} {median.seconds * median.cores:7.2f}"
        print(f"  {label:32}{figures}", flush=True)


def numeric(repeats: int) -> None:
    print("100 kernels, built for llvm and compared with NumPy, in 10 files")

    def goldens(folder: Path) -> None:
        cases.write_numeric(folder, folder.with_name("unused"), 100, 10)

    def tests(folder: Path) -> None:
        cases.write_numeric(folder.with_name("unused"), folder, 100, 10)

    runs = {
        "goldtest": lambda: timed([*GOLDTEST, "."], goldens),
        "pytest": lambda: timed(PYTEST, tests),
        "pytest -n2": lambda: timed([*PYTEST, "-n2"], tests),
    }
    medians(runs, repeats)


def scale(repeats: int) -> None:
    print("ms a case, busy cores and the largest worker, from one run each")
    for flags in ([], ["--update-goldens"]):
        for count, files in ((1500, 100), (15000, 1000), (1500, 3), (15000, 3)):
            write = functools.partial(
                cases.write_goldens, count=count, files=files, with_goldens=not flags
            )
            one = timed([*GOLDTEST, ".", *flags], write, watch=True)
            label = f"{count} cases in {files} files {' '.join(flags)}"
            figures = f"{one.seconds / count * 1e3:5.2f} ms {one.cores:4.1f} cores"
            print(f"  {label:48} {figures} {one.worker_mb:4.0f} MB", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (compare, numeric, commands, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)} (default: all)")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of")
    parser.add_argument("--imported", nargs="+", type=Path, help="pytest files to import and time")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the import for a next run")
    flags = parser.parse_args()
    if flags.imported:
        imported(flags.repeats, flags.imported, flags.keep)
        return
    for name in flags.parts or parts:
        parts[name](flags.repeats)


if __name__ == "__main__":
    main()
