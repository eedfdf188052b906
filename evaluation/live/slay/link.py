"""The conversation with the mod, over stdin and stdout."""

from __future__ import annotations

import os
import queue
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any, BinaryIO

from evaluation.live.slay.bot import FALLBACK, IDLE, Answer, Bot
from evaluation.live.slay.log import MAX_EXCERPT_LENGTH, Log, tell

if TYPE_CHECKING:
    #: A line, or None once the game has gone.
    Lines = queue.Queue[str | None]

#: A state is some tens of kilobytes.
MAX_LINE_LENGTH = 4_000_000
MAX_QUEUED = 100


def _read_lines(source: BinaryIO, lines: Lines) -> None:
    """Of a line that is too long only the start is kept, which then reads as broken."""
    with suppress(OSError):
        for line in iter(lambda: source.readline(MAX_LINE_LENGTH), b""):
            rest = line
            while len(rest) == MAX_LINE_LENGTH and not rest.endswith(b"\n"):
                line, rest = line[:MAX_EXCERPT_LENGTH] + b"...", source.readline(MAX_LINE_LENGTH)
            # Java writes in the system's charset. Only names are beyond ASCII, and ids never.
            text = line.decode("utf-8-sig", "replace").strip()
            if text:
                lines.put(text)
    lines.put(None)


class Link:
    def __init__(self, bot: Bot, log: Log, commands: int, timeout: float) -> None:
        """`commands` is the descriptor that the mod reads."""
        self._bot, self._log, self._commands, self._timeout = bot, log, commands, timeout
        self._lines: Lines = queue.Queue(MAX_QUEUED)
        self._waiting: list[str] = []
        self._closed = False
        self._told = ""

    def run(self, source: BinaryIO) -> None:
        """Until the game closes its end."""
        threading.Thread(target=_read_lines, args=(source, self._lines), daemon=True).start()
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
            self._log.write(passed_over=line[:MAX_EXCERPT_LENGTH])
        began = time.monotonic()
        heard: dict[str, Any]
        if lines:
            message, answer = self._bot.on_line(lines[-1])
            heard = {"message": message} if message else {"broken": lines[-1][:MAX_EXCERPT_LENGTH]}
        else:
            heard, answer = {"silence": self._timeout}, self._bot.on_silence()
        self._receive(0)
        if self._waiting:
            heard["unsent"] = True
            self._bot.take_back(answer)
        try:
            self._log.answer(answer, time.monotonic() - began, **heard)
        except RecursionError:
            self._log.answer(
                answer, time.monotonic() - began, broken=lines[-1][:MAX_EXCERPT_LENGTH]
            )
        self._tell(answer)
        if answer.command and not self._waiting:
            os.write(self._commands, f"{answer.command}\n".encode())
        return answer

    def _tell(self, answer: Answer) -> None:
        for note in answer.notes:
            tell(note)
        text = f"{answer.by}: {answer.why}" if answer.why else ""
        if text and text != self._told:
            tell(text)
        self._told = text
