import sys

PLAIN = "def test_plain():\n    pass\n"
TRAP = "open('ran', 'w').close()\n"


def test_collects_what_the_command_lists_and_runs_nothing(project):
    good = project.good
    project.write(
        {
            "tvm/__init__.py": TRAP,
            "g/goldtest.toml": 'excludes = ["test_draft.py"]',
            "g/__init__.py": TRAP,
            "g/_helper.py": TRAP,
            "g/test_named_like_a_test.py": TRAP + good,
            "g/test_draft.py": TRAP + good,
            "g/no_directive.py": TRAP,
            "g/verdicts.py": project.verdicts,
            "g/build/a.py": good,
            "g/.hidden/a.py": good,
            "g/Inputs/test_input.py": TRAP + good,
            "g/Inputs/inner/goldtest.toml": "",
            "g/Inputs/inner/a.py": good,
        }
    )
    (project.path / "g/z_again.py").symlink_to("verdicts.py")
    (project.path / "g/broken.py").symlink_to("nowhere.py")
    (project.path / "g/build/loop").symlink_to("..")
    listed = project.pytester.run(sys.executable, "-m", "goldtest", "g", "--list").outlines
    assert {"g/build/a.py::a", "g/broken.py", "g/build/loop", "g/no_directive.py"} < {*listed}
    assert project.collect(
        "g", "--doctest-modules", "--ignore=g/__init__.py", "--ignore=g/_helper.py"
    ) == sorted(listed)
    assert not (project.path / "ran").exists()


def test_named_paths_ini_folders_and_ordinary_tests(project):
    project.write(
        {
            "pytest.ini": "[pytest]\ngoldtest_paths = plain",
            "plain/a.py": project.good,
            "plain/build/a.py": project.good,
            "g/goldtest.toml": 'excludes = ["unit"]',
            "g/unit/test_unit.py": PLAIN,
            "g/_draft.py": project.good,
            "g/verdicts.py": project.verdicts,
            "g/header.py": f"# REF: A=1\n{project.good}# CASE: a\n# CASE: b\n",
            "g/typo.py": f"# EXEC: llvm\n# RFE: A=1\n{project.good}",
            "tests/test_plain.py": PLAIN,
        }
    )
    named = ("g/_draft.py", "g/verdicts.py::rows", "g/verdicts.py::computes[llvm]")
    named += ("g/header.py::a", "g/typo.py::typo[llvm]")
    assert project.collect("plain", "--ignore=plain/build", "g/unit", "tests", *named) == [
        "g/_draft.py::_draft",
        "g/header.py",
        "g/header.py::a",
        "g/typo.py::typo",
        "g/unit/test_unit.py::test_plain",
        "g/verdicts.py::computes[llvm]",
        "g/verdicts.py::rows[n=7]",
        "g/verdicts.py::rows[n=8]",
        "plain/a.py::a",
        "tests/test_plain.py::test_plain",
    ]


def test_a_misspelt_ini_folder_is_refused(project):
    done = project.pytest("-o", "goldtest_paths=goldnes")
    assert done.ret == 4 and "goldnes, which is not a folder" in done.text


def test_markers_and_keywords_select(project):
    cases = (
        "# CASE: runs\n# EXEC: llvm, cuda\n# REF: A=1\n"
        '# CASE: emits\n# EMIT: cuda(arch="sm_80"), prefix=CUDA\n# CUDA: x\n'
        "# CASE: requires\n# REQUIRES: linux && metal\n"
        "# CASE: avoids\n# REQUIRES: !cuda\n"
        "# CASE: wrong\n# EXEC: cuda\n# RFE: A=1\n"
    )
    project.write({"g/goldtest.toml": "", "g/t.py": project.good + cases, "g/bad.py": ""})
    assert project.collect("--strict-markers", "-m", "golden and gpu") == [
        "g/t.py::requires",
        "g/t.py::runs[cuda]",
        "g/t.py::wrong",
    ]
    assert project.collect("-m", "cuda and not gpu") == ["g/t.py::emits[CUDA]"]
    assert project.collect("-k", "avoids") == ["g/bad.py", "g/t.py::avoids"]


def test_with_no_suite_it_loads_little_and_leaves_the_flag_to_its_owner(project):
    owner = "def pytest_addoption(parser):\n    parser.addoption('--update-goldens', action='store_true')\n"
    test = """
import sys

def test_it(request):
    assert request.config.pluginmanager.has_plugin("goldtest")
    assert request.config.getoption("update_goldens")
    assert not {"tvm", "lark", "rich", "numpy", "filecheck", "goldtest.plan"} & {*sys.modules}
"""
    # A suite that is not asked for counts as none.
    project.write({"owner.py": owner, "test_it.py": test, "g/goldtest.toml": ""})
    project.pytest("-p", "owner", "--update-goldens", "test_it.py").assert_outcomes(passed=1)
    (project.path / "g/goldtest.toml").unlink()
    project.write({"conftest.py": owner})
    project.pytest("--update-goldens").assert_outcomes(passed=1)
    # This one is loaded during collection, after the command line was read.
    project.write({"conftest.py": "", "late/conftest.py": owner, "late/test_late.py": PLAIN})
    project.pytest("--update-goldens", "-k", "late").assert_outcomes(passed=1)
