"""What XFAIL makes of a result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from goldtest import filecheck
from goldtest.failure import Block, Failure, Kind, Span, warning
from goldtest.result import Result, Status

# Failures of these kinds show nothing but IR below their message.
_SHOW_IR = (Kind.GOLDEN, Kind.PATTERN, Kind.ILL_FORMED, Kind.VERIFY)


@dataclass(frozen=True)
class Expectation:
    """An XFAIL whose condition holds. `pattern` is its `match=`.

    A test that passes is an XPASS, unless it `may_pass`.
    """

    reason: str
    pattern: str | None
    span: Span
    variables: Mapping[str, str]
    may_pass: bool = False

    def apply(self, result: Result) -> Result:
        if result.status is Status.PASS and not self.may_pass:
            message = f"the test passes, but is expected to fail: {self.reason}"
            hint = "if the fault is fixed, remove the XFAIL or narrow its condition"
            failure = Failure(Kind.XFAIL, message, self.span, hint=hint)
            return replace(result, status=Status.XPASS, failures=(failure,))
        if result.status not in (Status.FAIL, Status.CRASH, Status.TIMEOUT):
            return result
        if self.pattern is None:
            return replace(result, status=Status.XFAIL, reason=self.reason)
        faults = _faults(result.failures)
        others = [fault for fault in faults if not self._matches(result, fault, with_ir=True)]
        if others:
            failures = (*result.failures, self._mismatch(others, len(faults)))
            return replace(result, failures=failures)
        warnings = result.warnings
        if not all(self._matches(result, fault, with_ir=False) for fault in faults):
            message = (
                f"XFAIL's '{self.pattern}' matches only the printed IR, as other failures would"
            )
            hint = "match words of the failure's message, which a run without the XFAIL shows"
            warnings += (warning(message, self.span, hint),)
        return replace(result, status=Status.XFAIL, reason=self.reason, warnings=warnings)

    def describes(self, failure: Failure) -> bool:
        """Whether a test that failed in this way alone would be an XFAIL."""
        result = Result("", "", 0, None, None, Status.FAIL, failures=(failure,))
        return self.apply(result).status is Status.XFAIL

    def _mismatch(self, others: Sequence[Sequence[Failure]], total: int) -> Failure:
        lead = "the test fails in another way than XFAIL expects"
        if len(others) == total:
            return Failure(Kind.XFAIL, f"{lead}: nothing matches '{self.pattern}'", self.span)
        message = (
            f"{lead}: '{self.pattern}' describes {total - len(others)} of its {total} failures"
        )
        listed = "\n".join(fault[0].message.partition("\n")[0] for fault in others)
        hint = "fix the others, give them a case of their own, or match each with {{this|that}}"
        return Failure(Kind.XFAIL, message, self.span, (Block("not described", listed),), hint)

    def _matches(self, result: Result, fault: Sequence[Failure], with_ir: bool) -> bool:
        # Quoted source lines and hints are left out: they may repeat the pattern itself.
        parts = [result.status.value, result.output]  # Only a crash or a hang has its output yet.
        for failure in fault:
            parts.append(failure.message)
            for block in failure.blocks:
                if block.style != "source" and (with_ir or not _is_ir(block, failure)):
                    parts.append(block.text)
        # The cause of wrong numbers is shown once, and holds for all the results.
        parts += [b.text for f in result.failures for b in f.blocks if b.style == "cause"]
        return filecheck.search(self.pattern or "", self.span, "\n".join(parts), self.variables)


def _faults(failures: Sequence[Failure]) -> list[Sequence[Failure]]:
    """Groups the failures that tell of one fault: RAISES words its own in several."""
    if not failures or any(failure.kind is Kind.RAISES for failure in failures):
        return [failures]
    return [[failure] for failure in failures]


def _is_ir(block: Block, failure: Failure) -> bool:
    return block.style in ("diff", "marked", "ir") or failure.kind in _SHOW_IR
