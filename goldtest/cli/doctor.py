"""`goldtest doctor`"""

from __future__ import annotations

import argparse
import importlib.util
import os
import platform
import re
import shlex
import sys
from contextlib import closing
from importlib import metadata

from goldtest import __version__, tvm_choice
from goldtest.process.child import Child
from goldtest.process.endings import Died, Doing, Limits
from goldtest.report.terminal import Terminal
from goldtest.tvms import DEFAULT, RELEASES

PROBE_SECONDS = 120
GOOD_FFI = "apache-tvm-ffi>=0.1.14,<0.1.15"
_PACKAGES = ("numpy", "ml_dtypes", "lark", "filecheck", "pytest", "rich")


def main(argv: list[str]) -> int:
    argparse.ArgumentParser(
        prog="goldtest doctor", description="Shows versions and usable targets, and probes TVM."
    ).parse_args(argv)
    terminal = Terminal(sys.stdout)
    rows = [
        ("goldtest", __version__),
        ("python", f"{platform.python_version()} ({sys.executable})"),
    ]
    rows += [(name, _installed(name)) for name in _PACKAGES]
    terminal.write(
        [("title", "versions"), *(("plain", f"  {name:10} {text}") for name, text in rows)]
    )
    problems = 0
    probes = (
        ("versions", "", "TVM cannot be imported", _remedy()),
        ("parser", "parser", "goldtest cannot use this TVM", ""),
        ("targets", "targets", "a target that is installed does not work", ""),
        ("constants", "probe", "this TVM and tvm-ffi do not work together", _remedy()),
    )
    for probe, title, fault, fix in probes:
        works, text = _probe(probe)
        terminal.write([("title", title)] if title else [])
        terminal.write(("plain", f"  {line}") for line in text.splitlines())
        if not works:
            problems += 1
            terminal.write([("FAIL", f"problem: {fault}")])
            terminal.write([("command", f"to fix it: {fix}")] if fix else [])
            if probe in ("versions", "parser"):
                break
    terminal.write([] if problems else [("PASS", "no problems found")])
    return int(bool(problems))


def _remedy() -> str:
    """How to get a TVM and a tvm-ffi that work together. It never replaces a user's own build."""
    pip = f"{shlex.quote(sys.executable)} -m pip install"
    if (name := tvm_choice.chosen()) != DEFAULT:
        return (
            f"reinstall {name} with the tvm-ffi that it asks for; goldtest knows {RELEASES[name]}"
        )
    found = importlib.util.find_spec("tvm")
    if found is None:
        wheels = f"{pip} 'apache-tvm>=0.26,<0.28' '{GOOD_FFI}'"
        return f"put your build's python folder on PYTHONPATH, or, if you have no TVM, {wheels}"
    if _is_release_wheel(found.origin or ""):
        return f"{pip} --no-deps '{GOOD_FFI}'"
    return (
        f"{found.origin} is not from a supported wheel. If it is your own build, rebuild it, and "
        "install the tvm-ffi that it is built with, from its 3rdparty/tvm-ffi"
    )


def _is_release_wheel(file: str) -> bool:
    """Whether this file of TVM's was installed from a package index, as a supported release."""
    try:
        package = metadata.distribution("apache-tvm")
    except metadata.PackageNotFoundError:
        return False
    if package.read_text("direct_url.json") is not None:
        return False
    if not re.fullmatch(r"0\.2[67]\.\d+(rc\d+|\.post\d+)?", package.version):
        return False
    return os.path.realpath(str(package.locate_file("tvm/__init__.py"))) == os.path.realpath(file)


def _installed(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return "not installed"


def _probe(name: str) -> tuple[bool, str]:
    """Each probe has a process of its own, since what it looks for is a segfault."""
    text = ""
    with closing(Child.spawn("goldtest.cli.probes", name)) as child:
        child.watch(Limits(PROBE_SECONDS), Doing("probing"))
        while isinstance(message := child.receive(), str):
            text += message
    if isinstance(message, Died) and message.code == 0:
        return True, text
    if isinstance(message, Died) and message.code > 0:
        return False, text + message.output.strip().rpartition("\n")[2]
    return False, f"{text}the process {message.how}"
