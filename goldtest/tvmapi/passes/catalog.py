"""Finds TVM's passes by the names that golden files use."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import tvm_ffi

from goldtest.tvmapi.host import host, relax, tvm
from goldtest.tvmapi.types import Module, Pass

NAMESPACES = (*host.passes, "dl")
dlight = host.file_names["dl"]

# What the transform modules export besides passes.
_NOT_PASSES = {"Callable", "FusionPattern", "PatternCheckContext", "PrimFuncPass", "FunctionPass"}
_NOT_PASSES |= {"DataflowBlockPass", "HoistedConditionals", "HoistedLetBindings"}
_NOT_PASSES |= {"PassConfigKey", "PassContext"}

# Arguments to try on a factory that has no defaults.
_PLACEHOLDERS: tuple[Any, ...] = (32, "llvm", {}, [], lambda function: function)


@functools.cache
def catalog() -> Mapping[str, Callable[..., Any]]:
    """Each pass's factory, by its step name."""
    found: dict[str, Callable[..., Any]] = {}
    for space, homes in host.passes.items():
        for home in homes.values():
            for name, factory in vars(home).items():
                if _is_factory(name, factory):
                    found.setdefault(f"{space}.{name}", factory)
    if dlight:
        found["dl.ApplyDefaultSchedule"] = dlight.ApplyDefaultSchedule
    if relax:
        for name, factory in vars(relax.backend).items():
            if name.startswith("Dispatch"):
                found[f"relax.{name}"] = factory
    for registered in tvm_ffi.registry.list_global_func_names():
        parts = registered.split(".")
        if parts[0] in host.passes and parts[-2:-1] == ["transform"] and "testing" not in parts:
            if parts[-1][0].isupper() and not parts[-1].endswith(
                ("Pass", "Config", "FusionPattern")
            ):
                found.setdefault(f"{parts[0]}.{parts[-1]}", tvm_ffi.get_global_func(registered))
    return dict(sorted(found.items()))


def _is_factory(name: str, value: object) -> bool:
    is_plain = name[0].isupper() and not name.endswith("Config") and name not in _NOT_PASSES
    return is_plain and callable(value)


def matching(name: str) -> list[str]:
    """The step names that `name` can stand for: itself, or each namespace's pass of that name."""
    full = [name] if "." in name else [f"{space}.{name}" for space in NAMESPACES]
    return [candidate for candidate in full if candidate in catalog()]


def describe(name: str) -> tuple[str, str]:
    """A pass's parameters, and the first sentence of its documentation."""
    factory = catalog()[name]
    if isinstance(factory, tvm_ffi.Function):
        return "(...)", ""
    summary = " ".join((inspect.getdoc(factory) or "").split("\n\n")[0].split())
    try:
        parameters = inspect.signature(factory).parameters.values()
    except (TypeError, ValueError):
        return "(...)", summary
    shown = ", ".join(str(p.replace(annotation=p.empty)) for p in parameters)
    return f"({shown})" if shown else "", summary.partition(". ")[0].rstrip(".")


def is_pass(value: object) -> bool:
    """Whether a value is one of TVM's passes."""
    return isinstance(value, tvm.transform.Pass)


def as_pass(value: Any) -> Any:
    """Wraps a dlight rule in the pass that applies it. Other values are returned as they are."""
    is_rule = dlight and isinstance(value, dlight.ScheduleRule)
    return dlight.ApplyDefaultSchedule(value) if is_rule else value


def callable_for(pass_: Pass) -> Callable[[Module], Module]:
    """A function that applies the pass and leaves its argument unchanged.

    dlight's pass puts its results into the module that it is given, so it gets its own.
    """
    if dlight and isinstance(pass_, dlight.ApplyDefaultSchedule):
        return lambda mod: pass_(mod.clone())
    made: Callable[[Module], Module] = pass_
    return made


def own_name(pass_: Pass) -> str:
    """What a pass calls itself: the only name that TVM's `disabled_pass` heeds."""
    return str(pass_.info.name)


def prerequisites(pass_: Any) -> tuple[str, ...]:
    """The passes under a pass's `required=`, which only a Sequential runs before it."""
    return tuple(str(name) for name in getattr(pass_.info, "required", ()))


def inner_names(pass_: Pass) -> Iterator[str]:
    """The names of the passes in a Sequential, at any depth."""
    for inner in getattr(pass_, "passes", ()):
        yield own_name(inner)
        yield from inner_names(inner)


def below_level(value: Any, opt_level: int) -> list[str]:
    """The passes that a Sequential leaves out at this level."""
    inner = getattr(value, "passes", ()) if is_pass(value) else ()
    skipped = [own_name(each) for each in inner if each.info.opt_level > opt_level]
    return skipped + [name for each in inner for name in below_level(each, opt_level)]


@functools.cache
def _sample(name: str) -> Pass:
    """An instance of the pass, made only to be asked for its name; None if none can be made."""
    factory = catalog()[name]
    for arguments in itertools.chain.from_iterable(
        itertools.product(_PLACEHOLDERS, repeat=count) for count in range(3)
    ):
        with warnings.catch_warnings(), contextlib.suppress(Exception):
            warnings.simplefilter("ignore")
            if is_pass(made := factory(*arguments)):
                return made
    return None


def own_names(name: str) -> tuple[str, ...]:
    """The names under which TVM may know the pass of this step name."""
    made = _sample(name)
    if made is None:
        return name.partition(".")[2], name
    return tuple(inner_names(made)) if own_name(made) == "sequential" else (own_name(made),)


@functools.cache
def all_own_names() -> frozenset[str]:
    """Every name under which TVM may know a pass of the catalog."""
    inner = (own for name in catalog() for own in inner_names(_sample(name)))
    return frozenset([*inner, *(own for name in catalog() for own in own_names(name))])


def is_pass_class(value: object) -> bool:
    """Whether a value is a class whose instances are passes."""
    return inspect.isclass(value) and issubclass(value, tvm.transform.Pass)
