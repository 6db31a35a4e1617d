"""Records the answers that TVM's arithmetic gives to a program."""

from __future__ import annotations

import contextlib
import os
import sys
from dataclasses import replace
from types import ModuleType

from goldtest.process.spool import Spool
from goldtest.tvmapi.answers.recorder import METHODS, AnalyzerFact, AnswerRecorder, RecordedAnswer
from goldtest.tvmapi.watching.journal import program_place
from goldtest.tvmapi.watching.records import CALLS, SavedAnswer


def watch(arithmetic: ModuleType, spool: Spool) -> None:
    """Hooks into a TVM's package of integer analyses."""
    package = sys.modules[arithmetic.__name__.partition(".")[0]]
    folder = os.path.dirname(package.__file__ or "")

    def write(answer: RecordedAnswer) -> None:
        if _is_about_a_constant(answer):
            return
        name = f"Analyzer.{answer.name}" if answer.name in METHODS else answer.name
        record = SavedAnswer(name, program_place(), tvm=folder)
        try:
            record = replace(record, content=spool.put(_as_json(answer)))
        except Exception as error:
            reason = str(error).partition("\n")[0]
            record = replace(record, obstacle=f"the answer cannot be stored: {reason}")
        with contextlib.suppress(OSError):
            spool.log(CALLS).append(record)

    for owner, name, hook in AnswerRecorder(write).arithmetic_hooks(arithmetic):
        setattr(owner, name, hook)


def _is_about_a_constant(answer: RecordedAnswer) -> bool:
    """Whether it only hands a number back, as TVM's own Python asks for all the time."""
    return answer.name == "simplify" and type(answer.arguments[0]).__name__ in ("int", "IntImm")


def _as_json(answer: RecordedAnswer) -> bytes:
    """All of it is one graph, so that each variable stays one object."""
    from tvm_ffi.serialization import to_json_graph_str

    facts = answer.facts and [[fact.method, fact.variable, fact.value] for fact in answer.facts]
    return str(to_json_graph_str([answer.name, answer.arguments, answer.result, facts])).encode()


def load(spool: Spool, record: SavedAnswer) -> RecordedAnswer:
    """Raises what TVM raises."""
    from tvm_ffi.serialization import from_json_graph_str

    name, arguments, result, facts = from_json_graph_str(spool.get(record.content).decode())
    known = None if facts is None else tuple(AnalyzerFact(*fact) for fact in facts)
    return RecordedAnswer(str(name), tuple(arguments), result, known)
