"""Makes TVM's `script.parser.core` read a golden file, and name places in it.

If a TVM lacks what is patched for nested TVMScript, that is refused and the rest still works.
"""

from __future__ import annotations

import functools
import inspect
import os
from typing import Any

from tvm.script.parser.core import diagnostics, entry, utils

from goldtest.tvmapi import unusable
from goldtest.tvmapi.parsing import scopes, sources
from goldtest.tvmapi.parsing.annotations import SourceAnnotations
from goldtest.tvmapi.patches import Patches, Replacement, overlay
from goldtest.tvmapi.types import ModuleOrFunction

_plain_source_lines = getattr(diagnostics, "getsourcelines", inspect.getsourcelines)
_plain_parser: Any = getattr(entry, "Parser", None)
_lookups = 0  # How often TVM has asked `_source_lines` for a registered definition.


class _Located(str):
    """TVMScript that knows where in a file it stands."""

    file: str
    line: int
    namespace: dict[str, object]
    is_placed = False


def parse_at(
    source: str, file: str, line: int, namespace: dict[str, Any], **options: Any
) -> ModuleOrFunction:
    """Parses TVMScript, with errors and spans that name its place in the file."""
    located = _Located(source)
    located.file, located.line = file, line
    located.namespace = namespace
    with PATCHES:
        parsed = entry.parse(located, namespace, **options)
    if not located.is_placed:
        # Then nothing would check where TVM finds nested TVMScript.
        raise unusable.UnusableTvm(unusable.lacking(f"{entry.__name__}.Source is not used"))
    return parsed


def _placed_source(program: Any) -> Any:
    """TVM's Source of a program, with the file and line of a `_Located` one."""
    is_nested = sources.is_registered(program)
    if is_nested and (missing := missing_for_nested()):
        raise _nested_refusal(f"it has no {missing[0]}")
    lookups = _lookups
    source = diagnostics.Source(program)
    if is_nested and _lookups == lookups:
        raise _nested_refusal(f"{diagnostics.__name__}.getsourcelines is not used")
    if isinstance(program, _Located):
        program.is_placed = True
        source.source_name, source.start_line = program.file, program.line
        source.goldtest_annotations = SourceAnnotations(program, program.namespace)
        source.full_source = "\n" * (program.line - 1) + sources.without_odd_breaks(str(program))
    if source.source_name and not source.source_name.isascii():  # TVM takes only valid UTF-8.
        source.source_name = os.fsencode(source.source_name).decode(errors="replace")
    return source


def _nested_refusal(what: str) -> unusable.UnusableTvm:
    advice = "TVMScript inside Python cannot be read safely; define it at the top level of the case"
    return unusable.UnusableTvm(f"{unusable.lacking(what)}. So {advice}")


def _parser(source: Any, annotations: object, *args: object, **options: object) -> Any:
    annotations = getattr(source, "goldtest_annotations", annotations)
    return _plain_parser(source, annotations, *args, **options)


def _source_lines(definition: Any) -> tuple[list[str], int]:
    global _lookups
    if not sources.is_registered(definition):
        found: tuple[list[str], int] = _plain_source_lines(inspect.unwrap(definition))
        return found
    _lookups += 1
    return sources.source_lines(definition)


@functools.cache
def _patches_for_nested() -> list[Replacement]:
    ours = overlay(inspect, getsource=sources.source_text)
    return [
        (diagnostics, "getsourcelines", _source_lines),
        (diagnostics, "inspect", ours),
        (utils, "inspect", ours),
        (utils, "inspect_function_capture", scopes.visible_names),
    ]


def missing_for_nested() -> list[str]:
    """What this TVM lacks of the names that are patched for nested TVMScript."""
    patches = _patches_for_nested()
    return [f"{owner.__name__}.{name}" for owner, name, _ in patches if name not in vars(owner)]


@functools.cache
def _replacements() -> list[Replacement]:
    if "Source" not in vars(entry):
        raise unusable.UnusableTvm(unusable.lacking(f"it has no {entry.__name__}.Source"))
    # Without the last, a shape such as `cfg["n"]` gets the parser's own error.
    wanted = [*_patches_for_nested(), (entry, "Source", _placed_source), (entry, "Parser", _parser)]
    return [(owner, name, value) for owner, name, value in wanted if name in vars(owner)]


PATCHES = Patches(_replacements)
