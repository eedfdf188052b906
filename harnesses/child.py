"""A game's process: lines in, lines out, the end of its log, and a sure end."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import subprocess
import threading
import weakref
from typing import IO

from harnesses.errors import HarnessError, Violation, quote
from harnesses.family import APART, Family
from harnesses.launch import Launch
from harnesses.pipes import CHUNK_BYTES, Pipes, open_pipes

MAX_LINE_BYTES = 16 << 20
LOG_BYTES, LOG_LINES = 2048, 12
#: For a process that has closed its output to exit, and for the last of its log to arrive.
LINGER_SECONDS = 0.5
#: For the log of one that still runs to be read up to now.
CATCH_UP_SECONDS = 0.02
#: Colours and other control characters, which a log must not play on the user's terminal.
CONTROLS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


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
        lines = (
            CONTROLS.sub("", line) for line in self._kept.decode(errors="replace").splitlines()
        )
        return [line for line in lines if line.strip()][-LOG_LINES:]


class Child:
    def __init__(self, launch: Launch) -> None:
        pipe = subprocess.PIPE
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
        self.pipes = open_pipes(process.stdin, process.stdout)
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
                f"{quote(self.unread)}. End each reply with a newline."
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
        return self._log.lines()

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
