"""A game's process: lines in, lines out, the end of its log, and a certain end."""

from __future__ import annotations

import contextlib
import os
import re
import select
import signal
import socket
import subprocess
import sys
import threading
import weakref
from collections.abc import Collection
from typing import IO

from harnesses.errors import HarnessError, Violation
from harnesses.family import APART, Family
from harnesses.launch import Launch

CHUNK_BYTES = 1 << 16
MAX_LINE_BYTES = 16 << 20
LOG_BYTES, LOG_LINES = 2048, 12
#: For a process that has closed its output to exit, and for the last of its log to arrive.
LINGER_SECONDS = 0.5
#: For the log of one that still runs to be read up to now.
CATCH_UP_SECONDS = 0.02
#: Colours and other control characters, which a log must not play on the user's terminal.
CONTROLS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")
#: Whether pipes themselves can be waited on.
DIRECT = hasattr(select, "poll")


class Pipes:
    """A child's stdin and stdout, which never block."""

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


def readable(descriptors: Collection[int], seconds: float) -> list[int]:
    """Those that have something to read, as soon as any has or `seconds` have passed."""
    if sys.platform == "win32" or not DIRECT:
        return select.select(list(descriptors), [], [], seconds)[0]
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return [descriptor for descriptor, _ in poll.poll(seconds * 1000)]


class Tail:
    """The last bytes of a stream."""

    def __init__(self) -> None:
        self._kept, self.total = b"", 0

    def add(self, data: bytes) -> None:
        self.total += len(data)
        self._kept = (self._kept + data[-LOG_BYTES:])[-LOG_BYTES:]

    def drain(self, stream: IO[bytes]) -> None:
        with contextlib.suppress(OSError), stream:
            while data := stream.read(CHUNK_BYTES):
                self.add(data)

    def lines(self) -> list[str]:
        lines = self._kept.decode(errors="replace").splitlines()
        # The first may be the end of a longer line, and so hold the end of a secret.
        whole = lines[1:] if self.total > LOG_BYTES and len(lines) > 1 else lines
        cleaned = (CONTROLS.sub("", line) for line in whole)
        return [line for line in cleaned if line.strip()][-LOG_LINES:]


class Child:
    def __init__(self, launch: Launch) -> None:
        self._launch, pipe = launch, subprocess.PIPE
        try:
            self.process = process = subprocess.Popen(
                launch.words,
                bufsize=0,
                cwd=launch.cwd,
                env=launch.environment,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                **APART,
            )
        except OSError as error:
            raise HarnessError(
                f"Cannot start {launch.name}: {error.strerror}. Check that it runs by itself, and "
                "that this machine allows so many processes and open files."
            ) from None
        assert process.stdin and process.stdout and process.stderr
        family = Family(process.pid)
        self.pipes = (Pipes if DIRECT else RelayedPipes)(process.stdin, process.stdout)
        self._end = weakref.finalize(self, _end, process, family, self.pipes, os.getpid())
        self._log = Tail()
        # Read all the time, or a game that logs much would stop until we next looked.
        self._logger = threading.Thread(target=self._log.drain, args=(process.stderr,), daemon=True)
        self._logger.start()
        self._unsent = b""
        #: What has been read and not yet taken as a line, and how much of it has no newline.
        self.unread, self._searched = bytearray(), 0

    @property
    def ended(self) -> bool:
        return not self._end.alive

    @property
    def logged(self) -> int:
        """The bytes of its stderr so far."""
        return self._log.total

    def send(self, data: bytes = b"") -> None:
        """Writes what the pipe has room for. A later call carries on."""
        self._unsent += data
        try:
            while self._unsent:
                self._unsent = self._unsent[self.pipes.write(self._unsent) :]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent = b""  # It has gone, which its output will show.

    def read(self) -> bool:
        """Takes in one piece of output, if there is one. Raises if no more can ever come."""
        try:
            data = self.pipes.read()
        except BlockingIOError:
            return False
        if not data:
            if not self.unread.strip():
                raise self.departure()
            data = b"\n"
        self.unread += data
        return True

    def take_line(self) -> bytearray | None:
        if (end := self.unread.find(b"\n", self._searched)) >= 0:
            line, self._searched = self.unread[:end], 0
            del self.unread[: end + 1]
            return line
        self._searched = len(self.unread)
        if self._searched > MAX_LINE_BYTES:
            raise Violation(
                f"sent a line of over {MAX_LINE_BYTES >> 20} MB, which starts "
                f"{self._launch.quote(self.unread)}. End each reply with a newline."
            )
        return None

    def departure(self) -> Violation:
        self.wait(LINGER_SECONDS)
        if (code := self.process.returncode) is None:
            return Violation("closed its stdout. Keep it open until the request to shut down.")
        how = f"exited with code {code}"
        with contextlib.suppress(ValueError):
            how = f"was killed by {signal.Signals(-code).name}"
        return Violation(f"{how}. It must keep answering until the request to shut down.")

    def wait(self, seconds: float) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)

    def log(self) -> list[str]:
        """The last lines of its stderr."""
        self._logger.join(LINGER_SECONDS if self.ended else CATCH_UP_SECONDS)
        return list(map(self._launch.redact, self._log.lines()))

    def end(self) -> None:
        self._end()
        self.unread.clear()


def _end(process: subprocess.Popen[bytes], family: Family, pipes: Pipes, owner: int) -> None:
    # A forked copy of us inherits the finalizer, but the game is not its own.
    if os.getpid() == owner:
        family.end()
        process.kill()
        process.wait()
        pipes.close()
