"""`goldtest init` writes a suite that passes, and overwrites nothing."""

import subprocess
import sys
from pathlib import Path

import pytest


def test_the_new_suite_passes_strictly_with_its_proof(run):
    assert run.command("init", "my suite").code == 0
    out = run.again("my suite")
    assert out.statuses == {"example": "PASS", "example[llvm]": "PASS", "example[prove]": "PASS"}

    (run.folder / "my suite/example.py").write_text("mine")
    (run.folder / "my suite/ruff.toml").unlink()
    again = run.command("init", "my suite")
    assert again.code == 2 and "example.py" in again.stderr
    assert (run.folder / "my suite/example.py").read_text() == "mine"
    assert not (run.folder / "my suite/ruff.toml").exists()


def test_ruff_accepts_it(run):
    ruff = Path(sys.executable).with_name("ruff")
    if not ruff.exists():
        pytest.skip("ruff is not installed")
    run.command("init", "suite")
    for command in (["check"], ["format", "--check"]):
        subprocess.run([ruff, *command, "suite"], cwd=run.folder, check=True)


def test_a_project_keeps_its_own_settings(run):
    run.write({"pyproject.toml": "[tool.ruff]\n", "src/a.py": "", "fresh/.gitignore": ""})
    out = run.command("init", ".")
    assert out.code == 2 and "goldtest init goldens" in out.stderr
    assert {path.name for path in run.folder.iterdir()} == {"pyproject.toml", "src", "fresh"}
    assert run.command("init", "fresh").code == 0


def test_a_place_that_cannot_be_written(run):
    run.write({"file": ""})
    out = run.command("init", "file/suite")
    assert out.code == 2 and "cannot write" in out.stderr
