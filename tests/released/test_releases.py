"""Files as each release wrote and accepted them. Never update or edit them.

A release has a folder, and beside it the JSON report that it wrote for that folder.
"""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

DIGESTS = {
    "version_1": "c0ce50bcbf1e27fc5b2022ca9640e8edb4be6a51bd167d86a1ed184a678a193a",
    "release_0_2": "6cbfa01e894dde0c5695fee955f5d9a92a6b7e8bfabd5b96d80c9252e6ccb296",
}


def contents(folder):
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir()) if path.is_file()}


@pytest.fixture(params=DIGESTS)
def frozen(request):
    return Path(__file__).with_name(request.param)


@pytest.fixture
def report(frozen):
    return json.loads(frozen.with_suffix(".json").read_text())


@pytest.fixture
def copy(run, frozen):
    shutil.copytree(frozen, run.folder, dirs_exist_ok=True)
    return run


def test_the_files_are_as_released(frozen, report):
    digest = hashlib.sha256(repr((contents(frozen), report)).encode())
    assert digest.hexdigest() == DIGESTS[frozen.name]


def test_every_verdict_and_field_of_the_report_holds(copy, report):
    out = copy.again(".")
    assert [test["id"] for test in out.tests] == [test["id"] for test in report["tests"]]
    for now, then in zip(out.tests, report["tests"], strict=True):
        for field in then.keys() - {"seconds", "message"}:
            assert now[field] == then[field], (field, now)
        assert isinstance(now["seconds"], float)
        if then["status"] != "PASS":
            assert then["message"].partition("\n")[0] in now["message"]


def test_an_update_leaves_every_byte(copy, frozen):
    out = copy.again(".", "-k", "not statuses.py", "--update-goldens")
    assert set(out.statuses.values()) == {"PASS"}, out.text
    assert contents(copy.folder) == contents(frozen)
