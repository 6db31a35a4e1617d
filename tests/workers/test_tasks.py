"""Workers run plain calls too, and a call that dies costs no other."""

import signal
from contextlib import closing

from goldtest.process.endings import Died, Limits, Raised, Returned, TimedOut
from goldtest.workers import launch
from goldtest.workers.protocol import Task
from goldtest.workers.tasks import TaskPool


def test_each_task_has_its_own_ending():
    tasks = [
        Task("os:abort"),
        Task("time:sleep", (600,), Limits(seconds=0.2)),
        Task("no_such_module:f"),
        Task("math:sqrt", (-1,)),
        Task("goldtest.tvmapi.install:has_global_function", ("no.such.function",)),
    ]
    with closing(launch.launcher()) as launcher, closing(TaskPool(launcher, 2)) as pool:
        futures = [pool.submit(task) for task in tasks]
        aborted, slept, missing, refused, answered = (future.result() for future in futures)
        pool.submit(Task("time:sleep", (600,)))  # Closing must not wait for it.
    assert isinstance(aborted, Died) and aborted.failure.signal == signal.SIGABRT
    assert isinstance(slept, TimedOut)
    assert isinstance(missing, Died) and "no_such_module" in missing.output
    assert isinstance(refused, Raised) and refused.error.startswith("ValueError")
    assert answered == Returned(False)
