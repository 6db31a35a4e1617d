"""The `goldtest` command: finds the subcommand, and turns its faults into exit codes."""

from __future__ import annotations

import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence

from goldtest.cli.commands import COMMANDS
from goldtest.cli.exit_codes import INTERRUPTED


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    modules = {command.name: command.module for command in COMMANDS}
    module = "run"
    if arguments and arguments[0] in modules:
        module = modules[arguments.pop(0)]
    if argv is None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        code: int = importlib.import_module(f"goldtest.cli.{module}").main(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # As in `goldtest --list | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        from goldtest.failure import UsageError
        from goldtest.failure_text import printable
        from goldtest.tvmapi import unusable

        if isinstance(error, UsageError | unusable.UnusableTvm):
            message = str(error)
        elif unusable.arose_on_import(error):
            message = unusable.explain(error)
        else:
            raise
        print(printable(f"goldtest: {message}"), file=sys.stderr)
        return 2
    return code
