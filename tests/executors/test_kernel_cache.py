"""Neither the cache of kernels nor an accident of the compiler's passes for a verdict."""

import os
import shutil
import threading
import time

import pytest

from goldtest import compilers
from goldtest.executors.gpu.on_cpu import cache

ON_GPU = """\
# REF: BUFSIZ=2 * EOF
@T.prim_func(s_tir=True)
def before(EOF: T.Buffer((4,), "float32"), BUFSIZ: T.Buffer((4,), "float32")):
    for INT_MAX in T.thread_binding(4, "threadIdx.x"):
        stdin: T.float32 = EOF[INT_MAX]
        BUFSIZ[INT_MAX] = T.min(stdin + stdin, T.float32("inf"))
"""
ON_CPU = """
@R.function
def before(x: R.Tensor((4,), "float32")):
    y = R.add(x, x)
    return y
"""


@pytest.fixture
def entries(tmp_path, monkeypatch):
    monkeypatch.setenv("GOLDTEST_KERNEL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "_private_root", lambda: tmp_path)
    return cache.Cache("entries", capacity=1)


def fill(folder):
    (folder / "program").write_text("whole")
    (folder / "program").chmod(0o700)


def is_whole(entry):
    return (entry / "program").read_text() == "whole" and os.access(entry / "program", os.X_OK)


def test_an_entry_is_filled_once_and_is_whole_for_all(entries):
    fills, seen = [], []

    def slowly(folder):
        fills.append(folder)
        time.sleep(0.2)
        fill(folder)

    def read():
        seen.append(is_whole(entries.entry("key", slowly)))

    readers = [threading.Thread(target=read) for _ in range(4)]
    for reader in readers:
        reader.start()
    for reader in readers:
        reader.join()
    assert (len(fills), seen) == (1, [True] * 4)


def test_the_cache_drops_failures_and_old_entries_but_not_recent_ones(entries, tmp_path):
    with pytest.raises(ZeroDivisionError):
        entries.entry("failure", lambda folder: 1 / 0)
    os.utime(entries.entry("old", fill), (0, 0))
    kept = {entries.entry("recent", fill), entries.entry("new", fill)}
    assert set((tmp_path / "cache/entries").iterdir()) == kept


DAMAGES = {
    "emptied": lambda entry: (entry / "program").write_text(""),
    "overwritten": lambda entry: (entry / "program").write_text("\0" * 5),
    "deleted": lambda entry: (entry / "program").unlink(),
    "not_executable": lambda entry: (entry / "program").chmod(0o600),
    "no_folder": lambda entry: shutil.rmtree(entry) or entry.touch(),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_entry_is_made_again(entries, damage):
    entry = entries.entry("key", fill)
    DAMAGES[damage](entry)
    assert entries.entry("key", fill) == entry and is_whole(entry)


def test_another_users_cache_is_neither_used_nor_changed(entries, tmp_path, monkeypatch):
    theirs = entries.entry("key", lambda folder: (folder / "program").write_text("theirs"))
    monkeypatch.setattr(cache, "_is_ours", lambda path: not path.is_relative_to(tmp_path / "cache"))
    assert is_whole(entries.entry("key", fill))
    assert (theirs / "program").read_text() == "theirs"


@pytest.mark.parametrize("obstacle", ["cache", "cache/entries"])
def test_a_cache_that_cannot_be_written_is_done_without(entries, tmp_path, obstacle):
    (tmp_path / obstacle).parent.mkdir(exist_ok=True)
    (tmp_path / obstacle).touch()
    assert is_whole(entries.entry("key", fill))
    assert is_whole(entries.entry("key", lambda folder: pytest.fail("filled twice")))


def test_a_kill_while_compiling_leaves_nothing_in_the_cache(entries, tmp_path):
    def look(folder):
        fill(folder)
        assert [path.suffix for path in (tmp_path / "cache").rglob("*")] == [".lock"]

    assert is_whole(entries.entry("key", look))


def test_a_relative_xdg_cache_home_is_ignored(tmp_path, monkeypatch):
    monkeypatch.delenv("GOLDTEST_KERNEL_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert cache._root().is_relative_to(tmp_path)


@pytest.mark.parametrize(
    ("output", "has_died"),
    [
        ("", True),
        ("g++: fatal error: Killed signal terminated program cc1plus", True),
        ("kernel:3:1: internal compiler error: Segmentation fault", True),
        ("kernel:3:1: fatal error: error writing to x.s: No space left on device", True),
        ("kernel:3:1: error: 'signal' was not declared in this scope", False),
        ("g++: error: unrecognized command-line option '-std=c++17'", False),
    ],
)
def test_a_death_is_told_from_a_refusal(output, has_died):
    assert compilers.has_died(output) == has_died


def test_a_compiler_that_dies_is_an_error_and_a_problem(run, need):
    need("metal_on_cpu")
    files = {"cxx": "#!/bin/sh\nkill -KILL $$\n", "gpu.py": f"# EXEC: metal\n{ON_GPU}"}
    run.write({**files, "cpu.py": f"# EXEC: c\n# XFAIL: *\n{ON_CPU}"})
    (run.folder / "cxx").chmod(0o700)
    env = {"CXX": str(run.folder / "cxx")}
    out = run.again(".", "-j1", env=env)
    assert list(out.statuses.values()) == ["ERROR", "ERROR"], out.text
    assert out.stdout.count("cxx died") == 2
    doctor = run.command("doctor", env=env)
    assert doctor.code == 1 and "no problems" not in doctor.text and "cxx died" in doctor.text


def test_the_compiler_may_have_flags(run, need):
    need("metal_on_cpu")
    run.write({"gpu.py": f"# EXEC: metal\n{ON_GPU}", "cpu.py": f"# EXEC: c\n{ON_CPU}"})
    out = run.again(".", "-j1", env={"CXX": "env g++ -pipe"})
    assert list(out.statuses.values()) == ["PASS", "PASS"], out.text


def test_a_kernel_may_use_the_names_of_the_headers_macros(run, need):
    need("cuda_on_cpu")
    out = run(f"# EXEC: cuda\n{ON_GPU}")
    assert out.statuses == {"t[cuda]": "PASS"}, out.text
