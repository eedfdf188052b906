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

from harnesses.slay.bot import FALLBACK, IDLE, Bot
from harnesses.slay.characters import CLASSES

STDIN, STDOUT, STDERR = 0, 1, 2
#: A state is some tens of kilobytes.
MAX_LINE_LENGTH = 4_000_000
MAX_EXCERPT_LENGTH = 500
MAX_QUEUED = 100
#: The second and third profiles put `1_` and `2_` in front, and no message says which is open.
SAVE_NAMES = [f"*{name}.autosave{end}" for name in CLASSES.values() for end in ("", "BETA")]


def has_saved_run() -> bool:
    """The mod starts the bot in the game's folder."""
    return any(any(Path("saves").glob(pattern)) for pattern in SAVE_NAMES)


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


def listen() -> queue.Queue[str | None]:
    """Says `ready` and gives the mod's lines. Nothing can be sent to the game after that.

    The commands' descriptor is forgotten, and no child inherits it. It stays open, since the mod
    would spin on a closed pipe. Nor can a child, such as a browser, take lines from stdin.
    """
    say_ready()
    lines = start_reading()
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), STDIN)
    return lines


def start_reading() -> queue.Queue[str | None]:
    """The mod's lines, as `read_lines` queues them.

    Java writes the system's code page, which is also what Python gives a piped stdin. The file is a
    new one, since Python cannot shut down while a thread is blocked on `sys.stdin`.
    """
    lines: queue.Queue[str | None] = queue.Queue(MAX_QUEUED)
    arguments = os.fdopen(os.dup(STDIN), "rb"), sys.stdin.encoding, lines
    threading.Thread(target=read_lines, args=arguments, daemon=True).start()
    return lines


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


def answer_messages(
    bot: Bot,
    lines: queue.Queue[str | None],
    commands: int,
    log: Callable[[dict[str, Any]], None],
    timeout: float,
) -> None:
    """Until the game closes its end. `commands` is the descriptor that the mod reads.

    Only the newest line is answered, since a state can arrive unasked.
    """
    arrived, last_said = _take(lines, timeout), ""
    while arrived != [None]:
        began, texts = time.monotonic(), list(filter(None, arrived))
        for line in texts[:-1]:
            log({"passed_over": line[:MAX_EXCERPT_LENGTH]})
        received: dict[str, Any]
        if texts:
            message, answer = bot.on_line(texts[-1])
            received = {"message": message} if message else _broken(texts[-1])
        else:
            received, answer = {"silence": timeout}, bot.on_silence()
        arrived = [None] if None in arrived else _take(lines, 0)
        if any(arrived):
            received["unsent"] = True
            bot.take_back(answer)
        seconds = time.monotonic() - began
        try:
            log(answer.record(seconds, **received))
        except RecursionError:
            log(answer.record(seconds, **_broken(texts[-1])))
        for note in answer.notes:
            tell(note)
        said = f"{answer.by}: {answer.why}" if answer.why else ""
        if said and said != last_said:
            tell(said)
        last_said = said
        if answer.command and not any(arrived):
            os.write(commands, f"{answer.command}\n".encode())
        waits_for_player = answer.by in (IDLE, FALLBACK) and not answer.command
        arrived = arrived or _take(lines, None if waits_for_player else timeout)


def _take(lines: queue.Queue[str | None], timeout: float | None) -> list[str | None]:
    """Waits for one line, and then takes all that have come."""
    taken: list[str | None] = []
    with suppress(queue.Empty):
        while len(taken) < MAX_QUEUED:
            taken.append(lines.get(timeout=0 if taken else timeout))
    return taken


def _broken(line: str) -> dict[str, Any]:
    return {"broken": line[:MAX_EXCERPT_LENGTH]}
