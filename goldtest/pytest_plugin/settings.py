"""What pytest's command line tells goldtest's workers."""

from __future__ import annotations

import pytest

from goldtest.plan import selection
from goldtest.plan.model import Options
from goldtest.process import linux


def options_of(config: pytest.Config) -> Options:
    """The workers' options, from pytest's command line. Raises UsageError."""
    return Options(
        timeout=config.option.goldtest_timeout,
        seed=config.option.goldtest_seed,
        targets=selection.targets_from_environment(),
        require=tuple(config.option.goldtest_require),
        strict=config.option.goldtest_strict,
        prove=config.option.goldtest_prove,
    )


def jobs_of(config: pytest.Config) -> int:
    """The number of workers to start."""
    return int(config.option.goldtest_jobs or linux.usable_cores())
