"""`goldtest audit` on programs with right and wrong passes."""

import json
import os
import signal
import subprocess
import sys

import pytest

KERNEL = """\
import tvm
from tvm import s_tir, tirx
from tvm.script import tirx as T

@T.prim_func(s_tir=True)
def main(A: T.Buffer((6, 4), "int32"), B: T.Buffer((6, 4), "int32")):
    for i, j in T.grid(6, 4):
        with T.sblock("b"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = T.max(A[vi, vj], 0)

mod = tvm.IRModule({"main": main})
"""

FLOORS = """\
from tvm import tirx
from goldtest.tvmapi.ir import nodes

def with_floor(function, floor):
    def change(node):
        return tirx.Max(node.a, tirx.const(floor, "int32"))

    return function.with_body(nodes.replace(function.body, tirx.Max, change))

@tirx.transform.prim_func_pass(opt_level=0)
class Imported:
    def __init__(self, floor):
        self.floor = floor

    def transform_function(self, function, mod, ctx):
        return with_floor(function, self.floor)
"""

USES = """
import sys
import threading
import floors

@tvm.transform.module_pass(opt_level=0)
def in_script(mod, ctx):
    mod["main"] = floors.with_floor(mod["main"], 1)
    return mod

def enclosed(floor):
    def nested(function, mod, ctx):
        return floors.with_floor(function, floor)

    return tirx.transform.prim_func_pass(nested, opt_level=0)

def wrong(name):
    change = lambda function, mod, ctx: floors.with_floor(function, 4)
    return tirx.transform.prim_func_pass(change, opt_level=0, name=name)

@tvm.transform.module_pass(opt_level=0)
def pipeline(mod, ctx):
    return tvm.transform.Sequential([s_tir.transform.ConvertBlocksToOpaque(), enclosed(2)])(mod)

@tvm.transform.module_pass(opt_level=0)
def beside_an_idle_pass(mod, ctx):
    floored = {name: floors.with_floor(function, 5) for name, function in mod.functions_items()}
    return tvm.relax.transform.DecomposeOpsForInference()(tvm.IRModule(floored))

@T.prim_func(s_tir=True)
def undefined(A: T.Buffer((4,), "int32")):
    for i in range(4):
        A[i] = T.max(A[i + 1], 0)

@tvm.instrument.pass_instrument
class Listener:
    def enter_pass_ctx(self):
        print("enter")

    def run_before_pass(self, mod, info):
        print(info.name)

sch = s_tir.Schedule(mod)
sch.split(sch.get_loops("b")[0], [None, 4])
in_script(mod.clone())
with tvm.transform.PassContext(instruments=[Listener()]) as context:
    pipeline(mod)
    print(len(context.instruments))
thread = threading.Thread(target=floors.Imported(3), args=[mod])
thread.start()
thread.join()
wrong("anonymous")(mod)
beside_an_idle_pass(mod)
wrong("on_purpose")(mod)
wrong("of_undefined")(tvm.IRModule({"undefined": undefined}))
for _ in range(3):
    tvm.compile(sch.mod, "llvm")
print(sys.argv, sys.path[0], __name__, sys.stdin.read())
"""

SECOND = "tirx.transform.prim_func_pass(lambda f, *_: floors.with_floor(f, 4), opt_level=0)(mod)"
WRONG = {"in_script", "nested", "Imported", "anonymous", "beside_an_idle_pass"}


def audit(run, *arguments, stdin=""):
    flags = "-o", "found", "-j1", "--json", "a.json"
    outcome = run.command("audit", *flags, *arguments, stdin=stdin)
    report = run.folder / "a.json"
    return outcome, json.loads(report.read_text())["calls"] if report.exists() else []


@pytest.fixture(scope="module")
def audited(run_module):
    run_module.write({"program.py": KERNEL + USES, "floors.py": FLOORS})
    flags = "--no-reduce", "--skip", "on_purpose"
    return audit(run_module, *flags, "program.py", "-o", "--json", stdin="typed")


def test_only_the_wrong_passes_are_accused(audited):
    outcome, calls = audited
    assert outcome.code == 1, outcome.text
    verdicts = {call["name"]: call["verdict"] for call in calls}
    assert {name for name, verdict in verdicts.items() if verdict == "wrong"} == WRONG
    assert verdicts["sch.split"] == verdicts["tirx.FlattenBuffer"] == "proved"
    assert verdicts["tirx.LowerTVMBuiltin"] == "proved"
    assert verdicts["on_purpose"] == verdicts["of_undefined"] == "not judged"
    assert verdicts.keys().isdisjoint({"pipeline", "sequential"})
    assert "1 not judged: the input is undefined" in outcome.stderr


