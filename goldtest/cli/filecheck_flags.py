"""Reads LLVM's command line, in which every flag takes one dash or two."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from goldtest.failure import mistake, suggest
from goldtest.filecheck.explain import CONTEXT
from goldtest.filecheck.lines import MatchOptions

_SWITCHES = {
    "match-full-lines": "a positive check must match a whole line",
    "strict-whitespace": "do not treat a run of blanks as one space",
    "ignore-case": "ignore the case of ASCII letters",
    "allow-empty": "accept an empty input",
    "allow-unused-prefixes": "accept a prefix that has no check line",
    "allow-deprecated-dag-overlap": "let the matches of a DAG group overlap",
    "enable-var-scope": "forget variables at each label, except $NAME",
    "v": "also show what each check matched",
    "vv": "the same as -v",
    "color": "accepted; the output is plain text",
    "version": "print the version",
    "help": "print this text",
}
_VALUED = {
    "check-prefix": "the prefix of check lines (default CHECK); repeatable",
    "check-prefixes": "several prefixes, with commas",
    "comment-prefixes": "prefixes that disable the rest of a line (default COM,RUN)",
    "input-file": "the text to check (default: standard input)",
    "implicit-check-not": "a pattern that must not occur between matches; repeatable",
    "dump-input": "when to show the input: always, fail (default), never or help",
    "dump-input-filter": "all shows every line; error, annotation and annotation-full, excerpts",
    "dump-input-context": f"lines around each mark of an excerpt (default {CONTEXT})",
}
_TRUTH = {"": True, "1": True, "true": True, "0": False, "false": False}

HELP = "\n".join(
    [
        "usage: goldtest filecheck CHECKFILE [flags] < INPUT",
        "",
        f"  {'-DNAME=TEXT, -D#NAME=EXPR':<34}define a string or a numeric variable",
        *(f"  {f'--{name}=VALUE':<34}{text}" for name, text in _VALUED.items()),
        *(f"  {'-' * (1 + (len(name) > 2)) + name:<34}{text}" for name, text in _SWITCHES.items()),
        "",
        "Exit status: 0 if the input matches, 1 if not, 2 for a bad flag or check file.",
    ]
)


@dataclass(frozen=True)
class Flags:
    """`context` is None to show the whole input. `prefixes` is empty if no flag gave one."""

    files: tuple[str, ...]
    input_file: str
    prefixes: tuple[str, ...]
    comment_prefixes: tuple[str, ...]
    allow_unused_prefixes: bool
    definitions: tuple[str, ...]
    options: MatchOptions
    dump_input: str
    context: int | None
    verbose: bool
    help: bool
    version: bool


def parse_flags(argv: Sequence[str]) -> Flags:
    """Raises Mistake."""
    given: dict[str, list[str]] = {name: [] for name in ("", "D", *_SWITCHES, *_VALUED)}
    for name, value in _pairs(iter(argv)):
        given[name].append(value)
    on = {name for name in _SWITCHES if given[name] and _TRUTH[given[name][-1].lower()]}
    prefixes = (*given["check-prefix"], *_split(given["check-prefixes"]))
    comment_prefixes = _split(given["comment-prefixes"]) or ("COM", "RUN")
    _check_prefixes((prefixes or ("CHECK",)) + comment_prefixes)
    dump = _strongest(given, "dump-input", ("help", "always", "fail", "never")) or "fail"
    shown = _strongest(
        given, "dump-input-filter", ("all", "annotation-full", "annotation", "error")
    )
    if not all(re.fullmatch("[0-9]{1,9}", value) for value in given["dump-input-context"]):
        raise mistake("--dump-input-context takes a number of lines", None)
    context = max(map(int, given["dump-input-context"]), default=CONTEXT)
    return Flags(
        files=tuple(given[""]),
        input_file=(given["input-file"] or ["-"])[-1],
        prefixes=prefixes,
        comment_prefixes=comment_prefixes,
        allow_unused_prefixes="allow-unused-prefixes" in on,
        definitions=tuple(given["D"]),
        options=MatchOptions(
            match_full_lines="match-full-lines" in on,
            strict_whitespace="strict-whitespace" in on,
            implicit_not=tuple(given["implicit-check-not"]),
            ignore_case="ignore-case" in on,
            allow_empty="allow-empty" in on,
            enable_var_scope="enable-var-scope" in on,
            allow_dag_overlap="allow-deprecated-dag-overlap" in on,
        ),
        dump_input=dump,
        context=None if shown == "all" or (dump == "always" and not shown) else context,
        verbose=bool(on & {"v", "vv"}),
        help="help" in on or dump == "help",
        version="version" in on,
    )


def _pairs(arguments: Iterator[str]) -> Iterator[tuple[str, str]]:
    """Each flag's name and value. A file's name is the empty string."""
    for argument in arguments:
        if argument == "--":
            yield from (("", rest) for rest in arguments)
            return
        if argument == "-" or not argument.startswith("-"):
            yield "", argument
            continue
        flag = "help" if argument == "-h" else argument[1:].removeprefix("-")
        if flag == "D":
            raise mistake("-D takes its definition with no space, as in -DNAME=TEXT", None)
        name, equals, value = ("D", "=", flag[1:]) if flag[:1] == "D" else flag.partition("=")
        if name in _SWITCHES:
            if value.lower() not in _TRUTH:
                raise mistake(f"--{name} takes true or false, not '{value}'", None)
        elif name not in _VALUED and name != "D":
            choices = [f"--{known}" for known in (*_SWITCHES, *_VALUED)]
            raise mistake(f"unknown flag '{argument}'", None, suggest(f"--{name}", choices))
        elif not equals:
            following = next(arguments, None)
            if following is None:
                raise mistake(f"{argument} needs a value", None)
            value = following
        yield name, value


def _split(values: Sequence[str]) -> tuple[str, ...]:
    return tuple(item for value in values for item in value.split(","))


def _strongest(given: dict[str, list[str]], name: str, choices: Sequence[str]) -> str:
    """Of several values, the earliest choice wins, so that FILECHECK_OPTS can ask for more."""
    for value in given[name]:
        if value not in choices:
            raise mistake(f"--{name} does not take '{value}'", None, suggest(value, choices))
    return min(given[name], key=choices.index, default="")


def _check_prefixes(prefixes: Sequence[str]) -> None:
    for prefix in prefixes:
        if not re.fullmatch(r"[\w-]+", prefix, re.ASCII):
            hint = "for several, use --check-prefixes" if "," in prefix else ""
            raise mistake(f"the prefix '{prefix}' is not letters, digits, - and _", None, hint)
        if prefixes.count(prefix) > 1:
            raise mistake(f"'{prefix}' occurs twice among the check and comment prefixes", None)
