"""Times this goldtest and another side by side, in CPU seconds of whole cold runs.

    python benchmarks/against_release.py OTHER/bin/goldtest [--rounds 7] [--scale 1]

The two take turns, so that a busy machine slows both alike.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import cases


def write_suites(root: Path, scale: float) -> dict[str, Path]:
    """Writes the suites to time, and gives each by its title."""
    structural, numerical = max(1, round(300 * scale)), max(1, round(100 * scale))
    cases.write_goldens(root / "ir", structural, 10)
    cases.write_numeric(root / "ref", root / "unused", numerical, 10)
    (root / "plain").mkdir()
    for path in (root / "ref").glob("*.py"):
        (root / "plain" / path.name).write_text(path.read_text().replace("# REF: B=A * 3\n", ""))
    return {
        f"{structural} structural cases": root / "ir",
        f"{numerical} numerical cases": root / "ref",
        "the same with no REF": root / "plain",
    }


def cpu_seconds(goldtest: str, suite: Path) -> float:
    before = os.times()
    subprocess.run([goldtest, "-q", suite], check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    user = after.children_user - before.children_user
    return user + after.children_system - before.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", help="the goldtest command to compare with")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of cases")
    flags = parser.parse_args()
    own = str(Path(sys.executable).with_name("goldtest"))
    with tempfile.TemporaryDirectory() as scratch:
        for title, suite in write_suites(Path(scratch), flags.scale).items():
            rounds = [
                (cpu_seconds(own, suite), cpu_seconds(flags.other, suite))
                for _ in range(flags.rounds)
            ]
            ours, theirs = map(statistics.median, zip(*rounds, strict=True))
            print(f"{title}: {ours:.2f} s against {theirs:.2f} s, {ours / theirs:.2f} times")


if __name__ == "__main__":
    main()
