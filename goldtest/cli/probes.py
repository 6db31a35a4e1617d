"""What `goldtest doctor` asks of TVM, in a process that may die of it."""

from __future__ import annotations

import sys

from goldtest import executors
from goldtest.plan import features
from goldtest.tvmapi import install
from goldtest.tvmapi.runtime import targets


def main() -> None:
    {"versions": _versions, "targets": _targets, "constants": _constants}[sys.argv[1]]()


def _versions() -> None:
    print(f"{'tvm':10} {install.version('tvm')} ({install.location()})")
    print(f"{'tvm-ffi':10} {install.version('tvm_ffi')}")
    print(f"{'llvm':10} {install.version('llvm') or 'not in this TVM'}")


def _targets() -> None:
    for name in (*(kind for kind in features.KINDS if kind in targets.kinds()), *features.TOOLS):
        reason = executors.unavailable(name)
        print(f"{name:10} no: {reason}" if reason else f"{name:10} yes: {executors.describe(name)}")


def _constants() -> None:
    install.probe_constants()
    print("a module with a tensor constant can be saved and printed")
