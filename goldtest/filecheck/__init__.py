"""FileCheck, in-process, with LLVM's meaning.

Taken from the `filecheck` package: the micro-operations that a pattern is made of (`Literal`,
`RE`, `Capture`, `Subst`), input ranges, line-end handling, most POSIX classes and the readers of
captured numbers.

Replaced, because there the package passes what LLVM fails: finding directives (`scan`), splitting
patterns (`pattern`), numeric expressions (`numeric`), the translation to Python's `re` (`regex`
and `longest`) and the order and extent of searches (`matcher`).
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from goldtest.failure import Failure, Kind, Mistake, Span, mistake
from goldtest.filecheck.lines import CheckLine, MatchOptions

__all__ = ["CheckLine", "MatchOptions", "Options", "match", "search", "validate"]

Options = MatchOptions  # The name in the first release.

# The functions import the rest on first use: reading a golden file needs only the two classes.


def validate(
    lines: Sequence[CheckLine], options: MatchOptions, variables: Collection[str]
) -> list[Failure]:
    """Every mistake that shows without an input. `variables` names the predefined ones."""
    from goldtest.filecheck.steps import compile_steps, undefined_uses
    from goldtest.filecheck.variables import Names, predefine

    steps, mistakes = compile_steps(lines, options, Names(predefined=frozenset(variables)))
    return mistakes + undefined_uses(steps, options, predefine(dict.fromkeys(variables, "0")))


def match(
    lines: Sequence[CheckLine], text: str, options: MatchOptions, variables: Mapping[str, str]
) -> list[Failure]:
    """The checks that `text` fails, at most one group for each label. Empty is a pass.

    `variables` are predefined: each is `[[name]]`, and an integer is `[[#name]]` too.
    Raises Mistake if the checks are malformed, or if there are none.
    """
    from goldtest.filecheck.explain import explain
    from goldtest.filecheck.matcher import Matcher
    from goldtest.filecheck.steps import compile_steps, undefined_uses
    from goldtest.filecheck.text import InputText
    from goldtest.filecheck.variables import Names, predefine

    if not lines and not options.implicit_not:
        raise mistake("there are no check lines", None)
    values = predefine(variables)
    steps, mistakes = compile_steps(lines, options, Names(predefined=frozenset(variables)))
    mistakes += undefined_uses(steps, options, values)
    if mistakes:
        raise Mistake(*mistakes)
    if not text and not options.allow_empty:
        return [
            Failure(Kind.PATTERN, "the text to check is empty", lines[0].span if lines else None)
        ]
    source = InputText(text, options.strict_whitespace)
    return [explain(miss, source) for miss in Matcher(source.text, options, values).run(steps)]


def search(pattern: str, span: Span, text: str, variables: Mapping[str, str]) -> bool:
    """Whether one pattern occurs in `text`. Raises Mistake if it is malformed or empty."""
    line = CheckLine("RAISES", "", pattern, span)
    return not match([line], text, MatchOptions(allow_empty=True), variables)
