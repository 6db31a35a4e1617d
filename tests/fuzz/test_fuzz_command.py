"""`goldtest fuzz` on small suites, with faults planted in a pass of the user's."""

import re

SUITE = """\
# VERIFY: well_formed
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32"), B: T.Buffer((4,), "int32")):
    for i in range(4):
        B[i] = A[i] - 3
"""

PASSES = """\
import ctypes
from tvm import tirx
from goldtest.tvmapi.ir import nodes

def swap(mod):
    def swapped(node):
        return tirx.Sub(node.b, node.a)

    result = mod.clone()
    body = mod["main"].body

    def in_value(store):
        value = nodes.replace(store.value, tirx.Sub, swapped)
        return tirx.BufferStore(store.buffer, value, store.indices)

    result["main"] = mod["main"].with_body(nodes.replace(body, tirx.BufferStore, in_value))
    return result

def identity(mod):
    return mod

def decline(mod):
    raise NotImplementedError("not for this module")

def fragile(mod):
    text = mod.script()
    if "T.unroll" in text:
        ctypes.string_at(0)
    if "T.init" in text:
        raise RuntimeError("a reduction")
    return mod
"""


def fuzz(run, *flags, output="found"):
    return run.command("fuzz", "suite", "-o", output, "-j1", *flags)


def write_suite(run):
    run.write({"suite/t.py": SUITE, "suite/_passes.py": PASSES})


def test_a_wrong_pass_gives_one_small_file_that_fails_and_is_then_known(run):
    write_suite(run)
    outcome = fuzz(run, "-p", "_passes.swap", "--trials", "60", "--reduce-seconds", "60")
    assert outcome.code == 1, outcome.text
    (path,) = (run.folder / "found").glob("*.py")
    text = path.read_text()
    assert text.startswith("# _passes.swap changes the result.")
    assert len(text.partition("def before")[2].splitlines()) <= 3, text
    (test,) = run.again("found").tests
    assert (test["status"], test["step"]) == ("FAIL", "_passes.swap")

    path.write_text("# mine\n")
    outcome = fuzz(run, "-p", "_passes.swap", "--trials", "60")
    assert (outcome.code, path.read_text()) == (1, "# mine\n")
    assert "0 written, 1 there already" in outcome.stdout

    run.write({"suite/bug.py": '# XFAIL: *, reason="planted"\n' + text})
    outcome = fuzz(run, "-p", "_passes.swap", "--trials", "60", output="again")
    assert outcome.code == 0, outcome.text
    assert re.search(r"KNOWN +_passes.swap changes the result .*suite/bug.py", outcome.stdout)
    assert not list((run.folder / "again").iterdir())


def test_a_crash_costs_one_trial_and_a_seed_repeats_on_any_number_of_workers(run):
    write_suite(run)
    flags = ("-p", "_passes.fragile", "--trials", "120", "--no-reduce", "--seed", "5")
    outcome = fuzz(run, *flags)
    assert outcome.code == 1, outcome.text
    assert re.search(r"FOUND +_passes.fragile crashes \(\d+ of", outcome.stdout), outcome.text
    assert re.search(r"FOUND +_passes.fragile raises an internal error", outcome.stdout)
    again = fuzz(run, *flags, "-j2", output="again")

    def without_costs(text):
        return re.sub(r" in \d+ CPU s \(.*?\)|found/|again/", "", text)

    assert without_costs(again.stdout) == without_costs(outcome.stdout)
    for path in (run.folder / "found").iterdir():
        assert (run.folder / "again" / path.name).read_text() == path.read_text()


def test_a_right_pass_is_not_blamed(run):
    write_suite(run)
    outcome = fuzz(run, "-p", "_passes.identity", "--trials", "60")
    assert outcome.code == 0, outcome.text
    assert "0 written, 0 there already, 0 known" in outcome.stdout
    assert "goldtest failed" not in outcome.stdout


def test_a_search_that_judges_nothing_does_not_pass(run):
    write_suite(run)
    outcome = fuzz(run, "-p", "_passes.decline", "--trials", "6")
    assert outcome.code == 2
    assert "no trial could be judged" in outcome.stderr


def test_an_unknown_pass_is_wrong_usage(run):
    write_suite(run)
    outcome = fuzz(run, "-p", "tirx.UnrolLoop")
    assert outcome.code == 2
    assert "did you mean 'tirx.UnrollLoop'" in outcome.stderr
