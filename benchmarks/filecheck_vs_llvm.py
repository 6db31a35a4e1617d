"""Compares `goldtest filecheck` with LLVM's FileCheck on generated cases.

Each case draws an input, derives checks from its lines, and sometimes damages one or the other.
Exits with 1 if the two disagree, other than by a refusal that says "not supported".
"""

from __future__ import annotations

import argparse
import contextlib
import io
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from goldtest.cli.filecheck import main as goldtest_filecheck

WORDS = [
    *("a", "b", "ab", "abc", "aab", "A", "Ab", "x", "foo", "for", "lv1", "=", "+", "0", "1", "2"),
    *("3", "12", "007", "-1", "ff", "0x1F", "A[i]", "B[A[i]]", "(a)", "{b}", "é"),
]
ATOMS = [
    *("a", "b", "c", "x", "1", ".", "[a-c]", "[^a]", "[0-9]", "[a-]"),
    *("[[:alpha:]]", "[[:space:]]", "[[:punct:]]", r"\[", r"\.", "()"),
]
ANCHORS = ["^", "$", "[[:<:]]", "[[:>:]]", " "]
REPEATS = ["", "", "", "*", "+", "?", "{2}", "{1,2}", "{0,}"]
LOOSE = [
    ".*",
    ".+",
    "[^ ]+",
    "[^ ]*",
    "[[:graph:]]+",
    "(.|[[:space:]])*",
    "[a-z0-9]+",
    "[]a-z[]+",
    ".|..|...",
]
FORMATS = ["", "", "", "%u,", "%d,", "%x,", "%X,", "%#x,", "%.3u,", "%.2d, ", "%.2,"]
FORMULAS = [
    *("{n}", "{n}+1", "{n} - 1", "{n}+{m}-{m}", "== {n}", "({n}+2)-1", "mul({n},2)", "0x1", "010"),
    *("div({n},{m})", "min({n}, {m})", "max({n},1)", "sub({m},{n})", "add({n},-1)", "@LINE", "1"),
]
JUNK = [*"[]{}()|*+?^$\\-:#,% @", "[[", "]]", "{{", "}}", "\t", "\r", "1", "a"]
SWITCHES = {
    "--match-full-lines": 0.12,
    "--strict-whitespace": 0.12,
    "--ignore-case": 0.1,
    "-enable-var-scope": 0.1,
    "--allow-empty": 0.1,
    "--allow-unused-prefixes": 0.1,
    "--allow-deprecated-dag-overlap": 0.05,
    "--comment-prefixes=SKIP": 0.05,
}
FEATURES = {
    **{kind: f"-{kind}" for kind in ("NEXT", "SAME", "NOT", "DAG", "LABEL", "EMPTY", "COUNT")},
    "LITERAL": "LITERAL",
    "regex": r"\{\{",
    "capture": r"\[\[\$?\w+:",
    "string use": r"\[\[\$?\w+]]",
    "numeric": r"\[\[#",
    "@LINE": "@LINE",
    **{flag: flag for flag in (*SWITCHES, "--implicit-check-not", "--check-prefixes", "-D#")},
}


class Case(NamedTuple):
    checks: str
    input: str
    flags: list[str]


