"""A game's process: lines in, lines out, and the end of its log."""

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
from typing import Any

from harnesses.errors import HarnessError, Violation
from harnesses.family import DETACHED, Family
from harnesses.launch import Launch

CHUNK_BYTES = 1 << 16
MAX_LINE_BYTES = 16 << 20
LOG_BYTES, LOG_LINES = 2048, 12
#: For a process that has closed its output to exit, and for the last of its log to arrive.
LINGER_SECONDS = 0.5
#: For the log of one that still runs to be read up to now.
CATCH_UP_SECONDS = 0.02
#: Colours and other control characters, which must not reach the user's terminal.
CONTROLS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")
#: Windows can wait only on sockets.
CAN_POLL_PIPES = hasattr(select, "poll")


def readable(descriptors: Collection[int], seconds: float) -> list[int]:
    """Those that have something to read, as soon as any has or `seconds` have passed."""
    if sys.platform == "win32" or not CAN_POLL_PIPES:
        return select.select(list(descriptors), [], [], seconds)[0]
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return [descriptor for descriptor, _ in poll.poll(seconds * 1000)]


def _non_blocking(pipe: Any) -> Any:
    """A raw file that can be waited on, and whose `read` or `write` gives None if it would block.

    Where pipes cannot be polled, it is a socket, and a thread copies between the two.
    """
    if sys.platform != "win32" and CAN_POLL_PIPES:
        os.set_blocking(pipe.fileno(), False)
        return pipe
    ours, theirs = socket.socketpair()
    with ours, theirs:  # Each stays open until its file is closed too.
        ours.setblocking(False)
        near, far = ours.makefile("rwb", 0), theirs.makefile("rwb", 0)
    ends = (pipe, far) if pipe.readable() else (far, pipe)
    threading.Thread(target=_copy, args=ends, daemon=True).start()
    return near


def _copy(source: Any, target: Any) -> None:
    with contextlib.suppress(OSError), source, target:
        while data := source.read(CHUNK_BYTES):
            while data:
                data = data[target.write(data) :]


class Tail:
    """The last bytes of a stream."""

    def __init__(self) -> None:
        self._kept, self.total = b"", 0

    def add(self, data: bytes) -> None:
        self.total += len(data)
        self._kept = (self._kept + data[-LOG_BYTES:])[-LOG_BYTES:]

    def drain(self, stream: Any) -> None:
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
    """Nothing here blocks on the game. It is ended, at the latest, when this is collected."""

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
                **DETACHED,
            )
        except OSError as error:
            raise HarnessError(
                f"Cannot start {launch.name}: {error.strerror}. Check that it runs by itself, and "
                "that this machine allows so many processes and open files."
            ) from None
        family = Family(process.pid)
        self.stdin, self.stdout = pipes = tuple(map(_non_blocking, (process.stdin, process.stdout)))
        self._end = weakref.finalize(self, _end, process, family, pipes, os.getpid())
        self.stderr = Tail()
        # Read all the time, or a game that logs much would stop until we next looked.
        self._logger = threading.Thread(
            target=self.stderr.drain, args=[process.stderr], daemon=True
        )
        self._logger.start()
        self._unsent = b""
        #: What has been read and not yet taken as a line, and how much of it has no newline.
        self.unread, self._searched = bytearray(), 0

    @property
    def ended(self) -> bool:
        return not self._end.alive

    @property
    def has_unsent(self) -> bool:
        return bool(self._unsent)

    def send(self, data: bytes = b"") -> None:
        """Writes what the pipe has room for. A later call carries on."""
        self._unsent += data
        try:
            while self._unsent and (written := self.stdin.write(self._unsent)):
                self._unsent = self._unsent[written:]
        except OSError:
            self._unsent = b""  # It has exited, which its output will show.

    def read(self, in_line: bool = True) -> bool:
        """Takes in one piece of output, if there is one. Raises if no more can ever come."""
        if (data := self.stdout.read(CHUNK_BYTES)) is None:
            return False
        if not data and not (in_line and self.unread.strip()):
            raise self.why_it_stopped()
        self.unread += data or b"\n"  # The end of the output also ends its last line.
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

    def take_bytes(self, count: int) -> bytes | None:
        if len(self.unread) < count:
            return None
        with memoryview(self.unread) as whole:
            data = bytes(whole[:count])
        del self.unread[:count]
        return data

    def why_it_stopped(self) -> Violation:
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
        return list(map(self._launch.redact, self.stderr.lines()))

    def end(self) -> None:
        self._end()
        self.unread.clear()


def _end(process: subprocess.Popen[bytes], family: Family, pipes: Any, owner: int) -> None:
    # A forked copy of us inherits the finalizer, but the game is not its own.
    if os.getpid() == owner:
        family.end()
        process.kill()
        process.wait()
        for pipe in pipes:
            pipe.close()
