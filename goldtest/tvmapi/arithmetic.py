"""The package of integer analyses of the TVM that this process uses."""

from __future__ import annotations

from typing import Any

from goldtest.tvmapi.host import tvm
from goldtest.tvms import ARITHMETIC_NAMES

ARITHMETIC_NAME = next(name for name in ARITHMETIC_NAMES if hasattr(tvm, name))
arithmetic: Any = getattr(tvm, ARITHMETIC_NAME)
