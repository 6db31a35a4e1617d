"""Remembers how each pass was made, which the pass itself does not tell."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from types import ModuleType
from typing import Any

from goldtest.process.spool import Spool
from goldtest.tvmapi.types import PassInfo
from goldtest.tvmapi.watching import saving
from goldtest.tvmapi.watching.journal import is_tvms
from goldtest.tvmapi.watching.records import PassDefinition, PassRecipe

_Function = Callable[..., Any]


class FactoryWatcher:
    """Wraps TVM's factories of passes, and its decorators that make a pass of Python code."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        # By the address of a pass's info, which a later pass may get once that is freed.
        self._recipes: dict[int, tuple[str, PassRecipe]] = {}

    def recipe_of(self, info: PassInfo) -> PassRecipe | None:
        name, recipe = self._recipes.get(info.__chandle__(), (None, None))
        return recipe if name == info.name else None

    def watch(self, module: ModuleType) -> None:
        """Wraps what one of TVM's modules of passes defines."""
        for name, value in list(vars(module).items()):
            if not inspect.isfunction(value) or value.__module__ != module.__name__:
                continue
            if name[0].isupper():
                setattr(module, name, self._factory(value))
            elif name.endswith("_pass") and "opt_level" in inspect.signature(value).parameters:
                setattr(module, name, self._decorator(value))

    def _factory(self, factory: _Function) -> _Function:
        @functools.wraps(factory)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            # Some factories convert their arguments in place.
            arguments = saving.save_value(self._spool, (args, kwargs))
            made = factory(*args, **kwargs)
            self._note(made, PassRecipe(factory.__module__, factory.__name__, arguments))
            return made

        return wrapper

    def _decorator(self, decorator: _Function) -> _Function:
        """Wraps a function such as `module_pass`, which is given its code at once or later."""
        signature = inspect.signature(decorator)
        first = next(iter(signature.parameters))
        path = f"{decorator.__module__}.{decorator.__name__}"

        @functools.wraps(decorator)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            made = decorator(*args, **kwargs)
            options = dict(signature.bind(*args, **kwargs).arguments)
            if (code := options.pop(first, None)) is not None:
                return self._defined(made, code, path, options)
            return functools.wraps(made)(
                lambda code: self._defined(made(code), code, path, options)
            )

        return wrapper

    def _defined(self, made: Any, code: Any, decorator: str, options: dict[str, Any]) -> Any:
        """Notes the pass, or the class of passes, that a decorator has `made` of `code`."""
        if not (inspect.isfunction(code) or inspect.isclass(code)):
            return made
        recipe = PassRecipe(code.__module__ or "", code.__name__, "")
        if not is_tvms(recipe.module):
            file = getattr(sys.modules.get(recipe.module), "__file__", None) or ""
            saved = (saving.save_value(self._spool, each) for each in (options, _enclosed(code)))
            definition = PassDefinition(file, code.__qualname__, decorator, *saved)
            recipe = replace(recipe, definition=definition)
        if inspect.isclass(code):
            made.__init__ = self._constructor(made.__init__, recipe)
        else:
            self._note(made, recipe)
        return made

    def _constructor(self, initialise: _Function, recipe: PassRecipe) -> _Function:
        @functools.wraps(initialise)
        def wrapper(made: Any, /, *args: Any, **kwargs: Any) -> None:
            __tracebackhide__ = True
            arguments = saving.save_value(self._spool, (args, kwargs))
            initialise(made, *args, **kwargs)
            self._note(made, replace(recipe, arguments=arguments))

        return wrapper

    def _note(self, made: Any, recipe: PassRecipe) -> None:
        if any(kind.__name__ == "Pass" for kind in type(made).__mro__):
            self._recipes[made.info.__chandle__()] = str(made.info.name), recipe


def _enclosed(code: Any) -> dict[str, object]:
    """The variables that a function, or the methods of a class, take from enclosing functions."""
    functions = filter(inspect.isfunction, vars(code).values()) if inspect.isclass(code) else [code]
    found = {}
    for function in functions:
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        for name, cell in cells:
            with suppress(ValueError):  # The cell is still empty.
                found[name] = cell.cell_contents
    found.pop("__class__", None)
    return found
