"""Turns a step, as RUN writes it, into something to call on a module."""

from __future__ import annotations

import difflib
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from goldtest import extensions
from goldtest.case import imports
from goldtest.case.values import as_mistake, call_arguments
from goldtest.engine.pipeline import Action
from goldtest.failure import Verdict, mistake, suggest
from goldtest.frontends.formats import BY_CONVERTER, ModelFormat
from goldtest.syntax import nodes
from goldtest.tvmapi import converters
from goldtest.tvmapi.passes import builtin_steps, catalog


def resolve(step: nodes.Step, namespace: dict[str, Any]) -> Action:
    """Raises Mistake. Nothing that goes wrong here can satisfy a RAISES."""
    name = step.name.text
    try:
        if name in _BUILT_IN and not (name in namespace and _is_step(namespace[name], step)):
            positional, keywords = call_arguments(step.arguments, namespace)
            return _BUILT_IN[name](step, *positional, **keywords)
        found, is_tvms = _find(step.name, namespace)
        if model_format := converters.format_taken_by(found):
            return _conversion(step, found, model_format, namespace)
        made = catalog.as_pass(_instantiate(found, is_tvms, step, namespace))
    except Verdict:
        raise
    except BaseException as error:
        raise as_mistake(error, step.span, namespace) from error
    if catalog.is_pass(made):
        inner = tuple(catalog.inner_names(made)) if is_tvms else ()
        own = catalog.own_name(made)
        return Action(
            step.text,
            step.span,
            catalog.callable_for(made),
            names=inner if own == "sequential" else (own,),
            required=inner,
            prerequisites=catalog.prerequisites(made),
        )
    if not callable(made):
        message = f"'{step.text}' is a {type(made).__name__}, not a pass or a function"
        raise mistake(message, step.span)
    return Action(step.text, step.span, made)


def _is_step(value: Any, step: nodes.Step) -> bool:
    """Whether the file's own `schedule` or `pipeline` is meant, and not the built-in one."""
    if step.arguments is None:
        return True
    first = step.arguments[0].value.text if step.arguments else ""
    return callable(value) and not catalog.is_pass(value) and first != step.name.text


def _find(word: nodes.Word, namespace: dict[str, Any]) -> tuple[Any, bool]:
    """What a name stands for, and whether that is one of TVM's own pass factories."""
    name = word.text
    head, *rest = name.split(".")
    own = catalog.matching(name)
    if own and (rest or head not in namespace):
        if own[1:]:
            raise mistake(f"'{name}' is ambiguous", word.span, f"write {' or '.join(own)}")
        return catalog.catalog()[own[0]], True
    if name in extensions.steps and name not in namespace:
        return extensions.steps[name], False
    if name in BY_CONVERTER and name not in namespace:
        return converters.converter_of(BY_CONVERTER[name]), False
    try:
        if head in namespace:
            found = imports.descend(namespace[head], rest)
            return found, any(found is factory for factory in catalog.catalog().values())
        if rest:
            return imports.dotted(name), False
    except (AttributeError, ModuleNotFoundError) as error:
        if isinstance(error, ModuleNotFoundError) and error.name != head:
            raise
        if isinstance(error, ModuleNotFoundError) and not _is_meant_as_namespace(head):
            message = f"cannot import the module '{head}', which the step '{name}' names"
            hint = "install it, or put it beside this file or in the root of its suite"
            raise mistake(message, word.span, hint) from None
        if isinstance(error, AttributeError) and not (head in catalog.NAMESPACES and not rest[1:]):
            raise
    raise mistake(f"unknown pass '{name}'", word.span, _nearest(name, namespace))


def _is_meant_as_namespace(head: str) -> bool:
    """Whether a name is a misspelt or an old namespace of TVM's, or one of registered steps."""
    spaces = [*catalog.NAMESPACES, "transform", "dlight", "tvm"]
    spaces += [name.partition(".")[0].lower() for name in extensions.steps if "." in name]
    return bool(difflib.get_close_matches(head.lower(), spaces, 1, 0.75))


