"""The three pipes between a parent and its child, and the pickled messages that pass on them."""

from __future__ import annotations

import os
import pickle
from typing import IO, Any, NamedTuple

# Divides what a child prints, so that each part goes to the job that printed it.
END_OF_JOB = b"\0\x1e goldtest: end of job \x1e\0"


class Pipes(NamedTuple):
    """One side's descriptors. `orders` go to the child; `messages` and `output` come from it."""

    orders: int
    messages: int
    output: int

    def close(self) -> None:
        for descriptor in self:
            os.close(descriptor)


def open_pipes() -> tuple[Pipes, Pipes]:
    """Returns the parent's ends, and the child's."""
    orders, messages, output = os.pipe(), os.pipe(), os.pipe()
    return Pipes(orders[1], messages[0], output[0]), Pipes(orders[0], messages[1], output[1])


def send(stream: IO[bytes], message: object) -> None:
    """Writes one message, which must not be None."""
    stream.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    stream.flush()


def receive(stream: IO[bytes]) -> Any:
    """Waits for one message. Returns None if the other side is gone."""
    try:
        return pickle.load(stream)
    except Exception:  # A process that dies in the middle of a message leaves any kind of fault.
        return None


class _Connection:
    """A child's side of the pipes. `owner` is the one process that may write messages."""

    def __init__(self, pipes: Pipes) -> None:
        self.pipes = pipes
        self.orders = open(pipes.orders, "rb", closefd=False)  # noqa: SIM115
        self.messages = open(pipes.messages, "wb", closefd=False)  # noqa: SIM115
        self.owner = os.getpid()


_connection: _Connection | None = None


def connect(pipes: Pipes) -> None:
    """Makes this process the child at these pipes. All that it prints goes to `pipes.output`."""
    global _connection
    if _connection:  # Inherited through a fork.
        _connection.pipes.close()
    for descriptor in pipes:
        os.set_inheritable(descriptor, False)
    os.dup2(pipes.output, 1)
    os.dup2(pipes.output, 2)
    _connection = _Connection(pipes)


def connect_standard_streams() -> None:
    """Connects a child that was started with the pipes as its standard streams."""
    connect(Pipes(os.dup(0), os.dup(1), os.dup(2)))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


def take_over() -> None:
    """Lets this forked process speak in the place of its parent, which waits for it."""
    assert _connection
    _connection.owner = os.getpid()


def next_order() -> Any:
    """Waits for the parent's next message. Returns None if the parent is gone."""
    assert _connection
    return receive(_connection.orders)


def tell(message: object) -> None:
    """Sends a message to the parent. In a process that is no child, it does nothing."""
    if _connection:
        send(_owned(_connection).messages, message)


def end_job() -> None:
    """Marks the end of what one job has printed."""
    assert _connection
    os.write(_owned(_connection).pipes.output, END_OF_JOB)


def _owned(connection: _Connection) -> _Connection:
    if os.getpid() != connection.owner:  # The code under test forked, and its child came back here.
        os._exit(0)
    return connection