def test_equal_calls_are_counted_each_and_judged_once(audited):
    outcome, calls = audited
    assert [call["name"] for call in calls].count("tirx.FlattenBuffer") == 3
    distinct = int(outcome.stderr.rpartition("(")[2].split()[0])
    assert distinct < len(calls) / 2


def test_the_program_sees_and_prints_what_it_would_alone(audited, run_module):
    command = [sys.executable, "program.py", "-o", "--json"]
    options = {"cwd": run_module.folder, "env": run_module.environment(None), "text": True}
    assert audited[0].stdout == subprocess.check_output(command, input="typed", **options)


def test_each_finding_fails_and_passes_once_its_pass_is_fixed(audited, run_module):
    files = {call["name"]: call["file"] for call in audited[1] if call["file"]}
    assert files.keys() == WRONG
    assert "# RUN: Imported(3)" in (run_module.folder / files["Imported"]).read_text()
    assert "could not be repeated" in (run_module.folder / files["anonymous"]).read_text()
    assert f"{len(WRONG)} FAIL" in run_module.command("found", "-j1").stdout
    run_module.write({"floors.py": FLOORS.replace("const(floor,", "const(0 * floor,")})
    fixed = run_module.command("found", "-j1").stdout
    assert "1 FAIL" in fixed and f"{len(WRONG) - 1} PASS" in fixed


def test_a_failed_program_keeps_its_own_traceback_and_its_calls(run):
    run.write({"p.py": f"{KERNEL}s_tir.transform.ConvertBlocksToOpaque()(mod)\nraise OSError(7)\n"})
    outcome, calls = audit(run, "p.py")
    assert outcome.code == 2
    assert [call["verdict"] for call in calls] == ["proved"]
    assert outcome.stderr.count('  File "') == 1
    assert "OSError: 7" in outcome.stderr and "the program exited with code 1" in outcome.stderr


def test_pytest_runs_with_no_warning(run):
    test = "def test_it():\n    s_tir.transform.ConvertBlocksToOpaque()(mod)\n"
    run.write({"test_p.py": KERNEL + test})
    outcome, calls = audit(run, "-m", "pytest", "-q", "test_p.py")
    assert outcome.code == 0, outcome.text
    assert "1 passed in" in outcome.stdout
    assert calls[0]["place"].endswith("test_p.py:14")


def test_nothing_to_judge_and_no_program_are_errors(run):
    run.write({"p.py": "print(1)\n"})
    for program, words in {"pytest": "-m pytest", "p.py": "nothing was judged"}.items():
        outcome, _ = audit(run, program)
        assert outcome.code == 2
        assert words in outcome.stderr


def test_an_interrupt_loses_no_finding(run):
    # The program waits until its call is judged, which shows in the audit's temporary folder.
    wait = """
import glob, time, floors
floors.Imported(3)(mod)
while not glob.glob("scratch/goldtest-audit-*/judgements.log"):
    time.sleep(0.1)
print("ready", flush=True)
time.sleep(600)
"""
    run.write({"p.py": KERNEL + wait, "floors.py": FLOORS, "scratch/keep": ""})
    command = [sys.executable, "-m", "goldtest", "audit", "-o", "found", "--json", "a.json", "p.py"]
    options = {"cwd": run.folder, "env": run.environment({"TMPDIR": str(run.folder / "scratch")})}
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as child:
        assert child.stdout.readline() == b"ready\n"
        child.send_signal(signal.SIGINT)
        assert child.wait(120) == 130
    report = json.loads((run.folder / "a.json").read_text())
    assert report["interrupted"]
    assert (run.folder / report["calls"][0]["file"]).exists()
    assert [path.name for path in (run.folder / "scratch").iterdir()] == ["keep"]


def test_an_interrupt_while_findings_are_written_loses_none(run):
    run.write(
        {"p.py": f"{KERNEL}import floors\nfloors.Imported(3)(mod)\n{SECOND}", "floors.py": FLOORS}
    )
    command = [sys.executable, "-m", "goldtest", "audit", "-o", "found", "--json", "a.json", "p.py"]
    options = {"cwd": run.folder, "env": run.environment(None), "stderr": subprocess.PIPE}
    with subprocess.Popen(command, start_new_session=True, **options) as child:
        assert child.stderr.readline().startswith(b"FOUND")
        os.killpg(child.pid, signal.SIGINT)
        assert b"judged 2 of 2" in child.stderr.read()
        assert child.wait(120) == 130
    calls = json.loads((run.folder / "a.json").read_text())["calls"]
    assert [(run.folder / call["file"]).exists() for call in calls] == [True, True]
