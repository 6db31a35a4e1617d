"""Files as format version 1 wrote and accepted them. Never update or edit them."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

FROZEN = Path(__file__).with_name("version_1")
REPORT = json.loads(Path(__file__).with_name("version_1.json").read_text())
DIGEST = "c0ce50bcbf1e27fc5b2022ca9640e8edb4be6a51bd167d86a1ed184a678a193a"


def contents(folder):
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir()) if path.is_file()}


@pytest.fixture
def copy(run):
    shutil.copytree(FROZEN, run.folder, dirs_exist_ok=True)
    return run


def test_the_files_are_as_released():
    digest = hashlib.sha256(repr((contents(FROZEN), REPORT)).encode())
    assert digest.hexdigest() == DIGEST


def test_every_verdict_and_field_of_the_report_holds(copy):
    out = copy.again(".")
    assert [test["id"] for test in out.tests] == [test["id"] for test in REPORT["tests"]]
    for now, then in zip(out.tests, REPORT["tests"], strict=True):
        for field in then.keys() - {"seconds", "message"}:
            assert now[field] == then[field], (field, now)
        assert isinstance(now["seconds"], float)
        if then["status"] != "PASS":
            assert then["message"].partition("\n")[0] in now["message"]


def test_an_update_leaves_every_byte(copy):
    out = copy.again(".", "-k", "not statuses.py", "--update-goldens")
    assert set(out.statuses.values()) == {"PASS"}, out.text
    assert contents(copy.folder) == contents(FROZEN)
