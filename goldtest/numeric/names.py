"""The file name of a snapshot. The updater uses it too, so it imports no NumPy."""

from __future__ import annotations

import hashlib
import json
import re
from pathlib import PurePath

SUFFIX = ".snapshot.npz"


def snapshot_name(path: str, case: str, row: str, func: str | None) -> str:
    """The name, beside the golden file `path`, of one function's results in one PARAM row."""
    words = "-".join(part for part in (case, row, func) if part)
    readable = re.sub(r"[^A-Za-z0-9_-]+", "_", words)[:60]
    # The readable part loses punctuation and, on some file systems, case; the digest does not.
    digest = hashlib.sha256(json.dumps([case, row, func]).encode()).hexdigest()[:10]
    return f"{PurePath(path).stem}.{readable}-{digest}{SUFFIX}"
