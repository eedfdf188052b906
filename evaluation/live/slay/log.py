"""The log of decisions, a JSON object a line, and `--replay`, which answers one with no game."""

from __future__ import annotations

import gzip
import io
import json
import logging
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from envs.errors import SparringError
from envs.stored import MB, Format, is_too_deep
from harnesses.slay.bot import ERROR, FALLBACK, IDLE, ILLEGAL, Answer, Bot
from harnesses.slay.connection import tell

FORMAT = Format("sparring-slay-live", 1, 256 * MB)
#: Several runs. The file is then renamed with `.1` added, in place of the one before.
MAX_BYTES = 200_000_000
GZIP_START = b"\x1f\x8b"


class _Handler(RotatingFileHandler):
    failed = False

    def handleError(self, record: logging.LogRecord) -> None:
        if not self.failed:
            tell(f"warning: {self.baseFilename} cannot be written ({sys.exc_info()[1]}).")
        self.failed = True


class Log:
    """If the file cannot be written, it warns once and the bot plays on."""

    def __init__(self, path: Path, flags: list[str]) -> None:
        rotates = path.is_file() or not path.exists()
        self._handler = _Handler(
            str(path), maxBytes=MAX_BYTES * rotates, backupCount=1, encoding="ascii", delay=True
        )
        self.write({**FORMAT.stamp, "flags": flags})

    def write(self, fields: dict[str, Any]) -> None:
        line = json.dumps({"time": round(time.time(), 3), **fields})
        self._handler.handle(logging.makeLogRecord({"msg": line}))

    def close(self) -> None:
        with suppress(OSError):  # The warning has been given.
            self._handler.close()


@dataclass
class Report:
    states: int = 0
    #: Commands that the state does not allow. The bot holds these back, and falls back.
    illegal: int = 0
    fallbacks: int = 0
    #: Broken lines, the game's error replies and the bot's own failures.
    errors: int = 0
    #: States left unanswered on purpose, such as a modded character's.
    idle: int = 0
    #: Commands that differ from those in a log.
    changed: int = 0
    slowest_seconds: float = 0.0


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def read_records(path: Path) -> Iterator[tuple[str, Any]]:
    """Where each record is, and the record: None for a line that is not JSON."""
    most = FORMAT.max_bytes
    try:
        with path.open("rb") as file:
            is_packed = file.peek(2).startswith(GZIP_START)
            data = (gzip.GzipFile(fileobj=file) if is_packed else file).read(most + 1)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise SparringError(f"{path} cannot be read ({cause}). Check the file.") from None
    if len(data) > most:
        raise SparringError(f"{path} holds over {most // MB} MB. Split it between two runs.")
    text = data.decode(json.detect_encoding(data), "replace")
    whole = _parsed(text)
    if isinstance(whole, (dict, list)):
        for number, record in enumerate(whole if isinstance(whole, list) else [whole], 1):
            yield f"record {number}", record
        return
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            yield f"line {number}", _parsed(line)


def _answer_alone(bot: Bot, line: str) -> tuple[Any, Answer]:
    """After a `wait`, the bot gets the same state again, as from a game where nothing moves."""
    message, answer = bot.on_line(line)
    if (answer.command or "").startswith("wait") and not answer.why:
        answer = bot.on_line(line)[1]
    return message, answer


def replay(
    path: Path, new_bot: Callable[[], Bot], log: Callable[[dict[str, Any]], None] = lambda _: None
) -> Report:
    """A log is played in order, to one bot. Any other state gets a new bot, as if it had joined."""
    report, bot = Report(), new_bot()
    unreported: list[tuple[str, Answer, dict[str, Any]]] = []
    for place, record in read_records(path):
        record = record if isinstance(record, dict) and not is_too_deep(record) else {}
        if record.get("format") == FORMAT.name:
            FORMAT.check(record.get("version"), path)
            bot = new_bot()
            continue
        if "passed_over" in record:
            continue
        began, logged = time.monotonic(), "by" in record
        line = json.dumps(record.get("message", record))
        if logged:
            message, answer = (None, bot.on_silence()) if "silence" in record else bot.on_line(line)
        else:
            message, answer = _answer_alone(new_bot(), line)
        if logged and record.get("unsent"):
            bot.take_back(answer)
        seconds = time.monotonic() - began
        report.states += message is not None and "error" not in message
        report.illegal += answer.fault == ILLEGAL
        report.fallbacks += answer.by == FALLBACK
        report.errors += answer.fault == ERROR
        report.idle += answer.by == IDLE and not answer.fault
        report.changed += logged and record.get("command") != answer.command
        report.slowest_seconds = max(report.slowest_seconds, round(seconds, 3))
        # A file with no state at all gets one error, and not one for each line.
        unreported.append((place, answer, answer.record(seconds, message=message)))
        if report.states:
            for where, each, entry in unreported:
                log(entry)
                if each.fault:
                    tell(f"{where}: {each.by} ({each.command}): {each.why}")
            unreported.clear()
    if not report.states:
        raise SparringError(
            f"{path} holds no state. Give the bot's log, or CommunicationMod's messages as JSON."
        )
    return report
