"""Generators, casts, tolerances and the snapshot format, on their own."""

import hashlib
import subprocess
import sys

import numpy as np
import pytest

from goldtest.numeric import dtypes, generators, guards, sizes, snapshots
from goldtest.numeric.names import snapshot_name
from goldtest.numeric.tolerance import Tolerance, steps

FLOATS = ["float16", "float32", "float64", "bfloat16", "float8_e4m3fn", "float8_e5m2"]
INTEGERS = ["int8", "int64", "uint8", "uint64"]


def test_stream_is_splitmix64():
    state = int.from_bytes(hashlib.sha256(b"key").digest()[:8], "little")
    expected = []
    for _ in range(5):
        z = state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        expected.append(z ^ z >> 31)
    stream = generators.Stream("key")
    assert [*stream.bits(2), *stream.bits(3)] == expected


@pytest.mark.parametrize("name", [*FLOATS, *INTEGERS, "bool"])
def test_defaults_and_their_contrast(name):
    dtype = dtypes.named(name)
    for key in "abcdefgh":
        values = generators.DEFAULT.draw(key, (2,), dtype)
        wide = values.astype(np.float64)
        if name.startswith("uint"):
            assert wide.min() >= 1
        else:
            assert wide.min() <= 0 <= wide.max() and wide.min() < wide.max()
        assert wide.all() or name not in INTEGERS
        assert Tolerance().wrong(generators.contrast(values), values).all()


@pytest.mark.parametrize("name", FLOATS)
def test_specials(name):
    values = generators.specials().draw("", (13,), dtypes.named(name)).astype(np.float64)
    assert np.isnan(values).any()
    assert set(np.signbit(values[values == 0])) == {False, True}
    assert np.isinf(values).sum() == (0 if name == "float8_e4m3fn" else 2)


def test_generators_keep_to_their_ranges():
    def draw(generator, name):
        return generator.draw("", (4000,), np.dtype(name))

    assert set(draw(generators.integers(-2, 2), "int8")) == {-2, -1, 0, 1}
    assert draw(generators.integers(2**64), "uint64").max() > 2**63
    assert -1 <= draw(generators.uniform(-1, 0), "float32").min() < -0.99
    values = draw(generators.normal(5, 10), "float64")
    assert abs(values.mean() - 5) < 1 and abs(values.std() - 10) < 1
    with pytest.raises(ValueError, match="299"):
        draw(generators.integers(300), "uint8")


@pytest.mark.parametrize("count", [1, 3, 4, 8])
def test_drawn_sizes(count):
    names = [f"n{i}" for i in range(count)]
    first, second = (sizes.draw(names, {}, "key", again) for again in (False, True))
    for drawn in first, second:
        assert len(set(drawn.values())) == count
        assert all(size & (size - 1) for size in drawn.values())
    assert all(first[name] != second[name] for name in names)


@pytest.mark.parametrize(
    ("value", "name"),
    [
        (-1, "uint8"),
        ([0.5], "int32"),
        (2, "bool"),
        (1e6, "float16"),
        (1000, "float8_e4m3fn"),
        (np.array([np.nan]), "int32"),
        (np.array([2.0**63]), "int64"),
        (1j, "float32"),
    ],
)
def test_casts_that_would_change_a_value(value, name):
    with pytest.raises(ValueError):
        dtypes.cast(value, dtypes.named(name))


def test_large_integers_are_not_rounded():
    assert dtypes.cast([2**64 - 1, 1], np.dtype("uint64")).tolist() == [2**64 - 1, 1]


@pytest.mark.parametrize(
    ("name", "near", "far"),
    [
        ("float64", 1 + 1e-10, 1 + 3e-10),
        ("float32", 1 + 1e-5, 1 + 3e-5),
        ("float16", 1.002, 1.003),
        ("bfloat16", 1.016, 1.024),
        ("float8_e4m3fn", 1.125, 1.25),
    ],
)
def test_default_tolerances(name, near, far):
    actual, expected = (dtypes.cast(v, dtypes.named(name)) for v in ([near, far], [1, 1]))
    assert Tolerance().wrong(actual, expected).tolist() == [False, True]


def test_steps_cross_zero():
    tiny = np.finfo("float32").smallest_subnormal
    assert steps(np.float32([tiny, 0.0]), np.float32([-tiny, -0.0])).tolist() == [2, 0]


def test_guard_bands_differ_between_buffers():
    a, b = (guards.surround(np.zeros(3, "int8"), salt) for salt in (0, 1))
    assert a.ctypes.data % 64 == 0 and not guards.breaches(a, 0, "a")
    a[guards.WIDTH + 3] = b[guards.WIDTH + 3]
    assert [fault.message for fault in guards.breaches(a, 0, "a", 1)] == [
        "out-of-bounds write past the end of a, at element 3 of 3"
    ]


def test_snapshots_keep_dtypes_and_tuples():
    half = dtypes.cast([1.5, -2], dtypes.named("bfloat16"))
    data = snapshots.encode([{"return": (half, (np.array(True), None, "text"))}])
    (first, (flag, nothing, text)) = snapshots.decode(data)[0]["return"]
    assert first.dtype == half.dtype and first.tolist() == [1.5, -2]
    assert (flag.shape, flag.item(), nothing, text) == ((), True, None, "text")
    with pytest.raises(snapshots.Unreadable):
        snapshots.decode(data[:-30])


def test_snapshot_names():
    keys = [("a", "", None), ("A", "", None), ("a", "n=1", None), ("a", "n/1", None)]
    keys += [("a", "", "n=1"), ("é" * 300, "", None)]
    names = [snapshot_name("dir/t.py", *key) for key in keys]
    assert len({name.lower() for name in names}) == len(keys)
    for name in names:
        assert name.startswith("t.") and name.endswith(".snapshot.npz")
        assert name.isascii() and "/" not in name and len(name) < 100


def test_names_and_ways_import_nothing_heavy():
    code = "import sys, goldtest.numeric.names, goldtest.executors; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "tvm"} & set(loaded)
