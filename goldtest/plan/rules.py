"""The mistakes that show once a case is put together. Each rule keeps a pass from being empty."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Collection, Iterator
from dataclasses import replace

from goldtest import filecheck
from goldtest.failure import Failure, Kind, Span, nearest, suggest
from goldtest.plan import features, inherit, params, roles
from goldtest.plan.cases import Merged
from goldtest.plan.model import Case
from goldtest.suite import RESERVED_TARGET, WHY_RESERVED, Suite
from goldtest.syntax import nodes
from goldtest.syntax.directives import TABLE, IrCheck, OwnTest, row_of

BUILT_IN_CHECKS = ("well_formed", "idempotent", "deterministic", "roundtrip", "trace")


def ir_checks(case: Case) -> list[str]:
    """The modules under goldtest.checks that make up the case's IR test, in their order."""
    names = {row_of(d).name for d in case.directives if not _is_emitted(d)}
    if case.golden:
        names.add("EXPECT")
    if only_implicit(case):
        names.add("CHECK")
    uses = [row.use for row in TABLE.values() if row.name in names]
    return [use.module for use in uses if isinstance(use, IrCheck)]


def own_tests(case: Case) -> list[nodes.Directive]:
    """The case's directives that make tests of their own, in the order of the table."""
    subjects = []
    for row in TABLE.values():
        if isinstance(row.use, OwnTest):
            lines = case.named(row.name)
            subjects += lines[:1] if row.use.together else lines
    return subjects


def implicit_proof(case: Case, suite: Suite) -> nodes.Prove | None:
    """The proof that proving adds to a case with EVAL, or with a RUN that is not to raise."""
    lines = [*([] if case.expects_error else case.named("RUN")), *case.evals]
    if not suite.prove or not lines or case.named("PROVE"):
        return None
    return nodes.Prove("PROVE", lines[0].span, implicit=True)


def checks_nothing(case: Case) -> bool:
    """Whether a case has neither an IR check nor a directive with a test of its own."""
    return not ir_checks(case) and not own_tests(case)


def can_update(case: Case) -> bool:
    """Whether an update may write this case's golden."""
    computed = (case.golden and case.golden.computed) or (case.expect and case.expect.after)
    return not computed and not expects_failure(case)


def expects_failure(case: Case) -> bool:
    """Whether a case has an XFAIL, whatever its condition."""
    return any(condition.name == "XFAIL" for condition in case.conditions)


def only_implicit(case: Case) -> bool:
    """Whether `implicit_not` is the case's only pattern, and so applies to the printed output."""
    return bool(case.filecheck and case.filecheck.implicit_not and not case.checks)


def check_lines(case: Case, prefix: str) -> list[filecheck.CheckLine]:
    """A case's check lines with one prefix, as FileCheck takes them."""
    return [
        filecheck.CheckLine(c.prefix, c.kind, c.pattern.text, c.pattern.span, c.count, c.literal)
        for c in case.checks
        if c.prefix == prefix
    ]


def check_options(case: Case, implicit_not: Collection[str] = ()) -> filecheck.Options:
    """A case's FILECHECK options, as FileCheck takes them."""
    flags = {flag.text for flag in case.filecheck.flags} if case.filecheck else set()
    return filecheck.Options(
        match_full_lines="match_full_lines" in flags,
        strict_whitespace="strict_whitespace" in flags,
        ignore_case="ignore_case" in flags,
        implicit_not=tuple(implicit_not),
    )


def mistakes(merged: Merged, suite: Suite, targets: Collection[str]) -> list[Failure]:
    """All that is wrong with a case, in the order of its lines."""
    case = merged.case
    found = [*merged.mistakes, *_patterns(case, merged.whole)]
    for condition in case.conditions:
        problems = (
            features.problem(f, suite, targets) for f in features.leaves(condition.expression)
        )
        found += filter(None, problems)
    if merged.whole:
        found += [*_unconsumed(case), *_empty(case), *_expect(case), *_names(case, suite)]
        found += _values(case)
    return sorted(
        dict.fromkeys(found), key=lambda failure: failure.span.line if failure.span else 0
    )


