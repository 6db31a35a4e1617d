import os
import pty
import re
import resource
import signal
import subprocess
import sys
import textwrap

import psutil
import pytest


def kernel(name="before", value="1", dead=True):
    loop = "    for i in range(4):\n        T.evaluate(0)\n" * dead
    head = f'@T.prim_func(s_tir=True)\ndef {name}(A: T.Buffer((4,), "int32")):\n'
    return f"{head}{loop}    A[0] = {value}\n"


def golden(value="1", name="expected"):
    return kernel(name, value, dead=False)


RUN = "# RUN: tirx.RemoveNoOp\n"
TOP = RUN + kernel()
STALE = TOP + "\n# EXPECT:\n" + golden("2")
FRESH = TOP + "\n# EXPECT:\n" + golden()
HAND_MADE = (
    "@T.prim_func(s_tir=True)\ndef expected( Z : T.Buffer([4], 'int32') ):\n  Z[0]=1  # ok\n"
)
CONSTANT = """\
# RUN: relax.FoldConstant
@R.function
def before():
    with R.dataflow():
        y = R.add(R.const(np.arange(SIZE, dtype="float32") / 7), R.const(1, "float32"))
        R.output(y)
    return y
"""
LOOSE = """\
call = tirx.call_extern("int32", "f", tirx.Var("v", "int32"))
before = tirx.PrimFunc([], tirx.Evaluate(call))
"""
LARGE = CONSTANT.replace("SIZE", "5000")


def module(name, *functions):
    body = "\n".join(textwrap.indent(function, "    ") for function in functions)
    return f"@I.ir_module\nclass {name}:\n{body}"


TWO = RUN + module("Before", kernel("a"), kernel("b"))
OWN_WORDS = HAND_MADE.replace("expected", "b").replace("  # ok", "")

