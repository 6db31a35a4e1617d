"""Evaluates CONFIG. TVM takes most wrong names in silence, so they are checked here."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from goldtest import extensions
from goldtest.case.values import as_mistake, evaluate
from goldtest.failure import Span, mistake, suggest
from goldtest.syntax import nodes
from goldtest.tvmapi.passes import catalog, context
from goldtest.tvmapi.passes.context import Settings

_OPTIONS = ("opt_level", "disabled_pass", "required_pass", "instruments")


def settings(arguments: tuple[nodes.Argument, ...], namespace: dict[str, Any]) -> Settings:
    """Raises Mistake."""
    result = Settings()
    for argument in arguments:
        assert argument.key is not None
        key, span = argument.key.text, argument.value.span
        known = [*_OPTIONS, *context.config_keys()]
        if key not in known:
            raise mistake(f"unknown CONFIG key '{key}'", argument.key.span, suggest(key, known))
        value = evaluate(argument.value, namespace)
        if key == "opt_level":
            if type(value) is not int or value < 0:
                raise mistake(f"opt_level must be a whole number, not {value!r}", span)
        elif key in _OPTIONS and not isinstance(value, list | tuple):
            raise mistake(f"{key} takes a list", span, f"write {key}=[{argument.value.text}]")
        if key.endswith("_pass"):
            value = [own for name in value for own in _own_names(name, span, namespace)]
        if key in _OPTIONS:
            result = replace(result, **{key: value})
        else:
            _check_fields(key, value, span)
            result = replace(result, config={**result.config, key: value})
        try:
            context.make(result)
        except Exception as error:
            raise as_mistake(error, span, namespace) from error
    return result


def _check_fields(key: str, value: Any, span: Span) -> None:
    fields = context.config_fields(key) if isinstance(value, dict) else None
    if fields:
        for name in value:
            if name not in fields:
                raise mistake(f"{key} has no option '{name}'", span, suggest(str(name), fields))


def _own_names(name: Any, span: Span, namespace: dict[str, Any]) -> tuple[str, ...]:
    """What TVM calls the pass that a test calls `name`."""
    if not isinstance(name, str):
        raise mistake(f"a pass is named by a string, not by {name!r}", span)
    local = {key: _made(value) for key, value in {**extensions.steps, **namespace}.items()}
    defined = {key: value for key, value in local.items() if catalog.is_pass(value)}
    if name in defined:
        return (catalog.own_name(defined[name]),)
    steps = catalog.matching(name)
    if len(steps) == 1:
        return catalog.own_names(steps[0])
    known = {*catalog.all_own_names()}
    for made in defined.values():
        known.update([catalog.own_name(made), *catalog.inner_names(made)])
    if name in known:
        return (name,)
    if steps:
        raise mistake(f"'{name}' is ambiguous", span, f"write {' or '.join(steps)}")
    raise mistake(f"unknown pass '{name}'", span, suggest(name, [*known, *catalog.catalog()]))


def _made(value: Any) -> Any:
    """An instance of a class that a pass decorator has made, if it needs no arguments."""
    if catalog.is_pass_class(value):
        try:
            return value()
        except TypeError:
            return None
    return value
