"""Gives `-n N` to goldtest's own workers where a session has only golden files.

Each of xdist's workers would collect every test and import TVM for itself.
"""

from __future__ import annotations

import os
from pathlib import Path

import pytest

from goldtest.pytest_plugin.roots import Roots


def take_over_from_xdist(config: pytest.Config) -> None:
    """Turns `-n N` into `--goldtest-jobs N`, unless more is asked of xdist than that."""
    option = config.option
    count = getattr(option, "numprocesses", None)
    if not count or option.dist != "no" or option.distload or option.tx or option.maxprocesses:
        return
    if all(_has_only_golden_files(config, str(argument)) for argument in config.args):
        option.numprocesses = 0
        if isinstance(count, int) and not option.goldtest_jobs:
            option.goldtest_jobs = count


def _has_only_golden_files(config: pytest.Config, argument: str) -> bool:
    path = Path(os.path.abspath(config.invocation_params.dir / argument.partition("::")[0]))
    if Roots(config).of(path if path.is_dir() else path.parent) is None:
        return False
    from goldtest.plan import discovery
    from goldtest.suite import Suites

    patterns = config.getini("python_files")
    named_as_tests = {file for pattern in patterns for file in path.rglob(pattern)}
    return named_as_tests <= {found.path for found in discovery.discover(path, Suites())}
