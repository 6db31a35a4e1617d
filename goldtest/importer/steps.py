"""Writes down passes and what they ran under: RUN, CONFIG and TARGET."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from goldtest.importer import schedules
from goldtest.importer.model import Unwritable
from goldtest.importer.scope import Scope
from goldtest.tvmapi.passes import catalog
from goldtest.tvmapi.passes.context import Settings
from goldtest.tvmapi.recording import comparisons, to_python
from goldtest.tvmapi.recording.trace import Application, Recipe
from goldtest.update.new_file import wrapping

MOST_INLINE = 70
UNEVEN = "the test gives this CONFIG or TARGET to only some of the steps"


def steps(scope: Scope, chain: Sequence[Application], row: Mapping[str, Any]) -> list[str]:
    """The steps of a RUN line that apply these passes.

    `row` holds the test's parameters. Raises Unwritable.
    """
    trace = scope.recorder.trace
    singles = [one for each in chain for one in comparisons.single_passes(each, trace)]
    scope.count_uses([one.pass_ for one in singles])
    found = []
    for one in singles:
        if one.is_schedule:
            found.append(schedules.step(scope, one))
            continue
        if one.conversion:
            found.append(_call(scope, one.conversion.name, one.conversion.call, row))
            continue
        with one.rewound():
            found.append(_step(scope, one.pass_, row))
    return found


def _step(scope: Scope, pass_: Any, row: Mapping[str, Any]) -> str:
    recipe = scope.recorder.trace.recipe(pass_)
    if recipe is None:
        if plain := comparisons.plain_step(pass_):
            return plain
        raise Unwritable(f"the making of the pass {catalog.own_name(pass_)} was not seen")
    name = to_python.step_name(recipe.factory)
    if name is None:
        text = scope.expression(pass_)
        if len(text) <= MOST_INLINE and "lambda" not in text:
            return text
        return scope.assign(scope.fresh("step"), text, pass_)
    return _call(scope, name, recipe, row)


def _call(scope: Scope, name: str, recipe: Recipe, row: Mapping[str, Any]) -> str:
    """The step `name` with a recipe's arguments, less some that are defaults."""
    parameters = _parameters(recipe.factory)
    hints = [*parameters, *["argument"] * len(recipe.args)]
    given = list(zip(hints, recipe.args, strict=False))
    # A bare `True` says nothing, so from the first one on the arguments are named.
    flags = (index for index, (_, value) in enumerate(given) if isinstance(value, bool | None))
    named = next(flags, len(given)) if len(given) <= len(parameters) else len(given)
    arguments = [_value(scope, value, hint, row) for hint, value in given[:named]]
    for key, value in [*given[named:], *recipe.kwargs.items()]:
        if not _is_default(parameters, key, value):
            arguments.append(f"{key}={_value(scope, value, key, row)}")
    return f"{name}({', '.join(arguments)})" if arguments else name


def _parameters(factory: Any) -> dict[str, Any]:
    """The names and the defaults of a factory's named parameters."""
    with contextlib.suppress(TypeError, ValueError):
        found = inspect.signature(factory).parameters.values()
        return {p.name: p.default for p in found if p.kind is p.POSITIONAL_OR_KEYWORD}
    return {}


def _is_default(parameters: Mapping[str, Any], name: str, value: Any) -> bool:
    return name in parameters and parameters[name] is value and (value is None or value is False)


def _value(scope: Scope, value: Any, hint: str, row: Mapping[str, Any]) -> str:
    """What is long gets a name. So does a parameter of the test, which may become a PARAM."""
    text = scope.expression(value, hint)
    if wrapping.is_literal(text):
        for name in (n for n, own in row.items() if own is value):
            if name == hint or not isinstance(value, bool | None):
                with contextlib.suppress(Unwritable):
                    scope.bind(name, value)
                    return name
    if len(text) <= MOST_INLINE and "#" not in text:
        return text
    return scope.assign(scope.fresh(hint), text, value)


def surroundings(
    scope: Scope, applications: Sequence[Application], row: Mapping[str, Any]
) -> tuple[tuple[str, ...], str, list[str]]:
    """The arguments of CONFIG, the TARGET, and notes. Raises Unwritable."""
    trace = scope.recorder.trace
    forced = {catalog.own_name(a.pass_) for a in applications if comparisons.is_forced(a, trace)}
    each = [
        (_config(scope, a.settings, row, forced), _target(scope, a.target)) for a in applications
    ]
    config: dict[str, str] = {}
    for own, _ in each:
        for key, text in own.items():
            if config.setdefault(key, text) != text:
                raise Unwritable(f"its passes run with different values of {key}")
    targets = {target for _, target in each} - {""}
    if len(targets) > 1:
        raise Unwritable("its passes run under different targets")
    notes = []
    if any(one != each[0] for one in each):
        notes.append(UNEVEN)
    instruments = {name for a in applications for name in comparisons.foreign_instruments(a)}
    notes += [f"the instrument {name} is not carried over" for name in sorted(instruments)]
    return tuple(f"{key}={text}" for key, text in config.items()), "".join(targets), notes


def _config(
    scope: Scope, settings: Settings, row: Mapping[str, Any], forced: set[str]
) -> dict[str, str]:
    """The passes that are `forced` ran in the test, so the case must not disable them."""
    disabled = [name for name in settings.disabled_pass if name not in forced]
    settings = replace(settings, disabled_pass=disabled)
    found = {}
    if settings.opt_level != Settings().opt_level:
        found["opt_level"] = str(settings.opt_level)
    for key in ("required_pass", "disabled_pass"):
        if names := list(getattr(settings, key)):
            found[key] = scope.expression(names)
    for key, value in sorted(settings.config.items()):
        plain = to_python.config_value(key, value)
        if not isinstance(plain, dict):
            found[key] = _value(scope, plain, key, row)
        elif plain:
            found[key] = scope.expression(plain)
    return found


def _target(scope: Scope, target: Any) -> str:
    if target is None:
        return ""
    table = to_python.target_table(target)
    kind = table.pop("kind")
    attributes = ", ".join(f"{key}={scope.expression(value)}" for key, value in table.items())
    return f"{kind}({attributes})" if attributes else str(kind)
