"""Cases with the verdict of LLVM 19, except that the misspelt directives of `typo_*` must fail."""

import json
from pathlib import Path

import pytest

CASES = json.loads(Path(__file__).with_name("llvm_verdicts.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_verdict(filecheck, capsys, case):
    status = filecheck(case["checks"], case["input"], *case["flags"])
    printed = capsys.readouterr()
    assert (status == 0) == case["passes"]
    assert (printed.err == "") == case["passes"]
    assert printed.out == ""
