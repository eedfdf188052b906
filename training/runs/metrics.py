"""metrics.jsonl: a line for each update, with no gap and no repeat however often a run resumes."""

from __future__ import annotations

import contextlib
import json
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from training.runs.atomic import naming_failures, sync

LINE = re.compile(rb'\{"steps": (\d+)[,}].*\n')


class MetricsLog:
    def __init__(self, path: Path) -> None:
        self.path = path

    def append(self, row: Mapping[str, Any]) -> None:
        """A value that JSON cannot hold, such as NaN, is written as null."""
        cells = {key: value if math.isfinite(value) else None for key, value in row.items()}
        line = json.dumps({"steps": row["steps"]} | cells) + "\n"
        with naming_failures(self.path), self.path.open("ab") as file:
            file.write(line.encode())

    def read(self) -> list[dict[str, Any]]:
        """It passes over a line that is half-written or damaged."""
        rows = []
        with contextlib.suppress(FileNotFoundError), self.path.open("rb") as file:
            for line in filter(LINE.fullmatch, file):
                with contextlib.suppress(ValueError, RecursionError):
                    rows.append(json.loads(line))
        return rows

    def sync(self) -> None:
        """Call before a checkpoint, which must never be ahead of the log."""
        with naming_failures(self.path):
            self.path.touch()
            sync(self.path)

    def cut_after(self, steps: int) -> None:
        """Drops the updates that a resumed run will make again, and any half-written line."""
        if not self.path.exists():
            return
        with self.path.open("r+b") as file:
            end = 0
            for line in file:
                match = LINE.fullmatch(line)
                if not line.endswith(b"\n") or (match and int(match[1]) > steps):
                    break
                end += len(line)
            file.truncate(end)
