"""Builds each Case of a file from its section and the header."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from goldtest.failure import Failure, Kind, Span
from goldtest.plan import inherit, overlooked, params, roles
from goldtest.plan.inherit import of_type
from goldtest.plan.model import Case
from goldtest.plan.uses import bound_names
from goldtest.syntax import nodes
from goldtest.syntax.directives import Setting, row_of
from goldtest.tvms import PACKAGES

_T = TypeVar("_T")

NAMESPACES = ("tirx", "s_tir", "relax", "dl", "tl", *PACKAGES.values())
_HARMLESS = {"np", "T", "R", "I", "Target"}
_NUMPY_STATE = re.compile(r"\bnp\.(?:random|set)")


@dataclass(frozen=True)
class Merged:
    """A case, and the mistakes found so far.

    A case is `whole` if all its text was understood, so that what it lacks is really lacking.
    """

    case: Case
    mistakes: tuple[Failure, ...]
    whole: bool
    warnings: tuple[Failure, ...] = ()


def cases(file: nodes.File, update: bool = False) -> tuple[list[Merged], list[Failure]]:
    """The file's cases, and the mistakes of the header that belong to no one case."""
    first = file.header or (file.sections[0] if file.layout == "split" else None)
    shared = first.directives if first else ()
    header, faults = roles.Code(), []
    everywhere = inherit.names_used([d for s in file.sections for d in s.directives] + [*shared])
    if first:
        heirs = [s for section in file.sections for s in section.statements] if file.header else ()
        header = roles.roles(first, everywhere, heirs)
        faults = [*first.mistakes, *inherit.repeats(shared), *header.mistakes]
    if file.layout == "split" and first:
        shared = tuple(d for d in shared if inherit.is_shared_by_parts(d.name))
        header = roles.helpers(header)
        faults = [fault for fault in faults if inherit.is_shared_by_parts(_directive_at(fault))]
    readers = [s for section in file.sections for s in section.statements]
    readers += file.header.statements if file.header else ()
    merged = []
    lines: dict[str, int] = {}
    for section in file.sections:
        if section is first:  # Later parts may use what the first one defines.
            one = _merge(section, roles.Code(), (), [], (readers, everywhere))
        else:
            one = _merge(section, header, shared, faults, None)
        if (line := lines.setdefault(section.name, section.span.line)) != section.span.line:
            twice = _mistake(f"line {line} has a case of this name already", section.span)
            one = replace(one, mistakes=(twice, *one.mistakes))
        merged.append(one)
    merged = _with_overlooked(file, header, merged, readers, everywhere, update)
    if file.header is None or not all(one.whole for one in merged):
        return merged, []
    return merged, [
        *roles.unused(header, readers, everywhere),
        *_unconsumed(header, shared, merged),
    ]


def _with_overlooked(
    file: nodes.File,
    header: roles.Code,
    merged: Sequence[Merged],
    readers: Sequence[nodes.Statement],
    named: set[str],
    update: bool,
) -> list[Merged]:
    """Adds what is found about unread names. A finding in the header goes to every case."""
    every = [one.case for one in merged]
    for_all: list[Failure] = []
    by_param: dict[nodes.Param | None, list[Failure]] = {}
    if all(one.whole for one in merged):
        for param in {case.param for case in every} - {None}:
            by_param[param] = [*overlooked.unread_params([c for c in every if c.param is param])]
        if file.header:
            for_all += overlooked.uncalled_tests(header.statements, readers, named)
            for_all += overlooked.unused_input(header.input_name, header.statements, every)
    revised = []
    for section, one in zip(file.sections, merged, strict=True):
        case = one.case
        found = [*for_all, *by_param.get(case.param, ())]
        if one.whole:
            found += overlooked.uncalled_tests(section.statements, readers, named)
            if case.span.line > 1:
                found += overlooked.misspelt_overrides(case, header.statements)
            found += overlooked.misnamed_golden(case, update)
        mistakes = [failure for failure in found if failure.kind is Kind.MISTAKE]
        warnings = [failure for failure in found if failure.kind is Kind.WARNING]
        revised.append(Merged(case, (*one.mistakes, *mistakes), one.whole, tuple(warnings)))
    return revised


def _directive_at(fault: Failure) -> str:
    return fault.span.source.lstrip("# \t").partition(":")[0] if fault.span else ""


def _unconsumed(
    header: roles.Code, shared: Sequence[nodes.Directive], merged: Sequence[Merged]
) -> Iterator[Failure]:
    """Finds the header's checks that no case makes."""
    used = {directive.span for one in merged for directive in one.case.directives}
    for directive in shared:
        if not isinstance(row_of(directive).use, Setting) and directive.span not in used:
            if not (directive.name == "EXPECT" and header.golden):
                message = f"no case uses the header's {directive.name}"
                yield _mistake(message, directive.span, "every case replaces it or cannot use it")
        elif isinstance(directive, nodes.Run) and not any(one.case.steps for one in merged):
            yield _mistake("no case uses the header's RUN", directive.span, "none has an input")
    if header.golden:
        last = header.golden.statements[-1]
        if not any(last in one.case.code for one in merged):
            message = f"the header's golden '{header.golden.name}' is compared in no case"
            yield _mistake(message, last.span)


