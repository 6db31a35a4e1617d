import ml_dtypes
import numpy as np
import pytest

from goldtest import stored


@pytest.mark.parametrize("dtype", ["float32", "bool", ml_dtypes.bfloat16, ml_dtypes.float8_e5m2])
@pytest.mark.parametrize("shape", [(), (2, 3)])
def test_an_array_survives(dtype, shape, tmp_path):
    array = np.ones(shape, dtype)
    name, content = stored.encode("case", array)
    (tmp_path / name).write_bytes(content)
    loaded = stored.load(tmp_path, name)
    assert (loaded.dtype, loaded.shape, loaded.tobytes()) == (array.dtype, shape, array.tobytes())


def test_the_file_depends_on_the_values_and_not_on_their_layout():
    array = np.arange(6, dtype="int32").reshape(2, 3)
    same = np.asfortranarray(array).astype(">i4")
    assert stored.encode("case", array) == stored.encode("case", same)
    assert stored.encode("case", array)[0] != stored.encode("case", array.reshape(3, 2))[0]


def test_a_missing_changed_or_damaged_file_is_refused(tmp_path):
    name, content = stored.encode("case", np.arange(3))
    with pytest.raises(stored.StoredError, match="missing"):
        stored.load(tmp_path, name)
    for bad, words in [(content[:-1] + b"\1", "does not fit"), (content[:20], "damaged")]:
        (tmp_path / name).write_bytes(bad)
        with pytest.raises(stored.StoredError, match=words):
            stored.load(tmp_path, name)


def test_a_path_is_no_name(tmp_path):
    with pytest.raises(stored.StoredError, match="not the name"):
        stored.load(tmp_path, "../case.0123456789ab.npy")
