import os
import subprocess
import sys
import sysconfig

LOOP = """\
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32")):
    for i in T.unroll(2):
        A[i] = 7
"""
CASES = """\
# RUN: noisy | tirx.UnrollLoop
def noisy(mod):
    print("noise")
    return mod

@T.prim_func(s_tir=True)
def before(A: T.Buffer((n,), "int32")):
    for i in range(n):
        A[i] = 7

# CASE: rows
# PARAM: n in [2, 20]
# EXEC: llvm
# REF: A=7

# CASE: misspelt
# CONFG: opt_level=3
"""
CONSTANTS = """\
weights = np.linspace(0, 1, 100, dtype="float32")

@R.function
def before(x: R.Tensor((100,), "float32"), y: R.Tensor(("n",), "float32")):
    return (R.add(x, R.const(weights)), R.add(y, R.const(1 / 3, "float32")))
"""


def test_an_id_brings_its_row_and_its_steps(run):
    run.write({"t.py": CASES})
    config = 'tirx.UnrollLoop={"auto_max_step": 64}'
    flags = ("--config", config, "--config", "opt_level=3", "--print-after-all")
    done = run.command("opt", "t.py::rows[n=2-llvm]", *flags)
    assert done.code == 0, done.text
    assert done.stdout.startswith("@I.ir_module") and done.stdout.count(" = 7") == 2
    assert done.stderr.startswith("noise\n")
    assert "after tirx.UnrollLoop:" in done.stderr and "+        A[1] = 7" in done.stderr


def test_its_output_reads_back_with_constants_sizes_and_parts(run):
    first = run.command("opt", stdin=f"{CONSTANTS}# -----\n{LOOP}")
    assert (first.code, first.stderr) == (0, "")
    assert run.command("opt", "-", stdin=first.stdout).stdout == first.stdout
    golden = first.stdout.partition("# -----")[0].replace("class Module", "class Expected")
    assert run(CONSTANTS + "# EXPECT:\n" + golden).statuses == {"t": "PASS"}


def test_target_and_allow_and_the_warning_about_what_does_not_read_back(run):
    source = LOOP.replace("s_tir=True", "s_tir=True, check_well_formed=False").replace("7", "k")
    source = (
        "k = T.int32()\ndef show(mod):\n    print(Target.current().kind.name)\n    return mod\n"
        + source
    )
    source = source.replace("T.int32()", "tirx.Var('k', 'int32')")
    done = run.command("opt", "-p", "show", "--target", "c", "--allow", "ill_formed", stdin=source)
    assert done.code == 0 and "A[i] = k" in done.stdout, done.text
    assert done.stderr.startswith("c\nwarning: this output cannot be read again")


def test_faults_print_no_module(run):
    run.write({"t.py": CASES, "loop.py": LOOP})
    for arguments, code, text in (
        (["loop.py", "-p", "tirx.UnrolLoop"], 1, "did you mean 'tirx.UnrollLoop'?"),
        (["loop.py", "-p", "a |"], 1, "<command line>:1:9: "),
        (["t.py::misspelt", "-p", "noisy"], 1, "t.py:17:3: unknown directive 'CONFG'"),
        (["-p", "tirx.UnrollLoop"], 1, "there is no input"),
        (["t.py::row"], 2, "did you mean 'rows'?"),
        (["t.py::rows[n=3]"], 2, "there is no row"),
        (["none.py"], 2, "no such file"),
    ):
        done = run.command("opt", *arguments)
        assert (done.code, done.stdout) == (code, "") and text in done.stderr, done.text


def test_under_lit(run):
    pipe = "# RUN: goldtest opt %s -p tirx.UnrollLoop | goldtest filecheck %s --check-prefix=FLAT\n"
    config = """
        import lit.formats
        config.name = "opt"
        config.suffixes = [".py"]
        config.test_format = lit.formats.ShTest()
        config.environment["PYTHONPATH"] = __import__("os").environ.get("PYTHONPATH", "")
    """
    run.write(
        {
            "lit.cfg": config,
            "good.py": f"{pipe}{LOOP}# FLAT: A[0] = 7\n# FLAT-NEXT: A[1] = 7\n",
            "bad.py": f"{pipe}{LOOP}# FLAT: T.unroll\n",
        }
    )
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    done = subprocess.run(
        [sys.executable, "-c", "from lit.main import main; main()", "-j1", "-v", "."],
        cwd=run.folder,
        env=run.environment({"PATH": path}),
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert "PASS: opt :: good.py" in done.stdout, done.stdout + done.stderr
    assert "FAIL: opt :: bad.py" in done.stdout and "'T.unroll' not found" in done.stdout