def _merge(
    section: nodes.Section,
    header: roles.Code,
    shared: Sequence[nodes.Directive],
    faults: Sequence[Failure],
    users: tuple[Sequence[nodes.Statement], set[str]] | None,
) -> Merged:
    named = inherit.names_used([*shared, *section.directives])
    own = roles.roles(section, named)
    has_input = bool(own.input_name or header.input_name)
    directives = (
        *inherit.inherited(shared, section.directives, bool(own.golden), has_input),
        *section.directives,
    )
    param = _last(of_type(directives, nodes.Param))
    own_expect = _last(of_type(section.directives, nodes.Expect))
    keep_golden = not of_type(section.directives, nodes.Raises, "RAISES") and (
        own_expect is None or bool(own_expect.functions or own_expect.after)
    )
    if own_expect and own_expect.form == "unchanged":
        keep_golden = False
    names = [word.text for word in params.names(param)]
    full = roles.merge(header, own, keep_golden, names, named)
    case = _case(section, directives, full)
    if not header.helps:
        case = replace(
            case,
            header_names=frozenset(bound_names(header.statements)),
            header_input=header.input_name,
            captured=roles.captured(header, own, full),
        )
    mistakes = [*faults, *section.mistakes, *inherit.repeats(section.directives), *full.mistakes]
    whole = not faults and not section.mistakes
    if whole:
        mistakes += roles.unused(own, *(users or (full.statements, named)))
    return Merged(case, tuple(mistakes), whole)


def _case(section: nodes.Section, directives: Sequence[nodes.Directive], full: roles.Code) -> Case:
    run = _last(of_type(directives, nodes.Run))
    target = _last(of_type(directives, nodes.CurrentTarget))
    timeout = _last(of_type(directives, nodes.Timeout))
    config = {
        a.key.text: a for d in of_type(directives, nodes.Config) for a in d.arguments if a.key
    }
    expect = _last(of_type(directives, nodes.Expect))
    steps = run.steps if run else ()

    def words(name: str) -> dict[str, nodes.Word]:
        return {w.text: w for d in of_type(directives, nodes.Words, name) for w in d.words}

    imports = any(
        "." in step.name.text and step.name.text.partition(".")[0] not in NAMESPACES
        for step in (*steps, *(expect.after if expect else ()))
    )
    # Importing a part of TVM may register things, which the file's other cases must not see.
    imports = imports or (
        section.span.line > 1 and any(s.kind == "import" for s in section.statements)
    )
    return Case(
        name=section.name,
        directives=tuple(directives),
        span=section.span,
        last_line=section.last_line,
        code=full.statements,
        input_name=full.input_name,
        golden=full.golden,
        steps=steps,
        config=tuple(config.values()),
        target=target.target if target else None,
        param=_last(of_type(directives, nodes.Param)),
        timeout=timeout.seconds if timeout else None,
        allow=frozenset(words("ALLOW")),
        expect=expect,
        checks=tuple(of_type(directives, nodes.Check)),
        filecheck=_last(of_type(directives, nodes.FileCheckOptions)),
        raises=_last(of_type(directives, nodes.Raises, "RAISES")),
        verify=tuple(words("VERIFY").values()),
        emits=tuple(of_type(directives, nodes.Emit)),
        execs=tuple(of_type(directives, nodes.Exec)),
        inputs=tuple(of_type(directives, nodes.Input)),
        ref=_last(of_type(directives, nodes.Ref)),
        raises_build=_last(of_type(directives, nodes.Raises, "RAISES-BUILD")),
        raises_exec=_last(of_type(directives, nodes.Raises, "RAISES-EXEC")),
        evals=tuple(of_type(directives, nodes.Eval)),
        conditions=tuple(of_type(directives, nodes.Condition)),
        is_part=full.helps,
        isolated=imports
        or not all(statement.inert for statement in full.statements)
        or any(_may_change_state(value, full) for value in inherit.values(directives)),
    )


def _may_change_state(value: nodes.Value, full: roles.Code) -> bool:
    """Whether a directive's value may call more than builtins, constructors and arithmetic."""
    if "lambda" in value.text:
        return True
    if "(" not in value.text:
        return False
    imported = {name for s in full.statements if s.kind == "import" for name in s.binds}
    modules = {*NAMESPACES, *imported, "__import__", "eval", "exec"} - _HARMLESS
    return "*" in imported or bool(value.names & modules or _NUMPY_STATE.search(value.text))


def _last(items: Sequence[_T]) -> _T | None:
    return items[-1] if items else None


def _mistake(message: str, span: Span, hint: str = "") -> Failure:
    return Failure(Kind.MISTAKE, message, span, hint=hint)
