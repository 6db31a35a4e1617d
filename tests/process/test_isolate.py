"""`isolated` turns every way in which a call can end into a value."""

import os
import signal
import subprocess
import time

import psutil

from goldtest.failure import Kind, mistake
from goldtest.process.channel import tell
from goldtest.process.endings import Died, Doing, Limits, Raised, Returned, TimedOut
from goldtest.process.isolate import isolated


def test_a_large_value_comes_back_and_a_change_does_not():
    seen = []
    assert isolated(lambda: seen.append(1) or b"x" * 3_000_000, Limits()) == Returned(
        b"x" * 3_000_000
    )
    assert seen == []


def test_an_exception_keeps_its_text_and_a_verdict_its_failures():
    ending = isolated(lambda: 1 / 0, Limits())
    assert isinstance(ending, Raised)
    assert ending.error == "ZeroDivisionError: division by zero" and "<lambda>" in ending.traceback

    def refuse():
        raise mistake("no", None)

    assert isolated(refuse, Limits()).failures[0].kind is Kind.MISTAKE


def test_a_value_that_cannot_be_sent_is_an_exception():
    assert "pickle" in isolated(lambda: lambda: 0, Limits()).error


def test_a_death_has_its_signal_its_step_and_its_last_words():
    def die():
        tell(Doing("running a step", step="a.Step(3)"))
        os.write(2, b"last words")
        os.kill(os.getpid(), signal.SIGKILL)

    ending = isolated(die, Limits())
    assert isinstance(ending, Died) and ending.output == "last words"
    assert "died of SIGKILL (Killed) while running a step" in ending.failure.message
    failure = ending.failure
    assert (failure.kind, failure.step, failure.signal) == (Kind.CRASH, "a.Step(3)", signal.SIGKILL)
    assert ending.failure.activity == "running"
    assert "exited with code 3" in isolated(lambda: os._exit(3), Limits()).failure.message


def test_a_hang_ends_with_all_that_it_started():
    def hang():
        tell(Doing(str(subprocess.Popen(["sleep", "600"]).pid)))
        time.sleep(600)

    ending = isolated(hang, Limits(seconds=2))
    assert isinstance(ending, TimedOut) and ending.failure.kind is Kind.TIMEOUT
    left = [p for p in psutil.process_iter() if p.pid == int(ending.doing.activity)]
    _, alive = psutil.wait_procs(left, timeout=1)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_what_a_child_tells_is_heard_in_order_although_it_dies():
    def count_and_die():
        for number in range(2000):
            tell(number)
        os._exit(3)

    heard = []
    assert isolated(count_and_die, Limits(), heard.append).how == "exited with code 3"
    assert heard == list(range(2000))


def test_a_child_that_keeps_talking_is_still_timed():
    def talk():
        while True:
            tell(Doing("talking"))

    assert isolated(talk, Limits(seconds=0.2)) == TimedOut(0.2, Doing("talking"))


def test_a_death_is_seen_although_another_process_holds_the_pipes():
    ending = isolated(lambda: os._exit(3) if os.fork() else time.sleep(600), Limits())
    assert ending.how == "exited with code 3"


def test_too_much_memory():
    limit = psutil.Process().memory_info().rss / 2**20 + 50
    # A child shares less than its parent holds, so it allocates the whole limit itself.
    size = int(limit + 10) * 2**20
    ending = isolated(lambda: len((b"x" * size, time.sleep(60))), Limits(memory_mb=limit))
    assert ending.failure.kind is Kind.MEMORY_LIMIT