# A file before the update, and after it.
UPDATED = {
    "appended": (TOP, FRESH),
    "no_final_newline": (TOP.rstrip(), FRESH),
    "empty": (TOP + "\n# EXPECT:\n", FRESH),
    "stale": (STALE + "\n# the end\n", FRESH + "\n# the end\n"),
    "stale_at_the_very_end": (STALE.rstrip(), FRESH.rstrip()),
    "unparsable": (TOP + "\n# EXPECT:\n" + golden("T.gone()"), FRESH),
    "unchanged_below": (TOP + "\n# EXPECT: unchanged\n", FRESH),
    "unchanged_above": (RUN + "# EXPECT: unchanged\n" + kernel(), FRESH),
    "text_goes_back": (TOP + "\n# EXPECT: text\nExpected = r'''old'''\n", FRESH),
    "keeps_its_name": (TOP + "# EXPECT:\n" + golden("2", "after"), TOP + "# EXPECT:\n" + golden("1", "after")),
    "comments_inside": (
        TOP + golden("2").replace("    A[0] = 2", "    # CHECK: A[0]\n    A[0] = 2  # why"),
        TOP + "# CHECK: A[0]\n# why\n" + golden(),
    ),
    "remark_on_the_next_case": (
        TOP + "# CASE: a\n\n# About b.\n# CASE: b\n# CHECK: A\n",
        TOP + "# CASE: a\n\n# EXPECT:\n" + golden() + "\n# About b.\n# CASE: b\n# CHECK: A\n",
    ),
    "shared_and_agreed": (STALE + "# CASE: a\n# CASE: b\n", FRESH + "# CASE: a\n# CASE: b\n"),
    "headers_unchanged": (
        TOP + "# EXPECT: unchanged\n# CASE: a\n# RUN: tirx.UnrollLoop\n# CASE: b\n",
        TOP + "# EXPECT: unchanged\n# CASE: a\n# RUN: tirx.UnrollLoop\n# CASE: b\n\n# EXPECT:\n" + golden(),
    ),
    "rows_agree": ("# PARAM: n in [1, 2]\n" + STALE, "# PARAM: n in [1, 2]\n" + FRESH),
    "split": (TOP + "# -----\n" + kernel(value="3"), FRESH + "\n# -----\n" + kernel(value="3") + "\n# EXPECT:\n" + golden("3")),
    "keeps_other_functions": (
        TWO + module("Expected", OWN_WORDS, golden("2", "a")),
        TWO + module("Expected", OWN_WORDS, golden("1", "a")),
    ),
    "headers_func": (
        "# EXPECT: func=main\n" + TOP + "# CASE: a\n",
        "# EXPECT: func=main\n" + TOP + "# CASE: a\n\n" + golden(),
    ),
    "equal": (TOP + HAND_MADE, TOP + HAND_MADE),
}  # fmt: skip
MISCOMPILE = """\
# RUN: tirx.UnrollLoop
# EXEC: llvm
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8,), "float32"), O: T.Buffer((8,), "float32")):
    for i in T.unroll(0, 8, step=2):
        O[i] = A[i]

# EXPECT:
"""
REFUSED = {
    "unroll_ignores_step": (MISCOMPILE, "not updated: the output computes something else"),
    "refuted_with_no_exec": (MISCOMPILE.replace("# EXEC: llvm\n", ""), "ALLOW: new_meaning"),
    "check_fails": ("# CHECK: while\n" + STALE, "not updated"),
    "verify_fails": ("# VERIFY: no\ndef no(a, b):\n    return False\n" + STALE, "no returned False"),
    "crashes": ("# VERIFY: die\nimport os\ndef die(a, b):\n    os.abort()\n" + STALE, "SIGABRT"),
    "rows_disagree": ("# PARAM: n in [1, 2]\n" + RUN + kernel(value="n"), "PARAM rows that share"),
    "one_row_holds": ("# PARAM: n in [1, 2]\n" + RUN + kernel(value="n") + golden(), "disagree"),
    "cases_disagree": (STALE + "# CASE: a\n# CASE: b\n# RUN: tirx.UnrollLoop\n", "cases that share"),
    "a_sharer_cannot_run": (STALE + "# CASE: a\n# CASE: b\n# REQUIRES: false\n", "cannot run here"),
    "computed": (TOP + "Expected = before\n", "not updated: code computes it"),
    "after": (TOP + "# EXPECT: after=tirx.UnrollLoop\n" + golden("2"), "differs from the golden"),
    "xfail": ("# XFAIL: tvm<0.1\n" + STALE, "not updated: the case has an XFAIL"),
    "its_helper_would_be_unused": (
        TOP + golden(name="k") + "@I.ir_module\nclass Expected:\n    other = k\n", "nothing uses it"
    ),
    "xfail_and_empty": ("# XFAIL: *\n" + TOP + "# EXPECT:\n", "no golden follows"),
    "edited_meanwhile": (
        "# VERIFY: edit\ndef edit(a, b):\n    open(__file__, 'a').write('# new\\n')\n" + STALE,
        "edited since it was read",
    ),
    "read_only": (STALE, "read-only"),
}  # fmt: skip
# The same stale file as people save it.
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "latin": lambda text: f"# coding: latin-1\n# caf\xe9\n{text}".encode("latin-1"),
    "odd_breaks": lambda text: f"# a\u2028b\x85\n\f\n{text}".encode(),
    "mixed_ends": lambda text: b"# one\r\n# two\r" + text.encode(),
}


@pytest.fixture(scope="module")
def updated(run_module):
    files = {f"{name}.py": pair[0] for name, pair in {**UPDATED, **REFUSED}.items()}
    files |= {f"{name}.py": save(STALE) for name, save in SAVED.items()}
    files |= {"small.py": CONSTANT.replace("SIZE", "3"), "large.py": LARGE, "Inputs/real.py": STALE}
    files["Inputs/far.py"] = LARGE
    files["bound.py"] = TOP.replace("tirx.RemoveNoOp", 'tirx.BindTarget(Target("llvm"))')
    files["swapped.py"] = TOP.replace("tirx.RemoveNoOp", "swap") + golden(name="lowered")
    files["swapped.py"] += "def swap(mod):\n    return tvm.IRModule({'main': lowered})\n"
    files["half.py"] = TOP + "# CASE: a\n# CASE: b\n# CHECK: while\n"
    files["skipped.py"] = "# REQUIRES: false\n" + STALE
    files["as_text.py"] = "# ALLOW: ill_formed\n" + RUN + LOOSE
    run_module.write(files)
    (run_module.folder / "link.py").symlink_to("Inputs/real.py")
    (run_module.folder / "near.py").symlink_to("Inputs/far.py")
    (run_module.folder / "Inputs/real.py").chmod(0o751)
    (run_module.folder / "read_only.py").chmod(0o444)
    return run_module.again(".", "--update-goldens")


