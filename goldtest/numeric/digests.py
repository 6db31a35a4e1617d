"""Placeholders for the tensors of which a golden holds only the digest.

A placeholder has the tensor's shape and dtype. Its first elements spell the digest and a checksum,
one bit each, and the rest are zero. So it passes through TVM's parser like any constant.
"""

from __future__ import annotations

import hashlib
import math
import re
from collections.abc import Sequence

import numpy as np

from goldtest.numeric import dtypes
from goldtest.numeric.dtypes import Array

_DIGEST_BITS = 48
LEAST_ELEMENTS = 65


def placeholder(digest: str, shape: Sequence[int], dtype: str) -> Array:
    """What a golden file's `digest(...)` gives. Raises ValueError."""
    if not isinstance(digest, str) or not re.fullmatch("[0-9a-f]{12}", digest):
        raise ValueError(f"a digest is 12 hex digits, not {digest!r:.60}")
    element = dtypes.named(dtype)
    if element is None or math.prod(shape) < LEAST_ELEMENTS:
        raise ValueError(f"a digest cannot stand for a {dtype} tensor of shape {tuple(shape)}")
    bits = np.zeros(math.prod(shape), f"u{element.itemsize}")
    bits[:LEAST_ELEMENTS] = _spelling(digest)
    return bits.view(element).reshape(shape)


def digest_in(array: Array) -> str | None:
    """The digest that a placeholder stands for; None for any other array."""
    if array.size < LEAST_ELEMENTS:
        return None
    bits = array.reshape(-1).view(f"u{array.itemsize}")
    digest = np.packbits(bits[:_DIGEST_BITS] != 0).tobytes().hex()
    if (bits[:LEAST_ELEMENTS] != _spelling(digest)).any() or bits[LEAST_ELEMENTS:].any():
        return None
    return digest


def _spelling(digest: str) -> Array:
    content = bytes.fromhex(digest) + hashlib.sha256(digest.encode()).digest()
    return np.unpackbits(np.frombuffer(content, np.uint8))[:LEAST_ELEMENTS]
