"""Most tests write a small golden file and run the real command on it."""

import compileall
import json
import os
import re
import signal
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest

pytest_plugins = ["pytester"]

AMBIENT = ("TVM_TEST_TARGETS", "TVM_TRACKER_HOST", "GITHUB_ACTIONS", "FORCE_COLOR", "NO_COLOR")

# Each test has a cache folder of its own, but the headers for GPU kernels take seconds to compile.
USER_CACHE = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
os.environ.setdefault("GOLDTEST_KERNEL_CACHE", f"{USER_CACHE}/goldtest/kernels")


def pytest_sessionstart():
    # A shell's background job ignores Ctrl-C, and so would the commands that tests send it to.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    # Under PYTHONDONTWRITEBYTECODE, each of hundreds of commands would compile goldtest again.
    compileall.compile_dir(Path(__file__).parents[1] / "goldtest", quiet=2)


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str
    tests: list
    folder: Path

    @property
    def text(self):
        return self.stdout + self.stderr

    @property
    def rows(self):
        return {test["id"].partition("::")[2] or test["id"]: test for test in self.tests}

    @property
    def statuses(self):
        return {key: test["status"] for key, test in self.rows.items()}

    def of_file(self, name):
        """The tests of one file, with their messages as the text."""
        tests = [test for test in self.tests if test["file"] == name]
        assert tests, f"no test of {name}\n{self.text}"
        return Outcome(self.code, "\n".join(t["message"] for t in tests), "", tests, self.folder)

    def __getitem__(self, key):
        assert key in self.rows, f"no test {key} among {list(self.rows)}\n{self.text}"
        return SimpleNamespace(**self.rows[key])


class Runner:
    """Calling it writes a golden file and runs it. `command` runs goldtest with any arguments."""

    def __init__(self, new_folder):
        self._new_folder = new_folder
        self.folder = new_folder()

    def write(self, files):
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            is_text = isinstance(content, str)
            path.write_bytes(textwrap.dedent(content).encode() if is_text else content)

    def __call__(self, source, *flags, name="t.py", files=None, env=None):
        self.folder = self._new_folder()
        self.write({name: source, **(files or {})})
        return self.again(name, *flags, env=env)

    def again(self, *arguments, env=None):
        """Runs the files that are there already, and reads the results."""
        report = self.folder.parent / f"{self.folder.name}-report.json"
        report.unlink(missing_ok=True)
        outcome = self.command(*arguments, "--json", str(report), env=env)
        outcome.tests = json.loads(report.read_text())["tests"] if report.exists() else []
        return outcome

    def environment(self, env=None):
        kept = {key: value for key, value in os.environ.items() if key not in AMBIENT}
        return {**kept, "XDG_CACHE_HOME": f"{self.folder}-cache", **(env or {})}

    def command(self, *arguments, env=None, stdin=""):
        done = subprocess.run(
            [sys.executable, "-m", "goldtest", *arguments],
            cwd=self.folder,
            env=self.environment(env),
            input=stdin.encode(),
            capture_output=True,
            timeout=600,
        )
        texts = (stream.decode(errors="replace") for stream in (done.stdout, done.stderr))
        return Outcome(done.returncode, *texts, [], self.folder)

    def follow(self, page):
        """Saves each Python block of a page, runs each command, and finds each text block in what
        was printed. Gives the number of text blocks."""
        env = self.environment()
        env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
        printed, quoted = "", 0
        for found in re.finditer(r"(?:`([\w/.]+)`:\n\n)?^```(\w+)\n(.*?)^```$", page, re.M | re.S):
            name, language, text = found.groups()
            if language == "python":
                self.write({name: text})
            elif language == "sh":
                printed = ""
                for command in text.splitlines():
                    done = subprocess.run(
                        command,
                        shell=True,
                        cwd=self.folder,
                        env=env,
                        capture_output=True,
                        text=True,
                    )
                    printed += done.stdout
                    assert done.returncode == command.endswith("exits with 1"), (
                        done.stdout + done.stderr
                    )
            else:
                for piece in text.split("...\n"):
                    assert piece.rstrip() in printed, printed
                quoted += 1
        return quoted


@pytest.fixture
def run(tmp_path):
    return Runner(lambda: tmp_path)


@pytest.fixture(scope="module")
def run_module(tmp_path_factory):
    return Runner(lambda: tmp_path_factory.mktemp("suite"))


@pytest.fixture(scope="session")
def need():
    """Skips a test that needs what is missing, unless GOLDTEST_TEST_REQUIRE names that."""
    reasons = {}

    def need(name):
        if name not in reasons:
            code = f"from goldtest import executors; print(executors.unavailable({name!r}) or '')"
            reasons[name] = subprocess.check_output([sys.executable, "-c", code], text=True).strip()
        if reasons[name]:
            required = name in os.environ.get("GOLDTEST_TEST_REQUIRE", "").replace(",", " ").split()
            (pytest.fail if required else pytest.skip)(reasons[name])

    return need


@pytest.fixture(scope="session")
def plan():
    """Plans a file's text in this process, with no TVM. Gives its units."""
    from goldtest.plan import planner
    from goldtest.suite import Suite
    from goldtest.syntax import source

    def plan(text, suite=None):
        decoded = source.decode("t.py", textwrap.dedent(text).lstrip("\n").encode())
        return planner.plan(decoded, suite or Suite(), "t.py")

    return plan


@pytest.fixture(scope="session")
def mistakes(plan):
    """What the terminal shows of the mistakes in a file's text."""
    from goldtest.failure_text import render_failure

    def mistakes(text, suite=None):
        found = [m for unit in plan(text, suite) for test in unit.tests for m in test.mistakes]
        return "\n".join(map(render_failure, dict.fromkeys(found)))

    return mistakes
