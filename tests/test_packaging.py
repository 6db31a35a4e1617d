import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
GOLDEN = """
# RUN: tirx.RemoveNoOp
# EXPECT: unchanged
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    A[0] = 1
"""


def test_the_wheel_holds_the_grammar_and_runs_outside_the_checkout(run):
    # By way of the source archive, as pip does it.
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", run.folder / "dist", ROOT]
    subprocess.run(build, check=True, capture_output=True)
    (wheel,) = (run.folder / "dist").glob("*.whl")
    site = run.folder / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    assert (site / "goldtest/grammar/directives.lark").is_file()
    for folder in ("goldtest/executors/gpu/on_cpu", "goldtest/tvmapi/runtime/nvrtc_headers"):
        files = [path for path in (ROOT / folder).rglob("*") if path.is_file()]
        wanted = [path.relative_to(ROOT) for path in files if path.suffix != ".pyc"]
        assert wanted and [path for path in wanted if not (site / path).is_file()] == []
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"goldtest"}
    where = f"import goldtest\nassert goldtest.__file__.startswith({os.fspath(site)!r})\n"
    out = run(where + GOLDEN, env={"PYTHONPATH": str(site)})
    assert out.statuses == {"t": "PASS"}, out.text
