"""via=rpc, against a real tracker and two real servers on the loopback interface."""

import random
import re
import socket
import time
from contextlib import ExitStack

import pytest

KERNEL = """
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "float32"), B: T.Buffer((4,), "float32")):
    for i in range(4):
        B[i] = A[i] + T.float32(1)
"""

DIES = """
@T.prim_func(s_tir=True)
def before(B: T.Buffer((1,), "int32")):
    B[0] = T.call_extern("int32", "raise", 9)
"""

FARM = f"""
{KERNEL}
# CASE: right
# EXEC: board
# REF: B=A + 1

# CASE: wrong
# EXEC: board
# REF: B=A

# CASE: overrun
# EXEC: board, sanitize=False
# REF: B=0
@T.prim_func(s_tir=True)
def before(B: T.Buffer((4,), "float32")):
    for i in range(5):
        B[i] = T.float32(0)

# CASE: raises
# EXEC: board
# INPUT: n=0
# RAISES-EXEC: n is zero
@T.prim_func(s_tir=True)
def before(n: T.int32):
    assert n != 0, "n is zero"

# CASE: model
# EXEC: board, vm=[bytecode, compiled]
# REF: (x, (-x, x + x))
@R.function
def before(x: R.Tensor(("n",), "float32")):
    return (x, (R.negative(x), R.add(x, x)))

# CASE: from_the_environment
# EXEC: llvm, via=rpc
# REF: B=A + 1

# CASE: linked_by_the_named_compiler
# EXEC: crossed
# REF: B=A + 1

# CASE: no_such_device
# EXEC: metal, via=rpc
# REF: B=0
@T.prim_func(s_tir=True)
def before(B: T.Buffer((4,), "float32")):
    for i in T.thread_binding(4, "threadIdx.x"):
        B[i] = T.float32(0)

# CASE: unknown_key
# EXEC: unknown
# REF: B=A + 1

# CASE: dead_tracker
# EXEC: dead
# XFAIL: *
# REF: B=A + 1

# CASE: silent_tracker
# EXEC: silent
# REF: B=A + 1
"""

OWN = f"""
# EXEC: llvm, via=rpc
{KERNEL}
# CASE: dies
# RAISES-EXEC: {{{{.}}}}
{DIES}
# CASE: after_that
# REF: B=A + 1
"""


def table(name, port, key="board", more=""):
    return (
        f'[targets.{name}]\ntarget = "llvm"\ntracker = "127.0.0.1:{port}"\nkey = "{key}"\n{more}\n'
    )


def free(tracker):
    return tracker.summary()["queue_info"].get("board", {}).get("free", 0)


def wait_for_both(tracker):
    deadline = time.monotonic() + 30
    while free(tracker) < 2 and time.monotonic() < deadline:
        time.sleep(0.1)
    return free(tracker)


@pytest.fixture(scope="module")
def farm(need):
    """The tracker's port, and a connection to it."""
    need("rpc")
    need("c")
    from tvm import rpc
    from tvm.rpc.tracker import Tracker

    first = random.SystemRandom().randrange(10000, 19000)
    ports = {"host": "127.0.0.1", "port": first, "port_end": first + 500}
    with ExitStack() as stack:
        tracker = Tracker(**ports, silent=True, reuse_addr=False)
        stack.callback(tracker.terminate)
        address = ("127.0.0.1", tracker.port)
        for _ in range(2):
            server = rpc.Server(
                **ports, key="board", tracker_addr=address, silent=True, reuse_addr=False
            )
            stack.callback(server.terminate)
        client = rpc.connect_tracker(*address)
        assert wait_for_both(client) == 2
        yield tracker.port, client


@pytest.fixture(scope="module")
def out(farm, run_module):
    port, _ = farm
    with socket.socket() as dead, socket.create_server(("127.0.0.1", 0)) as silent:
        dead.bind(("127.0.0.1", 0))
        linker = 'cross_compiler = "g++"\ncross_options = ["-lno_such_library"]'
        config = table("board", port) + table("unknown", port, "phone")
        config += table("dead", dead.getsockname()[1]) + table("silent", silent.getsockname()[1])
        config += table("crossed", port, more=linker)
        env = {"TVM_TRACKER_HOST": "127.0.0.1", "TVM_TRACKER_PORT": str(port)}
        env["RPC_DEVICE_KEY"] = "board"
        return run_module(FARM, "-j1", "-v", files={"goldtest.toml": config}, env=env)


@pytest.mark.parametrize(
    ("case", "status", "phrase"),
    [
        ("right", "PASS", "'board' from the RPC tracker"),
        ("wrong", "FAIL", "4 of 4 elements"),
        ("overrun", "FAIL", "past the end of 'B'"),
        ("raises", "PASS", ""),
        ("model", "PASS", ""),
        ("from_the_environment", "PASS", "'board' from the RPC tracker"),
        ("linked_by_the_named_compiler", "FAIL", "no_such_library"),
        ("no_such_device", "UNSUPPORTED", "has no metal device"),
        ("unknown_key", "ERROR", "no device with the key 'phone'; its keys are: board"),
        ("dead_tracker", "ERROR", "does not answer"),
        ("silent_tracker", "ERROR", "does not answer"),
    ],
)
def test_farm(out, case, status, phrase):
    rows = [test for test in out.tests if test["case"] == case]
    assert rows
    for row in rows:
        assert row["status"] == status and phrase in row["message"], row["message"]


def test_every_device_is_released(out, farm):
    assert len(out.tests) > 2 and wait_for_both(farm[1]) == 2


def test_own_server_and_its_death(run, need):
    need("rpc")
    need("c")
    out = run(OWN, "-j1")
    assert list(out.statuses.values()) == ["FAIL", "PASS"], out.text
    assert "the RPC server died" in out["dies[llvm-rpc]"].message


def test_a_device_behind_a_proxy(farm, run):
    from tvm import rpc
    from tvm.rpc.proxy import Proxy

    port, tracker = farm
    with ExitStack() as stack:
        proxy = Proxy("127.0.0.1", port + 1, port + 500, tracker_addr=("127.0.0.1", port))
        stack.callback(proxy.terminate)
        server = rpc.Server("127.0.0.1", proxy.port, is_proxy=True, key="hidden", silent=True)
        stack.callback(server.terminate)
        deadline = time.monotonic() + 30
        while "hidden" not in tracker.summary()["queue_info"] and time.monotonic() < deadline:
            time.sleep(0.1)
        config = {"goldtest.toml": table("board", port, "hidden")}
        out = run(f"# EXEC: board\n# REF: B=A + 1\n{KERNEL}", files=config)
    assert list(out.statuses.values()) == ["PASS"], out.text


def test_the_ndk_is_given_the_maths_library(farm, run):
    """The linker here only says what it was asked."""
    linker = run.folder / "linker"
    linker.write_text('#!/bin/sh\necho "asked for $*"; exit 1')
    linker.chmod(0o755)
    source = f'# EXEC: llvm(mtriple="aarch64-linux-android"), via=rpc\n# REF: B=A + 1\n{KERNEL}'
    env = {"TVM_TRACKER_HOST": "127.0.0.1", "TVM_TRACKER_PORT": str(farm[0])}
    out = run(source, env={**env, "RPC_DEVICE_KEY": "board", "TVM_NDK_CC": str(linker)})
    assert re.search("asked for .* -lm", out.text), out.text