def of_file(outcome, name):
    return [test for test in outcome.tests if test["file"] == f"{name}.py"]


@pytest.mark.parametrize("name", UPDATED)
def test_the_golden_is_written_and_nothing_else(updated, name):
    assert (updated.folder / f"{name}.py").read_text() == UPDATED[name][1], updated.text
    assert {test["status"] for test in of_file(updated, name)} == {"PASS"}


@pytest.mark.parametrize("name", REFUSED)
def test_the_golden_stays_and_the_reason_is_shown(updated, name):
    text, reason = REFUSED[name]
    assert (updated.folder / f"{name}.py").read_text().removesuffix("# new\n") == text
    bad = [test for test in of_file(updated, name) if test["status"] in ("FAIL", "ERROR", "CRASH")]
    assert reason in "".join(test["message"] for test in bad)
    assert updated.code == 1


@pytest.mark.parametrize("name", SAVED)
def test_line_ends_and_encodings_survive(updated, name):
    assert (updated.folder / f"{name}.py").read_bytes() == SAVED[name](FRESH)


def test_a_symlink_and_a_mode_survive(updated):
    real = updated.folder / "Inputs/real.py"
    assert (updated.folder / "link.py").is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == (FRESH, 0o751)


def test_constants_are_inline_when_small_and_stored_when_large(updated):
    (stored,) = updated.folder.glob("*.npy")
    assert f'stored("{stored.name}")' in (updated.folder / "large.py").read_text()
    assert "1.1428572" in (updated.folder / "small.py").read_text()


def test_a_golden_does_not_name_this_machine(updated):
    text = (updated.folder / "bound.py").read_text()
    assert '"kind": "llvm"' in text
    assert "mtriple" not in text


def test_a_text_golden_says_why(updated):
    assert "# EXPECT: text\nExpected = r" in (updated.folder / "as_text.py").read_text()
    assert "in as_text.py, as text: " in updated.text


def test_a_failure_has_its_line_in_the_updated_file(updated):
    line = (updated.folder / "half.py").read_text().split("\n").index("# CHECK: while") + 1
    assert of_file(updated, "half")[1]["message"].startswith(f"half.py:{line}:")


def test_skipped_cases_are_listed(updated):
    assert "skipped skipped.py::skipped, whose golden may now be stale" in updated.text


def test_what_was_written_passes_and_a_second_update_changes_nothing(updated, run_module):
    names = [f"{name}.py" for name in (*UPDATED, *SAVED, "small", "large", "link", "as_text")]
    names += ["Inputs/far.py", "bound.py", "swapped.py"]
    assert run_module.again(*names).code == 0
    again = run_module.again(*names, "--update-goldens", "--dry-run")
    assert (again.code, again.stdout) == (0, "")


def test_filters_limit_the_update_but_not_the_checks(run):
    two = TOP + "# CASE: a\n# EXPECT:\n\n# CASE: b\n# EXPECT:\n"
    run.write({"t.py": two, "rows.py": REFUSED["rows_disagree"][0], "wrong.py": MISCOMPILE})
    out = run.again(
        ".", "--update-goldens", "--target", "c", "-k", "::a or n=1 or (wrong and not llvm)"
    )
    assert out.statuses == {"rows[n=1]": "ERROR", "a": "PASS", "wrong": "ERROR"}
    assert (run.folder / "t.py").read_text() == two.replace("EXPECT:\n", "EXPECT:\n" + golden(), 1)
    assert (run.folder / "wrong.py").read_text() == MISCOMPILE
    assert "disagree" in out["rows[n=1]"].message


def tree(folder):
    return {
        p.relative_to(folder): p.read_bytes() for p in folder.rglob("*.*") if ".git" not in p.parts
    }


def test_a_dry_run_prints_the_patch_of_the_real_one(run):
    many = TOP + "".join(f"\n# CASE: c{i}\n# EXPECT:\n{golden(str(i % 3))}" for i in range(9))
    files = {
        "a b/é.py": SAVED["crlf"](STALE),
        "bom.py": SAVED["bom"](TOP.rstrip()),
        "many.py": many,
    }
    run.write({**files, "large.py": LARGE, "large.0123456789ab.npy": b"\0unused"})
    subprocess.run(["git", "init", "-q"], cwd=run.folder, check=True)
    before = tree(run.folder)
    out = run.command(".", "--update-goldens", "--dry-run")
    assert (out.code, tree(run.folder)) == (1, before)
    subprocess.run(["git", "apply"], cwd=run.folder, input=out.stdout.encode(), check=True)
    patched = tree(run.folder)
    subprocess.run(["git", "apply", "-R"], cwd=run.folder, input=out.stdout.encode(), check=True)
    assert run.command(".", "--update-goldens").code == 0
    assert tree(run.folder) == patched != before


