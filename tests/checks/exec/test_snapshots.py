"""`REF: snapshot`, from the first update to a refused one."""

import hashlib

import numpy as np

from goldtest.numeric import generators, sizes

SOURCE = """
def scaled(factor):
    @T.prim_func(s_tir=True)
    def main(a: T.handle, b: T.handle):
        n = T.int32()
        A = T.match_buffer(a, (n,), "float32")
        B = T.match_buffer(b, (n,), "float32")
        for i in range(n):
            B[i] = A[i] * T.float32(factor)

    return main

def miscompile(mod):
    return tvm.IRModule({"main": scaled(9.0)})

Before = scaled(2.0)

# RUN: tirx.RemoveNoOp
# EXEC: llvm, via=[jit, export]
# REF: snapshot
"""


def test_life_of_a_snapshot(run):
    def stored():
        return {path.name: path.read_bytes() for path in run.folder.glob("*.snapshot.npz")}

    missing = run(SOURCE)
    assert set(missing.statuses.values()) == {"ERROR"}
    assert "there is no snapshot" in missing.text and "--update-goldens" in missing.text

    assert run(SOURCE, "--update-goldens", "--seed", "3").code == 0
    first = stored()
    (name,) = first
    with np.load(run.folder / name, allow_pickle=False) as arrays:
        assert sorted(arrays) == ["1.B", "2.B", "index.json"]
    assert set(run(SOURCE, "--seed", "7").statuses.values()) == {"PASS"}

    run(SOURCE.replace("2.0", "2.000001"), "--update-goldens")
    assert stored() == first

    tripled = SOURCE.replace("2.0", "3.0")
    stale = run(tripled)
    assert set(stale.statuses.values()) == {"FAIL"}
    assert "differs from the snapshot" in stale.text and "--update-goldens" in stale.text

    refused = run(tripled.replace("tirx.RemoveNoOp", "miscompile"), "--update-goldens")
    assert refused.code == 1 and stored() == first
    assert {test["step"] for test in refused.tests} == {"miscompile"}

    (run.folder / name).write_bytes(b"damaged")
    assert run(SOURCE, "--update-goldens").code == 0
    assert stored() == first


def test_an_overrun_is_not_stored(run):
    out = run(SOURCE.replace("range(n)", "range(n + 1)"), "--update-goldens")
    assert out.code == 1 and "out of bounds" in out.text
    assert not list(run.folder.glob("*.npz"))


def test_the_values_on_which_stored_snapshots_depend():
    """If this fails, users' snapshots would too: keep the values, or raise the format's version."""
    digest = hashlib.sha256(repr(sizes.draw("nm", {}, "0/0", second=False)).encode())
    made = [generators.uniform(0, 9), generators.normal(), generators.integers(9)]
    for generator in (generators.DEFAULT, generators.specials(), *made):
        for dtype in ("<f4", "<i4"):
            digest.update(generator.draw("0/0/A", (50,), np.dtype(dtype)).tobytes())
    assert digest.hexdigest()[:16] == "3b36cc391c8addb2"
