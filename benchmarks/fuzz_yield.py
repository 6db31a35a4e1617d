"""How fast `goldtest fuzz` is, how much it finds, and whether TVM's own build agrees.

python benchmarks/fuzz_yield.py [SUITE] [--trials N] [--seed N] [-o DIR]

It fuzzes on one worker, without reducing. A wrong result rests on goldtest's interpreter, so each
such file is then run on llvm with the sanitizer off. A file that passes there has to be read: a
race, or an access out of bounds, need not change the numbers.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import goldtest

GOLDENS = Path(__file__).resolve().parents[1] / "goldens"


def on_llvm(found: Path, folder: Path) -> None:
    """Runs on llvm the findings that the interpreter judged, and lists those that pass there."""
    judged = [path for path in sorted(found.glob("*.py")) if "# EXEC: interp" in path.read_text()]
    for path in found.glob("*.npy"):
        (folder / path.name).write_bytes(path.read_bytes())
    for path in judged:
        text = path.read_text().replace("# EXEC: interp", "# EXEC: llvm, sanitize=False")
        (folder / path.name).write_text(text)
    results = goldtest.run(folder, jobs=1).results if judged else ()
    bad = (goldtest.Status.FAIL, goldtest.Status.CRASH)
    unconfirmed = [result for result in results if result.status not in bad]
    print(f"{len(judged) - len(unconfirmed)} of {len(judged)} wrong results also fail on llvm")
    for result in unconfirmed:
        print(f"  {result.status.value} on llvm: {Path(result.file).name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", default=str(GOLDENS))
    parser.add_argument("--trials", default="12000")
    parser.add_argument("--seed", default="0")
    parser.add_argument("-o", "--output", type=Path, help="keep the findings here")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        found = flags.output or Path(first)
        command = [sys.executable, "-m", "goldtest", "fuzz", flags.suite, "-o", str(found), "-j1"]
        command += ["--trials", flags.trials, "--seed", flags.seed, "--no-reduce"]
        code = subprocess.run(command).returncode
        if code > 1:
            sys.exit(code)
        on_llvm(found, Path(second))


if __name__ == "__main__":
    main()
