"""Golden tests for Apache TVM.

report = goldtest.run(["goldens/"])
assert report.ok

An audit imports this before pytest starts, which warns of that unless told PYTEST_DONT_REWRITE.
"""

from __future__ import annotations

import importlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from goldtest.api import run
    from goldtest.extensions import register_feature, register_step, register_target
    from goldtest.failure import GoldenWarning, UsageError
    from goldtest.result import Report, Result, Status

__version__ = "0.3.0"
__all__ = [
    "GoldenWarning",
    "Report",
    "Result",
    "Status",
    "UsageError",
    "register_feature",
    "register_step",
    "register_target",
    "run",
]

_HOMES = {
    "run": "api",
    "GoldenWarning": "failure",
    "UsageError": "failure",
    "Report": "result",
    "Result": "result",
    "Status": "result",
}


def __getattr__(name: str) -> object:
    # The command starts TVM's import before its own, and pytest loads this in every project.
    if name not in __all__:
        raise AttributeError(f"module 'goldtest' has no attribute '{name}'")
    return getattr(importlib.import_module(f"goldtest.{_HOMES.get(name, 'extensions')}"), name)
