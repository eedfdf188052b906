"""The log of decisions: a JSON object a line, which `--replay` reads back."""

from __future__ import annotations

import json
import logging
import sys
import time
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from envs.stored import MB, Format
from evaluation.live.slay.bot import Answer

FORMAT = Format("sparring-slay-live", 1, 256 * MB)
DEFAULT_FILE = "sparring_bot.jsonl"
#: Several runs. The file is then renamed with `.1` added, in place of the one before.
MAX_BYTES = 200_000_000
MAX_EXCERPT_LENGTH = 500


def tell(text: str) -> None:
    """For people. The mod adds stderr to its communication_mod_errors.log."""
    print(text, file=sys.stderr, flush=True)


class _Handler(RotatingFileHandler):
    failed = False

    def handleError(self, record: logging.LogRecord) -> None:
        if not self.failed:
            tell(f"warning: {self.baseFilename} cannot be written ({sys.exc_info()[1]}).")
        self.failed = True


class Log:
    """A log that cannot be written costs a warning, and never the run."""

    def __init__(self, path: Path, flags: list[str]) -> None:
        rotates = path.is_file() or not path.exists()
        self._handler = _Handler(
            str(path), maxBytes=MAX_BYTES * rotates, backupCount=1, encoding="ascii", delay=True
        )
        self.write(**FORMAT.stamp, flags=flags)

    def write(self, **fields: Any) -> None:
        line = json.dumps({"time": round(time.time(), 3), **fields})
        self._handler.handle(logging.makeLogRecord({"msg": line}))

    def answer(self, answer: Answer, seconds: float, **heard: Any) -> None:
        """`heard` is one of `message`, `broken` and `silence`, and `unsent` if it was too late."""
        said = {key: value for key, value in vars(answer).items() if value or key == "command"}
        self.write(**said, seconds=round(seconds, 4), **heard)

    def close(self) -> None:
        try:
            self._handler.close()
        except OSError:
            return  # The warning has been given.
