"""A folder through which processes hand on records and data. No writer waits for a reader."""

from __future__ import annotations

import hashlib
import os
import pickle
import threading
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_LENGTH_BYTES = 8


@dataclass(frozen=True)
class RecordLog:
    """A file of pickled records, to which any number of processes append."""

    path: str

    def append(self, record: object) -> None:
        """Adds a record in one write, so that it is never mixed with another."""
        data = pickle.dumps(record, pickle.HIGHEST_PROTOCOL)
        with open(self.path, "ab", buffering=0) as file:
            file.write(len(data).to_bytes(_LENGTH_BYTES, "little") + data)


class LogReader:
    """Each iteration gives the whole records that the earlier ones have not given."""

    def __init__(self, log: RecordLog) -> None:
        self._path = log.path
        self._offset = 0

    def __iter__(self) -> Iterator[Any]:
        if not os.path.exists(self._path):
            return
        with open(self._path, "rb") as file:
            file.seek(self._offset)
            while len(header := file.read(_LENGTH_BYTES)) == _LENGTH_BYTES:
                length = int.from_bytes(header, "little")
                if file.tell() + length > os.fstat(file.fileno()).st_size:
                    return
                record = pickle.loads(file.read(length))
                self._offset = file.tell()
                yield record


@dataclass(frozen=True)
class Spool:
    """Logs, and data that is stored once under its digest."""

    folder: str

    def log(self, name: str) -> RecordLog:
        return RecordLog(os.path.join(self.folder, f"{name}.log"))

    def put(self, data: bytes, compress: bool = True) -> str:
        """Stores data, and gives its digest."""
        digest = hashlib.sha256(data).hexdigest()[:32]
        path = os.path.join(self.folder, digest)
        if not os.path.exists(path):
            staging = f"{path}.{os.getpid()}.{threading.get_ident()}"
            with open(staging, "wb") as file:
                file.write(zlib.compress(data, level=int(compress)))
            os.replace(staging, path)
        return digest

    def get(self, digest: str) -> bytes:
        with open(os.path.join(self.folder, digest), "rb") as file:
            return zlib.decompress(file.read())
