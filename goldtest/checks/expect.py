"""EXPECT: the output against its golden. Under an update, this also proposes the new golden."""

from __future__ import annotations

import difflib
from dataclasses import replace
from functools import partial

from goldtest.case import loading
from goldtest.case.view import CaseView
from goldtest.checks.findings import Found
from goldtest.failure import Block, Failed, Failure, Kind, Mistake, Span, mistake, suggest
from goldtest.numeric import digests
from goldtest.plan import rules
from goldtest.plan.model import Case, Golden
from goldtest.plan.roles import made_of
from goldtest.result import NewGolden, NewTextGolden
from goldtest.syntax.nodes import Step, Word
from goldtest.syntax.python import script_names
from goldtest.tvmapi.compare import difference
from goldtest.tvmapi.ir import copying, errors, modules, state
from goldtest.tvmapi.passes import builtin_steps, catalog
from goldtest.tvmapi.printing import eliding, merge, render
from goldtest.tvmapi.types import Module


def check(view: CaseView) -> Found:
    """Compares the output with the golden, and proposes a new golden if an update wants one."""
    case = view.case
    if case.captured and not view.code.model:
        _refuse_captured_input(view)
    updatable = rules.can_update(case)
    try:
        failures = _compare(view)
    except Mistake as wrong:
        if not updatable:
            raise
        output = view.steps.output  # If that is what is wrong, no update can fix it.
        if view.options.update:
            yield from _propose(view, output)
        raise Mistake(*(replace(f, updatable=True) for f in wrong.failures)) from wrong
    is_text = case.expect is not None and case.expect.form == "text"
    if updatable and view.options.update and (failures or is_text):
        yield from _propose(view, view.steps.output, only_structural=not failures)
    yield from (replace(failure, updatable=updatable) for failure in failures)


def _refuse_captured_input(view: CaseView) -> None:
    """Raises Mistake if a value that is meant for the golden has made the input the same.

    Sizes and other settings are rightly shared, and so is an array if the modules differ.
    """
    case = view.case
    assert case.golden is not None
    names = [name for name in sorted(case.captured) if _holds_ir_or_data(name, view)]
    if not names or (case.expect and case.expect.after):
        return
    try:
        golden = view.code.loaded.module(view.code.written_golden, case.golden.name, case)
    except Mistake:  # The comparison reports it, and an update may mend it.
        return
    free_vars = "free_vars" in case.allow
    is_equal = not difference.difference(golden, view.code.input, free_vars, _functions(case))
    for name in names:
        value = view.code.namespace.get(name)
        is_in_both = all(
            modules.has_function(module, value) for module in (golden, view.code.input)
        )
        if is_equal or (is_in_both and name != case.input_name):
            message = f"the golden is made of '{name}', and so is the input"
            edit = "call it Expected" if name == case.input_name else "give it another name"
            hint = (
                f"if '{name}' is for the golden alone, {edit}; if it is for both, "
                "take it from the input, or write `# EXPECT: unchanged`"
            )
            raise mistake(message, loading.place(name, case), hint)


def _holds_ir_or_data(name: str, view: CaseView) -> bool:
    is_script = any(name in s.binds and script_names(s) for s in view.case.code)
    return is_script or state.holds_ir_or_data(view.code.namespace.get(name))


def _compare(view: CaseView) -> list[Failure]:
    """Loads the golden and then compares, so that no XFAIL hides a mistake in the golden."""
    case = view.case
    if case.expect and case.expect.form == "unchanged":
        lead, labels = "the output differs from the input", ("input", "output")
        return _structural(view, view.code.input, case.expect.span, lead, labels)
    if case.golden is None:
        raise mistake("the case has no golden yet", case.expect.span if case.expect else case.span)
    span = case.golden.statements[-1].span
    written = view.code.written_golden
    if case.expect and case.expect.form == "text":
        return _text(view, written, span)
    expected = _expected_module(view, case.golden, written, span)
    lead, labels = "the output differs from the golden", ("expected", "actual")
    return _structural(view, expected, span, lead, labels)


def _expected_module(view: CaseView, golden: Golden, written: object, span: Span) -> Module:
    case = view.case
    expected = view.code.loaded.module(written, golden.name, case)
    after = case.expect.after if case.expect else ()
    if "digest(" in view.unit.source.text:
        expected = _with_constants(view, expected, span)
    if list(map(_spelling, after)) == list(map(_spelling, case.steps)):
        # With no steps at all, two spellings of one module are a fair test of the parser.
        pairs = ((golden.name, case.input_name), (case.input_name, golden.name))
        copied = written is view.code.written_input or any(
            a in made_of(b, case.code) for a, b in pairs
        )
        if (after or copied) and difference.equal(expected, view.code.input):
            raise mistake("the golden is the input, so the output is compared with itself", span)
    if after and "mutation" in case.allow:
        expected = copying.deep_copy(expected)
    try:
        if after:
            expected = view.steps.apply(after, expected).all_stages()[-1].module
    except Failed as failed:  # There is no golden then, which is not the output's fault.
        raise Mistake(*failed.failures) from failed
    return expected


