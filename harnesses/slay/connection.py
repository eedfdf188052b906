"""The connection to the mod, which starts the bot and talks to it over stdin and stdout."""

from __future__ import annotations

import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from harnesses.slay.bot import FALLBACK, IDLE, Answer, Bot

STDIN, STDOUT, STDERR = 0, 1, 2
#: A state is some tens of kilobytes.
MAX_LINE_LENGTH = 4_000_000
MAX_EXCERPT_LENGTH = 500
MAX_QUEUED = 100
#: In the game's folder, where the mod starts the bot. The second and third profiles put `1_` and
#: `2_` in front, and no message says which profile is open.
SAVED_RUNS = ("saves/*IRONCLAD.autosave", "saves/*IRONCLAD.autosaveBETA")


def has_saved_run() -> bool:
    return any(any(Path().glob(pattern)) for pattern in SAVED_RUNS)


def tell(text: str) -> None:
    """For people. The mod adds stderr to its communication_mod_errors.log."""
    print(text, file=sys.stderr, flush=True)


def say_ready() -> int:
    """Call it before anything slow, or the mod kills the bot. Returns the commands' descriptor.

    From here on a stray print, even a C library's, goes to stderr and is no command.
    """
    commands = os.dup(STDOUT)
    os.dup2(STDERR, STDOUT)
    os.write(commands, b"ready\n")
    return commands


def open_messages() -> tuple[BinaryIO, str]:
    """The mod's lines and their encoding.

    Java writes the system's code page, which is also what Python gives a piped stdin. The reader is
    a new one, since Python cannot shut down while a thread is blocked on `sys.stdin`.
    """
    return os.fdopen(os.dup(STDIN), "rb"), sys.stdin.encoding


def read_lines(source: BinaryIO, encoding: str, lines: queue.Queue[str | None]) -> None:
    """Queues each line, and then None. One that is too long is cut, and then reads as broken."""
    with suppress(OSError):
        for line in iter(lambda: source.readline(MAX_LINE_LENGTH), b""):
            rest = line
            while len(rest) == MAX_LINE_LENGTH and not rest.endswith(b"\n"):
                line, rest = line[:MAX_EXCERPT_LENGTH] + b"...", source.readline(MAX_LINE_LENGTH)
            text = line.decode(encoding, "replace").strip()
            if text:
                lines.put(text)
    lines.put(None)


class Connection:
    def __init__(
        self, bot: Bot, log: Callable[[dict[str, Any]], None], commands: int, timeout: float
    ) -> None:
        """`commands` is the descriptor that the mod reads."""
        self._bot, self._log, self._commands, self._timeout = bot, log, commands, timeout
        self._lines: queue.Queue[str | None] = queue.Queue(MAX_QUEUED)
        self._waiting: list[str] = []
        self._closed = False
        self._last_said = ""

    def run(self, source: BinaryIO, encoding: str) -> None:
        """Until the game closes its end."""
        reading = source, encoding, self._lines
        threading.Thread(target=read_lines, args=reading, daemon=True).start()
        expecting = True
        while self._waiting or not self._closed:
            if not self._waiting:
                self._receive(self._timeout if expecting else None)
            if self._waiting or not self._closed:
                answer = self._answer()
                expecting = answer.by != IDLE and (answer.by != FALLBACK or bool(answer.command))

    def _receive(self, timeout: float | None) -> None:
        """Waits for one line, and then takes all that have come."""
        with suppress(queue.Empty):
            while not self._closed and len(self._waiting) < MAX_QUEUED:
                line = self._lines.get(timeout=timeout)
                self._closed, timeout = line is None, 0
                self._waiting += [line] if line else []

    def _answer(self) -> Answer:
        """Only the newest line is answered, since a state can arrive unasked."""
        lines, self._waiting = self._waiting, []
        for line in lines[:-1]:
            self._log({"passed_over": line[:MAX_EXCERPT_LENGTH]})
        began = time.monotonic()
        received: dict[str, Any]
        if lines:
            message, answer = self._bot.on_line(lines[-1])
            received = (
                {"message": message} if message else {"broken": lines[-1][:MAX_EXCERPT_LENGTH]}
            )
        else:
            received, answer = {"silence": self._timeout}, self._bot.on_silence()
        self._receive(0)
        if self._waiting:
            received["unsent"] = True
            self._bot.take_back(answer)
        seconds = time.monotonic() - began
        try:
            self._log(answer.record(seconds, **received))
        except RecursionError:
            self._log(answer.record(seconds, broken=lines[-1][:MAX_EXCERPT_LENGTH]))
        self._tell(answer)
        if answer.command and not self._waiting:
            os.write(self._commands, f"{answer.command}\n".encode())
        return answer

    def _tell(self, answer: Answer) -> None:
        for note in answer.notes:
            tell(note)
        text = f"{answer.by}: {answer.why}" if answer.why else ""
        if text and text != self._last_said:
            tell(text)
        self._last_said = text
