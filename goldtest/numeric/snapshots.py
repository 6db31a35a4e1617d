"""Stored results: an .npz file that is the same bytes for the same numbers.

Inputs are not stored. They are drawn from seed 0 by goldtest's own generators, whose values are
part of this format.
"""

from __future__ import annotations

import io
import json
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from goldtest.numeric.dtypes import named
from goldtest.numeric.references import Tree, label_of

VERSION = 1
SEED = 0
_INDEX = "index.json"


class Unreadable(Exception):
    """The bytes are no snapshot that this release can read."""


class TooNew(Unreadable):
    """A later release wrote it, so this one must not overwrite it."""


def encode(sets: Sequence[Mapping[str, Tree]]) -> bytes:
    """The file for each input set's results."""
    members: dict[str, bytes] = {}

    def entry(tree: Tree, name: str) -> Any:
        if isinstance(tree, tuple):
            return [entry(item, f"{name}.{index}") for index, item in enumerate(tree)]
        if not isinstance(tree, np.ndarray):
            return tree
        # The .npy format has no names for bfloat16 and float8.
        plain = tree if tree.dtype.isbuiltin == 1 else tree.view(f"u{tree.itemsize}")
        stream = io.BytesIO()
        np.save(stream, plain, allow_pickle=False)
        members[f"{name}.npy"] = stream.getvalue()
        return {"file": f"{name}.npy", "dtype": tree.dtype.name}

    index = [
        {name: entry(tree, f"{number}.{label_of(name)}") for name, tree in results.items()}
        for number, results in enumerate(sets, 1)
    ]
    members[_INDEX] = json.dumps({"version": VERSION, "sets": index}).encode()
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        for name, data in members.items():
            # No time, platform or compression: each would make the bytes differ between machines.
            info = zipfile.ZipInfo(name)
            info.create_system, info.external_attr = 3, 0o644 << 16
            packed.writestr(info, data)
    return archive.getvalue()


def decode(data: bytes) -> list[Mapping[str, Tree]]:
    """Each input set's results. Raises Unreadable."""

    def tree(entry: Any) -> Tree:
        if isinstance(entry, list):
            return tuple(map(tree, entry))
        if entry is None or isinstance(entry, str):
            return entry
        dtype = named(entry["dtype"])
        if dtype is None:
            raise ValueError(f"unknown dtype {entry['dtype']}")
        stored = np.load(io.BytesIO(packed.read(entry["file"])), allow_pickle=False)
        return np.asarray(stored).view(dtype)

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as packed:
            index = json.loads(packed.read(_INDEX))
            if index["version"] > VERSION:
                raise TooNew(f"its format is version {index['version']}; upgrade goldtest")
            return [{name: tree(item) for name, item in each.items()} for each in index["sets"]]
    except (zipfile.BadZipFile, ValueError, KeyError, TypeError, AttributeError, EOFError) as error:
        raise Unreadable(str(error)) from None