def _with_constants(view: CaseView, expected: Module, span: Span) -> Module:
    """The golden with the input's and the output's constants in place of their digests."""
    expected = eliding.restored(expected, [view.steps.first_module])
    if not eliding.has_placeholders(expected):
        return expected
    if view.case.expect and view.case.expect.after:
        raise mistake("after= cannot run on a digest of which the input has no constant", span)
    return eliding.restored(expected, [view.steps.output])


def _spelling(step: Step) -> tuple[object, ...]:
    """Equal for `tirx.RemoveNoOp`, `RemoveNoOp` and `tirx.transform.RemoveNoOp()`."""
    name = step.name.text.removeprefix("tvm.").replace(".transform.", ".")
    arguments = (
        (a.key and a.key.text, a.value.text.replace(" ", "")) for a in step.arguments or ()
    )
    return (*(catalog.matching(name) or [name]), *arguments)


def _function_words(case: Case) -> tuple[Word, ...]:
    """The functions that `func=` names."""
    return case.expect.functions if case.expect else ()


def _functions(case: Case) -> list[str]:
    return [word.text for word in _function_words(case)]


def _structural(
    view: CaseView, expected: Module, span: Span, lead: str, labels: tuple[str, str]
) -> list[Failure]:
    case = view.case
    names = modules.function_names(expected)
    for word in _function_words(case):
        if word.text not in names:
            message = f"the {labels[0]} module has no function '{word.text}'"
            raise mistake(message, word.span, suggest(word.text, names))
    output = view.steps.output
    view.monitor.doing("comparing the output with the golden", span)
    found = difference.difference(
        expected, output, "free_vars" in case.allow, _functions(case), labels
    )
    return [Failure(Kind.GOLDEN, f"{lead}: {found.message}", span, found.blocks)] if found else []


def _narrowed(view: CaseView, output: Module) -> Module:
    """The output without the functions that `func=` leaves out and the others do not call."""
    case = view.case
    names = modules.function_names(output)
    for word in _function_words(case):
        if word.text not in names:
            message = f"the output has no function '{word.text}'"
            raise Failed(Failure(Kind.GOLDEN, message, word.span, hint=suggest(word.text, names)))
    return builtin_steps.only(output, _functions(case)) if _functions(case) else output


def _text(view: CaseView, written: object, span: Span) -> list[Failure]:
    if not isinstance(written, str):
        raise mistake(f"a text golden is a string, not a {type(written).__name__}", span)
    narrowed = _narrowed(view, view.steps.output)
    view.monitor.doing("printing the output", span)
    try:
        actual = _lines(render.text_form(narrowed))
    except Exception as error:
        message = f"TVM cannot print the output: {errors.describe_error(error)}"
        raise Failed(Failure(Kind.PRINT, message, span)) from error
    if _lines(written) == actual:
        return []
    diff = difflib.unified_diff(_lines(written), actual, "expected", "actual", lineterm="")
    blocks = (Block("diff", "\n".join(diff), "diff"),)
    return [Failure(Kind.GOLDEN, "the printed output differs from the golden", span, blocks)]


def _lines(text: str) -> list[str]:
    """Splits a text into lines, without the blanks at their ends that editors add and strip."""
    return [line.rstrip() for line in text.strip("\n").rstrip().expandtabs(4).split("\n")]


def _propose(view: CaseView, output: Module, only_structural: bool = False) -> Found:
    case = view.case
    view.monitor.doing("writing the new golden", case.span)
    name = case.golden.name if case.golden else None
    rendered = partial(
        render.render,
        bare=not (view.code.model or modules.is_module(view.code.written_input)),
        stem=view.unit.source.real.stem,
        namespace=view.code.namespace,
        free_vars="free_vars" in case.allow,
        names_triple="mtriple" in _text_outside_golden(view),
        name=None if name in ("Expected", "expected") else name,
    )
    whole = output = _narrowed(view, output)
    if view.code.namespace.get("digest") is digests.placeholder:
        most = view.unit.suite.max_stored_elements
        output = eliding.elided(whole, most, view.steps.first_module)
    made = rendered(output)
    if made.text and output is not whole:
        made = rendered(whole)
    if not (only_structural and made.text):
        source = made.source if made.text else _with_old_wording(view, made.source, output)
        yield NewTextGolden(source, made.reason) if made.text else NewGolden(source, made.files)


def _text_outside_golden(view: CaseView) -> str:
    case = view.case
    own = case.golden.statements if case.golden else ()
    code = [statement.source for statement in case.code if statement not in own]
    return "".join([*code, repr((case.steps, case.target, view.unit.params, view.unit.suite))])


def _with_old_wording(view: CaseView, source: str, output: Module) -> str:
    golden = view.case.golden
    # Rows and cases that share a golden must propose the same text.
    if golden is None or golden.inherited or view.unit.params:
        return source
    was = view.code.namespace.get(golden.name)
    if golden.name in view.code.loaded.errors or not modules.is_module(was):
        return source
    old, free_vars = golden.statements[-1].source, "free_vars" in view.case.allow
    return merge.merged(old, was, source, output, view.code.namespace, free_vars)
