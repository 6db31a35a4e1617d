"""The table of subcommands."""

from __future__ import annotations

from typing import NamedTuple


class Command(NamedTuple):
    """`module` is under goldtest.cli, has `main(argv) -> int`, and is imported only to run."""

    name: str
    module: str
    usage: str
    summary: str


COMMANDS = (
    Command("init", "init", "DIR", "write a new suite with one example"),
    Command("lint", "lint", "PATH...", "find mistakes in golden files without running them"),
    Command("opt", "opt", "FILE -p 'a | b'", "run steps on a module, and print the result"),
    Command("reduce", "reduce", "ID -o FILE", "shrink a failing test to a small golden file"),
    Command("fuzz", "fuzz", "PATH... -o DIR", "search for bugs, and write a golden file for each"),
    Command("audit", "audit", "-o DIR PROGRAM...", "judge each pass that a program applies"),
    Command("filecheck", "filecheck", "CHECKFILE", "FileCheck, with LLVM's flags"),
    Command("import", "importing", "ARGS... -o DIR", "turn pytest tests into golden files"),
    Command("passes", "passes", "[WORD]", "list the passes that RUN can name"),
    Command("doctor", "doctor", "", "check the installation"),
)


def listing() -> str:
    """One line of help for each subcommand."""
    calls = [f"goldtest {command.name} {command.usage}" for command in COMMANDS]
    width = max(map(len, calls))
    rows = zip(calls, COMMANDS, strict=True)
    return "\n".join(f"  {call:{width}}  {command.summary}" for call, command in rows)
