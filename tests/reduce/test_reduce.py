"""Whole reductions on real TVM. Most share one import of it, and call what the command calls."""

import os
import re
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import closing

import pytest

from goldtest.failure import Kind
from goldtest.reduce import bug_report, first_reproducer, golden_file
from goldtest.reduce.reduction import NotReducible, Shrinker, shrink
from goldtest.reduce.reproducer import Reproducer
from goldtest.reduce.runs import TrialRunner
from goldtest.workers import launch

PASSES = """\
import tvm_ffi
from tvm import tirx

FLOOR = 1

def unused_helper():
    return 0

def rewrite(mod, kind, change):
    wrong = mod.clone()
    for name, function in mod.functions_items():
        if isinstance(function, tirx.PrimFunc):
            wrong[name] = function.with_body(tvm_ffi.structural_map(function.body, (kind, change)))
    return wrong

def leaky(mod):
    return rewrite(mod, tirx.Max, lambda node: tirx.Max(node.a, tirx.const(FLOOR, node.a.ty.dtype)))

def overrun(mod):
    def longer(loop):
        return tirx.For(loop.loop_var, loop.min, loop.extent + 1, loop.kind, loop.body)
    return rewrite(mod, tirx.For, longer)
"""

SUITE = """\
import os
import time
import _passes

def has_max(mod):
    return "T.max(" in mod.script()

def raises(mod):
    if "T.min(" not in mod.script():
        raise ValueError("another error")
    if has_max(mod):
        raise ValueError("no maximum, please")
    return mod

def crashes(mod):
    return os.abort() if has_max(mod) else mod

def hangs(mod):
    return time.sleep(60) if has_max(mod) else mod

def every_other_time(mod):
    with open(os.environ["COUNTER"], "a") as file:
        if file.write("x") and file.tell() % 2:
            raise ValueError("now")
    return mod

@T.prim_func(s_tir=True)
def before(A: T.Buffer((3,), "int32"), B: T.Buffer((3,), "int32"), C: T.Buffer((3,), "int32")):
    for i in range(3):
        C[i] = T.min(A[i], 2)
        B[i] = T.max(A[i], 0)

# CASE: finding
# RUN: tirx.RemoveNoOp | _passes.overrun
# EXEC: interp
# REF: B=np.maximum(A, 0), C=np.minimum(A, 2)

# CASE: proof
# RUN: _passes.leaky | tirx.RemoveNoOp
# PROVE:

# CASE: exception
# RUN: raises
# CHECK: A

# CASE: crash
# XFAIL: *, reason="it is known"
# RUN: crashes
# EXPECT: unchanged

# CASE: hang
# TIMEOUT: 1
# RUN: hangs
# VERIFY: well_formed
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1,), "int32"), n: T.int32):
    A[0] = T.max(n, 0)

# CASE: ill_formed
# RUN: s_tir.InferFragment
# VERIFY: well_formed
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1,), "int32")):
    A[0] = 1
    Sum = T.alloc_buffer((256,), "float32", scope="wmma.accumulator")
    T.tvm_fill_fragment(Sum.data, 16, 16, 16, 0, T.float32(0))

# CASE: passes
# RUN: tirx.RemoveNoOp
# VERIFY: well_formed

# CASE: golden
# RUN: _passes.leaky
# EXPECT: unchanged

# CASE: wrong_reference
# EXEC: interp
# REF: B=A, C=A

# CASE: flaky
# RUN: every_other_time
# VERIFY: well_formed

# CASE: mistake
# RUN: tirx.NoSuchPass
# VERIFY: well_formed
"""

MODEL = """\
# PARAM: n in [96]
# RUN: relax.LegalizeOps | leaky | relax.DeadCodeElimination
# EXEC: interp
from _passes import leaky, unused_helper

@R.function
def before(x: R.Tensor((n,), "int32")):
    shifted = R.add(x, R.const(np.arange(n) - 48, "int32"))
    return R.negative(R.nn.relu(shifted))
"""

STRIDED = """\
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    for i in range(0, 4, 2):
        with T.sblock("mark"):
            v = T.axis.spatial(4, i)
            A[v] = 1
"""
PLAN = """\
def plan(sch):
    for loop in sch.get_loops("mark"):
        sch.annotate(loop, "note", 1)
        sch.unannotate(loop, "note")
        outer, inner = sch.split(loop, [None, 2])
        sch.parallel(outer)
"""


