"""Arrays kept in NumPy files beside a golden file, named after their content."""

from __future__ import annotations

import hashlib
import io
import re
from pathlib import Path
from typing import Any

NAME = re.compile(r"[^/\\]*\.(?P<digest>[0-9a-f]{12})\.npy")


class StoredError(ValueError):
    """A stored file is missing, or is not what its name says."""


def digest(array: Any) -> str:
    """Twelve hex digits that follow from the dtype, the shape and the bits of an array."""
    array = _canonical(array)
    head = f"{array.dtype.name}{list(array.shape)}".encode()
    return hashlib.sha256(head + array.tobytes()).hexdigest()[:12]


def encode(stem: str, array: Any) -> tuple[str, bytes]:
    """The name and the content of the file that holds `array`."""
    import numpy as np

    array = _canonical(array)
    name = f"{stem}.{digest(array)}.npy"
    if array.dtype.type.__module__ == "ml_dtypes":
        # NumPy's format cannot name bfloat16 or float8, so a field's name carries the dtype.
        array = array.view([(array.dtype.name, f"<u{array.dtype.itemsize}")])
    content = io.BytesIO()
    np.save(content, array, allow_pickle=False)
    return name, content.getvalue()


def load(folder: Path, name: str) -> Any:
    """The array that `encode` gave this name."""
    if not NAME.fullmatch(name):
        raise StoredError(f"'{name}' is not the name of a stored file: STEM.<12 hex digits>.npy")
    try:
        content = (folder / name).read_bytes()
    except FileNotFoundError:
        raise StoredError(f"the stored file '{name}' is missing from {folder}") from None
    except OSError as error:
        raise StoredError(f"the stored file '{name}' cannot be read: {error.strerror}") from None
    return decode(name, content)


def decode(name: str, content: bytes) -> Any:
    """The array in `content`, which must fit the digest in `name`."""
    import numpy as np

    try:
        array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
        if array.dtype.names:
            import ml_dtypes

            array = array.view(np.dtype(getattr(ml_dtypes, array.dtype.names[0])))
    except Exception as error:  # a damaged header fails in the tokenizer, the allocator, ...
        raise StoredError(f"the stored file '{name}' is damaged: {error}") from None
    if not name.endswith(f".{digest(array)}.npy"):
        raise StoredError(f"the content of the stored file '{name}' does not fit its name's hash")
    return array


def _canonical(array: Any) -> Any:
    """Row-major and little-endian, so that equal arrays have equal bytes on every machine."""
    import numpy as np

    array = np.asarray(array, order="C")
    little = array.dtype.newbyteorder("<")
    return array.astype(little) if array.dtype.str.startswith(">") else array