class Generator:
    """Makes one case."""

    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)
        self.pick = self.random.choice
        # Few words make matches ambiguous; many let long check files pass.
        self.words = self.random.sample(WORDS, self.pick([2, 4, 7, 20, 20]))
        self.flags = [flag for flag, odds in SWITCHES.items() if self.chance(odds)]
        self.strings: dict[str, str] = {}
        self.numbers: list[str] = []

    def chance(self, odds: float) -> bool:
        return self.random.random() < odds

    def case(self) -> Case:
        rows = [
            self.random.choices(self.words, k=self.pick([0, 1, 2, 3, 3, 4, 5]))
            for _ in range(self.random.randint(1, 6))
        ]
        prefixes = self.more_flags()
        directives = self.regex_probe() if self.chance(0.2) else self.directives(rows)
        if self.chance(0.15):
            at = self.random.randrange(len(directives))
            directives[at] = directives[at][0], self.damaged(directives[at][1])
        if self.chance(0.1):
            self.random.shuffle(directives)
        leaders = ["# "] * 80 + ["// ", "", "x = 1 ; ", "# COM: ", "# RUN: x ", "# SKIP: ", "MY"]
        gap = "" if self.chance(0.2) else " "
        checks = [f"{self.pick(leaders)}{self.pick(prefixes)}{k}:{gap}{p}" for k, p in directives]
        lines = [self.pick(["", "", "", "  "]) + self.spaced(row) for row in rows]
        text = self.joined(lines)
        return Case(
            self.joined(checks), self.damaged(text) if self.chance(0.1) else text, self.flags
        )

    def more_flags(self) -> list[str]:
        if self.chance(0.1):
            self.flags.append(f"--implicit-check-not={self.pick([*WORDS, '{{^}}a', '{{[0-9]}}'])}")
        if self.chance(0.15):
            self.strings["P"] = self.pick(self.words)
            self.flags.append(f"-DP={self.strings['P']}")
        if self.chance(0.15):
            self.numbers.append("K")
            self.flags.append(f"-D#{self.pick(FORMATS)}K={self.pick(['1', '2', '1+2', '0xff'])}")
        if self.chance(0.1):
            self.flags += ["--check-prefixes", "CHECK,GPU"]
            return ["CHECK", "GPU"]
        return ["CHECK"] * 80 + ["GPU"]

    def joined(self, lines: list[str]) -> str:
        newline = "\r\n" if self.chance(0.05) else "\n"
        return newline.join(lines) + newline * self.chance(0.8)

    def spaced(self, words: list[str]) -> str:
        return (self.pick(["  ", "\t"]) if self.chance(0.1) else " ").join(words)

    def damaged(self, text: str) -> str:
        at = self.random.randint(0, len(text))
        return text[:at] + self.pick(JUNK) * self.chance(0.7) + text[at + self.chance(0.5) :]

    def directives(self, rows: list[list[str]]) -> list[tuple[str, str]]:
        made: list[tuple[str, str]] = []
        previous = -2
        for index, row in enumerate(rows):
            follows = previous == index - 1
            if self.chance(0.15):
                made.append(("-NOT", self.pattern([self.pick(WORDS)] * self.pick([1, 2]))))
            if self.chance(0.25) or not (row or follows):
                continue
            previous = index
            kind = self.pick(["", "", "-DAG", "-LABEL", "-COUNT"] + ["-NEXT"] * 4 * follows)
            if not row:
                made.append(("-EMPTY", ""))
            elif kind == "-DAG":
                words = self.random.sample(row, min(len(row), 3))
                made += [(kind, self.pattern([word])) for word in words]
                previous = -2
            elif kind == "-COUNT":
                made.append((f"-COUNT-{self.pick([1, 1, 2, 2, 3])}", self.pattern(row[:1])))
            elif self.chance(0.1):
                made.append((kind + "{LITERAL}", self.spaced(row)))
            elif kind == "-LABEL" and self.chance(0.9):
                made.append((kind, self.spaced(row) + self.pick(["", "", "{{.*}}", "{{$}}"])))
            else:
                cut = self.random.randint(1, len(row)) if self.chance(0.4) else len(row)
                made.append((kind, self.pattern(row[:cut])))
                if row[cut:] and self.chance(0.7):
                    made.append(("-SAME", self.pattern(row[cut:])))
        return made or [("-NOT", self.pattern([self.pick(WORDS)]))]

    def regex_probe(self) -> list[tuple[str, str]]:
        """Checks whose verdict depends on where a match ends, and on what it captured."""
        first = f"[[V:{self.regex(2)}]]{self.pick(['', ' ', '[[V]]'])}[[W:{self.regex(2)}]]"
        then = self.pick(["[[V]]", "[[W]]", "{{^}}[[W]]", "[[V]]{{$}}", "{{^ }}", "{{^$}}"])
        return [("", first), (self.pick(["", "-SAME", "-NOT", "-NEXT"]), then)]

    def pattern(self, words: list[str]) -> str:
        return self.spaced([self.disguised(word) for word in words])

    def disguised(self, word: str) -> str:
        """A piece of pattern that tends to match `word`."""
        if re.fullmatch(r"-?\d+|ff|0x1F", word) and self.chance(0.6):
            return self.number()
        known = [name for name, value in self.strings.items() if value == word]
        if known and self.chance(0.7):
            return f"[[{self.pick(known)}]]"
        if self.chance(0.6):
            return word.swapcase() if "--ignore-case" in self.flags else word
        exact = re.escape(word)
        close = [exact, f"{exact}|{self.regex(0)}", f"({exact})+", "[^ ]+", self.pick(LOOSE)]
        regex = self.regex(2) if self.chance(0.1) else self.pick(close)
        if self.chance(0.5):
            return "{{" + (f"({regex})" if regex.endswith("}") else regex) + "}}"
        name = self.pick(["V", "W", "X", "$G"])
        self.strings[name] = word
        return f"[[{name}:{regex}]]"

    def number(self) -> str:
        form, name = self.pick(FORMATS), self.pick(["N", "M", "$H", "L"])
        if self.numbers and self.chance(0.5):
            formula = self.pick(FORMULAS).format(
                n=self.pick(self.numbers), m=self.pick(self.numbers)
            )
            return f"[[#{form}{self.pick(['', '', name + ':'])}{formula}]]"
        if self.chance(0.3):
            return self.pick([f"[[#{form}]]", "[[#]]", "[[@LINE]]", "[[@LINE+1]]", "[[#@LINE-1]]"])
        self.numbers.append(name)
        return f"[[#{form}{name}:]]"

    def regex(self, depth: int) -> str:
        def piece() -> str:
            if self.chance(0.05):
                return self.pick(ANCHORS)
            atom = f"({self.regex(depth - 1)})" if depth and self.chance(0.2) else self.pick(ATOMS)
            return atom + self.pick(REPEATS)

        branches = range(self.pick([1, 1, 2, 3]))
        return "|".join("".join(piece() for _ in range(self.pick([1, 1, 2]))) for _ in branches)


