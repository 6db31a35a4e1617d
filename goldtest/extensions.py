"""What a suite's preloaded modules add: steps, features and targets."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from goldtest.suite import RESERVED_TARGET, WHY_RESERVED

steps: dict[str, Any] = {}
features: dict[str, Callable[[], bool]] = {}
targets: dict[str, Any] = {}


def register_step(name: str, step: Any) -> None:
    """Lets RUN name a pass, a pass factory or a function from module to module."""
    steps[name] = step


def register_feature(name: str, probe: Callable[[], bool]) -> None:
    """Lets `probe` decide a feature that goldtest.toml declares."""
    features[name] = probe


def register_target(name: str, target: Any) -> None:
    """Lets directives name a target: a tvm Target, a tag or a table of attributes."""
    if name == RESERVED_TARGET:
        raise ValueError(WHY_RESERVED)
    targets[name] = target