def _patterns(case: Case, whole: bool) -> Iterator[Failure]:
    """Finds the malformed FileCheck patterns."""
    variables = [word.text for word in params.names(case.param)]
    if whole:
        for prefix in dict.fromkeys(check.prefix for check in case.checks):
            yield from filecheck.validate(check_lines(case, prefix), check_options(case), variables)
    errors = [case.raises, case.raises_build, case.raises_exec, *(e.expected for e in case.evals)]
    patterns = [(r.name, r.pattern) for r in errors if isinstance(r, nodes.Raises)]
    for value in (condition.match for condition in case.conditions if condition.match):
        with contextlib.suppress(ValueError, TypeError):  # The worker checks what Python computes.
            patterns.append(("XFAIL", nodes.Word(str(ast.literal_eval(value.text)), value.span)))
    for name, pattern in patterns:
        line = filecheck.CheckLine(name, "", pattern.text, pattern.span)
        yield from filecheck.validate([line], filecheck.Options(), variables)


def _unconsumed(case: Case) -> Iterator[Failure]:
    """Finds the directives that nothing in the case would act on."""
    emitted = {emit.prefix for emit in case.emits}
    for directive in case.directives:
        name, span = directive.name, directive.span
        if partner := inherit.missing_partner(directive, case.directives):
            yield _mistake(f"nothing uses {name}: the case has no {partner}", span)
        elif case.raises and row_of(directive).needs_output:
            yield _mistake(f"{name} needs an output, but RAISES says that there is none", span)
        elif isinstance(directive, nodes.Check) and directive.prefix not in {"CHECK", *emitted}:
            message = f"nothing uses {name}: the case has no EMIT with prefix={directive.prefix}"
            yield _mistake(message, span)
        elif case.raises_build and (name in ("RAISES-EXEC", "REF") or _is_emitted(directive)):
            yield _mistake(f"nothing uses {name}: RAISES-BUILD says that no build works", span)
    if case.raises and case.golden:
        message = "nothing compares this golden: RAISES says that there is no output"
        yield _mistake(message, case.golden.statements[-1].span)
    for emit in case.emits:
        lines = any(check.prefix == emit.prefix for check in case.checks)
        if not lines and not case.raises_build and not emit.auto:
            yield _mistake(f"EMIT checks nothing: there is no `# {emit.prefix}:` line", emit.span)


def _is_emitted(directive: nodes.Directive) -> bool:
    return isinstance(directive, nodes.Check) and directive.prefix != "CHECK"


def _empty(case: Case) -> Iterator[Failure]:
    """Finds a missing input, and checks that could not fail."""
    needs_input = not case.evals or case.golden or any(map(inherit.needs_input, case.directives))
    if needs_input and not case.input_name:
        hint = "define `Before` or `before`, in the case or above the first CASE"
        yield _mistake("the case has no input", case.span, hint)
    if checks_nothing(case):
        hint = "add EXPECT, CHECK, RAISES, VERIFY, EMIT, EXEC or EVAL"
        nothing = _mistake("the case checks nothing", case.span, hint)
        updatable = case.steps and can_update(case)
        yield replace(nothing, updatable=True) if updatable else nothing
    if case.raises and case.raises.line is not None and case.steps:
        message = "only a parser's error has a line, and this case has a RUN"
        yield _mistake(message, case.raises.span, "write RAISES without the @")
    if not case.steps and not case.evals:
        for proof in case.named("PROVE"):
            yield _mistake("with no RUN, PROVE compares the input with itself", proof.span)
    for word in case.verify:
        if word.text in ("idempotent", "deterministic", "trace") and not case.steps:
            yield _mistake(f"with no RUN, '{word.text}' checks nothing", word.span)