@pytest.fixture(scope="module")
def folder(run_module):
    run_module.write({"t.py": SUITE, "_passes.py": PASSES})
    return run_module.folder


@pytest.fixture(scope="module")
def runner(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COUNTER", str(folder / "counter"))
        with closing(launch.launcher()) as launcher, closing(TrialRunner(launcher, 1)) as made:
            yield made


def reduce(runner, test_id):
    bad = first_reproducer.first_bad_test(str(test_id), runner, print)
    return Shrinker(runner, first_reproducer.first_reproducer(bad, runner, "small", print)).run()


@pytest.mark.parametrize(
    ("case", "kind", "step", "lines", "kept", "dropped"),
    [
        ("finding", Kind.MEMORY, "overrun", 4, "def rewrite", ["REF", "leaky", "RemoveNoOp"]),
        ("proof", Kind.REFUTED, "leaky", 3, "FLOOR = 1", ["T.min", "overrun", "_passes"]),
        ("exception", Kind.STEP_RAISED, "raises", 4, "T.min(A", ["CHECK", "import"]),
        ("crash", Kind.CRASH, "crashes", 3, "import os", ["XFAIL", "EXPECT", "T.min"]),
        ("hang", Kind.TIMEOUT, "hangs", 3, "TIMEOUT: 1", ["import os"]),
        ("ill_formed", Kind.ILL_FORMED, "s_tir.InferFragment", 4, "Sum", ["A[0]", "has_max"]),
    ],
)
def test_each_kind_of_failure(runner, folder, case, kind, step, lines, kept, dropped):
    reduced = reduce(runner, folder / f"t.py::{case}")
    text = golden_file.text_of(reduced.reproducer)
    assert reduced.result.failures[0].kind is kind
    assert reduced.reproducer.steps == (step,)
    assert reduced.reproducer.lines_of_ir <= lines, text
    assert kept in text and not [word for word in dropped if word in text], text
    assert "another error" not in reduced.result.failures[0].message


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ("passes", "it passes"),
        ("golden", "written for this very module"),
        ("wrong_reference", "only against its written reference"),
        ("flaky", "only sometimes"),
        ("mistake", "the test itself is wrong: unknown pass"),
    ],
)
def test_refusals(runner, folder, case, reason):
    with pytest.raises(NotReducible, match=reason):
        reduce(runner, folder / f"t.py::{case}")


def test_a_schedule_ends_in_its_guilty_primitive_and_the_script_fails_too(runner, tmp_path):
    reduced = shrink(Reproducer(STRIDED, ("schedule(plan)",), ("EXEC: interp",), (PLAN,)), runner)
    (schedule,) = reduced.reproducer.code
    assert "sch.split(" in schedule.splitlines()[-1] and "annotate" not in schedule
    outcome = bug_report.write(tmp_path / "bug.py", reduced, runner)
    assert "fails with AssertionError: Arrays are not equal" in outcome
    assert "goldtest" not in (tmp_path / "bug.py").read_text()


def test_an_input_that_turns_faulty_is_no_candidate(runner):
    """The step raises whatever the sizes are, so only the interpreter keeps them consistent."""
    module = STRIDED.replace("range(0, 4, 2)", "range(4)").replace("A[v] = 1", "A[v] = A[3]")
    code = ('def picky(mod):\n    assert "A[3]" not in mod.script()\n    return mod\n',)
    reduced = shrink(Reproducer(module, ("picky",), ("VERIFY: well_formed",), code), runner)
    assert 'T.Buffer((4,), "int32")' in reduced.reproducer.module


VIEW = """\
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8,), "int32")):
    V = T.decl_buffer((8,), "int32", data=A.data)
    V[5] = 1
"""
AXIS = """\
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8,), "int32")):
    for i in range(2):
        with T.sblock("b"):
            v = T.axis.spatial(7, i + 5)
            A[v] = 1
"""


