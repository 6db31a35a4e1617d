"""Notices a case's value that was meant for its golden, and went into the header's input too."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from goldtest.case import loading
from goldtest.case.session import Session
from goldtest.failure import Verdict, mistake
from goldtest.plan.model import Case
from goldtest.plan.roles import INPUT_NAMES
from goldtest.syntax.nodes import Statement
from goldtest.syntax.python import names_read, script_names
from goldtest.tvmapi.compare import difference
from goldtest.tvmapi.ir import modules, state
from goldtest.tvmapi.types import Module


def refuse_captured_input(session: Session) -> None:
    """Raises Mistake if such a value makes the input equal to the golden.

    Warns if it is a function that makes them equal in part.
    """
    case = session.case
    if case.golden is None or case.golden.inherited or (case.expect and case.expect.after):
        return
    if case.replaced <= {case.input_name, case.golden.name} and not _is_input_by_default(case):
        return
    in_golden = _sources([case.golden.name], case.code, [case.input_name])
    if case.input_name in in_golden and _is_input_by_default(case):
        _refuse_only_definition(session)
        return
    shared = sorted(_replaced_in_input(case) & in_golden)
    names = [name for name in shared if _holds_ir_or_data(name, session)]
    golden = _golden_module(session) if names else None
    if golden is None:
        return
    if _equals_input(golden, session):
        name = names[0]
        message = (
            f"the case's '{name}' replaces the header's, so the input is made of it "
            "and equals the golden"
        )
        hint = (
            f"give the golden's '{name}' another name; "
            "if the input is meant to change too, write `# EXPECT: unchanged`"
        )
        raise mistake(message, loading.place(name, case), hint)
    for name in names:
        value = session.namespace[name]
        if modules.has_function(golden, value) and modules.has_function(session.input, value):
            message = f"the case's '{name}' replaces the header's, so it is compared with itself"
            hint = (
                f"give the golden's '{name}' another name; if it is meant for both, "
                f'take it from the input, as in {case.input_name}["{name}"]'
            )
            session.warn(message, loading.place(name, case), hint)


def _is_input_by_default(case: Case) -> bool:
    """Whether the input is the case's only definition, and not one that is named as an input."""
    is_own = case.owns(loading.place(case.input_name, case))
    return is_own and bool(case.header_input) and case.input_name not in INPUT_NAMES


def _refuse_only_definition(session: Session) -> None:
    """Raises Mistake if the golden only wraps the input, and warns if it is that very object."""
    golden = _golden_module(session)
    if golden is None or not _equals_input(golden, session):
        return
    case = session.case
    name, span = case.input_name, loading.place(case.input_name, case)
    message = (
        f"the golden is made of '{name}', which as the case's only definition is the input too"
    )
    hint = (
        f"if '{name}' is meant for the golden alone, call it Expected; "
        "if it is the input, write `# EXPECT: unchanged`"
    )
    if session.written_golden is not session.written_input:
        raise mistake(message, span, hint)
    session.warn(message, span, hint)


def _equals_input(golden: Module, session: Session) -> bool:
    case = session.case
    compared = [word.text for word in case.expect.functions] if case.expect else []
    return difference.difference(golden, session.input, "free_vars" in case.allow, compared) is None


def _replaced_in_input(case: Case) -> set[str]:
    """The replaced names that the header's code puts into the input."""
    header = [statement for statement in case.code if not case.owns(statement.span)]
    own_inputs = [s for s in case.code if case.owns(s.span) and case.input_name in s.binds]
    in_input = _sources([case.input_name], [*header, *own_inputs], ())
    in_input &= {name for statement in header for name in names_read(statement.source)}
    if own_inputs:  # The case says itself what its input is made of.
        in_input -= {name for statement in own_inputs for name in names_read(statement.source)}
    return in_input.intersection(case.replaced) - {case.input_name}


def _sources(names: list[str], code: Sequence[Statement], stops: Collection[str]) -> set[str]:
    """The names that these are made of, without looking behind those in `stops`."""
    found = list(names)
    for name in found:
        for statement in code:
            if name in statement.binds and name not in stops:
                found += names_read(statement.source).difference(found)
    return set(found[len(names) :])


def _holds_ir_or_data(name: str, session: Session) -> bool:
    """Sizes, dtypes and the like are settings, which an input and its golden rightly share."""
    if any(name in s.binds and script_names(s) for s in session.case.code):
        return name in session.namespace
    return state.holds_ir_or_data(session.namespace.get(name))


def _golden_module(session: Session) -> Module | None:
    """None if the golden or the input is wrong in itself, which the comparison will report."""
    case = session.case
    assert case.golden is not None
    try:
        golden: Module = session.loaded.module(session.written_golden, case.golden.name, case)
        _ = session.input
        return golden
    except Verdict:
        return None
