"""A fault costs its own test, and nothing is left behind."""

import os
import random
import signal
import subprocess
import sys
import time

import psutil
import pytest

HEADER = """
# CHECK: A[0]
import ctypes, os, signal, subprocess, sys, time

@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    A[0] = 1
"""


def case(name, *body, directives=""):
    code = "".join(f"    {line}\n" for line in body)
    return f"\n# CASE: {name}\n{directives}# RUN: step\ndef step(mod):\n{code}    return mod\n"


FAULTS = HEADER + "".join(
    [
        case("segfault", "ctypes.CDLL(None).printf(b'from C')", "ctypes.string_at(0)"),
        case("abort", "print('last words')", "os.abort()"),
        case("exits_with_0", "os._exit(0)"),
        case("hang", "time.sleep(600)", directives="# TIMEOUT: 1\n"),
        case("memory", "keep = [b'x' * 2**24 for _ in range(200)]", "time.sleep(60)"),
        case("flood", "for _ in range(3000): os.write(1, b'spam\\n' * 20000)", "os.abort()"),
        case("orphan_holds_the_pipes", "os.fork() or time.sleep(600)", "os.abort()"),
        case("forks_and_returns", "os.fork()"),
        case("closes_its_output", "os.close(1)", "sys.stderr.close()"),
        case("known_crash", "os.abort()", directives='# XFAIL: *, match="SIGABRT"\n'),
        case("other_crash", "os.abort()", directives='# XFAIL: *, match="SIGSEGV"\n'),
        case("quiet_failure", "pass", directives="# CHECK: nothing\n"),
        case(
            "registers", "tvm.register_global_func('probe', lambda: 1)", "os.environ['SEEN'] = '1'"
        ),
        case("registers_again", "tvm.register_global_func('probe', lambda: 1)"),
        '\n# CASE: backtracks\n# TIMEOUT: 1\n# CHECK: "[[X:a*]][[Y:a*]][[Z:a*]][[W:a*]][[X]][[Y]][[Z]][[W]]"\n',
        "@T.prim_func(s_tir=True)\ndef before(A: T.Buffer((4,), 'int32')):\n",
        f"    A[0] = T.call_extern('int32', '{'a' * 2001}')\n",
    ]
)
CLEAN = HEADER + case(
    "sees_nothing",
    "assert not tvm.get_global_func('probe', allow_missing=True) and 'SEEN' not in os.environ",
)
REAL_FAULT = """
# VERIFY: well_formed
# RUN: relax.Normalize | relax.FoldConstant
@R.function
def before():
    with R.dataflow():
        q = R.floor_divide(R.const([1, 2], "int32"), R.const([0, 0], "int32"))
        R.output(q)
    return q

# CASE: divides_by_zero
# CASE: goes_on
# RUN: relax.Normalize
"""


@pytest.fixture(scope="module")
def outcome(run_module):
    files = {"u.py": CLEAN, "v.py": REAL_FAULT, "goldtest.toml": "memory_mb = 1200"}
    return run_module(FAULTS, "u.py", "v.py", "-j1", files=files)


@pytest.mark.parametrize(
    ("name", "status", "texts"),
    [
        ("segfault", "CRASH", ["SIGSEGV", "while running step", "from C", "--in-process"]),
        ("abort", "CRASH", ["SIGABRT", "last words"]),
        ("exits_with_0", "CRASH", ["exited with code 0"]),
        ("hang", "TIMEOUT", ["after 1 s while running step"]),
        ("memory", "CRASH", ["memory limit of 1200 MB"]),
        ("orphan_holds_the_pipes", "CRASH", ["SIGABRT"]),
        ("forks_and_returns", "PASS", []),
        ("closes_its_output", "PASS", []),
        ("known_crash", "XFAIL", []),
        ("other_crash", "CRASH", ["in another way"]),
        ("registers", "PASS", []),
        ("registers_again", "PASS", []),
        ("backtracks", "TIMEOUT", ["matching the CHECK lines"]),
        ("sees_nothing", "PASS", []),
        ("goes_on", "PASS", []),
    ],
)
def test_verdict(outcome, name, status, texts):
    assert outcome[name].status == status, outcome[name].message
    assert all(text in outcome[name].message for text in texts), outcome[name].message


