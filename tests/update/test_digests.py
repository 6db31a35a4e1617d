"""Large constants, and those of the input, are written as digests."""

import re

import numpy as np
import pytest

from goldtest.numeric import digests, dtypes

MODEL = """\
# RUN: relax.FoldConstant
values = np.arange(300, dtype="float32")
values[77] = 1
held, small, large = (relax.const(values[:n].reshape(-1, 10)) for n in (100, 80, 300))

@R.function
def before(x: R.Tensor((1, 10), "float32")):
    with R.dataflow():
        a = R.add(x, held)
        b = R.add(x, R.negative(small))
        c = R.add(x, R.negative(large))
        R.output(a, b, c)
    return a, b, c
"""


def test_a_golden_of_digests_is_structural_and_notices_a_changed_value(run):
    files = {"goldtest.toml": "max_stored_elements = 200"}
    assert run(MODEL, "--update-goldens", files=files).code == 0
    path = run.folder / "t.py"
    golden = path.read_text()
    shapes = re.findall(r'digest\("[0-9a-f]{12}", (\(.*?\)), "float32"\)', golden)
    assert shapes == ["(10, 10)", "(30, 10)"]
    assert golden.count("stored(") == len(list(run.folder.glob("*.npy"))) == 1

    # The other setting would write another golden, but this one is still equal.
    run.write({"goldtest.toml": ""})
    assert run.again("t.py", "--update-goldens").code == 0
    assert path.read_text() == golden

    run.write(
        {
            "held.py": golden.replace("values[77] = 1", "values[77] = 1; values[90] = 0"),
            "made.py": golden.replace("values[77] = 1", "values[77] = 1; values[299] = 0"),
        }
    )
    outcome = run.again(".", "-j1")
    assert [test["status"] for test in outcome.tests] == ["FAIL", "FAIL", "PASS"]
    assert "(10, 10) has other values: expected has the digest" in outcome.of_file("held.py").text
    assert "(30, 10) has other values" in outcome.of_file("made.py").text


def test_opt_elides_constants_and_its_output_is_no_input(run):
    run.write({"t.py": MODEL})
    flags = ["-p", "relax.LegalizeOps", "--func"]
    elided = run.command("opt", "t.py", *flags, "main", "--elide-constants").stdout
    assert elided.count("digest(") == 3 and "stored" not in elided
    assert "has only the digest of a constant" in run.command("opt", stdin=elided).stderr
    assert re.findall(r"def (\w+)", run.command("opt", "t.py", *flags, "add").stdout) == ["add"]
    assert "did you mean 'main'" in run.command("opt", "t.py", *flags, "mian").stderr


@pytest.mark.parametrize("dtype", ["bool", "int8", "bfloat16", "float8_e4m3fn", "float64"])
def test_a_placeholder_gives_back_its_digest(dtype):
    assert digests.digest_in(digests.placeholder("0123456789ab", (5, 13), dtype)) == "0123456789ab"
    assert digests.digest_in(np.zeros(65, dtypes.named(dtype))) is None
