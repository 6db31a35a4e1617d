"""Judges a recorded answer of TVM's arithmetic, and drafts the golden file of a wrong one."""

from __future__ import annotations

from goldtest.audit.calls import obstacle_of
from goldtest.audit.judgements import Judgement, Standing, not_judged
from goldtest.judge.answers import verdict_on
from goldtest.process.spool import Spool
from goldtest.reduce.causes import Cause, Effect
from goldtest.reduce.reproducer import Reproducer
from goldtest.semantics.prover import Refuted, Undecided
from goldtest.tvmapi.answers import source
from goldtest.tvmapi.watching import answers
from goldtest.tvmapi.watching.records import SavedAnswer


def judge_answer(spool: Spool, record: SavedAnswer) -> Judgement:
    """As a proof judges the answers that an EVAL line gets."""
    if obstacle := obstacle_of(record):
        return not_judged(obstacle)
    verdict = verdict_on(answers.load(spool, record))
    if isinstance(verdict, Refuted):
        return Judgement(Standing.WRONG, verdict.message, cause=Cause(record.name, Effect.ANSWER))
    if isinstance(verdict, Undecided):
        return not_judged(verdict.reason)
    return Judgement(Standing.PROVED, "the answer is true")


def asked_again(spool: Spool, record: SavedAnswer) -> Reproducer:
    """A file that asks the same, and passes once the answer is true. Raises ValueError."""
    code = source.statements(answers.load(spool, record), "ask")
    return Reproducer("", (), ("EVAL: ask() => None", "PROVE:"), tuple(code))
