"""The process that imports TVM once, forks the workers, and cleans up after them.

It outlives a killed goldtest just long enough to end the workers and remove their files.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import shutil
import signal
import socket
import sys

from goldtest.process import channel, linux, start
from goldtest.tvmapi import unusable


def main() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    scratch = sys.argv[2]
    gc.disable()  # Importing makes many objects and no garbage.
    with unusable.explained():
        from goldtest.tvmapi import install
        from goldtest.workers import worker

        worker.warm_up()
    for module in sys.argv[3:]:
        with contextlib.suppress(Exception):  # The case that needs it will report that.
            importlib.import_module(module)
    gc.freeze()  # The collector would otherwise copy every page that a worker shares with us.
    gc.enable()
    linux.adopt_orphans()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    workers: dict[int, start.Forked] = {}

    def serve() -> None:
        control.close()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        worker.serve(os.path.join(scratch, str(os.getpid())), can_fork=True)

    def answer(verb: str, argument: int) -> object:
        if verb == "fork":
            if argument:
                worker.import_other_checks()
                gc.freeze()
            forked = start.Forked(serve, channel.Pipes(*socket.recv_fds(control, 1, 3)[1]))
            workers[forked.pid] = forked
            return forked.pid
        if verb == "files":
            return install.loaded_files()
        if argument not in workers:  # An earlier zygote's.
            return None
        if verb == "poll":
            return workers[argument].has_exited()
        code = workers.pop(argument).end()
        shutil.rmtree(os.path.join(scratch, str(argument)), ignore_errors=True)
        return code

    try:
        os.makedirs(scratch, mode=0o700, exist_ok=True)
        while request := channel.next_order():
            channel.tell((answer(*request),))
    except Exception as error:
        if unusable.arose_on_import(error):
            print(unusable.explain(error), file=sys.stderr)
    finally:
        for forked in workers.values():
            forked.end()
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)