@pytest.mark.parametrize(
    ("module", "needed", "size", "least"),
    [
        (VIEW, "V[5]", r"decl_buffer\(\((\d+)", 6),
        (AXIS, "i + 5)", r"spatial\((\d+)", 6),
        (VIEW.replace("decl_buffer((8", "decl_buffer((4"), "V[5]", r"decl_buffer\(\((\d+)", 1),
    ],
    ids=["view", "axis", "overstepped_already"],
)
def test_a_declaration_keeps_covering_its_uses(runner, module, needed, size, least):
    code = (f"def picky(mod):\n    assert {needed!r} not in mod.script()\n    return mod\n",)
    reduced = shrink(Reproducer(module, ("picky",), ("VERIFY: well_formed",), code), runner)
    assert int(re.search(size, reduced.reproducer.module)[1]) == least


def test_strings_stay_and_the_top_names_no_encoding(run):
    test = """\
        # A comment.
        #
        # PARAM: encoding in ["nonsense"]
        # RUN: step(decoding=True, text="see _help.txt")
        # VERIFY: well_formed
        import _help

        def step(decoding, text):
            def apply(mod):
                raise ValueError(f"{text}, and _help.more; {_help.NAME} {encoding}")
            return apply

        """
    run.write({"t.py": textwrap.dedent(test) + VIEW, "_help.py": 'NAME = "my _help.NAME"\n'})
    out = run.command("reduce", "t.py", "-o", "out/small.py", "--script", "-j1")
    message = "see _help.txt, and _help.more; my _help.NAME nonsense"
    assert out.code == 0 and f"ValueError: {message}" in out.stdout, out.text
    assert f"which fails with ValueError: {message}" in out.stdout


def test_the_command_writes_a_file_that_stands_alone(run):
    run.write({"suite/model.py": MODEL, "suite/_passes.py": PASSES})
    out = run.command("reduce", "suite/model.py", "-o", "out/small.py", "-j2")
    assert out.code == 0, out.text
    assert "leaky is the first step" in out.stdout and "rerun:  goldtest out/small.py" in out.stdout
    assert os.listdir(run.folder / "out") == ["small.py"]
    text = (run.folder / "out/small.py").read_text()
    assert "# RUN: leaky\n" in text and "T.max(" in text
    assert not [
        word for word in ("R.", "unused_helper", "_passes", "96") if word in text.split("\n#\n")[1]
    ]

    again = run.again("out/small.py")
    assert (again["small[interp]"].status, again["small[interp]"].step) == ("FAIL", "leaky")
    assert "reduce: goldtest reduce 'out/small.py::small[interp]' -o reduced.py" in again.stdout


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["-o", "there.py"], "there.py exists"),
        (["-o", "new.py", "--script", "there.py"], "there.py exists"),
        (["-o", "t.py", "--force"], "the test's own file"),
        (["-o", "new.txt"], "ends in .py"),
        (["-o", "there.py/new.py"], "no writable folder"),
    ],
)
def test_nothing_is_overwritten_unasked(run, flags, words):
    run.write({"t.py": SUITE, "there.py": "mine"})
    out = run.command("reduce", "t.py::crash", *flags)
    assert out.code == 2 and words in out.stderr
    assert sorted(os.listdir(run.folder)) == ["t.py", "there.py"]
    assert (run.folder / "there.py").read_text() == "mine"


def test_ctrl_c_leaves_the_best_so_far(run):
    run.write({"t.py": SUITE, "_passes.py": PASSES})
    command = [sys.executable, "-m", "goldtest", "reduce", "t.py::finding", "-o", "small.py"]
    # A shell starts its background jobs with SIGINT ignored, and pytest may be one.
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), "text": True}
    with subprocess.Popen(command, cwd=run.folder, stdout=subprocess.PIPE, **options) as process:
        while process.poll() is None and not (run.folder / "small.py").exists():
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert "small.py has the best so far" in process.stdout.read()
    assert process.returncode == 130
    assert "def overrun" in (run.folder / "small.py").read_text()


def test_when_the_time_is_up_the_result_says_so(runner):
    start = Reproducer(STRIDED, ("schedule(plan)",), ("EXEC: interp",), (PLAN,))
    reduced = shrink(start, runner, seconds=0.001)
    assert not reduced.is_complete and reduced.reproducer == start
