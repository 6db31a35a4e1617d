"""Shortcuts through TVM's parser, which takes nearly all the time of a test.

They give the same IR, spans and diagnostics as the plain parser. They apply only within
`with SHORTCUTS`, only to a TVM whose parser they were checked against, and not at all with
GOLDTEST_PLAIN_PARSER=1.
"""

from __future__ import annotations

import functools
import hashlib
import os
from pathlib import Path

import tvm

from goldtest.tvmapi.patches import Patches, Replacement

_RELIED_ON = (
    "script/ir_builder/base.py",
    "script/parser/core/diagnostics.py",
    "script/parser/core/doc.py",
    "script/parser/core/doc_core.py",
    "script/parser/core/evaluator.py",
    "script/parser/core/parser.py",
    "script/parser/core/utils.py",
    "script/parser/ir/entry.py",
    "relax/script/parser/entry.py",
    "relax/script/parser/parser.py",
    "tirx/script/parser/entry.py",
    "tirx/script/parser/parser.py",
)
# To add a release: add its `parser_digest()`, and run the tests of this module on it.
_RELEASES = {"5ac1c2a3d5e57f98": "0.26", "453549f114df1de1": "0.27"}


@functools.cache
def parser_digest() -> str:
    """Identifies the source of the parts of TVM that the shortcuts replace or rely on."""
    digest = hashlib.sha256()
    for name in _RELIED_ON:
        try:
            digest.update((Path(tvm.__file__).parent / name).read_bytes().replace(b"\r", b""))
        except OSError:
            return ""
    return digest.hexdigest()[:16]


def enabled() -> bool:
    """Whether the shortcuts are wanted, and were checked against this TVM's parser."""
    return os.environ.get("GOLDTEST_PLAIN_PARSER") != "1" and parser_digest() in _RELEASES


@functools.cache
def _replacements() -> list[Replacement]:
    # Imported only now: on an unknown TVM, what they import may not exist.
    from goldtest.tvmapi.parsing.fast import parser_parts

    return parser_parts.replacements(_RELEASES[parser_digest()])


SHORTCUTS = Patches(lambda: _replacements() if enabled() else [])
