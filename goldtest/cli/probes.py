"""What `goldtest doctor` asks of TVM, in a process that may die of it.

Each probe imports only what it needs, so that a TVM with which the others fail still has a version.
"""

from __future__ import annotations

import io
import sys
from contextlib import redirect_stdout

from goldtest import tvm_choice
from goldtest.process import channel
from goldtest.tvmapi import unusable


class _ToDoctor(io.StringIO):
    """Keeps what a probe prints apart from what TVM logs."""

    def write(self, text: str) -> int:
        channel.tell(text)
        return len(text)


def main() -> None:
    probes = {
        "versions": _versions,
        "parser": _parser,
        "targets": _targets,
        "constants": _constants,
    }
    with redirect_stdout(_ToDoctor()):
        probes[sys.argv[1]]()


def _versions() -> None:
    with unusable.explained():
        from goldtest.tvmapi import install

    try:
        stated = install.stated_version()
    except unusable.UnusableTvm:  # The next probe reports it.
        return
    print(f"{'tvm':10} {install.version('tvm')} ({install.location()})")
    others = [name for name in tvm_choice.installed() if name != tvm_choice.chosen()]
    also = f"; `tvm` in goldtest.toml can choose {' or '.join(others)}" if others else ""
    print(f"{'':10} this is {tvm_choice.chosen()}{also}")
    if stated:
        print(f"{'':10} as stated by {install.VERSION_VARIABLE}")
    elif install.version_is_stale():
        print(f"{'':10} this version may be stale, as the checkout has no _version.py;")
        print(f"{'':10} for conditions such as tvm>=0.28, state it in {install.VERSION_VARIABLE}")
    print(f"{'tvm-ffi':10} {install.version('tvm_ffi')}")
    print(f"{'llvm':10} {install.version('llvm') or 'not in this TVM'}")


def _parser() -> None:
    with unusable.explained():
        from goldtest.tvmapi import warmup
        from goldtest.tvmapi.host import host_script

        warmup.warm_up()
    print("\n".join(host_script().notes()) or "all shortcuts are on")


def _targets() -> None:
    with unusable.explained():
        from goldtest.cli import target_probes

    target_probes.print_states()


def _constants() -> None:
    from goldtest.tvmapi import install

    install.probe_saving()
    print("a module can be saved and printed")
