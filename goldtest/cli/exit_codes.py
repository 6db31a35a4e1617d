"""The exit codes of the command that are not plain success or failure."""

INTERRUPTED = 130