def _nearest(name: str, namespace: Mapping[str, Any]) -> str:
    elsewhere = catalog.matching(name.rpartition(".")[2])
    if elsewhere:
        return f"did you mean '{elsewhere[0]}'?"
    known = [*catalog.catalog(), *extensions.steps]
    if "." not in name:
        known = [full.rpartition(".")[2] for full in known] + [*_BUILT_IN, *BY_CONVERTER]
        known += [key for key, value in namespace.items() if callable(value)]
    return suggest(name, known) or "`goldtest passes` lists TVM's passes"


def _instantiate(found: Any, is_tvms: bool, step: nodes.Step, namespace: dict[str, Any]) -> Any:
    if catalog.is_pass(found):
        if step.arguments:
            raise mistake(
                f"'{step.name.text}' is a pass already, and takes no arguments", step.span
            )
        return found
    if not callable(found) or (step.arguments is None and not is_tvms and _needs_arguments(found)):
        return found
    positional, keywords = call_arguments(step.arguments, namespace)
    return found(*positional, **keywords)


def _needs_arguments(function: Callable[..., Any]) -> bool:
    """Tells a function from module to module from a factory that has defaults for everything."""
    if inspect.isclass(function):
        return False
    try:
        inspect.signature(function).bind()
    except (TypeError, ValueError):
        return True
    return False


def _conversion(
    step: nodes.Step, converter: Any, model_format: ModelFormat, namespace: dict[str, Any]
) -> Action:
    """One of TVM's converters, which gets the model and then the step's arguments."""
    positional, keywords = call_arguments(step.arguments, namespace)
    inspect.signature(converter).bind(None, *positional, **keywords)

    def run(model: Any) -> Any:
        return converter(model, *positional, **keywords)

    return Action(step.text, step.span, run, converts=model_format)


def _schedule(step: nodes.Step, function: Any = None, /, *args: Any, **kwargs: Any) -> Action:
    if not callable(function) or inspect.isgeneratorfunction(function):
        raise mistake("schedule takes a function of a Schedule, as in schedule(tile)", step.span)
    inspect.signature(function).bind(None, *args, **kwargs)

    def run(module: Any) -> Any:
        schedule = builtin_steps.new_schedule(module)
        function(schedule, *args, **kwargs)
        return schedule

    return Action(step.text, step.span, run, schedules=True)


def _specialize(step: nodes.Step, /, *positional: Any, **values: Any) -> Action:
    if positional or not values:
        raise mistake("specialize takes names and values, as in specialize(n=4)", step.span)

    def run(module: Any) -> Any:
        known = builtin_steps.bindable_names(module)
        for key in (argument.key for argument in step.arguments or () if argument.key):
            if key.text not in known:
                message = f"no scalar parameter or symbolic size is named '{key.text}'"
                raise mistake(message, key.span, suggest(key.text, known))
        try:
            return builtin_steps.specialize(module, values)
        except TypeError as error:
            raise mistake(str(error), step.span) from error

    return Action(step.text, step.span, run)


def _pipeline(step: nodes.Step, name: Any = "", /, **options: Any) -> Action:
    known = builtin_steps.pipeline_names()
    written = str(name).replace("s_tir.", "tirx.").replace("tir.", "tirx.")
    found = [full for full in known if written in (full, full.partition(".")[2])]
    if len(found) > 1:
        hint = "write " + " or ".join(f'"{full}"' for full in found)
        raise mistake(f"the pipeline '{name}' is ambiguous", step.span, hint)
    if not found:
        hint = suggest(str(name), [*known, *(full.partition(".")[2] for full in known)])
        raise mistake(f"unknown pipeline '{name}'", step.span, hint)
    return Action(step.text, step.span, builtin_steps.pipeline(found[0], options))


_BUILT_IN: dict[str, Callable[..., Action]] = {
    "schedule": _schedule,
    "specialize": _specialize,
    "pipeline": _pipeline,
}
