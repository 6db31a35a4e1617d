"""Makes the text of a step callable, as a golden file with no code of its own would."""

from __future__ import annotations

import functools
from collections.abc import Callable

from goldtest.case.resolve import resolve
from goldtest.engine.pipeline import Action
from goldtest.fuzz.examiner import Workbench
from goldtest.plan import opt
from goldtest.tvmapi.fuzzing import primitives
from goldtest.tvmapi.parsing import parse
from goldtest.tvmapi.passes import builtin_steps
from goldtest.tvmapi.types import Module

Transformation = Callable[[Module], Module]


def transformation_of(action: Action) -> Transformation:
    """The action as a function from module to module."""
    if action.schedules:
        return lambda module: builtin_steps.scheduled_module(action.run(module))
    return action.run


@functools.lru_cache(maxsize=512)
def _resolved(text: str) -> Transformation:
    (step,) = opt.steps_of(text)
    return transformation_of(resolve(step, parse.default_names()))


def transformation(text: str) -> Transformation:
    """Raises Mistake if there is no such step."""
    if primitives.is_primitive(text):
        return functools.partial(primitives.apply_primitive, text)
    return _resolved(text)


def workbench(aim: tuple[str, ...], code: tuple[str, ...]) -> Workbench:
    """A workbench for these steps of the user's, after the code that makes them importable."""
    exec("\n".join(code), {})
    return Workbench(transformation, lambda recipe, position: None, aim)