def run_both(case: Case, llvm: str, folder: Path) -> tuple[int | None, int, str]:
    """LLVM's exit status (None if it crashed or hung), then goldtest's, and goldtest's message."""
    (folder / "checks").write_bytes(case.checks.encode())
    (folder / "input").write_bytes(case.input.encode())
    argv = [str(folder / "checks"), f"--input-file={folder / 'input'}", *case.flags]
    try:
        theirs = subprocess.run([llvm, *argv], capture_output=True, timeout=5).returncode
    except subprocess.TimeoutExpired:
        theirs = -1
    with contextlib.redirect_stderr(io.StringIO()) as message:
        ours = goldtest_filecheck(argv)
    return theirs if theirs >= 0 else None, ours, message.getvalue()


def outcome(theirs: int | None, ours: int, message: str) -> str:
    if theirs is None:
        return "LLVM crashed or hung"
    if (theirs == 0) == (ours == 0):
        return "both pass" if ours == 0 else "both fail"
    if ours == 0:
        return "FALSE PASS"
    return "refused by name" if "not supported" in message else "FALSE FAIL"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", default=shutil.which("FileCheck") or shutil.which("FileCheck-19"))
    parser.add_argument("--cases", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if not arguments.llvm:
        parser.error("FileCheck is not on PATH; name it with --llvm")
    outcomes: Counter[str] = Counter()
    coverage: Counter[tuple[str, bool]] = Counter()
    same_status = 0
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        for index in range(arguments.cases):
            case = Generator(f"{arguments.seed}/{index}").case()
            theirs, ours, message = run_both(case, arguments.llvm, Path(folder))
            result = outcome(theirs, ours, message)
            outcomes[result] += 1
            same_status += theirs == ours
            written = "\n".join([case.checks, *case.flags])
            coverage.update(
                (name, theirs == 0) for name, sign in FEATURES.items() if re.search(sign, written)
            )
            if not result.startswith("both"):
                print(result, index, json.dumps(case._asdict()), message.partition("\n")[0])
    print(f"\n{'cases with':<32}{'LLVM passes':>12}{'LLVM fails':>12}")
    for name in FEATURES:
        print(f"{name:<32}{coverage[name, True]:>12}{coverage[name, False]:>12}")
    print(f"\n{arguments.cases} cases in {time.perf_counter() - began:.0f} s: {dict(outcomes)}")
    print(f"the same exit status: {same_status}")
    return 1 if outcomes["FALSE PASS"] or outcomes["FALSE FAIL"] else 0


if __name__ == "__main__":
    sys.exit(main())
