"""Decides which of a case's definitions is the input, which the golden, and what is evaluated."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from goldtest.failure import Failure, Kind, Mistake, Span
from goldtest.plan.header import joined, without_replaced
from goldtest.plan.model import Golden
from goldtest.plan.uses import bound_names
from goldtest.syntax import nodes
from goldtest.syntax.nodes import Statement
from goldtest.syntax.python import names_read, script_names

INPUT_NAMES = ("Before", "before")
GOLDEN_NAMES = ("Expected", "expected")


@dataclass(frozen=True)
class Code:
    """One section's statements, with their roles. `helps` marks a split file's helper code."""

    statements: tuple[Statement, ...] = ()
    input_name: str = ""
    golden: Golden | None = None
    mistakes: tuple[Failure, ...] = ()
    helps: bool = False


def is_read(name: str, statements: Sequence[Statement], but: Statement | None = None) -> bool:
    """Whether any of the statements, other than `but`, reads a name."""
    # Python reads some letters as others, such as the micro sign as a mu.
    likely = (s for s in statements if name in s.source or not s.source.isascii())
    return any(s is not but and name in names_read(s.source) for s in likely)


def roles(section: nodes.Section, named: Collection[str], heirs: Sequence[Statement] = ()) -> Code:
    """Finds a section's input and golden.

    `named` holds the names that directives read, and `heirs` the code that sees this code.
    """
    statements = section.statements
    expect = next((d for d in section.directives if isinstance(d, nodes.Expect)), None)
    mistakes = _shadowed(statements)
    golden = _find_golden(statements, expect, named, heirs)
    bound = [name for name in INPUT_NAMES if any(name in s.binds for s in statements)]
    if len(bound) > 1:
        # One of the two may be built from the other.
        bound = [name for name in bound if not is_read(name, statements)]
        if len(bound) != 1:
            second = [s for s in statements if {*INPUT_NAMES} & {*s.binds}][-1]
            mistakes.append(_mistake("both Before and before are defined", second.span))
    scripts = [s for s in statements if s.kind == "script"]
    scripts = [s for s in scripts if s.binds[0] not in (*GOLDEN_NAMES, golden and golden.name)]
    if not bound and len(scripts) == 1:
        bound = [scripts[0].binds[0]]
    for statement in statements:
        for name in {*GOLDEN_NAMES} & {*statement.binds}:
            if golden and name != golden.name and not is_read(name, statements):
                message = (
                    f"'{name}' is a golden that nothing compares: the golden is '{golden.name}'"
                )
                mistakes.append(_mistake(message, statement.span))
    return Code(statements, bound[0] if bound else "", golden, tuple(mistakes))


def _find_golden(
    statements: Sequence[Statement],
    expect: nodes.Expect | None,
    named: Collection[str],
    heirs: Sequence[Statement],
) -> Golden | None:
    """The golden, with the declarations above it that only it uses; None if there is none."""
    bound = [name for name in GOLDEN_NAMES if any(name in s.binds for s in statements)]
    if len(bound) > 1:
        bound = [name for name in bound if not is_read(name, statements)] or bound
    name = bound[0] if bound else ""
    following = [s for s in statements if expect and s.span.line > expect.span.line]
    if expect and expect.form == "golden" and not any(name in s.binds for s in following):
        script = next((s for s in following if s.kind == "script"), None)
        name = script.binds[0] if script and script.binds[0] not in INPUT_NAMES else name
    if not name:
        return None
    binding = [s for s in statements if name in s.binds]
    last = binding[-1]
    others = [s for s in statements if s is not last]
    written = last.kind in ("script", "string") and last.inert and len(last.binds) == 1
    if not written or len(binding) > 1 or name in named or is_read(name, [*others, *heirs]):
        return Golden(name, (last,), computed=True, inherited=False)
    # What TVM prints before a definition, such as `n = TypeVar("n")`, belongs to the golden.
    own = [last]
    for statement in reversed(statements[: statements.index(last)]):
        declares = "TypeVar(" in statement.source
        if statement.kind != "assignment" or not (declares or statement in following):
            break
        later = [s for s in (*others, *heirs) if s not in own and s is not statement]
        later = [s for s in later if s.span.line > last.span.line or s.kind != "script"]
        used_elsewhere = any(
            n in INPUT_NAMES or is_read(n, later) or (n in named and not declares)
            for n in statement.binds
        )
        if used_elsewhere or not any(is_read(n, own) for n in statement.binds):
            break
        own.insert(0, statement)
    return Golden(name, tuple(own), computed=False, inherited=False)


def _shadowed(statements: Sequence[Statement]) -> list[Failure]:
    """Reports the definitions that a later one replaces before anything has read them."""
    mistakes = []
    latest: dict[str, int] = {}
    for index, statement in enumerate(statements):
        for name in dict.fromkeys(statement.binds):
            earlier = statements[latest[name]] if name in latest else None
            special = name in INPUT_NAMES or name in GOLDEN_NAMES
            if earlier and (special or earlier.kind == "script"):
                if not is_read(name, statements[latest[name] + 1 : index + 1]):
                    message = (
                        f"'{name}' is defined again, so line {earlier.span.line} is not tested"
                    )
                    hint = "start another case with `# CASE: name`"
                    mistakes.append(_mistake(message, statement.span, hint))
            latest[name] = index
    return mistakes


def unused(code: Code, readers: Sequence[Statement], named: Collection[str]) -> list[Failure]:
    """Reports unused TVMScript, and unused names that look like a misspelt input or golden."""
    special = {code.input_name, code.golden.name if code.golden else "", *GOLDEN_NAMES}
    mistakes = []
    for statement in code.statements:
        scripts = script_names(statement)
        suspects = [name for name in statement.binds if name in scripts or _is_near_miss(name)]
        if scripts and statement.kind == "function":
            suspects = [*statement.binds]
        unread = [
            name
            for name in suspects
            if name not in special and name not in named and not is_read(name, readers, statement)
            if statement.kind != "other" or not is_read(name, [statement])
        ]
        # One that is nested in a function or a class is used if the code spells its name again.
        nested = (name for name in scripts if name not in statement.binds and name not in named)
        unread += [name for name in nested if not _is_repeated(name, statement, readers)]
        if unread:
            message = f"'{unread[0]}' is no input and no golden, and nothing uses it"
            hint = "name the input Before or before, and the golden Expected or expected, unnested"
            mistakes.append(_mistake(message, statement.span, hint))
    return mistakes


def _is_near_miss(name: str) -> bool:
    return bool(difflib.get_close_matches(name.lower(), ("before", "expected", "after"), 1, 0.8))


def _is_repeated(name: str, statement: Statement, readers: Sequence[Statement]) -> bool:
    """Whether the name of a nested definition is spelt anywhere but in that definition."""
    if len(re.findall(rf"\b{name}\b", statement.source)) > script_names(statement).count(name):
        return True
    return any(f".{name}" in reader.source for reader in readers)


def made_of(name: str, statements: Sequence[Statement], stop: str = "") -> set[str]:
    """The names from whose values that of `name` is made, without looking behind `stop`."""
    names = [name]
    for found in names:
        for statement in statements:
            if found in statement.binds and found != stop:
                names += names_read(statement.source).difference(names)
    return set(names[1:])


def captured(header: Code, own: Code, full: Code) -> frozenset[str]:
    """The names in a case's own golden that are its input too, although it may not mean that.

    These are its only definition, under a header that has an input, or else the names that it
    replaces and of which the header makes the input.
    """
    if header.helps or own.golden is None:
        return frozenset()
    name = full.input_name
    is_only_definition = bool(header.input_name) and own.input_name not in ("", *INPUT_NAMES)
    replaced = bound_names(header.statements) & bound_names(own.statements)
    replaced -= {name, own.golden.name}
    if not replaced and not is_only_definition:
        return frozenset()
    in_golden = made_of(own.golden.name, full.statements, stop=name)
    if is_only_definition and name in in_golden:
        return frozenset({name})
    inherited = [statement for statement in full.statements if statement not in own.statements]
    inputs = [statement for statement in own.statements if name in statement.binds]
    in_input = made_of(name, [*inherited, *inputs]) & in_golden & replaced
    return frozenset(n for n in in_input if is_read(n, inherited) and not is_read(n, inputs))


def helpers(code: Code) -> Code:
    """What the later parts of a split file inherit: all but its tested IR and what uses that."""
    gone = {code.input_name, code.golden.name if code.golden else ""} - {""}
    kept = []
    for statement in code.statements:
        own = code.golden is not None and statement in code.golden.statements
        reads_tested_ir = statement.kind != "function" and any(
            is_read(name, [statement]) for name in gone
        )
        if own or reads_tested_ir or gone & {*statement.binds}:
            if not own:
                gone.update(statement.binds)
        else:
            kept.append(statement)
    return Code(tuple(kept), helps=True)


def merge(
    header: Code, own: Code, keep_golden: bool, params: Collection[str], named: Collection[str]
) -> Code:
    """The case's code after the header's, less the header's definitions that it replaces."""
    inherited = [s for s in header.statements if not s.binds or not {*s.binds} <= {*params}]
    if header.helps:
        return replace(own, statements=(*inherited, *own.statements), helps=True)
    input_name = own.input_name or header.input_name
    golden = own.golden
    if header.golden and keep_golden and not golden:
        golden = replace(header.golden, inherited=True)
    elif header.golden and not is_read(header.golden.name, own.statements):
        name = header.golden.name
        inherited = [s for s in inherited if s not in header.golden.statements]
        inherited = [s for s in inherited if not is_read(name, [s]) or s.kind == "function"]
    # What the golden declares for itself means nothing to the header.
    private = own.golden.statements[:-1] if own.golden else ()
    visible = [statement for statement in own.statements if statement not in private]
    mistakes = own.mistakes
    try:
        inherited = without_replaced(inherited, visible, params, (*INPUT_NAMES, *GOLDEN_NAMES))
        if header.input_name not in ("", input_name, *named):
            rest = [s for s in inherited if header.input_name not in s.binds]
            if not is_read(header.input_name, [*rest, *own.statements]):
                inherited = rest
        own_roles = (own.input_name, own.golden.name if own.golden else "")
        inherited = joined(inherited, visible, bound_names(header.statements), own_roles)
    except Mistake as found:
        mistakes += found.failures
    statements = tuple(dict.fromkeys([*inherited, *own.statements]))
    if header.input_name and own.input_name in ("After", "after"):
        message = (
            f"'{own.input_name}' would replace the header's input, and be compared with nothing"
        )
        span = next(s.span for s in own.statements if own.input_name in s.binds)
        mistakes += (_mistake(message, span, "name a golden Expected or expected"),)
    return Code(statements, input_name, golden, mistakes)


def _mistake(message: str, span: Span, hint: str = "") -> Failure:
    return Failure(Kind.MISTAKE, message, span, hint=hint)
