"""How the engine tells its caller what is running, and lets it word an exception."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from goldtest.failure import Failed, Failure, Kind, Span, Verdict
from goldtest.process import channel
from goldtest.process.endings import Doing
from goldtest.tvmapi.ir.errors import describe_error


class Monitor:
    """Words exceptions plainly, and tells the parent process. Whoever wants more overrides."""

    def doing(self, activity: str, span: Span | None = None, step: str | None = None) -> None:
        """Hears what runs next, in words that follow "while", such as "building for llvm"."""
        channel.tell(Doing(activity, span, step))

    def waiting(self, activity: str, span: Span | None = None) -> None:
        """Hears of a wait for another process, which lasts until the next `doing`."""
        channel.tell(Doing(activity, span, is_waiting=True))

    def explain(self, kind: Kind, lead: str, error: BaseException, span: Span) -> Failure:
        """Makes a failure of an exception. It may raise Mistake if the caller is at fault."""
        return Failure(kind, lead + describe_error(error), span)


PLAIN = Monitor()


class CodeRaised(Failed):
    """A step, a build or a run raised an exception, whose text is `error`."""

    @property
    def error(self) -> str:
        return self.failures[0].error


@contextmanager
def catching(
    monitor: Monitor, kind: Kind, lead: str, span: Span, step: str | None = None
) -> Iterator[None]:
    """Turns what the code under test raises into CodeRaised. `step` is the one to blame."""
    try:
        yield
    except (KeyboardInterrupt, Verdict):
        raise
    except BaseException as error:  # sys.exit() and pytest.fail() raise no Exception.
        failure = monitor.explain(kind, lead, error, span)
        raise CodeRaised(replace(failure, step=step, error=describe_error(error))) from error
