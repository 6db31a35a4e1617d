"""Which faults count, and against whom. Every judge of two modules reads this one table."""

from __future__ import annotations

import enum

from goldtest.semantics.outcome import Faulted, FaultKind, Finished, Interpretation, OverBudget


class Role(enum.Enum):
    DEFECT = enum.auto()
    """The program is faulty, whatever its arguments were meant to be."""
    RAISED = enum.auto()
    """Compiled code raises an error here too."""
    UNDEFINED = enum.auto()
    """The program is not meant for these arguments."""
    WRAPS = enum.auto()
    """The same, but TVM regroups integers as if they wrapped around."""


ROLES = {
    FaultKind.OUT_OF_BOUNDS: Role.DEFECT,
    FaultKind.UNINITIALISED: Role.DEFECT,
    FaultKind.RACE: Role.DEFECT,
    FaultKind.DIVERGENT_BARRIER: Role.DEFECT,
    FaultKind.DEADLOCK: Role.DEFECT,
    FaultKind.MISALIGNED: Role.DEFECT,
    FaultKind.DIVISION_BY_ZERO: Role.DEFECT,
    FaultKind.CONSTANT_WRITTEN: Role.DEFECT,
    FaultKind.FAILED_ASSERTION: Role.RAISED,
    FaultKind.SHAPE_MISMATCH: Role.RAISED,
    FaultKind.BROKEN_ASSUMPTION: Role.UNDEFINED,
    FaultKind.BAD_SHIFT: Role.UNDEFINED,
    FaultKind.BAD_OPERAND: Role.UNDEFINED,
    FaultKind.BAD_CAST: Role.UNDEFINED,
    FaultKind.OVERFLOW: Role.WRAPS,
}


def role_of(ending: Interpretation) -> Role | None:
    """The role of the fault that ended a run. None if no fault did."""
    return ROLES[ending.kind] if isinstance(ending, Faulted) else None


def is_defect(ending: Interpretation) -> bool:
    """Whether the sanitizer found the program faulty."""
    return role_of(ending) is Role.DEFECT


def is_clean(ending: Interpretation) -> bool:
    """Whether the sanitizer, or the static check in its place, has found no fault."""
    return isinstance(ending, Finished) or (isinstance(ending, OverBudget) and ending.is_safe)


def needs_wrapping(of_output: Interpretation, of_input: Interpretation) -> bool:
    """Whether the output is to be run again with integers that wrap, and judged by that run."""
    return role_of(of_output) is Role.WRAPS and isinstance(of_input, Finished)


def counts_against(of_output: Interpretation, of_input: Interpretation) -> bool:
    """Whether the output has a fault that it must not have, given how the input ended.

    Where the input is defined, any fault counts. Where the input is not meant for the arguments,
    none does. Otherwise only a defect does.
    """
    if isinstance(of_input, Finished):
        return isinstance(of_output, Faulted)
    if isinstance(of_input, Faulted) and not is_defect(of_input):
        return False
    return is_defect(of_output)
