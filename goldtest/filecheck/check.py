"""One check line, compiled: what it looks for, given the variables' values."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from filecheck.finput import InputRange
from filecheck.ops import RE, Capture, Literal, Subst, UOp

from goldtest.failure import Span, mistake
from goldtest.filecheck.lines import KINDS, CheckLine, Malformed, MatchOptions
from goldtest.filecheck.longest import Again, Mark, Piece, find
from goldtest.filecheck.numeric import Number, evaluate
from goldtest.filecheck.pattern import parse_pattern
from goldtest.filecheck.regex import Nodes, parse_regex
from goldtest.filecheck.text import canonical, original_column
from goldtest.filecheck.variables import Names, NoValue, Values, assign, look_up

# The prefix of the lines that come from MatchOptions.implicit_not. They have no place in a file.
IMPLICIT = "implicit CHECK"


class CompiledCheck(NamedTuple):
    line: CheckLine
    uops: tuple[UOp, ...]
    ignore_case: bool = False

    @property
    def span(self) -> Span | None:
        """The pattern, without the blanks around it."""
        pattern = self.line.pattern
        return _span(self.line, len(pattern) - len(pattern.lstrip()), len(pattern.strip()))

    def search(self, text: str, within: InputRange, values: Values) -> InputRange | None:
        """The first match, whose captures go into `values`. Raises NoValue."""
        try:
            found = find(self._pieces(values), text, within.start, within.end, self.ignore_case)
            if found is None:
                return None
            for uop in self.uops:
                if isinstance(uop, Capture):
                    assign(values, uop.name, uop.value_mapper(found.captures[uop.name]))
                elif isinstance(uop, Number) and uop.key:
                    assign(values, uop.key, uop.format.read(found.captures[uop.key]))
        except ValueError as error:
            raise NoValue("a number has too many digits") from error
        # An empty line is found by the newline before it, which belongs to the line above.
        return InputRange(found.start + (self.line.kind == "EMPTY"), found.end)

    def _pieces(self, values: Values) -> list[Piece]:
        pieces: list[Piece] = []
        captured: dict[str, Nodes] = {}
        for uop in self.uops:
            if isinstance(uop, Literal):
                pieces.append(uop.content)
            elif isinstance(uop, RE):
                pieces += parse_regex(uop.content, self.ignore_case).nodes
            elif isinstance(uop, Capture):
                captured[uop.name] = parse_regex(uop.pattern, self.ignore_case).nodes
                pieces += _marked(uop.name, captured[uop.name])
            elif isinstance(uop, Subst) and uop.variable in captured:
                pieces.append(Again(uop.variable, captured[uop.variable]))
            elif isinstance(uop, Subst):
                pieces.append(str(look_up(values, uop.variable)))
            elif isinstance(uop, Number) and uop.expression is None:
                pieces += _marked(uop.key, parse_regex(uop.format.regex(), self.ignore_case).nodes)
            elif isinstance(uop, Number) and uop.expression is not None:
                pieces += _marked(uop.key, (uop.format.write(evaluate(uop.expression, values)),))
        if all(piece == "" for piece in pieces):
            # LLVM never finds such a pattern, so that a CHECK-NOT of it passes by accident.
            raise NoValue("a pattern of nothing but empty variables is not supported")
        return pieces


def _marked(key: str, nodes: Nodes) -> tuple[Piece, ...]:
    return (Mark(key, False), *nodes, Mark(key, True)) if key else nodes


def _span(line: CheckLine, offset: int, width: int) -> Span | None:
    if line.prefix == IMPLICIT:
        return None
    return replace(line.span, column=line.span.column + offset, width=width)


def compile_check(line: CheckLine, options: MatchOptions, names: Names) -> CompiledCheck:
    """Reads a line's pattern, and records its definitions in `names`. Raises Mistake."""
    whole = canonical(line.pattern.removesuffix("\r"), options.strict_whitespace)
    keeps_blanks = options.strict_whitespace and options.match_full_lines
    source = whole if keeps_blanks else whole.rstrip(" \t")
    # A blank after a colon only sets the pattern off; one in a flag's value was put there.
    skipped = (
        0 if keeps_blanks or line.prefix == IMPLICIT else len(source) - len(source.lstrip(" \t"))
    )
    try:
        uops = _parse(line, source[skipped:], options, names)
    except Malformed as error:
        column = original_column(line.pattern, skipped + error.offset, options.strict_whitespace)
        name = f"{line.name} '{line.pattern}'" if line.prefix == IMPLICIT else line.name
        raise mistake(f"{name}: {error.message}", _span(line, column, 0), error.hint) from None
    return CompiledCheck(line, tuple(uops), options.ignore_case)


def _parse(line: CheckLine, source: str, options: MatchOptions, names: Names) -> list[UOp]:
    if line.kind and line.kind not in KINDS:
        raise Malformed("unknown kind of check")
    if line.count < 1:
        raise Malformed("the count must be at least 1", f"for none, use {line.prefix}-NOT")
    if line.kind == "EMPTY":
        if source:
            raise Malformed("nothing may follow the colon")
        return [RE("\n$")]
    if not source:
        raise Malformed("the pattern is empty, so it would match anything")
    if line.literal:
        return [Literal(source)]
    uops = parse_pattern(source, names, None if line.prefix == IMPLICIT else line.span.line)
    if options.match_full_lines and line.kind != "NOT":
        blanks = "" if options.strict_whitespace else " *"
        return [RE(f"^{blanks}"), *uops, RE(f"{blanks}$")]
    return uops
