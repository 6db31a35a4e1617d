"""EMIT: builds the output for a target, and matches a prefix's lines against what comes out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from goldtest import filecheck
from goldtest.case.view import CaseView
from goldtest.checks import auto_lines, patterns
from goldtest.checks.findings import Found
from goldtest.checks.raises import must_raise
from goldtest.engine.monitor import catching
from goldtest.engine.run import hinting_at_pipeline
from goldtest.executors.base import require_kernel
from goldtest.failure import Failed, Failure, Kind, Mistake, Span, mistake
from goldtest.plan import rules
from goldtest.result import NewCheckLines
from goldtest.syntax import nodes
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.passes.context import pass_context
from goldtest.tvmapi.runtime import build, listing_parts, listings, pipelines, targets
from goldtest.tvmapi.types import Module, Target


def check(view: CaseView, emit: nodes.Emit) -> Found:
    """Builds the output, and matches what comes out."""
    target, module = view.targets.for_build(emit.target), view.steps.output
    kind = targets.kind_of(target)
    if emit.form == "ptx" and kind not in ("cuda", "nvptx"):
        raise mistake(f"form=ptx takes a cuda or nvptx target, not {kind}", emit.target.span)
    text = partial(_text, view, emit, module, target)
    if view.case.raises_build:
        must_raise(view, view.case.raises_build, "the build", text)
    elif emit.auto:
        yield from _check_auto(view, emit, text())
    else:
        yield from patterns.match(view, emit.prefix, text())


def _check_auto(view: CaseView, emit: nodes.Emit, text: str) -> Found:
    """Matches every line of every function. Under an update, proposes lines that match."""
    functions, dialect = listing_parts.functions(text)
    listing = [line for function in functions for line in function]
    written = rules.check_lines(view.case, emit.prefix)
    if forbidding := [check for check in written if check.kind == "NOT"]:
        message = f"auto=True rewrites all {emit.prefix} lines, so this one would be lost"
        hint = "give it the prefix of a second EMIT, without auto=True"
        raise mistake(message, forbidding[0].span, hint)
    failures = []
    if written:
        failures = patterns.match(view, emit.prefix, "\n".join(listing) + "\n", full_lines=True)
    if not failures and len(written) != len(listing):
        message = (
            f"the code has {len(listing)} lines, and there are {len(written)} of {emit.prefix}"
        )
        failures = [Failure(Kind.PATTERN, message, emit.span)]
    comments = auto_lines.check_lines(emit.prefix, functions, dialect)
    # FileCheck lets two variables capture one name, as when a register is overwritten.
    captured = auto_lines.count_captures(check.pattern for check in written)
    if not failures and auto_lines.count_captures(comments) < captured:
        message = f"the code has one name where the {emit.prefix} lines have two"
        failures = [Failure(Kind.PATTERN, message, emit.span)]
    if not failures:
        return
    if not rules.expects_failure(view.case) and _would_hold(view, emit, comments, listing):
        failures = [replace(failure, updatable=True) for failure in failures]
        if view.options.update:
            yield NewCheckLines(emit.prefix, tuple(comments))
    raise (Failed if written else Mistake)(*failures)


def _would_hold(
    view: CaseView, emit: nodes.Emit, comments: Sequence[str], listing: Sequence[str]
) -> bool:
    """Whether new check lines match the listing, under the case's FILECHECK options too."""
    lines = []
    for comment in comments:
        name, _, pattern = comment.partition(":")
        lines.append(filecheck.CheckLine(emit.prefix, name.rpartition("-")[2], pattern, emit.span))
    text = "\n".join(listing) + "\n"
    return not patterns.match(view, emit.prefix, text, full_lines=True, lines=lines)


def _text(view: CaseView, emit: nodes.Emit, module: Module, target: Target) -> str:
    """Builds the module, and gives what came out in the form that EMIT names."""
    kind, span = targets.kind_of(target), emit.target.span
    chosen = pipelines.choose([(word.text, word.span) for word in emit.pipeline], module)

    def make() -> tuple[build.Built, list[str]]:
        with (
            hinting_at_pipeline(module, chosen),
            _attempt(view, f"building for {kind}", span),
            pass_context(view.steps.settings),
            listings.recorded_passes() as passes,
        ):
            # A lone private function, as legalizing makes one, cannot be built without a symbol.
            names = modules.function_names(module)
            lone = names[0] if len(names) == 1 else None
            built = build.compile_module(module, target, lone, pipelines=chosen, cuda_form="source")
            require_kernel(built, target, span)
        return built, passes

    built, passes = view.shared.once(("emit", str(target), chosen), make)
    with _attempt(view, f"generating {emit.form} for {kind}", span):
        if emit.form == "passes":
            text = "".join(f"{name}\n" for name in passes)
        elif emit.form == "source":
            text = listings.source(built)
        elif emit.form != "ptx":
            text = listings.llvm(built, emit.form)
        elif kind == "nvptx":
            text = listings.ptx_from_llvm(built)
        else:
            text = listings.ptx_from_nvidia(built, target)
    if not text.strip():
        # Every -NOT line would hold.
        raise mistake(f"the build for {kind} has nothing in form={emit.form}", emit.span)
    return text


@contextmanager
def _attempt(view: CaseView, activity: str, span: Span) -> Iterator[None]:
    view.monitor.doing(activity, span)
    with catching(view.monitor, Kind.BUILD, f"{activity}: ", span):
        yield
