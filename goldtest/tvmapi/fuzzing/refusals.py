"""Tells the exceptions with which a step declines a module from those that show a bug."""

from __future__ import annotations

import re

from goldtest.numeric.launch import InvalidSource
from goldtest.tvmapi.host import s_tir

# A check that TVM's authors gave no message is one that they did not expect to fail.
_BARE_CHECK = re.compile(r"Check failed: .*(?: is false|\([^()]* vs\. [^()]*\)) ?:?\s*\Z")
_SLIPS_OF_PYTHON = (AttributeError, IndexError, KeyError, NameError, ZeroDivisionError)


def is_refusal(error: Exception, is_users_step: bool = False) -> bool:
    """Whether the step meant to raise. The user's own refuses by two types of exception alone."""
    if isinstance(error, NotImplementedError) or (s_tir and isinstance(error, s_tir.ScheduleError)):
        return True
    if is_users_step or isinstance(error, (*_SLIPS_OF_PYTHON, InvalidSource)):
        return False
    if "LLVM module verification failed" in str(error):
        return False
    return not (type(error).__name__ == "InternalError" and _BARE_CHECK.search(str(error)))
