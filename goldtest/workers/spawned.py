"""The entry point of a worker that is not forked. Its standard streams are its pipes."""

from __future__ import annotations

import os
import sys

from goldtest.tvmapi import unusable


def main() -> None:
    jobs, messages, output = os.dup(0), os.dup(1), os.dup(2)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with unusable.explained():
        from goldtest.workers import worker

    os.write(messages, b"!")  # TVM is imported, so the first test's time may start.
    worker.serve(jobs, messages, output, sys.argv[1], can_fork=False)
