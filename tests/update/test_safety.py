"""Whatever the file and wherever the updater stops, nothing is lost."""

import random
import subprocess
import sys

import pytest

REMARKS = ["", "# a remark", "  # indented", "# TODO: EXPECT: no", "#", "\f", "# é \u2028 '''", "x = '''\n# EXPECT:\n'''"]  # fmt: skip


def kernel(name, value, dead=False):
    loop = "    for i in range(2):\n        T.evaluate(0)\n" * dead
    return f'@T.prim_func(s_tir=True)\ndef {name}(A: T.Buffer((4,), "int32")):\n{loop}    A[0] = {value}\n'


def generate(chance):
    text = "# RUN: tirx.RemoveNoOp\n"
    for index in range(chance.randint(1, 5)):
        value = chance.randint(1, 9)
        golden = chance.choice(
            [
                "",
                "# EXPECT:\n",
                "# EXPECT: unchanged\n",
                kernel("expected", value + 1),
                *("# EXPECT:\n" + kernel("expected", v) for v in (value, 0, "T.gone(1)")),
            ]
        )
        parts = [f"# CASE: c{index}\n", kernel("before", value, dead=True), golden]
        if golden.endswith(("unchanged\n", ":\n")) and chance.random() < 0.3:
            parts[1:] = reversed(parts[1:])
        text += "".join(part + chance.choice(REMARKS) + "\n" for part in parts)
    text = text.rstrip("\n") if chance.random() < 0.3 else text
    return text.replace("\n", chance.choice(["\n", "\r\n"])).encode(
        chance.choice(["utf-8", "utf-8-sig"])
    )


def outside_goldens(data):
    """The lines, with their ends, that are not a golden's. Blank ones may be added around one."""
    kept, in_golden = [], False
    lines = data.split(b"\n")
    for line, following in zip(lines, [*lines[1:], b""], strict=True):
        starts = following.startswith(b"def expected")
        in_golden = starts or (in_golden and line.startswith((b"def expected", b"    ")))
        is_directive = line.startswith(b"# EXPECT:") and not following.startswith(b"'''")
        if line.strip(b"\r") and not in_golden and not is_directive:
            kept.append(line)
    return [*kept[:-1], kept[-1].removesuffix(b"\r")]


def test_update_then_run_passes_and_only_goldens_change(run):
    chance = random.Random(2024)
    files = {f"t{index}.py": generate(chance) for index in range(60)}
    run.write(files)
    out = run.again(".", "--update-goldens", "-q")
    assert out.code == 0, out.text
    written = {name: (run.folder / name).read_bytes() for name in files}
    assert sum(written[name] != files[name] for name in files) > 50
    for name, data in written.items():
        assert outside_goldens(data) == outside_goldens(files[name])
        assert (b"\r\n" in files[name]) == (data.count(b"\r\n") == data.count(b"\n"))
    assert set(run.again(".").statuses.values()) == {"PASS"}
    assert run.again(".", "--update-goldens").code == 0
    assert written == {name: (run.folder / name).read_bytes() for name in files}


# Runs the update once, and then writes its results again and again, each time in a child that
# gets SIGKILL one line of the writing code later.
KILLER = """
import itertools, os, pathlib, shutil, signal, sys
from contextlib import closing
from goldtest.plan import selection
from goldtest.workers import stream
from goldtest.plan.model import Options
from goldtest.update import updater, writing
from goldtest.workers import launch

plan = selection.choose(["suite"], update=True)
with closing(launch.launcher()) as launcher:
    report = stream.gather(plan.units, stream.stream(plan.units, Options(update=True), launcher))
shutil.copytree("suite", "old")
for point in itertools.count():
    if os.fork() == 0:
        lines = itertools.count()
        def trace(frame, event, argument):
            if frame.f_code.co_filename == writing.__file__:
                if next(lines) == point:
                    os.kill(os.getpid(), signal.SIGKILL)
                return trace
        sys.settrace(trace)
        updater.Updater(plan.everything, {test.id for test in plan.tests}).apply(report)
        os._exit(0)
    if os.wait()[1] == 0:
        break
    os.rename("suite", f"killed{point}")
    shutil.copytree("old", "suite")
"""
WITH_CONSTANT = """
# RUN: relax.FoldConstant
@R.function
def before():
    with R.dataflow():
        y = R.negative(R.const(np.arange(5000, dtype="float32")))
        R.output(y)
    return y
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_a_kill_at_any_line_leaves_each_file_old_or_new(run):
    run.write(
        {
            "suite/a.py": WITH_CONSTANT,
            "suite/b.py": "# RUN: tirx.RemoveNoOp\n" + kernel("before", 1),
        }
    )
    subprocess.run([sys.executable, "-c", KILLER], cwd=run.folder, check=True, timeout=300)
    old, new = run.folder / "old", run.folder / "suite"
    (constant,) = new.glob("*.npy")
    killed = list(run.folder.glob("killed*"))
    states = set()
    for folder in killed:
        state = []
        for name in ("a.py", "b.py"):
            content = (folder / name).read_bytes()
            state.append([(old / name).read_bytes(), (new / name).read_bytes()].index(content))
        if state[0]:
            assert (folder / constant.name).read_bytes() == constant.read_bytes()
        states.add(tuple(state))
    assert len(killed) > 100
    assert states == {(0, 0), (1, 0), (1, 1)}
    littered = next(folder for folder in killed if len(list(folder.glob(".*"))) == 2)
    assert run.again(littered.name, "--update-goldens").code == 0
    assert sorted(p.name for p in littered.iterdir()) == sorted(p.name for p in new.iterdir())
