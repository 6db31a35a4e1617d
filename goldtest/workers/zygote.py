"""The process that imports TVM once, forks the workers, and cleans up after them.

It outlives a killed goldtest just long enough to end the workers and remove their files.
"""

from __future__ import annotations

import contextlib
import gc
import json
import os
import shutil
import signal
import socket
import sys
import traceback
from typing import Any

from goldtest.process import linux
from goldtest.tvmapi import unusable


def main() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    scratch = sys.argv[2]
    gc.disable()  # Importing makes many objects and no garbage.
    with unusable.explained():
        from goldtest.tvmapi.importing import import_tvm

        import_tvm()
        from goldtest.tvmapi import install
        from goldtest.workers import worker

        worker.warm_up()
    gc.freeze()  # The collector would otherwise copy every page that a worker shares with us.
    gc.enable()
    linux.adopt_orphans()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    workers: set[int] = set()
    try:
        os.makedirs(scratch, mode=0o700, exist_ok=True)
        while True:
            request, fds, _, _ = socket.recv_fds(control, 32, 3)
            if not request:
                break
            verb, *arguments = request.decode().split()
            answer: Any
            if verb == "fork":
                if arguments:
                    worker.import_other_checks()
                    gc.freeze()
                workers.add(answer := _fork(control, fds, scratch))
            elif verb == "files":
                answer = install.loaded_files()
            elif (pid := int(arguments[0])) not in workers:  # An earlier zygote's.
                answer = None
            elif verb == "poll":
                answer = _has_exited(pid)
            else:
                workers.remove(pid)
                answer = _reap(pid, scratch)
            control.sendall(json.dumps(answer).encode() + b"\n")
    except Exception as error:
        if unusable.arose_on_import(error):
            print(unusable.explain(error), file=sys.stderr)
    finally:
        for pid in workers:
            _reap(pid, scratch)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)


def _fork(control: socket.socket, fds: list[int], scratch: str) -> int:
    from goldtest.workers import worker

    pid = os.fork()
    if pid:
        with contextlib.suppress(OSError):
            os.setpgid(pid, pid)
        for fd in fds:
            os.close(fd)
        return pid
    try:
        control.close()
        os.setpgid(0, 0)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        jobs, messages, output = fds
        worker.serve(jobs, messages, output, os.path.join(scratch, str(os.getpid())), can_fork=True)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _has_exited(pid: int) -> bool:
    if not hasattr(os, "waitid"):
        return False
    return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def _reap(pid: int, scratch: str) -> int:
    with contextlib.suppress(OSError):
        os.killpg(pid, signal.SIGKILL)
    os.kill(pid, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    with contextlib.suppress(ChildProcessError):
        while True:
            os.waitpid(-pid, 0)
    shutil.rmtree(os.path.join(scratch, str(pid)), ignore_errors=True)
    return code
