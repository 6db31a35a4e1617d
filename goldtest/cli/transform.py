"""Runs a unit's steps in this process and prints the output, for `goldtest opt`."""

from __future__ import annotations

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from goldtest.case.view import opened
from goldtest.checks.unit import step_blocks
from goldtest.engine.pipeline import shown
from goldtest.failure import Block, mistake, suggest
from goldtest.plan.model import Options, Unit
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.parsing import parse
from goldtest.tvmapi.passes import builtin_steps
from goldtest.tvmapi.printing import eliding, render
from goldtest.tvmapi.types import Module


@dataclass(frozen=True)
class Printed:
    """TVMScript that parses back to the output, unless `flaw` says why it does not."""

    text: str
    flaw: str = ""


def run(
    unit: Unit,
    show: Callable[[Block], None] | None,
    functions: Sequence[str] = (),
    elide: bool = False,
) -> Printed:
    """`show` is given each step's diff, also if a later step fails. Raises a Verdict.

    Only the named `functions` are printed, if any are named. `elide` leaves out large constants.
    """
    assert unit.case is not None
    with opened(unit, Options()) as view:
        try:
            output = _only(view.steps.output, functions) if functions else view.steps.output
            if elide:
                output = eliding.elided(output)
            return _printed(output, "free_vars" in unit.case.allow)
        finally:
            if show:
                for block in step_blocks(view, as_diffs=True):
                    show(block)


def _only(module: Module, functions: Sequence[str]) -> Module:
    present = modules.function_names(module)
    for name in functions:
        if name not in present:
            message = f"--func: the output has no function '{name}'"
            raise mistake(message, None, suggest(name, present))
    return builtin_steps.only(module, functions)


def _printed(module: Module, free_vars: bool) -> Printed:
    namespace = parse.default_names()
    made = render.render(
        module, bare=False, stem="opt", namespace=namespace, free_vars=free_vars, name="Module"
    )
    if made.text:
        return Printed(shown(module), made.reason)
    return Printed(_embedded(made.files) + made.source)


def _embedded(files: Mapping[str, bytes]) -> str:
    """Large constants, which a golden would keep beside its file. A pipe has no such place."""
    if not files:
        return ""
    entries = (f"        {name!r}: {base64.b64encode(data)!r},\n" for name, data in files.items())
    return (
        "def stored(name):\n"
        "    from base64 import b64decode\n"
        "    from goldtest.stored import decode\n"
        f"    files = {{\n{''.join(entries)}    }}\n"
        "    return decode(name, b64decode(files[name]))\n\n"
    )
