"""Puts a recorder's hooks into the TVM that this process uses."""

from __future__ import annotations

from goldtest.tvmapi.answers.recorder import AnswerRecorder
from goldtest.tvmapi.arithmetic import arithmetic
from goldtest.tvmapi.host import relax
from goldtest.tvmapi.patches import Patches, Replacement


def installed(recorder: AnswerRecorder) -> Patches:
    """A context manager with a recorder's hooks. An analyzer made outside has unknown facts."""

    def hooks() -> list[Replacement]:
        of_types = recorder.type_hooks(relax.BlockBuilder) if relax else []
        return [*recorder.arithmetic_hooks(arithmetic), *of_types]

    return Patches(hooks)