def _values(case: Case) -> Iterator[Failure]:
    """Finds the EVAL lines with no right side, and the IR that has no check but such lines."""
    for line in case.evals:
        if line.expected is None:
            hint = "end it with `=> value` or `=> raises pattern`"
            missing = _mistake("this EVAL does not say what is expected", line.end, hint)
            yield replace(missing, updatable=not expects_failure(case))
    checks = {directive.name for directive in own_tests(case)}
    if not case.evals or ir_checks(case) or checks - {"EVAL", "PROVE"}:
        return
    inputs = [s for s in case.code if case.input_name in s.binds and case.owns(s.span)]
    if not case.steps:
        is_named = case.input_name in inherit.names_used(case.evals)
        if inputs and not is_named and not roles.is_read(case.input_name, case.code):
            yield _mistake(f"no check uses '{case.input_name}'", inputs[-1].span)
    elif "PROVE" not in checks and (inputs or case.owns(case.named("RUN")[-1].span)):
        hint = "EVAL does not see the output; add EXPECT, CHECK, VERIFY, EMIT or EXEC"
        yield _mistake("nothing checks the output of the steps", case.span, hint)


def _expect(case: Case) -> Iterator[Failure]:
    """Finds an EXPECT and a golden that do not go together."""
    expect, golden = case.expect, case.golden
    if expect and expect.form == "unchanged":
        if not case.steps:
            yield _mistake("with no RUN, the input is compared with itself", expect.span)
        if golden:
            message = "nothing compares this golden: EXPECT says `unchanged`"
            yield _mistake(message, golden.statements[-1].span)
    elif expect and not golden:
        missing = _mistake("no golden follows this EXPECT", expect.span)
        yield replace(missing, updatable=True) if can_update(case) else missing
    elif golden and not golden.computed:
        last = golden.statements[-1]
        if (last.kind == "string") != bool(expect and expect.form == "text"):
            hint = "a string needs `# EXPECT: text`, and TVMScript needs `# EXPECT:`"
            yield _mistake("the golden is not of the form that EXPECT names", last.span, hint)


def _names(case: Case, suite: Suite) -> Iterator[Failure]:
    """Finds rebound PARAMs, a shadowed `interp`, and unknown checks and targets."""
    bound = {name for statement in case.code for name in statement.binds}
    row = {word.text for word in params.names(case.param)}
    private = case.golden.statements[:-1] if case.golden else ()
    for statement in case.code:
        for name in row.intersection(() if statement in private else statement.binds):
            message = f"this replaces the PARAM '{name}', so every row would be the same"
            yield _mistake(message, statement.span)
    written = [t for line in case.execs for t in line.targets] + [e.target for e in case.emits]
    written += [case.target] if case.target else []
    if any(target.name == RESERVED_TARGET for target in written):
        spans = [word.span for word in params.names(case.param) if word.text == RESERVED_TARGET]
        spans += [statement.span for statement in case.code if RESERVED_TARGET in statement.binds]
        yield from (_mistake(WHY_RESERVED, span) for span in spans[:1])
    if "*" in bound or suite.preload:  # These can define any name, so the worker decides.
        return
    for word in case.verify:
        if word.text not in BUILT_IN_CHECKS and word.text.partition(".")[0] not in bound:
            hint = suggest(word.text, [*BUILT_IN_CHECKS, *bound])
            yield _mistake(f"unknown check '{word.text}'", word.span, hint)
    known = {*features.KINDS, *suite.targets, *row, *bound}
    for target in written:
        # A TVM of one's own may have more kinds, so only a near miss is refused here.
        if not target.quoted and target.name.partition(".")[0] not in known:
            if near := nearest(target.name, known):
                hint = f"did you mean '{near}'? If it is a kind of your own TVM, put it in quotes."
                yield _mistake(f"unknown target '{target.name}'", target.span, hint)


def _mistake(message: str, span: Span, hint: str = "") -> Failure:
    return Failure(Kind.MISTAKE, message, span, hint=hint)
