import re
import shlex
import shutil
import subprocess

import pytest

INPUT = """\
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32")):
    for i in T.unroll(2):
        A[i] = 7
"""


def test_last_failed_follows_tests_as_they_are_fixed(run):
    def source(first, third):
        cases = {"a": first, "b": "CHECK: while", "c": third, "d": "CHECK: for"}
        return INPUT + "".join(f"# CASE: {name}\n# {line}\n" for name, line in cases.items())

    def listed():
        return run.command(".", "--last-failed", "--list").stdout.split()

    run.write({"t.py": source("CHECK: while", "CHEKC: for"), "u.py": ""})
    first = run.again(".", "--last-failed")
    assert len(first.tests) == 5 and "none of these tests failed" in first.stderr
    fixed = source("CHECK: for", "EXEC: llvm\n# REF: A=7\n# CHECK: for")
    run.write({"t.py": fixed, "u.py": "# CHECK: for\n" + INPUT})
    assert listed() == ["t.py::a", "t.py::b", "t.py::c", "t.py::c[llvm]", "u.py::u"]
    assert run.again(".", "--last-failed", "-k", "not ::b").code == 0
    assert listed() == ["t.py::b"]
    assert sorted(path.name for path in run.folder.iterdir()) == ["t.py", "u.py"]


def test_a_cache_that_cannot_be_written_costs_no_run(run):
    outcome = run("", env={"XDG_CACHE_HOME": str(run.folder / "t.py")})
    assert outcome.statuses == {"t.py": "ERROR"} and outcome.stderr == ""


def test_shards_are_a_balanced_partition_whatever_the_order_of_paths(run):
    run.write({f"{n}.py": f"# PARAM: n in range({n})\n# CHECK: for\n{INPUT}" for n in (3, 17)})
    orders = (["3.py", "17.py"], ["17.py", "3.py"], ["."])
    shards = [
        run.command(*paths, "--list", f"--shard={at}/3").stdout.split()
        for at, paths in enumerate(orders, 1)
    ]
    assert [len(shard) for shard in shards] == [7, 7, 6]
    assert len({id for shard in shards for id in shard}) == 20


def test_print_after_all_shows_each_steps_diff_once(run):
    directives = (
        "# RUN: tirx.UnrollLoop | tirx.RemoveNoOp\n# CHECK: A[1]\n# EXEC: llvm\n# REF: A=7\n"
    )
    outcome = run(directives + INPUT, "--print-after-all")
    assert outcome.code == 0 and outcome.stdout.count("after tirx.UnrollLoop:") == 1
    assert re.search(r"- +for i in T.unroll.*\+ +A\[1\] = 7", outcome.stdout, re.S)
    assert re.search(r"after tirx.RemoveNoOp:\s+\(prints the same\)", outcome.stdout)


def test_in_process_lets_pdb_prompt(run):
    step = "# RUN: stop\n# CHECK: for\ndef stop(mod):\n    breakpoint()\n    return mod\n"
    run.write({"t.py": step + INPUT})
    outcome = run.command("t.py", "--in-process", stdin="p type(mod).__name__\nc\n")
    assert outcome.code == 0 and "(Pdb) 'IRModule'" in outcome.stdout


def test_the_command_that_a_crash_prints_stops_gdb_at_the_crash(run):
    step = "# RUN: die\n# CHECK: for\ndef die(mod):\n    import os\n    os.abort()\n"
    outcome = run(step + INPUT, name="a b.py")
    program, *arguments = shlex.split(re.search("debug: (.*)", outcome["a b"].message)[1])
    assert arguments[-2:] == ["a b.py::a b", "--in-process"]
    if not shutil.which(program):
        pytest.skip("gdb is not installed")
    command = [program, "-batch", "-nx", "-readnever", "-iex", "set auto-solib-add off", *arguments]
    done = subprocess.run(command, cwd=run.folder, capture_output=True, text=True, timeout=300)
    if "ptrace" in done.stderr:
        pytest.skip("gdb may not trace processes here")
    assert "received signal SIGABRT" in done.stdout, done.stderr
