"""The recipe for a directive in docs/development.md works, on a copy of the package."""

import re
import shutil
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[1]
GOLDEN = """
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1,), "int32")):
    A[0] = 1
# CASE: right
# FUNCTIONS: 1
# CASE: wrong
# FUNCTIONS: 2
"""


def insert(path, marker, text):
    path.write_text(path.read_text().replace(marker, marker + text, 1))


def test_a_directive_takes_a_rule_a_module_and_a_row(run, tmp_path_factory):
    copy = tmp_path_factory.mktemp("copy")
    for folder in ("goldtest", "grammar"):
        shutil.copytree(ROOT / folder, copy / folder)
    page = (ROOT / "docs/development.md").read_text()
    rule, module, row = map(
        textwrap.dedent, re.findall(r"^   ```\w+\n(.*?)   ```", page, re.M | re.S)
    )
    insert(copy / "grammar/directives.lark", '"RUN" ":" pipeline\n', rule)
    (copy / "goldtest/checks/functions.py").write_text(module)
    insert(copy / "goldtest/syntax/directives.py", "_ROWS = (\n", row)
    out = run(GOLDEN, env={"PYTHONPATH": str(copy)})
    assert out.statuses == {"right": "PASS", "wrong": "FAIL"}, out.text
    assert "the output has 1 functions" in out["wrong"].message
