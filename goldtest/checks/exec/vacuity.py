"""Finds EXEC tests that check nothing, which are mistakes, or less than they seem to."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from goldtest.case.session import Session
from goldtest.checks.exec.context import ExecContext
from goldtest.failure import Span, mistake
from goldtest.numeric.compare import Pair
from goldtest.numeric.dtypes import is_float
from goldtest.numeric.inputs import InputSet
from goldtest.plan import rules
from goldtest.semantics.outcome import Finished, Site
from goldtest.syntax import nodes
from goldtest.tvmapi.ir import facts
from goldtest.tvmapi.runtime import signatures


def refuse_empty(context: ExecContext, pairs: Sequence[Pair]) -> None:
    """Raises Mistake if the comparisons of the usual sets could not have failed."""
    case, span = context.session.case, context.callee.span
    outputs = [pair for pair in pairs if pair.want.origin != "unchanged"]
    has_arrows = any(line.results is not None for line in case.inputs)
    if not outputs and pairs and (case.ref is None or case.has_snapshot) and not has_arrows:
        hint = "give an INPUT with which it does, or state in a REF that nothing changes"
        if any(pair.actual.size == 0 for pair in pairs):
            hint = "add an INPUT in which no tensor is empty"
        raise mistake("the function writes nothing, so this checks nothing", span, hint)
    if not outputs and pairs and not context.sanitize:
        hint = "give a buffer's value; B=B states that B does not change"
        raise mistake("the reference ignores every output, so it checks nothing", span, hint)
    has_elements = any(pair.actual.size for pair in outputs or pairs)
    if not has_elements and not any(_shape_was_compared(context, pair) for pair in outputs):
        hint = "add an INPUT whose results are not empty" if outputs else ""
        raise mistake("not one element was compared, so this checks nothing", span, hint)
    for label, sets in _by_label(outputs).items():
        if all(map(_is_generated_nan, sets)):
            message = f"the reference for '{label}' is all NaN, so this checks nothing"
            hint = "give inputs in the function's domain, as in INPUT: A=uniform(0, 1)"
            raise mistake(message, sets[0].want.span, hint)


def _shape_was_compared(context: ExecContext, pair: Pair) -> bool:
    """Whether the function chose the shape of an empty result, and a written reference gave it."""
    is_returned = context.job.signature.relax
    return is_returned and pair.want.origin == "written" and np.ndim(pair.want.uncast) > 0


def _is_generated_nan(pair: Pair) -> bool:
    floats = pair.want.generated and is_float(pair.expected.dtype)
    return floats and bool(np.isnan(pair.expected).all())


def _by_label(pairs: Sequence[Pair]) -> dict[str, list[Pair]]:
    """The pairs that are not empty, for each output."""
    groups: dict[str, list[Pair]] = {}
    for pair in pairs:
        if pair.actual.size:
            groups.setdefault(pair.label, []).append(pair)
    return groups


def warn_of_gaps(
    context: ExecContext, sets: Sequence[InputSet], usual: Sequence[Pair], added: Sequence[Pair]
) -> None:
    """Warns of what a test that has passed could not have noticed."""
    outputs = _by_label([pair for pair in usual if pair.want.origin != "unchanged"])
    more = _by_label(added)
    for label, pairs in outputs.items():
        _warn_of_loose_tolerance(context, label, pairs)
        _warn_of_constant_reference(context, label, [*pairs, *more.get(label, ())])
    _warn_of_untaken_branches(context, sets)
    session, span = context.session, context.callee.span
    session.once(
        "unchecked functions", lambda: warn_of_unchecked_functions(session, context.line, span)
    )


def _warn_of_loose_tolerance(context: ExecContext, label: str, pairs: Sequence[Pair]) -> None:
    tolerance = context.tolerance
    if not tolerance.is_written or not any(pair.expected.any() for pair in pairs):
        return
    for pair in pairs:
        if pair.tolerance(tolerance).wrong(np.zeros_like(pair.expected), pair.expected).any():
            return
    written = context.line.atol or context.line.rtol
    message = f"under this tolerance, zeros would pass for '{label}'"
    hint = "tighten it, or leave it out: the default follows the data"
    context.session.warn(message, written.span if written else None, hint)


def _warn_of_constant_reference(context: ExecContext, label: str, pairs: Sequence[Pair]) -> None:
    """A reference that reads no generated value is constant on purpose."""
    if not all(pair.want.generated for pair in pairs):
        return
    first = pairs[0].expected.flat[0]
    if not all((pair.expected == first).all() for pair in pairs):
        return
    # A function that has nothing to read but its outputs gives a constant on purpose too.
    others = context.callee.signature.parameters.keys() - {label}
    if others and sum(pair.expected.size for pair in pairs) > 1:
        message = f"the reference for '{label}' is {first} everywhere, on every input set"
        hint = "give an INPUT on which it varies, or write the constant as the REF"
        context.session.warn(message, pairs[0].want.span, hint)


def _warn_of_untaken_branches(context: ExecContext, sets: Sequence[InputSet]) -> None:
    taken: dict[tuple[Site, str], set[bool]] = {}
    for inputs in sets:
        if inputs.takes_usual_path:
            continue
        ending = context.interpret(context.job, inputs)
        if not isinstance(ending, Finished):
            return
        for branch in ending.branches:
            if branch.reads_input:
                ways = taken.setdefault((branch.site, branch.condition), set())
                ways.update(
                    way for way, was in ((True, branch.was_true), (False, branch.was_false)) if was
                )
    for (site, condition), ways in taken.items():
        if len(ways) == 1:
            never = "false" if True in ways else "true"
            message = f"no input set made `{condition}` {never} in '{site.function}'"
            hint = "add an INPUT that takes this branch"
            context.session.warn(message, context.callee.span, hint)


def warn_of_unchecked_functions(
    session: Session, own: nodes.Exec, span: Span, called: Sequence[str] = ()
) -> None:
    """Warns of each public function that the steps changed, and that nothing runs or compares.

    `called` are those that the driver of the line `own` has called.
    """
    case = session.case
    if any(line.driver and line != own for line in case.execs):
        return
    before, after = session.input, session.output
    public = set(facts.public_names(before)) & set(facts.public_names(after))
    compares_all = (case.golden or case.expect) and not (case.expect and case.expect.functions)
    is_proved = case.named("PROVE") or rules.implicit_proof(case, session.unit.suite)
    if len(public) < 2 or compares_all or is_proved:
        return
    checked = [word.text for word in case.expect.functions] if case.expect else []
    checked += called
    for line in (line for line in case.execs if not line.driver):
        checked += [line.func.text] if line.func else signatures.entries(after)
    patterns = " ".join(line.pattern.text for line in case.checks)
    for name in sorted(public - facts.reachable(after, checked).keys()):
        if name not in patterns and not facts.is_unchanged(before, after, name):
            message = f"the steps changed '{name}', but nothing runs or compares it"
            hint = f"add `# EXEC: llvm, func={name}`, a golden, or `# PROVE:`"
            session.warn(message, span, hint)
