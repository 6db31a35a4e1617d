"""TVM's PassContext."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from goldtest.tvmapi.host import tvm
from goldtest.tvmapi.types import PassContext


@dataclass(frozen=True)
class Settings:
    """A PassContext's arguments. Passes go by TVM's own names."""

    opt_level: int = 2
    required_pass: Sequence[str] = ()
    disabled_pass: Sequence[str] = ()
    instruments: Sequence[Any] = ()
    config: Mapping[str, Any] = field(default_factory=dict)


def config_keys() -> list[str]:
    """The names of the options that TVM's passes have registered."""
    return [str(key) for key in tvm.transform.PassContext.list_configs()]


def make(settings: Settings, required: Sequence[str] = ()) -> PassContext:
    """Makes a PassContext that also requires the named passes. Raises if TVM refuses a value."""
    return tvm.transform.PassContext(
        opt_level=settings.opt_level,
        required_pass=[*settings.required_pass, *required],
        disabled_pass=settings.disabled_pass,
        instruments=settings.instruments,
        config=dict(settings.config),
    )


def config_fields(key: str) -> list[str] | None:
    """The fields of an option that is a table. TVM drops a misspelt one without a word."""
    try:
        value = make(Settings(config={key: {}})).config[key]
    except Exception:
        return None
    info = getattr(type(value), "__tvm_ffi_type_info__", None)
    return [field.name for field in info.fields] if info is not None and info.fields else None


@contextmanager
def pass_context(settings: Settings, required: Sequence[str] = ()) -> Iterator[None]:
    """Makes a PassContext the current one within the block."""
    with make(settings, required):
        yield
