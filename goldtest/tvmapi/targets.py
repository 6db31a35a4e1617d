"""TVM's targets."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import tvm

from goldtest.failure import Span, mistake, suggest


@functools.cache
def kinds() -> frozenset[str]:
    return frozenset(str(kind) for kind in tvm.target.Target.list_kinds())


def kind_of(target: Any) -> str:
    return str(target.kind.name)


def make(spec: Any, attributes: Mapping[str, Any], host: Any, span: Span) -> Any:
    """A Target from a kind, a tag, a table or another Target. Raises Mistake."""
    if isinstance(spec, str) and spec not in kinds() and not spec.lstrip().startswith("{"):
        tags = [str(tag) for tag in tvm.target.list_tags() or ()]
        if spec not in tags:
            hint = suggest(spec, [*kinds(), *tags])
            if " -" in spec:
                hint = 'write attributes as in llvm(mcpu="skylake")'
            raise mistake(f"unknown target '{spec}'", span, hint)
    try:
        if attributes:
            if not (isinstance(spec, str) and spec in kinds()):
                spec = dict(tvm.target.Target(spec).export())
            spec = {**({"kind": spec} if isinstance(spec, str) else spec), **attributes}
        return tvm.target.Target(spec, host)
    except Exception as error:
        reason = str(error).strip().split("\n")[-1]
        raise mistake(f"TVM refuses this target: {reason}", span) from None


def unavailable(kind: str) -> str | None:
    """Why code for this kind cannot run here, or None if it can."""
    if kind == "llvm":
        return None if tvm.runtime.enabled("llvm") else "this TVM was built without LLVM"
    return f"goldtest cannot execute {kind} code"
