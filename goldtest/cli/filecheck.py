"""`goldtest filecheck`: a stand-in for LLVM's FileCheck."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from goldtest.cli.filecheck_flags import HELP, Flags, parse_flags
from goldtest.failure import Failure, Mistake, mistake
from goldtest.failure_text import render_failure
from goldtest.filecheck.excerpt import Note, excerpt
from goldtest.filecheck.explain import explain
from goldtest.filecheck.lines import CheckLine, Malformed
from goldtest.filecheck.matcher import Matcher
from goldtest.filecheck.numeric import evaluate, parse_number
from goldtest.filecheck.scan import scan
from goldtest.filecheck.steps import compile_steps, undefined_uses
from goldtest.filecheck.text import InputText, canonical
from goldtest.filecheck.variables import NAME, Names, NoValue, Values


def main(argv: Sequence[str]) -> int:
    """0 if the input matches, 1 if it does not, 2 for a bad flag or check file."""
    try:
        flags = parse_flags([*_environment_flags(), *argv])
        if flags.help or flags.version:
            print(HELP if flags.help else _version())
            return 0
        return _check(flags)
    except Mistake as error:
        _report(error.failures)
        return 2


def _check(flags: Flags) -> int:
    if len(flags.files) != 1:
        hint = "usage: goldtest filecheck CHECKFILE [flags] < INPUT"
        raise mistake(f"expected one check file, got {len(flags.files)}", None, hint)
    names = Names()
    values = _define(flags.definitions, names)
    steps, mistakes = compile_steps(_check_lines(flags), flags.options, names)
    if mistakes:
        raise Mistake(*mistakes)
    source = InputText(_read(flags.input_file), flags.options.strict_whitespace)
    if not source.text and not flags.options.allow_empty:
        raise mistake("the input is empty", None, "if it may be, pass --allow-empty")
    # LLVM finds these only while matching, and so exits with 1.
    if undefined := undefined_uses(steps, flags.options, values):
        _report(undefined)
        return 1
    matcher = Matcher(source.text, flags.options, values)
    failures = [explain(miss, source, flags.context) for miss in matcher.run(steps)]
    if flags.verbose or (flags.dump_input == "always" and not failures):
        notes = [
            Note(found.start, found.end, f"{check.line.name} of line {check.line.span.line}")
            for check, found in matcher.matches
        ]
        print(excerpt(source, notes, flags.context), file=sys.stderr)
    _report(replace(each, blocks=()) if flags.dump_input == "never" else each for each in failures)
    return 1 if failures else 0


def _check_lines(flags: Flags) -> list[CheckLine]:
    file = flags.files[0]
    prefixes = flags.prefixes or ("CHECK",)
    lines, mistakes = scan(file, _read(file), prefixes, flags.comment_prefixes)
    if mistakes:
        raise Mistake(*mistakes)
    used = {line.prefix for line in lines}
    unused = ", ".join(f"'{prefix}:'" for prefix in prefixes if prefix not in used)
    only_implicit = flags.options.implicit_not and not flags.prefixes
    if unused and not only_implicit and not (lines and flags.allow_unused_prefixes):
        hint = "if that is meant, pass --allow-unused-prefixes" if lines else ""
        raise mistake(f"{file} has no check line with {unused}", None, hint)
    return lines


def _define(definitions: Sequence[str], names: Names) -> Values:
    values: Values = {}
    for definition in definitions:
        name, equals, text = canonical(definition, strict_whitespace=True).partition("=")
        try:
            if equals and name.startswith("#"):
                number = parse_number(f"{name[1:]}:{text}", names, None)
                if number.expression is None:
                    raise Malformed("the expression is missing")
                values[number.key] = evaluate(number.expression, values)
            elif equals and NAME.fullmatch(name):
                names.define_string(name)
                # As in LLVM, the first of two definitions of a string holds.
                values.setdefault(name, text)
            else:
                raise Malformed("expected -DNAME=TEXT or -D#NAME=EXPRESSION")
        except (Malformed, NoValue) as error:
            raise mistake(f"-D{definition}: {error}", None) from None
    return values


def _environment_flags() -> list[str]:
    try:
        return shlex.split(os.environ.get("FILECHECK_OPTS", ""))
    except ValueError as error:
        raise mistake(f"cannot read FILECHECK_OPTS: {error}", None) from None


def _read(file: str) -> str:
    try:
        if file == "-" and not hasattr(sys.stdin, "buffer"):
            return sys.stdin.read()
        data = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
    except OSError as error:
        raise mistake(f"cannot read {file}: {error.strerror}", None) from None
    return data.decode("utf-8", "surrogateescape")


def _report(failures: Iterable[Failure]) -> None:
    for failure in failures:
        text = render_failure(failure).rstrip("\n")
        print(text.encode("utf-8", "backslashreplace").decode(), file=sys.stderr)


def _version() -> str:
    # Reading package metadata takes longer than most checks do.
    from importlib.metadata import version

    return f"goldtest filecheck {version('goldtest')}, after the FileCheck of LLVM 19"
