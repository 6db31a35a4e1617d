import os

import pytest

GOOD = (
    '# CHECK: A\n@T.prim_func(s_tir=True)\ndef before(A: T.Buffer((4,), "int32")):\n    A[0] = 1\n'
)


def listed(run, *arguments):
    return run.command("--list", *arguments).stdout.splitlines()


def test_discovery_passes_over_helpers_and_excludes(run):
    names = ["a.py", "sub/b.py", "sub/skip_c.py", "skip_d.py", "old/e.py", "conftest.py", "_h.py"]
    run.write(dict.fromkeys([*names, ".git/f.py", "Inputs/g.py", "notes.txt"], GOOD))
    run.write(
        {"goldtest.toml": 'excludes = ["skip_*", "old/"]', "sub/goldtest.toml": "excludes = []"}
    )
    assert listed(run, ".") == ["a.py::a", "sub/b.py::b", "sub/skip_c.py::skip_c"]
    assert listed(run, "_h.py", "a.py", "./a.py") == ["_h.py::_h", "a.py::a"]


def test_ids_and_keywords_choose_tests(run):
    run.write({"t [1].py": GOOD + "# CASE: one\n# PARAM: n in [1, 2]\n# CASE: two\n"})
    assert listed(run, "t [1].py::one") == ["t [1].py::one[n=1]", "t [1].py::one[n=2]"]
    assert listed(run, "t [1].py::one[n=2]") == ["t [1].py::one[n=2]"]
    assert listed(run, ".", "-k", "TWO or (one and not n=2)") == [
        "t [1].py::one[n=1]",
        "t [1].py::two",
    ]


def test_a_keyword_finds_a_wrong_case_by_the_ids_it_would_have(run):
    run.write({"t.py": GOOD + "# PARAM: n in [4]\n# EXEC: llvm\n# RFE: A=7\n"})
    assert listed(run, ".", "-k", "llvm and n=4") == ["t.py::t"]


def test_a_misspelt_target_in_the_environment_is_refused(run):
    run.write({"t.py": GOOD})
    out = run.command(".", env={"TVM_TEST_TARGETS": "cuda;lvm"})
    assert (out.code, "did you mean 'llvm'?" in out.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.py"], "no such file"),
        (["t.py::tt"], "did you mean 't'?"),
        (["t.py", "-k", "nothing"], "no test matches"),
        (["t.py", "-k", "a b"], "-k takes"),
        (["empty"], "no tests found"),
        (["t.py", "-j", "0"], "positive"),
        (["t.py", "--target", "lvm"], "'llvm'"),
        (["t.py", "--require", "cdua"], "'cuda'"),
        (["t.py", "--dry-run"], "--update-goldens"),
        (["t.py", "--json", "t.py"], "not a report"),
        ([], "PATH"),
    ],
)
def test_wrong_usage_exits_with_2(run, arguments, message):
    run.write({"t.py": GOOD, "empty/notes.txt": ""})
    out = run.command(*arguments)
    assert (out.code, message in out.stderr) == (2, True), out.text
    assert (run.folder / "t.py").read_text() == GOOD


@pytest.mark.parametrize(
    ("toml", "texts"),
    [
        ("\ntimout = 3", ["goldtest.toml:2:1", "'timeout'"]),
        ('timeout = "3"', ["positive number"]),
        ("[features]\nslow = 1", ["goldtest.toml:2:1", "true, false"]),
        ('[targets.a]\ntarget = "llvm"\ntraker = "h:1"', ["goldtest.toml:3:1", "'tracker'"]),
        ('[targets.a]\nkey = "k"', ["no 'target'"]),
        ("\n\ntimeout = ", ["goldtest.toml:3", "cannot read"]),
        ("timeout = 3".encode("utf-16"), ["UTF-16"]),
    ],
)
def test_a_wrong_suite_file_is_an_error(run, toml, texts):
    run.write({"t.py": GOOD, "goldtest.toml": toml})
    out = run.command("lint", ".")
    assert out.code == 1
    assert all(text in out.text for text in texts), out.text


def test_unreadable_files_name_the_cause(run):
    run.write(
        {
            "wide.py": GOOD.encode("utf-16"),
            "latin.py": GOOD.encode() + b"# caf\xe9\n",
            "ok.py": GOOD,
        }
    )
    (run.folder / "loop").symlink_to(".")
    (run.folder / "self.py").symlink_to("self.py")
    os.mkfifo(run.folder / "pipe.py")
    (run.folder / "inner").mkdir()
    (run.folder / "inner/goldtest.toml").symlink_to("goldtest.toml")
    with open(run.folder / "huge.py", "wb") as huge:
        huge.truncate(65 * 2**20)
    out = run.again(".")
    assert out.statuses.pop("ok") == "PASS"
    causes = {
        "wide.py": "UTF-16",
        "latin.py": "latin.py:5",
        "loop": "symlink loop",
        "huge.py": "64 MiB",
        "pipe.py": "not a regular file",
        "inner": "cannot read goldtest.toml",
    }
    for name, cause in {**causes, "self.py": "symbolic links"}.items():
        assert (out[name].status, out[name].case) == ("ERROR", None)
        assert cause in out[name].message


def test_a_files_name_need_not_be_utf_8(run):
    run.write({os.fsdecode(b"caf\xe9.py"): GOOD})
    assert [test["status"] for test in run.again(".").tests] == ["PASS"]
