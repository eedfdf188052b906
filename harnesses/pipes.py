"""A child's stdin and stdout, which never block and can be waited on many at once."""

from __future__ import annotations

import contextlib
import os
import select
import socket
import sys
import threading
from collections.abc import Collection
from typing import IO

CHUNK_BYTES = 1 << 16


class Pipes:
    def __init__(self, stdin: IO[bytes], stdout: IO[bytes]) -> None:
        self._stdin, self._stdout = stdin, stdout
        self._in, self._out = stdin.fileno(), stdout.fileno()
        if sys.platform != "win32":
            os.set_blocking(self._in, False)
            os.set_blocking(self._out, False)

    def fileno(self) -> int:
        return self._out

    def read(self) -> bytes:
        """Nothing at the end of the output. Raises BlockingIOError if more has yet to come."""
        return os.read(self._out, CHUNK_BYTES)

    def write(self, data: bytes) -> int:
        return os.write(self._in, data)

    def end_input(self) -> None:
        self._stdin.close()

    def close(self) -> None:
        self._stdin.close()
        self._stdout.close()


class RelayedPipes(Pipes):
    """Windows can wait only on sockets, so two threads carry the pipes' bytes to a pair of them."""

    def __init__(self, stdin: IO[bytes], stdout: IO[bytes]) -> None:
        self._ours, theirs = socket.socketpair()
        self._ours.setblocking(False)
        for carry, end, pipe in ((_carry_in, theirs.dup(), stdin), (_carry_out, theirs, stdout)):
            threading.Thread(target=carry, args=(end, pipe), daemon=True).start()

    def fileno(self) -> int:
        return self._ours.fileno()

    def read(self) -> bytes:
        try:
            return self._ours.recv(CHUNK_BYTES)
        except ConnectionError:
            return b""

    def write(self, data: bytes) -> int:
        return self._ours.send(data)

    def end_input(self) -> None:
        with contextlib.suppress(OSError):
            self._ours.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self._ours.close()


def _carry_in(end: socket.socket, stdin: IO[bytes]) -> None:
    with contextlib.suppress(OSError), end, stdin:
        while data := end.recv(CHUNK_BYTES):
            while data:
                data = data[stdin.write(data) :]


def _carry_out(end: socket.socket, stdout: IO[bytes]) -> None:
    with contextlib.suppress(OSError), end, stdout:
        while data := stdout.read(CHUNK_BYTES):
            end.sendall(data)
        end.shutdown(socket.SHUT_WR)


#: Whether pipes themselves can be waited on.
DIRECT = hasattr(select, "poll")


def open_pipes(stdin: IO[bytes], stdout: IO[bytes]) -> Pipes:
    return (Pipes if DIRECT else RelayedPipes)(stdin, stdout)


def readable(descriptors: Collection[int], seconds: float) -> list[int]:
    """Those that have something to read, as soon as any has or `seconds` have passed."""
    if sys.platform == "win32" or not DIRECT:
        return select.select(list(descriptors), [], [], seconds)[0]
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return [descriptor for descriptor, _ in poll.poll(seconds * 1000)]