def test_a_crash_shows_no_frames_of_the_interpreter(outcome):
    assert "Segfault encountered" in outcome["segfault"].message
    assert "Python/ceval.c" not in outcome["segfault"].message


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="only x86 traps a division by zero")
def test_a_crash_in_tvm_names_its_step(outcome):
    test = outcome["divides_by_zero"]
    assert (test.status, test.step) == ("CRASH", "relax.FoldConstant")
    assert "SIGFPE" in test.message


def test_output_is_bounded_and_stays_with_its_test(outcome):
    assert "spam" in outcome["flood"].message
    assert len(outcome["flood"].message) < 50_000
    assert "printed" not in outcome["quiet_failure"].message


def test_spawned_workers_give_the_same_verdicts(outcome, run_module):
    names = ["abort", "registers", "registers_again"]
    ids = [f"t.py::{name}" for name in names]
    out = run_module.again(*ids, env={"GOLDTEST_START_METHOD": "spawn"})
    assert out.statuses == {name: outcome[name].status for name in names}
    assert "last words" in out["abort"].message


def test_exitfirst_stops_at_the_first_bad_test(outcome, run_module):
    out = run_module.again("t.py", "-x", "-j1")
    assert (out.code, list(out.statuses)) == (1, ["segfault"])
    assert "14 not run" in out.text


def start(run, *arguments):
    (run.folder / "tmp").mkdir()
    return psutil.Popen(
        [sys.executable, "-m", "goldtest", *arguments],
        cwd=run.folder,
        env=run.environment({"TMPDIR": str(run.folder / "tmp")}),
        stdout=subprocess.PIPE,
        text=True,
    )


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_and_no_file(run, sent):
    busy = case(
        "busy",
        "import tempfile; tempfile.mkdtemp()",
        "child = subprocess.Popen(['sleep', '600'])",
        "open('started', 'w').close()",
        "child.wait()",
    )
    run.write({"t.py": HEADER + case("quick", "pass") + busy})
    command = start(run, "t.py", "-j1")
    assert command.stdout.readline() == "PASS t.py::quick\n"
    wait_until((run.folder / "started").exists)
    family = command.children(recursive=True)
    assert len(family) == 4
    command.send_signal(sent)
    text = command.communicate(timeout=60)[0]
    if sent == signal.SIGKILL:
        wait_until(lambda: all(map(is_gone, family)))
    else:
        assert command.returncode == 130
        assert "interrupted; 2 tests" in text
        assert "1 PASS, 1 not run" in text
    assert all(map(is_gone, family))
    assert list((run.folder / "tmp").iterdir()) == []


def test_each_test_is_reported_once_however_workers_are_killed(run):
    rows = "# PARAM: n in range(200)\n# RUN: tirx.RemoveNoOp\n" + HEADER.replace("= 1", "= n")
    run.write({f"t{i}.py": rows for i in range(5)})
    command = start(run, ".", "-j2", "-v")
    chance = random.Random(7)
    lines, seen, zygote_killed = [], set(), False
    for line in command.stdout:
        if line.split(" ")[0] in ("PASS", "CRASH", "FAIL", "ERROR", "TIMEOUT"):
            lines.append(line.split())
            if chance.random() < 0.03 and len(lines) < 900:
                try:
                    family = command.children(recursive=True)
                    seen.update(family)
                    workers = [p for p in family if p.ppid() != command.pid]
                    if len(lines) > 300 and not zygote_killed:
                        zygote_killed, workers = True, command.children()
                    for victim in chance.sample(workers, min(1, len(workers))):
                        victim.kill()
                except psutil.NoSuchProcess:
                    pass
    assert command.wait() == 1
    assert len(lines) == len({name for _, name in lines}) == 1000
    assert {status for status, _ in lines} == {"PASS", "CRASH"}
    assert all(map(is_gone, seen))
    assert list((run.folder / "tmp").iterdir()) == []
