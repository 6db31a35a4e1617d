"""Copies of modules that share no node with the original."""

from __future__ import annotations

from typing import Any

import tvm


def deep_copy(mod: Any) -> Any:
    return tvm.ir.load_json(tvm.ir.save_json(mod))
