import os
import queue
import signal
import subprocess
import sys
import threading
from importlib.util import find_spec
from pathlib import Path

import pytest

GOLDEN = """\
# CHECK: A[0] = 1
{}
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32")):
    A[0] = value
"""


def linked_tvm(folder):
    """The real TVM, as links to its files but for an __init__.py that can be edited."""
    real = Path(find_spec("tvm").origin).parent
    (folder / "tvm").mkdir(parents=True)
    for entry in real.iterdir():
        if entry.name not in ("__init__.py", "__pycache__"):
            (folder / "tvm" / entry.name).symlink_to(entry)
    return (real / "__init__.py").read_text()


class Watcher:
    def __init__(self, run, *arguments, env=None):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "goldtest", "--watch", *arguments],
            cwd=run.folder,
            env=run.environment(env),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.lines = queue.SimpleQueue()
        threading.Thread(
            target=lambda: [*map(self.lines.put, self.process.stdout)], daemon=True
        ).start()

    def round(self):
        text = ""
        while "watching;" not in text:
            text += self.lines.get(timeout=120)
        return text


def verdicts(text):
    return sorted(line for line in text.split("\n") if line.startswith(("PASS", "FAIL", "ERROR")))


def test_each_change_reruns_what_it_can_affect_with_no_stale_code(run):
    tvm = linked_tvm(run.folder / "site")
    run.write(
        {
            "site/tvm/__init__.py": tvm + "value = 1\n",
            "site/package.py": "value = 1\n",
            "g/_helper.py": "value = 1\n",
            "g/own.py": GOLDEN.format("value = 1"),
            "g/helped.py": GOLDEN.format("from _helper import value"),
            "g/outside.py": GOLDEN.format("from package import value"),
            "g/rebuilt.py": GOLDEN.format("from tvm import value"),
        }
    )
    path = os.pathsep.join(filter(None, [str(run.folder / "site"), os.environ.get("PYTHONPATH")]))
    watcher = Watcher(run, "g", "-j1", "--json", "g/r.json", env={"PYTHONPATH": path})

    def save(name, text):
        """As the worst editor would: the size may stay, and so does the time."""
        file = run.folder / name
        old = file.stat() if file.exists() else None
        staged = run.folder / "staged"
        staged.write_text(text)
        os.utime(staged, ns=(old.st_atime_ns, old.st_mtime_ns)) if old else None
        staged.replace(file)
        return watcher.round()

    try:
        assert "4 PASS" in watcher.round()
        text = save("g/own.py", GOLDEN.format("value = 2"))
        assert verdicts(text) == ["FAIL g/own.py::own"] and "loading TVM" not in text
        text = save("g/new.py", GOLDEN.format("value = 1"))
        assert verdicts(text) == ["PASS g/new.py::new"] and "1 failing in all" in text
        text = save("g/_helper.py", "value = 2\n")
        assert "FAIL g/helped.py::helped" in verdicts(text) and "loading TVM" not in text
        assert "FAIL g/outside.py::outside" in verdicts(save("site/package.py", "value = 2\n"))
        assert "half built" in save("site/tvm/__init__.py", "raise ImportError('half built')")
        text = save("site/tvm/__init__.py", tvm + "value = 2\n")
        assert "FAIL g/rebuilt.py::rebuilt" in verdicts(text) and "4 failing in all" in text
        assert verdicts(save("g/goldtest.toml", "timeout = 0")) == ["ERROR g"]
        text = save("g/goldtest.toml", 'excludes = ["own.py"]')
        assert len(verdicts(text)) == 4 and "3 failing in all" in text
        watcher.process.send_signal(signal.SIGTERM)
        assert watcher.process.wait(60) == 130
    finally:
        watcher.process.kill()


@pytest.mark.parametrize("arguments", [("t.py", "--update-goldens"), ("none.py",)])
def test_wrong_usage_ends_it(run, arguments):
    run.write({"t.py": GOLDEN.format("")})
    assert run.command("--watch", *arguments).code == 2
