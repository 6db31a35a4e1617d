"""The TVM that this process uses. Importing this imports it."""

from __future__ import annotations

import functools
import importlib
from types import ModuleType
from typing import Any, cast

from goldtest import tvm_choice
from goldtest.tvmapi.adapter import Adapter, Build, Nodes, Script

_FOLDERS = {"apache-tvm": "apache", "tilelang": "tilelang", "apache-tvm-tirx": "tvm_tirx"}
_FOLDER = _FOLDERS[tvm_choice.chosen()]


@functools.cache
def _part(name: str) -> ModuleType:
    return importlib.import_module(f"goldtest.tvmapi.hosts.{_FOLDER}.{name}")


host: Adapter = _part("adapter").ADAPTER
tvm: Any = host.tvm
tirx: Any = tvm.tirx
relax: Any = host.relax
s_tir: Any = host.s_tir


def host_script() -> Script:
    return cast(Script, _part("script"))


def host_nodes() -> Nodes:
    return cast(Nodes, _part("nodes"))


def host_build() -> Build:
    return cast(Build, _part("build"))