def test_an_unused_file_goes_only_after_a_whole_clean_run(run):
    cases = FRESH + "# CASE: a\n# CASE: b\n"
    unused = ["t.0123456789ab.npy", "t.gone.snapshot.npz"]
    kept = ["t.ba9876543210.npy", "bad.0123456789ac.npy", "deleted.0123456789ad.npy", "t.mine.npy"]
    files = {"t.py": cases, "bad.py": "# CHECK: while\n" + FRESH, "_h.py": f"# {kept[0]}"}
    run.write(files | dict.fromkeys(unused + kept, b""))
    out = run.again("t.py::a", "bad.py", "--update-goldens")
    assert re.findall(r"nothing refers to (\S+);", out.text) == [*unused, *kept[1:3]]
    assert all((run.folder / name).exists() for name in unused + kept)
    run.again(".", "--update-goldens")
    assert {path.name for path in run.folder.glob("*.np?")} == {*kept}


def test_a_snapshot_is_stored_compared_and_replaced(run):
    text = "# EXEC: llvm\n# REF: snapshot\n" + kernel(value="A[1] + 1")
    assert run(text)["t[llvm]"].status == "ERROR"
    assert run.again("t.py", "--update-goldens").code == 0
    (stored,) = run.folder.glob("*.npz")
    first = stored.read_bytes()
    run.write({"t.py": text.replace("+ 1", "+ 2").replace("# REF", "# CHECK: while\n# REF")})
    refused = run.again("t.py", "--update-goldens")["t[llvm]"]
    assert refused.status == "FAIL" and "the snapshot is not updated" in refused.message
    assert stored.read_bytes() == first
    run.write({"t.py": text.replace("+ 1", "+ 2")})
    assert run.again("t.py", "--update-goldens").code == 0
    assert stored.read_bytes() != first


def test_a_full_disk_leaves_the_old_content(run):
    run.write({"large.py": LARGE})
    done = subprocess.run(
        [sys.executable, "-B", "-m", "goldtest", "large.py", "--update-goldens"],
        cwd=run.folder,
        env=run.environment({"PYTHONDONTWRITEBYTECODE": "1"}),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (15_000, 15_000)),
    )
    assert (done.returncode, "cannot be written" in done.stdout) == (1, True), done.stdout
    assert [(path.name, path.read_text()) for path in run.folder.iterdir()] == [("large.py", LARGE)]


@pytest.mark.parametrize(("last", "code"), [(b"q\n", 1), (None, 130)], ids=["quit", "ctrl_c"])
def test_review_asks_about_each_change_on_a_terminal(run, last, code):
    cases = [f"# CASE: c{i}\n# EXPECT:\n{golden('2')}" for i in range(4)]
    run.write({"t.py": TOP + "".join(cases)})
    assert run.command("t.py", "--update-goldens", "--review").code == 2
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "goldtest", "t.py", "--update-goldens", "--review"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(command, cwd=run.folder, env=run.environment(), **streams) as child:
        os.close(theirs)
        screen = b""
        for asked, answer in enumerate([b"r\n", b"what\n", b"a\n", last], 1):
            while screen.count(b"[q]uit?") < asked:
                screen += os.read(ours, 4096)
            if answer:
                os.write(ours, answer)
                continue
            # `input` overlooks a signal that comes between its prompt and its read.
            while psutil.Process(child.pid).status() != psutil.STATUS_SLEEPING:
                pass
            child.send_signal(signal.SIGINT)
        with pytest.raises(OSError):
            while True:
                screen += os.read(ours, 4096)
    os.close(ours)
    assert (child.returncode, screen.count(b"[q]uit?")) == (code, 4)
    assert b"updated" in screen.rpartition(b"[q]uit?")[2]
    assert b"+    A[0] = 1" in screen.partition(b"[q]uit?")[0]
    cases[1] = cases[1].replace("= 2", "= 1")
    assert (run.folder / "t.py").read_text() == TOP + "".join(cases)
