"""TVM's RPC: sessions from a tracker, or from a server on this machine."""

from __future__ import annotations

import contextlib
import math
import os
import random
import re
import secrets
import socket
import threading
import time
from pathlib import Path

from goldtest.tvmapi import registry
from goldtest.tvmapi.runtime import devices
from goldtest.tvmapi.types import Device, RpcSession, RuntimeModule

ANSWER_SECONDS = 5
# A server that has just restarted needs a moment to register again.
KEY_SECONDS = 3


class NoDevice(Exception):
    """The tracker cannot be reached, or knows no such device."""


def enabled() -> bool:
    return registry.find("rpc.Connect") is not None


class Connection:
    """A session with one server."""

    def __init__(self, session: RpcSession) -> None:
        self._session = session

    def device(self, kind: str, index: int) -> Device:
        return self._session.device(devices.runtime_of(kind), index)

    def has(self, kind: str, index: int) -> bool:
        return bool(self.device(kind, index).exist)

    def load(self, library: Path) -> RuntimeModule:
        self._session.upload(str(library))
        return self._session.load_module(library.name)

    def alive(self) -> bool:
        try:
            self._session.get_function("tvm.rpc.server.upload")
        except Exception:
            return False
        return True

    def close(self) -> None:
        """Frees the device now: any tensor that a traceback still holds would keep it taken."""
        with contextlib.suppress(Exception):
            self._session.get_function("CloseRPCConnection")()


def request(host: str, port: int, key: str, seconds: float) -> Connection:
    """Waits for a free device, which its server takes back after `seconds`. Raises NoDevice."""
    from tvm import rpc

    previous = socket.getdefaulttimeout()
    # TVM retries a refused connection for a minute, and waits for ever for a silent tracker.
    socket.setdefaulttimeout(ANSWER_SECONDS)
    try:
        socket.create_connection((host, port)).close()
        tracker = rpc.connect_tracker(host, port)
        deadline = time.monotonic() + KEY_SECONDS
        while key not in (keys := _keys(tracker)) and time.monotonic() < deadline:
            time.sleep(0.25)
    except (OSError, RuntimeError) as error:
        raise NoDevice(f"the RPC tracker at {host}:{port} does not answer: {error}") from None
    finally:
        socket.setdefaulttimeout(previous)
    with contextlib.closing(tracker):
        # TVM would wait for ever for a key that no server has.
        if key not in keys:
            known = ", ".join(sorted(keys)) or "none"
            where = f"the RPC tracker at {host}:{port}"
            raise NoDevice(f"{where} has no device with the key '{key}'; its keys are: {known}")
        tracker._sock.settimeout(None)
        try:
            # A whole number, which is what TVM's own callers send to every kind of server.
            session = tracker.request(key, session_timeout=math.ceil(seconds), max_retry=1)
            return Connection(session)
        except RuntimeError as error:
            raise NoDevice(f"no session with the RPC device '{key}': {error}") from None


def _keys(tracker: RpcSession) -> set[str]:
    """The keys of the devices that the tracker has, free or busy."""
    summary = tracker.summary()
    # A queue outlives its servers, so only one with a free device shows that the key is in use.
    keys = {key for key, queue in summary["queue_info"].items() if queue["free"]}
    for server in summary["server_info"]:
        name = server["key"].removeprefix("server:")
        if proxied := re.fullmatch(r"proxy\[(.*)\]", name):
            keys.update(proxied[1].split(","))
        else:
            keys.add(name.partition(":")[0])
    return keys


class LocalServer:
    """A child process that listens on 127.0.0.1, for clients that know its random key."""

    def __init__(self) -> None:
        from tvm import rpc

        self._key = secrets.token_hex(16)
        # TVM cannot leave the port to the system; it takes the first free one of a range.
        first = random.SystemRandom().randrange(20000, 30000)
        parent = os.getpid()

        def end_with_parent() -> None:
            # The server's listening thread would outlive a parent that exits without clean-up.
            def watch() -> None:
                while os.getppid() == parent:
                    time.sleep(0.2)
                os._exit(0)

            threading.Thread(target=watch).start()

        self._server = rpc.Server(
            host="127.0.0.1",
            port=first,
            port_end=first + 500,
            key=self._key,
            silent=True,
            reuse_addr=False,
            server_init_callback=end_with_parent,
        )

    def connect(self) -> Connection:
        from tvm import rpc

        return Connection(rpc.connect("127.0.0.1", self._server.port, self._key))

    def stop(self) -> None:
        self._server.terminate()
