"""What XFAIL makes of a result."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from goldtest import filecheck
from goldtest.failure import Failure, Kind, Span
from goldtest.result import Result, Status


@dataclass(frozen=True)
class Expectation:
    """An XFAIL whose condition holds. `pattern` is its `match=`."""

    reason: str
    pattern: str | None
    span: Span
    variables: Mapping[str, str]

    def apply(self, result: Result) -> Result:
        if result.status is Status.PASS:
            message = f"the test passes, but is expected to fail: {self.reason}"
            hint = "if the fault is mended, remove the XFAIL or narrow its condition"
            failure = Failure(Kind.XFAIL, message, self.span, hint=hint)
            return replace(result, status=Status.XPASS, failures=(failure,))
        if result.status not in (Status.FAIL, Status.CRASH, Status.TIMEOUT):
            return result
        if self.pattern is None or self._matches(self.pattern, result):
            return replace(result, status=Status.XFAIL, reason=self.reason)
        message = (
            f"the test fails in another way than XFAIL expects: nothing matches '{self.pattern}'"
        )
        return replace(result, failures=(*result.failures, Failure(Kind.XFAIL, message, self.span)))

    def _matches(self, pattern: str, result: Result) -> bool:
        # Quoted source lines and hints are left out: they may repeat the pattern itself.
        parts = [result.status.value, result.output]  # Only a crash or a hang has its output yet.
        for failure in result.failures:
            parts += [failure.message, *(b.text for b in failure.blocks if b.style != "source")]
        return filecheck.search(pattern, self.span, "\n".join(parts), self.variables)
