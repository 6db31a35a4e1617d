"""Puts modules and other values into a spool, and takes them out again."""

from __future__ import annotations

import pickle
import re
from collections import deque
from typing import Any

from goldtest.process.spool import LogReader, Spool
from goldtest.tvmapi.types import Module

# Without these, a module has one digest wherever in a file it is written.
_POSITION = re.compile(rb'"line":\d+,"column":\d+,"end_line":\d+,"end_column":\d+')
_NO_POSITION = b'"line":1,"column":1,"end_line":1,"end_column":1'
# A model's weights are stored once, and not with each module that holds them.
_TENSOR = b'{"type":"ffi.Tensor","data":"'


class ModuleSaver:
    """Saves modules. One that is handed from call to call is serialised once."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._recent: deque[tuple[Module, str]] = deque(maxlen=2)

    def save(self, module: Module) -> str:
        """Gives the digest of a module that nobody will change. Raises what TVM raises."""
        from tvm_ffi.serialization import to_json_graph_str

        for known, digest in tuple(self._recent):
            if _shares_everything(known, module):
                return digest
        first, *rest = to_json_graph_str(module).encode().split(_TENSOR)
        texts = [first]
        for piece in rest:
            data, _, text = piece.partition(b'"')
            texts.append(f'{self._spool.put(data, compress=False)}"'.encode() + text)
        digest = self._spool.put(_POSITION.sub(_NO_POSITION, _TENSOR.join(texts)))
        self._recent.append((module, digest))
        return digest


def json_of(spool: Spool, digest: str) -> bytes:
    """A saved module, as TVM's JSON."""
    first, *rest = spool.get(digest).split(_TENSOR)
    texts = [first]
    for piece in rest:
        of_tensor, quote, text = piece.partition(b'"')
        texts += [_TENSOR, spool.get(of_tensor.decode()), quote, text]
    return b"".join(texts)


def load_module(spool: Spool, digest: str) -> Module:
    """Raises what TVM raises."""
    from tvm_ffi.serialization import from_json_graph_str

    return from_json_graph_str(json_of(spool, digest).decode())


def note_origin(spool: Spool, after: str, before: str) -> None:
    """Notes that one saved module was made of another."""
    spool.log(after).append(before)


def origin_of(spool: Spool, digest: str) -> str | None:
    """The module of which a saved one was first made, if a recorded call made it."""
    return next(iter(LogReader(spool.log(digest))), None)


def save_value(spool: Spool, value: object) -> str | None:
    """The digest of a pickled value. None if it cannot be pickled."""
    try:
        return spool.put(pickle.dumps(value))
    except Exception:
        return None


def load_value(spool: Spool, digest: str | None) -> Any:
    """Raises LookupError for a value that was not saved, and what unpickling raises."""
    if digest is None:
        raise LookupError("the value could not be pickled")
    return pickle.loads(spool.get(digest))


def is_changed(before: Module, after: Module) -> bool:
    """Whether two modules differ in more than names."""
    from tvm_ffi import structural_equal

    if _shares_everything(before, after):
        return False
    try:
        return not structural_equal(before, after, True)
    except Exception:  # Some attributes cannot be compared.
        return True


def _shares_everything(first: Module, second: Module) -> bool:
    """Whether two modules hold the very same objects."""
    one, other = _parts(first), _parts(second)
    if len(one) != len(other):
        return False
    return all(a is b or a.same_as(b) for a, b in zip(one, other, strict=True))


def _parts(module: Module) -> list[Any]:
    parts = [part for entry in module.functions.items() for part in entry]
    return [*parts, *(each for each in (module.attrs, module.global_infos) if each is not None)]
