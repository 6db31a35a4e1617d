"""`goldtest doctor`"""

from __future__ import annotations

import argparse
import platform
import shlex
import subprocess
import sys
from importlib import metadata

from goldtest import __version__
from goldtest.report.terminal import Terminal
from goldtest.workers import launch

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
    pip = f"{shlex.quote(sys.executable)} -m pip install"
    problems = 0
    probes = (
        ("versions", "", "TVM cannot be imported", f"{pip} 'apache-tvm>=0.26,<0.28' '{GOOD_FFI}'"),
        ("targets", "targets", "a target that is installed does not work", ""),
        ("constants", "probe", "this TVM and tvm-ffi do not work together", f"{pip} '{GOOD_FFI}'"),
    )
    for probe, title, fault, fix in probes:
        works, text = _probe(probe)
        terminal.write([("title", title)] if title else [])
        terminal.write(("plain", f"  {line}") for line in text.splitlines())
        if not works:
            problems += 1
            terminal.write([("FAIL", f"problem: {fault}")])
            terminal.write([("command", f"to fix it: {fix}")] if fix else [])
            if probe == "versions":
                break
    terminal.write([] if problems else [("PASS", "no problems found")])
    return int(bool(problems))


def _installed(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return "not installed"


def _probe(name: str) -> tuple[bool, str]:
    """Each probe has a process of its own, since what it looks for is a segfault."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    child = launch.python("goldtest.cli.probes", name, **pipes)
    try:
        out, err = child.communicate(timeout=PROBE_SECONDS)
    except subprocess.TimeoutExpired:
        return False, f"no answer within {PROBE_SECONDS} s"
    finally:
        if child.poll() is None:
            launch.kill_group(child.pid)
            child.wait()
    text = out.decode(errors="replace")
    if child.returncode < 0:
        text += f"the process died of signal {-child.returncode}"
    elif child.returncode:
        text += err.decode(errors="replace").strip().rpartition("\n")[2]
    return child.returncode == 0, text
