"""The entry point of a worker that is not forked."""

from __future__ import annotations

import sys

from goldtest.process import channel, linux
from goldtest.tvmapi import unusable


def main() -> None:
    linux.die_with_parent()
    with unusable.explained():
        from goldtest.workers import worker

    channel.tell("ready")  # TVM is imported, so the first test's time may start.
    worker.serve(sys.argv[1], can_fork=False)
